"""Asking for answers only while a label is in doubt, against a fixed overlap of 3.

Both see the same answers in the same order, and are merged against a snapshot fitted on gold
alone. Gold answers are the same for both, and are not counted.
"""

from itertools import islice

import numpy as np

from benchmarks.mask_data import WITH_TRUTH, crowd_tiles, levir_masks
from benchmarks.mask_teams import MODELS, Team, pooled_iou, split_gold
from quality_plugins.accuracy import confusion, iou
from quality_plugins.masks.doubt import disputed, in_doubt
from quality_plugins.masks.pooled import Pooled
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.scoring import score_on_gold

SEEDS = 3
TEAMS = {
    "careful": ["careful"] * 6,
    "mixed": ["expert", "careful", "careful", "careful", "careless", "careless"],
}
COLUMNS = ("answers", "of fixed 3", "IoU", "IoU, fixed 3", "IoU, fixed 2", "disputed")


def first(tile: MaskTile, count: int) -> MaskTile:
    return MaskTile(dict(islice(tile.answers.items(), count)), prelabels=tile.prelabels)


def compare(tiles, guesses, truths, gold, skill, score) -> list[float]:
    method = Pooled()
    snapshot = method.fit(gold, 2)
    answers, labels, disputes = 0, [], 0
    for tile, guess in zip(tiles, guesses, strict=True):
        for count in 1, 2, 3:
            asked = first(tile, count)
            merged = method.merge(asked, 2, snapshot)
            if not in_doubt(asked, merged, skill, guess):
                break
        else:
            disputes += disputed(asked, merged)
        answers += len(asked.answers)
        labels.append(merged.mask)
    fixed = [[method.merge(first(tile, n), 2, snapshot).mask for tile in tiles] for n in (3, 2)]
    return [
        answers / len(tiles),
        answers / sum(len(first(tile, 3).answers) for tile in tiles),
        *(score(masks, truths) for masks in (labels, *fixed)),
        disputes / len(tiles),
    ]


def simulated(kinds, masks, rng) -> list[float]:
    model = MODELS["strong"]
    gold, work = split_gold(masks, rng)
    team = Team.hire(kinds, gold, model, rng)
    guesses = [model.draw(truth, None, rng) for truth in work]
    tiles = [team.answer(*pair, 3, rng) for pair in zip(work, guesses, strict=True)]
    return compare(tiles, guesses, work, team.gold, team.skill, pooled_iou)


def replayed(tiles, rng) -> list[float]:
    """A tenth of the tiles are gold. There is no model, and the score is the mean over tasks."""
    tiles = [tiles[index] for index in rng.permutation(len(tiles))]
    gold, work = tiles[: len(tiles) // 10], tiles[len(tiles) // 10 :]
    matrices = {}
    for tile in gold:
        for name, answer in tile.answers.items():
            matrices.setdefault(name, []).append(confusion(answer, tile.truth))
    skill = {name: score_on_gold(own).iou for name, own in matrices.items() if sum(own)[1].any()}
    shuffled = [
        MaskTile({name: tile.answers[name] for name in rng.permutation([*tile.answers]).tolist()})
        for tile in work
    ]
    return compare(
        shuffled,
        [None] * len(work),
        [tile.truth for tile in work],
        gold,
        skill,
        lambda labels, truths: np.mean([*map(iou, labels, truths)]),
    )


def report(title: str, runs) -> np.ndarray:
    means = np.mean(runs, axis=0)
    print(f"{title:26}" + "".join(f"{value:14.3f}" for value in means))
    return means


def main() -> None:
    rng, levir = np.random.default_rng(0), levir_masks()
    print(f"{'':26}" + "".join(f"{column:>14}" for column in COLUMNS))
    for name, kinds in TEAMS.items():
        report(f"simulated, {name}", [simulated(kinds, levir, rng) for _ in range(SEEDS)])
    real = []
    for name in WITH_TRUTH:
        tiles = crowd_tiles(name)
        real.append(report(name, [replayed(tiles, rng) for _ in range(10)]))
    report("mean of the real sets", real)


if __name__ == "__main__":
    main()
