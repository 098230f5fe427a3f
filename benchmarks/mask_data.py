"""The real masks that the mask benchmarks and tests run on."""

import os
from pathlib import Path

import numpy as np
from PIL import Image

from quality_plugins.masks.protocol import MaskTile
from quality_plugins.values import Mask

WITH_TRUTH = (
    "boxes",
    "bubil_fibroblast",
    "bubil_melanoma_lu",
    "bubil_rat",
    "crowdseg",
    "irrigation_zambia",
)


def data_folder() -> Path:
    if not os.environ.get("TERRALOOP_DATA"):
        raise SystemExit("Set TERRALOOP_DATA to the folder of real imagery and crowd answers.")
    return Path(os.environ["TERRALOOP_DATA"])


def read_mask(path: Path) -> Mask:
    with Image.open(path) as image:
        return (np.asarray(image) > 0).astype(np.uint8)


def crowd_tiles(name: str) -> list[MaskTile]:
    """One set of real answers, each tile with its truth where the set has one."""
    tiles = []
    for task in sorted(
        path for path in (data_folder() / "crowd" / name).iterdir() if path.is_dir()
    ):
        masks = {path.stem: read_mask(path) for path in sorted(task.glob("*.png"))}
        truth = masks.pop("truth", None)
        tiles.append(MaskTile(masks, truth))
    return tiles


def levir_masks(*splits: str) -> list[Mask]:
    folder = data_folder() / "imagery" / "levir_cd"
    return [
        read_mask(path)
        for split in splits or ("train", "val", "test")
        for path in sorted((folder / split / "label").glob("*.png"))
    ]


def oscd_masks(side: int = 128) -> list[Mask]:
    """Sentinel-2 change at 10 m, where most objects are a few pixels across."""
    scenes = map(read_mask, sorted((data_folder() / "imagery" / "oscd").glob("*/label/*.tif")))
    return [
        scene[top : top + side, left : left + side]
        for scene in scenes
        for top in range(0, scene.shape[0] - side + 1, side)
        for left in range(0, scene.shape[1] - side + 1, side)
    ]
