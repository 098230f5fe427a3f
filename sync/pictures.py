"""The picture that a task shows."""

from imagery.render import marked, png
from sync.chips.showing import chip_picture
from sync.loop import Loop
from sync.tiles import assigned, shown


def picture(loop: Loop, key: str, view: str) -> bytes | None:
    """As PNG, or None if there is no such assignment or view."""
    with loop.campaign.session() as session:
        entry = assigned(session, key)
    if entry is None or view not in (form := loop.kind.form(entry.question)).views:
        return None
    if form.framing in ("chip", "series"):
        return png(chip_picture(loop, entry.tile, with_series=form.framing == "series"))
    rendered = shown(loop, entry.tile, form.views.index(view))
    return png(marked(rendered) if form.framing == "point" else rendered)
