"""What can be read off a bullet's words with no model. The models overlook exactly these things."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache
from itertools import pairwise, product
from pathlib import Path

from msgspec import Struct

from ...playbook.words import stem

_TOKEN = re.compile(r"""`[^`\n]+`|(?<!\S)"[^"\n]{1,200}"|(?<![^\s(])'[^'\n]{1,200}'(?!\w)|\S+""")
_WORD = re.compile(r"[A-Za-z][a-z]*(?:['-][a-z]+)*")
_CODE = re.compile(r"`([^`\n]+)`")
_NUMBER = re.compile(r"(?:\A-)?\d+(?:\.\d+)*")
_SYMBOLIC = re.compile(r"\A-+\w|[\d_=@$\\]|[.:/]\w\w|\A[a-z]{2,}[A-Z][a-z]")
"""A flag, path or identifier, but not "I/O", "e.g." or "iOS"."""
_SPELLED = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
_NUMBERS = {word: str(n) for n, word in enumerate(_SPELLED) if n != 1}  # "one" is often a pronoun


def vocabulary(words: str) -> frozenset[str]:
    """The stems of some words."""
    return frozenset(map(stem, words.split()))


_PREPOSITIONS = vocabulary("of to in on at by for with from as into involving regarding via")
FILLER = _PREPOSITIONS | vocabulary(
    """a an the this that these those it its they them their you your we our is are be been being
    was were has have had do does did done should must shall need will would please make sure
    ensure always and so then there which"""
)


class Word(Struct, frozen=True):
    """One word of a bullet."""

    text: str
    stem: str
    literal: bool
    """A flag, number, path, name or piece of code. No other word can stand in for it."""
    pause: bool
    """Punctuation follows it."""


@lru_cache(maxsize=4096)
def words(text: str) -> tuple[Word, ...]:
    """Split a text into words."""
    found: list[Word] = []
    opening = True
    for token in _TOKEN.findall(text.replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")):
        quoted = len(token) > 2 and token[0] == token[-1] and token[0] in "`\"'"
        bare = token.lstrip("(*").rstrip(".,;:!?)*")
        if quoted:
            found += [Word(part, part, True, False) for part in token[1:-1].split()]
        elif bare or not set(token) & set(".,;:!?()"):
            bare = bare or token
            name = bare[0].isupper() and not opening and bare != "I"
            literal = name or bare.lower() in _NUMBERS or not _WORD.fullmatch(bare)
            found.append(Word(bare, bare if literal else stem(bare), literal, token[-1] in ".,;:!"))
        elif found:
            found[-1] = Word(found[-1].text, found[-1].stem, found[-1].literal, True)
        opening = not quoted and token[-1] in ".:!?)"
    return tuple(found)


def plain(text: str) -> str:
    """A text without what never changes its meaning: spacing, a first capital and a last stop."""
    if "`" not in text and '"' not in text and "'" not in text and "\n" not in text:
        text = " ".join(text.split())
    text = text.strip()
    if text[-1:] == "." and text[-2:-1] not in " ./":  # `git add .` ends in an argument
        text = text[:-1]
    return text[:1].lower() + text[1:] if text[1:2].islower() else text


def content(some: Iterable[Word]) -> list[Word]:
    """The words that carry meaning."""
    return [word for word in some if word.literal or word.stem not in FILLER]


def same_literals(first: str, second: str) -> bool:
    """Whether two texts have the same literals, in backticks or not. Only names may move."""
    literals = {word.text for word in words(first) + words(second) if word.literal}
    names = {text for text in literals if text.isalpha() and text[0].isupper()}
    ours, theirs = ([w.text for w in words(t) if w.text in literals] for t in (first, second))
    in_order = [t for t in ours if t not in names] == [t for t in theirs if t not in names]
    return in_order and sorted(ours) == sorted(theirs)


def keeps_literals(text: str, other: str) -> bool:
    """Whether a text has all of another's code, flags, paths and numbers.

    Names do not count, since a rewording may say "TS" for "TypeScript". Code in backticks counts
    as a whole, so `git push --force` does not keep `git push`.
    """
    prose = " ".join(word.text for word in words(_CODE.sub("", text)))
    own = _literals(text)
    return all(each in own or f" {each} " in f" {prose} " for each in _literals(other))


def _literals(text: str) -> set[str]:
    found = {" ".join(code.split()) for code in _CODE.findall(text)}
    for word in words(_CODE.sub("", text)):
        if word.text.lower() in _NUMBERS:
            found.add(_NUMBERS[word.text.lower()])
        elif _NUMBER.match(word.text.lstrip("$v")):
            found.update(_NUMBER.findall(word.text.replace(",", "")))
        elif _SYMBOLIC.search(word.text):
            found.add(word.text)
    return found


def unmatched(text: str, other: str, exempt: Iterable[str]) -> list[str]:
    """The words that carry meaning in one text and are missing from another."""
    known = {*exempt, *(form for word in words(other) for form in (word.stem, word.text))}
    return [w.text for w in content(words(text)) if w.stem not in known and w.text not in known]


def synonyms(first: str, second: str) -> bool:
    """Whether two stems can mean the same in advice. Embeddings miss many everyday verbs."""
    return any({first, second} <= group for group in _thesaurus())


@cache
def _thesaurus() -> list[frozenset[str]]:
    lines = Path(__file__).with_name("synonyms.txt").read_text("utf-8").splitlines()
    return [vocabulary(line) for line in lines]


def trade_places(first: str, second: str) -> bool:
    """Whether two words have each other's neighbours, as in "from A to B" and "from B to A"."""
    ours, theirs = ([word.stem for word in words(text)] for text in (first, second))
    once = {s for s in ours if ours.count(s) == theirs.count(s) == 1} - (FILLER - {"you"})
    ours, theirs = [s for s in ours if s in once], [s for s in theirs if s in once]
    heirs: set[tuple[str, str]] = set()
    for step in (1, -1):
        successor = dict(pairwise(theirs[::step]))
        heirs |= {(s, successor[near]) for near, s in pairwise(ours[::step]) if near in successor}
    # A word keeps its role if it takes its preposition along or changes its form as it moves:
    # "pin it in CI" and "in CI it is pinned".
    forms = {word.text.lower() for word in words(second)}
    free = {word.stem for word in words(first) if word.text.lower() in forms}
    free -= {moved for _, moved in _phrases(first) & _phrases(second)}
    heirs |= {
        way
        for (lead, a), (same, b) in product(_phrases(first), _phrases(second))
        if lead == same and lead in ("as", "from", "into") and {a, b} <= once
        for way in ((a, b), (b, a))
    }
    return any(a != b and (b, a) in heirs and {a, b} <= free for a, b in heirs)


def swaps_steps(first: str, second: str) -> bool:
    """Whether two texts put the same steps in the opposite order: "A, then B" and "B before A"."""
    (early, late), (their_early, their_late) = _steps(first), _steps(second)
    return bool(early & their_late and late & their_early)


def _steps(text: str) -> tuple[set[str], set[str]]:
    """The stems that only the earlier step has, and those that only the later one has."""
    parts = re.split(r"(?i) (then|before|after) ", text, maxsplit=1)
    if len(parts) < 3:
        return set(), set()
    left, right = ({word.stem for word in content(words(part))} for part in parts[::2])
    early, late = (right, left) if parts[1].lower() == "after" else (left, right)
    return early - late, late - early


def _phrases(text: str) -> set[tuple[str, str]]:
    said = [word.stem for word in words(text) if word.stem not in ("a", "an", "the")]
    return {(lead, word) for lead, word in pairwise(said) if lead in _PREPOSITIONS}
