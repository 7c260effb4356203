"""`report`."""

import re
import shlex
import shutil
import textwrap
import time
from datetime import datetime

import click

from .command import json_option, project_option, sleeptime
from .output import Data, count, plain, report, when
from .perform import perform

FAILURES, OTHERS = 5, 3
"""How many entries fit on one screen: of failures, and of each other list."""

_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_VERDICTS = {"unclear": "no clear change", "too few": "too few to judge"}


def _moment(_context: click.Context, _option: click.Parameter, given: str | None) -> float:
    if given is None:
        return 0.0
    if span := re.fullmatch(r"(\d{1,9})([hdw])", given):
        return max(0.0, time.time() - int(span[1]) * _SECONDS[span[2]])
    try:
        moment = datetime.fromisoformat(given).timestamp()
    except (ValueError, OverflowError):
        raise click.BadParameter("Give a date such as 2026-03-01, or 12h, 7d or 4w.") from None
    if moment > time.time():
        raise click.BadParameter(f"{given} is in the future.")
    return max(0.0, moment)


@sleeptime.command("report")
@click.option("--since", metavar="WHEN", callback=_moment, help="An ISO date, or 12h, 7d or 4w.")
@project_option("Only this project: a folder or a name.")
@json_option
def report_(since: float, project: str, as_json: bool) -> None:
    """Show what keeps going wrong, whether the lessons help, and what waits for you."""
    report(perform("report", project=project, since=since), as_json, tell)


def tell(found: Data) -> None:
    """Print the whole report."""
    parts = [
        [_heading(found)],
        _failures(found, FAILURES) or (["No failure keeps coming."] if found["sessions"] else []),
        _requests(found),
        still_broken(found),
        _effects(found),
        [_changes(found), *_waiting(found)],
    ]
    click.echo("\n\n".join("\n".join(lines) for lines in parts if lines))


def tell_top(found: Data) -> None:
    """Print its top lines, if there is anything in them."""
    lines = [*_failures(found, OTHERS), *_waiting(found)]
    if lines:
        click.echo("\n".join(["", *lines, "`sleeptime report` has the rest."]))


def _heading(found: Data) -> str:
    since = f" since {when(found['since'])[:16]}" if found["since"] else ""
    if not found["sessions"]:
        return (
            f"No sessions have been read{since}. `sleeptime learn [PATH]` reads agents' logs, "
            "and `sleeptime setup` keeps that going."
        )
    names = found["projects"]
    return _fit(
        f"{names[0] if len(names) == 1 else count(len(names), 'project')}{since}: "
        f"{count(found['sessions'], 'session')}, {count(found['tool_calls'], 'tool call')}, "
        f"{found['failed_calls']:,} failed.",
        lines=2,
    )


def _failures(found: Data, most: int) -> list[str]:
    lines = _title("Failures that keep coming", found["recurring"], most)
    for each in found["recurring"][:most]:
        cost = f"{count(each['calls'], 'call')}, {count(each['sessions'], 'session')}"
        last = f", last {when(each['last'])[:10]}" if each["last"] else ""
        command = "".join(f"`{name}`: " for name in each["commands"][:1])
        lesson = _lesson(each) if each["bullet"] else ""
        lines += [
            _fit(f"{cost}{last}{_where(found, each)}: {command}{each['error']}", 2),
            _fit(lesson, 6, lines=2) if each["cured"] else _fit(f"No cure known. {lesson}", 6),
        ]
    return lines


def _requests(found: Data) -> list[str]:
    return _title("What you keep having to say", found["requests"], OTHERS) + [
        _fit(f"{count(each['sessions'], 'session')}{_where(found, each)}: {_lesson(each)}", 2)
        for each in found["requests"][:OTHERS]
    ]


def still_broken(found: Data) -> list[str]:
    """The lessons that agents were given and did not follow, each with a guard to set."""
    broken = sorted((e for e in found["effects"] if e["broken"]), key=lambda e: -e["broken"])
    lines = _title("Given, and still broken", broken, OTHERS)
    for each in broken[:OTHERS]:
        told = f"{each['broken']:,} of {count(each['told'], 'session')} told"
        lines.append(_fit(f"{told}: {_lesson(each)}", 2))
        if each["bullet"] not in found["guarded"]:
            words = shlex.quote(plain(each["avoid"])) if each["avoid"] else "WORDS --remind"
            lines.append(f"      To stop it: sleeptime guard {each['bullet']} --command {words}")
    return lines


def _effects(found: Data) -> list[str]:
    rated = [each for each in found["effects"] if each["before"]]
    if not found["effects"] and any(each["bullet"] for each in found["recurring"]):
        return ["No log shows an agent being given these lessons yet: see `sleeptime connect`."]
    return _title("Sessions with the failure, before and since its lesson", rated, OTHERS) + [
        _fit(
            f"{_rate(each['before'])}, then {_rate(each['since'])}, "
            f"{_VERDICTS.get(each['verdict'], each['verdict'])}: {_lesson(each)}",
            2,
        )
        for each in rated[:OTHERS]
    ]


def _changes(found: Data) -> str:
    dollars = f" (${found['dollars']:,.2f})" if found["dollars"] else ""
    return (
        f"Learned {count(len(found['learned']), 'lesson')}, retired {len(found['retired']):,}, "
        f"and spent {count(found['tokens'], 'model token')}{dollars}."
    )


def _waiting(found: Data) -> list[str]:
    sizes = {"lesson": found["waiting"] - found["conflicts"], "conflict": found["conflicts"]}
    said = " and ".join(count(number, noun) for noun, number in sizes.items() if number)
    return [f"`sleeptime review` has {said} for you to decide."] if said else []


def _title(text: str, entries: list[Data], most: int) -> list[str]:
    more = f" (top {most} of {len(entries):,})" if len(entries) > most else ""
    return [click.style(text, bold=True) + more] if entries else []


def _where(found: Data, entry: Data) -> str:
    """The project's short name, where there are several."""
    several = entry["project"] and len(found["projects"]) > 1
    return f" in {entry['project'].rpartition('/')[2]}" if several else ""


def _lesson(entry: Data) -> str:
    status = entry.get("status", "active")
    unusual = "" if status == "active" else f" ({status})"
    return f"[{entry['bullet']}]{unusual} {entry['lesson']}"


def _rate(rate: Data) -> str:
    share = f" ({rate['hit'] / rate['sessions']:.0%})" if rate["sessions"] else ""
    return f"{rate['hit']:,} of {rate['sessions']:,}{share}"


def _fit(text: str, indent: int = 0, lines: int = 1) -> str:
    """Text from a log, cut to some lines of the terminal."""
    width = max(60, shutil.get_terminal_size((120, 0)).columns) - indent
    # A progress bar leaves long runs of backspaces.
    text = " ".join(re.sub("\ufffd+", "\ufffd", plain(text)).split())
    if lines == 1:
        kept = [text if len(text) <= width else f"{text[: width - 1]}…"]
    else:
        kept = textwrap.wrap(text, width, max_lines=lines, placeholder="…", break_on_hyphens=False)
    return "\n".join(" " * indent + line for line in kept)
