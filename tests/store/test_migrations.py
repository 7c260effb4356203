"""Changing the schema."""

import pytest
from product import run

from sleeptime.daemon import startup
from sleeptime.daemon.settings import Settings
from sleeptime.store import bullets, damage, sources, versions

ADD_COLUMN = "ALTER TABLE sources ADD COLUMN colour VARCHAR DEFAULT 'red'"
PAINT = """def run(connection):
    connection.execute("INSERT INTO sources (path, colour) VALUES ('/srv/logs', 'blue')")
"""


def test_migrations_are_numbered_without_a_gap_or_a_clash():
    for number, migration in enumerate(versions.migrations(), 1):
        (stem,) = {step.stem for step in migration}
        assert stem.startswith(f"{number:03}-")


def test_a_migration_keeps_everything_and_is_preceded_by_a_backup(add_migration):
    run("add", "Use tabs.")
    add_migration("999-colour.sql", ADD_COLUMN)
    with startup.opened(Settings()) as runtime:
        assert [bullet.content for bullet in bullets.bullets(runtime.store)] == ["Use tabs."]
    (backup,) = damage.list_backups(runtime.folder)
    assert backup.stem.endswith("before-migration")
    assert "newer sleeptime" in run("list", check=False).stderr


def test_a_python_step_follows_its_sql_and_writes_leave_a_new_column_alone(add_migration):
    add_migration("999-colour.py", PAINT)
    add_migration("999-colour.sql", ADD_COLUMN)
    with startup.opened(Settings()) as runtime:
        sources.put_sources(runtime.store, map(sources.Source, ["/srv/logs", "/srv/more"]))
        found = runtime.store.rows("SELECT path, attached, colour FROM sources ORDER BY path")
    assert found == [("/srv/logs", False, "blue"), ("/srv/more", False, "red")]


def test_a_migration_that_fails_changes_nothing(add_migration):
    run("add", "Use tabs.")
    add_migration("999-broken.sql", "DELETE FROM bullets")
    add_migration("999-broken.py", "def run(connection): 1 / 0")
    with pytest.raises(ZeroDivisionError), startup.opened(Settings()):
        pass
    assert "Use tabs." in run("list").stdout
