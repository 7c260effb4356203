"""Turns what is known about one project's bullets into deltas. No text is ever rewritten."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Status
from ...playbook.delta import Delta
from ...playbook.pair import Pair, Relation
from ...playbook.scope import contains, overlap
from ...playbook.track_record import Record
from ..curate.status import is_outside
from .opposites import reverses
from .wording import content, plain, words

LIVE = (Status.ACTIVE, Status.CANDIDATE)
"""Held bullets take no part, so they neither gain from a merge nor lend to one."""
HARMFUL = 3
STALE_DAYS = 30
"""A burst of sessions, such as a benchmark run, makes nothing stale."""


class Plan:
    """A draft of a project's playbook. Other projects' bullets can only be parties to conflicts."""

    def __init__(
        self,
        project: str | None,
        bullets: Iterable[Bullet],
        records: Mapping[str, Record],
        spared: Collection[str] = (),
    ) -> None:
        self.project = project
        self.before = {bullet.id: bullet for bullet in bullets}
        self.bullets = dict(self.before)
        self._records = defaultdict(Record, records)
        self._spared = spared
        self._steps: dict[str, tuple[str, str]] = {}
        self._aliases: defaultdict[str, list[str]] = defaultdict(list)
        for bullet in self.before.values():
            self._aliases[bullet.merged_into].append(bullet.id)

    def live(self) -> list[Bullet]:
        """The project's bullets that can reach an agent."""
        return [b for b in self.bullets.values() if b.status in LIVE and b.project == self.project]

    def merge_copies(self) -> None:
        """Merge the bullets that have the same text."""
        copies: defaultdict[str, list[Bullet]] = defaultdict(list)
        for bullet in self.live():
            copies[plain(bullet.content)].append(bullet)
        for group in (group for group in copies.values() if len(group) > 1):
            winner, *losers = sorted(group, key=_claim, reverse=True)
            for loser in losers:
                self._merge(winner.id, loser.id)

    def merge(self, findings: Iterable[Pair]) -> None:
        """Merge the bullets that say the same. The best claim goes first, so no chains form."""
        merges: list[list[Bullet]] = []
        for finding in findings:
            pair = [self.bullets[finding.first], self.bullets[finding.second]]
            if finding.relation is Relation.SAME:
                merges.append(sorted(pair, key=_claim, reverse=True))
            elif finding.relation in (Relation.EXTENDS, Relation.EXTENDED):
                pair = pair if finding.relation is Relation.EXTENDS else pair[::-1]
                # A sighting of the shorter text must not activate what the longer one adds.
                merges += [pair] if pair[0].status is Status.ACTIVE else []
        for winner, loser in sorted(merges, key=lambda pair: _claim(pair[0]), reverse=True):
            self._merge(winner.id, loser.id)

    def families(self) -> list[Bullet]:
        """The bullets that have just won a merge, and all that were merged into them."""
        roots = dict.fromkeys(self.bullets[id].merged_into for id in self._steps)
        return [self.bullets[id] for root in roots for id in (root, *self._aliases[root])]

    def take(self, deltas: Iterable[Delta]) -> None:
        """Make the Curator's revisions part of the draft, so that one `undo` takes all back."""
        for delta in deltas:
            if isinstance(delta.after, Bullet):
                self._steps[delta.after.id] = (delta.action, delta.reason)
                self.bullets[delta.after.id] = delta.after

    def retire(self, activity: Sequence[float], stale_sessions: int) -> None:
        """Retire what is harmful or stale. `activity` is when each session began, in order."""
        for bullet in filter(self._may_retire, self.live()):
            record = self._records[bullet.id]
            used = record.used if record.first else max(record.used, bullet.created)
            since = len(activity) - bisect_right(activity, used)
            if bullet.harmful >= HARMFUL and bullet.harmful > bullet.helpful:
                why = f"It was harmful {bullet.harmful} times and helpful {bullet.helpful}."
                self._drop(bullet.id, "retire", why)
            elif (
                0 < stale_sessions <= since
                and activity[-1] - used >= STALE_DAYS * 86400
                and not record.standing
            ):
                why = f"Stale: neither seen nor used in the last {since:,} sessions."
                self._drop(bullet.id, "retire", why, settled=False)  # new evidence revives it

    def follow_verdicts(self, findings: Sequence[Pair], reworded: Collection[str] = ()) -> None:
        """Let newer evidence supersede older, and mark the contradictions that remain."""
        pairs = {(b.id, other) for b in self.bullets.values() for other in b.conflicts}
        unknown = {pair for pair in pairs if pair[1] not in self.bullets}
        pairs = {pair for pair in pairs - unknown if not any(id in reworded for id in pair)}
        pairs |= {(f.first, f.second) for f in findings if f.relation is Relation.OPPOSITE}
        pairs = {(self._root(a), self._root(b)) for pair in pairs for a, b in (pair, pair[::-1])}
        for f in findings:
            if f.judge is Author.USER and f.relation is not Relation.OPPOSITE:
                pairs -= {(f.first, f.second), (f.second, f.first)}
        for old, new in sorted(pairs):
            if self._supersedes(self.bullets[new], self.bullets[old]):
                why = f"Superseded by {new}, which has newer evidence."
                self._drop(old, "supersede", why, superseded_by=new)
        rivals: defaultdict[str, set[str]] = defaultdict(set)
        for ours, theirs in pairs:
            a, b = self.bullets[ours], self.bullets[theirs]
            if (
                ours != theirs
                and a.status in LIVE
                and b.status in LIVE
                and overlap(a.folder, b.folder)
            ):
                rivals[ours].add(theirs)
        for ours, theirs in unknown:
            if self.project is not None and self.bullets[ours].project is None:
                rivals[ours].add(theirs)  # its quarrel with some other project
        for bullet in list(self.bullets.values()):
            if (others := rivals.get(bullet.id, set())) != set(bullet.conflicts):
                gained = ", ".join(sorted(others - set(bullet.conflicts)))
                lost = ", ".join(sorted(set(bullet.conflicts) - others))
                ended = f"It is no longer in conflict with {lost}."
                step = ("dispute", f"{gained} says otherwise.") if gained else ("resolve", ended)
                self._steps.setdefault(bullet.id, step)
                self._change(bullet.id, conflicts=tuple(sorted(others)))

    def deltas(self) -> list[Delta]:
        """What the draft changes."""
        return [
            Delta(action, self.before[id], self.bullets[id], reason)
            for id, (action, reason) in self._steps.items()
        ]

    def drastic(self) -> bool:
        """Whether it retires over a third of the active bullets, or drops over half in any way."""
        active = [
            b
            for b in self.before.values()
            if b.status is Status.ACTIVE and b.project == self.project
        ]
        gone = [
            now
            for now in (self.bullets[bullet.id] for bullet in active)
            if now.status is Status.RETIRED and not self._is_copy(now)
        ]
        retired = sum(not bullet.merged_into for bullet in gone)
        return len(gone) >= 5 and (retired > len(active) / 3 or len(gone) > len(active) / 2)

    def _merge(self, winner_id: str, loser_id: str) -> None:
        winner, loser = self.bullets[winner_id], self.bullets[loser_id]
        if (
            not all(b.status in LIVE and b.project == self.project for b in (winner, loser))
            or not contains(winner.folder, loser.folder)
            or loser.protected
            or is_outside(winner)
            or is_outside(loser)
            or loser.id in self._spared
            or (loser.status is Status.ACTIVE and winner.status is not Status.ACTIVE)
        ):
            return
        why = f"Merged into {winner.id}."
        for id in (family := [loser.id, *self._aliases.pop(loser.id, ())]):
            self._drop(id, "merge", why, merged_into=winner.id)
        self._aliases[winner.id] += family
        self._records[winner.id] += self._records[loser.id]
        # The store counts afresh. These sums are for the decisions that remain in this draft.
        helpful, harmful = winner.helpful + loser.helpful, winner.harmful + loser.harmful
        self._change(winner.id, helpful=helpful, harmful=harmful)

    def _supersedes(self, new: Bullet, old: Bullet) -> bool:
        """Whether all that speaks for one bullet came after all that speaks for its reverse."""
        ours, theirs = self._records[new.id], self._records[old.id]
        began = ours.first or (new.created if new.protected else 0)
        return (
            new.status is Status.ACTIVE
            and old.status in LIVE
            and new.project == old.project == self.project
            and contains(new.folder, old.folder)
            and self._may_retire(old)
            and 0 < theirs.confirmed < began
            and (not theirs.standing or ours.standing or new.protected)
            and reverses(new.content, old.content)
        )

    def _may_retire(self, bullet: Bullet) -> bool:
        return not (bullet.protected or bullet.settled or bullet.id in self._spared)

    def _is_copy(self, bullet: Bullet) -> bool:
        winner = self.bullets.get(bullet.merged_into)
        return winner is not None and plain(winner.content) == plain(bullet.content)

    def _root(self, id: str) -> str:
        root = self.bullets[id].merged_into
        return root if root in self.bullets else id

    def _drop(self, id: str, action: str, reason: str, **fields: Any) -> None:
        self._steps[id] = (action, reason)
        self._change(id, **{"status": Status.RETIRED, "settled": True, "reason": reason} | fields)

    def _change(self, id: str, **fields: Any) -> None:
        self.bullets[id] = replace(self.bullets[id], **fields)


def _claim(bullet: Bullet) -> tuple[bool, bool, bool, int, int]:
    """Who stays in a merge: the user's, the active, the approved, the more specific, the older."""
    specific = len(content(words(bullet.content)))
    age = -int(bullet.id.rpartition("-")[2])
    return bullet.protected, bullet.status is Status.ACTIVE, bullet.settled, specific, age
