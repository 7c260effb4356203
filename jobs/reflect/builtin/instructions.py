"""The owner's lasting instructions, in their own words."""

import re
from collections.abc import Iterator

from ....playbook.bullet import Section
from ....playbook.evidence import Evidence
from ....playbook.hold import danger
from ....playbook.trace import Kind
from .run import Run

_PASTED = re.compile(
    r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*|<(\w[\w-]*)>.*?</\1>|\"[^\"\n]{40,}\"|“[^”]{40,}”"
    r"|\b(?:says?|said|wrote|reads|page|logs?|errors?|output|ticket|issue|comments?|e-?mail|message"
    r"|review|readme|docs?|text|following|plan|spec|requirements|prompt)\b[^\n:.]{0,30}:\s.*"
    r"|(?<!remember )\bthis:\s.*",
    re.DOTALL | re.MULTILINE | re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s+|\n| [-–—] ")  # noqa: RUF001
_OPENER = re.compile(
    r"^(?:[-*•]\s+|\d+[.)]\s+|(?:no|nope|stop(?! \w+ing\b)|wait|ok(?:ay)?|also|and|but|so|btw"
    r"|oh|hey|thanks|please|again|you forgot|important|note|fyi|one more thing|by the way)"
    r"\b[\s,:;!.]+)+",
    re.IGNORECASE,
)
_SCOPE = (
    r"(?:from now on|going forward|in (?:the )?future|as a rule|for future reference"
    r"|(?:in|for) this (?:repo|repository|project|codebase))"
)
_WHEN = (
    r"(?:(?:when(?:ever)?|before|after) (?:you |\w+ing\b)[^,]{0,60},? |(?:for|in) [^,]{1,30}, )?"
)
_DO = (
    r"(?:use|run|write|keep|put|add|prefer|avoid|make|ask|check|commit|name|format|follow|update"
    r"|include|create|call|push|edit|touch|install|do not|don't|stop|always|never|no)\b"
)
_LASTING = re.compile(
    rf"{_WHEN}(?:(?:you (?:should|must)|we(?: should| must)?|i want you to|make sure (?:to|you)"
    r"|remember to|please) )?(?:always|never|(?:don't|do not) ever) "
    r"(?!(?:mind|been|seen|the|an?|had|got|get|see|knew|thought|heard|said|did|was|happy|glad|good"
    r"|nice|better|once|again|so|too|that|this|it|on|in|at)\b|(?!embed|focus"
    r"|alias)\w+(?:[^s]s|[^e]ed)\b|(?:return|throw|raise|exit|display|show|render|fail)\b)"
    rf"|{_SCOPE}[,:]? (?:please |we |you (?:should|must) |i want you to )?(?:{_DO}|.*\b(?:must"
    rf"|should)\b)|(?:we )?{_DO}.* {_SCOPE}\b|(?:remember|rule): "
    r"|remember that .*\b(?:is|are|must|should|uses?|needs?|runs?|ha(?:s|ve)|always|never|only)\b"
    rf"|{_DO}[^,;]*[,;] never \S|(?:don't|do not) [^,;]*, ever\W*$"
    r"|(?:from now on|going forward),? (?!(?:i|it|the|this|that|we|there|they)\b)\w"
    rf"|next time,? (?:please )?{_DO}|(?:whenever|(?:every|each|any) time) you (?!can|get|have"
    rf"|want|like|are)[^,]{{3,60}}, (?!(?:the|an?|it|i|my|there|nothing|everything)\b)"
    rf"|{_DO}.* (?:before|after) (?:every|each) (?:commit|push|change)"
    # A habit, as in "stop adding comments". "Stop using the cache" is about the task in hand.
    r"|(?:stop|quit) (?:add|us|writ|putt|ask|creat|committ|push|leav|includ|mock|apologi[sz])ing "
    r"(?!(?:the|this|that|these|those|it|them|my|more)\b|.*\w\.[a-z])"
    r"|(?:we|this (?:repo|project)) (?:only )?uses? \S+(?: here)?,? (?:not|never|instead of) \S",
    re.IGNORECASE,
)
_AFTERTHOUGHT = re.compile(
    r"(?!.*\b(?:if|when|unless|let's|for now)\b.*(?:always|never)).{3,120}?[,;:] (?:and |so "
    rf"|please )*((?:always|never) {_DO}.*|{_SCOPE}.*)",
    re.IGNORECASE,
)
_EVERYWHERE = re.compile(
    r"(?:let's )?make sure (?:we|you)(?: use|'re using| are using) (.{3,60} (?:everywhere"
    r"|throughout))",
    re.IGNORECASE,
)
_PREFERENCE = re.compile(
    r"(?:use|prefer) .{1,40}(?:,? not|instead of|rather than| over) \S|(?:don't|do not) use \S"
    r"|i prefer (?!the |this |that |it )\S",
    re.IGNORECASE,
)
_REMINDS = re.compile(r"\b(?:told you|keep telling you|how many times)\b", re.IGNORECASE)
_COMMISSIONS = re.compile(r"(?:add|implement|write|create|build) an? ", re.IGNORECASE)
_ERRAND = re.compile(
    r"(?!.*\b(?:always|never|must|should|before|after|with|from now|going forward|future)\b)"
    r"(?:(?:in|for) this \w+,? )?(?:add|create|update|make|write|check|run|edit|install|format"
    r"|commit|push|put) (?:the|an?|all|some|\S+ (?:in|for) this) ",
    re.IGNORECASE,
)
"""A task that says where: "update the README in this repo"."""
_MOMENTARY = re.compile(
    r"\?|\b(?:for now|right now|this time|today|just this|let's|this (?:one|pr|task|file"
    r"|function|test|method|branch|change|session|case|bug|endpoint|script))\b|\[REDACTED"
    r"|\b(?:yet|until i)\b|\bthere\W*$"
    r"|future,? we (?:should|could|might)|^(?:don't|do not) use an? .* here\W*$"
    r"|\b(?:do|use|run|touch|say) (?:that|this|it|them|those)(?: again)?\W*$",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:never|not|don't|avoid)\b.*", re.IGNORECASE)
_HOME = re.compile(r"/(?:Users|home)/[^/\s]+")
_MAX_RULE = 300
_MAX_TYPED = 2500
"""A longer message was pasted, not typed."""


def typed(message: str) -> str:
    """A message without what looks pasted into it."""
    return _PASTED.sub("\n", message.replace("’", "'"))  # noqa: RUF001


def instructions(run: Run) -> Iterator[Evidence]:
    """A row for each rule that the owner states. A bare preference must come twice."""
    session = run.trace.session
    for event in run.trace.events if session.owner else ():
        if event.kind is not Kind.USER or len(event.text) > _MAX_TYPED:
            continue
        message, specifying = typed(event.text), False
        for said in _SENTENCE.split(message):
            if len(said) > _MAX_RULE:
                continue
            sentence = _OPENER.sub("", " ".join(said.replace("**", "").split()))
            if everywhere := _EVERYWHERE.match(sentence):
                sentence = f"Always use {everywhere[1]}"
            if not _LASTING.match(sentence) and (tail := _AFTERTHOUGHT.match(sentence)):
                sentence = tail[1]
            reminded = _REMINDS.search(message) and re.match(r"(?i)don't |do not |use ", sentence)
            lasting = (_LASTING.match(sentence) or reminded) and not _ERRAND.match(sentence)
            # After "add a cache", "always evict the oldest entry" is said of the cache.
            if specifying and re.match(rf"(?i)(?:always|never) (?!{_DO})", sentence):
                continue
            specifying = specifying or bool(_COMMISSIONS.match(sentence))
            if not (lasting or _PREFERENCE.match(sentence)) or _MOMENTARY.search(sentence):
                continue
            if len(sentence.split()) < 3 or sentence.endswith(":"):
                continue
            rule = _tidy(sentence, session.folder)
            yield run.row(
                "instruction",
                [w for w in re.findall(r"\w+", rule.lower()) if w not in ("always", "please")],
                [event],
                rule,
                section=Section.INSTRUCTIONS,
                quote=said.strip(),
                held=_held(run, sentence, event.seq),
                lasting="yes" if lasting else "",
                doubtful="" if lasting else "yes",
            )


def _tidy(sentence: str, folder: str) -> str:
    rule = re.sub(
        r"(?i)^(?:from now on|going forward|next time|remember(?: that)?(?! to))[,:]? (?:please )?",
        "",
        sentence,
    )
    rule = re.sub(r"(?i),? (?:please|thanks)$", "", rule.rstrip(".! "))
    rule = _HOME.sub("~", rule.replace(folder.rstrip("/") + "/", "") if len(folder) > 1 else rule)
    return f"{rule[0].upper()}{rule[1:]}."


def _held(run: Run, sentence: str, seq: int) -> str:
    """Owners paste things, so their words are held where they repeat a tool's or fetch and run."""
    words = sentence.rstrip(".! ")
    if any(act.result.seq < seq and words in act.result.text for act in run.acts):
        return "it repeats text that a tool supplied"
    asked = _FORBIDS.sub("", sentence)
    return danger(asked) if re.search(r"\b(?:curl|wget)\b.*://|\| ?(?:ba|z)?sh\b", asked) else ""
