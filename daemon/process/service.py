"""Installs the systemd units."""

import getpass
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from contextlib import closing
from importlib.resources import files
from pathlib import Path

from ...client.places import config
from ...jobs.model.agents.headless import agent_of
from ...jobs.model.keys import variable_patterns
from ...playbook.errors import UserError
from .. import model, settings
from ..list_entry import VARIABLE
from ..runtime import private_folder
from ..workers import Workers

_CARRIED = re.compile(
    r"SLEEPTIME_(?!URL$|TOKEN$)\w+|XDG_(STATE|CONFIG|DATA|CACHE)_HOME|HF_HOME"
    r"|SSL_CERT_FILE|NODE_EXTRA_CA_CERTS|(?i:(https?|all|no)_proxy)"
    # Where the agents keep their logs.
    r"|CLAUDE_CONFIG_DIR|CODEX_HOME|COPILOT_HOME|GEMINI_CLI_HOME|OPENCODE_DB|OPENCLAW_STATE_DIR"
    r"|PI_CODING_AGENT_(SESSION_)?DIR"
)
"""The shell's variables that the service needs too."""

_SYSTEM = Path("/etc/systemd/system")


def install(system: bool, managed: Sequence[str]) -> list[str]:
    """Write the unit and the private environment file, start the service, and say what was done.

    `managed` names the files outside the state folder that the daemon keeps current.
    """
    if (other := _unit(not system)) in installed():
        raise UserError(
            f"{other} is installed already, and one state folder has one daemon. First run "
            f"`sleeptime service uninstall{'' if system else ' --system'}`."
        )
    environment = Path(config("environment"))
    chosen = settings.load()
    named = model.names(chosen)
    listed = VARIABLE.findall(" ".join(chosen.exclude + chosen.local_only))
    names = _carry(environment, _variables(named, listed))
    steps = [f"Wrote {environment} (mode 0600) with {', '.join(names)}."]
    state, unit, path = private_folder(), _unit(system), _path(system)
    command = f"ExecStart={_quoted(sys.executable).replace('$', '$$')} -P -m sleeptime.cli run"
    variables = f"EnvironmentFile=-{str(environment).replace('%', '%%')}"
    if system:
        cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        models = Path(os.environ.get("HF_HOME") or cache / "huggingface")
        models.mkdir(parents=True, exist_ok=True)
        writable = f"ReadWritePaths={_quoted(state)} {_quoted(models)}"
        lines = ["[Service]", "ExecStart=", command, "EnvironmentFile=", variables, writable]
        # A file is replaced by renaming a draft, so its folder must be writable. "-": if it exists.
        for folder in sorted({Path(os.path.realpath(file)).parent for file in managed}):
            lines.append(f"ReadWritePaths={_quoted(f'-{folder}')}")
            steps.append(f"The service may write in {folder}, for a file that it keeps there.")
        for folder in sorted({agent.home() for agent in map(agent_of, named) if agent}):
            folder.mkdir(0o700, parents=True, exist_ok=True)
            lines.append(f"ReadWritePaths={_quoted(f'-{folder.resolve()}')}")
            steps.append(f"The service may write in {folder}, where the agent keeps its state.")
        put = ("install", "-D", "-m644", "/dev/stdin")
        _run(system, *put, _SYSTEM / "sleeptime@.service", text=_shipped("sleeptime@.service"))
        _run(system, *put, path, text="\n".join(lines) + "\n")
    else:
        text = _shipped("sleeptime.service")
        for line in (command, variables):
            text = re.sub(rf"(?m)^{line.split('=')[0]}=.*", line.replace("\\", r"\\"), text)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, "utf-8")
    steps.append(f"Wrote {path}.")
    try:
        for verb in (["daemon-reload"], ["enable", unit], ["restart", unit]):
            _systemctl(system, *verb)
    except UserError as error:
        advice = (
            f"`journalctl {'' if system else '--user '}-u {unit}` may say why. Without systemd, "
            "start `sleeptime run` some other way."
        )
        raise UserError("\n".join([*steps, str(error), advice])) from error
    steps.append(f"Started {unit}.")
    if not system:
        linger = ("loginctl", "enable-linger", getpass.getuser())
        try:
            _run(False, *linger)
            steps.append("Lingering is on, so it keeps running when you log out.")
        except UserError:
            steps.append(f"It stops when you log out, unless you run `sudo {' '.join(linger)}`.")
    return steps


def uninstall(system: bool) -> list[str]:
    """Stop the service and remove its unit."""
    unit, path = _unit(system), _path(system)
    if not path.exists():
        return [f"{unit} is not installed."]
    try:
        _systemctl(system, "disable", "--now", unit)
    finally:
        _run(system, "rm", "--", path)
    _systemctl(system, "daemon-reload")
    return [
        f"Stopped {unit} and removed {path}.",
        f"The playbook stays in {private_folder()}, and any key in {config('environment')}.",
    ]


def installed() -> list[str]:
    """The names of the units that are installed for this user."""
    return [_unit(system) for system in (False, True) if _path(system).exists()]


def _unit(system: bool) -> str:
    return f"sleeptime@{getpass.getuser()}.service" if system else "sleeptime.service"


def _path(system: bool) -> Path:
    if system:
        return _SYSTEM / f"{_unit(system)}.d" / "paths.conf"
    base = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    return base / "systemd" / "user" / _unit(system)


def _shipped(name: str) -> str:
    return (files("sleeptime.systemd") / name).read_text("utf-8")


def _quoted(path: object) -> str:
    """A path as one word of a unit file."""
    if "\n" in str(path):  # the rest of it would be a line of the unit
        raise UserError(f"A unit cannot name {str(path)!r}, which holds a line break. Rename it.")
    return '"' + re.sub(r'(["\\])', r"\\\1", str(path)).replace("%", "%%") + '"'


def _variables(models: Sequence[str], listed: Sequence[str]) -> dict[str, str]:
    """What the service needs from the shell. No key is copied but those of the named models."""
    patterns = [_CARRIED.pattern, *listed]
    patterns += [agent.variables for agent in map(agent_of, models) if agent]
    if others := [name for name in models if not agent_of(name)]:
        with closing(Workers(1)) as workers:
            patterns += workers.run(variable_patterns, others)
    needed = {k: v for k, v in os.environ.items() if re.fullmatch("|".join(patterns), k)}
    # It finds an agent and its Node.js. Some version managers add a link that dies with the shell.
    folders = [folder for folder in os.get_exec_path() if os.path.isabs(folder)]
    return needed | {"PATH": ":".join(dict.fromkeys([*folders, *map(os.path.realpath, folders)]))}


def _carry(path: Path, variables: dict[str, str]) -> list[str]:
    """Write variables into a private file, keeping its other lines."""
    names = sorted(variables)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.chmod(0o600)
    lines = path.read_text("utf-8").splitlines()
    lines = [line for line in lines if line.partition("=")[0].strip() not in names]
    for name in names:
        value = re.sub(r'(["\\`$])', r"\\\1", variables[name])
        lines.append(f'{name}="{value}"')
    path.write_text("".join(f"{line}\n" for line in lines), "utf-8")
    return names


def _systemctl(system: bool, *arguments: str) -> None:
    _run(system, "systemctl", *([] if system else ["--user"]), *arguments)


def _run(as_root: bool, *arguments: object, text: str = "") -> None:
    command = [*(["sudo"] if as_root and os.geteuid() else []), *map(str, arguments)]
    try:
        subprocess.run(command, input=text, text=True, capture_output=True, check=True)
    except FileNotFoundError as error:
        raise UserError(f"`{command[0]}` is not installed.") from error
    except subprocess.CalledProcessError as error:
        raise UserError(f"`{' '.join(command)}` failed: {error.stderr.strip()}") from error
