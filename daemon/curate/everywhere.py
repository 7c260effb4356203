"""Keeps the global bullets in line with the projects' own."""

import os
import re
from pathlib import Path

from ...jobs.curate import everywhere
from ...jobs.reflect.builtin.lessons import CODING_AGENTS
from ...playbook.bullet import Bullet
from ...playbook.delta import Delta
from ...playbook.evidence import Evidence
from ...playbook.scope import is_raised, machine_fact, topic
from ...store import bullets, evidence, history, journal, sessions
from ...store.sessions import StoredSession
from .. import privacy
from ..runtime import Runtime

_HOME = re.compile(r"/(?:Users|home)/[^/]+|[A-Za-z]:\\")


def raise_lessons(runtime: Runtime) -> list[Delta]:
    """Add, reword and retire global bullets. The caller publishes them."""
    store = runtime.store
    with store.transaction():
        learned = bullets.built_in(store)
        groups = everywhere.contenders(learned)
        derived = _derived(runtime, groups) if groups else {}
        stored = bullets.families(store, {*derived, *(b.lesson for b in learned if not b.project)})
        if not (due := everywhere.deltas(stored, derived)):
            return []
        undone = history.undone_lessons(store)
        due = [d for d in due if isinstance(d.item, Bullet) and d.item.lesson not in undone]
        return list(journal.apply(store, due, "curator").deltas)


def _derived(runtime: Runtime, groups: list[list[Bullet]]) -> dict[str, Bullet]:
    store, private = runtime.store, privacy.private_projects(runtime)
    keys = {key for same in groups for bullet in same for key in bullet.lessons}
    rows = {key: list[Evidence]() for key in keys}
    for row in evidence.evidence(store, keys):
        rows[row.lesson].append(row)
    known = sessions.sessions(store, {row.session for own in rows.values() for row in own})
    own = {id: s for id, s in known.items() if s.project not in private and _is_local(runtime, s)}

    def installed_since(bullet: Bullet) -> bool:
        program = machine_fact(bullet.content)
        failed = max(row.at for key in bullet.folded for row in rows[key])
        users = evidence.sessions_that_ran(store, program, failed) if program else []
        return any(_is_local(runtime, s) for s in sessions.sessions(store, users).values())

    found = everywhere.raised(groups, rows, own)
    written = {topic(b) for b in bullets.of_project(store, None) if not is_raised(b)}
    return {key: b for key, b in found.items() if not (topic(b) in written or installed_since(b))}


def _is_local(runtime: Runtime, session: StoredSession) -> bool:
    """Whether a coding agent ran it for the owner, on this machine.

    What was sent to us may be from any host, and so may a log from a home folder that is not here.
    """
    sent = Path(session.path).is_relative_to(runtime.folder / "spool")
    home = _HOME.match(session.folder)
    copied = home and not os.path.isdir(home[0])
    return session.agent in CODING_AGENTS and not (
        sent or copied or session.user or session.confined
    )
