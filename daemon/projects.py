"""The one resolver that names projects, for learning and recall alike."""

import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^[]*?^\s*url\s*=\s*"?([^\s"]+)', re.MULTILINE)
_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^:/]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


def places_of(folder: str, remote: str = "") -> list[str]:
    """What a folder may be known as, best first: its repository's URL, then its top folder.

    Subfolders, worktrees and clones of one repository all have the same first place.
    """
    path = Path(os.path.realpath(folder)) if os.path.isabs(folder) else None
    top, url = (path and _repository(path)) or (path or folder, "")
    for _ in range(8):  # a clone of a folder, perhaps itself a clone
        source = os.path.isabs(url) and _repository(Path(url))
        if not source:
            break
        top, url = source
    return [place for place in dict.fromkeys([_address(url or remote), str(top)]) if place]


def project_of(places: list[str], known: Mapping[str, str]) -> str:
    """The project of some places: the one that their sessions are filed under, or the best one."""
    return next((known[place] for place in places if place in known), places[0])


def resolve(project: str, known: Mapping[str, str]) -> str:
    """The project that a user means by an absolute folder or a plain name."""
    return project_of(places_of(project), known) if os.path.isabs(project) else project


def listed(entries: Iterable[str], project: str, folder: str = "", place: str = "") -> bool:
    """Whether a setting's list names a project: by its name, its repository or a folder above it.

    The lists keep things private, so whatever an entry could mean counts.
    """
    names = [name for name in (project, folder, place) if name]
    for entry in entries:
        path = os.path.expanduser(entry).rstrip("/") or entry
        meant = [path, _address(path)]
        if os.path.isabs(path):
            meant += [os.path.realpath(path), *places_of(path)]
        for name in names:
            within = any(each and f"{name}/".startswith(each.rstrip("/") + "/") for each in meant)
            if within or path.lower() in name.lower().split("/"):
                return True
    return False


def _repository(folder: Path) -> tuple[Path, str] | None:
    """The main work tree of the repository around a folder, and the URL of its remote."""
    for top in (folder, *folder.parents):
        # A home folder under version control does not make everything in it one project.
        if top != folder and top in (Path.home(), Path("/")):
            break
        with suppress(OSError, ValueError):
            git = top / ".git"
            if git.is_file():
                git = top / git.read_text("utf-8").removeprefix("gitdir:").strip()
                if (git / "commondir").is_file():
                    git = (git / (git / "commondir").read_text("utf-8").strip()).resolve()
                    top = git.parent if git.name == ".git" else git
            if git.is_dir():
                config = git / "config"
                urls = dict(_REMOTE.findall(config.read_text("utf-8") if config.exists() else ""))
                return top, urls.get("origin") or next(iter(urls.values()), "")
    return None


def _address(url: str) -> str:
    """A remote as `host/path`, the same over SSH and HTTPS, and without credentials."""
    match = None if url.startswith((".", "/")) else _URL.fullmatch(url.removeprefix("file:"))
    return f"{match[1]}/{match[2]}".lower() if match else ""
