"""Land cover: a mask of several classes on one date."""

from collections.abc import Sequence

from campaign.folder import Campaign
from imagery.acquisition import Acquisition, Address
from imagery.matching import Match, match
from label_configs.legend import Legend
from label_configs.paint import Paint
from ml_backend.segmentation import Segmentation
from sync.kinds.kind import Kind, area_question
from sync.kinds.rules import SAMPLE

DEFAULTS = {"brief": "Paint each kind of land cover.", "legend": "basic"}


def kind(campaign: Campaign) -> Kind:
    brief, legend = campaign.settings.brief, Legend.parse(campaign.settings.legend or "basic")
    paint = Paint(brief, legend, views=("image",))
    area = area_question(paint, "What covers the marked pixel?", brief)
    return Kind((area, paint), legend, _find_scenes, Segmentation(), rules={area.name: SAMPLE})


def _find_scenes(sources: Sequence[Address], known: Sequence[Acquisition]) -> list[Match]:
    return [found for source in sources for found in match([source])]
