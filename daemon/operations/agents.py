"""What agents' hooks call, and the files that are kept for agents."""

from ...store import deliveries
from ..delivery import managed
from ..delivery.hook import Advice, Moment, advise
from ..delivery.managed import Managed
from ..memory import Memory
from . import operation


@operation("read")
def hook(
    memory: Memory,
    moment: Moment,
    project: str,
    text: str = "",
    told: tuple[str, ...] = (),
    agent: str = "",
) -> Advice:
    """The context to add at a session's start, for a prompt, or for a failed call's output.

    `told` names the bullets that the agent has already.
    """
    return advise(
        moment,
        text,
        project,
        told,
        agent,
        folder=memory.folder,
        places=memory.places,
        shelf=memory.shelf,
        chosen=memory.settings,
    )


@operation("admin")
def section(memory: Memory, project: str = "") -> str:
    """What a project's managed file holds between its marks."""
    return managed.section(memory, project)


@operation("admin")
def manage(memory: Memory, path: str, project: str | None = None) -> None:
    """Keep the section in a file current or, with no project, stop."""
    managed.keep(memory.store, path, project)


@operation("admin")
def managed_files(memory: Memory) -> list[Managed]:
    """Bring the managed files up to date, and say how that went."""
    return managed.rewrite(memory)


@operation("admin")
def last_deliveries(memory: Memory) -> dict[str, float]:
    """When each agent's logs last showed a bullet reaching it."""
    return deliveries.latest(memory.store)
