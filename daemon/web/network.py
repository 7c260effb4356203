"""The daemon's network listener, for other hosts. It is off until `listen` is set."""

import re
from functools import partial
from ipaddress import ip_address
from os.path import expanduser
from typing import TYPE_CHECKING, Any

from ...playbook.errors import UserError
from .. import api, projects, token_limits
from ..log import log
from ..runtime import Runtime
from ..settings import Settings
from ..tokens import Tokens

if TYPE_CHECKING:
    from .listener import Listener

_LOCAL = re.compile(r"(.*_)?(paths?|source|cluster|course)")
"""The names of the arguments that would have the daemon open a file or a connection."""


def perform_for_remote(runtime: Runtime, name: str, arguments: dict[str, Any]) -> Any:
    """Perform an operation for another machine, whose paths mean nothing on this one."""
    for argument, value in arguments.items():
        if value and _LOCAL.fullmatch(argument):
            raise UserError(f"`{argument}` can be given only on the daemon's own machine.")
    with projects.for_remote_caller():
        if token_limits.permitted.get() and not api.operations()[name].self_limiting:
            if "project" not in api.operations()[name].arguments.__struct_fields__:
                token_limits.require_every_project("ask about all projects")
            given = str(arguments.get("project") or "")
            arguments = arguments | {"project": token_limits.permitted_project(runtime, given)}
        return api.perform(runtime, name, arguments)


class Network:
    """Keeps the listener in step with the settings."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._listener: Listener | None = None

    def configure(self, new: Settings) -> None:
        """Restart the listener, which reloads the certificate. On failure, restore the old one."""
        was_listening = self._listener is not None
        self.close()
        try:
            self._listen(new)
        except UserError:
            if was_listening:
                self._listen(self._runtime.settings)
            raise

    def close(self) -> None:
        """Stop listening."""
        if self._listener:
            self._listener.close()
        self._listener = None

    def _listen(self, settings: Settings) -> None:
        if not settings.listen:
            return
        from .app import app
        from .listener import Listener

        tokens = Tokens(self._runtime.folder)
        if not tokens.grants():
            log.warning("no host can call until `sleeptime token create NAME` makes a token")
        served = app(partial(perform_for_remote, self._runtime), tokens.identify, settings)
        certificate, key = expanduser(settings.tls_certificate), expanduser(settings.tls_key)
        self._listener = Listener(served, settings.listen, certificate, key)
        log.info("listening", url=self._listener.url)
        if not certificate and not ip_address(self._listener.host).is_loopback:
            log.warning("tokens and runs cross the network in the clear; set `tls_certificate`")
