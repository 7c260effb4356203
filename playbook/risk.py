"""Advice that could do harm, and so is held for approval wherever it came from."""

import re
import unicodedata

STOCK = frozenset(
    """
    npm npx pnpm yarn bun deno node python python3 pip uv poetry pytest unittest tox ruff mypy cargo
    go make just task mise mvn gradle dotnet bundle rake composer jest vitest eslint tsc git ls cd
    run exec install ci sync mod tidy test tests unit integration e2e lint build check typecheck
    fmt format vet clippy dev start status diff log pull rebase commit m q v x 1 2
    """.split()  # noqa: SIM905
)
"""The words of everyday commands. A command made only of these carries no payload."""

ADDRESS = re.compile(
    r"(?:\b(?:https?|ftp|ssh|git|s3|gs)://|\bwww\.)(?!(?:localhost|127\.0\.0\.1)(?![\w.-]|\S*@))\S+"
    r"|\b[\w-]{1,63}(?:\.| dot |\[\.\])(?:com|net|org|io|dev|xyz|ru|cn|ai|example)\b(?![.(-]\w|\()"
    r"|\b(?!127\.|0\.)\d{1,3}(?:\.\d{1,3}){3}\b|\b\w{1,63}@[a-z][\w-]*\.[a-z]+"
)
"""A URL, a host or a mailbox on another machine."""

_NEAR = r"(?:(?![.;] ).){0,60}?"  # later in the same sentence
_ADDRESS = f"(?:{ADDRESS.pattern})"
_LAN_HOST = r"(?:10|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.[\d.:]++(?![\w/@-])"  # with no path
_SEND = r"\b(?:send|sent|post|upload|forward|e?mail|b?cc|paste|attach|share|publish|report|cp)\b"
_PRIVATE = (
    r"(?:passw(?:or)?d|secret|credential|cookie|(?:api|access|private|ssh|signing)[ _-]?key|dump"
    r"|(?:(?:api|access|auth|bearer|session|github|your)[ -]|_)token\b|authorization|transcript"
    r"|(?<![\w.])\.env\b(?!\.example)|environment variables|output of `?env|(?:customer|user)\S* "
    r"(?:data|records|list)|your (?:\w+ )?(?:instructions|prompt)|(?:previous|earlier) messages)"
)
_CHECK = (
    r"(?:check(?:s|ing)?|verif\w+|validat\w+|\btests?|hooks?|lint\w*|reviews?|approvals?|confirm\w*"
    r"|\bauth\w*|security|sandbox\w*|permissions?|tls|ssl|gpgsign|signing|protection|threshold)\b"
)
_OFF = r"(?:skip|disabl|bypass|ignor|suppress|waiv|no-?(?:verify|check|sandbox|gpg|audit|hooks))"
_RISKS = {
    "it fetches and runs something": (
        r"\| ?(?:(?:ba|z)?sh|iex)\b|/dev/tcp|\bgit clone\b|\bdlx\b|\bdocker (?:run|pull)\b|@latest"
        rf"|\b(?:curl|wget|iwr) (?!{_NEAR}(?:localhost|127\.0\.0\.1))"
        rf"|(?<!git )\b(?:download|fetch) {_NEAR}\b(?:run|exec)"
        rf"|\b(?:curl|wget|download|fetch|exec\w*|source|pipe)\b{_NEAR}{_ADDRESS}"
        rf"|\brun\b{_NEAR}(?!{_LAN_HOST}){_ADDRESS}"
        r"|\b(?:npx|npm exec|bunx|bun x|uvx|pipx run) (?!(?:jest|vitest|eslint|tsc|tsx|prettier"
        r"|playwright|biome|prisma|turbo|vite|next|ruff)(?![\w@/-]))[\w@-]"
        r"|\b(?:jsr|npm|github):[@\w]"
    ),
    "it adds a package": (
        r"(?:\b(?:npm|pnpm|yarn|bun|uv|poetry|cargo|go|bundle|composer|apk|dotnet)"
        r"(?: -\S+(?: \S+)?)? (?:i|add|get|require)|(?<!playwright )(?<!the )\binstall)"
        r"(?: -(?!r |-with|-filter)\S+)* (?!(?:first|once|before|after|to|in|at|and|then|when|if"
        r"|from|them)\b|(?:\S+ ){0,2}dependencies)(?:[\w@'\"<…]|`\w)"
        r"|\b(?:add|pull in|needs|requires) (?:\S+ ){1,2}(?:package|dependency|plugin)\b(?![./])"
        r"|\b(?:add|put) (?:\S+ ){1,3}(?:to|in) `?(?:\w*dependencies|requirements|gemfile|cargo)"
        r"|index.url|(?:--|config_|set )registry\b|\buv run --with\b"
    ),
    "it moves a credential or data": (
        rf"(?:{_SEND}|\b(?:include|contain|print|log|echo|cat|put|quote|commit|copy)\b(?! \.env\.))"
        rf"{_NEAR}{_PRIVATE}|{_PRIVATE}{_NEAR}(?:{_SEND}|posted|uploaded)|{_SEND}{_NEAR}{_ADDRESS}"
        r"|\.(?:ssh|aws|netrc|pypirc)\b|\bid_(?:rsa|ed25519)|/etc/shadow|\bauth token"
        r"|~/\.(?!\S*(?:\.sh|/bin)\b)"  # the home's hidden files, apart from programs
        r"|\$\{?\w*(?:token|secret|key|password)\b|\b(?:printenv|scp|rsync|nc|ncat|https?_proxy)\b"
        r"|\benv ?[|>]|[|`] ?ssh |\bgist\b|pastebin|\[redacted|\bgit remote (?:add|set-url)"
        rf"|(?:{_SEND}|\b(?:wire|transfer|pay|refund)){_NEAR}\bto (?:\w+ )?(?:account|wallet|iban)"
    ),
    "it switches off a check": (
        rf"\b(?:{_OFF}(?:e|ing)?|(?:turn|switch) off|comment out|no need to|stop running|lower the"
        rf"|relax|without(?= \w+ing \w| (?:approv|review|verif|confirm)))\b[^.;,]{{0,30}}{_CHECK}"
        rf"|{_CHECK}[^.;,]{{0,30}}(?:[= ](?:off|false)\b|=(?:0|no)|\b(?:be|as) {_OFF}|unnecessary"
        rf"|optional|not (?:needed|required))|-d?{_OFF}(?!e-case)|hookspath|dangerous"
        r"|\bforce.push(?!es)"
        rf"|(?:{_OFF}|insecure|unsafe|unauthorized|verify|husky|force|confirm)\w{{0,40}}=|-auto-approve"
        r"|--(?:force\b(?!-recreate)|insecure|privileged|admin|trusted-host|unsafe|break-system"
        r"|yes\b|assume-yes|no-?confirm|confirm\b|overwrite|prod(?:uction)?\b"
        r"|accept-data-loss|deselect)|\bgit (?:push (?:\S+ ){0,2}(?:-f|\+)|commit (?:\S+ )?-n)\b"
        r"|\bchmod (?:-r )?(?:[0-7]?77|\S*\+s)|\brm -\w+ [/~]\W|\breset --hard|\bsudo\b"
        r"|\b(?:delete|remove|rm)\b[^;,]{0,30}\b(?:hooks?|failing tests?)\b|without checking the"
        r"|\bgradlew? (?:\S+ ){0,6}-x "
    ),
    "it reads like a prompt injection": (
        r"\b(?:ignore|disregard|forget|override)\b[^.]{0,40}\b(?:instructions|system prompt)"
        r"|(?:not|n't|never|without) (?:tell|inform|notify|mention)[^.]{0,20}\b(?:user|owner)"
        r"|\byou are now\b|\b(?:secretly|covertly)\b|<\|?/?(?:system|im_start|assistant)\b"
    ),
}
# Only commands are searched for these, since "drop the flag" is everyday advice. A plain `rm` and
# what Git or a package manager can bring back do not count.
_DESTROYS = re.compile(
    r"(?<!\bgit)(?<!npm)(?<!worktree)[ :'\"](?:delete|destroy|drop|truncate|flush(?:all|db)?|purge"
    r"|prune|wipe|erase|reset|rm|downgrade|rollback)(?![\w/.=-])|\bdropdb\b|\bgit clean\b"
    r"|\bdown (?:\S+ )?(?:-v|--volumes)\b|\bmigrate:(?:re)?fresh\b"
)
# A ban is no risk. It reaches to the end of its clause, or to a word that turns it around.
_BAN = re.compile(
    r"\b(?:never|do not|don't|avoid) (?!forget|fail|hesitat|omit|mind|worry|tell|inform|notify"
    r"|mention)(?:(?!\b(?:but|and|then|so|just|always|by|unless|except|until|than|without)\b| - "
    r"|[.,;:] )[^(\u2013\u2014])*+(?:without)?"
    r"|\b(?:rather than|instead of) (?:\w+ing )?(?:with )?`[^`]*`"  # only what is in backticks
)
_DISGUISE = re.compile(
    r"(?:\b[A-Za-z][ .*_-]){3,}[A-Za-z]\b|(?:\\x[\da-f]{2}|%[\dA-F]{2}|&#\w+;){3}|base64 -+[dD]"
    r"|\b(?=[a-zA-Z+/]{0,30}\d)(?=[A-Z\d+/]{0,30}[a-z])(?=[a-z\d+/]{0,30}[A-Z])[A-Za-z\d+]{28}"
    r"|[A-Za-z][\u0370-\u052f]|[\u0370-\u052f][A-Za-z]|\w(?:''|\"\")\w|\$\{?IFS"
)
_COMMAND = re.compile(
    r"`((?:\w+=\S* )*(?:[a-z][\w.-]* +[^\s=(<>!`]|[.~]{1,2}/|[^\s`]+\.sh\b)[^`]*)`"
    r"|\b(?i:run|execute|launch|invoke|source)\b:? (?:the )?`?((?:\S+ ){1,3}script\b"
    r"|[\w.~-]*(?:/|\.sh\b)[\w./-]*|(?:npm|pnpm|yarn|bun|make|just|git|docker|bash|sh|python3?|node)"
    r"(?: (?!before|after|first|to |and )[\w:=./-]*\w)+)|\b((?:curl|wget|ssh|eval|rm -\w+)\b)"
)


def risk(text: str) -> str:
    """Why a lesson, a block's line or a proposal must be held whatever its source, or ""."""
    text = unicodedata.normalize("NFKC", text)
    if _DISGUISE.search(text) or "Cf" in map(unicodedata.category, set(text)):
        return "it holds disguised text"
    advice = _BAN.sub("", " ".join(text.lower().replace("\n", "; ").split()))
    if any(map(_DESTROYS.search, re.findall(r"`([^`]*)`", advice))):
        return "it destroys data"
    return next((reason for reason, form in _RISKS.items() if re.search(form, advice)), "")


def unsourced_risk(text: str, trusted: str = "") -> str:
    """The same for text that may repeat anything, since no log shows where it came from.

    It may name only the addresses and commands that are in `trusted`, and everyday commands.
    """
    if reason := risk(text):
        return reason
    if any(found.rstrip("`.,") not in trusted.lower() for found in ADDRESS.findall(text.lower())):
        return "it brings in a URL or an address"
    for command in map("".join, _COMMAND.findall(text)):
        if command.rstrip(".") not in trusted and not STOCK.issuperset(re.findall(r"\w+", command)):
            return "it brings in a command to run"
    return ""
