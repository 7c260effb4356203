"""Building events, with the rules that hold in every format."""

import re
import shlex

from ..client.chat import DENIAL
from ..playbook.render import split_delivery
from ..playbook.trace import Ending, Event, Kind
from .fields import decoded, encoded, first, listed, mapping, string

SHELL_TOOL = re.compile(r"bash|shell|terminal|(?<!slash)command|cmd|^(sh|exec|execute|run)$", re.I)
SHELL = re.compile(r"(.*/)?(ba|z|da)?sh")
WORKING_FOLDER = ("workdir", "cwd", "working_directory", "dir_path", "directory")


def cut(text: str, *tags: str) -> str:
    """The text without these elements. One that is never closed stays."""
    for tag in tags:
        opening, closing = f"<{tag}>", f"</{tag}>"
        kept: list[str] = []
        done = 0
        while (start := text.find(opening, done)) >= 0 and (end := text.find(closing, start)) >= 0:
            kept.append(text[done:start])
            done = end + len(closing)
        if kept:
            text = "".join(kept) + text[done:]
    return text


def inside(text: str, tag: str) -> str:
    """The text of the first such element."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0]


def command_line(command: object) -> str:
    """A command as it would be typed, from a string or from an argument vector."""
    words = [string(word) for word in listed(command)]
    if len(words) == 3 and SHELL.fullmatch(words[0]) and words[1] in ("-c", "-lc"):
        return words[2]
    return shlex.join(words) or string(command)


class Entry:
    """Collects the events of one entry in a log, and numbers their keys after the entry's own.

    Our own bullets are taken out of all that an agent was told, and noted as a delivery.
    """

    __slots__ = ("at", "events", "key", "session")

    def __init__(self, session: str, key: str, at: float | None = None) -> None:
        self.session = session
        self.key = key
        self.at = at
        self.events: list[Event] = []

    def told(self, text: str) -> str:
        """Note any bullets in text that the agent was shown, and return the rest."""
        ids, rest = split_delivery(text)
        if ids:
            self.say(Kind.DELIVERY, " ".join(ids))
        return rest

    def say(self, kind: Kind, text: str) -> None:
        """Add a message, unless it is blank."""
        if kind is not Kind.AGENT and kind is not Kind.DELIVERY:
            text = cut(self.told(text), "system-reminder")
        if text := text.strip():
            self.events.append(Event(self.session, self._next_key(), kind, text, at=self.at))

    def call(self, call: str, tool: str, arguments: object) -> None:
        """Add a call. Its arguments may be an object, JSON in a string, or plain text."""
        arguments = decoded(arguments)
        command = ""
        if SHELL_TOOL.search(tool):
            command = command_line(first(mapping(arguments), "command", "cmd", "keystrokes"))
            if not command and tool in ("bash", "shell"):
                command = command_line(arguments)
        text, key = command or encoded(arguments), self._next_key()
        folder = string(first(mapping(arguments), *WORKING_FOLDER)) if command else ""
        self.events.append(
            Event(
                self.session,
                key,
                Kind.CALL,
                text,
                tool,
                bool(command),
                call,
                at=self.at,
                folder=folder,
            )
        )

    def result(
        self, call: str, text: str, ending: Ending = Ending.OK, code: int | None = None
    ) -> None:
        """Add a result. An exit code other than zero turns OK into FAILED."""
        if code and ending is Ending.OK:
            ending = Ending.FAILED
        if ending is not Ending.OK and code is None and DENIAL in text[:300]:
            text, ending = "", Ending.CANCELLED  # our own guard must teach no Reflector anything
        text = cut(self.told(text), "system-reminder").strip("\r\n")
        key = self._next_key()
        self.events.append(
            Event(self.session, key, Kind.RESULT, text, "", False, call, ending, code, self.at)
        )

    def _next_key(self) -> str:
        return f"{self.key}#{len(self.events)}"
