"""Signatures: an error's line with its values masked, so that it is known when it comes again."""

import re
from functools import lru_cache
from zlib import crc32

BLANK = "…"
"""Stands for a masked value."""

MAX_LINE = 500
MAX_LINES = 24

_COLOUR = re.compile(r"\x1b\[[\d;]*[A-Za-z]")
_TAG = re.compile(r"</?(?:tool_use_error|error|warning|output\w*|stderr|stdout)>")
_JSON_MESSAGE = re.compile(r'"(?:error|message|detail|msg|reason)"\s*:\s*"((?:[^"\\]|\\.){4,400})"')
_FIELD_ERROR = re.compile(r"^(\w[\w.]*)\n  (.+?) \[type=.*", re.MULTILINE)
_PHP_EXCEPTION = re.compile(r"^ *((?:\w+\\)+\w+) *\n\n *", re.MULTILINE)
_GRADLE_BANNER = re.compile(
    r"FAILURE: Build .{1,80}\n+(?:\* Where:\n.*\n+)?\* What went wrong:\n(?:(?:.+\n){1,40} *> )?"
)
"""All that stands before the deepest cause."""
_PORT = re.compile(r"(?:port |:)(\d{4,5})\b")
_LABEL = re.compile(
    r"^(?:E {2,}|make(?:\[\d\])?: \*\*\* (?!\[)|(?:FAILED|ERROR) \S+ - |npm (?:ERR!|error) "
    r"|FAILED: (?=\S+ \S+ \S)"
    r"|(?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)):(?: ?(?:line )?\d+:)? "
    r"|(?i:error executing tool \S+: |mcp error -?\d+: |\[?(?:error|fatal)\]?:? (?!return\b|from ))"
    r"|[✖✗✘×❌│] ?)+"  # noqa: RUF001
)
_COMPLAINT = re.compile(
    r"error|exception|configured|fatal|fail|cannot|n't\b|unable|invalid|illegal|missing|require"
    r"|denied|refused|reject|unknown|unrecogni|unexpected|unsupported|insufficient|exceed|forbidden"
    r"|\b(?:not?|non|must|should|only|but|too|expected|needs?|needed|please|already|unset|before)\b"
    r"|undefined|ignored|blocked|timed out|at (?:most|least)"
    r"|\b(?:erro|erreur|errore|não|nicht|kein\w*|pas|aucun\w*|не)\b|fehl|falh|fall[oó]|échec"
    r"|imposs?[ií]|inv[aá]lid|ошибк|错误|失败|无法|エラー|失敗|오류"
)
_NOISE = re.compile(
    r"(?:exit (?:code|status)|(?:process|command) (?:exited|failed) with|traceback \(|file \""
    r"|during handling|the above exception|at |raise |hint:|note:|warn|usage:|ok\s|\?\s"
    r"|=+(?!=| not found)|-{3}|_{3}|>|\d+\s*[|→\t]|code \w+$|a complete log|failed\b(?! to)|fail\b"
    r"|errno |(?:syscall|path) \S+$)"
    r"|.*(?:task failed|\*\*\* \[.*\] error \d+|(?:^|[,:=] +|found )\d+ (?:failed|passed"
    r"|errors?)\b|elifecycle|(?:script|hook) (?:failed|exited with) \(?code)"
)
_NOT_FOUND = re.compile(
    r"command not found: (\S+)|(\S+): (?:command )?not found$"
    r"|[Cc]ommand ['\"`](\S+)['\"`] not found|'(\S+)' is not recognized as"
)
_VALUE = re.compile(
    r"\w+://[^\s'\"`)]+|[\w.+-]+@[\w.-]+\.\w+|<[a-z]+ [^<>]+>|\[REDACTED\]"
    r"|(?<![\w/.~-])(?:~|\.{1,2}|[A-Z]:)?[/\\][\w.@+-]+(?:[/\\][\w.@+-]*)*"
    r"|(?<![\w/.-])[\w.-]+(?:/[\w.@+-]+)*/[\w-]+\.[a-z]{1,4}\b(?!\w)"
    r"|(?<![\w.-])(?:\d|[A-Za-z_-]+\d{2}|[a-f]+\d[a-f\d]{4})(?:[\w-]|[.:,]\d)*"
)
_LIMIT = re.compile(
    r"(?:at (?:most|least)|than|up to|exactly|exceeds?|between|between \d+ and|<=?|>=?"
    r"|(?:limit|max|maximum|min|minimum)(?: \w+){0,2}(?: is| of|:)?) [$(]?$",
    re.IGNORECASE,
)
_FORMAT = re.compile(r"(?:\b(?:like|such as|for example|e\.g\.)[,:]?|\bISO|\bRFC) ['\"`#]?$")
_NO_VALUE = re.compile(r"(?i:iso|rfc|utf|sha|base|u?int|float)-?\d+|\./[A-Za-z][\w.-]*")
QUOTED = re.compile(r"(?<!\w)(?:'[^']*'|\"[^\"]*\"|`[^`]*`)(?!\w)")
NAME = re.compile(rf"{QUOTED.pattern}|\b\w+(?:[._]\w+)+|\b[A-Za-z][a-z]+[A-Z]\w*")


def plain(output: str) -> str:
    """The output without colours, tags and banners, and with each error on one line."""
    text = _GRADLE_BANNER.sub("error: ", _TAG.sub("", _COLOUR.sub("", output)))
    text = _PHP_EXCEPTION.sub(r"\1: ", text) if "Exception" in text else text
    return _FIELD_ERROR.sub(r"\1: \2", text) if " [type=" in text else text


def error_lines(output: str) -> list[str]:
    """The lines that complain, in order, without labels such as "Error:" or the shell's name."""
    text = plain(output)
    found: dict[str, None] = {}
    messages = _JSON_MESSAGE.findall(text) if text.lstrip().startswith(("{", "[", "Error")) else []
    for raw in [message.replace('\\"', '"') for message in messages] or text.splitlines():
        raw = raw.strip()[:MAX_LINE]
        if _COMPLAINT.search(raw.lower()):
            line = _LABEL.sub("", raw).strip()
            if not _NOISE.match(line.lower()):
                found[_one_spelling(line)] = None
    lines = list(found)
    if len(lines) > MAX_LINES:
        del lines[MAX_LINES // 2 : -MAX_LINES // 2]
    return lines


def _one_spelling(line: str) -> str:
    """Every shell has its own words for a missing program."""
    if ("not found" in line or "not recognized" in line) and (match := _NOT_FOUND.match(line)):
        return f"{match[match.lastindex or 0]}: command not found"
    return line


@lru_cache(maxsize=256)
def mask(line: str, keep: tuple[str, ...] = ()) -> str:
    """Blank out numbers, ids, paths and addresses. A rule's limit, standard or example stays."""

    def blank(value: re.Match[str]) -> str:
        before = line[max(value.start() - 30, 0) : value.start()]
        limit = value[0][0].isdigit() and _LIMIT.search(before)
        form = _FORMAT.search(before) and re.fullmatch(r"[\w:.-]{1,30}", value[0])
        return (
            value[0]
            if value[0] in keep or limit or form or _NO_VALUE.fullmatch(value[0])
            else BLANK
        )

    return " ".join(re.sub(r"`?…(?:[:/]…)+`?", BLANK, _VALUE.sub(blank, line)).split())


@lru_cache(maxsize=256)
def signature(line: str, *, names: bool = True) -> str:
    """One error line's signature, or "" if too little is left to tell it from other errors."""
    text = mask(line) if names else NAME.sub(BLANK, mask(line))
    words = re.findall(r"\w+(?:\.\w+)*", text.lower())
    if names and "refused" in line.lower():
        words += _PORT.findall(line)  # the port is all that tells one service from another
    return " ".join(words)[:240] if len(words) > 1 else ""


def signatures(output: str) -> tuple[str, ...]:
    """The signatures of the errors and lint findings in a tool's output.

    Each line gives two, with and without the names in it. A bullet takes the one that its advice
    fits: a missing module's name matters, while the name of a rejected value does not.
    """
    found = [
        signature(line, names=names) for line in error_lines(output) for names in (True, False)
    ]
    found += [finding_signature(rule) for rule, _ in findings(output)]
    return tuple(dict.fromkeys(filter(None, found)))


_PLACE = r"\n\S+\.\w+:\d+(?::\d+)?: "
_LEVEL = r"(?:error|(?P<warning>warning))"
_FINDINGS = [
    re.compile(pattern, re.MULTILINE)
    for pattern in (
        # flake8, pylint and ruff's short form; ruff's long form; shellcheck
        _PLACE + r"(?P<rule>[A-Z]{1,5}\d{3,4}):? (?:\[\*\] )?(?P<text>.{8,300})$",
        r"\n(?P<rule>[A-Z]{1,5}\d{3,4}) (?:\[\*\] )?(?P<text>.{8,300})\n *--> ",
        r"\^ (?P<rule>SC\d{4})(?: \(\w+\))?: (?P<text>.{8,300})$",
        # markdownlint; biome
        r"\n\S+:\d+(?::\d+)? (?:error )?(?P<rule>MD\d{3})/\S+ (?P<text>[^[\n]{8,300})",
        r"\n\S+:\d+:\d+ lint/(?P<rule>\w+/\w+) .*\n\n? +\W (?P<text>.{8,300})$",
        # golangci-lint; rubocop; eslint; clippy
        _PLACE + r"(?![A-Z]{1,5}\d{3,4}\b|error:)(?P<text>.{8,300}) \((?P<rule>[a-z]{3,20})\)$",
        _PLACE + r"[CWE]: (?:\[\w+\] )?(?P<rule>\w+/\w+): (?P<text>.{8,300})$",
        rf"\n +\d+:\d+ +{_LEVEL} +" + r"(?P<text>\S.{7,300}?) {2,200}(?P<rule>[@\w/-]+)$",
        rf"\n{_LEVEL}: " + r"(?P<text>.{8,300})\n *--> (?:.+\n){1,20}?.*clippy/\S*#(?P<rule>\w+)",
    )
]


def findings(output: str, *, warnings: bool = True) -> list[tuple[str, str]]:
    """A linter's findings, as (rule, message)."""
    text = f"\n{plain(output)}"  # `re` finds a line feed many times faster than it finds `^`
    hits = (hit.groupdict() for form in _FINDINGS for hit in form.finditer(text))
    return [(hit["rule"], hit["text"]) for hit in hits if warnings or not hit.get("warning")]


def finding_signature(rule: str) -> str:
    """A lint finding is known by its rule alone."""
    return f"lint rule {rule}"


def signature_hash(signature: str) -> str:
    """What stands for a signature in a team's playbook, which must not quote a log."""
    return f"{crc32(signature.encode(errors='replace')):08x}"
