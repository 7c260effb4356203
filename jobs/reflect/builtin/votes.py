"""What came of the bullets that reached a session, by rules that need no judgement."""

import re
from collections.abc import Iterator, Mapping

from ....playbook.bullet import ID, Author, Bullet
from ....playbook.evidence import Verdict, Vote
from ....playbook.signature import signatures
from ....playbook.trace import Event, Kind, Trace
from .checks import recognise
from .failure import EXCEPTION
from .run import Act, Run
from .shell import parse

_CODE = re.compile(r"`([^`\n]+)`")
_AGAINST = re.compile(
    r"\b(?:never|not|don't|avoid|instead of|rather than|without|stop|no longer|if)\b[^.;:,]*$",
    re.IGNORECASE,
)
_REJECTS = re.compile(
    r"\b(?:wrong|incorrect|outdated|obsolete|stale|bad|harmful|ignor\w+|not|\w+n't|stop"
    r"|no longer)\b",
    re.IGNORECASE,
)
_FORBIDS = r"(?:\b(?:never|don't|do not|stop|no longer) (?:use|using|run|running) |, not )`?"

Finding = tuple[Verdict, str, Event]


def advised(bullet: Bullet) -> tuple[str, ...]:
    """What a call that follows the bullet contains: its commands, or the code it recommends."""
    if bullet.commands or (bullet.author is Author.BUILTIN and bullet.section != "instructions"):
        return bullet.commands
    text = bullet.content
    spans = [code[1] for code in _CODE.finditer(text) if not _AGAINST.search(text[: code.start()])]
    return tuple(filter(None, (re.split(r" ?(?:<|…)", span)[0] for span in spans)))


def contains(call: str, command: str) -> bool:
    """Whether the call has the command as whole words: `make test` is not in `make test-all`."""
    end = "" if command.endswith("=") else r"(?![\w-]|[:.]\w)"
    return command in call and bool(re.search(rf"(?<![\w.-]){re.escape(command)}{end}", call))


def votes(trace: Trace, bullets: Mapping[str, Bullet]) -> tuple[Vote, ...]:
    """The first vote of each kind that the events after `trace.done` give each bullet."""
    known: dict[str, Event] = {}
    for event in trace.events if bullets else ():
        if event.kind in (Kind.DELIVERY, Kind.AGENT):
            for name in ID.findall(event.text):
                known.setdefault(name, event)
    if not known:
        return ()
    run = Run(trace)
    errors = [(act, set(signatures(act.result.text))) for act in run.acts if act.failure]
    cast: dict[tuple[str, Verdict], Vote] = {}
    for name, since in known.items():
        if bullet := bullets.get(name):
            for verdict, why, event in (
                *_said(run, name, bullet, since),
                *_followed(run, bullet, since),
                *_recurred(errors, bullet, since),
            ):
                if event.seq > trace.done:
                    session, at = trace.session.id, event.at or 0.0
                    vote = Vote(name, session, verdict, Author.BUILTIN, why, event.seq, at)
                    cast.setdefault((name, verdict), vote)
    return tuple(cast.values())


def _said(run: Run, name: str, bullet: Bullet, since: Event) -> Iterator[Finding]:
    """Deliveries, the agent's citations and the owner's objections."""
    for event in run.trace.events:
        if event.kind is Kind.DELIVERY and name in event.text.split():
            yield Verdict.DELIVERED, "", event
        elif event.kind is Kind.AGENT and name in event.text and not _rejects(event.text, name):
            # A closing message cites what led up to it.
            following = next((act for act in run.acts if act.call.seq > event.seq), None)
            act = following or (run.acts[-1] if run.acts else None)
            if act and act.succeeded:
                yield (
                    Verdict.HELPFUL,
                    "cited, and the step worked",
                    act.result if following else event,
                )
        elif event.kind is Kind.USER and run.trace.session.owner and event.seq > since.seq:
            text = event.text.replace("’", "'")  # noqa: RUF001
            forbidden = (
                rf"{_FORBIDS}{re.escape(command)}(?![\w:-])" for command in advised(bullet)
            )
            if _rejects(text, name) or any(re.search(f, text, re.IGNORECASE) for f in forbidden):
                yield Verdict.HARMFUL, "the owner objected", event


def _rejects(text: str, name: str) -> bool:
    """Whether the words right around the id speak against the bullet."""
    around = re.search(rf"(?:[\w']+ +){{0,2}}\[?{name}\]?(?: +[\w']+){{0,3}}", text)
    return bool(around and _REJECTS.search(around[0]))


def _followed(run: Run, bullet: Bullet, since: Event) -> Iterator[Finding]:
    """Calls that used the bullet's command. One success shows that the command is right."""
    commands = advised(bullet)
    used = [
        (act, command)
        for command in commands
        for act in run.acts
        if act.call.seq > since.seq and command in act.call.text and _uses(act, command)
    ]
    worked = [act for act, _ in used if act.succeeded]
    for act in worked:
        yield Verdict.HELPFUL, "its command was used, and worked", act.result
    for act, command in () if worked else used:
        if _to_blame(act, command):
            yield Verdict.HARMFUL, "its command was used, and failed", act.result


def _uses(act: Act, command: str) -> bool:
    """Whether the call ran the command, and did not only search for it or write it down."""
    if not act.call.shell:
        return command.startswith('"')
    ran = [c.full for c in act.commands if not c.looks or command.startswith(c.words[0])]
    return contains(" && ".join(ran), command)


def _to_blame(act: Act, command: str) -> bool:
    """Whether the advice failed, as opposed to the work that it was applied to."""
    failure = act.failure
    if failure is None or failure.transient:
        return False
    if failure.unrunnable:
        return any(contains(failure.line, word) for word in command.split())
    if failure.report or failure.of_work or EXCEPTION.match(failure.line):
        return False
    # A check is meant to fail at times, and a lone program or flag says little about a whole call.
    alone = [c.full for c in act.doing] == [command]
    return alone and bool(failure.line) and not any(map(recognise, parse(command)))


def _recurred(
    errors: list[tuple[Act, set[str]]], bullet: Bullet, since: Event
) -> Iterator[Finding]:
    for act, found in errors:
        if act.call.seq > since.seq and not found.isdisjoint(bullet.triggers):
            yield Verdict.RECURRED, "the error came although the agent was told", act.result
