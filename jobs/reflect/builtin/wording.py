"""Lessons as sentences. Each says only what the project's sessions showed."""

import re
from collections.abc import Sequence

from ....playbook.redact import may_be_secret
from ....playbook.risk import risk
from ....playbook.signature import BLANK, mask
from .causes import TOO_LONG, without
from .contrast import always_fails
from .cures import LOGIN, Cure
from .groups import STATED_RULE, Group

LONGEST_QUOTE = 300


def quote(groups: Sequence[Group], *, whole: bool = False) -> str:
    """The error with what varies blanked, or "" if it came from outside or is unsafe to repeat."""
    group, every = groups[0], [case for each in groups for case in each.cases]
    cases = [case for case in every if not case.row.outside]
    if 2 * len(cases) < len(every):
        return ""
    kept = tuple(
        value
        for value in group.constant
        if not (LOGIN.search(group.error) or may_be_secret(value, "--name"))
    )
    lines = {  # one for each session
        case.row.session: without(
            mask(case.failure.error, kept), [v for v in case.failure.echoed if v not in kept]
        )
        for case in reversed(cases)
    }
    said = quotable(sorted(lines.values()), whole=whole)
    # The tools of an agent that serves customers may name them.
    return re.sub(r"(?<= )[A-Z][a-z]+(?: [A-Z][a-z]+)+\b", BLANK, said) if group.of_tool else said


def quotable(lines: Sequence[str], *, whole: bool = False) -> str:
    """What some forms of one message share. Unless it is wanted `whole`, its first sentence."""
    words = max(lines, key=lines.count).split()
    alike = [
        other
        for other in map(str.split, lines)
        if len(other) == len(words) and 2 * sum(map(str.__eq__, other, words)) > len(words)
    ]
    shared = [
        w if 2 * [o[n] for o in alike].count(w) > len(alike) else BLANK for n, w in enumerate(words)
    ]
    text = re.sub(r"…(?: …)+", BLANK, " ".join(shared)).replace('"', "'")
    text = re.sub(r"^(?:[a-z_]+\.)+(?=[A-Z]\w+: )", "", text)  # an exception's module
    if not whole or len(text) > LONGEST_QUOTE:
        text = re.split(r"(?<=[\w'`)])[.!] (?=[A-Z])", text)[0]
    text = text.rstrip(".:! ") if len(text) <= LONGEST_QUOTE else text[:LONGEST_QUOTE] + BLANK
    return "" if risk(text) else text


def listed(names: Sequence[str], joint: str = "or") -> str:
    """Commands as a list in a sentence."""
    *rest, last = (f"`{name}`" for name in names)
    return f"{', '.join(rest)} {joint} {last}" if rest else last


def with_cure(groups: Sequence[Group], cure: Cure) -> str:
    """A failure and its cure. Where the failing form often works too, it is worded as an "if"."""
    group, error = groups[0], f' with "{said}"' if (said := quote(groups)) else ""
    name, old, new = f"`{cure.name}`", f"`{cure.old}`", f"`{cure.new}`"
    if group.of_tool:
        old, new = (f"`{each[2:].partition(' ')[0]}`" for each in (cure.old, cure.new))
    failing = listed(group.failing)
    always = always_fails(group, cure)
    match cure.kind:
        case "use" if always:
            return f"Use {new}, not {old}; that fails{error}."
        case "use":
            return f"If {old} fails{error}, use {new}."
        case "drop" | "pass" if group.of_tool and cure.new:
            instead = f", not {old}" if cure.old else ""
            return f"Pass {new} to {name}{instead}; otherwise it can fail{error}."
        case "drop":
            wrong = (
                f"pass {old} to {listed(group.names[:3]) if group.flag else name}"
                if cure.old[0] == "-"
                else f"put {old} before {name if cure.name else 'a command'}"
            )
            instead = f" With {new} it works." if cure.new else ""
            return f"Do not {wrong}; it {'fails' if always else 'can fail'}{error}.{instead}"
        case "pass" if always:
            return f"Pass {new} to {name}; otherwise it fails{error}."
        case "set" if always:
            return f"Set {new} when you run {name}; otherwise it fails{error}."
        case "pass" | "set":
            return f"If {failing} fails{error}, {cure.kind} {new}."
        case "value":
            return f"With {name}, use {new}, not {old}; that fails{error}."
        case "quote" if cure.new:
            return f"Quote the arguments of {name}; otherwise it can fail{error}."
        case "quote":
            return (
                f"This shell aborts a command{error} when an unquoted glob matches nothing. "
                "Quote patterns, or use `find`."
            )
        case "cd" if cure.stale_folder:
            return (
                f"The shell stays in `{cure.old}/` after a `cd`, and paths from the top folder "
                f"then fail{error}. Go back first, or use absolute paths."
            )
        case "cd":
            place = "the top folder" if cure.new == "." else f"`{cure.new}/`"
            return f"If {failing} fails{error}, run it from {place}."
        case "step":
            return f"If {failing} fails{error}, run {new} first."


def with_hint(group: Group, hint: str) -> str:
    """A failure that no one difference explains, and a similar call that works."""
    error = f' with "{said}"' if (said := quote([group], whole=True)) else ""
    failing = listed(group.failing)
    return f"If {failing} fails{error}, try `{hint}`, which worked in other sessions."


def without_cure(group: Group) -> str:
    """A failure that keeps coming, or "" if there is nothing to say about it."""
    said, names = quote([group], whole=True), group.failing
    error = f' with "{said}"' if said else ""
    if group.error == TOO_LONG:
        return (
            f"The output of {listed(names)} keeps being cut off as too long. "
            "Ask for less: a range of lines, one folder, or a search."
        )
    if group.denied:
        verb = "is" if len(names) == 1 else "are"
        worked = [row for name in names for row in group.history.worked(name)]
        verb += " often" if group.history.count(worked) > group.sessions else ""
        return f"{listed(names, 'and')} {verb} denied here{error}. Do not work around that."
    if group.flag and said and not group.of_tool:
        fails = "fails" if always_fails(group, None) else "can fail"
        return f"Do not pass `{group.flag}` to {listed(names)}; it {fails}{error}."
    last = max(case.row.at for case in group.cases)
    recovered = any(row.at > last for row in group.history.worked(names[0]))
    always = always_fails(group, None) and not recovered and not group.work_in_progress
    if always and said.endswith("command not found"):
        return f'`{said.partition(":")[0]}` is not on the PATH here ("{said}").'
    examples = _examples(group)
    brief = len(said.split()) < STATED_RULE and not group.of_tool
    if group.blames_argument and brief and not (group.constant or examples):
        return ""  # each session asked for something else that was not there
    if always and " " in names[0]:  # a bare program's failures depend on its arguments
        tried = any(case.attempt.retry for case in group.cases)
        return f"`{names[0]}` fails here{error}{'' if tried else ', and no cure is known'}."
    if len(re.findall(r"\w+|[^\w\s…']{2}", said)) < 3 - group.of_tool:
        return ""
    if group.of_tool:
        return f"{listed(names)} keeps failing{error}. Check for that before you call it."
    return f"{listed(names)} keeps failing here{error}{examples}."


def _examples(group: Group) -> str:
    """The names that the error has rejected. Paths and ids belong to one task."""
    values = {case.failure.echoed[-1] for case in group.cases if case.failure.echoed}
    names = sorted(value for value in values if re.fullmatch(r"[a-z][A-Za-z_]+", value))
    telling = len(names) > 1 and not group.constant and not LOGIN.search(group.error)
    return f", as for {listed(names[:4], 'and')}" if telling else ""
