"""The blocks of a Letta agent file. Its tools and messages are never even decoded."""

import re
from collections import Counter

import msgspec
from msgspec import Struct

from .block import MAX_SIZE, Block
from .bullet import Author
from .errors import UserError
from .redact import redact

_SIGN = re.compile(r'"(?:block_ids|core_memory)\\?"\s*:\s*\[')


class _Block(Struct):
    id: str | None = None
    label: str | None = None
    value: str = ""
    description: str | None = None
    limit: int | None = None
    read_only: bool = False


class _Agent(Struct):
    name: str | None = None
    block_ids: list[str] | None = None


class _File(Struct):
    agents: list[_Agent] = []
    blocks: list[_Block] = []
    core_memory: list[_Block] = []
    """Where the first version of the format has them."""


def read(text: str, project: str | None) -> list[Block] | None:
    """An agent file's blocks, or None for another kind of file.

    A block that only some of the file's agents have is kept for those.
    """
    if not (text.lstrip().startswith(("{", '"')) and _SIGN.search(text)):
        return None
    try:
        file = msgspec.json.decode(text, type=_File | str, strict=False)
        if isinstance(file, str):  # some exports are JSON inside a JSON string
            file = msgspec.json.decode(file, type=_File, strict=False)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise UserError(f"It looks like a Letta agent file, but is damaged: {error}.") from error
    if not (file.agents or file.core_memory):
        return None
    blocks: list[Block] = []
    taken = Counter[str]()
    for each in (*file.blocks, *file.core_memory):
        label = re.sub(r"[^\w-]+", "_", redact(each.label or "")).strip("_-")[:90] or "block"
        taken[label] += 1
        owners = [redact(a.name or "") for a in file.agents if each.id in (a.block_ids or ())]
        value = redact(each.value)
        blocks.append(
            Block(
                "",
                project,
                label if taken[label] == 1 else f"{label}.{taken[label]}",
                value,
                redact(each.description or "")[:1000],
                min(max(each.limit or 0, len(value)) or 2000, MAX_SIZE),
                each.read_only or project is None,
                tuple(owners) if len(owners) < len(file.agents) else (),
                Author.IMPORT,
            )
        )
    return blocks
