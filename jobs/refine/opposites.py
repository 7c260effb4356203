"""Pairs that are worded like a contradiction.

The entailment model calls any two texts that differ in a detail contradictory: "lint Go files" and
"lint Rust files". A false conflict hides a good lesson, so it is asked only about these shapes.
"""

import re
from collections import Counter
from itertools import product

from .wording import Word, content, stem, trade_places, vocabulary, words

NEGATIONS = vocabulary("not never no don't doesn't cannot can't mustn't shouldn't avoid skip stop")
EXCEPTIONS = vocabulary("unless except")
_CONTRASTS = vocabulary("not never instead rather than over before after then first")
_CONDITIONS = vocabulary("if when whenever unless while for on in after before with")
_LIGHT = vocabulary("use run can rather instead than prefer all any every")
_ANTONYMS = {
    frozenset(map(stem, pair.split("/")))
    for pair in re.findall(
        r"\S+",
        """before/after enable/disable include/exclude increase/decrease allow/forbid tabs/spaces
        ascending/descending required/optional absolute/relative keep/delete keep/remove
        inclusive/exclusive single/double background/foreground over/under true/false
        pass/fail""",
    )
}


def opposed(first: str, second: str) -> bool:
    """Whether two texts speak of the same case, and seem to ask for different things in it."""
    ours, theirs = _gist(first), _gist(second)
    bags = [Counter(w.stem for w in gist if w.stem not in NEGATIONS) for gist in (ours, theirs)]
    if bags[0] == bags[1] and _denials(first) != _denials(second):
        return not (_in_condition(first, NEGATIONS) or _in_condition(second, NEGATIONS))
    if _is_choice(first) and _is_choice(second) and bags[0] == bags[1]:
        return trade_places(first, second) or _chosen(first) != _chosen(second)
    gone, come = list(bags[0] - bags[1]), list(bags[1] - bags[0])
    if len(gone) != 1 or len(come) != 1 or _denials(first) or _denials(second):
        return False  # Two prohibitions can both be obeyed.
    if _in_condition(first, {gone[0]}) or _in_condition(second, {come[0]}):
        return False
    return (
        frozenset(gone + come) in _ANTONYMS
        or (_is_value(first, gone[0]) and _is_value(second, come[0]))
        or (_is_means(first, gone[0]) and _is_means(second, come[0]))
    )


def turns_round(first: str, second: str) -> bool:
    """Whether one text has a second "not", an "unless" or an antonym that the other lacks."""
    ours, theirs = ({word.stem for word in words(text)} for text in (first, second))
    denials = {_denials(first), _denials(second)}
    return (
        len(denials - {0}) > 1
        or ours.isdisjoint(EXCEPTIONS) != theirs.isdisjoint(EXCEPTIONS)
        or any(frozenset(pair) in _ANTONYMS for pair in product(ours - theirs, theirs - ours))
    )


def _gist(text: str) -> list[Word]:
    return [word for word in content(words(text)) if word.literal or word.stem not in _LIGHT]


def _denials(text: str) -> int:
    """How often a text says no, leaving out the "not" of "this, not that"."""
    said = words(text)
    return sum(
        word.stem in NEGATIONS and not (word.text == "not" and n and said[n - 1].pause)
        for n, word in enumerate(said)
    )


def _is_choice(text: str) -> bool:
    return any(word.stem in _CONTRASTS for word in words(text))


def _chosen(text: str) -> str:
    """The word that a choice turns down, or puts second."""
    said = content(words(text))
    last = max((n for n, word in enumerate(said) if word.stem in _CONTRASTS), default=len(said))
    return next((word.stem for word in said[last + 1 :] if word.stem not in _LIGHT), "")


def _in_condition(text: str, stems: frozenset[str] | set[str]) -> bool:
    """Whether a word stands in the part that says when the advice holds."""
    inside = False
    for word in words(text):
        if inside and word.stem in stems:
            return True
        inside = (inside or word.stem in _CONDITIONS) and not word.pause
    return False


def _is_value(text: str, word: str) -> bool:
    """Whether a word is a number that the text sets, unlike the subject in "Error 401 means"."""
    return word[0].isdigit() and word not in [each.stem for each in words(text)[:2]]


def _is_means(text: str, literal: str) -> bool:
    """Whether a text reads "use THIS to..." or "use THIS for...", which rules out all else."""
    found = re.match(
        r"(?:always )?(?:use|prefer) (`[^`]+`|\S+) (?:to|for|as) ", text, re.IGNORECASE
    )
    # Two parameters or functions, unlike two tools, often serve one end together.
    return (
        found is not None
        and "_" not in literal
        and literal in [word.stem for word in words(found[1])]
    )
