"""Which files have a section that follows a playbook."""

from .database import Store


def files(store: Store) -> dict[str, str]:
    """The project of each managed file. It is empty for the global bullets alone."""
    return dict(store.rows("SELECT path, project FROM managed_files ORDER BY path"))


def keep(store: Store, path: str, project: str | None) -> None:
    """Start managing a file or, given None, stop."""
    if project is None:
        store.rows("DELETE FROM managed_files WHERE path = ?", path)
    else:
        store.append("managed_files", [(path, project)], "path project", upsert=True)
