"""What came of the bullets that reached a session, by rules that need no judgement."""

import re
from collections.abc import Iterator, Mapping, Sequence

from ....playbook.bullet import ID, Author, Bullet
from ....playbook.evidence import OBJECTED, Verdict, Vote
from ....playbook.signature import signatures
from ....playbook.trace import Event, Kind, Trace
from . import commands
from .actions import Action, actions
from .causes import SOME_FAILED, names

_AGAINST = re.compile(
    r"(?i)\b(?:never|not|don't|avoid|instead of|rather than|without|stop|no longer|if)\b[^.;:,]*$"
)
# "You ignored ID" and "don't forget ID" speak for the bullet, so only these forms count.
_OBJECTS = (
    r"(?i)\bID\]?:?(?: (?:is|was|seems|looks|now|just|plain))* (?:wrong|incorrect|outdated|obsolete"
    r"|out of date|stale|bad|harmful|no longer|(?:does not|\w+n't|not) (?:right|true|correct|valid"
    r"|work|apply|hold))\b|(?:^|[.,;:!\n] *|please )(?:ignor\w+|disregard|(?:stop|not|don't|do not"
    r"|never) (?:us|follow|apply)\w*) (?:\w+ ){0,2}\[?ID\b"
)
_FORBIDS = r"(?i)(?:\b(?:never|don't|do not|stop|no longer) (?:use|using|run|running) |, not )`?"
_FOR_NOW = re.compile(r"(?i)\b(?:(?:for|right) now|yet|today|this (?:time|once))\b")

Sign = tuple[Verdict, str, Event]
"""A verdict, why, and the event that shows it."""


def advised(bullet: Bullet) -> tuple[str, ...]:
    """What a call that follows the bullet contains: its commands, or the code it recommends."""
    if bullet.commands or (bullet.author is Author.BUILTIN and bullet.section != "instructions"):
        return bullet.commands
    spans = re.finditer(r"`([^`\n]+)`", text := bullet.content)
    wanted = (code[1] for code in spans if not _AGAINST.search(text[: code.start()]))
    return tuple(filter(None, (re.split(r" ?[<…]", code)[0] for code in wanted)))


def votes(trace: Trace, bullets: Mapping[str, Bullet]) -> tuple[Vote, ...]:
    """The first vote of each kind that the events after `trace.done` give each bullet."""
    since: dict[str, int] = {}
    for event in (e for e in trace.events if bullets and e.kind in (Kind.DELIVERY, Kind.AGENT)):
        since = {id: event.seq for id in ID.findall(event.text) if id in bullets} | since
    run, cast = list(actions(trace)) if since else [], dict[tuple[str, Verdict], Vote]()
    for id, start in since.items():
        done = list(_done(bullets[id], [act for act in run if act.call.seq > start]))
        harmed = any(verdict is Verdict.HARMFUL for verdict, _, _ in done)
        for verdict, why, event in (*_said(trace, run, id, bullets[id], start), *done):
            if event.seq > trace.done and not (harmed and verdict is Verdict.HELPFUL):
                vote = Vote(
                    id, event.session, verdict, Author.BUILTIN, why, event.seq, event.at or 0
                )
                cast.setdefault((id, verdict), vote)
    return tuple(cast.values())


def _said(trace: Trace, run: list[Action], id: str, bullet: Bullet, start: int) -> Iterator[Sign]:
    """Deliveries, the agent's citations and the owner's objections."""
    against = _OBJECTS.replace("ID", id)
    objections = [against, *(rf"{_FORBIDS}{re.escape(each)}(?![\w:-])" for each in advised(bullet))]
    for event in (event for event in trace.events if event.seq >= start):
        if event.kind is Kind.DELIVERY and id in event.text.split():
            yield Verdict.DELIVERED, "", event
        elif event.kind is Kind.AGENT and id in event.text and not re.search(against, event.text):
            # A closing message cites the step that led up to it.
            act = next((act for act in run if act.result.seq > event.seq), run[-1] if run else None)
            if act and not act.failed:
                last = max(act.result, event, key=lambda each: each.seq)
                yield Verdict.HELPFUL, "cited, and the step worked", last
        elif event.kind is Kind.USER and trace.session.owner:
            for said in re.split(r"(?<=[.!?\n])\s*", event.text.replace("\u2019", "'")):
                if any(re.search(each, said) for each in objections) and not _FOR_NOW.search(said):
                    yield Verdict.HARMFUL, OBJECTED, event


def _done(bullet: Bullet, run: Sequence[Action]) -> Iterator[Sign]:
    """Calls that used the bullet's command, or got its error. One success proves it right."""
    used = [(act, each) for each in advised(bullet) for act in run if _uses(act, each)]
    worked = [act for act, _ in used if act.worked and not SOME_FAILED.search(act.result.text)]
    yield from ((Verdict.HELPFUL, "its command was used, and worked", act.result) for act in worked)
    for act, command in () if worked else used:
        named = any(names(cause.line, word) for cause in act.causes for word in command.split())
        # A check is meant to fail at times, and a lone flag says little about a whole call.
        alone = [each.full for each in act.commands] == [command] and not commands.purpose(command)
        if (named or (alone and act.causes)) and not act.ran_tests:
            yield Verdict.HARMFUL, "its command was used, and failed", act.result
    for act in run if bullet.triggers else ():
        if act.failed and not {*bullet.triggers}.isdisjoint(signatures(act.result.text)):
            yield Verdict.RECURRED, "the error came although the agent was told", act.result


def _uses(act: Action, command: str) -> bool:
    """Whether the call ran the command, and did not only search for it or write it down."""
    ran = (c.full for c in act.commands if not commands.reads(c) or command.startswith(c.words[0]))
    could = command in act.call.text if act.call.shell else command.startswith("--")
    return could and commands.contains(" && ".join(ran), command)
