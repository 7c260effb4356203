"""Reads playbooks that are written as text: ACE's `[id] text` lines, and Markdown lists."""

import re
from textwrap import dedent

from msgspec import Struct

from .render import split_delivery

_LABELLED = re.compile(
    r"[ \t]*\[(?P<id>[^\[\]\n]{0,100}\d)\](?![(:\[])\s*"
    r"(?:helpful\s*=\s*(?P<helpful>\d{1,12})[\s,]+harmful\s*=\s*(?P<harmful>\d{1,12})\s*::)?"
)
_MARKER = re.compile(r"[ \t]*(?:[-*+]|\d{1,9}[.)])(?:[ \t]+|$)")
_HEADING = re.compile(r" {0,3}#{1,6}[ \t]+(.*)")
_FRONT_MATTER = re.compile(r"\A---\n\w+:.*?\n---\n", re.DOTALL)
_CHECKBOX = re.compile(r"\A\[[ xX]\] ")
_CONTENTS_LINE = re.compile(r"\[[^\]]*\]\(#[^)]*\)")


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
    """Each item of an outermost list is a bullet, together with all that is nested in it."""
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").disable("inline").parse("\n".join(lines))
    entries: list[Entry] = []
    section, lead, loose = "", "", 0
    for number, token in enumerate(tokens):
        if token.type == "list_item_open" and token.level == 1 and token.map:
            text = _item(lines[slice(*token.map)])
            if text and not _CONTENTS_LINE.match(text):
                # Without "Never do these:", an item would say the opposite.
                entries.append(_entry(section, text, lead))
        elif token.level or token.nesting < 0 or token.type.endswith("list_open"):
            continue
        elif token.type == "heading_open":
            section, lead = tokens[number + 1].content, ""
        else:
            prose = tokens[number + 1].content if token.type == "paragraph_open" else ""
            before_list = any(
                each.type.endswith("list_open") for each in tokens[number + 3 : number + 4]
            )
            lead = " ".join(prose.split()) if before_list and prose.rstrip("*_")[-1:] == ":" else ""
            loose += not lead and token.type not in ("hr", "html_block")
    notes = [f"Paragraphs, tables and code outside any list: {loose:,}."] if loose else []
    return Listing(entries, notes)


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
