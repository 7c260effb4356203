"""The system calls that search: files by pattern and by meaning, and past conversations."""

# re2 has no type annotations.
# pyright: reportUnknownMemberType=false, reportUnknownVariableType=false

import re
import time
from collections.abc import Sequence
from typing import Annotated, Any, Literal

import re2
from msgspec import Meta

from ...playbook.context import framed, quoted
from ...playbook.errors import UserError
from ...playbook.trace import Kind, user_key
from ...playbook.words import prefixes
from ...store import attachments, conversations
from ...store.conversations import Among
from ..ingest import spool
from ..ingest.session_ids import stored_session
from ..operation import operation
from ..privacy import admitted, excluded_sessions
from ..publish.index_cache import indexes
from ..runtime import Runtime
from ..schemas import History, SessionId
from .file_operations import Under

Query = Annotated[str, Meta(min_length=1, max_length=1000)]
Limit = Annotated[int, Meta(ge=1, le=50)]

MATCHES = 50
MAX_PROGRAM = 2000
"""RE2 takes time in proportion to the text's size times that of its compiled pattern."""
NEAR = 0.15
"""The least cosine at which a passage that shares no word with a query is shown."""
_ROLES = {
    "all": (Kind.USER, Kind.AGENT, Kind.CALL, Kind.RESULT),
    "user": (Kind.USER,),
    "agent": (Kind.AGENT,),
    "tool": (Kind.CALL, Kind.RESULT),
}


@operation("read", tool="reads")
def grep(
    runtime: Runtime,
    pattern: Annotated[Query, Meta(description="RE2 syntax. Start with (?i) to ignore case.")],
    under: Under = "",
    project: str = "",
    agent: str = "",
) -> str:
    """Find the lines of attached files and artifacts that match a regular expression."""
    name, regex = admitted(runtime, project), _compiled(pattern)
    passages = attachments.matching(runtime.store, name, under, f"(?m){pattern}", 10 * MATCHES)
    shown: list[str] = []
    for file, first, text in passages:
        for number, line in enumerate(text.split("\n"), first):
            if len(shown) <= MATCHES and (match := regex.search(line)):
                shown.append(quoted(f"{file}:{number}: {_around(line, match.start(), 300)}"))
    if len(shown) > MATCHES or len(passages) == 10 * MATCHES:
        shown[MATCHES:] = ["There may be more. Narrow `pattern` or `under`."]
    return framed(shown) or "No line matches."


@operation("read", tool="reads")
def search_files(
    runtime: Runtime, query: Query, limit: Limit = 5, project: str = "", agent: str = ""
) -> str:
    """Find the passages of attached files and artifacts that are closest in meaning to a query."""
    import numpy as np

    from ...playbook.embeddings import Vectors

    name, stems = admitted(runtime, project), prefixes(query)[:12]
    if not stems or not (rows := attachments.term_matches(runtime.store, name, stems)):
        return "No passage matches."
    held = np.array([row[2] for row in rows], np.float32)
    rarity = np.log1p(len(rows) / (1 + held.sum(0)))
    scores = np.einsum("ij,j->i", held, rarity / rarity.sum()) / 3
    lexicon = indexes(runtime).lexicon()
    if lexicon and (vector := lexicon.embed(query)) is not None:
        vectors = Vectors([row[3] for row in rows])
        (cosines,) = vectors.cosines(lexicon.particular(vector)[None], np.arange(len(rows)))
        scores += np.where(cosines >= NEAR, cosines, 0)
    best: list[int] = np.argsort(-scores, kind="stable")[:limit].tolist()
    shown: list[str] = []
    for file, line, *_ in (rows[place] for place in best if scores[place] > 0):
        text = attachments.passage(runtime.store, name, file, line)
        shown.append(quoted(f"{file}:{line}:\n{_excerpt(text, stems, 1200)}"))
    return framed(shown) or "No passage matches."


@operation("read", tool="reads")
def conversation_search(
    runtime: Runtime,
    query: Annotated[Query, Meta(description='Words or "phrases" that must all occur.')],
    role: Literal["all", "user", "agent", "tool"] = "all",
    limit: Limit = 10,
    project: str = "",
    agent: str = "",
    session: SessionId = "",
    user: str = "",
    history: History = "own",
) -> str:
    """Search your past conversation with this user, latest first."""
    spool.drain(runtime)
    name, barred = admitted(runtime, project), list(excluded_sessions(runtime))
    words = [a or b for a, b in re.findall(r'"([^"]+)"|([^\s"]+)', query)]
    if not 0 < len(words) <= 20:
        raise UserError("Give 1 to 20 words or phrases to search for.")
    among = _among(runtime, name, session, user, history)
    found = conversations.search(runtime.store, name, among, barred, words, _ROLES[role], limit)
    shown = [
        f"{time.strftime('%Y-%m-%d %H:%M', time.gmtime(said.at))} UTC, session {said.session}, "
        f"{said.kind}: {' '.join(_excerpt(said.text, words, 500).split())}"
        for said in found
    ]
    return framed(map(quoted, shown)) or "Nothing matches. Try fewer words."


def _among(runtime: Runtime, project: str, session: str, user: str, history: History) -> Among:
    if history == "own" and not (session or user):
        raise UserError("Nothing can be searched: the program has given no `session` or `user`.")
    own = stored_session(runtime, project, session, user)
    person = user_key(user) or (own.user if own else "")
    return Among(own.id if own else "", person, history == "owner", history == "all")


def _compiled(pattern: str) -> Any:
    options: Any = re2.Options()
    options.log_errors = False
    try:
        regex: Any = re2.compile(pattern, options)
    except re2.error as error:
        raise UserError(
            "That is no RE2 pattern. Escape ( [ * + ? with a backslash to match them, and use "
            "neither lookarounds nor backreferences."
        ) from error
    if regex.programsize > MAX_PROGRAM:
        raise UserError("That pattern is too costly. Use smaller repeat counts.")
    return regex


def _excerpt(text: str, words: Sequence[str], size: int) -> str:
    places = [place for word in words if (place := text.lower().find(word.lower())) >= 0]
    return _around(text, min(places, default=0), size)


def _around(text: str, place: int, size: int) -> str:
    start = max(min(place - size // 3, len(text) - size), 0)
    before, after = "…" if start > 0 else "", "…" if start + size < len(text) else ""
    return before + text[start : start + size] + after
