"""One made-up session, told in every format.

Our playbook is delivered, the user asks, `make test` fails, `make check` works, the agent replies.
"""

import json
import uuid
from pathlib import Path

from sleeptime.adapters.tailer.reader import read_all
from sleeptime.playbook.render import END, HEADER

PLAYBOOK = f"{HEADER}\n## Strategies\n[st-00012] Try the quiet way.\n{END}"
PROMPT, ERROR, OUTPUT, REPLY = "Run the tests, café", "No rule for test", "12 passed", "They pass."
STEPS = (("make test", ERROR, 2), ("make check", OUTPUT, 0))


def ident(*parts):
    return str(uuid.uuid5(uuid.NAMESPACE_URL, repr(parts)))


def write(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def load(*paths):
    """Sessions by id and events, as the store keeps them: news merged, known keys dropped."""
    sessions, events = {}, {}
    for path in paths:
        for reading in read_all(Path(path)):
            assert "broke" not in reading.position.problem
            for session in reading.sessions:
                fields = sessions.setdefault(session.id, {})
                for name in session.__struct_fields__:
                    value = getattr(session, name)
                    if value or name not in fields or (name == "outcome" and value is not None):
                        fields[name] = value
            for event in reading.events:
                events.setdefault(event.key, event)
    return sessions, list(events.values())


def brief(events):
    return [(str(event.ending or event.kind), event.text) for event in events]


def claude_row(session, number, kind, content, **more):
    row = {"type": kind, "sessionId": session, "uuid": ident(session, number), "cwd": "/app"}
    return row | {"message": {"role": kind, "content": content}} | more


def claude(session):
    context = {"type": "hook_additional_context", "content": [PLAYBOOK]}
    rows = [
        {"type": "permission-mode"},
        claude_row(session, 0, "attachment", None, attachment=context),
        claude_row(session, 1, "user", PROMPT),
    ]
    for n, (command, text, code) in enumerate(STEPS):
        call = {"type": "tool_use", "id": f"t{n}", "name": "Bash", "input": {"command": command}}
        text = (
            f"Exit code {code}\n{text}" if code else f"{text}<system-reminder>x</system-reminder>"
        )
        result = {
            "type": "tool_result",
            "tool_use_id": f"t{n}",
            "content": text,
            "is_error": code > 0,
        }
        rows.append(claude_row(session, (n, 0), "assistant", [call]))
        rows.append(claude_row(session, (n, 1), "user", [result]))
    return [*rows, claude_row(session, 2, "assistant", [{"type": "text", "text": REPLY}])]


def codex_row(envelope, **payload):
    return {"timestamp": "2026-03-01T10:00:00Z", "type": envelope, "payload": payload}


def codex(session):
    rows = [
        codex_row("session_meta", id=session, cwd="/app", source="cli"),
        codex_row("turn_context", turn_id=ident(session, "turn")),
        codex_row("response_item", type="message", role="developer", content=[{"text": PLAYBOOK}]),
        codex_row("response_item", type="message", role="user", content=[{"text": PROMPT}]),
        codex_row("event_msg", type="user_message", message=PROMPT),
    ]
    for command, text, code in STEPS:
        arguments = json.dumps({"command": ["bash", "-lc", command]})
        output = f"Chunk ID: 1\nProcess exited with code {code}\nOutput:\n{text}"
        rows += [
            codex_row(
                "response_item",
                type="function_call",
                call_id="call_0",
                name="shell",
                arguments=arguments,
            ),
            codex_row(
                "response_item", type="function_call_output", call_id="call_0", output=output
            ),
        ]
    return [
        *rows,
        codex_row("event_msg", type="agent_message", message=REPLY),
        codex_row("response_item", type="message", role="assistant", content=[{"text": REPLY}]),
    ]


def copilot_rows(session, *events):
    return [
        {"type": kind, "data": data, "id": ident(session, n), "parentId": None}
        for n, (kind, data) in enumerate(events)
    ]


def copilot(session):
    context = {"hookType": "sessionStart", "output": {"additionalContext": PLAYBOOK}}
    events = [
        ("session.start", {"sessionId": session, "context": {"cwd": "/app"}}),
        ("hook.end", context),
        ("user.message", {"content": PROMPT}),
        ("system.message", {"role": "system", "content": "You are the GitHub Copilot CLI"}),
    ]
    for command, text, code in STEPS:
        call = {"toolCallId": "c", "toolName": "bash", "arguments": {"command": command}}
        result = {"content": f"{text}\n<shellId: 0 completed with exit code {code}>"}
        events += [
            ("tool.execution_start", call),
            ("tool.execution_complete", {"toolCallId": "c", "success": True, "result": result}),
        ]
    return copilot_rows(session, *events, ("assistant.message", {"content": REPLY}))


def messages():
    found = [{"role": "system", "content": PLAYBOOK}, {"role": "user", "content": PROMPT}]
    for command, text, code in STEPS:
        function = {"name": "bash", "arguments": json.dumps({"command": command})}
        output = json.dumps({"exit_code": code, "stdout": text})
        found += [
            {
                "role": "assistant",
                "content": None,
                "tool_calls": [{"id": "1", "function": function}],
            },
            {"role": "tool", "tool_call_id": "1", "content": output},
        ]
    return [*found, {"role": "assistant", "content": REPLY}]


def chat(session):
    return [message | {"session_id": session} for message in messages()]


def gemini(session):
    rows = [
        {"sessionId": session, "projectHash": "ab", "kind": "main"},
        {
            "id": "1",
            "type": "user",
            "content": [{"text": f"<hook_context>{PLAYBOOK}</hook_context>\n{PROMPT}"}],
        },
    ]
    for command, text, code in STEPS:
        call = {"id": "c", "name": "run_shell_command", "args": {"command": command}}
        output = f"Output: {text}\n" + f"Exit Code: {code}\n" * bool(code) + "Process Group PGID: 7"
        done = {
            "status": "success",
            "result": [{"functionResponse": {"response": {"output": output}}}],
        }
        message = {"id": command, "type": "gemini", "content": ""}
        rows += [
            message | {"toolCalls": [call | {"status": "executing"}]},
            message | {"toolCalls": [call | done]},
        ]
    return [
        *rows,
        {"$set": {"messages": [rows[1], {"id": "9", "type": "gemini", "content": REPLY}]}},
    ]


def pi(session):
    said = [{"role": "user", "content": f"{PLAYBOOK}\n{PROMPT}"}]
    for command, text, code in STEPS:
        call = {"type": "toolCall", "id": "c", "name": "bash", "arguments": {"command": command}}
        text += f"\n\nCommand exited with code {code}" * bool(code)
        said += [
            {"role": "assistant", "content": [{"type": "thinking", "thinking": "hm"}, call]},
            {"role": "toolResult", "toolCallId": "c", "content": text, "isError": code > 0},
        ]
    said.append({"role": "assistant", "content": REPLY})
    entries = [{"type": "message", "id": f"m{n}", "message": each} for n, each in enumerate(said)]
    return [{"type": "session", "id": session, "cwd": "/app"}, *entries]


def opencode(session):
    asked = [
        {"type": "text", "text": PLAYBOOK, "synthetic": True},
        {"type": "text", "text": PROMPT},
    ]
    parts = []
    for command, text, code in STEPS:
        state = {"status": "completed", "input": {"command": command}, "output": text}
        parts.append(
            {
                "type": "tool",
                "tool": "bash",
                "callID": "c",
                "state": state | {"metadata": {"exit": code}},
            }
        )
    parts.append({"type": "text", "text": REPLY})
    said = [
        {
            "info": {
                "id": f"msg_{n}",
                "role": role,
                "time": {"created": 10_000 + n, "completed": 10_009},
            },
            "parts": [part | {"id": f"prt_{n}{m}"} for m, part in enumerate(own)],
        }
        for n, (role, own) in enumerate([("user", asked), ("assistant", parts)])
    ]
    return [{"info": {"id": session, "directory": "/app"}, "messages": said}]


def atif(session):
    steps = [{"source": "system", "message": PLAYBOOK}, {"source": "user", "message": PROMPT}]
    for command, text, code in STEPS:
        call = {"tool_call_id": "c", "function_name": "bash", "arguments": {"command": command}}
        result = {
            "source_call_id": "c",
            "content": f"{text}\n[The command completed with exit code {code}.]",
        }
        steps.append(
            {"source": "agent", "tool_calls": [call], "observation": {"results": [result]}}
        )
    steps.append({"source": "agent", "message": REPLY})
    return [{"schema_version": "ATIF-v1.7", "session_id": session, "steps": steps}]


def otlp(trace, number, attributes, failed=False):
    span = {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "startTimeUnixNano": f"17700000{number:02}000000000",
        "status": {"code": 2 if failed else 0},
        "attributes": [
            {"key": key, "value": {"stringValue": value}} for key, value in attributes.items()
        ],
    }
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "shop"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": [span]}]}]}


def otel(session):
    def model(number, sent, answer):
        attributes = {
            "gen_ai.input.messages": json.dumps(sent),
            "gen_ai.output.messages": json.dumps([answer]),
        }
        return otlp(session, number, attributes)

    history = [
        {"role": "system", "parts": [{"type": "text", "content": PLAYBOOK}]},
        {"role": "user", "parts": [{"type": "text", "content": PROMPT}]},
    ]
    rows = []
    for n, (command, text, code) in enumerate(STEPS):
        call = {
            "type": "tool_call",
            "id": f"call_{n}",
            "name": "bash",
            "arguments": {"command": command},
        }
        asking = {"role": "assistant", "parts": [call]}
        tool = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": "bash",
            "gen_ai.tool.call.id": call["id"],
            "gen_ai.tool.call.arguments": json.dumps(call["arguments"]),
            "gen_ai.tool.call.result": text,
        }
        rows += [model(2 * n, history, asking), otlp(session, 2 * n + 1, tool, code > 0)]
        answer = {"type": "tool_call_response", "id": call["id"], "response": text}
        history += [asking, {"role": "tool", "parts": [answer]}]
    return [
        *rows,
        model(9, history, {"role": "assistant", "parts": [{"type": "text", "content": REPLY}]}),
    ]


SAMPLES = {
    each.__name__: each for each in (atif, chat, claude, codex, copilot, gemini, opencode, otel, pi)
}
STORY = [
    ("delivery", "st-00012"),
    ("user", PROMPT),
    ("call", "make test"),
    ("failed", ERROR),
    ("call", "make check"),
    ("ok", OUTPUT),
    ("agent", REPLY),
]
