"""What a chat log says about a run, apart from its messages: task, user, outcome and truth."""

from ...playbook.trace import Session, user_key
from ..adapter import Record
from ..fields import digest, encoded, first, listed, mapping, mappings, string

LONG_PROMPT = 200
"""Characters. Two runs that open with the same prompt of this length are trials of one task."""


def named(record: Record) -> str:
    """The session's id, if the log gives one."""
    names = ("session_id", "sessionId", "conversation_id", "thread_id", "run_id", "episode_id")
    return string(first(record, *names) or first(mapping(record.get("metadata")), *names))


def user(record: Record) -> str:
    """The id of the person whom the agent served, if the log gives one."""
    names = ("user_id", "userId", "user")
    return string(first(record, *names)) or string(first(mapping(record.get("metadata")), *names))


def task_id(record: Record) -> str:
    """The task's id within its benchmark."""
    return string(first(record, "task_id", "instance_id"))


def outcome(record: Record) -> float | None:
    """The run's result from 0 to 1. On a message, `success` is about a call and is not read."""
    names = (
        ("outcome", "reward") if "role" in record else ("outcome", "reward", "resolved", "success")
    )
    value = first(record, *names)
    if value is None:
        value = mapping(record.get("reward_info")).get("reward")
    if isinstance(value, str):
        value = {"success": 1, "passed": 1, "failure": 0, "failed": 0}.get(value.lower())
    return float(min(1, max(0, value))) if isinstance(value, int | float) else None


def describe(session: str, record: Record, system: str = "", prompt: str = "") -> Session:
    """The session, given a hash of its system prompt and the text of its first prompt."""
    info = mapping(record.get("info"))
    expected = mapping(info.get("task"))
    project = string(record.get("project"))
    task = task_id(record)
    if not task:
        task = f"prompt:{digest(prompt)}" if len(prompt) >= LONG_PROMPT else ""
    elif "__" not in task:  # owner__repository-123 is the same task in every benchmark
        benchmark = string(first(record, "benchmark", "dataset", "domain"))
        wording = expected.get("instruction")
        scope = benchmark or (digest(wording)[:8] if wording else project or system[:8])
        task = f"{scope}:{task}" if scope else task
    actions = [
        f"{string(action.get('name'))} {encoded(action.get('kwargs'))}"
        for action in mappings(expected.get("actions"))
    ]
    actions += [f"says {encoded(output)}" for output in listed(expected.get("outputs"))]
    return Session(
        session,
        agent="chat",
        folder=string(record.get("cwd")),
        remote=string(record.get("remote")),
        task=task,
        outcome=outcome(record),
        truth=encoded(first(record, "truth", "ground_truth")) or "\n".join(actions),
        project=project,
        user=user_key(user(record)),
    )
