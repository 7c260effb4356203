"""The repository that a folder belongs to. Only the folder's own machine can tell."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from . import git_config

_MAX_CLONES = 9
"""A clone of a folder is known by that folder, which may itself be a clone."""
_MANIFESTS = (
    *("package.json", "deno.json", "pyproject.toml", "setup.py", "requirements.txt", "Cargo.toml"),
    *("go.mod", "pom.xml", "build.gradle", "build.gradle.kts", "Gemfile", "composer.json"),
    *("mix.exs", "pubspec.yaml", "Package.swift"),
)
_URL = re.compile(r"(?:[\w+]+://)?(?:[^/]*@)?([^:/]+)(?::\d+(?=/))?[:/]+(.+?)(?:\.git)?/*")


def locate(folder: str) -> tuple[str, str]:
    """The top folder of the repository around a folder, and its address if it has one."""
    return find(folder)[:2]


def find(folder: str) -> tuple[str, str, str]:
    """What `locate` gives, and the path of the repository's settings if there is one."""
    is_path = os.path.isabs(folder) and "\0" not in folder
    top, url, config = os.path.realpath(folder) if is_path else folder, "", ""
    source = top if is_path else ""
    for _ in range(_MAX_CLONES):
        if not (found := os.path.isabs(source) and next(_repositories(source), None)):
            break
        _, top, config = found
        source = url = git_config.origin(config)
    return top, address(url), config


def clone_id(config: str) -> str:
    """What tells a clone from any other, even from a copy, whatever its folder and remotes.

    Git writes `description` once, when it makes the repository. An inode alone would be reused.
    """
    with suppress(OSError):
        made = os.stat(os.path.join(os.path.dirname(config), "description"))
        return f"{made.st_ino:x}-{made.st_mtime_ns:x}"
    return ""


def all_places_of(folder: str) -> list[str]:
    """The top folder and every remote of each repository that a folder is in, or is cloned from."""
    places: list[str] = []
    sources = [os.path.realpath(folder)]
    for source in sources:
        for work_tree, top, config in _repositories(source):
            urls = [url.removeprefix("file://") for url in git_config.remotes(config)]
            local = [
                os.path.realpath(os.path.join(top, u)) for u in urls if u.startswith((".", "/"))
            ]
            places += [work_tree, top, *map(address, urls), *local]
            sources += [path for path in local if path not in sources]
    return list(dict.fromkeys(filter(None, places)))


def up_to_top(folder: str) -> list[str]:
    """A folder and those above it in its work tree."""
    folders = list(_upwards(folder))
    tops = (at for at, each in enumerate(folders) if os.path.exists(f"{each}/.git"))
    return folders[: next(tops, 0) + 1]


def from_top(folder: str) -> str:
    """A folder's path from the top of its work tree. Empty at the top, and outside a repository."""
    folders = up_to_top(folder)
    return folders[0][len(folders[-1]) + 1 :]


def package_of(folder: str) -> str:
    """The nearest folder with a manifest, as a path from the top. With none, the folder itself."""
    for each in up_to_top(folder):
        if any(os.path.exists(f"{each}/{name}") for name in _MANIFESTS):
            return from_top(each)
    return from_top(folder)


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


def _upwards(folder: str) -> Iterator[str]:
    yield (folder := os.path.normpath(folder))
    # A home folder under version control does not make everything in it one project.
    ends = (os.path.normpath(os.path.expanduser("~")), "/", "//", "")
    while (folder := os.path.dirname(folder)) not in ends:
        yield folder


def _repositories(folder: str) -> Iterator[tuple[str, str, str]]:
    """Each repository around a folder, innermost first: work tree, main work tree and settings."""
    for work_tree in _upwards(folder):
        if not os.path.exists(f"{work_tree}/.git"):
            continue
        with suppress(OSError, ValueError):
            top = Path(work_tree)
            git = top / ".git"
            if git.is_file():
                git = top / os.fsdecode(git.read_bytes()).removeprefix("gitdir:").strip()
                if (git / "commondir").is_file():
                    git = (git / os.fsdecode((git / "commondir").read_bytes()).strip()).resolve()
                    top = git.parent if git.name == ".git" else git
            if git.is_dir():
                yield work_tree, str(top), str(git / "config")


def address(url: str) -> str:
    """A remote as `host/path`, the same over SSH and HTTPS, and without credentials."""
    match = None if url.startswith((".", "/")) else _URL.fullmatch(url.removeprefix("file:"))
    return f"{match[1]}/{match[2]}".lower() if match else ""
