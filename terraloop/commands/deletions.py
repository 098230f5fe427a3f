"""`deletions`."""

from enum import StrEnum, auto

import typer

from terraloop.commands.context import open_loop


class Decision(StrEnum):
    KEEP = auto()
    RETRACT = auto()


def deletions(context: typer.Context, decision: Decision) -> None:
    """Settle the answers that were deleted in Label Studio many at a time."""
    from sync.deletions import settle
    from terraloop.serving.job_queue import wake_sync

    loop, retract = open_loop(context), decision == Decision.RETRACT
    count = settle(loop, retract=retract)
    wake_sync(loop.campaign)
    print(f"Answers that {'no longer' if retract else 'still'} count: {count}.")
