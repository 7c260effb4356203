"""Plain chat messages, a message or a run to a record: benchmarks and home-made agents."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from ...playbook.render import split_delivery
from ...playbook.trace import Event, Kind, Session
from ..adapter import Adapter, Log, Record
from ..entry import Entry
from ..fields import digest, first, is_random, mapping, mappings, moment, remember, string, text_of
from ..tailer.progress import UNKNOWN_ROLES
from . import fenced, runs
from .messages import add_message, content_of, role_of, unknown_role

HISTORIES = (
    "messages",
    "traj",
    "history",
    "trajectory",
    "conversation",
    "conversations",
    "input",
    "contents",
)
COLLECTIONS = ("simulations", "runs", "results", "sessions", "conversations", "episodes")
TIMES = ("timestamp", "created_at", "time", "ts", "start_time", "startTime")
TRIAL = ("task_id", "instance_id", "trial", "attempt", "seed", "epoch", "project", "cwd")


def sniff(record: Record) -> bool:
    """A message, a run, a collection of runs, or an outcome."""
    message = _message(record)
    said = any(name in message for name in ("content", "parts", "tool_calls", "call_id", "text"))
    judged = runs.named(record) and "outcome" in record
    return bool(said or judged or _history(record) or any(map(_history, _collection(record))))


def parse(record: Record, log: Log) -> Iterator[Session | Event]:
    """The sessions and events of a run, a collection of runs, a message or a late outcome."""
    _count_unknown(record, log)
    if history := _history(record):
        yield from _run(record, history, log)
    elif message := _message(record):
        yield from _line(record, message, log)
    elif collection := _collection(record):
        domain = mapping(mapping(record.get("info")).get("environment_info")).get("domain_name")
        for run in collection:
            if history := _history(run):
                yield from _run({"domain": domain} | run, history, log)
    elif session := runs.named(record) or log.state.get("lines", {}).get("", {}).get("id"):
        about = runs.describe(session, record)
        if about != Session(session, "chat"):
            yield about


def _count_unknown(record: Record, log: Log) -> None:
    """Keep a tally of the messages that are left out for their role, for `status` to report."""
    found = [record]
    for run in () if _message(record) else (record, *_collection(record)):
        request = run | mapping(run.get("request"))
        found += [each for name in HISTORIES for each in mappings(request.get(name))]
    for each in found:
        role = "" if _message(each) else unknown_role(_message(each, unknown_role))
        # A run may have a role of its own, such as "planner".
        if role and not _history(each):
            # Anything longer than a name may be the log's text, which the state never holds.
            name = role if re.fullmatch(r"[A-Za-z_ .:-]{1,20}", role) else "…"
            count, earliest = log.state.get(UNKNOWN_ROLES, (0, name))
            log.state[UNKNOWN_ROLES] = (count + 1, earliest)


def _message(record: Record, role: Callable[[Record], str] = role_of) -> Record:
    for message in (mapping(record.get("message")), mapping(record.get("data")), record):
        if role(message):
            return message
    return {}


def _collection(record: Record) -> list[Record]:
    return mappings(first(record, *COLLECTIONS))


def _history(record: Record) -> list[Record]:
    """A run's messages, with the system prompt and the reply of a logged model call."""
    if role_of(record):
        return []
    request = record | mapping(record.get("request"))
    for name in HISTORIES:
        if history := [found for each in mappings(request.get(name)) if (found := _message(each))]:
            break
    else:
        return []
    if system := first(request, "system", "instructions", "system_prompt"):
        history.insert(0, {"role": "system", "content": system})
    response = record.get("response")
    if isinstance(response, str):
        response = {"role": "assistant", "content": response}
    replies = mappings(first(mapping(response), "choices"))[:1]
    replies = replies or mappings(first(mapping(response) or record, "output") or response)
    return history + [found for each in replies if (found := _message(each))]


def _read(message: Record) -> tuple[list[Event], str]:
    """A message's events, and a hash that is the same however the message is written again."""
    entry = Entry("", "")
    add_message(entry, message)
    said = [(e.kind, e.text, e.tool, e.call) for e in entry.events if e.kind is not Kind.DELIVERY]
    return entry.events, digest(said) if said else ""


def _rules(message: Record) -> str:
    """The text of a system prompt without our bullets, or nothing for any other message."""
    if role_of(message) != "system":
        return ""
    return split_delivery(text_of(content_of(message)))[1].strip()


def _opening(rules: str) -> str:
    """A hash of how a system prompt opens. Its end tends to hold the date."""
    return rules and digest(rules[:80])


def _briefing(session: str, rules: str, at: float | None) -> list[Event]:
    """The system prompt, once a session. It holds the rules that a run is judged by."""
    key = digest(session, "system")
    return [Event(session, key, Kind.INJECTED, rules, tool="system", at=at)] if rules else []


def _run(record: Record, history: list[Record], log: Log) -> Iterator[Session | Event]:
    read = [_read(message) for message in history]
    session = runs.named(record) or _identify(record, history, [mark for _, mark in read], log)
    if not session:
        return
    rules, at = _rules(history[0]), moment(first(record, *TIMES))
    prompt = next((e.text for events, _ in read for e in events if e.kind is Kind.USER), "")
    yield runs.describe(session, record, _opening(rules), prompt)
    yield from _briefing(session, rules, at)

    texts = [text_of(content_of(message)) for message in history]
    state: dict[str, Any] = {
        "fenced": "mini_version" in mapping(record.get("info"))
        or any(text.startswith(fenced.OBSERVATION) for text in texts)
    }
    seen: Counter[tuple[str, str]] = Counter()
    before = ""
    for message, (events, mark), answer in zip(history, read, [*texts[1:], ""], strict=True):
        # A key rests on a message and the one before, not on its place in the list,
        # because agents drop old turns from the history that they log with each call.
        pair = (mark, "" if any(is_random(event.call) for event in events) else before)
        seen[pair] += 1
        before, time = mark or before, moment(first(message, *TIMES))
        entry = Entry(session, digest(session, pair, seen[pair], time), time or at)
        yield from _keyed(message, events, entry, state, answer)


def _identify(record: Record, history: list[Record], marks: list[str], log: Log) -> str:
    """Name a run that has no id, so that a copy or a longer version gets the same name.

    A run that has no reply yet gets none, since trials of one task are alike until then.
    """
    replied = next((n for n, each in enumerate(history, 1) if role_of(each) == "assistant"), 0)
    if not replied:
        return ""
    trial = [record.get(name) for name in TRIAL]
    label = runs.task_id(record) or string(record.get("id"))[:40] or "chat"
    if runs.task_id(record) and runs.outcome(record) is not None:  # a benchmark's finished trial
        return f"{label}-{digest(trial, record.get('id'), marks, history[replied - 1])[:12]}"

    opening = digest(trial, [mark for mark in marks[:replied] if mark])
    marks = [mark for mark in marks if mark]
    tips: dict[str, Any] = log.state.setdefault("tips", {})
    stamp = digest(record.get("id"), first(record, *TIMES), history[replied - 1])[:8]
    session, length, tip, old_stamp = tips.get(opening, ("", 0, "", ""))
    goes_on = tip == digest(marks[:length]) and (len(marks) > length or stamp == old_stamp)
    if not goes_on:
        session = f"{label}-{digest(opening, stamp, session)[:12]}"
    remember(tips, opening, [session, len(marks), digest(marks), stamp])
    return session


def _line(record: Record, message: Record, log: Log) -> Iterator[Session | Event]:
    name, role = runs.named(record), role_of(message)
    lines: dict[str, Any] = log.state.setdefault("lines", {})
    # A session pushed out of the table resumes with a chain of its own, never an earlier one.
    log.state["count"] = count = log.state.get("count", 0) + 1
    state: dict[str, Any] = lines.get(name) or {"id": name, "chain": name}
    if name not in lines and len(lines) >= 256:
        state["chain"] = digest(name, count)
    remember(lines, name, state, limit=256)

    events, mark = _read(message)
    at = moment(first(record, *TIMES) or first(message, *TIMES))
    rules, task = _rules(message), runs.task_id(record)
    opens = {"system": _opening(rules), "task": task and digest(task)}
    again = rules and opens["system"] == state.get("system")
    if not name and (again or (task and opens["task"] != state.get("task"))):
        state |= {"id": "", "prompted": False, "replied": False}  # the file's next run
    state["system"] = state.get("system") or opens["system"]
    state["task"] = opens["task"] or state.get("task")
    state["fenced"] = state.get("fenced") or fenced.announced(rules)
    if role == "system" and not state["id"] and not at:  # too little to name a session by
        state["told"] = [event.text for event in events]
        return
    state["chain"] = digest(state["chain"], mark, at, record.get("id"), task)
    if not state["id"]:
        # With no id and no time, only the path tells apart two runs that open alike.
        state["id"] = f"chat-{digest(state['chain'], rules, at or str(log.path))[:12]}"
    prompt = next((event.text for event in events if event.kind is Kind.USER), "")
    yield runs.describe(
        state["id"], record, state["system"], "" if state.get("prompted") else prompt
    )
    state["prompted"] = bool(state.get("prompted") or prompt or task)
    yield from _briefing(state["id"], rules, at)
    told = [Event("", "", Kind.DELIVERY, ids) for ids in state.pop("told", [])]
    yield from _keyed(message, told + events, Entry(state["id"], state["chain"], at), state, None)


def _keyed(
    message: Record, events: list[Event], entry: Entry, state: dict[str, Any], answer: str | None
) -> Iterator[Event]:
    """Give a message's events their session and keys, and unmask a harness posing as the user."""
    said = [event for event in events if event.kind is not Kind.DELIVERY]
    kinds = [event.kind for event in said]
    for event in events:
        if event.kind is Kind.DELIVERY:
            scope = entry.session if kinds == [] else entry.key
            key = digest(scope, event.text)
            yield replace(event, session=entry.session, key=key, at=entry.at)
    if state.get("fenced") and kinds == [Kind.AGENT]:
        state["submitted"] = fenced.add_reply(entry, said[0].text, answer)
    elif state.get("fenced") and kinds == [Kind.USER] and state.get("replied"):
        fenced.add_answer(entry, said[0].text, submitted=state.get("submitted", False))
    else:
        for n, event in enumerate(said):
            yield replace(event, session=entry.session, key=f"{entry.key}#{n}", at=entry.at)
    yield from entry.events
    if role_of(message) == "assistant":
        state["replied"] = True


adapter = Adapter("chat", sniff, parse, fallback=True)
