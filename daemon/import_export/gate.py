"""Keeps an import from carrying text past the privacy lists."""

from collections.abc import Sequence

from ...playbook.errors import UserError
from .. import privacy
from ..runtime import Runtime


class Gate:
    """Nothing excluded comes in, and nothing local-only goes where a model may see it."""

    def __init__(self, runtime: Runtime, file: str, folder: str) -> None:
        """The text is from `file`, and is for the project that the user named as `folder`."""
        lists = runtime.valid_settings()
        self._excluded, self._local = _matcher(lists.exclude), _matcher(lists.local_only)
        self._private = privacy.private_projects(runtime)
        if folder and self._local.covers("", folder):
            self._private.add(runtime.project(folder))
        if file and privacy.excluded(runtime).holds(file):
            raise UserError("It lies in an excluded folder, so nothing from it is kept.")
        self._local_file = bool(file) and privacy.Matcher(lists.local_only).holds(file)

    def passes(self, origin: str | None, target: str | None) -> bool:
        """Whether a bullet of one project may be added to another. None is every project."""
        if origin and self._excluded.covers(origin, origin):
            return False
        return self._is_private(target) or not (self._local_file or self._is_private(origin))

    def check(self, target: str | None) -> None:
        """Refuse a file whose text may not go to a project."""
        if not self.passes(None, target):
            raise UserError(
                "It lies in a `local_only` folder, so it can go only into a project that is "
                "local-only too. Name one with --project."
            )

    def _is_private(self, project: str | None) -> bool:
        return project in self._private or bool(project and self._local.covers(project, project))


def _matcher(entries: Sequence[str]) -> privacy.Matcher:
    """An export names a project by its remote, so the clones inside a listed folder count too."""
    inside = [f"{folder}/*" for folder in privacy.Matcher(entries).folders]
    return privacy.Matcher([*entries, *inside])
