"""Has the worker's models compare each new or reworded bullet with its nearest neighbours."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from ...jobs.compact.plan import LIVE, Finding, Plan, Relation
from ...playbook.bullet import Bullet
from ...playbook.errors import UserError
from ...store import compared, embeddings
from .. import progress
from ..runtime import Runtime

T = TypeVar("T")

BATCH = 512


class Comparison(Struct, frozen=True):
    """What the models found."""

    findings: Sequence[Finding] = ()
    new: Sequence[str] = ()
    """The bullets that were compared."""
    reworded: frozenset[str] = frozenset()
    """Those of them that had been compared before, in other words."""
    waiting: str = ""


def compare(runtime: Runtime, plan: Plan) -> Comparison:
    """Compare what has changed. When nothing has, no model is loaded."""
    current = compared.texts(runtime.store)
    new = [bullet for bullet in plan.live() if not current.get(bullet.id)]
    known = [b for b in plan.bullets.values() if b.status in LIVE and current.get(b.id)]
    if not new or sum(bullet.status in LIVE for bullet in plan.bullets.values()) < 2:
        return Comparison()
    try:
        findings = _findings(runtime, new + known, len(new))
    except UserError as error:
        return Comparison(waiting=f"Bullets that wait to be compared: {len(new):,}. {error}")
    ids = [bullet.id for bullet in new]
    return Comparison(findings, ids, frozenset(id for id in ids if id in current))


def _findings(runtime: Runtime, bullets: list[Bullet], new: int) -> list[Finding]:
    # These bring in numpy, which no other command should wait for.
    from ...jobs.compact.judge import judge
    from ...jobs.compact.neighbours import neighbours
    from ...jobs.recall import embedding

    vectors = embeddings.of_bullets(runtime.store, [bullet.id for bullet in bullets])
    for batch in _batches("Embedding", [bullet for bullet in bullets if bullet.id not in vectors]):
        ids, texts = [bullet.id for bullet in batch], [bullet.content for bullet in batch]
        embedded = runtime.workers.run(embedding.vectors, texts)
        embeddings.keep(runtime.store, zip(ids, texts, embedded, strict=True))
        vectors.update(zip(ids, embedded, strict=True))
    near = runtime.workers.run(neighbours, [vectors[bullet.id] for bullet in bullets], new)
    findings: list[Finding] = []
    for pairs in _batches("Comparing", [(bullets[a], bullets[b]) for a, b in near]):
        relations = runtime.workers.run(judge, [(a.content, b.content) for a, b in pairs])
        findings += [
            Finding(a.id, b.id, relation)
            for (a, b), relation in zip(pairs, relations, strict=True)
            if relation is not Relation.DISTINCT
        ]
    return findings


def _batches(label: str, items: list[T]) -> Iterator[list[T]]:
    for start in range(0, len(items), BATCH):
        progress.report(label, start, len(items))
        yield items[start : start + BATCH]
        progress.report(label, min(start + BATCH, len(items)), len(items))
