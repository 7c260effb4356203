"""The compiled context, and the request that the client makes of it."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from product import ask, data, run

from sleeptime.client import Client
from sleeptime.client.request import trimmed
from sleeptime.playbook.block import Block
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.context import File, Room, Window, compiled
from sleeptime.playbook.recall import Index
from sleeptime.playbook.render import MEMORY_END, MEMORY_HEADER, render, split_delivery, tokens

WORDS = st.sampled_from(["word ", "12 ", "\n", "😀", "[block: x]", MEMORY_END, MEMORY_HEADER])
TEXT = st.lists(WORDS | st.text(max_size=5), max_size=40).map("".join)
TEXTS = st.lists(TEXT, max_size=5)


def blocks_of(values):
    return [Block(f"bl-{n}", "p", f"b{n}", value, value[:9]) for n, value in enumerate(values)]


@settings(max_examples=200)
@given(st.integers(0, 1500), TEXTS, TEXTS, TEXTS, TEXTS)
def test_the_context_never_exceeds_its_budget(budget, values, files, lessons, tools):
    bullets = [
        Bullet(f"st-{n:05}", "p", "tips", f"Do {text}", Status.ACTIVE, Author.USER)
        for n, text in enumerate(lessons)
    ]
    index = Index(bullets, {}, lambda: None)
    windows = [Window(File(f"f{n}", 9), 1, text.split("\n")) for n, text in enumerate(files)]
    given = (
        budget,
        "",
        [{"description": text} for text in tools],
        "Project: p.",
        blocks_of(values),
        windows,
        [File(text, 1) for text in files],
        lambda room: render(index.essentials(room)),
    )
    context = compiled(*given)
    schemas = json.dumps(context.tools, ensure_ascii=False, separators=(",", ":"))
    assert tokens(context.text) + tokens(schemas) * bool(context.tools) <= context.tokens <= budget
    assert compiled(*given) == context
    for part in context.parts[3:]:
        assert split_delivery(part.text)[1] == ""
    for block in given[4]:
        assert (f"block {block.label}" in context.left_out) != (
            f"[block: {block.label} | {len(block.value)} of" in context.text
        )


@given(st.integers(0, 1500), TEXTS)
def test_blocks_never_exceed_an_agents_cap_on_characters(cap, values):
    assert len(Room(10_000, cap).blocks(blocks_of(values)).encode("utf-16-le")) // 2 <= cap


@pytest.mark.slow
def test_the_bytes_stay_the_same_while_nothing_changes(daemon, home):
    (home / "guide.md").write_text("Refunds take a week.")
    for command in (
        ("block", "set", "notes", "We use Postgres."),
        ("add", "Prices are in cents."),
        ("file", "attach", "guide.md"),
        ("file", "create", "plan.md", "Step one."),
        ("file", "open", "guide.md"),
    ):
        run(*command, "-p", "shop", cwd=home)
    first = data("context", "-p", "shop")
    assert [part["name"] for part in first["parts"] if part["tokens"]] == [
        "system", "tools", "metadata", "blocks", "files", "playbook",
    ]  # fmt: skip
    daemon()
    (home / "guide.md").touch()
    ask("library", project="shop")
    ask("open", name="guide.md", project="shop")
    ask("set_block", label="notes", value="Another project's.", project="blog")
    assert ask("context", project="shop") == first
    ask("memory_append", label="notes", text="CI is slow.", project="shop")
    assert ask("context", project="shop")["parts"][:3] == first["parts"][:3]
    assert "total" in run("context", "-p", "shop").stderr
    small = run("context", "--budget", 3, "--system", "You are a careful agent.", check=False)
    assert "Raise the budget" in small.stderr


def step(form, ids, size):
    """A reply that calls some tools, and their results, in one of the providers' forms."""
    text = "word " * size
    if form == "chat":
        results = [{"role": "tool", "tool_call_id": id, "content": text} for id in ids]
        return [{"role": "assistant", "tool_calls": [{"id": id} for id in ids]}, *results]
    if form == "responses":
        outputs = [{"type": "function_call_output", "call_id": id, "output": text} for id in ids]
        return [*({"type": "function_call", "call_id": id} for id in ids), *outputs]
    results = [{"type": "tool_result", "tool_use_id": id, "content": text} for id in ids]
    calls = [{"type": "tool_use", "id": id} for id in ids]
    return [{"role": "assistant", "content": calls}, {"role": "user", "content": results}]


@settings(max_examples=200)
@given(
    st.sampled_from(["chat", "responses", "anthropic"]),
    st.lists(st.tuples(st.integers(0, 3), st.integers(0, 20)), max_size=12),
    st.integers(330, 1200),
)
def test_trimming_never_parts_a_call_from_its_result(form, turns, room):
    buffer = [{"role": "user", "content": "The task."}]
    for number, (calls, size) in enumerate(turns):
        ids = [f"<{number}.{each}>" for each in range(calls)]
        buffer += step(form, ids, size) if ids else [{"role": "user", "content": f"Ask {number}"}]
    kept = trimmed(buffer, room, tokens)
    text, asks = (
        json.dumps(kept),
        [m for m in buffer if str(m.get("content"))[:3] in ("The", "Ask")],
    )
    assert sum(map(tokens, kept)) <= room
    assert kept[0] in asks
    assert asks[-1] in kept
    assert kept[-1] == buffer[-1]
    assert all(text.count(f"<{n}.{each}>") in (0, 2) for n in range(12) for each in range(3))
    assert kept == buffer or sum(map(tokens, buffer)) > room


def test_the_client_assembles_a_request_with_or_without_a_daemon(daemon):
    client = Client("shop", timeout=60)
    buffer = [{"role": "system", "content": "Be brief."}]
    for number in range(300):
        buffer += [{"role": "user", "content": f"Ask {number}"}, *step("chat", [str(number)], 20)]
    assert client.request(buffer[:4]) == {"messages": buffer[:4]}
    daemon()
    ask("set_block", label="notes", value="We use Postgres.", project="shop")
    request = client.request(buffer, budget=10_000)
    assert sum(map(tokens, [*request["messages"], request["tools"]])) <= 10_000
    own, kernel, *rest = request["messages"]
    assert own == buffer[0]
    assert "We use Postgres." in kernel["content"]
    assert rest == buffer[-len(rest) :]
    assert request["tools"] == client.tools() == data("tools")
    with pytest.raises(ValueError, match="short of"):
        client.request([{"role": "user", "content": "word " * 900}], budget=500)
