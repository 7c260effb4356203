"""Runs the model's Reflector and Curator on the sessions that wait for them."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice
from typing import TypeVar

from ...jobs.llm import curator, reflector
from ...jobs.llm.completion import Fault, Reply
from ...jobs.llm.curator import Docket
from ...jobs.llm.reflector import Review
from ...playbook.delta import Delta
from ...playbook.evidence import Reflection
from ...playbook.refusal import Refusal
from ...store import consult as queue
from ...store import evidence, sessions
from ...store.sessions import Stored
from ..learning import curation
from ..learning.reflection import idle_at
from ..memory import Memory, explain
from ..progress import report
from . import backlog, model

T = TypeVar("T")


class _Stalled(Refusal):
    """Work waits for the model. `status` says why."""


def consult(memory: Memory, *, asked: bool) -> list[Delta]:
    """Reflect on what may be sent, curate, and publish. What the model fails on waits.

    When a person has `asked`, sessions need not be idle and a back-off need not have run out.
    """
    backlog.record_naming(memory)
    if not model.name(memory.settings, "reflector"):
        memory.excuse("consult")
        return []
    if asked:
        model.resume(memory)
    run = Consultation(memory, math.inf if asked else time.time())
    with suppress(_Stalled), memory.job("consult"):
        # What was paid for comes first, or a long backlog would starve the Curator for days.
        run.curate()
        ready = backlog.waiting(memory).ready
        run.reflect([session for session in ready if idle_at(memory, session) <= run.now])
        run.curate()
        if run.problem:
            raise _Stalled(run.problem)
    return run.deltas


class Consultation:
    """One pass over the backlog."""

    def __init__(self, memory: Memory, now: float) -> None:
        self.memory, self.store, self.now = memory, memory.store, now
        self.deltas: list[Delta] = []
        self.problem = ""
        self._settings = memory.settings
        self._worked: set[model.Role] = set()
        self._passed: set[str] = set()
        """Proposals that the Curator has already failed on in this pass."""

    def reflect(self, chosen: Sequence[Stored]) -> None:
        """Turn sessions into proposals."""
        dull: list[Stored] = []
        seen: set[str] = set()
        for wave in self._waves(backlog.batches(self.memory, chosen, self.now, dull)):
            report("Asking the Reflector", len(seen) + len(dull), len(chosen))
            prompts = [reflector.prompt(batch) for batch in wave]
            replies = model.ask(self.memory, "reflector", prompts, reflector.readable)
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
            for session in dull:
                queue.advance(self.store, session.id, session.consulted, session.events)
        if seen:
            self.deltas += curation.curate(self.memory)

    def curate(self) -> None:
        """Turn proposals into evidence for bullets."""
        reworded: set[str] = set()
        due = backlog.dockets(self.memory, self.now)
        for wave in self._waves(d for d in due if self._passed.isdisjoint(_lessons(d))):
            prompts = [docket.prompt() for docket in wave]
            replies = model.ask(self.memory, _curating(self.memory), prompts, curator.readable)
            go_on = self._account("curator", [_lessons(docket) for docket in wave], replies)
            for docket, reply in zip(wave, replies, strict=True):
                self._passed.update(_lessons(docket))
                if not reply.fault:
                    self._enact(docket, reply.text, reworded)
            if not go_on:
                break

    def _waves(self, work: Iterable[T]) -> Iterator[list[T]]:
        """Work for one round of parallel calls. New settings may forbid it: they end it all."""
        work = iter(work)
        while (wave := list(islice(work, model.PARALLEL))) and self._unchanged():
            yield wave

    def _unchanged(self) -> bool:
        return self.memory.settings == self._settings

    def _account(self, role: model.Role, contents: list[list[str]], replies: list[Reply]) -> bool:
        """Note the calls that failed, and say whether more can be made."""
        if not all(reply.fault for reply in replies):
            self._worked.add(role)
        for ids, reply in zip(contents, replies, strict=True):
            if reply.fault:
                self.problem = reply.problem
                backlog.set_back(self.memory, ids, reply, others_worked=role in self._worked)
        return all(reply.fault is not Fault.UNSENT for reply in replies)

    def _refine(self, reviews: Sequence[Review]) -> None:
        """Give the Reflector further rounds on the lessons that a check faulted."""
        for _ in range(1, self._settings.reflector_rounds):
            again = [(review, prompt) for review in reviews if (prompt := review.again())]
            if not again or not self._unchanged():
                return
            prompts = [prompt for _, prompt in again]
            replies = model.ask(self.memory, "reflector", prompts, reflector.readable)
            for (review, _), reply in zip(again, replies, strict=True):
                if _checked(review, reply).fault:
                    review.take("")

    def _keep(self, review: Review) -> None:
        """Store what a batch taught and move its marks, all or nothing."""
        with self.store.transaction():
            evidence.add_reflection(self.store, review.reflection())
            for part in review.batch.parts:
                queue.advance(self.store, part.trace.session.id, part.trace.done, part.upto)
            queue.put_setbacks(self.store, {p.trace.session.id: None for p in review.batch.parts})

    def _enact(self, docket: Docket, reply: str, reworded: set[str]) -> None:
        """Replace proposals with the Curator's decisions."""
        ids = {row.session for proposal in docket.proposals for row in proposal.rows}
        with self.store.transaction():
            known = sessions.sessions(self.store, ids)
            decided = curator.decide(docket, reply, known, reworded)
            queue.discard(self.store, decided)
            found = tuple(row for each in decided.values() for row in each)
            evidence.add_reflection(self.store, Reflection(found))
            queue.put_setbacks(self.store, dict.fromkeys(decided))
            if left := [lesson for lesson in _lessons(docket) if lesson not in decided]:
                self.problem = "The Curator left some of the proposed lessons undecided."
                lapse = Reply(fault=Fault.NONSENSE, problem=self.problem)
                backlog.set_back(self.memory, left, lapse, others_worked=True)
        self.deltas += curation.curate(self.memory)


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


def _lessons(docket: Docket) -> list[str]:
    return [proposal.lesson for proposal in docket.proposals]


def _curating(memory: Memory) -> model.Role:
    """The Reflector's model also curates when it is the only one named."""
    return "curator" if model.name(memory.settings, "curator") else "reflector"
