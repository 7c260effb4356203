"""Fixtures that run sleeptime as its users do, and made-up logs to run it on."""

import json
import subprocess
import sys
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path

import pytest

from sleeptime.client import wire
from sleeptime.daemon import api, settings, startup
from sleeptime.daemon.publish.publishing import publish
from sleeptime.store import journal

BIN = Path(sys.executable).parent


def run(*arguments, check=True, **options):
    """Run `sleeptime` in a process of its own."""
    command = [BIN / "sleeptime", *map(str, arguments)]
    options.setdefault("input", "")
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert not check or done.returncode == 0, done.stderr
    return done


def data(*arguments, **options):
    """What a command prints with `--json`."""
    return json.loads(run(*arguments, "--json", **options).stdout)


def hook(event, **fields):
    """The context that `sleeptime-hook` gives for an event."""
    sent = json.dumps({"hook_event_name": event, **fields})
    done = subprocess.run([BIN / "sleeptime-hook"], input=sent, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout and json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def ask(operation, **arguments):
    """Call the running daemon."""
    return wire.call(operation, arguments, timeout=120)


def eventually(check, seconds=90):
    """Poll until something holds, and return it."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


def answers():
    try:
        return ask("status")["daemon"]
    except OSError:
        return False


@pytest.fixture
def daemon(home):
    """Starts `sleeptime run` with some arguments, and stops it after the test."""
    started = []

    def start(*arguments, wait=True):
        with (home / "daemon.err").open("a") as errors:
            command = [BIN / "sleeptime", "run", *map(str, arguments)]
            started.append(subprocess.Popen(command, stderr=errors))
        if wait:
            eventually(lambda: started[-1].poll() is not None or answers())
            assert started[-1].poll() is None, (home / "daemon.err").read_text()
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


@pytest.fixture
def runtime(home):
    """The store, open in this process."""
    with startup.opened(settings.load()) as opened:
        yield opened


@pytest.fixture
def do(runtime):
    """Performs an operation in this process."""
    return lambda name, /, **arguments: api.perform(runtime, name, arguments)


def claude_log(session, *turns, cwd="/srv/shop", at=1767600000):
    """A Claude Code log. A turn is the user's words, or (command, output, exit code)."""
    messages = []
    for number, turn in enumerate(turns):
        if isinstance(turn, str):
            messages.append(("user", turn))
            continue
        command, output, code = turn
        id = f"toolu_{session}_{number}"
        call = {"type": "tool_use", "id": id, "name": "Bash", "input": {"command": command}}
        text = f"Exit code {code}\n{output}" if code else output
        result = {"type": "tool_result", "tool_use_id": id, "content": text, "is_error": bool(code)}
        messages += [("assistant", [call]), ("user", [result])]
    return "".join(
        json.dumps(
            {
                "type": role,
                "sessionId": session,
                "uuid": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{session}-{number}")),
                "cwd": str(cwd),
                "timestamp": datetime.fromtimestamp(at + number, UTC).isoformat(),
                "message": {"role": role, "content": content},
            }
        )
        + "\n"
        for number, (role, content) in enumerate(messages)
    )


def mistake(session, **options):
    """A session that makes one mistake and fixes it. Two of them teach `python3`."""
    return claude_log(
        session,
        f"Fix the migration of ticket {session}",
        ("python manage.py migrate", "bash: python: command not found", 127),
        ("python3 manage.py migrate", "No migrations to apply.", 0),
        **options,
    )


def apply(runtime, deltas, actor):
    """Apply deltas as one change, and publish it."""
    change = journal.apply(runtime.store, deltas, actor)
    publish(runtime)
    return change
