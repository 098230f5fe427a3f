class ResultError(Exception):
    """A Label Studio result cannot be read as an answer."""
