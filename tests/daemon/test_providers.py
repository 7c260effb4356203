"""What real providers need and say, through the real litellm, and whose settings a command has."""

import os

import pytest
from model_server import Failure, ModelServer, Reply
from msgspec.structs import replace
from product import data, mistake, run

from sleeptime.daemon import model as models
from sleeptime.daemon.workers import Workers
from sleeptime.jobs.model.completion import Prompt
from sleeptime.jobs.model.faults import Fault
from sleeptime.store import spend

HAIKU, GEMINI = "anthropic/claude-haiku-4-5", "gemini/gemini-2.5-flash"


@pytest.fixture(scope="module")
def workers():
    """One worker for all these tests, since litellm takes seconds to load."""
    shared = Workers(1)
    yield shared
    shared.close()


@pytest.fixture
def ask(model, runtime, workers, monkeypatch):
    for provider in ("ANTHROPIC", "GEMINI", "OPENROUTER"):
        monkeypatch.setenv(f"{provider}_API_KEY", "dummy")
    monkeypatch.setenv("OLLAMA_API_BASE", model.url)

    def ask(*texts, **settings):
        runtime.settings = replace(runtime.settings, **settings)
        return models.ask(runtime, "reflector", [Prompt("Think.", text) for text in texts])

    own, runtime.workers = runtime.workers, workers
    yield ask
    runtime.workers = own


def limits(model):
    return [request.body["max_tokens"] for request in model.requests]


@pytest.mark.slow
def test_only_a_cut_off_reply_is_asked_for_again_with_more_room_which_is_kept(ask, model):
    def script(request):
        cut = request.user == "hard" and request.body["max_tokens"] < 10_000
        return Reply(request.user, finish="length" if cut else "stop")

    model.script = script
    assert [(r.text, r.fault) for r in ask("hard", "easy")] == [("hard", None), ("easy", None)]
    ask("hard")
    assert limits(model) == [4096, 4096, 16_384, 16_384]


@pytest.mark.parametrize(
    ("settings", "tried"),
    [
        ({}, [4096, 16_384, 65_536]),
        ({"daily_tokens": 40_000}, [4096, 10_000]),
        ({"reply_tokens": 500}, [500]),
    ],
)
def test_the_room_for_a_reply_has_an_end(ask, model, settings, tried):
    model.script = lambda request: Reply("{", finish="length")
    (reply,) = ask("hard", **settings)
    assert ("cut off" in reply.problem, limits(model)) == (True, tried)


def test_room_that_a_server_refuses_is_taken_back(ask, model):
    def script(request):
        if request.body["max_tokens"] > 8000:
            return Failure(400, "This model's maximum context length is 16384 tokens.")
        return Reply("{", finish="length" if request.user == "hard" else "stop")

    model.script = script
    assert [reply.fault for reply in ask("hard", "easy")] == [Fault.NONSENSE, None]
    assert limits(model) == [4096, 4096, 16_384, 4096]


def test_a_model_that_thinks_has_room_from_the_start(ask, model):
    model.script = lambda request: Failure(500)
    ask("hard", model=HAIKU)
    assert limits(model) == [16_384]


def test_the_reasoning_effort_is_sent_only_when_it_is_set(ask, model):
    model.script = lambda request: "yes"
    ask("one")
    ask("two", reasoning_effort="low")
    assert [request.body.get("reasoning_effort") for request in model.requests] == [None, "low"]


def test_ollama_gets_a_window_that_holds_the_prompt_and_its_cut_off_is_seen(ask, model):
    def answer(request):
        model.requests.append(request)
        message = {"role": "assistant", "content": "{"}
        return 200, {"message": message, "done": True, "done_reason": "length"}

    model.answer = answer
    (reply,) = ask("word " * 9600, model="ollama/small", reply_tokens=4096)
    (chat,) = [request.body for request in model.requests if "messages" in request.body]
    assert (chat["options"]["num_ctx"], "cut off" in reply.problem) == (32_768, True)


@pytest.mark.parametrize(
    ("name", "status", "message", "fault", "why"),
    [
        (HAIKU, 400, "You have reached your specified API usage limits.", Fault.QUOTA, "used up"),
        (GEMINI, 400, "User location is not supported for the API use.", Fault.DOWN, "region"),
        ("openai/x", 403, "Project does not have access to model x", Fault.DOWN, "not open to"),
        ("openai/x", 400, "Words that no provider has used yet.", Fault.DOWN, "every request"),
    ],
)
def test_a_fault_of_the_account_is_not_blamed_on_the_prompt(
    ask, model, name, status, message, fault, why
):
    model.script = lambda request: Failure(status, message)
    (reply,) = ask("innocent", model=name)
    assert (reply.fault, why in reply.problem) == (fault, True)


@pytest.mark.parametrize("name", [HAIKU, GEMINI, "openrouter/a/b", "ollama/x", "openai/x"])
def test_a_provider_that_cannot_be_reached_is_not_charged(ask, runtime, name):
    with ModelServer() as gone:
        pass
    (reply,) = ask("anyone?", model=name, api_base=gone.url)
    assert (reply.fault, spend.days(runtime.store)[0].tokens) == (Fault.UNREACHABLE, 0)


def test_a_dry_run_follows_the_commands_variables_and_leaves_the_daemon_as_it_was(daemon, tmp_path):
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    daemon()
    named = os.environ | {"SLEEPTIME_MODEL": "agent/claude"}
    preview = data("learn", tmp_path, "--dry-run", env=named)
    assert (preview["model"], preview["projects"]) == ("agent/claude", {"/srv/shop": 1})
    private = named | {"SLEEPTIME_LOCAL_ONLY": "/srv/shop"}
    assert data("learn", tmp_path, "--dry-run", env=private)["requests"] == []
    assert (data("status")["model"], data("status")["sessions"]) == (None, 0)


def test_a_variable_that_the_daemon_cannot_apply_is_named_and_stops_what_could_leak(
    daemon, tmp_path
):
    (tmp_path / "a.jsonl").write_text(mistake("a"))
    daemon()
    other = os.environ | {"SLEEPTIME_EXCLUDE": "/srv/shop", "SLEEPTIME_START_TOKENS": "1500"}
    refused = run("learn", tmp_path, env=other, check=False)
    assert (refused.returncode, data("status")["sessions"]) == (1, 0)
    for done in (refused, run("list", env=other)):
        assert done.stderr.count("cannot apply SLEEPTIME_EXCLUDE from") == 1
    wrong = os.environ | {"SLEEPTIME_MODEL": "agent/clod"}
    assert "SLEEPTIME_MODEL is wrong" in run("list", env=wrong).stderr
    assert "SLEEPTIME_" not in run("list").stderr
