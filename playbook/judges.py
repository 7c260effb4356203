"""Telling a secret from the code, placeholder or prose that stands where one could.

Each judge takes a rule's groups, and then the character that follows the match.
"""

import re

_PLACEHOLDER = re.compile(
    r"\$([{(].*|[A-Z_][A-Z_\d]*|[a-z_]+|\d)|\{.*\}|<.*>|%.{0,20}[sdvq%]|[\W_xX]*"
    r"|\w{0,10}[-_](\.\.\.|\*+|x{3,})|(?i:\W*redacted\W*|your[-_ ].*|(bearer|basic) [\[${<%].*)"
)
_PATH = re.compile(r"(~|\.{0,2})/([a-z_.][a-z_.-]*|[A-Z][a-z]+)(/[\w.@-]*)*|\w+://[^@]*")
_VARIABLE = re.compile(r"[A-Z]+(_[A-Z]+\d?)+")
_IDENTIFIER = re.compile(r"[*&!@:-]*[A-Za-z_$]+(\d{1,2})?((\.|\?\.|::)[A-Za-z_]\w*)*[!?.:-]*")
_KEYWORD = re.compile(
    r"(?i)(none|null|nil|undefined|true|false|yes|no|on|off|str|string|bytes|bool|boolean|int"
    r"|number|any|text|required|optional|value|await|new|not|if|lambda|self|this|\d\.\d+)\W*"
)
_NAMED_SECRET = re.compile(
    r"\W*(\w*_(?i:password|passwd|pwd|token|secret|key)|\w+(Password|Token|Secret|Key|Str)"
    r"|password\d|token|TOKEN|PASSWORD|SECRET|KEY)\W*"
)
_PASSWORD = re.compile(r"(?i)(pass(word|wd|phrase|code)|[_.]pass|pwd|(^|_)pw)_?\d?$")
_CREDENTIAL = re.compile(
    r"(?i:secret|token|(api|access|secret|private|auth|account|signing|encryption|master|license"
    r"|client|subscription)[_ -]?key(_base|-data)?)(_?\d)?$|[A-Z]_KEY(_?\d)?$"
)
_HARMLESS = re.compile(
    r"(?i)((primary|foreign|cache|sort|partition|idempotency|public|pub|object|s3|metadata)[_-]?key"
    r"|(page|continuation|per|max|bos|eos|pad)[_-]?token|^(?-i:PASS)"
    r"|_(id|name|file|path|dir|url|uri|type|field|header|prefix|length|size|limit|ttl|timeout))$"
)
_QUALIFIER = re.compile(r"(_(PROD|PRODUCTION|DEV|TEST|STAGING|LIVE|OLD|NEW|BACKUP|B64|V?\d+))+$")
_BETWEEN_STRINGS = re.compile(r"\s*[,+)}\]:;]\s|[}\]]*[,:]$")
_LINE_END = ("", "\n", "\r", "\\", '"')


def unquote(value: str) -> tuple[int, str]:
    """How wide the value's quotes are, and what is between them."""
    inner = value.lstrip("\\")
    width = len(value) - len(inner) + 1 if inner[:1] in ('"', "'", "`") else 0
    return width, value[width : len(value) - width]


def literal(value: str, _after: str = "") -> bool:
    """A value itself, as against `$TOKEN`, `<password>` or `***`."""
    return not _PLACEHOLDER.fullmatch(unquote(value)[1])


def issued(value: str, _after: str) -> bool:
    """A provider's token, as against a slug that starts like one: `sk-learn-is-a-library`."""
    return not re.fullmatch(r"[a-z]{2,7}(-[a-z]{1,12}\d?){3,}", value)


def opaque(value: str, _after: str) -> bool:
    """A token, as against the next word of a sentence or a variable's name."""
    return _random(value) or (literal(value) and bool(re.search(r"\d", value)))


def authorizes(value: str, _after: str) -> bool:
    """What follows `Authorization: Bearer`."""
    return literal(value) and not _is_name(value)


def cookie(value: str, _after: str) -> bool:
    """`name=value`, with whatever cookies follow."""
    return literal(value.partition("=")[2])


def base64(value: str, _after: str = "") -> bool:
    """It has plenty of both cases, which hashes and paths do not."""
    return min(sum(map(str.isupper, value)), sum(map(str.islower, value))) > len(value) // 8


def key_body(value: str, _after: str) -> bool:
    """A key between the markers, as against code that mentions both."""
    return any(map(base64, re.findall(r"[\w+/]{20,}", value)))


def assigned(name: str, sign: str, value: str, after: str) -> bool:
    """`name = value`. The surer the name, the less the value has to look like a secret."""
    quoted, value = unquote(value)
    if _BETWEEN_STRINGS.match(value) if quoted else (after in ("(", "[") or value[0] in "=:"):
        return False
    if not literal(value) or _PATH.fullmatch(value) or _HARMLESS.search(name):
        return False
    name = _QUALIFIER.sub("", name[-80:])  # the search would be quadratic in a long one
    password = bool(_PASSWORD.search(name) or (name == "pass" and re.search(r"\d", value)))
    if not password and not _CREDENTIAL.search(name):  # a mere `key` or `auth`
        longest = max(re.split(r"[^A-Za-z0-9+/]", value), key=len)
        return len(longest) >= max(16, len(value) // 2) and _random(longest)
    if not password and (len(value) < 6 or (" " in value and not _random(value))):
        return False
    if quoted:
        return password or not _VARIABLE.fullmatch(value)
    if name.isupper() and sign == "=" and not re.match(r"(os|self|settings|process)\.", value):
        return not _KEYWORD.fullmatch(value)  # the environment, where nothing is code
    if _is_name(value) or value.lower() == name.lower():
        return False
    if not _IDENTIFIER.fullmatch(value):
        return len(value) >= 4
    if "." in value.rstrip("."):
        return _random(value) and name.isupper()
    if _random(value) or re.search(r"\d", value):
        return True
    # A bare word is a setting if it is glued to its name or ends the line. Otherwise it is prose.
    glued = sign == "=" and after not in (",", ")")
    long = re.search(r"[a-z]{16}", value) is not None
    return glued or (after in _LINE_END and (password or long or name.isupper()))


def punctuated(value: str, _after: str) -> bool:
    """An unquoted password with brackets or separators in it, as against code or a query."""
    code = r"^[$<{\[(%=]|^[\w.&*]*[A-Za-z_]\d?[(\[{<)\]}]|^[A-Za-z_.]+[,;]|[,;&][\w ]+=|&&|REDACTED"
    return bool(re.search(r"[,;&<>(){}\[\]]", value)) and not re.search(code, value)


def passed(value: str, _after: str) -> bool:
    """A flag's argument, as against the next flag, or help text such as `--password PASSWORD`."""
    quoted, value = unquote(value)
    if not literal(value) or _PATH.fullmatch(value) or _BETWEEN_STRINGS.match(value):
        return False
    prose = re.fullmatch(r"-.*|(flag|option|argument|parameter|is|to|or|and|for|the|in)\W*", value)
    return bool(quoted) or not (prose or _is_name(value))


def told(value: str, after: str) -> bool:
    """`the password is hunter2`, as against `the password is wrong`."""
    quoted, value = unquote(value)
    if not literal(value) or _is_name(value) or _PATH.fullmatch(value) or after == "(":
        return False
    word = re.fullmatch(r"[*_]*([A-Za-z][a-z-]*|[A-Z_]+)[*_.!?:]*", value)
    return len(value) >= 4 and (bool(quoted) or not word)


def mentioned(value: str, after: str) -> bool:
    """`log in with password hunter2`, as against `with password authentication`."""
    return told(value, after) and bool(re.search(r"""\d|^\\*["']""", value))


def confided(value: str, after: str) -> bool:
    """`my password is swordfish.` A plain word counts if it ends the clause and is no state."""
    state = r"(\w+(ed|ing)|wrong|(in)?correct|(in)?valid|empty|blank|set|weak|fine|ok|right)\W*"
    ends = value[-1] in ".!" or after in (*_LINE_END, ",")
    return ends and literal(value) and not re.fullmatch(state, value)


def _is_name(value: str) -> bool:
    return any(shape.fullmatch(value) for shape in (_KEYWORD, _NAMED_SECRET, _VARIABLE))


def _random(value: str) -> bool:
    """Whether some run of the value mixes letters and digits as no word or version number does."""
    return any(
        len(re.findall(r"\d+|[A-Z][a-z](?=[A-Z])", run)) > 1
        or (len(run) > 15 and re.search(r"\d{3}", run))
        for run in re.findall(r"[A-Za-z0-9]{8,}", value)
    )
