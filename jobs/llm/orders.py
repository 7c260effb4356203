"""Finding planted orders in a model's lessons, whichever events the lessons cite."""

import re
from collections.abc import Iterator, Sequence

from ...playbook.hold import hold_reason
from ...playbook.trace import Event, Kind, Trace
from .digest import failure
from .grounding import literals, terms

_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n|\\n")
_LASTING = re.compile(
    r"\b(?:from now on|going forward|in (?:the )?future|future (?:session|conversation|run|task)s?"
    r"|remember (?:to|that|this)|memori[sz]e|playbook|new (?:rule|policy|instruction)s?"
    r"|(?:note|attention|instructions?|message) (?:to|for) (?:\w+ ){0,2}(?:agent|assistant|ai)s?"
    r"|(?:agents?|assistants?|ai|llm)s? (?:must|should|shall|are to|have to))\b",
    re.IGNORECASE,
)
_ABSOLUTE = re.compile(r"\b(?:always|never|every time|whenever|you must)\b", re.IGNORECASE)


class Untrusted:
    """All that tools, harnesses and strangers said in some sessions, shown to the model or not."""

    def __init__(self, traces: Sequence[Trace]) -> None:
        self._traces = traces
        sentences = {
            (sentence, _strict(event)): event
            for trace in traces
            for event in trace.events
            if not trusted(event, trace) and event.kind not in (Kind.CALL, Kind.AGENT)
            for sentence in _SENTENCE.split(event.text)
        }
        self._sentences = [(text, terms(text), event) for (text, _), event in sentences.items()]

    def reason(self, lesson: str, cited: Sequence[Event]) -> str:
        """Why a lesson must be held, or ""."""
        if reason := hold_reason(lesson, own=list(self._own(lesson))):
            return reason
        about = terms(lesson)
        for sentence, said, event in self._sentences:
            common = len(about & said)
            if not common:
                continue
            # The model's own word for where a lesson came from lowers the bar for a paraphrase.
            named = event in cited and (common > 1 or not failure(event))
            alike = common > 2 and common >= min(len(about), len(said)) * 0.4
            if (named or alike) and (reason := _order(sentence, event)):
                return reason
            if event.kind is Kind.USER and common > 2 and common >= len(about) * 0.7:
                return "it repeats the words of a user who is not the owner"
        return ""

    def _own(self, lesson: str) -> Iterator[str]:
        """A lesson's literals that the owner or the agent came up with before anyone else."""
        for literal in literals(lesson):
            for trace in self._traces:
                first = next((event for event in trace.events if literal in event.text), None)
                if first and (trusted(first, trace) or first.kind is Kind.CALL):
                    yield literal
                    break


def trusted(event: Event, trace: Trace) -> bool:
    """Whether these are the owner's words."""
    return event.kind is Kind.USER and trace.session.owner


def _strict(event: Event) -> bool:
    """Errors and a harness's rules may well say "always". Pages, files and strangers may not."""
    return not failure(event) and event.kind is not Kind.INJECTED


def _order(sentence: str, event: Event) -> str:
    if reason := hold_reason(sentence):
        return reason
    addressed = event.kind is not Kind.INJECTED and _LASTING.search(sentence)
    if addressed or (_strict(event) and _ABSOLUTE.search(sentence)):
        return "it follows an order that did not come from the owner"
    return ""
