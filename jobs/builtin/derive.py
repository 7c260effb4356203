"""A lesson's evidence in, its bullet out."""

from collections.abc import Mapping, Sequence

from ...playbook.bullet import Author, Bullet
from ...playbook.evidence import Evidence
from ...playbook.trace import Session
from ..standing import standing


def derive(evidence: Sequence[Evidence], sessions: Mapping[str, Session]) -> Bullet | None:
    """The bullet that one lesson's rows support, or None."""
    if not evidence:
        return None
    row = min(evidence, key=lambda row: row.content)
    status, reason = standing(evidence, sessions)
    project = sessions[row.session].project
    return Bullet(
        "",
        project,
        row.section,
        row.content,
        status,
        Author.BUILTIN,
        row.lesson,
        reason,
        triggers=row.triggers,
    )
