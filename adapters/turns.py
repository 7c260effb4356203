"""The user's latest turns, so that a log can withdraw them when the conversation is rewound."""

from collections.abc import Sequence
from itertools import dropwhile

from msgspec.structs import replace

from ..playbook.trace import REWIND, Event, Kind
from .adapter import Log
from .entry import Entry
from .fields import digest, remember

NOTE = "The conversation was rewound, withdrawing the latest turns."


def note(entry: Entry, name: str, log: Log) -> None:
    """Label the user's words in an entry, and remember them under the log's name for the turn."""
    for place, event in enumerate(entry.events):
        if event.kind is Kind.USER:
            entry.events[place] = replace(event, call=label(entry))
            if recent(log).get(name) != label(entry):
                remember(recent(log), name, label(entry), limit=32)


def label(entry: Entry) -> str:
    """What a turn's events hold in `call`."""
    return digest(entry.key)[:10]


def recent(log: Log) -> dict[str, str]:
    """The label of each turn by its name, oldest first."""
    return log.state.setdefault("turns", {})


def since(name: str, log: Log) -> list[str]:
    """The names of a turn and of those after it."""
    return list(dropwhile(name.__ne__, recent(log)))


def rewind(session: str, key: str, names: Sequence[str], log: Log) -> list[Event]:
    """The event that withdraws some turns, if there are any."""
    labels = " ".join(recent(log).pop(name) for name in names)
    return [Event(session, key, Kind.INJECTED, NOTE, REWIND, call=labels)] if labels else []
