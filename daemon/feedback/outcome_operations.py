"""Verdicts that arrive after a run."""

from collections import Counter

from msgspec import Struct
from msgspec.structs import replace

from ...adapters.tailer.scrub import scrub_session
from ...adapters.verdicts import Outcome
from ...playbook.tombstone import Ban
from ...playbook.trace import Session
from ...store import evidence, forget, sessions
from ...store.outcomes import sessions_named
from ...store.sessions import StoredSession
from ..curate import curation
from ..ingest import spool
from ..ingest.intake import requeued
from ..operation import operation
from ..runtime import Runtime
from ..wakeups import Wakeup


class Judged(Struct, frozen=True):
    """What came of some verdicts."""

    sessions: int
    failed: int
    unknown: list[str]
    """Ids that name no session and no task."""
    ambiguous: list[str]
    """Tasks that were passed over because they have several sessions."""
    changes: dict[str, int]
    """The number of deltas of each action."""


@operation("write")
def outcomes(
    runtime: Runtime, verdicts: list[Outcome], project: str = "", all_trials: bool = False
) -> Judged:
    """Say how runs that have been ingested ended. A verdict outranks what a run's log says."""
    store = runtime.store
    spool.drain(runtime)
    with store.transaction():
        scope = runtime.project(project) if project else None
        named = sessions_named(store, [verdict.id for verdict in verdicts], scope)
        ambiguous = [] if all_trials else [id for id, found in named.items() if len(found) > 1]
        usable = named.keys() - ambiguous
        given = {id: each for each in verdicts if each.id in usable for id in named[each.id]}
        # A session's own verdict beats its task's.
        given |= {each.id: each for each in verdicts if each.id in given}
        before = sessions.sessions(store, given)
        after = [_judged(old, given[id], forget.ban(store)) for id, old in before.items()]
        changed = [new for new in after if new != before[new.id]]
        sessions.put_sessions(store, changed)
        evidence.reconsider(store, evidence.lessons_of(store, [new.id for new in changed]))
    deltas = curation.curate(runtime)
    runtime.announce(Wakeup.OUTCOME_GIVEN)
    return Judged(
        sessions=len(after),
        failed=sum(session.failed for session in after),
        unknown=[verdict.id for verdict in verdicts if verdict.id not in named],
        ambiguous=sorted(ambiguous),
        changes=Counter(delta.action for delta in deltas),
    )


def _judged(old: StoredSession, verdict: Outcome, ban: Ban) -> StoredSession:
    truth = "" if ban.found_in([verdict.truth]) else verdict.truth
    news = scrub_session(Session(old.id, outcome=verdict.outcome, truth=truth))
    return requeued(old, replace(old, **news, judged=True))
