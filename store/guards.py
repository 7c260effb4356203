"""The guards that the user has set."""

from collections.abc import Sequence

from msgspec import Struct

from ..playbook.bullet import Status
from .database import Store

_ROOT = "if(merged_into = '', id, merged_into)"


class Guard(Struct, frozen=True):
    """Words that a shell call must not run, and the bullet that says why."""

    bullet: str
    """The bullet that it was set on, or the one that this has been merged into."""
    command: str
    remind: bool
    """Only the first such call of a session is stopped."""
    project: str | None
    content: str
    status: Status
    """The bullet's. A guard is in force only while that is active."""


def every(store: Store) -> list[Guard]:
    """All guards whose bullet exists."""
    query = f"""SELECT root.id AS bullet, command, remind, project, content, status
        FROM guards JOIN (SELECT id, {_ROOT} AS top FROM bullets) own ON own.id = guards.bullet
        JOIN bullets root ON root.id = top ORDER BY length(root.id), root.id, command"""
    return store.load(Guard, query)


def add(store: Store, bullet: str, commands: Sequence[str], remind: bool) -> None:
    """Add guards, in the place of the bullet's own for the same commands."""
    with store.transaction():
        remove(store, bullet, commands)
        rows = [(bullet, command, remind) for command in dict.fromkeys(commands)]
        store.append("guards", rows, "bullet command remind")


def remove(store: Store, bullet: str, commands: Sequence[str]) -> int:
    """Remove a bullet's guards for some commands, or with none all of them, and count them."""
    query = f"""DELETE FROM guards WHERE bullet IN (SELECT id FROM bullets WHERE {_ROOT} = $1)
        AND (len($2::VARCHAR[]) = 0 OR list_contains($2::VARCHAR[], command)) RETURNING bullet"""
    return len(store.column(query, bullet, list(commands)))
