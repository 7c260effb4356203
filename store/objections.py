"""The bullets that the owner has objected to in a session."""

from ..playbook.bullet import Bullet
from ..playbook.evidence import OBJECTED
from .bullets import by_id
from .database import Store


def unanswered(store: Store) -> list[Bullet]:
    """Those that agents still get, and that the user has not decided on since."""
    query = """SELECT root.id FROM votes JOIN bullets own ON bullet = own.id
        JOIN bullets root ON root.id = if(own.merged_into = '', own.id, own.merged_into)
        WHERE why = ? AND votes.author = 'builtin' AND root.status IN ('active', 'candidate')
        AND NOT EXISTS (
            FROM journal WHERE item = root.id AND actor = 'user' AND journal."at" >= votes."at"
        )"""
    ids = store.column(query, OBJECTED)
    return list(by_id(store, ids).values()) if ids else []
