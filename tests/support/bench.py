"""A campaign on the in-memory channel, with a learner that takes no time."""

import json
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import expit
from sqlalchemy import select

from campaign.folder import Campaign
from campaign.schema import Annotator, Assignment, Entry, Tile
from campaign.settings import Settings
from imagery.masks import read_mask
from imagery.scene import Layout
from ml_backend.prediction import Prediction
from ml_backend.recipe import Recipe, Record
from sync import cycle, intake
from sync.channels.memory import MemoryChannel
from sync.kinds import kind_of
from sync.loop import Loop
from sync.refit import refit
from sync.rescore import rescore
from sync.retrain import retrain
from terraloop.simulation.annotators import PROFILES
from tests.support.rasters import chips

CANNOT_TELL = [{"type": "choices", "from_name": "verdict", "value": {"choices": ["Cannot tell"]}}]


@dataclass
class Brightening:
    """Change is whatever became brighter by `level`."""

    level: float
    record: Record = Record(recipe=Recipe())  # noqa: RUF009
    layout = Layout(2, 3, "8-bit")
    window = 416

    def predict(self, tiles):
        for pixels in tiles:
            before, after = pixels.bands.mean(axis=1)
            change = expit((after - before - self.level) / 12)
            looks = np.float32([change.mean(), change.std()])
            yield Prediction(np.float32([1 - change, change]), pixels.valid, signature=looks)

    def save(self, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(self.level))


class ScriptedLearner:
    """Learns `level`, or a network's own in `levels`, and remembers what it was given."""

    def __init__(self):
        self.level, self.levels, self.lessons = 70, {}, []

    def prepare(self, recipe):
        pass

    def train(self, lesson, progress):
        self.lessons.append(lesson)
        progress(1)
        level = self.levels.get(lesson.recipe.network, self.level)
        return Brightening(level, Record(recipe=lesson.recipe))

    def load(self, path):
        return Brightening(json.loads(path.read_text()))


def new_database():
    """The URL for a new campaign. The `database` fixture replaces this, for the servers."""


def new_loop(folder, seed=0, kind="change", **settings):
    campaign = Campaign.create(folder, Settings(kind=kind, **settings), new_database())
    kind = replace(kind_of(campaign), learner=ScriptedLearner())
    return Loop(campaign, kind, np.random.default_rng(seed))


class Bench:
    """Without gold, validation, audits or withheld pre-labels, unless a test asks for them."""

    def __init__(
        self, folder, tiles=30, people=(), gold=False, validation=0, seed=0, files=None, **settings
    ):
        settings["imagery"] = {"validation_share": validation, **settings.get("imagery", {})}
        settings["quality"] = {"audit_share": 0, **settings.get("quality", {})}
        settings["queues"] = {"prelabel_saving": 0, **settings.get("queues", {})}
        self.loop = new_loop(folder / "campaign", seed, **settings)
        self.session = self.loop.campaign.session
        self.question = self.loop.kind.learned
        self.lessons = self.loop.kind.learner.lessons
        self.channel = MemoryChannel()
        self.before, self.after, self.masks = files or chips(folder / "imagery", tiles)
        intake.add(self.loop, [self.before, self.after], self.masks if gold else None)
        self.sync()
        self.join(*people)

    def join(self, *people):
        self.channel.people += people
        self.sync()

    def sync(self, **options):
        return cycle.sync(self.loop, self.channel, **options)

    def learn(self):
        """What the training worker does."""
        refit(self.loop)
        version = retrain(self.loop)
        rescore(self.loop)
        self.sync(backlog=None)
        return version

    def queue(self, person, question=None):
        return self.channel.waiting_for(person, question)

    def all(self, table, *where):
        with self.session() as session:
            rows = select(table).where(*where).order_by(*table.__table__.primary_key)
            return session.scalars(rows).all()

    def person(self, email):
        return self.all(Annotator, Annotator.email == email)[0]

    def assignment(self, task):
        return self.all(Assignment, Assignment.key == task.offer.key)[0]

    def entry(self, task):
        return self.all(Entry, Entry.id == self.assignment(task).entry_id)[0]

    def label(self, task):
        with self.session() as session:
            label = session.get(Entry, self.assignment(task).entry_id).label
            if label:
                session.refresh(label, ["value"])
            return label

    def truth(self, task):
        return self.truth_of(self.entry(task))

    def truth_of(self, entry):
        name = self.all(Tile, Tile.id == entry.tile_id)[0].name
        return read_mask(self.masks / f"{name}.png")

    def prelabel(self, task):
        if not task.offer.prelabel:
            return None
        return self.question.from_result(task.offer.prelabel, self.truth(task).shape)

    def draw(self, task, person, mask, **options):
        return self.channel.submit(task, person, self.question.to_result(mask), **options)

    def work(self, team, rounds=1000, at_most=None):
        """Each round, everyone answers their whole queue. A profile of None draws the truth.

        Says whether there was still work in the last round.
        """
        for _ in range(rounds):
            tasks = [(person, task) for person in team for task in self.queue(person)[:at_most]]
            for person, task in tasks:
                mask = self.truth(task)
                if team[person]:
                    mask = PROFILES[team[person]].draw(mask, self.prelabel(task), self.loop.rng)
                self.draw(task, person, mask)
            self.sync()
            if not tasks:
                return False
        return True
