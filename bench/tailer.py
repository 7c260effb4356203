"""Reading and redaction, against bare JSON decoding of the same files.

python bench/tailer.py [CORPUS]
"""

import sys
import tempfile
import time
from pathlib import Path

import orjson

from sleeptime.adapters.tailer.discover import logs
from sleeptime.adapters.tailer.reader import read, read_all
from sleeptime.playbook.redact import redact

AWKWARD = ["password=", "token: '", 'key="', "://a:", "curl ", "mysql ", "eyJ", "sk-", "A", "\\"]
AWKWARD += [
    "password=hunter2 ",
    "-----BEGIN PRIVATE" + " KEY-----",
    "name: key ",
    "my password is ",
]


def seconds(work, *arguments):
    """The least CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def decode(paths):
    for path in paths:
        data = Path(path).read_bytes()
        for each in data.splitlines() if path.endswith(".jsonl") else [data]:
            try:  # noqa: SIM105 (suppress would slow the baseline)
                orjson.loads(each)
            except ValueError:
                pass


def texts(paths):
    return [event.text for path in paths for each in read_all(path) for event in each.events]


def append_cost(folder, source, copies):
    """The time to read one more line of a log that holds so many copies of the source."""
    path, data = folder / f"{copies}.jsonl", Path(source).read_bytes()
    path.write_bytes(data * copies)
    *_, last = read_all(path)
    with path.open("ab") as file:
        file.write(data.splitlines(keepends=True)[-1])
    return path.stat().st_size, seconds(read, last.position)


def main(corpus):
    for name in ("coding", "django", "airline"):
        paths = [path for path, _ in logs(corpus / "runs" / name)]
        size = sum(Path(path).stat().st_size for path in paths) / 1e6
        bare, whole = seconds(decode, paths), seconds(texts, paths)
        kept = texts(paths)
        rate = sum(map(len, kept)) / 1e6 / seconds(lambda kept=kept: list(map(redact, kept)))
        print(
            f"{name}: {size:.0f} MB read at {size / whole:.0f} MB/s, {whole / bare:.1f}x orjson; "
            f"redaction alone {rate:.0f} MB/s"
        )

    growth = {
        piece: seconds(redact, piece * 20_000) / seconds(redact, piece * 2000) for piece in AWKWARD
    }
    worst = max(growth, key=growth.get)
    print(f"ten times the awkward text: at worst {growth[worst]:.1f}x the time ({worst!r})")

    with tempfile.TemporaryDirectory() as scratch:
        source, _ = next(logs(corpus / "runs" / "coding"))
        for copies in (1, 200):
            size, cost = append_cost(Path(scratch), source, copies)
            print(f"a line appended to {size / 1e6:.1f} MB: {cost * 1e3:.2f} ms")
        for number in range(50_000):
            folder = Path(scratch, "many", str(number % 500))
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.jsonl").touch()
        print(f"finding 50,000 logs: {seconds(lambda: list(logs(folder.parent))):.2f} s")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).parents[2] / "shared" / "corpus")
