"""Remembers the clone that a user is in, so that its playbook can follow it."""

import time

from ...store import places
from ...store.places import Clone
from .. import projects
from ..runtime import Runtime


def remember(runtime: Runtime, folder: str) -> None:
    """Record what a folder's repository is called now. Intake does so for each new session."""
    filed = projects.filing(folder, "", runtime.places)
    if filed.clone:
        seen = Clone(filed.clone, filed.place, filed.project, filed.top, time.time())
        places.put_clones(runtime.store, [seen])
