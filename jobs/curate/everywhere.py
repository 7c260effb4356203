"""Which of the projects' lessons apply in every project. See docs/scopes.md.

A project keeps its own bullet. The global one is derived from those, and rests on their evidence.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from ...playbook.bullet import Author, Bullet, Section, Status
from ...playbook.delta import Delta
from ...playbook.evidence import Evidence, Failure, lesson_key
from ...playbook.risk import STOCK
from ...playbook.scope import GLOBS, is_about_machine, topic
from ...playbook.trace import Session
from ..reflect.builtin.rules import rules
from ..reflect.builtin.statements import ALL_MINE, EVERYWHERE
from .curator import follows_evidence, updated
from .derive import Sessions
from .status import is_outside

Rows = Mapping[str, Sequence[Evidence]]
"""By lesson."""

KEY = "everywhere-"
"""How the lesson of a raised bullet starts."""

_PATH_OR_PACKAGE = re.compile(r"[/\\@]|\w\.[A-Za-z]\w+")
_WORD = re.compile(r"[^\W\d]{2,}")
_SCRIPT = re.compile(r"(?:\b(?:npm|pnpm|yarn|bun|mise) run|`(?:make|just|task|rake)) ([\w:-]+)")


def contenders(bullets: Iterable[Bullet]) -> list[list[Bullet]]:
    """Projects' built-in bullets by topic, where several have it or the owner says "every"."""
    topics = defaultdict[str, list[Bullet]](list)
    for bullet in bullets:
        if bullet.project and bullet.author is Author.BUILTIN and not bullet.merged_into:
            topics[topic(bullet)].append(bullet)
    return [
        [b for b in same if b.status in (Status.ACTIVE, Status.CANDIDATE) and not is_outside(b)]
        for same in topics.values()
        if len(same) > 1 or _says(EVERYWHERE, same[0])
        # Whoever retired or objected to it in one project must not get it back as a global bullet.
        if not any(b.status is not Status.ACTIVE and b.settled for b in same)
    ]


def raised(groups: Iterable[Sequence[Bullet]], rows: Rows, sessions: Sessions) -> dict[str, Bullet]:
    """The global bullets, by lesson. Only the evidence of `sessions` counts."""
    usable = {
        key: [row for row in own if row.session in sessions and _is_first_hand(row)]
        for key, own in rows.items()
    }
    found = [bullet for same in groups if (bullet := _raise(same, usable, sessions))]
    # A rule for all repositories may have been reversed in another project.
    said = [r for b in found if _says(EVERYWHERE, b) for key in b.folded for r in usable[key]]
    ended = {rule.content for rule in rules(said, sessions) if rule.status is Status.RETIRED}
    return {bullet.lesson: bullet for bullet in found if bullet.content not in ended}


def deltas(stored: Sequence[Bullet], derived: Mapping[str, Bullet]) -> list[Delta]:
    """What brings the stored global bullets into line with the derived ones."""
    known = {bullet.lesson for bullet in stored}
    found = [Delta("add", None, b, b.reason) for key, b in derived.items() if key not in known]
    for old in stored:
        if old.lesson in derived:
            new = updated(old, derived[old.lesson])
        else:
            reason = "Its evidence no longer shows that it applies in every project."
            new = replace(old, status=Status.RETIRED, reason=reason)
        if new != old and old.author is Author.BUILTIN and follows_evidence(old):
            action = "retire" if new.status is Status.RETIRED else "update"
            found.append(Delta(action, old, new, new.reason))
    return found


def _raise(same: Sequence[Bullet], rows: Rows, sessions: Sessions) -> Bullet | None:
    """The wording that most projects agree on, if it may leave them."""
    wordings = defaultdict[str, list[Bullet]](list)
    for bullet in same:
        if any(rows.get(key) for key in bullet.lessons):
            wordings[re.sub(r'(?<=no matches found: )[^"]+', "…", bullet.content)].append(bullet)
    for content, copies in sorted(wordings.items(), key=lambda each: (-len(each[1]), each[0])):
        first, keys = copies[0], sorted({k for b in copies for k in b.lessons if rows.get(k)})
        seen = [sessions[row.session] for key in keys for row in rows[key]]
        # One repository that is filed under two names, or one session and its fork, count once.
        apart = [(s.project, s.origin or s.id, s.folder or s.id) for s in seen]
        projects = min(len(set(column)) for column in zip(*apart, strict=True))
        active = sum(bullet.status is Status.ACTIVE for bullet in copies)
        if _names_a_project(content, seen):
            continue
        if active and _says(ALL_MINE, first):
            status, reason = Status.ACTIVE, "You gave it as a rule for all your repositories."
        elif projects > 1 and is_about_machine(content):
            status, reason = Status.ACTIVE, "It is about this machine, and two projects found it."
        elif active and _says(EVERYWHERE, first):
            status, reason = Status.HELD, "Approve it if you meant it for all your repositories."
        elif projects > 1 and active > 1 and not any(bullet.folder for bullet in copies):
            status, reason = Status.HELD, "Two projects found it. Approve it to give it to all."
        else:
            continue
        return Bullet(
            "",
            None,
            first.section,
            content,
            status,
            Author.BUILTIN,
            KEY + lesson_key(None, topic(first)),
            reason,
            triggers=_quoted((trigger for b in copies for trigger in b.triggers), content),
            commands=("find",) if topic(first) == GLOBS else _quoted(first.commands, content),
            folded=tuple(keys),
        )
    return None


def _says(reach: str, bullet: Bullet) -> bool:
    return bullet.section == Section.INSTRUCTIONS and bool(re.search(reach, bullet.content, re.I))


def _is_first_hand(row: Evidence) -> bool:
    """Whether it is the owner's word, or a program's complaint about the agent's own command.

    Any other error may have been printed by a repository's scripts or hooks.
    """
    if row.outside or row.held or row.author is not Author.BUILTIN:
        return False
    if row.kind != "failure" or not isinstance(failure := row.detail, Failure):
        return row.kind == "instruction"
    if any(attempt.copied for attempt in failure.attempts):
        return False
    words = {word for attempt in failure.attempts for word in attempt.command.split()}
    named = words & {*re.split(r"[\s:'\"`]+", failure.error)}
    return "no matches found" in failure.error or (
        bool(named) and not re.search(r"(?i)\b(?:hook|blocked|policy)\b", failure.error)
    )


def _names_a_project(content: str, sessions: Iterable[Session]) -> bool:
    names = {
        name
        for session in sessions
        for place in (session.project, session.folder)
        for name in place.split("/")[-1 if place.startswith("/") else -2 :]
        if name
    }
    return (
        bool(_PATH_OR_PACKAGE.search(content))
        or not STOCK.issuperset(_SCRIPT.findall(content))
        or any(re.search(rf"(?i)(?<![a-z]){re.escape(name)}(?![a-z])", content) for name in names)
    )


def _quoted(texts: Iterable[str], content: str) -> tuple[str, ...]:
    """The texts that have no word but the content's, and so tell nothing more of a project."""
    known = set(_WORD.findall(content.lower()))
    return tuple(sorted({text for text in texts if known.issuperset(_WORD.findall(text.lower()))}))
