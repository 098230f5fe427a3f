"""One tile's imagery, and what people and models say of it as overlays."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import cycle, islice
from pathlib import Path
from threading import Lock

import numpy as np
from PIL import Image

from campaign.schema import Entry, Scene
from imagery import overlays
from imagery.masks import NODATA, Mask
from imagery.render import Stretch, marked, render
from imagery.scene import Pixels
from label_configs.legend import COLOURS
from ml_backend.learner import Model
from ml_backend.prediction import Prediction
from sync.kinds.kind import AREA
from sync.loop import Loop
from sync.tiles import open_source, predict_tiles, window_of

AS_IT_IS = Stretch([0, 1, 2], [0.0] * 3, [255.0] * 3)  # A project's pictures are 8-bit already.
KEPT_MODELS = 3


class Models:
    """The last few that were looked at. One predicts at a time, to leave annotators the cores."""

    def __init__(self) -> None:
        self._loaded: dict[Path, Model] = {}
        self._lock = Lock()

    def predict(
        self, loop: Loop, version: int, entries: Iterable[Entry]
    ) -> list[tuple[Entry, Prediction]]:
        path = loop.campaign.model_path(version)
        with self._lock:
            model = self._loaded.pop(path, None) or loop.model(version)
            self._loaded = dict([*self._loaded.items(), (path, model)][-KEPT_MODELS:])
            return [(entry, said) for entry, (said,) in predict_tiles(loop, entries, [model])]


def dates_of(scene: Scene) -> Sequence[str]:
    """What each of a scene's pictures is called."""
    return ("Before", "After") if len(scene.dates) == 2 else ("Image",) * len(scene.dates)


def rendered(pixels: Pixels, scene: Scene) -> Iterator[Image.Image]:
    """Each date, as annotators see it."""
    for date in range(len(pixels.bands)):
        stretch = Stretch(**scene.stretches[date]) if scene.stretches else AS_IT_IS
        yield Image.fromarray(render(pixels, date, stretch))


def picture(loop: Loop, entry: Entry, date: int) -> Image.Image:
    with open_source(loop, entry.tile.scene) as scene:
        pixels = scene.read(window_of(entry.tile))
    found = next(islice(rendered(pixels, entry.tile.scene), date, None))
    return Image.fromarray(marked(np.asarray(found))) if entry.question == AREA else found


def colours(loop: Loop) -> Sequence[str]:
    """Of the model's classes."""
    classes = loop.kind.classes
    return classes.colours or ["#000000", *islice(cycle(COLOURS), len(classes.names) - 1)]


def drawing(loop: Loop, mask: Mask) -> Image.Image:
    """Of the model's classes. A chip is one pixel, and has no background."""
    return overlays.tinted(mask, colours(loop), background=not loop.kind.draws)


def labelled(loop: Loop, entry: Entry, value: Mask) -> Image.Image:
    """A yes to a chip shows as the class that was proposed, and a no as nothing."""
    if entry.proposed is not None:
        value = np.full_like(value, entry.proposed if value.any() else NODATA)
    return drawing(loop, value)


def doubt(prediction: Prediction) -> Image.Image:
    return overlays.heat(2 * (1 - prediction.probability.max(axis=0)))
