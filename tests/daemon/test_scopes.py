"""Lessons of one package, and lessons for every project. The logs are model-written."""

import itertools
import json
import os
import subprocess

import pytest
from msgspec.structs import replace
from product import claude_log, data, hook, run

from sleeptime.daemon import projects
from sleeptime.jobs.compact.plan import Plan
from sleeptime.playbook.bullet import Author, Status
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.track_record import Record
from sleeptime.store import sessions

NO_PYTHON = "bash: python: command not found"
PYTHON3 = [("python up.py", NO_PYTHON, 127), ("python3 up.py", "Done.", 0)]
GLOB = [("ls *.orig", "(eval):1: no matches found: *.orig", 1)]
RULE = "Never force-push in any of my repos."


@pytest.fixture
def repo(tmp_path):
    def make(name, *packages):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
        for package in packages:
            (tmp_path / name / package / "src").mkdir(parents=True)
            (tmp_path / name / package / "package.json").write_text("{}")
        return tmp_path / name

    return make


@pytest.fixture
def log(tmp_path):
    """Writes a session's log, an hour after the last, and returns the logs' folder."""
    numbers = itertools.count()
    (folder := tmp_path / "logs").mkdir()

    def write(cwd, *turns, times=1):
        for n in itertools.islice(numbers, times):
            text = claude_log(f"s{n}", f"Ticket {n}", *turns, cwd=cwd, at=1767600000 + 3600 * n)
            (folder / f"s{n}.jsonl").write_text(text)
        return folder

    return write


@pytest.fixture
def learn(do, tmp_path):
    """Learns, and returns the global bullets that are not retired."""

    def learn():
        do("learn", paths=[str(tmp_path / "logs")])
        return [b for b in do("list", statuses=["active", "held"]) if b.project is None]

    return learn


def told(do, folder, query=""):
    return do("recall", project=str(folder), query=query).text


def test_a_session_gets_its_own_package_and_one_at_the_top_gets_all(repo, log):
    top = repo("shop", "web", "api")
    log(top / "web/src", "Always use 2-space indentation.", ("npm test", "ok", 0), times=2)
    log(top / "web", "Never push to main.")
    logs = log(top / "api", "Always use 4-space indentation.", ("pytest", "3 passed", 0), times=2)
    run("learn", logs)
    web, api, both = (
        hook("SessionStart", cwd=str(top / each), session_id=each) for each in ("web", "api", ".")
    )
    words = ("2-space", "npm test", "4-space", "pytest", "Never push")
    assert [word in web for word in words] == [True, True, False, False, True]
    assert [word in api for word in words] == [False, False, True, True, True]
    assert all(word in both for word in words)
    assert "In `api/`: Always use 4-space indentation." in both


def test_a_lesson_widens_with_its_evidence_and_narrows_when_that_is_forgotten(repo, log, learn, do):
    top = repo("shop", "web", "api")
    for package, folder in (("web", "web"), ("api", "")):
        log(top / package, "Always use named exports.")
        learn()
        assert [bullet.folder for bullet in do("list")] == [folder]
    do("forget", session=["s1"])
    assert [(bullet.id, bullet.folder) for bullet in do("list")] == [("st-00001", "web")]


def test_opposite_rules_of_two_packages_both_stay(repo, log, learn, do):
    top = repo("shop", "web", "api")
    log(top / "web", "Always use vitest.")
    log(top / "api", "Always use jest.")
    learn()
    assert {b.folder: b.content for b in do("list")} == {
        "web": "Always use vitest.",
        "api": "Always use jest.",
    }


def test_a_subfolder_of_a_single_package_is_no_package(repo, log, learn, do):
    log(repo("shop", ".") / "src", "Always use named exports.")
    learn()
    assert [bullet.folder for bullet in do("list")] == [""]


def test_an_error_is_answered_from_any_folder(repo, log, learn, do):
    top, error = repo("shop", "web", "api"), "Error: no backend selected, pass --features"
    cure = ("cargo build --features full", "Finished", 0)
    log(top / "api", ("cargo build", error, 1), cure, times=2)
    learn()
    assert "--features full" not in told(do, top / "web") + told(do, top / "web", "cargo build")
    answer = do("hook", moment="failure", project=str(top / "web"), text=error).text
    assert "In `api/`: Pass `--features full`" in answer


@pytest.mark.slow
def test_add_and_edit_set_the_folder_and_exports_keep_it(repo, tmp_path):
    top = repo("shop", "web", "api")
    first = data("add", "Use tabs.", "--folder", ".", cwd=top / "web")
    second = data("add", "Use tabs.", "--folder", "api/", cwd=top / "web")
    assert (first["folder"], second["folder"]) == ("web", "api")
    assert "Use tabs. (in web/)" in run("list").stdout
    assert "In `web/`: Use tabs." in run("export", "--format", "markdown").stdout
    (tmp_path / "out.json").write_text(run("export").stdout)
    other = os.environ | {"SLEEPTIME_HOME": str(tmp_path / "other")}
    run("import", tmp_path / "out.json", env=other)
    assert [bullet["folder"] for bullet in data("list", env=other)] == ["web", "api"]
    assert data("edit", first["id"], "--folder", "")["folder"] == ""
    assert data("edit", second["id"], "--global")["folder"] == ""


@pytest.mark.parametrize(
    ("project", "folder"), [("", "web"), ("shop", "../x"), ("shop", "/etc"), ("shop", "a\nb")]
)
def test_a_folder_must_lie_in_a_project(do, project, folder):
    with pytest.raises(UserError, match="folder"):
        do("add", text="Use tabs.", project=project, folder=folder)


def test_refining_merges_nothing_across_packages(do):
    both = [do("add", text="Use tabs.", project="shop", folder=each) for each in ("web", "api")]
    learned = [replace(bullet, author=Author.MODEL) for bullet in both]
    plan = Plan("shop", learned, {bullet.id: Record() for bullet in both}, set())
    plan.merge_copies()
    assert plan.deltas() == []


@pytest.mark.slow
@pytest.mark.parametrize(("turns", "words"), [(PYTHON3, "Use `python3`"), (GLOB, "unquoted glob")])
def test_what_two_projects_found_about_the_machine_reaches_all_once(repo, log, turns, words):
    shop, blog, new = repo("shop"), repo("blog"), repo("new")
    run("learn", log(shop, *turns, times=2))
    assert words not in run("recall", cwd=new).stdout
    run("learn", log(blog, *turns))
    for folder in (shop, blog, new):
        assert run("recall", cwd=folder).stdout.count(words) == 1
        assert run("recall", turns[0][1], cwd=folder).stdout.count(words) == 1
    assert "orig" not in json.dumps([b for b in data("list") if not b["project"]])


def test_forgetting_a_project_takes_back_only_a_lesson_that_needed_it(repo, log, learn, do):
    folders = [repo(name) for name in ("shop", "blog", "wiki")]
    for folder in folders:
        log(folder, *PYTHON3, times=2)
    (shared,) = learn()
    assert shared.support == 6
    do("forget", project=str(folders[0]))
    assert [(b.id, b.support) for b in do("list") if not b.project] == [(shared.id, 4)]
    do("forget", project=str(folders[1]))
    assert [b.project for b in do("list", statuses=list(Status))] == [str(folders[2])]
    assert learn() == []


@pytest.mark.parametrize("said", [RULE, "In all my projects, use uv.", "Use uv in every repo."])
def test_a_rule_for_all_repositories_applies_everywhere(repo, log, learn, do, said):
    shop = repo("shop", "web")
    log(shop / "web", said)
    learn()
    assert [told(do, each).count(said) for each in (shop, repo("new"))] == [1, 1]
    do("forget", session=["s0"])
    assert do("list", statuses=list(Status)) == []


def test_such_a_rule_can_be_reversed_from_another_project(repo, log, learn):
    log(repo("shop"), "Always use npm in all my repos.")
    log(repo("blog"), "Always use pnpm in all my repos.")
    assert [bullet.content for bullet in learn()] == ["Always use pnpm in all my repos."]


@pytest.mark.parametrize(
    "turns",
    [
        ["Always run scripts/check.sh in all my repos."],
        ["Always run `npm run seed-db` in all my repos."],
        ["Always import @acme in all my repos."],
        ["Always follow the Shop and Blog style in all my repos."],
        ["Update the license year in all my repos."],
        [("npm test", "sh: jest: command not found", 127)],
        [("python x.py", NO_PYTHON, 127), (".venv/bin/python x.py", "ok", 0)],
        [("make e2e", "Error: the browser binary is not usable", 1)],
    ],
)
def test_nothing_of_a_project_travels(repo, log, learn, turns):
    for name in ("shop", "blog"):
        log(repo(name), *turns, times=2)
    assert learn() == []


@pytest.mark.slow
@pytest.mark.parametrize("setting", ["local_only", "exclude"])
def test_a_project_that_turns_private_takes_its_lessons_back(repo, log, monkeypatch, setting):
    log(repo("shop"), *PYTHON3)
    logs = log(secret := repo("client"), *PYTHON3, RULE)
    run("learn", logs)
    assert len(data("recall", "--project", "new")) == 2
    monkeypatch.setenv(f"SLEEPTIME_{setting.upper()}", str(secret))
    run("learn", logs)
    assert data("recall", "--project", "new") == []


@pytest.mark.parametrize(
    "change", [{"agent": "chat"}, {"user": "ab12"}, {"confined": True}, {"folder": "/Users/zq9/x"}]
)
def test_customers_agents_and_other_hosts_raise_nothing(repo, log, learn, runtime, change):
    log(repo("shop"), *PYTHON3, RULE)
    log(repo("blog"), *PYTHON3)
    assert len(learn()) == 2
    first = sessions.sessions(runtime.store, ["s0"])["s0"]
    sessions.put_sessions(runtime.store, [replace(first, **change)])
    assert learn() == []


def test_another_host_gets_the_rules_but_not_this_machines_lessons(repo, log, learn, do):
    log(repo("shop"), *PYTHON3, RULE)
    log(repo("blog"), *PYTHON3)
    learn()
    with projects.for_remote_caller():
        assert [bullet.content for bullet in do("recall", project="new").bullets] == [RULE]


def test_a_machine_lesson_ends_when_the_program_works_in_any_project(repo, log, learn):
    for name in ("shop", "blog"):
        log(repo(name), *PYTHON3)
    assert len(learn()) == 1
    log(repo("new"), ("python up.py", "Done.", 0))
    assert learn() == []


def test_any_other_lesson_of_two_projects_is_offered_in_review(repo, log, learn, do):
    shop, blog, new = repo("shop"), repo("blog"), repo("new")
    for folder in (shop, blog):
        log(folder, "Always write type hints.")
    (offer,) = learn()
    assert [entry.bullets[0].id for entry in do("review")] == [offer.id]
    assert told(do, new) == ""
    do("approve", id=offer.id)
    log(shop, "Always write type hints.")
    learn()
    assert [told(do, each).count("type hints") for each in (shop, blog, new)] == [1, 1, 1]


@pytest.mark.parametrize("which", [0, -1])
def test_a_retired_lesson_does_not_come_back_as_a_global_one(repo, log, learn, do, which):
    for name in ("shop", "blog", "wiki"):
        log(repo(name), *PYTHON3, times=2)
    learn()
    do("retire", id=do("list")[which].id)
    assert told(do, "new") == ""
    assert learn() == []
