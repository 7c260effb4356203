"""Has the Generator attempt tasks. Each reply is stored as it comes, so none is bought twice."""

import time
from collections import deque
from collections.abc import Iterable, Iterator, Sequence

from msgspec.structs import replace

from ...adapters.tailer.scrub import scrub_event, scrub_session
from ...jobs.model.completion import Fault
from ...jobs.reflect.traces import reflect_on
from ...jobs.train import generator
from ...jobs.train.generator import Attempt
from ...playbook.bullet import Bullet
from ...playbook.errors import UserError
from ...playbook.reading import Position, Reading
from ...playbook.recall import Index
from ...playbook.task import Task
from ...playbook.trace import Session
from ...store import evidence, grades, sessions
from ...store.sources import File, Source
from .. import model, privacy
from ..ingest.intake import Intake
from ..progress import report
from ..reflect import backlog
from ..runtime import Runtime
from .task_sets import TaskSets

Assignment = tuple[Task, list[Bullet]]
"""A task, and the bullets that come with it."""


class Interrupted(UserError):
    """The model or the budget stopped training."""

    def __init__(self, problem: str) -> None:
        super().__init__(
            f"Training stopped. {problem} Run the same command again to go on from here: "
            "what is done is kept, and is not paid for again."
        )


def check_sendable(runtime: Runtime, project: str, folder: str = "") -> None:
    """Refuse a project whose playbook no model may see."""
    if privacy.private(runtime).covers(project, folder) or project in backlog.private(runtime):
        raise UserError(
            f"Training would send the playbook of {project} to a model, but `exclude` or "
            "`local_only` lists that project. Name another with --project."
        )


class Generator:
    """The Generator of one course."""

    def __init__(self, runtime: Runtime, task_sets: TaskSets) -> None:
        self._runtime, self._store, self._task_sets = runtime, runtime.store, task_sets

    def assign(self, playbook: Iterable[Bullet], tasks: Iterable[Task]) -> list[Assignment]:
        """Give each task what an agent would get: the essentials, and what bears on the task."""
        index, settings = Index(playbook), self._runtime.settings
        start = index.essentials(settings.start_tokens, cap=True)
        told = {bullet.id for bullet in start}
        return [
            (task, [*start, *index.relevant(task.question, settings.prompt_tokens, told, cap=True)])
            for task in tasks
        ]

    def attempt_and_record(self, work: Sequence[Assignment], epoch: int) -> None:
        """Attempt training tasks, and store each attempt as a session."""
        for wave in self._attempts(work):
            with self._store.transaction():
                for assignment, made in wave:
                    self._record(assignment, made, epoch)

    def ungraded(self, work: Sequence[Assignment]) -> list[Assignment]:
        """The held-out work that the model has not answered yet."""
        keys = [*map(self._key, work)]
        marks = grades.known(self._store, keys)
        return [each for each, key in zip(work, keys, strict=True) if key not in marks]

    def score(self, work: Sequence[Assignment], label: str) -> int:
        """Count the right answers. Only the marks are kept, so no Reflector can see the tasks."""
        due, done = self.ungraded(work), 0
        for wave in self._attempts(due):
            marks = {self._key(each): each[0].accepts(made.answer) for each, made in wave}
            grades.keep(self._store, marks)
            report(label, done := done + len(wave), len(due))
        return sum(grades.known(self._store, [*map(self._key, work)]).values())

    def _key(self, assignment: Assignment) -> int:
        settings, asked = self._runtime.settings, generator.prompt(*assignment)
        parts = (model.name(settings, "generator"), settings.api_base, asked.system, asked.user)
        return sessions.identity("\0".join((*parts, *assignment[0].answers)))

    def _attempts(self, work: Sequence[Assignment]) -> Iterator[list[tuple[Assignment, Attempt]]]:
        """Rounds of parallel calls. One that fails goes to the back, until a whole round fails."""
        queue = deque(work)
        while wave := [queue.popleft() for _ in range(min(model.PARALLEL, len(queue)))]:
            check_sendable(self._runtime, self._task_sets.course.project)
            replies = model.ask(self._runtime, "generator", [generator.prompt(*e) for e in wave])
            # An empty or cut-off reply is a wrong answer, unless the model gives no other kind.
            model_works = len(wave) == 1 or not all(reply.fault for reply in replies)
            made: list[tuple[Assignment, Attempt]] = []
            for each, reply in zip(wave, replies, strict=True):
                if not reply.fault or (model_works and reply.fault is Fault.NONSENSE):
                    made.append((each, generator.attempt("" if reply.fault else reply.text)))
                else:
                    queue.append(each)
            if not made:
                where = (
                    f" That was {wave[0][0].where}." if replies[0].fault is Fault.REJECTED else ""
                )
                raise Interrupted(replies[0].problem + where)
            yield made
            model.resume(self._runtime)

    def _record(self, assignment: Assignment, made: Attempt, epoch: int) -> None:
        (task, given), course, store = assignment, self._task_sets.course, self._store
        id = self._task_sets.session(task, epoch)
        session, events = generator.session(id, task, given, made, labels=course.labels)
        reading = Reading(
            Position(course.path),
            (Session(**scrub_session(replace(session, project=course.project))),),
            tuple(scrub_event(event, time.time()) for event in events),
        )
        Intake(self._runtime, self._runtime.valid_settings()).store(
            [(File(course.path), Source(course.path), reading)]
        )
        traces = sessions.traces(store, [(s, 0) for s in sessions.sessions(store, [id]).values()])
        reflection, marks = reflect_on((traces, {bullet.id: bullet for bullet in given}))
        evidence.add_reflection(store, reflection)
        sessions.mark_reflected(store, marks)
