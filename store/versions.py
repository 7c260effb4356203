"""The versions that a database records, and the migrations between them."""

import runpy
from importlib.resources import files
from itertools import groupby
from pathlib import Path

import duckdb

REDACTION = 1
"""Raise it when `redact` learns to find more. What is already stored is then redacted again."""

Migration = list[Path]
"""The files in `migrations/` that share a number. A released one never changes."""


def migrations() -> list[Migration]:
    """Every migration, oldest first. In each, the SQL comes before the Python."""
    folder = Path(str(files("sleeptime.store") / "migrations"))
    found = [*sorted(folder.glob("[0-9]*.sql")), *sorted(folder.glob("[0-9]*.py"))]
    return [list(steps) for _, steps in groupby(sorted(found, key=_number), _number)]


def apply(connection: duckdb.DuckDBPyConnection, migration: Migration) -> None:
    """Run a migration's SQL, and the `run(connection)` of its Python file."""
    for step in migration:
        if step.suffix == ".sql":
            connection.execute(step.read_text("utf-8"))
        else:
            runpy.run_path(str(step))["run"](connection)


def _number(step: Path) -> int:
    return int(step.name.partition("-")[0])
