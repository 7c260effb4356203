"""The calls in which a project's agents read or changed certain files."""

from collections.abc import Iterable

from ..playbook.trace import FileCall
from .database import Store
from .sessions import StoredSession

MOST = 300


def sessions_of(store: Store, project: str) -> list[StoredSession]:
    """A project's sessions, newest first."""
    query = "FROM sessions WHERE project = ? AND events > 0 ORDER BY ended DESC, id"
    return store.load(StoredSession, query, project)


def matching(store: Store, sessions: Iterable[str], pattern: str) -> list[FileCall]:
    """The newest calls of some sessions that match a pattern and worked, newest first.

    A shell's calls count until the session goes to another folder, where they may mean other files.
    """
    return store.load(
        FileCall,
        """WITH calls AS MATERIALIZED (
            SELECT session, call, seq, "at", folder, tool, shell, text
            FROM events JOIN sessions ON session = id
            WHERE id IN (FROM unnest($1)) AND kind = 'call' AND regexp_matches(text, $2)
                AND NOT EXISTS (
                    FROM visits WHERE shell AND visits.session = id AND visits.seq <= events.seq
                        AND visits.folder != sessions.folder
                )
            ORDER BY "at" DESC, session, seq DESC LIMIT $3
        ), results AS (
            SELECT session, call, seq, ending, text
            FROM events SEMI JOIN calls USING (session, call) WHERE kind = 'result'
        )
        SELECT folder, tool, shell, calls.text, results.text AS output
        FROM calls ASOF JOIN results
            ON calls.session = results.session AND calls.call = results.call
            AND calls.seq < results.seq
        WHERE ending = 'ok' ORDER BY "at" DESC, calls.session, calls.seq DESC""",
        list(sessions),
        pattern,
        MOST,
    )
