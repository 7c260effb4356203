"""What came of the bullets that reached a session."""

from collections.abc import Mapping

from ...playbook.bullet import Author, Bullet
from ...playbook.evidence import Verdict, Vote
from ...playbook.trace import Kind, Trace


def votes(trace: Trace, bullets: Mapping[str, Bullet]) -> tuple[Vote, ...]:
    """The session's votes."""
    return tuple(
        Vote(
            name, trace.session.id, Verdict.DELIVERED, Author.BUILTIN, "", event.seq, event.at or 0
        )
        for event in trace.events
        if event.kind is Kind.DELIVERY and event.seq > trace.done
        for name in event.text.split()
        if name in bullets
    )
