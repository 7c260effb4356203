"""What the settings in force come to, for `doctor`."""

from msgspec import Struct

from ...store import bullets
from .. import privacy
from ..operation import operation
from ..runtime import Runtime


class Coverage(Struct, frozen=True):
    """What one entry of a privacy list covers."""

    setting: str
    entry: str
    folders: list[str]
    """Those on this machine that it names."""
    projects: list[str]
    """Those with a session or a bullet that it covers."""


@operation("admin")
def coverage(runtime: Runtime) -> list[Coverage]:
    """What each entry of `exclude` and `local_only` covers."""
    lists, known = runtime.valid_settings(), bullets.projects(runtime.store)
    found: list[Coverage] = []
    for setting, entries in {"exclude": lists.exclude, "local_only": lists.local_only}.items():
        for entry in entries:
            matcher = privacy.Matcher([entry])
            projects = {each.project for each in privacy.stored_work(runtime, [entry])}
            projects |= {name for name in known if name and matcher.covers(name)}
            found.append(Coverage(setting, entry, matcher.folders, sorted(projects)))
    return found


@operation("admin")
def listening(runtime: Runtime) -> str:
    """The `listen` setting that a running daemon has taken up."""
    return runtime.settings.listen if runtime.resident else ""
