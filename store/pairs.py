"""The verdicts on pairs of bullets. One holds for as long as both bullets read as they did."""

from collections.abc import Collection, Iterable, Mapping
from hashlib import md5

from msgspec.structs import asdict

from ..playbook.bullet import Author, Bullet
from ..playbook.pair import Pair
from .database import Store

_CURRENT = """SELECT pairs.*, a.project AS one, b.project AS other
    FROM pairs JOIN bullets a ON a.id = "first" JOIN bullets b ON b.id = "second"
    WHERE digest = md5(concat(a.content, chr(10), b.content))
    AND a.status IN ('active', 'candidate') AND b.status IN ('active', 'candidate')
    AND coalesce(a.project = b.project, true)"""
_THESE = '("first", "second") IN (SELECT (a, b) FROM (SELECT unnest(?) AS a, unnest(?) AS b))'


def of_project(store: Store, project: str | None) -> list[Pair]:
    """The pairs that can reach agents and have a bullet of a project, the closest first."""
    return store.load(
        Pair,
        f"""FROM ({_CURRENT}) WHERE one IS NOT DISTINCT FROM ? OR other IS NOT DISTINCT FROM ?
        ORDER BY cosine DESC, "first", "second" """,
        project,
        project,
    )


def put(store: Store, pairs: Iterable[Pair], judged: Mapping[str, Bullet]) -> None:
    """Record verdicts on some bullets as they read when judged. Only a user's replaces a user's."""
    query = """SELECT "first", "second", digest FROM pairs WHERE judge = 'user'"""
    with store.transaction():
        users = set(store.rows(query))
        new = {
            pair: digest
            for pair in pairs
            for digest in [_digest(judged[pair.first], judged[pair.second])]
            if pair.judge is Author.USER or (pair.first, pair.second, digest) not in users
        }
        if new:
            store.rows(f"DELETE FROM pairs WHERE {_THESE}", *_ids(new))
            rows = [(*asdict(pair).values(), digest) for pair, digest in new.items()]
            store.append("pairs", rows, " ".join([*Pair.__struct_fields__, "digest"]))


def mark_applied(store: Store, pairs: list[Pair], applied: bool = True) -> None:
    """Record whether compaction has acted on some verdicts."""
    if pairs:
        store.rows(f"UPDATE pairs SET applied = ? WHERE {_THESE}", applied, *_ids(pairs))


def doubtful(store: Store) -> list[tuple[str, str]]:
    """The pairs that wait for a person, the closest first.

    Without a model's word, only bullets that are each other's nearest are worth a person's time.
    """
    return store.rows(
        f"""WITH live AS MATERIALIZED ({_CURRENT}), nearest AS (
            SELECT id, max(cosine) AS best
            FROM (SELECT unnest(["first", "second"]) AS id, cosine FROM live) GROUP BY id
        )
        SELECT "first", "second" FROM live
        JOIN nearest a ON a.id = "first" JOIN nearest b ON b.id = "second"
        WHERE relation = 'doubtful' AND (judge = 'model' OR cosine = greatest(a.best, b.best))
        ORDER BY cosine DESC, 1, 2"""
    )


def _digest(first: Bullet, second: Bullet) -> str:
    return md5(f"{first.content}\n{second.content}".encode(), usedforsecurity=False).hexdigest()


def _ids(pairs: Collection[Pair]) -> tuple[list[str], list[str]]:
    return [pair.first for pair in pairs], [pair.second for pair in pairs]
