"""What agents may say about the playbook. None of it is the user's word."""

import time
from typing import Annotated, Literal

from msgspec import Meta, Struct

from ...playbook.bullet import Author, Status
from ...playbook.errors import UserError
from ...playbook.evidence import Evidence, Reflection, Verdict, Vote, lesson_key
from ...playbook.redact import redact
from ...playbook.risk import unsourced_risk
from ...playbook.signature import signatures
from ...store import bullets, evidence, sessions
from ...store.sessions import StoredSession, identity
from .. import projects, token_limits
from ..curate import curation
from ..ingest import spool
from ..ingest.session_ids import stored_session
from ..operation import operation
from ..privacy import admitted
from ..publish.publishing import publish
from ..runtime import Runtime
from ..schemas import SessionId


class Counted(Struct, frozen=True):
    """A bullet's counters after a vote."""

    id: str
    helpful: int
    harmful: int


class Proposed(Struct, frozen=True):
    """What became of a proposal."""

    id: str
    status: Status
    reason: str


@operation("write", tool="repeatable")
def feedback(
    runtime: Runtime,
    id: Annotated[str, Meta(description="The lesson's id, such as st-00012.")],
    verdict: Literal["helpful", "harmful"],
    why: Annotated[str, Meta(max_length=1000, description="What happened, in a sentence.")] = "",
    project: str = "",
    session: SessionId = "",
) -> Counted:
    """Report that a lesson you followed helped, or proved wrong. A session counts once."""
    store, voter = runtime.store, _voter(runtime, project, session)
    with store.transaction():
        bullet = bullets.find(store, id)
        if project and bullet.project not in (None, admitted(runtime, project)):
            raise UserError(f"{id} is not a lesson of this project.")
        if bullet.project is None:
            token_limits.require_every_project("vote on a global lesson")
        if bullet.status not in (Status.ACTIVE, Status.CANDIDATE):
            raise UserError(f"{bullet.id} is not given to agents, so it takes no votes.")
        vote = Vote(bullet.id, voter, Verdict(verdict), Author.AGENT, redact(why), at=time.time())
        evidence.add_reflection(store, Reflection(votes=(vote,)))
        bullet = bullets.find(store, bullet.id)
    publish(runtime)
    return Counted(bullet.id, bullet.helpful, bullet.harmful)


@operation("write", tool="repeatable")
def propose(
    runtime: Runtime,
    text: Annotated[str, Meta(max_length=1000, description="The advice, with its specifics.")],
    error: Annotated[str, Meta(max_length=4000, description="The error it answers, as is.")] = "",
    section: Literal["commands", "pitfalls", "strategies"] = "strategies",
    project: str = "",
    session: SessionId = "",
) -> Proposed:
    """Suggest a lesson that would have saved you time here. It waits for the user's approval."""
    content, error, store = redact(text.strip()), redact(error), runtime.store
    if not content or not project:
        raise UserError("A proposal needs a `text` and a `project`.")
    name = admitted(runtime, project)
    # Anyone can make up session ids, so all of a project's proposals count as one session.
    # The session that was named is kept for `forget` alone.
    proposals = StoredSession(
        f"proposals-{lesson_key(name)}", project=name, origin=str(identity(name))
    )
    row = Evidence(
        lesson_key(name, "agent", content),
        proposals.id,
        events=(),
        author=Author.AGENT,
        kind="suggested",
        section=section,
        content=content,
        quote=error,
        triggers=signatures(error),
        held=unsourced_risk(content) or "an agent proposed it",
        sources=(session,) if session else (),
        at=time.time(),
    )
    with store.transaction():
        if not bullets.saying(store, name, content):
            sessions.put_sessions(store, [proposals])
            evidence.add_reflection(store, Reflection((row,)))
    curation.curate(runtime)
    if bullet := bullets.saying(store, name, content):
        return Proposed(bullet.id, bullet.status, bullet.reason)
    raise UserError("The user has ruled this lesson out, so it was not kept.")


def _voter(runtime: Runtime, project: str, session: str) -> str:
    """Whose vote it is. Those with no session, or a remote one that has no log, share one a day."""
    if session and projects.remote_caller.get():
        spool.drain(runtime)
        if project:
            logged = stored_session(runtime, runtime.project(project), session)
        else:
            logged = sessions.sessions(runtime.store, [session]).get(session)
        session = logged.id if logged else ""
    return session or time.strftime("agents-%Y-%m-%d", time.gmtime())
