"""An idle daemon gives its memory back."""

import pytest

from sleeptime.daemon.process.idle_trim import IdleTrim


def cached(store):
    return store.column("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")[0]


@pytest.mark.slow
def test_a_rest_is_due_once_after_each_spell_of_work(runtime, do):
    rest = IdleTrim(runtime.store)
    for text in ("Use tabs.", "Use yarn."):
        do("add", text=text)
        assert [rest.due(), rest.due()] == [False, True]
        rest.trim()
        assert not any(rest.due() for _ in range(3))
    assert len(do("list")) == 2


def test_a_rest_empties_the_cache_and_loses_nothing(runtime):
    store = runtime.store
    store.rows("INSERT INTO events (text) SELECT repeat(md5(n::TEXT), 9) FROM range(50000) t(n)")
    before = cached(store)
    IdleTrim(store).trim()
    assert cached(store) < before / 3
    assert store.column("SELECT count(*) FROM events") == [50_000]


def test_a_rest_never_starts_a_deleted_database_afresh(runtime, do):
    do("add", text="Use tabs.")
    runtime.store.path.unlink()
    IdleTrim(runtime.store).trim()
    assert (len(do("list")), runtime.store.path.exists()) == (1, False)
