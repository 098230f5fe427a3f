"""The kinds of campaign, one module each."""

from campaign.settings import Settings
from sync.errors import SyncError
from sync.kinds.change import change
from sync.kinds.kind import Kind

KINDS = {"change": change}


def kind_of(settings: Settings) -> Kind:
    if settings.kind not in KINDS:
        raise SyncError(f"There is no kind {settings.kind!r}. Choose from: {', '.join(KINDS)}.")
    return KINDS[settings.kind](settings)
