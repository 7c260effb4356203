"""A section of AGENTS.md, CLAUDE.md or a rules file that follows the playbook."""

import os
import re
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from ...playbook.errors import UserError
from ...playbook.recall import Index
from ...playbook.render import MAX_CHARACTERS, render
from ...store.managed_files import files
from ..privacy import excluded
from ..runtime import Runtime
from .atomic_write import read, staged
from .index_cache import indexes
from .instruction_files import instructions
from .team_file import as_bullet, git, team

BEGIN = "<!-- sleeptime: begin. Edits from here to the end mark are overwritten. -->"
END = "<!-- sleeptime: end -->"
JOB = "managed files"

_MARK = re.compile(rb"(?:^|(?<=\xef\xbb\xbf))<!-- sleeptime: (begin|end)\b[^\n>]*-->", re.M)
# Outside a code span, agents take "@path" as a file to read in, and hide what follows "<!--".
_ACTIVE = re.compile(r"(`[^`\n]*`)|((?<![^\s*_(\[])@|<!--)")


class Managed(Struct, frozen=True):
    """A file with a section of ours."""

    path: str
    project: str
    """Empty for the global bullets alone."""
    problem: str = ""


def section(runtime: Runtime, project: str, path: str = "") -> str:
    """What belongs between the marks of the file at `path`."""
    name = runtime.project(project) if project else None
    if excluded(runtime).covers(name or "", project):
        return ""
    folder = os.path.dirname(path)
    around = team(folder)
    if around.path and runtime.project(folder) == name and not _ignored(path):
        # Teammates commit this file, so nothing that differs between them may go into it.
        items = Index(as_bullet(each, name) for each in around.items if not each.risk)
        bullets = items.essentials(MAX_CHARACTERS, cap=True)
    else:
        index = indexes(runtime).index(name).with_shared(team(project).bullets(name))
        said = instructions(folder or project)
        bullets = index.essentials(runtime.settings.start_tokens, cap=True, said=said)
    return _ACTIVE.sub(lambda found: found[1] or f"\\{found[2]}", render(bullets))


def rewrite(runtime: Runtime) -> list[Managed]:
    """Bring every managed file up to date. What fails is returned, and shows in `status`."""
    done: list[Managed] = []
    if not files(runtime.store) and JOB not in runtime.health():
        return done
    with suppress(UserError), runtime.job(JOB):
        for path, project in files(runtime.store).items():
            try:
                _refresh(Path(path), section(runtime, project, path))
                done.append(Managed(path, project))
            except UserError as error:
                done.append(Managed(path, project, str(error)))
        if problems := [each.problem for each in done if each.problem]:
            raise UserError(" ".join(problems))
    return done


def with_section(path: Path, content: bytes, text: str) -> bytes:
    """A file's bytes with the section set. A new one goes last, and ends as the file did."""
    span = _span(path, content)
    newline = _newline(content[span[0] if span else 0 :])
    block = "\n".join(filter(None, [BEGIN, text, END])).encode().replace(b"\n", newline)
    if span:
        return content[: span[0]] + block + content[span[1] :]
    if not content:
        return block + newline
    return content + newline + block + (newline if content.endswith(b"\n") else b"")


def without_section(path: Path, content: bytes) -> bytes:
    """A file's bytes as they were before `with_section`, but for the user's later edits."""
    if not (span := _span(path, content)):
        return content
    newline, before, after = _newline(content[span[0] :]), content[: span[0]], content[span[1] :]
    if not after or (after == newline and before.endswith(b"\n" + newline)):
        before = before.removesuffix(newline)
    return before + after.removeprefix(newline)


def blanked(text: str) -> str:
    """A text with empty lines for our section, which `forget` could not find in a copy."""
    before, _, rest = text.partition(BEGIN)
    ours, end, after = rest.partition(END)
    return before + "\n" * ours.count("\n") + after if end else text


def _ignored(path: str) -> bool:
    return bool(git(os.path.dirname(path), "check-ignore", path))


def _refresh(path: Path, text: str) -> None:
    old = read(path)
    # A section that has gone was deleted or checked out away: putting it back is the user's call.
    if not _span(path, old):
        raise UserError(f"{path} has lost its sleeptime section.")
    if (new := with_section(path, old, text)) != old:
        with staged({path: (old, new)}):
            pass


def _span(path: Path, content: bytes) -> tuple[int, int] | None:
    marks = list(_MARK.finditer(content))
    if not marks:
        return None
    if [mark[1] for mark in marks] != [b"begin", b"end"]:
        raise UserError(
            f"{path} does not have exactly one sleeptime begin mark and then one end mark. "
            "Delete the section and its marks by hand."
        )
    return marks[0].start(), marks[1].end()


def _newline(content: bytes) -> bytes:
    return b"\r\n" if content[: content.find(b"\n") + 1].endswith(b"\r\n") else b"\n"
