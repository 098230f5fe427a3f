"""The classes that a campaign tells apart, with their colours."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from unicodedata import normalize

from label_configs.errors import ConfigError
from label_configs.text import CANNOT_TELL

MOST_CLASSES = 64
HIGHEST_CODE = 65535
COLOURS = ("#ff00ff", "#00c8ff", "#ffb400", "#3cb44b", "#e6194b", "#4363d8", "#f58231", "#911eb4")
PRESETS = {
    "basic": "Other #999999, Water #1f78b4, Trees #1b7837, Grass #a6d96a, Cropland #fee08b, "
    "Built #d73027, Bare #bf812d",
    # Of Hadi and others, Scientific Data, 2022.
    "indonesia-7": "Undisturbed forest, Logged-over forest, Oil palm monoculture, "
    "Other tree-based systems, Cropland, Shrub, Grass or savanna",
    "indonesia-17": "Undisturbed dryland forest, Logged-over dryland forest, "
    "Undisturbed mangrove forest, Logged-over mangrove forest, Undisturbed swamp forest, "
    "Logged-over swamp forest, Agroforestry, Plantation forest, Rubber monoculture, "
    "Oil palm monoculture, Other monoculture, Grass or savanna, Shrub, Cropland, Settlement, "
    "Cleared land, Water",
    "ground-12": "Background #000000, Grass #7fe03a, Building #e6194b, Tree #0b7a2e, Road #6a5acd, "
    "Sky #42d4f4, Soil #9a6324, Bare rock #a9a9a9, Sand #ffe119, Sidewalk #f58231, Water #1f4fd8, "
    "Gravel #dcbeff, Blue mountain #f032e6",
}
_ENTRY = re.compile(r"\s*(?:(\d+)\s*=)?\s*(\S.*?)\s*(#[0-9a-fA-F]{6})?\s*")


@dataclass(frozen=True)
class Legend:
    names: tuple[str, ...]
    colours: tuple[str, ...]
    codes: tuple[int, ...] = ()  # What stands for each in the admin's rasters, if not its place.

    @classmethod
    def parse(cls, entries: str | Sequence[str], first: str = "") -> "Legend":
        """From a preset's name or entries such as "10 = Trees #1b7837", after `first` if given."""
        if isinstance(entries, str):
            entries = PRESETS.get(entries.casefold(), entries).split(",")
        found = [parts.groups() for entry in entries if (parts := _ENTRY.fullmatch(entry))]
        codes = [int(code) for code, _, _ in found if code]
        if first:
            found, codes = [("", first, "#000000"), *found], [0, *codes] if codes else []
        names = tuple(name for _, name, _ in found)
        if not 2 <= len(names) <= MOST_CLASSES:
            raise ConfigError(
                f"The legend is {list(entries)}. List 2 to {MOST_CLASSES} classes, or name one of "
                f"these: {', '.join(PRESETS)}."
            )
        if len({_key(name) for name in (*names, CANNOT_TELL)}) <= len(names):
            raise ConfigError(f"The legend has a name twice, or {CANNOT_TELL!r}. Rename it.")
        if codes and len(set(codes)) != len(names):
            raise ConfigError("Some classes have no code, or the same one. Give each its own.")
        if max(codes, default=0) > HIGHEST_CODE:
            raise ConfigError(f"A map cannot hold the code {max(codes)}. Use 0 to {HIGHEST_CODE}.")
        spare = cycle(COLOURS)
        return cls(names, tuple(colour or next(spare) for _, _, colour in found), tuple(codes))

    def number_of(self, text: str) -> int | None:
        """The class that a name or a code stands for, however it is spaced or capitalised."""
        for words in (self.names, self.codes or range(len(self.names))):
            if _key(text) in (keys := [_key(str(word)) for word in words]):
                return keys.index(_key(text))
        return None


def _key(name: str) -> str:
    return re.sub(r"[\s_-]", "", normalize("NFKC", name)).casefold().removesuffix(".")
