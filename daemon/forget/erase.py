"""Carries out a tombstone in one database: the live one, or a backup."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...jobs.forget.bullets import Unlearning
from ...playbook.bullet import Author, Bullet
from ...playbook.delta import Delta
from ...playbook.evidence import Evidence
from ...playbook.tombstone import Ban, Tombstone
from ...store import bullets, forget, journal, sessions
from ...store.database import Store
from ...store.sessions import StoredSession, identity
from ..curate.curation import rederive
from .erase_context import erase_blocks, erase_files, ran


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


def erase(store: Store, tombstone: Tombstone, keys: Sequence[int]) -> Removed:
    """Remove all that a tombstone covers, and all that was derived from it."""
    ban = Ban([tombstone])
    with store.transaction():
        kept, gone = _sort_sessions(store, tombstone, ban)
        gone_ids = {session.id for session in gone}
        playbook = bullets.bullets(store)
        named, projects = set(tombstone.bullets), set(tombstone.projects)
        doomed = {
            bullet.id
            for bullet in playbook
            if bullet.id in named
            or ban.covers(bullet)
            or (projects and bullet.project and identity(bullet.project) in projects)
        }
        lessons = ban.lessons | {bullet.lesson for bullet in playbook if bullet.id in doomed}
        sightings = forget.every_sighting(store)
        lost = {
            number
            for number, row in sightings.items()
            if row.lesson in lessons or not gone_ids.isdisjoint((row.session, *row.sources))
        }
        lost.update(forget.rows_holding(store, "evidence", ban))
        lost.update(
            number
            for number, row in sightings.items()
            if row.author is Author.AGENT and kept.keys().isdisjoint(row.sources)
            if row.session in kept and ran(gone, kept[row.session].project, row.at)
        )

        events = forget.drop_sessions(store, gone)
        behind = [c for row in sightings.values() if row.lesson in ban.lessons for c in _cites(row)]
        blanked = forget.blank_events(store, forget.rows_holding(store, "events", ban), behind)
        quoting = {n for n, row in sightings.items() if not blanked.isdisjoint(_cites(row))}
        if ban.has_text:
            # A model may have put the text into other words, in anything that it wrote.
            read = {session for session, _ in blanked}
            lost |= quoting | {
                number
                for number, row in sightings.items()
                if row.author is Author.MODEL and not read.isdisjoint((row.session, *row.sources))
            }
        cast = [row for row, project, at in forget.unlogged_votes(store) if ran(gone, project, at)]
        forget.drop_rows(store, "votes", [*cast, *forget.rows_holding(store, "votes", ban)])

        unlearning = Unlearning(playbook, sightings, kept)
        unlearning.run(lost, doomed, forget.ids_holding(store, "bullets", ban))
        forget.blank_quotes(store, quoting - unlearning.lost)
        forget.drop_rows(store, "evidence", unlearning.lost)
        context = erase_blocks(store, tombstone, gone, kept, {session for session, _ in blanked})
        context += erase_files(store, tombstone)
        forget.drop_history(store, tombstone, ban)
        left = [bullet for bullet in unlearning.after.values() if bullet]
        forget.drop_bullets(store, unlearning.gone, unlearning.reworded, [b.id for b in left])
        forget.bury(store, replace(tombstone, sessions=tuple(map(identity, gone_ids))), keys)
        journal.apply(store, [Delta("rederive", None, bullet) for bullet in left], "forget")
        rederive(store, {bullet.lesson for bullet in left})

        # What a model wrote with forgotten text in view, it can write again without.
        lost_rows = [sightings[number] for number in unlearning.lost]
        again = {
            r.session for r in lost_rows if r.author is Author.MODEL and r.lesson not in lessons
        }
        sessions.put_sessions(store, [replace(kept[id], consulted=0) for id in again & kept.keys()])
        store.touch([None, *(bullet.project for bullet in playbook)])
        store.set_note("erasing", True)
    return Removed(
        sorted(session.id for session in gone if session.events),
        events + len(blanked),
        len(unlearning.lost),
        [bullet for bullet in playbook if unlearning.after.get(bullet.id, bullet) is None],
        [bullet.id for bullet in left],
        context,
    )


def _sort_sessions(
    store: Store, tombstone: Tombstone, ban: Ban
) -> tuple[dict[str, StoredSession], list[StoredSession]]:
    """The sessions that stay, cleared of forgotten text, and those that go."""
    every = forget.every_session(store)
    ids, projects = set(tombstone.sessions), set(tombstone.projects)
    named = ban.found_in([session.names for session in every])
    told = ban.found_in([session.truth for session in every])
    sessions.put_sessions(store, [replace(every[place], truth="") for place in told])
    kept: dict[str, StoredSession] = {}
    gone: list[StoredSession] = []
    for place, session in enumerate(every):
        if place in named or identity(session.id) in ids or identity(session.project) in projects:
            gone.append(session)
        else:
            kept[session.id] = replace(session, truth="") if place in told else session
    return kept, gone


def _cites(row: Evidence) -> list[forget.Cited]:
    return [(row.session, seq) for seq in row.events]
