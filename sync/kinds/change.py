"""Change: a mask on a before and after pair."""

from collections.abc import Sequence
from pathlib import Path

from campaign.settings import Settings
from imagery.matching import Match, match
from label_configs.outline_change import OutlineChange
from ml_backend.assist import is_assisted
from ml_backend.segmentation import Segmentation
from sync.errors import SyncError
from sync.kinds.kind import Kind


def change(settings: Settings) -> Kind:
    question = OutlineChange(settings.brief, assisted=is_assisted(settings.assist))
    return Kind((question,), _find_pairs, Segmentation())


def _find_pairs(sources: Sequence[Path]) -> list[Match]:
    if len(sources) != 2:
        raise SyncError(
            f"A change campaign takes two paths, not {len(sources)}. "
            "Give BEFORE and AFTER, as two files or two folders."
        )
    pairs = match(sources)
    if sources[0].samefile(sources[1]):
        raise SyncError(f"BEFORE and AFTER are both {sources[0]}. Give two dates.")
    return pairs
