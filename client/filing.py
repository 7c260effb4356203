"""The one resolver that names projects, for learning, recall and guards alike.

`known`, from store/places.py, gives the project of each remote and top folder, and of these keys:

- `clone:ID`: a clone that takes its project along to a new remote or folder name;
- `left:REMOTE`: a remote that its project's only clone has left for another;
- `deleted:FOLDER`: a folder that was in a project, should it no longer exist;
- `merged:NAME`: a project that was merged into another.
"""

import os
import re
from collections.abc import Mapping
from typing import NamedTuple

from . import git_config, repository, ssh_config

SSH_SUBDOMAIN = re.compile(r"^(?:ssh|altssh|www)\.(?=[^/]+\.)")
_AZURE = (
    re.compile(r"(?:ssh\.dev\.azure|vs-ssh\.visualstudio)\.com/v3/([^/]+)/([^/]+)/([^/]+)"),
    re.compile(r"([^/.]+)\.visualstudio\.com/(?:defaultcollection/)?([^/]+)/_git/([^/]+)"),
)


class Filing(NamedTuple):
    """Where work in a folder belongs."""

    project: str
    place: str
    """The folder's own best name: its repository's remote, or else its top folder."""
    clone: str = ""
    top: str = ""


def canonical(address: str, *, local: bool = True) -> str:
    """One spelling of a remote, whatever SSH alias or protocol leads to it."""
    host, _, path = address.partition("/")
    if not (host and path):
        return address
    hosts = ssh_config.hostnames(host) if local else ()
    address = f"{next(iter(hosts), host)}/{path}"
    if azure := next(filter(None, (form.fullmatch(address) for form in _AZURE)), None):
        return "dev.azure.com/{}/{}/_git/{}".format(*azure.groups())
    return SSH_SUBDOMAIN.sub("", address)


def filing(folder: str, remote: str, known: Mapping[str, str], *, local: bool = True) -> Filing:
    """The project of a folder, or of the remote that a log gives for it.

    Subfolders, worktrees and clones of one repository all have the same one. A folder
    that is not `local` is only a name.
    """
    top, url, config = repository.find(folder) if local else (folder, "", "")
    url = url or repository.address(remote)
    place = url if url in known else canonical(url or top, local=local)
    clone = config and repository.clone_id(config)
    keys = [url, place]  # to look up in `known`, best first
    if clone and f"left:{place}" in known:
        # Another clone left this remote, so it may be a template that unrelated projects copy.
        keys, place = [], top
    if (earlier := known.get(f"clone:{clone}")) and place not in known:
        # A fork keeps the repository that it came from as another remote.
        remotes = map(repository.address, git_config.remotes(config))
        if not keys or earlier not in map(canonical, remotes):
            keys.append(f"clone:{clone}")
    elif not keys:
        keys.append(f"clone:{clone}")
    if local and not url and f"deleted:{folder}" in known and not os.path.exists(folder):
        keys.append(f"deleted:{folder}")
    name = next((known[key] for key in (*keys, top) if key in known), place)
    return Filing(known.get(f"merged:{name}", name), place, clone, top)
