"""Lint rules that agents keep breaking, also where a pipe hid the linter's exit code."""

import re
from collections.abc import Iterator

from ....playbook.evidence import Evidence
from ....playbook.signature import BLANK, finding_signature, findings, mask
from .limits import overreach
from .run import Run

_LINTS = re.compile(r"lint|ruff|flake8|clippy|rubocop|check|commit|\bci\b|verify|vet")
_UNFINISHED = re.compile(
    r"typecheck|unused|never (?:used|read)|not used|undefined|not defined|syntax|parsing error",
    re.IGNORECASE,
)
_SUBRULE = re.compile(r"([\w-]+): ")
_SYMBOL = re.compile(r"(?<![\w.])[A-Za-z][a-z]+[A-Z]\w+(?=[ ,])|(?<!\w)(?:`[\w.-]+`|'[\w.-]+')")
_SUGGESTS = re.compile(r"\b(?:use|using|instead|replace|prefer|rather|with `)", re.IGNORECASE)


def lint(run: Run) -> Iterator[Evidence]:
    """One row for each finding that is a matter of habit, not of unfinished work."""
    for act in run.acts:
        if not any(_LINTS.search(command.text[:80]) for command in act.doing if not command.edits):
            continue
        for rule, message in findings(act.result.text):
            if _UNFINISHED.search(f"{rule} {message}"):
                continue
            subrule = _SUBRULE.match(message)
            name = f"{rule} {subrule[1]}" if subrule else rule
            general = _general(message[subrule.end() :] if subrule else message)
            example = mask(general).replace('"', "'").rstrip(".")[:160]
            yield run.row(
                "lint",
                [name],
                [act.call, act.result],
                f'Write code that passes the `{name}` lint rule, which reports "{example}".',
                quote=f"{rule}: {message}",
                triggers=[finding_signature(rule)],
                held=overreach(general) or overreach(rule),
            )


def _general(message: str) -> str:
    """A finding without the names of the code that it was found in."""
    message = re.sub(r" in [A-Z]\w+$| \((?:[^()]*/[^()]*|[a-z-]+)\)$", "", message)
    head = message.partition(": ")[0]
    message = head if len(head.split()) >= 4 else message
    if not _SUGGESTS.search(message):
        message = _SYMBOL.sub(BLANK, message)
    return message
