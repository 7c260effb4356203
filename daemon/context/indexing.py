"""Keeps the index of attached files in step with the disk."""

import os
import time
from pathlib import Path

from msgspec.structs import replace

from ...adapters import attachments as disk
from ...playbook.errors import UserError
from ...store import attachments, forget
from ...store.attachments import Attachment, Document
from ...store.sessions import identity
from .. import privacy
from ..progress import report
from ..publish import managed_files
from ..runtime import Runtime
from ..wakeups import Wakeup
from ..workers import WorkerLost

JOB = "files"
BATCH = 4 << 20
"""Characters in one transaction."""
SMALL = 256 << 10
"""Bytes up to which a text file is not worth a worker."""
TIMEOUT_SECONDS = 300
"""Seconds for a worker to read one file."""


def refresh(runtime: Runtime) -> None:
    """Index the files that are new or have changed, and drop those that have gone."""
    store = runtime.store
    if not attachments.attachments(store):
        return
    with runtime.job(JOB):
        runtime.valid_settings()  # settings that cannot be read stop the job, and drop nothing
        old = {each.id: each.stamp for each in attachments.documents(store)}
        found: list[tuple[Document, int]] = []
        looked: list[Attachment] = []
        for attachment in attachments.attachments(store):
            try:
                found += listed(runtime, attachment)
                looked.append(replace(attachment, problem=""))
            except UserError as error:
                looked.append(replace(attachment, problem=str(error)))
        with store.transaction():
            attachments.drop(store, list(old.keys() - {each.id for each, _ in found}))
            if looked != attachments.attachments(store):
                attachments.set_attachments(store, looked)
        due = [(each, size) for each, size in found if old.get(each.id) != each.stamp]
        batch: list[tuple[Document, str]] = []
        characters = 0
        for done, (document, size) in enumerate(due, 1):
            batch.append(_read(runtime, document, size))
            characters += len(batch[-1][1])
            if characters > BATCH or done == len(due):
                attachments.put(store, batch)
                batch, characters = [], 0
                report("Indexing files", done, len(due))
    if due:
        runtime.announce(Wakeup.FILES_INDEXED)


def watched(runtime: Runtime) -> list[str]:
    """The attachments worth watching. One that holds our own state would wake us for ever."""
    ours = Path(os.path.realpath(runtime.folder))
    return [
        a.path for a in attachments.attachments(runtime.store) if not ours.is_relative_to(a.path)
    ]


def listed(runtime: Runtime, attachment: Attachment) -> list[tuple[Document, int]]:
    """An attachment's files with their sizes, less those that are excluded or forgotten."""
    project, excluded = attachment.project, privacy.excluded(runtime)
    if excluded.covers(project):
        raise UserError("its project is excluded")
    ours, ban = os.path.realpath(runtime.folder), forget.ban(runtime.store)

    def barred(path: str) -> bool:
        return f"{path}/".startswith(f"{ours}/") or excluded.covers("", path)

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
        if place not in named and not forget.lies_in(path, ban.paths)
    ]


def _read(runtime: Runtime, document: Document, size: int) -> tuple[Document, str]:
    deadline = time.monotonic() + TIMEOUT_SECONDS
    try:
        if size > SMALL or disk.is_pdf(document.path):
            text = runtime.workers.run(disk.read, document.path, timeout=TIMEOUT_SECONDS)
        else:
            text = disk.read(document.path)
        if (kept := forget.ban(runtime.store).blanked(managed_files.blanked(text))) is None:
            raise UserError("it holds forgotten text")
    except UserError as error:
        # A worker that was killed, say at a shutdown, is no fault of the file's: try it again.
        killed = isinstance(error, WorkerLost) and time.monotonic() < deadline
        return replace(document, stamp="" if killed else document.stamp, problem=str(error)), ""
    return replace(document, lines=kept.count("\n") + bool(kept)), kept
