"""`share`. The file itself is written by write.py."""

from hashlib import sha256

from msgspec import Struct
from msgspec.structs import asdict, replace

from ...client.repository import places_of
from ...playbook import share
from ...playbook.bullet import Author, Bullet, Status, shared_id
from ...playbook.delta import Delta
from ...playbook.errors import UserError
from ...playbook.redact import redact
from ...playbook.signature import signature_hash
from ...store import bullets, guards, journal
from .. import privacy
from ..operation import operation
from ..publish import approvals, managed_files
from ..publish.publishing import publish
from ..publish.team_file import FILE, content_of, team, top_of
from ..runtime import Runtime


class Listed(share.Item, frozen=True, kw_only=True):
    """An item, and whether it needs the user's yes."""

    waiting: bool
    key: str
    """What `approve_shared` takes. It changes with the wording."""


class Shared(Struct, frozen=True):
    """A checkout's file."""

    path: str
    items: list[Listed]
    problem: str
    notice: str
    skipped: tuple[str, ...]


class Draft(Struct, frozen=True):
    """The file before and after some bullets are added, and the id that each has there."""

    path: str
    old: str
    new: str
    ids: dict[str, str]
    key: str
    """What `seen` takes. It changes with the file, the bullets and their guards."""


@operation("admin")
def shared(runtime: Runtime, folder: str) -> Shared:
    """The team's playbook in a checkout."""
    privacy.admitted(runtime, folder)
    found, repository = team(folder), places_of(folder)[0]
    items = [
        Listed(**asdict(each), waiting=each.id in found.waiting, key=each.approval(repository))
        for each in found.items
    ]
    return Shared(found.path, items, found.problem, found.notice(), found.skipped)


@operation("admin")
def draft_shared(
    runtime: Runtime, folder: str, ids: list[str], why: str = "", seen: str | None = None
) -> Draft:
    """What a checkout's file would be with some bullets in it. Nothing is changed."""
    project, top = privacy.admitted(runtime, folder), _top(folder)
    if privacy.is_private(runtime, project, folder):
        raise UserError("This project is local-only, so its lessons stay on this machine.")
    chosen, path = bullets.find_all(runtime.store, ids), f"{top}/{FILE}"
    for bullet in chosen:
        _check(bullet, project)
    items = [_item(runtime, bullet) for bullet in chosen]
    there: dict[str, str] = {}
    try:
        old = new = content_of(top)
        key = sha256(ascii((path, old, items)).encode()).hexdigest()
        if seen not in (None, key):
            raise UserError("The file or a bullet has changed in the meantime. Look again.")
        for bullet, item in zip(chosen, items, strict=True):
            if not _twin(item, new):
                new = share.with_item(new, item, redact(why.strip()) or _why(bullet))
            if not (twin := _twin(item, new)):
                raise UserError(f"{bullet.id} would not be read back as a list item.")
            there[bullet.id] = twin.id
    except UserError as error:
        raise UserError(f"Nothing was added to {path}. {error}") from error
    return Draft(path, old.decode(), new.decode(), there, key)


@operation("admin")
def hand_over(runtime: Runtime, folder: str, ids: dict[str, str]) -> None:
    """Retire the bullets that are now in a checkout's file, so that it alone decides."""
    store, items = runtime.store, {each.id: each for each in shared(runtime, folder).items}
    deltas: list[Delta] = []
    own: list[str] = []
    with store.transaction():
        for old in bullets.find_all(store, [id for id in ids if ids[id] in items]):
            item, mine = items[ids[old.id]], _item(runtime, old)
            if (item.content, item.guards) == (mine.content, mine.guards):
                own.append(item.key)
            why = f"You shared it. It is {item.id} in {FILE}."
            new = replace(old, status=Status.RETIRED, settled=True, pinned=False, reason=why)
            deltas += [Delta("share", old, new)] if new != old else []
        journal.apply(store, deltas, "user")
    approve_shared(runtime, folder, own)


@operation("admin")
def approve_shared(runtime: Runtime, folder: str, keys: list[str], approved: bool = True) -> None:
    """Say yes to some items, as they were worded when listed, or take that back."""
    items = {each.key: each for each in shared(runtime, folder).items}
    if not items.keys() >= set(keys):
        raise UserError(f"{FILE} has changed in the meantime. Read it again.")
    with runtime.store.lock:
        known = approvals.load()
        known.checkouts.add(_top(folder))
        for key in keys:
            known.items.pop(key, None)
            if approved and (items[key].risk or items[key].guards):
                known.items[key] = [each.command for each in items[key].guards]
        approvals.save(known)
    publish(runtime)
    managed_files.rewrite(runtime)


def _top(folder: str) -> str:
    if not (top := top_of(folder)):
        raise UserError("A team's playbook is in a checkout. Give its folder, not a name.")
    return top


def _check(bullet: Bullet, project: str) -> None:
    if bullet.project != project:
        raise UserError(
            f"{bullet.id} belongs to {bullet.project or 'every project'}, not to {project}. "
            f"`sleeptime edit {bullet.id} --project .` moves it here."
        )
    if bullet.status is not Status.ACTIVE:
        raise UserError(
            f"{bullet.id} is {bullet.status}. {bullet.reason} "
            f"To share it, `sleeptime approve {bullet.id}` first."
        )


def _item(runtime: Runtime, bullet: Bullet) -> share.Item:
    content = " ".join(redact(bullet.advice).split())
    own = (each for each in guards.every(runtime.store) if each.bullet == bullet.id)
    return share.Item(
        shared_id(content),
        redact(bullet.section),
        content,
        tuple(sorted(map(signature_hash, bullet.triggers))),
        tuple(share.Guard(each.command, each.remind) for each in own),
    )


def _twin(item: share.Item, content: bytes) -> share.Item | None:
    """The file's item that began as this one, or says the same."""
    items, _ = share.parse(content)
    return next((each for each in items if item.id in (each.id, shared_id(each.content))), None)


def _why(bullet: Bullet) -> str:
    """From counts alone: a bullet's reason and its evidence may quote a log."""
    if bullet.author is Author.USER or not bullet.support:
        return "A teammate's rule."
    return f"Learned from {bullet.support:,} session{'s' if bullet.support > 1 else ''}."
