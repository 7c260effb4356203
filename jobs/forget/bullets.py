"""Unlearning: what is left of a playbook once some of its evidence and bullets are gone."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Status
from ...playbook.evidence import Evidence
from ...playbook.trace import Session
from ..curate import everywhere
from ..curate.curator import DERIVED_FIELDS, built_bullets, follows_evidence, lesson_bullet, matched
from ..curate.derive import derive

_NOT_LEARNED = (Author.USER, Author.IMPORT)


class Unlearning:
    """Follows lineage from lost evidence to bullets, and on to what was written from those."""

    def __init__(
        self,
        bullets: Sequence[Bullet],
        evidence: Mapping[int, Evidence],
        sessions: Mapping[str, Session],
        banned: Set[str],
    ) -> None:
        self._before = {bullet.id: bullet for bullet in bullets}
        self._evidence = evidence
        self._learned = {row.lesson for row in evidence.values() if row.content or row.detail}
        self._sessions, self._banned = sessions, banned
        self._rows_left: defaultdict[str, list[Evidence]] = defaultdict(list)
        self._builtin_bullets: dict[str, Bullet] = {}
        self.lost: set[int] = set()
        """The evidence that goes."""
        self.after: dict[str, Bullet | None] = {}
        """Each bullet that is touched, as it must now be."""

    def run(self, lost: Set[int], selected: Set[str], holding_text: Set[str]) -> None:
        """Work out `lost` and `after`, starting from some lost evidence.

        `selected` bullets go whatever supports them. Those `holding_text` must lose their wording.
        """
        self.lost = set(lost)
        while True:
            self._rederive(selected, holding_text)
            changed = {*self.gone, *self.reworded}
            more = {n for n, row in self._evidence.items() if not changed.isdisjoint(row.parents)}
            if more <= self.lost:
                break
            self.lost |= more
        self._undo_merges_and_conflicts()

    @property
    def gone(self) -> list[str]:
        """The bullets that go."""
        return [id for id, bullet in self.after.items() if bullet is None]

    @property
    def reworded(self) -> list[str]:
        """The bullets that other evidence still supports, in other words."""
        return [id for id, b in self.after.items() if b and b.content != self._before[id].content]

    def _rederive(self, selected: Set[str], holding_text: Set[str]) -> None:
        hit = {self._evidence[number].lesson for number in self.lost}
        self._rows_left.clear()
        for number, row in self._evidence.items():
            if number not in self.lost:
                self._rows_left[row.lesson].append(row)
        self._rederive_builtin(hit, selected)
        for id, old in self._before.items():
            if id in selected:
                self.after[id] = None
            elif (
                id in holding_text or not hit.isdisjoint(old.lessons) or self._wording_changed(old)
            ):
                self.after[id] = self._from_rows_left(old, id in holding_text)

    def _rederive_builtin(self, hit: Set[str], selected: Set[str]) -> None:
        """Have the built-in Reflector count what is left."""
        counted = [
            r for rows in self._rows_left.values() for r in rows if r.author is Author.BUILTIN
        ]
        left = [old for old in self._before.values() if old.id not in selected]
        shared = {old.id: old for old in left if self._was_raised(old)}
        kept = [old for old in left if old.id not in shared]
        decided = [b for b in kept if not follows_evidence(b) and not hit.isdisjoint(b.lessons)]
        whole = matched(derive(counted, self._sessions, self._banned), decided) if decided else {}
        self._builtin_bullets = built_bullets(kept, counted, self._sessions, self._banned)
        self._builtin_bullets |= {
            old.lesson: whole[old.lesson] for old in decided if old.lesson in whole
        }
        own = [*self._builtin_bullets.values(), *(b for b in kept if not follows_evidence(b))]
        groups = everywhere.contenders({(b.project, b.lesson): b for b in reversed(own)}.values())
        for old in shared.values():
            if old.status is not Status.RETIRED or old.settled:
                # Only the lessons that it has now are known to be free to leave their projects.
                rows = {key: self._rows_left[key] for key in old.folded}
                self._builtin_bullets |= everywhere.raised(groups, rows, self._sessions)

    def _was_raised(self, old: Bullet) -> bool:
        """Whether a global bullet, even an edited one, has only other bullets' evidence."""
        return old.project is None and old.lesson.startswith(everywhere.KEY)

    def _wording_changed(self, old: Bullet) -> bool:
        """Whether a built-in bullet drew on lost evidence of other lessons, as a cure may."""
        new = self._builtin_bullets.get(old.lesson)
        counted = old.author is Author.BUILTIN and follows_evidence(old)
        return bool(counted and self.lost and new and new.content != old.content)

    def _derived(self, old: Bullet) -> Bullet | None:
        return lesson_bullet(
            self._rows_left[old.lesson], self._sessions, self._builtin_bullets.get(old.lesson)
        )

    def _from_rows_left(self, old: Bullet, holding_text: bool) -> Bullet | None:
        new = self._derived(old)
        if old.author in _NOT_LEARNED and not holding_text:
            # A person's edit of a learned bullet was written from it, and goes with it.
            if new or self._learned.isdisjoint(old.lessons):
                return replace(old, triggers=new.triggers if new else (), commands=())
            return None
        if new is None:
            return None
        fields = [*DERIVED_FIELDS]
        approval_holds = old.status is Status.RETIRED or new.content == old.content
        if (old.settled or old.pinned) and approval_holds:
            return replace(old, **{name: getattr(new, name) for name in fields})
        fields += ["status", "reason", "settled", "pinned"]
        return replace(old, **{name: getattr(new, name) for name in fields})

    def _undo_merges_and_conflicts(self) -> None:
        """Take back the merges, retirements and conflicts that rested on what has changed."""
        changed = {*self.gone, *self.reworded}
        for id, old in self._before.items():
            if id in self.after and (root := self._now(old.merged_into)):
                own = self._derived(root)
                self.after[root.id] = replace(root, triggers=own.triggers if own else ())
            if (bullet := self._now(id)) is None:
                continue
            causes = {bullet.merged_into, bullet.superseded_by}
            unmerged = bullet.merged_into and id in changed
            if bullet.status is Status.RETIRED and (unmerged or causes & changed):
                status = Status.ACTIVE if bullet.author in _NOT_LEARNED else Status.CANDIDATE
                cleared = dict.fromkeys(("merged_into", "superseded_by", "reason"), "")
                bullet = replace(bullet, status=status, settled=False, **cleared)
            conflicts = tuple(other for other in bullet.conflicts if other not in changed)
            if (bullet := replace(bullet, conflicts=conflicts)) != old:
                self.after[id] = bullet

    def _now(self, id: str) -> Bullet | None:
        return self.after[id] if id in self.after else self._before.get(id)
