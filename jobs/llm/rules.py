"""Whether the owner really stated a lasting rule. A model's word for it is not enough."""

import re

from ...playbook.trace import Event
from .grounding import share, terms

_SENTENCE = re.compile(r"(?<=[.!?])\s+|\n")
_LASTING = re.compile(
    r"\b(?:always|never(?! ?mind)|from now on|going forward|in (?:the )?future|every time"
    r"|whenever|as a rule|by default|remember (?:to|that)|we (?:only |don.t |do not )?use"
    r"|our (?:convention|policy|rule))\b",
    re.IGNORECASE,
)
_PASSING = re.compile(r"\?$|^\W*(?:let.?s|>)|\b(?:for now|this time|today)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:never|not|no|avoid|stop)\b|n.t\b", re.IGNORECASE)


def lasting(said: Event, lesson: str) -> bool:
    """Whether some words hold a rule that is meant to last, and a lesson says that rule."""
    return share(lesson, terms(said.text)) >= 0.5 and any(
        _LASTING.search(sentence)
        and not _PASSING.search(sentence)
        and share(sentence, terms(lesson)) >= 0.5
        and (_NEGATION.search(lesson) or not _NEGATION.search(sentence))
        for sentence in _SENTENCE.split(said.text)
    )
