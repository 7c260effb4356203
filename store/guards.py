"""The guards that the user has set.

`added_by` and `removed_by` are numbers of changes in the journal, or 0. A removed row stays for
`undo`.
"""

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
    """All guards that are set, and whose bullet exists."""
    query = f"""SELECT root.id AS bullet, command, remind, project, content, status
        FROM guards JOIN (SELECT id, {_ROOT} AS top FROM bullets) own ON own.id = guards.bullet
        JOIN bullets root ON root.id = top WHERE removed_by = 0
        ORDER BY length(root.id), root.id, command"""
    return store.load(Guard, query)


def add(store: Store, bullet: str, commands: Sequence[str], remind: bool, change: int) -> None:
    """Add guards, in the place of the bullet's own for the same commands."""
    with store.transaction():
        remove(store, bullet, commands, change)
        rows = [(bullet, command, remind, change) for command in dict.fromkeys(commands)]
        store.append("guards", rows, "bullet command remind added_by")


def remove(store: Store, bullet: str, commands: Sequence[str], change: int) -> int:
    """Remove a bullet's guards for some commands, or with none all of them, and count them."""
    query = f"""UPDATE guards SET removed_by = $3
        WHERE removed_by = 0 AND bullet IN (SELECT id FROM bullets WHERE $1 IN (id, {_ROOT}))
        AND (len($2::VARCHAR[]) = 0 OR list_contains($2::VARCHAR[], command)) RETURNING bullet"""
    return len(store.column(query, bullet, list(commands), change))


def undo(store: Store, undone: int, change: int) -> None:
    """Reverse what the change numbered `undone` did to guards, as part of another change."""
    query = "SELECT bullet, command FROM guards WHERE added_by = ?"
    for bullet, command in store.rows(query, undone):
        remove(store, bullet, [command], change)
    query = "SELECT bullet, command, remind FROM guards WHERE removed_by = ?"
    for bullet, command, remind in store.rows(query, undone):
        add(store, bullet, [command], remind, change)
