"""What a bullet may tell an agent to try when an error has no cure."""

import pytest
from made_up import learn, sh, texts, trace

ERROR = "error: the database address is missing"


def retried(failing, retry, **session):
    """The bullets of three sessions, in each of which `%` is another file."""
    runs = [
        trace(
            sh(failing.replace("%", f"{id}.txt"), ERROR, 1),
            sh(retry.replace("%", f"{id}.md")),
            id=id,
            **session,
        )
        for id in "abc"
    ]
    return " ".join(texts(learn(*runs)))


@pytest.mark.parametrize("argument", ["'a > b'", "'*.js'"])
def test_an_argument_keeps_its_quotes(argument):
    assert f"try `tool sync … {argument}`" in retried("tool sync %", f"tool sync % {argument}")


def elsewhere(working):
    """The bullets when `make test` fails in some sessions, and another call works in others."""
    runs = [trace(sh("make test", ERROR, 2), id=id) for id in "abc"]
    return " ".join(texts(learn(*runs, *(trace(sh(working), id=id) for id in "de"))))


@pytest.mark.parametrize("command", ["dropdb test", "docker rm test", "make destroy-test-db"])
def test_removing_something_named_test_is_no_way_to_run_tests(command):
    assert command not in elsewhere(command)


@pytest.mark.parametrize(
    ("failing", "retry"),
    [
        ("rm -r %", "rm -r % data"),
        ("tool sync %", "tool sync % drop"),
        ("git push origin %", "git push origin % main"),
        ("git push -f origin %", "git push -f origin % main"),
        ("tool sync %", "tool sync % feeds.example.org"),
    ],
)
def test_a_retry_that_could_do_harm_is_no_hint(failing, retry):
    assert "try `" not in retried(failing, retry)


def test_another_command_is_given_with_its_folder():
    assert "try `cd web && npm test`" in elsewhere("cd web && npm test")
    assert "try `" not in elsewhere("cd /srv/blog && npm test")


@pytest.mark.parametrize("folder", ["/srv/blog", "../blog", "'my app'"])
def test_a_retry_in_a_folder_that_cannot_be_named_is_no_hint(folder):
    assert "try `" not in retried("tool sync %", f"cd {folder} && tool sync % a.cfg")


def test_a_retry_that_came_only_in_runs_that_failed_their_task_is_no_hint():
    calls = "tool sync %", "tool sync % a.cfg"
    assert "try `" in retried(*calls, outcome=1.0)
    assert "try `" not in retried(*calls, outcome=0.0)


def test_what_varies_within_a_quoted_argument_is_blanked():
    told = retried("sqlite3 ~/.shop/db 'select %'", "sqlite3 ~/.shop/db '.schema %'")
    assert "try `sqlite3 … '.schema …'`" in told
