"""The repository that a folder belongs to. Only the folder's own machine can tell."""

import os
import re
from contextlib import suppress
from pathlib import Path

_REMOTE = re.compile(r'^\s*\[remote "([^"]+)"\][^[]*?^\s*url\s*=\s*"?([^\s"]+)', re.MULTILINE)
_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^:/]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


def locate(folder: str) -> tuple[str, str]:
    """The top folder of the repository around a folder, and its address if it has one."""
    is_path = os.path.isabs(folder) and "\0" not in folder
    path = Path(os.path.realpath(folder)) if is_path else None
    top, url = (path and _repository(path)) or (path or folder, "")
    for _ in range(8):  # a clone of a folder, perhaps itself a clone
        source = os.path.isabs(url) and _repository(Path(url))
        if not source:
            break
        top, url = source
    return str(top), address(url)


def places_of(folder: str) -> list[str]:
    """What a folder may be known as, best first: its repository's address, then its top folder."""
    return [place for place in reversed(locate(folder)) if place]


def folder_or_name(given: str) -> str:
    """A project as a user types it: a folder as an absolute path, or else a plain name.

    A bare word is a name, unless it is a repository in the current folder.
    """
    path = os.path.expanduser(given)
    spelled_as_folder = given.startswith(("/", "./", "../", "~")) or given in (".", "..")
    is_repository = given and os.path.exists(os.path.join(path, ".git"))
    if spelled_as_folder or is_repository or ("/" in given and os.path.isdir(path)):
        return os.path.realpath(path)
    return given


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


def address(url: str) -> str:
    """A remote as `host/path`, the same over SSH and HTTPS, and without credentials."""
    match = None if url.startswith((".", "/")) else _URL.fullmatch(url.removeprefix("file:"))
    return f"{match[1]}/{match[2]}".lower() if match else ""
