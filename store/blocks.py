"""Reading blocks and artifacts, and publishing blocks.

Each project's blocks are published as a small file of their own, and not in the snapshot, so
that an edit does not wait for the playbook to be copied and a read does not wait for a job.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

import msgspec

from ..client.atomic import replace_file
from ..playbook.block import Block
from ..playbook.delta import Delta
from . import items
from .database import Store
from .sessions import identity

B = TypeVar("B", bound=Block)

_JOURNALLED = "FROM journal WHERE NOT starts_with(item, 'st-')"


def every(store: Store, shape: type[B]) -> list[B]:
    """The blocks or the artifacts of every project."""
    return store.load(shape, f"FROM {items.rows_of(shape)} ORDER BY project NULLS FIRST, label")


def of_project(store: Store, shape: type[B], project: str | None) -> list[B]:
    """One project's own, or with None the global ones."""
    query = f"FROM {items.rows_of(shape)} WHERE project IS NOT DISTINCT FROM ? ORDER BY label"
    return store.load(shape, query, project)


def labelled(store: Store, shape: type[B], project: str | None, label: str) -> B | None:
    """A project's own with a label."""
    query = f"FROM {items.rows_of(shape)} WHERE project IS NOT DISTINCT FROM ? AND label = ?"
    return next(iter(store.load(shape, query, project, label)), None)


def publish(store: Store, folder: Path, only: Sequence[str | None] = ()) -> None:
    """Bring the files in a state folder up to date: those of some projects, or all."""
    with store.lock:  # or an older state could overwrite a newer one
        found = [b for project in only for b in of_project(store, Block, project)]
        files: defaultdict[Path, list[Block]] = defaultdict(list)
        for block in found if only else every(store, Block):
            files[_file(folder, block.project)].append(block)
        for path in [_file(folder, each) for each in only] or list(folder.glob("blocks/*")):
            if path not in files:
                path.unlink(missing_ok=True)
        for path, blocks in files.items():
            data = msgspec.json.encode(blocks)
            if not path.exists() or path.read_bytes() != data:
                path.parent.mkdir(0o700, exist_ok=True)
                replace_file(path, data, durable=False)


def published(folder: Path, project: str) -> list[Block]:
    """The global blocks and a project's."""
    found: list[Block] = []
    for path in (_file(folder, None), _file(folder, project)):
        try:
            found += msgspec.json.decode(path.read_bytes(), type=list[Block])
        except (FileNotFoundError, msgspec.DecodeError):
            continue  # one that a power cut left empty is written again at the next start
    return found


def _file(folder: Path, project: str | None) -> Path:
    return folder / "blocks" / f"{'global' if project is None else abs(identity(project))}.json"


def journalled(store: Store) -> list[str]:
    """The id of every block and artifact that has a history, deleted ones included."""
    return store.column(f"SELECT DISTINCT item {_JOURNALLED} ORDER BY 1")


def writers(store: Store) -> list[str]:
    """Each session that a block or an artifact was written from."""
    return store.column(f"SELECT DISTINCT unnest((after -> 'sources')::VARCHAR[]) {_JOURNALLED}")


def every_line(store: Store) -> list[str]:
    """Each line that a block or an artifact has ever had."""
    lines = f"SELECT DISTINCT unnest(string_split(after ->> 'value', chr(10))) {_JOURNALLED}"
    return sorted(line for line in store.column(lines) if line.strip())


def projects(store: Store) -> list[str]:
    """Every project that has had a block or an artifact, or has an attached file."""
    return store.column(
        f"""SELECT project {_JOURNALLED} UNION SELECT after ->> 'source_project' {_JOURNALLED}
        UNION SELECT project FROM attachments"""
    )


def rewrite(store: Store, id: str, history: dict[int, Delta]) -> None:
    """Give an item another history, by change number, and the state that it ends in.

    This is for `forget` alone: a delta would journal the very text that is to go.
    """
    store.rows(
        "DELETE FROM journal WHERE item = ? AND change NOT IN (FROM unnest(?::BIGINT[]))",
        id,
        list(history),
    )
    deltas = history.values()
    sides = [items.encode(d.before) for d in deltas], [items.encode(d.after) for d in deltas]
    store.rows(
        """UPDATE journal SET before = earlier, after = later FROM (
            SELECT unnest(?::BIGINT[]) AS number, unnest(?::VARCHAR[]) AS earlier,
                unnest(?::VARCHAR[]) AS later
        ) WHERE item = ? AND change = number""",
        list(history),
        *sides,
        id,
    )
    if isinstance(last := history[max(history)].after if history else None, Block):
        items.put(store, type(last), [last])
    else:
        store.rows("DELETE FROM blocks WHERE id = ?", id)
