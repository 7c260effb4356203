"""What Reflectors find in a session. Bullets and their counters are derived from this alone."""

from enum import StrEnum
from hashlib import blake2b

from msgspec import Struct

from .bullet import Author

PROPOSED = "proposed"
"""The kind of evidence that waits for the model's Curator. No bullet comes of it until then."""
OBJECTED = "the owner objected"
"""The `why` of a vote that holds its bullet for review."""
LATEST_ROWS = 200
"""The built-in Reflector reads this many rows of a lesson, so that a pass takes bounded time."""


def lesson_key(project: str | None, *parts: str) -> str:
    """Name a lesson within a project. It is a hash, so it can outlive the text.

    The parts must come from the logs, never from our own wording: tombstones keep these keys.
    """
    return blake2b("\0".join((project or "", *parts)).encode(), digest_size=12).hexdigest()


class Attempt(Struct, frozen=True, omit_defaults=True):
    """A command of a failed call, and what came next."""

    command: str
    folder: str = ""
    """Where it ran, from the session's folder."""
    retry: str = ""
    """The first later command that did the same job without this error."""
    retry_folder: str = ""
    steps: tuple[str, ...] = ()
    """The commands between the two, apart from those that only read."""
    edited: bool = False
    """The code was changed between the two."""
    copied: bool = False
    """What is new in the retry or the steps came from outside text."""
    owner_asked: bool = False
    """The owner asked for it."""


class Failure(Struct, frozen=True, omit_defaults=True, tag="failure/1"):
    """One cause of one failed call."""

    error: str
    attempts: tuple[Attempt, ...]
    """The command of the call that is held to blame. A refused reply has none."""
    echoed: tuple[str, ...] = ()
    """The call's own values that the error repeats."""
    rank: int = 0
    """0 for the call's likeliest cause."""
    tool: bool = False
    """It called a tool other than the shell."""
    tests_ran: bool = False
    stale_folder: str = ""
    """The folder that an earlier call left the shell in, if that explains the error."""


class Usage(Struct, frozen=True, omit_defaults=True, tag="usage/1"):
    """One form of a command that worked in a session."""

    command: str
    """An example of the form."""
    folder: str = ""
    worked: int = 0
    """How many times."""


class Diagnosis(Struct, frozen=True, omit_defaults=True, tag="diagnosis/1"):
    """What goes with a model's lesson."""

    text: str = ""
    given: tuple[str, ...] = ()
    """The bullets that the session had been given."""


Detail = Failure | Usage | Diagnosis
"""Stored as JSON with its tag. A field may be added with a default; all else needs a new tag."""


class Evidence(Struct, frozen=True):
    """One sighting of a lesson in one session, with all it takes to write the bullet again."""

    lesson: str
    session: str
    events: tuple[int, ...]
    """The `seq` of each event behind it. Lesson, session, events and kind identify a row."""
    author: Author
    kind: str
    """The rule that found it, or what a model did with it."""
    section: str = ""
    content: str = ""
    """The advice as this sighting would word it. Empty when it only confirms a lesson."""
    quote: str = ""
    """What a person needs to judge it: the failing call and its fix, or the user's words."""
    triggers: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    detail: Detail | None = None
    """What was observed, as data. The built-in Reflector words its bullets from this."""
    standing: bool = False
    """The owner's lasting instruction, which needs no second session."""
    workaround: bool = False
    """It only cleared an error, so it counts only if some run that used it did not fail."""
    held: str = ""
    """Why a person must approve it first."""
    supersedes: str = ""
    """The bullet to retire once this lesson is active."""
    sources: tuple[str, ...] = ()
    """Lineage: the other sessions that its writer saw."""
    parents: tuple[str, ...] = ()
    """Lineage: the bullets that its text was written from."""
    at: float = 0.0
    """When the cited events happened."""
    outside: bool = False
    """It repeats text from outside the project, such as a web page. See docs/trust.md."""


class Verdict(StrEnum):
    """What came of a bullet in a session."""

    DELIVERED = "delivered"
    HELPFUL = "helpful"
    HARMFUL = "harmful"
    RECURRED = "recurred"
    """The agent was told, and the error came anyway."""


class Vote(Struct, frozen=True):
    """A bullet's fate in one session. A session counts once, and harmful outweighs helpful."""

    bullet: str
    session: str
    verdict: Verdict
    author: Author
    why: str = ""
    event: int = 0
    at: float = 0.0


class FailedCall(Struct, frozen=True):
    """A call that failed."""

    session: str
    event: int
    error: str
    """The signature of its error line. Empty when it has none that tells it from others."""
    at: float


class Reflection(Struct, frozen=True):
    """What a Reflector hands back."""

    evidence: tuple[Evidence, ...] = ()
    votes: tuple[Vote, ...] = ()
    failures: tuple[FailedCall, ...] = ()
