"""Reading bullets, with counters derived from evidence and votes."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Raw

from ..playbook.bullet import SHARED_ID, Bullet, Status
from ..playbook.errors import UserError
from .database import Store

_LISTED = "status IN (FROM unnest($1)) AND ($2::VARCHAR IS NULL OR project = $2)"


def counted(where: str, *, ordered: bool = True) -> str:
    """A query for bullets. Each one's counters take in the bullets that were merged into it."""
    return f"""
        WITH chosen AS (FROM bullets WHERE {where}),
        family AS (
            SELECT id AS root, id, lesson, folded, imported_helpful, imported_harmful FROM chosen
            UNION ALL
            SELECT merged_into, id, lesson, folded, imported_helpful, imported_harmful
            FROM bullets WHERE merged_into IN (SELECT id FROM chosen)
        ),
        ballots AS (
            SELECT root, session, bool_or(verdict = 'harmful') AS against
            FROM votes JOIN family ON bullet = family.id
            WHERE verdict IN ('helpful', 'harmful') GROUP BY ALL
        ),
        counts AS (
            SELECT root, sum(up)::BIGINT AS helpful, sum(down)::BIGINT AS harmful FROM (
                SELECT root, imported_helpful AS up, imported_harmful AS down FROM family
                WHERE imported_helpful + imported_harmful > 0
                UNION ALL SELECT root, (NOT against)::INT, against::INT FROM ballots
            ) GROUP BY root
        ),
        backing AS (
            SELECT root, count(DISTINCT origin) AS support
            FROM (SELECT root, lesson FROM family UNION ALL SELECT root, unnest(folded) FROM family)
            JOIN evidence USING (lesson)
            JOIN sessions ON session = sessions.id GROUP BY root
        )
        SELECT chosen.*, coalesce(helpful, 0) AS helpful, coalesce(harmful, 0) AS harmful,
            coalesce(support, 0) AS support
        FROM chosen LEFT JOIN counts ON counts.root = id LEFT JOIN backing ON backing.root = id
        {"ORDER BY length(id), id" if ordered else ""}"""


def bullets(store: Store, statuses: Iterable[Status] = Status) -> list[Bullet]:
    """The bullets of every project."""
    return store.load(Bullet, counted("status IN (FROM unnest(?))"), list(statuses))


def of_project(
    store: Store, project: str | None, statuses: Iterable[Status] = Status
) -> list[Bullet]:
    """One project's own bullets, or with None the global ones."""
    where = "project IS NOT DISTINCT FROM ? AND status IN (FROM unnest(?))"
    return store.load(Bullet, counted(where), project, list(statuses))


def answering_errors(store: Store, project: str) -> list[Bullet]:
    """A project's active bullets that a model wrote about some error, without their counters."""
    query = """FROM bullets
        WHERE project = ? AND status = 'active' AND author = 'model' AND len(triggers) > 0"""
    return store.load(Bullet, query, project)


def listed(
    store: Store, statuses: Iterable[Status], project: str | None, limit: int
) -> list[Bullet]:
    """The bullets of one project or of all, as a person sees them. A limit keeps the newest."""
    where = _LISTED
    if limit:
        newest = f"ORDER BY length(id) DESC, id DESC LIMIT {limit:d}"
        where = f"id IN (SELECT id FROM bullets WHERE {where} {newest})"
    return store.load(Bullet, _shown(where), list(statuses), project)


def listed_json(store: Store, statuses: Iterable[Status], project: str | None) -> list[Raw]:
    """All of the same as JSON, which DuckDB writes in half the time that loading them takes."""
    query = f"SELECT encode(to_json(bullet)) FROM ({_shown(_LISTED)}) AS bullet"
    return list(map(Raw, store.column(query, list(statuses), project)))


def shown(store: Store, id: str) -> Bullet:
    """Like `find`, but as a person sees it."""
    return store.load(Bullet, _shown("id = ?"), find(store, id).id)[0]


def _shown(where: str) -> str:
    """Leaves out conflicts with a retired side. They stay stored, in case it is approved again."""
    return f"""WITH live AS NOT MATERIALIZED (FROM bullets WHERE status != 'retired'), open AS (
            SELECT id, list(other ORDER BY place) AS others FROM (
                SELECT id, unnest(conflicts) AS other, generate_subscripts(conflicts, 1) AS place
                FROM live WHERE len(conflicts) > 0
            ) WHERE other IN (SELECT id FROM live) GROUP BY id
        )
        SELECT own.* REPLACE (coalesce(others, []) AS conflicts)
        FROM ({counted(where, ordered=False)}) AS own LEFT JOIN open USING (id)
        ORDER BY length(id), id"""


def by_id(store: Store, ids: Iterable[str]) -> dict[str, Bullet]:
    """Those bullets that exist."""
    found = store.load(Bullet, counted("id IN (FROM unnest(?))"), list(ids))
    return {bullet.id: bullet for bullet in found}


def families(store: Store, lessons: Iterable[str]) -> list[Bullet]:
    """The bullets of some lessons, with all that they were merged with."""
    root = "if(merged_into = '', id, merged_into)"
    where = f"{root} IN (SELECT {root} FROM bullets WHERE lesson IN (FROM unnest(?)))"
    return store.load(Bullet, counted(where), list(lessons))


def recount(store: Store, field: Literal["id", "lesson"], values: list[str]) -> None:
    """Mark for publishing the bullets whose counters take in some ids' votes, or lessons' rows."""
    if values:
        changed = store.rows(
            f"""SELECT id, project FROM bullets WHERE id IN (
                SELECT if(merged_into = '', id, merged_into) FROM (
                    SELECT id, merged_into, lesson FROM bullets
                    UNION ALL SELECT id, merged_into, unnest(folded) FROM bullets
                ) WHERE {field} IN (FROM unnest(?))
            )""",
            values,
        )
        store.touch((project for _, project in changed), (id for id, _ in changed))


def builtin_lessons(store: Store, projects: Iterable[str]) -> set[str]:
    """The lessons of some projects' bullets that began with the built-in Reflector."""
    query = """SELECT lesson FROM bullets WHERE project IN (FROM unnest(?::VARCHAR[]))
        AND (author = 'builtin' OR len(folded) > 0)"""
    return set(store.column(query, list(projects)))


def built_in(store: Store) -> list[Bullet]:
    """All of the built-in Reflector's bullets, without their counters."""
    return store.load(Bullet, "FROM bullets WHERE author = 'builtin' ORDER BY length(id), id")


def aliases(store: Store, ids: list[str]) -> list[str]:
    """The ids of the bullets that were merged into some others."""
    return store.column("SELECT id FROM bullets WHERE merged_into IN (FROM unnest(?))", ids)


def saying(store: Store, project: str | None, content: str, folder: str = "") -> Bullet | None:
    """A project's bullet with exactly this text and folder."""
    where = "project IS NOT DISTINCT FROM ? AND content = ? AND folder = ?"
    found = store.load(Bullet, counted(where), project, content, folder)
    return min(found, key=lambda bullet: bool(bullet.merged_into), default=None)


def spelled(id: str) -> str:
    """An id as people type it: in brackets, or as its number alone."""
    name = id.strip().strip("[]").lower()
    number = name.removeprefix("st-")
    return f"st-{number:0>5}" if number.isdigit() else name


def find(store: Store, id: str) -> Bullet:
    """The bullet that a person means by an id, which may be an alias."""
    bullet = by_id(store, [spelled(id)]).get(spelled(id))
    if SHARED_ID.fullmatch(spelled(id)):
        raise UserError(
            f"{id} is an item of a repository's .sleeptime/playbook.md. Change it in that file. "
            "`sleeptime share` lists and approves its items."
        )
    if bullet is None:
        raise UserError(f"There is no bullet {id}. `sleeptime list --all` shows them all.")
    return find(store, bullet.merged_into) if bullet.merged_into else bullet


def find_all(store: Store, ids: list[str]) -> list[Bullet]:
    """Like `find`, for many ids at once."""
    known = {id: b for id, b in by_id(store, map(spelled, ids)).items() if not b.merged_into}
    return [known.get(spelled(id)) or find(store, id) for id in ids]


def census(store: Store) -> dict[Status, int]:
    """The number of bullets of each status."""
    counts = dict(store.rows("SELECT status, count(*) FROM bullets GROUP BY status"))
    return {status: counts.get(status, 0) for status in Status}


def projects(store: Store) -> list[str]:
    """Every project that has a bullet."""
    return store.column("SELECT DISTINCT project FROM bullets WHERE project NOT NULL ORDER BY 1")
