"""Chips: the crowd checks a proposed class, and experts choose from a finer legend."""

from typing import Any

from campaign.folder import Campaign
from label_configs.choose import Choose
from label_configs.legend import Legend
from label_configs.verify import Verify
from ml_backend.progress import Progress
from ml_backend.segmentation import Segmentation
from sync.addition import Addition
from sync.chips import intake, results
from sync.chips.rules import ChipRules, CrowdRules
from sync.errors import SyncError
from sync.kinds.kind import EXPERT, Kind, no_scenes
from sync.loop import Loop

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
        rules={expert.name: panel, crowd.name: CrowdRules(tells_verdicts=True)},
        expert_legend=detailed,
        add=_add,
        table=lambda loop, _: results.features(loop),
        inputs=("imagery", "gold", "labels", "points", "map"),
    )


def _add(loop: Loop, asked: Addition, progress: Progress) -> dict[str, Any]:
    if asked.aoi or asked.tile_size:
        raise SyncError("For chips, use --regions for --aoi, and chips.metres for --tile-size.")
    return vars(intake.add(loop, asked.sources, asked.sampling, asked.gold, asked.labels, progress))
