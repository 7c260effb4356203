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
