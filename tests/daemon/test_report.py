"""`report`, on model-written sessions."""

import json
import shlex

import pytest
from product import claude_log, data, mistake, run
from terminal import converse

from sleeptime.jobs.report.effects import Rate, verdict
from sleeptime.playbook.bullet import Author
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.evidence import Reflection, Verdict, Vote
from sleeptime.store import evidence, sessions, spend

START, DAY = 1767600000, 86400
BROWSER = ("make e2e", "Error: the browser binary is not usable on this host", 2)
FINE = ("git status", "nothing new", 0)


@pytest.fixture
def logs(tmp_path):
    """Writes a session on a day: the usual mistake, or some turns."""

    def write(day, *turns, **options):
        name, options = f"s{day}", options | {"at": START + day * DAY}
        log = claude_log(name, f"Ticket {day}", *turns, **options) if turns else None
        (tmp_path / f"{name}.jsonl").write_text(log or mistake(name, **options))

    return write


@pytest.fixture
def report(do, tmp_path):
    def learned(**arguments):
        do("learn", paths=[str(tmp_path)])
        return do("report", **arguments)

    return learned


def deliver(runtime, bullet, days, event=1):
    cast = (Vote(bullet, f"s{day}", Verdict.DELIVERED, Author.BUILTIN, "", event) for day in days)
    evidence.add_reflection(runtime.store, Reflection(votes=tuple(cast)))


def test_failures_are_ranked_by_all_of_their_calls_also_once_the_events_expire(
    logs, report, runtime, do
):
    for day in range(4):
        logs(day)
    logs(4, *[BROWSER] * 7)
    logs(5, BROWSER)
    first, second = (found := report()).recurring
    assert (first.calls, first.sessions, first.cured) == (8, 2, False)
    assert first.error == "the browser binary is not usable on this host"
    assert (second.calls, second.sessions, second.cured) == (4, 4, True)
    assert "python3" in do("show", id=second.bullet).content
    sessions.expire(runtime.store, 1e11)
    assert do("report") == found


def test_a_failure_too_vague_for_a_bullet_is_still_shown_to_the_owner(logs, report):
    for day in range(2):
        logs(day, ("deployctl", "Error: bad handshake", 1))
    assert [(e.error, e.calls, e.bullet) for e in report().recurring] == [
        ("bad handshake", 2, None)
    ]


def test_work_in_progress_one_session_and_other_projects_do_not_recur(logs, report):
    for day in range(3):
        logs(
            day,
            ("node app.js", "TypeError: total is not a function", 1),
            ("sed -i s/total/sum/ app.js", "", 0),
            ("node app.js", "ok", 0),
        )
    logs(3, *[BROWSER] * 3)
    logs(4, BROWSER, cwd="/srv/blog")
    assert report().recurring == []


def test_since_and_project_narrow_the_counts(logs, report, do, runtime):
    for day in range(5):
        logs(day, cwd="/srv/shop" if day < 3 else "/srv/blog")
    assert [(e.project, e.calls) for e in report().recurring] == [
        ("/srv/shop", 3),
        ("/srv/blog", 2),
    ]
    spend.reserve(runtime.store, START, 70, 1000)
    spend.reserve(runtime.store, START + 2 * DAY, 500, 1000)
    late = do("report", project="/srv/shop", since=START + 2 * DAY)
    assert (late.sessions, [e.calls for e in late.recurring], late.tokens) == (1, [1], 500)
    do("retire", id=late.learned[0])
    after = do("report", project="/srv/shop")
    assert (after.learned, after.retired, after.recurring[0].bullet) == ([], late.learned, None)
    assert do("report", since=1e10).retired == []
    with pytest.raises(UserError, match="Nothing is known of shpo"):
        do("report", project="shpo")


def test_what_the_owner_repeats_is_listed_and_waits_for_review(logs, report):
    for day in range(3):
        logs(day, FINE, "Add a changeset to the branch.")
    found = report()
    assert [(e.lesson, e.sessions) for e in found.requests] == [
        ("Add a changeset to the branch.", 3)
    ]
    assert found.waiting == 1


def test_a_rule_taught_in_the_chat_counts_once_before_and_after_its_log_is_read(logs, report, do):
    prompt = "remember: always use tabs"
    logs(0, FINE, prompt)
    assert report().requests == []
    do("chat_remember", prompt=prompt, project=do("list")[0].project, session="s1")
    assert [(e.lesson, e.sessions) for e in report().requests] == [("Always use tabs.", 2)]
    logs(1, FINE, prompt)
    assert [(e.lesson, e.sessions) for e in report().requests] == [("Always use tabs.", 2)]


def test_rates_count_every_session_before_and_since_the_first_delivery(logs, report, runtime, do):
    for day in range(16):
        logs(day, *[FINE] * (day > 5 and day != 9))
    found = report()
    assert found.effects == []
    deliver(runtime, found.recurring[0].bullet, range(6, 12))
    (effect,) = do("report").effects
    assert (effect.before, effect.since, effect.verdict) == (Rate(6, 6), Rate(1, 10), "rarer")
    assert (effect.told, effect.broken, effect.avoid) == (6, 1, "python manage.py migrate")


def test_a_failure_that_brought_its_lesson_came_before_it(logs, report, runtime, do):
    for day in range(3):
        logs(day)
    deliver(runtime, report().recurring[0].bullet, [2], event=4)
    (effect,) = do("report").effects
    assert (effect.before, effect.since, effect.broken) == (Rate(3, 3), Rate(0, 0), 0)
    assert effect.verdict == "too few"


@pytest.mark.parametrize(
    ("before", "since", "expected"),
    [
        ((4, 4), (0, 100), "too few"),
        ((50, 50), (0, 4), "too few"),
        ((2, 5), (0, 500), "unclear"),  # only the two sessions that made it a lesson
        ((9, 60), (3, 40), "unclear"),
        ((20, 60), (1, 40), "rarer"),
        ((2, 60), (12, 40), "commoner"),
    ],
)
def test_a_verdict_needs_enough_sessions_and_more_than_chance(before, since, expected):
    assert verdict(Rate(*before), Rate(*since)) == expected


def test_an_empty_store_says_where_to_start_and_a_wrong_time_is_refused():
    assert "`sleeptime learn" in run("report").stdout
    assert data("report", "--since", "7d")["recurring"] == []
    assert "12h, 7d or 4w" in run("report", "--since", "lately", check=False).stderr


def test_learn_ends_with_the_top_lines_and_logs_cannot_drive_the_terminal(logs, tmp_path):
    for day in range(3):
        logs(day, ("make e2e", "Error: the \x1b]0;owned\x07 browser \x9b2J is \u202e unusable", 2))
    learned = run("learn", tmp_path).stdout
    assert "3 calls, 3 sessions" in learned
    assert "No cure known." in learned
    assert (learned + run("report").stdout).replace("\n", "").isprintable()
    assert json.loads(run("learn", tmp_path, "--json").stdout)["sessions"] == 3


@pytest.mark.slow
def test_a_lesson_that_is_given_and_still_broken_is_named(logs, tmp_path):
    logs(0)
    logs(1)
    run("learn", tmp_path)
    first, *rest = mistake("c", at=START + 2 * DAY).splitlines(keepends=True)
    given = {
        "type": "hook_additional_context",
        "content": [run("recall", "-p", "/srv/shop").stdout],
    }
    entry = json.loads(first) | {"type": "attachment", "uuid": "given", "attachment": given}
    del entry["message"]
    (tmp_path / "c.jsonl").write_text("".join([first, json.dumps(entry), "\n", *rest]))
    run("learn", tmp_path)
    shown = run("report").stdout
    assert "Given, and still broken\n  1 of 1 session told: [st-00001]" in shown
    assert "2 of 2 (100%), then 1 of 1 (100%), too few to judge: [st-00001]" in shown
    offer = "sleeptime guard st-00001 --command 'python manage.py migrate'"
    assert offer in shown
    assert offer in converse(["review"])[1]
    run(*shlex.split(offer)[1:])
    assert offer not in run("report").stdout
