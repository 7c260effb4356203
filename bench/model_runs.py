"""Runs the product on a set of real logs, with a loopback server as its model."""

import json
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from rig import CORPUS

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests" / "rigs"))

from model_server import ModelServer, Reply  # noqa: E402

__all__ = ["CORPUS", "PROGRAM", "SETS", "ModelServer", "Reply", "curating", "learned", "product"]

PROGRAM = Path(sys.executable).parent / "sleeptime"
SETS = ("coding", "django", "airline")


def curating(request):
    return request.system.startswith("You are the Curator")


@contextmanager
def product(server, program=PROGRAM, **settings):
    """A function that runs `sleeptime ... --json` in a home of its own."""
    with tempfile.TemporaryDirectory() as home:
        # The budget is raised so that a whole set goes through in one day.
        chosen = {"daily_tokens": 10**8, "meaning": "false", "refine": "manual", **settings}
        environment = {"HOME": home, "PATH": os.environ["PATH"]}
        environment |= {f"SLEEPTIME_{name.upper()}": str(value) for name, value in chosen.items()}

        def run(*arguments):
            done = subprocess.run(
                [program, *map(str, arguments), "--json"],
                env=environment | server.environment,
                input="",
                capture_output=True,
                text=True,
            )
            if done.returncode:
                sys.exit(done.stderr)
            return json.loads(done.stdout)

        yield run


def learned(run, corpus, name):
    """Learn from one set, with its outcomes known before the model is asked."""
    logs = corpus / "runs" / name
    if (outcomes := logs.with_name(f"{name}-outcomes.json")).exists():
        run("learn", logs, "--project", name)
        run("feedback", outcomes)
    return run("learn", logs, "--project", name, "--yes")
