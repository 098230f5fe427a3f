"""Chips: the crowd checks a proposed class, and experts choose from a finer legend."""

from campaign.folder import Campaign
from label_configs.choose import Choose
from label_configs.legend import Legend
from label_configs.verify import Verify
from ml_backend.segmentation import Segmentation
from sync.chips import results
from sync.chips.rules import ChipRules, CrowdRules
from sync.kinds.kind import EXPERT, Kind, no_scenes

DEFAULTS = {
    "brief": "Judge what covers more than half of the chip.",
    "legend": "indonesia-7",
    "queues": {"depth": 20},
    "quality": {
        "choice_aggregator": "credibility",
        "overlap": 3,
        "newcomer_gold": 0.2,
        "repeat_share": 0.03,
    },
    "training": {"retrain_every": 200},
}


def kind(campaign: Campaign) -> Kind:
    settings = campaign.settings
    legend = Legend.parse(settings.legend or "indonesia-7")
    finer = "indonesia-17" if legend == Legend.parse("indonesia-7") else settings.legend
    detailed = Legend.parse(settings.chips.expert_legend or finer)
    ask = "What covers more than half of this chip?"
    expert = Choose(EXPERT, "Expert", ask, settings.brief, detailed.names, ("chip",), "series")
    crowd = Verify(settings.brief)
    panel = ChipRules(settings.chips.experts, is_panel=True, is_sample=True)
    return Kind(
        (expert, crowd),
        legend,
        no_scenes("Chips are cut by `sync.chips.intake.add`."),
        Segmentation(),
        rules={expert.name: panel, crowd.name: CrowdRules()},
        expert_legend=detailed,
        table=lambda loop, _: results.features(loop),
        inputs=("imagery", "gold", "labels", "points", "map"),
    )
