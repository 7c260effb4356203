"""The Generator: it attempts a task with the playbook, and the attempt becomes a session."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field

from ...playbook.bullet import ID, Bullet
from ...playbook.render import render
from ...playbook.task import Task
from ...playbook.trace import Ending, Event, Kind, Session
from ..model.completion import Prompt
from ..model.reply import parse

TRAINING = "sleeptime train"
"""The parent of every attempt. So they are one origin, and only the gate can make their lessons
active, however many tasks show one."""

_INSTRUCTIONS = Path(__file__).with_suffix(".txt").read_text("utf-8")


class _Reply(Struct, frozen=True):
    answer: Any
    reasoning: Any = ""
    bullets: Any = field(default_factory=list[str])


class Attempt(Struct, frozen=True):
    """What the Generator made of a task."""

    answer: str
    reasoning: str
    cited: tuple[str, ...]


def prompt(task: Task, given: Sequence[Bullet]) -> Prompt:
    """The request. It never holds a label."""
    return Prompt(_INSTRUCTIONS, f"{render(given)}\n\n{task.question}".lstrip())


def attempt(text: str) -> Attempt:
    """Read a reply. A task may have talked the model out of JSON: then the last line answers."""
    if reply := parse(text, _Reply):
        said = _text(reply.reasoning)
        return Attempt(_text(reply.answer), said, tuple(ID.findall(f"{reply.bullets} {said}")))
    said, _, last = text.rpartition("</think>")[2].strip().rpartition("\n")
    answer = ID.sub("", last).replace("[]", "").rpartition("nswer:")[2]
    return Attempt(answer.strip(), said, tuple(ID.findall(text)))


def event_key(session: str, number: int = 0) -> str:
    """The key of an attempt's event, which the store knows even after a `forget`."""
    return f"{session} {number}"


def session(
    id: str, task: Task, given: Sequence[Bullet], made: Attempt, *, labels: bool
) -> tuple[Session, list[Event]]:
    """An attempt as the Reflectors see it. Without `labels` it only says right or wrong."""
    ids = [bullet.id for bullet in given]
    right = task.accepts(made.answer) if task.answers else None
    said = " ".join([*(f"[{each}]" for each in ids if each in made.cited), made.reasoning])
    events: list[dict[str, Any]] = [
        {"kind": Kind.USER, "text": task.question},
        {"kind": Kind.AGENT, "text": said.strip()},
        {"kind": Kind.CALL, "text": made.answer, "tool": "answer"},
    ]
    if ids or right is None:  # a delivery, even of nothing, gets an unmarked attempt reflected on
        events.insert(0, {"kind": Kind.DELIVERY, "text": " ".join(ids)})
    if right is not None:
        # A wrong answer is no failed call: the built-in Reflector would look for its error.
        verdict = f"The answer is {'right' if right else 'wrong'}."
        events.append(
            {"kind": Kind.RESULT, "text": verdict, "ending": Ending.OK if right else None}
        )
    return (
        Session(
            id,
            agent="train",
            parent=TRAINING,
            outcome=None if right is None else float(right),
            truth=task.answers[0] if labels and task.answers else "",
        ),
        [Event(id, event_key(id, n), **fields) for n, fields in enumerate(events)],
    )


def _text(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()
