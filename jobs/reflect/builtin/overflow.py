"""Commands that succeed, but print so much that the harness cuts the output."""

import re
from collections.abc import Iterator

from ....playbook.evidence import Evidence
from .run import Run

_CUT = re.compile(
    r"(?:<[\w-]+>\s*)?(?:warning: )?(?:the )?(?:truncated output|output (?:of your last command )?"
    r"(?:was |is )?(?:too (?:long|large)|truncated))",
    re.IGNORECASE,
)
_ADVICE = (
    (
        re.compile(r"(?:cat|nl|bat)(?: -\w+)* [^\s*]+$"),
        "Do not print a large file whole with `cat`: the output is cut off as too long. "
        "Find the place with `grep -n`, then view it with `sed -n 'A,Bp'`.",
    ),
    (
        re.compile(r"(?:ls(?: -\w+)* -\w*R\w*|tree(?!.* -L))(?: |$)"),
        "Do not list the whole tree (`ls -R`, `tree`): the output is cut off as too long. "
        "List one folder, or search with `find -name` or `grep -rl`.",
    ),
    (
        re.compile(r"git (?:diff|show|log)(?!.* -- )"),
        "A whole `git diff`, `git show` or `git log` is cut off as too long here. "
        "Start with `--stat`, then ask for one path at a time.",
    ),
    (
        re.compile(r"(?:docker(?:.compose)?|kubectl) logs(?!.*--tail)"),
        "Whole container logs are cut off as too long. Pass `--tail`, or filter them with `grep`.",
    ),
)


def overflow(run: Run) -> Iterator[Evidence]:
    """A row for each cut output whose command has a narrower form."""
    for act in run.acts:
        commands = [command for command in act.commands if command.words[0] != "cd"]
        if len(commands) == 1 and _CUT.match(act.result.text.lstrip()):
            for form, advice in _ADVICE:
                if form.match(commands[0].text):
                    events = [act.call, act.result]
                    yield run.row("overflow", [advice], events, advice, doubtful="yes")
