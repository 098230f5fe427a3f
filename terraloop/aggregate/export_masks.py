"""The drawings in a Label Studio export."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from imagery.finding import SUFFIXES
from imagery.tables import some
from label_configs import rle
from label_configs.drawing import OBJECT, draw
from label_configs.errors import ResultError
from label_configs.links import file_name
from label_configs.results import Region, Shape, Tool, parse
from quality_plugins.masks.protocol import MaskTile
from quality_plugins.values import NODATA
from terraloop.aggregate.answers import MaskAnswers
from terraloop.aggregate.export import Item, Submission
from terraloop.errors import UsageError

# JSON-MIN drops a region's type, so the tool is told by what it leaves in the value.
TOOLS = {
    "rle": Tool.BRUSH,
    "imageDataURL": Tool.BITMASK,
    "points": Tool.POLYGON,
    "vertices": Tool.VECTOR,
    "height": Tool.RECTANGLE,
    "radiusX": Tool.ELLIPSE,
}


@dataclass(frozen=True)
class _Drawing:
    submission: Submission
    regions: Sequence[Region]
    prelabel: Sequence[Region]


def has_drawings(submissions: Sequence[Submission]) -> bool:
    items = (item for each in submissions for items in each.controls.values() for item in items)
    return any(item.keys() & TOOLS.keys() for item in items)


def masks_in(submissions: Sequence[Submission]) -> MaskAnswers:
    """An annotation without regions is a blank mask. Of a person's several, the last counts."""
    drawings = [
        _Drawing(each, _regions(each.task, each.controls), _regions(each.task, each.prelabel))
        for each in submissions
    ]
    classes = sorted({region.label or "" for each in drawings for region in each.regions})
    if len(classes) >= NODATA:
        raise UsageError(f"The export has {len(classes)} labels. A mask holds {NODATA - 1}.")
    tasks = {task: list(own) for task, own in groupby(drawings, lambda d: d.submission.task)}
    names = _file_names({task: own[0].submission.data for task, own in tasks.items()})
    # A blank annotation does not record its image's size.
    everywhere = _shapes(drawings)
    tiles, unsized = {}, []
    for task, own in tasks.items():
        shapes = _shapes(own)
        if len(shapes) > 1 or (not shapes and any(each.regions for each in own)):
            raise UsageError(
                f"The regions of task {task} record {len(shapes) or 'no'} image sizes. "
                "Give them all the original_width and original_height of one image."
            )
        if not shapes and len(everywhere) > 1:
            unsized.append(names[task])
        elif not all(each.submission.is_truth for each in own):
            tiles[names[task]] = partial(_draw_tile, own, min(shapes or everywhere), classes)
    return MaskAnswers(
        tiles=tiles,
        legend=["background", *classes],
        seconds={(names[s.task], s.annotator): s.seconds for s in submissions if s.seconds},
        notes=[f"Blank tasks of unknown size, left out: {some(unsized)}."] if unsized else [],
    )


def _regions(task: str, controls: Mapping[str, Sequence[Item]]) -> list[Region]:
    labelled: list[Item] = []
    bare: list[Item] = []
    for item in (item for items in controls.values() for item in items):
        for tool in (TOOLS[key] for key in TOOLS if key in item):
            labels = item.get(f"{tool}labels") or item.get("labels")
            region = {**item, "type": tool, "value": {**item, f"{tool}labels": labels or [OBJECT]}}
            (labelled if labels else bare).append(region)
    try:
        # A separate Labels control, or a choice about a region, repeats that region's outline.
        return [_sized(region) for region in parse(labelled or bare)]
    except ResultError as error:
        raise UsageError(f"In task {task}, {error}. Redraw or delete that region.") from error


def _sized(region: Region) -> Region:
    if region.tool != Tool.BRUSH or region.original_width:
        return region
    height, width = rle.guess_shape(region.value.rle)
    return region.model_copy(update={"original_height": height, "original_width": width})


def _shapes(drawings: Sequence[_Drawing]) -> set[Shape]:
    return {
        (region.original_height, region.original_width)
        for each in drawings
        for region in each.regions
        if region.original_height and region.original_width
    }


def _draw_tile(drawings: Sequence[_Drawing], shape: Shape, classes: Sequence[str]) -> MaskTile:
    votes = {d.submission.annotator: d for d in drawings if not d.submission.is_truth}
    truths = [d for d in drawings if d.submission.is_truth]
    return MaskTile(
        answers={name: draw(d.regions, shape, classes) for name, d in votes.items()},
        truth=draw(truths[-1].regions, shape, classes) if truths else None,
        prelabels={
            name: draw([region for region in d.prelabel if region.label in classes], shape, classes)
            for name, d in votes.items()
            if d.prelabel
        },
    )


def _file_names(data: Mapping[str, Mapping[str, object]]) -> dict[str, str]:
    """Each task's image name if all are distinct and safe as file names, else each task's id."""
    stems = {task: _image_stem(fields) for task, fields in data.items()}
    distinct = {stem.casefold() for stem in stems.values() if stem}
    return stems if len(distinct) == len(stems) else {task: task for task in stems}


def _image_stem(fields: Mapping[str, object]) -> str:
    names = (file_name(str(value)) for value in fields.values())
    return next((name.stem for name in names if name.suffix.lower() in SUFFIXES), "")
