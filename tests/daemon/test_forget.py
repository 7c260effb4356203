"""`forget`: gone from everything derived, from every file of ours, and for good."""

import json
import shutil
import subprocess
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import Mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace
from product import apply, ask, claude_log, data, eventually, hook, mistake, run

from sleeptime.daemon import api, startup
from sleeptime.daemon.curate.curation import curate
from sleeptime.daemon.forget import tombstones
from sleeptime.daemon.publish import managed_files
from sleeptime.daemon.settings import Settings
from sleeptime.playbook.bullet import Author, Status
from sleeptime.playbook.clip import MARK
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.evidence import Evidence, Reflection
from sleeptime.playbook.tombstone import (
    SHORTEST_END,
    Ban,
    Tombstone,
    fingerprints,
    topic_fingerprints,
)
from sleeptime.store import database, evidence

MARKER = "zebrafrog"
RULE = f"Always run the {MARKER} checker before you commit."
EVERY = [status.value for status in Status]


@pytest.fixture(autouse=True)
def uncompressed(monkeypatch):
    """Compression would hide a marker from a search of the bytes."""
    monkeypatch.setitem(database.CONFIG, "force_compression", "uncompressed")


@pytest.fixture
def logs(tmp_path):
    folder = tmp_path / "logs"
    folder.mkdir()
    for name in "ab":
        (folder / f"{name}.jsonl").write_text(mistake(name))
    (folder / "secret.jsonl").write_text(
        claude_log("secret", RULE, ("ls", MARKER, 0), cwd="/srv/lab")
    )
    return folder


def holders(folder):
    """Found by another process: opening the live file here would drop this one's lock on it."""
    found = subprocess.run(["grep", "-rlia", MARKER, folder], capture_output=True, text=True)
    return {Path(line).name.split("-")[-1] for line in found.stdout.splitlines()}


def contents(do):
    return [bullet.content for bullet in do("list", statuses=EVERY)]


def marked(do):
    return [bullet for bullet in do("list", statuses=EVERY) if MARKER in bullet.content]


def merge(runtime, loser, winner):
    merged = replace(loser, status=Status.RETIRED, settled=True, merged_into=winner.id)
    apply(runtime, [Delta("merge", loser, merged)], "refine")


@pytest.mark.parametrize("by", ["text", "session", "project", "source", "bullet"])
def test_a_marker_is_in_no_byte_of_any_file_afterwards(runtime, do, logs, by):
    if by == "bullet":  # a bullet's evidence is the user's words, not the listing
        (logs / "secret.jsonl").write_text(claude_log("secret", RULE, cwd="/srv/lab"))
    do("learn", paths=[str(logs)])
    (bullet,) = marked(do)
    do("edit", id=bullet.id, text=f"Run the {MARKER} checker first.")
    winner = do("add", text="Check your work before you commit.", project="/srv/lab")
    if by != "bullet":
        merge(runtime, marked(do)[0], winner)
    do("backup")
    runtime.store.rows("CHECKPOINT")
    assert holders(runtime.folder) >= {"live.duckdb", "manual.duckdb"}

    choice = {"text": MARKER.upper(), "session": ["secret"], "project": "/srv/lab",
              "source": str(logs / "secret.jsonl"), "bullet": [bullet.id]}  # fmt: skip
    receipt = do("forget", **{by: choice[by]})

    assert holders(runtime.folder) == set()
    assert bullet.id in [each.id for each in receipt.removed.bullets]
    assert receipt.still_present == []
    assert any("python3" in content for content in contents(do))
    assert (winner.content in contents(do)) == (by != "project")

    shutil.copytree(logs, logs.with_name("copy"))
    do("learn", paths=[str(logs), str(logs.with_name("copy"))])
    runtime.store.rows("CHECKPOINT")
    assert holders(runtime.folder) == set()


@pytest.mark.slow
@pytest.mark.parametrize("by", ["text", "session", "project", "source", "topic"])
def test_a_marker_leaves_blocks_artifacts_files_and_history_search(runtime, do, logs, by):
    lab = {"project": "/srv/lab"}
    (logs / "secret.jsonl").write_text(claude_log("secret", f"Feed the {MARKER}", cwd="/srv/lab"))
    do("learn", paths=[str(logs)])
    do("keep_blocks", **lab)
    do("set_block", label="shared", value="Written by the user.", read_only=False)
    do("memory_append", label="shared", text=f"The {MARKER} is fed.", session="secret", **lab)
    do("memory_append", label="shared", text="Stock is low.", session="a", project="/srv/shop")
    do("artifact_create", name="plan.md", text=f"Feed the {MARKER}.", session="secret", **lab)
    do("artifact_create", name="old.md", text=f"Wash the {MARKER}.", session="secret", **lab)
    do("delete_block", label="old.md", artifact=True, **lab)
    if by != "session":  # a file is no session's
        (logs / "lab").mkdir()
        (logs / "lab" / "pets.md").write_text(f"Pets\nThe {MARKER} eats flies.\n")
        do("attach_files", paths=[str(logs / "lab")], **lab)
        do("open", name="lab/pets.md", **lab)

    def shown():
        found = [
            do("grep", pattern=MARKER, **lab),
            do("search_files", query=MARKER, **lab),
            do("conversation_search", query=MARKER, history="all", **lab),
        ]
        return [MARKER in text for text in (*found, do("context", **lab).text, repr(do("history")))]

    do("backup")
    do("backup", path=str(elsewhere := logs.with_name("mine.duckdb")))
    assert all(shown())
    assert holders(runtime.folder) >= {"manual.duckdb", "global.json"}

    if by == "topic":
        chosen = do("about", topic=MARKER)
        do("forget", topic=MARKER, session=chosen.sessions, lines=chosen.lines, files=chosen.files)
    elif by == "source":
        do("forget", source=str(logs / "secret.jsonl"))
        do("forget", source=str(logs / "lab" / "pets.md"))
    else:
        do("forget", **{by: {"text": MARKER, "session": ["secret"], "project": "/srv/lab"}[by]})

    for come_back in (
        lambda: None,
        lambda: [path.touch() for path in logs.rglob("*.*")],
        lambda: do("restore", path=str(elsewhere)),
    ):
        come_back()
        do("learn", paths=[str(logs / "secret.jsonl")])
        runtime.store.rows("CHECKPOINT")
        assert not any(shown())
        assert holders(runtime.folder) == set()
        assert do("versions", label="shared")[-1].value == "Written by the user.\nStock is low."
    if by == "text":
        assert "1: Pets\n2: [forgotten]" in do("open", name="lab/pets.md", **lab)
        with pytest.raises(UserError, match="forgotten"):
            do("memory_append", label="shared", text=f"A {MARKER}.", **lab)


def test_a_forgotten_write_is_as_if_it_had_never_been_made(do):
    def write(tool, session, **arguments):
        do(tool, label="notes", project="shop", session=session, **arguments)

    do("set_block", label="notes", value="The user's line.", project="shop")
    write("memory_replace", "bad", old="The user's line.", new="The launch is in May.")
    write("memory_append", "good", text="Stock is low.")
    write("memory_replace", "good", old="The launch is in May.", new="We go live in spring.")
    do("forget", session=["bad"])
    assert do("blocks")[0].value == "The user's line.\nStock is low."
    do("undo", change=do("history")[0].number)
    assert do("blocks")[0].value == "The user's line."


def test_a_write_over_mcp_goes_with_the_session_that_ran_at_the_time(do, tmp_path):
    do("set_block", label="notes", project="/srv/lab")
    do("memory_append", label="notes", text=MARKER, project="/srv/lab", session="mcp-1")
    for name, age in (("then", 9000), ("now", 5)):
        log = claude_log(name, "Take a note", cwd="/srv/lab", at=time.time() - age)
        (tmp_path / f"{name}.jsonl").write_text(log)
    do("learn", paths=[str(tmp_path)])
    assert do("forget", session=["then"]).removed.context == []
    do("forget", session=["now"])
    assert do("blocks")[0].value == ""


def test_text_of_several_lines_keeps_its_file_out_until_it_is_lifted(do, tmp_path):
    (file := tmp_path / "notes.md").write_text(f"{'x' * 1000} first\r\nsecond\r\n")
    do("attach_files", paths=[str(file)], project="shop")
    receipt = do("forget", text="first\nsecond")
    file.touch()
    assert "forgotten" in do("library", project="shop").skipped[0].reason
    assert do("grep", pattern="second", project="shop") == "No line matches."
    do("lift", id=receipt.tombstone)
    assert len(do("library", project="shop").files) == 1


def test_forgetting_reads_no_logs_that_were_never_read(do, home):
    (logs := home / ".claude" / "projects" / "-srv-shop").mkdir(parents=True)
    (logs / "a.jsonl").write_text(mistake("a"))
    do("forget", text=MARKER)
    assert do("status").sessions == 0


def test_a_sources_unread_files_are_forgotten_with_it(do, logs):
    do("learn", paths=[str(logs)])
    (logs / "unread.jsonl").write_text(mistake("unread"))
    do("forget", source=str(logs))
    assert do("learn", paths=[str(logs)]).sessions == 0


def test_a_preview_changes_nothing(do, logs):
    do("learn", paths=[str(logs)])
    before = do("list", statuses=EVERY)
    preview = do("forget", session=["secret"], preview=True)
    assert (preview.removed.sessions, preview.tombstone) == (["secret"], None)
    assert do("list", statuses=EVERY) == before
    assert do("tombstones") == []


def test_what_other_evidence_supports_is_derived_from_that_alone(do, logs):
    do("learn", paths=[str(logs)])
    (before,) = do("list", project="/srv/shop")
    do("forget", session=["b"])
    (after,) = do("list", project="/srv/shop", statuses=EVERY)
    assert (after.id, after.status, after.support) == (before.id, Status.CANDIDATE, 1)


def test_later_work_may_teach_what_a_forgotten_session_did(do, logs):
    do("learn", paths=[str(logs)])
    do("forget", session=["secret"])
    longer = claude_log("secret", RULE, ("ls", MARKER, 0), ("pwd", "/", 0), RULE, cwd="/srv/lab")
    (logs / "secret.jsonl").write_text(longer)
    assert do("learn", paths=[str(logs)]).new_tool_calls == 1
    assert [bullet.project for bullet in marked(do)] == ["/srv/lab"]


@pytest.mark.parametrize("by", ["text", "bullet"])
def test_a_bullet_or_text_is_kept_out_of_new_logs_and_imports_until_lifted(do, logs, by):
    do("learn", paths=[str(logs)])
    (bullet,) = marked(do)
    receipt = do("forget", **{"text": MARKER} if by == "text" else {"bullet": [bullet.id]})
    (logs / "new.jsonl").write_text(claude_log("new", RULE, cwd="/srv/lab"))
    do("learn", paths=[str(logs)])
    with pytest.raises(UserError, match="forgotten"):
        do("add", text=bullet.content, project="/srv/lab")
    assert marked(do) == []
    do("lift", id=receipt.tombstone)
    do("add", text=bullet.content, project="/srv/lab")
    assert len(marked(do)) == 1


@pytest.mark.parametrize("by", [{"session": ["secret"]}, {"project": "/srv/lab"}])
def test_an_earlier_export_brings_nothing_back_until_lifted(do, logs, by):
    do("learn", paths=[str(logs)])
    saved = do("export")
    receipt = do("forget", **by)
    assert do("import", text=saved).skipped == ["Bullets that have been forgotten: 1."]
    assert marked(do) == []
    do("lift", id=receipt.tombstone)
    assert do("import", text=saved).imported == 1


def test_lifting_a_session_lets_it_be_read_again_once(do, logs):
    before = do("learn", paths=[str(logs)])
    do("lift", id=do("forget", session=["secret"]).tombstone)
    after = do("learn", paths=[str(logs)])
    assert (after.sessions, after.tool_calls) == (before.sessions, before.tool_calls)
    assert marked(do)[0].id not in ("st-00001", "st-00002")


def test_undo_brings_nothing_back(do, logs):
    do("learn", paths=[str(logs)])
    do("retire", id=marked(do)[0].id)
    do("forget", session=["secret"])
    for _ in range(5):
        try:
            do("undo")
        except UserError:
            break
    assert marked(do) == []
    assert MARKER not in repr(do("history"))


@pytest.mark.parametrize("saved", ["before it was read", "after it was read"])
def test_restoring_a_backup_from_elsewhere_brings_nothing_back(runtime, do, logs, tmp_path, saved):
    backup = str(tmp_path / "mine.duckdb")
    do("learn", paths=[str(logs if saved == "after it was read" else logs / "a.jsonl")])
    do("backup", path=backup)
    do("learn", paths=[str(logs)])
    last = do("add", text="Made after the backup.")
    do("forget", session=["secret"])
    do("restore", path=backup)
    assert do("learn", paths=[str(logs)]).sessions == 2
    runtime.store.rows("CHECKPOINT")
    assert holders(runtime.folder) == set()
    assert last.content not in contents(do)
    assert do("add", text="Ids are never reused.").id > last.id


def test_forgetting_a_merges_winner_brings_back_the_bullet_that_it_had_absorbed(runtime, do, logs):
    do("learn", paths=[str(logs)])
    loser = do("add", text="Check before you commit.", project="/srv/lab")
    merge(runtime, loser, marked(do)[0])
    do("forget", session=["secret"])
    assert [bullet.id for bullet in do("list", project="/srv/lab")] == [loser.id]


def test_what_a_model_wrote_from_it_goes_too_and_is_asked_for_again(runtime, do, logs):
    do("learn", paths=[str(logs)])
    written = [
        Evidence(
            "seen", "a", (1,), Author.MODEL, "add", "tips", "Seen with it.", sources=("secret",)
        ),
        Evidence(
            "child", "a", (1,), Author.MODEL, "add", "tips", "From it.", parents=(marked(do)[0].id,)
        ),
        Evidence("apart", "b", (1,), Author.MODEL, "add", "tips", "Unrelated."),
    ]
    evidence.add_reflection(runtime.store, Reflection(tuple(written)))
    curate(runtime)
    runtime.store.rows("UPDATE sessions SET consulted = events")
    do("forget", session=["secret"])
    assert {row.content for row in written} & set(contents(do)) == {"Unrelated."}
    assert runtime.store.column("SELECT id FROM sessions WHERE consulted = 0") == ["a"]


def test_a_job_in_flight_cannot_write_what_it_read_before(runtime, do, logs):
    do("learn", paths=[str(logs)])
    row = Evidence("late", "secret", (1,), Author.MODEL, "add", "tips", RULE)
    with pytest.raises(UserError, match="overtook"), runtime.job("slow"):  # noqa: PT012
        other = threading.Thread(target=lambda: do("forget", session=["secret"]))
        other.start()
        other.join()
        evidence.add_reflection(runtime.store, Reflection((row,)))
    assert evidence.evidence(runtime.store, ["late"]) == []


@pytest.mark.parametrize("step", ["tombstones.erase", "rebuild.rebuild_if_due"])
def test_it_finishes_after_a_crash(logs, monkeypatch, step):
    with startup.opened(Settings()) as runtime, monkeypatch.context() as crash:
        api.perform(runtime, "learn", {"paths": [str(logs)]})
        crash.setattr(f"sleeptime.daemon.forget.{step}", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            api.perform(runtime, "forget", {"text": MARKER})
    assert holders(runtime.folder) >= {"live.duckdb", "playbook.duckdb"}
    with startup.opened(Settings()):
        assert holders(runtime.folder) == set()


@pytest.mark.slow
def test_the_command_previews_asks_and_reaches_a_running_daemon(daemon, logs):
    daemon(logs)
    eventually(lambda: MARKER in hook("SessionStart", cwd="/srv/lab"))
    refused = run("forget", "--text", MARKER, check=False)
    assert (refused.returncode, "1 bullet" in refused.stderr) == (1, True)
    assert "model provider" in run("forget", "--text", "-", "--yes", input=f"{MARKER}\n").stdout
    assert hook("SessionStart", cwd="/srv/lab") == ""
    assert [each["kind"] for each in data("tombstones")] == ["text"]
    (logs / "c.jsonl").write_text(mistake("c"))
    eventually(lambda: ask("status")["sessions"] == 4)


@pytest.mark.slow
def test_the_command_fails_if_the_text_is_still_somewhere(tmp_path):
    (log := tmp_path / "zebrafrog.jsonl").write_text(mistake("a"))
    run("learn", log)
    done = run("forget", "--text", "zebrafrog", "--yes", check=False)
    assert (done.returncode, "Not all of it is gone" in done.stderr) == (1, True)


@pytest.mark.slow
def test_a_topic_selects_by_meaning_and_says_so():
    run("add", "Staff salaries are kept in the payroll spreadsheet.")
    run("add", "Run the linter before you commit.")
    done = run("forget", "--about", "employee pay", "--yes")
    assert "by meaning" in done.stderr
    assert [bullet["content"] for bullet in data("list")] == ["Run the linter before you commit."]


@given(st.lists(st.text(), max_size=5), st.text(min_size=4), st.text(), st.text())
def test_a_fingerprint_finds_its_text_wherever_it_stands(others, text, before, after):
    ban = Ban([Tombstone(1, "text", 0, texts=fingerprints(text))])
    others = [other for other in others if len(other.casefold()) < 4]
    found = ban.found_in([*others, before + text + after, json.dumps({"a": before + text})])
    assert found == {len(others), len(others) + 1}


@given(st.text("abcdefgh 12", min_size=SHORTEST_END + 1, max_size=200), st.data())
def test_a_head_or_tail_is_found_beside_a_cut_and_nowhere_else(text, data):
    ban = Ban(texts=fingerprints(text))
    size = data.draw(st.integers(SHORTEST_END, len(text) - 1))
    head, tail, filler = text[:size], text[-size:], "x" * 300
    for mark in (MARK, json.dumps(MARK)[1:-1], " [...] ", "…"):
        cut = [f"x{head}{mark}x", f"x{mark}{tail}x"]
        whole = [f"{head}{filler}{mark}", f"{mark}{filler}{tail}", head, mark, tail]
        assert ban.found_in([*cut, *whole]) == {0, 1}


def test_a_topic_is_named_by_whole_words():
    named = ["Tax", "the taxes.", "tax_2025.csv", json.dumps("one\ntax")]
    found = Ban(texts=topic_fingerprints("tax")).found_in([*named, "syntax", "a taxi"])
    assert found == set(range(len(named)))


def test_a_topic_takes_nothing_for_being_one_of_our_own_words(do, logs):
    do("learn", paths=[str(logs)])
    before = do("list", statuses=EVERY), do("history")
    for word in ("result", "builtin", "status", "sessions", "shop"):
        do("forget", topic=word)
    assert (do("list", statuses=EVERY), do("history")) == before


def test_what_redaction_left_of_a_text_goes_too(do):
    secret = f"The {MARKER} logs in with password=hunter2hunter2"
    assert do("add", text=secret).content != secret
    assert len(do("forget", text=secret).removed.bullets) == 1


def test_one_forget_erases_once_and_rewrites_managed_files_once(do, logs, monkeypatch):
    do("learn", paths=[str(logs)])
    spies = [Mock(wraps=tombstones.erase), Mock(wraps=managed_files.rewrite)]
    monkeypatch.setattr(tombstones, "erase", spies[0])
    monkeypatch.setattr(managed_files, "rewrite", spies[1])
    do("forget", session=["secret"])
    assert [spy.call_count for spy in spies] == [1, 1]


def test_an_export_stays_out_after_restoring_a_backup_from_before_it_was_learned(do, logs):
    do("backup", path=(backup := str(logs.with_name("empty.duckdb"))))
    do("learn", paths=[str(logs)])
    saved = do("export", project="/srv/lab")
    do("forget", session=["secret"])
    do("restore", path=backup)
    assert do("import", text=saved).imported == 0


@pytest.mark.parametrize("since", [[], ["approve", "retire"], ["retire"]])
def test_forgetting_a_bullet_takes_back_a_retirement_only_if_it_was_the_cause(runtime, do, since):
    old, new = do("add", text="Use tabs."), do("add", text="Use spaces.")
    retired = replace(old, status=Status.RETIRED, reason="In any words.", superseded_by=new.id)
    apply(runtime, [Delta("supersede", old, retired)], "curator")
    for operation in since:
        do(operation, id=old.id)
    do("forget", bullet=[new.id])
    assert [bullet.id for bullet in do("list")] == ([] if since else [old.id])


def test_a_tombstone_from_a_newer_release_is_refused(runtime):
    (path := tombstones.path_of(runtime, 1)).parent.mkdir()
    path.write_text(json.dumps({"version": tombstones.VERSION + 1}))
    with pytest.raises(UserError, match="newer sleeptime"):
        tombstones.catch_up(runtime, runtime.store)


TURNS = [
    [("python app.py", "bash: python: command not found", 127), ("python3 app.py", "up", 0)],
    [("git log --no-stat", "fatal: unrecognized argument: --no-stat", 128), ("git log", "a1", 0)],
    [("make test", "12 passed", 0)],
    [("make test TESTS=unit", "3 passed", 0)],
    [("uv run pytest tests/a.py -q", "3 passed", 0)],
    ["Always use tabs in this repository."],
    ["always use tabs in this repository"],
    ["Never push to main."],
]
SESSIONS = st.lists(
    st.lists(st.sampled_from(TURNS), min_size=1, max_size=4), min_size=1, max_size=3
)


@pytest.mark.slow
@settings(max_examples=12)
@given(SESSIONS, SESSIONS, st.booleans(), st.booleans())
def test_learning_a_and_b_then_forgetting_b_is_learning_a_alone(
    tmp_path_factory, a, b, b_first, expired
):
    folder = tmp_path_factory.mktemp("property")
    for name, sessions in (("a", a), ("b", b)):
        (folder / name).mkdir()
        for number, turns in enumerate(sessions):
            log = claude_log(f"{name}{number}", *(turn for group in turns for turn in group))
            (folder / name / f"{number}.jsonl").write_text(log)

    @contextmanager
    def having_learned(names):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SLEEPTIME_HOME", str(folder / f"state-{names}"))
            with startup.opened(Settings(retention_days=0 if expired else 30)) as runtime:
                for name in names:
                    api.perform(runtime, "learn", {"paths": [str(folder / name)]})
                assert bool(runtime.store.rows("FROM events")) != expired
                yield runtime

    def playbook(runtime):
        bullets = api.perform(runtime, "list", {"statuses": EVERY})
        return {replace(bullet, id="", created=0, updated=0) for bullet in bullets}

    with having_learned("a") as runtime:
        alone = playbook(runtime)
    with having_learned("ba" if b_first else "ab") as runtime:
        api.perform(runtime, "forget", {"source": str(folder / "b")})
        assert playbook(runtime) == alone
