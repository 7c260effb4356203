"""What is excluded, kept local or forgotten stays so where two features meet."""

import json
import time

import pytest
from hosts import chat, repository
from msgspec.structs import replace
from product import claude_log, mistake

from sleeptime.daemon.publish import managed_files
from sleeptime.daemon.reflect import backlog
from sleeptime.daemon.web.network import perform_for_remote
from sleeptime.playbook.errors import UserError
from sleeptime.store import forget, spend

MARKER = "zebrafrog"


@pytest.fixture
def learn(do, tmp_path):
    """Writes logs, and learns from their folder."""

    def write(**logs):
        for name, text in logs.items():
            (tmp_path / f"{name}.jsonl").write_text(text)
        return do("learn", paths=[str(tmp_path)])

    return write


def holders(runtime):
    return list(forget.remains(runtime.store.connection, [MARKER]))


def with_subagent(folder):
    """Logs of a session in /srv/lab whose subagent starts elsewhere."""
    row = json.loads(claude_log("a", MARKER, cwd="/tmp")) | {"isSidechain": True, "uuid": "s"}
    (folder / "a/subagents").mkdir(parents=True)
    (folder / "a/subagents/agent-1.jsonl").write_text(json.dumps(row) + "\n")
    (folder / "a.jsonl").write_text(claude_log("a", "Look around", cwd="/srv/lab"))
    return str(folder)


def configure(runtime, **settings):
    runtime.settings = replace(runtime.settings, **settings)


@pytest.mark.parametrize("way", ["worktree", "link"])
def test_a_listed_folder_covers_its_repositories_from_wherever_they_are_entered(
    runtime, learn, home, way
):
    acme = repository(home / "clients/acme", "git@git.example:team/acme.git").parent
    if way == "link":
        (home / way).symlink_to(acme)
    else:
        (own := acme / ".git/worktrees/one").mkdir(parents=True)
        (own / "commondir").write_text("../..")
        (home / way).mkdir()
        (home / way / ".git").write_text(f"gitdir: {own}")
    configure(runtime, exclude=("~/clients",))
    learn(a=claude_log("a", MARKER, cwd=home / way))
    assert holders(runtime) == []


@pytest.mark.parametrize(("entry", "stored"), [("team/acme", 0), ("am/acme", 1)])
def test_a_listed_name_may_have_several_parts(runtime, learn, home, entry, stored):
    inside = repository(home / "work", "git@git.example:team/acme.git")
    configure(runtime, exclude=(entry,))
    assert learn(a=claude_log("a", MARKER, cwd=inside)).sessions == stored


@pytest.mark.parametrize("setting", ["exclude", "local_only"])
@pytest.mark.parametrize("listed_first", [True, False])
def test_a_subagent_in_another_folder_is_as_private_as_its_session(
    runtime, do, tmp_path, setting, listed_first
):
    configure(runtime, **{setting: ("/srv/lab",) * listed_first})
    do("learn", paths=[with_subagent(tmp_path)])
    configure(runtime, **{setting: ("/srv/lab",)})
    assert backlog.waiting(runtime).ready == []
    assert holders(runtime) == ([] if setting == "exclude" and listed_first else ["events"])


def test_a_subagent_goes_with_its_session_in_a_trusted_source_too(runtime, do, tmp_path):
    do("learn", paths=[with_subagent(tmp_path)], trusted=True)
    assert runtime.store.column("SELECT owner FROM sessions") == [True, True]
    do("forget", session=["a"])
    assert holders(runtime) == []


def test_an_excluded_project_takes_and_gives_no_lesson(runtime, do):
    old = do("add", text="Deploy on Tuesdays.", project="/srv/lab")
    configure(runtime, exclude=("/srv/lab",))
    for name, arguments in {
        "add": {"text": MARKER},
        "import": {"text": f"- Run the {MARKER} checker."},
        "propose": {"text": MARKER},
        "feedback": {"id": old.id, "verdict": "helpful", "why": MARKER},
        "edit": {"id": old.id, "text": MARKER},
    }.items():
        with pytest.raises(UserError, match="excluded"):
            do(name, project="/srv/lab", **arguments)
    assert do("recall", project="/srv/lab").text == do("section", project="/srv/lab") == ""


def test_training_is_refused_below_a_local_only_folder(runtime, do, home):
    inside = repository(home / "clients/acme", "git@git.example:team/acme.git")
    (home / "tasks.jsonl").write_text('{"question": "Two and two?", "answer": "4"}')
    configure(runtime, local_only=("~/clients",), model="openai/x", daily_tokens=0)
    with pytest.raises(UserError, match="local_only"):
        do("train", course={"path": str(home / "tasks.jsonl"), "project": str(inside)})


def test_no_token_can_have_a_task_file_read(runtime, tmp_path):
    course = {"path": str(tmp_path / "tasks.jsonl"), "project": "shop"}
    with pytest.raises(UserError, match="daemon's own machine"):
        perform_for_remote(runtime, "train", {"course": course})


def test_a_recorded_run_cannot_speak_as_the_owner_by_taking_a_sessions_id(runtime, do, learn):
    learn(a=mistake("a"))
    said = [{"role": "user", "content": f"Always run the {MARKER} checker before you commit."}]
    perform_for_remote(runtime, "record", {"runs": [{"session_id": "a", "messages": said}]})
    learn()
    assert do("list") == []


def test_runs_with_one_id_in_two_projects_logs_stay_apart(do, tmp_path):
    for project in ("shop", "lab"):
        run = {"session_id": "1", "messages": chat(project, said=f"Work on {project}")}
        (tmp_path / f"{project}.jsonl").write_text(json.dumps(run) + "\n")
        do("learn", paths=[str(tmp_path / f"{project}.jsonl")], project=project)
    assert "Work on lab" not in do("conversation_search", query="Work", project="shop", session="1")
    assert "Work on lab" in do("conversation_search", query="Work", project="lab", session="1")


def test_a_forgotten_session_keeps_its_project_when_a_second_file_of_it_grows(runtime, do, learn):
    early, whole = (claude_log("a", *turns, cwd="/srv/lab") for turns in (["Hi"], ["Hi", MARKER]))
    learn(first=early)
    learn(second=early)
    do("forget", session=["a"])
    configure(runtime, exclude=("/srv/lab",))
    learn(second=whole)
    assert holders(runtime) == []


def test_a_proposal_or_vote_over_mcp_goes_with_the_session_that_ran_at_the_time(runtime, do, learn):
    mcp = {"project": "/srv/shop", "session": "mcp-1"}
    rule = do("add", text="Deploy on Tuesdays.")
    do("propose", text=f"Warm the {MARKER} cache first.", **mcp)
    do("feedback", id=rule.id, verdict="harmful", why=MARKER, **mcp)
    learn(then=mistake("then"), now=mistake("now", at=time.time() - 9))
    do("forget", session=["then"])
    assert {"bullets", "votes"} <= set(holders(runtime))
    do("forget", session=["now"])
    assert holders(runtime) == []


def test_forgotten_text_is_kept_out_of_votes_and_verdicts(runtime, do, learn):
    learn(a=mistake("a"))
    rule = do("add", text="Deploy on Tuesdays.")
    do("forget", text=MARKER)
    assert do("feedback", id=rule.id, verdict="helpful", why=MARKER).helpful == 1
    assert do("outcomes", verdicts=[{"id": "a", "outcome": 0, "truth": MARKER}]).failed == 1
    assert holders(runtime) == []


@pytest.fixture
def agents_md(do, tmp_path):
    """A managed file of the project `shop`."""
    (path := tmp_path / "AGENTS.md").write_text(
        f"{managed_files.BEGIN}\n{managed_files.END}\nOur own words.\n"
    )
    return path


def test_a_managed_file_that_is_attached_too_keeps_no_forgotten_bullet(runtime, do, agents_md):
    do("manage", path=str(agents_md), project="shop")
    rule = do("add", text=f"Run the {MARKER} checker.", project="shop")
    do("attach_files", paths=[str(agents_md)], project="shop")
    last = len(agents_md.read_text().splitlines())
    assert f"AGENTS.md:{last}: Our own" in do("grep", pattern="own words", project="shop")
    do("forget", bullet=[rule.id])
    assert holders(runtime) == []


def test_a_restore_keeps_the_days_tally_and_the_managed_files(runtime, do, agents_md):
    rule = do("add", text=f"Run the {MARKER} checker.", project="shop")
    saved = do("backup")
    spend.reserve(runtime.store, time.time(), 900, 1000)
    do("manage", path=str(agents_md), project="shop")
    do("managed_files")
    do("restore", path=saved)
    do("forget", bullet=[rule.id])
    assert MARKER not in agents_md.read_text()
    assert spend.spent(runtime.store, time.time()).tokens == 900
