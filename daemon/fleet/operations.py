"""Tokens and figures for those who run one daemon for many hosts."""

from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.bullet import Status
from ...playbook.errors import UserError
from ...store import bullets, sessions
from ..ingest import spool
from ..operation import Access, operation
from ..runtime import Runtime
from ..tokens import Grant, Tokens


class Issued(Struct, frozen=True):
    """A new token."""

    name: str
    scope: Access
    token: str
    projects: tuple[str, ...]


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
    runtime: Runtime,
    name: Annotated[str, Meta(pattern=r"^[\w.@-]{1,64}$")],
    scope: Access,
    projects: tuple[Annotated[str, Meta(min_length=1)], ...] = (),
) -> Issued:
    """Make a token for the network listener, for some projects or all. Only its hash is kept."""
    if projects and scope == "admin":
        raise UserError(
            "An admin token can make other tokens, so it cannot be limited to projects."
        )
    names = tuple(dict.fromkeys(map(runtime.project, projects)))
    return Issued(name, scope, Tokens(runtime.folder).create(name, scope, names), names)


@operation("admin")
def list_tokens(runtime: Runtime) -> list[Grant]:
    """The name, scope and projects of each token."""
    return Tokens(runtime.folder).grants()


@operation("admin")
def revoke_token(runtime: Runtime, name: str) -> Grant:
    """Refuse a token from the next request on."""
    return Tokens(runtime.folder).revoke(name)


@operation("read")
def gauges(runtime: Runtime) -> Gauges:
    """The counts behind `/metrics`."""
    health = runtime.health()
    return Gauges(
        sessions.totals(runtime.store),
        len(spool.waiting(runtime)),
        bullets.census(runtime.store),
        {job: each.succeeded or 0 for job, each in health.items()},
        [job for job, each in health.items() if each.problem],
    )
