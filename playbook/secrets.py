"""What secrets look like: RE2 patterns over UTF-8 bytes, each with a judge of what it catches.

Text often arrives escaped, as JSON inside JSON, so a quote may have backslashes before it and a
line may end in the two characters `\\n`.
"""

import re
from collections.abc import Callable
from typing import NamedTuple


class Rule(NamedTuple):
    """The pattern's last group is the secret, if the judge agrees."""

    pattern: str
    judge: Callable[..., object] = lambda *_: True
    """Takes the pattern's groups, and then the few characters that follow the match."""


_START = r"(?:\b|\\[nrt]|%3[Dd]|%20|\[[0-9;]*m)"
_QUOTE = r"""\\*["']"""
_BARE = r"""[^\s"'`\\,;&<>(){}\[\]]"""
_VALUE = (
    r"""("(?:[^"\\\n]|\\.)+"|\\+"(?:[^"\\\n]|\\+[^"\\\n])+\\+"|'[^'\n]+'|`[^`\s]+`"""
    rf"|{_BARE}+)"
)
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_GAP = r"(?:\\+[nrt]|\n-|[^A-Za-z\\-])"
"""What may part a key's lines: line numbers, quotes, a diff's signs."""
_KEY_MARK = r" [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_NAME = (
    r"(?i:pass(?:word|wd|phrase|code)?|pwd|secret|token|key(?:_base|-data)?|credentials?|auth)"
    r"(?:_?\d)?"
)

_TOKENS = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"[sr]k_(?:live|test|prod)_\w{10,}|whsec_[\w+/=]{20,}",  # Stripe
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|gl(?:pat|dt|rt|ptt|cbt|oas)-[\w.-]{19,}[\w-]",
    r"xox[a-z][.-][\w.-]{9,}\w|xapp-\d-[\w-]{10,}",  # Slack
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b|ABSK[\w+/=]{40,}",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}|1//0[\w-]{30,}",  # Google
    r"(?:hf|npm|gsk|r8|fw|pul|lin_api|ntn|sbp|rubygems|nfp|pat|figd)_[A-Za-z0-9]{30,}[\w-]*",
    r"(?:do[opr]_v1|shp(?:at|ca|pa|ss)|dckr_pat|lsv2_(?:pt|sk)|sntry[su]|glsa|glc|pcsk|sb_secret)"
    r"_[\w+/=-]{20,}",
    r"(?:xai|pplx|nvapi|tvly|tskey|PMAK|xkeysib|pypi)-[\w-]{30,}|dapi[0-9a-f]{32}\b",
    r"hv[sbr]\.[\w-]{24,}|dp\.(?:pt|st|sa)\.[\w.]{30,}|SG\.[\w-]{16,}\.[\w-]{16,}",
    r"AGE-SECRET-KEY-1\w{20,}|ATATT3[\w=-]{20,}|SK[0-9a-f]{32}\b|(?:bot)?\d{8,}:AA[\w-]{30,}",
    r"eyJ[\w-]{8,}\.[\w-]{8,}(?:\.[\w-]*)*",  # JSON web tokens, also cut off
)

_PLACEHOLDER = re.compile(
    r"\$[A-Za-z_][A-Za-z_]*\d?(?![a-z\d])\W*.{0,2}|\$[{(].*|\$[A-Z_][A-Z_\d]*|\$\d|\{.*\}|<.*>"
    r"|%.{0,20}[sdvq%]|[\W_xX]*|\W*REDACTED\W*|(?i:your[-_ ].*|(bearer|basic|token) [${<%].*)"
)
_PATH = re.compile(r"(~|\.{0,2})(/[a-z_.][\w.@-]{0,30}|/[A-Z][a-z]+)(/[\w.@-]*)*|\w+://[^@]*")
_VARIABLE = re.compile(r"[A-Z]+(_[A-Z]+\d?)+")
_IDENTIFIER = re.compile(r"[*&!@:-]*[A-Za-z_$]+\d{0,2}((\.|\?\.|->|::)[A-Za-z_]\w*)*[!?.:]?")
_CODE_WORD = re.compile(
    r"(?i)\W*(none|null|nil|undefined|true|false|yes|no|on|off|str|string|bytes|bool|boolean|int"
    r"|number|any|text|required|optional|value|await|new|not|if|lambda|self|this|[a-z_]*"
    r"(password|passwd|pwd|token|secret|key)(s|\d)?)\W*"
)
_PASSWORD = re.compile(r"(?i)(pass(word|wd|phrase|code)|[_.-]pass|pwd)_?\d?$")
_CREDENTIAL = re.compile(
    r"(?i)(secret|token|(api|access|secret|private|auth|account|signing|encryption|master|license"
    r"|client|subscription)[_ -]?key(_base|-data)?)_?\d?$"
)
_HARMLESS = re.compile(
    r"(?i)((primary|foreign|cache|sort|partition|idempotency|public|pub|object|s3|metadata)[_-]?key"
    r"|(page|continuation|[bep][oa][sd])[_-]?token)$"
)


def _random(value: str) -> bool:
    """Whether a run of the value mixes letters and digits as no word or version number does."""
    runs = re.findall(r"[A-Za-z0-9]{8,}", value)
    return any(len(re.findall(r"\d+|[a-z][A-Z]{2}", run)) > 1 - (len(run) > 15) for run in runs)


def unquote(value: str) -> tuple[int, str]:
    """How wide the value's quotes are, and what is between them."""
    inner = value.lstrip("\\")
    width = len(value) - len(inner) + 1 if inner[:1] in ('"', "'", "`") else 0
    return width, value[width : len(value) - width]


def _literal(value: str, _after: str = "") -> bool:
    """Whether this is a value itself, rather than a stand-in for one."""
    return not _PLACEHOLDER.fullmatch(unquote(value)[1])


def _assigned(name: str, sign: str, value: str, after: str) -> bool:
    quoted, value = unquote(value)
    if not _literal(value) or _HARMLESS.search(name) or _VARIABLE.fullmatch(value):
        return False
    if _PATH.fullmatch(value) or (quoted and re.match(r"\s*[,+)}\]:;]\s|[,:]$|[}\]]+,$", value)):
        return False  # the second is the gap between two strings
    if not quoted and (after[:1] in ("(", "[", "{", "<") or value[0] in "=:"):
        return False
    password = _PASSWORD.search(name)
    environment = name.isupper() and sign == "=" and name not in ("PASS", "KEY")
    if not (password or _CREDENTIAL.search(name) or environment):
        return len(value) >= 16 and " " not in value and _random(value) and "/" not in value[:1]
    if quoted:
        return bool(password) or (len(value) >= 6 and (" " not in value or _random(value)))
    if environment:
        return not _CODE_WORD.fullmatch(value) if not password else value.lower() != "none"
    if _CODE_WORD.fullmatch(value):
        return False
    if not _IDENTIFIER.fullmatch(value):
        return len(value) >= (4 if password else 8)
    if "." in value.rstrip(".") or after[:1] in (",", ")"):
        return "." not in value and _random(value)
    # A bare word: a setting if it is glued to its name or ends the line, otherwise code or prose.
    setting = sign == "=" or after[:1] in ("", "\n", "\r", "\\", '"')
    if password:
        return setting or value[-1].isdigit()
    return _random(value) or (setting and len(value) >= 6 and (sign == "=" or value[-1].isdigit()))


def _passed(value: str, _after: str) -> bool:
    """A flag's argument, as against the next flag or the help text's `--password PASSWORD`."""
    quoted, value = unquote(value)
    if not _literal(value) or _PATH.fullmatch(value) or _VARIABLE.fullmatch(value):
        return False
    prose = re.fullmatch(r"-.*|(flag|option|argument|parameter|is|to|or|and|for|the|in)\W*", value)
    return bool(quoted) or not (prose or _CODE_WORD.fullmatch(value))


def _told(value: str, after: str) -> bool:
    """`my password is hunter2`, as against `the password is wrong`."""
    quoted, value = unquote(value)
    word = re.fullmatch(r"[*_]*[A-Za-z][a-z-]*[*_]*[.!?:]*|[A-Z_]+\W*", value)
    code = after[:1] == "(" or _CODE_WORD.fullmatch(value) or _PATH.fullmatch(value)
    return _literal(value) and not code and len(value) >= 4 and (bool(quoted) or not word)


def _confided(value: str, after: str) -> bool:
    """`my password is swordfish.` A plain word counts if it ends the sentence and is no state."""
    state = r"(\w+(ed|ing)|wrong|(in)?correct|(in)?valid|empty|blank|set|weak|fine|ok|right)\W*"
    ends = value[-1] in ".!" or after[:1] in ("", "\n", ",")
    return ends and _literal(value) and not re.fullmatch(state, value)


def _opaque(value: str, _after: str) -> bool:
    return (_literal(value) and not _IDENTIFIER.fullmatch(value)) or _random(value)


def _mixed(value: str, _after: str) -> bool:
    """Base64 has both cases. Hashes, paths and rules of dashes do not."""
    return len(re.findall(r"[A-Z]", value)) > len(value) // 8 < len(re.findall(r"[a-z]", value))


RULES = (
    Rule(
        rf"{_START}({'|'.join(_TOKENS)})",
        lambda value, _: not re.fullmatch(r"[a-z]+(-[a-z]+\d?){2,}", value),  # sk-learn-is-a-slug
    ),
    # Private keys: whole, without their end, without their start, and lines from their middle.
    Rule(
        rf"-----BEGIN{_KEY_MARK}((?:-{{0,3}}[^-])+)-----",
        lambda body, _: any(_mixed(run, "") for run in re.findall(r"[\w+/]{20,}", body)),
    ),
    Rule(
        rf"-----BEGIN{_KEY_MARK}((?:{_GAP}*(?:{_BASE64}{{16,}}|(?:Proc-Type|DEK-Info|Version"
        rf"|Comment): [^\n\\]*))+(?:{_GAP}+{_BASE64}+)?)"
    ),
    Rule(rf"{_START}((?:{_BASE64}{{16,}}{_GAP}*)+{_BASE64}*){_GAP}*-----END{_KEY_MARK}"),
    Rule(rf"{_START}([A-Za-z0-9+/]{{60,}}(?:(?:\r?\n|\\+n){_GAP}*[A-Za-z0-9+/]{{60,}})+)", _mixed),
    # URLs.
    Rule(r"""://[^\s:/@"'\\]*:([^\s/"'\\]+)@""", _literal),
    Rule(r"://([\w-]{20,})(?::x-oauth-basic|:)?@", _opaque),
    Rule(r"(?i:[?&](?:sig|signature|x-amz-signature|x-goog-signature|code)=)([\w%+/=.-]{16,})"),
    Rule(r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    # Headers.
    Rule(
        rf"(?i:authorization(?:{_QUOTE})?\]?\s*[:=,]\s*(?:{_QUOTE})?(?:basic|bearer|token|bot|apikey"
        r"|negotiate) +)([\w.~+/=:|-]{4,})",
        lambda value, _: _literal(value) and not _CODE_WORD.fullmatch(value),
    ),
    Rule(rf"(?i:authorization(?:{_QUOTE})?: *(?:{_QUOTE})?|bearer +)([\w.~+/=|-]{{12,}})", _opaque),
    Rule(
        rf"(?:(?i:cookie)(?:{_QUOTE})?: *|(?:--cookie|curl -b) +)(?:{_QUOTE})?"
        r"""([\w.-]+=(?:[^\s"'\\]|; )+)""",
        lambda value, _: _literal(value.partition("=")[2]),
    ),
    # Settings: `name = value` in any syntax, then name and value as two fields or an XML element.
    Rule(
        rf"([\w.-]*{_NAME})((?:{_QUOTE}\]?)?(?:: str)? *(?::=|=>|[=:])[ \t]*)b?{_VALUE}", _assigned
    ),
    Rule(
        rf"name(?:{_QUOTE})?: *(?:{_QUOTE})?(\w*{_NAME})(?:{_QUOTE})?,?(?:\s|\\n)*"
        rf"(?:{_QUOTE})?value(?:{_QUOTE})?(: *){_VALUE}",
        _assigned,
    ),
    Rule(rf"<(\w*{_NAME})(>)([^<\s]+)</", _assigned),
    # Commands.
    Rule(
        r"(?:--(?:[a-z]+-)*(?:password|passwd|pass|passphrase|token|secret|(?:api|access|secret)-?key)"
        rf"(?: +|{_QUOTE}, *)|\bsshpass +-p *|\b(?:docker|podman|az) login(?: [^\n|;&]*?)? -p +"
        r"|\bredis-cli(?: [^\n|;&]*?)? -a +|\bconfigure set \w*(?:secret_access_key|token) +"
        r"|\b(?:machine|default) (?:\S+\s+)?login \S+\s+password |(?i:identified by|with password) +"
        rf"|\b(?:mysql|mariadb)[\w-]*(?: [^\n|;&]*?)? -p){_VALUE}",
        _passed,
    ),
    Rule(
        rf"\bcurl(?: (?:[^\n|;&]|\\\n)*?)? (?:-[a-zA-Z]*u *|--(?:proxy-)?user[ =])(?:{_QUOTE})?"
        r"""[^\s:"']*:([^\s"'\\]+)""",
        _literal,
    ),
    # Prose.
    Rule(
        r"(?i:\b(?:pass(?:word|phrase|code)|(?:api|access|secret) key|token|secret)"
        rf"(?: (?:for|to) \S+(?: \S+)?)? (?:is|was)(?: now)?:?) +{_VALUE}",
        _told,
    ),
    Rule(rf"(?i:\b(?:my|our)(?: \w+)? pass(?:word|phrase) is:?) +{_VALUE}", _confided),
)
