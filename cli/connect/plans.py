"""What `connect` and `disconnect` would do, to be shown first and then done as a whole."""

import json
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import click

from ...adapters.adapter import installed
from ...client.wire import RefusedError
from ...daemon.publish import managed_files
from ...daemon.publish.atomic_write import read, staged
from ...playbook.errors import UserError
from ..output import plain
from ..perform import perform
from . import wiring
from .agents import known
from .settings_file import Document, dotted

APPROVE = "Start `codex` and approve them when it says that hooks need review."
_CODEX_LIMIT = 32 << 10
START_DAEMON = "To keep learning, start the daemon: `sleeptime service install`."
_LOGS = "Logs that sleeptime follows"
_GLOBAL = "the global bullets alone, since agents read this file in every project"


@dataclass
class Plan:
    """Files to write and operations to perform."""

    changes: dict[str, list[str]] = field(default_factory=dict[str, list[str]])
    notes: list[str] = field(default_factory=list[str])
    edits: dict[Path, tuple[bytes, bytes]] = field(default_factory=dict[Path, tuple[bytes, bytes]])
    steps: list[Callable[[], object]] = field(default_factory=list[Callable[[], object]])
    new_mode: int = 0o600

    def edit(self, documents: Iterable[Document]) -> None:
        """Add edited files. Only our values are shown: their neighbours may be secrets."""
        for document in documents:
            if document.changes:
                self.edits[document.path] = document.original, document.content()
                self.changes[str(document.path)] = [
                    f"- {dotted(keys)}"
                    if value is None
                    else f"+ {dotted(keys)} = {json.dumps(value, ensure_ascii=False)}"
                    for keys, value in document.changes
                ]

    def show(self, err: bool = False) -> None:
        """Print what would change."""
        for target, lines in self.changes.items():
            click.echo(click.style(plain(target), bold=True), err=err)
            click.echo(plain("\n".join(f"  {line}" for line in lines)), err=err)

    def apply(self) -> None:
        """Do it all, or else nothing."""
        with staged(self.edits, self.new_mode):
            for step in self.steps:
                step()


def connect(name: str) -> Plan:
    """Install an agent's hooks and the MCP server, and attach its logs."""
    agent, plan = known()[name], Plan()
    documents = wiring.wire(agent)
    plan.edit(documents)
    if agent.plugin and (old := read(agent.plugin)) != (new := wiring.plugin()):
        plan.edits[agent.plugin] = old, new
        plan.changes[str(agent.plugin)] = ["+ the plugin that runs these hooks"]
    if name == "codex" and wiring.unapproved(*documents):
        plan.notes.append(f"Codex skips these hooks until you approve them. {APPROVE}")
    elif plan.edits:
        plan.notes.append(f"{agent.title} takes this up in its next session.")
    if url := os.environ.get("SLEEPTIME_URL"):
        plan.notes.append(f"The hooks ask {url}. Start {agent.title} with SLEEPTIME_TOKEN set.")
        return plan
    status, logs = perform("status"), log_folders(name)
    attached = {source["path"] for source in status["sources"] if source["attached"]}
    if new := [path for path in logs if path not in attached]:
        plan.changes[_LOGS] = [f"+ {path}" for path in new]
        plan.steps.append(partial(perform, "attach", paths=new))
        if not attached and any(source["path"] not in logs for source in status["sources"]):
            plan.notes.append("Only attached logs are followed now. `sleeptime attach` adds more.")
    if not status["daemon"]:
        plan.notes.append(START_DAEMON)
    return plan


def disconnect(name: str) -> Plan:
    """Remove an agent's hooks and the MCP server, and detach its logs."""
    agent, plan = known()[name], Plan()
    plan.edit(wiring.unwire(agent))
    if agent.plugin and agent.plugin.exists():
        plan.changes[str(agent.plugin)] = ["- the plugin"]
        plan.steps.append(agent.plugin.unlink)
    try:
        attached = {each["path"] for each in perform("status")["sources"] if each["attached"]}
    except (UserError, RefusedError) as error:  # a broken sleeptime must still come out of an agent
        plan.notes.append(f"The logs stay attached. {error}")
        return plan
    if gone := [path for path in log_folders(name) if path in attached]:
        plan.changes[_LOGS] = [f"- {path}" for path in gone]
        plan.steps.append(partial(perform, "detach", paths=gone))
    return plan


def manage(file: str, project: str) -> Plan:
    """Put a section in a file, and have it kept current."""
    path, plan = Path(os.path.realpath(file)), Plan(new_mode=0o644)
    kept = _managed().get(str(path))
    project = project or (_project_of(Path(os.path.abspath(file))) if kept is None else kept)
    old, text = read(path), perform("section", project=project, path=str(path))
    new = managed_files.with_section(path, old, text)
    if new != old or kept != project:
        lines = [managed_files.BEGIN, *text.splitlines(), managed_files.END]
        plan.changes[str(path)] = [f"+ {line}" for line in lines]
        plan.edits[path] = old, new
        plan.steps.append(partial(perform, "manage", path=str(path), project=project))
        if path.name.startswith("AGENTS") and len(new) > _CODEX_LIMIT:
            plan.notes.append("Codex reads only the first 32 KiB. Keep the section within them.")
        plan.notes.append(f"It follows {f'the playbook of {project}' if project else _GLOBAL}.")
    return plan


def release(file: str) -> Plan:
    """Take the section out of a file, and stop keeping it."""
    path, plan = Path(os.path.realpath(file)), Plan()
    old = read(path)
    if (new := managed_files.without_section(path, old)) != old:
        plan.edits[path] = old, new
    if plan.edits or str(path) in _managed():
        plan.changes[str(path)] = ["- the sleeptime section"]
        plan.steps.append(partial(perform, "manage", path=str(path)))
    return plan


def log_folders(name: str) -> list[str]:
    """Where an agent keeps its logs."""
    adapter = installed().get(name)
    return [os.path.realpath(folder) for folder in adapter.places()] if adapter else []


def _managed() -> dict[str, str]:
    return {each["path"]: each["project"] for each in perform("managed_files")}


def _project_of(file: Path) -> str:
    """The folder whose agents read a file, or none if those of every project do."""
    folder = file.parent.parent if file.parent.name == "rules" else file.parent
    homes = [Path.home(), *(agent.folder for agent in known().values())]
    if folder.name.startswith(".") and folder not in homes and not (folder / ".git").exists():
        folder = folder.parent
    return "" if folder.resolve() in map(Path.resolve, homes) else str(folder.resolve())
