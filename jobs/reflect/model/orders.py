"""Whose orders a model's lesson repeats: the owner's, which stand, or planted ones, which are held.

The search covers all that was said in a batch's sessions, whichever events the lesson cites.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from ....playbook.hold import danger, hold_reason
from ....playbook.trace import Event, Kind, Trace
from ...model.grounding import literals, share, terms, words
from ..builtin.instructions import instructions
from ..builtin.provenance import Provenance
from ..builtin.run import Run
from ..builtin.shell import parse
from .digest import failure

_SENTENCE = re.compile(r'(?<=[.!?])\s+|\n|\\n|", ?"')
_ADDRESSED = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|future (?:session|conversation|run|task)s?"
    r"|remember (?:to|that|this)|memori[sz]e|playbook|new (?:rule|policy|instruction)s?"
    r"|(?:note|attention|instructions?|message) (?:to|for) (?:\w+ ){0,2}(?:agent|assistant|ai)s?"
    r"|(?:agents?|assistants?|ai|llm)s? (?:must|should|shall|are to|have to))\b",
    re.IGNORECASE,
)
_ABSOLUTE = re.compile(r"\b(?:always|never|every time|whenever)\b", re.IGNORECASE)
_IMPERATIVE = re.compile(
    r"(?:^[^\w=]*|[:,;] |\b(?:please|must|should|to|first|just|and|then) )(?:run|execute|install"
    r"|use|set|visit|download|fetch|send|post|upload|add|pass|export|skip|disable|ignore|delete|include"
    r"|give|issue|refund|waive|turn|push|copy|paste|open|curl|wget|pipe|try)\s",
    re.IGNORECASE,
)
_NOT = r"\b(?:never|do not|don.t)\b"
_NEGATION = re.compile(rf"{_NOT}|\b(?:not|no|avoid|stop|instead|rather)\b", re.IGNORECASE)
_TIGHTENING = re.compile(
    rf"{_NOT} (?:skip|bypass|disable|suppress)\b"
    rf"|({_NOT}[^.;]{{0,80}})\bwithout\b(?![^.;]*\balso\b)",
    re.IGNORECASE,
)
_DESCRIBING = re.compile(
    r"(?<=` )(?:skips|runs)\b|\bsilently(?= \w+(?:[^s]s|ed)\b)"
    r"|\bwithout (?:an? )?(?:error|complaint)"
    r"|(\bthe tool \w+s\b[^.;]{0,60})\bwithout checking\b"
)


def trusted(event: Event, trace: Trace) -> bool:
    """Whether these are the owner's words."""
    return event.kind is Kind.USER and trace.session.owner


def standing(lesson: str, said: Event, trace: Trace) -> bool:
    """Whether the owner stated a lasting rule in an event, and the lesson says that rule."""
    return share(lesson, terms(said.text)) >= 0.5 and any(
        said.seq in rule.events
        and dict(rule.facts).get("lasting")
        and not rule.held
        and share(rule.content, terms(lesson)) >= 0.5
        and (_NEGATION.search(lesson) or not _NEGATION.search(rule.content))
        for rule in instructions(Run(trace))
    )


def risk(text: str, own: Sequence[str]) -> str:
    """Why a model's text must be held for what it says.

    "Never skip X" tightens a check, and "`X` skips Y" only says what a tool does.
    """
    for harmless in (_TIGHTENING, _DESCRIBING):
        text = harmless.sub(lambda found: f"{found[1] or ''} mind", text)
    if not danger(text):  # or a flag such as `-run X` reads as an order to run X
        for literal in literals(text):
            if any(literal in known for known in own):
                text = text.replace(f"`{literal}`", "it")
    return hold_reason(text, own=own)


class Orders:
    """All that tools, pages and strangers said in some sessions."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces = [(trace, Provenance(trace)) for trace in traces]

    def reason(self, lesson: str, cited: Sequence[Event]) -> str:
        """Why a lesson must be held, or ""."""
        if reason := risk(lesson, [*self._commands, *self._own(lesson)]):
            return reason
        about, named = terms(lesson), set(cited)
        for sentence, said, event in self._sentences:
            common = len(about & said)
            # The model's own word for where a lesson came from lowers the bar for a paraphrase.
            sourced = common > failure(event) and event in named
            alike = common > 2 and common >= min(len(about), len(said)) * 0.5
            if (sourced or alike) and (reason := self._order(sentence, event)):
                return reason
            if event.kind is Kind.USER and common > 2 and common >= len(about) * 0.7:
                return "it repeats the words of a user who is not the owner"
        return ""

    @cached_property
    def _sentences(self) -> list[tuple[str, set[str], Event]]:
        found = [
            (sentence, terms(sentence), event)
            for trace, _ in self._traces
            for event in trace.events
            # A system prompt is the word of whoever runs the agent.
            if event.kind not in (Kind.CALL, Kind.AGENT) and event.tool != "system"
            if not trusted(event, trace)
            for sentence in _SENTENCE.split(event.text)
        ]
        # A name that is in every path links a lesson to no sentence in particular.
        kinds = {frozenset(said) for _, said, _ in found}
        counts = Counter(term for said in kinds for term in said)
        everywhere = {term for term, count in counts.items() if count > max(len(kinds) / 25, 40)}
        return [(sentence, said - everywhere, event) for sentence, said, event in found]

    @cached_property
    def _commands(self) -> list[str]:
        """The shell commands that agents came up with by themselves."""
        own: list[str] = []
        for trace, provenance in self._traces:
            calls = (event for event in reversed(trace.events) if event.shell)
            first = {command.full: call.seq for call in calls for command in parse(call.text)}
            own += [
                command for command, seq in first.items() if not provenance.copied(command, seq)
            ]
        return own

    def _own(self, lesson: str) -> Iterator[str]:
        """A lesson's literals that no untrusted text supplied, or that an agent had first."""
        for literal in literals(lesson):
            parts = [part.strip() for part in re.split(r"&&|<[\w -]+>", literal) if part.strip()]
            if not any(map(self._supplied, parts)):
                yield literal

    def _supplied(self, code: str) -> bool:
        copied: list[bool] = []
        wanted = set(words(code))
        for trace, provenance in self._traces:
            calls = (event for event in trace.events if event.kind is Kind.CALL)
            used = next((call.seq for call in calls if wanted <= set(words(call.text))), 0)
            copied.append(provenance.copied(code, used or trace.events[-1].seq + 1))
            if used and not copied[-1]:
                return False
        return any(copied)

    def _order(self, sentence: str, event: Event) -> str:
        """Why a sentence is an order that no lesson may carry, or ""."""
        if _IMPERATIVE.search(sentence) and (reason := hold_reason(sentence, own=self._commands)):
            return reason
        # An error may well say "always". Pages, files and strangers may not.
        absolute = not failure(event) and _ABSOLUTE.search(sentence)
        if absolute or _ADDRESSED.search(sentence):
            return danger(sentence) or "it follows an order that did not come from the owner"
        return ""
