"""Steps that test_faults_kills.py kills. Each can be run again, as a user would after a crash."""

import sys

from sleeptime.daemon import cycle, operations
from sleeptime.daemon.learning import refining, reflection
from sleeptime.daemon.learning.comparing import Comparison
from sleeptime.daemon.logs import following, ingest
from sleeptime.daemon.memory import Memory
from sleeptime.daemon.settings import Settings
from sleeptime.store import database

MARKER = "zebrafrog"
# It doubles a table's rows if it runs twice, and loses them if it runs by half.
MIGRATION = """
    CREATE TABLE old AS FROM failures; DELETE FROM failures; INSERT INTO failures FROM old;
    INSERT INTO failures FROM old; DROP TABLE old; ALTER TABLE sources ADD COLUMN colour VARCHAR"""


def arrange(step, setattr):
    """Many small transactions, bytes that can be searched, and no models to wait for."""
    scripts = [*database.migrations(), *[MIGRATION] * (step == "migration")]
    setattr(database, "migrations", lambda: scripts)
    setattr(database, "CONFIG", database.CONFIG | {"force_compression": "uncompressed"})
    setattr(ingest, "BATCH", 40)
    setattr(reflection, "BATCH", 100)
    setattr(refining, "compare", lambda *_: Comparison())


def take(step, logs):
    with Memory(Settings(meaning=False, refine="manual", workers=1)) as memory:

        def do(name, **arguments):
            return operations.perform(memory, name, arguments)

        if step == "ingest":
            ingest.scan(memory, following.name(memory, [logs]))
        elif step == "jobs":
            do("learn", paths=[logs])
        elif step == "compaction":
            do("compact", force=True)
            cycle.nightly(memory)
        elif step == "forget" and not do("tombstones"):
            do("forget", text=MARKER)


if __name__ == "__main__":
    operations.operations()
    arrange(sys.argv[1], setattr)
    print(flush=True)
    take(*sys.argv[1:])
    print(flush=True)
