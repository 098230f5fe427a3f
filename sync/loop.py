"""What every job is handed."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from campaign.folder import Campaign
from campaign.settings import Settings
from ml_backend.learner import Model
from quality_plugins import registry
from quality_plugins.masks.protocol import MaskAggregator
from sync.kinds import kind_of
from sync.kinds.kind import Kind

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
        return cls(campaign, kind_of(campaign.settings))

    @property
    def settings(self) -> Settings:
        return self.campaign.settings

    @cached_property
    def aggregator(self) -> MaskAggregator:
        return registry.load(registry.MASKS, self.settings.quality.aggregator)

    def model(self, version: int) -> Model:
        """The last version asked for stays in memory."""
        if version not in self._loaded:
            self._loaded = {version: self.kind.learner.load(self.campaign.model_path(version))}
        return self._loaded[version]
