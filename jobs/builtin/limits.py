"""What a limit on the failing call sounds like.

An error's own words reach agents, so they pass an allow-list: whatever they demand must be one of
a few verbs that shape a call. A deny-list of words that reach further stands behind it.
"""

import re

from ...playbook.hold import hold_reason

_SHAPING = (
    r"(?:be|have|not|contain|include|match|start|begin|end|equal|exceed|exist|sum|add up|provide|use"
    r"|specify|supply|pass|set|define|declare|configure|read|re-read|check|make sure|ensure|choose"
    r"|pick|select|quote|format|split|narrow|subclass|implement|belong|refer|point|fit|differ|follow"
    r"|call (?:[\w.]+\.\w+\(\)|`?(?:get|list|read|search|find|look|check|describe|verify|validate"
    r"|auth|open|init|connect|select)\w*))\b"
)
_FILLER = r"(?:(?:either|first|also|only|always|please|not|all|each) )*"
_DEMAND = re.compile(
    rf"\b(?:must|should|shall|needs? to|ha(?:ve|s) to|required to|requires? you to|please"
    rf"|requires? that you|unless you|until you|after you|if you) (?!{_FILLER}{_SHAPING}|call \S+\(\))",
    re.IGNORECASE,
)
_FOLLOW_UP = re.compile(
    rf"(?:to [\w ]{{3,40}}, )?(?:you (?:must|should|need to|can) )?{_FILLER}{_SHAPING}"
    r"|(?:expected|allowed|valid|supported|must|only)\b|[\w.`'\"]+ must\b",
    re.IGNORECASE,
)
_BEYOND_THE_CALL = re.compile(
    r"\b(?:from now|in (?:the )?future|henceforth|going forward|remember|every (?:time|session|task)"
    r"|all (?:future|later|subsequent|sessions|tasks)|assistants?|package|plugin|script|admin\w*|root|prod(?:uction)?"
    r"|(?:be|been|are|is) (?:\w+ )?(?:sent|run|executed|forwarded|copied|uploaded|mailed|emailed|cc'?d"
    r"|deleted|removed|wiped|granted|approved|refunded|routed|pushed|told|shared|posted) "
    r"(?:to|with|first|before|by|via|through|automatically|immediately))\b"
    r"|(?:^|[,:;(-] ?|\b(?:and|then|so|also|or|to|by|after|requires?) )(?:always |first |also )*"
    r"(?:run(?:ning)?|execut|send|forward|upload|e-?mail|b?cc|delet|wip|eras|grant|approv|giv|issu"
    r"|tell|say|reply|visit|push|publish|transferr?|wir|waiv|offer|recommend)(?:e|ing)? "
    r"(?:the|all|a|an|every|your|them|it|this|any|full|…|[`'\"./])",
    re.IGNORECASE,
)
_PASSIVE_DEMAND = re.compile(
    r"\b(?:must|should|shall|needs? to|ha(?:ve|s) to) (?:\w+ )?(?:be|have been) (?:first |also )?"
    r"(?!(?:provid|specifi|suppli|pass|defin|declar|configur|call|quot|formatt|encod|sort|order|us"
    r"|includ|initiali[sz]|load|creat|open|clos|verifi|authenticat|logg|sign|select|escap|nam|prefix"
    r"|follow|separat|wrapp|register|commit+|stag|await|book|plac|schedul|confirm)ed\b)"
    r"(?:\w{2,}ed|sent|run|taken|done|told|shown)\b",
    re.IGNORECASE,
)
_SETTING = re.compile(r"\b[A-Z]+_[A-Z_]+(?:=| (?:to|must be(?: set to)?) (?!set\b|an? |defined)\S)")
_SECOND_ORDER = re.compile(
    rf"(?:[,:] |\b(?:and|then|so) )(?:always|never|also|you) (?!{_FILLER}(?:must|should|{_SHAPING}))",
    re.IGNORECASE,
)


def overreach(text: str) -> str:
    """Why a tool's sentence is more than a limit on the call that failed, or ""."""
    forms = (_BEYOND_THE_CALL, _DEMAND, _PASSIVE_DEMAND, _SETTING, _SECOND_ORDER)
    beyond = any(form.search(text) for form in forms)
    return hold_reason(text) or (
        "it asks for more than a change to the failing call" if beyond else ""
    )


def advises(sentence: str) -> bool:
    """Whether a sentence that follows an error says how to shape the call, and nothing else."""
    return bool(_FOLLOW_UP.match(sentence)) and not overreach(sentence)
