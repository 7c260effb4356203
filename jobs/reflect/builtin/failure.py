"""What kind of failure a tool's output shows."""

import re

from msgspec import Struct

from ....playbook.hold import hold_reason
from ....playbook.signature import error_lines, findings, mask, plain, signature

EXCEPTION = re.compile(r"(?:[a-z_][\w.]*\.[A-Z]\w+|\w+(?:Error|Exception)): ")
_UNRUNNABLE = re.compile(
    r"command not found|no module named|cannot find (?:module|package)|missing script"
    r"|no such command|no rule to make target|no task \S+ found|(?:command|script"
    r"|task) \S+ not found|is not a \w+ command|(?:unknown|unrecognized|illegal|invalid"
    r"|unexpected|no such) (?:option|argument|flag|\w*command)|does not contain recipe"
    r"|no test specified|failed to spawn|^\./\S+ (?:no such file|permission)",
    re.IGNORECASE,
)
_BROKEN_CODE = re.compile(
    r"Assertion|\bassert\b|\b(?:Syntax|Indentation|Name|Type|Attribute|Reference|Index)Error\b"
    r"|^\S+\.\w+[:(]\d+[:,]|\berror\[E\d|\bTS\d{4}|could not compile|panicked at|\bexpect\(",
    re.MULTILINE,
)
_FAILED_TESTS = re.compile(
    r"^(?:FAILED\b(?!: \S+ \S+ \S)| *(?:--- )?FAIL\b|not ok \d)"
    r"|\b(?<!port )[1-9]\d* (?:failed|failing|failures?)\b|\b(?:Failures|Failed): +[1-9]\d*,",
    re.MULTILINE,
)
_PASSING = re.compile(
    r"timed? ?out|rate.?limit|too many requests|try again|temporar|overloaded|(?:^|http "
    r"|status:? |code:? |error:? |response, got )50[0234]\b|ECONNRESET|connection reset|index\.lock"
    r"|EAI_AGAIN|resolve host|network (?:error|request|is)|h[au]ng up|quota|bad gateway"
    r"|internal (?:server )?error|service unavailable|please (?:retry|wait|contact)|already in use"
    r"|(?:acquir|wait|get)\w* .{0,20}\block\b|(?:session|token) (?:has )?expired",
    re.IGNORECASE,
)
_LABELLED = re.compile(
    r"^(?:.{0,30}?\b(?:error|fatal|ERR)\b|(?:failed|blocked):).*", re.IGNORECASE | re.MULTILINE
)


class Failure(Struct, frozen=True):
    """An output's errors."""

    line: str = ""
    """The one line that says most."""
    lines: tuple[str, ...] = ()
    labelled: bool = False
    """The line is marked as an error, and does not just sound like one."""
    unrunnable: bool = False
    """The command, or something that it needs, does not exist."""
    report: bool = False
    """Tests ran and some failed."""
    of_work: bool = False
    """The command did its job and found fault with the code."""
    transient: bool = False
    """It would likely have gone away by itself."""

    @property
    def missing(self) -> str:
        """The program that the shell could not find."""
        program, found, _ = self.line.partition(": command not found")
        return program if found else ""

    def names(self, word: str) -> bool:
        """Whether the error mentions a word or a flag."""
        return bool(re.search(rf"(?<!\w){re.escape(word.lstrip('-'))}(?!\w)", self.line))

    @property
    def triggers(self) -> tuple[str, ...]:
        """The error's signature, unless it would match other errors or carry an order along."""
        found = signature(self.line)
        vague = re.fullmatch(
            r"(?:\w+ ){0,2}(?:does not exist|no such file or directory)|permission denied"
            r"|command not found",
            found,
        )
        return (found,) if found and not vague and not hold_reason(mask(self.line)) else ()

    @property
    def quote(self) -> str:
        """The error as a bullet may quote it. Only its opening: an order could hide in the rest."""
        opening = re.split(r"(?<=[\w'])[.;!] | - | — ", mask(self.line))[0].rstrip(".:")
        opening = re.sub(r"^…: |\[\w+ …\] ", "", opening).replace('"', "'")
        while len(opening) > 90 and ": " in opening:
            opening = opening.rpartition(": ")[0]
        telling = len(opening) <= 90 and not re.fullmatch(r"\S*(?:: error)?", opening)
        return opening if telling and self.triggers and not hold_reason(self.line) else ""


def diagnose(output: str) -> Failure:
    """Read a failed call's output."""
    text = plain(output)
    lines = error_lines(text)
    marked = set(error_lines("\n".join(_LABELLED.findall(text))))
    unrunnable = [line for line in lines if _UNRUNNABLE.search(line)]
    raised = [line for line in lines if EXCEPTION.match(line)]
    labelled = unrunnable[:1] or raised[-1:] or [line for line in lines if line in marked]
    line = next(iter(labelled or lines), "")
    broken = _BROKEN_CODE.search(line if unrunnable or raised else text)
    return Failure(
        line=line,
        lines=tuple(lines),
        labelled=bool(labelled),
        unrunnable=bool(unrunnable) and not re.search(r"^(?:E +)?Assertion", text, re.MULTILINE),
        report=bool(_FAILED_TESTS.search(text)),
        of_work=bool(broken or findings(text)),
        transient=bool(_PASSING.search(line)) and not unrunnable,
    )
