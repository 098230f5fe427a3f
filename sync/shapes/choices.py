"""Answers that are one class of a legend."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace

import numpy as np

from campaign.schema import Answer
from campaign.settings import Quality
from label_configs.results import Mask
from quality_plugins import registry
from quality_plugins.choices.qualification import choice_verdict, score_choices
from quality_plugins.choices.stopping import StoppingRule
from quality_plugins.choices.votes import Votes
from quality_plugins.masks.protocol import MaskTile, Snapshot
from quality_plugins.warning_signs import Habit
from sync.shapes.protocol import Judgement, Merged


class Choices:
    fitted_tiles = 200_000

    def __init__(self, classes: int, quality: Quality) -> None:
        self.method = quality.choice_aggregator
        self._aggregator = registry.load(registry.CHOICES, self.method)
        self._classes = classes

    def fit(self, tiles: Iterable[MaskTile]) -> Snapshot:
        rows, gold = [], {}
        for number, tile in enumerate(tiles):
            rows += [(number, name, value.item()) for name, value in tile.answers.items()]
            if tile.truth is not None:
                gold[number] = tile.truth.item()
        if not rows:
            return {}
        tasks, names, labels = zip(*rows, strict=True)
        return self._aggregator.fit(Votes.of(tasks, names, labels, self._classes, gold))

    def merge(
        self, tile: MaskTile, snapshot: Snapshot, skill: Mapping[str, float], model: Mask | None
    ) -> Merged:
        answers = {name: int(value.item()) for name, value in tile.answers.items()}
        merged = self._aggregator.merge_one(answers, self._classes, snapshot)
        backers = sum(label == merged.label for label in answers.values())
        # One answer can be enough only from someone whom gold has measured.
        rule = StoppingRule(least=1 if answers.keys() <= skill.keys() else 2)
        value = np.full((1, 1), merged.label, np.uint8)
        is_split = 2 * backers <= len(answers)
        return Merged(value, merged.confidence, not rule.is_settled(merged), is_split)

    def judge(self, checked: Sequence[Answer]) -> Judgement:
        counts = [answer.confusion for answer in checked if answer.confusion]
        if not counts:
            return Judgement(choice_verdict(counts), None, None)
        score = score_choices(counts)
        return Judgement(choice_verdict(counts), asdict(score), score.accuracy)

    def habit(self, bare: Habit, value: Mask, prelabel: Mask | None) -> Habit:
        return replace(bare, choice=str(value.item()))
