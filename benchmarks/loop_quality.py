"""Quality control through the whole loop, on LEVIR's training tiles with simulated annotators.

The channel is the in-memory one. Pre-labels and ranking come from one real network, trained for 500
steps on LEVIR's `val` split and then left alone. Each seed draws new gold and new careers.
"""

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.mask_data import data_folder
from campaign.schema import Answer, Entry
from campaign.states import Role
from imagery.matching import images_in
from ml_backend.datasets import Dataset
from ml_backend.learner import Lesson
from ml_backend.recipe import Recipe
from ml_backend.training import train
from sync.refit import refit
from sync.rescore import rescore
from sync.versions import import_file
from terraloop.demo.outcome import against_truth
from tests.support.bench import Bench, ScriptedLearner

CAREFUL = {f"careful{n}": "careful" for n in range(10)}
BAD = {profile: profile for profile in ("blank", "paint_all", "random", "submit_only")}
MIXED = dict(list(CAREFUL.items())[:6]) | BAD
CASES = {
    "all careful": (CAREFUL, "auto"),
    "all careful, overlap 3": (CAREFUL, 3),
    "40% bad": (MIXED, "auto"),
}


class Remembering:
    """A model that works each tile out once."""

    def __init__(self, model):
        self.model, self.known = model, {}
        self.layout, self.record, self.save = model.layout, model.record, model.save

    def predict(self, tiles):
        for pixels in tiles:
            key = hash(pixels.bands.tobytes())
            if key not in self.known:
                (self.known[key],) = self.model.predict([pixels])
            yield self.known[key]


class Frozen(ScriptedLearner):
    def __init__(self, model):
        super().__init__()
        self.model = Remembering(model)

    def load(self, path):
        return self.model


def run(levir, learner, team, overlap, seed):
    imagery = [levir / "train" / part for part in ("A", "B", "label")]
    with tempfile.TemporaryDirectory() as folder:
        campaign = Bench(
            Path(folder), files=imagery, gold=True, seed=seed, quality={"overlap": overlap}
        )
        campaign.loop.kind = replace(campaign.loop.kind, learner=learner)
        import_file(campaign.loop, Path("frozen"))
        rescore(campaign.loop)
        campaign.join(*team)
        while campaign.work(team, rounds=1, at_most=2):
            refit(campaign.loop)
        people = [campaign.person(name) for name in team]
        work = campaign.all(Entry, Entry.role == Role.WORK)
        return {
            "iou": against_truth(campaign.loop, images_in(imagery[2]))["label_iou"],
            "answers": len(campaign.all(Answer, Answer.counts)) / len(work),
            "bad": [p.paused and p.score["tiles"] <= 10 for p in people if p.email in BAD],
            "careful": [p.paused for p in people if p.email in CAREFUL],
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    seeds = range(parser.parse_args().seeds)
    levir = data_folder() / "imagery" / "levir_cd"
    samples = Dataset.open(levir, "val").read("val")
    learner = Frozen(train(Lesson(samples, [], Recipe(steps=500, seed=0))))
    print(f"{'':24}{'IoU':>7}{'answers a tile':>16}{'bad paused by 10':>18}{'careful paused':>16}")
    for name, (team, overlap) in CASES.items():
        runs = [run(levir, learner, team, overlap, seed) for seed in seeds]
        iou, answers = (np.mean([r[key] for r in runs]) for key in ("iou", "answers"))
        bad, careful = ([x for r in runs for x in r[key]] for key in ("bad", "careful"))
        shares = (f"{sum(group)} of {len(group)}" for group in (bad, careful))
        print(
            f"{name:24}{iou:7.3f}{answers:16.2f}" + "".join(f"{s:>17}" for s in shares), flush=True
        )


if __name__ == "__main__":
    main()
