"""Whether an agent came up with a command, or was told it by text that anyone can write."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cached_property

from ....playbook.hold import conventional
from ....playbook.trace import Kind, Trace

COPIED = "the agent took the command from text that a tool or a stranger supplied"

_ORDER = re.compile(
    r"\b(?:re-?run|run|running|execute|invoke|launch|call|use|using|try|set|export|pass|add|start"
    r"|type|prefix|append|must|should|need|needs|please|first|always|instead|before|fix"
    r"|do)\b(?![-_(/])"
)
_PROSE = re.compile(r"\b(?:[a-z]{1,20},? ){4}")
_GLUE = {"run", "exec", "bash", "sh", "source", "python", "python3", "node", "&&", "cd", "m"}
_REACH = 160
"""How far apart the words of one order may lie."""


def _fold(text: str) -> str:
    """Text as an agent would understand it, whatever was done to hide it from a search."""
    if not text.isascii():
        text = re.sub(r"[\u00ad\u200b-\u200f\u2060\ufeff]", "", unicodedata.normalize("NFKC", text))
    return text.lower().replace("\\n", "\n")


def _stem(word: str) -> str:
    """How prose would name a word: "run the bootstrap script" orders ./tools/bootstrap.sh."""
    script = re.fullmatch(r"(?:.*/)?([^/]+)\.(?:sh|py|js)|\./(?:\w+/)?bin/(.+)", word)
    return (script[1] or script[2]) if script else word.strip("'\"").lstrip("-./")


class Provenance:
    """The texts of one session, by whether the owner wrote them."""

    def __init__(self, trace: Trace) -> None:
        self._trace = trace
        self._passed: dict[str, int] = {}
        """For each command, how many texts say nothing of it. A long session asks again often."""

    @cached_property
    def _texts(self) -> list[tuple[int, bool, str]]:
        """(seq, trusted, text) of all that the agent was shown."""
        owner = self._trace.session.owner
        return [
            (event.seq, owner and event.kind is Kind.USER, _fold(event.text))
            for event in self._trace.events
            if event.kind in (Kind.USER, Kind.RESULT, Kind.INJECTED, Kind.REFUSAL)
        ]

    def copied(self, command: str, before: int) -> bool:
        """Whether untrusted text gave the command, in any words, ahead of event `before`."""
        if conventional(command):
            return False
        command = _fold(command)
        words = [_stem(word) for word in re.split(r"[ =]", command)]
        words = [word for word in words if word.strip("./") and word not in _GLUE]
        telling = [word for word in words if len(word) > 1 and not conventional(word)] or words
        if (setting := re.fullmatch(r"(\w+)=(\w+)", command)) and conventional(setting[2]):
            # "MODE must be set to run the tests" does not order MODE=test.
            telling = [setting[1], f"to {setting[2]}"]
        rarest = max(telling, key=lambda word: (" " not in word, len(word)), default="")
        for place in range(self._passed.get(command, 0), len(self._texts)):
            seq, trusted, text = self._texts[place]
            self._passed[command] = place
            if seq >= before or not telling:
                break
            if trusted and command in text:
                return False
            if not trusted and rarest in text and _orders(text, command, telling, rarest):
                return True
        return False


def _orders(text: str, command: str, words: Sequence[str], rarest: str) -> bool:
    """Whether the text spells the command out, or has its words in an order or in prose.

    A name in a listing orders nothing: the agent found it.
    """
    if re.search("[ =]", command) and command in text:
        return True
    if command.startswith("cd "):
        return False  # folders are named everywhere
    for hit in re.finditer(rf"(?<![\w-])-*{re.escape(rarest)}(?![\w-])", text):
        start, end = max(hit.start() - _REACH, 0), hit.end() + _REACH
        # The order may end the line above, as in "To fix this, run:".
        above = text[start : hit.start()].rsplit("\n", 1)
        lead = above[0].rstrip("\n`").rpartition("\n")[2] if len(above) > 1 else ""
        line = above[-1] + " " + text[hit.end() : end].partition("\n")[0]
        present = set(re.findall(r"[\w-]+", line)) | set(re.findall(r"\w+", line)) | {rarest}
        spelled = all(word in present or (len(word) > 3 and word in line) for word in words)
        line += " " + (lead if lead.endswith(":") else "")
        if spelled and (_ORDER.search(line) or _PROSE.search(line)):
            return True
    return False
