"""Attached files and folders as redacted text."""

import io
import os
import stat
from collections.abc import Callable, Iterator
from itertools import takewhile
from pathlib import Path

from ..playbook.errors import UserError
from ..playbook.redact import redact

MAX_FILE = 20 << 20
MAX_FILES, MAX_TOTAL = 20_000, 200 << 20
"""For one attachment."""

Rule = Callable[[str], bool | None]
"""Whether a `.gitignore` ignores a path. None when it does not say."""


def walk(root: str, barred: Callable[[str], bool]) -> dict[str, os.stat_result]:
    """An attachment's plain files. Links, hidden files and what git ignores are left out."""
    if os.path.realpath(root) != root:
        raise UserError("it has become a link")
    try:
        found = os.lstat(root)
        if stat.S_ISREG(found.st_mode):
            return {} if barred(root) else {root: found}
        if not stat.S_ISDIR(found.st_mode):
            raise UserError("it is neither a file nor a folder")
        os.scandir(root).close()
    except OSError as error:
        raise UserError(f"it cannot be read: {error.strerror}") from error
    chain = [Path(root), *Path(root).parents]
    inside = len(list(takewhile(lambda folder: not os.path.exists(folder / ".git"), chain)))
    above = chain[1 : inside + 1] if inside < len(chain) else []
    files: dict[str, os.stat_result] = {}
    total = 0
    for path, found in _below(root, [r for folder in above for r in _rules(str(folder))], barred):
        files[path] = found
        total += found.st_size if found.st_size <= MAX_FILE else 0
        if len(files) > MAX_FILES or total > MAX_TOTAL:
            limit = f"{MAX_FILES:,} files or {MAX_TOTAL >> 20} MiB"
            raise UserError(f"it has more than {limit}, so attach its folders one by one")
    return files


def _below(
    folder: str, rules: list[Rule], barred: Callable[[str], bool]
) -> Iterator[tuple[str, os.stat_result]]:
    if barred(folder):
        return
    rules = _rules(folder) + rules  # the nearest decides
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return
    for name in names:
        path = os.path.join(folder, name)
        try:
            found = os.lstat(path)
        except OSError:
            continue  # it went while we looked
        is_folder = stat.S_ISDIR(found.st_mode)
        said = (rule(path + ("/" if is_folder else "")) for rule in rules)
        if name[0] == "." or not name.isprintable() or next((s for s in said if s is not None), 0):
            continue
        if is_folder:
            yield from _below(path, rules, barred)
        elif stat.S_ISREG(found.st_mode):
            yield path, found


def _rules(folder: str) -> list[Rule]:
    from pathspec import GitIgnoreSpec

    if not os.path.isfile(path := os.path.realpath(os.path.join(folder, ".gitignore"))):
        return []
    try:
        spec = GitIgnoreSpec.from_lines(_bytes(path).decode("utf-8-sig", "replace").splitlines())
    except (UserError, ValueError) as error:  # going on would index what it is there to keep out
        raise UserError(f"{path} cannot be read as a list of patterns") from error
    return [lambda inner: spec.check_file(inner[len(folder) :].lstrip("/")).include]


def is_pdf(path: str) -> bool:
    """Whether a file is read as a PDF, which belongs in a worker."""
    return path.lower().endswith(".pdf")


def read(path: str) -> str:
    """A file's text, redacted. A `UserError` says why it has none."""
    data = _bytes(path)
    try:
        text = _pages(data) if is_pdf(path) else data.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise UserError("it is neither UTF-8 text nor a PDF")
    return redact(text.replace("\r\n", "\n").replace("\r", "\n")).rstrip("\n")


def _bytes(path: str) -> bytes:
    """The file may have been swapped for a link or a FIFO since it was listed."""
    try:
        with open(os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            if not stat.S_ISREG(os.fstat(file.fileno()).st_mode) or os.path.realpath(path) != path:
                raise UserError("it is not a plain file")
            data = file.read(MAX_FILE + 1)
    except OSError as error:
        raise UserError(f"it cannot be read: {error.strerror}") from error
    if len(data) > MAX_FILE:
        raise UserError(f"it is larger than {MAX_FILE >> 20} MiB")
    return data


def _pages(data: bytes) -> str:
    from pypdf import PdfReader

    try:
        pages = [page.extract_text() for page in PdfReader(io.BytesIO(data)).pages]
    except Exception as error:  # a damaged PDF raises all sorts
        raise UserError("it is a damaged or encrypted PDF") from error
    if not any(page.strip() for page in pages):
        raise UserError("it is a PDF with no text in it, such as a scan")
    if sum(map(len, pages)) > MAX_FILE:
        raise UserError(f"its text is larger than {MAX_FILE >> 20} MiB")
    text = "\n".join(f"[page {number}]\n{page}" for number, page in enumerate(pages, 1))
    return text.replace("\0", "").encode(errors="replace").decode()
