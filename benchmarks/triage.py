"""Triage on LEVIR-CD's tiles, with a simulated analyst who is never wrong.

First the real loop, on the in-memory channel, and then the paper's table of classifiers by series.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from sqlalchemy import select

from benchmarks.mask_data import data_folder
from campaign.folder import Campaign
from campaign.schema import Assignment, Entry, Tile
from campaign.settings import Settings
from imagery.masks import read_mask
from ml_backend.relevance.assessment import Scores
from ml_backend.relevance.classifier import CLASSIFIERS, UNSEEN, can_learn
from ml_backend.relevance.series import SERIES, seeds
from sync import cycle, intake
from sync.channels.memory import MemoryChannel
from sync.loop import Loop
from sync.triage.looking import look
from sync.triage.pool import Tiles, tiles
from sync.triage.report import report

ANALYST = "analyst@simulated.example"
RECALL = 0.9


def campaign_of(folder, splits, **triage):
    settings = Settings(kind="change", triage={"enabled": True, "outline": False, **triage})
    loop, channel = Loop.of(Campaign.create(folder, settings)), MemoryChannel()
    for split in splits:
        intake.add(loop, [split / "A", split / "B"])
    cycle.sync(loop, channel)
    look(loop, float("inf"))
    channel.people.append(ANALYST)
    return loop, channel


def views_needed(loop, channel, truth):
    found, views, total = 0, 0, sum(truth.values())
    while found < RECALL * total:
        cycle.sync(loop, channel)
        task = channel.waiting_for(ANALYST)[0]
        with loop.campaign.session() as session:
            named = select(Tile.name).join(Entry).join(Assignment).filter_by(key=task.offer.key)
            is_relevant = truth[session.scalar(named)]
        channel.submit(task, ANALYST, loop.kind.question("triage").to_result(np.uint8(is_relevant)))
        found, views = found + is_relevant, views + 1
        if views % 50 == 0:
            cycle.sync(loop, channel)
            print(f"  after {views} views, {total - found} unseen: {report(loop).relevant_unseen}")
    return views


def table(found, truth):
    pool, clusters = found.pool(), found.clusters()
    print("| Series | Tiles asked |", " | ".join(CLASSIFIERS), "|")
    for name in SERIES:
        verdicts, asked = np.full(len(truth), UNSEEN, np.int8), seeds(name, pool.scores, clusters)
        verdicts[asked] = truth[asked]
        rest, cells = verdicts == UNSEEN, []
        for classifier in CLASSIFIERS if can_learn(verdicts) else ():
            scores = Scores.of(pool.classify(verdicts, classifier)[rest] >= 0.5, truth[rest])
            figures = scores.precision, scores.recall, scores.accuracy, scores.f_beta["1"]
            cells.append(" ".join(f"{figure:.2f}" for figure in figures))
        print(f"| {name} | {len(asked)} |", " | ".join(cells), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs="*", default=["train", "val", "test"])
    parser.add_argument("--series", default="C1")
    parser.add_argument("--classifier", default="forest")
    parser.add_argument("--no-table", action="store_true")
    options = parser.parse_args()
    splits = [data_folder() / "imagery" / "levir_cd" / split for split in options.splits]
    truth = {p.stem: bool(read_mask(p).any()) for split in splits for p in split.glob("label/*")}
    with tempfile.TemporaryDirectory() as folder:
        chosen = {"series": options.series, "classifier": options.classifier}
        loop, channel = campaign_of(Path(folder), splits, **chosen)
        with loop.campaign.session() as session:
            found = Tiles.read(session, tiles())
        views = views_needed(loop, channel, truth)
    relevant = np.array([truth[row.name] for row in found.rows])
    needed = np.ceil(RECALL * relevant.sum())
    plain = 1 + np.searchsorted(relevant[np.argsort(-found.scores)].cumsum(), needed)
    by_chance = needed * (len(relevant) + 1) / (relevant.sum() + 1)
    print(f"Views to find {needed:.0f} of the {relevant.sum()} relevant among {len(relevant)}:")
    print(f"triage {views}, the plain ranking {plain}, random order {by_chance:.0f}")
    if not options.no_table:
        table(found, relevant)


if __name__ == "__main__":
    main()
