"""The Reflector: a batch goes in, and out come the proposals and votes that pass every check."""

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Self

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ....playbook.bullet import Author, Section
from ....playbook.evidence import (
    PROPOSED,
    Diagnosis,
    Evidence,
    Reflection,
    Verdict,
    Vote,
    lesson_key,
)
from ....playbook.risk import risk
from ....playbook.trace import Kind
from ...model.completion import Prompt
from ...model.grounding import invented, share, terms, vague, words
from ...model.reply import instructions, parse
from .batch import Batch, Part, delivered
from .digest import Pick, excerpt, failure
from .sources import Sources

MOST_LESSONS = 20
GROUNDED = 0.5
"""The share of a lesson's terms that must occur in the sessions that it cites."""


class Lesson(Struct, frozen=True):
    """A lesson as the model wrote it."""

    text: str = ""
    diagnosis: str = ""
    section: str = ""
    cites: tuple[str, ...] = ()
    quote: str = ""
    standing: bool = False
    workaround: bool = False


class Tag(Struct, frozen=True):
    """The model's verdict on a delivered bullet."""

    bullet: str = ""
    tag: str = ""
    cite: str = ""


class Answer(Struct, frozen=True):
    """The Reflector's reply."""

    lessons: tuple[Lesson, ...]
    tags: tuple[Tag, ...] = ()


def prompt(batch: Batch) -> Prompt:
    """The first round's request."""
    return Prompt(instructions("reflect/model/reflector"), batch.text())


def readable(text: str) -> bool:
    """Whether a reply has the form that was asked for."""
    return parse(text, Answer) is not None


class Review:
    """Checks the replies to one batch, round by round, and keeps what passes."""

    def __init__(self, batch: Batch) -> None:
        self.batch = batch
        self._events = batch.events()
        self._sources = {part.letter: Sources(part.trace) for part in batch.parts}
        self._evidence: list[Evidence] = []
        self._votes: list[Vote] = []
        self._faulted: list[tuple[Lesson, str]] = []

    def take(self, reply: str) -> Self:
        """Check a reply."""
        answer = parse(reply, Answer) or Answer(())
        self._faulted = []
        for lesson in answer.lessons[:MOST_LESSONS]:
            if fault := self._fault(lesson):
                self._faulted.append((lesson, fault))
            else:
                self._evidence += self._rows(lesson)
        self._votes += filter(None, map(self._vote, answer.tags))
        return self

    def again(self) -> Prompt | None:
        """The next round's request, if a lesson was faulted. It repeats only the events cited."""
        if not self._faulted:
            return None
        cited = self.batch.only(id for lesson, _ in self._faulted for id in lesson.cites)
        faults = [
            f"{excerpt(msgspec.json.encode(lesson).decode(), 1200)}\nFault: {fault}."
            for lesson, fault in self._faulted
        ]
        again = instructions("reflect/model/again").strip()
        user = "\n\n".join([cited or self.batch.text(), again, *faults])
        return Prompt(instructions("reflect/model/reflector"), user)

    def reflection(self) -> Reflection:
        """All that has passed."""
        return Reflection(tuple(self._evidence), tuple(self._votes))

    def _fault(self, lesson: Lesson) -> str:
        if fault := vague(lesson.text):
            return fault
        if missing := [id for id in lesson.cites if id not in self._events]:
            return f"there is no event {excerpt(missing[0], 20)}"
        if not lesson.cites:
            return "it cites no event"
        if not self._quoted(lesson):
            return "its quote is in none of the events that it cites"
        if any(_within(lesson.text, self._events[id][1].event.text) for id in self._errors(lesson)):
            return "it only copies an error: say what to do about it"
        sightings = self._sightings(lesson)
        if not sightings:
            return "it shares too few words with the calls, results or user's words that it cites"
        source = "\n".join(self._whole[letter] for letter in sightings)
        known = [*self._whole.values(), *(bullet.content for bullet in self.batch.near)]
        if made_up := invented(lesson.text, "\n".join(known)):
            return f"`{excerpt(made_up[0], 80)}` is not in the log"
        if share(lesson.text, terms(source)) < GROUNDED:
            return "most of it is not in the sessions that it cites: use their terms"
        return ""

    def _errors(self, lesson: Lesson) -> list[str]:
        return [id for id in lesson.cites if failure(self._events[id][1].event)]

    def _quoted(self, lesson: Lesson) -> list[tuple[Part, Pick]]:
        cited = (self._events[id] for id in lesson.cites)
        return [(part, pick) for part, pick in cited if _within(lesson.quote, _told(pick))]

    def _sightings(self, lesson: Lesson) -> dict[str, list[Pick]]:
        """The cited events of each session that really bears on a lesson."""
        cited: defaultdict[str, list[Pick]] = defaultdict(list)
        for id in dict.fromkeys(lesson.cites):
            cited[id[0]].append(self._events[id][1])
        about = terms(lesson.text)

        def bears(part: Part, picks: list[Pick]) -> bool:
            # Talk that explains no failure is no sighting, nor are the rules that all sessions get.
            acted = any(p.case or p.event.kind not in (Kind.AGENT, Kind.INJECTED) for p in picks)
            # People put one wish in many ways, where a tool repeats its words.
            enough = 1 if any(self._sources[part.letter].is_owner(p.event) for p in picks) else 2
            # The working folder is in every path, so its words link nothing.
            common = about & terms("\n".join(map(_told, picks))) - terms(part.trace.session.folder)
            return (acted or part.trace.session.failed) and len(common) >= enough

        parts = [part for part in self.batch.parts if part.letter in cited]
        return {p.letter: cited[p.letter] for p in parts if bears(p, cited[p.letter])}

    @cached_property
    def _whole(self) -> dict[str, str]:
        """Everything in each session."""
        return {
            part.letter: "\n".join(
                [part.trace.session.truth, *part.lines[1:]]
                + [f"{event.tool} {event.text}" for event in part.trace.events]
            )
            for part in self.batch.parts
        }

    def _clean(self, text: str, sightings: dict[str, list[Pick]]) -> list[str]:
        """The sessions that show a lesson. None do if a part of it came only from outside text."""
        cited = {at: [pick.event for pick in picks] for at, picks in sightings.items()}
        known = {t for t in terms(text) if any(s.knows(t) for s in self._sources.values())}
        if any(s.supplied(text, cited.get(at, ()), known) for at, s in self._sources.items()):
            return []
        return [at for at, events in cited.items() if self._sources[at].shows(text, events)]

    def _rows(self, lesson: Lesson) -> Iterator[Evidence]:
        text, sightings = " ".join(lesson.text.split()), self._sightings(lesson)
        clean = self._clean(text, sightings)
        parts = [part for part in self.batch.parts if part.letter in (clean or sightings)]
        quoted = [(p.letter, pick.event) for p, pick in self._quoted(lesson) if p.letter in clean]
        ruled = {
            at
            for at, said in quoted
            if lesson.standing and self._sources[at].rule(text, lesson.quote, said)
        }
        held = "" if any(self._sources[at].owner_said(text) for at, _ in quoted) else risk(text)
        section = lesson.section.lower()
        if section not in list(Section) or (section == Section.INSTRUCTIONS and not ruled):
            # Agents get instructions first, so only the owner's own rules may go there.
            section = Section.STRATEGIES
        seen = {part.trace.session.id for part in self.batch.parts}
        seen |= {r.session for _, p in self._events.values() if p.case for r in p.case.quoted}
        parents = {bullet.id for part in self.batch.parts for bullet in part.bullets}
        parents |= {b.id for b in self.batch.near if terms(b.content) & terms(text)}
        counted = {part.trace.session.id for part in parts}
        for part in parts:
            session = part.trace.session
            picks = [_nearest_case(pick, text) for pick in sightings[part.letter]]
            row = Evidence(
                lesson_key(
                    session.project, PROPOSED, text, *(["held"] if held or not clean else [])
                ),
                session.id,
                tuple(sorted(pick.event.seq for pick in picks)),
                Author.MODEL,
                PROPOSED,
                section=str(section),
                content=text,
                quote="\n".join(_quote(pick) for pick in picks[:3]),
                triggers=tuple(dict.fromkeys(e for p in picks for e in _triggers(p, text))),
                detail=Diagnosis(excerpt(lesson.diagnosis, 400), tuple(delivered(part.trace))),
                standing=part.letter in ruled and not held,
                workaround=lesson.workaround,
                held=held,
                outside=not clean,
                sources=tuple(sorted(seen - {session.id})),
                parents=tuple(sorted(parents)),
                at=max(pick.event.at or 0.0 for pick in picks),
            )
            yield row
            if not (lesson.workaround and session.failed):
                yield from _inherited(row, picks, counted)

    def _vote(self, tag: Tag) -> Vote | None:
        if tag.cite not in self._events or tag.tag not in (Verdict.HELPFUL, Verdict.HARMFUL):
            return None
        part, pick = self._events[tag.cite]
        event, told = pick.event, _told(pick)
        bullet = next((each for each in part.bullets if each.id == tag.bullet), None)
        if not bullet or not (bullet.id in told or len(terms(bullet.content) & terms(told)) > 1):
            return None
        # Words in a page or from a stranger must not vote a good bullet out of the playbook.
        sources = self._sources[part.letter]
        hurt = failure(event) and not sources.is_outside(event)
        hurt = hurt or sources.is_owner(event) or part.trace.session.failed
        if failure(event) if tag.tag == Verdict.HELPFUL else not hurt:
            return None
        why = f"The Reflector tagged it {tag.tag}."
        session = part.trace.session.id
        return Vote(
            bullet.id, session, Verdict(tag.tag), Author.MODEL, why, event.seq, event.at or 0
        )


def _nearest_case(pick: Pick, lesson: str) -> Pick:
    """One output may hold several errors. Keep the one that a lesson is about."""
    ranked = sorted(pick.cases, key=lambda case: -len(terms(lesson) & terms(case.row.quote)))
    return replace(pick, cases=tuple(ranked[:1]))


def _inherited(row: Evidence, picks: list[Pick], counted: set[str]) -> Iterator[Evidence]:
    """A lesson about a recurring failure was also seen wherever else that failure came."""
    for case in (pick.case for pick in picks if pick.case):
        about = len(terms(row.content) & terms(case.row.quote)) > 1
        for other in case.others if about else ():
            if other.session not in counted:
                counted.add(other.session)
                yield replace(
                    row,
                    session=other.session,
                    events=other.events,
                    quote=other.quote,
                    standing=False,
                    sources=tuple(sorted({*row.sources, row.session} - {other.session})),
                    at=other.at,
                )


def _told(pick: Pick) -> str:
    """An event's text. A result's comes with its call."""
    said = [f"{event.tool} {event.text}" for event in (pick.call, pick.event) if event]
    return "\n".join([*said, *(row.quote for row in (pick.case.quoted if pick.case else ()))])


def _quote(pick: Pick) -> str:
    said = excerpt(pick.event.text, 240, pick.errors)
    return f"{excerpt(pick.call.text, 160)} -> {said}" if pick.call else said


def _within(quote: str, text: str) -> bool:
    """Whether a quote is from a text. A digest's cuts may have split a word or two."""
    said, known = words(quote), set(words(text))
    return bool(said) and sum(word in known for word in said) >= len(said) * 0.85


def _triggers(pick: Pick, lesson: str) -> list[str]:
    """The errors that a lesson answers. An output may hold many others."""
    errors = pick.case.row.triggers if pick.case else pick.errors
    return ([error for error in errors if terms(error) & terms(lesson)] or list(errors))[:3]
