"""The operations that a model may call, for MCP and for any agent loop."""

from typing import Any

import msgspec

from ...playbook.errors import UserError
from ...playbook.trace import user_key
from ..ingest import spool
from ..ingest.session_ids import stored_session
from ..operation import operation
from ..privacy import admitted
from ..runtime import Runtime
from ..schemas import History, SessionId, function_of
from .sets import chosen


@operation("read", self_limiting=True)
def tools(runtime: Runtime, tools: tuple[str, ...] | None = None) -> list[dict[str, Any]]:
    """Some tools or groups of them, in function-calling form."""
    return [{"type": "function", "function": function_of(*each)} for each in chosen(tools).items()]


@operation("read")
def use(
    runtime: Runtime,
    tool: str,
    arguments: dict[str, Any],
    project: str = "",
    session: SessionId = "",
    agent: str = "",
    user: str = "",
    history: History = "own",
    tools: tuple[str, ...] | None = None,
) -> str:
    """Run a model's call of one of `tools`, and return the text to answer it with.

    It takes the access that the tool takes. All but `tool` and `arguments` are the caller's to say,
    whatever the model put in its arguments.
    """
    offered = chosen(tools)
    if tool not in offered:
        raise UserError(
            f"There is no tool {tool!r} here. The tools are {', '.join(offered)}. The program's "
            "`tools` option chooses them."
        )
    if offered[tool].access == "write":
        session = _writer(runtime, project, session, user)
    own = {"project": project, "session": session, "agent": agent, "user": user, "history": history}
    takes = offered[tool].arguments.__struct_fields__
    given = {name: value for name, value in arguments.items() if value is not None}
    result = offered[tool](runtime, given | {k: v for k, v in own.items() if k in takes})
    text = getattr(result, "text", result)
    return (text or "Nothing.") if isinstance(text, str) else msgspec.json.encode(result).decode()


def _writer(runtime: Runtime, project: str, session: str, user: str) -> str:
    """The session that `forget` will find a write by. A user's is recorded, in case no run is."""
    name = admitted(runtime, project)
    if user:
        session = session or f"user-{user_key(user)}"
        spool.receive_runs(runtime, [spool.Run(session, project=name, user=user)])
    if not session:
        return ""
    spool.drain(runtime)
    found = stored_session(runtime, name, session, user)
    return found.id if found else session
