"""Trajectories in the Agent Trajectory Interchange Format, as Harbor writes them."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from ...playbook.trace import Event, Kind, Session
from ..adapter import Adapter, Log, Record
from ..entry import Entry
from ..fields import digest, first, mapping, mappings, moment, string, text_of
from . import runs
from .results import add_result

CONTINUATION = re.compile(r"(.+)-cont-\d+")


def sniff(record: Record) -> bool:
    """A trajectory, or an object that holds some by name."""
    return bool(_trajectories(record))


def _trajectories(record: Record) -> list[Record]:
    found = mappings([record, *record.values()])
    return [each for each in found if string(each.get("schema_version")).startswith("ATIF")]


def parse(record: Record, log: Log) -> Iterator[Session | Event]:
    """The sessions and events of a trajectory and of the subagents embedded in it."""
    for trajectory in _trajectories(record):
        yield from _trajectory(trajectory, log.path, parent="")


def _trajectory(trajectory: Record, path: Path, parent: str) -> Iterator[Session | Event]:
    steps = [
        step for step in mappings(trajectory.get("steps")) if not step.get("is_copied_context")
    ]
    names = [parent or trajectory.get("session_id"), trajectory.get("trajectory_id")]
    if parent and not names[1]:
        names[1] = trajectory.get("session_id") or digest(steps[:1])
    session = "-".join(filter(None, map(string, names))) or f"atif-{digest(steps[:3])[:12]}"
    prompt = next((text_of(s.get("message")) for s in steps if s.get("source") == "user"), "")
    about = runs.describe(session, mapping(trajectory.get("extra")), prompt=prompt)
    continued = CONTINUATION.fullmatch(session)
    yield replace(
        about,
        agent=string(mapping(trajectory.get("agent")).get("name")) or "atif",
        parent=parent or (continued[1] if continued else ""),
        outcome=about.outcome if parent or about.outcome is not None else _reward(path),
    )
    key = session
    for step in steps:
        key = digest(key, *(step.get(name) for name in ("timestamp", "message", "tool_calls")))
        entry = Entry(session, key, moment(step.get("timestamp")))
        text = text_of(step.get("message"))
        if step.get("source") == "user":
            entry.say(Kind.INJECTED if parent else Kind.USER, text)
        elif step.get("source") == "agent":
            entry.say(Kind.AGENT, text)
            _actions(step, entry)
        else:
            entry.told(text)
        yield from entry.events
        for result in _results(step):
            for child in mappings(result.get("subagent_trajectory_ref")):
                file = Path(string(child.get("trajectory_path"))).name
                if file and (path.parent / file).exists() and string(child.get("session_id")):
                    yield Session(string(child["session_id"]), parent=session)
    for child in mappings(trajectory.get("subagent_trajectories")):
        yield from _trajectory(child, path, parent=session)


def _results(step: Record) -> list[Record]:
    return mappings(mapping(step.get("observation")).get("results"))


def _actions(step: Record, entry: Entry) -> None:
    calls: list[str] = []
    for number, call in enumerate(mappings(step.get("tool_calls"))):
        calls.append(string(call.get("tool_call_id")) or f"{entry.key}/{number}")
        entry.call(calls[-1], string(call.get("function_name")), call.get("arguments"))
    results = _results(step)
    # A terminal shows one screen after a batch of commands. It goes to the last of them.
    in_order = iter(calls[-len(results) :])
    for result in results:
        unnamed, content = next(in_order, ""), first(result, "content")
        if call := string(result.get("source_call_id")) or unnamed:
            add_result(entry, call, content, mapping(result.get("extra")) | result)
        elif text_of(content).startswith("Previous response had parsing errors"):
            entry.say(Kind.REFUSAL, text_of(content))
        else:
            entry.say(Kind.INJECTED, text_of(content))


def _reward(path: Path) -> float | None:
    """Harbor keeps <trial>/agent/trajectory.json apart from its reward, and prefers the JSON."""
    if path.parent.name != "agent":
        return None
    for name in ("reward.json", "reward.txt"):
        with suppress(OSError, ValueError):
            reward = json.loads((path.parent.parent / "verifier" / name).read_bytes())
            rewards = mapping(reward) or {"reward": reward}
            # Of several measures, none is the task's result unless it is called so.
            only = next(iter(rewards.values())) if len(rewards) == 1 else None
            return runs.outcome({"reward": rewards.get("reward", only)})
    return None


adapter = Adapter("atif", sniff, parse)
