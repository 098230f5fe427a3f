"""The demo's campaign of each kind."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from campaign import queries
from ml_backend.progress import Progress
from sync import intake
from sync.addition import Sampling
from sync.chips import intake as chips
from sync.loop import Loop
from terraloop.demo import cover, scenes, views

SETTINGS: Mapping[str, Mapping[str, Any]] = {
    "landcover": {"legend": cover.LEGEND},
    "chips": {"legend": tuple(cover.FIELDS), "chips": {"metres": 25}},
    "photos": {"photos": {"detector": ""}},  # Nobody walks through a generated photo.
}
GENERATORS: Mapping[str, Callable[[Path], Sequence[Path]]] = {
    "change": scenes.generate,
    "landcover": lambda folder: cover.generate(folder)[:2],
    "photos": views.generate,
}
KINDS = *GENERATORS, "chips"
CHIPS, FOR_EXPERTS = 1500, 40


def fill(
    loop: Loop, imagery: Sequence[Path] | None, tile_size: int | None, progress: Progress
) -> dict[str, Path]:
    """Add the imagery, of which the last is the truth. Gives each scene's truth by its name."""
    folder = loop.campaign.folder / "generated"
    if loop.settings.kind == "chips":
        image, truth, prior = cover.generate(folder, only_fields=True)
        with loop.campaign.session() as session:
            is_new = not queries.has_imagery(session)
        if is_new:
            chips.add(loop, [image], Sampling(prior, CHIPS), truth, progress=progress)
            chips.add(loop, [image], Sampling(prior, FOR_EXPERTS, for_experts=True))
        return {image.stem: truth}
    *sources, truth = imagery or GENERATORS[loop.settings.kind](folder)
    intake.add(loop, sources, truth, tile_size=tile_size, progress=progress)
    return loop.kind.find_masks(loop.kind.find_scenes(sources, []), truth)
