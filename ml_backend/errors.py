class ModelError(Exception):
    """A model cannot be trained, loaded or applied. The message gives the cause and the remedy."""
