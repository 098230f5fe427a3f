"""Terraloop's model for the server of the `label-studio-ml` package, 1.0.9 or 2.x.

TERRALOOP_CAMPAIGN names the campaign's folder, and `terraloop worker` must be running there.
"""

import os
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from label_studio_ml.model import LabelStudioMLBase

from campaign.folder import Campaign
from ml_backend.protocol import Caller, Predict
from sync.loop import Loop
from terraloop.serving.addresses import Addresses
from terraloop.serving.model_server import ProjectsBackend


class TerraloopModel(LabelStudioMLBase):  # type: ignore[misc]
    """It holds nothing, since 2.x builds one for each request and 1.0.9 one for all projects."""

    def setup(self) -> None:
        """Called by 2.x alone."""
        if self.project_id:
            self.set("model_version", _backend().setup(Caller.model_validate(self.project_id)))

    def predict(
        self, tasks: Sequence[Mapping[str, Any]], context: object = None, **kwargs: object
    ) -> list[Any]:
        if not tasks:
            return []
        call = {"project": tasks[0]["project"], "tasks": tasks, "params": {"context": context}}
        # These servers have no way to say "later", so such a task gets an empty pre-label for now.
        return [
            found or {"result": []}
            for found in Predict.model_validate(call).answered_by(_backend())
        ]

    def fit(self, event: object, data: Any = None, **kwargs: Any) -> dict[str, Any]:
        """Only wakes the workers. 1.0.9 calls this in a fork, where no thread has survived."""
        _new_backend().notify(Caller.model_validate(data["project"]), event == "START_TRAINING")
        return {}

    def process_event(self, event: str, data: Any, *others: object) -> dict[str, Any]:
        """1.0.9 would call `fit` in its older shape, and not at all for Start Training."""
        return self.fit(event, data)


def _new_backend() -> ProjectsBackend:
    campaign = Campaign(Path(os.environ.get("TERRALOOP_CAMPAIGN", ".")))
    return ProjectsBackend(Loop.of(campaign), Addresses.of(campaign))


@cache
def _backend() -> ProjectsBackend:
    backend = _new_backend()
    backend.keep_warm()
    return backend
