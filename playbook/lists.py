"""Reads playbooks that are written as text: ACE's `[id] text` lines, and Markdown lists."""

import re
from collections.abc import Iterator
from textwrap import dedent
from typing import TYPE_CHECKING

from msgspec import Struct

from .render import split_delivery, tokens

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode as Node

MAX_TOKENS = 200
"""A longer item is split at its nested list. It is half of what a prompt gets by default."""

_LABELLED = re.compile(
    r"[ \t]*\[(?P<id>[^\[\]\n]{0,100}\d)\](?![(:\[])\s*"
    r"(?:helpful\s*=\s*(?P<helpful>\d{1,12})[\s,]+harmful\s*=\s*(?P<harmful>\d{1,12})\s*::)?"
)
_MARKER = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_CHECKBOX = re.compile(r"\A\[[ xX]\] ")
_CONTENTS_LINE = re.compile(r"\[[^\]]*\]\(#[^)]*\)")
_LISTS = ("bullet_list", "ordered_list")
_EMPHASIS = re.compile(r"(\*{1,3}|_{1,3})([^*\n]+?)\1:?")
_NEGATION = r"never|not|no(?=\s)|do\s?n['\u2019]?t['\u2019]?s?|\w+n['\u2019]t|avoid\w*"
_BAN = re.compile(
    rf"\b({_NEGATION}|forbid\w*|prohibit\w*|ban(s|ned)?|disallow\w*|den(y|ied)\w*|block(ed|list)"
    r"|blacklist\w*|off.limits|out of (scope|bounds)|non.goals?|no.(go|nos?)|anti.?patterns?|bad"
    r"|wrong|mistakes?|deprecated|discouraged|unsafe|dangerous|unacceptable|refrain"
    r"|red (flag|line)s?|ask|(requir|need)\w* (\w+ )?(approval|permission|confirmation))\b"
    r"|[\u274c\u26d4\u2717\u2718\U0001f6ab\U0001f6d1]",
    re.I,
)
"""A heading under which an item, read alone, would order what it is meant to forbid."""
_BOTH = re.compile(r"\bdo['\u2019]?s?\s*(and|&|/|vs\.?)\s*do", re.I)
_OWN_BAN = re.compile(r"\W*(never|no|do not|don['\u2019]?t|avoid)\s", re.I)
_POINTS_AHEAD = re.compile(r"\b(following|these|below)\b|[^.!?]\Z", re.I)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+")


class Entry(Struct, frozen=True):
    """A bullet as another tool's file has it."""

    id: str
    section: str
    content: str
    helpful: int = 0
    harmful: int = 0


class Listing(Struct, frozen=True):
    """A file's entries."""

    entries: list[Entry]
    skipped: list[str]
    """What else the file holds, in words for the user."""


def read_list(text: str) -> Listing:
    """Read a text, leaving out any playbook that we ourselves rendered into it."""
    # A list pasted from a page has no-break spaces after its markers.
    ours, text = split_delivery(re.sub(r"\r\n?", "\n", text).replace("\xa0", " "))
    lines = _FRONT_MATTER.sub("", text).split("\n")
    labelled = [bool(_LABELLED.match(n)) for n in lines if _LABELLED.match(n) or _MARKER.match(n)]
    is_ace = labelled and (labelled[0] or sum(labelled) > len(labelled) / 2)
    listing = _ace(lines) if is_ace else _markdown(lines)
    if ours:
        listing.skipped.append(f"Bullets that sleeptime itself put in the file: {len(ours):,}.")
    return listing


def _ace(lines: list[str]) -> Listing:
    """A bullet runs on until the next bullet or heading."""
    found: list[tuple[str, list[str]]] = []
    section, inside, fenced, loose = "", False, False, 0
    for line in lines:
        if _LABELLED.match(line):
            found.append((section, [line]))
            inside, fenced = True, False
        elif not fenced and (heading := _HEADING.match(line)):
            section, inside = heading[1], False
        elif inside:
            found[-1][1].append(line)
            fenced ^= line.lstrip().startswith("```")
        else:
            loose += bool(line.strip())
    entries = [_entry(section, "\n".join(own)) for section, own in found]
    return Listing(entries, [f"Lines outside any bullet: {loose:,}."] if loose else [])


def _markdown(lines: list[str]) -> Listing:
    """Each item of an outermost list is a bullet, after the words that give it its meaning."""
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    parsed = MarkdownIt().enable("table").disable("inline").parse("\n".join(lines))
    blocks = [b for b in SyntaxTreeNode(parsed).children if b.type not in ("hr", "html_block")]
    entries: list[Entry] = []
    above: dict[str, str] = {}
    section, heading, lead, loose = "", "", "", 0
    for block, after in zip(blocks, [*blocks[1:], None], strict=False):
        if block.type in _LISTS:
            bans = _bans(above)
            for text in (text for item in block.children for text in _pieces(item, lines)):
                if text and not _CONTENTS_LINE.match(text):
                    said = _OWN_BAN.match(text) or _LABELLED.match(text) or text.startswith(bans)
                    context = lead if said else _joined(bans, lead)
                    entries.append(_entry(section, text, context))
            continue
        prose = block.children[0].content if block.type in ("heading", "paragraph") else ""
        prose, lead = " ".join(prose.split()), ""
        label = _EMPHASIS.fullmatch(prose)
        introduces = after is not None and after.type in _LISTS
        if block.type == "heading":
            section = heading = prose
            above = {tag: title for tag, title in above.items() if tag < block.tag}
            above[block.tag] = label[2] if label else prose
        elif label:  # it serves as a heading below any other
            above.pop("label", None)
            section = label[2] if _BAN.search(label[2]) else heading
            if introduces:
                lead = _lead(label[2])
            else:
                above["label"] = label[2]
        elif introduces and prose.rstrip("*_").endswith(":"):
            lead = prose
        elif introduces and _BAN.search(last := _SENTENCE_END.split(prose)[-1]):
            lead = _lead(last) if _POINTS_AHEAD.search(last) else ""
        loose += block.type != "heading" and not lead and not label
    notes = [f"Paragraphs, tables and code outside any list: {loose:,}."] if loose else []
    return Listing(entries, notes)


def _joined(*parts: str) -> str:
    return " ".join(filter(None, parts))


def _lead(words: str) -> str:
    return f"{words.rstrip(':. ')}:"


def _bans(above: dict[str, str]) -> str:
    """The headings above a list, from the first that forbids. A page's title forbids nothing."""
    titles = [title for tag, title in above.items() if tag != "h1" or len(above) == 1]
    for place, title in enumerate(titles):
        if _BAN.search(title) and not _BOTH.search(title):
            return " ".join(map(_lead, titles[place:]))
    return ""


def _pieces(item: "Node", lines: list[str], context: str = "") -> Iterator[str]:
    """An item whole, or if it is too long to be recalled, each nested item after its parent."""
    start, stop = item.map or (0, 0)
    whole = _joined(context, _item(lines[start:stop]))
    lists = [child for child in item.children if child.type in _LISTS]
    if not lists or tokens(whole) <= MAX_TOKENS:
        yield whole
        return
    done, title, lead = start, "", ""
    for nested in lists:
        first, last = nested.map or (0, 0)
        if own := _item(lines[done:first] or [""]):
            # Of a long text, the sentence that leads into the list stands for the rest.
            sentences = _SENTENCE_END.split(own if own.endswith(":") else own.partition("\n")[0])
            leading = sentences[-1] if own.endswith(":") else sentences[0]
            brief = own if tokens(own) <= MAX_TOKENS // 4 else leading
            if brief != own:
                yield _joined(context, title, own)
            lead = _joined(title, _lead(brief))
            title = title or lead
        for child in nested.children:
            step = f"({child.info})" if nested.type == "ordered_list" else ""
            yield from _pieces(child, lines, _joined(context, lead, step))
        done = last
    if rest := _item(lines[done:stop] or [""]):
        yield _joined(context, title, rest)


def _item(lines: list[str]) -> str:
    """An item's text. Lines that were only wrapped are joined, and the rest keep their shape."""
    first = _CHECKBOX.sub("", _MARKER.sub("", lines[0], count=1))
    rest = dedent("\n".join(lines[1:])).split("\n")
    wrapped = 0
    while wrapped < len(rest) and "```" not in first[:3] and _continues(rest[wrapped]):
        wrapped += 1
    opening = " ".join(line.strip() for line in (first, *rest[:wrapped]))
    return "\n".join([opening, *rest[wrapped:]]).strip()


def _continues(line: str) -> bool:
    return (
        bool(line.strip()) and not _MARKER.match(line) and line.lstrip()[:3] not in ("```", "~~~")
    )


def _entry(section: str, text: str, lead: str = "") -> Entry:
    label = _LABELLED.match(text)
    if not label:
        return Entry("", section, f"{lead} {text}".strip())
    content = f"{lead} {text[label.end() :].strip()}".strip()
    helpful, harmful = (int(label[name] or 0) for name in ("helpful", "harmful"))
    return Entry(label["id"], section, content, helpful, harmful)
