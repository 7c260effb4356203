"""Agents such as mini-swe-agent, which act through a fenced block and hear back as the user."""

import re

from ...playbook.trace import Kind
from ..entry import Entry
from .results import add_result

FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
OBSERVATION = ("<returncode>", "<exception>")
COMPLAINT = ("Please always provide EXACTLY ONE", "Format error", "Tool call error")
SUBMIT = re.compile(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")


def announced(system: str) -> bool:
    """Whether a system prompt asks for replies of this kind."""
    return "exactly one" in system.lower() and FENCE.search(system) is not None


def add_reply(entry: Entry, text: str, answer: str | None) -> bool:
    """Add a reply and the command in it, if that ran. Returns whether it hands in the work.

    `answer` is the next message, or None in a log that is read a message at a time.
    """
    commands: list[str] = []
    done = 0
    while (start := FENCE.search(text, done)) and (done := text.find("\n```", start.end())) >= 0:
        commands.append(text[start.end() : done].strip())
        done += len("\n```")
    submits = len(commands) == 1 and SUBMIT.search(commands[0]) is not None
    ran = len(commands) == 1 and not submits if answer is None else answer.startswith(OBSERVATION)
    entry.say(Kind.AGENT, text)
    if ran and commands:
        entry.call("", "bash", {"command": commands[0]})
    return submits


def add_answer(entry: Entry, text: str, *, submitted: bool) -> None:
    """Add what the harness said to a reply. Its echo of the finished work is dropped."""
    if text.startswith(OBSERVATION):
        add_result(entry, "", text, {})
    elif text.startswith(COMPLAINT):
        entry.say(Kind.REFUSAL, text)
    elif not submitted:
        entry.say(Kind.INJECTED, text)
