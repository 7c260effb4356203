"""Secrets that a name gives away: its own value, a word near it, or the column below it."""

import re
from collections.abc import Iterator
from itertools import islice

from .finder import QUOTE, SYMBOLS, Finder, Span, Value, before, is_id, value_at
from .names import ACCOUNT, CREDENTIAL, KEY, NUMBER, PASSWORD, Name, any_of, kind_of
from .values import Look, look

_REST_OF_NAME = re.compile(r"[A-Za-z\d_-]{0,40}")
_LINK = re.compile(
    r"""
    # `"name": "token", "value": X`, and its like in XML, YAML, HCL and flags, also in a diff
      (?P<field> Q? (?:[\s,:>{]|</\w+>|(?<=\s)(?:[-+~]|\d+[→\t])){1,60}
        (?:Q? (?:sensitive|type|description) [^,\n]{1,60}[,\n]\s{0,40}){0,3}
        (?:<|--|Q)? (?i:[a-z]{0,9}value|default|string|body) Q? (?:[ ]*[:=>]|[ ])[ ]* )
    # the last argument: `login("bob", "X")`, `user bob X`
    | (?P<argument> =?\( (?:[^()\n]{1,80},[ ]?)? (?=Q[^\s"']{1,200}["']\))
        | (?:(?<=user)|(?<=login)) (?:[ ]as)? [ ]\w{1,30}[ ] (?:/[ ])?
          (?=\S{8,99}(?:[ ][-/]|\n|\Z)) )
    # the name's closing quote, brackets or type, and then one of these
    | Q? (?:\[\d*\]|[\]*)]){0,2} (?::[ ]?&?(?i:str|string)\b|[ ]string|[ ]\d)? [ \t]{0,40}
      (?: (?P<sign> (?:[:?]|\|\|)?=>?(?!=) | :-?(?!:) | (?:->|[→\u2013—])[ ] | <- | (?<![ ])> )
          (?:\*\*[ ])?
        | (?P<comma> (?<=["'`]), | \|\| | \?\? | \)?\.\w{1,9}\( ) \s{0,40} (?=Q)
        | (?P<verb> (?:(?:for|to|of|on)(?:[ ]\S{1,40}){1,3}?[ ])?
            (?:is|was|to|ist|lautet|est|es|é|è|是|为|は|는) (?:[ ]now)? (?::|(?<![a-z])|(?=[ ])) )
        | (?P<below> (?:\.[a-z]{1,4})? \n[ ]{0,40} (?:-[ ]|(?=\S{1,99}(?:\n|\Z))) )
        | (?<=[ \t])\|? )  # a space, or the next cell
      [ \t]{0,40} (?: [|>][-+]?[ \r]*\n\s{1,40} | <!\[CDATA\[ | \[(?=Q) )?
      (?P<scheme> Q? (?i:bearer|basic|token|bot|apikey|negotiate|ntlm|ssws) [ ]+(?=\S) )?
    """.replace("Q", f"(?:{QUOTE})"),
    re.X,
)
"""What joins a name to its own value, in any syntax. `Q` is a quote."""
_COOKIES = re.compile(r"""[\w.-]{1,99}=[^\s"'`\\;$<{(*]{1,4000}(?:; [^\s"'`\\;]{1,4000}){0,99}""")
_PHRASE = re.compile(r"[a-z]{3,12}(?: [a-z]{3,12}){2,23}(?= *(?:\n|\Z))")
_PROSE = re.compile(
    r"(?i)\b(the|an?|of|to|for|is|are|was|or|and|in|on|with|from|not|be|must|your?|that|this|when"
    r"|flag|option|argument|parameter|wrong|(in)?correct|(in)?valid|empty|blank|set|weak|fine|ok"
    r"|right|reset|present|gone|support|[a-z]+(ed|ing|ly|able|tion))\b"
)
_NUMBER = re.compile(
    r"(?: (?i:number|no|code|is|was))*[ \"'`\\*:=#.]{1,8}([A-Z]{0,4}\d(?:[ .-]?\d){2,22}[A-Z]?)\b"
)
_REDACTED = re.compile(r"[^\w\n*]{1,12}\*{10}")
_NEARBY = re.compile(r"[^\n]{0,80}(?:(?<=[:=(\[>?\\])\s{0,9}\n[^\n]{0,40})?")
"""The rest of the line, and the next line too if this one leads up to it."""
_LEAD = re.compile(r"""["'`]? (?:(?:is|as) (?:\w+ ){1,3}|\| (?:\w[^|\n]*)?)\Z""")
"""What leads from a value to its name: `X is the password`, `echo X | login --password-stdin`."""
_WORD = re.compile(rf"(?:(?![&?]\w{{1,30}}=\w)[A-Za-z\d{SYMBOLS}+?~_/.-]){{1,400}}(?:==|=(?!\S))?")
_NOT_PLAIN = re.compile(rf"[\d{SYMBOLS}]|[A-Z]{{2}}[a-z]|[a-z][A-Z]{{2}}")
_LINE = re.compile(r"[^\n]+")
_CELL = re.compile(r"""[^\s,;|"│]+(?: [^\s,;|"│]+)*""")


def _beside(text: str, start: int, end: int) -> Iterator[Span]:
    """A telling name's own value, or else what looks secret a few words from it."""
    end = rest.end() if (rest := _REST_OF_NAME.match(text, end)) else end
    start -= len(before(text, start, _REST_OF_NAME.pattern, 40))
    if not (name := kind_of(text[start:end])) or _REDACTED.match(text, end):
        return
    if name.kind is NUMBER and name.itself and (number := _NUMBER.match(text, end)):
        yield number.span(1)
    elif (link := _LINK.match(text, end)) and (span := _own_value(name, link)):
        yield span
    elif name.kind.near < Look.STRONG:  # unnamed.py finds the strong ones
        for word in _words_near(text, start, end):
            if look(word.text) >= name.kind.near and not (word.is_code or is_id(text, word.start)):
                yield word.span


def _own_value(name: Name, link: re.Match[str]) -> Span | None:
    """The value after the link, if it looks secret enough for that name and that link."""
    text, value = link.string, value_at(link.string, link.end())
    if name.text.lower() == "login" and "," in (link["argument"] or ""):  # `login(user, "X")`
        name = name._replace(kind=PASSWORD)
    if (
        link["sign"]
        and "cookie" in name.text.lower()
        and (jar := _COOKIES.match(text, value.start))
    ):
        return jar.span()
    phrase = link["sign"] and name.kind is PASSWORD and _PHRASE.match(text, value.start)
    if phrase and not _PROSE.search(phrase[0]):
        return phrase.span()
    # What is assigned to an environment variable, or follows `Bearer`, is no code.
    variable = name.text.isupper() and link[0] in ("=", ":-")
    literal = bool(variable or link["scheme"]) and not re.match(r"(os|self|process)\.", value.text)
    looks = look(value.text)
    if looks < _least(name, link) or (value.is_code and not literal):
        return None
    return value.span if looks > Look.PLAIN or _is_setting(name, link, value, literal) else None


def _assigns(name: Name, link: re.Match[str]) -> bool:
    return bool(link["sign"] or link["field"] or link["scheme"]) or name.text.startswith("-")


def _least(name: Name, link: re.Match[str]) -> Look:
    """The firmer the link and the surer the name, the less the value has to look like a secret."""
    kind, assigns = name.kind, _assigns(name, link)
    argument = link["argument"] and (kind is not ACCOUNT or link[0] != "(")  # not `user("X")`
    if name.itself and (argument or (link["sign"] and name.text in ("pass", "Pass"))):
        return min(kind.assigned, Look.MIXED)
    sure = kind is PASSWORD or (name.text.isupper() and "_" in name.text)
    if name.itself and (assigns or (sure and not link["below"])):
        return kind.assigned
    in_sentence = link[0] == " " and name.text.isalpha()
    if assigns or (name.itself and not in_sentence):
        return max(kind.assigned, Look.MIXED)
    return kind.near


def _is_setting(name: Name, link: re.Match[str], value: Value, literal: bool) -> bool:
    """Plain words are a secret only where neither code nor prose would stand."""
    word, password, flag = value.text, name.kind is PASSWORD, name.text.startswith("-")
    line = before(link.string, link.start() - len(name.text), r"[^\n]*", 40)
    after = link.string[value.span[1] : value.span[1] + 40]
    ends_line = bool(re.match(r' *(\r?\n|\Z|\\*"|<)', after))
    constant = word.isupper() and "_" in word
    if not password and (len(word) < 6 or (" " in word and not flag) or constant):
        return False
    if value.quoted or literal:
        in_list = link["comma"] and not flag and not re.search(r"\(\W*$", line)
        return not in_list and (password or _assigns(name, link))
    if len(word) < 3 or word.lower() == name.text.lower():
        return False
    if not link["sign"] and _PROSE.match(word):
        return False
    if word.isdigit():
        return password and (ends_line or _assigns(name, link))
    if link["verb"]:
        return ends_line or after[0] in ".,"
    if flag or link[0] == "=":
        return after[:1] not in (",", ")")
    in_sentence = link[0] == " " and "_" not in name.text and not re.search(r"login \S+ $", line)
    sure = password or name.text.isupper() or bool(re.search("[a-z]{16}", word))
    return ends_line and sure and not in_sentence


def _words_near(text: str, start: int, end: int) -> Iterator[Value]:
    """The words that a name may speak of, other than plain ones."""
    nearby = _NEARBY.match(text, end)
    if nearby and _NOT_PLAIN.search(nearby[0]):
        for word in islice(_WORD.finditer(text, end, end + 500), 6):
            if word.start() < nearby.end() and _NOT_PLAIN.search(word[0]):
                yield Value(word.start(), word[0].rstrip("."))
    if lead := _LEAD.search(text, max(0, start - 60), start):
        word = before(text, lead.start(), r"""[^\s"'`:]*""", 400)
        yield Value(lead.start() - len(word), word)


def _column(text: str, start: int, end: int) -> Iterator[Span]:
    """The cells below a telling name in a table's header."""
    header: list[Name | None] = []
    for line in _LINE.finditer(text, start - len(before(text, start, r"[^\n]*", 200)), end):
        cells = [Value(cell.start(), cell[0]) for cell in _CELL.finditer(text, *line.span())]
        if any(header) and len(cells) == len(header):
            for name, cell in zip(header, cells, strict=True):
                least = name and name.itself and max(name.kind.assigned, Look.MIXED)
                if least and look(cell.text) >= least and not cell.is_code:
                    yield cell.span
        elif line[0].strip("-+=─┼|: "):
            labels = all(re.fullmatch(r"[^\W\d][\w ()-]{0,30}", cell.text) for cell in cells)
            header = [kind_of(cell.text) for cell in cells] if labels and len(cells) > 1 else []


_SURE = rf"{any_of(PASSWORD)}|{any_of(NUMBER)}\b|{any_of(CREDENTIAL)}(?:s?\b|[_\d-]|[A-Z][a-z])"
_MIXED = rf"[\w-]*(?:[a-zA-Z][\d{SYMBOLS}]|\d[a-zA-Z!]|[a-zA-Z][-_.]\d\d)"
_GAP = r"""\w*(?: \d)?[ \t:=>"'`\\\]]+|(?:\.\w+)?\n *"""
_CALL = rf"({any_of(KEY, ACCOUNT)})=?\("
_HEADER = rf"""{any_of(PASSWORD, CREDENTIAL)}"?(?: *[,;|\t│\r\n]|  )"""

FINDERS = (
    Finder(rf"{_SURE}|KEY\b|(?i:[\w-]pass\b)", _beside),
    Finder(rf"((?i:pass))(?:{QUOTE})? *[:=]", _beside),
    # These names are common, so they are worth a look only if a likely value follows.
    Finder(rf"({any_of(KEY)})(?:{_GAP}){_MIXED}", _beside),
    Finder(rf"""{_CALL}[^()\n]*["']\)""", _beside, _CALL),
    Finder(rf"(user|login) (?:as )?\w+ (?:/ )?{_MIXED}", _beside),
    Finder(rf"{_HEADER}[^\n]*(?:\n[^\n]*(?:[,;|\t│]|  |--)[^\n]*)*", _column, _HEADER),
)
