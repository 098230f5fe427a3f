"""Chips whose class the admin knows: controls, and trusted labels."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import queries
from campaign.schema import Assignment, Chip
from campaign.states import Role, Source, Stage, Staleness
from imagery.any_mask import open_any_mask
from imagery.errors import ImageryError
from imagery.masks import NODATA
from imagery.tables import read_rows
from sync import holdout
from sync.chips.cutting import chips_in
from sync.chips.proposals import again, propose
from sync.chips.spots import CLASS, NAME, class_named
from sync.loop import Loop
from sync.tiles import open_source, window_of

TABLES = (".csv", ".tsv", ".txt")


def read(loop: Loop, path: Path, chips: Sequence[Chip]) -> dict[Chip, int]:
    """From a table of ids and classes, a folder for each class, or a map."""
    legend = loop.kind.classes
    if path.is_dir():
        files = ((chip.name, chip.paths[0].parent) for chip in chips_in(path))
        named = {name: class_named(folder.name, legend, str(folder)) for name, folder in files}
    elif path.suffix.lower() in TABLES:
        rows = read_rows(path, {"id": NAME, "class": CLASS})
        named = {
            n: class_named(said, legend, f"{path}, line {at}") for at, (n, said) in rows if said
        }
    else:
        named = _from_map(loop, path, chips)
    by_key = {name.casefold(): number for name, number in named.items()}
    by_key |= {Path(name).stem: n for name, n in by_key.items() if Path(name).stem not in by_key}
    found = {c: by_key[c.name.casefold()] for c in chips if c.name.casefold() in by_key}
    if not found:
        raise ImageryError(f"{path} gives the class of no chip. Check its ids, or its place.")
    return found


def take(
    loop: Loop, session: Session, gold: Mapping[Chip, int], labels: Mapping[Chip, int]
) -> tuple[int, int]:
    """Gives the counts of new controls and of labels. Half of the controls are proposed wrongly."""
    rng, classes = loop.rng, len(loop.kind.classes.names)
    asked = set(session.scalars(select(Assignment.entry_id).distinct()))
    free = [chip for chip in gold if chip.entry.role == Role.WORK and chip.entry.id not in asked]
    controls = [
        free[i] for i in rng.permutation(len(free))[: holdout.room(loop, session, Role.GOLD)]
    ]
    for index, chip in enumerate(controls):
        chip.entry.role = Role.GOLD
        propose(loop, chip, (gold[chip] + index % 2 * int(rng.integers(1, classes))) % classes)
    trusted = {chip: number for chip, number in labels.items() if chip.entry.role != Role.GOLD}
    proposed = {(chip.name, chip.entry.proposed) for chip in trusted}
    for chip, number in sorted(trusted.items(), key=lambda pair: -pair[0].tries):
        if (chip.name, number) not in proposed:
            proposed.add((chip.name, number))
            # Answers and labels that it has already are about the class that it has now.
            if chip.entry.id in asked or chip.entry.label:
                session.add(chip := again(chip, chip.entry.ranking))
                trusted[chip] = number
            propose(loop, chip, number)
    known = {c: number for c, number in gold.items() if c.entry.role == Role.GOLD} | trusted
    for chip, number in known.items():
        entry = chip.entry
        queries.set_label(
            session, entry, np.full((1, 1), entry.proposed == number, np.uint8), Source.GIVEN
        )
        entry.stage, entry.staleness, chip.is_guess = Stage.SETTLED, Staleness.URGENT, False
    return len(controls), len({chip.name for chip in trusted})


def _from_map(loop: Loop, path: Path, chips: Sequence[Chip]) -> dict[str, int]:
    """Where one class has more than half of the chip."""
    named = {}
    for row in dict.fromkeys(chip.entry.tile.scene for chip in chips):
        with open_source(loop, row) as scene, open_any_mask(path, scene, loop.kind.classes) as file:
            for chip in (chip for chip in chips if chip.entry.tile.scene is row):
                counts = np.bincount(file.read(window_of(chip.entry.tile)).ravel())
                if 2 * counts.max() > counts.sum() and counts.argmax() != NODATA:
                    named[chip.name] = int(counts.argmax())
    return named
