"""Applies today's redaction to a database that was written under older rules.

It works on any version of the schema, so a backup stays one that its own release can restore.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, cast

import msgspec

from ..playbook.redact import redact
from . import versions
from .database import Store
from .tables import FORMER_TABLES, TABLES

_Clean = Callable[[str], str]

_ITEM_COLUMNS = {("journal", "before"), ("journal", "after")}
_ITEM_TEXT = {*TABLES["bullets"].text, *TABLES["blocks"].text}

_FOLLOW_UPS = {
    # A vector says something of the text that it was made from.
    "meanings": """DELETE FROM meanings WHERE NOT EXISTS (
        FROM bullets WHERE id = bullet AND digest = md5(content))""",
    # A secret that spans passages is found only when its file is read again.
    "documents": "UPDATE documents SET stamp = ''",
    # The mark can be longer than the secret, and a block over its limit refuses every edit.
    "blocks": 'UPDATE blocks SET "limit" = length(value) WHERE length(value) > "limit"',
    "artifacts": 'UPDATE artifacts SET "limit" = length(value) WHERE length(value) > "limit"',
}


def is_due(store: Store) -> bool:
    """Whether a database may hold text that today's rules would take out."""
    return store.version("schema") > 0 and store.version("redaction") < versions.REDACTION


def redact_rows(store: Store) -> None:
    """Redact every column of free text. The old text stays in the file until it is rebuilt.

    It commits page by page, and records the version last. After a crash it is simply run again.
    """
    present = store.tables()
    for table, declared in (TABLES | FORMER_TABLES).items():
        for column in (name for name in declared.text if name in present.get(table, ())):
            _redact_column(store, table, column)
    with store.transaction():
        for table, statement in _FOLLOW_UPS.items():
            if table in present:
                store.rows(statement)
        store.set_version("redaction", versions.REDACTION)


def _redact_column(store: Store, table: str, column: str) -> None:
    change = _redact_item if (table, column) in _ITEM_COLUMNS else _redact_value
    void = ", vector = NULL" if table == "passages" else ""
    for page in store.pages(table, f'"{column}"'):
        clean = cache(redact)
        changed = {row: new for row, old in page if (new := change(old, clean)) != old}
        if changed:
            store.rows(
                f"""UPDATE {table} SET "{column}" = redacted{void}
                FROM (SELECT unnest(?) AS place, unnest(?) AS redacted)
                WHERE {table}.rowid = place""",
                list(changed),
                list(changed.values()),
            )


def _redact_value(value: object, clean: _Clean) -> object:
    if isinstance(value, list):
        return [_redact_value(each, clean) for each in cast(list[object], value)]
    return clean(value) if isinstance(value, str) else value


def _redact_item(text: str | None, clean: _Clean) -> str | None:
    """A journal item must change just as its row does, or `undo` would take it for outdated."""
    old: dict[str, Any] = msgspec.json.decode(text or "{}")
    new: dict[str, Any] = old | {n: _redact_value(old[n], clean) for n in _ITEM_TEXT & old.keys()}
    if "limit" in new:
        new["limit"] = max(new["limit"], len(new["value"]))
    return text if new == old else msgspec.json.encode(new).decode()
