"""The Curator: a bullet is a function of its evidence, and a delta is the difference."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence, Set

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.delta import Delta
from ...playbook.evidence import PROPOSED, Evidence
from ...playbook.scope import is_raised
from ..reflect.builtin.packages import Packages
from .derive import Sessions, derive
from .status import earned_status, is_outside, trusted_rows, unvetoed

DERIVED_FIELDS = ("section", "content", "author", "triggers", "commands", "folded", "folder")
"""What a bullet takes from its evidence, apart from its status."""
_LEARNED = (Author.BUILTIN, Author.MODEL, Author.AGENT)
_ACTIONS = {Status.ACTIVE: "activate", Status.HELD: "hold", Status.RETIRED: "retire"}


def curate(
    lessons: Iterable[str],
    bullets: Sequence[Bullet],
    evidence: Sequence[Evidence],
    sessions: Sessions,
    built: Mapping[str, Bullet],
) -> list[Delta]:
    """The deltas that bring some lessons' bullets into line with their evidence.

    `bullets` and `evidence` also cover whatever those bullets were merged with. `built` has what
    the built-in Reflector makes of the evidence, by lesson.
    """
    rows: defaultdict[str, list[Evidence]] = defaultdict(list)
    for row in evidence:
        rows[row.lesson].append(row)
    merged: defaultdict[str, list[Bullet]] = defaultdict(list)
    for bullet in bullets:
        merged[bullet.merged_into].append(bullet)
    deltas: list[Delta] = []
    for old in (bullet for bullet in bullets if not (bullet.merged_into or is_raised(bullet))):
        derived = lesson_bullet(rows[old.lesson], sessions, built.get(old.lesson))
        backed = any(rows[lesson] for lesson in old.lessons)
        if derived is None and not backed and not merged[old.id] and follows_evidence(old):
            deltas.append(Delta("withdraw", old, None, "Its evidence is gone."))
            continue
        new = _revised(old, derived)
        borrowed = [row for other in merged[old.id] for row in rows[other.lesson] if not row.held]
        triggers = [trigger for other in merged[old.id] for trigger in other.triggers]
        new = _with_family(new, rows[old.lesson], borrowed, triggers, sessions)
        if new != old:
            action = "update" if new.status is old.status else _ACTIONS.get(new.status, "demote")
            deltas.append(Delta(action, old, new, new.reason))
    unwritten = {*lessons, *built} - {bullet.lesson for bullet in bullets}
    fresh = [b for key in unwritten if (b := lesson_bullet(rows[key], sessions, built.get(key)))]
    fresh.sort(key=lambda bullet: (bullet.project or "", bullet.section, bullet.content))
    return deltas + [
        Delta("add", None, bullet, bullet.reason)
        for bullet in fresh
        if bullet.status is not Status.RETIRED
    ]


def built_bullets(
    bullets: Sequence[Bullet], evidence: Sequence[Evidence], sessions: Sessions, banned: Set[str]
) -> dict[str, Bullet]:
    """The built-in Reflector's bullets for some whole projects, by lesson.

    It leaves out what the user has decided on. One that shares a lesson with one of `bullets`
    takes that bullet's place, so that ids last.
    """
    bullets = [old for old in bullets if not is_raised(old)]
    decided = {key for old in bullets if not follows_evidence(old) for key in old.lessons}
    # One with `folded` lessons only rewords a built-in bullet, which must stay behind it.
    written = [old for old in bullets if old.author is Author.MODEL and not old.folded]
    written = [old for old in written if old.status is Status.ACTIVE]
    kept = (b for b in bullets if b.status is Status.ACTIVE or b.merged_into or b.superseded_by)
    upheld = decided & {key for old in kept for key in old.lessons}
    derived = derive(evidence, sessions, decided | banned, written, upheld)
    return matched(derived, list(filter(follows_evidence, bullets)))


def matched(derived: Sequence[Bullet], bullets: Sequence[Bullet]) -> dict[str, Bullet]:
    """Derived bullets by lesson, each filed under the lesson of the bullet that it continues."""
    exact = {new.lesson for new in derived}
    free = {key: old.lesson for old in bullets if old.lesson not in exact for key in old.lessons}
    stored, found = {old.lesson for old in bullets}, dict[str, Bullet]()
    for new in derived:
        earlier = (free[key] for key in new.lessons if key in free and free[key] not in found)
        key = new.lesson if new.lesson in stored else next(earlier, new.lesson)
        found[key] = replace(new, lesson=key, folded=tuple(sorted({*new.lessons} - {key})))
    return found


def supersede(old: Bullet, new: Bullet) -> Delta | None:
    """Retire a bullet in favour of one that corrects it, once that one has earned its place."""
    if new.status is not Status.ACTIVE or old.status is Status.RETIRED or old.id == new.id:
        return None
    if old.protected or old.project != new.project:
        if new.id in old.conflicts:
            return None
        disputed = replace(old, conflicts=(*old.conflicts, new.id))
        return Delta("dispute", old, disputed, f"{new.id} says otherwise.")
    reason = f"Superseded by {new.id}."
    retired = replace(old, status=Status.RETIRED, settled=True, reason=reason, superseded_by=new.id)
    return Delta("supersede", old, retired, reason)


def lesson_bullet(
    evidence: Sequence[Evidence], sessions: Sessions, bullet: Bullet | None
) -> Bullet | None:
    """The bullet that one lesson's evidence supports, given the built-in Reflector's own."""
    counted = [row for row in evidence if row.author is Author.BUILTIN]
    written = [row for row in evidence if row.author is not Author.BUILTIN and row.kind != PROPOSED]
    # The Reflector has already judged where the words of its own bullet came from.
    counted = [replace(row, outside=False) for row in counted]
    worded = [row for row in unvetoed(trusted_rows(written, sessions), sessions) if row.content]
    clean = [row for row in written if not row.held]
    if bullet and (bullet.status in (Status.HELD, Status.RETIRED) or is_outside(bullet)):
        return bullet  # a model's rewording must not launder what is held, or revive what has ended
    # A wording that must be held never displaces one that need not be.
    worded = [row for row in worded if not row.held] or ([] if bullet else worded)
    worded = [row for row in worded if not (bullet and row.outside)]
    if worded:
        newest = max(worded, key=lambda row: (row.at, row.content))
        status, reason = earned_status([newest, *clean, *(counted if bullet else [])], sessions)
        behind = [newest, *clean, *([bullet] if bullet else [])]
        bullet = Bullet(
            "",
            sessions[newest.session].project,
            newest.section or (bullet.section if bullet else Section.STRATEGIES),
            newest.content,
            status,
            newest.author,
            newest.lesson,
            reason,
            triggers=_union(*(each.triggers for each in behind)),
            commands=newest.commands,
            folded=bullet.folded if bullet else (),
            folder=bullet.folder if bullet else Packages(written, sessions).of([newest, *clean]),
        )
    elif bullet:
        bullet = _with_family(bullet, counted, clean, [], sessions)
    return bullet if bullet and bullet.status is not Status.RETIRED else None


def follows_evidence(bullet: Bullet) -> bool:
    """Whether evidence alone decides about a bullet."""
    return bullet.author in _LEARNED and not (bullet.protected or bullet.settled)


def _revised(old: Bullet, derived: Bullet | None) -> Bullet:
    if not follows_evidence(old):
        return old
    if derived is None and old.status is Status.RETIRED:
        return old
    if derived is None:
        reason = "Its evidence no longer supports it, or other lessons matter more."
        return replace(old, status=Status.RETIRED, reason=reason)
    return updated(old, derived)


def updated(old: Bullet, derived: Bullet) -> Bullet:
    """A stored bullet, with the wording and status that its evidence now gives."""
    fields = (*DERIVED_FIELDS, "status", "reason")
    return replace(old, **{name: getattr(derived, name) for name in fields})


def _with_family(
    bullet: Bullet,
    own: Sequence[Evidence],
    others: Sequence[Evidence],
    triggers: Sequence[str],
    sessions: Sessions,
) -> Bullet:
    """Let sightings of the same lesson in other words count towards a bullet."""
    if not others and not triggers:
        return bullet
    more = _union(bullet.triggers, triggers, *(row.triggers for row in others))
    if set(more) != set(bullet.triggers):
        bullet = replace(bullet, triggers=more)
    if others and bullet.status is Status.CANDIDATE and follows_evidence(bullet):
        status, reason = earned_status([row for row in (*own, *others) if not row.held], sessions)
        if status is Status.ACTIVE:
            return replace(bullet, status=status, reason=reason)
    return bullet


def _union(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({each for group in groups for each in group}))
