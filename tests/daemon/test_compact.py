"""Compaction, on the real store and the real models."""

import json
import time

import pytest
from msgspec.structs import replace
from product import apply, ask, data, eventually, run

from sleeptime.daemon.compact import compaction, with_model
from sleeptime.daemon.curate import curation
from sleeptime.daemon.reflect import backlog
from sleeptime.jobs.compact.judge import judge
from sleeptime.jobs.compact.model_judge import verdicts
from sleeptime.jobs.compact.neighbours import IN_A_CROWD
from sleeptime.jobs.embeddings import embed
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.evidence import Evidence, Reflection, Verdict, Vote
from sleeptime.store import bullets, evidence, managed_files, model_queue, sessions, spend

DAY = 86400
TESTS = "Run the tests before committing."
TESTS_AGAIN = "Before you commit, run the tests first."
TABS, NO_TABS = "Always use tabs for indentation.", "Never use tabs for indentation."
PNPM, NPM = "Use `pnpm` to install packages.", "Use `npm` to install packages."
BRIEF, SHORT = "Keep replies brief.", "The user wants short answers, without padding."
VERBOSE = "Explain everything at length when you answer."
UNIT = "Run the unit tests before committing."


def put(runtime, *texts, project="shop", **fields):
    new = [Bullet("", project, "pitfalls", t, Status.ACTIVE, Author.IMPORT) for t in texts]
    numbers = runtime.store.take("test lessons", len(new))
    new = [replace(b, lesson=f"l{n}", **fields) for b, n in zip(new, numbers, strict=True)]
    return [d.item.id for d in apply(runtime, [Delta("add", None, b) for b in new], "test").deltas]


def work(runtime, *days):
    """A session of the shop on each of some days."""
    made = [
        sessions.StoredSession(
            f"s{d}", project="shop", origin=f"s{d}", started=d * DAY, ended=d * DAY
        )
        for d in days
    ]
    sessions.put_sessions(runtime.store, made)


def teach(runtime, text, *days, **fields):
    work(runtime, *days)
    rows = [
        Evidence(text, f"s{d}", (1,), Author.MODEL, "add", content=text, at=d * DAY, **fields)
        for d in days
    ]
    evidence.add_reflection(runtime.store, Reflection(tuple(rows)))
    curation.curate(runtime, [text])
    return bullets.saying(runtime.store, "shop", text).id


def now(runtime, id):
    return bullets.by_id(runtime.store, [id])[id]


def change(runtime, **settings):
    runtime.settings = replace(runtime.settings, **settings)


@pytest.fixture
def calls(runtime, monkeypatch):
    """Runs the worker's functions here, where the models stay loaded, and lists the calls."""
    made = []

    def run_here(function, *arguments, timeout=None):
        made.append((function.__name__, arguments))
        return function(*arguments)

    monkeypatch.setattr(runtime.workers, "run", run_here)
    return made


@pytest.fixture
def compact(do, calls):
    return lambda **arguments: do("compact", **arguments)


@pytest.mark.parametrize(
    ("first", "second", "relation"),
    [
        (TESTS, TESTS_AGAIN, "same"),
        ("Use pnpm instead of npm.", "Use `pnpm` rather than `npm`.", "same"),
        ("Show the price before booking.", "Before you book, display the price.", "same"),
        ("Test with pytest.", "Test with pytest, because unittest misses fixtures.", "extended"),
        ("Test with pytest.", "Test with pytest, unless it is a Django app.", "distinct"),
        ("Delete it with `git branch -d`.", "Delete it with `git branch -D`.", "distinct"),
        ("Use git push.", "Use git push --force.", "distinct"),
        ("Run mv a.conf b.conf.", "Run mv b.conf a.conf.", "distinct"),
        ("Stop the app, then drain the queue.", "Drain the queue, then stop the app.", "distinct"),
        ("Tag the build after signing it.", "Tag the build, then sign it.", "distinct"),
        ("Round amounts to 2 places.", "Truncate amounts to 2 places.", "distinct"),
        ("Treat a missing rating as zero.", "Treat a zero rating as missing.", "distinct"),
        ("Once the build has passed, tag it.", "Tag it after the build fails.", "distinct"),
        ("Do not edit it once it is sent.", "Never edit it if it is not yet sent.", "distinct"),
        (TESTS, "Run the unit tests before committing.", "distinct"),
        ("Run `make lint` before pushing.", "Run `make test` before pushing.", "distinct"),
        ("Never commit secrets.", "Never commit binaries.", "distinct"),
        ("If the API returns 429, retry.", "If the API returns 503, retry.", "distinct"),
        ("Error 401 means log in again.", "Error 403 means log in again.", "distinct"),
        ("提交前运行测试", "提交前不要运行测试", "distinct"),
        ("Use `pnpm`, not `npm`.", "Never use `npm`.", "distinct"),
        ("Never push to main, except for hotfixes.", "Push hotfixes to main.", "distinct"),
        ("Indent Go files with tabs.", "Indent YAML files with spaces.", "distinct"),
        ("Run the tests with `pytest`.", "Run the tests with `npm test`.", "distinct"),
        ("Use `--frozen` with npm.", "Use `--frozen` with yarn.", "distinct"),
        ("Never use `git branch -D`.", "Use `git branch -d`.", "distinct"),
        ("Never log passwords.", "Log password resets.", "distinct"),
        ("Open port 80 in the firewall.", "Open port 443 in the firewall.", "distinct"),
        (TABS, NO_TABS, "opposite"),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", "opposite"),
        (PNPM, NPM, "opposite"),
        ("If it is not cached, fetch it.", "If it is cached, fetch it.", "distinct"),
        ("Do not swallow exceptions.", "Swallow exceptions.", "opposite"),
        (
            "Use `rg` rather than `grep` for logs.",
            "Use `grep` rather than `rg` for logs.",
            "opposite",
        ),
        ("The dev server runs on port 3000.", "The dev server runs on port 8080.", "opposite"),
        ("Use `const`, not `let`.", "Never use `const`.", "opposite"),
        (
            "Run the linter before the formatter.",
            "Run the formatter before the linter.",
            "opposite",
        ),
        ("Set the timeout to 30 seconds.", "Set the timeout to 60 seconds.", "opposite"),
    ],
)
def test_only_the_same_advice_is_the_same_and_only_a_clash_is_opposite(first, second, relation):
    ours, theirs = embed([first, second])
    (said,) = judge([(first, second)], [ours @ theirs])
    assert said.replace("doubtful", "distinct") == relation


def test_a_merge_keeps_the_more_specific_text_the_counters_and_the_old_id(runtime, compact, do):
    (short,) = put(runtime, "Test with pytest.", imported_helpful=2)
    (long,) = put(
        runtime, "Test with pytest, because unittest misses fixtures.", imported_helpful=3
    )
    done = compact()
    assert [(b.id, b.helpful) for b in do("list")] == [(long, 5)]
    assert do("show", id=short).id == long
    assert done.tokens_after < done.tokens_before


def test_earlier_aliases_follow_a_winner_that_loses(runtime, compact):
    first, second = put(runtime, TESTS, TESTS, imported_helpful=1)
    compact()
    (pinned,) = put(runtime, TESTS, pinned=True)
    compact()
    assert {now(runtime, id).merged_into for id in (first, second)} == {pinned}
    assert now(runtime, pinned).helpful == 2


def test_merged_candidates_turn_active_share_triggers_and_part_with_one_undo(runtime, compact, do):
    teach(runtime, TESTS, 1, triggers=("a",))
    teach(runtime, TESTS_AGAIN, 2, triggers=("b",))
    compact()
    assert [(b.support, b.triggers) for b in do("list")] == [(2, ("a", "b"))]
    do("undo")
    assert [b.triggers for b in do("list", statuses=["candidate"])] == [("a",), ("b",)]


def test_what_the_user_undid_is_not_done_again_unasked(runtime, compact, do):
    put(runtime, TESTS, TESTS, TESTS_AGAIN)
    compact()
    do("undo")
    compaction.nightly(runtime)
    assert len(do("list")) == 3


def test_projects_held_bullets_and_protected_ones_stay_apart(runtime, compact):
    put(runtime, TESTS, pinned=True)
    put(runtime, TESTS, author=Author.USER, imported_harmful=9)
    put(runtime, TESTS, status=Status.HELD)
    put(runtime, TESTS, project="blog")
    put(runtime, TESTS, project=None)
    assert [step for each in compact().projects for step in each.steps] == []


def test_an_active_lesson_never_vanishes_into_a_candidate(runtime, compact, do):
    (active,) = put(runtime, TESTS)
    teach(runtime, TESTS_AGAIN, 1)
    teach(runtime, f"{TESTS} Then push to the mirror.", 2)
    compact()
    assert [b.id for b in do("list")] == [active]


def test_a_dry_run_shows_the_plan_and_changes_nothing(runtime, compact, do):
    put(runtime, TESTS, TESTS_AGAIN)
    planned = compact(dry_run=True)
    assert len(do("list")) == 2
    assert planned.projects[0].steps
    assert planned.projects == compact().projects


def test_agents_get_one_side_of_a_conflict_until_the_user_retires_the_other(runtime, compact, do):
    (ours,), (everywhere,) = put(runtime, TABS), put(runtime, NO_TABS, project=None)
    compact()
    assert now(runtime, ours).conflicts == (everywhere,)
    assert len(do("recall", project="shop").bullets) == 1
    do("retire", id=ours)
    compact()
    assert [(b.id, b.conflicts) for b in do("recall", project="shop").bullets] == [(everywhere, ())]


def test_rewording_a_bullet_ends_its_conflict(runtime, compact, do):
    first, second = put(runtime, TABS, NO_TABS)
    compact()
    do("edit", id=first, text="Keep lines short.")
    compact()
    assert now(runtime, first).conflicts == now(runtime, second).conflicts == ()


@pytest.mark.parametrize(("days", "left"), [((5, 6), [NO_TABS]), ((2, 6), [TABS, NO_TABS])])
def test_newer_evidence_supersedes_only_if_all_of_it_is_newer(runtime, compact, do, days, left):
    teach(runtime, TABS, 1, 3)
    teach(runtime, NO_TABS, *days)
    compact()
    assert [b.content for b in do("list")] == left


@pytest.mark.parametrize(("old", "new"), [(NPM, PNPM), (f"{TABS} This is for Go.", NO_TABS)])
def test_newer_evidence_for_less_than_a_reversal_is_a_conflict(runtime, compact, do, old, new):
    first, second = teach(runtime, old, 1, 2), teach(runtime, new, 5, 6)
    compact()
    assert {b.id: b.conflicts for b in do("list")} == {first: (second,), second: (first,)}
    assert len(do("recall", project="shop").bullets) == 1


def test_a_harmful_bullet_is_retired_unless_approved(runtime, compact, do):
    (id,) = put(runtime, TESTS, imported_helpful=1, imported_harmful=4)
    compact()
    assert "harmful 4 times" in now(runtime, id).reason
    do("approve", id=id)
    compact()
    assert now(runtime, id).status is Status.ACTIVE


def test_staleness_takes_sessions_spares_what_is_in_use_and_ends_with_evidence(
    runtime, compact, do
):
    change(runtime, stale_sessions=5)
    unused, helpful = teach(runtime, TESTS, 1, 2), teach(runtime, TABS, 1, 2)
    teach(runtime, "Answer in English.", 1, standing=True)
    work(runtime, 900)
    assert compact().projects[0].steps == []
    work(runtime, *range(901, 906))
    vote = Vote(helpful, "s905", Verdict.HELPFUL, Author.BUILTIN, at=905 * DAY)
    evidence.add_reflection(runtime.store, Reflection(votes=(vote,)))
    assert [step.id for step in compact().projects[0].steps] == [unused]
    teach(runtime, TESTS, 906)
    assert len(do("list")) == 3


def test_nothing_goes_stale_in_a_playbook_that_agents_read_from_a_file(runtime, compact, tmp_path):
    change(runtime, stale_sessions=1)
    teach(runtime, TESTS, 1, 2)
    work(runtime, 900)
    managed_files.keep(runtime.store, str(tmp_path / "AGENTS.md"), "shop")
    assert compact().projects[0].steps == []


def test_dropping_a_large_share_stops_until_forced(runtime, compact, do):
    put(runtime, *(f"Call tool_{n} first." for n in range(6)), imported_harmful=5)
    assert "6 of a playbook's 6" in compact().projects[0].stopped
    assert len(do("list")) == 6
    assert "--yes" in do("status").jobs["refine"].problem
    compact(force=True)
    assert (do("list"), do("status").jobs["refine"].problem) == ([], "")


def test_only_what_changed_is_embedded(runtime, compact, calls):
    put(runtime, TESTS, TABS)
    compact()
    calls.clear()
    compact()
    assert calls == []
    put(runtime, NO_TABS)
    compact()
    assert [arguments for name, arguments in calls if name == "vectors"] == [([NO_TABS],)]


def test_a_crowd_of_look_alikes_makes_few_pairs(runtime, compact):
    ids = put(runtime, *(f"When `job{n}` fails, clear var/cache/{n}." for n in range(40)))
    compact()
    assert len(ids) / 2 <= len(runtime.store.rows("FROM pairs")) <= IN_A_CROWD * len(ids)


def test_an_edit_made_while_the_models_work_wins(runtime, do, monkeypatch):
    first, _ = put(runtime, TESTS, TESTS_AGAIN)

    def interrupted(function, *arguments):
        do("edit", id=first, text="Keep lines short.")
        return function(*arguments)

    monkeypatch.setattr(runtime.workers, "run", interrupted)
    do("compact")
    assert len(do("list")) == 2


def test_the_budget_starts_compaction_once_and_retires_nothing(runtime, calls, do):
    put(runtime, TESTS, TESTS, TABS)
    compaction.when_due(runtime)
    assert len(do("list")) == 3
    change(runtime, refine_tokens=5)
    compaction.when_due(runtime)
    assert len(do("list")) == 2
    began = time.time()
    compaction.when_due(runtime)
    assert runtime.health()["refine"].succeeded < began


@pytest.mark.slow
def test_without_the_models_copies_merge_and_status_says_what_waits(tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("SLEEPTIME_REFINE", "always")
    run("import", "-", "-p", "shop", input=f"[a-1] {TESTS}\n[a-2] {TESTS}\n[a-3] {TESTS_AGAIN}")
    assert len(data("list")) == 2
    assert "wait to be compared: 2" in data("status")["jobs"]["refine"]["problem"]


@pytest.mark.slow
def test_the_daemon_compacts_after_every_delta_if_so_set(daemon, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_REFINE", "always")
    daemon()
    ask("import", text=f"- {TESTS}\n- {TESTS_AGAIN}", project="shop")
    eventually(lambda: len(ask("list")) == 1)


@pytest.mark.slow
def test_aces_playbook_shrinks_and_gains_no_false_conflict(corpus, compact, do):
    text = (corpus / "playbooks/appworld_online_trained_playbook.txt").read_text()
    assert do("import", text=text, project="ace").imported == 359
    (done,) = compact().projects
    assert (done.bullets_after, done.conflicts) == (335, 0)


def waiting(do):
    return [{bullet.id for bullet in pair} for pair in do("conflicts").pairs]


def test_a_doubtful_pair_waits_for_review_and_hides_nothing(runtime, compact, do):
    ids = put(runtime, TESTS, UNIT, TABS)
    assert compact().projects[0].doubtful == 1
    assert waiting(do) == [set(ids[:2])]
    assert len(do("recall", project="shop").bullets) == 3
    do("edit", id=ids[0], text="Keep lines short.")
    assert waiting(do) == []


@pytest.mark.parametrize(
    ("verdict", "listed", "given", "waits"),
    [("same", 1, 1, 0), ("opposite", 2, 1, 1), ("distinct", 2, 2, 0)],
)
def test_the_users_verdict_is_acted_on_and_lasts(
    runtime, compact, do, verdict, listed, given, waits
):
    first, second = put(runtime, TESTS, UNIT)
    compact()
    do("judge_pair", first=second, second=first, verdict=verdict)
    compact()
    assert (len(do("list")), len(do("recall", project="shop").bullets)) == (listed, given)
    assert len(waiting(do)) == waits


def test_the_user_can_end_a_false_conflict(runtime, compact, do):
    first, second = put(runtime, PNPM, NPM)
    compact()
    do("judge_pair", first=first, second=second, verdict="distinct")
    compact()
    assert [b.conflicts for b in do("list")] == [(), ()]


def test_a_verdict_that_cannot_be_acted_on_is_refused(runtime, do):
    first, second = put(runtime, TESTS, UNIT, pinned=True)
    (elsewhere,) = put(runtime, TESTS, project="blog")
    for other, why in [(second, "cannot merge"), (first, "Name two"), (elsewhere, "Name two")]:
        with pytest.raises(UserError, match=why):
            do("judge_pair", first=first, second=other, verdict="same")


@pytest.mark.slow
def test_a_verdict_can_be_given_on_the_command_line():
    run("import", "-", "-p", "shop", input=f"- {BRIEF}\n- {SHORT}")
    run("compact", "--pair", "1", "2", "same")
    assert len(data("list")) == 1


@pytest.fixture
def judging(model, runtime):
    """A model that gives `verdict` on every pair."""

    def script(request):
        numbers = [json.loads(line)["pair"] for line in request.user.splitlines()]
        return {"verdicts": [{"pair": n, "verdict": model.verdict} for n in numbers]}

    model.script, model.verdict = script, "same"
    change(runtime, model=model.environment["SLEEPTIME_MODEL"], api_base=model.url)
    return model


@pytest.mark.slow
def test_a_model_merges_a_free_rewording_and_is_asked_once(runtime, judging, compact, do):
    put(runtime, BRIEF, SHORT)
    assert compact(dry_run=True).projects == compact().projects
    assert len(do("list")) == 1
    do("undo")
    compaction.nightly(runtime)
    assert (len(do("list")), len(judging.requests)) == (2, 1)


@pytest.mark.parametrize("step", [1, -1])
def test_the_text_with_every_literal_stays(runtime, judging, compact, do, step):
    exact, wordy = "Run `make lint` first.", "Have the linter check each changed file beforehand."
    put(runtime, *[exact, wordy][::step])
    compact()
    do("undo")
    compact()
    assert [b.content for b in do("list")] == [exact]


@pytest.mark.parametrize(
    ("first", "second", "relation"),
    [
        ("Keep disk I/O off the UI thread.", "On iOS, read files in the background.", "same"),
        ("Avoid `any` in TypeScript.", "TS code must not declare `any`.", "same"),
        ("Wait 300ms, up to 1,000 times.", "Poll every 300 ms for 1000 rounds.", "same"),
        ("Give it three tries.", "Stop after 3 attempts.", "same"),
        ("Finish with `go mod tidy`.", "Your last step is go mod tidy.", "same"),
        ("Update `b` with `a`.", "A new `a` needs a new `b`.", "same"),
        ("Fix style with --fix.", "Let the linter repair it.", "extends"),
        ("Note it for users.", "Add a line to CHANGELOG.md.", "extended"),
        ("Publish with `git push`.", "Send it up by `git push --force`.", "doubtful"),
        ("Back up by `cp a b`.", "Keep a copy: `cp b a`.", "doubtful"),
        ("Pass -d to drop it.", "Removal takes -D.", "doubtful"),
        ("Logs go in var/log.", "Write output under var/tmp.", "doubtful"),
        ("Stay on Python 3.11.", "The interpreter must be 3.12.", "doubtful"),
        ("Give it three tries.", "Stop after 5 attempts.", "doubtful"),
        ("Pass -1 for no limit.", "A cap of 1 means endless.", "doubtful"),
        ("Keep it in localStorage.", "Its place is sessionStorage.", "doubtful"),
        ("Use git push.", "Use git push --force.", "doubtful"),
        ("Run mv a.conf b.conf.", "Run mv b.conf a.conf.", "doubtful"),
        ("Sign the Linux installer.", "Sign the Windows installer.", "doubtful"),
    ],
)
def test_a_models_merge_loses_no_literal(first, second, relation):
    reply = '{"verdicts": [{"pair": 1, "verdict": "same"}]}'
    assert verdicts([(first, second)], reply) == [relation]


def test_a_model_judges_what_was_compared_before_it_was_named(runtime, judging, compact, do):
    first, second = put(runtime, BRIEF, VERBOSE)
    named, judging.verdict = runtime.settings.model, "opposite"
    change(runtime, model="")
    compact()
    change(runtime, model=named)
    compact()
    assert now(runtime, first).conflicts == (second,)


@pytest.mark.parametrize(
    "texts",
    [
        ("Use `git branch -d`.", "Use `git branch -D`."),
        ("Keep the sessions in Redis.", "Keep the sessions in Postgres."),
        (TABS, NO_TABS),
    ],
)
def test_no_model_overrules_a_veto(runtime, judging, compact, do, texts):
    ids = put(runtime, *texts)
    compact()
    assert waiting(do) == [set(ids)]


@pytest.mark.parametrize(
    "reply",
    [
        "They are the same.",
        {"verdicts": [{"pair": 1, "verdict": "merge"}]},
        {"verdicts": [{"pair": 1, "verdict": "same"}, {"pair": 2, "verdict": "same"}]},
        {"verdicts": [{"pair": 1, "verdict": "opposite"}, {"pair": 1, "verdict": "same"}]},
    ],
)
def test_a_bad_reply_merges_nothing_and_is_not_paid_for_forever(
    runtime, judging, compact, do, reply
):
    put(runtime, BRIEF, SHORT)
    judging.script = lambda request: reply
    assert "wait for the model: 1" in compact().projects[0].waiting
    for _ in range(with_model.STRIKES + 1):
        compact()
    assert (len(do("list")), len(judging.requests)) == (2, with_model.STRIKES)


def test_pairs_wait_for_the_budget_and_leave_half_of_it_for_learning(runtime, judging, compact, do):
    put(runtime, BRIEF, SHORT)
    change(runtime, daily_tokens=100)
    assert "daily budget" in compact().projects[0].waiting
    change(runtime, daily_tokens=100_000)
    spend.reserve(runtime.store, time.time(), 60_000, 100_000)
    compaction.nightly(runtime)
    assert judging.requests == []
    compact()
    assert len(do("list")) == 1


def test_a_local_only_project_is_judged_here(runtime, judging, compact, do):
    change(runtime, local_only=("shop",))
    put(runtime, TESTS, TESTS_AGAIN)
    put(runtime, UNIT, project=None)
    compact()
    assert (len(do("list")), judging.requests) == (2, [])


def test_bullets_from_history_wait_for_the_users_yes(runtime, judging, compact):
    teach(runtime, BRIEF, 1, 2)
    put(runtime, SHORT)
    runtime.store.rows("UPDATE sessions SET events = 5")
    backlog.record_model_choice(runtime)
    compact()
    with backlog.only("another project"):  # as in `learn --project`
        compact()
    assert judging.requests == []
    model_queue.consent(runtime.store, ["s1", "s2"])
    compact()
    assert len(judging.requests) == 1


@pytest.mark.parametrize("side", [0, 1])
def test_forget_takes_a_bullets_verdicts_along(runtime, compact, do, side):
    ids = put(runtime, TESTS, UNIT)
    compact()
    assert runtime.store.rows("FROM pairs")
    do("forget", bullet=[ids[side]])
    assert runtime.store.rows("FROM pairs") == []
