"""`exclude` and `local_only` hold however they are written, and wherever the work is done."""

import json
import shutil
import socket
import time
from pathlib import Path

import duckdb
import pytest
from hosts import repository
from product import ask, claude_log, data, eventually, hook, mistake, run

from sleeptime.client.places import config, state

MARKER = "zebrafrog"
REMOTE = "github.com/acme/vault"


def configure(text="", **lists):
    Path(config()).mkdir(parents=True, exist_ok=True)
    lines = [f"{name} = {json.dumps(value)}\n" for name, value in lists.items()]
    Path(config("config.toml")).write_text("".join(lines) + text)


def stored():
    with duckdb.connect(state("live.duckdb"), read_only=True) as database:
        return str(database.execute("SELECT text FROM events").fetchall())


@pytest.fixture
def learn(tmp_path):
    def write(**logs):
        for name, text in logs.items():
            (tmp_path / f"{name}.jsonl").write_text(text)
        return data("learn", tmp_path)

    return write


@pytest.fixture
def vault(home):
    return repository(home / "clients/vault", "git@github.com:acme/vault.git").parent


@pytest.fixture
def kept_out(learn):
    """Whether a session in a folder is withheld, while one elsewhere is stored."""

    def check(folder):
        learn(a=claude_log("a", MARKER, cwd=folder), b=claude_log("b", "harmless"))
        assert "harmless" in stored()
        return MARKER not in stored()

    return check


@pytest.mark.parametrize(
    "entry", ["~/clients/*", "$HOME/clients", "${HOME}/**/va?lt", "github.com/acme/*", "*ault"]
)
def test_globs_and_variables_work(kept_out, vault, entry):
    configure(exclude=[entry])
    assert kept_out(vault / "src")


@pytest.mark.parametrize("entry", ["./x", "a, b", "$UNSET/x"])
def test_an_entry_that_cannot_match_is_refused(entry):
    configure(local_only=[entry])
    done = run("status", check=False)
    assert done.returncode
    assert f"`local_only` in {config('config.toml')} is wrong: {entry!r}" in done.stderr


@pytest.mark.parametrize(
    "settings",
    [
        b'[remote "origin"]\nurl = git@github.com-work:acme/vault.git',
        b'[remote "origin"]\nurl = git@work.example:acme/vault.git',
        b'[remote "origin"]\nurl = ssh://git@ssh.github.com:443/acme/vault.git',
        b'[remote "origin"]\nurl = g:me/x\n[remote "up"]\nurl = https://github.com/acme/vault',
        b'[remote "origin"]\nurl = g:me/x\npushurl = https://github.com/acme/vault',
        b'[url "git@github.com:acme/"]\ninsteadOf = a:\n[remote "origin"]\nurl = a:vault',
        b'[user]\nname = Ren\xe9\n[remote "origin"]\nurl = git@github.com:acme/vault.git',
        b'[Remote "origin"] # [sic]\r\n\tURL = "git@github.com:acme/vault.git" ; ours\r\n',
    ],
    ids=["alias", "known alias", "443", "second", "push", "insteadOf", "Latin-1", "by hand"],
)
def test_a_listed_remote_holds_however_the_clone_names_it(kept_out, home, settings):
    inside = repository(home / "work")
    (home / "work/.git/config").write_bytes(settings)
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("Include *.conf\n")
    (home / ".ssh/a.conf").write_text("Host other work.*\n  HostName = github.com\n")
    configure(exclude=[REMOTE])
    assert kept_out(inside)


def test_a_listed_remote_covers_a_repository_nested_in_its_clone(kept_out, vault):
    configure(exclude=[REMOTE])
    assert kept_out(repository(vault / "vendor/lib", "https://git.example/open/lib"))


def test_a_clone_that_went_before_it_was_seen_is_known_by_its_name(kept_out, home):
    configure(exclude=[REMOTE])
    assert kept_out(home / "tmp/vault/src")


@pytest.mark.slow
def test_a_clone_stays_excluded_once_it_is_deleted(learn, home):
    inside = repository(home / "work", f"https://{REMOTE}")
    configure(exclude=[REMOTE])
    learn(a=claude_log("a", "Hello", cwd=inside))
    shutil.rmtree(inside.parent)
    learn(a=claude_log("a", "Hello", MARKER, cwd=inside))
    learn(b=claude_log("b", MARKER, cwd=inside.parent / "docs"))
    assert stored() == "[]"


def sent(model, tmp_path):
    run("learn", tmp_path, "--yes")
    return str(model.requests)


@pytest.mark.slow
def test_a_deleted_clones_second_remote_can_be_listed_afterwards(learn, home, model, tmp_path):
    inside = repository(home / "work", "https://git.example/me/fork")
    with (home / "work/.git/config").open("a") as file:
        file.write(f'[remote "upstream"]\nurl = https://{REMOTE}\n')
    learn(a=mistake(MARKER, cwd=inside), b=mistake("harmless"))
    shutil.rmtree(inside.parent)
    configure(local_only=[REMOTE])
    assert "harmless" in (text := sent(model, tmp_path))
    assert MARKER not in text


@pytest.mark.slow
@pytest.mark.parametrize(
    "command",
    [
        "cd ~/clients/vault && cat notes",
        'cd .. && (pushd "clients"; cd vault/src; ls)',
        "git -C ../clients/vault log",
        "cat $HOME/clients/vault/notes",
    ],
)
def test_a_session_is_withheld_from_where_it_enters_an_excluded_folder(learn, vault, home, command):
    configure(exclude=[REMOTE])
    turns = ["harmless", (command, MARKER, 0), ("cd /tmp", "", 0), f"So {MARKER} it is"]
    for some in (turns[:2], turns):
        learn(a=claude_log("a", *some, cwd=home / "shop"))
    assert "harmless" in stored()
    assert MARKER not in stored()
    assert "vault" not in stored()
    configure()
    assert learn()["tool_calls"] == 2
    assert stored().count(MARKER) == 2


@pytest.mark.slow
def test_a_folder_that_only_the_log_names_counts_as_entered(learn, vault):
    configure(exclude=["~/clients"])
    turns = ["harmless", ('cd "$THERE"', "", 0), ("ls", MARKER, 0)]
    before, after = (claude_log("a", *turns, cwd=c).splitlines(True) for c in ("/srv/shop", vault))
    call = {"name": "exec_command", "arguments": json.dumps({"cmd": "ls", "workdir": str(vault)})}
    codex = [
        ("session_meta", {"id": "b", "cwd": "/srv/shop"}),
        ("response_item", {"type": "function_call", "call_id": "1", **call}),
        ("response_item", {"type": "function_call_output", "call_id": "1", "output": MARKER}),
    ]
    rows = [{"timestamp": "2026-01-05T10:00:00Z", "type": t, "payload": p} for t, p in codex]
    learn(a="".join(before[:2] + after[2:]), b="".join(f"{json.dumps(row)}\n" for row in rows))
    assert MARKER not in stored()
    configure()
    learn()
    assert stored().count(MARKER) == 2


@pytest.mark.slow
def test_work_after_a_cd_is_not_sent_even_if_it_is_listed_later(learn, vault, model, tmp_path):
    turns = [f"Look at {MARKER}", (f"cd {vault}", "", 0), ("make", "no rule", 2), ("ls", "", 0)]
    learn(a=claude_log("a", *turns, cwd="/srv/lab"), b=mistake("harmless"))
    configure(local_only=["~/clients"])
    assert "harmless" in (text := sent(model, tmp_path))
    assert MARKER not in text


@pytest.mark.slow
def test_an_edit_counts_at_once_in_a_running_daemon(daemon, tmp_path):
    run("add", "Deploy on Tuesdays.", "--project", "/srv/shop")
    daemon()
    configure(exclude=["/srv/shop"])
    assert hook("SessionStart", cwd="/srv/shop") == ""
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    assert data("learn", tmp_path)["sessions"] == 0
    configure()
    assert data("learn", tmp_path)["sessions"] == 1


@pytest.mark.parametrize("running", [False, True])
def test_the_hook_gives_nothing_when_the_settings_cannot_be_read(daemon, running):
    run("add", "Deploy on Tuesdays.", "--project", "/srv/shop")
    if running:
        daemon()
    assert "Tuesdays" in hook("SessionStart", cwd="/srv/shop")
    configure('exclude = ["/srv/shop"')
    assert hook("SessionStart", cwd="/srv/shop") == ""


def test_logs_and_runs_wait_while_the_settings_cannot_be_read(daemon, tmp_path):
    daemon()
    configure('exclude = ["/srv/shop"')
    (tmp_path / "a.jsonl").write_text(mistake("a", at=time.time() - 9))
    assert "config.toml" in run("learn", tmp_path, check=False).stderr
    said = [{"role": "user", "content": "Hello"}]
    ask("record", runs=[{"session_id": "1", "project": "lab", "messages": said}])
    eventually(lambda: ask("status")["jobs"].get("spool", {}).get("problem"))
    assert ask("status")["sessions"] == 0
    configure()
    assert data("learn", tmp_path)["sessions"] == 2


@pytest.mark.slow
def test_an_export_brings_in_no_excluded_project(vault, tmp_path, monkeypatch):
    run("add", f"Feed the {MARKER}.", "--project", vault)
    run("add", "Deploy on Tuesdays.", "--project", "shop")
    run("export", file := tmp_path / "all.json")
    monkeypatch.setenv("SLEEPTIME_HOME", str(tmp_path / "other"))
    configure(exclude=["~/clients"])
    assert data("import", file)["skipped"]
    configure(local_only=["~/clients"])
    assert data("import", file, "--global")["imported"] == 1
    assert MARKER not in run("list", "--all").stdout
    assert data("import", file)["imported"] == 1


@pytest.mark.parametrize("setting", ["exclude", "local_only"])
def test_a_file_in_a_listed_folder_is_not_imported_into_another_project(vault, setting):
    (file := vault / "CLAUDE.md").write_text(f"- Feed the {MARKER}.\n")
    configure(**{setting: ["~/clients"]})
    assert setting in run("import", file, "--project", "shop", check=False).stderr
    own = run("import", file, "--project", vault, check=False)
    assert own.returncode == (setting == "exclude")


def checks(link):
    found = json.loads(run("doctor", "--json", check=False).stdout)["checks"]
    return [(check["state"], check["detail"]) for check in found if check["link"] == link]


@pytest.mark.slow
def test_doctor_shows_what_each_entry_covers(learn, vault):
    learn(a=mistake("a", cwd=vault))
    configure(local_only=["~/clients/*", "github.com/amce"])
    assert checks("local_only") == [
        ("ok", f"~/clients/* covers {vault}, {REMOTE}."),
        ("warning", "github.com/amce covers no folder here, and no project seen so far."),
    ]


@pytest.mark.slow
def test_doctor_finds_a_listen_that_would_stop_the_daemon(daemon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        for settings, why in [
            ({"listen": "everywhere"}, "Write it as"),
            ({"listen": "0", "tls_certificate": "~/none.pem"}, "tls_certificate"),
            ({"listen": port}, "in use"),
        ]:
            configure(**settings)
            ((verdict, detail),) = checks("settings")
            assert (verdict, why in detail) == ("broken", True)
    daemon()
    assert checks("settings")[0][0] == "ok"


@pytest.mark.parametrize(
    ("line", "allowed"),
    [
        ('refine = "never"', 'one of "always", "lazy", "manual"'),
        ("reflector_rounds = 9", "a whole number from 1 to 5"),
        ('meaning = "off"', "true or false"),
        ('exclude = "a, b"', "a list such as"),
    ],
)
def test_a_refused_setting_lists_the_values_allowed(line, allowed, monkeypatch):
    monkeypatch.delenv("SLEEPTIME_MEANING")
    configure(line)
    assert allowed in run("status", check=False).stderr
