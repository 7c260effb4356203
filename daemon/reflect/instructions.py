"""What a project's instruction files say, as far as that may go to the model."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...client.repository import up_to_top
from ...jobs.curate import logged_files, passages
from ...playbook.redact import redact
from ...playbook.render import split_delivery
from ...store import file_calls, forget
from ...store.sessions import StoredSession
from .. import privacy
from ..projects import on_this_machine
from ..publish import instruction_files, managed_files
from ..runtime import Runtime

PERSONAL = "CLAUDE.local.md"
SHARED = [name for name in instruction_files.NAMES if name != PERSONAL]

_HOME = re.compile(r"/(?:root|(?:Users|home)/[^/]+)/?")


def sendable(runtime: Runtime, agreed: Sequence[StoredSession]) -> list[str]:
    """The passages, from the newest session's checkout that is here, or else from the logs."""
    # The files in a home folder are one person's, and no repository's.
    agreed = [s for s in agreed if not (_HOME.fullmatch(s.folder) or Path(s.folder) == Path.home())]
    with on_this_machine():
        if folder := next((s.folder for s in agreed if _is_here(runtime, s)), ""):
            top = os.path.realpath(up_to_top(folder)[-1])
            # A link may lead to any file.
            found = [
                (path, text)
                for path, text in instruction_files.texts(folder, SHARED).items()
                if Path(path).is_relative_to(top) and Path(path).name != PERSONAL
            ]
        else:
            ids, pattern = (s.id for s in agreed), logged_files.pattern(SHARED)
            found = logged_files.texts(file_calls.matching(runtime.store, ids, pattern), SHARED)
        private, ban = privacy.private(runtime), forget.ban(runtime.store)
        texts = [
            redact(ban.blanked(split_delivery(managed_files.blanked(text))[1]) or "")
            for path, text in found
            if not private.holds(path) and not forget.lies_in(path, ban.paths)
        ]
    # Joining wrapped lines can bring a secret or a forgotten text together.
    every = list(map(redact, passages.split(texts)))
    forgotten = ban.found_in(every)
    return [passage for at, passage in enumerate(every) if at not in forgotten]


def _is_here(runtime: Runtime, session: StoredSession) -> bool:
    """Whether its folder still holds its repository. A run that was sent to us may name any."""
    logged = os.path.isabs(session.path) and not session.confined
    sent = not logged or Path(session.path).is_relative_to(runtime.folder / "spool")
    here = not sent and os.path.isdir(session.folder)
    return here and session.place in privacy.places_of(session.folder)
