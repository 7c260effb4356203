"""Runs the model's Reflector and Curator on the sessions that wait for them."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import TypeVar

from ...jobs.curate import model_curator
from ...jobs.curate.proposals import CuratorBatch
from ...jobs.model.completion import Fault, Reply
from ...jobs.reflect.model import reflector
from ...jobs.reflect.model.reflector import Review
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.evidence import Reflection
from ...store import evidence, sessions
from ...store import model_queue as queue
from ...store.sessions import StoredSession
from .. import model
from ..curate import curation
from ..errors import explain
from ..progress import report
from ..runtime import Runtime
from . import backlog
from .reflection import idle_at

T = TypeVar("T")


class _Stalled(UserError):
    """Work waits for the model. `status` says why."""


def reflect_with_model(runtime: Runtime, *, asked: bool) -> list[Delta]:
    """Reflect on what may be sent, curate, and publish. What the model fails on waits.

    When a person has `asked`, sessions need not be idle and a back-off need not have run out.
    """
    backlog.record_model_choice(runtime)
    if not model.name(runtime.settings, "reflector"):
        runtime.clear_error("consult")
        return []
    if asked:
        model.resume(runtime)
    run = ModelPass(runtime, math.inf if asked else time.time())
    with suppress(_Stalled), runtime.job("consult"):
        # What was paid for comes first, or a long backlog would starve the Curator for days.
        run.curate()
        ready = backlog.waiting(runtime).ready
        run.reflect([session for session in ready if idle_at(runtime, session) <= run.now])
        run.curate()
        if run.problem:
            raise _Stalled(run.problem)
    return run.deltas


class ModelPass:
    """One pass over the backlog."""

    def __init__(self, runtime: Runtime, now: float) -> None:
        self.runtime, self.store, self.now = runtime, runtime.store, now
        self.deltas: list[Delta] = []
        self.problem = ""
        self._settings = runtime.settings
        self._worked: set[model.Role] = set()
        self._passed: set[str] = set()
        """Proposals that the Curator has already failed on in this pass."""

    def reflect(self, chosen: Sequence[StoredSession]) -> None:
        """Turn sessions into proposals."""
        nothing_to_learn: list[StoredSession] = []
        seen: set[str] = set()
        for wave in self._waves(backlog.batches(self.runtime, chosen, self.now, nothing_to_learn)):
            report("Asking the Reflector", len(seen) + len(nothing_to_learn), len(chosen))
            prompts = [reflector.prompt(batch) for batch in wave]
            replies = model.ask(self.runtime, "reflector", prompts, reflector.readable)
            reviews = [Review(batch) for batch in wave]
            replies = list(map(_checked, reviews, replies))
            contents = [[part.trace.session.id for part in batch.parts] for batch in wave]
            seen.update(*contents)
            go_on = self._account("reflector", contents, replies)
            reviews = [
                each for each, reply in zip(reviews, replies, strict=True) if not reply.fault
            ]
            try:
                self._refine(reviews)
            finally:
                for review in reviews:
                    self._keep(review)
            if not go_on:
                break
        with self.store.transaction():
            for session in nothing_to_learn:
                queue.advance(self.store, session.id, session.consulted, session.events)
        if seen:
            self.deltas += curation.curate(self.runtime)

    def curate(self) -> None:
        """Turn proposals into evidence for bullets, and then weed the review queue."""
        reworded, shown, projects = set[str](), set[str](), set[str]()
        while wave := next(self._waves(self._curator_work(projects, shown)), None):
            prompts = [batch.prompt() for batch in wave]
            readable = partial(model_curator.readable, may_be_empty=not wave[0].proposals)
            replies = model.ask(self.runtime, _curating(self.runtime), prompts, readable)
            go_on = self._account("curator", [_lessons(batch) for batch in wave], replies)
            for batch, reply in zip(wave, replies, strict=True):
                self._passed.update(_lessons(batch))
                shown.update(bullet.id for bullet in batch.numbered()[1].values())
                if not reply.fault:
                    projects.add(batch.project)
                    self._enact(batch, reply.text, reworded)
            if not go_on:
                break

    def _curator_work(self, curated: set[str], shown: set[str]) -> Iterator[CuratorBatch]:
        """The proposals that wait, or else the `curated` projects' review queues."""
        batch = None
        for batch in backlog.next_curator_batches(self.runtime, self.now, self._passed):
            yield batch
        if curated and batch is None:
            yield from backlog.review_batches(self.runtime, curated, shown)

    def _waves(self, work: Iterable[T]) -> Iterator[list[T]]:
        """Work for one round of parallel calls. New settings may forbid it: they end it all."""
        work = iter(work)
        while (wave := list(islice(work, model.PARALLEL))) and self._unchanged():
            yield wave

    def _unchanged(self) -> bool:
        with suppress(UserError):
            return self.runtime.valid_settings() == self._settings
        return False

    def _account(self, role: model.Role, contents: list[list[str]], replies: list[Reply]) -> bool:
        """Note the calls that failed, and say whether more can be made."""
        if not all(reply.fault for reply in replies):
            self._worked.add(role)
        for ids, reply in zip(contents, replies, strict=True):
            if reply.fault:
                self.problem = reply.problem
                backlog.retry_later(self.runtime, ids, reply, others_worked=role in self._worked)
        return all(reply.fault is not Fault.UNSENT for reply in replies)

    def _refine(self, reviews: Sequence[Review]) -> None:
        """Give the Reflector further rounds on the lessons that a check faulted."""
        for _ in range(1, self._settings.reflector_rounds):
            again = [(review, prompt) for review in reviews if (prompt := review.again())]
            if not again or not self._unchanged():
                return
            prompts = [prompt for _, prompt in again]
            replies = model.ask(self.runtime, "reflector", prompts, reflector.readable)
            for (review, _), reply in zip(again, replies, strict=True):
                if _checked(review, reply).fault:
                    review.take("")

    def _keep(self, review: Review) -> None:
        """Store what a batch taught and move its marks, all or nothing."""
        with self.store.transaction():
            evidence.add_reflection(self.store, review.reflection())
            for part in review.batch.parts:
                queue.advance(self.store, part.trace.session.id, part.trace.done, part.upto)
            queue.put_retries(self.store, {p.trace.session.id: None for p in review.batch.parts})

    def _enact(self, batch: CuratorBatch, reply: str, reworded: set[str]) -> None:
        """Replace proposals with the Curator's decisions."""
        ids = {row.session for proposal in batch.proposals for row in proposal.rows}
        with self.store.transaction():
            known = sessions.sessions(self.store, ids)
            decided = model_curator.decide(batch, reply, known, reworded)
            queue.discard(self.store, decided)
            found = tuple(row for each in decided.values() for row in each)
            evidence.add_reflection(self.store, Reflection(found))
            queue.put_retries(self.store, dict.fromkeys(decided))
            if left := [lesson for lesson in _lessons(batch) if lesson not in decided]:
                self.problem = "The Curator left some of the proposed lessons undecided."
                lapse = Reply(fault=Fault.NONSENSE, problem=self.problem)
                backlog.retry_later(self.runtime, left, lapse, others_worked=True)
        self.deltas += curation.curate(self.runtime)
        self.deltas += curation.dismiss(self.runtime, model_curator.dismissed(batch, reply))


def _checked(review: Review, reply: Reply) -> Reply:
    """Have a reply checked. One that breaks a check must not be paid for again and again."""
    try:
        if not reply.fault:
            review.take(reply.text)
    except Exception as error:
        return Reply(
            fault=Fault.NONSENSE, problem=f"A reply could not be checked. {explain(error)}"
        )
    return reply


def _lessons(batch: CuratorBatch) -> list[str]:
    return [proposal.lesson for proposal in batch.proposals]


def _curating(runtime: Runtime) -> model.Role:
    """The Reflector's model also curates when it is the only one named."""
    return "curator" if model.name(runtime.settings, "curator") else "reflector"
