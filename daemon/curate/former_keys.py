"""The built-in Reflector also makes keys as it counts, and those hash the project's name too."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from ...jobs.curate import curator
from ...playbook.bullet import Bullet
from ...playbook.evidence import Evidence
from ...playbook.tombstone import Ban
from ...playbook.trace import Session


def ruled_out(
    family: Sequence[Bullet], rows: Sequence[Evidence], sessions: Mapping[str, Session], ban: Ban
) -> set[str]:
    """The forgotten lessons, and those that would give no bullet under a former project name."""
    out = set(ban.lessons)
    if not (out or any(each.settled or each.protected for each in family)):
        return out

    def told(project: str, name: str) -> set[str]:
        own = [row for row in rows if sessions[row.session].project == project]
        filed = {row.session: replace(sessions[row.session], project=name) for row in own}
        built = curator.built_bullets(family, own, filed, ban.lessons).values()
        return {key for bullet in built for key in bullet.lessons} & {row.lesson for row in own}

    for project in ban.former_names.keys() & {each.project for each in sessions.values()}:
        now = told(project, project)
        for name in ban.former_names[project]:
            out |= now - told(project, name)
    return out
