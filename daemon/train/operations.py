"""Training on a task set, and what it would cost."""

import math

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.model.completion import price
from ...jobs.model.reply import instructions
from ...jobs.train import gate, generator
from ...playbook.bullet import Bullet
from ...playbook.errors import UserError
from ...playbook.render import tokens
from ...store import sessions
from .. import model
from ..operation import operation
from ..reflect import backlog
from ..runtime import Runtime
from .generation import check_sendable
from .task_sets import Course, TaskSets
from .training import STEP, Accuracy, Training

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
    """What came of training, in this run and earlier ones."""

    project: str
    epochs: list[Epoch]
    gated: bool
    lessons: list[Bullet]
    accuracy: dict[str, Accuracy]
    """On "validation" and "test" tasks or, when none are held out, on "train"."""
    notes: list[str]


@operation("admin")
def estimate_training(runtime: Runtime, course: Course) -> Estimate:
    """What `train` would cost from here. Nothing is sent or stored."""
    task_sets, settings = _task_sets(runtime, course), runtime.settings
    training = Training(runtime, task_sets)
    due = [t for epoch in training.attempts for t in task_sets.unattempted(task_sets.train, epoch)]
    measured = [*task_sets.validation, *task_sets.test] or [t for t in task_sets.train if t.answers]
    bare, given = (
        training.generator.assign(playbook, measured) for playbook in ([], training.playbook())
    )
    work = training.generator.assign(training.playbook(), due) + training.generator.ungraded(bare)
    work += given if due else training.generator.ungraded(given)
    steps = math.ceil(len(due) / STEP)
    calls = len(work) + 2 * steps
    replies = _REPLY * (len(work) + len(due))
    sent = sum(generator.prompt(*each).tokens for each in work)
    sent += sum(tokens(task.question) + _REPLY for task in due)
    sent += steps * sum(
        tokens(instructions(p)) for p in ("reflect/model/reflector", "curate/curator")
    )
    most = sent + len(work) * (settings.start_tokens + settings.prompt_tokens)
    names = [model.name(settings, role) for role in ("generator", "reflector", "curator")]
    return Estimate(
        task_sets.course.project,
        [name for name in dict.fromkeys(names) if name],
        len(task_sets.train),
        len(task_sets.validation),
        len(task_sets.test),
        len(due),
        calls,
        sent + replies,
        most + replies,
        runtime.workers.run(price, names[0], most, replies) if calls else None,
        3 * min(gate.PROBE, len(task_sets.validation)),
        settings.daily_tokens,
        task_sets.notes,
    )


@operation("admin")
def train(runtime: Runtime, course: Course) -> Trained:
    """Learn from a task set, and keep the lessons that pass the validation gate."""
    with runtime.job("train"):
        task_sets = _task_sets(runtime, course)
        training = Training(runtime, task_sets)
        training.run()
        sets = {"validation": task_sets.validation, "test": task_sets.test}
        if not any(sets.values()):
            sets = {"train": [task for task in task_sets.train if task.answers]}
        accuracy = {
            name: training.accuracy(tasks, name.title()) for name, tasks in sets.items() if tasks
        }
    made = [sessions.sessions(runtime.store, ids) for ids in training.attempts.values()]
    marks = [[s.outcome for s in each.values() if s.outcome is not None] for each in made]
    notes = list(task_sets.notes)
    aside = [s for s in backlog.waiting(runtime).set_aside if any(s.id in each for each in made)]
    if aside:
        notes.append(
            f"Attempts that the Reflector kept failing on taught nothing: {len(aside):,}. "
            "`sleeptime learn --retry` tries them again."
        )
    return Trained(
        task_sets.course.project,
        [Epoch(len(each), int(sum(each))) for each in marks],
        bool(task_sets.validation),
        training.lessons(),
        accuracy,
        notes,
    )


def _task_sets(runtime: Runtime, course: Course) -> TaskSets:
    task_sets = TaskSets(runtime.store, replace(course, project=runtime.project(course.project)))
    if not all(model.name(runtime.settings, role) for role in ("generator", "reflector")):
        raise UserError("Training needs a language model. Set SLEEPTIME_MODEL to its LiteLLM name.")
    check_sendable(runtime, task_sets.course.project, course.project)
    return task_sets
