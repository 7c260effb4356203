"""An idle daemon gives its memory back."""

from sleeptime.daemon.process.rest import Rest


def cached(store):
    return store.column("SELECT sum(memory_usage_bytes) FROM duckdb_memory()")[0]


def test_a_rest_is_due_once_after_each_spell_of_work(memory, do):
    rest = Rest(memory.store)
    for text in ("Use tabs.", "Use yarn."):
        do("add", text=text)
        assert [rest.due(), rest.due()] == [False, True]
        rest.take()
        assert not any(rest.due() for _ in range(3))
    assert len(do("list")) == 2


def test_a_rest_empties_the_cache_and_loses_nothing(memory):
    store = memory.store
    store.rows("INSERT INTO events (text) SELECT repeat(md5(n::TEXT), 9) FROM range(50000) t(n)")
    before = cached(store)
    Rest(store).take()
    assert cached(store) < before / 3
    assert store.column("SELECT count(*) FROM events") == [50_000]


def test_a_rest_never_starts_a_deleted_database_afresh(memory, do):
    do("add", text="Use tabs.")
    memory.store.path.unlink()
    Rest(memory.store).take()
    assert (len(do("list")), memory.store.path.exists()) == (1, False)
