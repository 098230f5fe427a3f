"""`deletions`."""

from enum import StrEnum, auto

import typer

from terraloop.commands.context import open_loop


class Decision(StrEnum):
    KEEP = auto()
    RETRACT = auto()


def deletions(context: typer.Context, decision: Decision) -> None:
    """Settle the answers that were deleted in Label Studio many at a time."""
    from terraloop.admin import Admin

    print(Admin(open_loop(context)).settle_deletions(retract=decision == Decision.RETRACT))
