"""Turns what the user asks to forget into a tombstone."""

import os
import secrets
import time

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.forget.topic import near
from ...jobs.train.generator import TRAINING
from ...playbook import redact
from ...playbook.clip import CUT
from ...playbook.errors import UserError
from ...playbook.tombstone import (
    SHORTEST_END,
    Ban,
    Fingerprint,
    Tombstone,
    TombstoneKind,
    fingerprint,
    fingerprints,
    spellings,
    topic_fingerprints,
    wording_key,
)
from ...playbook.trace import user_key
from ...store import attachments, blocks, bullets, forget, moves, sources
from ...store.database import Store
from ...store.forget import lies_in
from ...store.sessions import StoredSession, identity
from ...store.sources import Source
from ..ingest import following, scan, spool
from ..runtime import Runtime

SHORTEST_PIECE = 6
"""Characters. A shorter piece of a text would match by chance."""


class Request(Struct, frozen=True):
    """The arguments of `forget`."""

    bullet: tuple[str, ...]
    session: tuple[str, ...]
    project: str
    source: str
    text: str
    topic: str
    lines: tuple[str, ...]
    files: tuple[str, ...]
    user: str


class Selection(Struct, frozen=True):
    """The items that are about a topic."""

    bullets: list[str]
    sessions: list[str]
    lines: list[str]
    """Of blocks and artifacts, in any of their versions."""
    files: list[str]
    mentions: int
    """The events and evidence that name it, which `forget` finds for itself."""


def tombstone_for(runtime: Runtime, request: Request) -> Tombstone:
    """Read the logs up to now, and name in hashes all that a request covers."""
    kind, store, text = _kind(request), runtime.store, request.text.strip()
    if request.text and len(text) < 4:
        raise UserError("Text to forget needs 4 characters or more, or it would match everything.")
    others = request.bullet or request.session or request.source or text or kind == "topic"
    if request.project and others and not request.user:
        raise UserError(
            "Forgetting a project removes all of it, and does not narrow the rest. Nothing was "
            "forgotten. Leave out the project, or forget it by itself."
        )
    _read_logs(runtime, request.source)
    if request.user:
        theirs = _sessions_of(runtime, request.user, request.project)
        request = replace(request, session=(*request.session, *theirs), project="")
    chosen = _sessions(runtime, request.session, request.project, request.source)
    scan.catch_up(runtime, {each.path for each in chosen if each.parent != TRAINING})
    family = bullets.families(store, [bullets.find(store, id).lesson for id in request.bullet])
    paths = filter(None, (request.source, *request.files))
    # A backup may have the project under the names that were merged into it.
    names = [runtime.project(request.project)] if request.project else []
    names += moves.filed_under(store, "name", names[0]) if names else []
    return Tombstone(
        secrets.randbelow(900_000_000) + 100_000_000,
        kind,
        time.time(),
        sessions=tuple(identity(each.id) for each in chosen),
        projects=tuple(map(identity, names)),
        bullets=tuple(each.id for each in family),
        lessons=tuple(k for b in family for k in (*b.lessons, wording_key(b.project, b.content))),
        texts=_stored_forms(store, text) if text else (),
        paths=tuple(identity(os.path.realpath(path)) for path in paths),
        lines=tuple(map(identity, request.lines)),
        topic=topic_fingerprints(request.topic.strip()),
    )


def about(runtime: Runtime, topic: str) -> Selection:
    """What names a topic, or is close to it in meaning."""
    store, named = runtime.store, Ban(texts=topic_fingerprints(topic.strip()))
    playbook = bullets.bullets(store)
    said = forget.said_by_users(store)
    texts = [bullet.content for bullet in playbook] + [text for _, text in said]
    lines = dict(enumerate(blocks.every_line(store), len(texts)))
    passages = dict(enumerate(attachments.passages(store), len(texts) + len(lines)))
    texts += [*lines.values(), *(text for _, text in passages.values())]
    close = runtime.workers.run(near, topic, texts) if texts else set[int]()
    close |= named.found_in(texts)
    mentions = forget.rows_holding(store, "events", named, "text")
    mentions += forget.rows_holding(store, "evidence", named, "quote")
    files = {id for place, (id, _) in passages.items() if place in close}
    return Selection(
        [bullet.id for place, bullet in enumerate(playbook) if place in close],
        sorted({id for place, (id, _) in enumerate(said, len(playbook)) if place in close}),
        [line for place, line in lines.items() if place in close],
        sorted({each.path for each in attachments.documents(store) if each.id in files}),
        len(mentions),
    )


def _kind(request: Request) -> TombstoneKind:
    given: dict[TombstoneKind, object] = {
        "topic": request.topic.strip() or request.lines or request.files,
        "bullet": request.bullet,
        "session": request.session,
        "user": request.user,
        "project": request.project,
        "source": request.source,
        "text": request.text,
    }
    for kind, value in given.items():
        if value:
            return kind
    raise UserError("Say what to forget: a bullet, session, user, project, source, text or topic.")


def _read_logs(runtime: Runtime, source: str) -> None:
    """What is written but not yet read must not come in afterwards as if it were new."""
    known = sources.sources(runtime.store)
    reading = [each for each in following.followed(runtime) if runtime.resident or each in known]
    if source and following.source_of(source, {each.path: each for each in known}) in known:
        reading.append(Source(root := os.path.realpath(source)))
        # Release 0.1.0 kept no record of which files were copies. Reading them again makes one.
        sources.rewind(runtime.store, sources.paths_in(runtime.store, root))
    scan.scan(runtime, reading)
    spool.drain(runtime)


def _stored_forms(store: Store, text: str) -> tuple[Fingerprint, ...]:
    """The fingerprints of a text, and of what wrapping, redaction and clipping have made of it."""
    found = [*fingerprints(text), *_short_pieces(store, text)]
    found += map(fingerprint, sorted(forget.rewrapped(store, text)))
    redacted = redact.redact(text)
    if sum(map(str.isalnum, redacted.replace(redact.MARK, ""))) >= SHORTEST_PIECE:
        found += fingerprints(redacted)
    return tuple(dict.fromkeys(found))


def _short_pieces(store: Store, text: str) -> list[Fingerprint]:
    """A clipped piece that is too short for a fingerprint of its own gets one with its context."""
    sizes = range(SHORTEST_PIECE, min(SHORTEST_END, len(text)))
    heads = tuple(each[:size] for each in spellings(text) for size in sizes)
    tails = tuple(each[-size:] for each in spellings(text) for size in sizes)
    return [
        fingerprint(context)
        for context in map(str.casefold, forget.around_cuts(store))
        for cut in CUT.finditer(context)
        if context.endswith(heads, 0, cut.start()) or context.startswith(tails, cut.end())
    ]


def _sessions(
    runtime: Runtime, ids: tuple[str, ...], project: str, source: str
) -> list[StoredSession]:
    every = forget.every_session(runtime.store)
    unlogged = set(blocks.writers(runtime.store)) - {each.id for each in every}
    every += [StoredSession(id) for id in unlogged]
    known = {each.id for each in every}
    chosen = {id if id in known else _session_id(id, every) for id in ids}
    if source:
        root = os.path.realpath(source)
        within = sources.sessions_in(runtime.store, root)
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
    # Subagents go with their session, and a fork that a person went on with stays. In a trusted
    # source the two look alike, so there all children go.
    trusted = tuple(f"{each.path}/" for each in sources.sources(runtime.store) if each.trusted)
    possible_subagents = [
        each for each in every if not each.owner or f"{each.path}/".startswith(trusted)
    ]
    while subagents := {each.id for each in possible_subagents if each.parent in chosen} - chosen:
        chosen |= subagents
    return [each for each in every if each.id in chosen]


def _sessions_of(runtime: Runtime, user: str, project: str) -> list[str]:
    key, name = user_key(user), project and runtime.project(project)
    every = forget.every_session(runtime.store)
    if found := [each.id for each in every if each.user == key and name in ("", each.project)]:
        return found
    raise UserError(f"No run{f' of {name}' if name else ''} was recorded with that `user`.")


def _session_id(given: str, every: list[StoredSession]) -> str:
    """A session's id, from enough of its start."""
    matches = sorted(each.id for each in every if given and each.id.startswith(given))
    if not matches:
        raise UserError(
            f"There is no session {given}. `sleeptime show ID` names a bullet's sessions."
        )
    if not all(id.startswith(matches[0] + "/") for id in matches[1:]):
        raise UserError(f"{len(matches)} sessions start with {given}. Give more of the id.")
    return matches[0]
