"""Where a model's lesson came from. A model paraphrases, so texts are compared by term."""

import re
from collections.abc import Sequence
from functools import cached_property
from math import inf

from ....playbook.trace import Event, Kind
from ...model.grounding import literals, share, terms
from ..pasted import typed
from ..trust import NEGATION, Provenance

_SENTENCE = re.compile(r'[.!?]\s|\n|\\n|", ?"')


class Sources(Provenance):
    """One session's provenance, with the questions that a model's lesson raises."""

    def knows(self, term: str) -> bool:
        """Whether the owner, a local source or the agent had a term before any copying."""
        _, inside = self.origin(event for event, said in self._terms if term in said)
        return inside < inf or term in terms(self.trace.session.truth)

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
        return self.trace.session.failed or not all(map(self.is_outside_text, cited))

    def rule(self, lesson: str, quote: str, said: Event) -> bool:
        """Whether the owner typed a quote in an event, and the lesson says what it says."""
        text = typed(said.text) if self.is_owner(said) else ""
        sentence = max(_SENTENCE.split(text), key=lambda each: share(quote, terms(each)))
        forbids = re.search(r"(?i)\b(?:never|don.?t|do not|avoid|stop)\b", sentence)
        return (
            share(quote, terms(text)) >= 0.85
            and len(terms(lesson) & terms(text)) > 1
            and share(quote, terms(lesson)) >= 1 / 3
            and bool(NEGATION.search(lesson) or not forbids)
        )

    @cached_property
    def _terms(self) -> list[tuple[Event, set[str]]]:
        return [(event, terms(f"{event.tool} {event.text}")) for event in self.trace.events]

    @cached_property
    def _sentences(self) -> list[tuple[set[str], Event]]:
        told = filter(self.is_outside_text, self.trace.events)
        return [(terms(each), event) for event in told for each in _SENTENCE.split(event.text)]
