"""Pairs each new or reworded bullet with its nearest neighbours, and has the pairs judged."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct

from ...jobs.compact.plan import LIVE, Plan
from ...playbook.bullet import Bullet
from ...playbook.errors import UserError
from ...playbook.pair import Pair, Relation
from ...playbook.scope import overlap
from ...store import compared, embeddings, pairs
from .. import progress
from ..recall.embed import bullet_vectors, run_model
from ..runtime import Runtime
from . import with_model

T = TypeVar("T")

BATCH = 512


class Comparison(Struct, frozen=True):
    """What the models found."""

    findings: Sequence[Pair] = ()
    """The verdicts to act on."""
    new: Sequence[str] = ()
    """The bullets that were compared."""
    reworded: frozenset[str] = frozenset()
    """Those of them that had been compared before, in other words."""
    waiting: str = ""


def compare(runtime: Runtime, plan: Plan, *, asked: bool) -> Comparison:
    """Compare what has changed. When nothing has, no model is loaded."""
    current, waiting = compared.unchanged(runtime.store), ""
    new = [bullet for bullet in plan.live() if not current.get(bullet.id)]
    known = [b for b in plan.bullets.values() if b.status in LIVE and current.get(b.id)]
    if sum(bullet.status in LIVE for bullet in plan.bullets.values()) < 2:
        return Comparison()
    try:
        if new:
            _propose(runtime, plan, new + known, len(new))
    except UserError as error:
        new, waiting = [], f"Bullets that wait to be compared: {len(new):,}. {error}"
    found = _stored(runtime, plan)
    if due := with_model.due(runtime, found, plan.bullets):
        try:
            problem = with_model.judge(runtime, due, plan.bullets, asked=asked)
        except UserError as error:
            problem = str(error)
        found = _stored(runtime, plan)
        if due := with_model.due(runtime, found, plan.bullets):
            waiting = f"{waiting} Pairs that wait for the model: {len(due):,}. {problem}".strip()
    ids, undecided = [bullet.id for bullet in new], set(due)
    # The user may have undone what an applied verdict led to, and now asks for it again.
    again = {*Relation} - {Relation.DISTINCT, Relation.DOUBTFUL} if asked else ()
    findings = [p for p in found if (not p.applied or p.relation in again) and p not in undecided]
    return Comparison(findings, ids, frozenset(id for id in ids if id in current), waiting)


def _stored(runtime: Runtime, plan: Plan) -> list[Pair]:
    live = {id for id, bullet in plan.bullets.items() if bullet.status in LIVE}
    return [p for p in pairs.of_project(runtime.store, plan.project) if {p.first, p.second} <= live]


def _propose(runtime: Runtime, plan: Plan, bullets: list[Bullet], new: int) -> None:
    """Store the pairs of the first `new` bullets, with the built-in judge's verdicts."""
    # These bring in numpy, which no other command should wait for.
    from ...jobs.compact.judge import judge
    from ...jobs.compact.neighbours import neighbours

    vectors = embeddings.of_bullets(runtime.store, [bullet.id for bullet in bullets])
    for batch in _batches("Embedding", [bullet for bullet in bullets if bullet.id not in vectors]):
        vectors |= bullet_vectors(runtime, {bullet.id: bullet.content for bullet in batch})
    near = run_model(runtime, neighbours, [vectors[bullet.id] for bullet in bullets], new)
    cosines = {
        (min(ids), max(ids)): cosine
        for (a, b), cosine in near.items()
        if overlap(bullets[a].folder, bullets[b].folder)
        for ids in [(bullets[a].id, bullets[b].id)]
    }
    # A bullet that comes back from retirement finds its old verdicts, and they apply again.
    old = [pair for pair in _stored(runtime, plan) if (pair.first, pair.second) in cosines]
    pairs.mark_applied(runtime.store, old, applied=False)
    unjudged = cosines.keys() - {(pair.first, pair.second) for pair in old}
    for batch in _batches("Comparing", sorted(unjudged)):
        texts = [(plan.bullets[a].content, plan.bullets[b].content) for a, b in batch]
        said = run_model(runtime, judge, texts, [cosines[ids] for ids in batch])
        found = [Pair(*ids, r, cosines[ids]) for ids, r in zip(batch, said, strict=True)]
        pairs.put(runtime.store, found, plan.bullets)


def _batches(label: str, items: list[T]) -> Iterator[list[T]]:
    for start in range(0, len(items), BATCH):
        progress.report(label, start, len(items))
        yield items[start : start + BATCH]
        progress.report(label, min(start + BATCH, len(items)), len(items))
