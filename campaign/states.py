"""The states that the database's rows move through."""

from enum import IntEnum, StrEnum, auto


class Role(StrEnum):
    """What a tile is for. Only work is trained on."""

    WORK = auto()
    GOLD = auto()
    VALIDATION = auto()


class Stage(StrEnum):
    """What a tile waits for."""

    HELD = auto()  # Its turn, which may never come: a verdict in triage, or a setting.
    FRESH = auto()  # A first answer.
    DOUBTFUL = auto()  # Another answer.
    STALLED = auto()  # An answer that nobody on the team can give.
    UNREADABLE = auto()  # Its imagery to come back.
    REVIEW = auto()  # An expert.
    SETTLED = auto()  # Nothing.


class Staleness(IntEnum):
    """How soon a tile's label must be merged again."""

    CURRENT = 0
    BACKLOG = 1
    SOON = 2  # Someone's standing has changed, which may touch thousands.
    URGENT = 3


class Doubt(StrEnum):
    """Why a tile goes to an expert."""

    DISPUTED = auto()
    UNCLEAR = auto()  # People skipped it or could not tell.
    CONTRADICTED = auto()  # The model is confident of something else.
    AUDIT = auto()
    APPEALED = auto()  # An admin sent it.


class Appeal(StrEnum):
    """What an admin has asked for on a tile."""

    ANSWER = auto()
    REVIEW = auto()


class Purpose(StrEnum):
    """Why a person was given a tile. They are never told."""

    WORK = auto()
    GOLD = auto()
    VALIDATION = auto()
    REVIEW = auto()
    REPEAT = auto()  # To see whether they answer as they did before.
    CARD = auto()  # To be read, and not answered.


class Delivery(StrEnum):
    """Where an assignment stands with the channel.

    PLANNED and RECALLED are written before the channel is called, so that a job killed in between
    is finished by the next one.
    """

    PLANNED = auto()
    WAITING = auto()
    RECALLED = auto()
    WITHDRAWN = auto()
    ANSWERED = auto()


class Outcome(StrEnum):
    """What one revision of an answer says."""

    ANSWERED = auto()
    CANNOT_TELL = auto()
    SKIPPED = auto()
    UNREADABLE = auto()
    DELETED = auto()


class Fate(StrEnum):
    """What comes of an answer that is deleted in the channel."""

    NOTICED = auto()  # The pull is not over, so there may be more.
    RETRACTED = auto()
    HELD = auto()  # It went with too many others. It counts, and the admin is asked.
    KEPT = auto()  # The admin has said that it counts.


class Source(StrEnum):
    """Where a label came from."""

    GIVEN = auto()  # A mask from the admin.
    EXPERT = auto()
    MERGED = auto()
    TRIAGE = auto()  # Empty, since the tile was found not relevant.


class Promotion(StrEnum):
    """What validation said of a model version."""

    PASSED = auto()
    UNVALIDATED = auto()
    WORSE = auto()
