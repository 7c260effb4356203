"""The items of team playbooks that the user has said yes to. The hook reads them with no daemon."""

from pathlib import Path

import msgspec
from msgspec import Struct

from ...client.atomic import replace_file
from ...client.places import state
from ...playbook.errors import UserError


class Approvals(Struct):
    """The contents of `shared.json`."""

    items: dict[str, list[str]] = {}
    """Each approval's hash, with the commands that it guards."""
    checkouts: set[str] = set()
    """Where `share` has been used, so that `forget` looks there."""


def load() -> Approvals:
    """What has been approved."""
    path = Path(state("shared.json"))
    try:
        return msgspec.json.decode(path.read_bytes(), type=Approvals)
    except FileNotFoundError:
        return Approvals()
    except msgspec.MsgspecError as error:
        raise UserError(f"{path} is damaged. Delete it, and approve its items again.") from error


def save(approvals: Approvals) -> None:
    """Replace the file. The caller holds the store's lock."""
    replace_file(Path(state("shared.json")), msgspec.json.encode(approvals))
