"""A campaign's way to its Label Studio."""

from urllib.parse import urlsplit

from campaign.folder import Campaign
from sync import cycle, team
from sync.attached import cycle as project_cycle
from sync.attached.projects import Projects
from sync.channels.personal_queues import PersonalQueues
from sync.channels.studio import Studio
from sync.loop import Loop
from terraloop.serving.addresses import Addresses

LOOPBACK = ("127.0.0.1", "::1", "localhost")


def connect(campaign: Campaign, addresses: Addresses) -> PersonalQueues:
    # The embedded Label Studio is the same one on whichever port.
    name = "embedded" if addresses.studio_port else addresses.studio_url
    return PersonalQueues(name, _studio(addresses), addresses.links, campaign.secrets.campaign_id)


def projects_of(campaign: Campaign, addresses: Addresses) -> Projects:
    return Projects(campaign, _studio(addresses))


def sync_fully(loop: Loop) -> int:
    """A campaign's queues or its project, leaving nothing for later. Gives the new revisions."""
    home = loop.campaign.home
    addresses = Addresses.of(home)
    if not (number := loop.campaign.project):
        return cycle.sync(loop, connect(home, addresses), backlog=None)
    projects = projects_of(home, addresses)
    turns = [project_cycle.sync(projects, number, backlog=None)]
    while turns[-1].has_more:
        turns.append(project_cycle.sync(projects, number, backlog=None))
    return sum(turn.revisions for turn in turns)


def invite_link(loop: Loop, addresses: Addresses) -> str:
    path = _studio(addresses).invite_path()
    # Before the link is out, so that everyone who uses it counts as new.
    team.welcome(loop, connect(loop.campaign, addresses))
    return addresses.studio_browser_url + path


def _studio(addresses: Addresses) -> Studio:
    """The shell's proxy is not for this machine, and must not see its token."""
    is_here = addresses.studio_port or urlsplit(addresses.studio_url).hostname in LOOPBACK
    return Studio(
        addresses.studio_url,
        addresses.studio_token,
        alias=addresses.studio_browser_url,
        through_proxy=not is_here,
    )
