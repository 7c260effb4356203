"""How much a value looks like a secret, whatever stands around it."""

import re
from enum import IntEnum
from operator import add


class Look(IntEnum):
    """From the least like a secret to the most."""

    HARMLESS = 0
    """A placeholder, path, version, date or boolean: `$TOKEN`, `./key.pem`, `true`."""
    PLAIN = 1
    """Words or a number: `swordfish`, `4096`."""
    MIXED = 2
    """Letters with digits or symbols: `hunter2`."""
    HEX = 3
    """A key, or just as well a hash or UUID."""
    STRONG = 4
    """Random, or made to pass a password policy: `S3cret!x`."""


PLACEHOLDER = re.compile(
    r"\$([{(].*|[A-Z_][A-Z_\d]*|[A-Za-z_:.]+|\d)|[#%]?\{.*\}|\{\{.*|<[\w -]*>?|%[(\w)]*[sdvq%]"
    r"|[\W_xX]*|.*(\*\*\*|\.\.\.|…|\$\{|[-_.][xX]{3}).*|(?i:.*redacted.*|your[-_ ].*)"
)
_HARMLESS = re.compile(
    r"(~|\.{1,2}|\$\w+|[A-Z]:)[/\\].*|/([a-z_.][a-z_.-]*|[A-Z][a-z]+)(/\S*)?|(\w+:)?//\w+[.:].*"
    r"|[a-z@.][a-z\d_.@-]*(/[a-z\d_.@*-]*)+|[\w./@+-]+/[\w.@-]+\.[a-z]{1,5}([-:#]L?\d*)*"
    r"|[\w.-]+\.([jt]sx?|py|go|rs|rb|sh|md|txt|json|ya?ml|toml|pem|pub|env|com|org|io)([-:#]L?\d*)*"
    r"|([\w@/-]+@)?[v^~]?\d+(\.[\dx]+)+([-+][\w.]+)?|\d{4}-\d\d-\d\d[\dT:.Z+-]*"
    r"|#[\dA-Fa-f]{6}|[\d.]+(?i:[mn]?s|[mhdkg]|[kmg]i?b|px)|(?i:true|false|yes|no|on|off|none|null|nil|undefined)"
)
_HEX = re.compile(r"(?i)([a-z]{1,12}[-_:]){0,2}(0x)?[\da-f]{2,}([-:][\da-f]{2,})*")
_TERM = re.compile(  # digits that are no sign of a secret: `sha256`, `%2F`, `#12`
    r"(?i:(base|sha|md|utf|u?int|float|aes|[ehr]s|rsa|ed|secp|pbkdf|argon|oauth|ipv|http|pkcs|web"
    r"|python|sqlite|password|-v)-?(25519|256[kr]1|512|384|256|128|64|32|16|[1-8])(?!\d)"
    r"|e2e|i18n|k8s|2fa|auth0)|\\u[\da-f]{4}|%[2357][\dA-F]|#\d{1,3}(-\d+)?$|#L\d+|\$\d$|&[lg]t$"
)
_LETTER_PAIRS = (
    "abcdgiklmnprstuvy baeilou caehiklortu dadeiosu eacdefglmnpqrstvx faefioru gehinsu haeio"
    " iabcdefglmnoprstvz ke ladeilostuy mabeiopsu nacdefgiostuv obcdilmnoprstuvw paeiloprtuy qu"
    " racdegimnorstuy sacehiopstuy tacehilorstuy uabceilmnprst vaei waehior xct ypst ze"
)
"""Each letter, then those that often follow it: 93% of the pairs in Python's standard library."""
_COMMON = {
    pair
    for first, *others in _LETTER_PAIRS.split()
    for other in others
    for pair in (first + other, first.upper() + other, (first + other).upper())
}
_SIGNS = frozenset("!#$%&()*+,;<=>?@[]^`{|}~")
_PAIR = re.compile(r"[A-Za-z](?=[A-Za-z\d])|\d(?=[A-Za-z])")


def look(value: str) -> Look:
    """Only the value's start is read, so the time does not grow with its length."""
    value = value[:200]
    if len(value) >= 16 and is_noise(value):
        return Look.STRONG
    if PLACEHOLDER.fullmatch(value) or _HARMLESS.fullmatch(value):
        return Look.HARMLESS
    if len(value) < 6 or " " in value or not re.search("[a-zA-Z]", value) or _TERM.fullmatch(value):
        return Look.PLAIN
    if _HEX.fullmatch(value) and re.search(r"\d", value):
        return Look.HEX if re.search(r"[\da-fA-F-]{16}", value) else Look.MIXED
    if re.fullmatch(r"[A-Z][A-Za-z]+#\d{1,3}", value):  # a password, or just as well `Issue#12`
        return Look.MIXED
    value = _TERM.sub("_", value)
    if is_random(value, 7):
        return Look.STRONG
    symbol = re.search(r"[^\W_][!@#$%^&*+?~]+[^\W_]|\d[!@#$%^&*?]|[!@#$%^&]\d", value)
    if not (symbol or re.search(r"[a-zA-Z](\d|[-_.]\d\d)|\d[a-zA-Z]", value)):
        odd_case = value.isalpha() and 2 < sum(map(str.isupper, value)) < len(value)
        return Look.MIXED if odd_case and is_random(value, 5) else Look.PLAIN
    varied = len(value) >= 8 and all(re.search(kind, value) for kind in ("[a-z]", "[A-Z]", r"\d"))
    scattered = symbol or re.search(r"[a-zA-Z]\d+[a-zA-Z]+\d|[a-zA-Z]\d[a-z]", value)
    return Look.STRONG if varied and scattered else Look.MIXED


def is_random(value: str, least: int) -> bool:
    """Whether most pairs of neighbouring characters, and at least so many, are rare in words."""
    value = value[:200]
    if (pairs := len(_PAIR.findall(value))) < least:
        return False
    common = sum(map(_COMMON.__contains__, map(add, value, value[1:])))
    return pairs - common >= max(least, 1.2 * common)


def is_noise(value: str) -> bool:
    """Whether it is random and full of punctuation, so that no bracket or space in it is syntax."""
    signs = _SIGNS.intersection(value)
    return len(signs) > 4 and value.count(" ") < 5 and "://" not in value and is_random(value, 7)
