"""The package of a monorepo that some evidence lies in."""

import re
from collections.abc import Iterable, Mapping
from functools import cached_property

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
        self._rows, self._sessions = rows, sessions

    def of(self, rows: Iterable[Evidence]) -> str:
        """The one package that all of some rows lie in, or "" for the whole project."""
        found = {self._of_row(row) for row in rows}
        return found.pop() if len(found) == 1 else ""

    @cached_property
    def _known(self) -> set[str]:
        return {
            self._sessions[r.session].package for r in self._rows if r.session in self._sessions
        }

    def _of_row(self, row: Evidence) -> str:
        match row.detail:
            case Usage(command=said, folder=folder):
                pass
            case Failure(attempts=(first, *_)):
                said, folder = first.command.partition(" ")[0], first.folder
            case _:
                said, folder = row.content, ""
        left_it = leaves_project(folder)
        if left_it or _REPOSITORY_WIDE.search(said) or row.session not in self._sessions:
            return ""
        entered = (package for package in self._known if contains(package, folder))
        return self._sessions[row.session].package or max(entered, key=len, default="")
