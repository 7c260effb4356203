"""Every table says what `forget` and redaction do with it."""

from sleeptime.daemon.forget.erase import Erasure
from sleeptime.store.tables import TABLES, ByStep, Table, WithBullet, WithText, WithWording


def test_every_table_declares_what_forget_does_with_it(runtime):
    assert runtime.store.tables().keys() == TABLES.keys(), "see store/tables.py"
    for name, table in TABLES.items():
        assert table.forget, name
        assert all(hasattr(Erasure, r.step) for r in table.forget if isinstance(r, ByStep)), name


def test_every_text_column_is_declared_as_free_text_or_as_a_name(runtime):
    for name, columns in runtime.store.tables().items():
        textual = [
            column for column, shape in columns.items() if shape.startswith(("VARCHAR", "JSON"))
        ]
        assert sorted(TABLES[name].text + TABLES[name].names) == sorted(textual), name


def test_a_declaration_is_all_that_forget_needs_for_a_new_table(runtime, do, monkeypatch):
    first, second, third = (do("add", text=f"Rule {number}.").id for number in range(3))
    runtime.store.rows("CREATE TABLE added (rule VARCHAR, copy VARCHAR, words VARCHAR)")
    rows = [(first, "", "a"), ("", first, "b"), (second, "", "a zebrafrog"), (third, third, "c")]
    runtime.store.append("added", rows, "rule copy words")
    declared = Table(WithBullet("rule"), WithWording("copy"), WithText(), text="words")
    monkeypatch.setitem(TABLES, "added", declared)
    do("forget", bullet=[first])
    do("forget", text="zebrafrog")
    assert runtime.store.rows("FROM added") == rows[-1:]
