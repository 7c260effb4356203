"""The sleep-time agent that keeps a project's blocks current."""

import json
from collections.abc import Sequence

from msgspec import Struct

from ...playbook.block import Block
from ...playbook.clip import clip
from ...playbook.errors import UserError
from ...playbook.trace import Kind, Trace
from ..model import grounding
from ..model.completion import Prompt
from ..model.reply import instructions, parse
from ..reflect.pasted import typed

NEARLY_FULL = 0.8
MIN_KEPT = 0.5
"""The share of a block's words that one pass must leave standing."""
MIN_GROUNDED = 0.5
"""The share of a new line's words that must come from the sessions or the block."""
FEW_WORDS, MOST_CALLS = 10, 12


class Call(Struct, frozen=True):
    """One of the system calls, as the model writes it."""

    tool: str
    label: str
    text: str = ""
    old: str = ""
    new: str = ""
    value: str = ""


class _Reply(Struct):
    calls: list[Call]


def dialogue(trace: Trace, size: int) -> str:
    """What the owner typed and the agent answered since last time. Tool output stays out."""
    lines: list[str] = []
    answer = ""
    for event in (event for event in trace.events if event.seq > trace.done):
        if event.kind is Kind.AGENT:  # only the last before the owner speaks again
            answer = f"agent: {clip(' '.join(event.text.split()), 600)}"
        elif event.kind is Kind.USER:
            lines += [answer, f"owner: {clip(' '.join(typed(event.text).split()), 1000)}"]
            answer = ""
    return clip("\n".join(filter(None, [*lines, answer])), size) if lines else ""


def prompt(blocks: Sequence[Block], dialogues: Sequence[str]) -> Prompt:
    """Ask for the calls that bring blocks up to date."""
    shown = [
        {name: getattr(block, name) for name in ("label", "description", "limit", "value")}
        | {"nearly_full": _nearly_full(block)}
        for block in blocks
    ]
    parts = [json.dumps(shown, ensure_ascii=False), *(f"Session:\n{each}" for each in dialogues)]
    return Prompt(instructions("context/keeper"), "\n\n".join(parts))


def calls(reply: str) -> list[Call] | None:
    """The calls in a reply, or None if it has not the form asked for."""
    parsed = parse(reply, _Reply)
    return parsed and parsed.calls[:MOST_CALLS]


def value_after(call: Call, block: Block, shown: Block, dialogues: Sequence[str]) -> str:
    """What a call makes of a block. `shown` is the block as the model saw it."""
    match call.tool:
        case "memory_append":
            known = call.text.strip() in block.value.split("\n")
            value = block.value if known else block.appended(call.text)
        case "memory_replace":
            value = block.replaced(call.old, call.new)
        case "memory_rethink" if block.value == shown.value and (
            _nearly_full(block) or not block.value
        ):
            value = call.value
        case _:
            raise UserError("That call is not allowed now.")
    before = grounding.terms(shown.value)
    # A block of a line or two may rightly change altogether, though not to nothing.
    if len(before) > FEW_WORDS:
        collapses = len(before & grounding.terms(value)) < MIN_KEPT * len(before)
    else:
        collapses = len(value) < MIN_KEPT * len(shown.value)
    if collapses:
        raise UserError("That would collapse the block.")
    source = before | grounding.terms("\n".join(dialogues))
    for line in set(value.split("\n")) - set(block.value.split("\n")):
        if grounding.terms(line) and grounding.share(line, source) < MIN_GROUNDED:
            raise UserError("The sessions do not say that.")
    return value


def _nearly_full(block: Block) -> bool:
    return len(block.value) >= NEARLY_FULL * block.limit or block.limit - len(block.value) < 100
