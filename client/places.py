"""Where sleeptime's files are. The hook imports this, so it imports next to nothing."""

import os

MODEL_CALLS = "sleeptime-model-calls"
"""The name of the folder in which an agent runs as the model. Its logs from there are not read."""


def _folder(variable: str, default: str) -> str:
    if home := os.environ.get("SLEEPTIME_HOME"):
        return os.path.abspath(os.path.expanduser(home))
    base = os.environ.get(variable, "")
    return os.path.join(base if os.path.isabs(base) else os.path.expanduser(default), "sleeptime")


def state(*names: str) -> str:
    """The private folder with the database, the snapshot and the socket, or a path in it."""
    return os.path.join(_folder("XDG_STATE_HOME", "~/.local/state"), *names)


def config(*names: str) -> str:
    """The folder with the settings, or a path in it."""
    return os.path.join(_folder("XDG_CONFIG_HOME", "~/.config"), *names)
