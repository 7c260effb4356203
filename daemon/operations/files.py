"""Files and artifacts: what the user attaches, and the system calls that change something."""

import os
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.block import Artifact
from ...playbook.context import LISTED, File, Window, file_text, framed, window_text
from ...playbook.hold import hold_reason
from ...playbook.redact import redact
from ...playbook.refusal import Refusal
from ...store import blocks, documents
from ...store.documents import Attachment
from ...store.sessions import identity
from ..kernel.blocks import admitted, caller, write
from ..kernel.documents import JOB, listed, refresh
from ..memory import Memory
from . import operation
from .blocks import Old, saved
from .contributing import SessionId
from .status import Skipped

Name = Annotated[str, Meta(max_length=4096)]
Under = Annotated[str, Meta(description="Only files whose names start with this.")]


class Library(Struct, frozen=True):
    """A project's files."""

    attached: list[str]
    files: list[File]
    skipped: list[Skipped]


@operation("admin")
def attach_files(memory: Memory, paths: tuple[str, ...], project: str) -> Library:
    """Give a project's agents some files and folders, and follow them for changes."""
    name = admitted(memory, project)
    own = {os.path.basename(each.path): each for each in _attached(memory, name)}
    for path in map(os.path.realpath, paths):
        new = Attachment(name, path)
        try:
            if (old := own.setdefault(os.path.basename(path), new)).path != path:
                raise Refusal(f"{old.path} has that name already, so attach a folder above it")
            if not path.isprintable():
                raise Refusal("its name cannot be shown")
            if not listed(memory, new):
                raise Refusal("it is empty, or all of it is ignored, excluded or forgotten")
        except Refusal as refusal:
            raise Refusal(f"Cannot attach {path!r}: {refusal}.") from refusal
    _change(memory, add=own.values())
    return library(memory, project)


@operation("admin")
def detach_files(memory: Memory, paths: tuple[str, ...], project: str) -> Library:
    """Take attached files and folders away from a project's agents."""
    own = {each.path: each for each in _attached(memory, memory.project(project))}
    meant = [path if path in own else os.path.realpath(path) for path in paths]
    if unknown := set(meant) - own.keys():
        raise Refusal(f"{min(unknown)} is not attached. `sleeptime file list` shows what is.")
    _change(memory, remove=[own[path] for path in meant])
    return library(memory, project)


def _attached(memory: Memory, project: str) -> list[Attachment]:
    return [each for each in documents.attachments(memory.store) if each.project == project]


def _change(
    memory: Memory, add: Iterable[Attachment] = (), remove: Iterable[Attachment] = ()
) -> None:
    with memory.job(JOB):  # an indexing under way would bring a detached file back
        every = {(a.project, a.path): a for a in (*add, *documents.attachments(memory.store))}
        for each in remove:
            every.pop((each.project, each.path), None)
        documents.set_attachments(memory.store, every.values())
    memory.wake(JOB)


@operation("admin")
def library(memory: Memory, project: str) -> Library:
    """Bring the index up to date, and list a project's files and those that were passed over."""
    refresh(memory)
    name, store = memory.project(project), memory.store
    attached = _attached(memory, name)
    every = [*attached, *(each for each in documents.documents(store) if each.project == name)]
    skipped = [Skipped(each.path, each.problem) for each in every if each.problem]
    return Library([each.path for each in attached], documents.files(store, name), skipped)


@operation("read", tool="reads")
def files(memory: Memory, under: Under = "", project: str = "", agent: str = "") -> str:
    """List the files that the user attached, and the artifacts."""
    name = admitted(memory, project)
    opened = documents.windows(memory.store, name, agent)
    found = [file for file in documents.files(memory.store, name) if file.name.startswith(under)]
    shown = [file_text(f, "open" if identity(f.name) in opened else "closed") for f in found]
    more = len(shown) - 4 * LISTED
    return framed(shown[: 4 * LISTED] + [f"And {more:,} more: narrow `under`."] * (more > 0))


@operation("read", tool="repeatable")
def open_(
    memory: Memory,
    name: Name,
    line: Annotated[int, Meta(ge=1, le=1 << 30, description="The first line to show.")] = 1,
    project: str = "",
    agent: str = "",
) -> str:
    """Show up to 100 lines of an attached file or an artifact, and keep them in your context."""
    store, project = memory.store, admitted(memory, project)
    with store.transaction():
        file = _file(memory, project, name)
        if line > max(file.lines, 1):
            raise Refusal(f"{name} has only {file.lines:,} lines.")
        names = {identity(each.name): each.name for each in documents.files(store, project)}
        others = documents.windows(store, project, agent).items()
        order = [(identity(name), line), *(w for w in others if names.get(w[0], name) != name)]
        cap = memory.settings.open_files
        documents.set_windows(store, project, agent, dict(order[:cap]))
        shown = window_text(Window(file, line, documents.lines(store, project, name, line)))
    return framed([shown, *(f"Closed {names[key]} to make room." for key, _ in order[cap:])])


@operation("read", tool="repeatable")
def close(memory: Memory, name: Name, project: str = "", agent: str = "") -> str:
    """Take an open file out of your context."""
    store, project = memory.store, admitted(memory, project)
    with store.transaction():
        opened = documents.windows(store, project, agent)
        if opened.pop(identity(name), None) is None:
            _file(memory, project, name)
        documents.set_windows(store, project, agent, opened)
    return f"{name} is closed."


@operation("write", tool="adds")
def artifact_create(
    memory: Memory,
    name: Annotated[str, Meta(description="A new file name, such as plan.md.")],
    text: str,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Create an artifact: a file with versions, which the project's agents open and edit."""
    who = caller(memory, project, agent, session)
    new = Artifact("", who.project, name)
    new.check()
    if redact(name) != name or hold_reason(name):
        raise Refusal("That name looks like a secret, an address or an order. Choose another.")
    with memory.store.transaction():
        if documents.files(memory.store, who.project, name):
            raise Refusal(f"{name} exists. Choose another name, or change it with artifact_edit.")
        return saved(write(memory, who, new, "create", lambda _: text))


@operation("write", tool="overwrites")
def artifact_edit(
    memory: Memory,
    name: Name,
    old: Old,
    new: str,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Replace some text in an artifact. With an empty `old`, add `new` at the end."""
    who = caller(memory, project, agent, session)
    with memory.store.transaction():
        if (found := blocks.labelled(memory.store, Artifact, who.project, name)) is None:
            _file(memory, who.project, name)
            raise Refusal(f"{name} is the user's file. Only artifacts can be edited.")
        value = found.replaced(old, new) if old else found.appended(new)
        return saved(write(memory, who, found, "edit", lambda _: value))


def _file(memory: Memory, project: str, name: str) -> File:
    """A name is only ever looked up in the index, so it cannot lead anywhere on the disk."""
    for file in documents.files(memory.store, project, name):
        return file
    raise Refusal(f"No file {name!r} is attached. Give a name as `files` or `grep` shows it.")
