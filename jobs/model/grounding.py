"""Checks that a text is advice, and that it is about the events that it claims to be about."""

import re

from ...playbook.words import stem

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+|[^\W\d_]")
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
    the and for are was were been being has have had does did doing done can cannot could will
    would should must may might not nor but yet with without within from into onto over under
    that this these those there their them they then than its you your our his her who what which
    when whenever where while why how all any each every both either some such same other another
    one two more most less very too also only just even still again always never often once
    before after first next last instead rather because since unless until otherwise about out off
    use used using make sure ensure avoid prefer try need keep get give take let don doesn isn won
    agent user owner task session lesson error fail failure result call tool command run work
    please thing way step careful carefully correct correctly proper properly right wrong good
"""

SHORTEST, LONGEST = 5, 700
"""A lesson's fewest words, and its most characters."""


def words(text: str) -> list[str]:
    """A text's words, with names such as `readFile` and `read_file` taken apart."""
    return [word.lower() for word in _WORD.findall(text.replace("\\n", " "))]


_COMMON_STEMS = frozenset(map(stem, _COMMON.split()))


def terms(text: str) -> set[str]:
    """The stems of the words that say what a text is about."""
    telling = (word for word in set(words(text)) if len(word) > 2 or not word.isascii())
    return set(map(stem, telling)) - _COMMON_STEMS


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
