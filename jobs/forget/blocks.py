"""Unlearning for blocks and artifacts: a history as it would have been without some writes."""

from collections.abc import Callable, Mapping
from difflib import get_close_matches

from msgspec.structs import replace

from ...playbook.block import Block
from ...playbook.bullet import Author
from ...playbook.delta import Delta


def replay_without(
    history: Mapping[int, Delta], lost: Callable[[Block], bool], clear: Callable[[str], str]
) -> dict[int, Delta]:
    """Replay an item's deltas, by change number. An empty result means that it goes.

    `lost` tells a write from a forgotten session, and `clear` takes forgotten text out. What a
    lost write added is followed line by line into the writes that reworded it.
    """
    replayed: dict[int, Delta] = {}
    tainted: set[str] = set()
    state: Block | None = None
    for number, delta in history.items():
        before, after = (b if isinstance(b, Block) else None for b in (delta.before, delta.after))
        if after:
            old, lines = _lines(before), after.value.split("\n")
            added = {line for line in lines if line.strip()} - old
            reworded = (old - set(lines)) & tainted
            if delta.action != "undo" and (
                lost(after)
                or (after.author is Author.AGENT and reworded)
                or (
                    after.author is Author.MODEL
                    and before
                    and _held_forgotten_text(before, tainted, clear)
                )
            ):
                if state is None:
                    return {}
                tainted |= added
                continue
            if after.author is Author.USER and reworded:
                tainted |= {line for line in added if get_close_matches(line, reworded, 1)}
            value = clear("\n".join(line for line in lines if line not in tainted))
            if state and before and after.author is not Author.BUILTIN:
                value = _restored(state, {*old, *lines, *value.split("\n")}, value, after.limit)
            if lost(after):
                after = replace(after, sources=(), source_project="")
            after = replace(after, value=value, description=clear(after.description))
        replayed[number] = replace(delta, before=state, after=after)
        state = after
    return replayed


def _lines(block: Block | None) -> set[str]:
    return set(block.value.split("\n")) if block else set()


def _held_forgotten_text(block: Block, tainted: set[str], clear: Callable[[str], str]) -> bool:
    """Whether a model that read the block had something forgotten in view."""
    return not tainted.isdisjoint(_lines(block)) or clear(block.value) != block.value


def _restored(state: Block, known: set[str], value: str, limit: int) -> str:
    """A value with the lines that only a lost write had removed, if there is room for them."""
    back = [line for line in state.value.split("\n") if line.strip() and line not in known]
    whole = "\n".join(filter(None, [*back, value]))
    return whole if len(whole) <= limit else value
