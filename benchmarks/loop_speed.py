"""The time that one new answer costs the loop, as a campaign's history grows a hundredfold.

The channel is the in-memory one, so this is Terraloop's side alone: pull, score, merge and refill.
The history is copies of real rows, written straight to the database.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from sqlalchemy import func, insert, literal, select

from campaign.schema import Answer, Assignment, Entry, Label, Tile
from campaign.states import Purpose
from sync.status import status
from tests.support.bench import Bench

PEOPLE = dict.fromkeys([f"person{n}" for n in range(5)], "careful")
STEP = 10**6  # Between the ids of one copy and the next.


def multiply(campaign, copies):
    """Copy the answered work, with its labels, and the unanswered pool."""
    done = select(Answer.assignment_id)
    which = {
        Tile: Tile.id > 0,
        Entry: Entry.role == "WORK",
        Label: Label.entry_id.in_(select(Entry.id).where(Entry.role == "WORK")),
        Assignment: Assignment.id.in_(done) & (Assignment.purpose == Purpose.WORK),
        Answer: Answer.assignment_id.in_(select(Assignment.id).filter_by(purpose=Purpose.WORK)),
    }
    with campaign.session() as session:
        for copy in range(1, copies):
            for table, condition in which.items():
                columns = table.__table__.columns
                shifted = [
                    column + copy * STEP
                    if column.name in ("id", "tile_id", "entry_id", "assignment_id")
                    else column + literal(f"-{copy}")
                    if column.unique
                    else column
                    for column in columns
                ]
                original = next(iter(table.__table__.primary_key)) < STEP
                session.execute(
                    insert(table).from_select(columns, select(*shifted).where(condition, original))
                )
        return [session.scalar(select(func.count()).select_from(t)) for t in (Tile, Answer)]


def main() -> None:
    print(f"{'tiles':>8}{'answers':>10}{'one answer, ms':>16}{'sweep, ms':>12}{'status, ms':>12}")
    for copies in (1, 10, 100):
        with tempfile.TemporaryDirectory() as folder:
            campaign = Bench(Path(folder), tiles=1000, people=PEOPLE, gold=True)
            campaign.work(PEOPLE, rounds=24)
            tiles, answers = multiply(campaign, copies)
            taken = []
            for _ in range(30):
                task = campaign.queue("person0")[0]
                campaign.draw(task, "person0", np.tri(64, dtype=np.uint8))
                taken.append(milliseconds(campaign.sync, only=1))
            sweep = min(milliseconds(campaign.sync) for _ in range(3))
            with campaign.session() as session:
                shown = milliseconds(status, session, campaign.loop.campaign)
        print(f"{tiles:8}{answers:10}{np.mean(taken):16.1f}{sweep:12.1f}{shown:12.0f}", flush=True)


def milliseconds(work, *arguments, **options):
    start = time.process_time()
    work(*arguments, **options)
    return 1000 * (time.process_time() - start)


if __name__ == "__main__":
    main()
