"""What secrets look like: RE2 patterns over UTF-8 bytes, each with a judge of what it catches.

Text often arrives escaped, as JSON inside JSON, so a quote may have backslashes before it and a
line may end in the two characters `\\n`.
"""

from collections.abc import Callable
from typing import NamedTuple

from . import judges


class Rule(NamedTuple):
    """The pattern's last group is the secret, if the judge agrees."""

    pattern: str
    judge: Callable[..., bool] = judges.literal


_START = r"(?:\b|\\[nrt]|%3[Dd]|%20|\[[0-9;]*m)"
_QUOTE = r"""\\*["']"""
_SPACE = r"(?:[ \t]|\\t)*"
_BARE = r"""[^\s"'`\\,;&<>(){}\[\]]"""
_VALUE = (
    r"""("(?:[^"\\\n]|\\.)+"|'[^'\n]+'|`[^`\s]+`"""
    r'|\\"(?:[^"\\\n]|\\[^"\\]|\\\\(?:\\.|[^"\\]))+\\"'  # escaped once
    r'|\\{3}"[^"\\\n]+\\{3}"'  # twice
    rf"|{_BARE}+)"
)
_BASE64 = r"(?:[A-Za-z0-9+/=]|\\/)"
_GAP = r"(?:\\+[nrt]|\n-|[^A-Za-z\\-])"
"""What may part a key's lines: line numbers, quotes, a diff's signs."""
_KEY_MARK = r" [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----"
_NAME = (
    r"(?i:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key(?:_base|-data)?|credentials?|auth)"
    r"(?:_?\d|(?:_[A-Z\d]+)*)"
)

_TOKENS = (
    r"sleeptime_[0-9a-f]{64}",  # our own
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

RULES = (
    Rule(
        rf"{_START}({'|'.join(_TOKENS)})",
        judges.issued,
    ),
    # Private keys: whole, without their end, without their start, and lines from their middle.
    Rule(
        rf"-----BEGIN{_KEY_MARK}((?:-{{0,3}}[^-])+)-----",
        judges.key_body,
    ),
    Rule(
        rf"-----BEGIN{_KEY_MARK}((?:{_GAP}*(?:{_BASE64}{{16,}}|(?:Proc-Type|DEK-Info|Version"
        rf"|Comment): [^\n\\]*))+(?:{_GAP}+{_BASE64}+)?)"
    ),
    Rule(rf"{_START}((?:{_BASE64}{{16,}}{_GAP}*)+{_BASE64}*){_GAP}*-----END{_KEY_MARK}"),
    Rule(
        rf"{_START}([A-Za-z0-9+/]{{60,}}(?:(?:\r?\n|\\+n){_GAP}*[A-Za-z0-9+/]{{60,}})+)",
        judges.base64,
    ),
    # URLs.
    Rule(r"""://[^\s:/@"'\\]*:([^\s/"'\\]+)@""", judges.literal),
    Rule(r"""\b(?:postgres|mysql|mongodb|redis|amqp)[\w+]*://\w*:([^\s"'\\@]+)@"""),
    Rule(r"://([\w-]{20,})(?::x-oauth-basic|:)?@", judges.opaque),
    Rule(r"(?i:[?&](?:sig|signature|x-amz-signature|x-goog-signature|code)=)([\w%+/=.-]{16,})"),
    Rule(r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})"),
    # Headers.
    Rule(
        rf"(?i:authorization(?:{_QUOTE})?\]?\s*[:=,]\s*(?:{_QUOTE})?(?:basic|bearer|token|bot|apikey"
        r"|negotiate) +)([\w.~+/=:|-]{4,})",
        judges.authorizes,
    ),
    Rule(
        rf"(?i:authorization(?:{_QUOTE})?: *(?:{_QUOTE})?|bearer +)([\w.~+/=|-]{{12,}})",
        judges.opaque,
    ),
    Rule(
        rf"(?:(?i:cookie)(?:{_QUOTE})?: *|(?:--cookie|curl -b) +)(?:{_QUOTE})?"
        r"""([\w.-]+=(?:; |[^\s"'\\])+)""",
        judges.cookie,
    ),
    # Settings: `name = value` in any syntax, as two fields, in a Dockerfile, cut off, in XML.
    Rule(
        rf"([\w.-]*{_NAME})((?:{_QUOTE}\]?)?(?:: str|\*\*)?{_SPACE}"
        rf"(?::=|=>|:\*\* |[=:]){_SPACE})b?{_VALUE}",
        judges.assigned,
    ),
    Rule(
        rf"name(?:{_QUOTE})?: *(?:{_QUOTE})?(\w*{_NAME})(?:{_QUOTE})?,?(?:\s|\\n)*"
        rf"(?:{_QUOTE})?value(?:{_QUOTE})?(: *){_VALUE}",
        judges.assigned,
    ),
    Rule(rf"\bENV (\w*{_NAME})( +){_VALUE}", judges.assigned),
    Rule(
        rf"""([\w.-]*{_NAME})((?:{_QUOTE})? *[=:] *{_QUOTE})(\w[\w+/=.-]*)(?:$|"[,}}])""",
        judges.assigned,
    ),
    Rule(rf"<(\w*{_NAME})(>)([^<\s]+)</", judges.assigned),
    Rule(
        r"""(?i:passw(?:or)?d|_pass|secret(?:_key)?)(?:=|: )([^\s"'`\\]*[^\s"'`\\,;)\]}])""",
        judges.punctuated,
    ),
    # Commands.
    Rule(
        r"(?:--(?:[a-z]+-)*(?:pass(?:word|wd|phrase)?|token|secret|(?:api|access|secret)-?key)"
        rf"(?: +|{_QUOTE}, *)|\bsshpass +-p *|\b(?:docker|podman|az) login(?: [^\n|;&]*?)? -p +"
        r"|\bredis-cli(?: [^\n|;&]*?)? -a +|\bconfigure set \w*(?:secret_access_key|token) +"
        r"|\b(?:machine|default) (?:\S+\s+)?login \S+\s+password "
        rf"|\b(?:mysql|mariadb)[\w-]*(?: [^\n|;&]*?)? -p){_VALUE}",
        judges.passed,
    ),
    Rule(
        rf"\bcurl(?: (?:[^\n|;&]|\\\n)*?)? (?:-[a-zA-Z]*u *|--(?:proxy-)?user[ =])(?:{_QUOTE})?"
        r"""[^\s:"']*:([^\s"'\\]+)""",
        judges.literal,
    ),
    Rule(r"(?i:identified (?:with \w+ )?by|\b(?:with|login|encrypted) password) +('[^'\n]+')"),
    Rule(rf"\becho +{_VALUE} *\| *(?:sudo -S|(?:docker|podman) login)", judges.passed),
    # Prose.
    Rule(rf"(?i:\b(?:the|with|using|and|use) pass(?:word|phrase)) +{_VALUE}", judges.mentioned),
    Rule(
        r"(?i:\b(?:pass(?:word|phrase|code)|(?:api|access|secret) key|token|secret)"
        rf"(?: (?:for|to) \S+(?: \S+)?)? (?:is|was)(?: now)?:?) +{_VALUE}",
        judges.told,
    ),
    Rule(rf"(?i:\b(?:my|our)(?: \w+)? pass(?:word|phrase) is:?) +{_VALUE}", judges.confided),
)
