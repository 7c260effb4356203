"""Carries out a tombstone in one database: the live one, or a backup."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.forget.bullets import Unlearning
from ...playbook.bullet import Author, Bullet
from ...playbook.delta import Delta
from ...playbook.evidence import Evidence
from ...playbook.tombstone import Ban, Tombstone, wording_key
from ...store import bullets, forget, journal, moves, sessions
from ...store.database import Store
from ...store.sessions import StoredSession, identity
from ..curate.curation import rederive
from .erase_context import erase_blocks, erase_files, was_running

_EVIDENCE_WORDS = ("content", "quote", "triggers", "commands", "detail")
"""Where a topic is looked for. The other columns have words of our own, such as "model"."""


class Removed(Struct, frozen=True):
    """What a tombstone takes from a database."""

    sessions: list[str]
    events: int
    evidence: int
    bullets: list[Bullet]
    rederived: list[str]
    """The bullets that were written again from the evidence that is left."""
    context: list[str]
    """The blocks, artifacts and files that go, or lose some lines."""


def erase(
    store: Store, tombstone: Tombstone, keys: Sequence[int]
) -> tuple[Removed, tuple[str, ...]]:
    """Remove all that a tombstone covers, and all that was derived from it.

    Also returns the hashes of every wording erased so far, for the tombstone's `withdrawn`.
    """
    with store.transaction():
        erasure = Erasure(store, tombstone)
        erasure.erase_sessions()
        erasure.blank_events()
        erasure.erase_unlogged_votes()
        forget.drop_text(store, erasure.ban, erasure.topic)
        erasure.erase_evidence()
        erasure.erase_context()
        erasure.erase_bullets()
        withdrawn = erasure.record_tombstone(keys)
        erasure.derive_again()
        erasure.requeue_for_model()
        store.touch([None, *(bullet.project for bullet in erasure.playbook)])
        store.set_state(erasing=True)
    return erasure.removed(), withdrawn


class Erasure:
    """The steps of `erase`, and what the later ones need from the earlier."""

    def __init__(self, store: Store, tombstone: Tombstone) -> None:
        self.store, self.tombstone = store, tombstone
        self.ban, self.topic = Ban([tombstone]), Ban(texts=tombstone.topic)
        self.playbook = bullets.bullets(store)
        """Every bullet, as it was before."""
        self.evidence = forget.every_evidence(store)
        """All evidence as it was before, by row id."""
        self.selected = self._selected_bullets()
        """The bullets that go whatever supports them."""
        self.lessons = self.ban.lessons | {
            key for b in self.playbook if b.id in self.selected for key in b.lessons
        }
        self.kept_sessions: dict[str, StoredSession] = {}
        self.erased_sessions: list[StoredSession] = []
        self.erased_events = 0
        self.blanked_events: set[forget.Cited] = set()
        self.unlearning = Unlearning(
            self.playbook,
            self.evidence,
            self.kept_sessions,
            self.lessons | forget.ban(store).lessons,
        )
        self.context: list[str] = []
        self.withdrawn = set(tombstone.withdrawn)

    def erase_sessions(self) -> None:
        """Delete the sessions that are named. In others, blank `truth` if it holds the text."""
        every = forget.every_session(self.store)
        ids, projects = set(self.tombstone.sessions), set(self.tombstone.projects)
        in_name = self.ban.found_in([session.names for session in every])
        truths = [session.truth for session in every]
        in_truth = self.ban.found_in(truths) | self.topic.found_in(truths)
        sessions.put_sessions(self.store, [replace(every[place], truth="") for place in in_truth])
        for place, each in enumerate(every):
            if place in in_name or identity(each.id) in ids or identity(each.project) in projects:
                self.erased_sessions.append(each)
            else:
                self.kept_sessions[each.id] = replace(each, truth="") if place in in_truth else each
        self.erased_events = forget.drop_sessions(self.store, self.erased_sessions)
        emptied = {each.project for each in self.erased_sessions}
        emptied -= {each.project for each in (*self.kept_sessions.values(), *self._own_bullets())}
        moves.erase(self.store, lambda name: name in emptied or identity(name) in projects)

    def blank_events(self) -> None:
        """Blank the events that hold the text, name the topic or taught a forgotten bullet."""
        rows = forget.rows_holding(self.store, "events", self.ban)
        rows += forget.rows_holding(self.store, "events", self.topic, "text")
        taught = (row for row in self.evidence.values() if row.lesson in self.ban.lessons)
        cited = [event for row in taught for event in _cited(row)]
        self.blanked_events = forget.blank_events(self.store, rows, cited)

    def erase_unlogged_votes(self) -> None:
        """Delete the votes that came over MCP while an erased session was running."""
        votes = forget.unlogged_votes(self.store)
        rows = [row for row, project, at in votes if was_running(self.erased_sessions, project, at)]
        forget.drop_rows(self.store, "votes", rows)

    def erase_evidence(self) -> None:
        """Delete evidence, and work out what becomes of the bullets that rested on it."""
        quoting = self._evidence_where(lambda row: not self.blanked_events.isdisjoint(_cited(row)))
        rows = self._evidence_where(lambda row: row.lesson in self.lessons)
        rows |= self._evidence_of_erased_sessions()
        if self.ban.has_text or self.topic.has_text:
            rows |= quoting | self._evidence_of_text()
        holding_text = forget.ids_holding(self.store, "bullets", self.ban)
        self.unlearning.run(rows, self.selected, holding_text)
        forget.blank_quotes(self.store, quoting - self.unlearning.lost)
        forget.drop_rows(self.store, "evidence", self.unlearning.lost)

    def erase_context(self) -> None:
        """Rewrite or delete blocks, artifacts and indexed files."""
        blanked = {session for session, _ in self.blanked_events}
        blocks, lines = erase_blocks(
            self.store, self.tombstone, self.erased_sessions, self.kept_sessions, blanked
        )
        self.context = blocks + erase_files(self.store, self.tombstone)
        self.withdrawn |= lines

    def erase_bullets(self) -> None:
        """Delete every bullet that is touched, with its history. Some are then derived again."""
        forget.drop_history(self.store, self.tombstone, self.ban, self.topic)
        surviving = [bullet.id for bullet in self._surviving_bullets()]
        forget.drop_bullets(self.store, self.unlearning.gone, self.unlearning.reworded, surviving)
        self.withdrawn |= {wording_key(b.project, b.content) for b in self._erased_bullets()}

    def record_tombstone(self, keys: Sequence[int]) -> tuple[str, ...]:
        """From here on, the store refuses what was forgotten. Returns `withdrawn`."""
        erased = tuple(identity(session.id) for session in self.erased_sessions)
        done = replace(self.tombstone, sessions=erased, withdrawn=tuple(sorted(self.withdrawn)))
        forget.add_tombstone(self.store, done, keys)
        return done.withdrawn

    def derive_again(self) -> None:
        """Write the bullets that other evidence still supports."""
        surviving = self._surviving_bullets()
        journal.apply(self.store, [Delta("rederive", None, each) for each in surviving], "forget")
        lost = {self.evidence[row].session for row in self.unlearning.lost}
        rederive(self.store, {bullet.lesson for bullet in surviving}, self._projects_of(lost))

    def requeue_for_model(self) -> None:
        """What a model wrote with forgotten text in view, it can write again without."""
        rows = (self.evidence[row] for row in self.unlearning.lost)
        ids = {r.session for r in rows if r.author is Author.MODEL and r.lesson not in self.lessons}
        again = (self.kept_sessions[id] for id in ids & self.kept_sessions.keys())
        sessions.put_sessions(self.store, [replace(session, consulted=0) for session in again])

    def removed(self) -> Removed:
        """What the steps removed."""
        return Removed(
            sorted(session.id for session in self.erased_sessions if session.events),
            self.erased_events + len(self.blanked_events),
            len(self.unlearning.lost),
            self._erased_bullets(),
            [bullet.id for bullet in self._surviving_bullets()],
            self.context,
        )

    def _own_bullets(self) -> list[Bullet]:
        return [each for each in self.playbook if each.protected or each.author is Author.IMPORT]

    def _projects_of(self, ids: set[str]) -> set[str]:
        every = (*self.kept_sessions.values(), *self.erased_sessions)
        return {session.project for session in every if session.id in ids}

    def _selected_bullets(self) -> set[str]:
        ids, projects = set(self.tombstone.bullets), set(self.tombstone.projects)
        return {
            bullet.id
            for bullet in self.playbook
            if bullet.id in ids
            or self.ban.covers(bullet)
            or (projects and bullet.project and identity(bullet.project) in projects)
        }

    def _erased_bullets(self) -> list[Bullet]:
        gone = set(self.unlearning.gone)
        return [bullet for bullet in self.playbook if bullet.id in gone]

    def _surviving_bullets(self) -> list[Bullet]:
        return [bullet for bullet in self.unlearning.after.values() if bullet]

    def _evidence_where(self, test: Callable[[Evidence], bool]) -> set[int]:
        return {number for number, row in self.evidence.items() if test(row)}

    def _evidence_of_erased_sessions(self) -> set[int]:
        """What was written from them, or proposed over MCP while one was running."""
        erased, kept = {session.id for session in self.erased_sessions}, self.kept_sessions
        written = self._evidence_where(lambda row: _drew_on(row, erased))
        return written | {
            number
            for number, row in self.evidence.items()
            if row.author is Author.AGENT and kept.keys().isdisjoint(row.sources)
            if row.session in kept
            if was_running(self.erased_sessions, kept[row.session].project, row.at)
        }

    def _evidence_of_text(self) -> set[int]:
        """What holds the text or names the topic, and what a model may have reworded from it."""
        read = {session for session, _ in self.blanked_events}
        return {
            *forget.rows_holding(self.store, "evidence", self.ban),
            *forget.rows_holding(self.store, "evidence", self.topic, *_EVIDENCE_WORDS),
            *self._evidence_where(lambda row: row.author is Author.MODEL and _drew_on(row, read)),
        }


def _cited(row: Evidence) -> list[forget.Cited]:
    return [(row.session, seq) for seq in row.events]


def _drew_on(row: Evidence, sessions: set[str]) -> bool:
    return not sessions.isdisjoint((row.session, *row.sources))
