class CampaignError(Exception):
    """A campaign cannot be made, opened or changed. The message gives the cause and the remedy."""
