"""What the model's Curator is shown: proposed lessons, and the nearest bullets and instructions."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.evidence import Evidence
from ...playbook.recall import Index
from ...playbook.track_record import Record
from ..model.completion import Prompt
from ..model.grounding import LONGEST, terms
from ..model.reply import instructions
from ..reflect.model.cases import date
from ..reflect.model.digest import excerpt
from .curator import follows_evidence
from .passages import Passages
from .status import is_outside

NEIGHBOURS = 3
MOST_PROPOSALS = 60
NO_PASSAGES = Passages()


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


class CuratorBatch(Struct, frozen=True):
    """The proposals of one prompt. They belong to one project."""

    project: str
    proposals: tuple[Proposal, ...]
    records: Mapping[str, Record] = {}
    """By bullet id."""
    passages: tuple[str, ...] = ()
    """From the repository's instruction files. Their words must reach no bullet."""
    others: tuple[Bullet, ...] = ()
    """Bullets to show although no proposal is near them."""

    def numbered(self) -> tuple[dict[str, Proposal], dict[str, Bullet]]:
        """The proposals and the bullets, by their ids in the prompt."""
        near = dict.fromkeys([*(b for each in self.proposals for b in each.near), *self.others])
        return (
            {f"P{n}": proposal for n, proposal in enumerate(self.proposals, 1)},
            {f"K{n}": bullet for n, bullet in enumerate(near, 1)},
        )

    def prompt(self) -> Prompt:
        """The request."""
        proposals, bullets = self.numbered()
        lines = [f"I: {passage}" for passage in self.passages]
        lines = ["## Instructions", *lines, "", "## Bullets"] if lines else ["## Bullets"]
        for id, bullet in bullets.items():
            facts = ["held" if is_held(bullet) else bullet.status, f"sessions: {bullet.support}"]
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


def gather(rows: Iterable[Evidence], playbook: Iterable[Bullet]) -> Iterator[Proposal]:
    """Gather waiting rows into proposals, with like ones side by side so that they share a prompt.

    Retired bullets are neighbours too, or a lesson would come back in other words.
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
    last: set[str] = set()
    while left:
        likeness = [len(about & last) / len(about | last) for about, _ in left]
        last, group = left.pop(likeness.index(max(likeness)))
        errors = {trigger for row in group for trigger in row.triggers}
        near = [b for b in by_text if not errors.isdisjoint(b.triggers)][:NEIGHBOURS]
        near += [shown[bullet.id] for bullet in index.similar(group[0].content, NEIGHBOURS)]
        yield Proposal(tuple(group), tuple(near))


def curator_batches(
    empty: CuratorBatch,
    waiting: Iterable[Proposal],
    size: int,
    most: int,
    said: Passages = NO_PASSAGES,
) -> Iterator[CuratorBatch]:
    """Pack proposals, in order, into copies of an empty batch, each of about `size` bytes.

    Up to a third of that goes to what the repository's instruction files have `said`.
    """
    room = min(size // 3, said.size)
    for batch in _packed(empty, waiting, size - room, most):
        lessons = [proposal.text for proposal in batch.proposals]
        lessons += [b.content for b in batch.numbered()[1].values() if may_dismiss(b)]
        yield replace(batch, passages=said.near(lessons, room))


def _packed(
    empty: CuratorBatch, waiting: Iterable[Proposal], size: int, most: int
) -> Iterator[CuratorBatch]:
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


def with_neighbours(doubtful: Sequence[Bullet], playbook: Iterable[Bullet]) -> tuple[Bullet, ...]:
    """Some doubtful bullets, each followed by the active bullets that may say the same."""
    active = (bullet for bullet in playbook if bullet.status is Status.ACTIVE)
    index = Index(sorted(active, key=lambda bullet: bullet.content))
    return tuple(b for each in doubtful for b in (each, *index.similar(each.content, NEIGHBOURS)))


def is_doubtful(bullet: Bullet) -> bool:
    """Whether the built-in Reflector put it up for review, as a likely rule or a risky cure."""
    counted = bullet.author is Author.BUILTIN and follows_evidence(bullet)
    return counted and bullet.status is Status.HELD


def may_dismiss(bullet: Bullet) -> bool:
    """Whether a model may retire it. An active quote of the owner's is as good as their own."""
    quoted = bullet.author is Author.BUILTIN and bullet.section == Section.INSTRUCTIONS
    learned = follows_evidence(bullet) and bullet.status is not Status.RETIRED
    return is_doubtful(bullet) or (learned and not quoted)


def is_held(bullet: Bullet) -> bool:
    """Whether a bullet waits for approval, so that its words must reach no other."""
    return bullet.status is Status.HELD or is_outside(bullet)
