"""The validation gate: which new lessons may join a playbook."""

import heapq
from collections.abc import Callable, Sequence

from ...playbook.bullet import Bullet
from ...playbook.task import Task
from ..model.grounding import terms

PROBE = 20
"""Each lesson is tried by itself on this many validation tasks, those most like it."""

Score = Callable[[Sequence[Bullet], Sequence[Task]], int]
"""How many of some tasks are answered rightly once some lessons are added to the playbook."""


def probes(lessons: Sequence[Bullet], tasks: Sequence[Task]) -> dict[str, list[Task]]:
    """The tasks to try each lesson on."""
    about = {task: terms(task.question) for task in tasks}

    def closest(said: set[str]) -> list[Task]:
        return heapq.nlargest(PROBE, tasks, key=lambda task: len(said & about[task]))

    return {lesson.id: closest(terms(lesson.content)) for lesson in lessons}


def harmful(lessons: Sequence[Bullet], tasks: Sequence[Task], score: Score) -> dict[str, str]:
    """The lessons to reject, and why. With the rest, no fewer tasks are right than with none."""
    probe = probes(lessons, tasks)
    rejected: dict[str, str] = {}

    def hurts(lesson: Bullet, others: Sequence[Bullet], on: Sequence[Task]) -> bool:
        before, after = score(others, on), score([*others, lesson], on)
        if after < before:
            rejected[lesson.id] = (
                f"The validation gate rejected it: {after} of {len(on)} tasks were right with it, "
                f"and {before} without."
            )
        return after < before

    def admitted(group: Sequence[Bullet], kept: list[Bullet]) -> list[Bullet]:
        if len(group) == 1:
            return kept if hurts(group[0], kept, tasks) else [*kept, *group]
        if not group or score([*kept, *group], tasks) >= score(kept, tasks):
            return [*kept, *group]
        half = len(group) // 2
        return admitted(group[half:], admitted(group[:half], kept))

    # Alone, so that one lesson's gain cannot hide another's harm.
    left = [lesson for lesson in lessons if not hurts(lesson, [], probe[lesson.id])]
    # Among the others, since a lesson may spoil only the tasks that another has put right.
    for lesson in list(left):
        others = [other for other in left if other is not lesson]
        if hurts(lesson, others, probe[lesson.id]):
            left = others
    # Together on every task, halving the group until any harm is found.
    admitted(left, [])
    return rejected
