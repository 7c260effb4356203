"""The status that a lesson's evidence earns it, whoever wrote the lesson."""

from collections.abc import Mapping, Sequence

from ...playbook.bullet import Author, Status
from ...playbook.evidence import Evidence
from ...playbook.trace import Session


def unvetoed(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Evidence]:
    """The rows that count. A workaround does not if every run that used it then failed its task."""
    tried = [sessions.get(row.session) for row in evidence if row.workaround]
    vetoed = all(session and session.failed for session in tried)
    return [row for row in evidence if not (vetoed and row.workaround)]


def origins(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> set[str]:
    """The independent sessions behind the rows. An agent's own proposal is no sighting."""
    return {
        (sessions[row.session].origin if row.session in sessions else "") or row.session
        for row in evidence
        if row.author is not Author.AGENT
    }


def earned_status(
    evidence: Sequence[Evidence], sessions: Mapping[str, Session]
) -> tuple[Status, str]:
    """A lesson's status, and the reason for it. Pass the rows that stand behind its wording.

    A lesson whose every row is vetoed is retired: as a candidate it would still reach agents.
    """
    if held := sorted(row.held for row in evidence if row.held):
        return Status.HELD, f"Held until you approve it: {held[0]}."
    rows = unvetoed(evidence, sessions)
    if evidence and not rows:
        return Status.RETIRED, "It cleared an error only in runs that then failed their task."
    if any(row.standing for row in rows):
        return Status.ACTIVE, "The owner gave it as a lasting instruction."
    if len(origins(rows, sessions)) > 1:
        return Status.ACTIVE, "It was seen in independent sessions."
    return Status.CANDIDATE, "It waits for a second, independent session."
