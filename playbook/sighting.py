"""When a lesson's failure came, and when its bullet was given: what `report` counts."""

from msgspec import Struct


class Sighting(Struct, frozen=True, gc=False):
    """One failed call, or one time that the owner had to say something."""

    lesson: str
    session: str
    first: int
    """The `seq` of the call or the message."""
    last: int
    """The `seq` of the call's result. With the session, it identifies the call."""
    at: float


class Delivery(Struct, frozen=True, gc=False):
    """The first time that a session was given a bullet."""

    bullet: str
    session: str
    event: int
    recurred: bool
    """The bullet's error came afterwards."""


class Span(Struct, frozen=True, gc=False):
    """A session that has been reflected on."""

    id: str
    project: str
    origin: str
    started: float
    ended: float
    calls: int
    failures: int
