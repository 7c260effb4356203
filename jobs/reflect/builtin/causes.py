"""Finds the lines of a call's output that tell why it failed."""

import re
from collections.abc import Sequence

from msgspec import Struct

from ....playbook.signature import BLANK, NAME, error_lines, findings, mask, plain, signature
from ..shell import Command

MOST = 3
"""Causes kept for one failure. Recurrence shows later which of them matters."""
WORDY = 6
"""An error with this many words besides its names is known by those words alone."""
TOO_LONG, NO_PROGRAM = "output too long", "command not found"
CUT_OFF = re.compile(r"(?i)(the )?output (of your last command )?(was |is )?too (long|large)")
DENIED = re.compile(r"(?i)\b(hook|policy|sandbox)\b.*\b(denied|blocked|error)|^blocked\b|by policy")
SOME_FAILED = re.compile(r"(?im)\b[1-9]\d* (?:tests? )?(?:fail|error)|\bfail\w*:? +[1-9]|^FAIL")

_TEST_REPORT = re.compile(
    r"\b(?<![a-z] )[1-9]\d* (?:tests? )?(?:fail|pass)|(?:fail|pass)\w*:? +[1-9]|\(pass\)"
)
_LABEL = re.compile(
    r"^(?:\S+:? ){0,2}?\W{0,3}(?:(?i:error|fatal|erro|erreur|fehler|errore|ошибка|错误|エラー)"
    r"(?:[ \[]+[A-Z]+\d+\]?)? ?[:\uff1a]|ERROR\b|(?<=npm )error\b|ERR[_!]\w*)\s*"
)
_RAISED = re.compile(
    r"(?:E +)?(?:(?:[a-z_][\w.]*\.|(?:\w+\\)+)[A-Z]\w+|[\w:]+(?:Error|Exception))(?: \[\w+\])?: "
)
_FROM_SHELL = re.compile(r"(?:^|: )((?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)):.*)")
_NO_CAUSE = re.compile(  # summaries, tests' results, tables and quoted code
    r"(?i)exit(?:ed)? (?:with|code|status|\()[^:]*$|^(?:command|\w+ \w+) failed\W*(?:$|with )"
    r"|no output|\bassert|^expect|^fail(?:ed)?\b(?! to|: )|^ok\b|^[✓✔]|\S\t.*\t"
    r"|previous error|errors while running|\bre-?run (?:pass|\w+ (?:with|using))"
    r"|^for more info|^\[help"
    r"|^\W*\d+ (?![A-Z])|^[$>+#-]|^\* |^//|^(?:throw|const|if|return|import|from) "
)


class Cause(Struct, frozen=True):
    """One line of an error, without labels such as "error:"."""

    line: str
    key: str
    """The same for the same cause, whatever the arguments of the call."""
    echoed: tuple[str, ...] = ()
    """The call's own values that it repeats."""
    triggers: tuple[str, ...] = ()
    """The signatures by which the hook knows it."""


def causes(output: str, run: Sequence[Command], *, failed: bool) -> list[Cause]:
    """The likeliest causes first. Unless the call `failed`, only a marked error counts."""
    text = plain(output).strip()
    if CUT_OFF.match(text):
        return [Cause(TOO_LONG, TOO_LONG)]
    tests = reports_tests(text)
    if findings(text) or (tests and not (failed or SOME_FAILED.search(text))):
        return []  # a linter's findings are counted by rule, and passing tests log errors too
    text = re.sub(r"\A(Blocked: .*) followed by: (?s:.*?)\. (?=To )", r"\1. ", text)
    # A line that ends in a colon goes on in the next.
    text = re.sub(r"(?<=[a-z]):\n\s*(?=\S)", ": ", text) if len(text) < 1000 else text
    lines = [line for line in dict.fromkeys(map(str.strip, text.splitlines())) if line]
    flags = [word.partition("=")[0] for c in run for word in c.words[1:] if word[0] == "-"]
    ranked: list[tuple[int, Cause]] = []  # 0 and 1 are marked as errors, 2 and 3 are guesses
    for place, raw in enumerate(lines):
        shell = _FROM_SHELL.search(raw)
        for whole in error_lines(shell[1] if shell else raw):
            line = _LABEL.sub("", whole)
            signed = any(raw.partition(": ")[0].endswith(command.words[0]) for command in run)
            marked = shell or signed or line != whole or _LABEL.match(raw) or _RAISED.match(raw)
            misused = len(line) < 120 and any(names(line, flag) for flag in flags)
            at_an_end = failed and not tests and (place < 2 or len(lines) - place <= 3)
            noise = _NO_CAUSE.search(line) or reports_tests(line) or re.search(r"_FAIL\b", raw)
            if (marked or misused or at_an_end) and not noise:
                cause = _cause(whole, run)
                ranked.append((0 if misused else (0 if marked else 2) + (not cause.echoed), cause))
    if failed and 0 < len(lines) < 4 and not (error_lines(text) or tests or _NO_CAUSE.search(text)):
        ranked = [(0, _cause(max(lines, key=len)[:300], run))]  # an error in any language
    if "Traceback (most" in text:
        ranked.reverse()  # the last exception is the one that ended it
    ranked.sort(key=lambda each: each[0])
    best: dict[str, Cause] = {}
    for cause in [cause for rank, cause in ranked if rank < 2] or [cause for _, cause in ranked]:
        best.setdefault(cause.key, cause)
    return [cause for cause in best.values() if cause.key][:MOST]


def reports_tests(text: str) -> bool:
    """Whether a text counts tests that passed or failed."""
    folded = text.lower()
    return ("pass" in folded or "fail" in folded) and bool(_TEST_REPORT.search(folded))


def names(line: str, word: str) -> bool:
    """Whether a line has a word whole, or a flag as in "illegal option -- P"."""
    letter = re.fullmatch(r"-\w", word) and re.search(rf"option\W+{word[1]}\b", line)
    return bool(letter or (word.strip("-") and word in line and _whole(word).search(line)))


def without(line: str, values: Sequence[str]) -> str:
    """A line with some values blanked."""
    for value in sorted(values, key=len, reverse=True):
        line = _whole(value).sub(BLANK, line)
    return re.sub(r"…(?:[./][\w…]+)+", BLANK, line)


def _cause(whole: str, run: Sequence[Command]) -> Cause:
    line = _LABEL.sub("", whole)
    arguments = [w.strip("'\"").removeprefix("./") for c in run for w in c.words[1:] if w[0] != "-"]
    parts = [part for each in arguments for part in re.split(r"[\s,;(){}=\"']+", each[:2000])]
    # Only a value that stands out counts: in "no such column", `column` echoes no SQL.
    quoted = " ".join([*NAME.findall(line), *re.findall(r"\S*[^\w\s:,.]\S*|(?<=: )\S+$", line)])
    values = (value for value in dict.fromkeys(arguments + parts) if 1 < len(value) < 200)
    echoed = tuple(value for value in values if names(quoted, value) and names(line, value))
    general = without(mask(line), echoed)
    # Programs put their own name before a message, and hints after it.
    sentence = re.split(r"(?<=[\w'…])[.!] ", general)[0]
    message = sentence[sentence.index(max(sentence.split(": "), key=len)) :]
    triggers = filter(None, dict.fromkeys([signature(whole), _nameless(whole)]))
    return Cause(line, _nameless(message) or signature(general), echoed, tuple(triggers))


def _nameless(line: str) -> str:
    """Its signature without names, unless that would fit any "No such file or directory"."""
    words = signature(line, names=False)
    return words if len(words.split()) >= WORDY else ""


def _whole(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
