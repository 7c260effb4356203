"""Batches: the digests of related sessions in one prompt, with nothing said twice."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from string import ascii_uppercase

from msgspec import Struct
from msgspec.structs import replace

from ....playbook.bullet import Bullet, Status
from ....playbook.trace import Ending, Kind, Trace
from ...model.grounding import terms
from ..builtin.statements import typed
from .cases import date
from .digest import BRIEFING, Pick, excerpt, failure

MOST_SESSIONS = len(ascii_uppercase)
MOST_BULLETS = 8
"""Of those delivered to a session. More would make its cost grow with the playbook."""
PLAYBOOK_SHARE = 10
"""The nearest bullets take at most one part in this many of a prompt."""
NOTE = 750
"""The width of another case under a failure: enough for its call, its error and its retry."""

_REFERENCE = re.compile(r": (?:like|same as) ([A-Z]\d+)$", re.MULTILINE)
_FENCED = re.compile(r"```.*?```", re.DOTALL)


class Part(Struct, frozen=True):
    """A session, or a stretch of a long one, as a prompt shows it."""

    letter: str
    trace: Trace
    upto: int
    """The last event that it covers."""
    picks: tuple[Pick, ...]
    bullets: tuple[Bullet, ...]
    lines: tuple[str, ...]
    """Its heading, and then one for each pick."""


class Batch(Struct, frozen=True):
    """The sessions of one prompt. They belong to one project."""

    parts: tuple[Part, ...]
    near: tuple[Bullet, ...] = ()
    """What the playbook already says on their subjects."""

    def text(self) -> str:
        """The nearest bullets and the digests."""
        known = ["\n".join(["## Playbook", *map(_known, self.near)])] if self.near else []
        return "\n\n".join([*known, *("\n".join(part.lines) for part in self.parts)])

    def only(self, ids: Iterable[str]) -> str:
        """Some events, with those that they refer to, under their sessions' headings."""
        lines = {line.partition(" ")[0]: line for p in self.parts for line in p.lines[1:]}
        wanted = lines.keys() & set(ids)
        wanted |= {id for each in wanted for id in _REFERENCE.findall(lines[each])}
        return "\n\n".join(
            "\n".join([part.lines[0], *own])
            for part in self.parts
            if (own := [line for line in part.lines[1:] if line.partition(" ")[0] in wanted])
        )

    def events(self) -> dict[str, tuple[Part, Pick]]:
        """What can be cited, by id."""
        return {f"{p.letter}{pick.event.seq}": (p, pick) for p in self.parts for pick in p.picks}


def batches(
    digests: Iterable[tuple[Trace, list[Pick]]],
    bullets: Mapping[str, Bullet],
    size: int,
    most: int = MOST_SESSIONS,
    playbook: Sequence[Bullet] = (),
) -> Iterator[Batch]:
    """Pack digests, in order, into prompts of at most `size` bytes. A long one takes several."""
    spare = size // PLAYBOOK_SHARE if playbook else 0
    size -= spare
    page = _Page(bullets, size)
    for trace, picks in digests:
        while picks:
            part = page.add(trace, picks) if len(page.parts) < most else None
            if part and len(part.picks) == len(picks):
                break
            yield _batch(page.parts, playbook, spare)
            page = _Page(bullets, size)
            if part:
                trace, picks = replace(trace, done=part.upto), picks[len(part.picks) :]
    if page.parts:
        yield _batch(page.parts, playbook, spare)


def _batch(parts: Sequence[Part], playbook: Iterable[Bullet], room: int) -> Batch:
    """Add the bullets that one of the events says most of, as many as fit."""
    shown = [terms(line) for part in parts for line in part.lines[1:]]
    given = {bullet.id for part in parts for bullet in part.bullets}
    scores = {
        bullet: max(len(about & said) for said in shown) / (len(about) + 3)
        for bullet in playbook
        if bullet.id not in given
        for about in [terms(bullet.content)]
    }
    near: list[Bullet] = []
    room -= len("## Playbook\n\n")
    for bullet in sorted(scores, key=lambda bullet: (-scores[bullet], bullet.content)):
        room -= len(_known(bullet).encode()) + 1
        if room < 0 or scores[bullet] < 0.25:
            break
        near.append(bullet)
    return Batch(tuple(parts), tuple(near))


def _known(bullet: Bullet) -> str:
    doubt = "" if bullet.status is Status.ACTIVE else "(unconfirmed) "
    return f"- {doubt}{excerpt(bullet.content, 300)}"


def delivered(trace: Trace) -> list[str]:
    """The bullets that a session was given: first those that it cited, then the latest."""
    given = [e.text.split() for e in reversed(trace.events) if e.kind is Kind.DELIVERY]
    said = " ".join(event.text for event in trace.events if event.kind is Kind.AGENT)
    return sorted(dict.fromkeys(id for ids in given for id in ids), key=lambda id: id not in said)


class _Page:
    """A batch in the making."""

    def __init__(self, bullets: Mapping[str, Bullet], size: int) -> None:
        self.parts: list[Part] = []
        self._bullets = bullets
        self._size = self._left = size
        self._shown: dict[object, str] = {}
        """Where each error, long text, line of a briefing and bullet first appears."""

    def add(self, trace: Trace, picks: list[Pick]) -> Part | None:
        """Add a whole digest, or to an empty page as much as fits. A page that refuses is full."""
        letter = ascii_uppercase[len(self.parts)]
        known = [self._bullets[id] for id in delivered(trace) if id in self._bullets]
        bullets = tuple(known[:MOST_BULLETS])
        lines = [self._fit("\n".join(self._heading(letter, trace, bullets)))]
        left = self._left - len(lines[0].encode()) - 2
        for pick in picks:
            line = self._line(f"{letter}{pick.event.seq}", trace, pick)
            case = pick.case if pick.event.kind is not Kind.AGENT else None
            notes = case.notes(line) if case else []
            line = self._fit("\n  ".join([line, *(excerpt(note, NOTE) for note in notes)]))
            left -= len(line.encode()) + 1
            if left < 0:
                if self.parts:
                    return None
                break
            lines.append(line)
        taken = tuple(picks[: len(lines) - 1])
        whole = len(taken) == len(picks)
        upto = trace.events[-1].seq if whole else max(taken[-1].event.seq, trace.done)
        self._left = left
        self.parts.append(Part(letter, trace, upto, taken, bullets, tuple(lines)))
        return self.parts[-1]

    def _fit(self, text: str) -> str:
        """Cut a text so that even a small page takes a heading and a line."""
        return text.encode()[: self._size * 2 // 5].decode(errors="ignore")

    def _heading(self, letter: str, trace: Trace, bullets: Iterable[Bullet]) -> Iterator[str]:
        session = trace.session
        facts = ["The user is the owner." if session.owner else "The user is not the owner."]
        if session.outcome is not None:
            facts.append("The task FAILED." if session.failed else "The task succeeded.")
        if session.task and (twin := self._earlier(("task", session.task), letter)):
            facts.append(f"Same task as {twin}.")
        yield f"## Session {letter}, {date(trace.events[-1].at or 0)}. {' '.join(facts)}"
        if session.truth:
            twin = self._earlier(("truth", session.truth), letter)
            truth = f"as for {twin}" if twin else excerpt(session.truth, 1500)
            yield f"Expected, unknown to the agent: {truth}"
        for bullet in bullets:
            again = self._earlier(("bullet", bullet.id), letter)
            yield f"Given {bullet.id}" + ("" if again else f": {excerpt(bullet.content, 240)}")

    def _line(self, id: str, trace: Trace, pick: Pick) -> str:
        event, text, width = pick.event, pick.event.text, pick.width
        if len(folder := trace.session.folder.rstrip("/")) > 1:
            text = text.replace(f"{folder}/", "")
        start = f"{id} {_speaker(pick)}:"
        if event.kind is Kind.AGENT:
            text = _gist(text, width)
        elif event.kind is Kind.USER and trace.session.owner and len(text) > width:
            text = typed(text, " [...] ") or text
        if pick.errors and len(text) > 100 and (first := self._earlier(pick.errors, id)):
            return f"{start} like {first}"
        if width and len(text) > 60 and (first := self._earlier((text, min(width, 200)), id)):
            return f"{start} same as {first}"
        if width == BRIEFING:
            lines = [line for line in text.splitlines() if line.strip()]
            own = [line for line in lines if self._shown.setdefault(line, id) == id]
            if sum(map(len, own)) < len(text) - 500:  # one template, filled with another task
                text, width = _gist("\n".join(own), 400), 400
        return f"{start} {excerpt(text, width, pick.errors)}".rstrip()

    def _earlier(self, what: object, place: str) -> str:
        """Where something was shown before, or "" if this place is the first."""
        first = self._shown.setdefault(what, place)
        return "" if first == place else first


def _gist(text: str, width: int) -> str:
    """The start of some prose, where its point is. An agent's code shows again in its calls."""
    prose = " ".join(_FENCED.sub("(code)", text).split())
    return prose if len(prose) <= width else f"{prose[: width - 6]} [...]"


def _speaker(pick: Pick) -> str:
    event = pick.event
    if failure(event) or (pick.case and event.kind is Kind.RESULT):
        return "FAILED"
    if event.ending in (Ending.DECLINED, Ending.CANCELLED):
        return str(event.ending).upper()
    if event.kind is Kind.CALL:
        return "runs" if event.shell else f"calls {excerpt(event.tool, 60)}"
    return {Kind.INJECTED: "harness", Kind.USER: "USER"}.get(event.kind, event.kind)
