"""Tokens for the network listener.

They are kept in a file and not in the store, so that checking one never waits for a job, and
restoring a backup never brings a revoked one back.
"""

import hashlib
import hmac
import secrets
import threading
import time
from pathlib import Path

import msgspec
from msgspec import Struct

from ..client.atomic import replace_file
from ..playbook.errors import UserError
from .operation import Access

_writing = threading.Lock()


class Grant(Struct, frozen=True):
    """What is known of a token, apart from the secret."""

    name: str
    scope: Access
    created: float = 0.0
    projects: tuple[str, ...] = ()
    """The only projects that it holds for. With none named, it holds for all."""


class Tokens:
    """The tokens of a state folder, by the SHA-256 of their 256 random bits."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / "tokens.json"

    def grants(self) -> list[Grant]:
        """Every token, oldest first."""
        return list(self._read().values())

    def identify(self, token: str) -> Grant | None:
        """Whose token this is. The file is read each time, so a revocation holds at once."""
        digest = _digest(token)
        found = [grant for kept, grant in self._read().items() if hmac.compare_digest(kept, digest)]
        return found[0] if found else None

    def create(self, name: str, scope: Access, projects: tuple[str, ...] = ()) -> str:
        """Make a token. This is the only time that it can be seen."""
        token = f"sleeptime_{secrets.token_hex(32)}"
        with _writing:
            kept = self._read()
            if any(grant.name == name for grant in kept.values()):
                raise UserError(
                    f"There is a token named {name}. Revoke it, or choose another name."
                )
            self._write(kept | {_digest(token): Grant(name, scope, time.time(), projects)})
        return token

    def revoke(self, name: str) -> Grant:
        """Make a token worthless."""
        with _writing:
            kept = self._read()
            for digest, grant in kept.items():
                if grant.name == name:
                    del kept[digest]
                    self._write(kept)
                    return grant
        raise UserError(f"There is no token named {name}. `sleeptime token list` shows them.")

    def _read(self) -> dict[str, Grant]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, Grant])
        except FileNotFoundError:
            return {}
        except msgspec.DecodeError as error:
            raise UserError(f"{self._path} is damaged. Remove it, and make new tokens.") from error

    def _write(self, kept: dict[str, Grant]) -> None:
        replace_file(self._path, msgspec.json.encode(kept))


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
