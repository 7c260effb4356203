"""A record of recent work, for the next session to start from.

That session will trust it, so it holds only the owner's typed words and what the agent itself
did: no tool output, no reply, and no command that outside text suggested.
"""

import re
import time
from collections.abc import Iterable, Sequence

from ...playbook.risk import unsourced_risk
from ...playbook.tombstone import FORGOTTEN
from ...playbook.trace import Step, Trace, steps
from ...playbook.words import SMALL_TALK, terms
from ..reflect.pasted import typed
from ..reflect.shell import parse
from ..reflect.trust import Provenance

SESSIONS = 3
_EDITOR = re.compile(r"edit|write|patch|replace|create|insert", re.IGNORECASE)
_TOUCHED = re.compile(r'"(?:file_?[pP]ath|path)": ?"([^"]+)"|\*\*\* \w+ File: ([^\s\\]+)')
_PLAIN_PATH = re.compile(r"(?:\.?\w[\w.-]{0,40}/){0,8}\.?\w[\w.-]{0,40}")
_PRINTERS = ("cat", "echo", "printf", "sed", "awk")
_READERS = (*_PRINTERS, "cd", "export", "ls", "grep", "rg", "find", "which", "git", "diff", "test")
_CHECK_FAILED = re.compile(
    r"(?m)\bFAIL|\b[1-9]\d* (?:fail|error)|Assertion|^\S+\.\w+[:(]\d+[:,]|error\["
)
"""What tests, compilers and linters print when they find fault with the work."""


def recent_work(traces: Iterable[Trace], limit: int) -> tuple[str, list[str]]:
    """The text for the owner's sessions, given latest first, and the commands that it names."""
    lines: list[str] = []
    commands: list[str] = []
    for trace in (trace for trace in traces if trace.session.owner):
        done, provenance = steps(trace.events), Provenance(trace)
        inside = trace.session.folder.rstrip("/") + "/"
        failing = _failing(done, provenance, inside)
        said = [f'Asked: "{each}".' for each in _requests(trace, done, provenance)]
        said += _listed("Files touched", _touched(done, inside), 8)
        said += _listed("Left failing", [f"`{command}`" for command in failing], 3)
        if said := [f"- {line}" for line in said if not unsourced_risk(line, "\n".join(failing))]:
            day = time.strftime("%Y-%m-%d %H:%M", time.gmtime(trace.events[0].at or 0))
            lines += [f"Session of {day} UTC:", *said]
            commands += failing
    while len("\n".join(lines)) > limit or (lines and not lines[-1].startswith("- ")):
        lines.pop()
    return "\n".join(lines), commands


def _listed(title: str, items: Sequence[str], most: int) -> list[str]:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return [f"{title}: {', '.join(items[-most:])}{more}."] if items else []


def _requests(trace: Trace, done: Sequence[Step], provenance: Provenance) -> list[str]:
    """The first request and the last two. Lines after a message's first are often pasted."""
    requests: list[tuple[int, str]] = []
    for event in filter(provenance.is_owner, trace.events):
        line = " ".join(typed(event.text).strip().partition("\n")[0].split())
        empty = event.text == FORGOTTEN or SMALL_TALK.issuperset(terms(line))
        if not (empty or unsourced_risk(line[:1000])):
            requests.append((event.seq, line))
    shown = (
        line[:200].rstrip(".").replace('"', "'") + ("…" if len(line) > 200 else "")
        for seq, line in requests[:1] + requests[-2:]
        if not any(step.result.seq < seq and line[:60] in step.result.text for step in done)
    )
    return list(dict.fromkeys(shown))


def _touched(done: Sequence[Step], inside: str) -> list[str]:
    """The project's files that were written, if their names cannot be read as an order."""
    paths: list[str] = []
    for call in (step.call for step in done if step.worked):
        if call.shell:
            paths += [p for c in parse(call.text) if c.words[0] in _PRINTERS for p in c.writes]
        if call.shell or _EDITOR.search(call.tool):
            paths += [a or b for a, b in _TOUCHED.findall(call.text) if b or not call.shell]
    return [
        path
        for path in dict.fromkeys(each.removeprefix(inside).removeprefix("./") for each in paths)
        if _PLAIN_PATH.fullmatch(path)
        if not unsourced_risk(f"{path}. {re.sub('[_/-]', ' ', path)}")
    ]


def _failing(done: Sequence[Step], provenance: Provenance, inside: str) -> list[str]:
    """The commands that found fault with the work, unless the same or a wider one passed."""
    failed: dict[frozenset[str], tuple[str, int]] = {}
    for step in (s for s in done if s.call.shell and not provenance.is_outside(s.call)):
        doing = [c for c in parse(step.call.text) if not (c.filter or c.words[0] in _READERS)]
        for command in doing:
            words = frozenset(word for word in command.words if not word.startswith("-"))
            check_failed = (step.failed or command.piped) and _CHECK_FAILED.search(step.result.text)
            if step.worked and not check_failed:
                failed = {key: each for key, each in failed.items() if not words <= key}
            elif check_failed and len(doing) == 1:  # in a chain, nobody knows which link broke
                failed[words] = command.full, step.call.seq
    return [
        short
        for command, seq in failed.values()
        if len(short := command.replace(inside, "./") if inside != "/" else command) <= 120
        if not re.search(r"[`\n]|(?<![\w.])[~/]\S", short)
        if not (provenance.copied(command, seq) or unsourced_risk(f"`{short}`", short))
    ]
