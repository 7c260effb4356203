"""The one error that users see."""


class Refusal(Exception):  # noqa: N818
    """We will not or cannot do what was asked. The message says why, and what to do next."""


class Damaged(Refusal):
    """The database cannot be opened, and only a backup can help."""
