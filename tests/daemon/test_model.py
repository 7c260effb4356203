"""The model's job from logs to bullets: the real litellm and worker, and a scripted server."""

import re
import threading
import time

import pytest
from model_server import Failure, ModelServer, Reply
from msgspec.structs import replace
from product import ask, claude_log, data, eventually, hook, run

from sleeptime.daemon import settings, startup
from sleeptime.daemon.api import perform
from sleeptime.daemon.publish.managed_files import BEGIN, END
from sleeptime.daemon.reflect import with_model
from sleeptime.daemon.workers import Workers
from sleeptime.jobs.curate import proposals
from sleeptime.jobs.curate.passages import Passages
from sleeptime.store import spend

LESSON = "Seed the orders table with `make seed` before the report test, or its total is empty."


def log(session, word="", **options):
    return claude_log(
        session,
        f"Fix the report for ticket {session} {word}",
        ("make report-test", "error: total of orders is empty", 1),
        ("make seed", "table filled", 0),
        **options,
    )


def capable(request):
    if "You are the Curator" in request.system:
        op = "confirm" if f"K1: {LESSON}" in request.user else "add"
        ids = re.findall(r"^P\d+", request.user, re.MULTILINE)
        return {"deltas": [{"op": op, "proposals": ids, "bullet": "K1"}]}
    cites = re.findall(r"^(\w+) FAILED", request.user, re.MULTILINE)
    return {"lessons": [{"text": LESSON, "cites": cites, "quote": "total of orders"}]}


@pytest.fixture(scope="module")
def workers():
    """One worker for all these tests, since litellm takes seconds to load."""
    shared = Workers(1)
    yield shared
    shared.close()


class Product:
    """Each call opens the store afresh, as a command does."""

    def __init__(self, logs, workers):
        self.logs, self.workers, self.settings = logs, workers, {}

    def write(self, *sessions, **options):
        for session in sessions:
            (self.logs / f"{session}.jsonl").write_text(log(session, **options))

    def within(self, function):
        with startup.opened(replace(settings.load(), **self.settings)) as runtime:
            own, runtime.workers = runtime.workers, self.workers
            try:
                return function(runtime)
            finally:
                runtime.workers = own

    def do(self, name, **arguments):
        return self.within(lambda runtime: perform(runtime, name, arguments))

    def learn(self):
        """`learn --yes`."""
        if self.do("learn", paths=[str(self.logs)]).model.history_sessions:
            self.do("send_history", sessions=self.do("preview").history)
        return self.do("status").model

    def tick(self):
        """The daemon's own run."""
        self.within(lambda runtime: with_model.reflect_with_model(runtime, asked=False))

    def lessons(self):
        found = self.within(lambda m: m.store.rows("SELECT content, status, author FROM bullets"))
        return {content: status for content, status, author in found if author == "model"}

    def contents(self, status, author):
        query = "SELECT content FROM bullets WHERE status = ? AND author = ?"
        return self.within(lambda runtime: runtime.store.column(query, status, author))


@pytest.fixture
def product(model, workers, tmp_path):
    model.script = capable
    return Product(tmp_path, workers)


@pytest.mark.slow
def test_a_lesson_is_a_candidate_until_a_second_session_confirms_it(product, model):
    product.write("a")
    product.learn()
    assert product.lessons() == {LESSON: "candidate"}
    product.write("b")
    state = product.learn()
    assert product.lessons() == {LESSON: "active"}
    assert (state.today.calls, state.waiting_sessions, state.problems) == (4, 0, [])
    product.learn()
    assert len(model.requests) == 4


def test_a_recurring_failure_is_sent_once_and_its_lesson_inherits_the_sessions(product, model):
    product.write("a", "b", "c")
    product.learn()
    asked = model.requests[0].user
    assert (asked.count("FAILED"), "Seen in 3 sessions" in asked) == (1, True)
    assert product.lessons() == {LESSON: "active"}
    product.write("d", "e")
    assert (product.learn().waiting_sessions, len(model.requests)) == (0, 2)


@pytest.mark.parametrize("delta", [{"op": "add", "retire": ["K1"]}, {"op": "update"}])
def test_a_lesson_takes_the_place_of_the_built_in_bullet_on_its_failure(product, model, delta):
    reply = {"deltas": [{"proposals": ["P1"], "bullet": "K1", "text": LESSON, **delta}]}
    model.script = lambda r: reply if "You are the Curator" in r.system else capable(r)
    for sessions in ("abc", "d"):
        product.write(*sessions)
        product.learn()
    assert "built-in" in model.requests[1].user
    assert [
        b.content for b in product.do("list") if "total of" in b.content or "seed" in b.content
    ] == [LESSON]


def test_a_lesson_takes_its_part_out_of_a_folded_bullet_and_leaves_the_rest(product, model):
    advice = "Use `===` instead of `==`, or `make lint` gives the `eqeqeq` error 'Expected'."
    findings = "a.js\n  3:7  error  Expected '===' and instead saw '=='  eqeqeq\n"
    findings += "  4:1  error  Unexpected console statement  no-console\n"

    def script(request):
        if "You are the Curator" in request.system:
            return {"deltas": [{"op": "add", "proposals": ["P1"]}]}
        cites = re.findall(r"^(\w+) FAILED", request.user, re.MULTILINE)
        return {"lessons": [{"text": advice, "cites": cites, "quote": "and instead saw"}]}

    model.script = script
    for id in "ab":
        text = claude_log(id, f"Tidy {id}", ("make lint", findings, 1))
        (product.logs / f"{id}.jsonl").write_text(text)
    product.learn()
    [folded] = product.contents("active", "builtin")
    assert product.lessons() == {advice: "active"}
    assert ("no-console" in folded, "eqeqeq" in folded) == (True, False)


def test_of_the_owners_words_the_curator_may_retire_only_those_that_wait_for_review(product, model):
    def script(request):
        if "You are the Curator" not in request.system:
            return capable(request)
        every = re.findall(r"^K\d+", request.user, re.MULTILINE)
        retire = [{"op": "retire", "bullet": id} for id in every]
        return {"deltas": [{"op": "add", "proposals": ["P1"]}, *retire]}

    model.script = script
    product.write("a", "b")
    doubtful = "We use the staging bucket for exports."
    for id, words in enumerate(
        [f"No, {doubtful}"] * 2 + ["remember: Seed the orders table with care"]
    ):
        text = claude_log(f"s{id}", f"Export day {id}", ("./export", "done", 0), words)
        (product.logs / f"{id}.jsonl").write_text(text)
    product.learn()
    assert doubtful in product.contents("retired", "builtin")
    assert "Seed the orders table with care." in product.contents("active", "builtin")


def test_quotes_that_take_the_place_of_retired_ones_are_judged_in_the_same_pass(product, model):
    def script(request):
        if "You are the Curator" not in request.system:
            return capable(request)
        held = re.findall(r"^(K\d+): (?!.*pelican).*\n  held", request.user, re.MULTILINE)
        added = [{"op": "add", "proposals": ["P1"]}] if "\nP1: " in request.user else []
        return {"deltas": [*added, *({"op": "retire", "bullet": id} for id in held)]}

    model.script = script
    product.write("a", "b")
    birds = "auk crane dove eagle finch goose heron ibis jay kite lark owl pelican quail raven wren"
    for bird in birds.split():
        text = claude_log(bird, "Export", ("./export", "done", 0), f"No, don't use {bird}.")
        (product.logs / f"{bird}.jsonl").write_text(text)
    product.learn()
    assert product.contents("held", "builtin") == ["Don't use pelican."]
    assert len(product.contents("retired", "builtin")) == 15
    asked = len(model.requests)
    product.learn()
    assert len(model.requests) == asked


RULE = "Fill the orders table by `make seed` ahead of any report test, says the quartermaster."


@pytest.fixture
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    (folder / ".git").mkdir()
    (folder / "AGENTS.md").write_text(f"# Tests\n{RULE}\n# Releases\nDeploy on Mondays.\n")
    return folder


def curator(model, *deltas):
    """Have the Curator answer with some deltas, and retire every bullet that it is shown."""

    def script(request):
        if "You are the Curator" not in request.system:
            return capable(request)
        every = re.findall(r"^K\d+", request.user, re.MULTILINE)
        return {"deltas": [*deltas, *({"op": "retire", "bullet": id} for id in every)]}

    model.script = script


def passages(model):
    assert "You are the Curator" in model.requests[-1].system
    return re.findall(r"^I: (.*)", model.requests[-1].user, re.MULTILINE)


def test_the_curator_sees_near_instructions_and_their_words_are_never_stored(
    product, model, checkout
):
    curator(model, {"op": "add", "proposals": ["P1"], "text": f"{LESSON} The quartermaster says."})
    product.write("a", cwd=checkout)
    product.learn()
    assert passages(model) == [f"Tests > {RULE}"]
    assert list(product.lessons()) == [LESSON]
    rows = product.within(
        lambda r: [r.store.rows(f"FROM {t}") for t in r.store.column("SHOW TABLES")]
    )
    assert "quartermaster" not in str(rows)


def test_what_is_secret_personal_forgotten_or_ours_stays_out_of_the_instructions(
    product, model, checkout, tmp_path_factory
):
    ours = f"{BEGIN}\n[st-00007] Seed orders daily.\nSeed orders by hand.\n{END}"
    (checkout / "AGENTS.md").write_text(
        f"Seed orders with DB_PASSWORD=hunter2hunter2x\n\nSeed orders for Blue Heron.\n\n"
        f"Seed orders for Blue\n  Heron too.\n\n{ours}\n"
    )
    elsewhere = tmp_path_factory.mktemp("other") / "notes.md"
    for file, link in ((elsewhere, "GEMINI.md"), (checkout / "CLAUDE.local.md", "CLAUDE.md")):
        file.write_text(f"Seed the orders table, {link}")
        (checkout / link).symlink_to(file)
    (checkout / ".cursorrules").write_text("Seed the orders table quietly.")
    product.settings = {"local_only": ("/**/.cursorrules",)}
    product.do("forget", text="Blue Heron")
    product.write("a", cwd=checkout)
    product.learn()
    assert passages(model) == ["Seed orders with DB_PASSWORD=[REDACTED]"]


@pytest.mark.slow
def test_a_forgotten_instruction_file_is_not_sent(product, model, checkout):
    data("file", "attach", checkout / "AGENTS.md", "--project", checkout)
    product.do("forget", source=str(checkout / "AGENTS.md"))
    product.write("a", cwd=checkout)
    product.learn()
    assert passages(model) == []


def test_the_files_of_a_home_folder_are_not_sent(product, model, home):
    (home / "AGENTS.md").write_text(RULE)
    product.write("a", cwd=home)
    product.learn()
    assert passages(model) == []


def test_with_no_checkout_the_instructions_come_from_the_sessions_that_may_be_sent(product, model):
    def read(id, *calls, **options):
        (product.logs / f"{id}.jsonl").write_text(claude_log(id, f"Look {id}", *calls, **options))

    read("old", ("cat AGENTS.md", "Seed the orders table weekly.", 0))
    product.do("learn", paths=[str(product.logs)])
    soon = time.time() + 5
    read("new", ("cat AGENTS.md", RULE, 0), ("cat CLAUDE.md", "No orders to seed", 1), at=soon)
    read("away", ("cd /srv/other", "", 0), ("cat AGENTS.md", "Seed other orders.", 0), at=soon)
    product.write("a", at=soon)
    product.do("learn", paths=[str(product.logs)])
    assert passages(model) == [RULE]


@pytest.mark.slow
@pytest.mark.parametrize("touch", ["", "pin", "approve", "edit", "unrelated"])
def test_the_curator_retires_a_learned_bullet_that_the_instructions_say(
    product, model, checkout, touch
):
    product.write("a", "b", cwd=checkout)
    product.learn()
    [id] = [b.id for b in product.do("list") if b.content == LESSON]
    if touch == "unrelated":
        (checkout / "AGENTS.md").write_text("Deploy on Mondays.")
    elif touch:
        product.do(touch, id=id, **({"section": "tests"} if touch == "edit" else {}))

    def again(session):
        """Have the lesson proposed once more, from a session that is no newer."""
        text = log(session, cwd=checkout, at=1767500000).replace("empty", f"empty for {session}")
        (product.logs / f"{session}.jsonl").write_text(text)
        product.learn()
        assert f": {LESSON}\n  active" in model.requests[-1].user
        return id in [b.id for b in product.do("list")]

    curator(model, {"op": "drop", "proposals": ["P1"]})
    assert again("lorries") == bool(touch)
    if not touch:
        [change] = product.do("history", id=id, limit=1)
        assert (change.actor, change.deltas[0].action) == ("curator", "retire")
        product.do("undo", change=change.number)
        assert again("barges")


def test_only_the_batches_that_are_sent_are_packed(product, model, monkeypatch):
    def script(request):
        reply = capable(request)
        for lesson in reply.get("lessons", [])[:1]:
            words = ("ahead of", "prior to")
            reply["lessons"] += [lesson | {"text": LESSON.replace("before", w)} for w in words]
        return reply

    packed, near = [], Passages.near
    monkeypatch.setattr(Passages, "near", lambda *given: packed.append(1) or near(*given))
    monkeypatch.setattr(proposals, "MOST_PROPOSALS", 1)
    model.script = script
    product.write("a", at=time.time() + 5)
    product.tick()
    product.learn()
    assert len(packed) == len(model.requests) - 1 == 3


def test_each_of_a_projects_batches_shows_the_curator_what_the_last_one_added(
    product, model, monkeypatch
):
    def script(request):
        reply = capable(request)
        for lesson in reply.get("lessons", [])[:1]:
            reply["lessons"].append(lesson | {"text": LESSON.replace("before", "ahead of")})
        return reply

    monkeypatch.setattr(proposals, "MOST_PROPOSALS", 1)
    model.script = script
    product.write("a")
    product.learn()
    assert "K1: Seed the orders" in model.requests[-1].user


def test_a_session_without_a_yes_is_neither_quoted_nor_counted(product, model):
    product.write("a", "b")
    product.do("learn", paths=[str(product.logs)])
    product.write("c", at=time.time() + 5)
    product.do("learn", paths=[str(product.logs)])
    assert "FAILED" in model.requests[0].user
    assert "Seen in" not in model.requests[0].user


def test_history_waits_for_a_yes_and_a_preview_is_exactly_what_is_then_sent(product, model):
    product.write("a", "b")
    preview = product.do("preview", paths=[str(product.logs)])
    assert product.do("status").sessions == 0
    state = product.do("learn", paths=[str(product.logs)]).model
    assert (model.requests, state.history_sessions) == ([], 2)
    assert "wait for your yes" in state.problems[0]
    product.do("send_history", sessions=preview.history)
    (shown,) = preview.requests
    assert (shown.system, shown.user) == (model.requests[0].system, model.requests[0].user)
    assert (preview.projects, preview.dollars) == ({"/srv/shop": 2}, None)


def test_a_preview_gives_the_price_of_a_known_model(product):
    product.write("a")
    product.settings["model"] = "anthropic/claude-haiku-4-5"
    assert 0 < product.do("preview", paths=[str(product.logs)]).dollars < 1


def test_a_yes_to_one_model_is_no_yes_to_the_next(product, model):
    model.script = lambda request: Failure(500)
    product.write("a")
    product.learn()
    product.settings["model"] = "openai/another"
    assert product.do("learn", paths=[str(product.logs)]).model.history_sessions == 1
    assert len(model.requests) == 1


@pytest.mark.slow
def test_lessons_that_wait_for_the_curator_need_a_yes_to_the_next_model_too(product, model):
    model.script = lambda r: Failure(500) if "You are the Curator" in r.system else capable(r)
    product.write("a", "b")
    product.learn()
    model.script, model.requests = capable, []
    product.settings["model"] = "openai/another"
    state = product.do("learn", paths=[str(product.logs)]).model
    assert (model.requests, state.history_sessions) == ([], 2)
    assert product.do("preview").projects == {"/srv/shop": 2}
    product.learn()
    assert (len(model.requests), product.lessons()) == (1, {LESSON: "active"})


def test_a_local_only_project_is_never_sent(product, model):
    product.write("a", word="classified", cwd="/srv/vault")
    product.write("b")
    product.settings["local_only"] = ("/srv/vault",)
    assert product.learn().local_only_sessions == 1
    assert model.requests
    assert not any("classified" in request.user for request in model.requests)


def test_a_resumed_session_goes_on_from_its_mark(product, model):
    steps = [("make", f"error: the {part} is broken", 1) for part in ("axle", "brake", "clutch")]
    for count in (2, 3):
        (product.logs / "a.jsonl").write_text(claude_log("a", "Build", *steps[:count]))
        model.script = lambda request: {"lessons": []}
        product.learn()
    assert "axle is broken" in model.requests[0].user
    assert "axle" not in model.requests[1].user
    assert "clutch is broken" in model.requests[1].user


def test_a_faulted_lesson_gets_another_round_and_each_role_its_own_model(product, model):
    def script(request):
        first = "Reflector" in request.system and "Fault:" not in request.user
        return (
            {"lessons": [{"text": "Be careful.", "cites": ["A3"]}]} if first else capable(request)
        )

    model.script = script
    product.settings["curator_model"] = "openai/judge"
    product.write("a")
    product.learn()
    assert [r.body["model"] for r in model.requests] == ["scripted", "scripted", "judge"]
    assert product.lessons() == {LESSON: "candidate"}


@pytest.mark.parametrize(
    ("reply", "why"),
    [
        (Failure(500, "the prompt said ticket a"), "failed with"),
        (Failure(401), "API key"),
        (Failure(404), "not known to its server"),
        ("I like trains.", "form asked for"),
        (Reply(None), "form asked for"),
    ],
)
def test_a_failed_call_is_made_once_counted_explained_and_costs_no_data(product, model, reply, why):
    model.script = lambda request: reply
    product.write("a", "b")
    state = product.learn()
    product.tick()
    assert (len(model.requests), state.today.failed_calls, state.waiting_sessions) == (1, 1, 1)
    assert state.today.tokens > 0
    assert why in state.problems[0]
    assert "ticket" not in state.problems[0]
    model.script = capable
    assert product.learn().problems == []
    assert product.lessons() == {LESSON: "active"}


@pytest.mark.slow
def test_a_server_that_is_gone_or_slow_is_named_as_such(product, model):
    product.write("a")
    with ModelServer() as gone:
        product.settings["api_base"] = gone.url
    state = product.learn()
    assert ("could not be reached" in state.problems[0], state.today.tokens) == (True, 0)
    release = threading.Event()
    model.script = lambda request: str(release.wait(30))
    product.settings = {"model_timeout": 0.3}
    assert "no answer in 0.3 s" in product.learn().problems[0]
    release.set()


@pytest.mark.slow
def test_a_quota_error_pauses_even_learn_until_the_user_insists(product, model):
    model.script = lambda request: Failure(429)
    product.write("a")
    product.learn()
    model.script = capable
    assert "quota" in product.learn().problems[0]
    assert len(model.requests) == 1
    product.do("retry_model")
    assert product.learn().waiting_sessions == 0


@pytest.mark.slow
def test_back_off_doubles_up_to_a_cap(product, model):
    model.script = lambda request: Failure(503)
    product.write("a")
    waits = []
    for _ in range(10):
        product.learn()
        (pause,) = product.within(lambda runtime: spend.pauses(runtime.store)).values()
        waits.append(round((pause.until - time.time()) / 60))
    assert waits == [1, 2, 4, 8, 16, 32, 64, 128, 240, 240]


@pytest.mark.slow
def test_what_the_reflector_was_paid_for_waits_for_a_curator_that_is_down(product, model):
    model.script = lambda r: Failure(500) if "You are the Curator" in r.system else capable(r)
    product.write("a", "b")
    assert (product.learn().waiting_lessons, product.lessons()) == (1, {})
    model.script = capable
    product.learn()
    assert product.lessons() == {LESSON: "active"}
    assert sum("You are the Reflector" in request.system for request in model.requests) == 1


@pytest.mark.slow
def test_a_poisonous_session_is_isolated_and_then_set_aside(product, model):
    model.script = lambda request: Failure(400) if "poison" in request.user else capable(request)
    product.write("b", "c", "d", "e")
    (product.logs / "a.jsonl").write_text(claude_log("a", "Go", ("brew", "error: poison found", 1)))
    for _ in range(6):
        state = product.learn()
    assert (state.set_aside, state.waiting_sessions) == (1, 0)
    assert sum("poison" in request.user for request in model.requests) == 4
    assert "set aside" in state.problems[-1]
    assert product.lessons() == {LESSON: "active"}


def test_the_budget_holds_against_a_model_that_uses_all_it_may(product, model, monkeypatch):
    used = []

    def greedy(request):
        used.append((len(request.system + request.user), request.body["max_tokens"]))
        return Reply('{"lessons": []}', usage=used[-1])

    model.script = greedy
    product.settings["daily_tokens"] = 20_000
    for number in range(6):
        product.write(f"s{number}", cwd=f"/srv/project{number}")
    product.learn()
    state = product.learn()
    assert 10_000 < sum(map(sum, used)) == state.today.tokens <= 20_000
    assert "daily budget is used up" in state.problems[0]
    tomorrow = time.time() + 86400
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert product.learn().waiting_sessions < state.waiting_sessions


def test_a_budget_too_small_for_one_call_says_so(product, model):
    product.settings["daily_tokens"] = 100
    product.write("a")
    assert "Raise `daily_tokens`" in product.learn().problems[0]
    assert not model.requests


@pytest.mark.slow
def test_learn_shows_and_asks_before_it_sends_history(model, tmp_path):
    model.script = capable
    for session in "ab":
        (tmp_path / f"{session}.jsonl").write_text(log(session))
    assert "FAILED: " in run("learn", tmp_path, "--dry-run").stdout
    asked = run("learn", tmp_path).stderr
    assert ("/srv/shop: 2 sessions" in asked, "instruction files" in asked) == (True, True)
    assert not model.requests
    assert data("learn", tmp_path, "--yes")["model"]["today"]["calls"] == 2
    assert LESSON in hook("SessionStart", cwd="/srv/shop", session_id="new")


@pytest.mark.slow
def test_the_daemon_sends_new_sessions_by_itself_and_a_kill_keeps_the_reservation(
    model, daemon, tmp_path, monkeypatch
):
    monkeypatch.setenv("SLEEPTIME_IDLE_SECONDS", "0")
    release = threading.Event()
    model.script = lambda request: str(release.wait(60))
    process = daemon(tmp_path)
    (tmp_path / "a.jsonl").write_text(log("a", at=time.time()))
    eventually(lambda: model.requests)
    process.kill()
    process.wait()
    release.set()
    assert data("status")["model"]["today"]["tokens"] > 4096
    model.script = capable
    daemon(tmp_path)
    eventually(lambda: LESSON in str(ask("list", statuses=["candidate"])))
