"""Whether a shell call runs some words. A parser library would be too slow to load."""

import re

_TOKEN = re.compile(
    r"""(?P<space>[ \t\r]+|\\\n)
    |(?P<quoted>\$'(?:\\.|[^\\'])*'?|'[^']*'?|\$?\(\([^()]*\)\))
    |<<(?P<tabs>-?)[ \t]*(?P<here>(?:'[^'\n]*'|"[^"\n]*"|[^\s;&|<>()'"])+)
    |(?P<redirect>(?:&>|[<>](?!\())[<>]*[&|]?[ \t]*)
    |(?P<open>[$<>]?\(|["`])
    |(?P<end>[;&|)\n])
    |(?P<text>\\?.[^\s\\'"`$;&|<>()]*)""",
    re.DOTALL | re.VERBOSE,
)
_IN_QUOTES = re.compile(r'(?:[^"\\$]+|\\.|\$(?!\())*+("|\$\(|)', re.DOTALL)
_QUOTED = "\0"
"""Stands in a word for a part that is quoted or computed, so that the word matches nothing."""

_KEYWORDS = {"!", "{", "if", "then", "elif", "else", "while", "until", "do"}
_WRAPPERS = {
    *("sudo", "doas", "env", "exec", "time", "timeout", "nice", "nohup", "stdbuf", "watch"),
    *("xargs", "command", "npx", "bunx", "uvx"),
}
_RUNS_THE_REST = {"run", "exec", "dlx", "-m"}
"""As a second word: `uv run pytest`, `python -m pip`."""


def runs(command: list[str], words: list[str]) -> bool:
    """Whether a simple command has these words in this order, the first being a program or flag."""
    while command and (command[0] in _KEYWORDS or _is_assignment(command[0])):
        command = command[1:]
    if not command or command[:2] == ["command", "-v"]:
        return False
    rest = iter(command)
    if not words[0].startswith("-"):
        wraps = _name(command[0]) in _WRAPPERS or not _RUNS_THE_REST.isdisjoint(command[1:2])
        if _name(words[0]) not in map(_name, rest if wraps else [next(rest)]):
            return False
        words = words[1:]
    return all(any(_same(word, each) for each in rest) for word in words)


def commands(script: str) -> list[list[str]]:
    """The words of each simple command, outside quotes, comments and here-documents."""
    found: list[list[str]] = []
    outer: list[tuple[str, list[str]]] = []  # each open quote or bracket, and the words before it
    documents: list[tuple[str, str]] = []  # the here-documents that begin on the next line
    words, at, quotes = [""], 0, 0
    while at < len(script):
        inside = outer[-1][0] if outer else ""
        if inside == '"':
            match = _IN_QUOTES.match(script, at)
            if not (match and match[1]):
                break
            kind, token = "open", match[1]
        elif script[at] == "#" and not words[-1]:
            at = _line_end(script, at)
            continue
        elif match := _TOKEN.match(script, at):
            kind, token = match.lastgroup, match[0]
        else:
            break
        at = match.end()
        closes = inside.endswith("(") if token == ")" else token == inside in ('"', "`")
        if (closes or kind == "end") and inside != '"':
            found += [] if quotes else [words]
            words = [""]
        if closes:
            quotes -= inside == '"'
            words = outer.pop()[1]
            words[-1] += _QUOTED if inside != "(" else ""
        elif kind == "open":
            quotes += token == '"'
            outer.append((token, words))
            words = [""]
        elif kind == "here":
            documents.append((re.sub(r"""['"\\]""", "", match["here"]), "\t" * len(match["tabs"])))
        elif kind == "text":
            words[-1] += token.removeprefix("\\")
        elif kind == "quoted":
            words[-1] += _QUOTED
        elif kind == "redirect":
            if words[-1].isdigit():
                words.pop()
            words.append(">")
        elif kind == "space" and token != "\\\n":
            words.append("")
        while token == "\n" and documents:
            at = _after_document(script, at, *documents.pop(0))
    found += [] if outer else [words]
    return [[word for word in each if word and word[0] != ">"] for each in found]


def _after_document(script: str, at: int, last_line: str, indent: str) -> int:
    while at < len(script):
        start, at = at, _line_end(script, at) + 1
        if script[start : at - 1].lstrip(indent) == last_line:
            break
    return at


def _line_end(script: str, at: int) -> int:
    return end if (end := script.find("\n", at)) >= 0 else len(script)


def _same(word: str, given: str) -> bool:
    return given == word or (word.startswith("--") and given.startswith(f"{word}="))


def _name(program: str) -> str:
    return program.rpartition("/")[2]


def _is_assignment(word: str) -> bool:
    return "=" in word and word.partition("=")[0].isidentifier()
