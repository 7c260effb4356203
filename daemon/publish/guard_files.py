"""The files of cli/hook/guard.py, which reads `guards.json` and appends to `denials/`."""

from contextlib import suppress

import msgspec

from ...client.atomic import DRAFT, replace_file
from ...playbook.bullet import Status
from ...playbook.errors import UserError
from ...playbook.render import harmless
from ...store import guards, places
from .. import privacy
from ..projects import on_this_machine
from ..runtime import Runtime
from . import approvals


def publish(runtime: Runtime) -> None:
    """Write the guards that are in force, and drop the counts of bullets that have none."""
    path, data = runtime.folder / "guards.json", b""
    with runtime.store.lock:  # or an older state could overwrite a newer one
        every = guards.every(runtime.store)
        with on_this_machine(), suppress(UserError):  # unreadable settings may exclude anything
            data = _encoded(runtime, [guard for guard in every if guard.status is Status.ACTIVE])
        path.with_suffix(DRAFT).unlink(missing_ok=True)  # left by a crash
        if not data:
            path.unlink(missing_ok=True)
        elif not path.exists() or path.read_bytes() != data:
            replace_file(path, data, durable=False)
        guarded = {guard.bullet for guard in every}
        for counted in runtime.folder.glob("denials/*"):
            if counted.name not in guarded:
                counted.unlink(missing_ok=True)


def denials(runtime: Runtime, bullet: str) -> list[int]:
    """The Unix time of each call that a bullet's guards have stopped."""
    try:
        lines = (runtime.folder / "denials" / bullet).read_bytes().split()
    except FileNotFoundError:
        return []
    return [int(line) for line in lines if line.isdigit()]


def _encoded(runtime: Runtime, active: list[guards.Guard]) -> bytes:
    excluded = privacy.excluded(runtime)
    rows = [
        {
            "bullet": guard.bullet,
            "words": guard.command.split(),
            "remind": guard.remind,
            "project": guard.project,
            "line": f"[{guard.bullet}] {harmless(' '.join(guard.content.split()))}",
        }
        for guard in active
        if not (guard.project and excluded.covers(guard.project, guard.project))
    ]
    with suppress(UserError):  # the hook looks these up in the checkout's own file
        commands = {each for guarded in approvals.load().items.values() for each in guarded}
        rows += [
            {"words": each.split(), "project": None, "shared": True} for each in sorted(commands)
        ]
    if not rows:
        return b""
    known = dict(sorted(places.known(runtime.store).items()))
    return msgspec.json.encode({"guards": rows, "places": known, "excluded": excluded.patterns()})
