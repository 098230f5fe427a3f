class ResultError(Exception):
    """A Label Studio result cannot be read as an answer."""


class ConfigError(Exception):
    """A label config asks nothing that Terraloop can use. The message gives the remedy."""
