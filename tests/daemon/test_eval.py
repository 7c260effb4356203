"""`eval`, and "told, and still happening"."""

import json

import pytest
from msgspec.structs import replace
from product import claude_log, data, mistake, run

from sleeptime.playbook.errors import UserError
from sleeptime.playbook.render import tokens

DAY, START = 86400, 1767600000
FAILING = ("python manage.py migrate", "bash: python: command not found", 127)


@pytest.fixture
def logs(tmp_path):
    """Writes logs, and gives their folder."""

    def write(**texts):
        for name, text in texts.items():
            (tmp_path / f"{name}.jsonl").write_text(text)
        return [str(tmp_path)]

    return write


def daily(*names, **options):
    return {n: mistake(n, at=START + day * DAY, **options) for day, n in enumerate(names)}


def counts(failures):
    return failures.total, failures.warned, failures.offered


def trial(task):
    def turn(key, answer):
        call = {"name": "book", "arguments": json.dumps({key: task})}
        return [
            {"role": "assistant", "tool_calls": [{"id": key, "function": call}]},
            {"role": "tool", "tool_call_id": key, "content": answer},
        ]

    turns = [*turn("place", "Error: the seat argument is required"), *turn("seat", "Booked")]
    return {"task_id": task, "messages": [{"role": "user", "content": "Book a seat"}, *turns]}


def test_the_second_session_is_told_on_failure_and_the_third_is_warned(do, logs):
    replayed = do("eval", paths=logs(**daily("c", "b", "a")))

    assert counts(replayed.failures) == (3, 1, 1)
    assert counts(replayed.repeated_failures) == (2, 1, 1)
    assert [("python3" in b.content, b.warned, b.offered) for b in replayed.answered] == [(1, 1, 1)]


def test_the_tokens_are_those_that_the_hook_injects(do, logs):
    do("learn", paths=logs(**daily("a", "b")))
    before = do("eval", paths=logs()).tokens
    last = claude_log("c", "Hello", FAILING, at=START + 9 * DAY)
    after = do("eval", paths=logs(c=last)).tokens

    for moment, text in (("start", ""), ("failure", FAILING[1])):
        advice = do("hook", moment=moment, text=text, project="/srv/shop", told=[])
        assert after[moment] - before[moment] == tokens(advice.text) > 0


def test_a_session_learns_nothing_from_one_that_is_still_running(do, logs):
    replayed = do("eval", paths=logs(a=mistake("a", at=START), b=mistake("b", at=START + 3)))

    assert counts(replayed.failures) == (2, 0, 0)
    assert (replayed.repeated_failures.total, replayed.bullets) == (0, 1)


def test_a_fork_learns_nothing_from_its_parent(do, logs):
    parent = mistake("a", at=START)
    fork = parent.replace('"sessionId": "a"', '"sessionId": "b"')
    replayed = do("eval", paths=logs(a=parent, b=fork + mistake("b", at=START + DAY)))

    assert counts(replayed.failures) == (2, 0, 0)
    assert ["independent" in each.reason for each in replayed.rejected] == [True]


@pytest.mark.parametrize(("tasks", "offered"), [("xxx", 0), ("xy", 1), ("xyx", 2)])
def test_a_trial_learns_from_other_tasks_but_not_from_its_own(do, logs, tasks, offered):
    runs = [trial(task) | {"session_id": f"run-{n}"} for n, task in enumerate(tasks)]
    replayed = do("eval", paths=logs(runs="".join(json.dumps(run) + "\n" for run in runs)))

    assert counts(replayed.failures) == (len(tasks), 0, offered)
    assert replayed.untimed_sessions == len(tasks)


def test_one_project_teaches_no_other_unless_they_are_filed_as_one(do, logs):
    paths = logs(a=mistake("a"), b=mistake("b", cwd="/srv/blog", at=START + DAY))

    assert counts(do("eval", paths=paths).failures) == (2, 0, 0)
    assert counts(do("eval", paths=paths, project="all").failures) == (2, 0, 1)


def test_what_is_excluded_or_forgotten_is_not_replayed(do, runtime, logs):
    paths = logs(**daily("a", "b", "c"), d=mistake("d", cwd="/srv/secret"))
    runtime.settings = replace(runtime.settings, exclude=("/srv/secret",))
    do("learn", paths=paths)
    do("forget", session=["a"])
    replayed = do("eval", paths=paths)

    assert counts(replayed.failures) == (2, 0, 1)
    assert [each["reason"] for each in replayed.skipped] == ["its project is excluded"]

    do("forget", text="python3 manage.py")
    assert "python3" not in str(do("eval", paths=paths))


def test_it_calls_no_model_and_leaves_nothing_behind(model, home, logs):
    (folder,) = logs(**daily("a", "b", "c"))
    told = run("eval", folder, cwd=home).stdout

    assert "1 (33%)" in told
    assert model.requests == []
    status = data("status")
    assert (status["sessions"], status["bullets"], status["jobs"]) == (0, 0, {})
    kept = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert b"manage.py" not in kept
    assert folder.encode() not in kept


def test_missing_logs_are_refused(do, tmp_path):
    with pytest.raises(UserError, match="no logs to replay"):
        do("eval")
    with pytest.raises(UserError, match="does not exist"):
        do("eval", paths=[str(tmp_path / "none")])


@pytest.mark.slow
def test_status_shows_what_was_told_and_still_happens(logs):
    (folder,) = logs(**daily("a", "b"))
    run("learn", folder)
    assert "still happening" not in run("status").stdout

    told = run("recall", "--project", "/srv/shop").stdout
    turns = {"c": [FAILING], "d": [FAILING, FAILING], "e": []}
    for day, (name, calls) in enumerate(turns.items(), 5):
        logs(**{name: claude_log(name, told, *calls, at=START + day * DAY)})
    run("learn", folder)

    (bullet,) = data("status")["recurring"]
    assert (bullet["told"], bullet["recurred"], bullet["session"]) == (3, 2, "d")
    assert "in 2 of 3 sessions that had it" in run("status").stdout
    run("retire", bullet["id"])
    assert data("status")["recurring"] == []


def test_a_warning_of_a_harnesss_own_rule_is_counted_apart(do, logs):
    def unread(name, day):
        log = claude_log(name, ("x", "Read it first before writing.", 1), at=START + day * DAY)
        return log.replace('"Bash"', '"Edit"').replace('"command"', '"file_path"')

    paths = logs(**{name: unread(name, day) for day, name in enumerate("abcd")})
    failures = do("eval", paths=paths).failures
    assert (counts(failures), failures.harness) == ((4, 0, 0), 1)
