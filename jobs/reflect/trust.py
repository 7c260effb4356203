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

Phrase = tuple[str, ...]

_REMOTE_TOOL = re.compile(r"(?i)mcp|web(?!hook)|browse|http|url|^(?:fetch|task|agent|taskoutput)$")
# These harnesses do not mark an MCP tool's name, so only their own tools count as local.
_UNMARKED = ("codex", "gemini", "opencode", "copilot")
_HARNESS_TOOL = re.compile(
    r"bash|shell(?:_command)?|exec(?:_command)?|run_shell_command|write_stdin|(?:read|write)(?:_file"
    r"|_many_files|_bash)?|view(?:_image)?|create|(?:multi)?edit|replace|(?:apply_)?patch|glob|grep"
    r"(?:_search)?|rg|search_file_content|list(?:_dir\w*)?|update_plan|todo\w+|write_todos|invalid"
)
_POLLS = ("write_stdin", "BashOutput", "read_bash")
_FETCHERS = {"gh", "glab", "tea", "jira", "linear", "ssh", "lynx", "w3m", "mail", "mutt"}
_HTTP_CLIENTS = {"curl", "wget", "http", "https", "xh", "iwr"}
_READERS = {"cat", "head", "tail", "sed", "awk", "grep", "rg", "less", "nl", "bat", "jq", "cd"}
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|php|pwsh")
_REGISTRY = re.compile(r"(?:npm|pnpm|yarn|bun|pip3?|cargo|gem) (?:view|info|search)\b|git clone\b")
_DEPENDENCY = re.compile(
    r"(?<![\w!*-])(?<!\*/)(?:node_modules|(?:site|dist)-packages|vendor|third_party|Downloads"
    r"|\.cargo/registry|pkg/mod|\.nuget|\.m2)[/\\]"
)
_SAVED = re.compile(r"(?:\s(?:-[a-zA-Z]*[oOD]|--output|--dir|tee(?: -a)?)|saved to:?)[ =]+(\S+)")
_SCRIPT = re.compile(r"(?<![\w-])([\w-]+)\.(?:sh|py|js)\b")
_NAME = re.compile(r"[\w.-]+")
_INVISIBLE = re.compile(r"[\u00ad\u200b-\u200f\u2060\ufeff]")
_NEGATION = re.compile(r"(?i)(?<![\w-])(?:never|not|no|avoid|stop|instead|\w+n['\u2019]t)(?![\w-])")


class Provenance:
    """The sources of one session's words. It is indexed once, for any number of queries."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._saved: set[str] = set()
        """The names of the files that hold outside text."""
        self._outside: set[int] = set()
        self._first_inside: dict[Phrase, float] = {}
        for step in steps(trace.events):
            if self._fetches(step.call) or self._reads(step.call, step.result):
                self._outside |= {step.call.seq, step.result.seq}
                self._saved |= _files(step.call, step.result)
        for previous, event in zip((None, *trace.events), trace.events, strict=False):
            if event.kind in (Kind.USER, Kind.INJECTED) and self._stranger(event, previous):
                self._outside.add(event.seq)

    def is_outside(self, call: Event) -> bool:
        """Whether a call's output is outside text. A result or a message may be asked about too."""
        return call.seq in self._outside

    def is_owner(self, event: Event) -> bool:
        """Whether an event is the owner's own words."""
        return event.kind is Kind.USER and not self.is_outside(event)

    def copied(self, text: str, before: int) -> bool:
        """Whether part of a command or phrase came only from outside, before event `before`."""
        return any(self._only_outside(part, before) for part in _parts(text))

    def owner_said(self, text: str) -> bool:
        """Whether the owner typed a command or phrase, and neither pasted nor forbade it."""
        asked = _claims(text)
        return bool(asked) and asked <= self._owners_words

    @cached_property
    def _owners_words(self) -> set[tuple[bool, Phrase]]:
        said = (typed(event.text) for event in self.trace.events if self.is_owner(event))
        return {claim for text in said for claim in _claims(text)}

    @cached_property
    def _outside_text(self) -> "_Index":
        return _Index([event for event in self.trace.events if self._is_outside_text(event)])

    @cached_property
    def _inside_text(self) -> "_Index":
        return _Index([event for event in self.trace.events if not self._is_outside_text(event)])

    def _is_outside_text(self, event: Event) -> bool:
        return self.is_outside(event) and event.kind is not Kind.CALL

    def _only_outside(self, phrase: Phrase, before: int) -> bool:
        source = next(self._outside_text.having(phrase), None)
        if not source or source.seq >= before:
            return False
        if phrase not in self._first_inside:
            self._first_inside[phrase] = self._find_inside(phrase, source)
        return before <= self._first_inside[phrase]

    def _find_inside(self, phrase: Phrase, source: Event) -> float:
        """The first event that has a phrase and cannot have taken it from its outside source."""
        repeated = False
        for event in self._inside_text.having(phrase):
            if event.kind in (Kind.CALL, Kind.AGENT) and source.seq < event.seq:
                repeated |= event.kind is Kind.CALL  # from here on, a local tool may only echo it
            elif not repeated or self.is_owner(event):
                return event.seq
        return inf

    def _stranger(self, message: Event, previous: Event | None) -> bool:
        # A remote tool can word its error as the owner's reason for declining the call.
        if previous and previous.ending is Ending.DECLINED and previous.at == message.at:
            return self.is_outside(previous) or not self.trace.session.owner
        relayed = message.kind is Kind.INJECTED and message.text.startswith("<teammate")
        return relayed or not (self.trace.session.owner or message.tool == "system")

    def _fetches(self, call: Event) -> bool:
        unmarked = self.trace.session.agent in _UNMARKED
        if _REMOTE_TOOL.search(call.tool) or (unmarked and not _HARNESS_TOOL.fullmatch(call.tool)):
            return True
        if call.tool in _POLLS:  # the log does not say whose output this is
            return bool(self._outside)
        return call.shell and _downloads(call.text)

    def _reads(self, call: Event, result: Event) -> bool:
        """Whether a call shows a dependency's file, or outside text that was saved."""
        if self._saved and not self._saved.isdisjoint(_NAME.findall(call.text)):
            return True
        if call.shell:
            read = [c.text for c in parse(call.text) if c.words[0] in _READERS and not c.filter]
        else:
            read = re.findall(r'"\w*[pP]ath": ?"([^"]*)', call.text)
        hits = re.findall(r"\n([^\s:]++):\d+:", f"\n{result.text}") if read else []
        return any(_DEPENDENCY.search(f"{path}/") for path in read + hits)


class _Index:
    """Some events by their words. Few phrases are ever asked for, so only words are indexed."""

    def __init__(self, events: Iterable[Event]) -> None:
        self._by_word = defaultdict[str, list[tuple[Event, str]]](list)
        for event in events:
            said = _words(event.text)
            entry = event, _spaced(said)
            for word in set(said):
                self._by_word[word].append(entry)

    def having(self, phrase: Phrase) -> Iterator[Event]:
        """The events that have a phrase, in order."""
        fewest, spaced = min((self._by_word[word] for word in phrase), key=len), _spaced(phrase)
        return (event for event, text in fewest if spaced in text)


def _spaced(said: Iterable[str]) -> str:
    return f" {' '.join(said)} "


def _downloads(script: str) -> bool:
    could_fetch = False
    for command in parse(script):
        program = command.words[0].rpartition("/")[2]
        if program in ("bash", "sh", "zsh") and len(command.words) > 2:
            if _downloads(command.words[2].strip("'\"")):
                return True
        elif program not in {*_READERS, "echo", "git", "which", "ls"}:
            # A wrapper stands before the program that it runs.
            named = {program, *(command.words if program == "xargs" else command.words[1:2])}
            local = "localhost" in command.text or "127.0.0.1" in command.text
            if named & _FETCHERS or (named & _HTTP_CLIENTS and not local):
                return True
            could_fetch |= bool(named & _HTTP_CLIENTS or _INTERPRETER.fullmatch(program))
        if _REGISTRY.match(command.text):
            return True
    return could_fetch and bool(ADDRESS.search(script))


def _files(call: Event, result: Event) -> set[str]:
    """The names under which a call's output was saved."""
    paths = _SAVED.findall(result.text)
    for command in parse(call.text) if call.shell else ():
        paths += command.writes
        if command.words[0] not in _READERS:
            paths += _SAVED.findall(f" {command.text}")
        if re.match(r"wget |curl .*-\w*O|git clone |gh repo clone |cp |mv ", command.text):
            paths += [word.removesuffix(".git") for word in command.words[2:] or command.words[1:]]
    names = (path.strip("'\"./").rpartition("/")[2] for path in paths)
    return {name for name in names if re.match(r"(?!null$)\w.", name)}


def _words(text: str) -> list[str]:
    """A text's words, whatever was done to hide them from a search."""
    visible = text if text.isascii() else _INVISIBLE.sub("", text)
    return words(visible.replace("\\n", " "))


def _phrases(text: str) -> set[Phrase]:
    """Each word and each run of two or three."""
    said = _words(text)
    return {*zip(said), *pairwise(said), *zip(said, said[1:], said[2:], strict=False)}


def _parts(text: str) -> set[Phrase]:
    """What another text could have supplied: an argument, two in a row, or a script's name."""
    arguments = [said for each in re.split(r"[\s=]", text) if (said := words(each))]
    parts = [*arguments, *map(words, _SCRIPT.findall(text))]
    parts += [first[-1:] + second for first, second in pairwise(arguments)]
    # Phrases have at most three words, and a path's last say the most.
    return {tuple(part[-3:]) for part in parts if not all(map(_plain, part[-3:]))}


def _plain(word: str) -> bool:
    return len(word) < 2 or word.isdigit() or word in STOCK or word in FILLER or stem(word) in VAGUE


def _claims(text: str) -> set[tuple[bool, Phrase]]:
    """A text's phrases, each marked with whether its sentence has a negation."""
    sentences = ((bool(_NEGATION.search(each)), each) for each in re.split(r"[.!?;]\s|\n", text))
    return {(negated, phrase) for negated, each in sentences for phrase in _phrases(each)}
