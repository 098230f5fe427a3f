class ImageryError(Exception):
    """A file cannot be used as imagery or as a mask. The message gives the cause and the remedy."""
