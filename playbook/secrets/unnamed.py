"""Secrets with no name of their own, known by their randomness, their form or their place."""

import re
from collections.abc import Iterator

from .finder import SYMBOLS, Finder, Span, before, is_id, value_at
from .names import kind_of
from .values import PLACEHOLDER, Look, is_noise, is_random, look

_WORD = rf"[A-Za-z\d{SYMBOLS}+?~_/-]*"
_SCATTERED = (
    r"[a-z]\d+[A-Z]|[A-Z]\d+[a-z]|\d[a-z]+[A-Z]|\d[A-Z]+[a-z]|[a-z][A-Z]+\d|[A-Z][a-z]+\d+[a-z]"
    r"|[g-z]\d+[a-z]+\d|[G-Z]\d+[A-Z]+\d|[a-z][A-Z]{2,}[a-z]{1,3}[A-Z]|(?:[A-Z][a-z]){3}[A-Z]"
    rf"|[a-zA-Z][{SYMBOLS}]+[a-zA-Z]*\d|[a-zA-Z]\d+[{SYMBOLS}]"
)
"""Nearly every strong value has one of these, and few other words do."""
_POLICY = re.compile(rf"(?=.*[a-z])(?=.*[A-Z])(?=.*\d)(?=[A-Za-z\d]+[{SYMBOLS}])[^/_]{{8,40}}\Z")
"""Both cases, a digit and a symbol."""
_REST = re.compile(rf"(?:[.=](?=[a-z]*[A-Z\d]){_WORD})*(?:==?(?![\w$]))?")
"""The parts of a secret that follow a dot or an equals sign, and base64's padding."""
_FOLDERS = re.compile(r"(?:[a-z\d_~@+-]*/|[A-Z][a-z]{3,}/)*")
_FLAG = re.compile(r"--[a-z-]+[ =]|-[a-zA-Z]+u +|..[ :=]? *")
_LOGS_IN = re.compile(r" (-[uUD]|--user|/u:)|\b(login|ssh\w*|\w*sql\w*|\w*-cli|\w*zip|7z)\b")
_VERSION = re.compile(r"v?\d+\.\d+\b(?!\.\d+\.)|sha\d|latest|[\da-f]{7}")
_TOKEN = (
    r"\b(?:(?:sleeptime|[a-z]+_(?:live|test|api)|[sr]k|key|whsec|gh[pousr]|gl[a-z]{2,4}|xox[a-z]|xapp"
    r"|do[opr]_v1|shp[a-z]{2}|pul|sbp|rubygems|xkeysib|lsv2|PMAK|sntry[su]|pplx|AGE-SECRET-KEY)"
    r"[-_][\w-]{16,}|(?:ya29\.|hv[sbr]\.|SG\.|eyJ)[\w.-]{19,}[\w-]|(?:dapi|SK)[\da-f]{32}"
    r"|A(?:[KSB]I|CC)A[A-Z\d]{16}\b)|\d{8,}:AA[\w-]{30,}"
)
"""Providers' tokens that randomness alone would miss or cut short: hex, dotted or of one case."""
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_GAP = r"(?:\n *-|[^A-Za-z-])"
"""What may part a private key's lines: line numbers, quotes, a diff's signs."""
_MARKER = r" [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_KEY_LINE = rf"(?:{_BASE64}{{16,}}|(?:Proc-Type|DEK-Info|Version|Comment): [^\n]*)"
_KEY_START = rf"-----BEGIN{_MARKER}((?:{_GAP}*{_KEY_LINE})+(?:{_GAP}+{_BASE64}+)?)"
_KEY_END = rf"((?:{_BASE64}{{16,}}{_GAP}*)+{_BASE64}*{_GAP}*)-----END{_MARKER}"


def _strong(text: str, start: int, end: int) -> Iterator[Span]:
    """A strong word that is no id and no part of a path. A short one needs a hint on its line."""
    start -= len(before(text, start, _WORD))
    line = text[max(0, start - 100) : start].rpartition("\n")[2]
    if (quote := max(map(line.rfind, "'\""))) >= 0:
        string = value_at(text, start - len(line) + quote)
        if string.span[1] >= end and is_noise(string.text):  # the word is only a piece of it
            yield string.span
    if end - start < 8:
        return
    in_url = re.search(r"://\S*\Z", line + text[start : start + 2])
    folders = _FOLDERS.match(text, start, end)
    if folders and re.search("[a-z]{3}|^//", folders[0]):
        if not in_url:
            return
        start = folders.end()
    # Leave out Markdown's stars, and the next part of a URL or a query.
    start += len(text[start:end]) - len(text[start:end].lstrip("*"))
    word = re.split("[?&#@]", text[start:end])[0] if in_url else text[start:end].rstrip("*")
    word = re.sub(r"&\w+\Z", "", word) if text.startswith("=", end) else word
    end = start + len(word)
    after = text[end : end + 50].partition("\n")[0]
    in_name = re.match(r"\.[a-z]{1,4}\b|\(", after) or re.search(r"/\w+/[\w.]*\Z", line)
    if (in_name and not in_url) or is_id(text, start) or look(word) < Look.STRONG:
        return
    one_case = word.islower() or word.isupper()
    long = re.search(r"[-_.][-\w]{24}", line[-1:] + word[:99]) if one_case else len(word) >= 12
    session_id = len(word) == len(text) < 32
    if (
        (long and is_random(word, 9) and not session_id)
        or _POLICY.match(word[:99])
        or re.search(r" -[a-zA-Z] ?\W?\Z|\w:\w+:\Z", line)
        or any(map(kind_of, re.findall(r"(?:[Ll]og |[Ss]ign )?[\w-]+", f"{line[-60:]} {after}")))
    ):
        rest = _REST.match(text, end, end + 200)
        yield start, rest.end() if rest else end


def _flag(text: str, start: int, _end: int) -> Iterator[Span]:
    """A one-letter flag's value. Many programs take a password so, and many a port or a folder."""
    if not (flag := _FLAG.match(text, start + 1)):
        return
    value = value_at(text, flag.end())
    if "u" in flag[0].lower():  # `-u name:password`
        pair = re.fullmatch(r"[\w.@\\-]+([:%,])((?!\d+$|//).+)", value.text)
        if pair and look(pair[2]) >= (Look.PLAIN if pair[1] == ":" else Look.MIXED):
            yield value.start + pair.start(2), value.span[1]
        return
    if _LOGS_IN.search(command := before(text, start, r"[^\n|;&]*", 120)):
        letters = "apP" if "redis-" in command else "pP"
        word = flag[0][1] in letters and re.match(r"[A-Za-z].{5}", value.text)
        least = Look.PLAIN if word else Look.MIXED
    else:
        least = Look.STRONG if re.search(r"[-_./=]", value.text) else Look.MIXED
    if look(value.text) >= least and value.text[0] != "-" and not value.is_code:
        yield value.span


def _login(text: str, start: int, end: int) -> Iterator[Span]:
    """`user:password@host`, in a URL or not, as against `localhost:80/@a` and `npm:a@1.2`."""
    user, value = before(text, start, r"[\w.%+@-]*(//:)?"), text[start + 1 : end - 1]
    if user.startswith("://") and text[start] == ":":
        sure = not PLACEHOLDER.fullmatch(value[:200]) and not re.match(r"\d{1,5}/", value)
    elif text.endswith(":/", 0, start):  # a token in the user's place
        sure = look(value) >= Look.HEX
    else:
        in_path = text.endswith("/", 0, start - len(user)) or (
            "/" in value and not is_random(value, 14)
        )
        package = _VERSION.match(text, end, end + 20)
        server = text[start] == ":" and re.match(r"[\w.-]+(\(|:\d)", text[end : end + 99])
        least = Look.PLAIN if server else Look.MIXED
        sure = user and not package and not in_path and look(value) >= least
    if sure:
        yield start + 1, end - 1


def _url_key(text: str, start: int, end: int) -> Iterator[Span]:
    """Long hex that a URL passes to a server, unless it is a commit, or called an id or a hash."""
    if end - start != 40 and (text.endswith("app_id=", 0, start) or not is_id(text, start)):
        yield start, end


def _token(text: str, start: int, end: int) -> Iterator[Span]:
    """A token, as against a slug that starts like one: `sk-learn-is-a-library`."""
    random = is_random(text[start:end], 4) or re.search(r"[\da-f]{32}|^eyJ", text[start:end])
    if random and not text.endswith("base64,", 0, start):
        yield start, end


def _whole(_text: str, start: int, end: int) -> Iterator[Span]:
    yield start, end


FINDERS = (
    Finder(f"(?:{_SCATTERED}){_WORD}", _strong, _SCATTERED),
    Finder(r" (?:-[pPwauU]|/p:|-[a-zA-Z]+u |--(?:proxy-)?user[ =])", _flag),
    Finder(r""":[^\s"'`\\/][^\s"'`\\]*@|/[^\s"'`\\/:]+@""", _login, r"\S@[\w\[]"),
    Finder(r"(?:[?&][\w.-]+=|/v\d+/)([\da-fA-F]{32,})\b", _url_key, r"[=/][\da-fA-F]{8}"),
    Finder(_TOKEN, _token),
    Finder(_KEY_START, _whole, "PRIVATE KEY"),
    Finder(_KEY_END, _whole, "PRIVATE KEY"),
)
