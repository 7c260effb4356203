"""The links from logs to playbook."""

import os
import re
from collections.abc import Iterator

from ...client import wire
from ...client.places import config, state
from ...daemon.process import service
from ...daemon.publish import managed_files
from ...daemon.settings import Settings
from ..output import Data, ago, count
from .finding import Finding

TIMEOUT_SECONDS = 20
_CHECKED_ELSEWHERE = ("consult", managed_files.JOB)
_LOSS = re.compile("format may have changed|broke the|cannot be read|cannot read it|raised")
"""The reasons for skipping a file that mean that an agent's sessions are being lost."""


def daemon() -> tuple[Finding, bool]:
    """Whether a daemon answers, and whether the store can be asked at all."""
    units = service.installed()
    scope = "sudo systemctl" if units and "@" in units[0] else "systemctl --user"
    restart = f"`{scope} restart {units[0]}`" if units else "Stop it, and `sleeptime run` again"
    try:
        wire.call("last_deliveries", {}, timeout=TIMEOUT_SECONDS)
    except wire.DaemonDownError:
        if units:
            fix = f"{restart}. `{scope} status {units[0]}` shows why it stopped."
            return Finding("daemon", "broken", f"{units[0]} is installed, but is down.", fix), True
        detail = "It is not running, so only `sleeptime learn` learns, and hooks are slower."
        fix = "`sleeptime service install`, or `sleeptime run` in a terminal."
        return Finding("daemon", "broken", detail, fix), True
    except (OSError, wire.RefusedError) as error:
        detail = f"It does not answer as it should: {str(error).rstrip('.')}."
        return Finding("daemon", "broken", detail, f"{restart}."), False
    if units:
        return Finding("daemon", "ok", f"It answers, and {units[0]} is installed."), True
    detail = "It answers, but no service starts it again after a restart."
    return Finding("daemon", "warning", detail, "`sleeptime service install`."), True


def sources(status: Data) -> Iterator[Finding]:
    """Whether there are logs, and whether they can be read."""
    paths = [source["path"] for source in status["sources"]]
    there = [path for path in paths if os.path.exists(path)]
    fix = "`sleeptime connect AGENT`, or `sleeptime attach PATH`."
    if not paths:
        # Runs can also arrive over HTTP, or by `learn PATH`.
        verdict = "warning" if status["sessions"] else "broken"
        yield Finding("sources", verdict, "No logs are followed.", fix)
    for path in paths:
        if path in there and os.access(path, os.R_OK):
            yield Finding("sources", "ok", path)
        elif path in there:
            yield Finding("sources", "broken", f"{path} cannot be read.", "Allow yourself to.")
        elif not _beside_another(path, there):
            fix = f"Run the agent once, or `sleeptime detach {path}` if it has moved."
            yield Finding("sources", "warning", f"{path} does not exist yet.", fix)


def formats(status: Data) -> Iterator[Finding]:
    """Whether the logs yield sessions."""
    files = [each for each in status["skipped"] if os.path.isfile(each["path"])]
    files = [each for each in files if "excluded" not in each["reason"]]
    lost = [each for each in files if _LOSS.search(each["reason"]) or not status["sessions"]]
    if shown := lost or files:
        first = f"{shown[0]['path']}: {shown[0]['reason']}"
        detail = f"{count(len(shown), 'file')} not read in full, such as {first}."
        fix = "`sleeptime status` lists them. Upgrade sleeptime if an agent's format has changed."
        yield Finding("formats", "broken" if lost else "warning", detail, fix)
    elif status["sessions"]:
        read = f"{count(status['sessions'], 'session')} with {count(status['tool_calls'], 'call')}"
        yield Finding("formats", "ok", f"Read {read}.")
    else:
        fix = "Run an agent once, then `sleeptime learn`."
        yield Finding("formats", "warning", "No session has been read yet.", fix)


def jobs(status: Data) -> Iterator[Finding]:
    """Whether each job's last run succeeded."""
    ran = {name: job for name, job in status["jobs"].items() if name not in _CHECKED_ELSEWHERE}
    for name, job in ran.items():
        if job["problem"]:
            detail = f"{name} fails (last success {ago(job['succeeded'])}): {job['problem']}"
            yield Finding("jobs", "broken", detail, "Remove that cause, then `sleeptime learn`.")
    if not any(job["problem"] for job in ran.values()):
        yield Finding("jobs", "ok", "None is failing.")


def model(status: Data) -> Iterator[Finding]:
    """How the language model and its budget are doing. No call is made."""
    if not (named := status["model"]):
        yield Finding("model", "ok", "None is named: the built-in Reflector works alone.")
        return
    spent, allowed = named["today"]["tokens"], named["daily_tokens"]
    unaffordable = [problem for problem in named["problems"] if "budget" in problem]
    for problem in named["problems"]:
        if problem in unaffordable:
            continue
        if "wait for your yes" in problem:
            yield Finding("model", "warning", problem, "`sleeptime learn --yes`.")
        else:
            fix = "Check `model`, `api_base` and the key, then `sleeptime learn --retry`."
            yield Finding("model", "broken", problem, fix)
    if named["problems"] == unaffordable:
        calls = count(named["today"]["calls"], "call")
        yield Finding("model", "ok", f"{named['name']}: {calls} today.")
    detail = f"{spent:,} of {allowed:,} tokens spent today."
    if unaffordable or spent >= allowed:
        fix = f"Wait for midnight UTC, or raise `daily_tokens` in {config('config.toml')}."
        yield Finding("budget", "broken", " ".join([detail, *unaffordable]), fix)
    else:
        yield Finding("budget", "ok", detail)


def embeddings(chosen: Settings) -> Iterator[Finding]:
    """Whether the small local models that the settings call for are on this machine."""
    from ...jobs import embeddings
    from ...jobs.compact import judge

    refines = chosen.refine != "manual"
    wanted = [
        (embeddings.MODEL, chosen.meaning or refines, "embed"),
        (judge.MODEL, refines, "compact"),
    ]
    for name, needed, command in wanted:
        if needed and embeddings.downloaded(name):
            yield Finding("embeddings", "ok", name)
        elif needed:
            fix = f"`sleeptime {command}`, while online, downloads it once there is work for it."
            yield Finding("embeddings", "warning", f"{name} is not downloaded yet.", fix)


def playbook(status: Data) -> Finding:
    """Whether there is anything to deliver."""
    if status["bullets"]:
        return Finding("playbook", "ok", f"{count(status['bullets'], 'active bullet')}.")
    detail = f"No active bullet yet in {state()}: a lesson takes two sessions."
    return Finding("playbook", "warning", detail, "Keep working, or `sleeptime add TEXT`.")


def _beside_another(path: str, there: list[str]) -> bool:
    """Codex makes its second folder, for archived sessions, only when one is archived."""
    return os.path.basename(path) == "archived_sessions" and any(
        os.path.dirname(path) == os.path.dirname(other) for other in there
    )
