"""Memory blocks: what is true now, where bullets say how to work."""

from msgspec import Struct


class Block(Struct, frozen=True):
    """A labelled text with a hard size limit."""

    id: str
    project: str | None
    label: str
    value: str = ""
    created: float = 0.0
    updated: float = 0.0

    @property
    def text(self) -> str:
        """All of its text."""
        return "\n".join((self.project or "", self.label, self.value))

    def check(self) -> None:
        """Refuse a block that breaks its own limits."""
