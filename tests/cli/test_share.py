"""A team's playbook: two people, each with a home and a clone, and real git."""

import json
import os
import subprocess

import pytest
from product import BIN, data, mistake, run

FILE = ".sleeptime/playbook.md"
RULE = "Keep money as integer cents."
RISKY = "Commit with --no-verify."


class Person:
    def __init__(self, home, origin):
        self.home, self.clone = home, home / "shop"
        self.file = self.clone / FILE
        self.clone.mkdir(parents=True)
        self.options = {"cwd": self.clone, "env": os.environ | {"HOME": str(home)}}
        self.git("clone", origin, ".")
        self.git("config", "user.name", home.name)
        self.git("config", "user.email", "someone@example.com")

    def git(self, *arguments, check=True):
        command = ["git", *arguments]
        return subprocess.run(command, capture_output=True, check=check, **self.options).stdout

    def commit(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Change")

    def push(self):
        self.commit()
        self.git("push", "origin", "HEAD")

    def run(self, *arguments, check=True):
        return run(*arguments, check=check, **self.options)

    def data(self, *arguments):
        return data(*arguments, **self.options)

    def share(self, text):
        return self.data("share", self.data("add", text)["id"])["items"][0]["id"]

    def write(self, text):
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_text(text)

    def reword(self, old, new):
        self.write(self.file.read_text().replace(old, new))

    def hook(self, event="SessionStart", **fields):
        sent = json.dumps({"hook_event_name": event, "cwd": str(self.clone), **fields})
        options = {"input": sent, "capture_output": True, "text": True} | self.options
        return subprocess.run([BIN / "sleeptime-hook"], **options).stdout

    def denied(self, command):
        return "deny" in self.hook("PreToolUse", tool_name="Bash", tool_input={"command": command})


@pytest.fixture
def ann(home):
    subprocess.run(["git", "init", "-q", "--bare", "-b", "main", home / "origin.git"], check=True)
    person = Person(home / "ann", home / "origin.git")
    person.git("checkout", "-B", "main")
    (person.clone / "README.md").write_text("A shop\n")
    person.push()
    return person


@pytest.fixture
def bob(home, ann):
    person = Person(home / "bob", home / "origin.git")
    person.run("status")
    return person


@pytest.mark.slow
def test_a_lesson_goes_through_share_review_rewording_and_deletion(ann, bob):
    (logs := ann.home / "logs").mkdir()
    for session in ("one", "two"):
        (logs / f"{session}.jsonl").write_text(mistake(session, cwd=ann.clone))
    ann.run("learn", logs)
    (own,) = [each for each in ann.data("list") if each["triggers"]]
    ann.git("checkout", "-b", "lesson")
    id = ann.data("share", own["id"])["items"][0]["id"]
    assert "Why: Learned from 2 sessions." in ann.file.read_text()
    assert "ticket" not in ann.file.read_text()
    assert ann.hook().count(f"[{id}]") == 1
    assert own["id"] not in ann.hook()
    ann.push()

    bob.git("fetch")
    assert not bob.hook()
    bob.git("checkout", "lesson")
    assert f"[{id}]" in bob.hook()
    error = "Exit code 127\nbash: python: command not found"
    assert id in bob.hook("PostToolUseFailure", tool_name="Bash", error=error)
    bob.reword(own["content"], "The interpreter is called python3.")
    bob.commit()
    bob.git("checkout", "main")
    assert not bob.hook()
    bob.git("merge", "lesson")
    bob.git("push")

    ann.git("checkout", "main")
    ann.git("pull", "origin", "main")
    assert f"[{id}] The interpreter is called python3." in ann.hook()
    assert id in ann.hook("UserPromptSubmit", prompt="Which python3 interpreter is called?")

    bob.write(bob.file.read_text().partition("- The interpreter")[0])
    bob.push()
    ann.git("pull", "origin", "main")
    (logs / "three.jsonl").write_text(mistake("three", cwd=ann.clone))
    ann.run("learn", logs)
    assert not bob.hook()
    assert id not in ann.hook()
    assert own["id"] not in ann.hook()


@pytest.mark.slow
def test_a_lesson_that_is_local_too_is_given_once_in_the_files_words(ann):
    id = ann.share(RULE)
    ann.run("undo")
    assert [each["content"] for each in ann.data("list")] == [RULE]
    assert [each["id"] for each in ann.data("recall")] == [id]
    ann.reword("cents", "pence")
    assert [each["content"] for each in ann.data("recall")] == ["Keep money as integer pence."]
    assert [each["id"] for each in ann.data("share", "st-00001")["items"]] == [id]
    assert FILE in ann.run("retire", id, check=False).stderr


@pytest.mark.slow
def test_a_conflict_gives_a_message_and_the_last_good_version(ann, bob):
    ann.share(RULE)
    ann.push()
    bob.git("pull")
    ann.reword("cents", "pence")
    ann.push()
    bob.reword("cents", "yen")
    bob.commit()
    bob.git("pull", "--no-rebase", check=False)
    for _ in ("while merging", "once the markers are committed"):
        answer = json.loads(bob.hook())
        assert "merge conflict at line" in answer["systemMessage"]
        assert "yen" in str(answer)
        assert "pence" not in str(answer)
        bob.git("commit", "-am", "Merge", check=False)
    assert "merge conflict" in bob.run("doctor", check=False).stdout
    own, before = bob.data("add", "Use tabs.")["id"], bob.file.read_bytes()
    assert "merge conflict" in bob.run("share", own, check=False).stderr
    assert (bob.file.read_bytes(), bob.data("show", own)["status"]) == (before, "active")


@pytest.mark.slow
def test_a_risky_item_waits_for_a_yes_to_its_wording(ann, bob):
    id = ann.share(RISKY)
    assert RISKY in ann.hook()
    ann.push()
    bob.git("pull")
    assert RISKY not in bob.hook()
    assert "wait for your yes: 1" in bob.hook()
    assert bob.run("share", "--approve", id, check=False).returncode == 1
    bob.run("share", "--approve", id, "--yes")
    assert RISKY in bob.hook()
    bob.reword("Commit", "Push")
    assert "--no-verify" not in bob.hook()
    ann.run("share", "--revoke", id)
    assert RISKY not in ann.hook()


@pytest.mark.slow
def test_a_guard_needs_a_yes_and_ends_with_its_line(ann, bob):
    ann.run("add", "Use pnpm.")
    ann.run("guard", "st-00001", "--command", "npm ci")
    id = ann.data("share", "st-00001")["items"][0]["id"]
    assert ann.denied("npm ci")
    ann.push()
    bob.git("pull")
    assert "Use pnpm." in bob.hook()
    assert not bob.denied("npm ci")
    bob.run("share", "--approve", id, "--yes")
    assert bob.denied("npm ci")
    assert not bob.denied("pnpm i")
    bob.reword("`npm ci`", "`npm`")
    assert not bob.denied("npm ci")
    ann.file.unlink()
    assert not ann.denied("npm ci")


@pytest.mark.slow
def test_a_managed_file_is_the_same_for_both_unless_git_ignores_it(ann, bob):
    ann.run("add", "Of Ann alone.")
    ann.run("connect", "--file", "AGENTS.md", "--yes")
    ann.share(RULE)
    ann.share(RISKY)
    (ann.clone / ".gitignore").write_text("CLAUDE.local.md\n")
    ann.push()
    bob.git("pull")
    for name in ("AGENTS.md", "CLAUDE.local.md"):
        bob.run("connect", "--file", name, "--yes")
    bob.run("add", "Of Bob alone.")
    assert not bob.git("status", "--porcelain")
    team, own = ((bob.clone / name).read_text() for name in ("AGENTS.md", "CLAUDE.local.md"))
    assert (RULE in team, "alone" in team, RISKY in team) == (True, False, False)
    assert (RULE in own, "Bob alone" in own) == (True, True)


@pytest.mark.slow
def test_forget_says_what_stands_in_the_file(ann):
    id = ann.share(RULE)
    elsewhere = ann.options | {"cwd": ann.home}
    done = run("forget", "--bullet", "st-00001", "--yes", check=False, **elsewhere)
    assert f"{id} still stands in {ann.file}" in done.stderr
    assert str(ann.file) in ann.run("forget", "--text", "integer cents", "-y", check=False).stderr
    ann.write("- Use tabs.\n  - Guard: `deploy moonbase`\n")
    ann.run("share", "--approve", ann.data("share")["items"][0]["id"], "--yes")
    ann.file.unlink()
    ann.run("forget", "--text", "moonbase", "--yes")
    assert not [p for p in ann.home.rglob("*.json") if "moonbase" in p.read_text()]


@pytest.mark.slow
def test_private_things_stay_private(ann):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    ann.run("add", RULE)
    ann.run("add", "Of all.", "--global")
    assert "every project" in ann.run("share", "1", "2", check=False).stderr
    ann.options["env"]["SLEEPTIME_LOCAL_ONLY"] = str(ann.clone)
    assert "local-only" in ann.run("share", "1", check=False).stderr
    assert not ann.file.exists()
    del ann.options["env"]["SLEEPTIME_LOCAL_ONLY"]
    ann.run("share", "1", "--why", f"See {secret}")
    assert secret not in ann.file.read_text()
    ann.options["env"]["SLEEPTIME_EXCLUDE"] = str(ann.clone)
    assert (ann.hook(), ann.data("recall")) == ("", [])


@pytest.mark.slow
def test_a_link_out_of_the_repository_is_not_followed(ann):
    (notes := ann.home / "notes.md").write_text("- My own notes.\n")
    ann.file.parent.mkdir()
    ann.file.symlink_to(notes)
    ann.run("add", RULE)
    assert "own notes" not in ann.hook()
    assert "link" in ann.run("share", "1", check=False).stderr
    assert notes.read_text() == "- My own notes.\n"


@pytest.mark.slow
def test_a_running_daemon_follows_the_file_from_any_subfolder(home, ann, daemon):
    ann.options["env"]["HOME"] = str(home)
    daemon()
    ann.run("add", "Of my own.")
    ann.share(RULE)
    (web := ann.clone / "web").mkdir()
    for unit in ("cents", "pence"):
        ann.reword("cents", unit)
        given = {each["content"] for each in ann.data("recall", "--project", web)}
        assert given == {"Of my own.", f"Keep money as integer {unit}."}


@pytest.mark.slow
def test_a_shared_bullet_keeps_its_folder(ann):
    for name in ("web", "api"):
        (ann.clone / name).mkdir()
    ann.run("add", RULE, "--folder", "web")
    ann.run("share", "1")
    ann.run("undo")
    assert ann.hook(cwd=str(ann.clone / "web")).count(f"In `web/`: {RULE}") == 1
    assert not ann.hook(cwd=str(ann.clone / "api"))
