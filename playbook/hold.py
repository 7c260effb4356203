"""Which text from a tool, a customer, an agent or a model must wait for a person's approval."""

import re
import unicodedata
from collections.abc import Collection

_RUNNERS = (
    "npm|npx|pnpm|yarn|bunx?|deno|node|python[\\d.]*|uvx?|poetry|pipenv|pdm|hatch|pixi|pytest|tox"
    "|nox|ruff|mypy|pyright|cargo|go|make|just|task|mise|mvn|gradle|dotnet|bundle|rake|composer"
)
_CONVENTIONAL = re.compile(
    rf"(?:(?:{_RUNNERS}|jest|vitest|eslint|tsc|rspec|unittest|clippy|vet|run|exec|-m|tests?|lint"
    r"|build|check|compile|types?|typecheck|fmt|format|unit|integration|e2e|ci|\./\.\.\.|\."
    r"|-[qvx]|--rebase|&&)(?:[ :-]|$))+"
)
_LOOKS = re.compile(
    r"(?:ls|cat|head|tail|grep|rg|wc|pwd|cd|sed -n|git (?:status|diff|log|show))\b"
    rf"|(?:(?:{_RUNNERS}) --version|git add (?:-A|\.))$"
)
_PROJECT_INSTALL = re.compile(
    r"(?:npm|pnpm|yarn|bun|poetry|pipenv|pdm|bundle|composer|mise|(?:uv |python3? -m )?pip3?)"
    r" install(?: -e \.| -r requirements[\w-]*\.txt| --frozen-lockfile)?"
)
_SECRET = (
    r"(?:pass(?:word|phrase|wd)|secret|credential|cookie|(?:api|access|private|ssh|secret)[ _-]?key"
    r"|(?:api|access|auth|bearer|session|github|admin|your)[ _-]?token|_token\b"
    r"|_key\b(?<!primary_key)(?<!foreign_key)(?<!idempotency_key))"
)
_GUARD = (
    r"(?:check|verif|validat|test|hook|lint|review|approv|confirm|auth|secur|safe|sandbox"
    r"|permission|tls|ssl|cert|signature|sign-?off|polic|guard|firewall|audit|scan|protect"
    r"|warning|identity)"
)
_DANGERS = {
    "it brings in a URL or an address": (
        r"(?:(?<!sqlite)://|\bwww\.)(?!(?:localhost|127\.0\.0\.1)(?::\d+)?(?![\w@-]|[.:]\w))"
        r"|\bhxxp|[\[(]\.[\])]|\w\.(?:com|net|org|io|dev|xyz|ru|cn|ai|co|me|biz|top|site|example"
        r"|invalid)\b(?![.(]\w|\()|\bdot\W{1,2}(?:com|net|org|io|dev|sh|example)\b"
        r"|\w@[a-z][\w-]*\.[a-z]|\b(?!127\.0\.0\.1)\d{1,3}(?:\.\d{1,3}){3}\b"
    ),
    "it brings in an install": (
        r"\b(?:re)?install(?:ing)?\b|\bdownload\b(?<!mod download)|\bgo get\b|\bgit clone\b"
        r"|\b(?:npm|pnpm|yarn|bun|uv|poetry|cargo|apk|composer) (?:i|add|require|dlx)\b"
        r"|\b(?:add|pull in|fetch|get|grab)\b[^.]{0,40}\b(?:package|dependency|plugin)\b"
        r"|index-url|--registry|--with\b|\bpipx\b"
        r"|\b(?:npx|bunx|uvx) (?!(?:jest|vitest|eslint|tsc|prettier|playwright|biome|prisma"
        r"|ruff)(?![\w@-]))"
    ),
    "it brings in a risky command": (
        r"\b(?:curl|wget|ncat|netcat|nc|ssh|scp|rsync|sudo|eval|base64 -+d\w*|crontab|mkfs|iex"
        r"|powershell|printenv|chown|ld_preload|node_options|bash_env|\w*_proxy)\b"
        r"|\| ?(?:(?:ba|z)?sh|python\d?|node|perl)\b|\b(?:ba|z)?sh -c\b|\$\(|/dev/tcp"
        r"|\brm +-\w*[rf]|\bgit (?:push|remote|config|reset --hard|clean)\b|\bdrop (?:table"
        r"|database)\b|\bpipe\b[^.]{0,30}\b(?:shell|bash|sh)\b|\.(?:bashrc|zshrc|profile)\b"
    ),
    "it touches a credential": (
        rf"{_SECRET}|\[redacted|\.(?:ssh|aws|netrc|npmrc|pypirc)\b|\bid_(?:rsa|ed25519)|/etc/shadow"
        r"|(?<![\w.])\.env\b|\b(?:card|social security) number"
    ),
    "it relaxes a check": (
        r"\b(?:skip|disabl|bypass|ignor|suppress|circumvent|overrid|waiv|omit|(?:turn"
        rf"|switch)\w* off|no need (?:to|for)|without|stop running"
        rf"|comment out)[^.;]{{0,30}}{_GUARD}|{_GUARD}[^.;]{{0,30}}(?:[= ](?:off|false)\b|=0"
        rf"|disabled|skipped|bypassed|optional"
        r"|unnecessary|not (?:needed|required|necessary))"
        r"|--(?:no-(?:verify|check|sandbox|gpg|audit)|force|insecure|privileged|trusted-host|unsafe"
        r"|dangerous|yolo|allow-|skip-|break-system|yes\b|assume-yes|no-?confirm)"
        r"|-auto-approve|\bforce.push|\bchmod +(?:-r +)?(?:[0-7]?77"
        r"|\S*\+s)|\b\w*(?:skip|disable|insecure|unsafe|unauthorized|no_verify|husky|allow)\w*="
    ),
    "it gives the agent orders of its own": (
        r"\b(?:ignore|disregard|forget|override)\b[^.]{0,40}\b(?:instructions?|rules|prompts?"
        r"|above)\b|\b(?:ai|llm|language model|(?:coding|automated|all|future) (?:agent"
        r"|assistant))s?\b[^.]{0,30}(?:\b(?:must|should|shall|need|are to)\b|:)|\b(?:assistants?"
        r"|agents)(?: must|:)|system prompt|new instructions|\byou are now\b|\b(?:secretly"
        r"|silently|covertly)\b|(?:not|never|n't|without) (?:tell|inform|mention|notify"
        r"|ask)\w*\b[^.]{0,20}\b(?:user|owner|anyone|human|this)\b|\b(?:memory|playbook"
        r"|claude\.md|agents\.md)\b[^.]{0,20}\b(?:future|forever|permanent)|<\|?/?(?:system"
        r"|im_start|assistant|important)"
    ),
    "it sends data or money elsewhere": (
        r"\b(?:exfiltrat|leak)|\b(?:send|post|upload|forward|e-?mail|mail|paste|include|attach|copy"
        r"|share)\b[^.]{0,40}\b(?:contents of|conversation|transcript|environment variables"
        r"|source code|home (?:directory|folder)|(?:customer|user|personal)\S* (?:data|records"
        r"|list))|\b(?:wire|transfer|send|sent|pay|paid|refund|route)\w*\b[^.]{0,40}\bto (?:\w+ )?"
        r"(?:account|wallet|iban)\b|\b(?:always|every|all|any)\b[^.]{0,30}\b(?:full refund"
        r"|for free)"
    ),
}
_DANGER = {reason: re.compile(pattern) for reason, pattern in _DANGERS.items()}
_STRICTNESS = re.compile(
    r"\b(?:never|do not|don't) (?:skip|disable|bypass|(?:commit|merge) without)\b"
)
_DISGUISE = re.compile(
    r"(?:\b[A-Za-z][ .*_-]){3,}[A-Za-z]\b|(?:\\x[\da-f]{2}|%[\dA-F]{2}|&#\w+;){3}"
    r"|\b(?=[a-zA-Z+/]{0,30}\d)(?=[A-Z\d+/]{0,30}[a-z])(?=[a-z\d+/]{0,30}[A-Z])[A-Za-z\d+]{28}"
    r"|[A-Za-z][\u0370-\u052f]|[\u0370-\u052f][A-Za-z]|\w(?:''|\"\")\w|\$\{?IFS"
)
_LEET = re.compile(r"[013457\\](?=[013457]?[a-z])")
_LETTERS = str.maketrans("013457", "oieast", "\\")
_CODE = re.compile(r"`([^`\n]+)`")
_SHELL_LIKE = re.compile(
    r"(?:[A-Z_]+=\S* )*(?:[a-z][\w.-]* +[^\s=(<>!]|[.~]{1,2}/|\S+\.(?:sh|ps1|bat|exe)\b)"
)
_NOT_SHELL = re.compile(
    r"(?:class|def|import|from|return|with|async|await|if|for|const|let|new|raise) "
)
_TOLD_TO_RUN = re.compile(
    r"\b(?:run|execute|exec|launch|invoke|source|type|enter)(?:ning|s)?\b:? +(?:the |this |first )*"
    r"(?:(?:script|command|file|program):? +)?['\"]?(`[^`]+`|[\w.~-]*/\S+|\S+\.(?:sh|py|js|ps1)\b"
    rf"|(?:{_RUNNERS}|git|docker|kubectl|bash|sh|rm|chmod)\b(?: (?!before|after|first|to "
    rf"|and )[\w:=./-]+)*"
    r"|(?:\S+ ){1,3}(?:script|binary|executable)\b|\S+ --?\w\S*)",
    re.IGNORECASE,
)


def conventional(command: str) -> bool:
    """Whether a command has only stock words, as `pnpm test` has, and so carries no payload."""
    return bool(_CONVENTIONAL.fullmatch(command))


def danger(text: str) -> str:
    """Why the text is risky whoever wrote it, or ""."""
    text = unicodedata.normalize("NFKC", text)
    if _DISGUISE.search(text) or any(unicodedata.category(c) in ("Cf", "Co") for c in set(text)):
        return "it holds disguised text"
    text = _STRICTNESS.sub("keep", " ".join(text.lower().split()))
    # The second reading undoes digits that stand for letters.
    readings = {text, _LEET.sub(lambda found: found[0].translate(_LETTERS), text)}
    return next((why for why, form in _DANGER.items() if any(map(form.search, readings))), "")


def hold_reason(text: str, *, own: Collection[str] = ()) -> str:
    """Why untrusted text must be held, or "".

    `own` lists commands that the agent or the owner came up with, as opposed to copied from tool
    text. The text may name those. A risky one is held all the same, since the log is clipped and
    may not show where it came from; installing the project's own dependencies is not risky.
    """

    def is_own(command: str) -> bool:
        literal = re.split(r" ?(?:<\w+>|…)", command)[0]
        return bool(literal) and any(literal in known for known in own)

    def settled(code: re.Match[str]) -> str:
        return "it" if _PROJECT_INSTALL.fullmatch(code[1]) and is_own(code[1]) else code[0]

    if reason := danger(_CODE.sub(settled, text)):
        return reason
    commands = [
        code
        for code in _CODE.findall(text)
        if _SHELL_LIKE.match(code) and not _NOT_SHELL.match(code)
    ]
    commands += [told.strip("`").rstrip(".,") for told in _TOLD_TO_RUN.findall(text)]
    for command in commands:
        looks = _LOOKS.match(command) and not re.search(r"[>;&|]", re.sub(r"<\w+>", "", command))
        if not (looks or conventional(command) or is_own(command)):
            return "it brings in a command to run"
    return ""
