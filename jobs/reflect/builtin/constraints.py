"""Errors that state their own rule."""

import re
from collections.abc import Iterator

from ....playbook.evidence import Evidence
from ....playbook.hold import hold_reason
from ....playbook.signature import BLANK, NAME, QUOTED, mask, plain, signature
from ....playbook.trace import Kind
from .failure import EXCEPTION, Failure
from .limits import advises, overreach
from .run import Act, Run

_STATES_RULE = re.compile(
    r"\b(?:must|should (?:be|have|start|end|match|contain)|is missing an?"
    r"|mutually exclusive"
    r"|may not|requires?|required|only|at (?:most|least)|exceeds?|expected"
    r"|too (?:long|large|big|many|short|small)|not enough|insufficient|unexpected (?:param|field"
    r"|key)|(?:cannot|can't|can not) (?:be|have|contain|exceed|use|\w+ (?:\S+ ){1,4}(?:that|with"
    r"|while|before|after|without|unless|until))|not (?:allowed|permitted|supported|accepted)"
    r"|non-\w+|(?:does not|doesn't) (?:add up|declare|support|accept|allow)|has not been \w+ yet"
    r"|(?:please|make sure|to \w+ \w+ \w+,) \w+|[.;,] use \S+|^blocked: )",
    re.IGNORECASE,
)
_FIRM = re.compile(r"\b(?:must|requires?|required|only|please)\b", re.IGNORECASE)
_ABSENT = re.compile(r"not found|not exist|not available|no such", re.IGNORECASE)
_OF_THE_MOMENT = re.compile(
    r"(?!.*\b(?:must|cannot)\b).*(?:\b(?:already|left|remaining|in stock|not visible)\b)", re.I
)
_STALE_EDIT = re.compile(
    r"(?:string|text) to replace (?:was )?not found|failed to find (?:expected lines|context)"
    r"|could not find (?:the string to replace|the exact text|oldstring)|did not appear verbatim",
    re.IGNORECASE,
)
_BLOCKED_WAIT = re.compile(r"blocked: (?:\w+ )?sleep\b", re.IGNORECASE)
_NO_SLEEP = (
    "Do not wait with `sleep`: the harness blocks the call. "
    "Run the slow command in the background, and go on when it reports."
)
_SHORTAGE = re.compile(
    r"(?:not enough|insufficient) ((?:(?!on\b|in\b|for\b|to\b)[a-z]+\b ?){1,3})"
    r"|^([a-z ]{3,40}) (?:is|are) (?:not enough|insufficient)",
    re.IGNORECASE,
)
_LACK = re.compile(
    r"(?:[Tt]he )?(?P<subject>[\w …]{3,40}) (?:does not|doesn't) (?P<verb>add"
    r"|declare)(?P<rest>[^,:]*)"
)
_NAMES_A_PROGRAM = re.compile(r"\b(?:use|using|via|through) (?!-|an? |the |one )\S", re.IGNORECASE)
_SENTENCE = re.compile(r"(?<=[^\s.]{2}[.!;])(?<!e\.g\.)(?<!i\.e\.) +|(?<= …[.!;]) +")
_OWN_PROGRAM = re.compile(r"\S*/|(?:cargo|go|dotnet) run |curl |\S+ \S+\.(?:py|js|ts|rb)\b")
_MAX_WORDS = 30


def constraints(run: Run, explained: set[int]) -> Iterator[Evidence]:
    """Rules stated by failed calls. The results in `explained` also have a fix or a set-up step."""
    for act in run.acts:
        failure = act.failure
        if not act.failed or failure is None:
            continue
        if stale := next(filter(_STALE_EDIT.search, failure.lines[:2]), ""):
            yield _stale_edit(run, act, Failure(stale))
        elif act.call.shell and _BLOCKED_WAIT.match(plain(act.result.text).lstrip()):
            yield run.row("blocked wait", [], [act.call, act.result], _NO_SLEEP, doubtful="yes")
        elif (line := _rule(act, failure)) and not _probed(run, act, line):
            yield _constraint(run, act, line, cured=act.result.seq in explained)


def refusals(run: Run) -> Iterator[Evidence]:
    """Rules of the harness, which it states when it refuses a reply."""
    for event in run.trace.events:
        if event.kind is Kind.REFUSAL:
            line = plain(event.text).strip().partition("\n")[0][:300]
            if _STATES_RULE.search(line):
                rule = re.split(r"[,.] (?:but )?(?:found|got)\b|\. ", line, flags=re.IGNORECASE)[0]
                rule = re.sub(r"(?i)^please ", "", mask(rule)).rstrip(".:")
                content = f"{_capital(rule)}; otherwise your reply is refused and nothing runs."
                yield run.row("refusal", [rule.lower()], [event], content, held=overreach(line))


def _rule(act: Act, failure: Failure) -> str:
    """The line that states a rule, if the failure is of a kind that can."""
    if failure.transient or failure.report or failure.of_work or failure.unrunnable:
        return ""
    if not act.call.shell:
        return next((line for line in failure.lines[:2] if _states_rule(line)), "")
    alone = len(act.result.text.strip().splitlines()) <= 3
    if act.doing and (failure.labelled or alone) and _states_rule(failure.line):
        return failure.line
    return ""


def _probed(run: Run, act: Act, line: str) -> bool:
    """Whether the agent fed the project's own program bad input, and never needed it to work."""
    program = act.doing[-1] if act.doing else None
    if program is None or EXCEPTION.match(line) or not _OWN_PROGRAM.match(program.text):
        return False
    retries = (later for later in run.acts if later.call.seq > act.call.seq and later.succeeded)
    return not any(c.words[0] == program.words[0] for later in retries for c in later.commands)


def _states_rule(line: str) -> bool:
    """Whether the line has a rule, or advice. That a record is absent is a fact about one task."""
    first, *rest = _SENTENCE.split(line)
    if _OF_THE_MOMENT.match(first):
        return False
    if _ABSENT.search(first):
        return bool(_STATES_RULE.search(first))
    ordered = _STATES_RULE.search(line) and hold_reason(line)  # kept, for the owner to see
    return bool(_STATES_RULE.search(first) or ordered) or any(map(advises, rest))


def _constraint(run: Run, act: Act, line: str, *, cured: bool) -> Evidence:
    raised = act.call.shell and EXCEPTION.match(line)
    tool = "" if raised else act.doing[-1].name if act.call.shell else act.call.tool
    message = re.sub(rf"^{EXCEPTION.pattern}", "", line)
    # A value that the call itself supplied is no part of the rule.
    echoed = [
        quoted
        for quoted in QUOTED.findall(message)
        if re.search(rf'[:\[,] ?"{re.escape(quoted[1:-1])}"(?! ?:)', act.call.text)
    ]
    for quoted in echoed:
        message = message.replace(quoted, BLANK)
    first, *rest = _SENTENCE.split(mask(message).replace('"', "'"))
    advice = [s for s in rest if advises(s)][:2]
    wordy = len(NAME.sub("", mask(message)).split()) >= 10
    trigger = signature(line, names=not (wordy or echoed))
    held = hold_reason(line) or overreach(first)
    if act.call.shell and _NAMES_A_PROGRAM.search(" ".join([first, *advice])):
        held = held or "it brings in a command to run"
    if len(first.split()) > _MAX_WORDS:
        held = held or "it is too long to be only a limit on the failing call"
    error = re.sub(r",? \(?(?:but )?(?:got|received|found):? \S+$", "", first.rstrip(".!;"))
    key = signature(message, names=not wordy)
    # An exception is most often the bug being worked on, until another task meets it too.
    firm = _FIRM if act.call.shell else _STATES_RULE
    doubtful = not advice and (raised or not firm.search(first))
    return run.row(
        "constraint",
        [key, tool if len(key.split()) < 5 else ""],
        [act.call, act.result],
        word(message.rstrip("."), "", [tool]) if held else word(error, " ".join(advice), [tool]),
        triggers=[trigger] if trigger else [],
        held=held,
        error=error,
        advice=" ".join(advice),
        tool="" if "/" in tool else tool,
        cured="yes" if cured else "",
        doubtful="yes" if doubtful else "",
    )


def word(error: str, advice: str, tools: list[str]) -> str:
    """A stated rule as advice."""
    names = " or ".join(f"`{tool}`" for tool in tools if tool and "/" not in tool)
    calling = f"calling {names}" if names else "running code"
    if re.match(r"(?i)expected|allowed|valid|supported|must|only", advice):
        return f'When {calling}, keep to this rule: "{error}. {advice.rstrip(".;")}".'
    if advice:
        advice = re.sub(r"(?i)\bplease |^you must (?:either )?", "", advice).rstrip(".;")
        avoid = f"To keep {names} from failing with" if names else "To avoid the error"
        return f'{avoid} "{error}": {advice[0].lower()}{advice[1:]}.'
    if shortage := _SHORTAGE.search(error):
        enough = (shortage[1] or shortage[2]).strip().lower()
        return f'Before {calling}, check for enough {enough}, or it fails with "{error}".'
    if re.search(r"\b(?:must|should|cannot|can't|only|require[sd]?|allowed|at most)\b", error):
        return f'When {calling}, keep to this rule: "{error}".'
    if lack := _LACK.match(error):
        # "doesn't declare X and isn't in Y" turns into "declares X or is in Y".
        rest = re.sub(r" and (?:is not|isn't) ", " or is ", lack["rest"])
        subject = lack["subject"].removesuffix(f" {BLANK}").lower()
        wanted = f"Before {calling}, make sure that the {subject} {lack['verb']}s{rest}"
        return f'{wanted}, or it fails with "{error}".' if names else f"{wanted}."
    return f'When {calling}, avoid the cause of this error: "{error}".'


def _stale_edit(run: Run, act: Act, failure: Failure) -> Evidence:
    """Every editing tool has this rule, and none spells it out."""
    tool = act.commands[0].words[0] if act.commands else act.call.tool
    content = (
        f"`{tool}` needs the old text exactly as it is in the file now, whitespace included: "
        "read those lines again first if an edit or a formatter may have changed them."
    )
    events = [act.call, act.result]
    return run.row("stale edit", [tool], events, content, triggers=failure.triggers)


def _capital(text: str) -> str:
    return text[:1].upper() + text[1:] if re.match(r"[a-z]+ ", text) else text
