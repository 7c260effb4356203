"""A playbook's items."""

import re
from enum import StrEnum
from zlib import crc32

from msgspec import Struct

from .errors import UserError

ID = re.compile(r"\bst-\d{5,}\b")
"""A bullet's id. It has no angle brackets, which some agents escape."""
SHARED_ID = re.compile(r"\bst-9\d{10}\b")
"""The id of an item of a team's playbook. No store counts that high."""

MAX_CONTENT = 4000


def is_folder(path: str) -> bool:
    """Whether a path can be a bullet's folder: relative, in normal form, and safe to quote."""
    plain = path.isprintable() and "`" not in path and len(path) <= 200
    return plain and {"", ".", ".."}.isdisjoint(path.split("/"))


def wording(content: str) -> str:
    """A text without its case, spacing and full stop. Stored ids and keys hash this."""
    return " ".join(content.lower().split()).rstrip(".")


def shared_id(content: str) -> str:
    """The id that a wording first gets in a team's playbook, on any machine."""
    return f"st-9{crc32(wording(content).encode(errors='replace')):010}"


class Status(StrEnum):
    """Whether agents get a bullet."""

    CANDIDATE = "candidate"
    """Only when the very error behind it comes again."""
    HELD = "held"
    """Never, until a person approves it."""
    ACTIVE = "active"
    RETIRED = "retired"


class Author(StrEnum):
    """Who wrote a text."""

    BUILTIN = "builtin"
    MODEL = "model"
    AGENT = "agent"
    IMPORT = "import"
    USER = "user"


class Section(StrEnum):
    """The sections of learned bullets, in the order that agents get them. Others may exist."""

    INSTRUCTIONS = "instructions"
    COMMANDS = "commands"
    PITFALLS = "pitfalls"
    STRATEGIES = "strategies"


class Bullet(Struct, frozen=True, gc=False):
    """One piece of advice."""

    id: str
    """Empty until the store gives it one."""
    project: str | None
    """None when global."""
    section: str
    content: str
    status: Status
    author: Author
    lesson: str = ""
    """Joins the bullet to its evidence."""
    reason: str = ""
    """Why it has its status, for a person to read."""
    pinned: bool = False
    settled: bool = False
    """A person, a gate or compaction chose the status, so new evidence leaves the bullet alone."""
    triggers: tuple[str, ...] = ()
    """Signatures of the errors that it answers."""
    commands: tuple[str, ...] = ()
    """What a call that follows the advice contains."""
    merged_into: str = ""
    """The bullet that took this one's place. This id stays as its alias and feeds its counters."""
    superseded_by: str = ""
    """The bullet that corrected this one, and so retired it. Forgetting that one takes it back."""
    conflicts: tuple[str, ...] = ()
    """Bullets that say the opposite. Agents never get both sides."""
    imported_helpful: int = 0
    imported_harmful: int = 0
    created: float = 0.0
    updated: float = 0.0
    folded: tuple[str, ...] = ()
    """Other lessons that this one bullet also tells, and whose evidence stands behind it."""
    folder: str = ""
    """The folder that it is about, from the repository's top. Empty for the whole project."""

    # The store counts the rest from evidence and votes, so no delta can set them.
    helpful: int = 0
    harmful: int = 0
    support: int = 0
    """The number of independent sessions behind it."""

    @property
    def lessons(self) -> tuple[str, ...]:
        """The keys of all the lessons that it tells."""
        return (self.lesson, *self.folded)

    @property
    def protected(self) -> bool:
        """Whether jobs must neither reword nor retire it."""
        return self.pinned or self.author is Author.USER

    @property
    def text(self) -> str:
        """All of its text."""
        place = (self.project or "", self.folder, self.section)
        return "\n".join((*place, self.content, *self.triggers, *self.commands))

    @property
    def advice(self) -> str:
        """Its content as an agent reads it, with its folder."""
        return f"In `{self.folder}/`: {self.content}" if self.folder else self.content

    def check(self) -> None:
        """Refuse a bullet that no agent could use."""
        if not self.content.strip() or not self.section.strip():
            raise UserError("A bullet needs some text and a section.")
        if self.folder and self.project is None:
            raise UserError("A global bullet cannot have a folder. Name its project.")
        if self.folder and not is_folder(self.folder):
            raise UserError(
                f"{self.folder!r} is no folder inside a repository. Give one such as packages/web."
            )
        if len(self.content) > MAX_CONTENT:
            raise UserError(
                f"A bullet holds at most {MAX_CONTENT:,} characters, and this one has "
                f"{len(self.content):,}. Split it into several."
            )
