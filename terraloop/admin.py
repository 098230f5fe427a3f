"""What an admin does to a running campaign, by the command line or the console. Each is logged."""

from dataclasses import dataclass

from sqlalchemy import select

from campaign import facts
from campaign.activity import Topic, note
from campaign.project import Training
from campaign.schema import Entry, Label
from campaign.states import Role
from imagery.masks import has_objects
from sync import appeals, deletions, team, versions
from sync.loop import Loop
from terraloop.decisions import DECISIONS
from terraloop.errors import UsageError
from terraloop.serving.job_queue import wake_sync

COMMAND_LINE = "command line"


@dataclass(frozen=True)
class Admin:
    """Each method gives a sentence on what was done."""

    loop: Loop
    name: str = COMMAND_LINE
    address: str | None = None

    def decide(self, email: str, decision: str) -> str:
        team.decide(self.loop, email, **DECISIONS[decision].changes)
        return self.did(DECISIONS[decision].done.format(email))

    def act_on_tile(self, entry: int, name: str) -> str:
        action, done = appeals.ACTIONS[name]
        return self.did(done.format(appeals.act(self.loop, entry, action)))

    def promote(self, version: int) -> str:
        versions.promote(self.loop, version)
        return self.did(f"Version {version} is live.")

    def roll_back(self) -> str:
        return self.did(f"Rolled back. Version {versions.roll_back(self.loop)} is live.")

    def train(self) -> str:
        """The training worker starts as soon as it is free."""
        loop = self.loop
        labels = select(Label.value).join(Label.entry)
        labels = labels.where(Entry.question == loop.kind.learned.name, Entry.role == Role.WORK)
        with loop.campaign.session() as session:
            with session.scalars(labels.execution_options(yield_per=100)) as rows:
                if not any(map(has_objects, rows)):
                    raise UsageError("No label holds anything drawn yet. Train once some do.")
            facts.TRAINING.set(session, Training.DUE)
        return self.did("Asked for a new version to be trained.")

    def settle_deletions(self, *, retract: bool) -> str:
        count = deletions.settle(self.loop, retract=retract)
        return self.did(
            f"Deleted answers that {'no longer' if retract else 'still'} count: {count}."
        )

    def did(self, text: str) -> str:
        """Log it, and wake the jobs to follow it."""
        campaign = self.loop.campaign
        with campaign.home.session() as session:
            where = f"Project {campaign.project}: " if campaign.project else ""
            note(session, Topic.ACTION, self.name, where + text, self.address)
        wake_sync(campaign)
        return text
