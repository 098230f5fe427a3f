"""Generated photos from the ground, in the classes of the `ground-12` legend."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageDraw, ImageFilter

from imagery.masks import Mask
from imagery.photos import DIRECTIONS, DOWN, UP

WIDTH, HEIGHT = 256, 192
GRASS, BUILDING, TREE, ROAD, SKY, SOIL, WATER = 1, 2, 3, 4, 5, 6, 10
COLOURS = {
    GRASS: (104, 150, 66),
    BUILDING: (178, 112, 92),
    TREE: (36, 82, 44),
    ROAD: (98, 98, 104),
    SKY: (160, 196, 232),
    SOIL: (134, 104, 72),
    WATER: (58, 98, 146),
}


def generate(folder: Path, sites: int = 30) -> list[Path]:
    """The folders of the photos, with one inside for each site, and of their true masks."""
    rng, roots = np.random.default_rng(0), [folder / "sites", folder / "truth"]
    for site in range(sites):
        ground, tags = int(rng.choice([GRASS, GRASS, SOIL])), Image.Exif()
        # In the open Atlantic, so that nobody takes it for a real place.
        tags[ExifTags.IFD.GPSInfo] = {1: "N", 2: (30, site, 0), 3: "W", 4: (39, site % 6, 0)}
        photos, masks = (root / f"site-{site + 1}" for root in roots)
        for each in (photos, masks):
            each.mkdir(parents=True, exist_ok=True)
        for direction in (name for name in DIRECTIONS if name != UP):
            mask = _view(ground, direction == DOWN, rng)
            mask.save(masks / f"{direction}.png")
            _photo(np.asarray(mask), rng).save(photos / f"{direction}.jpg", exif=tags)
    return roots


def _view(ground: int, looks_down: bool, rng: np.random.Generator) -> Image.Image:
    pen = ImageDraw.Draw(mask := Image.new("L", (WIDTH, HEIGHT), ground))
    if looks_down:
        pen.circle(rng.integers(HEIGHT, size=2).tolist(), int(rng.integers(20, 60)), SOIL)
        return mask
    horizon, middle = rng.integers([70, 60], [110, 200]).tolist()
    pen.rectangle((0, 0, WIDTH, horizon), SKY)
    if rng.random() < 0.6:
        way = [(middle - 5, horizon), (middle + 5, horizon), (190, HEIGHT), (60, HEIGHT)]
        pen.polygon(way, ROAD if rng.random() < 0.6 else WATER)
    for x, size in rng.integers([0, 16], [WIDTH, 38], (rng.integers(1, 5), 2)).tolist():
        if rng.random() < 0.35:
            pen.rectangle((x - size, horizon - size, x + size, horizon + 12), BUILDING)
        else:
            pen.circle((x, horizon - size // 2), size, TREE)
    return mask


def _photo(mask: Mask, rng: np.random.Generator) -> Image.Image:
    palette = np.zeros((max(COLOURS) + 1, 3))
    palette[list(COLOURS)] = list(COLOURS.values()) + rng.normal(0, 8, (len(COLOURS), 3))
    grain = rng.normal(0, 12, (*mask.shape, 1)) * (mask != SKY)[..., None]
    picture = Image.fromarray((palette[mask] + grain).clip(0, 255).astype(np.uint8))
    return picture.filter(ImageFilter.GaussianBlur(0.6))
