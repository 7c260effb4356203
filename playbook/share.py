"""The format of a team's playbook: a Markdown list that people review, edit and merge."""

import re
from contextlib import suppress
from hashlib import blake2b

from msgspec import Struct

from .bullet import MAX_CONTENT, SHARED_ID, Section, shared_id
from .errors import UserError
from .lists import read_list
from .redact import redact
from .render import heading
from .risk import risk

MAX_BYTES = 200_000
PREAMBLE: str = """# Team playbook

<!-- sleeptime gives each list item to the coding agents that work in this repository.
Add, reword or delete items freely. When you reword one, keep its id. -->
"""

_CONFLICT = re.compile(r"^(?:<{7,}|>{7,})(?: |$)", re.M)
_DETAIL = re.compile(
    r"\n+[ \t]+[-*+][ \t]+(why|guard|remind):(.*(?:\n[ \t]+(?![-*+]\s)\S.*)*)", re.I
)
_COMMENT = re.compile(r"<!--((?:(?!<!--).)*?)-->", re.S)
_ERROR = re.compile(r"\berror:([0-9a-f]{8})\b")


class Guard(Struct, frozen=True):
    """Words that a shell call must not run."""

    command: str
    remind: bool = False


class Item(Struct, frozen=True):
    """One bullet of the file."""

    id: str
    section: str
    content: str
    errors: tuple[str, ...] = ()
    """Hashes of the signatures that it answers. The signatures themselves would quote a log."""
    guards: tuple[Guard, ...] = ()
    risk: str = ""

    def approval(self, repository: str) -> str:
        """What a yes to exactly this wording and these guards is stored as."""
        guards = [(each.command, each.remind) for each in self.guards]
        agreed = ascii((repository, self.section, self.content, guards))
        return blake2b(agreed.encode(), digest_size=16).hexdigest()


def parse(content: bytes) -> tuple[list[Item], list[str]]:
    """A file's items, and what else it holds that no agent gets."""
    text = _decoded(content)
    if conflict := _CONFLICT.search(text):
        line = text.count("\n", 0, conflict.start()) + 1
        raise UserError(f"It has a merge conflict at line {line}. Resolve it.")
    listing = read_list(_DETAIL.sub(_as_comment, text))
    items: dict[str, Item] = {}
    for entry in listing.entries:
        comments = [each.strip() for each in _COMMENT.findall(entry.content)]
        words, section = _visible(entry.content), _visible(entry.section).lower()
        if len(words) > MAX_CONTENT:
            raise UserError(f"An item is over {MAX_CONTENT:,} characters: {words[:40]}… Split it.")
        words, section = redact(words), redact(section) or Section.INSTRUCTIONS
        # An item that was copied from another may still carry that one's id.
        ids = [*SHARED_ID.findall(" ".join(comments)), shared_id(words)]
        if words and (id := next((each for each in ids if each not in items), "")):
            guards = tuple(
                Guard(redact(command), kind == "remind")
                for kind, _, command in (each.partition(": ") for each in comments)
                if kind in ("guard", "remind") and command
            )
            errors = tuple(_ERROR.findall(" ".join(comments)))
            items[id] = Item(id, section, words, errors, guards, risk(f"{section}\n{words}"))
    return list(items.values()), listing.skipped


def with_item(content: bytes, item: Item, why: str) -> bytes:
    """A file with one more item, and every other line as it was.

    Items go in the order of their ids, so that two branches seldom add at the same place.
    """
    lines = (_decoded(content) or PREAMBLE).strip("\n").split("\n")
    title = heading(item.section)
    titles = [line.strip().lower() for line in lines]
    if title.lower() in titles:
        at = titles.index(title.lower()) + 1
        while at < len(lines) and not _comes_after(lines[at], item):
            at += 1
    else:
        lines += ["", title]
        at = len(lines)
    marks = " ".join([item.id, *(f"error:{each}" for each in item.errors)])
    block = [
        f"- {_escaped(item.content)} <!-- {marks} -->",
        f"  - Why: {_escaped(why)}",
        *(f"  - {'Remind' if g.remind else 'Guard'}: `{g.command}`" for g in item.guards),
    ]
    lines[at:at] = (
        ([""] if lines[at - 1].strip() else []) + block + ([""] if at < len(lines) else [])
    )
    newline = "\r\n" if b"\r\n" in content else "\n"
    encoding = "utf-8-sig" if content.startswith(b"\xef\xbb\xbf") else "utf-8"
    return newline.join([*lines, ""]).encode(encoding)


def _decoded(content: bytes) -> str:
    if len(content) > MAX_BYTES:
        raise UserError(f"It is over {MAX_BYTES:,} bytes. Shorten it.")
    with suppress(UnicodeDecodeError):
        if "\0" not in (text := content.decode("utf-8-sig")):
            return re.sub(r"\r\n?", "\n", text).replace("\xa0", " ")
    raise UserError("It is not UTF-8 text. Save it as UTF-8.")


def _comes_after(line: str, item: Item) -> bool:
    later = line.startswith(("- ", "* ", "+ ")) and SHARED_ID.findall(line)[-1:] > [item.id]
    return later or line.startswith("#")


def _as_comment(detail: re.Match[str]) -> str:
    """Fold a nested line into its item. The reason is for reviewers, and is dropped."""
    kind, value = detail[1].lower(), " ".join(detail[2].replace("`", " ").split())
    return "" if kind == "why" else f" <!-- {kind}: {value} -->"


def _visible(text: str) -> str:
    """A text without its comments, which a reviewer of the rendered page would not see."""
    return " ".join(_COMMENT.sub("", text).split()).replace("<\\!--", "<!--")


def _escaped(text: str) -> str:
    return " ".join(text.split()).replace("<!--", "<\\!--")
