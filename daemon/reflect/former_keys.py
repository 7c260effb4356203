"""A lesson keeps the key that it had before its project was merged, and so what was decided."""

from collections.abc import Mapping, Set

from msgspec.structs import replace

from ...playbook.bullet import Bullet, Status
from ...playbook.evidence import Evidence, Reflection
from ...store import bullets, forget, sessions
from ...store.database import Store


def rekeyed(store: Store, found: Reflection, former: Mapping[str, Set[str]]) -> Reflection:
    """Evidence under the key that its bullet has, without what was forgotten or retired."""
    if not former:
        return found
    banned = forget.ban(store).lessons
    told = {key: bullet for bullet in bullets.bullets(store) for key in bullet.lessons}
    filed = sessions.sessions(store, {row.session for row in found.evidence})
    rows: list[Evidence] = []
    for row in found.evidence:
        keys = [row.lesson, *sorted(former.get(row.lesson, ()))]
        known = {key: told[key] for key in keys if key in told}
        own = [key for key in known if known[key].project in (None, filed[row.session].project)]
        retired_elsewhere = any(_retired(known[key]) for key in known.keys() - own)
        if banned.isdisjoint(keys) and not retired_elsewhere:
            best = max(own, key=lambda key: _weight(told[key]), default=row.lesson)
            rows.append(replace(row, lesson=best))
    return replace(found, evidence=tuple(rows))


def _retired(bullet: Bullet) -> bool:
    return bullet.status is Status.RETIRED and bullet.settled and not bullet.merged_into


def _weight(bullet: Bullet) -> tuple[bool, bool]:
    return _retired(bullet), bullet.settled or bullet.protected
