"""Ordinary pictures from sources that are not trusted, read as a browser shows them.

Never by GDAL, some of whose formats can name other files and hosts to read.
"""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from affine import Affine
from PIL import Image, ImageOps

from imagery.errors import ImageryError
from imagery.grid import Grid, Window
from imagery.scene import Pixels

FORMATS = ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")
MAX_PIXELS = 6000 * 6000
SAME_SHAPE = 0.02  # Of the ratio of width to height.


class Pictures:
    """One or two dates as 8-bit RGB. The second is resized to the first."""

    aoi = None

    def __init__(self, paths: Sequence[Path]) -> None:
        self.name, self.identity = str(paths[0]), list(paths)
        first, *others = map(_decoded, paths)
        for other in others:
            if abs(other.width * first.height / (other.height * first.width) - 1) > SAME_SHAPE:
                raise ImageryError(
                    f"The images are {first.width} x {first.height} and {other.width} x "
                    f"{other.height} pixels. Give both the same shape."
                )
        self.grid = Grid(first.width, first.height, Affine.identity(), None)
        self.dates = [np.asarray(first), *(np.asarray(o.resize(first.size)) for o in others)]

    def read(self, window: Window | None = None) -> Pixels:
        left, top, width, height = window or self.grid.whole
        parts = [d[top : top + height, left : left + width].transpose(2, 0, 1) for d in self.dates]
        return Pixels(np.stack(parts), np.ones((height, width), bool))

    def read_runs(self, windows: Iterable[Window]) -> Iterator[list[Pixels]]:
        return ([self.read(window)] for window in windows)


def _decoded(path: Path) -> Image.Image:
    try:
        with Image.open(path, formats=FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            upright = ImageOps.exif_transpose(picture)
        if upright.mode.startswith("I"):  # 16-bit grey, which converting would clip.
            upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
        return upright if upright.mode == "RGB" else upright.convert("RGB")
    except Image.DecompressionBombError as error:
        raise ImageryError(
            f"The image has over {MAX_PIXELS:,} pixels. Cut it into tiles."
        ) from error
    except (OSError, ValueError, SyntaxError) as error:
        raise ImageryError(
            "The image is lost, damaged or not a picture. Save it as PNG or JPEG."
        ) from error
