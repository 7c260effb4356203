"""Finds the repository of a folder that was deleted before its logs were read.

Git can no longer say, but the logs often hold what it said then. Only projects that nothing has
been learned from are moved, so no lesson changes hands.
"""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ...client.filing import canonical
from ...client.repository import address
from ...store import places
from ...store.places import Output
from .. import privacy, projects
from ..runtime import Runtime

_GIT = r"\bgit +(?:push|worktree +(?:add|list))\b"
_PUSH = re.compile(r"\bgit +push\b(?: +-\S+)* *([\w.:/@~-]*)(?![>\w])")
_PUSHED_TO = re.compile(r"^To (\S+)\s*\n(?: [ *+!=-]|\s*\S+\.\.)", re.M)
_MOVED_TO = re.compile(r"^remote: This repository moved\..*\nremote: +(\S+)", re.M)
_ADD = re.compile(r"\bgit +worktree +add +(?:(?:-[bB] +\S+|-\S+) +)*['\"]?([\w./][\w./+@-]*)")
_LISTED = re.compile(r"^(/\S+) +[0-9a-f]{7,} [\[(]", re.M)
_WORKTREES = re.compile(r"(.*[^/._-])(?:[._-]+|/\.(?:\w+/)?)worktrees/.+")


def refile(runtime: Runtime, since: float) -> None:
    """File the deleted folders that were first read after a moment under their repositories."""
    store = runtime.store
    with store.transaction():
        folders = [each for each in places.new_folders(store, since) if not os.path.exists(each)]
        if not folders:
            return
        outputs, known = places.git_outputs(store, _GIT, since), places.known(store)
        remotes = _remotes(outputs, places.remotes(store))
        parents = dict(_worktrees(outputs))
        shared = _shared_by_siblings(remotes)
        found: dict[str, str] = {}
        for folder in folders:
            main = parents.get(folder) or _beside(folder)
            if main and main not in remotes:
                filed = projects.filing(main, "", known)
                main = filed.place if filed.clone or filed.place in known else ""
            place = (
                remotes.get(folder)
                or remotes.get(main, main)
                or shared.get(os.path.dirname(folder))
            )
            if place:
                found[folder] = place
        private, count = privacy.private(runtime), Counter(found.values())
        for folder, place in found.items():
            # A folder on its own keeps its name. A private one would make the rest private too.
            alone = place not in known and count[place] == 1
            if not private.covers(folder, folder) or private.covers(place):
                project = folder if alone else projects.resolve(place, known)
                places.refile_folder(store, folder, place, project)


def _remotes(outputs: Sequence[Output], stored: Sequence[tuple[str, str]]) -> dict[str, str]:
    """The remote of each folder that is known to have had just one."""
    found, renamed = defaultdict[str, set[str]](set), dict[str, str]()
    for each in outputs:
        named = {remote or "origin" for remote in _PUSH.findall(each.command)}
        if named == {"origin"}:
            pushed = {_remote(match[1]) for match in _PUSHED_TO.finditer(each.text)} - {""}
            found[each.folder] |= pushed
            if (moved := _MOVED_TO.search(each.text)) and (new := _remote(moved[1])):
                renamed |= dict.fromkeys(pushed, new)
    for folder, place in stored:
        found[folder].add(place)
    # Of a repository's two names, the one that sessions are already filed by must stay.
    kept = {place for _, place in stored}
    same = dict((new, old) if old in kept else (old, new) for old, new in renamed.items())
    current = {folder: {same.get(each, each) for each in own} for folder, own in found.items()}
    return {folder: min(own) for folder, own in current.items() if len(own) == 1}


def _remote(url: str) -> str:
    return canonical(address(url))


def _worktrees(outputs: Sequence[Output]) -> Iterator[tuple[str, str]]:
    """Each worktree that Git made or listed, with the folder that it was asked in."""
    for each in outputs:
        paths = _ADD.findall(each.command) if "Preparing worktree" in each.text else []
        paths += _LISTED.findall(each.text) if "worktree list" in each.command else []
        for path in paths:
            if (folder := os.path.normpath(os.path.join(each.folder, path))) != each.folder:
                yield folder, each.folder


def _beside(folder: str) -> str:
    """Tools keep the worktrees of `shop` in `shop.worktrees`, `shop/.worktrees` or the like."""
    return match[1] if (match := _WORKTREES.fullmatch(folder)) else ""


def _shared_by_siblings(remotes: Mapping[str, str]) -> dict[str, str]:
    """The folders that are named after the one remote of several folders in them."""
    inside = defaultdict[str, list[str]](list)
    for folder, remote in remotes.items():
        inside[os.path.dirname(folder)].append(remote)
    return {
        parent: own[0]
        for parent, own in inside.items()
        if len(own) > 1 and len(set(own)) == 1
        if own[0].endswith(f"/{os.path.basename(parent).lower()}")
    }
