"""`learn`, with no daemon."""

import gzip
import json
from pathlib import Path

import pytest
from product import claude_log, data, hook, mistake, run

from sleeptime.client.places import config, state
from sleeptime.daemon import settings
from sleeptime.store import forget

EXAMPLES = Path(__file__).parents[2] / "examples" / "logs"


def write(folder, **logs):
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in logs.items():
        (folder / f"{name}.jsonl").write_text(text)
    return str(folder)


@pytest.mark.slow
def test_the_examples_teach_their_lessons():
    assert data("learn", EXAMPLES)["skipped"] == []
    playbook = run("list").stdout
    for lesson in ("uv run pytest", "Decimal", "docker compose up -d db", "open return"):
        assert lesson in playbook


@pytest.mark.slow
@pytest.mark.parametrize(
    ("runs", "counts"),
    [("coding", (70, 1996, 133)), ("django", (140, 4781, 333)), ("airline", (100, 621, 63))],
)
def test_real_runs_give_the_known_counts_and_a_second_pass_changes_nothing(corpus, runs, counts):
    first = data("learn", corpus / "runs" / runs, "--project", runs)
    assert (first["sessions"], first["tool_calls"], first["failed_calls"]) == counts
    assert first["bullets"]
    before = data("list", "--all"), data("history"), Path(state("playbook.duckdb")).stat()
    second = data("learn", corpus / "runs" / runs, "--project", runs)
    assert (second["new_tool_calls"], second["changes"]) == (0, {})
    assert (data("list", "--all"), data("history")) == before[:2]
    assert Path(state("playbook.duckdb")).stat().st_ino == before[2].st_ino


def test_a_copy_counts_once_and_a_fork_is_no_second_session(do, tmp_path):
    lines = mistake("a").splitlines(keepends=True)
    replay = "".join(line.replace('"sessionId": "a"', '"sessionId": "fork"') for line in lines)
    logs = write(tmp_path, a=mistake("a"), fork=replay + mistake("fork"))
    (tmp_path / "copy.jsonl.gz").write_bytes(gzip.compress(mistake("a").encode()))
    learned = do("learn", paths=[logs])
    assert (learned.sessions, learned.tool_calls, learned.bullets) == (2, 4, 0)
    assert learned.candidates == 1


def test_a_resumed_session_goes_on_from_where_it_left_off(do, tmp_path):
    whole = mistake("a").splitlines(keepends=True)
    for part in (whole[:3], whole):
        do("learn", paths=[write(tmp_path, a="".join(part))])
    (bullet,) = do("list", statuses=["candidate"])
    assert "python3" in bullet.content
    assert len(do("show", id=bullet.id).evidence) == 1


def test_naming_a_project_later_moves_what_was_learned(do, tmp_path):
    logs = write(tmp_path, a=mistake("a", cwd="/srv/one"), b=mistake("b", cwd="/srv/two"))
    assert do("learn", paths=[logs]).candidates == 2
    assert [bullet.project for bullet in do("list")] == [None]  # it is about the machine
    after = do("learn", paths=[logs], project="shop")
    assert (after.bullets, after.candidates) == (1, 0)
    assert do("recall", project="/srv/one").bullets == do("recall", project="shop").bullets != []


@pytest.mark.slow
def test_a_file_that_yields_nothing_is_reported(tmp_path):
    write(
        tmp_path, odd='{"kind": "nobody knows"}\n' * 9, torn=mistake("a") + "{oops\n" + mistake("b")
    )
    learned = data("learn", tmp_path)
    assert learned["sessions"] == 2
    assert [Path(each["path"]).stem for each in data("status")["skipped"]] == ["odd", "torn"]


def test_secrets_are_in_no_table_and_the_state_is_private(runtime, do, tmp_path):
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
    turns = (f"Always push with {secret}.", (f"gh auth login {secret}", f"bad token {secret}", 1))
    do("learn", paths=[write(tmp_path, a=claude_log("a", *turns))])
    do("add", text=f"The token is {secret}.")
    assert list(forget.remains(runtime.store.connection, ["gh auth login"]))
    assert list(forget.remains(runtime.store.connection, [secret.lower()])) == []
    assert runtime.folder.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("entry", ["/srv/private", "/srv", "private", "/srv/private/"])
def test_an_excluded_project_is_not_stored_until_it_is_allowed(runtime, do, tmp_path, entry):
    runtime.settings = settings.Settings(exclude=(entry,))
    lines = mistake("a", cwd="/srv/private/api").splitlines(keepends=True)
    for part in (lines[:2], lines):
        logs = write(tmp_path, a="".join(part), b=mistake("b", cwd="/opt/open"))
        learned = do("learn", paths=[logs])
    assert (learned.sessions, learned.skipped[0].reason) == (1, "its project is excluded")
    assert list(forget.remains(runtime.store.connection, ["ticket a"])) == []
    runtime.settings = settings.Settings()
    assert do("learn", paths=[logs]).tool_calls == 4


def test_what_was_stored_before_a_log_named_its_excluded_folder_is_dropped(runtime, do, tmp_path):
    runtime.settings = settings.Settings(exclude=("/srv/shop",))
    first, *rest = mistake("a").splitlines(keepends=True)
    nowhere = first.replace('"cwd": "/srv/shop", ', "")
    assert do("learn", paths=[write(tmp_path, a=nowhere)]).sessions == 1
    assert do("learn", paths=[write(tmp_path, a=nowhere + "".join(rest))]).sessions == 0
    assert runtime.store.rows("FROM events") == []


def test_events_expire_but_bullets_and_their_evidence_stay(runtime, do, tmp_path):
    runtime.settings = settings.Settings(retention_days=0)
    do("learn", paths=[write(tmp_path / "x", a=mistake("a"), b=mistake("b"))])
    assert runtime.store.rows("FROM events") == []
    assert do("learn", paths=[write(tmp_path / "y", again=mistake("a"))]).new_tool_calls == 0
    assert "command not found" in do("show", id="1").evidence[0].quote


@pytest.mark.slow
def test_with_no_path_it_finds_the_agents_logs_until_they_are_detached(home):
    assert "Found no agent's logs" in run("learn", check=False).stderr
    logs = home / ".claude" / "projects" / "-srv-shop"
    write(logs, a=mistake("a"), b=mistake("b"))
    assert data("learn")["bullets"] == 1
    assert "python3" in hook("SessionStart", cwd="/srv/shop")
    run("detach")
    write(logs, c=mistake("c"))
    assert data("learn")["sessions"] == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("modle = 'x'", "Did you mean `model`?"),
        ("daily_tokens = -1", "`daily_tokens` in"),
        ("exclude = [", "config.toml"),
    ],
)
def test_a_wrong_setting_is_named(text, message):
    Path(config()).mkdir(parents=True)
    Path(config("config.toml")).write_text(text)
    assert message in run("status", check=False).stderr


def test_variables_override_a_settings_file_as_windows_saves_it(monkeypatch):
    Path(config()).mkdir(parents=True)
    Path(config("config.toml")).write_bytes(b"\xef\xbb\xbfstart_tokens = 9\r\nworkers = 3\r\n")
    monkeypatch.setenv("SLEEPTIME_WORKERS", "1")
    monkeypatch.setenv("SLEEPTIME_EXCLUDE", "a, b")
    loaded = settings.load()
    assert (loaded.start_tokens, loaded.workers, loaded.exclude) == (9, 1, ("a", "b"))


def test_text_from_a_log_cannot_command_the_terminal():
    run("add", "Look \x1b]0;owned\x07 here.")
    assert "\x1b" not in run("list").stdout
    assert "\x1b" in json.loads(run("list", "--json").stdout)[0]["content"]


def test_a_call_that_a_hook_keeps_denying_is_a_lesson(do, tmp_path):
    for name in "ab":
        log = claude_log(name, ("git merge topic", "Hook PreToolUse:Bash denied this tool", 1))
        (tmp_path / f"{name}.jsonl").write_text(log.replace("Exit code 1\\n", ""))
    do("learn", paths=[str(tmp_path)])
    assert "`git merge` is denied here" in do("list")[0].content
