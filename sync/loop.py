"""What every job is handed."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from campaign.folder import Campaign
from campaign.settings import Quality, Settings
from ml_backend.learner import Model
from ml_backend.recipe import CLASSIFIER, ENCODER, Recipe
from ml_backend.selection import strategy_named
from ml_backend.selection.strategy import Strategy
from sync.kinds import kind_of
from sync.kinds.kind import Kind
from sync.shapes import shape_of
from sync.shapes.protocol import AnswerShape

# Whoever changes the pool, the team or the labels holds the first; training holds the second.
SYNC_LOCK = "sync"
TRAINING_LOCK = "training"


@dataclass
class Loop:
    campaign: Campaign
    kind: Kind
    rng: np.random.Generator = field(default_factory=np.random.default_rng)
    _loaded: dict[int, Model] = field(default_factory=dict)

    @classmethod
    def of(cls, campaign: Campaign) -> "Loop":
        return cls(campaign, kind_of(campaign))

    @property
    def settings(self) -> Settings:
        return self.campaign.settings

    @cached_property
    def shapes(self) -> dict[str, AnswerShape]:
        """By question."""
        return {q.name: shape_of(q, self.settings.quality) for q in self.kind.questions}

    def quality(self, question: str) -> Quality:
        overlap = self.kind.rules_of(question).overlap or self.settings.quality.overlap
        return self.settings.quality.model_copy(update={"overlap": overlap})

    @cached_property
    def strategy(self) -> Strategy:
        return strategy_named(self.settings.selection.strategy)

    @property
    def committee(self) -> dict[str, Path]:
        """The file of each network that the strategy wants trained beside the model."""
        networks = self.strategy.committee if self.kind.draws else ()
        return {name: self.campaign.model_path(f"committee/{name}") for name in networks}

    @property
    def recipe(self) -> Recipe:
        training = self.settings.training
        return Recipe(
            network=training.network if self.kind.draws else CLASSIFIER,
            encoder=training.encoder if self.kind.draws else ENCODER,
            classes=len(self.kind.classes.names),
            seconds=60 * training.minutes,
            steps=training.steps,
        )

    def model(self, version: int) -> Model:
        """The last version asked for stays in memory."""
        if version not in self._loaded:
            self._loaded = {version: self.kind.learner.load(self.campaign.model_path(version))}
        return self._loaded[version]
