"""A rule in a turn that the user took back is no rule."""

import pytest
from adapter_samples import claude_row, codex_row, ident, write

KEPT, UNDONE = "Never commit to the release branch.", "Always use tabs in this repo."


def claude():
    def prompt(number, text, parent):
        return claude_row("s", number, "user", text, parentUuid=parent)

    reply = claude_row("s", 2, "assistant", "Noted.", parentUuid=ident("s", 1))
    before = [prompt(1, KEPT, None), reply, prompt(3, UNDONE, reply["uuid"])]
    return before, prompt(4, "Fix the build", reply["uuid"])


def codex():
    said = [codex_row("event_msg", type="user_message", message=text) for text in (KEPT, UNDONE)]
    header = codex_row("session_meta", id="s", cwd="/app", source="cli")
    return [header, *said], codex_row("event_msg", type="thread_rolled_back", num_turns=1)


def gemini():
    said = [{"id": text, "type": "user", "content": text} for text in (KEPT, UNDONE)]
    return [{"sessionId": "s", "projectHash": "ab"}, *said], {"$rewindTo": UNDONE}


@pytest.mark.parametrize("agent", [claude, codex, gemini])
@pytest.mark.parametrize("learned_first", [False, True])
def test_a_rewound_rule_is_withdrawn_and_an_earlier_one_stays(agent, learned_first, do, tmp_path):
    write(tmp_path / "logs.json", [[{"sessionId": "s", "message": m} for m in (KEPT, UNDONE)]])
    log, (before, rewind) = tmp_path / "chats" / "s.jsonl", agent()
    if learned_first:
        do("learn", paths=[str(write(log, before))])
        assert {bullet.content for bullet in do("list")} == {KEPT, UNDONE}
    do("learn", paths=[str(write(log, [*before, rewind]))])
    assert [bullet.content for bullet in do("list")] == [KEPT]
