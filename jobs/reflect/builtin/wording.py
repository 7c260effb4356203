"""Lessons as sentences. Each says only what the project's sessions showed."""

import re
from collections.abc import Sequence

from ....playbook.redact import may_be_secret
from ....playbook.risk import risk
from ....playbook.signature import BLANK, mask
from .causes import NO_PROGRAM, TOO_LONG, without
from .contrast import always_fails
from .cures import LOGIN, Cure
from .groups import STATED_RULE, Group

LONGEST_QUOTE = 300

_CURES = {
    "use": "If `{old}` fails{error}, use `{new}`.",
    "drop": "Do not pass `{old}` to {failing}; it can fail{error}.",
    "unwrap": "Do not put `{old}` before `{new}`; it fails{error}.",
    "value": "With {failing}, use `{new}`, not `{old}`; that fails{error}.",
    "pass": "If {failing} fails{error}, pass `{new}`.",
    "set": "If {failing} fails{error}, set `{new}`.",
    "step": "If {failing} fails{error}, run `{new}` first.",
    "cd": "If {failing} fails{error}, run it from `{new}/`.",
    "quote": "This shell aborts a command{error} when an unquoted glob matches nothing. "
    "Quote patterns, or use `find`.",
    "go back": "The shell stays in `{old}/` after a `cd`, and paths from the top folder then "
    "fail{error}. Go back first, or use absolute paths.",
}
_ALWAYS = {
    "use": "Use `{new}`, not `{old}`; that fails{error}.",
    "drop": "Do not pass `{old}` to {failing}; it fails{error}.",
    "pass": "Pass `{new}` to {failing}; otherwise it fails{error}.",
    "set": "Set `{new}` when you run {failing}; otherwise it fails{error}.",
}
"""For a form of a command that fails in most of the sessions that try it."""


def with_cure(group: Group, cure: Cure) -> str:
    """A failure and its cure."""
    always = always_fails(group, cure) and not group.of_tool  # only shell calls are counted
    sentence = (always and _ALWAYS.get(cure.kind)) or _CURES[cure.kind]
    sentence += " With `{new}` it works." if cure.kind == "drop" and cure.new[:1] == "-" else ""
    old, new = (re.sub(r"--(\w+)(?: \S+)?", r"\1", s) if group.of_tool else s for s in cure[1:])
    text = sentence.format(old=old, new=new, failing=_listed(group.failing), error=_with(group))
    return text.replace("from `./`", "from the top folder")


def without_cure(group: Group) -> str:
    """A failure that keeps coming, or "" if there is nothing to say about it."""
    failing, said, error = _listed(group.failing), quote(group), _with(group, whole=True)
    if group.error == TOO_LONG:
        advice = "Ask for less: a range of lines, one folder, or a search."
        return f"The output of {failing} keeps being cut off as too long. {advice}"
    if group.denied:
        return f"{failing} is denied here{error}. Do not work around that."
    if group.flag and said and not group.of_tool:
        return with_cure(group, Cure("drop", group.flag))
    if (missing := re.search(rf"(\w\S*): {NO_PROGRAM}$", said)) and always_fails(group, None):
        return f'`{missing[1]}` is not on the PATH here ("{missing[0]}").'
    failing += f", given `{group.suspect}`," if group.suspect and not group.of_tool else ""
    # An error that only repeats an argument, another each time, teaches nothing.
    varies = group.mostly(lambda c: c.failure.echoed) and not (group.constant or group.of_tool)
    values = {case.failure.echoed[-1] for case in group.cases if case.failure.echoed}
    names = sorted(value for value in values if re.fullmatch(r"[a-z][A-Za-z_]+", value))
    if varies and len(names) > 1 and not LOGIN.search(group.error):
        advice = "Look up the valid names first, and do not guess."
        return f"{failing} keeps failing here{error}, as for {_listed(names[:4])}. {advice}"
    length = len(re.findall(r"\w+|[^\w\s…']{2}", said))
    if (varies and length < STATED_RULE) or (group.of_tool and length < 2):
        return ""
    if group.of_tool:
        return f"{failing} keeps failing{error}. Check for that before you call it."
    # A bare program's failures depend on its arguments.
    hopeless = " " in group.failing[0] and always_fails(group, None)
    if hopeless and not group.count(lambda case: case.attempt.retry or case.attempt.edited):
        return f"{failing} fails here{error}, and no cure is known."
    return f"{failing} keeps failing here{error}." if length > 2 else ""


def quote(group: Group, *, whole: bool = False) -> str:
    """The error with what varies blanked, or "" if it came from outside or is unsafe to repeat."""
    if group.mostly(lambda case: case.row.outside):
        return ""
    login = LOGIN.search(group.error)
    kept = tuple(value for value in group.constant if not (login or may_be_secret(value, "--name")))
    first = {c.row.session: c.failure for c in reversed(group.cases) if not c.row.outside}.values()
    lines = [without(mask(f.error, kept), [v for v in f.echoed if v not in kept]) for f in first]
    said = quotable(lines, whole=whole)
    # The tools of an agent that serves customers may name them.
    return re.sub(r"(?<= )[A-Z][a-z]+(?: [A-Z][a-z]+)+\b", BLANK, said) if group.of_tool else said


def quotable(lines: Sequence[str], *, whole: bool = False) -> str:
    """What some forms of one message share. Unless it is wanted `whole`, its first sentence."""
    words = max(sorted(lines), key=lines.count).split()
    alike = [own for own in map(str.split, lines) if 2 * len({*own} & {*words}) > len({*words})]
    shared = (
        word if 2 * sum(word in own for own in alike) > len(alike) else BLANK for word in words
    )
    text = re.sub(r"…(?: …)+", BLANK, " ".join(shared)).replace('"', "'")
    text = re.sub(r"^(?:…: )+|^(?:[a-z_]+\.)+(?=[A-Z]\w+: )", "", text)  # a place, or a module
    if not whole or len(text) > LONGEST_QUOTE:
        text = re.split(r"(?<=[\w'`)])[.!] (?=[A-Z])", text)[0]
    text = text.rstrip(".:! ") if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + BLANK
    return "" if risk(text) else text


def _with(group: Group, *, whole: bool = False) -> str:
    return f' with "{said}"' if (said := quote(group, whole=whole)) else ""


def _listed(names: Sequence[str]) -> str:
    *rest, last = (f"`{name}`" for name in names)
    return f"{', '.join(rest)} or {last}" if rest else last
