"""What a chip's task shows: its picture, and the words around it."""

from collections.abc import Iterator, Sequence
from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from campaign import facts
from campaign.schema import Assignment, Chip, Entry, Scene, Tile
from campaign.states import Purpose, Stage
from imagery import scene as imagery
from imagery.bands import open_bands
from imagery.chip_views import CONTEXT, chip_view
from imagery.errors import ImageryError
from imagery.grid import Window
from imagery.outlines import Ground
from imagery.render import Rgb, Stretch, render
from label_configs import verify
from sync.chips.cutting import width_in_metres
from sync.loop import Loop
from sync.tiles import acquisitions_of, window_of

MOST_BESIDE = 15
MOST_PILES = 300


def chip_picture(loop: Loop, tile: Tile, *, with_series: bool) -> Rgb:
    window, stretch = window_of(tile), Stretch(**tile.scene.stretches[0])
    right, down = ((CONTEXT - 1) * side // 2 for side in (tile.width, tile.height))
    wider = Window(
        tile.left - right, tile.top - down, tile.width + 2 * right, tile.height + 2 * down
    )
    with imagery.open_scene(acquisitions_of(loop, tile.scene)) as scene:
        context = render(scene.read(wider), 0, stretch)
        series = list(_series(loop, tile, scene, wider)) if with_series and tile.outline else []
    chip, is_alone = context[window.within(wider)[1:]], window == scene.grid.whole
    return chip_view(
        chip, None if is_alone else context, width_in_metres(scene.grid, window), series
    )


def list_piles(session: Session) -> None:
    """Those that people may choose from, until the next sweep."""
    is_open = Entry.stage.in_([Stage.FRESH, Stage.DOUBTFUL]), Entry.pile.is_not(None)
    piles = select(Entry.pile).where(*is_open).distinct().order_by(Entry.pile).limit(MOST_PILES)
    facts.PILES.set(session, [pile for pile in session.scalars(piles) if pile])
    session.commit()


def captions(
    loop: Loop, session: Session, planned: Sequence[Assignment]
) -> list[dict[str, object]]:
    offered, found = facts.PILES.get(session), []
    for assignment in planned:
        entry = assignment.entry
        where = _where(session.get_one(Chip, entry.id), entry.tile.scene)
        if entry.proposed is None:
            found.append(dict[str, object](where=where))
        else:
            ask = f"Is more than half of this chip {loop.kind.classes.names[entry.proposed]}?"
            is_card = assignment.purpose == Purpose.CARD
            ask = f"{assignment.note} Ctrl+Enter goes on." if is_card else ask
            found.append(verify.captions(ask, where, offered, is_card=is_card))
    return found


def _where(chip: Chip, scene: Scene) -> str:
    position = None if chip.latitude is None else f"{chip.latitude:.4f}, {chip.longitude:.4f}"
    parts = scene.dates[0].get("taken"), chip.place, chip.region, position
    return " · ".join(filter(None, parts)) or " "


def _series(
    loop: Loop, tile: Tile, main: imagery.Scene, wider: Window
) -> Iterator[tuple[str, Rgb]]:
    """The same ground in the campaign's other scenes: dates in order, and then layers."""
    with loop.campaign.session() as session:
        others = session.scalars(
            select(Scene).where(Scene.outline.is_not(None), Scene.id != tile.scene_id)
        ).all()
    near = [
        others[n] for n in Ground([s.outline or [] for s in others]).overlapping(tile.outline or [])
    ]
    dated = [(scene.dates[0].get("taken"), scene) for scene in near]
    for taken, row in sorted(dated, key=lambda pair: pair[0] or "later")[-MOST_BESIDE:]:
        with suppress(ImageryError), open_bands(acquisitions_of(loop, row)[0], main) as bands:
            pixels = imagery.Scene([bands]).read(wider)
            if pixels.valid.any():
                yield taken or row.name, render(pixels, 0, Stretch(**row.stretches[0]))
