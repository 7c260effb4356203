"""A text's words, reduced so that "Running the tests" meets "run a test"."""

# PyStemmer has no type annotations.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

import re
from functools import lru_cache
from os.path import commonprefix
from unicodedata import normalize

from Stemmer import Stemmer

MAX_WORD = 40
"""Anything longer is a hash or encoded data."""

_UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_WORD = re.compile(rf"[{_UNSPACED}]+|[^\W_{_UNSPACED}]+")
_UNSPACED_START = re.compile(f"[{_UNSPACED}]")
_ASCII = bytes(c if c > 127 or chr(c).isalnum() else ord(" ") for c in range(256)).lower()
"""For UTF-8: turns ASCII's capitals into small letters, and its signs into spaces."""
_IRREGULAR = dict(
    pair.split(":")
    for pair in re.findall(
        r"\S+",
        """written:write wrote:write sent:send kept:keep made:make built:build ran:run given:give
        taken:take shown:show chosen:choose thrown:throw told:tell held:hold goes:go""",
    )
)
"""Snowball only cuts endings."""

FILLER = frozenset(
    """
    a about after again all also always am an and any are aren as at be because been before being
    both but by can could d did didn do does doesn don each either else for from had has have he her
    here him his how i if in into is isn it its just let ll m may me might more most must my never
    no nor not now of off ok okay on once one only or other our out over please re s shall she
    should so some such t than thank thanks that the their them then there these they this those to
    too up us ve very was we were what when where whether which while who whom why will with won
    would yes yet you your
    """.split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """Split a text at all but letters and digits. Scripts without spaces give pairs of signs."""
    pieces = text.encode(errors="replace").translate(_ASCII).decode().split()
    if text.isascii():
        return pieces
    found: list[str] = []
    for piece in pieces:
        if piece.isascii():
            found.append(piece)
            continue
        for word in _WORD.findall(normalize("NFKC", piece).casefold()):
            if len(word) > 2 and _UNSPACED_START.match(word):
                found += [word[at : at + 2] for at in range(len(word) - 1)]
            else:
                found.append(word)
    return found


@lru_cache(maxsize=4096)
def stem(word: str) -> str:
    """What an English word's forms have in common, in lower case."""
    word = word.lower()
    # A stemmer must not be shared between threads, and one without a cache is cheap to make.
    return Stemmer("english", 0).stemWord(_IRREGULAR.get(word, word))


def as_term(word: str) -> str:
    """A word's stem, or nothing if the word says nothing of the subject."""
    return "" if word in FILLER or len(word) > MAX_WORD else stem(word)


def terms(text: str) -> list[str]:
    """The distinct stems of a text, in order."""
    return list(dict.fromkeys(filter(None, map(as_term, words(text)))))


def prefixes(text: str) -> list[str]:
    """How each of a text's terms starts in all its spellings, for a search by substring."""
    found: list[str] = []
    for word in filter(as_term, words(text)):
        shared = commonprefix([word, stem(word), re.sub("ie[sd]$", "y", word)])  # noqa: RUF071
        found.append(shared if len(shared) > 2 else word)
    return list(dict.fromkeys(found))


SMALL_TALK = frozenset(
    terms(
        """
        ahead alright anyway awesome carry continue cool done fine go going good great hello hey hi
        keep lgtm look nice nope perfect proceed right sorry sound stop sure think try wait yeah yep
        """
    )
    + [str(number) for number in range(100)]
)
"""A prompt of these alone names no task. A small number picks one of the agent's options."""

VAGUE = SMALL_TALK | frozenset(
    terms(
        """
        add back bit change check code create day different explain find first fix get give help
        instead last like list long make many move much need new next option put run say see set
        show start take tell thing three time turn two update use using want way work write wrong
        """
    )
)
"""Any task may have these. A small playbook is too short to show that they are common."""
