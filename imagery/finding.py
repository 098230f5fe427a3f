"""From what the admin names to acquisitions: a file, a URL, a STAC item or a folder of any."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from imagery import stac
from imagery.acquisition import Acquisition, Address, file_name, is_path
from imagery.band_files import band_sets
from imagery.errors import ImageryError

SUFFIXES = {".bmp", ".img", ".jp2", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".vrt", ".webp"}

Named = tuple[str, Acquisition]


def is_folder(address: Address) -> bool:
    return is_path(address) and Path(address).is_dir()


def find(address: Address, *, deep: bool = False) -> list[Named]:
    """At least one. Unless `deep`, a subfolder counts only where it holds a scene's band files."""
    if is_path(address) and not Path(address).exists():
        raise ImageryError(f"{address} does not exist. Check the path.")
    if not is_folder(address):
        if stac.names_an_item(address):
            return [stac.read_item(address)]
        return [(file_name(address).stem, Acquisition.of(address))]
    folder = Path(address)
    files = sorted(_visible_files(folder))
    near = files if deep else [path for path in files if path.parent == folder]
    items = dict(_items(near))
    found, listed = list(items.values()), {file for path in items for file in stac.assets_of(path)}
    images = [path for path in files if path.suffix.lower() in SUFFIXES]
    scenes, rest = band_sets(path for path in images if not (listed and path.resolve() in listed))
    found += scenes
    found += [(path.stem, Acquisition.of(path)) for path in rest if deep or path.parent == folder]
    if not found:
        raise ImageryError(
            f"{folder} holds no images. Name a folder of GeoTIFF, PNG or JPEG files."
        )
    return found


def _visible_files(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name.startswith((".", "__MACOSX", "QI_DATA")):
            continue
        if path.suffix.lower() not in SUFFIXES and path.is_dir():
            if not (path.is_symlink() and folder.resolve().is_relative_to(path.resolve())):
                yield from _visible_files(path)
        else:
            yield path


def _items(paths: Iterable[Path]) -> Iterator[tuple[Path, Named]]:
    for path in filter(stac.names_an_item, paths):
        with suppress(ImageryError):  # Scenes come with other JSON too.
            yield path, stac.read_item(path)
