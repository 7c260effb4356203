"""The Curator: it sees proposals and their nearest bullets, and its deltas become evidence."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.evidence import Diagnosis, Evidence, lesson_key
from ...playbook.recall import Index
from ...playbook.risk import unsourced_risk
from ...playbook.trace import Session
from ...playbook.track_record import Record
from ..model.completion import Prompt
from ..model.grounding import LONGEST, invented, share, terms, vague
from ..model.reply import instructions, parse
from ..reflect.model.cases import date
from ..reflect.model.digest import excerpt
from .curator import follows_evidence
from .status import earned_status, is_outside

NEIGHBOURS = 3
MOST_PROPOSALS = 60
FAITHFUL = 0.7
"""The share of a rewording's terms that must come from the texts that it rewords."""


class Proposal(Struct, frozen=True):
    """A lesson that waits, with its sightings and the bullets nearest to it."""

    rows: tuple[Evidence, ...]
    near: tuple[Bullet, ...]

    @property
    def lesson(self) -> str:
        """The key that its rows wait under."""
        return self.rows[0].lesson

    @property
    def text(self) -> str:
        """The Reflector's wording."""
        return self.rows[0].content

    @property
    def held(self) -> bool:
        """Whether it needs a person's approval. Its words must reach no other bullet."""
        return any(row.held or row.outside for row in self.rows)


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


class CuratorBatch(Struct, frozen=True):
    """The proposals of one prompt. They belong to one project."""

    project: str
    proposals: tuple[Proposal, ...]
    records: Mapping[str, Record] = {}
    """By bullet id."""

    def numbered(self) -> tuple[dict[str, Proposal], dict[str, Bullet]]:
        """The proposals and the bullets, by their ids in the prompt."""
        near = dict.fromkeys(bullet for proposal in self.proposals for bullet in proposal.near)
        return (
            {f"P{n}": proposal for n, proposal in enumerate(self.proposals, 1)},
            {f"K{n}": bullet for n, bullet in enumerate(near, 1)},
        )

    def prompt(self) -> Prompt:
        """The request."""
        proposals, bullets = self.numbered()
        lines = ["## Bullets"]
        for id, bullet in bullets.items():
            facts = ["held" if _held(bullet) else bullet.status, f"sessions: {bullet.support}"]
            record = self.records.get(bullet.id, Record())
            facts += [_seen(record.first, record.confirmed)] if record.first else []
            facts += ["built-in"] if bullet.author is Author.BUILTIN else []
            lines += [f"{id}: {excerpt(bullet.content, LONGEST)}", f"  {', '.join(facts)}"]
        lines += ["", "## Proposals"]
        for id, proposal in proposals.items():
            sample = excerpt(min(row.quote for row in proposal.rows), 200)
            facts = ["held"] if proposal.held else []
            times = [row.at for row in proposal.rows]
            facts += [f"sessions: {len(times)}", _seen(min(times), max(times))]
            lines += [f"{id}: {proposal.text}", f"  {', '.join(facts)}. Evidence: {sample}"]
        return Prompt(instructions("curate/curator"), "\n".join(lines))


def _seen(first: float, last: float) -> str:
    same_day = date(first) == date(last)
    return f"seen only on {date(last)}" if same_day else f"seen {date(first)} to {date(last)}"


def proposals(
    rows: Iterable[Evidence], playbook: Iterable[Bullet], to_review: Sequence[Bullet] = ()
) -> list[Proposal]:
    """Gather waiting rows into proposals, with like ones side by side so that they share a prompt.

    Retired bullets are neighbours too, or a lesson would come back in other words. The bullets
    `to_review` are shared out among the proposals, so that they need no call of their own.
    """
    lessons: defaultdict[str, list[Evidence]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row.content, row.session, row.events)):
        lessons[row.lesson].append(row)
    shown = {
        b.id: b
        for b in playbook
        if not (b.merged_into or (b.superseded_by and b.author is Author.BUILTIN))
    }
    by_text = sorted(shown.values(), key=lambda bullet: bullet.content)
    index = Index(replace(bullet, status=Status.ACTIVE) for bullet in by_text)
    left = [(terms(group[0].content), group) for group in lessons.values()]
    found: list[Proposal] = []
    last: set[str] = set()
    while left:
        likeness = [len(about & last) / len(about | last) for about, _ in left]
        last, group = left.pop(likeness.index(max(likeness)))
        errors = {trigger for row in group for trigger in row.triggers}
        near = [b for b in by_text if not errors.isdisjoint(b.triggers)][:NEIGHBOURS]
        near += [shown[bullet.id] for bullet in index.similar(group[0].content, NEIGHBOURS)]
        near += to_review[len(found) :: len(lessons)][:NEIGHBOURS]
        found.append(Proposal(tuple(group), tuple(near)))
    return found


def curator_batches(
    empty: CuratorBatch, waiting: Iterable[Proposal], size: int, most: int
) -> Iterator[CuratorBatch]:
    """Pack proposals, in order, into copies of an empty batch, each of about `size` bytes."""
    batch = empty
    for proposal in waiting:
        longer = replace(batch, proposals=(*batch.proposals, proposal))
        full = len(batch.proposals) == most or len(longer.prompt().user.encode()) > size
        if batch.proposals and full:
            yield batch
            longer = replace(empty, proposals=(proposal,))
        batch = longer
    if batch.proposals:
        yield batch


def readable(text: str) -> bool:
    """Whether a reply has the form that was asked for."""
    answer = parse(text, Answer)
    return bool(answer and answer.deltas)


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
        alike = _same_lesson(group, None if delta.op == "supersede" else bullet, sessions)
        if delta.op == "supersede" and bullet and not _may_replace(alike, bullet):
            bullet = None
        for proposal in group:
            if proposal not in alike:
                decided[proposal.lesson] = _added(batch, proposal, proposal.rows[0])
        # What is held merges only with what is held, and gives way to the same lesson unheld.
        trusted = [proposal for proposal in alike if not proposal.held]
        if trusted or (bullet and not _held(bullet) and delta.op != "supersede"):
            decided |= {proposal.lesson: [] for proposal in alike if proposal.held}
            alike = trusted
        if not alike:
            continue
        if not trusted:
            for proposal in alike:
                decided[proposal.lesson] = (
                    _joined(proposal, bullet, None)
                    if bullet and _held(bullet)
                    else _added(batch, proposal, _unchanged(alike[0]))
                )
            continue
        model = _wording(batch, alike, delta, None if bullet and _held(bullet) else bullet)
        old = [b for id in delta.retire if (b := bullets.get(id)) and b.author is Author.BUILTIN]
        old = [b for b in old if b != bullet and _may_replace(alike, b)]
        if bullet and (delta.op == "supersede" or _held(bullet)):
            old, bullet = [bullet, *old], None
        for proposal in alike:
            if bullet is None:
                rows = _added(batch, proposal, model)
            elif (
                delta.op == "update"
                and bullet.id not in reworded
                and _may_update(batch, bullet, model, alike, sessions)
            ):
                rows = _joined(proposal, bullet, model)
            else:
                rows, old = _joined(proposal, bullet, None), []
            decided[proposal.lesson] = _superseding(
                rows, [each.id for each in old if each.project == batch.project]
            )
        if bullet and delta.op == "update":
            reworded.add(bullet.id)
    return decided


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
    return is_doubtful_rule(bullet) or any(_alike(each, bullet.content) for each in group)


def is_doubtful_rule(bullet: Bullet) -> bool:
    """Whether it is a quote of the owner's that waits because it may be no rule at all."""
    quoted = bullet.author is Author.BUILTIN and bullet.section == Section.INSTRUCTIONS
    return quoted and bullet.status is Status.HELD and follows_evidence(bullet)


def dismissed(batch: CuratorBatch, reply: str) -> set[str]:
    """The ids of the bullets that a reply retires with nothing in their place."""
    bullets, answer = batch.numbered()[1], parse(reply, Answer) or Answer(())
    named = (bullets.get(delta.bullet) for delta in answer.deltas if delta.op == "retire")
    return {bullet.id for bullet in named if bullet and bullet.project == batch.project}


def _held(bullet: Bullet) -> bool:
    return bullet.status is Status.HELD or is_outside(bullet)


def _superseding(rows: list[Evidence], old: Sequence[str]) -> list[Evidence]:
    """A row names one bullet to retire, and rows of one sighting must differ in kind."""
    kinds = ["supersede", *(f"supersede {n}" for n in range(2, len(old) + 1))]
    pairs = list(zip(kinds, old, strict=False))
    return [replace(row, kind=kind, supersedes=id) for kind, id in pairs for row in rows] or rows


def _alike(proposal: Proposal, text: str) -> bool:
    ours = terms("\n".join([proposal.text, *(row.quote for row in proposal.rows)]))
    return (
        len(ours & terms(text)) > 1
        and max(share(text, ours), share(proposal.text, terms(text))) >= 0.25
    )


def _wording(
    batch: CuratorBatch, group: Sequence[Proposal], delta: Delta, bullet: Bullet | None
) -> Evidence:
    """A row with a group's text and its lineage: the Curator's if faithful, else the first's."""
    first, text = group[0].rows[0], " ".join(delta.text.split())
    source = "\n".join([bullet.content if bullet else "", *(proposal.text for proposal in group)])
    borrowed = terms(text) - terms(source)
    held = [p.text for p in batch.proposals if p.held]
    held += [b.content for b in batch.numbered()[1].values() if _held(b)]
    if (
        vague(text)
        or borrowed & terms("\n".join(held))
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
