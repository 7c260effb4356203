"""Finding what the owner tells the agent to do, in whole sentences."""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from ....playbook.bullet import Author, Section
from ....playbook.clip import clip
from ....playbook.evidence import Evidence, lesson_key
from ....playbook.trace import Ending, Kind, Trace
from ....playbook.words import FILLER, SMALL_TALK, terms

_MAX_RULE = 300
_MAX_TYPED = 1500  # A longer message is a plan, a template or a paste.
_GAP = "\0"  # Stands where something was pasted.

pattern = partial(re.compile, flags=re.IGNORECASE | re.DOTALL | re.MULTILINE)

# What an agent does. "Always return a list" and "always crashes" are said of the program.
_VERB = (
    r"(?:activate|add|amend|annotate|answer|ask|avoid|branch|build|bump|catch|change|check"
    r"|clean|commit|confirm|create|delete|deploy|disable|document|edit|embed|escape|explain"
    r"|expose|fix|follow|force|format|generate|hard-code|hardcode|import|include|indent|install"
    r"|keep|leave|lint|log|make|mark|merge|mock|modify|name|open|pass|pin|prefer|prefix|publish"
    r"|pull|push|put|read|rebase|regenerate|release|remove|rename|reply|respond|review|run|sign"
    r"|skip|sort|squash|start|store|tag|test|touch|update|use|validate|verify|work|wrap|write)\b"
)
_LATER = r"(?:from now on|going forward|as a rule|in (?:the )?future)\b"
_HERE = r"this (?:repo|repository|project|codebase)\b"
_ALWAYS = r"(?:always|never|(?:don'?t|do not) ever)\b"
_ORDER = rf"(?:please )?(?:{_ALWAYS} |don'?t |do not |only )?{_VERB}"
# How a lasting order begins.
PLAIN = pattern(
    rf"(?:(?:when(?:ever)?|before|after|(?:for|in)(?! the)) [^,]{{1,60}}, |{_LATER},? )?"
    r"(?:you (?:should|must) |make sure (?:to|you) |remember to |we (?=always use ))?"
    rf"{_ALWAYS} {_VERB}|{_LATER},? {_ORDER}"
    rf"|(?:whenever|every time) you (?!can|get|have|want|like|are)[^,]{{3,60}}, {_ORDER}"
    rf"|(?:in|for) {_HERE},? (?:we )?(?:use|prefer|don'?t|do not|{_ALWAYS}) "
    rf"|(?:use|prefer|don'?t|do not) .* in {_HERE}|{_ORDER}.*(?:from now on|[,;] never )"
)
# Signs that a sentence is meant to outlast its task.
LASTING = pattern(
    rf"(?:^|[,;:] |\b(?:should|must|to|and|but|please) ){_ALWAYS} (?!seen|the|\w+(?:ed|[^s]s)\b)"
    r"|^(?:use|prefer) \S+ (?:not|instead of|rather than|over) \S+$|^don'?t use \S+(?:,|$)"
    rf"|\b(?:(?:we|you) {_ALWAYS} {_VERB}|{_LATER}|(?:not|no|don'?t) .* ever|next time|keep in mind"
    r"|(?:every|each) (?:commit|push|PR)|^stop \w+ing(?= (?!th\w+\b|it\b|my\b))|switched to"
    rf"|(?<!i )(?<!to )remember (?:that|to)|we only|i prefer|(?:^we|{_HERE}) uses?"
    r"|(?:use|need to|have to) .*any ?more|no longer (?:use|need to|have to)"
    r"|(?:in|to|update|your) @?(?:(?:claude|agents|gemini)\W?md|your memory)"
    r"|immer|niemals|siempre|nunca|sempre|toujours|jamais|всегда|никогда)\b|总是|永远|必ず|항상"
)
# Signs that the agent did, or was about to do, what the owner does not want.
OBJECTS = pattern(
    r"(?:^|[,;] |\b(?:we|you|please|and|but|so) )(?:don'?t|do not|must not|should not|avoid) "
    r"(?!need|have|know|think)|\b(?:i (?:don'?t|do not) want to|better not|you (?:missed|forgot))\b"
    r"|[,.] not |^no (?!need|longer|further)\w|^stop \w+ing"
)
# Signs that an order says how to work, and not only what to do next.
INSISTS = pattern(
    r"\b(?:must|should|make sure|ensure|instead of|rather than|(?:we|you) (?:have|need) to|before"
    r"|after|when|until|without|no need|don'?t need|you (?:did|have) ?n[o']?t)\b|^(?:use|prefer) "
)
# Words that mean nothing outside their conversation.
POINTS = pattern(
    rf"\b(?:(?!{_HERE})this|these(?![^.]*:)|those|there|above|i just)\b"
    r"|\bthe (?:second|other|same|\w+ ones?)\b|\A(?:\S+ ){1,3}(?:it|them|that)\b|\bthat\W*\Z"
)
TAKES_BACK = pattern(
    r"(?:(?:ignore|scratch|forget|disregard) (?:(?:that|this|it)(?! \w)|what i|my (?:last|prev\w+))"
    r"|disregard(?! \w)|never ?mind|kidding|take (?:that|it) back|n[o']t (?:meant )?for you"
    r"|wrong (?:window|chat|session|terminal|tab|repo|project)|^jk"
    r"|(?:meant|was) for (?:another|a different))\b"
)
REMINDS = pattern(r"\b(?:(?:told|telling) you|how many times|you forgot)\b")
REVOKES = pattern(r"\b(?:forget|drop|ignore|scrap) (?:the|my) rule\b")
_MARK = pattern(
    r"(?:remember(?: this)?|rule(?=: (?:always|never|use|don))|merke(?: dir)?|recuerda"
    r"|lembre(?:-se)?|retiens|ricorda|запомни|记住|覚えて|기억해) ?[:\uff1a]\s*"
)
_MOMENTARY = pattern(
    r"\[REDACTED|\b(?:(?:for|right) now|today|tonight|tomorrow|yet(?=\W*\Z)|until (?:i|the))\b"
    r"|\b(?:\d+ ?[ap]m|for a (?:sec|second|moment|minute|bit|while)"
    rf"|(?:for|in|on|during) (?!{_HERE})this \w+|this (?:time|once|one|week|sprint))\b"
)
# An order that may be reported speech, a joke, or a demand on the program and not on the agent.
_UNSURE = pattern(
    r"\b(?:(?:he|she|they) (?:told|said|says?)|(?<!it )(?:is|was) (?:the|an?|what)|lol|here|until"
    r"|when (?:the|an?|i|users?)|(?:before|after) the|according to)\b|\?"
)
_REQUESTS = pattern(rf"(?:^|, |\b(?:and|then|let'?s|you|we|to) ){_ORDER}")
_POLITE = pattern(r"^(?:can|could) (?:you|we)|n'?t (?:your?|we)\b")
_OPENER = pattern(
    r"\A(?:[-*•]\s+|\d+[.)]\s+|(?:(?:no|stop|wait|note|important|again)(?= ?[,:;!.-]| always"
    r"| never| use)|nope|yes|yeah|ok(?:ay)?|also|and|but|so|btw|oh|hey|hm+|thanks|please|actually"
    r"|fyi|one more thing|by the way)(?![\w'-])[\s,:;!.-]+)+"
)
_HARNESS = pattern(r"^<(\w+[_-][\w-]+)>.*?</\1>")
_PASTED = pattern(
    r"```.*?(?:```|\Z)|^[ \t]*>[^\n]*|<(\w[\w-]*)>.*?</\1>|\"[^\"\n]{40,}\"|“[^”]{40,}”"
    r"|\b(?:says?|said|wrote|reads|page|logs?|errors?|output|ticket|issue|comments?|e-?mail|message"
    r"|review|readme|docs?|text|following|plan|spec|requirements|prompt)\b[^\n:.]{0,30}:\s.*"
    r"|(?<!remember )\bthis:\s.*"
)
# Code, an abbreviation, a list, an exception and a wrapped line do not end a sentence.
_SENTENCE = pattern(
    r"(?=\S)(?:^\d+\. |```.*?```|`[^`\n]*`|\b(?:e\.g|i\.e|vs|etc|approx|incl|cf)\.|(?<= )\."
    r"|:(?:\n+ *(?:[-*•]|\d+[.)]) [^\n]*)+|:\n+(?=[`\0])|[.!?]+(?![\s.!?]|\Z)|[^.!?\n]"
    r"|[.!\n]\W{0,6}(?=(?:except|unless|only (?:if|when)|otherwise|but)\b)"
    rf"|\n(?= *(?-i:[a-z`(]))(?! *(?:{_ALWAYS}|{_ORDER})))+[.!?]*"
)
# What may stand before and after an order that is a rule by itself.
_BEFORE = pattern(
    r"(?:you (?!are|will)\w+|i(?:'ve)? (?:told you|changed my mind)|that(?: broke|(?:'s| is) wrong)"
    rf"|don'?t use|we(?:'ve| have)? (?:switched|moved)|{TAKES_BACK.pattern}|{REVOKES.pattern})"
    r"\b[^\0:]*\Z"
)
_AFTER = pattern(
    rf"(?:(?:now |then )?{_ORDER}(?!.*\b(?:it|that|this)\b)"
    r"|(?:it|they)(?:'s| is| are)? (?!is|was)\w+(?:s|ed)\b)[^?\0]*\Z"
)


def typed(message: str, gap: str = "\n") -> str:
    """A message without what looks pasted into it."""
    return _PASTED.sub(gap, message.replace("\u2019", "'"))


def observe(trace: Trace) -> Iterator[Evidence]:
    """A row for each sentence of the owner's that is, or with others may show, a lasting rule."""
    session = trace.session
    outputs: deque[str] = deque(maxlen=50)
    stopped = ruled = False
    for event in trace.events if session.owner else ():
        if event.kind is Kind.RESULT:
            outputs.append(event.text)
            stopped = event.ending in (Ending.DECLINED, Ending.CANCELLED)
        if event.kind is not Kind.USER:
            continue
        message = _HARNESS.sub("", event.text.replace("\u2019", "'")).strip()
        reacts = bool(outputs or REMINDS.search(message))
        can_take_back, ruled = ruled, False
        for said, standing in _sentences(message):
            lasting = standing or PLAIN.match(said) or LASTING.search(said) or REVOKES.search(said)
            if TAKES_BACK.search(said) and not standing:
                keep = can_take_back and not PLAIN.match(said)
            else:
                # An ordinary order may be a correction only once the agent has done something.
                asks = any(form.search(said) for form in (OBJECTS, INSISTS, _REQUESTS))
                keep = lasting or (len(said.split()) > 1 and (stopped or (reacts and asks)))
            if not keep:
                continue
            ruled = ruled or bool(lasting)
            content = _tidy(said, session.folder)
            yield Evidence(
                lesson=lesson_key(session.project, "instruction", *_key(content)),
                session=session.id,
                events=(event.seq,),
                author=Author.BUILTIN,
                kind="instruction",
                section=Section.INSTRUCTIONS,
                content=content,
                quote=clip(message, 600),
                # The owner may only have pasted what a tool had just shown.
                standing=standing and not any(content[1:-1] in output for output in outputs),
                at=event.at or 0.0,
            )
        stopped = False


def _sentences(message: str) -> Iterator[tuple[str, bool]]:
    """The sentences that could outlast the task, each with whether it is a rule by itself."""
    text = _OPENER.sub("", re.sub(r"(?<![\w/`])\*\*(\w[^*\n]*)\*\*", r"\1", message))
    marked = _MARK.match(text)
    if len(text) > _MAX_RULE or not (marked or PLAIN.match(text)):
        text = typed(text, _GAP)
    if len(text) > _MAX_TYPED:
        return
    text = re.sub(rf"(?i)({TAKES_BACK.pattern}), ", r"\1. ", text)
    found = [text] if marked and len(text) <= _MAX_RULE else _SENTENCE.findall(text)
    found = [_OPENER.sub("", f"{said} ").strip() for said in found]
    found = [said for said in found if not _chatter(said)]
    alone = _stand_alone(found)
    for said, after in pairwise([*found, ""]):
        plain = PLAIN.match(said)
        if plain and POINTS.search(said):
            continue
        # What follows an order may narrow it, so the two stay together.
        apart = PLAIN.match(after) or _AFTER.match(after) or _GAP in after
        whole = (
            f"{said} {after}".strip()
            if plain and not apart and len(said + after) < _MAX_RULE
            else said
        )
        if len(whole) > _MAX_RULE or _GAP in whole or whole[-1] == ":" or _MOMENTARY.search(whole):
            continue
        if mark := _MARK.match(said):
            if terms(said[mark.end() :]):
                yield said, bool(marked) or alone
        elif plain:
            yield whole, alone and len(said.split()) > 2 and not _UNSURE.search(said)
        elif not said.endswith("?") or _POLITE.search(said):
            yield said, False


def _chatter(said: str) -> bool:
    return SMALL_TALK.issuperset(terms(said)) and not re.search(r"(?i)\0|\b(?:not|ever)\b", said)


def _stand_alone(sentences: list[str]) -> bool:
    """Whether nothing in a message could make its orders a quotation or the details of a task.

    A reproach may come before them, and a reason after. So may a task, if it comes after them or
    they say how far they reach.
    """
    ordered = any(
        re.search(rf"(?i)from now on|going forward|{_HERE}", s) for s in sentences if PLAIN.match(s)
    )
    for said in sentences:
        if PLAIN.match(said) or _MARK.match(said):
            ordered = True
        elif not (_BEFORE.match(said) or (ordered and _AFTER.match(said))) or _MOMENTARY.search(
            said
        ):
            return False
    return True


def _tidy(said: str, folder: str) -> str:
    """The sentence without its marker, its thanks and the paths of this machine."""
    if (mark := _MARK.match(said)) and not mark[0].lower().startswith("rule"):
        said = said[mark.end() :]
    frame = r"(?i)^(?:remember(?: that)?(?! to))[,:]? (?:please )?|,? (?:please|thanks)\W*$"
    said = re.sub(frame, "", re.sub(r"\n(?= *[a-z`(])", " ", said))
    said = said.replace(folder.rstrip("/") + "/", "") if len(folder) > 1 else said
    said = re.sub(r"/(?:Users|home)/[^/\s]+", "~", re.sub(r"(?<=\w)(?:!+|\.\.+)$", "", said))
    if re.match(f"{_VERB}|don'?t", said) or said.partition(" ")[0] in FILLER:
        said = said[0].upper() + said[1:]
    return said if said.endswith((".", "?", "\u3002")) else f"{said}."


def _key(content: str) -> list[str]:
    """The words that name a rule. Forgotten rules are known by this, so it must not change."""
    rule = re.sub(r"(?i)^(?:from now on|going forward|next time)[,:]? ", "", content)
    if not re.match(rf"(?i)(?:if|when|we|{_ORDER})", rule) and not PLAIN.match(rule):
        rule = re.sub(rf"(?i)^.*?[,;:] (?:and |so |please )*(?=(?:always|never) {_VERB})", "", rule)
    head = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s| [-\u2013\u2014] ", rule)[0]
    named = head if len(head.split()) > 2 else rule
    return [word for word in re.findall(r"\w+", named.lower()) if word not in ("always", "please")]
