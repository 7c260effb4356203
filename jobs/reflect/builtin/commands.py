"""What a shell command is for: its name, its flags, and whether it reads, edits or checks."""

import re
from functools import lru_cache
from itertools import pairwise, takewhile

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
_PURPOSE = re.compile(
    r"\b(?:(?P<test>(?:py|run|unit|vi|nex|c)?tests?|jest|mocha|rspec|phpunit)"
    r"|(?P<lint>\w*lint|clippy|vet)"
    r"|(?P<format>fmt|format)|(?P<types>type-?check|tsc|mypy|pyright)|(?P<build>build|compile)"
    r"|(?P<check>check|verify|validate)"
    r"|add|remove|(?:un)?install|rm|drop\w*|delete|destroy)\b"  # `npm install jest` runs no tests
)
_FIXES = re.compile(r"(?!git |gh |.* --check).*[ :](?:fix|format|fmt|--fix|--write)(?:$|[ :])")
_SUBCOMMAND = re.compile(
    r":?[a-z][a-z\d]*(?:[:_-][a-z][a-z\d]*)*|[\w./-]+\.(?:py|sh|[cm]?[jt]s|rb)"
)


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


def fixes_style(command: Command) -> bool:
    """Whether it is a formatter or a linter's auto-fix."""
    return bool(_FIXES.match(command.text)) and not reads(command)


@lru_cache(maxsize=4096)
def name(command: Command) -> str:
    """The program with its subcommands or script: `gh pr diff`, `pnpm --filter web test`."""
    said, rest = list(command.words[:1]), list(command.words[1:])
    if _READS.match(said[0]) or said[0] in FILE_TOOLS:
        return said[0]
    if said == ["git"]:  # its further words are branches and files
        return " ".join([*said, *(rest[2:3] if rest[:1] == ["-C"] else rest[:1])])
    room = 2
    while rest and room and not purpose(" ".join(said)):
        word = rest.pop(0)
        if word == "-m" and len(said) == 1:
            return " ".join([*said, word, *rest[:1]])
        if re.fullmatch(r"--filter|--prefix|--dir|-[Cw]", word) and len(rest) > 1:
            said += [word, rest.pop(0)]
        elif _SUBCOMMAND.fullmatch(word):
            runs = word.startswith("python") or (word in ("run", "exec") and len(said) == 1)
            said, room = [*said, word], room - (not runs)
        else:
            break
    return " ".join(said)


@lru_cache(maxsize=4096)
def late_subcommand(command: Command) -> str:
    """The subcommand that flags kept out of its name: `get` in `kubectl -n web get pods`."""
    own = list(takewhile(lambda word: word != "--", command.words))
    rest = own[len(name(command).split()) :]
    if not rest or rest[0][0] != "-" or purpose(name(command)) or reads(command):
        return ""
    plain = (word for flag, word in pairwise(rest) if flag[0] != "-" or "=" in flag)
    return next(filter(_SUBCOMMAND.fullmatch, plain), "")


def flags(command: Command) -> set[str]:
    """Its options, without their values."""
    return {w.partition("=")[0] for w in command.words if re.match(r"(?:--?|\+)[A-Za-z]", w)}


@lru_cache(maxsize=4096)
def purpose(name: str) -> str:
    """Whether a command of this name tests, lints, formats, builds or checks."""
    found = not _READS.match(name) and _PURPOSE.search(re.sub(r"\S*/|_", " ", name))
    return (found and found.lastgroup) or ""


def same_command(first: Command, second: Command) -> bool:
    """Whether each has the words of the other's name, wherever flags stand among them."""
    both, late = {*first.words} & {*second.words}, [*map(late_subcommand, (first, second))]
    named = [*name(first).split(), *name(second).split(), *(late if all(late) else ())]
    return first.words[0] == second.words[0] and both.issuperset(named)


def same_job(failed: Command, later: Command) -> bool:
    """Whether a later command is another try at what a failed one was for."""
    ours, theirs = _values(failed), _values(later)
    if same_command(failed, later):
        return not reads(failed) or not {*ours[1:]}.isdisjoint(theirs)
    other_kind = reads(failed) != reads(later) or edits(later) or later.words[0] in FILE_TOOLS
    other_subcommand = name(failed) == name(later)
    if other_kind or other_subcommand:
        return False
    same_values = {*(ours[1:] or ours)} <= {*theirs} or {*theirs} <= {*ours}
    if failed.words[0] != later.words[0] and same_values:
        return True  # another program for the same arguments, or the same without a prefix
    aims = purpose(name(failed)), purpose(name(later))
    if any(aims):
        return aims[0] == aims[1] or (aims == ("test", "check") and ours[0] == theirs[0])
    return ours[0] == theirs[0] != "git" and not {*ours[2:]}.isdisjoint(theirs)


def contains(call: str, command: str) -> bool:
    """Whether a call has a command as whole words: `make test` is not in `make test-all`."""
    end = "" if command.endswith("=") else r"(?![\w-]|[:.]\w)"
    return command in call and bool(re.search(rf"(?<![\w.-]){re.escape(command)}{end}", call))


def _values(command: Command) -> list[str]:
    """Its program and its arguments, each without its folder."""
    words = (command.words[0], *(word for word in command.words[1:] if word[0] != "-"))
    return [word.strip("'\"").rpartition("/")[2] or word for word in words]
