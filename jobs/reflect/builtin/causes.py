"""Finds the lines of a call's output that tell why it failed."""

import re
from collections.abc import Sequence

from msgspec import Struct

from ....playbook.signature import BLANK, NAME, error_lines, findings, mask, plain, signature

MOST = 3
"""Causes kept for one failure. Recurrence shows later which of them matters."""
TOO_LONG = "output too long"
"""The cause of a call whose output the harness cut off."""
WORDY = 6
"""An error with this many words besides its names is known by those words alone."""

_LABEL = re.compile(
    r"^(?:\S+:? ){0,2}?\W{0,3}(?:(?i:error|fatal|erro|erreur|fehler|errore|ошибка|错误|エラー)"
    r"(?:[ \[]+[A-Z]+\d+\]?)? ?[:\uff1a]|ERROR\b|(?<=npm )error\b|ERR[_!]\w*)\s*"
)
_RAISED = re.compile(r"(?:E +)?(?:[a-z_][\w.]*\.[A-Z]\w+|\w+(?:Error|Exception))(?: \[\w+\])?: ")
_FROM_SHELL = re.compile(r"(?:^|: )(?:\S*/)?(?:(?:ba|z|da)?sh|\(eval\)):(?: ?line \d+:)?")
_SUMMARY = re.compile(
    r"(?i)exit(?:ed)? (?:with|code|status|\()|^(?:command|\w+ \w+) failed\W*(?:$|with )|no output"
    r"|\bassert|^expect|^fail(?:ed)?\b(?! to|: )|^ok\b|\(pass\)|^[✓✔]"
    r"|^\W*\d+ (?![A-Z])|^[$>+#*-]|^//|^(?:throw|const|if|return|import|from) "
)
"""Lines that tell no cause: summaries, tests' results, and quoted code."""
_ALL_PASSED = re.compile(r"(?i)\b[1-9]\d* pass|\bpass\w*:? +[1-9]|\(pass\)")
SOME_FAILED = re.compile(r"(?im)\b[1-9]\d* (?:fail|error)|\bfail\w*:? +[1-9]|^FAIL")
_TEST_REPORT = re.compile(
    r"(?im)\b(?<![a-z] )[1-9]\d* (?:fail|pass)|\b(?:fail|pass)\w*:? +[1-9]|\(pass\)"
)
UNKNOWN = re.compile(
    r"(?i)unknown|unrecogni|unexpected|unsupported|no such op|(?:illegal|invalid|bad) (?:op|fl|arg)"
    r"|not (?:expected|supported|defined)|descon|unbekannt|inconnu|неизвест|未知"
)
DENIED = re.compile(
    r"(?i)\b(?:hook|policy|sandbox)\b.*\b(?:denied|blocked|error)|^blocked\b|by policy"
)
CUT_OFF = re.compile(
    r"(?i)(?:the )?output (?:of your last command )?(?:was |is )?too (?:long|large)"
)


class Cause(Struct, frozen=True):
    """One line of an error."""

    line: str
    """Without labels such as "error:"."""
    echoed: tuple[str, ...]
    """The call's own values that it repeats."""
    triggers: tuple[str, ...]
    """The signatures by which the hook knows it."""

    @property
    def key(self) -> str:
        """The same for the same cause, whatever the arguments of the call."""
        line = without(mask(self.line), self.echoed)
        # Programs put their own name before a message, and hints after it.
        message = max(re.split(r"(?<=[\w'…])[.!] ", line)[0].split(": "), key=len)
        nameless = signature(message, names=False)
        return nameless if len(nameless.split()) >= WORDY else signature(line)


def causes(
    output: str, programs: Sequence[str], words: Sequence[str], *, failed: bool
) -> list[Cause]:
    """The likeliest causes first. The `programs` and their `words` are the call's.

    If it did not `fail`, say because a pipe hid its exit code, only a marked error counts.
    """
    text, ranked = plain(output).strip(), list[tuple[int, Cause]]()
    if findings(text):
        return []  # a linter did its job, and its findings are counted by rule
    if CUT_OFF.match(text):
        return [Cause(TOO_LONG, (), ())]
    passed = not failed and "pass" in text.casefold() and _ALL_PASSED.search(text)
    if passed and not SOME_FAILED.search(text):
        return []  # passing tests log errors too
    if "Blocked: " in text:
        text = re.sub(r"(?m)(?<=^Blocked: )(.*) followed by: (?s:.*?)\. (?=To )", r"\1. ", text)
    # A line that ends in a colon goes on in the next.
    text = re.sub(r"(?<=[a-z]):\n\s*(?=\S)", ": ", text) if len(text) < 1000 else text
    lines = [line for line in dict.fromkeys(each.strip() for each in text.splitlines()) if line]
    flags = [word.partition("=")[0] for word in words if word[0] == "-"]
    values = _values(words)
    for place, raw in enumerate(lines):
        for whole in error_lines(raw):
            line, marked = _unlabelled(raw, whole, programs)
            misused = len(line) < 120 and any(names_flag(line, flag) for flag in flags)
            at_an_end = place < 2 or len(lines) - place <= 3
            if not (marked or misused or (failed and at_an_end and not reports_tests(text))):
                continue
            if _SUMMARY.search(line) or reports_tests(line) or re.search(r"_FAIL\b", raw):
                continue
            cause = _cause(line, whole, values)
            rank = 0 if misused else (0 if marked else 2) + (not cause.echoed)
            ranked.append((rank, cause))
    unread = failed and 0 < len(lines) <= 3 and not (error_lines(text) or reports_tests(text))
    if unread and not _SUMMARY.search(lines[0]):
        ranked = [(0, _cause(lines[0][:300], lines[0][:300], values))]  # in any language
    if "Traceback (most" in text:
        ranked.reverse()  # the last exception is the one that ended it
    ranked.sort(key=lambda each: each[0])
    best = [cause for rank, cause in ranked if rank < 2] or [cause for _, cause in ranked]
    return list({cause.key: cause for cause in best[::-1] if cause.key}.values())[::-1][:MOST]


def reports_tests(text: str) -> bool:
    """Whether a text counts tests that passed or failed."""
    folded = text.casefold()
    return ("pass" in folded or "fail" in folded) and bool(_TEST_REPORT.search(text))


def _unlabelled(raw: str, line: str, programs: Sequence[str]) -> tuple[str, bool]:
    """A line without its label, and whether it had one that marks it as an error."""
    if shell := _FROM_SHELL.search(raw):
        return (error_lines(raw[shell.start() :].lstrip(": ")) or [line])[0], True
    if label := _LABEL.match(line):
        return line[label.end() :], True
    signed = raw.partition(": ")[0].rpartition("/")[2] in programs  # as in "sed: can't read"
    return line, bool(signed or _LABEL.match(raw) or _RAISED.match(raw))


def mentions(line: str, word: str) -> bool:
    """Whether a line has a word, whole."""
    return word in line and bool(_whole(word).search(line))


def names_flag(line: str, flag: str) -> bool:
    """Whether an error names a flag, also as in "illegal option -- P"."""
    letter = len(flag) == 2 and re.search(rf"option\W+{re.escape(flag[1])}\b", line)
    return bool(letter) or (len(flag.strip("-")) > 0 and mentions(line, flag))


def rejects(line: str, flag: str) -> bool:
    """Whether an error says that a flag is not known."""
    named = names_flag(line, flag) or (len(flag) > 3 and mentions(line, flag.lstrip("-")))
    return flag[0] == "-" and named and bool(UNKNOWN.search(line))


def without(line: str, values: Sequence[str]) -> str:
    """A line with some values blanked."""
    for value in sorted(values, key=len, reverse=True):
        line = _whole(value).sub(BLANK, line)
    return re.sub(r"…(?:[./][\w…]+)+", BLANK, line)


def _cause(line: str, whole: str, values: Sequence[str]) -> Cause:
    # Only a value that stands out counts: in "no such column", `column` echoes no SQL.
    quoted = " ".join([*NAME.findall(line), *re.findall(r"\S*[^\w\s:,.]\S*|(?<=: )\S+$", line)])
    echoed = tuple(value for value in values if mentions(quoted, value) and mentions(line, value))
    vague = echoed or len(signature(line, names=False).split()) >= WORDY
    known = (signature(whole), signature(whole, names=False) if vague else "")
    # Without its names, "No such file or directory" would answer every such error.
    triggers = [each for each in known if len(each.split()) >= WORDY or each == known[0] != ""]
    return Cause(line, echoed, tuple(dict.fromkeys(triggers)) if mask(line) else ())


def _values(words: Sequence[str]) -> list[str]:
    """A call's arguments and their parts. Programs and flags are part of the cause, and stay."""
    arguments = [word.strip("'\"") for word in words if word[0] != "-"]
    parts = [part for each in arguments for part in re.split(r"[\s,;(){}=\"']+", each[:2000])]
    return [value for value in dict.fromkeys([*arguments, *parts]) if 1 < len(value) < 200]


def _whole(word: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w-]){re.escape(word)}(?![\w-])")
