"""Runs the Curator on the store."""

from collections.abc import Iterable, Sequence, Set
from contextlib import suppress

from msgspec.structs import replace

from ...jobs.curate import curator
from ...jobs.curate.proposals import is_doubtful, may_dismiss
from ...playbook.bullet import Author, Bullet, Status
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.evidence import Evidence
from ...store import bullets, evidence, forget, history, journal, objections, sessions
from ...store.database import Store
from ..errors import explain
from ..isolate import isolate_failures
from ..publish.publishing import publish
from ..runtime import Runtime
from .everywhere import raise_lessons
from .former_keys import ruled_out

_NOT_LASTING = "The model's Curator found nothing lasting in it that the playbook lacks."
_NO_NEWS = "The model's Curator found it in the repository's instruction files, or out of date."


def curate(runtime: Runtime, lessons: Iterable[str] = ()) -> list[Delta]:
    """Derive the bullets of these lessons, and of all that wait, and publish the result."""
    store = runtime.store
    deltas: list[Delta] = []

    def derive(some: Sequence[str]) -> None:
        with store.transaction():
            evidence.mark_curated(store, some)
            done = rederive(store, set(some))
        deltas.extend(done)

    with suppress(_Stuck), runtime.job("curate"):
        due = sorted({*lessons, *evidence.uncurated(store)})
        failed = isolate_failures(runtime, due, derive) if due else []
        deltas.extend(_hold_objected(store))
        deltas.extend(raise_lessons(runtime))
        publish(runtime)
        if failed:
            raise _Stuck(
                f"The Curator failed on {len(failed)} of {len(due)} lessons, which stay in the "
                f"queue. {explain(failed[0][1])}"
            )
    return deltas


def _hold_objected(store: Store) -> Sequence[Delta]:
    """Stop giving what the owner has objected to, until it is reviewed."""
    why = "You objected to it in a session. Approve it or retire it."
    with store.transaction():
        deltas = [
            Delta("hold", old, replace(old, status=Status.HELD, settled=True, reason=why), why)
            for old in objections.unanswered(store)
            if not old.protected
        ]
        return journal.apply(store, deltas, "curator").deltas


def dismiss(runtime: Runtime, ids: Iterable[str]) -> Sequence[Delta]:
    """Retire the bullets that a model found needless, unless the user has undone that before."""
    store = runtime.store
    with store.transaction():
        undone = history.undone_lessons(store)
        deltas = [
            Delta("retire", old, replace(old, status=Status.RETIRED, settled=True, reason=why), why)
            for old in bullets.by_id(store, ids).values()
            if may_dismiss(old) and old.lesson not in undone
            for why in [_NOT_LASTING if is_doubtful(old) else _NO_NEWS]
        ]
        done = journal.apply(store, deltas, "curator").deltas
    lessons = [delta.item.lesson for delta in done if isinstance(delta.item, Bullet)]
    return [*done, *curate(runtime, lessons)] if done else []


class _Stuck(UserError):
    """For `status` to show. It is no reason to fail whoever brought other evidence."""


def rederive(store: Store, lessons: set[str], recount: Set[str] = frozenset()) -> list[Delta]:
    """Bring some lessons' bullets into line with their evidence. Call it in a transaction.

    `recount` names more projects for the built-in Reflector to go over.
    """
    if not (lessons or recount):
        return []
    family = bullets.families(store, lessons)
    # The built-in Reflector counts across a project, so one new row can change any of its bullets.
    projects = evidence.counted_projects(store, lessons) | recount
    projects |= {bullet.project or "" for bullet in family if bullet.author is Author.BUILTIN}
    counted = evidence.counted(store, projects)
    keys = lessons | {row.lesson for row in counted} | bullets.builtin_lessons(store, projects)
    family = bullets.families(store, keys)
    rows = counted + evidence.worded(store, keys | {bullet.lesson for bullet in family})
    known = sessions.sessions(store, {row.session for row in rows})
    banned = ruled_out(family, counted, known, forget.ban(store))
    written = [b for name in projects for b in bullets.answering_errors(store, name)]
    built = curator.built_bullets([*family, *written], counted, known, banned)
    # What the user has undone stays so, until that very lesson has new evidence.
    undone = history.undone_lessons(store) - lessons
    deltas = [
        delta
        for delta in curator.curate(lessons, family, rows, known, built)
        if not (isinstance(delta.item, Bullet) and delta.item.lesson in undone)
    ]
    done = list(journal.apply(store, deltas, "curator").deltas)
    done += _supersede(store, rows)
    # A model's lesson about an error takes the place of that error's part in a folded bullet.
    changed = (delta.item for delta in done if isinstance(delta.item, Bullet))
    again = {b.project for b in changed if b.author is Author.MODEL and b.triggers and b.project}
    return done + (rederive(store, set(), again) if again and lessons else [])


def _supersede(store: Store, rows: Iterable[Evidence]) -> Sequence[Delta]:
    """Retire the bullets that some evidence replaces, once its own bullet is active."""
    claims = {row.supersedes: row.lesson for row in rows if row.supersedes and not row.held}
    if not claims:
        return []
    heirs = {bullet.lesson: bullet for bullet in bullets.families(store, claims.values())}
    retiring = [
        delta
        for old in bullets.by_id(store, claims).values()
        if (heir := heirs.get(claims[old.id])) and (delta := curator.supersede(old, heir))
    ]
    return journal.apply(store, retiring, "curator").deltas
