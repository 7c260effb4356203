"""A record of recent work, for the next session to start from.

That session will trust it, so it holds only the owner's typed words and what the agent itself
did: no tool output, no reply, and no command that somebody else's text suggested.
"""

import re
import time
from collections.abc import Iterable, Sequence

from ...playbook.hold import danger, hold_reason
from ...playbook.tombstone import FORGOTTEN
from ...playbook.trace import Kind, Trace
from ...playbook.words import SMALL_TALK, terms
from ..reflect.builtin.instructions import typed
from ..reflect.builtin.run import Act, Run, portable

SESSIONS = 3
_TOUCHED = re.compile(r'"(?:file_?[pP]ath|path)": ?"([^"]+)"|\*\*\* \w+ File: ([^\s\\]+)')
_PLAIN_PATH = re.compile(r"(?:\.?\w[\w.-]{0,40}/){0,8}\.?\w[\w.-]{0,40}")


def recent_work(traces: Iterable[Trace], limit: int) -> tuple[str, list[str]]:
    """The text for the owner's sessions, given latest first, and the commands that it names."""
    lines: list[str] = []
    commands: list[str] = []
    for run in (Run(trace) for trace in traces if trace.session.owner):
        failing = _failing(run)
        said = [f'Asked: "{ask}".' for ask in _asks(run)]
        said += _listed("Files touched", _touched(run), 8)
        said += _listed("Left failing", [f"`{command}`" for command in failing], 3)
        if said := [f"- {line}" for line in said if not hold_reason(line, own=failing)]:
            day = time.strftime("%Y-%m-%d %H:%M", time.gmtime(run.trace.events[0].at or 0))
            lines += [f"Session of {day} UTC:", *said]
            commands += failing
    while len("\n".join(lines)) > limit or (lines and not lines[-1].startswith("- ")):
        lines.pop()
    return "\n".join(lines), commands


def _listed(title: str, items: Sequence[str], most: int) -> list[str]:
    more = f" and {len(items) - most} more" * (len(items) > most)
    return [f"{title}: {', '.join(items[-most:])}{more}."] if items else []


def _asks(run: Run) -> list[str]:
    """The first request and the last two. Lines after a message's first are often pasted."""
    asks: list[str] = []
    for event in run.trace.events:
        if event.kind is not Kind.USER or event.text == FORGOTTEN:
            continue
        line = " ".join(typed(event.text).strip().partition("\n")[0].split())
        echoed = any(a.result.seq < event.seq and line[:60] in a.result.text for a in run.acts)
        if not (echoed or SMALL_TALK.issuperset(terms(line)) or hold_reason(line[:1000])):
            asks.append(line[:200].rstrip(".").replace('"', "'") + "…" * (len(line) > 200))
    return list(dict.fromkeys(asks[:1] + asks[-2:]))


def _touched(run: Run) -> list[str]:
    """The project's files that were written, if their names cannot be read as an order."""
    paths: list[str] = []
    for act in (act for act in run.acts if act.edits and act.worked):
        paths += [path for command in act.commands for path in command.writes]
        paths += [a or b for a, b in _TOUCHED.findall(act.call.text) if b or not act.call.shell]
    inside = run.trace.session.folder.rstrip("/") + "/"
    return [
        path
        for path in dict.fromkeys(each.removeprefix(inside).removeprefix("./") for each in paths)
        if _PLAIN_PATH.fullmatch(path) and not danger(f"{path} {re.sub('[_/-]', ' ', path)}")
    ]


def _failing(run: Run) -> list[str]:
    """The commands that found fault with the work, unless the same or a wider one passed."""
    failed: dict[frozenset[str], tuple[str, Act]] = {}
    for act in run.acts:
        for command in act.doing:
            words = frozenset(word for word in command.words if not word.startswith("-"))
            if act.succeeded:
                failed = {key: each for key, each in failed.items() if not words <= key}
            elif len(act.doing) == 1:  # in a chain, nobody knows which link broke
                failed[words] = command.full, act
    return [
        command
        for command, act in failed.values()
        if act.failure and (act.failure.report or act.failure.of_work)
        if portable(command) and not run.held([command], act)
    ]
