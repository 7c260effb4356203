"""Reads the team's playbook of the checkout that a caller is in. Nothing of it is stored.

The hook imports this, so whatever only a repository with the file needs is imported late.
"""

import os
import re
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

from ...client.repository import places_of, up_to_top
from ...client.stamp import Stamp, stamp
from ...playbook.bullet import Author, Bullet, Status, is_folder
from ...playbook.errors import UserError
from ...playbook.render import line
from ..projects import is_local

if TYPE_CHECKING:
    from ...playbook.share import Item

FILE = ".sleeptime/playbook.md"
MAX_COMMITS = 10
"""How far back the last good version is looked for."""


class Team(NamedTuple):
    """A checkout's file, as this user has it."""

    path: str = ""
    """Empty if there is none."""
    items: "tuple[Item, ...]" = ()
    waiting: frozenset[str] = frozenset()
    """The ids of the items whose risky wording or guards the user has not approved."""
    problem: str = ""
    skipped: tuple[str, ...] = ()

    def bullets(self, project: str | None) -> tuple[Bullet, ...]:
        """What agents may get."""
        given = (each for each in self.items if not (each.risk and each.id in self.waiting))
        return tuple(as_bullet(each, project) for each in given)

    def guards(self) -> list[dict[str, object]]:
        """The approved guards, in the form of `guards.json`."""
        return [
            {
                "bullet": item.id,
                "words": each.command.split(),
                "remind": each.remind,
                "line": line(as_bullet(item, None)),
            }
            for item in self.items
            if item.id not in self.waiting
            for each in item.guards
        ]

    def notice(self) -> str:
        """What the user has to do about the file, if anything."""
        waits = (
            f"Items of {FILE} that wait for your yes: {len(self.waiting)}. See `sleeptime share`."
        )
        return self.problem or (waits if self.waiting else "")


def as_bullet(item: "Item", project: str | None) -> Bullet:
    """An item as recall takes it. One that starts as `Bullet.advice` does has that folder."""
    scoped = re.fullmatch(r"In `([^`]+)/`: (.+)", item.content)
    folder, content = scoped.groups() if scoped and is_folder(scoped[1]) else ("", item.content)
    fields = item.id, project, item.section, content, Status.ACTIVE, Author.IMPORT
    return Bullet(*fields, triggers=item.errors, folder=folder)


def top_of(folder: str) -> str:
    """The top of a folder's work tree. A project's name, or another machine's folder, has none."""
    return up_to_top(folder)[-1] if is_local(folder) else ""


def team(folder: str) -> Team:
    """The team's playbook for a folder. The caller has checked that it is not excluded."""
    if not ((top := top_of(folder)) and (version := stamp(f"{top}/{FILE}"))):
        return Team()
    from . import approvals

    found = _read(top, version)
    if not (asking := [each for each in found.items if each.risk or each.guards]):
        return found
    try:
        approved = approvals.load().items
    except UserError as error:
        approved, found = {}, found._replace(problem=str(error))
    repository = places_of(top)[0]
    waiting = (each.id for each in asking if each.approval(repository) not in approved)
    return found._replace(waiting=frozenset(waiting))


def content_of(top: str) -> bytes:
    """The file's bytes, or enough of them to tell that it is too long."""
    from ...playbook.share import MAX_BYTES

    path = os.path.realpath(f"{top}/{FILE}")
    if not path.startswith(os.path.join(os.path.realpath(top), "")):
        raise UserError("It is a link that leads out of the repository. Make it a plain file.")
    if not os.path.exists(path):
        return b""
    if not os.path.isfile(path):
        raise UserError("It is not a file.")
    try:
        with open(path, "rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UserError(f"It cannot be read: {error.strerror}.") from error


def git(top: str, *arguments: str) -> bytes:
    """What a git command prints, or nothing if it fails."""
    import subprocess

    with suppress(OSError, subprocess.SubprocessError):
        command = ["git", "-C", top, *arguments]
        return subprocess.run(command, capture_output=True, check=True, timeout=2).stdout
    return b""


@lru_cache(maxsize=32)
def _read(top: str, _version: Stamp) -> Team:
    from ...playbook.share import parse

    path = f"{top}/{FILE}"
    try:
        items, skipped = parse(content_of(top))
        return Team(path, tuple(items), skipped=tuple(skipped))
    except UserError as error:
        problem = f"{path} cannot be used. {error} Until then, agents get"
    for commit in git(
        top, "rev-list", f"-{MAX_COMMITS}", "--first-parent", "HEAD", "--", FILE
    ).split():
        with suppress(UserError):
            items, _ = parse(git(top, "cat-file", "blob", f"{commit.decode()}:{FILE}"))
            return Team(path, tuple(items), problem=f"{problem} it as of {commit[:7].decode()}.")
    return Team(path, problem=f"{problem} nothing from it.")
