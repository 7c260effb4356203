"""Names that tell of a secret, and how much a value beside each must look like one."""

import re
from functools import lru_cache
from typing import NamedTuple

from .values import Look


class Kind(NamedTuple):
    """A kind of name. The surer it is, the less its value has to look like a secret."""

    words: str
    """A pattern for the name in lower case, with `_` between its words."""
    assigned: Look
    """The least that counts as the name's own value: `name = value`."""
    near: Look
    """The least that counts a few words away."""


PASSWORD = Kind(
    "pass_?(?:word|wd|phrase|code|wort)|pwd|pswd?|pw|psk|mnemonic|(?:seed|recovery)_phrase"
    "|identified_by|sudo_-?s|secure_?string|kennwort|mot_de_passe|contrase[nñ]a|senha|wachtwoord|has[lł]o"
    "|heslo|parola|l[oö]senord|passord|adgangskode|salasana|jelsz[oó]|[sş]ifre|kata_sandi|mật_khẩu"
    "|пароль|κωδικός|סיסמה|كلمة_المرور|पासवर्ड|รหัสผ่าน|密码|密碼|口令|パスワード|비밀번호|암호",
    Look.PLAIN,
    Look.MIXED,
)
NUMBER = Kind(
    "pin(?:_?code)?|t?otp|cv[vc]2?|(?:security|verification|recovery|backup|access|2fa|mfa)_code"
    "|ssn|social_security|(?:national|tax|steuer)_?id|passport|nino|bsn|pesel|cpf|dni|aadhaar|iban"
    "|personnummer|(?:card|account|insurance|licen[sc]e)_?(?:number|no)|暗証番号|身份证号?",
    Look.MIXED,
    Look.STRONG,
)
"""These name a number, which counts although it looks plain."""
CREDENTIAL = Kind(
    "secret|token|credential|cred|authorization|bearer|cookie|salt|pepper|pat|sas"
    "|(?:api|access|secret|priv|private|auth|account|app|signing|encryption|master|licen[sc]e|client"
    "|subscription|shared|admin|service|unseal|product)_?key(?:_base|_data)?"
    "|geheimnis|schl[uü]ssel|clave|chave|clé|jeton|secreto|segredo|токен|ключ|секрет|密钥|令牌"
    "|トークン|apiキー|토큰",
    Look.PLAIN,
    Look.HEX,
)
KEY = Kind(
    "key|auth|pass|sig|signature|signing|encryption|hmac|jwt|seed|licen[sc]e|webhook|dsn|community"
    "|(?:php)?sessid|jsessionid|sid|log_?in",
    Look.HEX,
    Look.STRONG,
)
ACCOUNT = Kind(
    "logon|sign(?:_in)?|user(?:_?name|add)?|admin|root|authenticate|connect(?:ion)?|code",
    Look.STRONG,
    Look.STRONG,
)

ID_WORDS = (
    r"id|uuid|md5|sha\d*|hash|digest|checksum|integrity|commit|rev|etag|fingerprint|cursor|nonce"
)
_HARMLESS = re.compile(
    r"(^|_)(primary|foreign|cache|sort|partition|idempotency|public|pub|object|s3|metadata|page"
    r"|continuation|per|max|bos|eos|pad|input|output|total|first|second|two|single)_?(key|token|pass)"
    rf"|(?<!secret)(?<!national)(?<!tax)(?<!steuer)_({ID_WORDS}|file|path|dir|ur[li]|type|field"
    r"|(?<!user_)name|prefix|length|size|limit|count|ttl|timeout|env|policy)s?$"
)
_VARIANT = re.compile(
    r"(_(prod(uction)?|dev|test|staging|live|old|new|value|(?<!secure_)string|[bv]?_?\d+))+$"
)
"""Endings that still name the secret itself."""
_ENDS_LIKE_ONE = re.compile(r"(by|com|sur|over)pass|(mon|hot|tur)key|[a-z](pat|pin|dni|sas)s?\b")


class Name(NamedTuple):
    """A telling name."""

    text: str
    kind: Kind
    itself: bool
    """It names the secret itself, as `tokenCache` does not."""


@lru_cache(maxsize=4096)
def kind_of(name: str) -> Name | None:
    """What a variable, flag, field or label tells of, if anything."""
    words = re.sub(r"[ .-]+|(?<=[a-z\d])(?=[A-Z])|(?<=[a-zA-Z])(?=\d+$)", "_", name).lower()
    if _HARMLESS.search(words) or name in ("PWD", "OLDPWD"):
        return None
    words = _ENDS_LIKE_ONE.sub("", _VARIANT.sub("", words))
    if re.search(r".pass$", words):  # alone, it is more often a verb
        return Name(name, PASSWORD, True)
    for ending in ("$", "(?![a-z])"):
        for kind in (PASSWORD, NUMBER, CREDENTIAL, KEY, ACCOUNT):
            if re.search(f"(?:{kind.words})s?{ending}", words):
                if kind is KEY and name.endswith("KEY"):  # `STRIPE_KEY`, but also `STORAGE_KEY`
                    return Name(name, CREDENTIAL, False)
                return Name(name, kind, ending == "$")
    return None


def any_of(*kinds: Kind) -> str:
    """A pattern for these kinds' words as they stand in a text."""
    return "(?i:" + "|".join(kind.words for kind in kinds).replace("_", "[ _-]") + ")"
