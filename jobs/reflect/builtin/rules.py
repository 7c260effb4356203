"""The owner's rules: which are in force, which wait for review, and which have ended."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from math import sqrt
from typing import NamedTuple

from msgspec import Struct

from ....playbook.bullet import Status
from ....playbook.evidence import Evidence
from ....playbook.trace import Session, origin
from ....playbook.words import as_term, terms, words
from .packages import Packages
from .statements import FRAME, REVOKES, TAKES_BACK, lasting, pattern, subject, weight

MAX_HELD = 12
_WORTH_READING = 1.5  # A plain order scores 1 for each session that repeats all of it.
_TELLING = 9  # A stem of this many letters is a topic by itself.

Group = tuple[Evidence, ...]
"""One sentence wherever it was said, oldest first."""
Clause = tuple[bool, tuple[str, ...]]
"""Whether a rule wants or bans a thing, and the thing's stems."""

_BAN = pattern(
    rf"{REVOKES.pattern}"
    r"|\b(?:never|not|don'?t|no longer|no more|stop|avoid|instead of|rather than)\b"
)
_CONDITION = pattern(r"\A(?:(?:when|if|before|after|for|in) [^,]*, )?")
_CLAUSE = pattern(r"[,;.] (?=(?:always|use|never|not|don'?t|do not)\b)")
_REASON = pattern(r"(?:[.!] (?!always|use|never|don'?t|do not)|\b(?:because|since)\b).*")
_FAMILIES = """npm pnpm yarn bun, pip uv poetry conda, jest vitest mocha, pytest unittest,
    black ruff, prettier biome, docker podman, tabs spaces, single double"""
_RIVALS = [set(terms(family)) for family in _FAMILIES.split(",")]


class Rule(Struct, frozen=True):
    """A bullet to show, with its evidence, oldest first."""

    rows: tuple[Evidence, ...]
    content: str
    status: Status
    reason: str


class _Request(NamedTuple):
    row: Evidence
    origin: str
    stems: list[str]
    weight: float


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
    in_force = [(row,) for row in rows if row.lesson in upheld]
    packages = Packages(rows, sessions)
    reviewed = [row for row in rows if row.lesson in decided and not row.standing]
    rows = [row for row in rows if row.lesson not in decided]
    retractions = {row for row in rows if TAKES_BACK.search(row.content) and not row.standing}
    withdrawn = {(row.session, row.events[:1]) for row in retractions}
    lessons = defaultdict[str, list[Evidence]](list)
    for row in sorted(set(rows) - retractions, key=_age):
        lessons[row.lesson].append(row)

    found: list[Rule] = []
    alike = defaultdict[object, list[Evidence]](list)
    for lesson, said in lessons.items():
        if kept := [row for row in said if (row.session, row.events[-1:]) not in withdrawn]:
            text = kept[-1].content
            alike[_clauses(text) or lesson, bool(REVOKES.search(text))] += kept
        elif any(map(_is_rule, said)):
            found.append(Rule(tuple(said), said[-1].content, Status.RETIRED, "You took it back."))

    groups = [tuple(sorted(said, key=_age)) for said in alike.values()]
    ended, waiting = _reversed(groups + in_force, packages), list[Evidence]()
    for said in groups:
        standing = [row for row in said if row.standing]
        content = (standing or said)[-1].content
        if said in ended:
            found.append(Rule(said, content, Status.RETIRED, "You later said otherwise."))
        elif standing:
            found.append(Rule(said, content, Status.ACTIVE, "You gave it as a lasting rule."))
        elif not REVOKES.search(content):
            waiting += said
    queue = _for_review(waiting + reviewed, sessions)
    new = [rule for rule in queue if decided.isdisjoint(row.lesson for row in rule.rows)]
    return found + new[:MAX_HELD]


def _age(row: Evidence) -> tuple[float, str, tuple[int, ...], str, str]:
    return row.at, row.session, row.events[-1:], row.lesson, row.content


def _is_rule(row: Evidence) -> bool:
    return row.standing or (len(row.quote) < 300 and lasting(row.content))


def _clauses(text: str) -> tuple[Clause, ...]:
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
    return tuple(dict.fromkeys(found))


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
            for rival in {each for family in _RIVALS if term in family for each in family} - {term}:
                yield True, (*stems[:n], rival, *stems[n + 1 :])


def _reversed(groups: Sequence[Group], packages: Packages) -> set[Group]:
    """The rules that a later message contradicts, in the same package or in the whole project."""
    stated = {row: said for said in groups for row in [*filter(_is_rule, said)][-1:]}
    earlier = defaultdict[Clause, list[Evidence]](list)
    ended: set[Group] = set()
    for row in sorted(stated, key=_age):
        for old in (old for clause in _denied(row.content) for old in earlier[clause]):
            places = {packages.of(stated[old]), packages.of(stated[row])} - {""}
            if len(places) < 2 and (old.session, old.events) != (row.session, row.events):
                ended.add(stated[old])
        for wanted, stems in _clauses(row.content):
            # "Never use yarn" ends "always use yarn in CI", but "always use yarn" leaves that ban.
            for length in range(1, len(stems) + 1) if wanted else (len(stems),):
                earlier[wanted, stems[:length]].append(row)
    return ended


def _for_review(rows: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Rule]:
    """What the owner keeps asking for, and what sounds like a rule, best first."""
    topics = defaultdict[tuple[str, ...], list[_Request]](list)
    for row in sorted(rows, key=_age):
        stems = subject(row.content)
        request = _Request(row, origin(row.session, sessions), stems, weight(row))
        # A topic is the sentence itself, two stems that are near each other, or one telling stem.
        pairs = {tuple(sorted((a, b))) for n, a in enumerate(stems) for b in stems[n + 1 : n + 3]}
        singles = {(stem,) for stem in stems if len(stem) >= _TELLING or len(stems) == 1}
        for topic in (row.lesson,), *pairs, *singles:
            topics[topic].append(request)

    held: list[tuple[float, Rule]] = []
    taken: set[str] = set()  # The sentences and the stems that the queue has already.
    for topic in sorted(topics, key=lambda topic: (-_score(topics[topic]), topic)):
        group = [each for each in topics[topic] if each.row.lesson not in taken]
        times = len({each.origin for each in group})
        heaviest = max((each.weight for each in group), default=0)
        # The less a sentence sounds like a rule, the more sessions it needs.
        once = heaviest >= 2 and topic == (group[0].row.lesson,)
        needed = 1 if once else 2 if heaviest > 1 else 3
        # The more the owner has said, the more plain requests share a topic by chance.
        least = max(_WORTH_READING, sqrt(len(rows)) / 8 if needed == 3 else 0)
        if times >= needed and _score(group) >= least and taken.isdisjoint(topic):
            said = tuple(each.row for each in group)
            taken.update(topic, (row.lesson for row in said))
            why = f"You said this in {times} sessions" if times > 1 else "It may be a lasting rule"
            rule = Rule(said, _wording(group), Status.HELD, f"{why}. Approve it if it is a rule.")
            held.append((_score(group), rule))
    return [rule for _, rule in sorted(held, key=lambda each: -each[0])]


def _score(group: Sequence[_Request]) -> float:
    """Each independent session's heaviest sentence, counted by how much of it the others share."""
    best = dict.fromkeys((each.origin for each in group), 0.0)
    counts = Counter(stem for stem, _ in {(s, each.origin) for each in group for s in each.stems})
    for each in group:
        shared = sum(2 * counts[stem] > len(best) for stem in each.stems)
        share = shared / len(each.stems) if each.stems else 1
        # Two common stems are seldom chance. One often is.
        alike = sqrt(share) if shared > 1 else share
        best[each.origin] = max(best[each.origin], each.weight * alike)
    return sum(best.values())


def _wording(group: Sequence[_Request]) -> str:
    """The sentence that sounds most like a rule, and says what the others say in few words."""
    counts = Counter(stem for each in group for stem in each.stems)

    def merit(each: _Request) -> float:
        common = sum(sqrt(counts[stem] - 1) for stem in each.stems)
        return each.weight * common / sqrt(1 + len(each.stems))

    return max(group, key=merit).row.content
