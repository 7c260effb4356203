"""Agents such as mini-swe-agent, which act through a fenced block and hear back as the user."""

import re

from ..playbook.trace import Kind
from .entry import Entry
from .results import add_result

PROTOCOL = re.compile(r"exactly one (bash code block|action)", re.I)
FENCE = re.compile(r"```(?:bash|mswea_bash_command)[ \t\r]*\n")
OBSERVATION = ("<returncode>", "<exception>")
COMPLAINT = ("Please always provide EXACTLY ONE", "Format error", "Tool call error")
SUBMIT = re.compile(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")


def add_reply(entry: Entry, text: str, answer: str | None) -> bool:
    """Add a reply and the command in it, if that ran. Returns whether it hands in the work.

    `answer` is the next message, or None in a log that is read a message at a time.
    """
    _, *blocks = FENCE.split(text)
    commands = [block.partition("\n```")[0].strip() for block in blocks if "\n```" in block]
    submits = len(commands) == 1 and SUBMIT.search(commands[0]) is not None
    ran = len(commands) == 1 and not submits if answer is None else answer.startswith(OBSERVATION)
    entry.say(Kind.AGENT, text)
    if ran:
        # A command that writes Markdown holds a second fence of its own.
        whole = FENCE.split(text, maxsplit=1)[-1].partition("\n```")[0].strip()
        entry.call("", "bash", {"command": whole})
    return submits


def add_answer(entry: Entry, text: str, *, submitted: bool) -> None:
    """Add what the harness said to a reply. Its echo of the finished work is dropped."""
    if text.startswith(OBSERVATION):
        add_result(entry, "", text, {})
    elif text.startswith(COMPLAINT):
        entry.say(Kind.REFUSAL, text)
    elif not submitted:
        entry.say(Kind.INJECTED, text)
