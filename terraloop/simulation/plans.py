"""The ways of running a campaign that a simulation compares."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from campaign.settings import Settings
from terraloop.errors import UsageError
from terraloop.simulation.annotators import PROFILES

FLAWLESS = "flawless"

# One answer a tile, with no gold, validation or review.
UNCHECKED: Mapping[str, Mapping[str, Any]] = {
    "imagery": {"gold_share": 0, "validation_share": 0},
    "quality": {"overlap": 1, "audit_share": 0},
}


@dataclass(frozen=True)
class Plan:
    name: str
    settings: Settings
    team: Sequence[str]  # Each member's profile.
    has_expert: bool  # Whether the first member draws gold and reviews.
    answers: int = 0  # If not 0, the campaign ends after this many.


def with_strategy(strategy: str, settings: Settings, team: Sequence[str], answers: int = 0) -> Plan:
    """Terraloop as it ships. A flawless team needs no checks, which leaves the strategy alone."""
    if unknown := set(team) - PROFILES.keys():
        raise UsageError(
            f"There is no profile {min(unknown)!r}. Choose from: {', '.join(PROFILES)}."
        )
    needs_checks = set(team) != {FLAWLESS}
    settings = changed(
        settings if needs_checks else changed(settings, **UNCHECKED),
        selection={"strategy": strategy},
    )
    return Plan(strategy, settings, team, needs_checks, answers)


def usual_way(overlap: int, settings: Settings, team: Sequence[str]) -> Plan:
    """The whole pool in random order, without pre-labels, merged by majority vote."""
    settings = changed(
        changed(settings, **UNCHECKED),
        queues={"blind_share": 1},
        quality={"overlap": min(overlap, len(team)), "aggregator": "majority"},
        # The order does not depend on the model, so scoring the whole pool would be wasted.
        selection={"strategy": "random", "minutes": 1e-6},
        stopping={"labels": 0, "target_f1": 0},
    )
    return Plan(f"usual, {settings.quality.overlap} a tile", settings, team, has_expert=False)


def changed(settings: Settings, **sections: Mapping[str, Any]) -> Settings:
    updated = {n: getattr(settings, n).model_copy(update=values) for n, values in sections.items()}
    return settings.model_copy(update=updated)
