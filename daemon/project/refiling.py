"""Moves work from one project to another, and back."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from ...playbook.block import Artifact, Block
from ...playbook.bullet import Bullet
from ...playbook.delta import Delta, Item
from ...playbook.errors import UserError
from ...store import blocks, bullets, forget, history, journal, moves, places, visits
from ...store.journal import Change
from ...store.moves import Move
from ...store.sessions import StoredSession
from ...store.visits import Visit
from .. import privacy, projects
from ..runtime import Runtime
from ..tokens import Tokens

ACTOR = "refile"


class Transfer(Struct, frozen=True):
    """What goes from one project to another."""

    before: str
    after: str
    sessions: int
    bullets: int


class Refiled(Struct, frozen=True):
    """A change of filing."""

    change: int = 0
    """Its number, for `undo`. It is 0 if nothing moved."""
    transfers: list[Transfer] = []
    left: list[str] = []
    """The blocks and artifacts that stay behind, because their label is taken."""


def merge(runtime: Runtime, name: str, into: str) -> Refiled:
    """Move all of a project into another, which its name leads to from now on."""
    store = runtime.store
    with store.transaction():
        planned = [Move("name", name, "", into)]
        planned += [Move("session", s.id, name, into) for s in moves.sessions_of(store, [name])]
        for kind in ("name", "source"):
            planned += [Move(kind, x, name, into) for x in moves.filed_under(store, kind, name)]
        return _carry_out(runtime, planned, {name: into})


def refile(
    runtime: Runtime, filings: Iterable[tuple[StoredSession, str]], more: Sequence[Move] = ()
) -> Refiled:
    """File sessions under other projects. A playbook goes along if all its sessions go one way."""
    store = runtime.store
    planned = [Move("session", s.id, s.project, new) for s, new in filings if new != s.project]
    if not planned:
        return Refiled()
    with store.transaction():
        going = Counter((each.before, each.after) for each in planned)
        had = Counter(s.project for s in moves.sessions_of(store, {name for name, _ in going}))
        whole = {before: after for (before, after), n in going.items() if n == had[before]}
        return _carry_out(runtime, [*planned, *more], whole)


def split(runtime: Runtime, name: str) -> Refiled:
    """File each of a project's sessions by its own repository or folder again."""
    store = runtime.store
    with store.transaction():
        own = [each for each in moves.sessions_of(store, [name]) if not each.confined]
        placed = {each.id: each.place for each in own}
        cleared = [
            Move(kind, item, name, "")
            for kind in ("name", "source")
            for item in moves.filed_under(store, kind, name)
        ]
        others = {key: value for key, value in runtime.places.items() if value != name}
        homes = ((each, each.place or placed.get(each.parent)) for each in own)
        return refile(runtime, ((s, others.get(at, at)) for s, at in homes if at), cleared)


def undo(runtime: Runtime, number: int) -> Change:
    """Move back what a change moved, with the sessions that have come from there since."""
    store = runtime.store
    with store.transaction():
        if later := moves.later_changes(store, number):
            raise UserError(f"Change {later[0]} has refiled the same projects. Undo that first.")
        done, at = moves.of_change(store, number), moves.made_at(store, number)
        back = [replace(m, before=m.after, after=m.before) for m in done if m.kind != "project"]
        back += _late_sessions(runtime, back, at)
        deltas = _moved_back(runtime, number)
        # What was forgotten meanwhile has keys of either name, and must stay out of both.
        related = any(each.at > at for each in forget.tombstones(store))
        if not related:
            moves.drop_former_names(store, number)
        return _apply(runtime, back, deltas, undoes=number, related=related)


def _carry_out(runtime: Runtime, planned: list[Move], whole: Mapping[str, str]) -> Refiled:
    """`whole` names the projects whose playbooks and files go too, each with where to."""
    store, left, deltas = runtime.store, list[str](), list[Delta]()
    for name, into in whole.items():
        items: list[Item] = [*bullets.of_project(store, name)]
        for shape in (Block, Artifact):
            taken = {each.label for each in blocks.of_project(store, shape, into)}
            taken |= {
                d.item.label for d in deltas if isinstance(d.item, shape) and d.item.project == into
            }
            own = blocks.of_project(store, shape, name)
            items += [each for each in own if each.label not in taken]
            left += [each.label for each in own if each.label in taken]
        reason = f"Moved from {name} to {into}."
        deltas += [Delta("move", each, replace(each, project=into), reason) for each in items]
        for kind in ("managed file", "attachment"):
            paths = set(moves.filed_under(store, kind, name))
            paths -= set(moves.filed_under(store, kind, into))
            planned += [Move(kind, path, name, into) for path in sorted(paths)]
    sessions = Counter((m.before, m.after) for m in planned if m.kind == "session")
    for name, into in {*sessions, *whole.items()}:
        _check_tokens(runtime, name, into, with_playbook=name in whole)
        _check_privacy(runtime, name, into, with_playbook=name in whole)
    change = _apply(runtime, planned, deltas)
    moved = Counter(d.before.project for d in change.deltas if isinstance(d.before, Bullet))
    pairs = sorted({*sessions, *whole.items()})
    return Refiled(change.number, [Transfer(*p, sessions[p], moved[p[0]]) for p in pairs], left)


def _apply(
    runtime: Runtime,
    planned: list[Move],
    deltas: list[Delta],
    undoes: int = 0,
    related: bool = True,
) -> Change:
    store, private = runtime.store, privacy.private_projects(runtime)
    moved = {each.item: each for each in planned if each.kind == "session"}
    pairs = {(each.before, each.after) for each in moved.values()}
    pairs |= {(d.before.project or "", d.item.project or "") for d in deltas if d.before}
    pairs |= {(each.item, each.after) for each in planned if each.kind == "name" and each.after}
    names = {name for pair in pairs for name in pair}
    if not undoes:
        _remember_names(runtime, moved)
    change = journal.apply(store, deltas, ACTOR)
    number = change.number or store.take("changes")[0]
    links = [Move("project", "", *pair) for pair in sorted(pairs) if related]
    moves.apply(store, [*planned, *links], number, undoes)
    # A model wrote with the whole project in view, so its words stay among private work.
    opened = {after for _, after in pairs} - privacy.private_projects(runtime)
    exposed = [id for id, each in moved.items() if each.before in private and each.after in opened]
    moves.drop_model_evidence(store, exposed)
    moves.reflect_again(store, names if undoes else {after for _, after in pairs})
    moves.separate_evidence(store, names)
    known = places.known(store)
    clones = places.clones(store, names)
    places.put_clones(store, (replace(c, project=known.get(c.place, c.place)) for c in clones))
    store.touch(names)
    return replace(change, number=number, at=time.time(), actor=ACTOR, undoes=undoes)


def _remember_names(runtime: Runtime, moved: Mapping[str, Move]) -> None:
    """The privacy lists may name a session's project, now or later, and must still cover it."""
    store = runtime.store
    seen = visits.of_sessions(store, moved)
    visits.add(
        store,
        (
            Visit(id, "", (move.before,))
            for id, move in moved.items()
            if not any(move.before in visit.places for visit in seen[id])
            and not _is_place(runtime, move.before)
        ),
    )


def _is_place(runtime: Runtime, name: str) -> bool:
    """Whether a name is a folder or a remote, which covers only the work that was done there."""
    return "/" in name and runtime.places.get(name) == name


def _check_privacy(runtime: Runtime, name: str, into: str, *, with_playbook: bool) -> None:
    for project in (name, into):
        if privacy.excluded(runtime).covers(project):
            raise UserError(f"{project} is excluded, so nothing is moved into or out of it.")
    if (
        with_playbook
        and privacy.is_private(runtime, name)
        and not privacy.is_private(runtime, into)
    ):
        raise UserError(
            f"{name} is kept from models, and {into} is not. Add {into} to `local_only` first."
        )


def _check_tokens(runtime: Runtime, name: str, into: str, *, with_playbook: bool) -> None:
    for grant in Tokens(runtime.folder).grants():
        reach = {projects.resolve(each, runtime.places) for each in grant.projects}
        if (name in reach) != (into in reach) and (with_playbook or into in reach):
            other = into if name in reach else name
            raise UserError(
                f"The token {grant.name} is limited to {', '.join(grant.projects)}, and would gain "
                f"the lessons of {other}. Revoke it first, or replace it with one for both."
            )


def _late_sessions(runtime: Runtime, back: Sequence[Move], since: float) -> list[Move]:
    """The moves for sessions that were filed as they are only because of a change."""
    moved = {each.item: each for each in back if each.kind == "session"}
    names = {each.before for each in back if each.before}
    homes = {
        each.place: moved[each.id].after
        for each in moves.sessions_of(runtime.store, names)
        if each.id in moved and each.place
    }
    sources = {f"{m.item}/": m.after for m in back if m.kind == "source"}
    found: list[Move] = []
    for each in moves.sessions_of(runtime.store, names, since):
        said = (new or each.place for at, new in sources.items() if f"{each.path}/".startswith(at))
        home = homes.get(each.place) or next(said, "")
        if home not in ("", each.project) and each.id not in moved and not each.confined:
            found.append(Move("session", each.id, each.project, home))
    return found


def _moved_back(runtime: Runtime, number: int) -> list[Delta]:
    """The deltas that return a change's items, with whatever has been decided about them since."""
    store, private = runtime.store, privacy.private_projects(runtime)
    done = [d for change in history.changes(store, number=number) for d in change.deltas]
    now: dict[str, Item] = {**bullets.by_id(store, (each.item.id for each in done))}
    now |= {each.id: each for shape in (Block, Artifact) for each in blocks.every(store, shape)}
    ids = {each.item.id for each in done}
    crossing = [id for id in bullets.aliases(store, list(ids)) if id not in ids]
    deltas: list[Delta] = []
    for delta in done:
        old, item = delta.before, now.get(delta.item.id)
        if not (old and item) or item.project != delta.item.project:
            continue
        new = replace(item, project=old.project)
        if isinstance(new, Bullet) and new.merged_into and new.merged_into not in ids:
            crossing.append(new.id)
        if item.project in private:  # it may have been reworded from private work
            new = old
            if isinstance(old, Bullet) and isinstance(item, Bullet):
                new = replace(old, status=item.status, settled=item.settled)
        deltas.append(Delta("move", item, new, f"Undoes change {number}."))
    if crossing:
        raise UserError(
            f"Change {number} cannot be undone, because {crossing[0]} has since been merged with a "
            f"bullet of the other project. `sleeptime history {crossing[0]}` shows what to undo."
        )
    return deltas
