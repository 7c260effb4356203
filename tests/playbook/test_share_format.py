"""The team playbook's file, as sleeptime writes it and as people save it."""

import pytest

from sleeptime.playbook import share
from sleeptime.playbook.bullet import ID, shared_id
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.redact import redact
from sleeptime.playbook.share import Guard, Item

PNPM = Item("st-90000000005", "instructions", "Use pnpm.", ("0a1b2c3d",), (Guard("npm i"),))
FILE = share.with_item(b"", PNPM, "It is faster.")


def items(content):
    return share.parse(content)[0]


@pytest.mark.parametrize(
    "saved",
    [
        FILE,
        b"\xef\xbb\xbf" + FILE.replace(b"\n", b"\r\n"),
        FILE.replace(b"\n", b"\r"),
        FILE.replace(b"\n", b"  \n").rstrip(),
        FILE.replace(b"\n- ", b"\n* ").replace(b"  - ", b"\n\t* "),
        FILE.replace(b"Use pnpm. ", b"Use\n  pnpm.\n  ").replace(b"is faster", b"is\n    faster"),
        FILE.replace(b"- ", "-\xa0".encode()),
    ],
)
def test_the_way_that_it_was_saved_changes_nothing(saved):
    assert share.parse(saved) == ([PNPM], [])


@pytest.mark.parametrize("text", ["Keep `<!-- a -->` marks.", "Why: é & <b>", "Use *a*  |b| \\n"])
def test_a_text_comes_back_as_it_was_written(text):
    item = Item(shared_id(text), "pitfalls", " ".join(text.split()))
    assert items(share.with_item(FILE, item, "a\n- b <!--")) == [PNPM, item]


def test_adding_keeps_the_other_bytes_and_goes_by_id():
    old = b"\xef\xbb\xbf" + (FILE + b"\n## Notes\n\nOurs.\n").replace(b"\n", b"\r\n")
    first, last = (Item(f"st-9000000000{n}", "instructions", f"Rule {n}") for n in (1, 9))
    new = share.with_item(share.with_item(old, last, "x"), first, "x")
    assert items(new) == [first, PNPM, last]
    rest = iter(new.splitlines(keepends=True))
    assert all(line in rest for line in old.splitlines(keepends=True))
    assert new.count(b"\n") == new.count(b"\r\n")


def test_items_added_by_hand_get_ids_and_keep_their_headings_meaning():
    added = b"- Use tabs. <!-- st-90000000005 --><!-- hidden -->\n\n## Never\n\n1. Edit dist/\n"
    found = items(FILE + added)[1:]
    assert [each.content for each in found] == ["Use tabs.", "Never: Edit dist/"]
    assert [each.id for each in found] == [shared_id(each.content) for each in found]


def test_an_id_survives_in_a_log():
    ids = " ".join(f"[{shared_id(str(number))}]" for number in range(500))
    assert len(ID.findall(redact(ids))) == 500


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"- a\r\n<<<<<<< HEAD\r\n- b\r\n=======\r\n>>>>>>> x\r\n", "conflict at line 2"),
        (FILE.decode().encode("utf-16"), "UTF-8"),
        (b"- caf\xe9", "UTF-8"),
        (b"- a\n" * share.MAX_BYTES, "Shorten"),
    ],
    ids=["conflict", "utf-16", "latin-1", "long"],
)
def test_what_cannot_be_read_is_named(content, message):
    with pytest.raises(UserError, match=message):
        share.parse(content)
