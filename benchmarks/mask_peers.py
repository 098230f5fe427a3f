"""crowd-kit and SimpleITK, with their default settings, on our tiles."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
import SimpleITK
from crowdkit import aggregation as crowdkit

from quality_plugins.masks.protocol import MaskTile


def _table(tiles: Sequence[MaskTile]) -> pd.DataFrame:
    rows = [
        (task, worker, answer.astype(bool))
        for task, tile in enumerate(tiles)
        for worker, answer in tile.answers.items()
    ]
    return pd.DataFrame(rows, columns=["task", "worker", "segmentation"])


def majority(
    tiles: Sequence[MaskTile], skills: Mapping[str, float] | None = None
) -> list[np.ndarray]:
    if skills is None:
        return list(crowdkit.SegmentationMajorityVote().fit_predict(_table(tiles)))
    known = pd.Series(skills).rename_axis("worker")
    method = crowdkit.SegmentationMajorityVote(on_missing_skill="value", default_skill=known.mean())
    return list(method.fit_predict(_table(tiles), known))


def em(tiles: Sequence[MaskTile]) -> list[np.ndarray]:
    return list(crowdkit.SegmentationEM().fit_predict(_table(tiles)))


def rasa(tiles: Sequence[MaskTile]) -> list[np.ndarray]:
    with np.errstate(invalid="ignore"):
        return list(crowdkit.SegmentationRASA().fit_predict(_table(tiles)))


def staple(tiles: Sequence[MaskTile]) -> list[np.ndarray]:
    images = ([*map(SimpleITK.GetImageFromArray, tile.answers.values())] for tile in tiles)
    return [SimpleITK.GetArrayFromImage(SimpleITK.STAPLE(answers, 1)) > 0.5 for answers in images]
