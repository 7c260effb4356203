"""What Reflectors find in a session. Bullets and their counters are derived from this alone."""

from enum import StrEnum
from hashlib import blake2b

from msgspec import Struct

from .bullet import Author

PROPOSED = "proposed"
"""The kind of evidence that waits for the model's Curator. No bullet comes of it until then."""


def lesson_key(project: str | None, *parts: str) -> str:
    """Name a lesson within a project. It is a hash, so it can outlive the text."""
    return blake2b("\0".join((project or "", *parts)).encode(), digest_size=12).hexdigest()


class Evidence(Struct, frozen=True):
    """One sighting of a lesson in one session, with all it takes to write the bullet again."""

    lesson: str
    session: str
    events: tuple[int, ...]
    """The `seq` of each event behind it. A row with the same lesson, session and events is one."""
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
    facts: tuple[tuple[str, str], ...] = ()
    """Whatever else its kind needs in order to derive the bullet."""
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


class Failed(Struct, frozen=True):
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
    failures: tuple[Failed, ...] = ()
