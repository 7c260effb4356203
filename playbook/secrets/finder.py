"""What a finder is, and the ways of reading text that finders share."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .names import ID_WORDS
from .values import is_noise, is_random

Span = tuple[int, int]


class Finder(NamedTuple):
    """An RE2 pattern picks the few places that are worth a look, and a function reads each.

    The function reads no more than a fixed stretch around the match, so the time stays linear.
    """

    pattern: str
    find: Callable[[str, int, int], Iterator[Span]]
    """Takes the text and the span of the match, or of its one group. Yields what to redact."""
    screen: str = ""
    """A short part of `pattern`, to stand for it in the automaton that all finders share.

    There, each pattern that has to remember a whole line multiplies the number of states.
    """


QUOTE = r"""\\{0,7}["'`]"""
"""It has backslashes before it in JSON inside JSON."""
SYMBOLS = "!@#$%^&*"

_QUOTED = re.compile(rf'[bruN@]?(?:""(?="))?({QUOTE})(?:([^\n]{{0,400}}?)(?<!\\)\1|(?=\w))')
_BARE = re.compile(
    r"""(?:(?![,;&][\w -]{1,30}=|</|\]\]>|\\+["'])[!#-&(-_a-~À-ӿ]){0,400}[A-Za-z\d+/_-]*"""
)
"""It ends at a space, a quote, a closing tag or the next `name=`."""
_RUN = re.compile(r"""[^\s"'\\]{16,400}""")
_CODE = re.compile(
    r"""[-*&!@:(\[{]* (?:
        [A-Za-z_$][\w$]* (?: (?:[?!]?\.|::|->) [A-Za-z_$]+\d? )+ (?:\W.*)?  # self.password
      | [A-Za-z_$]\w*!? [(\[<{] (?:\D*|\d.{0,3}|.*[)\]>]) | [A-Za-z_]+[,;)\]}|]\D*  # read(file)
      | [A-Za-z_]*_(?i:password|passwd|pwd|token|secret|key) | [a-z]\w*(?:Password|Token|Secret|Key)
      | token | TOKEN | PASSWORD | SECRET | KEY | [A-Z]+(?:_[A-Z]+\d?)+  # variables
      | (?i:str|string|bytes|bool|boolean|int|number|any|text|unknown|object|value|await|new|if
        |lambda|self|async|function|none|optional|required)
    )\W* | [(\[{<=-]\D* | [(\[{].{0,9}""",
    re.X,
)
_BETWEEN_STRINGS = re.compile(r"\s|[,+)}\]:;]\s|[}\]]*[,:]$")
_ID_BEFORE = re.compile(
    rf"(?:(?:(?<![a-z])(?i:{ID_WORDS}|boundary)|Id|ID|Hash|Sha)s?(?:: W/)?\W{{1,8}}"
    r"|base64,|h1:|ssh-\w+ |nistp\d+ |sha\d+-\S*)\Z"
)
_ID_PREFIX = re.compile(
    r"(?:(?:srv)?toolu|tooluse|call|msg|req|resp|rs|fc|ses|session|prt|run|thread|asst|chatcmpl"
    r"|file|user|org|cus|sub|price|prod|evt|pi|ch|dpl|prj|sha\d+|[A-Z]{1,5}(?=_k[wg])"
    r"|[a-z]{2,9}(?=_01\w{22}\b))[-_](?!\w{1,40}_secret)"
)


class Value(NamedTuple):
    """A value in a text, without its quotes."""

    start: int
    text: str
    quoted: bool = False

    @property
    def span(self) -> Span:
        """Its start and its end."""
        return self.start, self.start + len(self.text)

    @property
    def is_code(self) -> bool:
        """An expression, a variable or a type, or the code between two strings."""
        if self.quoted:
            return bool(_BETWEEN_STRINGS.match(self.text)) and not is_noise(self.text)
        return bool(_CODE.fullmatch(self.text[:200])) and not is_random(self.text, 14)


def value_at(text: str, start: int) -> Value:
    """The value that stands here. If its closing quote is cut off, it ends as a bare one does."""
    if quoted := _QUOTED.match(text, start):
        if quoted[2] is not None:
            return Value(quoted.start(2), quoted[2], True)
        start = quoted.end()
    if (run := _RUN.match(text, start)) and is_noise(run[0]):
        return Value(start, run[0], True)
    bare = _BARE.match(text, start)
    return Value(start, bare[0].rstrip(",;.:)]}\\") if bare else "", bool(quoted))


def before(text: str, end: int, backwards: str, limit: int = 100) -> str:
    """What a pattern matches when the text is read backwards from here."""
    run = re.match(backwards, text[max(0, end - limit) : end][::-1])
    return run[0][::-1] if run else ""


def is_id(text: str, start: int) -> bool:
    """Whether what starts here has an id's prefix, or is called an id, a hash or a public key."""
    return bool(_ID_PREFIX.match(text, start) or _ID_BEFORE.search(text, max(0, start - 30), start))
