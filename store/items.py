"""How bullets, blocks and artifacts are stored: as rows, and as JSON in the journal."""

from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from msgspec.structs import asdict, astuple

from ..playbook.block import Artifact, Block
from ..playbook.bullet import Bullet
from ..playbook.delta import Item
from ..playbook.errors import UserError
from .database import Store

JSON_VERSION = 2
"""A new field with a default needs no new version. Any other change needs one, and a migration."""

DERIVED = ("helpful", "harmful", "support")
"""The fields of a bullet that are counted when it is read, and have no column."""


class Kind(NamedTuple):
    """Where one kind of item is kept, and how its ids are made."""

    name: str
    table: str
    counter: str
    prefix: str


KINDS: dict[type[Item], Kind] = {
    Bullet: Kind("bullet", "bullets", "bullets", "st"),
    Block: Kind("block", "blocks", "blocks", "bl"),
    Artifact: Kind("artifact", "blocks", "artifacts", "af"),
}


class _Versioned(msgspec.Struct):
    version: int = 1


def rows_of(shape: type[Block]) -> str:
    """A subquery for the blocks alone, or the artifacts alone."""
    return f"(FROM blocks WHERE kind = '{KINDS[shape].name}')"


def put(store: Store, shape: type[Item], items: Iterable[Item]) -> None:
    """Add or replace rows. Only the journal and `forget` may call this."""
    columns = " ".join(name for name in shape.__struct_fields__ if name not in DERIVED)
    if shape is Bullet:
        store.append("bullets", items, columns, upsert=True)
    else:
        rows = [(*astuple(item), KINDS[shape].name) for item in items]
        store.append("blocks", rows, f"{columns} kind", upsert=True)


def encode(item: Item | None) -> str | None:
    """An item as the journal keeps it."""
    return item and msgspec.json.encode({"version": JSON_VERSION} | asdict(item)).decode()


def decode(id: str, text: str | None) -> Item | None:
    """An item from the journal."""
    if not text:
        return None
    if (version := msgspec.json.decode(text, type=_Versioned).version) != JSON_VERSION:
        raise UserError(f"The history of {id} has version {version}, which cannot be read here.")
    shape = next(shape for shape, kind in KINDS.items() if id.startswith(f"{kind.prefix}-"))
    return msgspec.json.decode(text, type=shape)
