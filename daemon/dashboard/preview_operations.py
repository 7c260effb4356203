"""A trial of what an agent would be given. It calls what agents call, and records nothing."""

from msgspec import Struct

from ...playbook.block import Block
from ...playbook.context import Part
from ...playbook.render import MEMORY_END, tokens
from ..context.block_operations import blocks
from ..context.operations import context
from ..operation import operation
from ..recall.operations import hook
from ..runtime import Runtime


class Trial(Struct, frozen=True):
    """The parts of a context window that come from sleeptime."""

    parts: list[Part]
    budget: int
    left_out: list[str]
    blocks: list[tuple[Block, str]]
    """The global blocks and the project's, each with the revision that `set_block` takes."""


@operation("admin")
def trial(
    runtime: Runtime, project: str, prompt: str = "", agent: str = "", compiled: bool = False
) -> Trial:
    """What the hook gives at a session's start and then for a prompt, or the `compiled` context."""
    editable = [(b, b.revision) for b in blocks(runtime, project) if project or not b.project]
    if compiled:
        whole = context(runtime, project, agent)
        return Trial(whole.parts, whole.budget, whole.left_out, editable)
    start = hook(runtime, "start", project, agent=agent)
    later = (
        hook(runtime, "prompt", project, prompt, start.ids, agent).text if prompt.strip() else ""
    )
    framed, end, lessons = start.text.rpartition(MEMORY_END)
    texts = {"blocks": framed + end, "playbook": lessons.lstrip("\n"), "prompt": later}
    parts = [Part(name, text, tokens(text)) for name, text in texts.items()]
    settings = runtime.settings
    budget = settings.block_tokens + settings.start_tokens + settings.prompt_tokens
    return Trial(parts, budget, [], editable)
