"""The built-in judge of whether two bullets say the same or the opposite. It runs in the worker.

Cosine only proposes a pair, since it puts opposites closer than paraphrases. The wording must
allow a verdict, and an entailment model must then confirm it.
"""

import re
from collections.abc import Sequence

from ...playbook.pair import Relation
from ...playbook.words import stem
from ..embeddings import embed, load
from .neighbours import NEAR
from .opposites import EXCEPTIONS, NEGATIONS, Clash, clash, turns_round
from .wording import (
    same_literals,
    swaps_steps,
    synonyms,
    trade_places,
    unmatched,
    vocabulary,
    words,
)

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
SURE = {"entailment": 0.9, "contradiction": 0.7}
RELATED = 0.5
"""The cosine below which a pair is left to a language model."""
DOUBT = 0.6
"""The cosine from which an undecided pair is worth a person's look."""
SYNONYM = 0.6
SHORT = 30
"""In more words than this, the model no longer notices one changed fact."""
LONGEST = 150
"""Past this many words the models would read only a text's start."""

_LIMITS = EXCEPTIONS | vocabulary("but only if when however otherwise")
_LIGHT = NEGATIONS | vocabulary(
    """use run put set get take give keep go turn call let look belong can may able possible
    if when whenever once while because since before after afterwards first until without instead
    rather than over through up out under above below all any every each just followed against
    where what"""
)


Pair = tuple[str, str]
Claim = tuple[Pair, Relation]


def judge(pairs: Sequence[Pair], cosines: Sequence[float]) -> list[Relation]:
    """Say how the texts of each pair stand to each other."""
    close = dict(zip(pairs, cosines, strict=True))
    claims = [(p, claim) for p in close if close[p] >= RELATED for claim in _claims(*p)]
    claims = [(p, claim) for p, claim in claims if claim is Relation.OPPOSITE or close[p] >= NEAR]
    changed = _changing_a_fact([pair for pair, claim in claims if claim is Relation.SAME])
    claims = [(p, claim) for p, claim in claims if claim is not Relation.SAME or p not in changed]
    claims = _confirmed(claims, step=1, exempt=Relation.EXTENDED)
    found = dict(_confirmed(claims, step=-1, exempt=Relation.EXTENDS))
    return [
        found.get(p, Relation.DOUBTFUL if close[p] >= DOUBT else Relation.DISTINCT) for p in pairs
    ]


def _claims(first: str, second: str) -> list[Relation]:
    """The relations that the wording allows."""
    if max(len(words(first)), len(words(second))) > LONGEST:
        return []
    if _extends(first, second):
        return [Relation.EXTENDS]
    if _extends(second, first):
        return [Relation.EXTENDED]
    alike = same_literals(first, second) and not turns_round(first, second)
    reordered = trade_places(first, second) or swaps_steps(first, second)
    claims = [Relation.SAME] if alike and not reordered else []
    return [*claims, Relation.OPPOSITE] if clash(first, second) else claims


def _extends(longer: str, shorter: str) -> bool:
    """Whether a text repeats another, then adds to it without narrowing it."""
    whole, start = words(longer), words(shorter)
    return (
        0 < len(start) < len(whole)
        and all(a.stem == b.stem for a, b in zip(whole, start, strict=False))
        and whole[len(start) - 1].pause
        and not any(word.stem in _LIMITS for word in whole[len(start) :])
    )


def _changing_a_fact(pairs: list[Pair]) -> set[Pair]:
    """The pairs in which a word gave way to one that is no synonym, as "round" to "truncate"."""
    short = {pair: max(len(words(text)) for text in pair) <= SHORT for pair in pairs}
    odd = {
        pair: [unmatched(a, b, _LIGHT if short[pair] else ()) for a, b in (pair, pair[::-1])]
        for pair in pairs
    }
    every = list({word for ours, theirs in odd.values() for word in ours + theirs})
    vectors = dict(zip(every, embed(every), strict=True))

    def explained(some: list[str], others: list[str]) -> bool:
        return all(
            any(synonyms(stem(a), stem(b)) or vectors[a] @ vectors[b] >= SYNONYM for b in others)
            for a in some
        )

    # In a short text, the entailment model can be trusted with a word that is only added.
    return {
        pair
        for pair, (ours, theirs) in odd.items()
        if not (any if short[pair] else all)([explained(ours, theirs), explained(theirs, ours)])
    }


def _prose(text: str, claim: Relation) -> str:
    """A text without what the model would take for a difference. All advice means "always"."""
    if claim is Relation.OPPOSITE:
        return text
    text = re.sub(r"\A[Aa]lways ", "", text).replace("`", "")
    return text[:1].upper() + text[1:]


def _names_rivals(pair: Pair, claim: Relation) -> bool:
    return claim is Relation.OPPOSITE and clash(*pair) is Clash.RIVALS


def _confirmed(claims: list[Claim], step: int, exempt: Relation) -> list[Claim]:
    """The claims that the model is sure of, reading each pair forwards or backwards."""
    asked = [(p, claim) for p, claim in claims if not (claim is exempt or _names_rivals(p, claim))]
    if not asked:
        return claims
    model = load(MODEL, "CrossEncoder")
    scores = model.predict(
        [[_prose(text, claim) for text in pair[::step]] for pair, claim in asked],
        batch_size=4,  # 32 long pairs would take 700 MB
        apply_softmax=True,
        show_progress_bar=False,
    )
    labels: dict[str, int] = model.config.label2id
    return [each for each in claims if each not in asked] + [
        (pair, claim)
        for (pair, claim), odds in zip(asked, scores, strict=True)
        for label in ["contradiction" if claim is Relation.OPPOSITE else "entailment"]
        if odds[labels[label]] >= SURE[label]
    ]
