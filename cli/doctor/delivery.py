"""The links from playbook to agent."""

import os
import shlex
import subprocess
from collections.abc import Iterator, Mapping

from ...client import route, wire
from ...playbook.errors import UserError
from ..connect import wiring
from ..connect.agents import Agent, known
from ..connect.plans import APPROVE, log_folders
from ..connect.settings_file import Document
from ..hook import delivered
from ..output import Data, ago, count
from ..perform import perform
from .finding import Finding


def agents(status: Data | None, served_otherwise: bool) -> Iterator[Finding]:
    """How each agent on this machine is wired. One that the user has left out is no fault."""
    idle: list[Agent] = []
    for agent in known().values():
        try:
            hooks, servers = agent.documents()
            if wiring.hooks_in(hooks) or wiring.server_in(servers, agent):
                served_otherwise = True
                faults = list(_faults(agent, hooks, servers, status))
                yield from faults or [Finding(agent.name, "ok", f"Hooked in {hooks.path}.")]
            elif agent.folder.is_dir():
                idle.append(agent)
        except UserError as error:
            served_otherwise = True
            fix = f"Then `sleeptime connect {agent.name}`."
            yield Finding(agent.name, "broken", str(error), fix)
    for agent in idle:
        verdict = "warning" if served_otherwise else "broken"
        fix = f"`sleeptime connect {agent.name}`."
        yield Finding(agent.name, verdict, f"{agent.title} has no sleeptime hooks.", fix)
    if not idle and not served_otherwise:
        yield Finding("agents", "warning", "No agent is connected.", "`sleeptime connect AGENT`.")


def _faults(
    agent: Agent, hooks: Document, servers: Document, status: Data | None
) -> Iterator[Finding]:
    def broken(detail: str, fix: str = f"`sleeptime connect {agent.name}`.") -> Finding:
        return Finding(agent.name, "broken", detail, fix)

    ours = wiring.hooks_in(hooks)
    if missing := [event for event in agent.events if event not in {each.event for each in ours}]:
        yield broken(f"{hooks.path} lacks the hook for {', '.join(missing)}.")
    if agent.plugin and not agent.plugin.is_file():
        yield broken(f"The plugin {agent.plugin}, which runs the hooks, is missing.")
    for program in {each.program for each in ours}:
        if not _runs(program):
            yield broken(f"The hook {program} does not run.")
    if other := [each.variables for each in ours if each.variables != wiring.variables()]:
        given = " ".join(f"{name}={value}" for name, value in other[0].items()) or "no variables"
        yield broken(f"The hooks run with {given}, so they may ask another playbook than this one.")
    if switch := _switched_off(hooks, servers):
        yield broken(f"Hooks are switched off by {switch}.", "Remove that setting.")
    if agent.name == "codex" and (skipped := wiring.unapproved(hooks, servers)):
        yield broken(f"Codex skips the hooks that are not approved: {', '.join(skipped)}.", APPROVE)
    if (server := wiring.server_in(servers, agent)) and not _runs(server, "--version"):
        yield broken(f"The MCP server {server} does not run.")
    if servers.get(agent.servers_key, wiring.SERVER) is None:
        yield broken(f"{servers.path} lacks the MCP server.")._replace(state="warning")
    if status:
        followed = [f"{source['path'].rstrip('/')}/" for source in status["sources"]]
        if not any(f"{logs}/".startswith(tuple(followed)) for logs in log_folders(agent.name)):
            yield broken(f"The logs of {agent.title} are not followed.")


def _runs(*command: str) -> bool:
    try:
        return not subprocess.run(command, input=b"{}", capture_output=True, timeout=20).returncode
    except (OSError, subprocess.TimeoutExpired):
        return False


def _switched_off(hooks: Document, servers: Document) -> str:
    """The agent's own setting that keeps our hooks from running."""
    disabled = str(hooks.get("hooksConfig", "disabled"))
    switches = {
        f"`disableAllHooks` in {hooks.path}": hooks.get("disableAllHooks"),
        f"`hooksConfig.enabled` in {hooks.path}": hooks.get("hooksConfig", "enabled") is False,
        f"`hooksConfig.disabled` in {hooks.path}": wiring.HOOK in disabled,
        f"`features.hooks` in {servers.path}": servers.get("features", "hooks") is False,
    }
    return next((name for name, off in switches.items() if off), "")


def team_playbook() -> Iterator[Finding]:
    """Whether agents get all of the current checkout's team playbook, if it has one."""
    try:
        found = perform("shared", folder=os.getcwd())
    except (UserError, wire.RefusedError):  # an excluded project
        return
    if found["notice"]:
        yield Finding("share", "broken" if found["problem"] else "warning", found["notice"])
    elif found["path"]:
        yield Finding("share", "ok", f"Agents get the items of {found['path']}.")


def files(managed: list[Data]) -> Iterator[Finding]:
    """Whether the managed files are current."""
    for file in managed:
        path, problem = shlex.quote(file["path"]), file["problem"]
        fix = f"`sleeptime connect --file {path}`, or `disconnect` to stop keeping it."
        if "Read-only file system" in problem:
            fix = (
                "The service's sandbox forbids it. Run `sleeptime service install --system` again."
            )
        if problem:
            yield Finding("file", "broken", problem, fix)
        else:
            yield Finding("file", "ok", f"{file['path']} is current.")


def stranded(projects: list[Data], most: int = 5) -> Iterator[Finding]:
    """The playbooks that their folders no longer lead to. Those with a known fix come first."""
    lost = [each for each in projects if each["stranded"]]
    for each in sorted(lost, key=lambda each: (not each["successor"], -each["bullets"]))[:most]:
        names = shlex.join([each["name"], each["successor"] or "NEW_FOLDER"])
        detail = f"{each['name']} is stranded with {count(each['bullets'], 'bullet')}: "
        fix = f"If the work goes on there, `sleeptime project merge {names}`."
        yield Finding("project", "warning", f"{detail}{each['stranded']}.", fix)
    if len(lost) > most:
        detail = f"{len(lost) - most:,} more are stranded."
        yield Finding("project", "warning", detail, "`sleeptime project list` shows them.")


def deliveries(latest: Mapping[str, float]) -> Finding:
    """When a log last showed a bullet reaching a model: only the log proves it."""
    if latest:
        times = ", ".join(f"{agent or 'other'} {ago(at)}" for agent, at in sorted(latest.items()))
        return Finding("delivery", "ok", f"Last seen in the logs: {times}.")
    if answered := delivered.last_time():
        detail = f"The hook gave bullets {ago(answered)}, but no log that was read shows them."
        return Finding("delivery", "warning", detail, "`sleeptime learn`, then look again.")
    fix = "Start a connected agent in a project that has bullets."
    return Finding("delivery", "warning", "No bullet has reached an agent yet.", fix)


def remote(url: str) -> Finding:
    """Whether the daemon on another machine answers, and takes our token."""
    try:
        route.ask("recall", {}, timeout=5)
    except (OSError, wire.RefusedError) as error:
        return Finding("remote", "broken", str(error), "Check SLEEPTIME_URL and SLEEPTIME_TOKEN.")
    return Finding("remote", "ok", f"{url} answers.")
