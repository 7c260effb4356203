"""The compiled kernel context."""

from ...playbook.context import Context, Window, compiled
from ...playbook.render import render
from ...store import attachments
from ...store.sessions import identity
from ..operation import operation
from ..publish.index_cache import indexes
from ..publish.team_file import team
from ..runtime import Runtime
from ..scope import narrowed
from ..settings import Count
from ..tools.operations import tools as schemas
from .blocks import caller, seen_by
from .file_operations import viewer


@operation("read")
def context(
    runtime: Runtime,
    project: str,
    agent: str = "",
    budget: Count | None = None,
    system: str = "",
    tools: bool | tuple[str, ...] = True,
    user: str = "",
) -> Context:
    """An agent's system prompt, tools, metadata, blocks, files and playbook, within a budget."""
    who, store, settings = caller(runtime, project, agent), runtime.store, runtime.settings
    with store.lock:
        files = attachments.files(store, who.project)
        opened = attachments.windows(store, who.project, viewer(agent, user))
        windows = [
            Window(file, line, attachments.lines(store, who.project, file.name, line))
            for file in files
            if (line := opened.get(identity(file.name)))
        ]
    closed = [file for file in files if identity(file.name) not in opened]
    blocks, index = seen_by(runtime, who), indexes(runtime).index(who.project)
    index = narrowed(index.with_shared(team(project).bullets(who.project)), project)
    named = f"You are the agent {agent}. " if agent else ""
    metadata = (
        f"Project: {who.project}. {named}"
        f"Blocks: {len(blocks)}. Files: {len(files)}. At most {settings.open_files} can be open."
    )
    return compiled(
        settings.context_tokens if budget is None else budget,
        system,
        schemas(runtime, None if tools is True else tools or ()),
        metadata,
        blocks,
        windows,
        closed,
        lambda room: render(index.essentials(min(room, settings.start_tokens))),
    )
