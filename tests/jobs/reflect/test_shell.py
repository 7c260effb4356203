"""Shell text as simple commands."""

import pytest

from sleeptime.jobs.reflect.shell import Command, parse

A, B = ("a",), ("b",)


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        ("a 2>&1 | b", [Command(A, piped=True), Command(B, filter=True)]),
        ("a && b > out 2> /dev/null", [Command(A), Command(B, writes=("out",))]),
        ("a <<E > out\nx | y\nE", [Command(A, writes=("out",))]),
        ("a <<E | b\nx\nE", [Command(A, piped=True), Command(B, filter=True)]),
        ("a $(b) > out", [Command(("a", "$(b)"), writes=("out",)), Command(B, nested=True)]),
        ("a; case x in y|z) b;; esac", [Command(A), Command(B)]),
        ("X=1 timeout 5 a", [Command(A, env=("X=1",), wrapper=("timeout", "5"))]),
    ],
)
def test_a_pipe_or_a_redirection_belongs_to_its_own_command(text, commands):
    assert list(parse(text)) == commands
