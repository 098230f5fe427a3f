"""How many real annotators get a warning sign, and how many of those did good work.

The sets do not say who cheated. So a false alarm here is a sign on someone who matches the truth
at least as well as the set's median annotator, by kappa. They record no times, skips or
pre-labels, so those signs are not measured.
"""

import csv
from collections import Counter, defaultdict

import numpy as np

from benchmarks.mask_data import WITH_TRUTH, crowd_tiles, data_folder
from quality_plugins.accuracy import kappa
from quality_plugins.masks.agreement import agreement
from quality_plugins.warning_signs import Habit, warning_signs

FEWEST_TRUTHS = 10


def mask_set(name: str) -> tuple[list[Habit], dict[str, float]]:
    tiles = crowd_tiles(name)
    habits = [
        Habit.of_mask(str(task), annotator, answer)
        for task, tile in enumerate(tiles)
        for annotator, answer in tile.answers.items()
    ]
    return habits, {who: each.with_gold for who, each in agreement(tiles).items()}


def choice_set(name: str) -> tuple[list[Habit], dict[str, float]]:
    folder = data_folder() / "crowd" / name
    answers, truths = (
        list(csv.DictReader((folder / file).read_text().splitlines()))
        for file in ("answers.csv", "truth.csv")
    )
    truth = {row["task"]: int(row["label"]) for row in truths}
    classes = max(int(row["label"]) for row in answers + truths) + 1
    matrices = defaultdict(lambda: np.zeros((classes, classes)))
    for row in answers:
        if row["task"] in truth:
            matrices[row["annotator"]][truth[row["task"]], int(row["label"])] += 1
    habits = [Habit(row["task"], row["annotator"], choice=row["label"]) for row in answers]
    return habits, {who: kappa(own) for who, own in matrices.items() if own.sum() >= FEWEST_TRUTHS}


def main() -> None:
    choices = sorted(path.parent.name for path in data_folder().glob("crowd/*/truth.csv"))
    print(f"{'':26}{'people':>8}{'flagged':>9}{'good':>8}{'of them flagged':>17}  signs")
    for names, load in (WITH_TRUTH, mask_set), (choices, choice_set):
        total = np.zeros(4, dtype=int)
        for name in names:
            habits, quality = load(name)
            signs = warning_signs(habits)
            flagged = {who for who, own in signs.items() if own}
            middle = np.median(list(quality.values()))
            good = {who for who, value in quality.items() if value >= middle}
            row = len(signs), len(flagged), len(good), len(good & flagged)
            kinds = Counter(sign.name for own in signs.values() for sign in own)
            print("{:26}{:8}{:9}{:8}{:17}".format(name, *row), "", dict(kinds) or "")
            total += row
        print("{:26}{:8}{:9}{:8}{:17}\n".format("total", *total))


if __name__ == "__main__":
    main()
