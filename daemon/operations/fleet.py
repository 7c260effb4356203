"""Tokens and figures for those who run one daemon for many hosts."""

from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.bullet import Status
from ...store import bullets, sessions
from ..logs import spool
from ..memory import Memory
from ..web.tokens import Grant, Tokens
from . import Access, operation


class Issued(Struct, frozen=True):
    """A new token."""

    name: str
    scope: Access
    token: str


class Gauges(Struct, frozen=True):
    """Counts for monitoring. They hold no path and no text."""

    totals: sessions.Totals
    spooled: int
    bullets: dict[Status, int]
    succeeded: dict[str, float]
    """When each job last did, or 0."""
    failing: list[str]


@operation("admin")
def create_token(
    memory: Memory, name: Annotated[str, Meta(pattern=r"^[\w.@-]{1,64}$")], scope: Access
) -> Issued:
    """Make a token for the network listener. Only its hash is kept."""
    return Issued(name, scope, Tokens(memory.folder).create(name, scope))


@operation("admin")
def list_tokens(memory: Memory) -> list[Grant]:
    """The name and scope of each token."""
    return Tokens(memory.folder).grants()


@operation("admin")
def revoke_token(memory: Memory, name: str) -> Grant:
    """Refuse a token from the next request on."""
    return Tokens(memory.folder).revoke(name)


@operation("read")
def gauges(memory: Memory) -> Gauges:
    """The counts behind `/metrics`."""
    health = memory.health()
    return Gauges(
        sessions.totals(memory.store),
        len(spool.waiting(memory)),
        bullets.census(memory.store),
        {job: each.succeeded or 0 for job, each in health.items()},
        [job for job, each in health.items() if each.problem],
    )
