"""Answers that are masks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict

import numpy as np

from campaign.schema import Answer
from campaign.settings import Quality
from label_configs.results import Mask
from quality_plugins import registry
from quality_plugins.masks.doubt import disputed, in_doubt
from quality_plugins.masks.protocol import MaskTile, Snapshot
from quality_plugins.qualification import Bar, verdict
from quality_plugins.scoring import score_on_gold
from quality_plugins.warning_signs import Habit
from sync.shapes.protocol import Judgement, Merged


class Masks:
    fitted_tiles = 20_000

    def __init__(self, classes: int, quality: Quality) -> None:
        self.method = quality.aggregator
        self._aggregator = registry.load(registry.MASKS, self.method)
        self._classes = classes
        self._bar = Bar(quality.bar, quality.k_floor)

    def fit(self, tiles: Iterable[MaskTile]) -> Snapshot:
        return self._aggregator.fit(tiles, self._classes)

    def merge(
        self, tile: MaskTile, snapshot: Snapshot, skill: Mapping[str, float], model: Mask | None
    ) -> Merged:
        merged = self._aggregator.merge(tile, self._classes, snapshot)
        # Over the whole tile, the background would drown the mean.
        painted = np.logical_or.reduce([answer > 0 for answer in tile.answers.values()])
        confidence = (merged.confidence[painted] if painted.any() else merged.confidence).mean()
        doubts = in_doubt(tile, merged, skill, model), disputed(tile, merged)
        return Merged(merged.mask, float(confidence), *doubts)

    def judge(self, checked: Sequence[Answer]) -> Judgement:
        counts = [answer.confusion for answer in checked if answer.confusion]
        standing = verdict(counts, self._bar, [answer.prelabel_confusion for answer in checked])
        if not np.any(counts):
            return Judgement(standing, None, None)
        score = score_on_gold(counts)
        has_met_objects = np.array(counts)[:, 1:].any()
        return Judgement(standing, asdict(score), score.iou if has_met_objects else None)

    def habit(self, bare: Habit, value: Mask, prelabel: Mask | None) -> Habit:
        given = bare.task, bare.annotator, value, prelabel
        return Habit.of_mask(*given, seconds=bare.seconds, difficulty=bare.difficulty)
