"""One date's image of a place: where its files are, and what they leave unsaid."""

import re
from collections.abc import Callable
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Literal

from pydantic import BaseModel

Address = str | Path
"""A file's path, a URL, or anything else that GDAL opens by name."""

Fill = float | Literal["auto"] | None
"""The value that marks missing ground in a file with no nodata tag. "auto" looks for one."""

_NOT_A_PATH = re.compile(r"\w{2,}:|/vsi")


class Acquisition(BaseModel, frozen=True):
    files: tuple[str, ...]
    """One, or one for each band."""
    band_names: tuple[str, ...] = ()
    """In place of the files' own."""
    taken: date | None = None
    fill: Fill = "auto"
    shift: tuple[float, float] = (0, 0)
    """How far right and down of its true place its content lies, in the scene's pixels."""

    @classmethod
    def of(cls, source: "Address | Acquisition") -> "Acquisition":
        return source if isinstance(source, Acquisition) else cls(files=(str(source),))

    @property
    def name(self) -> str:
        return shown(self.files[0])

    @property
    def key(self) -> tuple[str, ...]:
        """Equal for the same files, however their paths are spelled."""
        return self.with_paths(Path.resolve).files

    def with_paths(self, convert: Callable[[Path], Address]) -> "Acquisition":
        files = (str(convert(Path(file))) if is_path(file) else file for file in self.files)
        return self.model_copy(update={"files": tuple(files)})


def is_path(address: Address) -> bool:
    return isinstance(address, Path) or not _NOT_A_PATH.match(address)


def shown(address: Address) -> str:
    """For messages: without a URL's password or signature."""
    return str(address) if is_path(address) else re.sub(r"(?<=//)[^/]*@|\?.*", "", str(address))


def file_name(address: Address) -> PurePosixPath:
    return PurePosixPath(PurePosixPath(shown(address)).name)
