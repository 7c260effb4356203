"""Files and artifacts: what the user attaches, and the system calls that change something."""

import os
from collections.abc import Iterable
from typing import Annotated

from msgspec import Meta, Struct

from ...playbook.block import Artifact
from ...playbook.context import LISTED, File, Window, file_text, framed, window_text
from ...playbook.errors import UserError
from ...playbook.redact import redact
from ...playbook.risk import unsourced_risk
from ...store import attachments, blocks
from ...store.attachments import Attachment
from ...store.sessions import identity
from ..operation import operation
from ..privacy import admitted
from ..runtime import Runtime
from ..schemas import SessionId
from ..status.operations import Skipped
from ..wakeups import Wakeup
from .block_operations import Old, saved
from .blocks import caller, write
from .indexing import JOB, listed, refresh

Name = Annotated[str, Meta(max_length=4096)]
Under = Annotated[str, Meta(description="Only files whose names start with this.")]


class Library(Struct, frozen=True):
    """A project's files."""

    attached: list[str]
    files: list[File]
    skipped: list[Skipped]


@operation("admin")
def attach_files(runtime: Runtime, paths: tuple[str, ...], project: str) -> Library:
    """Give a project's agents some files and folders, and follow them for changes."""
    name = admitted(runtime, project)
    own = {os.path.basename(each.path): each for each in _attached(runtime, name)}
    for path in map(os.path.realpath, paths):
        new = Attachment(name, path)
        try:
            if (old := own.setdefault(os.path.basename(path), new)).path != path:
                raise UserError(f"{old.path} has that name already, so attach a folder above it")
            if not path.isprintable():
                raise UserError("its name cannot be shown")
            if not listed(runtime, new):
                raise UserError("it is empty, or all of it is ignored, excluded or forgotten")
        except UserError as error:
            raise UserError(f"Cannot attach {path!r}: {error}.") from error
    _change(runtime, add=own.values())
    return library(runtime, project)


@operation("admin")
def detach_files(runtime: Runtime, paths: tuple[str, ...], project: str) -> Library:
    """Take attached files and folders away from a project's agents."""
    own = {each.path: each for each in _attached(runtime, runtime.project(project))}
    meant = [path if path in own else os.path.realpath(path) for path in paths]
    if unknown := set(meant) - own.keys():
        raise UserError(f"{min(unknown)} is not attached. `sleeptime file list` shows what is.")
    _change(runtime, remove=[own[path] for path in meant])
    return library(runtime, project)


def _attached(runtime: Runtime, project: str) -> list[Attachment]:
    return [each for each in attachments.attachments(runtime.store) if each.project == project]


def _change(
    runtime: Runtime, add: Iterable[Attachment] = (), remove: Iterable[Attachment] = ()
) -> None:
    with runtime.job(JOB):  # an indexing under way would bring a detached file back
        every = {(a.project, a.path): a for a in (*add, *attachments.attachments(runtime.store))}
        for each in remove:
            every.pop((each.project, each.path), None)
        attachments.set_attachments(runtime.store, every.values())
    runtime.announce(Wakeup.FILES_CHANGED)


@operation("admin")
def library(runtime: Runtime, project: str) -> Library:
    """Bring the index up to date, and list a project's files and those that were passed over."""
    refresh(runtime)
    name, store = runtime.project(project), runtime.store
    attached = _attached(runtime, name)
    every = [*attached, *(each for each in attachments.documents(store) if each.project == name)]
    skipped = [Skipped(each.path, each.problem) for each in every if each.problem]
    return Library([each.path for each in attached], attachments.files(store, name), skipped)


@operation("read", tool="reads")
def files(
    runtime: Runtime, under: Under = "", project: str = "", agent: str = "", user: str = ""
) -> str:
    """List the files that the user attached, and the artifacts."""
    name = admitted(runtime, project)
    opened = attachments.windows(runtime.store, name, viewer(agent, user))
    found = [file for file in attachments.files(runtime.store, name) if file.name.startswith(under)]
    shown = [file_text(f, "open" if identity(f.name) in opened else "closed") for f in found]
    more = len(shown) - 4 * LISTED
    return framed(
        shown[: 4 * LISTED] + ([f"And {more:,} more: narrow `under`."] if more > 0 else [])
    )


@operation("read", tool="repeatable")
def open_(
    runtime: Runtime,
    name: Name,
    line: Annotated[int, Meta(ge=1, le=1 << 30, description="The first line to show.")] = 1,
    project: str = "",
    agent: str = "",
    user: str = "",
) -> str:
    """Show up to 100 lines of an attached file or an artifact, and keep them in your context."""
    store, project, agent = runtime.store, admitted(runtime, project), viewer(agent, user)
    with store.transaction():
        file = _file(runtime, project, name)
        if line > max(file.lines, 1):
            raise UserError(f"{name} has only {file.lines:,} lines.")
        names = {identity(each.name): each.name for each in attachments.files(store, project)}
        others = attachments.windows(store, project, agent).items()
        order = [(identity(name), line), *(w for w in others if names.get(w[0], name) != name)]
        cap = runtime.settings.open_files
        attachments.set_windows(store, project, agent, dict(order[:cap]))
        shown = window_text(Window(file, line, attachments.lines(store, project, name, line)))
    return framed([shown, *(f"Closed {names[key]} to make room." for key, _ in order[cap:])])


@operation("read", tool="repeatable")
def close(runtime: Runtime, name: Name, project: str = "", agent: str = "", user: str = "") -> str:
    """Take an open file out of your context."""
    store, project, agent = runtime.store, admitted(runtime, project), viewer(agent, user)
    with store.transaction():
        opened = attachments.windows(store, project, agent)
        if opened.pop(identity(name), None) is None:
            _file(runtime, project, name)
        attachments.set_windows(store, project, agent, opened)
    return f"{name} is closed."


@operation("write", tool="adds")
def artifact_create(
    runtime: Runtime,
    name: Annotated[str, Meta(description="A new file name, such as plan.md.")],
    text: str,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Create an artifact: a file with versions, which the project's agents open and edit."""
    who = caller(runtime, project, agent, session)
    new = Artifact("", who.project, name)
    new.check()
    if redact(name) != name or unsourced_risk(name):
        raise UserError("That name looks like a secret, an address or an order. Choose another.")
    with runtime.store.transaction():
        if attachments.files(runtime.store, who.project, name):
            raise UserError(f"{name} exists. Choose another name, or change it with artifact_edit.")
        return saved(write(runtime, who, new, "create", lambda _: text))


@operation("write", tool="overwrites")
def artifact_edit(
    runtime: Runtime,
    name: Name,
    old: Old,
    new: str,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
) -> str:
    """Replace some text in an artifact. With an empty `old`, add `new` at the end."""
    who = caller(runtime, project, agent, session)
    with runtime.store.transaction():
        if (found := blocks.labelled(runtime.store, Artifact, who.project, name)) is None:
            _file(runtime, who.project, name)
            raise UserError(f"{name} is the user's file. Only artifacts can be edited.")
        value = found.replaced(old, new) if old else found.appended(new)
        return saved(write(runtime, who, found, "edit", lambda _: value))


def viewer(agent: str, user: str) -> str:
    """Who has a file open. An agent has other files open for each user whom it serves."""
    return f"{agent}\n{user}" if user else agent


def _file(runtime: Runtime, project: str, name: str) -> File:
    """A name is only ever looked up in the index, so it cannot lead anywhere on the disk."""
    for file in attachments.files(runtime.store, project, name):
        return file
    raise UserError(f"No file {name!r} is attached. Give a name as `files` or `grep` shows it.")
