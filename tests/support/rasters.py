"""Small generated files."""

import numpy as np
import rasterio
import shapely
from affine import Affine
from PIL import Image
from scipy import ndimage

from imagery.layers import write_layer

UTM = "EPSG:32633"


def origin(x=500_000, y=5_000_000, metres=10):
    return Affine(metres, 0, x, 0, -metres, y)


def geotiff(path, bands, transform=None, crs=UTM, **profile):
    bands = bands[None] if bands.ndim == 2 else bands
    count, height, width = bands.shape
    path.parent.mkdir(parents=True, exist_ok=True)
    with rasterio.open(
        path, "w", "GTiff", width, height, count, crs, transform or origin(), bands.dtype, **profile
    ) as file:
        file.write(bands)
    return path


def picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)
    return path


def pair(rng, side=64, objects=1):
    """Before and after as (side, side, 3), and the mask of the bright squares that appear."""
    before = rng.integers(40, 110, (side, side, 3), np.uint8)
    after = before + rng.integers(0, 12, before.shape, np.uint8)
    mask = np.zeros((side, side), np.uint8)
    for top, left in rng.integers(2, side - 26, (objects, 2)):
        mask[top : top + 24, left : left + 24] = 255
    after[mask > 0] = 225
    return before, after, mask


def chips(folder, count, name="chip{}".format, seed=0, side=64):
    """Folders A, B and label, in which three chips in four hold change."""
    rng = np.random.default_rng(seed)
    for index in range(count):
        for part, pixels in zip(("A", "B", "label"), pair(rng, side, index % 4), strict=True):
            picture(folder / part / f"{name(index)}.png", pixels)
    return folder / "A", folder / "B", folder / "label"


def ground(rng, side, bands=3):
    """16-bit texture with edges at every scale, as (bands, side, side)."""
    noise = sum(s * ndimage.gaussian_filter(rng.normal(size=(side, side)), s) for s in (1.5, 4, 12))
    own = ndimage.gaussian_filter(rng.normal(size=(bands, side, side)), 3, axes=(1, 2))
    return (3000 + 600 * (noise + 3 * own)).astype(np.uint16)


def layer(path, shapes, crs=UTM, **fields):
    columns = {name: np.array(values, dtype=object) for name, values in fields.items()}
    write_layer(path, np.array(shapes, dtype=object), columns, crs, "Unknown")
    return path


def box_of(left, top, right, bottom):
    """Of the pixels of a GeoTIFF at `origin()`."""
    return shapely.box(*origin() @ (left, bottom), *origin() @ (right, top))
