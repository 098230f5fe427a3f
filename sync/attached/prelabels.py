"""The model's drawings for a project's tasks, kept on disk so that every process has them."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from pydantic_core import from_json, to_json

from campaign.files import write_whole
from campaign.project import Edition, Tie
from campaign.states import Role
from imagery.scene import Pixels
from label_configs.results import Result
from ml_backend.learner import Model
from sync.attached.projects import Served
from sync.prelabels import GOOD_SHOWN


class Prelabels:
    """Those of one edition."""

    def __init__(self, served: Served, ranking: int) -> None:
        self._question = served.loop.kind.learned
        # A config that has just been edited may have other tags to draw with.
        config = hashlib.sha256(served.project.config.encode()).hexdigest()[:8]
        self._folder = served.loop.campaign.cache("prelabels", f"{ranking}-{config}")

    def stored(self, links: Sequence[str]) -> Result | None:
        try:
            result: Result = from_json(self._path(links).read_bytes())
        except FileNotFoundError:
            return None
        return result

    def draw(self, model: Model, links: Sequence[str], pixels: Pixels) -> Result:
        (prediction,) = model.predict([pixels])
        result = self._question.to_result(prediction.mask)
        write_whole(self._path(links), to_json(result))
        return result

    def forget_others(self) -> None:
        for folder in set(self._folder.parent.glob("*")) - {self._folder}:
            shutil.rmtree(folder, ignore_errors=True)

    def _path(self, links: Sequence[str]) -> Path:
        return self._folder / f"{hashlib.sha256(to_json(links)).hexdigest()[:32]}.json"


def is_shown(served: Served, edition: Edition, task: int, role: Role, is_again: bool) -> bool:
    """Whether a task opens with its pre-label. `is_again` if it is open for a further answer."""
    if edition.withheld or role == Role.VALIDATION or is_again:
        return False
    if served.project.tie != Tie.ATTACHED:
        return True
    chance = 1 - served.loop.settings.queues.blind_share
    # Drawn by the task, so that the backend and each later edition agree.
    draw = np.random.default_rng([task, served.project.created]).random()
    return bool(draw < chance * (GOOD_SHOWN if role == Role.GOLD else 1))
