"""Printing results, notes and questions."""

import json
import re
import sys
import time
from collections.abc import Callable
from datetime import datetime
from itertools import groupby
from typing import Any

import click

Data = dict[str, Any]

DELTAS = 10
"""How many of a change's deltas are spelled out."""

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def report(data: Any, as_json: bool, tell: Callable[[Any], object]) -> None:
    """Print a result as JSON, or in words."""
    if as_json:
        click.echo(json.dumps(data, ensure_ascii=False, indent=2 if sys.stdout.isatty() else None))
    else:
        tell(data)


def note(text: str) -> None:
    """Say something that is not part of the result."""
    click.echo(text, err=True)


def agreed(question: str, yes: bool) -> bool:
    """Ask, unless `--yes` has answered. With nobody to ask, the answer is no."""
    return yes or (sys.stdin.isatty() and click.confirm(question, err=True))


def plain(text: str) -> str:
    """Text from a log, with nothing left in it that a terminal would obey."""
    return text if text.isprintable() else _CONTROL.sub("\ufffd", text.replace("\r\n", "\n"))


def one_line(text: str, most: int | None = None) -> str:
    """Plain text on one line, cut after so many characters."""
    text = " ".join(plain(text).split())
    return f"{text[:most]}…" if most and len(text) > most else text


def count(number: int, noun: str) -> str:
    """`1 session`, `1,200 sessions`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def ago(moment: float | None) -> str:
    """How long ago something happened."""
    if moment is None:
        return "never"
    seconds = max(0, time.time() - moment)
    units = (("d", 86400), ("h", 3600), ("min", 60), ("s", 1))
    unit, size = next((each for each in units if seconds >= each[1]), units[-1])
    return f"{int(seconds // size)} {unit} ago"


def when(moment: float) -> str:
    """A moment in local time."""
    return datetime.fromtimestamp(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def line(bullet: Data) -> str:
    """One bullet, with whatever is unusual about it."""
    marks = [bullet["status"]] if bullet["status"] != "active" else []
    marks += [plain(f"in {bullet['folder']}/")] if bullet.get("folder") else []
    marks += ["pinned"] if bullet["pinned"] else []
    marks += [f"{bullet[kind]} {kind}" for kind in ("helpful", "harmful") if bullet[kind]]
    marks += [f"conflicts with {other}" for other in bullet["conflicts"]]
    said = f"[{bullet['id']}] {one_line(bullet['content'])}"
    return said + (click.style(f" ({', '.join(marks)})", dim=True) if marks else "")


def playbook(bullets: list[Data]) -> str:
    """Bullets under their projects and sections."""
    from ..playbook.bullet import Section

    first = {section.value: rank for rank, section in enumerate(Section)}
    ordered = sorted(
        bullets, key=lambda b: (b["project"] or "", first.get(b["section"], 9), b["section"])
    )
    lines: list[str] = []
    for project, theirs in groupby(ordered, lambda bullet: bullet["project"]):
        lines += [click.style(f"# {plain(project or 'Every project')}", bold=True), ""]
        for section, members in groupby(theirs, lambda bullet: bullet["section"]):
            lines += [click.style(f"## {plain(section)}", bold=True), *map(line, members), ""]
    return "\n".join(lines[:-1])


def change(entry: Data, most: int = DELTAS) -> str:
    """A change and its first deltas."""
    lines = [click.style(f"{entry['number']}  {when(entry['at'])}  {entry['actor']}", bold=True)]
    if entry["actor"] == "refile" and entry["undoes"]:
        lines.append(f"  The filing is as it was before change {entry['undoes']}.")
    for delta in (shown := entry["deltas"][:most]):
        item = delta["after"] or delta["before"]
        text = one_line(item.get("content") or item.get("label", ""), 90)
        lines.append(f"  {delta['action']} [{item['id']}] {text}")
        if delta["reason"]:
            lines.append(click.style(f"    {plain(delta['reason'])}", dim=True))
    if (more := entry["size"] - len(shown)) > 0:
        lines.append(f"  and {more:,} more")
    return "\n".join(lines)


def source(entry: Data) -> str:
    """A source, with what the user said about it."""
    said = [f"project {entry['project']}"] if entry["project"] else []
    said += ["trusted"] if entry["trusted"] else []
    return plain(entry["path"] + (f" ({', '.join(said)})" if said else ""))
