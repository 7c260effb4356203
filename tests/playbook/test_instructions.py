"""What a repository's instruction files already say is no news."""

import pytest

from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.instructions import Instructions
from sleeptime.playbook.recall import Index
from sleeptime.playbook.render import render, tokens
from sleeptime.playbook.signature import signatures

ERROR = "bash: npm: command not found"
PNPM = "Use pnpm, never npm."


def bullet(content, id="st-00001", author=Author.BUILTIN, **fields):
    return Bullet(id, "shop", "commands", content, Status.ACTIVE, author, **fields)


@pytest.mark.parametrize(
    ("text", "stated"),
    [
        ("Test with `make test`, lint with `make lint`.", True),
        ("```sh\nmake lint   # never skip\nmake  test\n```", True),
        ("Run `make test`.", False),
        ("`make test-all`, `make lint`", False),
        ("`cmake test`, `make lint`", False),
        ("Run `make lint`. Do not run\n`make test`.", False),
        ("Run `make lint`.\n## Never do\n- `make test`", False),
        ("## Don't\n- push\n## Do\n- `make test`\n- `make lint`", True),
    ],
)
def test_commands_are_stated_when_all_are_advised(text, stated):
    commands = ("make test", "make lint")
    both = bullet("Commands that work here: `make lint`; `make test`.", commands=commands)
    assert Instructions(text).cover(both) == stated


@pytest.mark.parametrize(
    ("rule", "text", "stated"),
    [
        (PNPM, "- Always use **pnpm** (not npm)", True),
        (PNPM, "Don't use npm, use pnpm.", True),
        (PNPM, "Use npm, never pnpm.", False),
        (PNPM, "We have pnpm.\nNever publish to npm.", False),
        ("Never push to main.", "Never:\n- push to main", True),
        ("Never push to main.", "Push to main when the tests pass.", False),
        ("Never push to main. Open a pull request.", "Do not push to main.", False),
        ("Build release images with Node 20.", "Build release images with Node 18.", False),
        ("Do that.", "Anything at all.", False),
    ],
)
def test_a_rule_is_stated_by_a_sentence_with_its_terms_and_polarity(rule, text, stated):
    assert Instructions(text).cover(bullet(rule)) == stated


@pytest.mark.parametrize("fields", [{"pinned": True}, {"author": Author.USER}])
def test_what_the_user_wrote_or_pinned_is_always_given(fields):
    assert not Instructions(PNPM).cover(bullet(PNPM, **fields))


def test_the_budget_goes_to_other_bullets_and_a_cure_still_answers_its_error():
    cure = bullet(PNPM, commands=("pnpm",), triggers=signatures(ERROR), support=9)
    other = bullet("Tag each release.", "st-00002")
    index, said, budget = Index([cure, other]), Instructions(PNPM), tokens(render([cure])) + 4
    assert index.essentials(budget) == index.relevant("pnpm", 400) == [cure]
    assert index.essentials(budget, said=said) == [other]
    assert index.relevant("pnpm", 400, said=said) == []
    assert index.relevant(ERROR, 400, said=said) == index.fixes(ERROR, 400) == [cure]
