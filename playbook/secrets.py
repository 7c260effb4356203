"""Finding secrets: a value near a telling name, or one that is random enough by itself.

A finder's RE2 pattern picks the few places that are worth a look. Its function reads a bounded
stretch around each, so the time stays linear. Keep the patterns short-sighted: they share one
automaton, and each that remembers a whole line multiplies its states.
"""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from .secret_names import (
    ACCOUNT,
    CREDENTIAL,
    ID_WORDS,
    KEY,
    NUMBER,
    PASSWORD,
    Name,
    any_of,
    kind_of,
)
from .secret_values import PLACEHOLDER, Look, is_random, look

Span = tuple[int, int]


class Finder(NamedTuple):
    """`find` takes the text and the span that `pattern` matched, and yields the secrets' spans."""

    pattern: str
    find: Callable[[str, int, int], Iterator[Span]]
    screen: str = ""
    """A simpler pattern for the shared automaton, which every match of `pattern` contains."""


_Q = r"""\\{0,7}["'`]"""
"""A quote, which has backslashes before it in JSON inside JSON."""
_SYMBOLS = r"A-Za-z\d!@#$%^&*+?~_/"
_NAME = re.compile(any_of(PASSWORD, NUMBER, CREDENTIAL, KEY, ACCOUNT) + r"[A-Za-z\d_-]{0,40}")
_LINK = re.compile(
    rf"""
    # `"name": "token", "value": X`, and its like in XML, YAML, HCL and flags
      (?P<field> (?:{_Q})? (?:[\s,:>{{]|</\w+>){{1,40}}
        (?:(?:{_Q})? (?:sensitive|type|description) [^,\n]{{1,60}}[,\n]\s{{0,40}}){{0,3}}
        (?:<|--|{_Q})? (?i:[a-z]{{0,9}}value|default|string|body) (?:{_Q})? (?:[ ]*[:=>]|[ ])[ ]* )
    # `login("bob", "X")` and `user bob X`
    | (?P<last> =?\( (?:[^()\n]{{1,80}},[ ]?)? (?={_Q}[^\s"']{{1,200}}["']\))
        | (?:(?<=user)|(?<=login)) [ ](?:as[ ])?\w{{1,30}}[ ](?:/[ ])? (?=\S{{8,99}}(?:[ ][-/]|\n|\Z)) )
    # the name's closing quote, brackets or type, and then
    | (?:{_Q})? (?:\[\d*\]|[\]*)]){{0,2}} (?::[ ]?&?(?i:str|string)\b|[ ]string|[ ]\d)? [ \t]{{0,40}}
      (?: (?P<sign> (?:[:?]|\|\|)?=>?(?!=) | :(?!:) | ->[ ] | <- | [→–—][ ] | (?<![ ])> ) (?:\*\*[ ])?
        | (?P<comma> (?<=["'`]), | \|\| | \?\? | \)?\.\w{{1,9}}\( ) (?=[ ]?{_Q})
        | (?P<verb> (?:(?:for|to|of|on)(?:[ ]\S{{1,40}}){{1,3}}?[ ])?
            (?:is|was|to|ist|lautet|est|es|é|è|是|为|は|는) (?:[ ]now)? (?::|(?<![a-z])|(?=[ ])) )
        | \n[ ]{{0,40}}(?:-[ ]|(?=\S{{1,99}}(?:\n|\Z)))(?P<below>)  # alone on the next line
        | (?<=[ \t])\|? )  # a space, or the next cell
      [ \t]{{0,40}} (?: [|>][-+]?[ \r]*\n\s{{1,40}} | <!\[CDATA\[ | \[(?={_Q}) )?
    """,
    re.X,
)
"""What joins a name to its own value, in any syntax."""
_SCHEME = re.compile(rf"(?:{_Q})?(?i:bearer|basic|token|bot|apikey|negotiate|ntlm|ssws) +(?=\S)")
_QUOTED = re.compile(rf'[bruN@]?(?:""(?="))?({_Q})([^\n]{{0,1000}}?)(?:(?<!\\)\1|\Z)')
_BARE = re.compile(r"""(?:(?![,;&][\w -]{1,30}=|</|\]\]>|\\+["'])[!#-&(-_a-~À-ӿ]){0,400}""")
_COOKIES = re.compile(r"""[\w.-]{1,99}=[^\s"'`\\;$<{(*]{1,4000}(?:; [^\s"'`\\;]{1,4000}){0,99}""")
_PHRASE = re.compile(r"[a-z]{3,12}(?: [a-z]{3,12}){2,23}(?= *(?:\n|\Z))")
_NUMBER = re.compile(
    r"(?: (?i:number|no|code|is|was))*[ \"'`\\*:=#.]{1,8}([A-Z]{0,4}\d(?:[ .-]?\d){2,22}[A-Z]?)\b"
)
_WORD = re.compile(rf"(?:(?![&?]\w{{1,30}}=\w)[{_SYMBOLS}.-]){{1,400}}(?:==?(?![\w$\"'])|==)?")
_NEARBY = re.compile(r"[^\n]{0,80}(?:(?<=[:=(\[>?\\])\s{0,9}\n[^\n]{0,40})?")
"""The rest of the line, and the next line too if this one leads up to it."""
_LEAD = re.compile(r"""["'`]? (?:(?:is|as) (?:\w+ ){1,3}|\| (?:\w[^|\n]*)?)\Z""")
"""What leads from a value to its name: `X is the password`, `echo X | login --password-stdin`."""
_ALREADY_GONE = re.compile(r"[^\w\n*]{1,12}\*{10}")
_NOT_PLAIN = re.compile(r"[\d!@#$%^&*]")
_CELL = re.compile(r"""[^\s,;|"│]+(?: [^\s,;|"│]+)*""")

_CODE = re.compile(
    r"[-*&!@:(\[{]*(?:[A-Za-z_$][\w$]*(?:(?:[?!]?\.|::|->)[A-Za-z_$][A-Za-z_]*\d?)+(?:\W.*)?"  # a.b
    r"|[A-Za-z_$]\w*!?[(\[<{](?:\D*|\d.{0,3}|.*[)\]>])|[A-Za-z_]+[,;)\]}|]\D*"  # a(b)
    r"|[A-Za-z_]*_(?i:password|passwd|pwd|token|secret|key)|[a-z]\w*(?:Password|Token|Secret|Key)"
    r"|token|TOKEN|PASSWORD|SECRET|KEY|[A-Z]+(?:_[A-Z]+\d?)+|(?i:str|string|bytes|bool|boolean|int"
    r"|number|any|text|unknown|object|value|await|new|if|lambda|self|async|function|none|optional))\W*"
    r"|[(\[{<=-]\D*|[(\[{].{0,9}"
)
_BETWEEN_STRINGS = re.compile(r"\s|[,+)}\]:;]\s|[}\]]*[,:]$")
_PROSE = re.compile(
    r"(?i)\b(the|an?|of|to|for|is|are|was|or|and|in|on|with|from|not|be|must|your?|that|this|when"
    r"|flag|option|argument|parameter|wrong|(in)?correct|(in)?valid|empty|blank|set|weak|fine|ok"
    r"|right|reset|present|gone|support|[a-z]+(ed|ing|ly|able|tion))\b"
)
_ID_BEFORE = re.compile(
    rf"(?:(?:(?<![a-z])(?i:{ID_WORDS}|boundary)|Id|ID|Hash|Sha)s?(?:: W/)?\W{{1,8}}"
    r"|base64,|h1:|ssh-\w+ |nistp\d+ |sha\d+-\S*)\Z"
)
_ID_PREFIX = re.compile(
    r"(?:(?:srv)?toolu|tooluse|call|msg|req|resp|rs|fc|ses|session|prt|run|thread|asst|chatcmpl"
    r"|file|user|org|cus|sub|price|prod|evt|pi|ch|dpl|prj|sha\d+|[A-Z]{1,5}(?=_k[wg])"
    r"|[a-z]{2,9}(?=_01\w{22}\b))[-_](?!\w{1,40}_secret)"
)
_LOGS_IN = re.compile(r" (-[uUD]|--user|/u:)|\b(login|ssh\w*|\w*sql\w*|\w*-cli|\w*zip|7z)\b")
_POLICY = re.compile(r"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=[A-Za-z\d]+[!@#$%^&*])[^/_]{8,40}\Z")
"""Both cases, a digit and a symbol."""
_FLAG = re.compile(r"--[a-z-]+[ =]|-[a-zA-Z]+u +|..[ :=]? *")


def is_id(text: str, start: int) -> bool:
    """Whether what starts here has an id's prefix, or is called an id, a hash or a public key."""
    return bool(_ID_PREFIX.match(text, start) or _ID_BEFORE.search(text, max(0, start - 30), start))


def _named(text: str, start: int, _end: int) -> Iterator[Span]:
    """A telling name's own value, or else what looks secret a few words from it."""
    found = _NAME.search(text, start, start + 80)
    end = found.end() if found else start
    start -= len(_before(text, start, r"[A-Za-z\d_-]*", 40))
    if not (name := kind_of(text[start:end])) or _ALREADY_GONE.match(text, end):
        return
    if name.kind is NUMBER and name.itself and (number := _NUMBER.match(text, end)):
        yield number.span(1)
    elif span := _own_value(text, start, end, name):
        yield span
    elif name.kind.near < Look.STRONG:  # `_random` finds the strong ones
        for first, last in _words_near(text, start, end):
            word = text[first:last].rstrip(".")
            if look(word) >= name.kind.near and not (is_id(text, first) or _is_code(word, False)):
                yield first, first + len(word)


def _words_near(text: str, start: int, end: int) -> Iterator[Span]:
    """The words that a name may speak of, if they hold a digit or a symbol."""
    nearby = _NEARBY.match(text, end)
    if nearby and _NOT_PLAIN.search(nearby[0]):
        for word in islice(_WORD.finditer(text, end, end + 500), 6):
            if word.start() < nearby.end() and _NOT_PLAIN.search(word[0]):
                yield word.span()
    if lead := _LEAD.search(text, max(0, start - 60), start):
        yield lead.start() - len(_before(text, lead.start(), r"""[^\s"'`:]*""", 400)), lead.start()


def _own_value(text: str, name_start: int, name_end: int, name: Name) -> Span | None:
    """The value that is joined to a name, if it looks secret enough for that name and that link."""
    if not (link := _LINK.match(text, name_end)):
        return None
    label, kind = text[name_start:name_end], name.kind
    scheme = _SCHEME.match(text, link.end())
    start, value, quoted = _value_at(text, (scheme or link).end())
    if "cookie" in label.lower() and link["sign"] and (cookies := _COOKIES.match(text, start)):
        return cookies.span()
    phrase = kind is PASSWORD and link["sign"] and _PHRASE.match(text, start)
    if phrase and not _PROSE.search(phrase[0]):
        return phrase.span()

    flag = label.startswith("-")
    assigned = link["sign"] or link["field"] or flag or scheme
    apart = assigned or len(link[0]) > 1 or not label.isalpha()  # more than a word of a sentence
    if (link["last"] and name.itself and (kind is not ACCOUNT or len(link[0]) > 1)) or (label in ("pass", "Pass") and link["sign"]):
        least = min(kind.assigned, Look.MIXED)
    elif name.itself and (assigned or (kind is PASSWORD and link["below"] is None)):
        least = kind.assigned
    else:
        least = max(kind.assigned, Look.MIXED) if assigned or (name.itself and apart) else kind.near
    # Nothing that is assigned to an environment variable is code.
    variable = label.isupper() and link[0] == "=" and not re.match(r"(os|self|process)\.", value)
    looks, end = look(value), start + len(value)
    if looks < least or (_is_code(value, quoted) and not variable and not (scheme and "-" in value)):
        return None
    if looks > Look.PLAIN:
        return start, end

    # Plain words are a secret only where neither code nor prose would stand.
    before, after = text[max(0, name_start - 40) : name_start], text[end : end + 40]
    ends_line = re.match(r' *(\r?\n|\Z|\\*"|<)', after)
    if kind is not PASSWORD and (len(value) < 6 or (" " in value and not flag)):
        sure = False
    elif quoted or variable or scheme:
        listed = link["comma"] and not flag and not re.search(r"\(\W*$", before)
        sure = not listed and (kind is PASSWORD or (assigned and not re.fullmatch(r"[A-Z_]+", value)))
    elif len(value) < 3 or value.lower() == label.lower() or _PROSE.match(value):
        sure = False
    elif link["verb"]:
        sure = ends_line or after[0] in ".,"
    elif value.isdigit():
        sure = kind is PASSWORD and (assigned or ends_line)
    elif flag or link[0] == "=":
        sure = after[:1] not in (",", ")")
    else:
        setting = kind is PASSWORD or label.isupper() or re.search("[a-z]{16}", value)
        sure = ends_line and setting and (assigned or link[0] != " " or "_" in label or re.search(r"login \S+ $", before))
    return (start, end) if sure else None


def _column(text: str, start: int, end: int) -> Iterator[Span]:
    """The cells below a telling name in a table's header."""
    start -= len(_before(text, start, r"[^\n]*", 200))
    header: list[Look | None] = []
    for line in re.compile(r"[^\n]+").finditer(text, start, end):
        cells = list(_CELL.finditer(text, *line.span()))
        if any(header) and len(cells) == len(header):
            for least, cell in zip(header, cells, strict=True):
                if least and look(cell[0]) >= least and not _is_code(cell[0], False):
                    yield cell.span()
        elif line[0].strip("-+=─┼|: "):
            labels = len(cells) > 1 and all(re.fullmatch(r"[^\W\d][\w ()-]{0,30}", c[0]) for c in cells)
            names = [kind_of(cell[0]) for cell in cells if labels]
            header = [max(n.kind.assigned, Look.MIXED) if n and n.itself else None for n in names]


def _flag(text: str, start: int, _end: int) -> Iterator[Span]:
    """A one-letter flag's value. Many programs take a password so, and many a port or a folder."""
    if not (flag := _FLAG.match(text, start + 1)):
        return
    logs_in = _LOGS_IN.search(_before(text, start, r"[^\n|;&]*", 120))
    start, value, quoted = _value_at(text, flag.end())
    if "u" in flag[0].lower():  # `-u name:password`
        pair = re.fullmatch(r"[\w.@\\-]+([:%,])((?!\d+$|//).+)", value)
        if pair and look(pair[2]) >= (Look.PLAIN if pair[1] == ":" else Look.MIXED):
            yield start + pair.start(2), start + len(value)
        return
    if not logs_in:
        least = Look.STRONG if re.search(r"[-_./=]", value) else Look.MIXED
    else:
        word = flag[0][1] in "pP" and re.match(r"[A-Za-z].{5}", value)
        least = Look.PLAIN if word else Look.MIXED
    if look(value) >= least and value[0] != "-" and not _is_code(value, quoted):
        yield start, start + len(value)


def _login(text: str, start: int, end: int) -> Iterator[Span]:
    """`user:password@host`, in a URL or not, as against `localhost:80/@a` and `npm:a@1.2`."""
    user, value = _before(text, start, r"[\w.%+@-]*(//:)?", 100), text[start + 1 : end - 1]
    if user.startswith("://") and text[start] == ":":
        sure = not PLACEHOLDER.fullmatch(value[:200]) and not re.match(r"\d{1,5}/", value)
    elif text.endswith(":/", 0, start):  # a token in the user's place
        sure = look(value) >= Look.HEX
    else:
        version = re.match(r"v?\d+\.\d+\b(?!\.\d+\.)|sha\d|latest|[\da-f]{7}", text[end : end + 20])
        in_path = "/" in value or text.endswith("/", 0, start - len(user))
        sure = user and not version and not in_path and look(value) >= Look.MIXED
    if sure:
        yield start + 1, end - 1


def _random(text: str, start: int, end: int) -> Iterator[Span]:
    """A strong word that is no id, file or folder. Unless it is long, its line must hold a name."""
    start -= len(_before(text, start, rf"[{_SYMBOLS}-]*", 100))
    line = _before(text, start, r"[^\n]*", 100)
    word = text[start:end]
    in_url = re.search(r"://\S*\Z", line + word[:2])
    folders = re.match(r"(?:[a-z\d_~@+-]*/|[A-Z][a-z]{3,}/)*", word)
    in_folder = folders and re.search("[a-z]{3}|^//", folders[0])
    if not in_url and (in_folder or re.search(r"/\w+/[\w.]*\Z", line)):
        return
    start += folders.end() if folders and in_folder else 0
    if in_url or text[end : end + 1] == "=":
        end = start + len(re.split(r"&\w+\Z|[?#@]" if in_url else r"&\w+\Z", text[start:end])[0])
    start += len(text[start:end]) - len(text[start:end].lstrip("*"))
    word = text[start:end].rstrip("*")
    end = start + len(word)
    if re.match(r"\.[a-z]{1,4}\b|\(", text[end : end + 6]) or is_id(text, start):
        return
    if look(word) < Look.STRONG:
        return
    long = not (word.islower() or word.isupper()) or re.search(r"[-_.][-\w]{24}", line[-1:] + word[:99])
    alone = len(word) >= 12 and long and is_random(word, 9)
    alone = alone or (not in_url and _POLICY.match(word))
    around = line[-60:] + " " + text[end : end + 50].partition("\n")[0]
    if (
        (alone and not len(word) == len(text) < 32)  # a text of one short word is a session's id
        or any(map(kind_of, re.findall(r"(?:[Ll]og |[Ss]ign )?[\w-]+", around)))
        or re.search(r" -[a-zA-Z] ?\W?\Z|\w:\w+:\Z", line)
    ):
        padding = re.match(r"==?(?![\w$])", text[end : end + 3])
        yield start, end + (padding.end() if padding else 0)


def _token(text: str, start: int, end: int) -> Iterator[Span]:
    """A provider's token, as against a slug that starts like one: `sk-learn-is-a-library`."""
    token = text[start:end]
    if (is_random(token, 4) or re.search(r"[\da-f]{32}|^eyJ", token)) and not text.endswith(
        "base64,", 0, start
    ):
        yield start, end


def _private_key(text: str, start: int, end: int) -> Iterator[Span]:
    """What stands between a key's markers, or beside the one that is left."""
    key = text[start:end]
    first = key.index("-----", 5) + 5 if key.startswith("-----") else 0
    yield start + first, start + len(key.partition("-----END")[0])


def _before(text: str, end: int, backwards: str, limit: int) -> str:
    """What a pattern matches when the text is read backwards from here."""
    run = re.match(backwards, text[max(0, end - limit) : end][::-1])
    return run[0][::-1] if run else ""


def _value_at(text: str, start: int) -> tuple[int, str, bool]:
    """The value that stands here: its start, its text, and whether it is in quotes."""
    if quoted := _QUOTED.match(text, start):
        return quoted.start(2), quoted[2], True
    bare = _BARE.match(text, start)
    return start, bare[0].rstrip(",;.:)]}\\") if bare else "", False


def _is_code(value: str, quoted: bool) -> bool:
    if quoted:
        return bool(_BETWEEN_STRINGS.match(value))
    return bool(_CODE.fullmatch(value[:200])) and not is_random(value, 14)


_ODD = r"(?:[a-zA-Z][\d!@#$%^&*]|\d[a-zA-Z!]|[a-zA-Z][-_.]\d\d)"
"""Every value that looks more than plain has one of these."""
_SCATTERED = (
    r"[a-z]\d+[A-Z]|[A-Z]\d+[a-z]|\d[a-z]+[A-Z]|\d[A-Z]+[a-z]|[a-z][A-Z]+\d|[g-z]\d+[a-z]+\d|[G-Z]\d+[A-Z]+\d"
    r"|[a-z][A-Z]{2,}[a-z]{1,2}[A-Z]|[A-Z][a-z]+\d+[a-z]|[a-zA-Z][!@#$%^&*]+[a-zA-Z]*\d|[a-zA-Z]\d+[!@#$%^&*]"
)
"""Nearly every strong value has one of these."""
_HEADER = rf"""{any_of(PASSWORD, CREDENTIAL)}"?(?: *[,;|\t│\r\n]|  )"""
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_GAP = r"(?:\n *-|[^A-Za-z-])"
"""What may part a key's lines: line numbers, quotes, a diff's signs."""
_MARKER = r" [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"

FINDERS = (
    Finder(any_of(PASSWORD), _named),
    Finder(rf"{any_of(NUMBER)}\b|(?i:[\w-]pass\b|pass(?:{_Q})? *[:=])", _named),
    Finder(rf"{any_of(CREDENTIAL)}(?:s?\b|[A-Z_\d-])|KEY\b", _named),
    Finder(rf"""{any_of(KEY)}\w*(?: \d)?[ \t:=>"'`\\\]]+[\w-]*{_ODD}""", _named),
    Finder(rf"""{any_of(KEY, ACCOUNT)}=?\([^()\n]*["']\)""", _named, rf"{any_of(KEY, ACCOUNT)}=?\("),
    Finder(rf"(?:user|login) (?:as )?\w+ (?:/ )?[\w-]*{_ODD}", _named),
    Finder(rf"{_HEADER}[^\n]*(?:\n[^\n]*(?:[,;|\t│]|  |--)[^\n]*)*", _column, _HEADER),
    Finder(r" (?:-[pPwauU]|/p:|-[a-zA-Z]+u |--(?:proxy-)?user[ =])", _flag),
    Finder(r""":[^\s"'`\\/][^\s"'`\\]*@|/[^\s"'`\\/:]+@""", _login, r"\S@[\w\[]"),
    Finder(rf"(?:{_SCATTERED})[{_SYMBOLS}-]*", _random, _SCATTERED),
    Finder(  # tokens that may not look random: hex, of one case, or encoded JSON
        r"\b(?:(?:sleeptime|do[opr]_v1|shp[a-z]{2}|[sr]k|whsec|gh[pousr]|gl[a-z]{2,4}|[a-z]+_(?:live|test|api)|xox[a-z]|xapp|key|pul"
        r"|sbp|rubygems|xkeysib|lsv2|PMAK|sntry[su]|pplx|AGE-SECRET-KEY)[-_][\w-]{16,}"
        r"|(?:ya29|hv[sbr]|SG)\.[\w.-]{20,}\w|(?:dapi|SK)[\da-f]{32}|A(?:[KSB]I|CC)A[A-Z\d]{16}\b|eyJ[\w.-]{19,}[\w-]|\d{8,}:AA[\w-]{30,})",
        _token,
    ),
    Finder(
        rf"-----BEGIN{_MARKER}(?:{_GAP}*(?:{_BASE64}{{16,}}|(?:Proc-Type|DEK-Info|Version|Comment)"
        rf": [^\n]*))+(?:{_GAP}+{_BASE64}+)?"
        rf"|(?:{_BASE64}{{16,}}{_GAP}*)+{_BASE64}*{_GAP}*-----END{_MARKER}",
        _private_key,
        "PRIVATE KEY",
    ),
)
