"""The recall indexes of the projects in use, so that an agent's call never waits for the store."""

from collections.abc import Callable, Iterable

from ..playbook.bullet import Bullet
from ..playbook.recall import Index


class Shelf:
    """One index a project, built at first use and rebuilt when its playbook is published."""

    def __init__(self, deliverable: Callable[[str | None], list[Bullet]]) -> None:
        """`deliverable` gives a project's active and candidate bullets, with the global ones."""
        self._deliverable = deliverable
        self._indexes: dict[str | None, Index] = {}

    def index(self, project: str | None) -> Index:
        """A project's index."""
        if project not in self._indexes:
            self._indexes[project] = Index(self._deliverable(project))
        return self._indexes[project]

    def refresh(self, changed: Iterable[str | None]) -> None:
        """Rebuild the indexes that a change reaches. Readers keep the old ones meanwhile."""
        changed = set(changed)
        for project in list(self._indexes):
            if project in changed or None in changed:
                self._indexes[project] = Index(self._deliverable(project))
