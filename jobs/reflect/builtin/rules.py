"""The owner's rules: which are in force, which wait for review, and which have ended."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby, pairwise
from math import sqrt
from typing import NamedTuple

from msgspec import Struct

from ....playbook.bullet import Status
from ....playbook.evidence import Evidence
from ....playbook.trace import Session
from ....playbook.words import as_term, terms, words
from .packages import Packages
from .statements import FRAME, OBJECTS, POINTS, REVOKES, TAKES_BACK, lasting, pattern, subject

MAX_HELD = 12
_WORTH_READING = 1.8  # A plain request scores 1, and said again in another session 2.
_RARE = 9  # A stem of this many letters is a topic by itself.

_BAN = pattern(
    rf"{REVOKES.pattern}"
    r"|\b(?:never|not|don'?t|no longer|no more|stop|avoid|instead of|rather than)\b"
)
_CLAUSE = pattern(r"[,;.] (?=(?:always|use|never|not|don'?t|do not)\b)")
_REASON = pattern(r"(?:[.!] (?!always|use|never|don'?t|do not)|\b(?:because|since)\b).*")
# Signs that a sentence is a thought, or about one thing only.
_PASSING = pattern(r"\b(?:may ?be|perhaps|potentially|seems?|might|thought)\b|://|\b\d")
_FAMILIES = """npm pnpm yarn bun, pip uv poetry conda, jest vitest mocha, pytest unittest,
    black ruff, prettier biome, docker podman, tabs spaces, single double"""
_RIVALS = [set(terms(family)) for family in _FAMILIES.split(",")]


class Rule(Struct, frozen=True):
    """A bullet to show, with its evidence, oldest first."""

    rows: tuple[Evidence, ...]
    content: str
    status: Status
    reason: str


def rules(rows: Sequence[Evidence], sessions: Mapping[str, Session]) -> list[Rule]:
    """The bullets that all of one project's instruction rows give, whatever their order."""
    origin = {row.session: row.session for row in rows}
    origin |= {name: session.origin for name, session in sessions.items() if session.origin}
    rows = sorted(rows, key=_age)
    withdrawn = _withdrawn(rows)
    lessons: defaultdict[str, list[Evidence]] = defaultdict(list)
    for row in rows:
        if row.standing or not TAKES_BACK.search(row.content):
            lessons[row.lesson].append(row)

    found: list[Rule] = []
    alike: defaultdict[object, list[Evidence]] = defaultdict(list)
    for lesson, said in lessons.items():
        if kept := [row for row in said if row not in withdrawn]:
            text = kept[-1].content
            alike[_clauses(text) or lesson, bool(REVOKES.search(text))] += kept
        elif any(row.standing or lasting(row.content) for row in said):
            found.append(Rule(tuple(said), said[-1].content, Status.RETIRED, "You took it back."))

    groups = [tuple(sorted(said, key=_age)) for said in alike.values()]
    stated = {
        said: last
        for said in groups
        for last in said
        if last.standing or (len(last.quote) < 300 and lasting(last.content))
    }
    # Two packages may have opposite rules.
    packages = Packages(rows, sessions)
    places = {row: packages.of(said) for said, row in stated.items()}
    ended = {
        row
        for package in set(places.values())
        for row in _reversed(row for row, place in places.items() if place in ("", package))
    }
    waiting: list[Evidence] = []
    for said in groups:
        standing = [row.content for row in said if row.standing]
        content = standing[-1] if standing else said[-1].content
        if stated.get(said) in ended:
            found.append(Rule(said, content, Status.RETIRED, "You later said otherwise."))
        elif standing:
            found.append(Rule(said, content, Status.ACTIVE, "You gave it as a lasting rule."))
        elif not REVOKES.search(content):
            waiting += said
    return found + _for_review(sorted(waiting, key=_age), origin)


def _age(row: Evidence) -> tuple[float, str, tuple[int, ...], str, str]:
    return row.at, row.session, row.events, row.lesson, row.content


def _withdrawn(rows: Sequence[Evidence]) -> set[Evidence]:
    """The rows of each message that the next one takes back."""
    messages: defaultdict[tuple[str, tuple[int, ...]], list[Evidence]] = defaultdict(list)
    for row in rows:
        messages[row.session, row.events].append(row)
    return {
        row
        for first, second in pairwise(sorted(messages))
        if first[0] == second[0]
        and any(TAKES_BACK.search(row.content) and not row.standing for row in messages[second])
        for row in messages[first]
    }


def _clauses(text: str) -> tuple[tuple[bool, tuple[str, ...]], ...]:
    """What a rule wants (True) and bans (False). "Use uv, not pip" wants `uv` and bans `pip`."""
    text = _REASON.sub("", text)
    case = (
        lead[0] if (lead := re.match(r"(?i)(?:when|if|before|after|for|in) [^,]*, ", text)) else ""
    )
    found = [
        (place == 0, stems + _stems(case))
        for part in _CLAUSE.split(text.removeprefix(case))
        for place, piece in enumerate(_BAN.split(part))
        if (stems := _stems(piece))
    ]
    match found:
        case [(True, (_, *purpose)), (False, (other,))] if purpose:  # "A for prices, never B"
            found.append((False, (other, *purpose)))
        case _:
            pass
    return tuple(found)


def _stems(text: str) -> tuple[str, ...]:
    found = (word if word in ("before", "after") else as_term(word) for word in words(text))
    return tuple(term for term in found if term and term not in FRAME)


def _reversed(rows: Iterable[Evidence]) -> set[Evidence]:
    """The rules that a later one contradicts. A narrower rule is an exception, and ends nothing."""
    earlier: defaultdict[tuple[bool, tuple[str, ...]], list[Evidence]] = defaultdict(list)
    ended: set[Evidence] = set()
    for _, message in groupby(sorted(rows, key=_age), lambda row: (row.session, row.events)):
        said = [(row, *clause) for row in message for clause in _clauses(row.content)]
        for row, wanted, stems in said:
            opposites = [(not wanted, stems)]
            if REVOKES.search(row.content):
                opposites.append((wanted, stems))
            for n, term in enumerate(stems if wanted else ()):
                rivals = (
                    rival for family in _RIVALS if term in family for rival in family - {term}
                )
                opposites += [(True, (*stems[:n], rival, *stems[n + 1 :])) for rival in rivals]
            ended.update(old for opposite in opposites for old in earlier.pop(opposite, ()))
        for row, wanted, stems in said:
            # "Never use yarn" ends "always use yarn in CI", but "always use yarn" leaves that ban.
            for length in range(1, len(stems) + 1) if wanted else (len(stems),):
                earlier[wanted, stems[:length]].append(row)
    return ended


def _weight(row: Evidence) -> float:
    """How much one sentence sounds like a rule. A plain request weighs 1."""
    text = row.content
    doubts = bool(POINTS.search(text)) + bool(_PASSING.search(text)) + (len(text) > 160)
    return (2.5 if lasting(text) else 2 if OBJECTS.search(text) else 1) * 0.75**doubts


def _topics(stems: Sequence[str]) -> set[tuple[str, ...]]:
    """What a sentence may have in common with others: two stems that are near, or a telling one."""
    pairs = {tuple(sorted((a, b))) for n, a in enumerate(stems) for b in stems[n + 1 : n + 3]}
    return pairs | {(stem,) for stem in stems if len(stem) >= _RARE or len(stems) == 1}


class _Request(NamedTuple):
    row: Evidence
    origin: str
    stems: list[str]
    weight: float


def _score(group: Sequence[_Request]) -> float:
    """The independent sessions in a group, each counted by its share of the common stems."""
    sessions: defaultdict[str, set[str]] = defaultdict(set)
    for each in group:
        sessions[each.origin].update(each.stems)
    counts = Counter(chain.from_iterable(sessions.values()))
    common = {stem for stem, count in counts.items() if 2 * count > len(sessions)}
    best = dict.fromkeys(sessions, 0.0)
    for each in group:
        share = len(common.intersection(each.stems)) / len(each.stems) if each.stems else 1
        # Two common stems are seldom chance. One often is, unless the sentence sounds like a rule.
        alike = sqrt(share) if len(common) > 1 else share / (1 if each.weight > 1 else 2)
        best[each.origin] = max(best[each.origin], alike * each.weight)
    return sum(best.values())


def _wording(group: Sequence[_Request]) -> str:
    """The sentence that sounds most like a rule, and says most of what the others say."""
    counts = Counter(stem for each in group for stem in each.stems)
    best = max(group, key=lambda each: each.weight * sum(sqrt(counts[s] - 1) for s in each.stems))
    return best.row.content


def _for_review(rows: Sequence[Evidence], origin: Mapping[str, str]) -> list[Rule]:
    """What the owner keeps asking for, and what sounds like a rule, best first."""
    # A group is one sentence wherever it was said, or all sentences on one topic.
    groups: defaultdict[tuple[str, ...], list[_Request]] = defaultdict(list)
    for row in rows:
        request = _Request(row, origin[row.session], subject(row.content), _weight(row))
        for name in ("", row.lesson), *_topics(request.stems):
            groups[name].append(request)

    held: list[Rule] = []
    taken: set[str] = set()
    # Groups overlap, so each enters with an upper bound and is scored when it comes to the top.
    queue = sorted((-sum(each.weight for each in group), name) for name, group in groups.items())
    while queue and len(held) < MAX_HELD and -queue[0][0] >= _WORTH_READING:
        bound, name = heapq.heappop(queue)
        group = [each for each in groups[name] if each.row.lesson not in taken]
        times = len({each.origin for each in group})
        if times < (2 if name[0] else 1):
            continue
        if (score := _score(group)) < -bound:
            heapq.heappush(queue, (-score, name))
            continue
        said = tuple(each.row for each in group)
        taken.update(row.lesson for row in said)
        reason = f"You said this in {times} sessions" if times > 1 else "It may be a lasting rule"
        reason += ". Approve it if it is a rule."
        held.append(Rule(said, _wording(group), Status.HELD, reason))
    return held
