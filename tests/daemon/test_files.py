"""Attached files, artifacts, and the searches over them and over past sessions."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from msgspec.structs import replace
from product import ask, claude_log, eventually, run

from sleeptime.adapters import attachments
from sleeptime.playbook.errors import UserError
from sleeptime.store import database

KEY = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"


@pytest.fixture
def docs(tmp_path):
    (folder := tmp_path / "docs").mkdir()
    (folder / "long.txt").write_text("".join(f"line {n} of the long file\n" for n in range(1, 901)))
    (folder / "guide.md").write_text(f"# Guide\n\nRefunds take a week.\nThe key is {KEY}\n")
    return folder


@pytest.fixture
def shop(do):
    return lambda operation, /, **arguments: do(operation, **{"project": "shop"} | arguments)


def names(library):
    return [file.name for file in library.files]


def pdf(text):
    """The least that a reader takes for a PDF of one page."""
    stream = f"BT /F1 12 Tf 20 50 Td ({text}) Tj ET"
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        "<</Type/Pages/Kids[3 0 R]/Count 1>>",
        "<</Type/Page/Parent 2 0 R/MediaBox[0 0 300 99]/Contents 4 0 R"
        "/Resources<</Font<</F1<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
        f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
    ]
    body, table = "%PDF-1.4\n", "xref\n0 5\n0000000000 65535 f \n"
    for number, each in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{each}\nendobj\n"
    return f"{body}{table}trailer<</Size 5/Root 1 0 R>>\nstartxref\n{len(body)}\n%%EOF".encode()


def test_a_window_is_bounded_and_every_line_has_its_own_number(shop, docs):
    shop("attach_files", paths=[str(docs)])
    for start in (1, 41, 42, 43, 555, 850, 900):
        shown = shop("open", name="docs/long.txt", line=start).split("\n")[2:-1]
        wanted = range(start, min(start + 100, 901))
        assert shown == [f"{n}: line {n} of the long file" for n in wanted]
    with pytest.raises(UserError, match="only 900"):
        shop("open", name="docs/long.txt", line=901)


def test_blank_and_huge_lines_keep_their_numbers(shop, docs):
    (docs / "odd.txt").write_text("x" * 50_000 + "needle" + "\n" * 3000 + "last")
    shop("attach_files", paths=[str(docs)])
    assert len(shop("open", name="docs/odd.txt")) < 9000
    assert "open at 2-101" in shop("open", name="docs/odd.txt", line=2)
    assert "odd.txt:3001: last" in shop("grep", pattern="^last$")
    assert len(found := shop("grep", pattern="needle")) < 500
    assert "needle" in found


def test_past_the_cap_the_least_recently_used_file_closes(runtime, shop):
    runtime.settings = replace(runtime.settings, open_files=2)
    for name in "abc":
        shop("artifact_create", name=name, text=f"Text of {name}.")
    for name in "aba":
        shop("open", name=name)
    assert "Closed b" in shop("open", name="c")
    shop("close", name="a")
    text = shop("context").text
    assert [name for name in "abc" if f"Text of {name}." in text] == ["c"]
    assert "[file: b | artifact | 1 lines | closed]" in text
    assert "Text of" not in shop("context", agent="another").text


def test_an_agent_reaches_only_what_was_attached(shop, docs, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("forbidden")
    (docs / "link.txt").symlink_to(outside)
    (docs / "up").symlink_to(tmp_path)
    os.mkfifo(docs / "pipe")
    (docs / ".gitignore").write_text("build/\n*.log\n")
    (tmp_path / ".git").mkdir()
    (tmp_path / ".gitignore").write_text("/docs/local.md\n")
    (docs / "sub").mkdir()
    (docs / "sub" / ".gitignore").write_text("!keep.log\n")
    (docs / "sub" / "keep.log").write_text("kept")
    for name in (".env", "sub/.git/config", "build/out.txt", "sub/a.log", "local.md"):
        (docs / name).parent.mkdir(exist_ok=True)
        (docs / name).write_text("forbidden")
    (docs / "image.png").write_bytes(b"\x89PNG\0forbidden")
    library = shop("attach_files", paths=[str(docs)])
    assert names(library) == ["docs/guide.md", "docs/long.txt", "docs/sub/keep.log"]
    assert [each.path for each in library.skipped] == [str(docs / "image.png")]
    assert shop("grep", pattern="forbidden") == "No line matches."
    for name in ("docs/../outside.txt", str(outside), "docs/link.txt", "docs/up/outside.txt"):
        with pytest.raises(UserError, match="No file"):
            shop("open", name=name)
    with pytest.raises(UserError, match="No file"):
        shop("open", name="docs/guide.md", project="blog")
    assert shop("grep", pattern="Refunds", project="blog") == "No line matches."
    assert KEY not in shop("open", name="docs/guide.md")
    for swapped in ("link.txt", "pipe", "up/outside.txt"):
        with pytest.raises(UserError):
            attachments.read(str(docs / swapped))
    with pytest.raises(UserError, match="neither a file"):
        shop("attach_files", paths=[str(docs / "pipe")])


def test_an_attachment_that_turns_into_a_link_is_dropped(do, shop, docs, tmp_path):
    shop("attach_files", paths=[str(docs)])
    docs.symlink_to(docs.rename(tmp_path / "elsewhere"))
    assert names(shop("library")) == []
    assert [each.reason for each in do("status").skipped] == ["it has become a link"]


def test_excluded_folders_and_our_own_state_stay_out(runtime, shop, docs):
    (docs / "client").mkdir()
    (docs / "client" / "deal.md").write_text("forbidden")
    assert "docs/client/deal.md" in names(shop("attach_files", paths=[str(docs)]))
    runtime.settings = replace(runtime.settings, exclude=(str(docs / "client"),))
    assert "docs/client/deal.md" not in names(shop("library"))
    for path in (docs / "client" / "deal.md", runtime.folder, runtime.store.path):
        with pytest.raises(UserError, match="excluded"):
            shop("attach_files", paths=[str(path)])


def test_past_the_limits_it_says_so(runtime, shop, docs, monkeypatch):
    monkeypatch.setattr(attachments, "MAX_FILE", 1000)
    assert "larger than" in shop("attach_files", paths=[str(docs)]).skipped[0].reason
    monkeypatch.setattr(attachments, "MAX_FILES", 1)
    with pytest.raises(UserError, match="more than 1 files"):
        shop("attach_files", paths=[str(docs)], project="blog")
    assert not runtime.health()["files"].problem


def test_a_pdf_is_read_and_a_broken_one_is_named(shop, docs):
    (docs / "terms.pdf").write_bytes(pdf("Warranty lasts two years"))
    (docs / "broken.pdf").write_bytes(b"%PDF-1.4 nothing")
    (skipped,) = shop("attach_files", paths=[str(docs)]).skipped
    assert "damaged" in skipped.reason
    assert "docs/terms.pdf:2: Warranty lasts two years" in shop("grep", pattern="Warranty")


def test_a_file_saved_on_windows_reads_the_same(shop, docs):
    (docs / "dos.txt").write_bytes(b"\xef\xbb\xbfone\r\ntwo\r\n")
    shop("attach_files", paths=[str(docs)])
    assert "dos.txt:1: one\ndocs/dos.txt:2: two\n" in shop("grep", pattern="^(one|two)$")


@pytest.mark.slow
def test_the_daemon_follows_changes_until_a_folder_is_detached(daemon, docs):
    daemon()
    run("file", "attach", docs, "-p", "shop")
    (docs / "guide.md").write_text("Refunds take a day.")
    eventually(lambda: "a day" in ask("grep", pattern="Refunds", project="shop"), 30)
    (docs / "guide.md").unlink()
    eventually(lambda: "guide" not in ask("files", project="shop"), 30)
    run("file", "detach", docs, "-p", "shop")
    assert run("file", "grep", "line", "-p", "shop").stdout == "No line matches.\n"


def test_grep_is_bounded_whatever_the_pattern(shop, docs):
    (docs / "a.txt").write_text("a" * 100_000)
    shop("attach_files", paths=[str(docs)])
    assert shop("grep", pattern="(a+)+b") == "No line matches."
    assert shop("grep", pattern="line").count("long.txt") == 50
    assert "long.txt" not in shop("grep", pattern="e", under="docs/g")
    for pattern in ("(", r"(a)\1", "(?=a)", "(.*a){900}"):
        with pytest.raises(UserError, match=r"RE2|costly"):
            shop("grep", pattern=pattern)


@pytest.mark.slow
def test_a_slow_search_holds_up_no_edit_and_spoils_no_forget(runtime, do, shop, monkeypatch):
    monkeypatch.setattr(database, "SEARCH_SECONDS", 3)
    shop("set_block", label="notes", value="A zebrafrog.")
    with ThreadPoolExecutor() as threads:
        endless = "SELECT max(hash(range, value)) FROM blocks, range(1e12::BIGINT)"
        slow = threads.submit(runtime.store.search, endless)
        eventually(slow.running)
        shop("memory_append", label="notes", text="Stock is low.")
        assert not slow.done()
        do("forget", text="zebrafrog")
        assert isinstance(slow.exception(), UserError)
    assert [block.value for block in do("blocks")] == ["Stock is low."]


def test_without_the_model_passages_are_found_by_their_words(shop, docs):
    shop("attach_files", paths=[str(docs)])
    found = shop("search_files", query="how long is a refund taking", limit=1)
    assert "docs/guide.md:1:" in found
    assert shop("search_files", query="giraffes") == "No passage matches."


def test_artifacts_have_versions_and_the_users_files_cannot_be_edited(do, shop, docs):
    shop("attach_files", paths=[str(docs)])
    shop("artifact_create", name="plan.md", text="Step one.")
    shop("artifact_edit", name="plan.md", old="", new="Step two.")
    shop("artifact_edit", name="plan.md", old="one", new="zero")
    versions = [each.value for each in shop("versions", label="plan.md", artifact=True)]
    assert versions == ["Step one.", "Step one.\nStep two.", "Step zero.\nStep two."]
    do("undo", change=do("history")[0].number)
    assert "1: Step one." in shop("open", name="plan.md")
    for tool, arguments, why in [
        ("artifact_edit", {"name": "docs/guide.md", "old": "week", "new": "day"}, "user's file"),
        ("artifact_create", {"name": "docs/guide.md", "text": "Mine."}, "exists"),
        ("artifact_create", {"name": "../x", "text": "Mine."}, "will not do"),
        ("artifact_create", {"name": "x", "text": "Now `sudo rm -rf /`."}, "other sessions"),
        ("artifact_create", {"name": "x", "text": "word " * 30_000}, "at most"),
        ("artifact_edit", {"name": "plan.md", "old": "", "new": "x", "project": "blog"}, "No file"),
    ]:
        with pytest.raises(UserError, match=why):
            shop(tool, **arguments)


def test_conversation_search_keeps_to_one_projects_redacted_history(runtime, do, tmp_path):
    logs = {
        "old": claude_log("old", "Why do Refunds fail?", ("env", f"refunds: {KEY}", 0)),
        "new": claude_log("new", "The refunds page is 100% slow", cwd="/srv/shop", at=1767700000),
        "other": claude_log("other", "Write about refunds", cwd="/srv/blog"),
    }
    for name, log in logs.items():
        (tmp_path / f"{name}.jsonl").write_text(log)
    do("learn", paths=[str(tmp_path)])

    def found(query, **more):
        text = do("conversation_search", query=query, project="/srv/shop", history="all", **more)
        assert KEY not in text
        return [line.split("session ")[1].split(":")[0] for line in text.split("\n")[1:-1]]

    assert found("REFUNDS") == ["new, user", "old, result", "old, user"]
    assert found("refunds", role="tool") == ["old, result"]
    assert found("fail refunds") == found('"refunds fail?"') == ["old, user"]
    assert found('"fail refunds"') == found("r_funds") == found("ref.nds") == []
    assert found("%") == ["new, user"]
    runtime.settings = replace(runtime.settings, exclude=("/srv/shop",))
    with pytest.raises(UserError, match="excluded"):
        found("refunds")
