"""Where the campaign stands, and what needs attention."""

from datetime import UTC, datetime

from flask import Blueprint, render_template

from campaign import facts
from campaign.states import Role, Stage
from sync import conduct, learning, pace, roster
from sync.notes import notes
from sync.status import tile_counts
from terraloop.console.context import loop
from terraloop.serving.pulse import pulses

pages = Blueprint("overview", __name__)


@pages.get("/")
def page() -> str:
    campaign = loop().campaign
    with campaign.session() as session:
        tiles = tile_counts(session, campaign, with_labels=False)
        stages = {
            stage: sum(tiles[role][stage] for role in (Role.WORK, Role.VALIDATION))
            for stage in Stage
        }
        team = roster.annotators(session, conduct.REVIEW.get(session).people)
        saving, left = pace.saving(loop(), session), sum(stages[each] for each in pace.WANTING)
        versions = learning.versions(session, campaign.settings)
        return render_template(
            "overview.html",
            kind=campaign.settings.kind,
            tiles=tiles,
            stages=stages,
            is_open=any(row[stage] for row in tiles.values() for stage in pace.WANTING),
            team=team,
            saving=saving,
            is_auto=campaign.settings.quality.overlap == "auto",
            pace=pace.pace(loop(), session, datetime.now(UTC), saving, left),
            live=next((version for version in versions if version.live), None),
            judged=[v for v in versions if v.validation_f1 is not None and not v.imported_from],
            outlook=learning.outlook(session),
            silent={"sync", "training"} - {pulse.kind for pulse in pulses(campaign.home)},
            ended=facts.ENDED.get(session),
            notes=list(notes(session, campaign, tiles, team)),
        )
