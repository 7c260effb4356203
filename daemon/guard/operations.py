"""Setting, listing and removing guards. Only the owner may: none of these is an agent's tool."""

import re
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict, replace

from ...playbook.bullet import Status
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.redact import redact
from ...store import bullets, forget, guards, journal
from ..operation import operation
from ..playbook.edit_operations import Seen, require_unchanged
from ..publish.guard_files import denials
from ..publish.publishing import publish
from ..runtime import Runtime

_NOT_A_WORD = re.compile(r"""[\0'"`$;&|<>()\\*]|(?:^|\s)#|^\w+=""")

SeenGuards = Annotated[
    dict[str, bool],
    Meta(description="Refuse unless the bullet's guards are still these: `remind` by command."),
]


class Counted(guards.Guard, frozen=True):
    """A guard, and what all of its bullet's guards have stopped."""

    denials: int
    last_denial: int | None


@operation("admin")
def guard(
    runtime: Runtime,
    id: str,
    commands: list[str],
    remind: bool = False,
    seen: Seen | None = None,
    seen_guards: SeenGuards | None = None,
) -> list[Counted]:
    """Have the hook deny the shell calls that run some words, with a bullet as the reason."""
    store, wanted = runtime.store, [_checked(command) for command in commands or [""]]
    with store.transaction():
        bullet = bullets.find(store, id)
        require_unchanged(id, bullet, seen)
        _require_same(runtime, bullet.id, seen_guards)
        if bullet.status is not Status.ACTIVE:
            raise UserError(f"{id} is not active. Read it, then `sleeptime approve {id}` first.")
        if forget.ban(store).found_in(wanted):
            raise UserError("That has been forgotten. See `sleeptime tombstones`.")
        approved = bullet
        if not (bullet.settled or bullet.protected):  # or new evidence could end the guard unseen
            approved = replace(bullet, settled=True, reason="You approved it, by setting a guard.")
        change = journal.apply(store, [Delta("guard", bullet, approved)], "user")
        guards.add(store, bullet.id, wanted, remind, change.number)
    publish(runtime)
    return guards_(runtime, bullet.id)


@operation("admin")
def unguard(
    runtime: Runtime, id: str, commands: tuple[str, ...] = (), seen_guards: SeenGuards | None = None
) -> list[Counted]:
    """Remove a bullet's guards, or only those for some commands. Returns the ones that are left."""
    store = runtime.store
    with store.transaction():
        bullet = bullets.find(store, id)
        _require_same(runtime, bullet.id, seen_guards)
        change = journal.apply(store, [Delta("unguard", bullet, bullet)], "user")
        words = [" ".join(each.split()) for each in commands]
        if not guards.remove(store, bullet.id, words, change.number):
            raise UserError(f"{bullet.id} has no such guard. `sleeptime guard` lists them all.")
    publish(runtime)
    return guards_(runtime, bullet.id)


@operation("admin")
def guards_(runtime: Runtime, id: str = "") -> list[Counted]:
    """All guards, or one bullet's."""
    only = id and bullets.find(runtime.store, id).id
    return [
        Counted(**asdict(each), denials=len(times), last_denial=max(times, default=None))
        for each in guards.every(runtime.store)
        if only in ("", each.bullet)
        for times in [denials(runtime, each.bullet)]
    ]


def _require_same(runtime: Runtime, id: str, seen: dict[str, bool] | None) -> None:
    now = {each.command: each.remind for each in guards.every(runtime.store) if each.bullet == id}
    if seen not in (None, now):
        raise journal.Outdated(id)


def _checked(command: str) -> str:
    words = " ".join(command.split())
    if not words or _NOT_A_WORD.search(words):
        raise UserError(
            "A guard takes the plain words of one command, such as `git push --force`: "
            "no quotes, wildcards, variables, pipes or redirections."
        )
    if redact(words) != words:
        raise UserError("That command seems to hold a secret. Leave that word out.")
    return words
