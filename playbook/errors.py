"""The one error that users see."""


class UserError(Exception):
    """We will not or cannot do what was asked. The message says why, and what to do next."""


class Damaged(UserError):
    """The database cannot be opened, and only a backup can help."""
