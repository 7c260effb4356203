"""Keeps forgotten lines out of the blocks that are imported."""

from msgspec.structs import replace

from ...playbook.block import Block
from ...playbook.tombstone import wording_key
from ...store import forget
from ...store.database import Store
from ...store.sessions import identity


def without_forgotten_lines(store: Store, blocks: list[Block]) -> tuple[list[Block], int]:
    """Blocks less the lines that a `forget` removed, and how many those were.

    A block that has nothing else in it is left out.
    """
    tombstones = forget.tombstones(store)
    withdrawn = {key for each in tombstones for key in each.withdrawn}
    selected = {line for each in tombstones for line in each.lines}
    removed: list[str] = []

    def clear(project: str | None, text: str) -> str:
        kept: list[str] = []
        for line in text.split("\n"):
            forgotten = identity(line) in selected or wording_key(project, line) in withdrawn
            (removed if forgotten else kept).append(line)
        return "\n".join(kept)

    cleared: list[Block] = []
    for block in blocks:
        value, description = (clear(block.project, t) for t in (block.value, block.description))
        if value.strip() or value == block.value:
            cleared.append(replace(block, value=value, description=description))
    return cleared, len(removed)
