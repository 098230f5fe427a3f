"""Click to outline, with each picture embedded once. Importing this does not import torch."""

import hashlib
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from campaign.settings import Assist
from imagery.render import Rgb
from label_configs.prompts import Prompt
from label_configs.results import Result

if TYPE_CHECKING:
    from ml_backend.sam import Sam

KEPT = 128  # Embeddings, of 8 MB each.


def is_assisted(settings: Assist) -> bool:
    """Whether clicks are turned on, and their extra is installed."""
    return settings.enabled and find_spec("transformers") is not None


@dataclass(frozen=True)
class View:
    """One picture, under a name that no other has."""

    name: str
    load: Callable[[], Rgb]


class Outliner:
    """Processes that share `folder` share the embeddings."""

    def __init__(self, model: str, folder: Path) -> None:
        self._model = model
        self._folder = folder
        self._thread = ThreadPoolExecutor(1, "outliner")
        self._loading: Future[Sam] | None = None
        self._lock = threading.Lock()

    def warm_up(self) -> "Future[Sam]":
        """Load the weights in the background, once, or again if that failed."""
        with self._lock:
            if self._loading is None or (self._loading.done() and self._loading.exception()):
                self._loading = self._thread.submit(_load, self._model)
            return self._loading

    def embed(self, view: View) -> bool:
        """Says whether there was anything to do."""
        path = self._path(view)
        if path.exists():
            path.touch()
            return False
        self._folder.mkdir(parents=True, exist_ok=True)
        self.warm_up().result().embed(view.load(), path)
        by_use = sorted(self._folder.glob("*.safetensors"), key=_last_used, reverse=True)
        for old in by_use[KEPT:]:
            old.unlink(missing_ok=True)
        return True

    def outline(self, view: View, prompt: Prompt) -> Result:
        self.embed(view)
        sam = self.warm_up().result()
        return prompt.reply(self._thread.submit(sam.outline, self._path(view), prompt).result())

    def _path(self, view: View) -> Path:
        digest = hashlib.sha256(f"{self._model} {view.name}".encode()).hexdigest()
        return self._folder / f"{digest[:32]}.safetensors"


def _load(model: str) -> "Sam":
    from ml_backend.sam import Sam

    return Sam(model)


def _last_used(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:  # The other process has just removed it.
        return 0
