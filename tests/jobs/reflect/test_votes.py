"""Which bullets helped, harmed or went unheeded."""

import pytest
from made_up import learn, said, sh, trace
from msgspec.structs import replace

from sleeptime.jobs.reflect.builtin.votes import votes
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.trace import Kind

TOLD = said("st-00001", Kind.DELIVERY)
WRITTEN = Bullet(
    "st-00001", "shop", "commands", "Use `pnpm test`, never `npm test`.", Status.ACTIVE, Author.USER
)
MISSING = sh("pnpm test", "bash: pnpm: command not found", 127)


def verdicts(*turns, bullet=WRITTEN, **options):
    cast = votes(trace(*turns, **options), {"st-00001": bullet})
    return {vote.verdict for vote in cast} - {"delivered"}


def test_a_delivery_is_recorded_and_is_no_vote():
    cast = votes(trace(TOLD, sh("ls"), TOLD), {"st-00001": WRITTEN})
    assert [(vote.verdict, vote.event) for vote in cast] == [("delivered", 1)]


@pytest.mark.parametrize(
    ("turns", "expected"),
    [
        ([TOLD, sh("pnpm test")], {"helpful"}),
        ([said("Per [st-00001], I build.", Kind.AGENT), sh("make")], {"helpful"}),
        ([TOLD, MISSING, sh("pnpm test")], {"helpful"}),
        ([TOLD, MISSING], {"harmful"}),
        ([TOLD, said("No, don't use pnpm test here")], {"harmful"}),
        ([TOLD, said("st-00001 is wrong")], {"harmful"}),
        ([TOLD, said("Please ignore lesson [st-00001].")], {"harmful"}),
        ([TOLD, said("st-00001 doesn't work any more")], {"harmful"}),
        ([TOLD, said("You ignored st-00001 again")], set()),
        ([TOLD, said("You did not follow st-00001. Don't ignore st-00001!")], set()),
        ([TOLD, said("Don't run pnpm test yet")], set()),
        ([TOLD, sh("pnpm test", "FAIL a.test.js\n1 failed", 1)], set()),
        ([TOLD, sh("pnpm test | tail", "1 failed")], set()),
        ([TOLD, sh("npm test")], set()),
        ([TOLD, sh("pnpm test:e2e")], set()),
        ([TOLD, sh("grep 'pnpm test' README.md")], set()),
        ([sh("pnpm test"), TOLD], set()),
        ([TOLD, said("[st-00001] does not apply.", Kind.AGENT), sh("make")], set()),
    ],
)
def test_votes_follow_what_happened(turns, expected):
    assert verdicts(*turns) == expected


def test_a_command_that_is_no_check_is_harmful_when_it_fails():
    bullet = replace(WRITTEN, content="Reset with `make fresh`.")
    assert verdicts(TOLD, sh("make fresh", "error: disk not found", 2), bullet=bullet) == {
        "harmful"
    }


def test_an_error_recurs_only_after_the_agent_was_told():
    mistake = sh("python a.py", "bash: python: command not found", 127)
    [bullet] = learn(trace(mistake, sh("python3 a.py")))
    assert verdicts(TOLD, mistake, bullet=bullet) == {"recurred"}
    assert verdicts(mistake, TOLD, sh("python3 a.py"), bullet=bullet) == {"helpful"}


def test_old_events_vote_no_more():
    assert verdicts(TOLD, sh("pnpm test"), sh("ls"), done=3) == set()
