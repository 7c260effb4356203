"""The package of a monorepo that some evidence lies in."""

import re
from collections.abc import Iterable, Mapping

from ....playbook.evidence import Evidence, Failure, Usage
from ....playbook.scope import contains
from ....playbook.trace import Session
from ..shell import leaves_project
from .statements import EVERYWHERE

_REPOSITORY_WIDE = re.compile(
    rf"(?i){EVERYWHERE}|\b(?:(?:mono)?repo(?:sitory)?|codebase|git|gh|commit(?:s|ting)?"
    r"|(?:push|branch)(?:es|ing)?|merg(?:e|ing)|rebas(?:e|ing)|PRs?|pull requests?)\b"
)
"""Version control is the same in every package, wherever the session happened to start."""


class Packages:
    """Only a package that one of `rows`' sessions started in is known as one."""

    def __init__(self, rows: Iterable[Evidence], sessions: Mapping[str, Session]) -> None:
        self._sessions = sessions
        self._known = {sessions[row.session].package for row in rows if row.session in sessions}

    def of(self, rows: Iterable[Evidence]) -> str:
        """The one package that all of some rows lie in, or "" for the whole project."""
        found = {self._of_row(row) for row in rows}
        return found.pop() if len(found) == 1 else ""

    def _of_row(self, row: Evidence) -> str:
        match row.detail:
            case Usage(command=said, folder=folder):
                pass
            case Failure(attempts=(first, *_)):
                said, folder = first.command.partition(" ")[0], first.folder
            case _:
                said, folder = row.content, ""
        session = self._sessions.get(row.session)
        if not session or leaves_project(folder) or _REPOSITORY_WIDE.search(said):
            return ""
        entered = (package for package in self._known if contains(package, folder))
        return session.package or max(entered, key=len, default="")
