"""The owner's rules: which are in force, which wait for review, and which have ended."""

import heapq
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, pairwise
from math import log2

from msgspec import Struct

from ....playbook.bullet import Status
from ....playbook.evidence import Evidence
from ....playbook.trace import Session
from ....playbook.words import VAGUE, stem, terms, words
from .statements import (
    INSISTS,
    LASTING,
    OBJECTS,
    PLAIN,
    POINTS,
    REMINDS,
    REVOKES,
    TAKES_BACK,
    pattern,
)

MAX_HELD = 12
_WORTH_READING = 2.4

_BAN = pattern(
    rf"{REVOKES.pattern}"
    r"|\b(?:never|not|don'?t|no longer|no more|stop|avoid|instead of|rather than)\b"
)
_CLAUSE = pattern(r"[,;.] (?=(?:always|use|never|not|don'?t|do not)\b)")
_REASON = pattern(r"(?:[.!] (?!always|use|never|don'?t|do not)|\b(?:because|since)\b).*")
_MUSES = pattern(
    r"\b(?:may ?be|perhaps|potentially|seems?|might|i (?:am|was|see|meant?|thought|don'?t think))\b|://|[#-]\d|\bit\W*$"
)
# Words that frame a rule, and say nothing of its subject.
_FRAME = frozenset(
    terms(
        """use using prefer need ever anymore longer instead switched going forward future repo
        project codebase remember ensure sure dont didnt claude md rule"""
    )
)
_ROUTINE = VAGUE | _FRAME | set(terms("commit push pr merge file issue well"))
_RIVALS = [
    set(terms(family))
    for family in (
        "npm pnpm yarn bun",
        "pip uv poetry conda",
        "jest vitest mocha",
        "pytest unittest",
        "black ruff",
        "prettier biome",
        "docker podman",
        "tabs spaces",
        "single double",
    )
]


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
    withdrawn, templates = _withdrawn(rows), _templates(rows, origin)
    lessons: defaultdict[str, list[Evidence]] = defaultdict(list)
    for row in rows:
        if row.standing or not (row.lesson in templates or TAKES_BACK.search(row.content)):
            lessons[row.lesson].append(row)

    found: list[Rule] = []
    alike: defaultdict[object, list[Evidence]] = defaultdict(list)
    for lesson, said in lessons.items():
        if kept := [row for row in said if row not in withdrawn]:
            text = kept[-1].content
            alike[_clauses(text) or lesson, bool(REVOKES.search(text))] += kept
        elif any(map(_lasting, said)):
            found.append(Rule(tuple(said), said[-1].content, Status.RETIRED, "You took it back."))

    groups = [tuple(sorted(said, key=_age)) for said in alike.values()]
    stated = {
        said: last
        for said in groups
        for last in said
        if _lasting(last) and (last.standing or len(last.quote) < 300)
    }
    ended = _reversed(stated.values())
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


def _lasting(row: Evidence) -> bool:
    text = row.content
    return bool(row.standing or PLAIN.match(text) or LASTING.search(text) or REVOKES.search(text))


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


def _templates(rows: Sequence[Evidence], origin: Mapping[str, str]) -> set[str]:
    """The sentences that recur word for word inside longer messages. Nobody types those again."""
    seen: defaultdict[str, set[str]] = defaultdict(set)
    for row in rows:
        if len(row.quote) > len(row.content) + 100 and len(row.content.split()) > 4:
            seen[row.lesson].add(origin[row.session])
    return {lesson for lesson, origins in seen.items() if len(origins) > 1}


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
    found = (word if word in ("before", "after") else stem(word) for word in words(text))
    return tuple(term for term in found if term and term not in _FRAME)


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
    """How much one sentence sounds like a rule. A bare request weighs 1."""
    text = row.content
    signs = 2 * _lasting(row) + bool(PLAIN.match(text)) + 1.5 * bool(OBJECTS.search(text))
    signs += 0.5 * bool(INSISTS.search(text) or re.match(r"(?i)(?:no|stop|wait)\b", row.quote))
    signs += bool(signs and REMINDS.search(row.quote))
    doubts = 1.5 * bool(POINTS.search(text)) + bool(_MUSES.search(text)) + (len(text) > 160)
    return (1 + signs) * 0.7**doubts


def _for_review(rows: Sequence[Evidence], origin: Mapping[str, str]) -> list[Rule]:
    """The likely rules, and the sentences that share a phrase across sessions, best first."""
    weights = [_weight(row) for row in rows]
    subjects = [[t for t in terms(row.content) if t not in _ROUTINE and len(t) > 1] for row in rows]
    # A group is named by one sentence's lesson, or by the one or two terms that its rows share.
    groups: defaultdict[tuple[str, tuple[str, ...]], list[int]] = defaultdict(list)
    for n, stems in enumerate(subjects):
        groups[rows[n].lesson, ()].append(n)
        for place, term in enumerate(stems):
            for near in stems[place + 1 : place + 3]:
                groups["", tuple(sorted((term, near)))].append(n)
            if len(stems) <= 3 and weights[n] > 1 and not _lasting(rows[n]):
                groups["", (term,)].append(n)

    def score(phrase: tuple[str, ...], group: list[int]) -> float:
        top = max((weights[n] for n in group), default=0)
        if not phrase:
            return top
        # A session counts by how much of its sentence the phrase is.
        shares: defaultdict[str, float] = defaultdict(float)
        for n in group:
            where = origin[rows[n].session]
            shares[where] = max(shares[where], min(1, (1 + len(phrase)) / len(subjects[n])))
        if min(len(shares), len({rows[n].lesson for n in group})) < (2 if top > 1 else 3):
            return 0
        return 0.7 * top + 1.5 * log2(sum(shares.values())) + 0.5

    held: list[Rule] = []
    taken: set[str] = set()
    queue = sorted((-score(name[1], group), name) for name, group in groups.items())
    while queue and len(held) < MAX_HELD and -queue[0][0] >= _WORTH_READING:
        was, name = heapq.heappop(queue)
        group = [n for n in groups[name] if rows[n].lesson not in taken]
        if (now := score(name[1], group)) < -was:
            heapq.heappush(queue, (-now, name))
            continue
        # The wording is the sentence that sounds most like a rule and most like the others.
        counts = Counter(term for n in group for term in subjects[n])
        typical = {n: sum(counts[t] for t in subjects[n]) / (len(subjects[n]) + 3) for n in group}
        best = rows[max(group, key=lambda n: weights[n] * typical[n])]
        said = tuple(rows[n] for n in group)
        taken.update(row.lesson for row in said)
        times = len({origin[row.session] for row in said})
        reason = f"You said this in {times} sessions" if times > 1 else "It may be a lasting rule"
        held.append(Rule(said, best.content, Status.HELD, f"{reason}. Approve it if it is a rule."))
    return held
