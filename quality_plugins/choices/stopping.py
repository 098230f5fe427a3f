"""When a task has had enough answers."""

from dataclasses import dataclass

from quality_plugins.choices.protocol import MergedChoice
from quality_plugins.errors import QualityError


@dataclass(frozen=True)
class StoppingRule:
    """Ask another person while the label is in doubt. `least == most` is fixed overlap.

    `confidence` is meant for the default aggregator's, which is a calibrated probability. A vote
    share is 1 after a single answer, so with other methods raise `least`.
    """

    confidence: float = 0.7
    least: int = 1
    most: int = 7

    def __post_init__(self) -> None:
        if not 0 <= self.confidence <= 1:
            raise QualityError(f"confidence is {self.confidence}: give a value from 0 to 1.")
        if not 1 <= self.least <= self.most:
            raise QualityError(
                f"least is {self.least} and most is {self.most}: ask for at least one answer, "
                "and for no more than the most."
            )

    def is_settled(self, merged: MergedChoice) -> bool:
        if merged.votes >= self.most:
            return True
        return merged.votes >= self.least and merged.confidence >= self.confidence
