"""The result of one check."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    """The state of one link in the chain from logs to agent."""

    link: str
    state: Literal["ok", "warning", "broken"]
    detail: str
    fix: str = ""
