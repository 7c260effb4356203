"""The live database: one connection, shared by threads, and its migrations."""

import threading
from collections.abc import Generator, Iterable, Sequence
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from typing import Any, TypeVar

import duckdb
import msgspec

from ..playbook.refusal import Refusal

T = TypeVar("T")

CONFIG: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "memory_limit": "512MB",
    "threads": 2,
    "python_enable_replacements": False,
}


def migrations() -> list[str]:
    """The scripts that build the schema, oldest first. A released one never changes."""
    scripts = sorted((files(__package__) / "migrations").iterdir(), key=lambda each: each.name)
    return [script.read_text("utf-8") for script in scripts]


def literal(path: Path) -> str:
    """A path as an SQL string, since ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"


class Store:
    """The database. The other modules of this folder hold its queries."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.lock = threading.RLock()
        self.changed: set[str | None] = set()
        """The projects whose playbook has changed since it was last published."""
        self._depth = 0
        self.open()

    def open(self) -> None:
        """Connect, and bring the schema up to date."""
        self.connection = duckdb.connect(self.path, config=CONFIG)
        scripts = migrations()
        fresh = not self.rows("SELECT 1 FROM duckdb_tables() WHERE table_name = 'notes'")
        version = 0 if fresh else self.note("schema", int, 0)
        if version > len(scripts):
            self.close()
            raise Refusal(f"{self.path} was written by a newer sleeptime. Upgrade to open it.")
        if version < len(scripts):
            with self.transaction():
                for script in scripts[version:]:
                    self.connection.execute(script)
                self.set_note("schema", len(scripts))

    def close(self) -> None:
        """Wait for the transaction in progress, then let go of the file."""
        with self.lock:
            self.connection.close()

    @contextmanager
    def transaction(self) -> Generator[None]:
        """All or nothing, and no other thread in between. An inner one joins the outer."""
        with self.lock:
            outermost = self._depth == 0
            if outermost:
                self.connection.begin()
            self._depth += 1
            try:
                yield
            except BaseException:
                if outermost:
                    self.connection.rollback()
                raise
            else:
                if outermost:
                    self.connection.commit()
            finally:
                self._depth -= 1

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a statement."""
        with self.lock:
            return self.connection.execute(sql, values).fetchall()

    def column(self, sql: str, *values: object) -> list[Any]:
        """Run a query of one column."""
        return [row[0] for row in self.rows(sql, *values)]

    def load(self, shape: type[T], sql: str, *values: object) -> list[T]:
        """Run a query whose columns are named after the fields of `shape`."""
        with self.lock:
            return load(self.connection, shape, sql, *values)

    def append(self, table: str, rows: Iterable[Sequence[object]], action: str = "insert") -> None:
        """Insert or "upsert" whole rows in bulk."""
        with self.lock, self.connection.appender(table, action=action) as appender:
            appender.append_rows(rows)

    def note(self, name: str, shape: type[T], default: T) -> T:
        """A small value that needs no table of its own. Notes never hold users' text."""
        found = self.column("SELECT value FROM notes WHERE name = ?", name)
        return msgspec.json.decode(found[0], type=shape) if found else default

    def set_note(self, name: str, value: object) -> None:
        """Keep a note."""
        self.append("notes", [(name, msgspec.json.encode(value).decode())], "upsert")

    def take(self, counter: str, count: int = 1) -> range:
        """The next numbers of a counter, which never goes back."""
        with self.transaction():
            last = self.note(counter, int, 0)
            self.set_note(counter, last + count)
        return range(last + 1, last + count + 1)

    def touch(self, projects: Iterable[str | None]) -> None:
        """Mark playbooks as due for publishing, in a way that survives a crash."""
        if due := set(projects):
            self.changed |= due
            self.set_note("unpublished", True)


def load(
    connection: duckdb.DuckDBPyConnection, shape: type[T], sql: str, *values: object
) -> list[T]:
    """Run a query on any connection, and build a `shape` from each row."""
    result = connection.execute(sql, values)
    names = [column[0] for column in result.description]
    return [msgspec.convert(dict(zip(names, row, strict=True)), shape) for row in result.fetchall()]
