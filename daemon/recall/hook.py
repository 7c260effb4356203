"""What an agent is told at each moment, by the daemon or from the snapshot."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from ...client.places import state
from ...playbook.block import Block, visible
from ...playbook.bullet import Bullet
from ...playbook.context import Room
from ...playbook.errors import UserError
from ...playbook.render import MAX_CHARACTERS, render, split_delivery, utf16_length
from ...playbook.signature import signatures
from .. import projects, settings

if TYPE_CHECKING:
    from ..publish.index_cache import IndexCache

Moment = Literal["start", "prompt", "failure"]

_GEMINI_TAGS = re.compile(r"</?hook_context>")


class Advice(Struct, frozen=True):
    """The context to add, which may be none, and the bullets in it."""

    text: str = ""
    ids: tuple[str, ...] = ()
    notice: str = ""
    """For the user, not the agent."""


def advise(
    moment: Moment,
    text: str,
    project: str,
    told: Sequence[str],
    agent: str,
    *,
    folder: Path,
    places: Mapping[str, str],
    cache: "IndexCache",
    chosen: settings.Settings,
) -> Advice:
    """Advise an agent that has been `told` some bullets. Nothing is kept of its text."""
    from ..privacy import Matcher
    from ..publish.instruction_files import instructions
    from ..publish.team_file import team
    from ..scope import narrowed

    name = projects.resolve(project, places)
    if Matcher(chosen.exclude).covers(name, project):
        return Advice()
    shared = team(project)
    index = narrowed(cache.index(name).with_shared(shared.bullets(name)), project)
    if moment == "start":
        from ...store.blocks import published

        # Filtered after packing: a resumed session gets what is new, not a second budget's worth.
        essentials = index.essentials(chosen.start_tokens, cap=True, said=instructions(project))
        lessons = _advice([each for each in essentials if each.id not in told])
        advice = _with_blocks(lessons, visible(published(folder, name), agent), told, chosen)
        return replace(advice, notice=shared.notice())
    # Gemini CLI glues the start's text to the prompt, and a command may print a managed file.
    quoted, text = split_delivery(text)
    if moment == "prompt":
        prompt = _GEMINI_TAGS.sub("", text)
        skip, said = {*told, *quoted}, instructions(project)
        return _advice(index.relevant(prompt, chosen.prompt_tokens, skip, cap=True, said=said))
    # An agent that makes the mistake in spite of the lesson needs it again.
    return _advice(index.fixes(text, chosen.prompt_tokens, cap=True))


def from_snapshot(
    moment: Moment, text: str, project: str, told: Sequence[str], agent: str = ""
) -> Advice:
    """Advise without the daemon."""
    if moment == "failure" and not signatures(text):
        return Advice()  # Codex asks after every command: most must not wait for the imports below
    from ...store import snapshot
    from ..publish.index_cache import IndexCache

    try:
        chosen = settings.load()
    except UserError:
        return Advice()  # they may exclude this project
    path = Path(state("playbook.duckdb"))
    with snapshot.opened(path) as published:
        places = published.places()
    cache = IndexCache(path, by_meaning=chosen.meaning)
    return advise(
        moment,
        text,
        project,
        told,
        agent,
        folder=path.parent,
        places=places,
        cache=cache,
        chosen=chosen,
    )


def _with_blocks(
    lessons: Advice, blocks: Sequence[Block], told: Sequence[str], chosen: settings.Settings
) -> Advice:
    """Put the blocks that are news before the playbook, in the room that it leaves."""
    news = {id: block for block in blocks if (id := f"{block.id}.{block.revision}") not in told}
    room = Room(chosen.block_tokens, MAX_CHARACTERS - utf16_length(lessons.text))
    text = room.blocks(news.values())
    if not text:
        return lessons
    return Advice(f"{text}\n{lessons.text}".rstrip(), (*news, *lessons.ids))


def _advice(bullets: Sequence[Bullet]) -> Advice:
    return Advice(render(bullets), tuple(bullet.id for bullet in bullets))
