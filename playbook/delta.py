"""Deltas: the only writes to bullets, blocks and artifacts."""

from msgspec import Struct

from .block import Block
from .bullet import Bullet

Item = Bullet | Block


class Delta(Struct, frozen=True):
    """One item before and after a change. Swapping the two undoes it.

    The store refuses a delta whose `before` is out of date, so a slow job overwrites nobody.
    """

    action: str
    """A verb for the history: add, update, activate, merge, retire, pin..."""
    before: Item | None
    after: Item | None
    reason: str = ""

    @property
    def item(self) -> Item:
        """The item as it ends up, or as it was if it is removed."""
        item = self.after or self.before
        assert item is not None
        return item
