"""The forms of export. The command line lists them, so this imports nothing heavy."""

from enum import StrEnum, auto


class Format(StrEnum):
    TRAINING = auto()
    COCO = auto()
    GEOTIFF = auto()
    GPKG = auto()
    GEOJSON = auto()
    SHAPEFILE = auto()
    CSV = auto()


SUFFIXES = {
    Format.GEOTIFF: ".tif",
    Format.GPKG: ".gpkg",
    Format.GEOJSON: ".geojson",
    Format.SHAPEFILE: ".shp",
    Format.CSV: ".csv",
}
