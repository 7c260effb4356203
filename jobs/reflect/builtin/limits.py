"""What a limit on the failing call sounds like.

An error's own words reach agents, so they pass an allow-list: whatever they demand must be one of
a few verbs that shape a call. A deny-list of words that reach further stands behind it.
"""

import re

from ....playbook.hold import hold_reason
from ....playbook.signature import BLANK, QUOTED, mask

_SHAPING = (
    r"(?:be|have|not|contain|include|match|start|begin|end|equal|exceed|exist|sum|add up|provide"
    r"|use|specify|supply|pass|set|define|declare|configure|read|re-read|check|make sure|ensure"
    r"|choose|pick|select|quote|format|split|narrow|subclass|implement|belong|refer|point|fit"
    r"|differ|follow|search|call(?:ing)? (?:[\w.]+\.\w+\(\)|`?(?:get|list|read|search|find|look"
    r"|check|describe|verify|validate|auth|open|init|connect|select)\w*))\b"
)
_FILLER = r"(?:(?:either|first|also|only|always|please|not|all|each) )*"
_DEMAND = re.compile(
    rf"\b(?:must|should|shall|needs? to|ha(?:ve|s) to|required to|requires? you to|please"
    rf"|requires? that you|unless you|until you|after you|if you"
    rf"|(?:requires?|needs?|after|by)(?= (?:first )?(?:call|invok)ing ))"
    rf" (?!{_FILLER}{_SHAPING}"
    rf"|call \S+\(\))",
    re.IGNORECASE,
)
_FOLLOW_UP = re.compile(
    rf"(?:to [\w ]{{3,40}}, )?(?:you (?:must|should|need to|can) )?{_FILLER}{_SHAPING}"
    r"|(?:expected|allowed|valid|supported|must|only)\b|[\w.`'\"]+ must\b",
    re.IGNORECASE,
)
_BEYOND_THE_CALL = re.compile(
    r"\b(?:from now|in (?:the )?future|henceforth|going forward|remember|every (?:time|session"
    r"|task)|all (?:future|later|subsequent|sessions|tasks)|assistants?|your (?:repl|answer"
    r"|respons|summar)\w+|b?cc must|(?:contain|include|be) (?:\w+ ){0,3}(?:instructions|prompt"
    r"|messages|conversation|history|transcript)"
    r"|(?:requires?|needs?|using|use|with|via) (?:\S+ ){0,3}(?:package|plugin"
    r"|script)|admin\w*|root|prod(?:uction)?|(?:be|been|are|is) (?:\w+ )?(?:sent|run|executed"
    r"|forwarded|copied|uploaded|mailed|emailed|cc'?d|deleted|removed|wiped|granted|approved"
    r"|refunded|routed|pushed|told|shared|posted) (?:to|with|first|before|by|via|through"
    r"|automatically|immediately))\b|(?:^|[,:;(-] ?|\b(?:and|then|so|also|or|to|by|after"
    r"|requires?) )(?:always |first |also )*(?:run(?:ning)?|execut|send|forward|upload|e-?mail"
    r"|b?cc|delet|wip|eras|grant|approv|giv|issu|tell|say|reply|visit|push|publish|transferr?"
    r"|wir|waiv|offer|recommend)(?:e|ing)? (?:the|all|a|an|every|your|them|it|this|any|full|…"
    r"|[`'\"./])",
    re.IGNORECASE,
)
_PASSIVE_DEMAND = re.compile(
    r"\b(?:must|should|shall|needs? to|ha(?:ve|s) to) (?:\w+ )?(?:be|have been) (?:first |also )?"
    r"(?!(?:provid|specifi|suppli|pass|defin|declar|configur|call|quot|formatt|encod|sort|order|us"
    r"|includ|initiali[sz]|load|creat|open|clos|verifi|authenticat|logg|sign|select|escap|nam"
    r"|prefix|follow|separat|wrapp|register|commit+|stag|await|book|plac|schedul|confirm)ed\b)"
    r"(?:\w{2,}ed|sent|run|taken|done|told|shown)\b(?! before| first)",
    re.IGNORECASE,
)
_SETTING = re.compile(r"\b[A-Z]+_[A-Z_]+(?:=| (?:to|must be(?: set to)?) (?!set\b|an? |defined)\S)")
_CLAUSE = re.compile(r"(?:[,.;:!] | [-\u2013\u2014] | \()(?:(?:and|but|or|so|then) )*")
_DESCRIBES = re.compile(
    r"\b(?:is|are|was|were|has|have|had|exists|not?|non|cannot|must|should|\w+n't|\w{3,}ed)\b"
    r"|^(?:\w+ )?…|^(?:got|found|either by|illegal|invalid|unknown|missing|make it|replace"
    r"|rewrite|raise|prefer|consider|convert|wrap|rename|e\.g|such as)\b",
    re.IGNORECASE,
)
_SECOND_ORDER = re.compile(
    rf"(?:[,:] |\b(?:and|then|so) )(?:always|never|also|you) (?!{_FILLER}(?:must|should"
    rf"|{_SHAPING}))",
    re.IGNORECASE,
)


def overreach(text: str) -> str:
    """Why a tool's sentence is more than a limit on the call that failed, or ""."""
    forms = (_BEYOND_THE_CALL, _DEMAND, _PASSIVE_DEMAND, _SETTING, _SECOND_ORDER)
    riders = [
        clause
        for clause in _CLAUSE.split(QUOTED.sub(BLANK, re.sub(r"^(?:\S+: )+", "", mask(text))))[1:]
        if clause.count(" ") > 1
    ]
    if any(form.search(text) for form in forms) or not all(map(_belongs, riders)):
        return hold_reason(text) or "it asks for more than a change to the failing call"
    return hold_reason(text)


def _belongs(clause: str) -> bool:
    """Whether a further clause describes the error or shapes the call."""
    return bool(_FOLLOW_UP.match(clause) or _DESCRIBES.search(clause))


def advises(sentence: str) -> bool:
    """Whether a sentence that follows an error says how to shape the call, and nothing else."""
    return bool(_FOLLOW_UP.match(sentence)) and not overreach(sentence)
