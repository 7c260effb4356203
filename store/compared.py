"""Which texts compaction has already compared with their neighbours."""

from .database import Store

_DIGEST = "md5(concat(project, chr(10), content))"


def unchanged(store: Store) -> dict[str, bool]:
    """For each bullet that has been compared, whether it still reads as it did then."""
    query = f"""SELECT id, digest = {_DIGEST} AS same FROM compared JOIN bullets ON id = bullet
        WHERE paired OR NOT same"""
    return dict(store.rows(query))


def mark(store: Store, ids: list[str]) -> None:
    """Record some bullets as compared. A retired one is compared again if it ever comes back."""
    these = "IN (FROM unnest(?))"
    live = "(SELECT id FROM bullets WHERE status IN ('active', 'candidate'))"
    with store.transaction():
        store.rows(f"DELETE FROM compared WHERE bullet {these} OR bullet NOT IN {live}", ids)
        store.rows(
            f"""INSERT INTO compared (bullet, digest, paired)
            SELECT id, {_DIGEST}, true FROM bullets WHERE id {these} AND id IN {live}""",
            ids,
        )


def compacted(store: Store) -> set[int]:
    """The fingerprints of the playbooks as they were after their last compaction."""
    return set(store.column("SELECT fingerprint FROM compacted"))


def set_compacted(store: Store, fingerprints: list[int]) -> None:
    """Replace what `compacted` gives."""
    with store.transaction():
        store.rows("DELETE FROM compacted")
        store.append("compacted", zip(fingerprints), "fingerprint")
