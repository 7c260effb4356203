"""A tombstone's work on blocks, artifacts and the index of files."""

from collections.abc import Collection, Iterable, Sequence
from itertools import groupby

from msgspec.structs import replace

from ...jobs.forget.blocks import replay_without
from ...playbook.block import Artifact, Block
from ...playbook.bullet import Author
from ...playbook.delta import Item
from ...playbook.tombstone import Ban, Tombstone, wording_key
from ...store import attachments, blocks, conversations, history
from ...store.database import Store
from ...store.forget import lies_in
from ...store.sessions import StoredSession, identity

SLACK = 60
"""Seconds by which a write may come after the last event that its session logged."""


def was_running(sessions: Sequence[StoredSession], project: str | None, at: float) -> bool:
    """Whether one of some sessions was running at a moment, in a project or with None in any.

    An MCP server is not told its session's id, so any session of that time may be its writer.
    """
    return any(
        project in (None, s.project) and s.started <= at <= s.ended + SLACK for s in sessions
    )


def erase_blocks(
    store: Store,
    tombstone: Tombstone,
    gone: Sequence[StoredSession],
    kept: Collection[str],
    blanked: Collection[str],
) -> tuple[list[str], set[str]]:
    """Rewrite the blocks and artifacts that a tombstone touches.

    `kept` are the sessions that stay, and `blanked` those of them that lost some text. Returns
    the names of the items, and the wording keys of the lines that went.
    """
    topic = Ban(texts=tombstone.topic)
    ban, ids = Ban([tombstone]), {*tombstone.sessions, *(identity(each.id) for each in gone)}

    def is_forgotten(write: Block) -> bool:
        if identity(write.source_project) in tombstone.projects:
            return True
        if not ids.isdisjoint(map(identity, write.sources)):
            return True
        if ban.found_in([write.source_project, *write.sources]):
            return True
        if write.author is not Author.AGENT:
            return any(id in blanked for id in write.sources)
        unlogged = not any(id in kept for id in write.sources)
        return unlogged and was_running(gone, write.source_project, write.updated)

    def clear(text: str) -> str:
        lines = text.split("\n")
        held = ban.found_in(lines) | topic.found_in(lines)
        text = "\n".join(
            line
            for place, line in enumerate(lines)
            if place not in held and not (tombstone.lines and identity(line) in tombstone.lines)
        )
        return "" if ban.found_in([text]) else text

    touched: list[str] = []
    withdrawn: set[str] = set()
    for id in blocks.journalled(store):
        changes = reversed(history.changes(store, items=[id], limit=1 << 62))
        old = {change.number: change.deltas[-1] for change in changes}
        items = [delta.item for delta in old.values() if isinstance(delta.item, Block)]
        in_project = identity(items[-1].project or "") in tombstone.projects
        in_name = ban.found_in([each.names for each in items])
        new = {} if in_project or in_name else replay_without(old, is_forgotten, clear)
        if {n: d.after for n, d in new.items()} != {n: d.after for n, d in old.items()}:
            blocks.rewrite(store, id, new)
            # What the model wrote with forgotten text in view, it can write again without.
            dropped = (item for number, item in zip(old, items, strict=True) if number not in new)
            again = {s for item in dropped if item.author is Author.MODEL for s in item.sources}
            conversations.set_keeper_positions(
                store, {session: 0 for session in again if session in kept}
            )
            kind = "artifact" if isinstance(items[-1], Artifact) else "block"
            touched.append(f"{'lines of ' if new else ''}{kind} {items[-1].label} ({id})")
            removed = _lines(items) - _lines(delta.item for delta in new.values())
            withdrawn |= {wording_key(items[-1].project, line) for line in removed}
    return touched, withdrawn


def _lines(versions: Iterable[Item]) -> set[str]:
    texts = (f"{each.description}\n{each.value}" for each in versions if isinstance(each, Block))
    return {line for text in texts for line in text.split("\n") if line.strip()}


def erase_files(store: Store, tombstone: Tombstone) -> list[str]:
    """Take files or their forgotten lines out of the index, and name them."""
    ban = Ban([tombstone])

    def is_forgotten(project: str, path: str, problem: str) -> bool:
        named = identity(project) in tombstone.projects or lies_in(path, ban.paths)
        return named or bool(ban.found_in([project, path, problem]))

    every = {each.id: each for each in attachments.documents(store)}
    gone = [each for each in every.values() if is_forgotten(each.project, each.path, each.problem)]
    attachments.drop(store, [each.id for each in gone])
    attached = attachments.attachments(store)
    left = [replace(a, problem="") for a in attached if not is_forgotten(a.project, a.path, "")]
    attachments.set_attachments(store, left)
    touched = [f"file {each.path}" for each in gone]
    for id, rows in groupby(
        attachments.passages(store) if ban.has_text else (), lambda row: row[0]
    ):
        text = "\n".join(passage for _, passage in rows)
        if (kept := ban.blanked(text)) != text:
            problem = "it holds forgotten text" if kept is None else ""
            attachments.put(store, [(replace(every[id], problem=problem), kept or "")])
            touched.append(f"lines of file {every[id].path}")
    return touched
