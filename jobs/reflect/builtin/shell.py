"""Shell text as a list of simple commands: enough to compare two of them, never to run one."""

import re
from functools import lru_cache

from msgspec import Struct

_HEREDOC = re.compile(r"<<-? ?['\"]?(\w+)['\"]?([^\n]*)(?:\n(?!\t*\1$).*)*+(?:\n.*)?", re.MULTILINE)
_TOKEN = re.compile(
    r"""\#[^\n]*|\d?>&\d|[\d&]?>>?|&&|\|\||[;|&\n()]"""
    r"""|(?:'[^']*+'|"(?:[^"\\]|\\.)*+"|\$\([^()]*+\)|\\.|[^\s;|&>()])++""",
    re.DOTALL,
)
_ENDS = {"&&", "||", ";", "|", "&", "\n", "(", ")"}
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*=")
_NAMED = r"\S+ [a-z][a-z-]*(?= |$)"
_LOOKS = re.compile(
    r"(?:ls|ll|cat|bat|nl|head|tail|less|more|[ef]?grep|rg|ag|find|fd|tree|wc|sort|uniq|cut|tr|awk"
    r"|jq|sed|tee|echo|printf|pwd|cd|which|type|command|whereis|file|stat|du|df|ps|lsof|diff|date"
    r"|sleep|true|test|\[|whoami|pg_isready|(?:docker|kubectl)(?:.compose)? (?:ps|logs|get|images)"
    r"|git (?:status|diff|log|show|branch|grep|blame|ls-files|rev-parse))(?: |$)"
    r"|.* (?:--help|--version)$"
)
_EDITS = re.compile(
    r"(?:(?:sed|perl) (?:\S+ )*?-\w*i|(?:rm|rmdir|mv|patch|apply_patch|ed)(?: |$)"
    r"|tee (?!/tmp/|.*\.(?:log|txt|out)$)"
    r"|python\S* -(?: |$)|git (?:checkout|switch|restore|stash|reset|revert|apply|merge|rebase"
    r"|pull|cherry-pick)\b)"
)


class Command(Struct, frozen=True):
    """One program with its arguments, as typed."""

    words: tuple[str, ...]
    env: tuple[str, ...] = ()
    """The assignments before it, or those that `export` makes."""
    writes: tuple[str, ...] = ()
    piped: bool = False

    @property
    def text(self) -> str:
        """The program and its arguments."""
        return " ".join(self.words)

    @property
    def full(self) -> str:
        """The command with its assignments."""
        return " ".join(self.env + self.words)

    @property
    def looks(self) -> bool:
        """Whether it only looks around."""
        return bool(_LOOKS.match(self.text)) and not self.edits

    @property
    def edits(self) -> bool:
        """Whether it changes the work, so that a later success proves nothing about a command."""
        prints = self.words[:1] in (("cat",), ("echo",), ("printf",), ("sed",), ("awk",))
        return bool((self.writes and prints) or _EDITS.match(self.text))

    @property
    def name(self) -> str:
        """The program, and its subcommand or script if it has one."""
        subcommand = re.match(
            r"(?:git|docker|kubectl) [a-z-]+" if self.looks or self.edits else _NAMED, self.text
        )
        return subcommand[0] if subcommand else self.words[0]


@lru_cache(maxsize=1024)
def parse(text: str) -> tuple[Command, ...]:
    """The commands in a call, without comments, here-documents, redirections and timers."""
    commands: list[Command] = []
    words: list[str] = []
    writes: list[str] = []
    redirected = False
    for token in [*_TOKEN.findall(_HEREDOC.sub(r"\2", text).replace("\\\n", " ")), "\n"]:
        if token in _ENDS:
            if words:
                commands.append(_command(words, writes, piped=token == "|"))
            words, writes = [], []
        elif token.endswith(">"):
            redirected = True
        elif redirected:
            redirected = False
            writes += [] if token == "/dev/null" else [token.strip("'\"")]
        elif not token.startswith("#") and ">&" not in token[:3]:
            words.append(token)
    return tuple(commands)


def _command(words: list[str], writes: list[str], *, piped: bool) -> Command:
    env: list[str] = []
    at = 0
    while at < len(words):
        if _ASSIGNMENT.match(words[at]):
            env.append(words[at])
        elif words[at] == "timeout":
            at += 1
        elif words[at] not in ("export", "env", "time"):
            break
        at += 1
    return Command(tuple(words[at:]) or ("export",), tuple(env), tuple(writes), piped)
