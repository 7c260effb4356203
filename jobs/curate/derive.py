"""A lesson's evidence in, its bullet out.

Only the set of rows matters, so forgetting a session leaves the playbook that never saw it.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence

from ...playbook.bullet import Author, Bullet, Status
from ...playbook.evidence import Evidence
from ...playbook.signature import BLANK
from ...playbook.trace import Session
from ..reflect.builtin import checks, constraints
from .status import earned_status, origins, unvetoed

Rows = Sequence[Evidence]
Sessions = Mapping[str, Session]

MAX_TRIGGERS = 12
_GAP = re.compile(r'([ `"]+)')


def derive(evidence: Rows, sessions: Sessions) -> Bullet | None:
    """The bullet that one lesson's rows support, or None if they are not worth a candidate."""
    rows: Rows = unvetoed(evidence, sessions)
    if all(_redundant(row, sessions) for row in rows):
        return None
    if rows[0].kind == "check":
        content, rows = _check(rows, sessions)
    else:
        rows = _trusted(rows, sessions)
        stated = rows[0].kind == "constraint" and not any(row.held for row in rows)
        content = _constraint(rows, sessions) if stated else _commonest(rows, sessions)
    status, reason = earned_status(rows, sessions)
    if len(origins(rows, sessions)) < 2 and all(_fact(row, "doubtful") for row in rows):
        return None
    first = min(rows, key=lambda row: row.session)
    return Bullet(
        id="",
        project=sessions[first.session].project or None,
        section=first.section,
        content=content,
        status=status,
        author=Author.BUILTIN,
        lesson=first.lesson,
        reason=reason,
        triggers=tuple(sorted({found for row in rows for found in row.triggers})[:MAX_TRIGGERS]),
        commands=tuple(sorted({command for row in rows for command in row.commands})),
    )


def _fact(row: Evidence, name: str) -> str:
    return dict(row.facts).get(name, "")


def _redundant(row: Evidence, sessions: Sessions) -> bool:
    """Whether a fix from the same steps says it better. A stated rule outlives a vetoed fix."""
    return bool(_fact(row, "told") or (_fact(row, "cured") and not sessions[row.session].failed))


def _trusted(rows: Rows, sessions: Sessions) -> Rows:
    """Leave held rows out where the others earn the lesson alone and are not the fewer.

    Otherwise one planted line could take a good lesson away.
    """
    clean = [row for row in rows if not row.held]
    held = [row for row in rows if row.held]
    enough = len(origins(clean, sessions)) >= len(origins(held, sessions))
    return clean if enough and earned_status(clean, sessions)[0] is Status.ACTIVE else rows


def _ranked(
    rows: Rows, sessions: Sessions, by: Callable[[Evidence], str]
) -> list[tuple[str, int, Rows]]:
    """(value, independent sessions, rows) for each value of `by`: commonest, then shortest."""
    groups: defaultdict[str, list[Evidence]] = defaultdict(list)
    for row in rows:
        groups[by(row)].append(row)
    counted = [(value, len(origins(group, sessions)), group) for value, group in groups.items()]
    return sorted(counted, key=lambda item: (-item[1], len(item[0]), item[0]))


def _commonest(rows: Rows, sessions: Sessions) -> str:
    """The wording of most sessions. Where no two agree on a cure's, what they have in common."""
    content, support, best = _ranked(rows, sessions, lambda row: row.content)[0]
    if not (rows[0].workaround and support < 2 <= len(origins(rows, sessions))):
        return content
    if len({tuple(trigger.partition(" ")[0] for trigger in row.triggers) for row in rows}) > 1:
        content = min(_fact(row, "bare") for row in best)  # each quotes another error
    return _shared(content, (text for row in rows for text in (row.content, _fact(row, "bare"))))


def _shared(text: str, others: Iterable[str]) -> str:
    """The text, without the words that vary among others of its length."""
    words = _GAP.split(text)
    for other in map(_GAP.split, others):
        if len(other) == len(words):
            words = [
                word if word == same else BLANK for word, same in zip(words, other, strict=True)
            ]
    return "".join(words)


def _constraint(rows: Rows, sessions: Sessions) -> str:
    """The commonest form of the error, with the words that vary blanked."""
    error, _, best = _ranked(rows, sessions, lambda row: _fact(row, "error"))[0]
    error = _shared(error, (_fact(row, "error") for row in rows))
    advice = _ranked(best, sessions, lambda row: _fact(row, "advice"))[0][0]
    tools = [tool for tool, _, _ in _ranked(rows, sessions, lambda row: _fact(row, "tool"))[:3]]
    return constraints.word(error, advice, sorted(tools))


def _check(rows: Rows, sessions: Sessions) -> tuple[str, Rows]:
    """The command that most sessions used for the purpose, and the rows behind it."""
    ranked = _ranked(rows, sessions, lambda row: _fact(row, "core"))
    runners = [_trusted(group, sessions) for _, _, group in ranked]
    best, *others = [group for group in runners if not any(r.held for r in group)] or runners[:1]
    command, narrow = _forms(best, sessions)
    other = ""
    if others and _common(others[0], best, sessions):
        other = _forms(others[0], sessions)[0]
        best = [*best, *others[0]]
    purpose, variant = _fact(rows[0], "purpose"), _fact(rows[0], "variant")
    return checks.word(purpose, variant, command, narrow, other), best


def _common(some: Rows, among: Rows, sessions: Sessions) -> bool:
    """Whether the rows come from several sessions, and from at least a quarter as many."""
    return len(origins(some, sessions)) >= max(2, len(origins(among, sessions)) / 4)


def _forms(rows: Rows, sessions: Sessions) -> tuple[str, str]:
    """A runner's usual form, and its form for one test. Arguments stay only if they recur."""
    whole = [row for row in rows if "<name>" not in _fact(row, "general")] or rows
    usual, _, same = _ranked(whole, sessions, lambda row: _fact(row, "exact"))[0]
    if not _common(same, whole, sessions):
        usual = _ranked(whole, sessions, lambda row: _fact(row, "general"))[0][0]
    forms = _ranked(rows, sessions, lambda row: _fact(row, "general"))
    narrow = (form for form, count, _ in forms if "<name>" in form and count > 1 and form != usual)
    return usual, next(narrow, "")
