"""What waits for the model, and what the user has agreed to send."""

from collections.abc import Iterable

from msgspec import Struct

from ..playbook.evidence import Evidence
from .database import Store
from .sessions import StoredSession, identity


class ModelConsent(Struct, frozen=True):
    """Which model the user named, and when."""

    model: int = 0
    """A hash, since a server's address may hold a password."""
    at: float = 0.0


class RetryState(Struct, frozen=True):
    """A session or a proposal was in a call that failed."""

    strikes: int = 0
    """The failures that may have been its fault."""
    until: float = 0.0
    problem: str = ""


def model_consent(store: Store) -> ModelConsent:
    """The model that was last named."""
    return next(iter(store.load(ModelConsent, "FROM model_consent")), ModelConsent())


def rename(store: Store, new: ModelConsent) -> None:
    """Start afresh with another model: a yes to one provider is no yes to the next."""
    with store.transaction():
        store.rows("UPDATE sessions SET consented = false WHERE consented")
        store.rows("DELETE FROM model_consent")
        store.append("model_consent", [new])
        clear_retries(store)


def consent(store: Store, sessions: Iterable[str]) -> None:
    """Let sessions from before the model was named go to it."""
    store.rows("UPDATE sessions SET consented = true WHERE id IN (FROM unnest(?))", list(sessions))


def unsent_sessions(store: Store) -> list[StoredSession]:
    """The sessions with events that no model has seen, with the trials of a task side by side."""
    query = "FROM sessions WHERE consulted < events ORDER BY project, task, started, id"
    return store.load(StoredSession, query)


def advance(store: Store, session: str, start: int, end: int) -> None:
    """Move a session's mark, unless an earlier stretch of it still waits."""
    query = "UPDATE sessions SET consulted = ? WHERE id = ? AND consulted = ?"
    store.rows(query, end, session, start)


def rows_of_kind(store: Store, kind: str) -> list[Evidence]:
    """The model's evidence of one kind."""
    return store.load(Evidence, "FROM evidence WHERE kind = ? AND author = 'model'", kind)


def discard(store: Store, lessons: Iterable[str]) -> None:
    """Delete the evidence of some lessons."""
    store.rows("DELETE FROM evidence WHERE lesson IN (FROM unnest(?))", list(lessons))


def retries(store: Store, ids: Iterable[str]) -> dict[str, RetryState]:
    """The retries of those sessions or proposals that have had one."""
    rows = store.rows("SELECT item, strikes, until, problem FROM model_retries")
    kept = {item: RetryState(*rest) for item, *rest in rows}
    return {id: kept[identity(id)] for id in ids if identity(id) in kept} if kept else {}


def put_retries(store: Store, changed: dict[str, RetryState | None]) -> None:
    """Record retries. None clears one."""
    rows = [(identity(id), r.strikes, r.until, r.problem) for id, r in changed.items() if r]
    with store.transaction():
        items = list(map(identity, changed))
        store.rows("DELETE FROM model_retries WHERE item IN (FROM unnest(?::BIGINT[]))", items)
        store.append("model_retries", rows, "item strikes until problem")


def clear_retries(store: Store) -> None:
    """Give everything a fresh start."""
    store.rows("DELETE FROM model_retries")
