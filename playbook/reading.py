"""What the tailer hands to the store."""

from msgspec import Struct

from .trace import Event, Session


class Position(Struct, frozen=True):
    """How far a file has been read. It outlives `forget`, so it holds no text from the log."""

    path: str
    stamp: str = ""
    """The file's inode, size and times when it was last read to its end. Equal means no news."""
    format: str = ""
    """The adapter that reads it. Empty when none does."""
    state: str = ""
    """The tailer's and the adapter's own notes, as JSON."""
    problem: str = ""
    """What was passed over in this file so far, and why. `status` shows it."""


class Reading(Struct, frozen=True):
    """A stretch of one file, redacted and clipped. It is stored in one transaction."""

    position: Position
    sessions: tuple[Session, ...] = ()
    """Every session that `events` names, once. Empty fields mean no news."""
    events: tuple[Event, ...] = ()
    more: bool = False
    """The file has more to give right now."""
