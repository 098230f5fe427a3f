"""A campaign's way to its Label Studio."""

from campaign.folder import Campaign
from sync.channels.personal_queues import PersonalQueues
from sync.channels.studio import Studio
from terraloop.serving.addresses import Addresses


def connect(campaign: Campaign, addresses: Addresses) -> PersonalQueues:
    # The embedded Label Studio is the same one on whichever port.
    name = "embedded" if addresses.studio_port else addresses.studio_url
    studio = Studio(addresses.studio_url, addresses.studio_token)
    return PersonalQueues(name, studio, addresses.links, campaign.secrets.campaign_id)
