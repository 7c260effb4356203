"""Memory blocks and artifacts: what is true now, where bullets say how to work."""

import re
from collections.abc import Iterable
from hashlib import blake2b

from msgspec import Struct

from .bullet import Author
from .errors import UserError

MAX_SIZE = 100_000
RECENT = "recent_work"
"""The label of the block that is written afresh from the latest sessions."""

_LABEL = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)*")


class Block(Struct, frozen=True):
    """A labelled text with a hard size limit."""

    id: str
    """Empty until the store gives it one."""
    project: str | None
    """None when global."""
    label: str
    value: str = ""
    description: str = ""
    limit: int = 2000
    """In characters."""
    read_only: bool = False
    """Only the user can change it."""
    agents: tuple[str, ...] = ()
    """The agents that share it. With none named, all do."""

    # The lineage of the latest write. The journal has that of the earlier ones.
    author: Author = Author.USER
    sources: tuple[str, ...] = ()
    """The sessions that it was written from."""
    source_project: str = ""

    created: float = 0.0
    updated: float = 0.0

    @property
    def text(self) -> str:
        """All of its text."""
        return "\n".join((self.names, self.description, self.value))

    @property
    def names(self) -> str:
        """Every name that it goes by or is filed under."""
        return "\n".join((self.project or "", self.label, *self.agents))

    @property
    def revision(self) -> str:
        """Stands for the value, so that a writer can show that it has read the current one."""
        return "r" + blake2b(self.value.encode(), digest_size=3).hexdigest()

    def check(self) -> None:
        """Refuse a block that breaks its own limits."""
        if len(self.label) > 100 or not _LABEL.fullmatch(self.label):
            raise UserError(
                f"{self.label[:100]!r} will not do as a name. Use up to 100 letters, digits and "
                "`_ - . /`, and start each part with a letter or a digit."
            )
        if not 0 < self.limit <= MAX_SIZE or len(self.description) > 1000:
            raise UserError(f"A limit is 1 to {MAX_SIZE:,} characters, a description up to 1,000.")
        if (excess := len(self.value) - self.limit) > 0:
            raise UserError(
                f"{self.label} holds at most {self.limit:,} characters, and this would be "
                f"{excess:,} too many. Nothing was changed. Write less, or first shorten or "
                "remove what is out of date."
            )

    def appended(self, text: str) -> str:
        """The value with one more line."""
        if not text.strip():
            raise UserError("There is no text to append.")
        return "\n".join(filter(None, (self.value.rstrip("\n"), text.strip("\r\n"))))

    def replaced(self, old: str, new: str) -> str:
        """The value with a passage replaced, which must stand in it exactly once."""
        if (count := self.value.count(old)) == 1:
            return self.value.replace(old, new)
        advice = "Quote more of it" if count else "Read it again, and quote it exactly"
        raise UserError(f"That text stands {count:,} times in {self.label}, not once. {advice}.")


class Artifact(Block, frozen=True):
    """A file that agents edit. The label is its name, and the journal has its versions."""

    limit: int = MAX_SIZE


def visible(blocks: Iterable[Block], agent: str) -> list[Block]:
    """What an agent sees of the global blocks and a project's, which hide those of their label."""
    shared = (block for block in blocks if not block.agents or agent in block.agents)
    by_label = {block.label: block for block in sorted(shared, key=lambda b: bool(b.project))}
    return sorted(by_label.values(), key=lambda b: (b.label == RECENT, not b.read_only, b.label))
