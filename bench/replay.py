"""How the time of `sleeptime eval` grows with the logs: python bench/replay.py [SESSIONS]

Each made-up session meets one error that all share, and one of its own, so both the evidence of one
lesson and the number of lessons grow with the logs.
"""

import os
import sys
import tempfile
from pathlib import Path

from sleeptime.daemon import api, settings, startup

sys.path.insert(0, str(Path(__file__).parents[1] / "tests" / "rigs"))
from product import claude_log


def session(number):
    tool = "tool" + "".join(chr(ord("a") + int(digit)) for digit in str(number))
    return claude_log(
        f"s{number}",
        f"Migrate the database, then run {tool}",
        ("python manage.py migrate", "bash: python: command not found", 127),
        ("python3 manage.py migrate", "No migrations to apply.", 0),
        (f"{tool} build --{tool}", f"error: unrecognized argument: --{tool}", 2),
        (f"{tool} build", "Built.", 0),
        at=1700000000 + 60 * number,
    )


def cpu_seconds():
    return sum(os.times()[:4])  # with the workers', once they have ended


def main(fewest=500):
    for count in (fewest, 2 * fewest, 4 * fewest):
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SLEEPTIME_HOME"] = f"{folder}/home"
            log = Path(folder, "sessions.jsonl")
            log.write_text("".join(map(session, range(count))))
            began = cpu_seconds()
            with startup.opened(settings.load()) as runtime:
                replayed = api.perform(runtime, "eval", {"paths": [str(log)]})
            each = 1000 * (cpu_seconds() - began) / count
            lessons = replayed.bullets + sum(reason.lessons for reason in replayed.rejected)
            print(f"{count:,} sessions, {lessons:,} lessons: {each:.1f} ms of CPU a session")


if __name__ == "__main__":
    api.operations()
    main(*map(int, sys.argv[1:]))
