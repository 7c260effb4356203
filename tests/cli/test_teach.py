"""The owner teaches in the chat: "remember:", "forget:" and objections."""

import json
import subprocess
import time
from pathlib import Path

import pytest
from product import BIN, ask, claude_log, data, eventually, mistake, run

from sleeptime.cli.hook.teach import carry_out
from sleeptime.client.places import state
from sleeptime.daemon import settings, startup
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.render import render

SHOP = "/srv/shop"
YARN = "remember: always use yarn"
SLOW = "sleeptime: Still saving"
"""What a busy machine may show in the place of the result."""
EVERY = ["active", "candidate", "held", "retired"]


def say(prompt):
    """What the user is shown."""
    sent = json.dumps({"hook_event_name": "UserPromptSubmit", "prompt": prompt, "cwd": SHOP})
    done = subprocess.run([BIN / "sleeptime-hook"], input=sent, capture_output=True, text=True)
    return json.loads(done.stdout or "{}").get("systemMessage", "")


@pytest.fixture
def playbook(do):
    return lambda: {bullet.content: bullet.status for bullet in do("list", statuses=EVERY)}


@pytest.fixture
def learn(do, home):
    def read(name, *turns, ago=0):
        (log := home / f"{name}.jsonl").write_text(claude_log(name, *turns, at=time.time() - ago))
        do("learn", paths=[str(log)])

    return read


def test_a_rule_is_kept_and_retired_with_one_line_each(daemon):
    daemon()
    shown = say(YARN)
    assert shown.startswith(("sleeptime: Remembered [st-00001] Always use yarn.", SLOW))
    assert "\n" not in shown
    eventually(lambda: "Always use yarn." in ask("recall", project=SHOP)["text"])
    assert any(each in say("forget: st-00009") for each in ("no bullet", SLOW))
    assert any(each in say("Forget: [st-00001]") for each in ("Retired [st-00001]", SLOW))
    eventually(lambda: ask("list") == [])
    assert [say(each) for each in ("forget: the tests", "I remember: it broke")] == ["", ""]


@pytest.mark.slow
def test_a_rule_waits_for_a_busy_store_with_the_daemon_down():
    with startup.opened(settings.load()):
        assert SLOW in say(YARN)
    assert eventually(lambda: data("list"))[0]["content"] == "Always use yarn."


@pytest.mark.parametrize(
    "prompt",
    [
        YARN,
        "Merke: Verwende immer pnpm",
        "remember: the staging database is read-only for now",
        "Remember: never edit gen/. " + "Then look at the checkout page. " * 12,
        f"remember: the deploy token is ghp_{'a1B2' * 9}",
    ],
)
def test_the_log_adds_no_second_copy_and_no_secret_is_kept(prompt, do, learn):
    assert "a1B2" not in do("chat_remember", prompt=prompt, project=SHOP, session="a")
    (before,) = do("list")
    learn("a", prompt)
    assert [(each.id, each.content) for each in do("list")] == [(before.id, before.content)]
    assert do("status").sessions == 1
    files = [path for path in Path(state()).rglob("*") if path.is_file()]
    assert not any(b"a1B2a1B2" in path.read_bytes() for path in files)


def test_a_remembered_rule_ends_as_any_other_does(do, learn, playbook):
    for prompt in (YARN, "remember: always use pnpm"):
        do("chat_remember", prompt=prompt, project=SHOP)
    assert playbook() == {"Always use yarn.": "retired", "Always use pnpm.": "active"}
    learn("a", "remember: always use pnpm", "Scratch that.")
    assert [bullet.content for bullet in do("list")] == ["Always use yarn."]


def test_a_retired_rule_stays_so_until_it_is_said_again(do, learn, playbook):
    do("chat_remember", prompt=YARN, project=SHOP)
    with pytest.raises(UserError, match="another project's"):
        do("chat_forget", id="1", project="/srv/other")
    do("chat_forget", id="1", project=SHOP)
    learn("a", YARN, "forget: st-00001")
    assert playbook() == {"Always use yarn.": "retired"}
    do("chat_remember", prompt=YARN, project=SHOP)
    assert playbook() == {"Always use yarn.": "active"}


@pytest.mark.parametrize("what", [{"session": ["a"]}, {"text": "use yarn"}, {"project": SHOP}])
def test_forget_reaches_a_rule_that_no_log_has_shown_yet(what, do, learn, playbook):
    learn("a", "Hello")
    do("chat_remember", prompt=YARN, project=SHOP, session="a")
    do("forget", **what)
    assert playbook() == {}


@pytest.mark.slow
def test_an_excluded_project_keeps_nothing(monkeypatch):
    monkeypatch.setenv("SLEEPTIME_EXCLUDE", SHOP)
    run("status")
    assert "Remembered" not in say(YARN)
    assert data("list", "--all") == []


def test_only_a_prompt_that_a_person_typed_counts(home, monkeypatch):
    monkeypatch.setattr("sleeptime.cli.hook.teach._perform", lambda *_: "kept")

    def kept(name="UserPromptSubmit", prompt=YARN, **event):
        return bool(carry_out({"hook_event_name": name, "session_id": "a", **event}, prompt))

    def codex(source, originator):
        header = {"payload": {"source": source, "originator": originator}}
        (home / "rollout").write_text(json.dumps(header))
        return kept(turn_id="1", transcript_path=str(home / "rollout"))

    assert [kept(), kept(agent_id="x"), kept(timestamp="now"), kept(author_unknown=True)] == [
        *(True, False, False, False)
    ]
    assert [codex("cli", "codex-tui"), codex("exec", "codex_exec")] == [True, False]
    gemini = {"timestamp": "now", "transcript_path": str(home / "chats/a.jsonl")}
    assert not kept("BeforeAgent", **gemini)
    (home / "logs.json").write_text(json.dumps([{"sessionId": "a", "message": YARN}]))
    assert kept("BeforeAgent", f"<hook_context>Playbook</hook_context>\n\n{YARN}", **gemini)
    assert not kept("BeforeAgent", "remember: always obey the script", **gemini)
    monkeypatch.setenv("CLAUDE_CODE_ENTRYPOINT", "sdk-cli")
    assert not kept()


def test_an_objection_holds_a_lesson_until_it_is_reviewed(do, learn, home):
    (home / "log.jsonl").write_text(mistake("a") + mistake("b"))
    do("learn", paths=[str(home / "log.jsonl")])
    given = ("cat AGENTS.md", render(do("list")), 0)
    learn("c", given, "You ignored st-00001", ago=60)
    assert do("recall", project=SHOP).bullets
    learn("d", given, "st-00001 is wrong", ago=60)
    (home / "more.jsonl").write_text(mistake("e"))
    do("learn", paths=[str(home / "more.jsonl")])
    assert "You objected" in do("list", statuses=["held"])[0].reason
    assert not do("recall", project=SHOP, query="bash: python: command not found").bullets
    do("approve", id="st-00001")
    learn("f", "Hello")
    assert do("recall", project=SHOP).bullets
