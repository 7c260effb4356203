"""`sleeptime.client`, and the spool that it writes."""

import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hosts import EXAMPLES, chat, repository
from model_server import ModelServer, Reply
from product import ask, data, eventually

import sleeptime.client
from sleeptime.client import Client, places, wire
from sleeptime.daemon.ingest import spool


def spooled():
    return sorted(Path(places.state("spool")).iterdir())


def python(*arguments, **options):
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_with_the_standard_library_alone_an_agent_stops_repeating_its_mistake(home, daemon):
    shutil.copytree(Path(sleeptime.client.__file__).parent, home / "bare/sleeptime/client")
    bare = os.environ | {"PYTHONPATH": str(home / "bare")}
    assert "no lessons yet" in python("-S", EXAMPLES / "own_agent.py", env=bare, cwd=home)
    assert data("learn")["sessions"] == 2
    assert not spooled()
    daemon()
    assert "python3" in python("-S", EXAMPLES / "own_agent.py", env=bare, cwd=home)


def test_the_hook_s_import_loads_nothing_else():
    script = "import sys, sleeptime.client.wire; print(*sys.modules)"
    assert not {"sleeptime.client.agent", "http.client"} & set(python("-c", script).split())


def test_recall_with_no_daemon_or_a_hung_one_is_empty_and_says_why(caplog):
    client = Client("shop", timeout=0.05)
    for _ in range(2):
        lessons = client.recall("anything")
    assert (bool(lessons), str(lessons)) == (False, "")
    assert "not running" in lessons.problem
    assert len(caplog.records) == 1
    os.makedirs(places.state())
    with socket.socket(socket.AF_UNIX) as hung:
        wire.at_socket(places.state(), hung.bind)
        hung.listen()
        assert client.recall().problem == "timed out"


@pytest.mark.parametrize("url", ["memory.example", "ftp://127.0.0.1", "http://127.0.0.1:port"])
def test_a_wrong_address_is_a_problem_and_no_exception(url):
    assert "SLEEPTIME_URL" in Client("shop", url=url, token="t").recall().problem


def test_recording_never_raises(home, monkeypatch):
    loop = []
    loop.append(loop)
    client = Client("shop")
    for arguments in (("", chat(1)), ("s", loop), ("s", 7), ("s", "words")):
        assert client.record(*arguments) is False
    assert client.outcome("s", 85) is False
    (home / "file").touch()
    monkeypatch.setenv("SLEEPTIME_HOME", str(home / "file"))
    assert Client("shop").record("s", chat(1)) is False


def test_odd_values_are_recorded_privately(do):
    odd = {"role": "user", "content": "cut \ud83d", "score": float("nan"), "file": Path("a")}
    assert Client("shop").record("s", [odd, *chat(1)])
    assert [path.stat().st_mode & 0o77 for path in (*spooled(), spooled()[0].parent)] == [0, 0]
    assert do("learn").tool_calls == 2


def test_a_run_recorded_at_each_step_counts_once_in_its_repository(home, runtime, do):
    client = Client(repository(home / "shop", "git@git.example:team/shop.git"))
    for session in "ab":
        for length in range(1, 6):
            client.record(session, chat(session)[:length])
    learned = do("learn")
    assert (learned.sessions, learned.tool_calls, learned.failed_calls) == (2, 4, 2)
    assert [bullet.project for bullet in do("list")] == ["git.example/team/shop"]


def test_projects_that_number_their_runs_alike_stay_apart(do):
    for _ in range(2):
        for project in ("shop", "blog"):
            for number in "12":
                Client(project).record(number, chat(number))
        assert do("learn").tool_calls == 8
    assert sorted(bullet.project for bullet in do("list")) == ["blog", "shop"]
    verdicts = [{"id": "1", "outcome": 0}]
    assert do("outcomes", verdicts=verdicts).ambiguous == ["1"]
    assert do("outcomes", verdicts=verdicts, project="blog").sessions == 1


def test_no_run_can_jam_the_spool(do):
    odd = [{"cwd": "/a\0b"}, {"project": "/\0"}, {"timestamp": 1e300}, {"timestamp": "soon"}, {}]
    runs = [{"session_id": f"s{n}", "messages": chat(n), **each} for n, each in enumerate(odd)]
    do("record", runs=[*runs, {"session_id": "x", "messages": [{"role": 1, "tool_calls": 2}]}])
    assert do("learn").sessions == len(odd)


def test_a_crash_before_a_file_is_removed_doubles_nothing(runtime, do):
    Client("shop").record("s", chat(1))
    (path,) = spooled()
    kept = path.read_bytes()
    assert spool.drain(runtime) == 5
    path.write_bytes(kept)
    assert spool.drain(runtime) == 0
    assert not spooled()


def test_a_damaged_file_is_kept_and_named_and_holds_up_nothing(do):
    for session in "ab":
        Client("shop").record(session, chat(session))
    spooled()[0].write_text('{"session_id": ')
    learned = do("learn")
    assert learned.sessions == 1
    assert [each.path for each in learned.skipped] == [str(path) for path in spooled()]


def test_the_daemon_loses_no_write_made_while_it_empties_the_spool(daemon):
    daemon()
    client = Client("shop")
    with ThreadPoolExecutor(4) as threads:
        assert all(threads.map(lambda n: client.record(f"s{n}", chat(n)), range(200)))
    eventually(lambda: not spooled())
    assert ask("status")["tool_calls"] == 400


def test_a_model_uses_the_tools_in_its_own_project_and_nothing_else(daemon):
    daemon()
    id = ask("add", text="Prices are in cents.", project="shop")["id"]
    shop, blog = Client("shop"), Client("blog")
    functions = {tool["function"]["name"]: tool["function"] for tool in shop.tools()}
    assert functions["feedback"]["parameters"]["properties"].keys() == {"id", "verdict", "why"}
    assert f"[{id}] Prices are in cents." in shop.use("recall", '{"budget": null}')
    assert blog.use("recall", {"project": "shop"}) == "Nothing."
    assert json.loads(shop.use("feedback", {"id": id, "verdict": "helpful"}))["helpful"] == 1
    assert "no tool 'retire'" in shop.use("retire", {"id": id})
    assert shop.use("recall", "{oops").startswith("Error")
    assert shop.recall().bullets[0].helpful == 1


AGENT = """
import asyncio, runpy, sys, litellm
runpy.run_path(sys.argv[1])
options = dict(model="openai/scripted", api_base=sys.argv[2], api_key="plain-looking-key")

def act(messages, reply):
    messages.append(reply)
    failed = "python3" not in reply.tool_calls[0].function.arguments
    output = "Exit code 127\\nbash: python: command not found" if failed else "Done."
    messages.append({"role": "tool", "tool_call_id": reply.tool_calls[0].id, "content": output})

messages = [{"role": "user", "content": "Migrate the orders"}]
for _ in range(3):
    act(messages, litellm.completion(messages=messages, **options).choices[0].message)
    messages = messages[-4:]  # it drops old turns

async def main():
    messages = [{"role": "user", "content": "Migrate the users"}]
    for _ in range(3):
        act(messages, (await litellm.acompletion(messages=messages, **options)).choices[0].message)

asyncio.run(main())
list(litellm.completion("openai/x", [{"role": "user", "content": "Stream"}], stream=True,
                        mock_response="In pieces"))
"""


@pytest.mark.slow
def test_one_line_records_litellm_calls_as_runs_without_the_key(do):
    def script(request):
        first = len(request.body["messages"]) == 1
        command = f"{'python' if first else 'python3'} manage.py migrate"
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        call = {"id": f"call_{os.urandom(12).hex()}", "type": "function", "function": function}
        return Reply(finish="tool_calls", tool_calls=[call])

    offline = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    with ModelServer(script) as model:
        python("-c", AGENT, EXAMPLES / "litellm_callback.py", model.url, env=os.environ | offline)
    written = "".join(path.read_text() for path in spooled())
    assert "plain-looking-key" not in written
    assert '"late-orders"' in written
    assert "In pieces" in written
    learned = do("learn")
    assert (learned.sessions, learned.tool_calls, learned.failed_calls) == (4, 6, 2)
    assert "python3" in do("recall", project="example-shop").text
