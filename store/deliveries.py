"""When the logs show that bullets reached an agent."""

from ..playbook.trace import Kind
from .database import Store


def latest(store: Store) -> dict[str, float]:
    """The time of each agent's last delivery."""
    query = """SELECT agent, max(events."at") FROM events JOIN sessions ON session = id
        WHERE kind = ? GROUP BY agent"""
    return dict(store.rows(query, Kind.DELIVERY.value))
