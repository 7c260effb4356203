import html
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.render import END, HEADER, START, render, split_delivery, tokens


def bullet(number, content="Use `a < b`.", section="pitfalls"):
    return Bullet(f"st-{number:05}", "shop", section, content, Status.ACTIVE, Author.USER)


BULLETS = [bullet(1), bullet(2, "Lint first."), bullet(3, "Then test.")]
IDS = [each.id for each in BULLETS]
TEXT = render(BULLETS)

awkward = st.lists(
    st.sampled_from(
        [START, END, "\n", "\r", "\u2028", "\x1b", "\\n", "[st-00099]", "## ", "End of "]
    )
    | st.sampled_from(["sleeptime playbook.", "[st-0", "0099]", "\\"])
    | st.text(max_size=4)
).map("".join)


def test_no_bullets_render_as_nothing():
    assert render([]) == ""


def test_the_order_is_by_section_and_id_whatever_the_ranking():
    bullets = [bullet(100000, "e"), bullet(9, "z", "api_notes"), bullet(99999, "d")]
    bullets += [bullet(7, "a", "instructions")]
    assert render(bullets) == render(reversed(bullets))
    assert render(bullets).splitlines() == [
        HEADER,
        *["## Instructions", "[st-00007] a"],
        *["## Pitfalls", "[st-99999] d", "[st-100000] e"],
        *["## Api notes", "[st-00009] z"],
        END,
    ]


@given(awkward, awkward)
def test_no_text_breaks_out_of_its_line_or_fakes_a_delivery(content, section):
    text = render([bullet(1, content, section)])
    assert len(text.splitlines()) == 4
    assert split_delivery(f"before {text} after") == (["st-00001"], "before  after")


@pytest.mark.parametrize(
    "logged",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n"),
        json.dumps,
        lambda text: json.dumps(json.dumps(text)),
        html.escape,
        lambda text: "\n".join(f"  {n}\t{line}" for n, line in enumerate(text.split("\n"))),
    ],
)
@pytest.mark.parametrize("block", [TEXT, TEXT[: TEXT.index("test.")]], ids=["whole", "cut off"])
def test_a_delivery_is_taken_out_however_it_was_logged(logged, block):
    ids, rest = split_delivery(logged(f"Hello\n{block}\nFix st-00042 please"))
    assert ids == IDS
    assert "Hello" in rest
    assert "Fix st-00042 please" in rest
    assert not any(word in rest for word in ("sleeptime", "Lint", "Then", "Pitfalls"))


def test_a_delivery_that_lost_its_middle_or_its_start_credits_what_is_left():
    gutted = TEXT.replace("[st-00002] Lint", "\n…9 tokens truncated…\n")
    assert split_delivery(gutted) == (["st-00001", "st-00003"], "")
    tail = "$ tail AGENTS.md\n" + TEXT[TEXT.index("[st-00002]") :]
    assert split_delivery(tail) == (IDS[1:], "$ tail AGENTS.md\n")


def test_the_words_between_a_cut_off_delivery_and_a_whole_one_are_kept():
    text = f"{TEXT.removesuffix(END)}Always use tabs.\n{render([bullet(8)])}"
    assert split_delivery(text) == ([*IDS, "st-00008"], "\nAlways use tabs.\n")


@pytest.mark.parametrize(
    "text", ["", "As [st-00001] says, I lint.", f'Why does it say "{START}"?\nAnd "{END}"?']
)
def test_speaking_of_a_playbook_is_not_a_delivery(text):
    assert split_delivery(text) == ([], text)


@pytest.mark.parametrize(
    ("text", "counted"),  # by cl100k_base
    [
        ("Always run the tests before you commit.", 8),
        ("请在提交之前运行所有测试，并且不要直接推送到主分支。", 23),  # noqa: RUF001
        ("Перед коммитом запускайте тесты", 14),
        ("for(i=0;i<n;++i){a[i]^=b[i]>>1;}", 19),
    ],
)
def test_the_estimate_of_tokens_errs_high(text, counted):
    assert counted <= tokens(text) <= 3 * counted
