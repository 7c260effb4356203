"""Steps that faults/test_kills.py kills. Each can be run again, as a user would after a crash."""

import sys
from pathlib import Path

from sleeptime.daemon import api, nightly, startup
from sleeptime.daemon.compact import compaction
from sleeptime.daemon.compact.compare import Comparison
from sleeptime.daemon.ingest import following, scan
from sleeptime.daemon.reflect import reflection
from sleeptime.daemon.settings import Settings
from sleeptime.store import database, versions

MARKER = "zebrafrog"
# It doubles a table's rows if it runs twice, and loses them if it runs by half.
MIGRATION = """
    CREATE TABLE old AS FROM failures; DELETE FROM failures; INSERT INTO failures FROM old;
    INSERT INTO failures FROM old; DROP TABLE old; ALTER TABLE sources ADD COLUMN colour VARCHAR"""


def arrange(step, setattr):
    """Many small transactions, bytes that can be searched, and no models to wait for."""
    if step == "migration":
        (script := Path.home() / "999-test.sql").write_text(MIGRATION)
        migrations = [*versions.migrations(), [script]]
        setattr(versions, "migrations", lambda: migrations)
    setattr(database, "CONFIG", database.CONFIG | {"force_compression": "uncompressed"})
    setattr(scan, "BATCH", 40)
    setattr(reflection, "BATCH", 100)
    setattr(compaction, "compare", lambda *_, **__: Comparison())


def take(step, logs):
    with startup.opened(Settings(meaning=False, refine="manual", workers=1)) as runtime:

        def do(name, **arguments):
            return api.perform(runtime, name, arguments)

        if step == "ingest":
            scan.scan(runtime, following.name(runtime, [logs]))
        elif step == "jobs":
            do("learn", paths=[logs])
        elif step == "compaction":
            do("compact", force=True)
            nightly.nightly(runtime)
        elif step == "forget" and not do("tombstones"):
            do("forget", text=MARKER)


if __name__ == "__main__":
    api.operations()
    arrange(sys.argv[1], setattr)
    print(flush=True)
    take(*sys.argv[1:])
    print(flush=True)
