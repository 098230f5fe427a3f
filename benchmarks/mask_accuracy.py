"""Mean IoU per task on the six real mask sets, beside crowd-kit and SimpleITK.

With gold, each tenth of a set is gold in turn and the rest is scored. Of the peers only crowd-kit's
majority can use gold, as skills; the others are scored on the same tasks without it.
"""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from benchmarks import mask_peers
from benchmarks.mask_data import WITH_TRUTH, crowd_tiles
from quality_plugins.accuracy import iou
from quality_plugins.masks.pooled import Pooled
from quality_plugins.masks.protocol import MaskTile

FOLDS = 10
CANDIDATES = [Pooled(*pair) for pair in product((0.4, 0.45, 0.5, 0.55), (0, 4, 8, 16))]
PEERS = {
    "crowd-kit majority": mask_peers.majority,
    "crowd-kit EM": mask_peers.em,
    "crowd-kit RASA": mask_peers.rasa,
    "SimpleITK STAPLE": mask_peers.staple,
}


def ious(masks, tiles: Sequence[MaskTile]) -> np.ndarray:
    return np.array([iou(mask, tile.truth) for mask, tile in zip(masks, tiles, strict=True)])


def ours(method: Pooled, tiles: Sequence[MaskTile], gold: Collection[int] = ()) -> float:
    seen = [tile if i in gold else replace(tile, truth=None) for i, tile in enumerate(tiles)]
    snapshot = method.fit(seen, 2)
    masks = (method.merge(MaskTile(tile.answers), 2, snapshot).mask for tile in tiles)
    return float(np.delete(ious(masks, tiles), list(gold)).mean())


def weighted_peer(tiles: Sequence[MaskTile], gold: Collection[int]) -> float:
    scores = defaultdict(list)
    for index in gold:
        for name, answer in tiles[index].answers.items():
            scores[name].append(iou(answer, tiles[index].truth))
    masks = mask_peers.majority(tiles, {name: np.mean(each) for name, each in scores.items()})
    return float(np.delete(ious(masks, tiles), list(gold)).mean())


def main() -> None:
    plain, with_gold, candidates = {}, {}, {}
    for name in WITH_TRUTH:
        tiles = crowd_tiles(name)
        order = np.random.default_rng(0).permutation(len(tiles))
        folds = [order[fold::FOLDS].tolist() for fold in range(FOLDS)]
        peers = {peer: ious(merge(tiles), tiles) for peer, merge in PEERS.items()}
        plain[name] = {peer: scores.mean() for peer, scores in peers.items()}
        plain[name]["pooled"] = ours(Pooled(), tiles)
        candidates[name] = [ours(method, tiles) for method in CANDIDATES]
        with_gold[name] = {
            peer: np.mean([np.delete(scores, gold).mean() for gold in folds])
            for peer, scores in peers.items()
        } | {
            "crowd-kit majority, weighted": np.mean([weighted_peer(tiles, gold) for gold in folds]),
            "pooled": np.mean([ours(Pooled(), tiles, gold) for gold in folds]),
        }

    grid = pd.DataFrame(candidates)
    for name in WITH_TRUTH:
        best = grid.drop(columns=name).mean(axis=1).idxmax()
        plain[name]["pooled, set left out"] = grid.loc[best, name]
        print(f"without {name}, the best is {CANDIDATES[best]}")
    for title, results in ("No gold", plain), ("10% gold", with_gold):
        table = pd.DataFrame(results)
        print(f"\n{title}\n{table.assign(mean=table.mean(axis=1)).round(4).to_string()}")


if __name__ == "__main__":
    main()
