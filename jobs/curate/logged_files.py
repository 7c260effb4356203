"""What a project's logs show of some of its files, for when the files are on another machine."""

import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ...playbook.clip import MARK
from ...playbook.trace import FileCall

_SHELL_READ = r"(?:cat|head|tail|sed -n)(?: (?:-\w+|'?[\d,]+p?'?))* "
_READ = re.compile(rf"{_SHELL_READ}(\S+)")
_HEREDOC = re.compile(r"cat (>>?) ?(\S+) <<\W*(\w+)\W?\n(.*?)\n\3$", re.DOTALL | re.MULTILINE)
_PATCH = re.compile(r"^\*\*\* (Add|Update|Delete) File: (.+)((?:\n[-+ @].*|\n$)*)", re.MULTILINE)
_TOOL = re.compile(r"(?i)(?:(read|view)|write|create|(?:multi)?edit|replace|apply_patch)(?:_file)?")
_ARGUMENT = re.compile(r'"(\w+)":\s*("(?:[^"\\\0-\x1f]|\\["\\/bfnrt]|\\u[\da-fA-F]{4})*")', re.A)
_NUMBERED = re.compile(r"(?:<.*\n)*\s*\d+([→\t.:|])")
_CUT = re.compile(rf"^.*{re.escape(MARK)}.*", re.MULTILINE)
"""Where a text was clipped, with the half lines around it."""


class _Shown(Struct, frozen=True):
    """What one call shows of one file."""

    path: str
    text: str
    """What stood in the file after the call."""
    old: str = ""
    """What the call replaced."""
    whole: bool = False
    """It replaced the whole file."""


def pattern(names: Iterable[str]) -> str:
    """What the text of a call has if it may read or change a file with one of these names."""
    return rf'(?:[pP]ath": ?"|File: |^{_SHELL_READ}|^cat >>? ?)[^"\n]*(?:{"|".join(names)})'


def texts(calls: Iterable[FileCall], names: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Pieces of the named files in each call's own folder, each with its file's path.

    The calls come newest first, and what one of them replaced is left out of the older ones.
    """
    replaced, rewritten = defaultdict[str, set[str]](set), set[str]()
    for call in calls:
        paths = {posixpath.normpath(f"{call.folder}/{name}"): name for name in names}
        for shown in _shown(call):
            path = posixpath.normpath(posixpath.join(call.folder or "/", shown.path))
            if not (name := paths.get(path)) or name in rewritten:
                continue
            for piece in _CUT.split(shown.text):
                lines = (
                    n for n in piece.split("\n") if not any(old in n for old in replaced[name])
                )
                yield path, "\n".join(lines)
            old = (line.strip() for line in shown.old.split("\n") if re.search(r"\w", line))
            replaced[name].update(set(old) - set(map(str.strip, shown.text.split("\n"))))
            if shown.whole:
                rewritten.add(name)


def _shown(call: FileCall) -> Iterator[_Shown]:
    if call.shell:
        if read := _READ.fullmatch(call.text):
            yield _Shown(read[1], call.output)
        elif written := _HEREDOC.match(call.text):
            yield _Shown(written[2], written[4].partition(MARK)[0], whole=written[1] == ">")
        return
    if not (tool := _TOOL.fullmatch(call.tool)):
        return
    path = _argument(call, ".*path")
    if not path:
        # A cut ends a file's part of a patch, as what follows it may be another file's.
        for action, path, body in _PATCH.findall(_argument(call, "patch.*|input") or call.text):
            new, old = (re.findall(rf"(?m)^[{signs}](.*)", body) for signs in ("+ ", "-"))
            yield _Shown(path, "\n".join(new), "\n".join(old), whole=action != "Update")
    elif tool[1]:
        yield _Shown(path, _unnumbered(call.output))
    elif content := _argument(call, "content|file_text"):
        yield _Shown(path, content, whole=True)
    else:
        yield _Shown(path, _argument(call, "new.*"), _argument(call, "old.*"))


def _argument(call: FileCall, name: str) -> str:
    """A call's text arguments whose names match a pattern, at any depth."""
    pairs = _ARGUMENT.findall(call.text) if call.text.startswith("{") else []
    text = "\n".join(json.loads(value) for key, value in pairs if re.fullmatch(name, key, re.I))
    return text.encode(errors="replace").decode()  # JSON can spell a lone surrogate


def _unnumbered(output: str) -> str:
    """A file as a tool printed it, without line numbers and the harness's notes around them."""
    if not (first := _NUMBERED.match(output)):
        return output
    line = rf"(?m)^\s*\d+{re.escape(first[1])}(.*)"
    return f"\n{MARK}\n".join("\n".join(re.findall(line, part)) for part in _CUT.split(output))
