"""Changing a user's files: all of them or none, and never a half-written one."""

import os
import stat
import tempfile
from collections.abc import Generator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from ...playbook.errors import UserError


def read(path: Path) -> bytes:
    """A file's bytes: none, if it is not there."""
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path} is not a file.")
        content = path.read_bytes()
    except FileNotFoundError:
        return b""
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from error
    if b"\0" in content:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8, which is what agents read.")
    return content


@contextmanager
def staged(edits: Mapping[Path, tuple[bytes, bytes]], new_mode: int = 0o600) -> Generator[None]:
    """Write drafts beside some files, and swap them in if the body succeeds.

    An edit is a file's old and new content. A link stays a link, and a file keeps its mode
    and its owner.
    """
    with ExitStack() as cleanup:
        drafts: dict[Path, Path] = {}
        for path, (_, content) in edits.items():
            target = Path(os.path.realpath(path))
            try:
                target.parent.mkdir(parents=True, exist_ok=True)
                handle, name = tempfile.mkstemp(".sleeptime", f".{target.name}.", target.parent)
                drafts[target] = Path(name)
                cleanup.callback(drafts[target].unlink, missing_ok=True)
                with open(handle, "wb") as draft:
                    _take_over(handle, target, new_mode)
                    draft.write(content)
                    draft.flush()
                    os.fsync(handle)
            except OSError as error:
                raise UserError(f"Cannot write {path}: {error.strerror}.") from error
        yield
        for path, (old, _) in edits.items():
            if read(path) != old:
                raise UserError(f"Another program changed {path} just now. Try again.")
        for target, draft in drafts.items():
            draft.replace(target)


def _take_over(handle: int, target: Path, new_mode: int) -> None:
    if not target.exists():
        os.fchmod(handle, new_mode)
        return
    old = target.stat()
    if not old.st_mode & stat.S_IWUSR:
        raise UserError(f"Cannot write {target}: it is read-only.")
    if (old.st_uid, old.st_gid) != (os.getuid(), os.getgid()):
        with suppress(PermissionError):
            os.fchown(handle, old.st_uid, old.st_gid)
    os.fchmod(handle, stat.S_IMODE(old.st_mode))
