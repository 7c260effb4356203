"""`connect` adds our entries to an agent's settings, and `disconnect` leaves them as they were."""

import json
import os
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from product import BIN, data, run

from sleeptime.cli.connect import plans, wiring
from sleeptime.cli.connect.agents import known
from sleeptime.cli.connect.json_file import Json
from sleeptime.playbook.errors import UserError

HOOK = str(BIN / "sleeptime-hook")
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "notify 'ünï'"}]}
SETTINGS = {"env": {"KEY": "hush"}, "hooks": {"SessionStart": [THEIRS]}, "allow": ["a", "b"]}
CONFIG = """\
# mine
model = "x"   # the fast one

[mcp_servers.other]
command = 'npx'
args = [
  "-y",  # yes
]

[tui]
theme = "dark"
"""
COMMENTED = """\
// mine
{
\t"ui": {"theme": "http://x/*y*/"}, /* "hooks": {} */
\t"mcpServers": {
\t\t"other": {"command": "npx"} // keep, this
\t},
\t"size": 1.50e3 // last
}
"""


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def save(documents):
    for document in documents:
        write(document.path, document.content())
    return [change for document in documents for change in document.changes]


def files(home):
    found = (path for path in home.rglob("*") if path.is_file() and ".local" not in path.parts)
    return {path: path.read_bytes() for path in found}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "logs", "timeout"),
    [
        ("claude", ".claude/projects", 5),
        ("codex", ".codex/sessions", 5),
        ("copilot", ".copilot/session-state", 5),
        ("gemini", ".gemini/tmp", 5000),
        ("opencode", ".local/share/opencode/opencode.db", 5),
    ],
)
def test_connect_wires_an_agent_once_and_disconnect_reverses_it(home, name, logs, timeout):
    agent = known()[name]
    first = data("connect", name, "--yes")
    assert first["changed"]
    assert any("approve" in note for note in first["notes"]) == (name == "codex")
    hooks, servers = agent.documents()
    handler = {"type": "command", "command": HOOK, "timeout": timeout}
    for event in agent.events:
        command = HOOK + " || true" * ((name, event) == ("copilot", "PreToolUse"))
        assert hooks.get("hooks", event, 0, "hooks") == [handler | {"command": command}]
    server = {"command": str(BIN / "sleeptime"), "args": ["mcp"]}
    assert servers.get(agent.servers_key, "sleeptime") == server
    assert "trusted_hash" not in servers.text
    assert str(home / logs) in [each["path"] for each in data("status")["sources"]]
    wired = files(home)
    assert not data("connect", name)["changed"]
    assert files(home) == wired

    run("disconnect", name, "--yes")
    assert set(files(home).values()) <= {b"{}\n", b""}
    assert data("status")["sources"] == []


def test_without_a_yes_it_shows_the_change_and_makes_none(home):
    write(home / ".claude/settings.json", json.dumps(SETTINGS))
    before = files(home)
    done = run("connect", "claude", check=False)
    assert (done.returncode, files(home)) == (1, before)
    assert "+ hooks.SessionStart[1]" in done.stdout
    assert "hush" not in done.stdout
    assert "--yes" in done.stderr


@pytest.mark.parametrize("saved", ["plain", "crlf", "bom", "no final newline"])
@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("claude", ".claude/settings.json", json.dumps(SETTINGS, indent=4) + "\n"),
        ("claude", ".claude/settings.json", json.dumps(SETTINGS, ensure_ascii=False) + "\n"),
        ("claude", ".claude.json", '{\n  "id": 12345678901234567890.10,\n  "x": "\\ud83d"\n}\n'),
        ("codex", ".codex/config.toml", CONFIG),
        ("codex", ".codex/config.toml", 'model = "x"  \n'),
        ("codex", ".codex/config.toml", 'mcp_servers = {other = {command = "npx"}}\n'),
        ("codex", ".codex/config.toml", 'mcp_servers.other.command = "npx"\nmodel = "x"\n'),
        (
            "codex",
            ".codex/config.toml",
            "[mcp_servers.a]\nx = 1\n\n[b]\n\n[mcp_servers.c]\nx = 1\n",
        ),
        ("gemini", ".gemini/settings.json", COMMENTED),
    ],
    ids=["indented", "one line", "state", "toml", "bare", "inline", "dotted", "split", "comments"],
)
def test_every_byte_of_the_users_comes_back(home, name, file, text, saved):
    original = {
        "plain": text,
        "crlf": text.replace("\n", "\r\n"),
        "bom": f"\ufeff{text}",
        "no final newline": text.rstrip(),
    }[saved].encode()
    path, agent = write(home / file, original), known()[name]
    save(wiring.wire(agent))
    wired = path.read_bytes()
    assert wired != original
    assert saved != "crlf" or wired.count(b"\n") == wired.count(b"\r\n")
    remaining = iter(wired)
    assert all(byte in remaining for byte in original)
    if file.endswith(".toml"):
        parsed = tomllib.loads(wired.decode("utf-8-sig"))
        assert parsed["mcp_servers"].pop("sleeptime")["args"] == ["mcp"]
        assert parsed == {"mcp_servers": {}} | tomllib.loads(text)
    assert save(wiring.wire(agent)) == []
    save(wiring.unwire(agent))
    assert path.read_bytes() == original


def test_what_the_user_wrote_after_connecting_outlasts_a_move_and_disconnect(home, monkeypatch):
    path, agent = write(home / ".codex/config.toml", CONFIG), known()["codex"]
    save(wiring.wire(agent))
    later = '\n# about the next\n[profiles.fast]\nmodel = "y"\n'
    write(path, path.read_text() + later)
    for folder in ("/one", "/two"):
        monkeypatch.setenv("SLEEPTIME_HOME", folder)
        save(wiring.wire(agent))
        entry = tomllib.loads(path.read_text())["mcp_servers"]["sleeptime"]
        assert entry["env"] == {"SLEEPTIME_HOME": folder}
    save(wiring.unwire(agent))
    assert path.read_text().split() == (CONFIG + later).split()


def test_an_edit_that_would_change_another_setting_is_refused(home):
    path = write(home / "settings.json", '{"a": 1, "a": 2, "b": 3}')
    with pytest.raises(UserError, match="by hand"):
        Json(path).drop(("a",))


VALUES = st.recursive(
    st.integers() | st.text('a",/*}\\', max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab,"), inner),
    max_leaves=6,
)


@given(st.lists(VALUES, min_size=2, max_size=4), st.sampled_from([None, 0, 2, "\t"]), st.data())
def test_any_member_can_be_dropped_from_commented_json(tmp_path, values, indent, choose):
    text = json.dumps({"list": values}, indent=indent).replace("\n", " // a, note\n")
    document = Json(write(tmp_path / "settings.json", text), comments=True)
    at = choose.draw(st.integers(0, len(values) - 1))
    gone = json.dumps(values.pop(at), indent=indent)
    document.drop(("list", at))
    assert document.get("list") == values
    assert document.text.count("note") == text.count("note") - gone.count("\n")


@pytest.mark.parametrize(
    ("name", "file", "content"),
    [
        ("claude", ".claude.json", b'{"projects": '),
        ("claude", ".claude/settings.json", b"{} // Claude Code reads no comments"),
        ("claude", ".claude/settings.json", b"[]"),
        ("claude", ".claude/settings.json", b'{"hooks": []}'),
        ("claude", ".claude/settings.json", b'{"hooks": {"SessionStart": "x"}}'),
        ("codex", ".codex/config.toml", b"a = 1\na = 2"),
        ("codex", ".codex/config.toml", b"mcp_servers = 1"),
        ("gemini", ".gemini/settings.json", "{}".encode("utf-16")),
        ("gemini", ".gemini/settings.json", b'{"name": "\xe9"}'),
    ],
)
def test_a_file_that_cannot_be_understood_is_named(home, name, file, content):
    write(home / file, content)
    with pytest.raises(UserError, match=file):
        wiring.wire(known()[name])


@pytest.mark.slow
@pytest.mark.parametrize(("content", "mode"), [("[", 0o600), ("", 0o400)])
def test_nothing_is_half_done_when_the_second_file_fails(home, content, mode):
    write(home / ".codex/config.toml", content).chmod(mode)
    before = files(home)
    done = run("connect", "codex", "--yes", check=False)
    assert (done.returncode, files(home)) == (1, before)
    assert "config.toml" in done.stderr
    assert not any(source["attached"] for source in data("status")["sources"])


def test_a_file_that_the_agent_saves_meanwhile_is_not_overwritten(home):
    plan = plans.Plan()
    plan.edit(wiring.wire(known()["claude"]))
    path = write(home / ".claude.json", '{"saved": true}')
    with pytest.raises(UserError, match="Try again"):
        plan.apply()
    assert files(home) == {path: b'{"saved": true}'}


def test_a_linked_dotfile_stays_a_link_with_its_mode(home):
    real = write(home / "dotfiles/claude.json", "{}")
    real.chmod(0o640)
    (home / ".claude").mkdir()
    (link := home / ".claude/settings.json").symlink_to(real)
    run("connect", "claude", "--yes")
    assert link.is_symlink()
    assert HOOK in real.read_text()
    assert real.stat().st_mode & 0o777 == 0o640
    assert (home / ".claude.json").stat().st_mode & 0o777 == 0o600


def test_the_agents_home_variables_are_honoured(home, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "COPILOT_HOME", "GEMINI_CLI_HOME"):
        monkeypatch.setenv(variable, str(home / variable))
    for agent in known().values():
        save(wiring.wire(agent))
    assert {str(path.relative_to(home)) for path in files(home)} == {
        "CLAUDE_CONFIG_DIR/settings.json",
        "CLAUDE_CONFIG_DIR/.claude.json",
        "CODEX_HOME/hooks.json",
        "CODEX_HOME/config.toml",
        "COPILOT_HOME/hooks/sleeptime.json",
        "COPILOT_HOME/mcp-config.json",
        "GEMINI_CLI_HOME/.gemini/settings.json",
        ".config/opencode/sleeptime.json",
    }


@pytest.mark.slow
@pytest.mark.parametrize("variable", ["SLEEPTIME_HOME", "XDG_STATE_HOME"])
def test_the_command_finds_the_playbook_from_any_shell(home, monkeypatch, variable):
    (links := home / "it's my $bin").mkdir()
    for name in ("sleeptime", "sleeptime-hook"):
        (links / name).symlink_to(BIN / name)
    monkeypatch.setenv(variable, str(home / "a 'b' $(c)"))
    run("add", "Use tabs", "--global")
    subprocess.run([links / "sleeptime", "connect", "codex", "-y"], check=True, capture_output=True)
    hooks, servers = known()["codex"].documents()
    assert servers.get("mcp_servers", "sleeptime", "env") == {variable: os.environ[variable]}
    assert wiring.hooks_in(hooks)[0].program == str(links / "sleeptime-hook")
    monkeypatch.delenv(variable)
    command = hooks.get("hooks", "SessionStart", 0, "hooks", 0, "command")
    event = b'{"hook_event_name": "SessionStart"}'
    assert b"Use tabs" in subprocess.check_output(command, shell=True, input=event)


def test_a_remote_daemons_token_is_passed_on_by_name_and_never_written(home, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_URL", "https://memory.example")
    monkeypatch.setenv("SLEEPTIME_TOKEN", "hush")
    for name in ("codex", "gemini"):
        plans.connect(name).apply()
        written = known()[name].servers_file.read_text()
        assert "https://memory.example" in written
        assert "SLEEPTIME_TOKEN" in written
        assert not plans.connect(name).changes
    assert b"hush" not in b"".join(files(home).values())


def test_an_old_entry_is_updated_in_place_and_the_users_own_are_left(home):
    old = {
        "type": "command",
        "command": "env SLEEPTIME_HOME=/old /old/sleeptime-hook",
        "timeout": 9,
    }
    wrapped = {"type": "command", "command": "logger x; /old/sleeptime-hook"}
    server = {"sleeptime": {"httpUrl": "http://localhost/mcp"}}
    settings = {
        "hooks": {"SessionStart": [{"hooks": [old, wrapped]}, THEIRS]},
        "mcpServers": server,
    }
    path, agent = write(home / ".gemini/settings.json", json.dumps(settings)), known()["gemini"]
    save(wiring.wire(agent))
    starts = json.loads(path.read_text())["hooks"]["SessionStart"]
    assert starts == [{"hooks": [old | {"command": HOOK}, wrapped]}, THEIRS]
    save(wiring.unwire(agent))
    settings["hooks"]["SessionStart"][0]["hooks"].remove(old)
    assert json.loads(path.read_text()) == settings


def test_disconnect_works_when_sleeptime_itself_is_broken(home):
    save(wiring.wire(known()["claude"]))
    write(home / ".config/sleeptime/config.toml", "[")
    assert "config.toml" in run("disconnect", "claude", "--yes").stderr
    assert (home / ".claude/settings.json").read_text() == "{}\n"
