"""A turn that the user took back is no longer the user's word."""

from collections.abc import Iterable

from msgspec.structs import replace

from ...playbook.trace import REWIND, Event, Kind
from ...store import evidence, sessions
from ...store.database import Store


def apply(store: Store, stored: Iterable[Event]) -> None:
    """Withdraw the turns that some new events rewind, and what was learned from them."""
    for event in stored:
        if event.kind is not Kind.INJECTED or event.tool != REWIND:
            continue
        withdrawn = sessions.withdraw_turns(store, event.session, event.call.split())
        session = sessions.sessions(store, [event.session])[event.session]
        learned = any(seq <= max(session.reflected, session.consulted) for seq in withdrawn)
        # Evidence from events that have expired could not be derived again.
        if learned and session in sessions.of_source(store, session.path, whole=True):
            sessions.put_sessions(store, [replace(session, reflected=0, consulted=0)])
            evidence.withdraw(store, [session.id])
