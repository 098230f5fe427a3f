"""An export's labels as COCO instances: https://cocodataset.org/#format-data."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import shapely
from numpy.typing import NDArray

from campaign.files import write_whole
from imagery.class_maps import open_labels
from imagery.masks import NODATA, Mask
from imagery.polygons import objects_in, outlines_of


def coco_path(folder: Path, split: str) -> Path:
    return folder / f"instances_{split}.json"


def write_coco(
    folder: Path, split: str, tiles: Mapping[str, Sequence[str]], legend: Sequence[str]
) -> None:
    """`tiles` are each one's files in the folder: its dates, then its label."""
    images: list[dict[str, Any]] = []
    instances = []
    for number, (*dates, label) in enumerate(tiles.values(), 1):
        with open_labels(folder / label, len(legend)) as file:
            mask = file.read()
        earlier = {"before_file_name": dates[0]} if len(dates) > 1 else {}
        size = {"height": mask.shape[0], "width": mask.shape[1]}
        images.append({"id": number, "file_name": dates[-1], **earlier, **size})
        instances += [{"image_id": number, **each} for each in _instances(mask, len(legend))]
    document = {
        "info": {"description": f"Terraloop labels, {split}"},
        "images": images,
        "annotations": [{"id": number, **each} for number, each in enumerate(instances, 1)],
        "categories": [{"id": number, "name": name} for number, name in enumerate(legend)][1:],
    }
    write_whole(coco_path(folder, split), json.dumps(document).encode())


def _instances(mask: Mask, classes: int) -> Iterator[dict[str, Any]]:
    numbers, count = objects_in(mask)
    for number, outline in enumerate(outlines_of(numbers, count), 1):
        pixels = numbers == number
        corners = shapely.get_coordinates(outline.exterior)[:-1].ravel().tolist()
        # A COCO polygon cannot have holes.
        shape = _runs(pixels) if outline.interiors else [corners]
        yield _instance(pixels, shape, int(mask[pixels][0]), is_crowd=False)
    # A crowd is COCO's way to have ground left out of training and scoring.
    if (unlabelled := mask == NODATA).any():
        for category in range(1, classes):
            yield _instance(unlabelled, _runs(unlabelled), category, is_crowd=True)


def _instance(
    pixels: NDArray[np.bool_], shape: object, category: int, *, is_crowd: bool
) -> dict[str, Any]:
    columns, rows = (np.flatnonzero(pixels.any(axis=axis)) for axis in (0, 1))
    box = columns[0], rows[0], columns[-1] - columns[0] + 1, rows[-1] - rows[0] + 1
    return {
        "category_id": category,
        "segmentation": shape,
        "area": int(np.count_nonzero(pixels)),
        "bbox": list(map(int, box)),
        "iscrowd": int(is_crowd),
    }


def _runs(pixels: NDArray[np.bool_]) -> dict[str, Any]:
    """Down the columns, beginning with a run of background."""
    edges = np.flatnonzero(np.diff(pixels.ravel("F"), prepend=False))
    return {"size": pixels.shape, "counts": np.diff(edges, prepend=0, append=pixels.size).tolist()}
