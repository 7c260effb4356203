"""The live database: one connection, shared by threads, and its migrations."""

import shutil
import threading
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from operator import attrgetter
from pathlib import Path
from typing import Any, Literal, TypeVar

import duckdb
import msgspec

from ..playbook.errors import Damaged, UserError
from ..playbook.tombstone import Ban
from . import versions
from .damage import backup_name, damaged, trouble
from .lock import OwnedLock

T = TypeVar("T")

CONFIG: dict[str, Any] = {
    "async_threads": 0,  # by default each connection starts eight more threads
    "autoinstall_known_extensions": False,
    "memory_limit": "512MB",
    "threads": 2,
    "python_enable_replacements": False,
}
SEARCH_SECONDS = 10.0
PAGE = 20_000


def literal(path: Path) -> str:
    """A path as an SQL string, since ATTACH takes no parameters."""
    return "'" + str(path).replace("'", "''") + "'"


class StaleWrite(UserError):
    """What some work had read is out of date. It stored nothing from it, and can start again."""

    def __init__(self) -> None:
        super().__init__("Another change overtook this work. It will be done again.")


class _Rollback(Exception):
    pass


class State(msgspec.Struct, frozen=True):
    """The single row of the `state` table."""

    unpublished: bool
    """The playbook has changed since the snapshot was written."""
    erasing: bool
    """A `forget` has deleted rows, and the files that held them are not all rebuilt yet."""
    redacting: bool
    """Likewise after stored text was redacted again."""
    sources_chosen: bool
    """The user has attached or detached logs, so none are looked for."""
    visited: float
    """When the dashboard was last opened, or 0."""
    nightly: float | None
    """When the nightly job last ran."""


class Store:
    """The database. The other modules of this folder hold its queries."""

    def __init__(self, path: Path, *, migrate: bool = True) -> None:
        """Open a database. With `migrate`, an older one is backed up and brought up to date."""
        self.path = path
        self._migrates = migrate
        self.lock = OwnedLock()
        self.changed: set[str | None] = set()
        """The projects whose playbook has changed since it was last published."""
        self.changed_bullets: set[str] | None = None
        """The bullets that have changed since then, or None if that is not known."""
        self.ban: Ban | None = None
        """What the tombstones keep out, once something has asked."""
        self._searches: set[threading.Event] = set()
        self.damage = ""
        """What to tell the user, once any query has met a damaged block."""
        self._depth = 0
        self._epoch = 0
        self._work = threading.local()
        self.open()

    def open(self) -> None:
        """Connect, at first or after `close`."""
        self.ban, self._closed, self._suspect = None, False, False
        try:
            # A crash must not leave half a header, which would pass for damage.
            if self.path.suffix == ".duckdb" and not self.path.exists():
                (blank := self.path.with_suffix(".fresh")).unlink(missing_ok=True)
                duckdb.connect(blank, config=CONFIG).close()
                blank.replace(self.path)
            self.connection = duckdb.connect(self.path, config=CONFIG)
            version = self.version("schema")
        except duckdb.Error as error:
            if "lock on file" in str(error):
                raise UserError(
                    f"Another program has {self.path} open. Close it, and have it read "
                    "playbook.duckdb instead."
                ) from error
            raise trouble(self.path, error) or damaged(self.path, "is damaged") from error
        try:
            if self._migrates:
                if 0 < version < len(versions.migrations()):
                    self.copy(self.backup_path("before-migration"))
                self.migrate()
        except BaseException:
            self.close()
            raise

    def migrate(self) -> None:
        """Apply the missing migrations, all or none."""
        version, migrations = self.version("schema"), versions.migrations()
        if version > len(migrations):
            raise UserError(f"{self.path} was written by a newer sleeptime. Upgrade to open it.")
        if version < len(migrations):
            with self.transaction():
                for migration in migrations[version:]:
                    versions.apply(self.connection, migration)
                self.set_version("schema", len(migrations))
                if not version:
                    self.set_version("redaction", versions.REDACTION)

    def backup_path(self, kind: str) -> Path:
        """A name for a new backup."""
        (folder := self.path.parent / "backups").mkdir(exist_ok=True)
        return folder / backup_name(kind)

    def copy(self, target: Path) -> None:
        """Write the living rows to a new file."""
        with self.drafting(target, 0o600):
            (name,) = self.column("SELECT current_database()")
            self.rows(f'COPY FROM DATABASE "{name}" TO draft')

    @contextmanager
    def drafting(
        self, target: Path, mode: int, options: str = "TYPE duckdb", *, copy: bool = False
    ) -> Generator[None]:
        """Attach an empty database, or a copy of the target, as `draft`.

        It becomes the target only once it is whole.
        """
        draft = target.with_name(f"{target.name}.draft")
        leftovers = (draft, Path(f"{draft}.wal"))
        with self.lock:
            try:
                for leftover in leftovers:
                    leftover.unlink(missing_ok=True)
                if copy:
                    shutil.copyfile(target, draft)
                self.rows(f"ATTACH {literal(draft)} AS draft ({options})")
                try:
                    draft.chmod(0o600)
                    yield
                    self.rows("CHECKPOINT draft")
                finally:
                    self.rows("DETACH DATABASE IF EXISTS draft")
                draft.chmod(mode)
                Path(f"{target}.wal").unlink(missing_ok=True)
                draft.replace(target)
            finally:
                for leftover in leftovers:
                    leftover.unlink(missing_ok=True)

    @contextmanager
    def working(self) -> Generator[None]:
        """Mark work that reads now and writes later. `invalidate_work` stops its writes."""
        outer = getattr(self._work, "epoch", None)
        self._work.epoch = self._epoch if outer is None else outer
        try:
            yield
        finally:
            self._work.epoch = outer

    def invalidate_work(self) -> None:
        """Void the work in flight, which may hold text that has just been forgotten."""
        self._epoch += 1

    def _check_epoch(self) -> None:
        if getattr(self._work, "epoch", None) not in (None, self._epoch):
            raise StaleWrite

    def await_searches(self) -> None:
        """Wait for the searches under way, which block a checkpoint and keep the file open."""
        for over in self._searches.copy():
            over.wait()

    def close(self) -> None:
        """Wait for the transaction in progress, then let go of the file."""
        with self.lock:
            self.await_searches()
            self._closed = True
            self.connection.close()

    @contextmanager
    def _connected(self) -> Generator[duckdb.DuckDBPyConnection]:
        """Take the connection. After a failed checkpoint, DuckDB answers only to a new one."""
        with self.lock:
            try:
                if self._suspect and not (self._depth or self._closed):
                    try:
                        self.connection.execute("SELECT 1").fetchall()
                    except duckdb.Error as error:
                        if not self.path.exists():  # `open` would start afresh in silence
                            raise damaged(self.path, "is missing") from error
                        self.close()
                        self.open()
                    self._suspect = False
                yield self.connection
            except Exception as error:
                self._suspect = True
                if isinstance(found := trouble(self.path, error), Damaged):
                    self.damage = str(found)
                raise

    @contextmanager
    def transaction(self) -> Generator[None]:
        """All or nothing, and no other thread in between. An inner one joins the outer."""
        with self._connected():
            self._check_epoch()
            outermost = self._depth == 0
            if outermost:
                self.connection.begin()
            self._depth += 1
            changed = self.changed_bullets
            try:
                yield
                if outermost:
                    changed = self.changed_bullets  # a commit that fails may yet be on disk
                    self.connection.commit()
            except BaseException:
                if outermost:
                    self.ban, self.changed_bullets = None, changed
                    with suppress(duckdb.Error):  # a failed write may have ended it already
                        self.connection.rollback()
                raise
            finally:
                self._depth -= 1

    @contextmanager
    def rolled_back(self) -> Generator[None]:
        """A transaction that is never committed, for a preview that runs the real code."""
        with suppress(_Rollback), self.transaction():
            yield
            raise _Rollback

    def rows(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a statement."""
        with self._connected() as connection:
            return connection.execute(sql, values).fetchall()

    def search(self, sql: str, *values: object) -> list[tuple[Any, ...]]:
        """Run a query that an agent has shaped: beside other work, and for a limited time."""
        with self._connected() as connection:
            cursor = connection.cursor()
            self._searches.add(over := threading.Event())
        (alarm := threading.Timer(SEARCH_SECONDS, cursor.interrupt)).start()
        try:
            return cursor.execute(sql, values).fetchall()
        except duckdb.InterruptException as error:
            raise UserError("That search took too long. Try a simpler one.") from error
        finally:
            alarm.cancel()
            alarm.join()
            cursor.close()
            self._searches.discard(over)
            over.set()

    def column(self, sql: str, *values: object) -> list[Any]:
        """Run a query of one column."""
        return [row[0] for row in self.rows(sql, *values)]

    def load(self, shape: type[T], sql: str, *values: object) -> list[T]:
        """Run a query whose columns are named after the fields of `shape`."""
        with self._connected() as connection:
            return load(connection, shape, sql, *values)

    def append(
        self, table: str, rows: Iterable[Any], columns: str = "", *, upsert: bool = False
    ) -> None:
        """Write rows in bulk, by column name. Other columns keep their value or their default.

        Rows are structs, whose fields name their columns, or tuples of values for `columns`,
        which are separated by spaces. For structs, `columns` picks some of the fields.
        """
        names, rest = columns.split(), iter(rows)
        with self._connected() as connection:
            self._check_epoch()
            if (first := next(rest, None)) is None:
                return
            values: Iterable[Any] = chain([first], rest)
            if isinstance(first, msgspec.Struct):
                names = names or list(first.__struct_fields__)
                picked = map(attrgetter(*names), values)
                values = picked if len(names) > 1 else zip(picked)
            action = "upsert" if upsert else "insert"
            with connection.appender(table, columns=names, action=action) as appender:
                appender.append_rows(values)

    def tables(self) -> dict[str, dict[str, str]]:
        """The type of each column of each table."""
        with self._connected() as connection:
            return tables(connection)

    def pages(self, table: str, expression: str) -> Iterator[list[tuple[Any, ...]]]:
        """Each row's id with the value of an expression, a bounded number at a time."""
        # A transaction's own new rows have huge ids, so the ranges follow the ids that exist.
        for page in self.column(f"SELECT DISTINCT rowid // {PAGE} FROM {table}"):
            query = f"SELECT rowid, {expression} FROM {table} WHERE rowid BETWEEN ? AND ?"
            yield self.rows(query, page * PAGE, (page + 1) * PAGE - 1)

    def version(self, of: Literal["schema", "redaction"]) -> int:
        """A version number, or 0. Every release looks for these in the `notes` table."""
        if not self.rows("FROM duckdb_tables() WHERE table_name = 'notes'"):
            return 0
        return max(self.column("SELECT value::INT FROM notes WHERE name = ?", of), default=0)

    def set_version(self, of: Literal["schema", "redaction"], number: int) -> None:
        """Record a version number."""
        self.append("notes", [(of, str(number))], "name value", upsert=True)

    def state(self) -> State:
        """The flags and times that need no table of their own."""
        return self.load(State, "FROM state")[0]

    def set_state(self, **fields: bool | float) -> None:
        """Change some fields of `State`."""
        with self.transaction():
            settings = ", ".join(f"{name} = ?" for name in fields)
            self.rows(f"UPDATE state SET {settings}", *fields.values())

    def take(self, counter: str, count: int = 1) -> range:
        """The next numbers of a counter, which never goes back."""
        with self.transaction():
            last = max(self.column("SELECT last FROM counters WHERE name = ?", counter), default=0)
            self.append("counters", [(counter, last + count)], "name last", upsert=True)
        return range(last + 1, last + count + 1)

    def touch(self, projects: Iterable[str | None], bullets: Iterable[str] | None = None) -> None:
        """Mark playbooks as due for publishing, in a way that survives a crash.

        Naming the `bullets` that changed saves writing the whole snapshot again.
        """
        if due := set(projects):
            self.changed |= due
            if bullets is None:
                self.changed_bullets = None
            elif self.changed_bullets is not None:
                self.changed_bullets.update(bullets)
            self.set_state(unpublished=True)


def load(
    connection: duckdb.DuckDBPyConnection, shape: type[T], sql: str, *values: object
) -> list[T]:
    """Run a query on any connection, and build a `shape` from each row."""
    result = connection.execute(sql, values)
    names = [column[0] for column in result.description]
    nested = [column[0] for column in result.description if str(column[1]) == "JSON"]
    found: list[T] = []
    for row in chain.from_iterable(iter(lambda: result.fetchmany(2048), [])):
        fields = dict(zip(names, row, strict=True))
        for name in nested:
            fields[name] = fields[name] and msgspec.json.decode(fields[name])
        found.append(msgspec.convert(fields, shape))
    return found


def tables(connection: duckdb.DuckDBPyConnection) -> dict[str, dict[str, str]]:
    """The type of each column of each table, on any connection."""
    found: dict[str, dict[str, str]] = {}
    for table, column, shape in connection.execute(
        """SELECT table_name, column_name, data_type FROM duckdb_columns()
        WHERE NOT internal AND database_name = current_database() ORDER BY column_index"""
    ).fetchall():
        found.setdefault(table, {})[column] = shape
    return found
