"""`Client`: the playbook for an agent loop of one's own."""

import json
import logging
import os
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, fields, is_dataclass
from pathlib import Path
from typing import Any

from . import places, spool, wire
from .completions import Completions
from .outbox import outbox
from .remote import Remote
from .repository import folder_or_name, locate
from .request import trimmed
from .tokens import tokens

_log = logging.getLogger("sleeptime")


@dataclass(frozen=True)
class Lesson:
    """A bullet of the playbook."""

    id: str
    section: str
    content: str
    status: str
    project: str | None
    helpful: int
    harmful: int


@dataclass(frozen=True)
class Recalled:
    """Lessons for a prompt. It is false when there are none, and prints as its text."""

    text: str = ""
    """Ready to put in a prompt."""
    bullets: tuple[Lesson, ...] = ()
    problem: str = ""
    """Why the daemon gave no answer, if it gave none."""

    def __str__(self) -> str:
        return self.text

    def __bool__(self) -> bool:
        return bool(self.bullets)


class Client:
    """Recalls lessons and records runs, for one project. Threads may share one.

    `project` is a folder or a name. The daemon is this machine's, unless `url` or SLEEPTIME_URL
    names another. `timeout` is how many seconds `recall` and `request` wait for it. `agent` names
    this one, for blocks that only some agents share. `tools` names the tools or groups that its
    model gets. By default none of them writes what another session can read.
    """

    def __init__(
        self,
        project: str | os.PathLike[str] = ".",
        *,
        agent: str = "",
        tools: str | Iterable[str] | None = None,
        url: str = "",
        token: str = "",
        timeout: float = 2.0,
    ) -> None:
        self.project = (
            folder_or_name(project or ".")
            if isinstance(project, str)
            else os.path.realpath(project)
        )
        self.agent = agent
        self._tools = (
            {}
            if tools is None
            else {"tools": tools.split(",") if isinstance(tools, str) else [*tools]}
        )
        self.timeout = timeout
        remote, self._state = Remote.named(url, token), Path(places.state())
        self._outbox = outbox(remote, self._state) if remote.url else None
        self._where: dict[str, str] = {"project": self.project}
        if os.path.isabs(self.project):
            self._where = dict(zip(("cwd", "remote"), locate(self.project), strict=True))
        self._completions = Completions(self.project)
        self._warned = ""
        if self._outbox:
            self._outbox.wake()

    def recall(self, query: str = "", *, budget: int | None = None) -> Recalled:
        """The lessons for a task or an error; with no query, the project's essentials.

        It never raises. With no daemon it logs a warning and returns no lessons, with a `problem`.
        """
        try:
            arguments = {"query": query, "project": self.project, "budget": budget}
            found = self._call("recall", arguments, self.timeout)
            names = [each.name for each in fields(Lesson)]
            lessons = tuple(Lesson(*(each[name] for name in names)) for each in found["bullets"])
            return Recalled(found["text"], lessons)
        except Exception as error:
            return Recalled(problem=self._warn("Going on without lessons", error))

    def record(
        self,
        session: str,
        messages: Iterable[object] = (),
        *,
        task: str = "",
        outcome: float | None = None,
        truth: str = "",
        user: str | int = "",
    ) -> bool:
        """Log a run's OpenAI or Anthropic messages so far. Call it again as the run goes on.

        `user` is the person whom the agent serves.
        It never raises, and needs no daemon. False means that the run could not be written.
        """
        try:
            history = json.loads(json.dumps([*messages], default=_plain), parse_constant=str)
            if not session or not all(isinstance(message, dict) for message in history):
                raise ValueError("A run needs a session id and a list of messages.")
            run: dict[str, object] = {"session_id": str(session), "timestamp": time.time()}
            run |= {"messages": history, "task_id": str(task), "truth": str(truth), **self._where}
            run |= _given(user=user)
            if outcome is not None:
                if not 0 <= float(outcome) <= 1:
                    raise ValueError("An outcome is True, False or a number from 0 to 1.")
                run["outcome"] = float(outcome)
            line = wire.encode(run) + b"\n"
            if self._outbox:
                self._outbox.put(line)
            else:
                spool.put(self._state / "spool", line)
        except Exception as error:
            self._warn("A run was not recorded", error)
            return False
        return True

    def outcome(
        self, session: str, outcome: float, *, truth: str = "", user: str | int = ""
    ) -> bool:
        """Say how a run ended: True, False or a score from 0 to 1. It never raises either."""
        return self.record(session, outcome=outcome, truth=truth, user=user)

    def litellm(self) -> Any:
        """Records every model call: `litellm.callbacks.append(Client().litellm())`."""
        from .callback import Callback

        return Callback(self.project, self._record_call)

    def flush(self, timeout: float = 10.0) -> bool:
        """Wait until a remote daemon has what was recorded. False if some of it still waits."""
        return self._outbox.flush(timeout) if self._outbox else True

    def request(
        self,
        messages: Iterable[object],
        *,
        system: str = "",
        budget: int = 32_000,
        count: Callable[[Any], int] = tokens,
        user: str | int = "",
    ) -> dict[str, Any]:
        """The `messages` and `tools` of a model call: the kernel context, then the latest messages.

        The context gets up to half of the `budget`. `count` gives the tokens of a message or of
        the tools. With no daemon it logs a warning and goes on without the context.
        """
        buffer: list[dict[str, Any]] = json.loads(json.dumps([*messages], default=_plain))
        opening: list[dict[str, Any]] = []
        while buffer and buffer[0].get("role") in ("system", "developer"):
            opening.append(buffer.pop(0))
        opening[:0] = [{"role": "system", "content": system}] if system else []
        room = budget - sum(map(count, opening))
        arguments = {"project": self.project, "agent": self.agent, "budget": max(room // 2, 0)}
        tools: dict[str, Any] = {}
        try:
            context = self._call(
                "context", arguments | self._tools | _given(user=user), self.timeout
            )
            opening += [{"role": "system", "content": context["text"]}] if context["text"] else []
            tools = {"tools": context["tools"]} if context["tools"] else {}
        except (OSError, wire.RefusedError) as error:
            self._warn("Going on without the kernel context", error)
        room = budget - sum(map(count, [*opening, *tools.values()]))
        return {"messages": opening + trimmed(buffer, room, count), **tools}

    def tools(self) -> list[dict[str, Any]]:
        """The tools that a model may call, in function-calling form. `use` runs them."""
        return self.call("tools", **self._tools)

    def use(
        self,
        tool: str,
        arguments: str | dict[str, Any],
        *,
        session: str = "",
        user: str | int = "",
        history: str = "",
    ) -> str:
        """Run a model's call of one of the `tools`, and return the text to answer it with.

        A search covers the `session`, and the other runs of its `user`. With `history="all"` it
        covers everyone's.
        """
        try:
            given = json.loads(arguments or "{}") if isinstance(arguments, str) else arguments
            call = {"tool": tool, "arguments": given, "project": self.project}
            call |= _given(session=session, agent=self.agent, user=user, history=history)
            return self.call("use", **call, **self._tools)
        except (ValueError, OSError, wire.RefusedError) as error:
            return f"Error: {error}"

    def call(self, operation: str, /, **arguments: Any) -> Any:
        """Perform any operation. This raises `RefusedError`, or `OSError` with no daemon."""
        return self._call(operation, arguments, max(self.timeout, 60))

    def _record_call(self, kwargs: dict[str, Any]) -> None:
        try:
            session, task, user, messages = self._completions.run(kwargs)
            if messages:
                self.record(session, messages, task=task, user=user)
        except Exception as error:
            self._warn("A model call was not recorded", error)

    def _call(self, operation: str, arguments: dict[str, Any], timeout: float) -> Any:
        call = self._outbox.remote.call if self._outbox else wire.call
        return call(operation, arguments, timeout)

    def _warn(self, consequence: str, error: Exception) -> str:
        problem = str(error) or type(error).__name__
        if problem != self._warned:
            _log.warning("%s: %s", consequence, problem)
        self._warned = problem
        return problem


def _given(**values: object) -> dict[str, Any]:
    """The values that are set, as text. A daemon of an earlier release refuses the rest."""
    return {name: str(value) for name, value in values.items() if value not in (None, "")}


def _plain(value: Any) -> object:
    """An SDK's message or content block as JSON."""
    if hasattr(value, "model_dump"):
        return value.model_dump(exclude_none=True)
    if hasattr(value, "keys"):
        return dict(value)
    return asdict(value) if is_dataclass(value) and not isinstance(value, type) else str(value)
