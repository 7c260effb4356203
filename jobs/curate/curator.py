"""The Curator: a bullet is a function of its evidence, and a delta is the difference."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.delta import Delta
from ...playbook.evidence import PROPOSED, Evidence
from ...playbook.trace import Session
from .derive import derive
from .status import earned_status, unvetoed

Sessions = Mapping[str, Session]

_LEARNED = (Author.BUILTIN, Author.MODEL, Author.AGENT)
_ACTIONS = {Status.ACTIVE: "activate", Status.HELD: "hold", Status.RETIRED: "retire"}


def curate(
    lessons: Iterable[str],
    bullets: Sequence[Bullet],
    evidence: Sequence[Evidence],
    sessions: Sessions,
) -> list[Delta]:
    """The deltas that bring some lessons' bullets into line with their evidence.

    `bullets` and `evidence` also cover whatever those bullets were merged with.
    """
    rows: defaultdict[str, list[Evidence]] = defaultdict(list)
    for row in evidence:
        rows[row.lesson].append(row)
    merged: defaultdict[str, list[Bullet]] = defaultdict(list)
    for bullet in bullets:
        merged[bullet.merged_into].append(bullet)
    deltas: list[Delta] = []
    for old in merged[""]:
        derived = lesson_bullet(rows[old.lesson], sessions)
        if derived is None and not rows[old.lesson] and not merged[old.id] and _follows(old):
            deltas.append(Delta("withdraw", old, None, "Its evidence is gone."))
            continue
        new = _revised(old, derived)
        borrowed = [row for other in merged[old.id] for row in rows[other.lesson] if not row.held]
        triggers = [trigger for other in merged[old.id] for trigger in other.triggers]
        new = _with_family(new, rows[old.lesson], borrowed, triggers, sessions)
        if new != old:
            action = "update" if new.status is old.status else _ACTIONS.get(new.status, "demote")
            deltas.append(Delta(action, old, new, new.reason))
    unwritten = set(lessons) - {bullet.lesson for bullet in bullets}
    fresh = [bullet for lesson in unwritten if (bullet := lesson_bullet(rows[lesson], sessions))]
    fresh.sort(key=lambda bullet: (bullet.project or "", bullet.section, bullet.content))
    return deltas + [Delta("add", None, bullet, bullet.reason) for bullet in fresh]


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
    retired = replace(old, status=Status.RETIRED, settled=True, reason=reason)
    return Delta("supersede", old, retired, reason)


def lesson_bullet(evidence: Sequence[Evidence], sessions: Sessions) -> Bullet | None:
    """The bullet that one lesson's evidence supports, whoever found it."""
    built = [row for row in evidence if row.author is Author.BUILTIN]
    told = [row for row in evidence if row.author is not Author.BUILTIN and row.kind != PROPOSED]
    bullet = derive(built, sessions) if built else None
    worded = [row for row in unvetoed(told, sessions) if row.content]
    clean = [row for row in told if not row.held]
    if bullet and bullet.status is Status.HELD:
        return bullet  # a model's rewording must not launder what a tool planted
    # A wording that must be held never displaces one that need not be.
    worded = [row for row in worded if not row.held] or ([] if bullet else worded)
    if worded:
        newest = max(worded, key=lambda row: (row.at, row.content))
        status, reason = earned_status([newest, *clean, *(built if bullet else [])], sessions)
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
        )
    elif bullet:
        bullet = _with_family(bullet, built, clean, [], sessions)
    return bullet if bullet and bullet.status is not Status.RETIRED else None


def _follows(bullet: Bullet) -> bool:
    """Whether evidence alone decides about a bullet."""
    return bullet.author in _LEARNED and not (bullet.protected or bullet.settled)


def _revised(old: Bullet, derived: Bullet | None) -> Bullet:
    if not _follows(old):
        return old
    if derived is None:
        return replace(old, status=Status.RETIRED, reason="Its evidence no longer supports it.")
    fields = ("section", "content", "status", "author", "reason", "triggers", "commands")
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
    if others and bullet.status is Status.CANDIDATE and _follows(bullet):
        status, reason = earned_status([row for row in (*own, *others) if not row.held], sessions)
        if status is Status.ACTIVE:
            return replace(bullet, status=status, reason=reason)
    return bullet


def _union(*groups: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({each for group in groups for each in group}))
