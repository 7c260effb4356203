"""The status that a lesson's evidence earns it, whoever wrote the lesson."""

from collections.abc import Mapping, Sequence

from ..playbook.bullet import Author, Status
from ..playbook.evidence import Evidence
from ..playbook.trace import Session


def vetoed(row: Evidence, sessions: Mapping[str, Session]) -> bool:
    """Whether the row only cleared an error, in a run that then failed its task."""
    return row.workaround and row.session in sessions and sessions[row.session].failed


def origins(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> set[str]:
    """The independent sessions behind the rows. An agent's own proposal is no sighting."""
    return {
        (sessions[row.session].origin if row.session in sessions else "") or row.session
        for row in evidence
        if row.author is not Author.AGENT
    }


def standing(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> tuple[Status, str]:
    """A lesson's status, and the reason for it. Pass the rows that stand behind its wording.

    A lesson whose every row is vetoed is retired: as a candidate it would still reach agents.
    """
    if held := sorted(row.held for row in evidence if row.held):
        return Status.HELD, f"Held until you approve it: {held[0]}."
    rows = [row for row in evidence if not vetoed(row, sessions)]
    if evidence and not rows:
        return Status.RETIRED, "It cleared an error only in runs that then failed their task."
    if any(row.standing for row in rows):
        return Status.ACTIVE, "The owner gave it as a lasting instruction."
    if len(origins(rows, sessions)) > 1:
        return Status.ACTIVE, "It was seen in independent sessions."
    return Status.CANDIDATE, "It waits for a second, independent session."
