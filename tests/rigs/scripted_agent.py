"""Runs a real coding agent against a scripted model, and prints the model's requests as JSON.

    python scripted_agent.py AGENT PROMPT [COMMAND...]

The model has the agent run each shell command in turn, then ends its turn. It lives in this
process so that both can be put in a network namespace that has only the loopback interface.
AGENT_OPTIONS adds to the agent's command line.
"""

import fcntl
import json
import os
import socket
import struct
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false

[model_providers.scripted]
name = "scripted"
base_url = "http://127.0.0.1:1/v1"
wire_api = "responses"
env_key = "SCRIPTED_KEY"

[analytics]
enabled = false

[feedback]
enabled = false

[features]
plugins = false
apps = false
daemon_auto_start = false
"""
GEMINI_SETTINGS = {
    "security": {"auth": {"selectedType": "gemini-api-key"}},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
DELEGATE = "delegate: "
"""Before a command, has Claude Code start a subagent with the rest as its task."""


def silence(home):
    """Give Codex and Gemini CLI the settings that switch off their other traffic."""
    for folder in (".codex", ".gemini"):
        (home / folder).mkdir()
    (home / ".codex/config.toml").write_text(CODEX_CONFIG)
    (home / ".gemini/settings.json").write_text(json.dumps(GEMINI_SETTINGS, indent=2))


def launch(agent, prompt, url):
    """An agent's command line and variables."""
    if agent == "claude":
        return ["claude", "-p", prompt, "--allowedTools", "Bash,Agent"], {
            "ANTHROPIC_BASE_URL": url,
            "ANTHROPIC_API_KEY": "dummy",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }
    if agent == "codex":
        model = f'model_providers.scripted.base_url="{url}/v1"'
        command = ["codex", "exec", "-c", model, "--sandbox", "danger-full-access", prompt]
        return command, {"SCRIPTED_KEY": "dummy"}
    return ["gemini", "--model", "gemini-2.5-flash", "--yolo", "-p", prompt], {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def claude(command):
    if command:
        name, given = "Bash", {"command": command}
        if command.startswith(DELEGATE):
            task = command.removeprefix(DELEGATE)
            name, given = "Agent", {"description": task, "prompt": task, "subagent_type": "Explore"}
        block = {"type": "tool_use", "id": f"toolu_{uuid.uuid4().hex}", "name": name, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(given)}
    else:
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": "Done."}
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{uuid.uuid4().hex}", "role": "assistant", "content": [], "usage": usage}
    stop = {"stop_reason": "tool_use" if command else "end_turn"}
    return [
        {"type": "message_start", "message": message | {"type": "message", "model": "scripted"}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]


def codex(command):
    id = uuid.uuid4().hex
    if command:
        program = f"text(await tools.exec_command({json.dumps({'cmd': command})}))"
        item = {"type": "custom_tool_call", "name": "exec", "call_id": id, "input": program}
    else:
        content = [{"type": "output_text", "text": "Done."}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{id}", "content": content}
    return [
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id}},
    ]


def gemini(command):
    call = {"functionCall": {"name": "run_shell_command", "args": {"command": command}}}
    content = {"role": "model", "parts": [call if command else {"text": "Done."}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


REPLIES = {
    "claude": (claude, '"type": "tool_result"'),
    "codex": (codex, '"type": "custom_tool_call_output"'),
    "gemini": (gemini, '"functionResponse": {'),
}
"""Each API's reply that runs a command, and what marks a command's result in a request."""


def main(agent, prompt, *commands):
    reply, result = REPLIES[agent]
    requests = []

    class Model(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            requests.append(request := json.dumps(body, ensure_ascii=False))
            # Agents also send side requests, so the step is read from the request, not counted.
            left = commands[request.count(result) :] if prompt in request else ()
            self.send_response(200)
            self.send_header("Content-Type", "text/event-stream")
            self.end_headers()
            for event in reply(left[0] if left else None):
                name = f"event: {event['type']}\n" if "type" in event else ""
                self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())

        def log_message(self, *_):
            pass

    raise_loopback()
    server = ThreadingHTTPServer(("127.0.0.1", 0), Model)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    command, variables = launch(agent, prompt, f"http://127.0.0.1:{server.server_port}")
    subprocess.run(
        command + os.environ.get("AGENT_OPTIONS", "").split(),
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        stdout=sys.stderr,
        timeout=240,
        check=True,
    )
    print(json.dumps(requests))


def raise_loopback():
    """In a new network namespace the interface starts down."""
    if sys.platform != "linux":
        return
    get_flags, set_flags, up, layout = 0x8913, 0x8914, 1, "16sH22x"
    with socket.socket() as link:
        _, flags = struct.unpack(
            layout, fcntl.ioctl(link, get_flags, struct.pack(layout, b"lo", 0))
        )
        if not flags & up:
            fcntl.ioctl(link, set_flags, struct.pack(layout, b"lo", flags | up))


if __name__ == "__main__":
    main(*sys.argv[1:])
