"""Keeps the index of attached files in step with the disk."""

import os
import time
from pathlib import Path

from msgspec.structs import replace

from ...adapters import documents as disk
from ...playbook.refusal import Refusal
from ...store import documents, erasure
from ...store.documents import Attachment, Document
from ...store.sessions import identity
from .. import projects
from ..delivery import managed
from ..memory import Memory
from ..progress import report
from ..workers import WorkerLost

JOB = "files"
BATCH = 4 << 20
"""Characters in one transaction."""
SMALL = 256 << 10
"""Bytes up to which a text file is not worth a worker."""
PATIENCE = 300
"""Seconds for a worker to read one file."""


def refresh(memory: Memory) -> None:
    """Index the files that are new or have changed, and drop those that have gone."""
    store = memory.store
    if not documents.attachments(store):
        return
    with memory.job(JOB):
        old = {each.id: each.stamp for each in documents.documents(store)}
        found: list[tuple[Document, int]] = []
        looked: list[Attachment] = []
        for attachment in documents.attachments(store):
            try:
                found += listed(memory, attachment)
                looked.append(replace(attachment, problem=""))
            except Refusal as refusal:
                looked.append(replace(attachment, problem=str(refusal)))
        with store.transaction():
            documents.drop(store, list(old.keys() - {each.id for each, _ in found}))
            if looked != documents.attachments(store):
                documents.set_attachments(store, looked)
        due = [(each, size) for each, size in found if old.get(each.id) != each.stamp]
        batch: list[tuple[Document, str]] = []
        characters = 0
        for done, (document, size) in enumerate(due, 1):
            batch.append(_read(memory, document, size))
            characters += len(batch[-1][1])
            if characters > BATCH or done == len(due):
                documents.put(store, batch)
                batch, characters = [], 0
                report("Indexing files", done, len(due))
    if due:
        memory.wake("meaning")


def watched(memory: Memory) -> list[str]:
    """The attachments worth watching. One that holds our own state would wake us for ever."""
    ours = Path(os.path.realpath(memory.folder))
    return [a.path for a in documents.attachments(memory.store) if not ours.is_relative_to(a.path)]


def listed(memory: Memory, attachment: Attachment) -> list[tuple[Document, int]]:
    """An attachment's files with their sizes, less those that are excluded or forgotten."""
    project, excluded = attachment.project, memory.settings.exclude
    if projects.listed(excluded, project):
        raise Refusal("its project is excluded")
    ours, ban = os.path.realpath(memory.folder), erasure.ban(memory.store)

    def barred(path: str) -> bool:
        return f"{path}/".startswith(f"{ours}/") or projects.listed(excluded, "", path)

    files = disk.walk(attachment.path, barred)
    named, above = ban.found_in(list(files)), os.path.dirname(attachment.path)
    return [
        (
            Document(
                identity(f"{project}\n{attachment.path}\n{path}"),
                project,
                path,
                path[len(above) :].lstrip("/"),
                f"{found.st_ino} {found.st_size} {found.st_mtime_ns} {found.st_ctime_ns}",
            ),
            found.st_size,
        )
        for place, (path, found) in enumerate(files.items())
        if place not in named and not lies_in(path, ban.paths)
    ]


def lies_in(path: str, hashes: set[int]) -> bool:
    """Whether a path, or a folder above it, is among some hashed ones."""
    return bool(hashes) and any(identity(str(p)) in hashes for p in (path, *Path(path).parents))


def _read(memory: Memory, document: Document, size: int) -> tuple[Document, str]:
    deadline = time.monotonic() + PATIENCE
    try:
        if size > SMALL or disk.is_pdf(document.path):
            text = memory.workers.run(disk.read, document.path, timeout=PATIENCE)
        else:
            text = disk.read(document.path)
        if (kept := erasure.ban(memory.store).blanked(managed.blanked(text))) is None:
            raise Refusal("it holds forgotten text")
    except Refusal as refusal:
        # A worker that was killed, say at a shutdown, is no fault of the file's: try it again.
        killed = isinstance(refusal, WorkerLost) and time.monotonic() < deadline
        return replace(document, stamp="" if killed else document.stamp, problem=str(refusal)), ""
    return replace(document, lines=kept.count("\n") + bool(kept)), kept
