"""A bullet's track record, which tells whether it is stale or outdated."""

from msgspec import Struct


class Record(Struct, frozen=True):
    """When things happened to a bullet or to those merged into it. Zero means never."""

    first: float = 0.0
    """Its oldest evidence."""
    confirmed: float = 0.0
    """Its newest evidence or helpful vote."""
    used: float = 0.0
    """Its newest evidence or vote. A delivery to an agent does not count."""
    standing: bool = False
    """The owner gave it as a lasting instruction."""

    def __add__(self, other: "Record") -> "Record":
        return Record(
            min(self.first or other.first, other.first or self.first),
            max(self.confirmed, other.confirmed),
            max(self.used, other.used),
            self.standing or other.standing,
        )
