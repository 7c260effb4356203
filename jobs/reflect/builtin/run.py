"""One session, prepared once for all the rules that read it."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache, cached_property

from ....playbook.bullet import Author, Section
from ....playbook.clip import clip
from ....playbook.evidence import Evidence, lesson_key
from ....playbook.hold import hold_reason
from ....playbook.trace import Ending, Event, Step, Trace, steps
from .failure import Failure, diagnose
from .provenance import COPIED, Provenance
from .shell import Command, parse

_EDITOR = re.compile(r"edit|write|patch|replace|create_file|insert|^(?:task|agent)$", re.IGNORECASE)
_WRITTEN = re.compile(r'"(?:file_?[pP]ath|path)": ?"([^"]+)"|\*\*\* Add File: ([^\s\\]+)')
_PERSONAL = re.compile(
    r"(?<![\w.])(?:~|\$HOME|/(?:Users|home|root|tmp|private|var|mnt)|[A-Z]:)[/\\]"
)


class Act:
    """A step, with its commands and its failure."""

    def __init__(self, step: Step, folder: str) -> None:
        self.call, self.result = step.call, step.result
        self.failed, self.worked = step.failed, step.worked
        self.commands: tuple[Command, ...] = ()
        if step.call.shell:
            text = step.call.text
            if len(folder) > 1:
                text = re.sub(rf"{re.escape(folder)}(?![\w.-])", ".", text)
            self.commands = parse(text)

    @cached_property
    def doing(self) -> list[Command]:
        """The commands that do more than look around."""
        return [command for command in self.commands if not command.looks]

    @property
    def exports(self) -> list[str]:
        """The variables that it sets for later commands."""
        return [value for c in self.commands if c.words == ("export",) for value in c.env]

    @cached_property
    def edits(self) -> bool:
        """Whether it changes the work."""
        if self.call.shell:
            return any(command.edits for command in self.commands)
        return self.worked and bool(_EDITOR.search(self.call.tool)) and "odo" not in self.call.tool

    def edits_beyond(self, failed: "Act") -> bool:
        """Whether it changes the work, other than by trying the failed step's own edit again."""
        tried = {command.name for command in failed.commands if command.edits}
        again = self.call.shell and all(c.name in tried for c in self.commands if c.edits)
        return self.edits and not again

    @cached_property
    def failure(self) -> Failure | None:
        """What went wrong, also where a pipe hid the exit code."""
        if self.failed:
            return diagnose(self.result.text)
        if self.worked and any(command.piped for command in self.doing):
            found = diagnose(self.result.text)
            return found if found.unrunnable or found.report or found.of_work else None
        if self.worked and "command not found" in self.result.text:
            found = diagnose(self.result.text)
            return found if any(c.words[0] == found.missing for c in self.commands) else None
        return None

    @property
    def succeeded(self) -> bool:
        """Whether it worked, by its output as well as by its exit code."""
        return self.worked and self.failure is None

    def clears(self, earlier: Failure) -> bool:
        """Whether it got past an error. Tests that now run, and fail, are past it."""
        if self.failure is None:
            return self.worked
        if earlier.missing and not self.failure.unrunnable:
            return True
        ran = self.failure.report and not self.failure.unrunnable
        return ran and earlier.unrunnable and earlier.line not in self.failure.lines


class Run:
    """A session's steps, and the way from a finding to its evidence."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        ran = (s for s in steps(trace.events) if s.result.ending in (Ending.OK, Ending.FAILED))
        self.acts = [Act(step, trace.session.folder.rstrip("/")) for step in ran]
        self._provenance = Provenance(trace)
        self._hold_reason = cache(hold_reason)  # a session runs the same checks again and again

    @cached_property
    def _made(self) -> set[str]:
        paths: list[str] = []
        for act in self.acts:
            paths += [path for command in act.commands for path in command.writes]
            if act.edits and re.search(
                r"(?i)write|create|Add File", act.call.tool + act.call.text[:80]
            ):
                paths += [
                    by_tool or by_patch for by_tool, by_patch in _WRITTEN.findall(act.call.text)
                ]
        return {path.rpartition("/")[2] for path in paths}

    def between(self, first: Event, last: Event) -> Sequence[Event]:
        """The events from `first` up to `last`."""
        events = self.trace.events
        start, end = (bisect_left(events, e.seq, key=lambda e: e.seq) for e in (first, last))
        return events[start:end]

    def scratch(self, command: Command) -> bool:
        """Whether the command uses a file that this run made for itself."""
        return any(word.rpartition("/")[2] in self._made for word in command.words)

    def held(self, commands: Sequence[str], act: Act) -> str:
        """Why advice to run these commands, as the agent did in `act`, must be held."""
        if any(self._provenance.copied(command, act.call.seq) for command in commands):
            return COPIED
        return self._hold_reason(" ".join(f"`{each}`" for each in commands), own=tuple(commands))

    def row(
        self,
        kind: str,
        key: Sequence[str],
        events: Sequence[Event],
        content: str,
        *,
        section: Section = Section.PITFALLS,
        quote: str = "",
        triggers: Sequence[str] = (),
        commands: Sequence[str] = (),
        held: str = "",
        **facts: str,
    ) -> Evidence:
        """One sighting. `key` names the lesson among those of its kind."""
        return Evidence(
            lesson=lesson_key(self.trace.session.project, kind, *key),
            session=self.trace.session.id,
            events=tuple(sorted({event.seq for event in events})),
            author=Author.BUILTIN,
            kind=kind,
            section=section,
            content=content,
            quote=quote or " → ".join(" ".join(clip(e.text, 200).split()) for e in events),
            triggers=tuple(triggers),
            commands=tuple(commands),
            facts=tuple((name, value) for name, value in sorted(facts.items()) if value),
            standing=kind == "instruction" and bool(facts.get("lasting")),
            workaround=kind in ("fix", "setup"),
            held=held,
            at=events[-1].at or 0.0,
        )


def portable(text: str) -> bool:
    """Whether a command would mean the same on another day and another person's machine."""
    return len(text) <= 120 and not _PERSONAL.search(text) and not re.search(r"[`\n]|\d{6}", text)
