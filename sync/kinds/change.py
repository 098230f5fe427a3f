"""Change: a mask on a before and after pair."""

from collections.abc import Sequence

from campaign.folder import Campaign
from imagery.acquisition import Acquisition, Address, shown
from imagery.catalogue import new_pairs
from imagery.matching import Match, match
from label_configs.choose import Choose
from label_configs.legend import Legend
from label_configs.outline_change import CHANGED, NO_CHANGE, OutlineChange
from label_configs.paint import Paint
from label_configs.question import Form
from ml_backend.assist import is_assisted
from ml_backend.segmentation import Segmentation
from sync.errors import SyncError
from sync.kinds.kind import TRIAGE, Kind, area_question
from sync.kinds.rules import SAMPLE
from sync.triage.rules import TriageRules

DEFAULTS: dict[str, object] = {}
INPUTS = "before", "after", "gold", "labels", "aoi"


def kind(campaign: Campaign) -> Kind:
    settings = campaign.settings
    legend = Legend.parse(settings.legend or [CHANGED], first=NO_CHANGE)
    outline: Form = OutlineChange(settings.brief, assisted=is_assisted(settings.assist))
    if settings.legend:
        outline = Paint(settings.brief, legend, outline.views)
    triage = Choose(
        name=TRIAGE,
        title="Triage",
        ask="Does this tile hold change that matters?",
        brief=f"A tile is relevant if there is anything to do for this brief: {settings.brief}",
        legend=("Not relevant", "Relevant"),
        views=outline.views,
    )
    area = area_question(outline, "Has the marked pixel changed?", settings.brief)
    rules = {triage.name: TriageRules(overlap=1), area.name: SAMPLE}
    return Kind(
        (triage, area, outline), legend, _find_pairs, Segmentation(), rules=rules, inputs=INPUTS
    )


def _find_pairs(sources: Sequence[Address], known: Sequence[Acquisition]) -> list[Match]:
    """Two sources are before and after. Any other number are dated scenes."""
    if len(sources) != 2:
        return new_pairs(sources, known)
    pairs = match(sources)
    if pairs[0].dates[0].key == pairs[0].dates[1].key:
        raise SyncError(f"BEFORE and AFTER are both {shown(sources[0])}. Give two dates.")
    return pairs
