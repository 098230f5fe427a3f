"""One simulated campaign: the real loop on the in-memory channel, in a temporary folder."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import numpy as np
from sqlalchemy import func, select

from campaign import facts
from campaign.folder import Campaign
from campaign.schema import Assignment, Entry, Label, Tile
from campaign.states import Role
from imagery.matching import masks_for, match
from label_configs.legend import Legend
from label_configs.outline_change import OutlineChange
from ml_backend.datasets import Dataset
from ml_backend.learner import Learner
from ml_backend.validation import Trial
from quality_plugins.masks.effort import effort
from sync import cycle, intake, team
from sync.channels.memory import MemoryChannel, MemoryTask
from sync.kinds.kind import Kind
from sync.loop import Loop
from sync.refit import refit
from sync.rescore import rescore
from sync.retrain import FIRST_BATCH, retrain
from terraloop.errors import UsageError
from terraloop.simulation.annotators import PROFILES
from terraloop.simulation.plans import Plan
from terraloop.simulation.truth import true_mask

SECONDS_A_TASK = 30


@dataclass(frozen=True)
class Milestone:
    """All the effort up to one training, and the live model's F1 on the held-out split."""

    plan: str
    seed: int
    training_tiles: int
    tiles: int  # With a label: gold and validation too.
    answers: int
    objects: int  # Drawn, corrected or deleted.
    f1: float


def held_out(dataset: Dataset) -> str | None:
    return next((split for split in ("test", "val") if split in dataset.folders), None)


def simulate(dataset: Dataset, plan: Plan, seed: int, learner: Learner) -> Iterator[Milestone]:
    """`train` is the pool, and its labels are seen only by the simulated annotators."""
    if dataset.legend:
        raise UsageError(
            "Only masks are simulated. Give {train,test}/{A,B,label} or {image,label}."
        )
    with tempfile.TemporaryDirectory(prefix="terraloop-simulation-") as folder:
        campaign = Campaign.create(Path(folder), plan.settings)
        campaign.settings = plan.settings  # Variables that are set for real campaigns do not count.
        legend = tuple(f"class {number}" for number in range(dataset.classes))
        question = OutlineChange(plan.settings.brief, legend=legend)
        kind = Kind(
            (question,), Legend(legend, colours=()), lambda folders, _: match(folders), learner
        )
        loop = Loop(campaign, kind, np.random.default_rng(seed))
        yield from _Simulation(loop, dataset, plan, seed).run()


class _Simulation:
    def __init__(self, loop: Loop, dataset: Dataset, plan: Plan, seed: int) -> None:
        self._loop, self._plan, self._seed = loop, plan, seed
        self._channel = MemoryChannel()
        self._answers = self._objects = 0
        self._exam = dataset.read(held_out(dataset) or "train")

        *imagery, labels = dataset.folders["train"]
        intake.add(loop, imagery)
        self._truth = masks_for(match(imagery), labels)
        self._team = {f"{kind}-{n}@simulated.example": kind for n, kind in enumerate(plan.team, 1)}
        team.welcome(loop, self._channel)
        self._channel.people += self._team
        team.welcome(loop, self._channel)
        if plan.has_expert:
            team.decide(loop, next(iter(self._team)), expert=True)

    def run(self) -> Iterator[Milestone]:
        """Everyone answers at one pace. Training waits for the labels to double, to save time."""
        mark = FIRST_BATCH
        self._sync()
        while self._take_turns():
            self._sync()
            has_news = refit(self._loop)
            if self._labels_while_open() >= mark:
                mark *= 2
                yield from self._train()
            if rescore(self._loop) or has_news:
                self._sync()
        yield from self._train()

    def _sync(self) -> None:
        cycle.sync(self._loop, self._channel, backlog=None)

    def _take_turns(self) -> bool:
        """Everyone answers one task. Says whether anyone had one."""
        before = self._answers
        self._channel.clock += timedelta(seconds=SECONDS_A_TASK)
        for person in self._team:
            is_spent = 0 < self._plan.answers <= self._answers
            if not is_spent and (waiting := self._channel.waiting_for(person)):
                self._answer(person, waiting[0])
        return self._answers > before

    def _answer(self, person: str, task: MemoryTask) -> None:
        loop, question = self._loop, self._loop.kind.learned
        with loop.campaign.session() as session:
            assigned = select(Tile).join(Entry).join(Assignment)
            tile = session.scalars(assigned.where(Assignment.key == task.offer.key)).one()
        truth = true_mask(loop, tile, self._truth)
        shown = task.offer.prelabel
        prelabel = question.from_result(shown, (tile.height, tile.width)) if shown else None
        drawn = PROFILES[self._team[person]].draw(truth, prelabel, loop.rng)
        self._channel.submit(task, person, question.to_result(drawn), seconds=SECONDS_A_TASK)
        self._answers += 1
        self._objects += sum(effort(drawn, prelabel))

    def _labels_while_open(self) -> int:
        """To train on, or 0 once no more tiles will be begun: the last training is then near."""
        with self._loop.campaign.session() as session:
            work = select(func.count()).where(Entry.role == Role.WORK)
            if facts.ENDED.get(session) or not session.scalar(work.where(~Entry.label.has())):
                return 0
            return session.scalar(work.where(Entry.label.has())) or 0

    def _train(self) -> Iterator[Milestone]:
        if version := retrain(self._loop, force=True):
            with self._loop.campaign.session() as session:
                live = facts.LIVE_VERSION.get(session)
                tiles = session.scalar(select(func.count(Label.entry_id))) or 0
            f1 = Trial.of(self._loop.model(live), self._exam).scores.f1
            spent = version.training_tiles, tiles, self._answers, self._objects
            yield Milestone(self._plan.name, self._seed, *spent, f1)
