"""The one matcher for the `exclude` and `local_only` settings.

The lists keep things private, so whatever an entry could mean counts.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property, lru_cache
from glob import glob
from typing import TYPE_CHECKING

from ..client import repository, ssh_config
from ..client.filing import SSH_SUBDOMAIN
from ..client.stamp import Stamp, stamp
from ..playbook.errors import UserError
from ..store import visits
from .list_entry import normalized
from .projects import is_local, on_this_machine

if TYPE_CHECKING:  # The hook must not wait for its imports.
    from .runtime import Runtime

_WILDCARD = re.compile(r"(\*\*/|\*+|\?|\[!?(?:[\w.]|\w-\w)+\])")
_ALL_BELOW = re.compile(r"(?:/\*+)+$")
_DOMAIN = re.compile(r".+\.(?:[a-z]+|\d+)")


class Matcher:
    """Says what a list covers. It caches what it finds on disk, so make one for each job."""

    def __init__(
        self, entries: Sequence[str], remembered: Mapping[str, Set[str]] | None = None
    ) -> None:
        """`remembered` gives the places of folders that may since have been deleted."""
        self.entries = [normalized(entry) for entry in entries]
        self._remembered = remembered or {}
        self._answers: dict[tuple[str, ...], bool] = {}

    def covers(self, project: str, folder: str = "", places: Iterable[str] = ()) -> bool:
        """Whether a project is listed, or a folder, or the places that it was known as."""
        if not self.entries:
            return False
        if (key := (project, folder, *places)) not in self._answers:
            known = {*filter(None, key[2:]), *places_of(folder)}
            gone = [] if _has_remote(known) else _missing(folder)
            known.update(*(self._remembered.get(each, ()) for each in gone))
            # A clone that nobody saw before it went has only its name left, which Git gave it.
            names = () if _has_remote(known) else map(os.path.basename, gone)
            self._answers[key] = any(map(self._matches, {project, folder, *known} - {""})) or any(
                _glob(os.path.basename(path), anchored=True).match(f"{name}/")
                for name in names
                for _, path in self._remotes
            )
        return self._answers[key]

    def holds(self, path: str) -> bool:
        """Whether a file lies in a listed folder or repository. Its own name is no project's."""
        if not self.entries:
            return False
        if (key := (os.path.dirname(path),)) not in self._answers:
            self._answers[key] = any(map(self._matches, _repositories(key[0])))
        own = {path, _real(path)}
        return (
            self._answers[key]
            or any(self._matches(each, anchored_only=True) for each in own)
            or (os.path.isdir(path) and any(map(self._matches, _repositories(path))))
        )

    def patterns(self) -> list[str]:
        """The list as expressions to search for, ignoring case, in a name that ends in a slash."""
        clones = [f"^{re.escape(place)}" for place in self._clones]
        return sorted({*(pattern.pattern for pattern, _ in self._patterns), *clones})

    @cached_property
    def folders(self) -> list[str]:
        """What the entries name on this machine. For speed, `**` is followed one level deep."""
        paths = [entry for entry in self.entries if os.path.isabs(entry)]
        return sorted({found for p in paths for found in (p, *glob(p)) if os.path.exists(found)})

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], bool]]:
        """What a covered name looks like, and whether that starts at the root."""
        texts = {each for entry in self._trimmed for each in (*_spellings(entry), _real(entry))}
        return [(_glob(text, anchored=os.path.isabs(text)), os.path.isabs(text)) for text in texts]

    @cached_property
    def _trimmed(self) -> list[str]:
        """An agent in the folder above `clients/*` sees all of it, so that is `clients`."""
        return [_ALL_BELOW.sub("", entry) or "/" for entry in self.entries]

    @cached_property
    def _remotes(self) -> list[tuple[str, str]]:
        """The host and the path of each entry that names a remote."""
        split = (entry.lower().partition("/") for entry in self._trimmed)
        return [(host, path) for host, _, path in split if "." in host and path]

    @cached_property
    def _clones(self) -> tuple[str, ...]:
        """The listed folders' repositories, and what links among them point to."""
        stamped = ((each, stamp(each), stamp(f"{each}/.git/config")) for each in self.folders)
        return tuple(f"{place}/".lower() for each in stamped for place in _identity(*each))

    def _matches(self, name: str, *, anchored_only: bool = False) -> bool:
        names = _spellings(name)
        host, _, path = name.partition("/")
        if host and "/" in path and len(names) == 1 and not _DOMAIN.fullmatch(host):
            # An SSH alias that this machine's settings do not explain may stand for any host.
            names += [f"{listed}/{path}" for listed, _ in self._remotes]
        patterns = [pattern for pattern, anchored in self._patterns if anchored >= anchored_only]
        return any(
            any(pattern.search(f"{each}/") for pattern in patterns)
            or f"{each}/".lower().startswith(self._clones)
            for each in names
        )


def places_of(folder: str) -> list[str]:
    """All that a folder is known as now: its real path, and each repository around it."""
    return list(dict.fromkeys([_real(folder), *_repositories(folder)])) if is_local(folder) else []


def excluded(runtime: "Runtime") -> Matcher:
    """What is never stored. It does not wait for the store."""
    return Matcher(_with_merged(runtime, runtime.valid_settings().exclude))


def private(runtime: "Runtime") -> Matcher:
    """What is never sent to a model."""
    lists = runtime.valid_settings()
    return Matcher(_with_merged(runtime, (*lists.exclude, *lists.local_only)))


def with_history(runtime: "Runtime", entries: Sequence[str]) -> Matcher:
    """A matcher that also knows the clones that have been deleted."""
    remembered = visits.remembered(runtime.store) if entries else None
    return Matcher(_with_merged(runtime, entries), remembered)


def _with_merged(runtime: "Runtime", entries: Sequence[str]) -> list[str]:
    """A list, with each project that a listed one has been merged into."""
    listed, known = Matcher(entries), runtime.places.items() if entries else ()
    merged = ((key.removeprefix("merged:"), to) for key, to in known if key.startswith("merged:"))
    return [*entries, *sorted({into for name, into in merged if listed.covers(name)})]


def stored_work(runtime: "Runtime", entries: Sequence[str]) -> list[visits.Workplace]:
    """The stored work that a list covers."""
    matcher = with_history(runtime, entries)
    known = visits.workplaces(runtime.store) if entries else []
    with on_this_machine():
        return [w for w in known if matcher.covers(w.filed_under, w.folder, w.places)]


def excluded_sessions(runtime: "Runtime") -> set[str]:
    """The sessions that hold work which has been excluded since it was stored."""
    return {
        id
        for each in stored_work(runtime, runtime.valid_settings().exclude)
        for id in each.sessions
    }


def private_projects(runtime: "Runtime") -> set[str]:
    """The projects that no model may see. One listed folder is enough, as they share bullets."""
    try:
        lists = runtime.valid_settings()
    except UserError:
        return {each.project for each in visits.workplaces(runtime.store)}
    return {each.project for each in stored_work(runtime, (*lists.exclude, *lists.local_only))}


def is_private(runtime: "Runtime", project: str, folder: str = "") -> bool:
    """Whether a project is kept from models, by its name, a folder or its stored sessions."""
    return private(runtime).covers(project, folder) or project in private_projects(runtime)


def admitted(runtime: "Runtime", project: str) -> str:
    """The name of the project that a call is about, unless that is excluded."""
    if not project:
        raise UserError("This needs a `project`.")
    name = runtime.project(project)
    if excluded(runtime).covers(name, project):
        raise UserError("This project is excluded, so nothing about it is kept or shown.")
    return name


@lru_cache(maxsize=256)
def _glob(text: str, *, anchored: bool) -> re.Pattern[str]:
    """A pattern for whole parts of a name that ends in a slash. Brackets may also be literal."""
    parts = _WILDCARD.split(text.rstrip("/"))
    for at, part in enumerate(parts):
        plain = re.escape(part)
        if at % 2 and part.startswith("["):
            parts[at] = plain
            with suppress(re.error):  # a range that runs backwards
                parts[at] = re.compile(f"(?:{part.replace('!', '^/')}|{plain})").pattern
        else:
            parts[at] = {"**/": "(?:.*/)?", "?": "[^/]"}.get(part, "[^/]*") if at % 2 else plain
    return re.compile(f"{'^' if anchored else '(?:^|/)'}{''.join(parts)}/", re.IGNORECASE)


def _spellings(name: str) -> list[str]:
    """A name and, if it is a remote, the same with the real host in place of an SSH alias."""
    host, _, path = name.partition("/")
    hosts = ssh_config.hostnames(host.lower()) if host and path else []
    names = [name, *(f"{each}/{path}" for each in hosts)]
    return list(dict.fromkeys([*names, *(SSH_SUBDOMAIN.sub("", each) for each in names)]))


def _repositories(folder: str) -> Iterator[str]:
    for place in repository.all_places_of(folder) if is_local(folder) else ():
        yield from _spellings(place)


@lru_cache(maxsize=4096)
def _identity(folder: str, *_: Stamp) -> list[str]:
    places = [os.path.realpath(folder), *repository.places_of(folder)]
    return [each.rstrip("/") for place in places for each in _spellings(place)]


def _missing(folder: str) -> list[str]:
    """A folder and those above it, as far as they do not exist."""
    found: list[str] = []
    while is_local(folder) and not os.path.exists(folder):
        found.append(folder)
        folder = os.path.dirname(folder)
    return found


def _has_remote(places: Iterable[str]) -> bool:
    return not all(map(os.path.isabs, places))


def _real(path: str) -> str:
    return os.path.realpath(path) if is_local(path) else path
