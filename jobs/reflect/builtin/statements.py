"""Finding what the owner tells the agent to do, in whole sentences."""

import re
from collections import deque
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from ....client.chat import REMEMBER
from ....playbook.bullet import Author, Section
from ....playbook.clip import clip
from ....playbook.evidence import Evidence, lesson_key
from ....playbook.trace import Kind, Trace
from ....playbook.words import FILLER, SMALL_TALK, VAGUE, terms, words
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
# A plain lasting order. Only this and a marked sentence can be active without review.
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
# Other signs that a sentence is to outlast its task.
_LASTING = pattern(
    rf"(?:^|[,;:] |\b(?:should|must|and|but|please) ){_ALWAYS} (?!seen|the|\w+(?:ed|[^s]s)\b)"
    r"|^(?:use|prefer) \S+ (?:not|instead of|rather than|over) \S+$|^don'?t use \S+(?:,|$)"
    r"|(?:^|, )stop \w+ing (?!th\w+\b|it\b|my\b)|^(?:all|every|any) (?:\S+ ){1,4}(?:must|should)\b"
    rf"|\b(?:(?:we|you) {_ALWAYS} {_VERB}|(?:not|no|don'?t) .* ever|next time|keep in mind"
    r"|(?:every|each) (?:commit|push|PR)|switched to|(?<!i )(?<!to )remember (?:that|to)|as a rule"
    rf"|we only|i prefer|(?:^we|{_HERE}) uses?|(?:use|need to|have to) .*any ?more|our convention"
    r"|no longer (?:use|need to|have to)|from now on|going forward|i (?:already )?told you"
    r"|(?:in|to|update|your) @?(?:(?:claude|agents|gemini)\W?md|your memory)"
    r"|(?<!noch )immer(?! noch)|niemals|ab (?:jetzt|sofort)|siempre|nunca|sempre|toujours(?! pas)"
    r"|a partir de a[gh]ora|jamais|désormais|всегда|никогда)\b|总是|永远|以后|必ず|今後|항상|앞으로"
)
# The owner forbids something.
_BANS = pattern(
    r"(?:^|\b(?:we|you|please) )(?:don'?t|do not|must not|avoid) "
    r"(?!know|think|have|need|worry)|\bbetter not\b|^no (?!need|longer|further)\w|^stop \w+ing"
)
# The agent did, or was about to do, what the owner does not want.
OBJECTS = pattern(
    rf"{_BANS.pattern}|[,;] (?:not|don'?t|do not) |\b(?:you (?:missed|forgot)|no need|we don'?t"
    r"|why (?:did|are)(?:n'?t)? you)\b|. (?:instead of|rather than) "
)
# An imperative, anywhere in a sentence.
_ORDERS = pattern(rf"(?:^|[,;] |\b(?:you|please|and|then|also|should|to) ){_VERB}")
# A sentence is a request, whatever its verb or language, unless it only reports or names the task.
_REPORTS = pattern(
    r"(?:i|it|th(?:e|is|at|ere|ese|ose|ey)|we|you|my|now|still|seems?|looks|\w{2,}ed|why|what|how"
    r"|(?:\S+ ){0,4}(?:is|are|was|has|does|did|i)(?:n'?t)?|fix|implement)(?:'?s)?\b|/"
)
_ASKS = pattern(
    r"\b(?:please|let'?s|(?<!how )(?:can|could) (?:you|we)|(?:we|you) (?:should|must|need)"
    r"|make sure|ensure)\b|n'?t (?:your?|we)\b"
)
# Words that mean nothing outside their conversation.
_POINTS = pattern(
    rf"\b(?:(?!{_HERE})this|these(?![^.]*:)|those|there(?! is| are|'s)|above|i just)\b"
    r"|\bthe (?:second|other|same|\w+ ones?)\b|\bthat\W*\Z"
    r"|\A(?:can you )?(?:(?:\S+ ){1,3}(?:it|them)|(?:\S+ ){1,2}that)\b"
)
# Signs that a sentence is a thought, or about one thing only.
_ONE_OFF = pattern(r"\b(?:may ?be|perhaps|potentially|seems?|might|thought)\b|://\S+|~/|\b\d+")
# An order for the moment, or one that lacks a part.
_PASSING = pattern(
    r"\0|:\Z|\[REDACTED|\b(?:(?:for|right) now|today|tonight|tomorrow|yet(?=\W*\Z)|until (?:i|the)"
    r"|\d+ ?[ap]m|for a (?:sec|second|moment|minute|bit|while)"
    rf"|(?:for|in|on|during) (?!{_HERE})this \w+|this (?:time|once|one|week|sprint))\b"
)
# An order that may be reported speech, a joke, or a demand on the program and not on the agent.
_UNSURE = pattern(
    r"\b(?:(?:he|she|they) (?:told|said|says?)|(?<!it )(?:is|was) (?:the|an?|what)|lol|here|until"
    r"|when (?:the|an?|i|users?)|(?:before|after) the|according to)\b|\?"
)
TAKES_BACK = pattern(
    r"(?:(?:ignore|scratch|forget|disregard) (?:(?:that|this|it)(?! \w)|what i|my (?:last|prev\w+))"
    r"|disregard(?! \w)|never ?mind|kidding|take (?:that|it) back|n[o']t (?:meant )?for you"
    r"|wrong (?:window|chat|session|terminal|tab|repo|project)|^jk"
    r"|(?:meant|was) for (?:another|a different))\b"
)
REVOKES = pattern(r"\b(?:forget|drop|ignore|scrap) (?:the|my) rule\b")
# A reproach or a reason, which leaves the order beside it as it is.
_ASIDE = pattern(
    r"(?:you (?!are|will)\w+|i(?:'ve)? (?:told you|changed my mind)|that(?: broke|(?:'s| is) wrong)"
    rf"|don'?t use|we(?:'ve| have)? (?:switched|moved)|{TAKES_BACK.pattern}|{REVOKES.pattern}"
    r"|(?:it|they)(?:'s| is| are)? (?!is|was)\w+(?:s|ed))\b[^?:]*\Z"
)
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
FRAME = frozenset(
    terms(
        """use using prefer need ever anymore longer instead switched going forward future repo
        project codebase remember ensure sure dont didnt claude md rule"""
    )
)
_EVERYDAY = """commit push pr open pull request merge git main file issue implement fail error
    well lets feel free know actually maybe still everything something"""
_ROUTINE = VAGUE | FRAME | set(terms(_EVERYDAY))


def subject(sentence: str) -> list[str]:
    """The stems that tell a request from those that any project has."""
    found = terms(re.sub(r"\w+://\S+", "", sentence))
    return [term for term in found if term not in _ROUTINE and len(term) > 2 and not term.isdigit()]


def lasting(sentence: str) -> bool:
    """Whether a sentence's own words say that it is to outlast its task."""
    return bool(_PLAIN.match(sentence) or _LASTING.search(sentence) or REVOKES.search(sentence))


def weight(row: Evidence) -> float:
    """How much a sentence sounds like a rule. An order in answer to the agent weighs 1."""
    text, answers = row.content, len(row.events) > 1
    doubts = [] if _PLAIN.match(text) else [_POINTS.search(text), *_ONE_OFF.findall(text)]
    if lasting(text):
        full = 2.5
    elif answers and OBJECTS.search(text):
        full = 2 if _BANS.search(text) else 1.5
    else:
        english = any(len(word) > 2 and word in FILLER for word in words(text))
        full, doubts = 1, [*doubts, not answers, english and not _ORDERS.search(text)]
    return full * 0.7 ** sum(map(bool, doubts))


def observe(trace: Trace) -> Iterator[Evidence]:
    """A row for each sentence of the owner's that is, or with others may show, a lasting rule.

    A correction cites the agent's event that it answers, and a retraction the message before.
    """
    session, outputs = trace.session, deque[str](maxlen=50)
    answered: tuple[int, ...] = ()
    ruled: tuple[int, ...] = ()
    for event in trace.events if session.owner else ():
        if event.kind is Kind.RESULT:
            outputs.append(event.text)
        if event.kind in (Kind.CALL, Kind.AGENT):
            answered = (event.seq,)
        if event.kind is not Kind.USER:
            continue
        message = _HARNESS.sub("", event.text.replace("\u2019", "'")).strip()
        last_rule, ruled = ruled, ()
        for said, standing in _sentences(message):
            if TAKES_BACK.search(said) and not standing:
                if not last_rule or _PLAIN.match(said):
                    continue
                cited, quote = last_rule, said
            elif standing or lasting(said):
                cited, quote, ruled = (), clip(message, _MAX_QUOTE), (event.seq,)
            elif not answered and said == message:  # It only names the session's task.
                continue
            elif len(message) <= _MAX_QUOTE and _is_request(said):
                cited, quote = answered, said
            else:
                continue
            content = _tidy(said, session.folder)
            yield Evidence(
                lesson=lesson_key(session.project, "instruction", *_key(content)),
                session=session.id,
                events=(*cited, event.seq),
                author=Author.BUILTIN,
                kind="instruction",
                section=Section.INSTRUCTIONS,
                content=content,
                quote=quote,
                # The owner may only have pasted what a tool had just shown.
                standing=standing and not any(content[1:-1] in output for output in outputs),
                at=event.at or 0.0,
            )


def _is_request(said: str) -> bool:
    asks = _ASKS.search(said) or OBJECTS.search(said) or not _REPORTS.match(said)
    return bool(asks and subject(said) and " " in said)


def _sentences(message: str) -> Iterator[tuple[str, bool]]:
    """The sentences that could outlast the task, each with whether it is a rule by itself."""
    text = _OPENER.sub("", re.sub(r"(?<![\w/`])\*\*(\w[^*\n]*)\*\*", r"\1", message))
    marked = _MARK.match(text)
    if len(text) > _MAX_RULE or not (marked or _PLAIN.match(text)):
        text = typed(text, _GAP)
    if len(text) > _MAX_TYPED:
        return
    text = re.sub(rf"(?i)({TAKES_BACK.pattern}), ", r"\1. ", text)
    found = [text] if marked and len(text) <= _MAX_RULE else _SENTENCE.findall(text)
    found = [_OPENER.sub("", f"{said} ").strip() for said in found]
    found = [said for said in found if not _chatter(said)]
    # Any other sentence could make an order a quotation, or the detail of a task.
    others = [said for said in found if not (_PLAIN.match(said) or _MARK.match(said))]
    others = [said for said in others if not _ASIDE.match(said) or _PASSING.search(said)]
    for said, after in pairwise([*found, ""]):
        whole, standing = said, False
        if mark := _MARK.match(said):
            usable, standing = terms(said[mark.end() :]), bool(marked) or not others
        elif _PLAIN.match(said):
            usable, standing = not _POINTS.search(said), _stands_alone(said, others)
            # What follows a doubtful order may narrow it, so the two stay together.
            if not standing and after in others and _GAP not in after:
                whole = f"{said} {after}" if len(said + after) < _MAX_RULE else said
        else:
            usable = not said.endswith("?") or _ASKS.search(said) or OBJECTS.search(said)
        if usable and len(whole) <= _MAX_RULE and not _PASSING.search(whole):
            yield whole, standing


def _stands_alone(order: str, others: list[str]) -> bool:
    """Whether an order is a rule by itself. Beside a task, it must say how far it reaches."""
    reaches = re.search(rf"(?i){_LATER}|{_REACH}", order)
    alone = all(reaches and re.match(rf"(?i){_ORDER}", other) for other in others)
    return alone and len(order.split()) > 2 and not _UNSURE.search(order)


def _chatter(said: str) -> bool:
    return SMALL_TALK.issuperset(terms(said)) and not re.search(r"(?i)\0|\b(?:not|ever)\b", said)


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
    if not re.match(rf"(?i)(?:if|when|we|{_ORDER})", rule) and not _PLAIN.match(rule):
        rule = re.sub(rf"(?i)^.*?[,;:] (?:and |so |please )*(?=(?:always|never) {_VERB})", "", rule)
    head = re.split(r"(?<=[.!?])(?<!e\.g\.)(?<!i\.e\.)\s| [-\u2013\u2014] ", rule)[0]
    named = head if len(head.split()) > 2 else rule
    return [word for word in re.findall(r"\w+", named.lower()) if word not in ("always", "please")]
