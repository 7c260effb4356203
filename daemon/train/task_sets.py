"""Which tasks `train` learns from, and which it holds out."""

from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ...adapters import tasks as task_files
from ...jobs.train.generator import event_key
from ...playbook.errors import UserError
from ...playbook.evidence import lesson_key
from ...playbook.task import Task
from ...store import forget, sessions
from ...store.database import Store
from ...store.sessions import identity

HELD_OUT = 5
"""With no validation file, one labelled task in this many is held out for the gate."""


class Course(Struct, frozen=True, forbid_unknown_fields=True):
    """The options of one `train` command: its task files, project and epochs."""

    path: str
    project: str
    validation_path: str = ""
    test_path: str = ""
    epochs: int = 1
    labels: bool = True
    limit: int | None = None


class TaskSets:
    """A course's tasks, in three sets that have none in common."""

    def __init__(self, store: Store, course: Course) -> None:
        """The course's project must be resolved."""
        self.course, self._store = course, store
        self.notes: list[str] = []
        """What was left out or set apart, and why."""
        self.test = self._held_out(course.test_path, [])
        self.validation = self._held_out(course.validation_path, self.test)
        given = self._read(course.path)
        if course.labels:
            _require_answers(given, "Add one, or pass --no-labels to train without.")
        self.train = self._apart(given, [*self.validation, *self.test], course.path)
        if not course.validation_path:
            self._split()
        if not self.train:
            raise UserError(
                " ".join([f"No task in {course.path} is left to train on.", *self.notes])
            )

    def session(self, task: Task, epoch: int, labels: bool | None = None) -> str:
        """The id of an attempt, which is how a later run knows that it was made."""
        shown = self.course.labels if labels is None else labels
        name = lesson_key(self.course.project, task.key)[:16]
        return f"train-{name}-{epoch}{'' if shown else '-unlabelled'}"

    def unattempted(
        self, tasks: Sequence[Task], epoch: int, labels: bool | None = None
    ) -> list[Task]:
        """The tasks that have no attempt in an epoch, not even one that has been forgotten."""
        keys = [identity(event_key(self.session(task, epoch, labels))) for task in tasks]
        made = sessions.seen(self._store, keys)
        return [task for task, key in zip(tasks, keys, strict=True) if key not in made]

    def _read(self, path: str) -> list[Task]:
        tasks = task_files.read(Path(path))[: self.course.limit]
        barred = forget.ban(self._store).found_in(
            ["\n".join((task.question, *task.answers)) for task in tasks]
        )
        allowed = [task for place, task in enumerate(tasks) if place not in barred]
        single: dict[str, Task] = {}
        for task in self._note(tasks, allowed, path, "holding text that was forgotten"):
            single.setdefault(task.key, task)
        return self._note(allowed, list(single.values()), path, "repeating an earlier question")

    def _held_out(self, path: str, others: Sequence[Task]) -> list[Task]:
        if not path:
            return []
        tasks = self._apart(self._read(path), others, path)
        _require_answers(tasks, "Validation and test tasks need one.")
        tasks = self._note(tasks, self._unseen(tasks), path, "having been trained on before")
        if not tasks:
            raise UserError(" ".join([f"No task in {path} can be held out.", *self.notes]))
        return tasks

    def _unseen(self, tasks: Sequence[Task]) -> list[Task]:
        return self.unattempted(self.unattempted(tasks, 1, labels=True), 1, labels=False)

    def _apart(self, tasks: list[Task], others: Sequence[Task], path: str) -> list[Task]:
        taken = {task.key for task in others}
        own = [task for task in tasks if task.key not in taken]
        return self._note(tasks, own, path, "being validation or test tasks too")

    def _split(self) -> None:
        """Choose by hash, so that a sorted file gives a fair sample and every run the same."""
        labelled = [task for task in self.train if task.answers]
        unseen = sorted(self._unseen(labelled), key=lambda task: identity(task.key))
        self.validation = unseen[: len(labelled) // HELD_OUT]
        chosen = set(self.validation)
        self.train = [task for task in self.train if task not in chosen]
        if chosen:
            self.notes.append(
                f"With no --validation file, the gate gets {len(chosen):,} of the tasks, "
                "which are not trained on."
            )

    def _note(self, before: list[Task], after: list[Task], path: str, why: str) -> list[Task]:
        if lost := len(before) - len(after):
            self.notes.append(f"Tasks in {Path(path).name} left out for {why}: {lost:,}.")
        return after


def _require_answers(tasks: Sequence[Task], advice: str) -> None:
    if task := next((task for task in tasks if not task.answers), None):
        raise UserError(
            f"{task.where} has no answer in a field such as `answer` or `target`. {advice}"
        )
