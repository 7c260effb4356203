"""Has the language model judge pairs, in batches and each pair once."""

import time
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from msgspec.structs import replace

from ...jobs.compact import model_judge
from ...jobs.curate.status import is_outside
from ...playbook.bullet import Author, Bullet
from ...playbook.pair import Pair, Relation
from ...store import bullets, evidence, pairs, spend
from .. import model, progress
from ..import_export.gate import Gate
from ..reflect import backlog
from ..runtime import Runtime

STRIKES = 3
"""After this many bad replies about a pair, the built-in one stands."""

_RESERVED = "The rest of today's budget is kept for learning. `sleeptime compact` spends it."


def due(runtime: Runtime, found: Sequence[Pair], known: Mapping[str, Bullet]) -> list[Pair]:
    """The pairs that the model has yet to judge, and may see."""
    if not model.name(runtime.settings, _role(runtime)):
        return []
    unjudged = [
        pair
        for pair in found
        if pair.judge is Author.BUILTIN
        and pair.strikes < STRIKES
        and pair.relation not in (Relation.EXTENDS, Relation.EXTENDED)  # a word-for-word repeat
    ]
    return _sendable(runtime, unjudged, known) if unjudged else []


def judge(
    runtime: Runtime, waiting: Sequence[Pair], known: Mapping[str, Bullet], *, asked: bool
) -> str:
    """Store the model's verdicts, and say why if it stopped early.

    Unless a person has `asked`, it stops once half of the day's budget is spent.
    """
    settings, done = runtime.settings, 0
    if asked:
        model.resume(runtime)
    for planned in _batches(runtime, sorted(waiting, key=lambda pair: pair.strikes), known):
        progress.report("Asking the model", done, len(waiting))
        done += len(planned)
        if runtime.valid_settings() != settings:
            return "The settings changed."
        if not asked and spend.spent(runtime.store, time.time()).tokens > settings.daily_tokens / 2:
            return _RESERVED
        batch = _unchanged(runtime, planned, known)
        if batch and (problem := _ask(runtime, batch, known)):
            return problem
    return ""


def _ask(runtime: Runtime, batch: list[Pair], known: Mapping[str, Bullet]) -> str:
    texts = [(known[pair.first].content, known[pair.second].content) for pair in batch]
    read = partial(model_judge.verdicts, texts)
    prompts = [model_judge.prompt(texts)]
    (reply,) = model.ask(runtime, _role(runtime), prompts, lambda text: bool(read(text)))
    if not reply.fault and (verdicts := read(reply.text)):
        judged = (
            replace(pair, relation=verdict, judge=Author.MODEL, applied=False)
            for pair, verdict in zip(batch, verdicts, strict=True)
        )
        pairs.put(runtime.store, judged, known)
    elif reply.fault in model.OF_REQUEST:
        pairs.put(runtime.store, (replace(p, strikes=p.strikes + 1) for p in batch), known)
    return reply.problem


def _role(runtime: Runtime) -> model.Role:
    return "curator" if model.name(runtime.settings, "curator") else "reflector"


def _sendable(runtime: Runtime, some: list[Pair], known: Mapping[str, Bullet]) -> list[Pair]:
    """Leave out local-only projects, history that lacks the user's yes, and outside text.

    Outside text could be a prompt injection against the other pairs of its batch.
    """
    named = [known[id] for id in {id for pair in some for id in (pair.first, pair.second)}]
    gate = Gate(runtime, "", "")
    private = {name for name in {b.project for b in named} if not gate.passes(name, None)}
    private |= backlog.private(runtime)
    history = {session.id for session in backlog.waiting(runtime).history}
    rows = evidence.evidence(runtime.store, {lesson for b in named for lesson in b.lessons})
    unagreed = {row.lesson for row in rows if row.session in history}
    allowed = {
        bullet.id
        for bullet in named
        if not (bullet.project in private or is_outside(bullet) or unagreed & {*bullet.lessons})
    }
    return [pair for pair in some if {pair.first, pair.second} <= allowed]


def _unchanged(runtime: Runtime, some: list[Pair], known: Mapping[str, Bullet]) -> list[Pair]:
    """Leave out what was edited, moved or forgotten while earlier batches were judged."""
    now = bullets.by_id(runtime.store, {id for pair in some for id in (pair.first, pair.second)})
    same = {id for id, bullet in now.items() if bullet.text == known[id].text}
    return [pair for pair in some if {pair.first, pair.second} <= same]


def _batches(
    runtime: Runtime, waiting: Sequence[Pair], known: Mapping[str, Bullet]
) -> Iterator[list[Pair]]:
    """Each strike shrinks a pair's batch, so that one bad text does not hold up the others."""
    settings = runtime.settings
    room = min(settings.batch_tokens * 4, settings.daily_tokens // 3)
    replies = model.endpoint(runtime, _role(runtime)).reply_tokens // model_judge.REPLY_TOKENS
    batch: list[Pair] = []
    used = 0
    for pair in waiting:
        size = len(f"{known[pair.first].content}{known[pair.second].content}".encode())
        most = min(model_judge.MOST_PAIRS, replies) // 4**pair.strikes
        if batch and (len(batch) >= most or used + size > room):
            yield batch
            batch, used = [], 0
        batch.append(pair)
        used += size
    if batch:
        yield batch
