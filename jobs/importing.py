"""Makes bullets of our own out of a playbook file's."""

from collections import Counter
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from ..playbook.bullet import ID, MAX_CONTENT, Author, Bullet, Section, Status
from ..playbook.errors import UserError
from ..playbook.evidence import lesson_key
from ..playbook.lists import Entry
from ..playbook.redact import redact

UNUSABLE = f"Entries that are empty or longer than {MAX_CONTENT:,} characters: {{:,}}."


def listed(entries: Iterable[Entry], project: str | None) -> list[Bullet]:
    """Another tool's entries as active bullets, still under the file's ids."""
    return [
        Bullet(
            entry.id,
            project,
            _section(entry.section),
            entry.content,
            Status.ACTIVE,
            Author.IMPORT,
            reason="It was imported.",
            helpful=entry.helpful,
            harmful=entry.harmful,
        )
        for entry in entries
    ]


def moved(bullets: Iterable[Bullet], project: str | None) -> list[Bullet]:
    """Bullets in another project, where the evidence of their old one does not count."""
    return [
        b
        if b.project == project
        else replace(b, project=project, lesson="", folder=b.folder if project else "")
        for b in bullets
    ]


def usable(bullets: Iterable[Bullet]) -> list[Bullet]:
    """The bullets that the store can hold, without their secrets."""
    clean = [_clean(bullet) for bullet in bullets if len(bullet.content.strip()) <= MAX_CONTENT]
    return [bullet for bullet in clean if 0 < len(bullet.content) <= MAX_CONTENT]


def unknown(found: Sequence[Bullet], existing: Sequence[Bullet]) -> list[Bullet]:
    """The bullets that are new. What was imported once stays out, even if edited or retired since.

    A known text comes in again only if it brings another tool's counters, for compaction to add up.
    """
    lessons = {bullet.lesson for bullet in existing}
    decided = (b for b in existing if b.status in (Status.ACTIVE, Status.RETIRED))
    texts = {(bullet.project, bullet.advice) for bullet in decided}
    new: list[Bullet] = []
    for bullet in found:
        counted = (bullet.helpful or bullet.harmful) and not ID.fullmatch(bullet.id)
        if bullet.lesson not in lessons and (
            counted or (bullet.project, bullet.advice) not in texts
        ):
            lessons.add(bullet.lesson)
            new.append(bullet)
    return new


def renumbered(bullets: Sequence[Bullet], ids: Sequence[str]) -> list[Bullet]:
    """Bullets under our own ids, with their links to each other and their counters."""
    ours = {bullet.id: id for bullet, id in zip(bullets, ids, strict=True)}
    roots = {(bullet.id, bullet.project) for bullet in bullets if not bullet.merged_into}
    # A bullet's counters in the file already hold those that its aliases bring along.
    helpful, harmful = Counter[str](), Counter[str]()
    for alias in (b for b in bullets if b.merged_into and (b.merged_into, b.project) in roots):
        helpful[alias.merged_into] += alias.helpful
        harmful[alias.merged_into] += alias.harmful
    return [
        replace(
            bullet,
            id=id,
            reason=ID.sub(lambda found: ours.get(found[0], "another bullet"), bullet.reason),
            merged_into=ours[bullet.merged_into]
            if bullet.merged_into and (bullet.merged_into, bullet.project) in roots
            else "",
            superseded_by=ours.get(bullet.superseded_by, "") if bullet.superseded_by else "",
            conflicts=tuple(ours[other] for other in bullet.conflicts if other in ours),
            imported_helpful=max(0, bullet.helpful - helpful[bullet.id]),
            imported_harmful=max(0, bullet.harmful - harmful[bullet.id]),
        )
        for bullet, id in zip(bullets, ids, strict=True)
    ]


def _clean(bullet: Bullet) -> Bullet:
    if not all(0 <= count <= 10**12 for count in (bullet.helpful, bullet.harmful)):
        raise UserError(f"The counters of {bullet.id} are out of range.")
    content = redact(bullet.content.strip())
    # Its evidence stays behind, and a learned bullet without evidence would be withdrawn.
    unbacked = bullet.status is Status.ACTIVE and bullet.author is not Author.USER
    return replace(
        bullet,
        section=redact(bullet.section.strip()) or Section.STRATEGIES,
        content=content,
        folder=redact(bullet.folder),
        author=Author.IMPORT if unbacked else bullet.author,
        lesson=bullet.lesson or lesson_key(bullet.project, "import", bullet.id, content),
        reason=redact(bullet.reason),
        triggers=tuple(map(redact, bullet.triggers)),
        commands=tuple(map(redact, bullet.commands)),
    )


def _section(heading: str) -> str:
    name = " ".join(heading.split()).rstrip(":# ")[:200]
    return name.lower() if name.lower() in set(Section) else name
