"""What the agents' programs have in common."""

import os
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from ...child import Child


class Answer(Struct, frozen=True):
    """A program's output, read."""

    text: str = ""
    tokens: int = 0
    error: str | None = None
    status: int | None = None
    """The error's HTTP status."""


@dataclass(frozen=True)
class Call:
    """One prompt for a program, and the place in which to run it."""

    folder: Path
    """The working folder. The one above it takes temporary files, and goes with it."""
    instructions: Path
    """A file that holds the system prompt."""
    prompt: str
    model: str
    """In the program's own terms, or "" for its default."""
    effort: str
    environment: Mapping[str, str]
    deadline: float

    def run(self, *command: str, **variables: str) -> subprocess.CompletedProcess[str]:
        """Run a program with the prompt as its input, or raise `subprocess.TimeoutExpired`."""
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        child = Child(command, cwd=self.folder, env={**self.environment, **variables}, **pipes)
        try:
            output = child.communicate(self.prompt.encode(), self.deadline - time.monotonic())
        finally:
            child.end()
        out, errors = (each.decode(errors="replace") for each in output)
        return subprocess.CompletedProcess(command, child.returncode, out, errors)


@dataclass(frozen=True)
class Agent:
    """A program that can stand in for a model."""

    title: str
    vendor: str
    login: str
    """What the user runs to sign in."""
    variables: str
    """A pattern for the variables that choose its account and its server."""
    home: Callable[[], Path]
    """Where it keeps its state. It must be able to write there, to renew its sign-in."""
    ask: Callable[[Call], Answer]


def folder_from(variable: str, default: str) -> Path:
    """The folder that a variable names, or else one in the home folder."""
    return Path(os.environ.get(variable) or Path.home() / default)
