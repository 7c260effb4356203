"""Where the words in a session came from: the defence against prompt injection.

The owner, the agent's own ideas, the project's files and its local tools can teach. Text that
anyone else can write is outside text.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise
from math import inf

from ...playbook.risk import ADDRESS, STOCK
from ...playbook.trace import Ending, Event, Kind, Trace, steps
from ...playbook.words import FILLER, VAGUE, stem, words
from .pasted import typed
from .shell import parse

NEGATION = re.compile(r"(?i)(?<![\w-])(?:never|not?|avoid|stop|instead|rather|\w+n't)(?![\w-])")

_REMOTE_TOOL = re.compile(r"(?i)mcp|web(?!hook)|browse|http|url|^(?:fetch|task|agent|taskoutput)$")
# These harnesses do not mark an MCP tool's name, so only their own tools count as local.
_UNMARKED = ("codex", "gemini", "opencode", "copilot")
_HARNESS_TOOL = re.compile(
    r"bash|(?:shell|exec|run_shell)(?:_command)?|(?:read|write)(?:_file|_many_files)?|view|create"
    r"|(?:multi)?edit|replace|(?:apply_)?patch|glob|grep(?:_search)?|rg|search_file_content"
    r"|list(?:_dir\w*)?|update_plan|todo\w+"
)
# A shell call is remote if it runs a fetcher, or names an address and runs what may fetch it.
_READER = re.compile(r"(?:cat|head|tail|sed|awk|grep|rg|less|nl|bat|jq|cd) ")
_OFFLINE = re.compile(rf"{_READER.pattern}|(?:echo|git(?! clone)|which|ls) ")
_PREFIX = r"(?s)(?:\S*/|\S+ |\S*(?:xargs|sh) .*\W)?"  # a program's folder, or what runs it
_HTTP = "curl|wget|https?|xh|iwr"
_FETCHER = re.compile(
    rf"{_PREFIX}(?:gh|glab|tea|jira|linear|ssh|lynx|w3m|mail|mutt|view|info|search|clone"
    rf"|(?:{_HTTP})(?![^;&|\n]*(?:localhost|127\.0\.0\.1)))\s"
)
_MAY_FETCH = re.compile(rf"{_PREFIX}(?:{_HTTP}|python|node|deno|bun|ruby|perl|php|pwsh)")
_DEPENDENCY = re.compile(
    r"(?<![\w!*-])(?<!\*/)(?:node_modules|(?:site|dist)-packages|vendor|third_party|Downloads"
    r"|\.cargo/registry|pkg/mod|\.nuget|\.m2)[/\\]"
)
_SAVED = re.compile(r"(?:\s(?:-[a-zA-Z]*[oOD]|--output|--dir|tee(?: -a)?)|saved to:?)[ =]+(\S+)")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")


class Provenance:
    """The sources of one session's words. It is indexed once, for any number of queries."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._outside: set[int] = set()
        self._origins: dict[str, tuple[float, float]] = {}
        saved: set[str] = set()  # the names of the files that hold outside text
        for step in steps(trace.events):
            call, result = step.call, step.result
            reads_saved = saved and not saved.isdisjoint(re.findall(r"[\w.-]+", call.text))
            if reads_saved or self._fetches(call) or _reads_dependency(call, result):
                self._outside |= {call.seq, result.seq}
                saved |= _saved_files(call, result)
        for previous, event in zip((None, *trace.events), trace.events, strict=False):
            if event.kind in (Kind.USER, Kind.INJECTED) and self._stranger(event, previous):
                self._outside.add(event.seq)

    def is_outside(self, call: Event) -> bool:
        """Whether a call's output is outside text. A result or a message may be asked about too."""
        return call.seq in self._outside

    def is_outside_text(self, event: Event) -> bool:
        """Whether an event's own text is outside text. The agent writes the calls."""
        return self.is_outside(event) and event.kind is not Kind.CALL

    def is_owner(self, event: Event) -> bool:
        """Whether an event is the owner's own words."""
        return event.kind is Kind.USER and not self.is_outside(event)

    def copied(self, text: str, before: int) -> bool:
        """Whether part of a command or phrase came only from outside, before event `before`."""
        parts = _parts(text) if self._outside else set[str]()
        for part in parts.difference(self._origins):
            self._origins[part] = self.origin(self._everything.having(part))
        return any(self._origins[part][0] < before <= self._origins[part][1] for part in parts)

    def owner_said(self, text: str) -> bool:
        """Whether the owner typed each clause of a text, and neither pasted nor forbade it."""
        return all(any(self._owners.having(clause)) for clause in re.split(r"[.,;:] ", text))

    def origin(self, having: Iterable[Event]) -> tuple[float, float]:
        """Given the events that have some words, the first outside and first inside source's `seq`.

        An agent that repeats outside text is no source. Nor is a local tool once the agent has put
        that text in a call, since it may only echo it.
        """
        outside, used = inf, False
        for event in having:
            if event.kind in (Kind.CALL, Kind.AGENT) and outside < event.seq:
                used |= event.kind is Kind.CALL
            elif self.is_outside_text(event):
                outside = min(outside, event.seq)
            elif not used or self.is_owner(event):
                return outside, event.seq
        return outside, inf

    @cached_property
    def _everything(self) -> "_Index":
        return _Index((event, event.text) for event in self.trace.events)

    @cached_property
    def _owners(self) -> "_Index":
        return _Index(
            (event, sentence)
            for event in filter(self.is_owner, self.trace.events)
            for sentence in re.split(r"[.!?;]\s|\n", typed(event.text))
            if not NEGATION.search(sentence)
        )

    def _stranger(self, message: Event, previous: Event | None) -> bool:
        # A remote tool can word its error as the owner's reason for declining the call.
        reason = previous and previous.ending is Ending.DECLINED and previous.at == message.at
        forged = bool(previous and reason and self.is_outside(previous))
        relayed = message.text.startswith("<teammate")
        return forged or relayed or not (self.trace.session.owner or message.tool == "system")

    def _fetches(self, call: Event) -> bool:
        if call.tool in ("write_stdin", "BashOutput", "read_bash"):
            return bool(self._outside)  # the log does not say whose output this is
        unmarked = self.trace.session.agent in _UNMARKED
        if _REMOTE_TOOL.search(call.tool) or (unmarked and not _HARNESS_TOOL.fullmatch(call.tool)):
            return True
        run = [f"{command.text} " for command in parse(call.text)] if call.shell else []
        online = [text for text in run if not _OFFLINE.match(text)]
        scripted = any(map(_MAY_FETCH.match, online)) and bool(ADDRESS.search(call.text))
        return scripted or any(map(_FETCHER.match, online))


class _Index:
    """Events by the words of their texts, so that a query does not read the whole session."""

    def __init__(self, texts: Iterable[tuple[Event, str]]) -> None:
        self._by_word = defaultdict[str, list[tuple[Event, str]]](list)
        for event, text in texts:
            said = _words(text)
            entry = event, f" {' '.join(said)} "
            for word in set(said):
                self._by_word[word].append(entry)

    def having(self, phrase: str) -> Iterator[Event]:
        """The events that have a phrase's words in a row, in order."""
        said = _words(phrase)
        fewest = min((self._by_word[word] for word in said), key=len, default=())
        return (event for event, text in fewest if f" {' '.join(said)} " in text)


def _reads_dependency(call: Event, result: Event) -> bool:
    """Whether a call reads a dependency's file, or a search finds a line in one."""
    if call.shell:
        read = [c.text for c in parse(call.text) if _READER.match(c.text) and not c.filter]
    else:
        read = re.findall(r'"\w*[pP]ath": ?"([^"]*)', call.text)
    hits = re.findall(r"\n([^\s:]++):\d+:", f"\n{result.text}") if read else []
    return any(_DEPENDENCY.search(f"{path}/") for path in read + hits)


def _saved_files(call: Event, result: Event) -> set[str]:
    """The names under which a call's output was saved."""
    paths = _SAVED.findall(result.text)
    for command in parse(call.text) if call.shell else ():
        paths += [*command.writes, *_SAVED.findall(f" {command.text}")]
        if re.match(r"wget |curl .*-\w*O|git clone |gh repo clone |cp |mv ", command.text):
            paths += [word.removesuffix(".git") for word in command.words[2:] or command.words[1:]]
    names = (path.strip("'\"./").rpartition("/")[2] for path in paths)
    return {name for name in names if re.match(r"(?!null$)\w.", name)}


def _words(text: str) -> list[str]:
    """A text's words, whatever was done to hide them from a search."""
    visible = text if text.isascii() else _INVISIBLE.sub("", text)
    return words(visible.replace("\\n", " "))


def _parts(text: str) -> set[str]:
    """What another text could have supplied: an argument, two in a row, or a script's name."""
    arguments = [said for each in re.split(r"[\s=]", text) if (said := words(each))]
    parts = [*arguments, *map(words, re.findall(r"(?<![\w-])([\w-]+)\.(?:sh|py|js)\b", text))]
    parts += [first[-1:] + second for first, second in pairwise(arguments)]
    # A path's last three words say the most.
    return {" ".join(part[-3:]) for part in parts if not all(map(_plain, part[-3:]))}


def _plain(word: str) -> bool:
    return len(word) < 2 or word.isdigit() or word in STOCK or word in FILLER or stem(word) in VAGUE
