"""What can wake a background job. Features announce these, and loop.py says which jobs follow."""

from enum import Enum, auto


class Wakeup(Enum):
    """Something that has happened."""

    STARTED = auto()
    """Also after new settings, a restore, a suspend or a change of the clock."""
    SOURCES_CHANGED = auto()
    RESCANNED = auto()
    LOG_CHANGED = auto()
    RUN_RECORDED = auto()
    INGESTED = auto()
    SESSION_IDLE = auto()
    OUTCOME_GIVEN = auto()
    REFLECTED = auto()
    PUBLISHED = auto()
    BLOCKS_ADDED = auto()
    FILES_CHANGED = auto()
    FILES_INDEXED = auto()
