from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.recall import Index
from sleeptime.playbook.render import MAX_CHARACTERS, render, tokens
from sleeptime.playbook.signature import signatures

AMPLE = 10**6
ERROR = "bash: python: command not found"


def bullet(number, content="Some advice.", **fields):
    plain = Bullet(f"st-{number:05}", "shop", "pitfalls", content, Status.ACTIVE, Author.BUILTIN)
    return replace(plain, **fields)


def fix(number, **fields):
    cure = {"triggers": signatures(ERROR), "commands": ("python3",)}
    return bullet(number, "Use python3, not python.", **cure, **fields)


def numbers(bullets):
    return [int(each.id[3:]) for each in bullets]


def answers(index, skip=frozenset()):
    return [
        numbers(index.essentials(AMPLE, skip)),
        numbers(index.relevant("python3", AMPLE, skip)),
        numbers(index.fixes(ERROR, AMPLE, skip)),
    ]


SHOP = Index(
    [
        bullet(1, "Run the tests with `uv run pytest -x`."),
        bullet(2, "Check with `make eslint` before you finish; it is good to continue after."),
        bullet(3, "Generate a database migration with alembic after changing a model."),
        bullet(4, "提交之前先运行数据库迁移。"),
        bullet(5, "Die Größe des Puffers steht in config.toml, option 2."),
    ]
)


def test_an_empty_playbook_has_no_answers():
    assert answers(Index([])) == [[], [], []]
    assert Index([]).similar("anything", 3) == []


def test_essentials_are_the_pinned_then_instructions_then_commands_then_the_best_attested():
    bullets = [
        bullet(6, support=9, harmful=20),
        bullet(5, support=2),
        bullet(4, support=2, helpful=5),
        bullet(3, section="commands"),
        bullet(2, section="instructions"),
        bullet(1, pinned=True),
    ]
    assert numbers(Index(bullets).essentials(AMPLE)) == [1, 2, 3, 4, 5, 6]


@given(st.lists(st.tuples(st.text(max_size=60), st.text(max_size=5))), st.integers(0, 300))
def test_an_answer_keeps_to_its_budget(texts, budget):
    index = Index(bullet(n, text, section=section) for n, (text, section) in enumerate(texts))
    assert tokens(render(index.essentials(budget))) <= budget


def test_a_bullet_that_is_too_long_does_not_keep_out_the_rest():
    index = Index([bullet(1, "word " * 700, pinned=True), bullet(2)])
    assert numbers(index.essentials(100)) == [2]


def test_only_a_capped_answer_keeps_to_what_a_hook_may_say():
    index = Index(bullet(n, "Mind the 🚀 gap. " * 9) for n in range(200))
    assert len(index.essentials(AMPLE)) == 200
    units = len(render(index.essentials(AMPLE, cap=True)).encode("utf-16-le")) / 2
    assert MAX_CHARACTERS - 200 < units < MAX_CHARACTERS


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("Add a migration for the orders table to the database", 3),
        ("Running the TESTS", 1),
        ("migrations", 3),
        ("lint", 2),
        ("make", 2),
        ("uv", 1),
        ("数据库迁移", 4),
        ("GRÖSSE", 5),
    ],
)
def test_a_prompt_or_a_single_word_finds_its_bullet(query, wanted):
    assert numbers(SHOP.relevant(query, AMPLE)) == [wanted]


def test_a_word_is_found_even_when_every_bullet_has_it():
    index = Index(bullet(n, f"Lint module {n}.") for n in range(500))
    assert index.relevant("lint", 400)


@pytest.mark.parametrize(
    "query",
    ["", " \n", "?!", "continue", "Looks good", "2", "yes, make it", "Who painted Guernica?", "\0"],
)
def test_small_talk_and_other_subjects_get_nothing(query):
    assert SHOP.relevant(query, AMPLE) == []


@pytest.mark.parametrize("form", ["{ask}\n{pasted}", "{pasted}\n{ask}"])
def test_a_request_is_heard_beside_100_kb_of_pasted_text(form):
    pasted = "\n".join(f"row{n} holds value{n} and extra{n}" for n in range(3000))
    query = form.format(ask="Write the alembic migration for this.", pasted=pasted)
    assert numbers(SHOP.relevant(query, AMPLE)) == [3]


def test_of_equal_matches_the_better_attested_leads():
    index = Index([fix(1, harmful=3), fix(2), fix(3, helpful=3)])
    assert answers(index) == [[3, 2, 1]] * 3


def test_a_candidate_appears_only_with_its_own_error():
    index = Index([fix(1, status=Status.CANDIDATE)])
    assert answers(index) == [[], [], [1]]
    assert index.fixes("bash: cargo: command not found", AMPLE) == []
    assert numbers(index.relevant(f"Why do I get this?\n{ERROR}", AMPLE)) == [1]
    assert numbers(index.similar("python3", 5)) == [1]


@pytest.mark.parametrize("status", [Status.HELD, Status.RETIRED])
def test_held_and_retired_bullets_never_appear(status):
    index = Index([fix(1, status=status, pinned=True)])
    assert answers(index) == [[], [], []]
    assert index.similar("python3", 5) == []


def test_what_the_agent_has_already_is_skipped():
    assert answers(Index([fix(1), fix(2)]), {"st-00002"}) == [[1]] * 3


def test_every_answer_takes_the_same_side_of_a_conflict():
    index = Index([fix(1, conflicts=("st-00002",)), bullet(2, "Use tabs.", support=3)])
    assert answers(index) == [[2], [], []]


def test_an_agent_that_has_one_side_of_a_conflict_never_gets_the_other():
    index = Index([fix(1), fix(2, support=3, conflicts=("st-00001",))])
    assert answers(index, {"st-00001"}) == [[], [], []]


def test_a_conflict_with_a_retired_bullet_is_over():
    rival = fix(2, pinned=True, status=Status.RETIRED, conflicts=("st-00001",))
    assert answers(Index([fix(1, conflicts=("st-00002",)), rival])) == [[1]] * 3


def test_similar_has_no_threshold_and_puts_the_nearest_first():
    text = "A long note on ships, sails, tides and ports, with one model test of an alembic"
    assert numbers(SHOP.similar(text, 5)) == [3, 1]
    assert numbers(SHOP.similar(text, 1)) == [3]


playbooks = st.dictionaries(
    st.integers(1, 6),
    st.fixed_dictionaries(
        {
            "content": st.sampled_from(["Use python3.", "Use tabs."]),
            "status": st.sampled_from(Status),
            "support": st.integers(0, 2),
            "triggers": st.sampled_from([(), signatures(ERROR)]),
            "conflicts": st.sampled_from([(), ("st-00001",), ("st-00002",)]),
        }
    ),
).map(lambda drawn: [bullet(number, **fields) for number, fields in drawn.items()])


@given(playbooks, playbooks, st.sets(st.sampled_from(["st-00001", "st-00003"])))
def test_an_amended_index_gives_what_a_new_one_would_and_leaves_the_old_alone(old, new, gone):
    first = Index(old)
    before = answers(first)
    now = {each.id: each for each in old if each.id not in gone} | {each.id: each for each in new}
    amended, fresh = answers(first.amended(new, {}, gone)), answers(Index(now.values()))
    assert list(map(sorted, amended)) == list(map(sorted, fresh))
    assert amended[0] == fresh[0]
    assert answers(first) == before


def test_threads_can_share_an_index_from_its_first_question():
    index = Index(fix(n, support=n) for n in range(60))
    with ThreadPoolExecutor(8) as threads:
        first, *others = threads.map(answers, [index] * 8)
    assert first == [list(range(59, -1, -1))] * 3
    assert others == [first] * 7
