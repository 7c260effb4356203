"""A guard stops the calls that the user named, and no others."""

import json
import shlex
import subprocess
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from product import BIN, claude_log, data, mistake, run

from sleeptime.cli.hook.shell import commands, runs
from sleeptime.client.places import config, state
from sleeptime.daemon.api import operations
from sleeptime.playbook.errors import UserError

SHOP = "/srv/shop"
RULE = "Never force a push."
PUSH = "git push --force"


def matches(script, guard=PUSH):
    return any(runs(command, guard.split()) for command in commands(script))


def answer(command, event="PreToolUse", tool="Bash", **fields):
    sent = {"hook_event_name": event, "tool_name": tool, "tool_input": {"command": command}}
    sent = json.dumps(sent | {"cwd": SHOP, "session_id": "one"} | fields)
    done = subprocess.run([BIN / "sleeptime-hook"], input=sent, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout and json.loads(done.stdout)


def reason(command=PUSH, **fields):
    said = answer(command, **fields)
    return said and said["hookSpecificOutput"]["permissionDecisionReason"]


@pytest.fixture
def id(do):
    bullet = do("add", text=RULE, project=SHOP)
    do("guard", id=bullet.id, commands=[PUSH])
    return bullet.id


@pytest.mark.parametrize(
    "script",
    [
        PUSH,
        "git -C web push origin main --force",
        "git push --force=true",
        "make&&git push --force;ls",
        "make || git push --force 2>&1 | tail -3",
        "make &\ngit push >log --force",
        "git push \\\n  --force",
        "(cd web; git push --force)",
        "{ git push --force; }",
        "if make; then git push --force; fi",
        "for r in a b; do git push $r --force; done",
        "out=$(git push --force)",
        "echo `git push --force`",
        'git push "$(git remote)" $(git branch) --force',
        "GIT_TRACE=1 A='b c' /usr/bin/git push --force",
        "sudo timeout -k 5 60 git push --force",
        "uv run git push --force",
        "echo $((1 << 2)) a#b <<< it\ngit push --force",
        "# don't\ngit push --force",
        "cat <<-EOF\n\tit's\n\tEOF\ngit push --force",
        "git commit -m \"$(cat <<'EOF'\nIt's 5\" long :)\nEOF\n)\" && git push --force",
        'echo "a \\" b $"; git push --force',
    ],
)
def test_the_words_are_found_wherever_they_run(script):
    assert matches(script)


@pytest.mark.parametrize(
    "script",
    [
        "git push --force-with-lease",
        "git --force push",
        "legit push --force",
        "git push && rm --force x",
        "git push\nrm --force x",
        "git push $(ls --force)",
        "git push > --force",
        "git push # --force",
        "echo git push --force",
        "echo \\; git push --force",
        "echo 'a; git push --force'",
        "echo $'it\\'s; git push --force'",
        'git commit -m "Never run\ngit push --force"',
        'git push -o "no --force"',
        "cat <<EOF >notes\ngit push --force\nEOF",
        "cat <<A <<'B'\nA\ngit push --force\nB",
        'git commit -m "$(cat <<\'EOF\'\n"\ngit push --force\nEOF\n)"',
        'echo "unclosed; git push --force',
    ],
)
def test_the_words_are_not_found_where_they_do_not_run(script):
    assert not matches(script)


def test_a_guard_names_a_program_or_a_flag():
    assert matches("git commit --no-verify", "--no-verify")
    assert matches("python -m pytest -q", "pytest")
    assert not matches("pip install pytest; command -v pytest", "pytest")


@given(st.text("'\"`\\$()<>;&|#\n -aE", max_size=30))
def test_any_text_can_be_parsed_and_hides_nothing_when_quoted(text):
    commands(text)
    quoted = shlex.quote(f"{text}; {PUSH}")
    assert not matches(f"echo {quoted}")
    assert matches(f"echo {quoted}; {PUSH}")


def test_each_agent_is_denied_in_its_own_form_and_the_denials_are_counted(id, do):
    assert reason().endswith(f"\n[{id}] {RULE}")
    assert answer(PUSH)["hookSpecificOutput"]["permissionDecision"] == "deny"
    assert answer(PUSH, "BeforeTool", "run_shell_command") == {
        "decision": "deny",
        "reason": reason(),
    }
    assert [answer("git push"), answer(PUSH, tool="apply_patch"), answer([PUSH])] == [""] * 3
    assert [guard.denials for guard in do("guards")] == [4]


def test_a_reminder_stops_one_call_in_each_session_and_subagent(id, do):
    other = do("add", text="Add a changeset first.").id
    do("guard", id=other, commands=["gh pr create"], remind=True)
    assert other not in reason(f"{PUSH}; gh pr create")
    for who in ({}, {"session_id": "two"}, {"agent_id": "helper"}):
        assert other in reason("gh pr create --fill", **who)
        assert not reason("gh pr create --fill", **who)
    assert not reason("gh pr create", session_id="")


def test_a_guard_holds_in_its_own_project_and_a_global_one_in_all_but_the_excluded(do, home):
    for name in ("shop", "clone", "secret"):
        subprocess.run(["git", "init", "-q", home / name], check=True)
        url = f"git@example.com:acme/{name.replace('clone', 'shop')}.git"
        subprocess.run(["git", "-C", home / name, "remote", "add", "origin", url], check=True)
    id = do("add", text=RULE, project=str(home / "shop")).id
    do("guard", id=id, commands=[PUSH])

    def stopped():
        return [bool(reason(cwd=str(home / name))) for name in ("shop/web", "clone", "secret")]

    assert stopped() == [True, True, False]
    do("edit", id=id, project="")
    assert stopped() == [True, True, True]
    Path(config()).mkdir(parents=True, exist_ok=True)
    Path(config("config.toml")).write_text('exclude = ["example.com/acme/s*t"]')
    do("pin", id=id)
    assert stopped() == [True, True, False]
    do("edit", id=id, project=str(home / "shop"))
    Path(config("config.toml")).write_text(f'exclude = ["{home}/shop"]')
    do("pin", id=id)
    assert not Path(state("guards.json")).exists()


def test_a_guard_follows_its_bullet(id, do):
    do("edit", id=id, text="Ask first.")
    assert reason().endswith("Ask first.")
    do("retire", id=id)
    assert not reason()
    with pytest.raises(UserError, match="not active"):
        do("guard", id=id, commands=["ls"])
    do("approve", id=id)
    assert reason()


def test_a_guard_keeps_its_learned_bullet_as_it_is(do, home):
    (home / "log.jsonl").write_text(mistake("a") + mistake("b"))
    do("learn", paths=[str(home / "log.jsonl")])
    do("guard", id="1", commands=["python"])
    assert do("list")[0].settled
    do("undo")
    assert (do("list")[0].settled, do("guards")) == (False, [])


def test_undo_takes_back_each_change_to_guards_and_leaves_the_bullet(id, do):
    def now():
        return {each.command: each.remind for each in do("guards")}

    do("guard", id=id, commands=[PUSH, "rm -r"], remind=True)
    do("unguard", id=id, commands=["rm -r"])
    do("unguard", id=id)
    for expected in ({PUSH: True}, {PUSH: True, "rm -r": True}, {PUSH: False}, {}):
        last = do("undo")
        assert now() == expected
    assert (reason(), [each.id for each in do("list")]) == ("", [id])
    do("undo", change=last.number)
    assert reason()


@pytest.mark.parametrize("what", [{"bullet": ["1"]}, {"project": SHOP}, {"text": "push --force"}])
def test_forget_leaves_nothing_of_a_guard(id, do, what):
    assert reason()
    do("forget", **what)
    assert not reason()
    assert do("guards") == [*Path(state()).glob("denials/*"), *Path(state()).glob("guards.*")] == []


def test_the_file_is_private_and_comes_back_with_a_restore(id, do):
    assert Path(state("guards.json")).stat().st_mode & 0o777 == 0o600
    backup = do("backup")
    do("unguard", id=id)
    assert not reason()
    do("restore", path=backup)
    assert reason()


@pytest.mark.parametrize("content", ["", "{", '{"guards": [{}]}'])
def test_a_damaged_file_denies_nothing(id, content):
    Path(state("guards.json")).write_text(content)
    assert not answer(PUSH)


@pytest.mark.parametrize("command", [" ", "a && b", "rm 'x y'", "rm *", f"x ghp_{'a1B2' * 9}"])
def test_words_that_could_never_match_or_hold_a_secret_are_refused(id, do, command):
    with pytest.raises(UserError):
        do("guard", id=id, commands=["ls", command])
    assert len(do("guards")) == 1


def test_no_agent_can_set_a_guard_or_speak_for_the_owner():
    for name in ("guard", "unguard", "guards", "chat_remember", "chat_forget"):
        assert (operations()[name].access, operations()[name].tool) == ("admin", None)


@pytest.mark.parametrize("frame", ["PreToolUse:Bash hook error: {}", "Error: {}"])
def test_our_denials_are_no_failures_and_no_evidence(id, do, home, runtime, frame):
    turns = (PUSH, frame.format(reason()), 1), ("git push", "ok", 0)
    logs = (claude_log(name, *turns).replace("Exit code 1\\n", "") for name in "abc")
    (home / "log.jsonl").write_text("".join(logs))
    do("learn", paths=[str(home / "log.jsonl")])
    assert (do("status").tool_calls, do("status").failed_calls) == (6, 0)
    assert set(runtime.store.column("SELECT kind FROM evidence")) <= {"usage"}
    assert not runtime.store.rows("FROM events WHERE contains(text, 'guard')")


def test_copilot_is_not_denied_every_call_once_sleeptime_is_uninstalled(home):
    run("connect", "copilot", "--yes")
    assert not data("connect", "copilot", "--yes")["changed"]
    hooks = json.loads((home / ".copilot/hooks/sleeptime.json").read_text())["hooks"]
    command = hooks["PreToolUse"][0]["hooks"][0]["command"].replace(str(BIN), str(home))
    assert subprocess.run(command, shell=True, capture_output=True).returncode == 0


@pytest.mark.slow
def test_the_command_sets_lists_and_removes():
    run("add", RULE, "--global")
    run("guard", "1", "--command", PUSH, "--command", "git  push -f")
    run("guard", "1", "--command", "git push -f", "--remind")
    assert reason()
    listed = run("guard").stdout
    for line in (RULE, f"denies `{PUSH}`", "reminds before `git push -f`", "stopped 1 call,"):
        assert line in listed
    assert [each["remind"] for each in data("guard", "1", "--off", "--command", PUSH)] == [True]
    run("guard", "1", "--off")
    assert data("guard") == []
    assert run("guard", "1", "--off", check=False).returncode == 1
    assert run("guard", "--command", PUSH, check=False).returncode == 2
