"""The built-in Reflector: one session in, evidence out, with no language model."""

from collections.abc import Mapping

from ...playbook.bullet import Author, Bullet, Section
from ...playbook.evidence import Evidence, lesson_key
from ...playbook.hold import hold_reason
from ...playbook.signature import signatures
from ...playbook.trace import Trace, steps


def reflect(trace: Trace, bullets: Mapping[str, Bullet] | None = None) -> tuple[Evidence, ...]:
    """What the session teaches. `bullets` are those whose ids it mentions."""
    return tuple(
        Evidence(
            lesson=lesson_key(trace.session.project, found),
            session=trace.session.id,
            events=(step.call.seq, step.result.seq),
            author=Author.BUILTIN,
            kind="constraint",
            section=Section.PITFALLS,
            content=f"Avoid this error from {step.call.tool}: {found}",
            triggers=(found,),
            facts=(("project", trace.session.project),),
            held=hold_reason(found),
            at=step.result.at or 0.0,
        )
        for step in steps(trace.events)
        if step.failed and step.result.seq > trace.done
        for found in signatures(step.result.text)[:1]
    )
