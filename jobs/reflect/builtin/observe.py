"""One session in, evidence out: its failures, the commands that it ran and the owner's rules.

Nothing is concluded here. lessons.py does that, by counting across the project's sessions.
"""

import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, chain
from typing import Any
from zlib import crc32

from msgspec.structs import replace

from ....playbook.bullet import Author, Bullet
from ....playbook.clip import clip
from ....playbook.evidence import Attempt, Evidence, Failure, Usage, lesson_key
from ....playbook.signature import finding_signature, findings, mask, plain, signature
from ....playbook.trace import Event, Kind, Trace
from ..shell import Command
from ..trust import Provenance
from . import commands, statements
from .actions import Action, actions
from .causes import NO_PROGRAM, Cause, names
from .retries import EDIT_REACH, Retry, find_retry
from .votes import advised

ROWS_A_LESSON = 4
"""For each session. It counts once anyway, and later failures add little."""
MAX_COMMAND = 300


def reflect(trace: Trace, bullets: Mapping[str, Bullet] | None = None) -> tuple[Evidence, ...]:
    """What the events after `trace.done` show. `bullets` are those that the trace mentions."""
    session, count = _Session(trace), Counter[str]()
    found = chain(session.failures(), session.lint(), session.refusals(), statements.observe(trace))
    rows: list[Evidence] = []
    for row in found:
        count[row.lesson] += 1
        if row.events[-1] > trace.done and count[row.lesson] <= ROWS_A_LESSON:
            rows.append(row)
    return (*rows, *session.usage(bullets or {}))


class _Session:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.actions, self.provenance = trace, list(actions(trace)), Provenance(trace)
        self.prompts = [event.seq for event in trace.events if event.kind is Kind.USER]

    def failures(self) -> Iterator[Evidence]:
        """A row for each cause of each failed call, with what came next."""
        for place, action in enumerate(self.actions, 1):
            for rank, cause in enumerate(action.causes if action.commands else ()):
                blamed = _blamed(action, cause)
                retry = find_retry(action, blamed, cause, self.actions[place : place + EDIT_REACH])
                attempt = self._attempt(action, cause, blamed, retry)
                cited = [action, retry.action] if retry else [action]
                calls = [" ".join(clip(each.call.text, 200).split()) for each in cited]
                facts = not action.call.shell, action.ran_tests, _stale_folder(action, cause)
                yield self._row(
                    ["failure", cause.key],
                    [event for each in cited for event in (each.call, each.result)],
                    quote=" → ".join([calls[0], cause.line, *calls[1:]]),
                    triggers=cause.triggers,
                    detail=Failure(cause.line, (attempt,), cause.echoed, rank, *facts),
                    outside=self.provenance.is_outside(action.call) and not _misuse(action, cause),
                )

    def _attempt(self, action: Action, cause: Cause, old: Command, retry: Retry | None) -> Attempt:
        """The blamed command as it is stored, with its retry and who thought of that."""
        attempt = Attempt(_stored(old), old.folder)
        if retry is None or retry.edited:  # but no edit mends a missing program
            return replace(attempt, edited=bool(retry) and NO_PROGRAM not in cause.line)
        ran, had, at = (retry.command, *retry.steps), attempt.command.split(), retry.action.call.seq
        new = [text for c in ran if (text := " ".join(w for w in c.full.split() if w not in had))]
        asked = bool(new) and all(map(self.provenance.owner_said, new))
        # If the user spoke in between, they may have mended it. That counts as a plain retry.
        if bisect(self.prompts, action.result.seq) != bisect(self.prompts, at) and not asked:
            return replace(attempt, retry=attempt.command, retry_folder=old.folder)
        if _misuse(action, cause):  # the client's own help is no outside text
            new = [text for text in new if text.split()[0] not in action.result.text]
        return replace(
            attempt,
            retry=_stored(retry.command),
            retry_folder=retry.command.folder,
            steps=tuple(map(_stored, retry.steps)),
            copied=any(self.provenance.copied(text, at) for text in new),
            owner_asked=asked,
        )

    def usage(self, bullets: Mapping[str, Bullet]) -> Iterator[Evidence]:
        """A row for each form of each shell command that worked."""
        given = {i for e in self.trace.events if e.kind is Kind.DELIVERY for i in e.text.split()}
        told = [command for id in given & bullets.keys() for command in advised(bullets[id])]
        forms = defaultdict[tuple[str, ...], list[tuple[Action, Command]]](list)
        for action in self.actions:
            if action.call.shell and action.worked and action.result.seq > self.trace.done:
                for c in (command for command in action.commands if not command.filter):
                    options = sorted([*commands.flags(c), *c.env, *c.wrapper[:1]])
                    forms[commands.name(c), c.folder, *options].append((action, c))
        for (name, folder, *_), runs in forms.items():
            text, last = _stored(runs[0][1]), runs[-1][0]
            # A bullet is no evidence for itself: such a row only shows that it still works.
            prompted = ["as told"] * any(commands.contains(text, each) for each in told)
            yield self._row(
                ["usage", name, *prompted],
                [last.result, last.call],
                quote=text,
                detail=Usage(text, folder, len(runs)),
                outside=self.provenance.copied(text, last.call.seq),
            )

    def lint(self) -> Iterator[Evidence]:
        """A row for each finding of a linter. A warning counts only if the call failed."""
        for action in self.actions:
            ran = action.call.shell and not all(map(commands.reads, action.commands))
            found = findings(action.result.text, warnings=action.failed) if ran else ()
            for rule, text in dict(found).items():
                yield self._row(
                    ["lint", rule],
                    [action.call, action.result],
                    quote=f"{rule}: {text}",
                    triggers=(finding_signature(rule),),
                    detail=Failure(text.strip(), (Attempt(rule),)),
                    outside=self.provenance.is_outside(action.call),
                )

    def refusals(self) -> Iterator[Evidence]:
        """A row for each reply that the harness refused, for its format say."""
        for event in (event for event in self.trace.events if event.kind is Kind.REFUSAL):
            line = plain(event.text).strip().partition("\n")[0][:300]
            rule = re.split(r"(?i)[,.] (?:but )?(?:found|got)\b|\. ", line)[0]
            if signature(rule := re.sub(r"(?i)^please ", "", mask(rule)).rstrip(".:")):
                key = ["refusal", rule.lower()]
                yield self._row(key, [event], quote=line, detail=Failure(rule, ()))

    def _row(self, key: Sequence[str], events: Sequence[Event], **fields: Any) -> Evidence:
        session, cited = self.trace.session, tuple(sorted({event.seq for event in events}))
        lesson, at = lesson_key(session.project, *key), events[0].at or 0.0
        return Evidence(lesson, session.id, cited, Author.BUILTIN, key[0], at=at, **fields)


def _blamed(action: Action, cause: Cause) -> Command:
    """The command of a call that gave an error: the one that signed it, or that it names most.

    Else it is one that does more than read or prepare: the last in the output, or the first.
    """
    cut = re.findall(r"^[^\w\s]\S*", cause.line)  # a shell may cut the word that it stumbles on

    def suspicion(command: Command) -> tuple[int, ...]:
        name = commands.name(command).split() or command.words
        own = [*command.wrapper[:1], *name, *commands.flags(command)]
        named = sum(names(cause.line, word) for word in own)
        named += any(value in command.text for value in (*cause.echoed, *cut))
        reads = command.filter or commands.reads(command)
        prepares = commands.edits(command) or name[0] in ("source", ".", *commands.FILE_TOOLS)
        signed = cause.line.startswith(f"{name[0]}: ")
        shown_at = action.result.text.rfind(name[-1])
        return signed, named, not reads, not prepares, shown_at, name != ["git", "add"]

    return max(action.commands, key=suspicion)


def _stale_folder(action: Action, cause: Cause) -> str:
    """The folder that the shell was left in, if the error is of a path meant from the top."""
    folders = {command.folder for command in action.commands}
    top = folders.pop().partition("/")[0] if len(folders) == 1 else ""
    paths = [value for value in cause.echoed if top and f"{value}/".startswith(f"{top}/")]
    relative = (re.search(rf"(?<![\w/.-]){re.escape(path)}", action.call.text) for path in paths)
    return top if any(relative) else ""


def _misuse(action: Action, cause: Cause) -> bool:
    """Whether a client such as `gh` only complains, briefly, of the agent's own arguments."""
    about_call = cause.echoed or re.search(r"(?:^|[\s'])--?[a-z]|\barg", cause.line)
    brief = len(cause.line.split()) <= 12 and cause.line in plain(action.result.text)
    return action.call.shell and action.result.ending == "failed" and bool(about_call) and brief


def _stored(command: Command) -> str:
    """A command on one line. A long argument, such as a script, is kept only as a checksum."""
    words = [
        word if len(word) <= 120 and "\n" not in word else f"'…{crc32(word.encode()):x}'"
        for word in (*command.env, *command.wrapper, *command.words)
    ]
    return " ".join(words[: bisect(list(accumulate(len(word) + 1 for word in words)), MAX_COMMAND)])
