"""The sleep-time jobs that keep blocks current, through the calls that agents use."""

import time
from contextlib import suppress
from functools import partial
from itertools import groupby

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
SESSIONS, TALK = 6, 4000
"""The sessions in one call to the model, and the characters of each."""


def recap(runtime: Runtime) -> None:
    """Write the block of recent work again, in each project that has asked for one."""
    store = runtime.store
    if not any(block.label == RECENT for block in _open(runtime)):
        return
    with runtime.job("recent work"):
        done, now = conversations.recaps(store), dict[str, int]()
        for block in (block for block in _open(runtime) if block.label == RECENT):
            latest = _sessions(runtime, block)[: recent.SESSIONS]
            read = [block.limit, *((each.id, each.events) for each in latest)]
            if done.get(block.id) != identity(f"{read} {block.value}"):
                traces = sessions.traces(store, [(session, 0) for session in latest])
                text, own = recent.recent_work(traces, block.limit)
                who = _caller(block, latest, Author.BUILTIN)
                block = edit(runtime, who, RECENT, "rethink", lambda _, text=text: text, own)
            now[block.id] = identity(f"{read} {block.value}")
        conversations.set_recaps(store, now)


def update_with_model(runtime: Runtime, *, asked: bool) -> None:
    """Have the model bring each project's own writable blocks up to date. What fails waits."""
    if not model.name(runtime.settings, "reflector"):
        return
    wanted = [block for block in _open(runtime) if block.label != RECENT]
    kept = [next(group) for _, group in groupby(wanted, lambda block: block.project)]
    if not kept:
        return
    with suppress(UserError), runtime.job("keep blocks"):  # `status` shows it
        problems = [_update_project(runtime, block, asked) for block in kept]
        if problem := max(problems):
            raise UserError(problem)


def _update_project(runtime: Runtime, first: Block, asked: bool) -> str:
    """Work through a project's sessions, oldest first. Returns what stopped it, if anything did."""
    store = runtime.store
    while True:
        marks, since = conversations.noted(store), backlog.named_at(runtime)
        shown = {b.label: b for b in _open(runtime) if b.project == first.project}
        shown.pop(RECENT, None)
        due = [
            session
            for session in reversed(_sessions(runtime, first))
            if marks.get(session.id, 0) < session.events
            if backlog.agreed(session, since)
            if asked or idle_at(runtime, session) <= time.time()
        ][:SESSIONS]
        if not (due and shown) or first.project in backlog.private(runtime):
            return ""
        traces = sessions.traces(store, [(each, marks.get(each.id, 0)) for each in due])
        if talks := [talk for trace in traces if (talk := keeper.talk(trace, TALK))]:
            prompt = keeper.prompt(list(shown.values()), talks)
            (reply,) = model.ask(
                runtime, "reflector", [prompt], lambda text: keeper.calls(text) is not None
            )
            if reply.fault:
                return reply.problem
            who = _caller(first, due, Author.MODEL)
            for call in keeper.calls(reply.text) or ():
                try:
                    change = partial(keeper.value_after, call, shown=shown[call.label], talks=talks)
                    edit(runtime, who, call.label, call.tool.removeprefix("memory_"), change)
                except (UserError, KeyError):
                    log.info("refused a call of the model's on a block")
        conversations.note(store, {session.id: session.events for session in due})


def _open(runtime: Runtime) -> list[Block]:
    """The blocks that jobs may write. Not global ones, which would carry text between projects."""
    matcher = excluded(runtime)
    return [
        block
        for block in blocks.every(runtime.store, Block)
        if block.project and not block.read_only and visible([block], AGENT)
        if not matcher.covers(block.project)
    ]


def _sessions(runtime: Runtime, block: Block) -> list[StoredSession]:
    found = conversations.owners(runtime.store, block.project or "")
    barred = excluded_sessions(runtime)
    return [session for session in found if session.id not in barred]


def _caller(block: Block, read: list[StoredSession], author: Author) -> Caller:
    return Caller(block.project or "", AGENT, tuple(session.id for session in read), author)
