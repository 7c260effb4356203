"""The sleep-time jobs that keep blocks current, through the calls that agents use."""

import time
from contextlib import suppress
from functools import partial

from ...jobs.context import keeper, recent
from ...playbook.block import RECENT, Block, visible
from ...playbook.bullet import Author
from ...playbook.errors import UserError
from ...store import blocks, conversations, sessions
from ...store.sessions import StoredSession, identity
from .. import model
from ..log import log
from ..privacy import excluded, excluded_sessions
from ..reflect import backlog
from ..reflect.reflection import idle_at
from ..runtime import Runtime
from .blocks import Caller, edit

AGENT = "sleeptime"
"""The jobs' name, for opening a block to them that is only for some agents."""
SESSIONS, CHARACTERS = 6, 4000
"""The sessions in one call to the model, and the characters of each."""


def recap(runtime: Runtime) -> None:
    """Write the block of recent work again, in each project that has asked for one."""
    store = runtime.store
    if not any(block.label == RECENT for block in _writable(runtime)):
        return
    with runtime.job("recent work"):
        done, now = conversations.recaps(store), dict[str, int]()
        for block in (block for block in _writable(runtime) if block.label == RECENT):
            latest = _sessions(runtime, block.project or "")[: recent.SESSIONS]
            read = [block.limit, *((each.id, each.events) for each in latest)]
            if done.get(block.id) != identity(f"{read} {block.value}"):
                traces = sessions.traces(store, [(session, 0) for session in latest])
                text, own = recent.recent_work(traces, block.limit)
                who = _caller(block.project or "", latest, Author.BUILTIN)
                block = edit(runtime, who, RECENT, "rethink", lambda _, text=text: text, own)
            now[block.id] = identity(f"{read} {block.value}")
        conversations.set_recaps(store, now)


def update_with_model(runtime: Runtime, *, asked: bool) -> None:
    """Have the model bring each project's own writable blocks up to date. What fails waits."""
    if not model.name(runtime.settings, "reflector"):
        return
    projects = {block.project or "" for block in _writable(runtime) if block.label != RECENT}
    if not projects:
        return
    with suppress(UserError), runtime.job("keep blocks"):  # `status` shows it
        problems = [_update_project(runtime, project, asked) for project in sorted(projects)]
        if problem := next(filter(None, problems), ""):
            raise UserError(problem)


def _update_project(runtime: Runtime, project: str, asked: bool) -> str:
    """Work through a project's sessions, oldest first. Returns what stopped it, if anything did."""
    store = runtime.store
    while True:
        positions, since = conversations.keeper_positions(store), backlog.named_at(runtime)
        shown = {b.label: b for b in _writable(runtime) if b.project == project}
        shown.pop(RECENT, None)
        due = [
            session
            for session in reversed(_sessions(runtime, project))
            if positions.get(session.id, 0) < session.events
            if backlog.agreed(session, since)
            if asked or idle_at(runtime, session) <= time.time()
        ][:SESSIONS]
        if not (due and shown) or project in backlog.private(runtime):
            return ""
        traces = sessions.traces(store, [(each, positions.get(each.id, 0)) for each in due])
        if dialogues := [text for each in traces if (text := keeper.dialogue(each, CHARACTERS))]:
            prompt = keeper.prompt(list(shown.values()), dialogues)
            (reply,) = model.ask(
                runtime, "reflector", [prompt], lambda text: keeper.calls(text) is not None
            )
            if reply.fault:
                return reply.problem
            who = _caller(project, due, Author.MODEL)
            for call in keeper.calls(reply.text) or ():
                try:
                    change = partial(
                        keeper.value_after, call, shown=shown[call.label], dialogues=dialogues
                    )
                    edit(runtime, who, call.label, call.tool.removeprefix("memory_"), change)
                except (UserError, KeyError):
                    log.info("refused a call of the model's on a block")
        conversations.set_keeper_positions(store, {session.id: session.events for session in due})


def _writable(runtime: Runtime) -> list[Block]:
    """The blocks that jobs may write. Not global ones, which would carry text between projects."""
    matcher = excluded(runtime)
    return [
        block
        for block in blocks.every(runtime.store, Block)
        if block.project and not block.read_only and visible([block], AGENT)
        if not matcher.covers(block.project)
    ]


def _sessions(runtime: Runtime, project: str) -> list[StoredSession]:
    found = conversations.owner_sessions(runtime.store, project)
    barred = excluded_sessions(runtime)
    return [session for session in found if session.id not in barred]


def _caller(project: str, read: list[StoredSession], author: Author) -> Caller:
    return Caller(project, AGENT, tuple(session.id for session in read), author)
