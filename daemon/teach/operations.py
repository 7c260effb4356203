"""What the hook calls for the owner's "remember: ..." and "forget: ID". Each returns one line."""

import re
import time
import uuid

from msgspec.structs import replace

from ...client.chat import REMEMBER
from ...jobs.reflect.builtin import statements
from ...playbook.bullet import Bullet, Status
from ...playbook.clip import clip
from ...playbook.errors import UserError
from ...playbook.evidence import Evidence, Reflection
from ...playbook.redact import redact
from ...playbook.trace import Event, Kind, Trace
from ...store import bullets, evidence, sessions
from ...store.sessions import StoredSession
from ..curate.curation import curate
from ..operation import operation
from ..playbook.edit_operations import add, approve, retire
from ..privacy import admitted
from ..runtime import Runtime

MAX_PROMPT = 300
"""Of a longer prompt, only what the Reflector takes for a rule is kept. The rest may be a paste."""


@operation("admin")
def chat_remember(runtime: Runtime, prompt: str, project: str, session: str = "") -> str:
    """Keep the rule in a prompt that starts "remember:", without waiting for the session's log."""
    name, text = admitted(runtime, project), redact(prompt.strip())
    stand_in = StoredSession(f"chat-{uuid.uuid4().hex}", folder=project, project=name, owner=True)
    said = Event(stand_in.id, "", Kind.USER, text, at=time.time())
    rows = [
        replace(row, events=(), sources=(session,) if session else ())
        for row in statements.observe(Trace(stand_in, (replace(said, seq=1),)))
        if row.standing
    ]
    rule = re.sub(rf"\A{REMEMBER}", "", text, flags=re.IGNORECASE)
    if rows:
        kept = _learn(runtime, stand_in, rows)
    elif rule and len(text) <= MAX_PROMPT:  # the Reflector passes over it, so it cannot come twice
        kept = [add(runtime, rule, project)]
    else:
        raise UserError(f'After "remember:", give one rule of at most {MAX_PROMPT} characters.')
    return f'Remembered {" ".join(map(_line, kept))} ("forget: {kept[0].id}" takes it back.)'


@operation("admin")
def chat_forget(runtime: Runtime, id: str, project: str) -> str:
    """Retire a bullet that a project's agents get."""
    bullet = bullets.find(runtime.store, id)
    if bullet.project not in (None, admitted(runtime, project)):
        raise UserError(f"{bullet.id} is another project's. Use `sleeptime retire {bullet.id}`.")
    retire(runtime, bullet.id)
    return f"Retired {_line(bullet)} (`sleeptime approve {bullet.id}` brings it back.)"


def _learn(runtime: Runtime, stand_in: StoredSession, rows: list[Evidence]) -> list[Bullet]:
    """Store what the Reflector will find in the log, so that both lead to one bullet.

    As evidence, the rule also ends an older one that it contradicts, and can be taken back.
    """
    store, lessons = runtime.store, {row.lesson for row in rows}
    with store.transaction():
        sessions.put_sessions(store, [stand_in])
        evidence.add_reflection(store, Reflection(tuple(rows)))
    curate(runtime)
    own = bullets.of_project(store, stand_in.project)
    found = [bullets.find(store, each.id) for each in own if not lessons.isdisjoint(each.lessons)]
    if not found:
        raise UserError("That has been forgotten. To allow it again, see `sleeptime tombstones`.")
    for bullet in found:
        if bullet.status is not Status.ACTIVE:
            approve(runtime, bullet.id)
    return found


def _line(bullet: Bullet) -> str:
    return f"[{bullet.id}] {clip(bullet.content, MAX_PROMPT)}"
