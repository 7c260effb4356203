"""What came of the bullets that reached a session, by rules that need no judgement."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence

from ....playbook.bullet import ID, Author, Bullet
from ....playbook.evidence import OBJECTED, Verdict, Vote
from ....playbook.signature import signatures
from ....playbook.trace import Event, Kind, Trace
from . import commands
from .actions import Action, actions
from .causes import SOME_FAILED, mentions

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
# "You ignored ID" and "don't forget ID" speak for the bullet, so only these forms count.
_OBJECTS = (
    r"\bID\]?:?(?: (?:is|was|seems|looks|now|just|plain))* (?:wrong|incorrect|outdated|out of date"
    r"|obsolete|stale|bad|harmful|no longer|(?:not|isn't) (?:right|true|correct|valid)"
    r"|does(?: not|n't) (?:work|apply|hold))\b"
    r"|(?:^|[.,;:!\n] *|please )(?:ignore|disregard|stop (?:using|following)"
    r"|(?:don't|do not|never) (?:use|follow|apply)) (?:\w+ ){0,2}\[?ID\b"
)
_FOR_NOW = re.compile(
    r"(?i)(?:^|(?<=[.!?\n]))[^.!?\n]*"
    r"\b(?:(?:for|right) now|yet|today|this (?:time|once))\b[^.!?\n]*"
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
    run = list(actions(trace))
    errors = [(act, set(signatures(act.result.text))) for act in run if act.failed]
    cast: dict[tuple[str, Verdict], Vote] = {}
    for name, since in known.items():
        if bullet := bullets.get(name):
            followed = list(_followed(run, bullet, since))
            harmed = any(verdict is Verdict.HARMFUL for verdict, _, _ in followed)
            said = _said(trace, run, name, bullet, since)
            for verdict, why, event in (
                *(each for each in said if not (harmed and each[0] is Verdict.HELPFUL)),
                *followed,
                *_recurred(errors, bullet, since),
            ):
                if event.seq > trace.done:
                    session, at = trace.session.id, event.at or 0.0
                    vote = Vote(name, session, verdict, Author.BUILTIN, why, event.seq, at)
                    cast.setdefault((name, verdict), vote)
    return tuple(cast.values())


def _said(
    trace: Trace, run: Sequence[Action], name: str, bullet: Bullet, since: Event
) -> Iterator[Finding]:
    """Deliveries, the agent's citations and the owner's objections."""
    for event in trace.events:
        if event.kind is Kind.DELIVERY and name in event.text.split():
            yield Verdict.DELIVERED, "", event
        elif event.kind is Kind.AGENT and name in event.text and not _rejects(event.text, name):
            # A closing message cites what led up to it.
            place = bisect_right(run, event.seq, key=lambda act: act.result.seq)
            following = run[place] if place < len(run) else None
            act = following or (run[-1] if run else None)
            if act and not act.failed:
                yield (
                    Verdict.HELPFUL,
                    "cited, and the step worked",
                    act.result if following else event,
                )
        elif event.kind is Kind.USER and trace.session.owner and event.seq > since.seq:
            text = _FOR_NOW.sub("", event.text.replace("’", "'"))  # noqa: RUF001
            forbidden = (
                rf"{_FORBIDS}{re.escape(command)}(?![\w:-])" for command in advised(bullet)
            )
            objections = (_OBJECTS.replace("ID", name), *forbidden)
            if any(re.search(each, text, re.IGNORECASE) for each in objections):
                yield Verdict.HARMFUL, OBJECTED, event


def _rejects(text: str, name: str) -> bool:
    """Whether the words right around the id speak against the bullet."""
    around = re.search(rf"(?:[\w']+ +){{0,2}}\[?{name}\]?(?: +[\w']+){{0,3}}", text)
    return bool(around and _REJECTS.search(around[0]))


def _followed(run: Sequence[Action], bullet: Bullet, since: Event) -> Iterator[Finding]:
    """Calls that used the bullet's command. One success shows that the command is right."""
    commands = advised(bullet)
    used = [
        (act, command)
        for command in commands
        for act in run
        if act.call.seq > since.seq and command in act.call.text and _uses(act, command)
    ]
    worked = [act for act, _ in used if act.worked and not SOME_FAILED.search(act.result.text)]
    for act in worked:
        yield Verdict.HELPFUL, "its command was used, and worked", act.result
    for act, command in () if worked else used:
        if _to_blame(act, command):
            yield Verdict.HARMFUL, "its command was used, and failed", act.result


def _uses(act: Action, command: str) -> bool:
    """Whether the call ran the command, and did not only search for it or write it down."""
    if not act.call.shell:
        return contains(act.commands[0].text, command) and command.startswith("--")
    ran = [c.full for c in act.commands if not commands.reads(c) or command.startswith(c.words[0])]
    return contains(" && ".join(ran), command)


def _to_blame(act: Action, command: str) -> bool:
    """Whether the advice failed, as opposed to the work that it was applied to."""
    named = any(mentions(cause.line, word) for cause in act.causes for word in command.split())
    # A check is meant to fail at times, and a lone flag says little about a whole call.
    alone = [each.full for each in act.commands] == [command] and not commands.purpose(command)
    return (named or (alone and bool(act.causes))) and not act.ran_tests


def _recurred(
    errors: list[tuple[Action, set[str]]], bullet: Bullet, since: Event
) -> Iterator[Finding]:
    for act, found in errors:
        if act.call.seq > since.seq and not found.isdisjoint(bullet.triggers):
            yield Verdict.RECURRED, "the error came although the agent was told", act.result
