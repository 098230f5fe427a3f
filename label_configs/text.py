"""The words and keys that Terraloop's own configs share."""

CANNOT_TELL = "Cannot tell"
KEYS = "123456789adfgjltwyz"  # The editor has uses of its own for most other letters.


def literal(text: str) -> str:
    """Label Studio would read a dollar sign as the start of a task's field."""
    return text.replace("$", "\N{FULLWIDTH DOLLAR SIGN}")


def storable(text: str) -> str:
    """JSON can hold what a database refuses: a NUL, or half of a surrogate pair."""
    return text.encode(errors="replace").decode().replace("\0", "?")
