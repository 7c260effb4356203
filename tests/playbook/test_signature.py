"""An error is known when it comes again, and is not taken for another."""

import pytest

from sleeptime.playbook.signature import signatures


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("bash: line 1: uv: command not found", "Exit code 127\n(eval):1: command not found: uv"),
        ("<tool_use_error>File is not read</tool_use_error>", "File is not read"),
        ("Error: no seats on flight AB123", '{"error": "no seats on flight XY9876"}'),
        ("\x1b[31merror\x1b[0m: cannot lock /home/a/x.db", "error: cannot lock /Users/b/y.db"),
        ("E   KeyError: 'APP_ENV'", "Traceback (most recent call last):\nKeyError: 'APP_ENV'"),
        ("a.py:1:80: E501 Line too long (99 > 79)", "E501 Line too long (88 > 79)\n --> b.py:2:1"),
    ],
)
def test_values_and_wrappers_do_not_matter(one, other):
    assert set(signatures(one)) & set(signatures(other))


def test_the_exact_signature_keeps_names():
    assert signatures("No module named 'yaml'")[0] not in signatures("No module named 'toml'")


@pytest.mark.parametrize(
    "output", ["", "Exit code 1", "12 passed in 0.3s", "make: *** [test] Error 2", "a.py\nb.py"]
)
def test_output_that_names_no_error_has_no_signature(output):
    assert signatures(output) == ()
