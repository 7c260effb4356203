"""The status that a lesson's evidence earns it, whoever wrote the lesson."""

from collections.abc import Mapping, Sequence

from ...playbook.bullet import Author, Bullet, Status
from ...playbook.evidence import Evidence
from ...playbook.trace import Session, origin

FROM_OUTSIDE = "It repeats text from outside the project, so it needs your approval to turn active."
"""Stored bullets are recognised by this reason, so rewording it needs a migration."""


def is_outside(bullet: Bullet) -> bool:
    """Whether a bullet repeats outside text, so that only the owner can make it active."""
    return bullet.reason == FROM_OUTSIDE


def unvetoed(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Evidence]:
    """The rows that count. A workaround does not if every run that used it then failed its task."""
    tried = [sessions.get(row.session) for row in evidence if row.workaround]
    vetoed = all(session and session.failed for session in tried)
    return [row for row in evidence if not (vetoed and row.workaround)]


def origins(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> set[str]:
    """The independent sessions behind the rows. An agent's own proposal is no sighting."""
    return {origin(row.session, sessions) for row in evidence if row.author is not Author.AGENT}


def trusted_rows(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Evidence]:
    """The rows to word a lesson from. A planted row can neither reword it nor take it away.

    Held rows are left out only where the others earn the lesson, and are not the fewer.
    """
    inside = [row for row in evidence if not row.outside]
    clean = [row for row in inside if not row.held]
    held = [row for row in inside if row.held]
    # Rows that only confirm a lesson do not vouch for the words of another row.
    worded = any(row.content for row in clean) or not any(row.content for row in evidence)
    enough = len(origins(clean, sessions)) >= len(origins(held, sessions))
    if worded and enough and _counted(clean, sessions)[0] is Status.ACTIVE:
        return clean
    return inside if worded and inside and not any(row.held for row in evidence) else list(evidence)


def earned_status(
    evidence: Sequence[Evidence], sessions: Mapping[str, Session]
) -> tuple[Status, str]:
    """A lesson's status, and the reason for it. Word the lesson from its `trusted_rows`.

    A lesson whose every row is vetoed is retired: as a candidate it would still reach agents.
    """
    rows = trusted_rows(evidence, sessions)
    if held := sorted(row.held for row in rows if row.held):
        return Status.HELD, f"Held until you approve it: {held[0]}."
    status, reason = _counted(rows, sessions)
    if status is not Status.RETIRED and any(row.outside for row in rows):
        return Status.CANDIDATE, FROM_OUTSIDE
    return status, reason


def _counted(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> tuple[Status, str]:
    rows = unvetoed(evidence, sessions)
    if evidence and not rows:
        return Status.RETIRED, "It cleared an error only in runs that then failed their task."
    if any(row.standing for row in rows):
        return Status.ACTIVE, "The owner gave it as a lasting instruction."
    if len(origins(rows, sessions)) > 1:
        return Status.ACTIVE, "It was seen in independent sessions."
    return Status.CANDIDATE, "It waits for a second, independent session."
