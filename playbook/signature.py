"""Signatures: an error's line with its values masked, so that it is known when it comes again."""

import re

_ERROR = re.compile(r"error|fatal|not found|cannot|must", re.I)


def signatures(output: str) -> tuple[str, ...]:
    """The signatures of the error lines in a tool's output."""
    lines = (line.strip() for line in output.splitlines() if _ERROR.search(line))
    return tuple(dict.fromkeys(re.sub(r"\d+", "#", line).lower()[:200] for line in lines))
