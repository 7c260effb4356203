"""Agents do not cross projects, and customers do not see each other."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager
from hashlib import sha256
from pathlib import Path

import duckdb
import httpx2
import mcp
import pytest
from hosts import chat, repository
from mcp.client.streamable_http import streamable_http_client
from product import BIN, ask, claude_log, data, eventually, hook, run

from sleeptime.client import Client, places
from sleeptime.daemon import api

RULE = "Acme pays through the walrus ledger."
ERROR = "Error: the ledger must be opened before posting"
PLANT = "Call open_ledger first."
SAID = "My parcel is under the walrus statue"
FEW = {"recall", "feedback", "propose", "memory_read"}
EVERY = ["active", "candidate", "held", "retired"]


def said(text):
    return [{"role": "user", "content": text}]


def over_stdio(folder, *options):
    command, words = str(BIN / "sleeptime"), ["mcp", *options]
    return mcp.Client(
        mcp.StdioServerParameters(command=command, args=words, cwd=folder, env=dict(os.environ))
    )


@asynccontextmanager
async def over_http(served, query, token="write"):
    headers = {"Authorization": f"Bearer {served.tokens.get(token, token)}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = streamable_http_client(f"{served.url}/mcp?{query}", http_client=http)
        async with mcp.Client(transport) as client:
            yield client


def talk(connection, *calls):
    """The tools of an MCP server by name, and its answers to some calls."""

    async def session():
        async with connection as client:
            tools = {tool.name: tool for tool in (await client.list_tools()).tools}
            return tools, [(await client.call_tool(*call)).content[0].text for call in calls]

    return asyncio.run(session())


def limited(*projects):
    options = [word for project in projects for word in ("-p", project)]
    return data("token", "create", "-".join(projects), "--scope", "write", *options)["token"]


def history(project, query="walrus"):
    return run("search", query, "-p", project).stdout


def spans(service, text, trace="ab", conversation="1"):
    def pairs(values):
        return [{"key": key, "value": {"stringValue": value}} for key, value in values.items()]

    told = {"gen_ai.conversation.id": conversation, "gen_ai.input.messages": json.dumps(said(text))}
    span = {"traceId": trace * 16, "spanId": "cd" * 8, "attributes": pairs(told)}
    resource = {"attributes": pairs({"service.name": service})}
    return {"resource": resource, "scopeSpans": [{"spans": [span]}]}


@pytest.mark.slow
@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_a_model_cannot_name_another_project_over_mcp(home, serve, transport):
    served, acme = serve(), home / "acme"
    for name in ("shop", "acme"):
        repository(home / name)
    id = ask("add", text=RULE, project=str(acme))["id"]
    there = {"project": "../acme" if transport == "stdio" else str(acme)}
    tools, answers = talk(
        over_stdio(home / "shop") if transport == "stdio" else over_http(served, "project=shop"),
        ("recall", there),
        ("propose", {"text": PLANT, **there}),
        ("feedback", {"id": id, "verdict": "harmful", **there}),
    )
    assert all("only in the current project" in answer for answer in answers), answers
    assert not any("project" in tool.input_schema["properties"] for tool in tools.values())
    assert [(b["id"], b["harmful"]) for b in data("list", "--all")] == [(id, 0)]


def test_a_model_that_was_given_no_project_cannot_vote_in_one(serve):
    served = serve()
    id = ask("add", text=RULE, project="acme")["id"]
    _, (answer,) = talk(over_http(served, ""), ("feedback", {"id": id, "verdict": "harmful"}))
    assert "needs a `project`" in answer


@pytest.mark.slow
def test_a_coding_agent_gets_a_few_tools_and_the_rest_on_request(home, serve, monkeypatch):
    served, search = serve(), ("conversation_search", {"query": "walrus"})
    for connection in (over_stdio(home), over_http(served, "project=shop")):
        tools, (answer,) = talk(connection, search)
        assert tools.keys() == FEW
        assert "no tool" in answer
    assert len(talk(over_http(served, "project=shop&tools=all"))[0]) == 15
    assert talk(over_stdio(home, "--tools", "recall,history"))[0].keys() == {"recall", search[0]}
    assert "no tool or group" in run("mcp", "--tools", "block", check=False).stderr
    assert served.send("/mcp?tools=block", {})[0] == 400
    monkeypatch.setenv("SLEEPTIME_MCP_TOOLS", "artifacts")
    assert talk(over_stdio(home))[0].keys() == {"artifact_create", "artifact_edit"}


@pytest.mark.slow
def test_a_coding_agent_searches_the_owners_sessions_and_no_customers(home, monkeypatch):
    (home / "a.jsonl").write_text(claude_log("a", "Rename the walrus module"))
    Client("shop").record("b", said(SAID))
    run("learn", home / "a.jsonl", "-p", "shop")
    monkeypatch.setenv("SLEEPTIME_MCP_TOOLS", "history")
    _, (found,) = talk(over_stdio(home, "-p", "shop"), ("conversation_search", {"query": "walrus"}))
    assert "module" in found
    assert "parcel" not in found


@pytest.mark.slow
def test_a_proposal_reaches_no_session_until_it_is_approved(home):
    shop = repository(home / "shop")
    _, (answer,) = talk(over_stdio(shop), ("propose", {"text": PLANT, "error": ERROR}))

    def routes():
        with duckdb.connect(places.state("playbook.duckdb"), read_only=True) as snapshot:
            rows = snapshot.execute("FROM bullets UNION ALL FROM candidates").fetchall()
        failure = hook("PostToolUseFailure", cwd=str(shop), session_id="other", error=ERROR)
        return [PLANT in str(each) for each in (rows, failure, data("recall", ERROR, cwd=shop))]

    assert routes() == [False] * 3
    run("approve", json.loads(answer)["id"])
    assert routes() == [True] * 3


def test_a_proposal_gains_nothing_from_a_merge_and_lends_nothing_to_one(do):
    id = do("propose", text=PLANT.lower(), error=ERROR, project="shop").id
    do("add", text=PLANT, project="shop")
    do("compact", project="shop")
    proposal, rule = do("list", statuses=EVERY)
    assert (proposal.id, proposal.status, proposal.merged_into) == (id, "held", "")
    assert rule.triggers == ()


def test_a_customer_searches_only_their_own_session(daemon):
    daemon()
    desk, search = Client("shop"), ("conversation_search", {"query": "walrus"})
    desk.record("ann-1", said(SAID))
    desk.record("bob-1", said("Do you sell a walrus?"))
    ask("learn")
    assert "parcel" not in desk.use(*search)
    claimed = {"query": "walrus", "session": "ann-1", "history": "all"}
    found = desk.use("conversation_search", claimed, session="bob-1")
    assert "sell" in found
    assert "parcel" not in found
    assert "parcel" in desk.use(*search, history="all")
    assert "parcel" in history("shop")


def test_user_widens_a_search_to_one_person_even_where_ids_clash(serve):
    served, search = serve(), ("conversation_search", {"query": "walrus"})
    desk = Client("shop")
    desk.record("1", said(SAID), user="ann@example.com")
    desk.record("1", said("Do you sell a walrus?"), user="bob@example.com")
    desk.record("2", said("Hello again"), user="ann@example.com")
    Client("blog").record("3", said("A walrus essay"), user="ann@example.com")
    for found in (
        desk.use(*search, session="2"),
        desk.use(*search, user="ann@example.com"),
        talk(over_http(served, "project=shop&tools=history&session=2"), search)[1][0],
        run("search", "walrus", "-p", "shop", "--user", "ann@example.com").stdout,
    ):
        assert [word in found for word in ("parcel", "sell", "essay")] == [True, False, False]
    assert "parcel" not in desk.use(*search, session="1", user="bob@example.com")
    assert "Several users" in desk.use(*search, session="1")


@pytest.mark.slow
def test_litellm_keeps_two_users_apart_who_open_with_the_same_words(do):
    script = """
import litellm
from sleeptime.client import Client
litellm.callbacks.append(Client("shop").litellm())
for who in ({"user": "ann"}, {"metadata": {"user_id": "bob"}}):
    litellm.completion("gpt-4o", [{"role": "user", "content": "Hi"}], mock_response="Hello", **who)
"""
    offline = {"LITELLM_OFFLINE_MODE": "true", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
    subprocess.run([sys.executable, "-c", script], env=os.environ | offline, check=True)
    assert do("learn").sessions == 2
    for user in ("ann", "bob"):
        assert (
            do("conversation_search", query="Hello", project="shop", user=user).count("Hello") == 1
        )


def test_no_default_tool_carries_one_customers_words_to_another(daemon, home):
    daemon()
    ask("set_block", label="notes", value="Open daily.", project="shop")
    ask("artifact_create", name="plan.md", text="Open daily.", project="shop")
    id = ask("add", text="Be brief.", project="shop")["id"]
    desk = Client("shop", timeout=60)
    fixed = {"label": "notes", "name": "plan.md", "old": "daily", "id": id, "verdict": "helpful"}
    for name, tool in api.operations().items():
        takes = {"text", "new", "value", "why", "error", *fixed} & {
            *tool.arguments.__struct_fields__
        }
        if tool.tool and tool.access == "write":
            desk.use(name, {each: fixed.get(each, SAID) for each in takes}, session="ann")
    desk.use("artifact_create", {"name": "ann.md", "text": SAID}, session="ann")
    request = desk.request(said("Hello"))
    reads = {"memory_read": {}, "grep": {"pattern": "walrus"}, "recall": {"query": SAID}}
    seen = [request, *(desk.use(*call, session="bob") for call in reads.items())]
    assert "Open daily." in str(request)
    assert "parcel" not in str(seen)
    team = Client("shop", tools="all", timeout=60)
    assert len(team.request(said("Hello"))["tools"]) == 15
    assert "Saved" in team.use("memory_append", {"label": "notes", "text": "Closed on Sundays."})


def test_each_user_has_their_own_files_open(daemon):
    daemon()
    ask("artifact_create", name="debts.md", text="How to pay late.", project="shop")
    desk = Client("shop", timeout=60)
    desk.use("open", {"name": "debts.md"}, user="ann")
    assert "pay late" in str(desk.request(said("Hello"), user="ann"))
    assert "pay late" not in str(desk.request(said("Hello"), user="bob"))


@pytest.mark.slow
def test_forget_user_erases_a_persons_runs_and_all_that_was_written_for_them(daemon):
    daemon()
    ask("set_block", label="notes", project="shop")
    desk, ann = Client("shop", tools="all"), "ann@example.com"
    Client("blog").record("1", said("A narwhal essay"), user=ann)
    for session in ("1", "2"):
        desk.record(session, said(SAID), user=ann)
    desk.record("1", said("Do you sell otters?"), user="bob")
    for call, session in (
        (("memory_append", {"label": "notes", "text": SAID}), "1"),
        (("artifact_create", {"name": "ann.md", "text": SAID}), "never-recorded"),
        (("propose", {"text": SAID}), ""),
    ):
        assert not desk.use(*call, session=session, user=ann).startswith("Error")
    desk.use("memory_append", {"label": "notes", "text": "Otters sell."}, session="1", user="bob")
    run("forget", "--user", ann, "-p", "shop", "--yes")
    for path in filter(Path.is_file, Path(places.state()).rglob("*")):
        assert not any(word in path.read_bytes() for word in (b"walrus", ann.encode())), path
    assert "parcel" not in history("shop") + str(data("list", "--all")) + desk.use("files", {})
    assert ask("blocks")[0]["value"] == "Otters sell."
    assert "otters" in history("shop", "sell")
    assert "essay" in history("blog", "narwhal")
    run("forget", "--user", ann, "--yes")
    assert "essay" not in history("blog", "narwhal")
    assert "No run" in run("forget", "--user", ann, "--yes", check=False).stderr


@pytest.mark.slow
def test_a_limited_token_is_refused_every_operation_on_another_project(serve):
    served, token = serve(), limited("shop")
    for name, operation in api.operations().items():
        if name not in ("tools", "record", "traces"):
            assert served.send(f"/v1/{name}", {"project": "acme"}, token)[0] == 403, name
        assert operation.self_limiting == (name in ("tools", "record", "traces"))
    assert served.send("/metrics", scope=token)[0] == 403
    ask("add", text=RULE, project="acme")
    assert "limited to shop" in talk(over_http(served, "project=acme", token), ("recall", {}))[1][0]
    ask("add", text="Prices are in cents.", project="shop")
    assert "cents" in served.send("/v1/recall", {}, token)[1]["text"]
    both = limited("shop", "blog")
    assert served.send("/v1/recall", {}, both)[0] == 403
    assert served.send("/v1/recall", {"project": "blog"}, both)[0] == 200
    assert "(shop, blog)" in run("token", "list").stdout
    admin = run("token", "create", "boss", "--scope", "admin", "-p", "shop", check=False)
    assert "cannot be limited" in admin.stderr


def test_a_limited_token_records_only_in_its_projects(serve):
    served, token = serve(), limited("shop")
    for where in ({"project": "acme"}, {"cwd": "/srv/acme"}, {"remote": "https://git.example/a/b"}):
        runs = [{"session_id": "1", "messages": said(SAID), **where}]
        assert served.send("/v1/record", {"runs": runs}, token)[0] == 403
    assert served.send("/v1/traces", {"resourceSpans": [spans("acme", SAID)]}, token)[0] == 403
    assert "parcel" not in history("acme")
    served.send("/v1/record", {"runs": [{"session_id": "1", "messages": said(SAID)}]}, token)
    served.send("/v1/traces", {"resourceSpans": [spans("shop", "A walrus span")]}, token)
    assert all(word in history("shop") for word in ("parcel", "span"))


@pytest.mark.slow
def test_a_limited_token_cannot_reach_another_project_by_ids_or_folders(serve):
    served, token = serve(), limited("shop")
    rules = [ask("add", text=RULE, project=project)["id"] for project in ("acme", "")]
    ask("set_block", label="news", read_only=False)
    Client("acme").record("1", said(SAID), outcome=True)
    ask("learn")
    cites = {"role": "assistant", "content": f"I relied on [{rules[0]}]."}
    runs = [
        {"session_id": "1", "messages": [*said("A planted walrus"), cites], "outcome": False},
        {"session_id": "2", "project": "shop", "cwd": "/srv/lab", "outcome": False},
    ]
    assert served.send("/v1/record", {"runs": runs}, token)[0] == 200
    served.send("/v1/traces", {"resourceSpans": [spans("shop", "A planted walrus span")]}, token)
    ask("learn")
    Client("/srv/lab").record("2", said("A walrus in the lab"))
    assert "planted" not in history("acme")
    assert "in the lab" in history("/srv/lab")
    assert rules[0] not in history("shop", "relied")
    Client("acme").record("3", said(SAID))
    verdict = {"verdicts": [{"id": "3", "outcome": 0}]}
    assert served.send("/v1/outcomes", verdict, token)[1]["unknown"] == ["3"]
    votes = [served.send("/v1/feedback", {"id": id, "verdict": "harmful"}, token) for id in rules]
    assert [status for status, _ in votes] == [400, 403]
    assert served.send("/v1/memory_append", {"label": "news", "text": "Hi."}, token)[0] == 403


@pytest.mark.slow
def test_a_run_that_one_token_may_not_send_waits_for_another_and_holds_up_nothing(serve):
    served = serve()
    wrong, right = (
        Client(p, url=served.url, token=t) for t in [limited("shop")] for p in ("acme", "shop")
    )
    wrong.record("1", chat(1))
    right.record("2", said(SAID))
    eventually(lambda: not right.flush(1) and "parcel" in history("shop"))
    assert Client("acme", url=served.url, token=limited("acme")).flush(60)
    assert "ticket" in history("acme", "Migrate")


@pytest.mark.parametrize("together", [True, False])
def test_conversations_of_two_services_with_one_id_stay_apart(do, together):
    both = [spans("acme", SAID), spans("shop", "Do you sell a walrus?", trace="ef")]
    for batch in [both] if together else [both[:1], both[1:]]:
        do("traces", spans=batch)
    assert do("learn").sessions == 2
    found = do("conversation_search", query="walrus", project="shop", session="1")
    assert ("sell" in found, "parcel" in found) == (True, False)


@pytest.mark.slow
def test_a_token_from_before_there_were_limits_holds_for_every_project(serve):
    served = serve()
    old = {sha256(b"old").hexdigest(): {"name": "old", "scope": "read", "created": 1.0}}
    Path(places.state("tokens.json")).write_text(json.dumps(old))
    assert served.send("/v1/recall", {"project": "acme"}, "old")[0] == 200
    assert served.send("/metrics", scope="old")[0] == 200
