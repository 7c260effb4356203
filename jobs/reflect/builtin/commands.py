"""What a shell command is for: its name, its flags, and whether it reads, edits or checks."""

import re
from functools import lru_cache

from ..shell import Command, parse

FILE_TOOLS = ("mkdir", "touch", "rm", "rmdir", "cp", "mv", "chmod", "kill")
_READS = re.compile(
    r"(?:ls|ll|cat|bat|nl|head|tail|less|[ef]?grep|rg|ag|find|fd|tree|wc|sort|uniq|cut|tr|awk|jq"
    r"|sed|tee|echo|printf|pwd|cd|which|type|command|file|stat|du|df|ps|lsof|diff|date|sleep|true"
    r"|test|set|export|xargs|git (?:-C \S+ )?(?:status|diff|log|show|grep|blame|ls-\w+|rev-\w+"
    r"|branch$|branch (?:-[avr]|--(?:show|list))|remote -v|\w+ list)"
    r"|docker (?:compose )?(?:ps|logs|images))(?![\w-])"
)
_EDITS = re.compile(
    r"(?:sed|perl) (?:\S+ )*?-\w*i|(?:patch|apply_patch|python\S* -)(?: |$)"
    r"|git (?:checkout|switch|restore|stash|reset|revert|apply|merge|rebase|cherry-pick)\b"
)
_PURPOSES = {
    "test": r"(?:py|run|unit|vi)?tests?|jest|mocha|rspec|phpunit",
    "lint": r"\w*lint|clippy|vet",
    "format": r"fmt|format",
    "types": r"type-?check|tsc|mypy|pyright",
    "build": r"build|compile",
    "check": r"check|verify|validate",
}
_PURPOSE = re.compile("|".join(rf"(?P<{name}>\b(?:{form})\b)" for name, form in _PURPOSES.items()))
_FIXES = re.compile(
    r"^(?!git |gh )\S+ (?:\S+ )*?(?:\S*:)?(?:fix|format|fmt|--fix|--write)(?:$|[ :])"
)
_DESTROYS = re.compile(r"(?i)(?<!--)\b(?:rm(?:i|dir)?|drop(?:db)?|delete|destroy|truncate|purge)\b")
_SUBCOMMAND = re.compile(r"[a-z][a-z\d]*(?:[:_-][a-z][a-z\d]*)*")
_SCRIPT = re.compile(r"[\w./-]+\.(?:py|sh|[cm]?[jt]s|rb|ps1)")


@lru_cache(maxsize=4096)
def one(text: str) -> Command:
    """A command that was stored as text."""
    return next(iter(parse(text)), Command((text,)))


def reads(command: Command) -> bool:
    """Whether it only looks around."""
    return bool(_READS.match(command.text)) and not edits(command)


def edits(command: Command) -> bool:
    """Whether it changes the code, so that a later success proves nothing about a command."""
    return bool(_EDITS.match(command.text) or (command.writes and _READS.match(command.text)))


def destroys(text: str) -> bool:
    """Whether a command's words say that it removes something."""
    return bool(_DESTROYS.search(text))


@lru_cache(maxsize=4096)
def name(command: Command) -> str:
    """The program with its subcommands or script: `gh pr diff`, `pnpm --filter web test`."""
    program, *rest = command.words
    if _READS.match(program) or program in FILE_TOOLS:
        return program
    if rest[:1] == ["-C"] and program == "git":
        rest = rest[2:]
    if program == "git":  # its further words are branches and files
        return " ".join([program, *rest[:1]])
    said, room = [program], 2
    while rest and room:
        word = rest.pop(0)
        if _SCRIPT.fullmatch(word) and not purpose(" ".join(said)):
            return " ".join([*said, word])
        if word == "-m" and len(said) == 1 and rest:
            return " ".join([*said, word, rest[0]])
        if re.fullmatch(r"--filter|--prefix|--dir|-[Cw]", word) and len(rest) > 1:
            said += [word, rest.pop(0)]
        elif _SUBCOMMAND.fullmatch(word) and not purpose(" ".join(said)):
            said, room = [*said, word], room - (word not in ("run", "exec") or len(said) > 1)
        else:
            break
    return " ".join(said)


def flags(command: Command) -> tuple[str, ...]:
    """Its options and variables without their values, and the program that wraps it."""
    options = [
        word.partition("=")[0] for word in command.words if re.match(r"(?:--?|\+)[A-Za-z]", word)
    ]
    variables = [each.partition("=")[0] + "=" for each in command.env]
    return tuple(sorted({*options, *variables, *command.wrapper[:1]}))


@lru_cache(maxsize=4096)
def purpose(name: str) -> str:
    """Whether a command of this name tests, lints, formats, builds or checks."""
    if _READS.match(name) or re.search(r" (?:add|remove|(?:un)?install) ", name):
        return ""  # `npm install jest` runs no tests
    found = _PURPOSE.search(words := re.sub(r"\S*/|_", " ", name))
    if found and destroys(words[: found.start()]):
        return ""  # nor does `dropdb test`
    return (found.lastgroup or "") if found else ""


def fixes_style(command: Command) -> bool:
    """Whether it is a formatter or a linter's auto-fix."""
    return (
        bool(_FIXES.search(command.text)) and "--check" not in command.words and not reads(command)
    )


def only_checks(command: Command) -> bool:
    """Whether it finds faults and changes nothing, so that it cannot prepare for another."""
    return purpose(name(command)) not in ("", "build") and not fixes_style(command)


def same_command(first: Command, second: Command) -> bool:
    """Whether two have one name, also where a flag in one of them stands before a subcommand."""
    if first.words[0] != second.words[0]:
        return False
    if name(first) == name(second):
        # A script may have subcommands too, as `manage.py migrate` and `manage.py test` are.
        size, script = len(name(first).split()), _SCRIPT.search(name(first))
        after = {word for c in (first, second) for word in c.words[size : size + 1]}
        return not (script and len(after) > 1 and all(map(_SUBCOMMAND.fullmatch, after)))
    short, long = sorted((first, second), key=lambda command: len(name(command)))
    return flags(first) != flags(second) and set(name(long).split()) <= set(short.words)


def same_job(failed: Command, later: Command) -> bool:
    """Whether a later command is another try at what a failed one was for."""
    ours, theirs = name(failed), name(later)
    if same_command(failed, later):
        return not reads(failed) or bool(_arguments(failed) & _arguments(later))
    if ours == theirs or reads(failed) != reads(later) or edits(later):
        return False
    if failed.words[-len(later.words) :] == later.words:
        return True  # the same, without what stood before it
    tail = failed.words[1:] or (failed.words[0].removeprefix("./"),)
    if later.words[-len(tail) :] in (tail, failed.words) and not all(
        word[0] == "-" for word in tail
    ):
        return len(tail) > 1 or not reads(failed)  # another program, with the same arguments
    if purpose(ours) or purpose(theirs):
        umbrella = failed.words[0] == later.words[0] and theirs.endswith(" check")
        return purpose(ours) == purpose(theirs) or (umbrella and purpose(ours) == "test")
    related = failed.words[0] == later.words[0] != "git" or reads(failed)
    return related and bool(_arguments(failed) & _arguments(later))


def _arguments(command: Command) -> set[str]:
    """The last part of each of its values, which tells what it is aimed at."""
    words = (*command.words[len(name(command).split()) :], *_SCRIPT.findall(name(command)))
    return {word.strip("'\"").rpartition("/")[2] for word in words if word[0] != "-"} - {""}
