"""From matched files to a scene that is ready to be compared: limited, aligned and balanced."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from imagery.alteration import Alteration
from imagery.aoi import Aoi
from imagery.errors import ImageryError
from imagery.matching import Match, parent_scene
from imagery.registration import Shift, aligned
from imagery.scene import Layout, Pixels, Scene, open_scene, values_of

CHIPS_SAMPLED = 16
MOST_PIXELS = 200_000


@dataclass(frozen=True)
class Prepared:
    files: Match
    scene: Scene
    was_measured: bool = False
    shift: Shift | None = None  # None too if the dates match nowhere.

    @property
    def is_chip(self) -> bool:
        return self.files.is_chip(self.scene.grid)


@dataclass(frozen=True)
class Baseline:
    """What is usual in a scene. Chips share that of the scene that they were cut from."""

    sample: Sequence[Pixels]
    alteration: Alteration

    @classmethod
    def of(cls, sample: Sequence[Pixels]) -> "Baseline | None":
        return cls(sample, Alteration.fit(sample)) if sample else None

    @cached_property
    def percentiles(self) -> NDArray[np.float64]:
        """The 1st, 50th and 99th, as (3, first and last date, bands)."""
        values = values_of(self.sample, MOST_PIXELS)[[0, -1]]
        return np.asarray(np.percentile(values, (1, 50, 99), axis=-1))


@contextmanager
def prepare(files: Match, aoi: Path | None = None, *, align: bool = True) -> Iterator[Prepared]:
    with open_scene(files.dates) as scene:
        if aoi:
            scene = replace(scene, aoi=Aoi.read(aoi, scene))
        if align and len(scene.dates) > 1 and not files.is_chip(scene.grid):
            scene, shift = aligned(scene)
            yield Prepared(files, scene, was_measured=True, shift=shift)
        else:
            yield Prepared(files, scene)


def with_baselines(
    matches: Sequence[Match], aoi: Path | None = None, *, align: bool = True
) -> Iterator[tuple[Prepared, Baseline]]:
    """Each scene that has any data, open until the next is asked for, and in no set order."""
    for group in _by_parent(matches):
        spacing = -(-len(group) // CHIPS_SAMPLED)
        with ExitStack() as stack:
            some = [stack.enter_context(prepare(f, aoi, align=align)) for f in group[::spacing]]
            chips = [each for each in some if each.is_chip]
            for chip in chips:
                check_layout(chip.scene, chips[0].scene.layout)
            shared = Baseline.of([pixels for chip in chips for pixels in chip.scene.sample()])
            for each in some:
                yield from _with_baseline(each, shared)
        for files in (files for index, files in enumerate(group) if index % spacing):
            with prepare(files, aoi, align=align) as each:
                yield from _with_baseline(each, shared)


def check_layout(scene: Scene, layout: Layout) -> None:
    if scene.layout != layout:
        raise ImageryError(
            f"{scene.name} is one of {scene.layout}, but the rest are {layout}. "
            "One model reads them all: convert it, or keep it apart."
        )


def _with_baseline(each: Prepared, shared: Baseline | None) -> Iterator[tuple[Prepared, Baseline]]:
    if each.is_chip and shared:
        check_layout(each.scene, shared.sample[0].layout)
        yield each, shared
    elif own := Baseline.of(each.scene.sample()):
        yield each, own


def _by_parent(matches: Sequence[Match]) -> list[list[Match]]:
    """A chip that is alone has nothing to be compared with but the other such chips."""
    groups = defaultdict(list)
    for files in matches:
        groups[parent_scene(files.name) or files.name].append(files)
    alone = [group[0] for group in groups.values() if len(group) == 1]
    return [group for group in groups.values() if len(group) > 1] + [alone] * bool(alone)
