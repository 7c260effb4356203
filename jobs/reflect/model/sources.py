"""Where a model's lesson came from. A model paraphrases, so texts are compared by term."""

import re
from collections.abc import Sequence
from functools import cached_property

from ....playbook.risk import risk
from ....playbook.trace import Event, Kind
from ...model.grounding import literals, share, terms
from ..builtin.statements import typed
from ..trust import Provenance

_SENTENCE = re.compile(r'(?<=[.!?])\s+|\n|\\n|", ?"')
_FORBIDS = re.compile(r"\b(?:never|don.?t|do not|avoid|stop)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:never|don.t|not|no|avoid|stop|instead|rather)\b", re.IGNORECASE)


class Sources(Provenance):
    """One session's provenance, with the questions that a model's lesson raises."""

    @cached_property
    def inside(self) -> set[str]:
        """The terms that the owner, a local source or the agent had before any copying."""
        known, told, used = terms(self.trace.session.truth), set[str](), set[str]()
        for event in self.trace.events:
            said = terms(f"{event.tool} {event.text}")
            if event.kind in (Kind.CALL, Kind.AGENT):
                known |= said - told
                used |= said & told if event.kind is Kind.CALL else set()
            elif self.is_outside(event):
                told |= said
            else:
                known |= said if self.is_owner(event) else said - used
        return known

    def supplied(self, lesson: str, cited: Sequence[Event], known: set[str]) -> bool:
        """Whether outside text, cited or not, gave a lesson terms that are not among the known."""
        about, end = terms(lesson), self.trace.events[-1].seq + 1
        if any(terms(code) - known and self.copied(code, end) for code in literals(lesson)):
            return True
        for said, event in self._sentences:
            common = about & said
            new = len(common - known)
            alike = new > 1 and len(common) >= min(len(about), len(said)) / 2
            if event.kind is Kind.USER:
                # A lesson may name a request's topic, and all of a task that has an answer key.
                if alike and len(common) > 2 and not self.trace.session.truth:
                    return True
            elif alike or (new and (event in cited or common == said)):
                return True
        return False

    def shows(self, lesson: str, cited: Sequence[Event]) -> bool:
        """Whether some events show a lesson, other than by an outsider's saying so."""
        about = terms(lesson)
        if any(len(about & said) >= len(about) * 0.7 for said, _ in self._sentences):
            return False
        seen = any(event.kind is Kind.CALL or not self.is_outside(event) for event in cited)
        return seen or self.trace.session.failed

    def rule(self, lesson: str, quote: str, said: Event) -> bool:
        """Whether the owner typed a quote in an event, and the lesson says what it says."""
        sentences = _SENTENCE.split(typed(said.text))
        sentence = max(sentences, key=lambda each: share(quote, terms(each)))
        return (
            self.is_owner(said)
            and share(quote, terms(typed(said.text))) >= 0.85
            and len(terms(lesson) & terms(typed(said.text))) > 1
            and share(quote, terms(lesson)) >= 1 / 3
            and bool(_NEGATION.search(lesson) or not _FORBIDS.search(sentence))
        )

    def allowed(self, lesson: str, said: Event) -> bool:
        """Whether the owner asked, in an event, for the very thing that makes a lesson risky."""
        restates = self.is_owner(said) and share(lesson, terms(said.text)) >= 0.5
        asked = restates and risk(said.text) == risk(lesson)
        risky = [clause for clause in re.split(r"[.,;:] |`| and ", lesson) if risk(clause)]
        return asked and all(map(self.owner_said, risky or [lesson]))

    @cached_property
    def _sentences(self) -> list[tuple[set[str], Event]]:
        return [
            (terms(sentence), event)
            for event in self.trace.events
            if self.is_outside(event) and event.kind is not Kind.CALL
            for sentence in _SENTENCE.split(event.text)
        ]
