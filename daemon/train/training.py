"""ACE's offline adaptation: attempt, reflect, curate, and after each epoch the gate."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.curate.curator import supersede
from ...jobs.curate.status import earned_status, is_outside
from ...jobs.train import gate
from ...jobs.train.generator import TRAINING
from ...playbook.bullet import Bullet, Status
from ...playbook.delta import Delta
from ...playbook.evidence import Evidence
from ...playbook.task import Task
from ...store import bullets, evidence, journal, sessions
from ...store import model_queue as queue
from .. import model
from ..curate import curation
from ..progress import report
from ..publish.publishing import publish
from ..reflect import backlog, reflection
from ..reflect.with_model import ModelPass
from ..runtime import Runtime
from .generation import Generator, Interrupted
from .task_sets import TaskSets

STEP = 12
"""The attempts between two updates of the playbook: what one call to the Reflector takes."""


class Accuracy(Struct, frozen=True):
    """The right answers to one set of tasks."""

    tasks: int
    without_playbook: int
    with_playbook: int


class Training:
    """One run of a course. It goes on from wherever an earlier one stopped."""

    def __init__(self, runtime: Runtime, task_sets: TaskSets) -> None:
        self._runtime, self._store, self._task_sets = runtime, runtime.store, task_sets
        self._project = task_sets.course.project
        self.generator = Generator(runtime, task_sets)
        self.attempts = {
            epoch: [task_sets.session(task, epoch) for task in task_sets.train]
            for epoch in range(1, task_sets.course.epochs + 1)
        }
        self._all = {id for ids in self.attempts.values() for id in ids}
        self._replaces = defaultdict[str, set[str]](set)
        """The bullets that each new lesson would supersede."""

    def run(self) -> None:
        """Train. Call it in a job."""
        backlog.record_model_choice(self._runtime)
        model.resume(self._runtime)
        queue.consent(self._store, self._all)  # a run may be resumed with another model
        self._reflect()
        tasks, last = self._task_sets.train, self._task_sets.course.epochs
        for epoch in self.attempts:
            due = self._task_sets.unattempted(tasks, epoch)
            # Steps keep their bounds, so that a resumed run learns what an unbroken one would.
            place = {task: number for number, task in enumerate(tasks)}
            steps = defaultdict[int, list[Task]](list)
            for task in due:
                steps[place[task] // STEP].append(task)
            for number, step in steps.items():
                report(f"Epoch {epoch} of {last}", number * STEP, len(tasks))
                playbook = self.playbook(self._untested())
                self.generator.attempt_and_record(self.generator.assign(playbook, step), epoch)
                self._reflect()
            report(f"Epoch {epoch} of {last}", len(tasks), len(tasks))
            # An earlier run that began the next epoch has passed this one's gate.
            next_begun = epoch < last and self._task_sets.unattempted(tasks, epoch + 1) != tasks
            if self._task_sets.validation and (due or not next_begun):
                self._gate()

    def playbook(self, lessons: Sequence[Bullet] = ()) -> list[Bullet]:
        """The active bullets as they would be with some new lessons among them."""
        return self._with(self._proven(self._untested()), lessons)

    def lessons(self) -> list[Bullet]:
        """The bullets that this course's attempts are evidence for."""
        family = bullets.families(self._store, evidence.lessons_of(self._store, self._all))
        return [bullet for bullet in family if not bullet.merged_into]

    def accuracy(self, tasks: Sequence[Task], name: str) -> Accuracy:
        """Have some tasks answered with no playbook, and with the one that agents now get."""
        without, given = (
            self.generator.score(self.generator.assign(playbook, tasks), f"{name}, {label}")
            for label, playbook in (("without the playbook", []), ("with it", self._proven([])))
        )
        return Accuracy(len(tasks), without, given)

    def _proven(self, untested: Iterable[Bullet]) -> list[Bullet]:
        ids = {bullet.id for bullet in untested}
        scopes = (
            bullets.of_project(self._store, p, [Status.ACTIVE]) for p in (self._project, None)
        )
        return [bullet for scope in scopes for bullet in scope if bullet.id not in ids]

    def _with(self, proven: Sequence[Bullet], lessons: Sequence[Bullet]) -> list[Bullet]:
        added = [replace(lesson, status=Status.ACTIVE) for lesson in lessons]
        playbook = {bullet.id: bullet for bullet in (*proven, *added)}
        for new in added:
            for id in self._replaces[new.id] & playbook.keys():
                if (delta := supersede(playbook[id], new)) and isinstance(delta.after, Bullet):
                    playbook[id] = delta.after
        return list(playbook.values())

    def _untested(self) -> list[Bullet]:
        """The lessons that wait for the gate: not held, and not active without training."""
        undecided = [
            bullet
            for bullet in self.lessons()
            if bullet.status in (Status.CANDIDATE, Status.ACTIVE)
            and not (bullet.settled or bullet.protected or is_outside(bullet))
        ]
        family = bullets.families(self._store, {bullet.lesson for bullet in undecided})
        root = {bullet.lesson: bullet.merged_into or bullet.id for bullet in family}
        rows = [row for row in evidence.evidence(self._store, root) if not row.held]
        known = sessions.sessions(self._store, {row.session for row in rows})
        logged = defaultdict[str, list[Evidence]](list)
        for row in rows:
            if row.supersedes:
                self._replaces[root[row.lesson]].add(row.supersedes)
            if known[row.session].parent != TRAINING:
                logged[root[row.lesson]].append(row)
        return [b for b in undecided if earned_status(logged[b.id], known)[0] is not Status.ACTIVE]

    def _reflect(self) -> None:
        """Have the Reflector and the Curator catch up. What they keep failing on is set aside."""
        runtime, problem = self._runtime, ""
        reflection.reflect(runtime, idle_only=False)
        with runtime.job("consult"):
            for tries_left in reversed(range(backlog.STRIKES + 2)):
                due = [each for each in backlog.waiting(runtime).ready if each.id in self._all]
                curator_batches = backlog.curator_batches(runtime, math.inf)
                if not due and all(batch.project != self._project for batch in curator_batches):
                    return
                if not tries_left:
                    raise Interrupted(problem)
                model.resume(runtime)
                run = ModelPass(runtime, math.inf)
                run.reflect(due)
                run.curate()
                problem = run.problem

    def _gate(self) -> None:
        """Make active the new lessons that do no harm on the validation tasks. Retire the rest."""
        lessons, tasks = self._untested(), self._task_sets.validation
        proven = self._proven(lessons)

        def score(some: Sequence[Bullet], on: Sequence[Task]) -> int:
            work = self.generator.assign(self._with(proven, some), on)
            return self.generator.score(work, "Validation gate")

        def tried(lesson: Bullet, on: Sequence[Task]) -> bool:
            work = self.generator.assign(self._with(proven, [lesson]), on)
            return any(bullet.id == lesson.id for _, given in work for bullet in given)

        # A lesson that no validation task would be given has not been shown to be harmless.
        probes = gate.probes(lessons, tasks)
        lessons = [lesson for lesson in lessons if tried(lesson, probes[lesson.id])]
        rejected = gate.harmful(lessons, tasks, score)
        deltas: list[Delta] = []
        for old in lessons:
            reason = rejected.get(old.id, "It passed the validation gate.")
            action, status = (
                ("retire", Status.RETIRED) if old.id in rejected else ("activate", Status.ACTIVE)
            )
            new = replace(old, status=status, settled=True, reason=reason)
            deltas.append(Delta(action, old, new, reason))
        with self._store.transaction():
            journal.apply(self._store, deltas, "train")
            curation.rederive(self._store, {lesson.lesson for lesson in lessons})
        publish(self._runtime)
