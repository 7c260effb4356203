"""`forget`, and its tombstones."""

import os
import secrets
import time
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.forget.topic import near
from ...jobs.train.generator import TRAINING
from ...playbook.errors import UserError
from ...playbook.tombstone import Ban, Tombstone, fingerprints, spellings, wording_key
from ...store import attachments, backups, blocks, bullets, forget, sources
from ...store.sessions import StoredSession, identity
from ...store.sources import Source
from ..context.indexing import lies_in
from ..ingest import following, scan, spool
from ..operation import operation
from ..publish import managed_files
from ..runtime import Runtime
from ..wakeups import Wakeup
from . import tombstones
from .erase import Removed

_OUT_OF_REACH = [
    "the agents' own logs, and context that an agent was already given",
    "what a model provider has already received",
    "exports and backups that you saved elsewhere (restoring one still brings nothing back)",
    "disk blocks that the file system has freed, and its snapshots",
]


class Receipt(Struct, frozen=True):
    """What `forget` removed or, in a preview, would remove."""

    removed: Removed
    tombstone: int | None = None
    """None in a preview."""
    rebuilt: list[str] = []
    checked: list[str] = []
    out_of_reach: list[str] = []


class Selection(Struct, frozen=True):
    """The items that are about a topic."""

    bullets: list[str]
    sessions: list[str]
    lines: list[str]
    """Of blocks and artifacts, in any of their versions."""
    files: list[str]


@operation("admin")
def forget_(
    runtime: Runtime,
    bullet: tuple[str, ...] = (),
    session: tuple[str, ...] = (),
    project: str = "",
    source: str = "",
    text: str = "",
    topic: bool = False,
    lines: tuple[str, ...] = (),
    files: tuple[str, ...] = (),
    preview: bool = False,
) -> Receipt:
    """Unlearn and erase. `topic` records that `about` chose what is named."""
    given = {
        "bullet": bullet,
        "session": session,
        "project": project,
        "source": source,
        "text": text,
        "topic": lines or files,
    }
    if not any(given.values()):
        raise UserError("Say what to forget: a bullet, session, project, source, text or topic.")
    if text and len(text.strip()) < 4:
        raise UserError("Text to forget needs 4 characters or more, or it would match everything.")
    # What is written but not yet read must not come in afterwards as if it were new.
    known = sources.sources(runtime.store)
    reading = [each for each in following.followed(runtime) if runtime.resident or each in known]
    if source and following.source_of(source, {each.path: each for each in known}) in known:
        reading.append(Source(os.path.realpath(source)))
    scan.scan(runtime, reading)
    spool.drain(runtime)
    doomed = _sessions(runtime, session, project, source)
    scan.catch_up(runtime, {each.path for each in doomed if each.parent != TRAINING})
    store = runtime.store
    roots = [bullets.find(store, id) for id in bullet]
    family = bullets.families(store, [root.lesson for root in roots])
    tombstone = Tombstone(
        secrets.randbelow(900_000_000) + 100_000_000,
        "topic" if topic else next(kind for kind, value in given.items() if value),  # pyright: ignore
        time.time(),
        sessions=tuple(identity(each.id) for each in doomed),
        projects=(identity(runtime.project(project)),) if project else (),
        bullets=tuple(each.id for each in family),
        lessons=tuple(k for b in family for k in (b.lesson, wording_key(b.project, b.content))),
        texts=fingerprints(text.strip()) if text else (),
        paths=tuple(identity(os.path.realpath(path)) for path in (source, *files) if path),
        lines=tuple(map(identity, lines)),
    )
    if preview:
        return Receipt(tombstones.dry_run(runtime, tombstone))
    if doomed or project:
        going = tombstones.dry_run(runtime, tombstone).bullets
        withdrawn = tuple(wording_key(each.project, each.content) for each in going)
        tombstone = replace(tombstone, withdrawn=withdrawn)
    removed, rebuilt = tombstones.save_and_erase(runtime, tombstone)
    checked, paths = _check(runtime, tombstone, text.strip(), rebuilt)
    paths += [each.problem for each in managed_files.rewrite(runtime) if each.problem]
    return Receipt(removed, tombstone.id, list(map(str, rebuilt)), checked, paths + _OUT_OF_REACH)


@operation("admin")
def about(runtime: Runtime, topic: str) -> Selection:
    """The bullets, lines, files, and sessions by their user's words, that are about a topic."""
    playbook = bullets.bullets(runtime.store)
    said = forget.said_by_users(runtime.store)
    texts = [bullet.content for bullet in playbook] + [text for _, text in said]
    lines = dict(enumerate(blocks.every_line(runtime.store), len(texts)))
    passages = dict(enumerate(attachments.passages(runtime.store), len(texts) + len(lines)))
    texts += [*lines.values(), *(text for _, text in passages.values())]
    close = runtime.workers.run(near, topic, texts) if texts else set[int]()
    files = {id for place, (id, _) in passages.items() if place in close}
    return Selection(
        [bullet.id for place, bullet in enumerate(playbook) if place in close],
        sorted({id for place, (id, _) in enumerate(said, len(playbook)) if place in close}),
        [line for place, line in lines.items() if place in close],
        sorted({each.path for each in attachments.documents(runtime.store) if each.id in files}),
    )


@operation("admin")
def tombstones_(runtime: Runtime) -> list[Tombstone]:
    """All that has been forgotten, oldest first."""
    return forget.tombstones(runtime.store)


@operation("admin")
def lift(runtime: Runtime, id: int) -> Tombstone:
    """Let what a tombstone keeps out be learned again, from the logs that still hold it."""
    for tombstone in forget.tombstones(runtime.store):
        if tombstone.id == id:
            tombstones.path_of(runtime, id).unlink(missing_ok=True)
            forget.lift(runtime.store, id)
            runtime.announce(Wakeup.SOURCES_CHANGED)
            return tombstone
    raise UserError(f"There is no tombstone {id}. `sleeptime tombstones` lists them.")


def _sessions(
    runtime: Runtime, ids: tuple[str, ...], project: str, source: str
) -> list[StoredSession]:
    every = forget.every_session(runtime.store)
    unlogged = set(blocks.writers(runtime.store)) - {each.id for each in every}
    every += [StoredSession(id) for id in unlogged]
    chosen = {_session_id(id, every) for id in ids}
    if source:
        root = os.path.realpath(source)
        within = {each.id for each in every if f"{each.path}/".startswith(f"{root.rstrip('/')}/")}
        indexed = (each.path for each in attachments.documents(runtime.store))
        if not within and not any(lies_in(path, {identity(root)}) for path in indexed):
            raise UserError(f"No session or attached file was read from {source}.")
        chosen |= within
    if project:
        name = runtime.project(project)
        theirs = {each.id for each in every if each.project == name}
        if not theirs and name not in (*runtime.places.values(), *blocks.projects(runtime.store)):
            raise UserError(f"There is no project {name}. `sleeptime list --all` shows them.")
        chosen |= theirs
    # Subagents go with their session. A fork that a person went on with is their own work,
    # but in a trusted source every session counts as the owner's, so none can be told for one.
    trusted = tuple(f"{each.path}/" for each in sources.sources(runtime.store) if each.trusted)
    led = [each for each in every if not each.owner or f"{each.path}/".startswith(trusted)]
    while helpers := {each.id for each in led if each.parent in chosen} - chosen:
        chosen |= helpers
    return [each for each in every if each.id in chosen]


def _session_id(given: str, every: list[StoredSession]) -> str:
    """A session's id, from all of it or enough of its start."""
    matches = sorted(each.id for each in every if given and each.id.startswith(given))
    if not matches:
        raise UserError(
            f"There is no session {given}. `sleeptime show ID` names a bullet's sessions."
        )
    if matches[0] != given and not all(id.startswith(matches[0] + "/") for id in matches[1:]):
        raise UserError(f"{len(matches)} sessions start with {given}. Give more of the id.")
    return matches[0]


def _check(
    runtime: Runtime, tombstone: Tombstone, text: str, rebuilt: list[Path]
) -> tuple[list[str], list[str]]:
    """Look again for what was forgotten. Returns what was checked, and what is still there."""
    again = tombstones.dry_run(runtime, tombstone)
    if again.bullets or again.evidence or again.context:
        raise UserError(
            "Some of it came in again while it was being erased. Run `forget` once more."
        )
    checked = ["a second search of the database finds nothing to remove"]
    if not text:
        return checked, []
    needles = [text.lower(), *spellings(text)]
    with runtime.store.lock:
        holders = {(rebuilt[0], t) for t in forget.remains(runtime.store.connection, needles)}
    ban = Ban([tombstone])
    for path in rebuilt[1:]:
        if path.suffix == ".duckdb":
            with backups.reading(path) as connection:
                holders |= {(path, table) for table in forget.remains(connection, needles)}
        elif ban.found_in([path.read_text("utf-8", "replace")]):
            holders.add((path, "the text"))
    checked.append(
        f"every text column and file among the {len(rebuilt)} rebuilt was searched for it"
    )
    return checked, [f"it still stands in {where} of {path}" for path, where in sorted(holders)]
