"""Finding what the owner tells the agent to do, in whole sentences."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from msgspec.structs import replace

from ....client.chat import REMEMBER
from ....playbook.bullet import Author, Section
from ....playbook.clip import clip
from ....playbook.evidence import Evidence, lesson_key
from ....playbook.trace import Kind, Trace
from ....playbook.words import FILLER, SMALL_TALK, VAGUE, terms
from ..pasted import typed

_MAX_RULE = 300
_MAX_TYPED = 1500  # A longer message is a plan, a template or a paste.
_MAX_QUOTE = 600  # A longer message is a task's description. Only its rules are kept.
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
_EACH = r"\b(?:in|for|across) (?:all|any|every)(?: one)?(?: of)? "
ALL_MINE = rf"{_EACH}(?:my projects|(?:my |our )?repo(?:s|sitory|sitories)?|project of mine)\b"
EVERYWHERE = rf"(?:{ALL_MINE}|{_EACH}(?:our )?projects?\b)"
"""Without "my", the projects may be those of one workspace."""
_REACH = rf"(?:(?:in|for) {_HERE}|{EVERYWHERE})"
_ALWAYS = r"(?:always|never|(?:don'?t|do not) ever)\b"
_ORDER = rf"(?:please )?(?:{_ALWAYS} |don'?t |do not |only )?{_VERB}"

_MARK = pattern(REMEMBER)
# A plain lasting order. `_key` reads it too, so a new form belongs in `LASTING`.
_PLAIN = pattern(
    rf"(?:(?:when(?:ever)?|before|after|(?:for|in)(?! the)) [^,]{{1,60}}, |{_LATER},? )?"
    r"(?:you (?:should|must) |make sure (?:to|you) |remember to |we (?=always use ))?"
    rf"{_ALWAYS} {_VERB}|{_LATER},? {_ORDER}"
    rf"|(?:whenever|every time) you (?!can|get|have|want|like|are)[^,]{{3,60}}, {_ORDER}"
    rf"|{_REACH},? (?:we )?(?:use|prefer|don'?t|do not|{_ALWAYS}) "
    rf"|(?:use|prefer|don'?t|do not) .* (?:in {_HERE}|{EVERYWHERE})"
    rf"|{_ORDER}.*(?:from now on|going forward\W*\Z|[,;] never )"
    rf"|we (?:must not|(?:must|should) {_ALWAYS}) {_VERB}"
)
# Only these can be active without review.
_RULE = pattern(f"{REMEMBER}|{_PLAIN.pattern}")
REVOKES = pattern(r"\b(?:forget|drop|ignore|scrap) (?:the|my) rule\b")
# Any sign that a sentence is to outlast its task.
LASTING = pattern(
    rf"\A(?:{_RULE.pattern}|remember (?:that|to)|(?:all|every|any) (?:\S+ ){{1,4}}must)"
    rf"|(?:^|[,;:] |\b(?:should|must|and|but) ){_ALWAYS} (?!seen|the|\w+(?:ed|[^s]s)\b)"
    r"|^(?:use|prefer) \S+ (?:not|instead of|rather than|over) \S+$|^don'?t use \S+(?:,|$)"
    rf"|{REVOKES.pattern}|(?:^|, )stop \w+ing (?!th|it\b|my\b)|\b(?:(?:we|you) {_ALWAYS} {_VERB}"
    r"|from now on|going forward|as a rule|next time|keep in mind|i prefer|i told you|switched to"
    rf"|(?:not|don'?t) .* ever|(?:^we|{_HERE}) uses?|(?:in|to) @?(?:claude|agents|gemini)\W?md"
    r"|(?:use|need to|have to) .*any ?more|no longer (?:use|need to|have to)|we only|our convention"
    r"|(?<!noch )immer(?! noch)|niemals|ab sofort|siempre|nunca|sempre|a partir de a[gh]ora|jamais"
    r"|всегда|никогда)\b|总是|永远|以后|必ず|今後|항상|앞으로"
)
# The owner forbids something.
_BANS = pattern(
    r"(?:^|\bwe |please )(?:don'?t|do not|avoid|no|stop \w+ing) (?!know|think|have|need|worry)"
    r"|\bbetter not\b"
)
# The agent did, or was about to do, what the owner does not want.
OBJECTS = pattern(
    rf"{_BANS.pattern}|[,;] (?:not|don'?t|do not) "
    r"|\b(?:you (?:missed|forgot)|no need|why did(?:n'?t)? you|instead of|rather than)\b"
)
# A sentence is a request, whatever its verb or language, unless it only reports or names the task.
_REPORTS = pattern(
    r"(?!.*\b(?:please|let'?s|can you|(?:we|you) (?:should|must|need)|make sure)\b)"
    r"(?:/|.*\?\Z|(?:i|it|th(?:e|is|at|ere|ey)|we|you|my|\w{2,}ed|why|what|how|fix|implement"
    r"|(?:\S+ ){0,4}(?:is|are|was|has|does|did))(?:n'?t|'?s)?\b)"
)
# Words that mean nothing outside their conversation, or that hedge.
_POINTS = pattern(
    rf"\b(?:(?!{_HERE})this|these(?![^.]*:)|those|there(?! is| are|'s)|above|i just|line \d+)\b"
    r"|\bmaybe\b|\bthe (?:second|other|same|\w+ ones?)\b|\bthat\W*\Z"
    r"|\A(?:(?:\S+ ){1,3}(?:it|them)|(?:\S+ ){1,2}that)\b"
)
TAKES_BACK = pattern(
    r"\b(?:(?:ignore|scratch|forget|disregard) (?:(?:that|this|it)(?! \w)|what i|my (?:last|prev))"
    r"|disregard(?! \w)|never ?mind|kidding|jk\b|take (?:that|it) back|n[o']t (?:meant )?for you\b"
    r"|wrong (?:window|chat|session|terminal|tab|repo|project)\b"
    r"|(?:meant|was) for (?:another|a different))"
)
# An order that is taken back, lacks a part, or is for the moment.
_PASSING = pattern(
    rf"{TAKES_BACK.pattern}|\0|:\Z|\[REDACTED|\b(?:(?:for|right) now|today|tonight|tomorrow"
    r"|yet(?=\W*\Z)|until (?:i|the)|\d+ ?[ap]m|for a (?:sec|second|moment|minute|bit|while)"
    rf"|(?:for|in|on|during) (?!{_HERE})this \w+|this (?:time|once|one|week|sprint))\b"
)
# An order that may be vague, reported speech, a joke, or a demand on the program.
_UNSURE = pattern(
    rf"{_POINTS.pattern}|\?|\A\S+\s+\S+\Z|\b(?:(?:he|she|they) (?:told|said|says?)|according to"
    r"|(?<!it )(?:is|was) (?:the|an?|what)|when (?:the|an?|i|users?)|(?:before|after) the"
    r"|lol|here|until)\b"
)
# A reproach or a reason, which leaves the order beside it as it is.
_ASIDE = pattern(
    rf"(?!.*(?:{_PASSING.pattern}|[?:]))"
    r"(?:you (?!are|will)|i changed my mind|it (?:is )?(?!is|was)\w+(?:s|ed)\b)"
)
# A list's mark, or words that only lead up to a sentence.
_OPENER = pattern(
    r"\A(?:[-*•]\s+|\d+[.)]\s+|(?:(?:no|stop|wait|note|important|again)(?= ?[,:;!.-]| always"
    r"| never| use)|nope|yes|yeah|ok(?:ay)?|also|and|but|so|btw|oh|hey|hm+|thanks|please|actually"
    r"|fyi|one more thing|by the way)(?![\w'-])[\s,:;!.-]+)+"
)
# What a program wrote: a notice in tags, or a prompt that casts the agent in a role.
_HARNESS = pattern(r"^<(\w+[_-][\w-]+)>.*?</\1>|\A(?-i:You are) (?!not|\w+ing\b|right|wrong).*")
# Code, an abbreviation, a list, an exception and a wrapped line do not end a sentence.
_SENTENCE = pattern(
    r"(?=\S)(?:^\d+\. |```.*?```|`[^`\n]*`|\b(?:e\.g|i\.e|vs|etc|approx|incl|cf)\.|(?<= )\."
    r"|:(?:\n+ *(?:[-*•]|\d+[.)]) [^\n]*)+|:\n+(?=[`\0])|[.!?]+(?![\s.!?]|\Z)|[^.!?\n]"
    r"|[.!\n]\W{0,6}(?=(?:except|unless|only (?:if|when)|otherwise|but)\b)"
    rf"|\n(?= *(?-i:[a-z`(]))(?! *(?:{_ALWAYS}|{_ORDER})))+[.!?]*"
)
# Words that frame a rule, and say nothing of its subject.
_FRAME = """use prefer need ever anymore longer instead switched going forward future repo project
    codebase remember ensure sure dont didnt claude md rule"""
FRAME = frozenset(terms(_FRAME))
_EVERYDAY = """commit push open pull request merge git main file issue implement fail error
    well lets forgot missed"""
_ROUTINE = VAGUE | FRAME | set(terms(_EVERYDAY))


def subject(sentence: str) -> list[str]:
    """The stems that tell a request from those that any project has. Links say nothing."""
    found = terms(re.sub(r"\S*(?:://|~/|\b\d)\S*", "", sentence))
    return [term for term in found if term not in _ROUTINE and len(term) > 2]


def weight(row: Evidence) -> float:
    """How much a sentence sounds like a rule. A plain or vague request weighs 1."""
    text, answers = row.content, len(row.events) > 1
    if _POINTS.search(text.partition(". ")[0]):
        return 1
    if LASTING.search(text) or (answers and _BANS.search(text)):
        return 3
    return 2 if answers and OBJECTS.search(text) else 1


def observe(trace: Trace) -> Iterator[Evidence]:
    """A row for each sentence of the owner's that is, or with others may show, a lasting rule.

    A request cites the agent's event that it answers. "Scratch that" gives the rules of the
    message before a second time, with those words as their quote.
    """
    session, outputs, last_rules = trace.session, list[str](), list[Evidence]()
    answered: tuple[int, ...] = ()
    for event in trace.events if session.owner else ():
        if event.kind is Kind.RESULT:
            outputs.append(event.text)
        if event.kind in (Kind.CALL, Kind.AGENT):
            answered = (event.seq,)
        if event.kind is not Kind.USER:
            continue
        message = _HARNESS.sub("", event.text.replace("\u2019", "'")).strip()
        if regret := TAKES_BACK.search(typed(message)):
            for row in last_rules:
                yield replace(row, events=(*row.events, event.seq), quote=regret[0])
        last_rules.clear()
        for said, standing in _sentences(message):
            content = _tidy(said, session.folder)
            row = Evidence(
                lesson=lesson_key(session.project, "instruction", *_key(content)),
                session=session.id,
                events=(event.seq,),
                author=Author.BUILTIN,
                kind="instruction",
                section=Section.INSTRUCTIONS,
                content=content,
                quote=clip(message, _MAX_QUOTE),
                # The owner may only have pasted what a tool had just shown.
                standing=standing and not any(content[1:-1] in text for text in outputs[-50:]),
                at=event.at or 0.0,
            )
            if LASTING.search(said):
                last_rules.append(row)
                yield row
            # A first prompt of one sentence only names the session's task.
            elif (answered or said != message) and len(message) <= _MAX_QUOTE and _is_request(said):
                yield replace(row, events=(*answered, event.seq), quote=said)


def _is_request(said: str) -> bool:
    asks = OBJECTS.search(said) or not _REPORTS.match(said)
    return bool(asks and subject(said) and " " in said)


def _sentences(message: str) -> Iterator[tuple[str, bool]]:
    """The sentences that could outlast the task, each with whether it is a rule by itself."""
    text = _OPENER.sub("", message)
    marked = bool(_MARK.match(text))
    if len(text) > _MAX_RULE or not _RULE.match(text):
        text = typed(text, _GAP)
    if len(text) > _MAX_TYPED:
        return
    text = re.sub(rf"(?i)({TAKES_BACK.pattern}), ", r"\1. ", text)
    found = [text] if marked and len(text) <= _MAX_RULE else _SENTENCE.findall(text)
    found = [_OPENER.sub("", f"{said} ").strip() for said in found]
    found = [said for said in found if not _chatter(_MARK.sub("", said))]
    # Any other sentence could make an order a quotation, or the detail of a task.
    others = [said for said in found if not (_RULE.match(said) or _ASIDE.match(said))]
    for said, after in pairwise([*found, ""]):
        if _MARK.match(said):
            standing = marked or not others
        else:
            standing = bool(_PLAIN.match(said)) and not (others or _UNSURE.search(said))
        # What follows an order may narrow it, so the two stay together.
        joins = _PLAIN.match(said) and after in others and _GAP not in after
        whole = f"{said} {after}" if joins and len(said + after) < _MAX_RULE else said
        if len(whole) <= _MAX_RULE and not _PASSING.search(whole):
            yield whole, standing


def _chatter(said: str) -> bool:
    return SMALL_TALK.issuperset(terms(said)) and not re.search(r"(?i)\0|\b(?:not|ever)\b", said)


def _tidy(said: str, folder: str) -> str:
    """The sentence without its marker, its thanks and the paths of this machine."""
    if (mark := _MARK.match(said)) and not mark[0].lower().startswith("rule"):
        said = said[mark.end() :]
    frame = r"(?i)^(?:remember(?: that)?(?! to))[,:]? (?:please )?|,? (?:please|thanks)\W*$"
    said = re.sub(frame, "", re.sub(r"\n(?= *[a-z`(])", " ", said))
    said = said.replace(folder.rstrip("/") + "/", "") if len(folder) > 1 else said
    said = re.sub(r"/(?:Users|home)/[^/\s]+", "~", said)
    if re.match(f"{_VERB}|don'?t", said) or said.partition(" ")[0] in FILLER:
        said = said[0].upper() + said[1:]
    return said if said.endswith((".", "!", "?", "\u3002")) else f"{said}."


def _key(content: str) -> list[str]:
    """The words that name a rule. Forgotten rules are known by this, so it must not change."""
    rule = re.sub(r"(?i)^(?:from now on|going forward|next time)[,:]? ", "", content)
    if not re.match(rf"(?i)(?:if|when|we|{_ORDER})", rule) and not _PLAIN.match(rule):
        rule = re.sub(rf"(?i)^.*?[,;:] (?:and |so |please )*(?=(?:always|never) {_VERB})", "", rule)
    head = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s| [-\u2013\u2014] ", rule)[0]
    named = head if len(head.split()) > 2 else rule
    return [word for word in re.findall(r"\w+", named.lower()) if word not in ("always", "please")]
