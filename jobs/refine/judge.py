"""Whether two bullets say the same or the opposite. This runs in the worker.

Cosine only proposes a pair, since it puts opposites closer than paraphrases. The wording must
allow a verdict, and an entailment model must then confirm it.
"""

from collections.abc import Sequence
from enum import StrEnum

from ..embed import embed, load
from .opposites import NEGATIONS, opposed
from .wording import plain, same_literals, trade_places, unmatched, vocabulary, words

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
NEAR = 0.7
"""The cosine below which a pair is not worth a look."""
SURE = 0.95
SYNONYM = 0.6
SHORT = 30
"""In more words than this, the model no longer notices one changed fact."""
LONGEST = 150
"""Past this many words the models would read only a text's start."""

_EXCEPTIONS = vocabulary("unless except")
_LIMITS = _EXCEPTIONS | vocabulary("but only if when however otherwise")
_LIGHT = NEGATIONS | vocabulary(
    """use run put set get take give keep go turn pass call let look belong can may able possible
    if when whenever once while because since before after afterwards first until without instead
    rather than over through up out under above below all any every each just followed against"""
)


class Relation(StrEnum):
    """How one text stands to another."""

    SAME = "same"
    EXTENDS = "extends"
    """The first says all that the second does, and goes on."""
    EXTENDED = "extended"
    OPPOSITE = "opposite"
    DISTINCT = "distinct"


def judge(pairs: Sequence[tuple[str, str]]) -> list[Relation]:
    """Say how the texts of each pair stand to each other."""
    claims = [(n, claim) for n, pair in enumerate(pairs) for claim in _claims(*pair)]
    asked = list({way for n, claim in claims for way in _ways(pairs[n], claim)})
    odds = dict(zip(asked, _infer(asked), strict=True))
    relations = [Relation.DISTINCT] * len(pairs)
    for n, claim in claims:
        label = "contradiction" if claim is Relation.OPPOSITE else "entailment"
        sure = all(odds[way][label] >= SURE for way in _ways(pairs[n], claim))
        if sure and not (claim is Relation.SAME and _changes_a_fact(*pairs[n])):
            relations[n] = claim
    return relations


def _claims(first: str, second: str) -> list[Relation]:
    """The relations that the wording allows."""
    if plain(first) == plain(second) or max(len(words(first)), len(words(second))) > LONGEST:
        return []
    if _extends(first, second):
        return [Relation.EXTENDS]
    if _extends(second, first):
        return [Relation.EXTENDED]
    excepting = [any(w.stem in _EXCEPTIONS for w in words(text)) for text in (first, second)]
    alike = same_literals(first, second) and excepting[0] == excepting[1]
    claims = [Relation.SAME] if alike and not trade_places(first, second) else []
    return [*claims, Relation.OPPOSITE] if opposed(first, second) else claims


def _ways(pair: tuple[str, str], claim: Relation) -> list[tuple[str, str]]:
    """The premises and hypotheses that a claim rests on."""
    first, second = pair
    one_way = {Relation.EXTENDS: [(first, second)], Relation.EXTENDED: [(second, first)]}
    return one_way.get(claim, [(first, second), (second, first)])


def _extends(longer: str, shorter: str) -> bool:
    """Whether a text repeats another, then adds to it without narrowing it."""
    whole, start = words(longer), words(shorter)
    return (
        0 < len(start) < len(whole)
        and all(a.stem == b.stem for a, b in zip(whole, start, strict=False))
        and whole[len(start) - 1].pause
        and not any(word.stem in _LIMITS for word in whole[len(start) :])
    )


def _changes_a_fact(first: str, second: str) -> bool:
    """Whether a word gave way to one that is no synonym, as "round" to "truncate"."""
    short = max(len(words(first)), len(words(second))) <= SHORT
    exempt = _LIGHT if short else frozenset[str]()
    ours, theirs = unmatched(first, second, exempt), unmatched(second, first, exempt)
    if not (ours and theirs):
        return not short and bool(ours or theirs)
    alike = embed(ours) @ embed(theirs).T >= SYNONYM
    explained = [alike.any(axis=1).all(), alike.any(axis=0).all()]
    return not (any(explained) if short else all(explained))


def _infer(pairs: list[tuple[str, str]]) -> list[dict[str, float]]:
    if not pairs:
        return []
    model = load(MODEL, "CrossEncoder")
    scores = model.predict(pairs, batch_size=16, apply_softmax=True, show_progress_bar=False)
    return [{name: float(row[n]) for n, name in model.config.id2label.items()} for row in scores]
