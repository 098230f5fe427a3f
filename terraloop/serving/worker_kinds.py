"""The kinds of worker. Importing this is quick, as the command line does so."""

from enum import StrEnum, auto


class WorkerKind(StrEnum):
    SYNC = auto()
    TRAINING = auto()
    ASSIST = auto()
    CHUNKS = auto()


# Annotators wait for a sync, and for little else.
NICENESS = {WorkerKind.SYNC: 0, WorkerKind.TRAINING: 5, WorkerKind.CHUNKS: 5, WorkerKind.ASSIST: 10}
