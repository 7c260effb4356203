"""Making what an adapter yields fit to store: no secrets, bounded size, valid UTF-8."""

import json
from itertools import islice
from typing import Any, cast

from msgspec.structs import asdict

from ...playbook.bullet import ID
from ...playbook.clip import clip
from ...playbook.redact import MARK, is_bare_key, redact
from ...playbook.trace import Ending, Event, Kind, Session

LONG = 4000
"""For what lessons are made of: commands and errors."""
MEDIUM = 2000
SHORT = 1000
BRIEF = 8000
"""For what a run is judged by: its system prompt, and the ground truth."""

_MARGIN = 2048
_PRUNINGS = ((SHORT, 100), (300, 30), (300, 10), (300, 3))
"""Ever tighter limits on the strings and the lists in a call's arguments."""
_MAX_CITED = 100


def scrub_event(event: Event, at: float) -> Event:
    """The event as it may be stored."""
    text = _valid(event.text)
    if event.kind is Kind.RESULT and is_bare_key(text):
        text = MARK
    elif event.kind is Kind.RESULT:
        text = _shorten(text, LONG if event.ending is Ending.FAILED else MEDIUM)
    elif event.kind is Kind.CALL and not event.shell:
        text = _arguments(text)
    elif event.kind is Kind.AGENT:
        text = _reply(text)
    elif event.kind is Kind.INJECTED:
        text = _shorten(text, BRIEF if event.tool == "system" else SHORT)
    elif event.kind is Kind.USER:  # a harness puts its rules in the middle of a long prompt
        text = _shorten(text, BRIEF)
    elif event.kind is not Kind.DELIVERY:
        text = _shorten(text, LONG)
    return Event(
        _valid(event.session),
        _valid(event.key),
        event.kind,
        text,
        _valid(event.tool),
        event.shell,
        _valid(event.call),
        event.ending,
        event.exit_code,
        at,
        folder=_valid(event.folder),
    )


def scrub_session(session: Session) -> dict[str, Any]:
    """The session's fields that hold news, as they may be stored."""
    news = {
        name: _valid(value) if isinstance(value, str) else value
        for name, value in asdict(session).items()
        if value or (name == "outcome" and value is not None)
    }
    for name in news.keys() & {"truth", "remote", "task"}:
        news[name] = _shorten(news[name], BRIEF)
    return news


def _valid(text: str) -> str:
    """JSON inside a string is decoded by the adapter, and can bring lone surrogates back."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _shorten(text: str, limit: int) -> str:
    """Redact, then clip. The middle of a long text is searched only if its ends hold a secret."""
    if len(text) > limit + 2 * _MARGIN:
        ends = clip(text, limit + 2 * _MARGIN)
        if redact(ends) == ends:
            return clip(text, limit)
    return clip(redact(text), limit)


def _reply(text: str) -> str:
    """The bullets that an agent cites are its votes, wherever in the reply they stand."""
    short = _shorten(text, SHORT)
    if len(text) <= SHORT or "st-" not in text:
        return short
    cited = list(dict.fromkeys(ID.findall(text)))
    # A cut through st-123456 would leave another bullet's id.
    short = ID.sub(lambda found: found[0] if found[0] in cited else "", short)
    lost = [each for each in cited[:_MAX_CITED] if each not in ID.findall(short)]
    return " ".join([short, *(f"[{each}]" for each in lost)])


def _arguments(text: str) -> str:
    if len(text) <= SHORT:
        return redact(text)
    try:
        arguments, short = json.loads(text), text
        for limits in _PRUNINGS:
            pruned = _prune(arguments, *limits)
            short = json.dumps(pruned, ensure_ascii=False, separators=(",", ":"))
            if len(short) <= BRIEF:
                break
    except (ValueError, RecursionError):  # some tools take raw text, such as a patch
        return _shorten(text, LONG)
    return redact(_valid(short))


def _prune(value: Any, length: int, items: int) -> Any:
    if isinstance(value, str):
        return _shorten(value, length) if len(value) > length else value
    if isinstance(value, list):
        return [_prune(item, length, items) for item in cast(list[Any], value)[:items]]
    if isinstance(value, dict):
        pairs = islice(cast(dict[str, Any], value).items(), 10 * items)
        return {_prune(name, length, items): _prune(item, length, items) for name, item in pairs}
    return value
