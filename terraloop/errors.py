class UsageError(Exception):
    """A command cannot do what was asked. The message gives the cause and the remedy."""
