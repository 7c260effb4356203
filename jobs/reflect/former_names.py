"""Lesson keys hash the project's name, so after a merge one lesson has several."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence

from msgspec.structs import replace

from ...playbook.bullet import Bullet
from ...playbook.evidence import Evidence, Reflection
from ...playbook.trace import Trace
from .traces import reflect_on

Batch = tuple[Sequence[Trace], Mapping[str, Bullet]]


def reflect_under_every_name(
    work: tuple[Batch, Mapping[str, Sequence[str]]],
) -> tuple[Reflection, dict[str, int], dict[str, set[str]]]:
    """What `reflect_on` gives, and the keys that each lesson has under some former names."""
    (traces, bullets), former = work
    found, marks = reflect_on((traces, bullets))
    renamed = [
        replace(trace, session=replace(trace.session, project=name))
        for trace in traces
        for name in former.get(trace.session.project, ())
    ]
    own = {_sighting(row): row.lesson for row in found.evidence}
    keys = defaultdict[str, set[str]](set)
    for row in reflect_on((renamed, bullets))[0].evidence:
        if lesson := own.get(_sighting(row)):
            keys[lesson].add(row.lesson)
    return found, marks, dict(keys)


def _sighting(row: Evidence) -> Hashable:
    return row.session, row.events, row.kind, row.content, row.quote, row.triggers, row.detail
