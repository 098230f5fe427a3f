"""The kinds of campaign, one module each."""

from campaign.folder import PROJECT_KIND, Campaign
from sync.errors import SyncError
from sync.kinds import project
from sync.kinds.change import change
from sync.kinds.kind import Kind

KINDS = {"change": change}


def check_kind(name: str) -> None:
    if name not in KINDS:
        raise SyncError(f"There is no kind {name!r}. Choose from: {', '.join(KINDS)}.")


def kind_of(campaign: Campaign) -> Kind:
    if campaign.settings.kind == PROJECT_KIND:  # Made by `attach`, and not by `init`.
        return project.project(campaign)
    check_kind(campaign.settings.kind)
    return KINDS[campaign.settings.kind](campaign.settings)
