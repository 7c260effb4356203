"""One session in, evidence out: its failures, the commands that it ran and the owner's rules.

Nothing is concluded here. lessons.py does that, by counting across the project's sessions.
"""

import re
import zlib
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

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
from .causes import Cause, mentions, names_flag
from .retries import EDIT_REACH, Retry, find_retry
from .votes import advised, contains

ROWS_A_LESSON = 4
"""For each session. It counts once anyway, and later failures add little."""
MAX_COMMAND = 300


def reflect(trace: Trace, bullets: Mapping[str, Bullet] | None = None) -> tuple[Evidence, ...]:
    """What the events after `trace.done` show. `bullets` are those that the trace mentions."""
    session, count = _Session(trace), Counter[str]()
    found = chain(session.failures(), session.lint(), session.refusals(), statements.observe(trace))
    rows: list[Evidence] = []
    for row in chain(found, session.usage(bullets or {})):
        count[row.lesson] += row.kind != "usage"
        if row.events[-1] > trace.done and count[row.lesson] <= ROWS_A_LESSON:
            rows.append(row)
    return tuple(rows)


class _Session:
    def __init__(self, trace: Trace) -> None:
        self.trace, self.actions = trace, list(actions(trace))
        self.provenance = Provenance(trace)
        self.prompts = [event.seq for event in trace.events if event.kind is Kind.USER]

    def failures(self) -> Iterator[Evidence]:
        """A row for each cause of each failed call, with what came next."""
        for place, action in enumerate(self.actions):
            following = self.actions[place + 1 : place + 1 + EDIT_REACH] if action.causes else []
            for rank, cause in enumerate(action.causes):
                yield self._failure(action, cause, rank, following)

    def _failure(
        self, action: Action, cause: Cause, rank: int, following: Sequence[Action]
    ) -> Evidence:
        retries = {
            n: find_retry(action, action.commands[n], cause, following)
            for n in _suspects(action, cause)
        }
        attempts = tuple(self._attempt(action, n, cause, retry) for n, retry in retries.items())
        after = [retry.action for retry in retries.values() if retry][:1]
        tool, start = not action.call.shell, _stale_folder(action, cause)
        quoted = [_short(action.call.text), cause.line, *(_short(a.call.text) for a in after)]
        return self._row(
            "failure",
            [cause.key],
            [event for each in (action, *after) for event in (each.call, each.result)],
            quote=" → ".join(quoted),
            triggers=cause.triggers,
            detail=Failure(cause.line, attempts, cause.echoed, rank, tool, action.ran_tests, start),
            outside=self.provenance.is_outside(action.call) and not _misuse(action, cause),
        )

    def _attempt(self, action: Action, index: int, cause: Cause, retry: Retry | None) -> Attempt:
        """One command of a failed call as it is stored, with its retry and who thought of that."""
        failed = action.commands[index]
        attempt = Attempt(_stored(failed), action.folders[index])
        if retry is None:
            return attempt
        if retry.edited or retry.late:
            # No edit mends a wrong argument, unless it names what a check is to look at.
            wrong_argument = cause.echoed and not commands.purpose(commands.name(failed))
            return replace(attempt, edited=retry.edited and not wrong_argument)
        old, ran = set(attempt.command.split()), (retry.command, *retry.steps)
        new = [text for c in ran if (text := " ".join(w for w in c.full.split() if w not in old))]
        owner_asked = bool(new) and all(map(self.provenance.owner_said, new))
        before, after = (
            bisect_left(self.prompts, e.seq) for e in (action.result, retry.action.call)
        )
        # If the user spoke in between, they may have mended it. That counts as a plain retry.
        if before != after and not owner_asked:
            return replace(attempt, retry=attempt.command, retry_folder=attempt.folder)
        if _misuse(action, cause):  # the client's own help is no outside text
            new = [text for text in new if text.split()[0] not in action.result.text]
        return replace(
            attempt,
            retry=_stored(retry.command),
            retry_folder=retry.folder,
            steps=tuple(map(_stored, retry.steps[-4:])),
            copied=any(self.provenance.copied(text, retry.action.call.seq) for text in new),
            owner_asked=owner_asked,
        )

    def usage(self, bullets: Mapping[str, Bullet]) -> Iterator[Evidence]:
        """A row for each form of each shell command, with how often it worked and failed."""
        told = {
            command
            for event in self.trace.events
            if event.kind is Kind.DELIVERY
            for id in bullets.keys() & event.text.split()
            for command in advised(bullets[id])
        }
        forms: dict[object, tuple[Action, Command, Usage]] = {}
        for action in self.actions:
            if not action.call.shell or action.result.seq <= self.trace.done:
                continue
            if action.failed and action.ran_tests and not action.causes:
                continue  # failing tests say nothing about the command
            blamed = _suspects(action, action.causes[0] if action.causes else None)
            for index, command in enumerate(action.commands):
                if command.filter or not (action.worked or (action.failed and index in blamed)):
                    continue
                form = commands.name(command), commands.flags(command), action.folders[index]
                old = forms[form][2] if form in forms else Usage(_stored(command), form[2])
                worked, failed = old.worked + (not action.failed), old.failed + action.failed
                tests_ran = old.tests_ran or (action.ran_tests and blamed == [index])
                new = replace(old, worked=worked, failed=failed, tests_ran=tests_ran)
                forms[form] = action, command, new
        for action, command, usage in forms.values():
            name = commands.name(command)
            # A bullet is no evidence for itself: such a row only shows that it still works.
            prompted = any(contains(usage.command, each) for each in told)
            yield self._row(
                "usage",
                [name, "as told"] if prompted else [name],
                [action.call, action.result],
                quote=usage.command,
                detail=usage,
                outside=self.provenance.copied(
                    " ".join([name, *commands.flags(command)]), action.call.seq
                ),
            )

    def lint(self) -> Iterator[Evidence]:
        """A row for each finding of a linter. A warning counts only if the call failed."""
        for action in self.actions:
            if action.call.shell and not all(map(commands.reads, action.commands)):
                found = findings(action.result.text, warnings=action.failed)
                for rule, message in dict(found).items():
                    yield self._row(
                        "lint",
                        [rule],
                        [action.call, action.result],
                        quote=f"{rule}: {message}",
                        triggers=(finding_signature(rule),),
                        detail=Failure(message.strip(), (Attempt(rule),)),
                        outside=self.provenance.is_outside(action.call),
                    )

    def refusals(self) -> Iterator[Evidence]:
        """A row for each reply that the harness refused, for its format say."""
        for event in self.trace.events:
            if event.kind is Kind.REFUSAL:
                line = plain(event.text).strip().partition("\n")[0][:300]
                rule = re.split(r"(?i)[,.] (?:but )?(?:found|got)\b|\. ", line)[0]
                rule = re.sub(r"(?i)^please ", "", mask(rule)).rstrip(".:")
                if signature(rule):
                    detail = Failure(rule, ())
                    yield self._row("refusal", [rule.lower()], [event], quote=line, detail=detail)

    def _row(
        self, kind: str, key: Sequence[str], events: Sequence[Event], **fields: Any
    ) -> Evidence:
        session = self.trace.session
        return Evidence(
            lesson_key(session.project, kind, *key),
            session.id,
            tuple(sorted({event.seq for event in events})),
            Author.BUILTIN,
            kind,
            at=events[-1 if kind == "usage" else 0].at or 0.0,
            **fields,
        )


def _suspects(action: Action, cause: Cause | None) -> list[int]:
    """The places of the commands that may have given an error: those it names, else the doers."""
    run = action.commands

    def named(command: Command) -> int:
        assert cause
        own = [*command.wrapper[:1], *commands.name(command).split()]
        said = sum(mentions(cause.line, word) for word in own)
        said += sum(names_flag(cause.line, word) for word in command.words if word[0] == "-")
        first = cause.line.split()[0]  # a shell may cut the word that it stumbles on
        echoed = any(mentions(command.text, value) for value in cause.echoed)
        return said + (echoed or (not first[0].isalnum() and first in command.text))

    scores = [named(command) if cause else 0 for command in run]
    doing = [n for n, command in enumerate(run) if not commands.reads(command)]
    if cause and cause.line.startswith("Blocked: "):
        return [0]
    if any(scores):
        best = [n for n, score in enumerate(scores) if score == max(scores)]
        return ([n for n in best if n in doing] or best)[:4]
    rest = (n for n, c in enumerate(run) if not c.filter and c.words[0] not in ("cd", "echo"))
    return doing[:4] or list(islice(rest, 4))


def _stale_folder(action: Action, cause: Cause) -> str:
    """The folder that the shell was left in, if the error is of a path meant from the top."""
    top = action.start.partition("/")[0]
    paths = [value for value in cause.echoed if top and f"{value}/".startswith(f"{top}/")]
    relative = (re.search(rf"(?<![\w/.-]){re.escape(path)}", action.call.text) for path in paths)
    return top if any(relative) and action.start in action.folders[-1:] else ""


def _misuse(action: Action, cause: Cause) -> bool:
    """Whether a client such as `gh` only complains, briefly, of the agent's own arguments."""
    about_call = cause.echoed or re.search(r"(?:^|[\s'])--?[a-z]|\barg", cause.line)
    first = plain(action.result.text).find(cause.line)
    brief = len(cause.line.split()) <= 12 and first >= 0
    return action.call.shell and action.result.ending == "failed" and bool(about_call) and brief


def _stored(command: Command) -> str:
    """A command on one line. A long argument, such as a script, is only hinted at."""
    words = (*command.env, *command.wrapper, *command.words)
    kept = [word if len(word) <= 120 and "\n" not in word else _hint(word) for word in words]
    while len(" ".join(kept)) > MAX_COMMAND and len(kept) > 1:
        kept = kept[: len(kept) * 3 // 4]
    return " ".join(kept)


def _short(text: str) -> str:
    return " ".join(clip(text, 200).split())


def _hint(word: str) -> str:
    return f"'…{zlib.crc32(word.encode()):x}'"  # so that two of them can still be compared
