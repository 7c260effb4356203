"""Checks the reply of the model's Curator, and turns its deltas into evidence."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Status
from ...playbook.evidence import Diagnosis, Evidence, lesson_key
from ...playbook.risk import unsourced_risk
from ...playbook.trace import Session
from ...playbook.track_record import Record
from ..model.grounding import invented, share, terms, vague
from ..model.reply import parse
from .proposals import CuratorBatch, Proposal, is_doubtful, is_held
from .status import earned_status

FAITHFUL = 0.7
"""The share of a rewording's terms that must come from the texts that it rewords."""


class Delta(Struct, frozen=True):
    """A decision as the model wrote it."""

    op: str
    proposals: tuple[str, ...] = ()
    bullet: str = ""
    text: str = ""
    retire: tuple[str, ...] = ()


class Answer(Struct, frozen=True):
    """The Curator's reply."""

    deltas: tuple[Delta, ...]


def readable(text: str, *, may_be_empty: bool = False) -> bool:
    """Whether a reply has the form that was asked for."""
    answer = parse(text, Answer)
    return bool(answer and (answer.deltas or may_be_empty))


def decide(
    batch: CuratorBatch, reply: str, sessions: Mapping[str, Session], reworded: set[str]
) -> dict[str, list[Evidence]]:
    """For each proposal that a reply settles, the rows that take its place.

    `reworded` collects the bullets updated so far: a second update would undo the first.
    """
    proposals, bullets = batch.numbered()
    decided: dict[str, list[Evidence]] = {}
    for delta in (parse(reply, Answer) or Answer(())).deltas:
        if delta.op not in ("add", "confirm", "update", "supersede", "drop"):
            continue
        group = [proposals.pop(id) for id in delta.proposals if id in proposals]
        if delta.op == "drop":
            decided |= {proposal.lesson: [] for proposal in group}
            continue
        bullet = None if delta.op == "add" else bullets.get(delta.bullet)
        replaces = delta.op == "supersede"
        alike = _same_lesson(group, None if replaces else bullet, sessions)
        if replaces and bullet and not _may_replace(alike, bullet):
            bullet = None
        decided |= {p.lesson: _added(batch, p, p.rows[0]) for p in group if p not in alike}
        held, trusted = [p for p in alike if p.held], [p for p in alike if not p.held]
        # What is held merges only with what is held, and gives way to the same lesson unheld.
        for proposal in held:
            if trusted or (bullet and not is_held(bullet) and not replaces):
                decided[proposal.lesson] = []
            elif bullet and is_held(bullet):
                decided[proposal.lesson] = _joined(proposal, bullet, None)
            else:
                decided[proposal.lesson] = _added(batch, proposal, _unchanged(held[0]))
        if trusted:
            decided |= _merged(batch, delta, trusted, bullet, sessions, reworded)
    return decided


def _merged(
    batch: CuratorBatch,
    delta: Delta,
    group: Sequence[Proposal],
    bullet: Bullet | None,
    sessions: Mapping[str, Session],
    reworded: set[str],
) -> dict[str, list[Evidence]]:
    """Some proposals as one lesson: a new one, new words for a bullet, or its confirmation."""
    model = _wording(batch, group, delta, None if bullet and is_held(bullet) else bullet)
    named = filter(None, map(batch.numbered()[1].get, delta.retire))
    old = [
        b for b in named if b.author is Author.BUILTIN and b != bullet and _may_replace(group, b)
    ]
    if bullet is None or delta.op == "supersede" or is_held(bullet):
        old = [bullet, *old] if bullet else old
        rows = [_added(batch, proposal, model) for proposal in group]
    else:
        updates = delta.op == "update" and bullet.id not in reworded
        if updates:
            reworded.add(bullet.id)
        if updates and _may_update(batch, bullet, model, group, sessions):
            rows = [_joined(proposal, bullet, model) for proposal in group]
        else:
            rows, old = [_joined(proposal, bullet, None) for proposal in group], []
    ids = [each.id for each in old if each.project == batch.project]
    return {p.lesson: _superseding(own, ids) for p, own in zip(group, rows, strict=True)}


def _same_lesson(
    group: Sequence[Proposal], bullet: Bullet | None, sessions: Mapping[str, Session]
) -> list[Proposal]:
    """Those of a group that may be taken for the same lesson as a bullet, or else as the first.

    A careless match would lend a lesson a second session that never showed it. So their words
    must agree, unless each has earned its place without the other.
    """
    if not group:
        return []
    earned = [p for p in group if earned_status(p.rows, sessions)[0] is Status.ACTIVE]
    subject = bullet.content if bullet else group[0].text
    sure = bullet.status is Status.ACTIVE if bullet else group[0] in earned
    return [p for p in group if (sure and p in earned) or _alike(p, subject)]


def _may_replace(group: Sequence[Proposal], bullet: Bullet) -> bool:
    """The owner's own words may have little in common with a lesson that says them well."""
    return is_doubtful(bullet) or any(_alike(each, bullet.content) for each in group)


def dismissed(batch: CuratorBatch, reply: str) -> set[str]:
    """The ids of the bullets that a reply retires with nothing in their place."""
    bullets, answer = batch.numbered()[1], parse(reply, Answer) or Answer(())
    named = (bullets.get(delta.bullet) for delta in answer.deltas if delta.op == "retire")
    own = (bullet for bullet in named if bullet and bullet.project == batch.project)
    return {bullet.id for bullet in own if is_doubtful(bullet) or _has_grounds(batch, bullet)}


def _has_grounds(batch: CuratorBatch, bullet: Bullet) -> bool:
    """Whether the prompt has an instruction, or a later lesson that is not held, on its subject."""

    def seen(each: Bullet) -> float:
        return batch.records.get(each.id, Record()).confirmed

    others = [b for b in batch.numbered()[1].values() if b.status is Status.ACTIVE]
    later = [b.content for b in others if seen(b) > seen(bullet)]
    later += [
        p.text for p in batch.proposals if not p.held and max(r.at for r in p.rows) > seen(bullet)
    ]
    return any(_overlap(text, bullet.content) for text in (*batch.passages, *later))


def _superseding(rows: list[Evidence], old: Sequence[str]) -> list[Evidence]:
    """A row names one bullet to retire, and rows of one sighting must differ in kind."""
    kinds = ["supersede", *(f"supersede {n}" for n in range(2, len(old) + 1))]
    pairs = list(zip(kinds, old, strict=False))
    return [replace(row, kind=kind, supersedes=id) for kind, id in pairs for row in rows] or rows


def _alike(proposal: Proposal, text: str) -> bool:
    return _overlap(proposal.text, text, *(row.quote for row in proposal.rows))


def _overlap(lesson: str, text: str, *quotes: str) -> bool:
    """Whether a lesson, with the quotes behind it, shares enough terms with a text."""
    ours = terms("\n".join([lesson, *quotes]))
    return (
        len(ours & terms(text)) > 1 and max(share(text, ours), share(lesson, terms(text))) >= 0.25
    )


def _wording(
    batch: CuratorBatch, group: Sequence[Proposal], delta: Delta, bullet: Bullet | None
) -> Evidence:
    """A row with a group's text and its lineage: the Curator's if faithful, else the first's."""
    first, text = group[0].rows[0], " ".join(delta.text.split())
    source = "\n".join([bullet.content if bullet else "", *(proposal.text for proposal in group)])
    borrowed = terms(text) - terms(source)
    barred = [*batch.passages, *(p.text for p in batch.proposals if p.held)]
    barred += [b.content for b in batch.numbered()[1].values() if is_held(b)]
    if (
        vague(text)
        or borrowed & terms("\n".join(barred))
        or share(text, terms(source)) < FAITHFUL
        or invented(text, source)
        or unsourced_risk(text, source)
    ):
        return _unchanged(group[0])
    rows = [row for proposal in batch.proposals for row in proposal.rows]
    near = [b for b in batch.numbered()[1].values() if b == bullet or borrowed & terms(b.content)]
    return replace(
        first,
        content=text,
        sources=tuple({id for row in rows for id in (row.session, *row.sources)}),
        parents=tuple({b.id for b in near} | {id for p in group for id in p.rows[0].parents}),
    )


def _unchanged(proposal: Proposal) -> Evidence:
    first = proposal.rows[0]
    return replace(first, sources=(*first.sources, first.session))


def _may_update(
    batch: CuratorBatch,
    bullet: Bullet,
    model: Evidence,
    group: Sequence[Proposal],
    sessions: Mapping[str, Session],
) -> bool:
    """New words for an active bullet need what a new bullet needs, and must lose no specifics."""
    rows = [row for proposal in group for row in proposal.rows]
    earned = bullet.status is Status.CANDIDATE or earned_status(rows, sessions)[0] is Status.ACTIVE
    keeps = bullet.author is Author.BUILTIN or not invented(bullet.content, model.content)
    free = bullet.project == batch.project and not bullet.protected and not bullet.settled
    return earned and keeps and free and bullet.id in model.parents


def _worded(row: Evidence, model: Evidence) -> Evidence:
    return replace(
        row,
        section=model.section,
        content=model.content,
        detail=Diagnosis(row.detail.text) if isinstance(row.detail, Diagnosis) else None,
        # The owner stands behind what they said, not behind whatever was merged into it.
        standing=row.standing and share(model.content, terms(row.content)) >= 0.5,
        held=row.held or model.held,
        outside=row.outside or model.outside,
        sources=tuple(sorted({*model.sources, *row.sources} - {row.session})),
        parents=tuple(sorted(model.parents)),
    )


def _added(batch: CuratorBatch, proposal: Proposal, model: Evidence) -> list[Evidence]:
    lesson = lesson_key(batch.project, "held" if proposal.held else "model", model.content)
    return [replace(_worded(row, model), lesson=lesson, kind="add") for row in proposal.rows]


def _joined(proposal: Proposal, bullet: Bullet, model: Evidence | None) -> list[Evidence]:
    """Rows that update a bullet, or without a wording only confirm it."""
    if not bullet.lesson:
        return []
    if model:
        return [
            replace(
                _worded(row, model), lesson=bullet.lesson, kind="update", section=bullet.section
            )
            for row in proposal.rows
        ]
    return [
        replace(_worded(row, replace(row, content=bullet.content)), lesson=bullet.lesson,
                kind="confirm", section="", content="", parents=())
        for row in proposal.rows
        # An agent that follows our own advice is no evidence for it.
        if row.triggers or row.standing or not _was_given(row, bullet)
    ]  # fmt: skip


def _was_given(row: Evidence, bullet: Bullet) -> bool:
    return isinstance(row.detail, Diagnosis) and bullet.id in row.detail.given
