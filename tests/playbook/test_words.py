import pytest

from sleeptime.playbook.words import prefixes, stem, terms, words


@pytest.mark.parametrize(
    "forms",
    ["run Runs running ran", "use used using", "retry retries retried", "migrate migrations"],
)
def test_a_words_forms_have_one_stem(forms):
    assert len(set(map(stem, forms.split()))) == 1


def test_words_end_at_the_signs_of_any_script():
    text = "Run\u2192CAFE\u0301_2 \ufb01x\ud800it\u3001\u65e5\u672c\u8a9e"
    assert words(text) == ["run", "café", "2", "fix", "it", "日本", "本語"]


def test_a_note_is_no_negation():
    assert stem("notes") != stem("not")


def test_terms_leave_out_filler_hashes_and_repeats():
    assert terms(f"Running the tests at {'9f' * 32}, run a test") == ["run", "test"]


@pytest.mark.parametrize(
    ("asked", "written"),
    [("policies", "policy"), ("policy", "policies"), ("coding", "code"), ("try", "trying")],
)
def test_a_prefix_is_found_in_other_spellings(asked, written):
    (prefix,) = prefixes(asked)
    assert written.startswith(prefix)


def test_short_words_are_searched_for_whole():
    assert prefixes("the API ran in CI") == ["api", "ran", "ci"]
