"""`recall`, the hook's call and `embed`."""

from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.bullet import Bullet
from ...playbook.errors import UserError
from ...playbook.render import render
from ...store import deliveries
from .. import privacy
from ..operation import operation
from ..publish.index_cache import indexes
from ..publish.instruction_files import instructions
from ..publish.team_file import Team, team
from ..runtime import Runtime
from ..scope import narrowed
from ..settings import Count
from . import embed
from .hook import Advice, Moment, advise


@operation("read")
def hook(
    runtime: Runtime,
    moment: Moment,
    project: str,
    text: str = "",
    told: tuple[str, ...] = (),
    agent: str = "",
) -> Advice:
    """The context to add at a session's start, for a prompt, or for a failed call's output.

    `told` names the bullets that the agent has already.
    """
    try:
        chosen = runtime.valid_settings()
    except UserError:
        return Advice()  # the settings may exclude this project
    return advise(
        moment,
        text,
        project,
        told,
        agent,
        folder=runtime.folder,
        places=runtime.places,
        cache=indexes(runtime),
        chosen=chosen,
    )


@operation("admin")
def last_deliveries(runtime: Runtime) -> dict[str, float]:
    """When each agent's logs last showed a bullet reaching it."""
    return deliveries.latest(runtime.store)


@operation("admin")
def embed_(runtime: Runtime) -> int:
    """Get every active bullet ready for recall by meaning. Returns how many were waiting."""
    if not runtime.settings.meaning:
        raise UserError("Recall by meaning is off. Set `meaning = true` in the settings first.")
    return embed.prepare(runtime)


class Recalled(Struct, frozen=True):
    """What an agent gets."""

    project: str | None
    bullets: list[Bullet]
    text: str
    notice: str = ""
    """What the user has to do about the team's playbook."""


@operation("read", tool="reads")
def recall(
    runtime: Runtime,
    query: Annotated[str, Meta(description="The task, or the text of an error.")] = "",
    project: str = "",
    budget: Annotated[Count, Meta(description="The most tokens to return.")] | None = None,
) -> Recalled:
    """The lessons that bear on a task or an error. With no query, a project's essentials."""
    name = runtime.project(project) if project else None
    excluded = privacy.excluded(runtime).covers(name or "", project)
    shared, settings = Team() if excluded else team(project), runtime.settings
    index = narrowed(indexes(runtime).index(name).with_shared(shared.bullets(name)), project)
    said = instructions(project)
    if excluded:
        found = []
    elif query.strip():
        found = index.relevant(
            query, settings.prompt_tokens if budget is None else budget, said=said
        )
    else:
        found = index.essentials(settings.start_tokens if budget is None else budget, said=said)
    return Recalled(name, found, render(found), shared.notice())
