"""STAC items: https://github.com/radiantearth/stac-spec."""

import re
from datetime import datetime
from pathlib import Path
from typing import Literal
from urllib.parse import urljoin

from pydantic import AliasChoices, BaseModel, Field, ValidationError

from imagery.acquisition import Acquisition, Address, is_path, shown
from imagery.band_files import stacked
from imagery.errors import ImageryError

MOST_BYTES = 16 * 2**20
NOT_DATA = {"visual", "overview", "thumbnail", "metadata", "cloud", "data-mask", "saturation"}


class _Band(BaseModel):
    name: str = ""
    colour: str = Field("", validation_alias=AliasChoices("common_name", "eo:common_name"))


class _Asset(BaseModel):
    href: str
    type: str = ""
    roles: list[str] = []
    bands: list[_Band] = Field([], validation_alias=AliasChoices("eo:bands", "bands"))

    @property
    def is_raster(self) -> bool:
        return bool(re.search(r"tiff|jp2|\.tif$", self.type or self.href, re.IGNORECASE))

    @property
    def band_names(self) -> list[str]:
        return [(band.colour or band.name).lower() for band in self.bands]


class _Properties(BaseModel):
    moment: datetime | None = Field(None, alias="datetime")
    start_datetime: datetime | None = None


class _Item(BaseModel):
    type: Literal["Feature"]
    stac_version: str
    id: str
    properties: _Properties
    assets: dict[str, _Asset]


def names_an_item(address: Address) -> bool:
    return bool(re.search(r"\.(geo)?json$|://.*/items/[^/.]+$", shown(address), re.IGNORECASE))


def read_item(address: Address) -> tuple[str, Acquisition]:
    """Its name, and its spectral bands or else its one image."""
    try:
        item = _Item.model_validate_json(_fetch(address))
    except ValidationError as error:
        raise ImageryError(
            f"{shown(address)} is not a STAC item. Name one item, not a collection or a search."
        ) from error
    rasters = {key: asset for key, asset in item.assets.items() if asset.is_raster}
    data = {key: a for key, a in rasters.items() if not NOT_DATA & {key.lower(), *a.roles}}
    single: dict[str, _Asset] = {}
    for key, asset in sorted(data.items(), key=lambda pair: "jp2" in pair[1].type):
        if len(asset.bands) == 1 and (asset.bands[0].name or asset.bands[0].colour):
            single.setdefault(asset.bands[0].name or key, asset)
    if len(single) > 1:
        names = [asset.band_names[0] for asset in single.values()]
        # Sentinel-2 has three bands that are all called rededge.
        files = {
            name if names.count(name) == 1 else key.lower(): _resolve(address, asset.href)
            for name, (key, asset) in zip(names, single.items(), strict=True)
        }
        found = stacked(files, item.id)
    elif images := [*data.values(), *(a for k, a in rasters.items() if "visual" in (k, *a.roles))]:
        asset = max(images, key=lambda asset: len(asset.bands))
        names = asset.band_names if all(asset.band_names) else []
        found = Acquisition(files=(_resolve(address, asset.href),), band_names=tuple(names))
    else:
        raise ImageryError(
            f"{shown(address)} lists no GeoTIFF or JPEG 2000. Name an item that does."
        )
    moment = item.properties.moment or item.properties.start_datetime
    name = re.sub(r"[^\w.-]", "_", item.id)[:100].lstrip(".") or "item"  # It will name files.
    return name, found.model_copy(update={"taken": moment and moment.date()})


def assets_of(path: Path) -> set[Path]:
    """All the files that a saved item lists, previews among them."""
    assets = _Item.model_validate_json(_fetch(path)).assets.values()
    return {(path.parent / asset.href).resolve() for asset in assets if is_path(asset.href)}


def _fetch(address: Address) -> bytes:
    if is_path(address):
        with Path(address).open("rb") as file:
            return file.read(MOST_BYTES)
    import httpx

    try:
        with httpx.stream("GET", str(address), follow_redirects=True, timeout=30) as reply:
            return next(reply.raise_for_status().iter_bytes(MOST_BYTES), b"")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        cause = error.response.status_code if isinstance(error, httpx.HTTPStatusError) else error
        raise ImageryError(
            f"Cannot fetch {shown(address)} ({cause}). Check the address."
        ) from error


def _resolve(item: Address, href: str) -> str:
    """Someone else's item cannot name a file on this machine."""
    if re.match(r"(https?|s3|gs|az)://", href):
        return href
    if not is_path(href):
        raise ImageryError(f"{shown(item)} links to {shown(href)}. Use http, https, s3, gs or az.")
    return str(Path(item).parent / href) if is_path(item) else urljoin(str(item), href)
