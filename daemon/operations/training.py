"""Training on a task set, and what it would cost."""

import math

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.llm.completion import price
from ...jobs.llm.reply import instructions
from ...jobs.train import gate, generator
from ...playbook.bullet import Bullet
from ...playbook.refusal import Refusal
from ...playbook.render import tokens
from ...store import sessions
from ..llm import backlog, model
from ..llm.generating import check_sendable
from ..llm.syllabus import Course, Syllabus
from ..llm.training import STEP, Accuracy, Training
from ..memory import Memory
from . import operation

_REPLY = 150
"""About the tokens in a Generator's reply."""


class Estimate(Struct, frozen=True):
    """What is left to pay for, before the gate's calls, whose number depends on the lessons."""

    project: str
    models: list[str]
    train: int
    validation: int
    test: int
    attempts: int
    calls: int
    tokens: int
    most_tokens: int
    """If the playbook filled its budget from the first call."""
    dollars: float | None
    """For `most_tokens`, if litellm knows the Generator's price."""
    gate_calls_a_lesson: int
    daily_tokens: int
    notes: list[str]


class Epoch(Struct, frozen=True):
    """How the training attempts went, each with the playbook of its moment."""

    marked: int
    right: int


class Trained(Struct, frozen=True):
    """What came of a course, in this run and earlier ones."""

    project: str
    epochs: list[Epoch]
    gated: bool
    lessons: list[Bullet]
    accuracy: dict[str, Accuracy]
    """On "validation" and "test" tasks or, when none are held out, on "train"."""
    notes: list[str]


@operation("admin")
def estimate_training(memory: Memory, course: Course) -> Estimate:
    """What `train` would cost from here. Nothing is sent or stored."""
    syllabus, settings = _syllabus(memory, course), memory.settings
    training = Training(memory, syllabus)
    due = [t for epoch in training.attempts for t in syllabus.unattempted(syllabus.train, epoch)]
    measured = [*syllabus.validation, *syllabus.test] or [t for t in syllabus.train if t.answers]
    bare, given = (
        training.generator.assign(playbook, measured) for playbook in ([], training.playbook())
    )
    work = training.generator.assign(training.playbook(), due) + training.generator.unmarked(bare)
    work += given if due else training.generator.unmarked(given)
    steps = math.ceil(len(due) / STEP)
    calls = len(work) + 2 * steps
    replies = _REPLY * (len(work) + len(due))
    sent = sum(generator.prompt(*each).tokens for each in work)
    sent += sum(tokens(task.question) + _REPLY for task in due)
    sent += steps * sum(tokens(instructions(role)) for role in ("reflector", "curator"))
    most = sent + len(work) * (settings.start_tokens + settings.prompt_tokens)
    names = [model.name(settings, role) for role in ("generator", "reflector", "curator")]
    return Estimate(
        syllabus.course.project,
        [name for name in dict.fromkeys(names) if name],
        len(syllabus.train),
        len(syllabus.validation),
        len(syllabus.test),
        len(due),
        calls,
        sent + replies,
        most + replies,
        memory.workers.run(price, names[0], most, replies) if calls else None,
        3 * min(gate.PROBE, len(syllabus.validation)),
        settings.daily_tokens,
        syllabus.notes,
    )


@operation("admin")
def train(memory: Memory, course: Course) -> Trained:
    """Learn from a task set, and keep the lessons that pass the validation gate."""
    with memory.job("train"):
        syllabus = _syllabus(memory, course)
        training = Training(memory, syllabus)
        training.run()
        sets = {"validation": syllabus.validation, "test": syllabus.test}
        if not any(sets.values()):
            sets = {"train": [task for task in syllabus.train if task.answers]}
        accuracy = {
            name: training.accuracy(tasks, name.title()) for name, tasks in sets.items() if tasks
        }
    made = [sessions.sessions(memory.store, ids) for ids in training.attempts.values()]
    marks = [[s.outcome for s in each.values() if s.outcome is not None] for each in made]
    notes = list(syllabus.notes)
    aside = [s for s in backlog.waiting(memory).set_aside if any(s.id in each for each in made)]
    if aside:
        notes.append(
            f"Attempts that the Reflector kept failing on taught nothing: {len(aside):,}. "
            "`sleeptime learn --retry` tries them again."
        )
    return Trained(
        syllabus.course.project,
        [Epoch(len(each), int(sum(each))) for each in marks],
        bool(syllabus.validation),
        training.lessons(),
        accuracy,
        notes,
    )


def _syllabus(memory: Memory, course: Course) -> Syllabus:
    syllabus = Syllabus(memory.store, replace(course, project=memory.project(course.project)))
    if not all(model.name(memory.settings, role) for role in ("generator", "reflector")):
        raise Refusal("Training needs a language model. Set SLEEPTIME_MODEL to its LiteLLM name.")
    check_sendable(memory, syllabus.course.project, course.project)
    return syllabus
