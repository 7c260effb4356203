"""The compiled kernel context."""

from ...playbook.context import Context, Window, compiled
from ...playbook.render import render
from ...store import documents
from ...store.sessions import identity
from ..kernel.blocks import caller, seen_by
from ..memory import Memory
from ..settings import Count
from . import operation
from .tools import tools as schemas


@operation("read")
def context(
    memory: Memory,
    project: str,
    agent: str = "",
    budget: Count | None = None,
    system: str = "",
    tools: bool = True,
) -> Context:
    """An agent's system prompt, tools, metadata, blocks, files and playbook, within a budget."""
    who, store, settings = caller(memory, project, agent), memory.store, memory.settings
    with store.lock:
        files = documents.files(store, who.project)
        opened = documents.windows(store, who.project, agent)
        windows = [
            Window(file, line, documents.lines(store, who.project, file.name, line))
            for file in files
            if (line := opened.get(identity(file.name)))
        ]
    closed = [file for file in files if identity(file.name) not in opened]
    blocks, index = seen_by(memory, who), memory.shelf.index(who.project)
    metadata = (
        f"Project: {who.project}. {f'You are the agent {agent}. ' * bool(agent)}"
        f"Blocks: {len(blocks)}. Files: {len(files)}, of which {settings.open_files} can be open."
    )
    return compiled(
        settings.context_tokens if budget is None else budget,
        system,
        schemas(memory) if tools else [],
        metadata,
        blocks,
        windows,
        closed,
        lambda room: render(index.essentials(min(room, settings.start_tokens))),
    )
