"""A trial of what an agent would be given. It calls what agents call, and records nothing."""

from msgspec import Struct

from ...playbook.block import Block, visible
from ...playbook.context import Part, block_text
from ...playbook.render import MEMORY_END, tokens
from ..context.block_operations import blocks
from ..context.operations import context
from ..operation import operation
from ..recall.operations import hook
from ..runtime import Runtime

ANY_PROJECT = "(any other project)"
"""Stands for a project that has nothing of its own, and so gets only what is global."""


class Trial(Struct, frozen=True):
    """The parts of a context window that come from sleeptime."""

    parts: list[Part]
    budget: int
    left_out: list[str]
    blocks: list[Block]
    """The global blocks and the project's."""
    already: list[str]
    """The bullets that bear on the prompt, but were given at the session's start."""


@operation("admin")
def trial(
    runtime: Runtime, project: str, prompt: str = "", agent: str = "", compiled: bool = False
) -> Trial:
    """What the hook gives at a session's start and then for a prompt, or the `compiled` context."""
    project = project or ANY_PROJECT
    editable = blocks(runtime, project)
    if compiled:
        whole = context(runtime, project, agent)
        return Trial(whole.parts, whole.budget, whole.left_out, editable, [])
    start = hook(runtime, "start", project, agent=agent)
    later, already = "", []
    if prompt.strip():
        later = hook(runtime, "prompt", project, prompt, start.ids, agent).text
        already = [id for id in hook(runtime, "prompt", project, prompt).ids if id in start.ids]
    framed, end, lessons = start.text.rpartition(MEMORY_END)
    texts = {"blocks": framed + end, "playbook": lessons.lstrip("\n"), "prompt": later}
    parts = [Part(name, text, tokens(text)) for name, text in texts.items()]
    settings = runtime.settings
    budget = settings.block_tokens + settings.start_tokens + settings.prompt_tokens
    left_out = [f"block {b.label}" for b in visible(editable, agent) if block_text(b) not in framed]
    return Trial(parts, budget, left_out, editable, already)
