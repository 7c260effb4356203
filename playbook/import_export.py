"""Playbook files: our own JSON, ace-framework's skillbooks, ACE's text and Markdown lists."""

import re
from collections.abc import Sequence
from itertools import groupby
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, Struct

from .bullet import Bullet, Status
from .errors import UserError
from .lists import Entry, Listing, read_list

Format = Literal["json", "ace", "markdown", "skillbook"]
Counter = Annotated[int, Meta(ge=0, le=10**12)]
VERSION = 1


class Archive(Struct, frozen=True):
    """Our own format: bullets of every status, with every field."""

    sleeptime_playbook: int
    bullets: list[Bullet]


class _Skill(Struct, frozen=True):
    """An entry of any version of a skillbook."""

    id: str | int = ""
    section: str = ""
    content: str = ""
    issue: str = ""
    insight: str | None = None
    helpful: Counter = 0
    harmful: Counter = 0
    helpful_count: Counter = 0
    harmful_count: Counter = 0
    active: bool = True
    status: str = "active"
    keywords: tuple[str, ...] = ()


def read(text: str) -> Archive | Listing:
    """Read a playbook in whichever format it has."""
    if not re.match(r'\s*(?:\{|\[\s*[\]{"])', text):
        return read_list(text)
    try:
        data = msgspec.json.decode(text)
        fields = (
            msgspec.convert(data, dict[str, Any]) if text.lstrip()[0] == "{" else {"bullets": data}
        )
        if "sleeptime_playbook" not in fields:
            return _skillbook(fields)
        if fields["sleeptime_playbook"] != VERSION:
            raise UserError("It was written by a newer sleeptime. Upgrade to import it.")
        return msgspec.convert(fields, Archive)
    except (msgspec.MsgspecError, RecursionError) as error:
        raise UserError(f"It starts like JSON, but is no playbook: {error}.") from error


def _skillbook(fields: dict[str, Any]) -> Listing:
    found = fields.get("skills", fields.get("bullets"))
    if found is None:
        raise UserError("It is JSON, but has neither `skills` nor `bullets`.")
    if isinstance(found, dict):
        skills = list(msgspec.convert(found, dict[str, _Skill], strict=False).values())
    else:
        skills = msgspec.convert(found, list[_Skill], strict=False)
    active = [skill for skill in skills if skill.active and skill.status == "active"]
    inactive = len(skills) - len(active)
    notes = [f"Entries that the file marks as not active: {inactive:,}."] if inactive else []
    return Listing([_entry(skill) for skill in active], notes)


def _entry(skill: _Skill) -> Entry:
    # Version 2 has only the sections "context" and "harness", and keeps the topic in keywords.
    section = skill.keywords[0] if skill.keywords else skill.section
    parts = dict.fromkeys(filter(None, (skill.issue, skill.insight)))
    return Entry(
        str(skill.id),
        section,
        skill.content or "\n".join(parts),
        skill.helpful or skill.helpful_count,
        skill.harmful or skill.harmful_count,
    )


def write(bullets: Sequence[Bullet], format: Format) -> str:
    """A playbook as a file. Only our own JSON holds bullets that are not active."""
    if format == "json":
        return _json(Archive(VERSION, list(bullets)))
    active = sorted((b for b in bullets if b.status is Status.ACTIVE), key=lambda b: b.section)
    if format == "skillbook":
        skills = {bullet.id: _skill(bullet) for bullet in active}
        return _json({"schema_version": "2", "skills": skills, "next_id": len(skills)})
    line = _ace_line if format == "ace" else _list_item
    return "\n".join(
        f"## {' '.join(section.split())}\n" + "".join(f"{line(bullet)}\n" for bullet in members)
        for section, members in groupby(active, lambda bullet: bullet.section)
    )


def _ace_line(bullet: Bullet) -> str:
    text = " ".join(filter(None, map(str.strip, bullet.advice.splitlines())))
    return f"[{bullet.id}] helpful={bullet.helpful} harmful={bullet.harmful} :: {text}"


def _list_item(bullet: Bullet) -> str:
    return "- " + re.sub(r"\n(?=.)", "\n  ", bullet.advice)


def _skill(bullet: Bullet) -> dict[str, object]:
    return {
        "id": bullet.id,
        "section": "context",
        "keywords": [bullet.section],
        "issue": bullet.advice,
        "insight": bullet.advice,
        "helpful_count": bullet.helpful,
        "harmful_count": bullet.harmful,
    }


def _json(value: object) -> str:
    return msgspec.json.format(msgspec.json.encode(value)).decode() + "\n"
