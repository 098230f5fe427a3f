class SyncError(Exception):
    """A job cannot go on. The message gives the cause and the remedy."""


class ChannelError(SyncError):
    """The channel failed or refused. The job can be run again."""
