class QualityError(ValueError):
    """Input that the crowd statistics cannot use. The message names the value and the remedy."""
