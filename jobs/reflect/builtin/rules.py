"""The owner's rules: which are in force, which wait for review, and which have ended."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set
from itertools import pairwise
from math import sqrt

from msgspec import Struct

from ....playbook.bullet import Status
from ....playbook.evidence import Evidence
from ....playbook.trace import Session, origin
from ....playbook.words import as_term, terms, words
from .packages import Packages
from .statements import FRAME, LASTING, REVOKES, TAKES_BACK, pattern, subject, weight

MAX_HELD = 12
_WORTH_READING = 2.4  # The votes of three plain requests that share most of their words.

Clause = tuple[bool, tuple[str, ...]]
"""Whether a rule wants or bans a thing, and the thing's stems."""

# What follows this is banned.
_BAN = pattern(
    rf"{REVOKES.pattern}"
    r"|\b(?:never|not|don'?t|no longer|no more|stop|avoid|instead of|rather than)\b"
)
_CONDITION = pattern(r"\A(?:(?:when|if|before|after|for|in) [^,]*, )?")
_CLAUSE = pattern(r"[,;.] (?=(?:always|use|never|not|don'?t|do not)\b)")
_REASON = pattern(r"(?:[.!] (?!always|use|never|don'?t|do not)|\b(?:because|since)\b).*")
# A project uses one of each family.
_FAMILIES = """npm pnpm yarn bun, pip uv poetry conda, jest vitest mocha, pytest unittest,
    black ruff, prettier biome, docker podman, tabs spaces, single double"""
_RIVALS = {term: family for family in map(terms, _FAMILIES.split(",")) for term in family}


class Rule(Struct, frozen=True):
    """A bullet to show, with its evidence, oldest first."""

    rows: Sequence[Evidence]
    content: str
    status: Status
    reason: str


def rules(
    rows: Sequence[Evidence],
    sessions: Mapping[str, Session],
    decided: Set[str] = frozenset(),
    upheld: Set[str] = frozenset(),
) -> list[Rule]:
    """The bullets that all of one project's instruction rows give, whatever their order.

    `decided` lessons give none, and their topics do not come back for review in other words.
    Those that are `upheld` still end the earlier rules that they contradict.
    """
    lessons = defaultdict[str, list[Evidence]](list)
    for row in sorted(rows, key=_age):
        lessons[row.lesson].append(row)
    taken_back = {(row.session, row.events[:1]) for row in rows if TAKES_BACK.fullmatch(row.quote)}
    kept = {
        lesson: [row for row in said if (row.session, row.events[:1]) not in taken_back]
        for lesson, said in lessons.items()
        if lesson in upheld or lesson not in decided
    }
    ended = _reversed(kept, Packages(rows, sessions))
    found, waiting = list[Rule](), list[Evidence]()
    for lesson, said in lessons.items():
        if lesson in decided:  # It keeps its topic out of the queue.
            waiting += [row for row in said if not row.standing]
        elif lesson in ended or not kept[lesson]:
            found.append(Rule(said, said[-1].content, Status.RETIRED, "You later said otherwise."))
        elif stated := [row.content for row in kept[lesson] if row.standing]:
            found.append(Rule(said, stated[-1], Status.ACTIVE, "You gave it as a lasting rule."))
        elif not REVOKES.search(said[-1].content):
            waiting += kept[lesson]
    queue = _for_review(sorted(waiting, key=_age), sessions)
    new = [rule for rule in queue if decided.isdisjoint(row.lesson for row in rule.rows)]
    return found + new[:MAX_HELD]


def _age(row: Evidence) -> tuple[object, ...]:
    return row.at, row.session, row.events, row.lesson, row.content


def _clauses(text: str) -> list[Clause]:
    """What a rule wants and bans. "Use uv, not pip" wants `uv` and bans `pip`."""
    text = _REASON.sub("", text)
    condition = _CONDITION.findall(text)[0]
    found = [
        (place == 0, stems + _stems(condition))
        for part in _CLAUSE.split(text.removeprefix(condition))
        for place, piece in enumerate(_BAN.split(part))
        if (stems := _stems(piece))
    ]
    if [wanted for wanted, _ in found] == [True, False] and len(found[1][1]) == 1:
        found.append((False, found[1][1] + found[0][1][1:]))  # "A for prices, never B"
    return found


def _stems(text: str) -> tuple[str, ...]:
    found = (word if word in ("before", "after") else as_term(word) for word in words(text))
    return tuple(term for term in found if term and term not in FRAME)


def _denied(text: str) -> Iterator[Clause]:
    """The clauses that a rule contradicts. To choose pnpm is to give up yarn."""
    for wanted, stems in _clauses(text):
        yield not wanted, stems
        if REVOKES.search(text):
            yield wanted, stems
        for n, term in enumerate(stems if wanted else ()):
            for rival in {*_RIVALS.get(term, ())} - {term}:
                yield True, (*stems[:n], rival, *stems[n + 1 :])


def _reversed(lessons: Mapping[str, list[Evidence]], packages: Packages) -> set[str]:
    """The lessons that a later message contradicts, in the same package or in the whole project."""
    rows = (row for said in lessons.values() for row in said)
    latest = {row.lesson: row for row in rows if row.standing or LASTING.search(row.content)}
    earlier, ended = defaultdict[Clause, list[Evidence]](list), set[str]()
    for row in sorted(latest.values(), key=_age):
        for old in (old for clause in _denied(row.content) for old in earlier[clause]):
            places = {packages.of(lessons[each.lesson]) for each in (old, row)} - {""}
            if len(places) < 2 and (old.session, old.events) != (row.session, row.events):
                ended.add(old.lesson)
        for wanted, stems in _clauses(row.content):
            # "Never use yarn" ends "always use yarn in CI", but "always use yarn" leaves that ban.
            for length in range(1 if wanted else len(stems), len(stems) + 1):
                earlier[wanted, stems[:length]].append(row)
    return ended


def _for_review(rows: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Rule]:
    """What the owner keeps asking for, and what sounds like a rule, best first.

    A topic is a sentence's whole subject, or two neighbouring stems of it. A sentence votes for
    each of its topics with its weight, and for a small part of itself with less.
    """
    topics = defaultdict[frozenset[str], dict[Evidence, float]](dict)
    for row in rows:
        stems, full = subject(row.content) or [row.lesson], weight(row)
        for topic in stems, *pairwise(stems):
            topics[frozenset(topic)][row] = full * sqrt(len(topic) / len(stems))

    def votes(said: Mapping[Evidence, float]) -> Collection[float]:
        """Each independent session's highest vote."""
        rising = sorted(said, key=lambda row: said[row])
        return {origin(row.session, sessions): said[row] for row in rising}.values()

    taken, queue = set[str](), list[tuple[float, Rule]]()
    for topic in sorted(topics.values(), key=lambda topic: -sum(votes(topic))):
        said = {row: vote for row, vote in topic.items() if row.lesson not in taken}
        if (score := sum(votes(said))) >= _WORTH_READING:
            taken.update(row.lesson for row in said)
            best = max(said, key=lambda row: (weight(row), len(row.content)))
            times = len(votes(said))
            why = f"You said this in {times} sessions" if times > 1 else "It may be a lasting rule"
            reason = f"{why}. Approve it if it is a rule."
            queue.append((score, Rule([*said], best.content, Status.HELD, reason)))
    return [rule for _, rule in sorted(queue, key=lambda each: -each[0])]
