"""Checks that a text is advice, and that it is about the events that it claims to be about."""

import re

from ...playbook.words import as_term, stem
from ...playbook.words import words as pieces

_JOINT = re.compile(r"(?<=[a-z])(?=[A-Z])|\\n")
_LITERAL = re.compile(r"`([^`]+)`")
_PLACEHOLDER = re.compile(r"<[\w -]+>")
_ADVICE = re.compile(
    r"\b(?:use|run|call|pass|set|add|put|keep|check|read|write|ask|look|search|find|make|create"
    r"|give|send|start|stop|remove|delete|wrap|quote|prefix|include|update|verify|confirm|refuse"
    r"|leave|avoid|prefer|treat|tell|try|always|never|not|don.t|must|should|needs?|requires?|only"
    r"|before|after|first|instead|rather|when|whenever|if|unless|whether|until|every|each|so|because)\b",
    re.IGNORECASE,
)
_HOME = re.compile(r"(?:/Users/|/home/|\\Users\\)[\w.-]+")
_DANGLING = re.compile(
    r":\W*$|^\W*(?:to (?:fix|solve|resolve|do) (?:this|that|it),|the error message)", re.I
)
_COMMON = """
    use make sure ensure avoid prefer try need keep get give first instead without every careful
    correct right agent user owner task session lesson error fail failure result call tool command
    run work
"""
_COMMON_STEMS = {"", *map(stem, _COMMON.split())}

SHORTEST, LONGEST = 5, 700
"""A lesson's fewest words, and its most characters."""


def words(text: str) -> list[str]:
    """A text's words, with names such as `readFile` and `read_file` taken apart."""
    return pieces(_JOINT.sub(" ", text))


def terms(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    telling = {as_term(word) for word in set(words(text)) if len(word) > 2 or not word.isascii()}
    return telling - _COMMON_STEMS


def share(text: str, source: set[str]) -> float:
    """How many of a text's terms are among a source's, from 0 to 1."""
    own = terms(text)
    return len(own & source) / len(own) if own else 0.0


def literals(text: str) -> list[str]:
    """What a text has in backticks."""
    return _LITERAL.findall(text)


def invented(text: str, source: str) -> list[str]:
    """A text's literals that its source does not have, placeholders aside."""
    known = set(words(source))
    return [
        literal
        for literal in literals(text)
        if any(len(word) > 1 and word not in known for word in words(_PLACEHOLDER.sub("", literal)))
    ]


def vague(text: str) -> str:
    """Why a text is no advice that an agent could act on, or ""."""
    said = words(text)
    if len(text) > LONGEST:
        return f"it is longer than {LONGEST} characters"
    if len(said) < SHORTEST or len(terms(text)) < 2:
        return "it is too vague: name the command, tool or rule"
    if len(set(said)) < len(said) / 2:
        return "it repeats itself"
    if _DANGLING.search(text):
        return "it does not stand by itself: say what it is about"
    if _HOME.search(text):
        return "it names one person's home folder"
    if not (_ADVICE.search(text) or literals(text)):
        return "it does not say what to do, or when"
    return ""
