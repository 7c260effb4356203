"""What `forget` does about teams' playbooks. They are the team's files, so it only reports them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

from ...playbook.bullet import Bullet, shared_id
from ...playbook.errors import UserError
from ...playbook.tombstone import Ban, Tombstone
from ...store import visits
from ..publish import approvals, guard_files
from ..publish.team_file import content_of, team, top_of
from ..runtime import Runtime


def checkouts(runtime: Runtime, here: str) -> list[str]:
    """Every checkout that is known, to be taken before the sessions that name them are erased."""
    folders = {here, *(each.folder for each in visits.workplaces(runtime.store))}
    with suppress(UserError):
        folders |= approvals.load().checkouts
    return sorted(set(map(top_of, folders)) - {""})


def erase(runtime: Runtime, ban: Ban) -> None:
    """Drop the approvals and checkouts that hold forgotten text."""
    with runtime.store.lock, suppress(UserError):
        old = approvals.load()
        new = approvals.Approvals(
            {key: commands for key, commands in old.items.items() if not ban.found_in(commands)},
            {each for each in old.checkouts if not ban.found_in([each])},
        )
        if new != old:
            approvals.save(new)
            guard_files.publish(runtime)


def remaining(tops: Iterable[str], tombstone: Tombstone, gone: Sequence[Bullet]) -> Iterator[str]:
    """Where the forgotten text or bullets still stand."""
    ban, ids = Ban([tombstone], tombstone.topic), {shared_id(each.advice) for each in gone}
    for top in tops:
        if not (found := team(top)).path:
            continue
        texts = [each.content for each in found.items]
        with suppress(UserError):
            texts.append(content_of(top).decode(errors="replace"))
        twins = [each.id for each in found.items if ids & {each.id, shared_id(each.content)}]
        if twins or ban.found_in(texts):
            yield (
                f"{', '.join(twins) or 'it'} still stands in {found.path}, which agents are given. "
                "Delete it there. Git's history and your teammates' clones keep their copies."
            )
