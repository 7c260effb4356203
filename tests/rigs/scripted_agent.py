"""Runs a real coding agent against a scripted model, and prints the model's requests as JSON.

    python scripted_agent.py AGENT PROMPT [COMMAND...]

The model has the agent run each shell command in turn, then ends its turn. It lives in this
process so that both can be put in a network namespace that has only the loopback interface.
AGENT_OPTIONS adds to the agent's command line. With AGENT_READY, the agent runs on a terminal,
and the prompt is typed once that text is on the screen. AGENT_SHOWS must then appear on it.
"""

import fcntl
import json
import os
import pty
import select
import signal
import socket
import struct
import subprocess
import sys
import termios
import threading
import time
import uuid
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pyte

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
RAW = "raw: "
"""Before a command, makes it Codex's script, or for the others a tool's name and its JSON input."""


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
    if agent == "copilot":
        return ["copilot", "--allow-all", "-p", prompt], {
            "COPILOT_OFFLINE": "true",
            "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
            "COPILOT_MODEL": "scripted",
        }
    if agent.startswith("opencode"):
        provider = {
            "npm": "@ai-sdk/openai-compatible",
            "options": {"baseURL": f"{url}/v1", "apiKey": "dummy"},
            "models": {"scripted": {}},
        }
        settings = {"provider": {"scripted": provider}, "model": "scripted/scripted"}
        # OpenCode 2 would otherwise leave a server running.
        return [agent, "run", *["--standalone"] * (agent == "opencode2"), prompt], {
            "OPENCODE_CONFIG_CONTENT": json.dumps(settings),
            "OPENCODE_DISABLE_AUTOUPDATE": "true",
            "OPENCODE_DISABLE_MODELS_FETCH": "true",
            "npm_config_offline": "true",  # or version 1 waits for a package that plugins may use
        }
    return ["gemini", "--model", "gemini-2.5-flash", "--yolo", "-p", prompt], {
        "GEMINI_API_KEY": "dummy",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_CLI_TRUST_WORKSPACE": "true",
    }


def tool_call(command, shell):
    """A tool's name and input."""
    if command.startswith(RAW):
        name, _, given = command.removeprefix(RAW).partition(" ")
        return name, json.loads(given)
    return shell, {"command": command, "description": "Run it"}


def claude(command):
    if command:
        name, given = tool_call(command, "Bash")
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
        program = command.removeprefix(RAW) if command.startswith(RAW) else program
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
    name, given = tool_call(command or "", "run_shell_command")
    call = {"functionCall": {"name": name, "args": given}}
    content = {"role": "model", "parts": [call if command else {"text": "Done."}]}
    return [{"candidates": [{"content": content, "finishReason": "STOP"}]}]


def completions(command, shell="bash"):
    name, given = tool_call(command or "", shell)
    function = {"name": name, "arguments": json.dumps(given)}
    call = {"index": 0, "id": f"call_{uuid.uuid4().hex}", "type": "function", "function": function}
    delta = {"role": "assistant"} | ({"tool_calls": [call]} if command else {"content": "Done."})
    chunk = {"id": uuid.uuid4().hex, "object": "chat.completion.chunk", "model": "scripted"}
    stop = {"index": 0, "delta": {}, "finish_reason": "tool_calls" if command else "stop"}
    return [chunk | {"choices": [{"index": 0, "delta": delta}]}, chunk | {"choices": [stop]}]


REPLIES = {
    "copilot": (completions, '"role": "tool"'),
    "opencode": (completions, '"role": "tool"'),
    "opencode2": (partial(completions, shell="shell"), '"role": "tool"'),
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
    command += os.environ.get("AGENT_OPTIONS", "").split()
    if ready := os.environ.get("AGENT_READY"):
        command = [word for word in command if word not in ("-p", "run", "exec", prompt)]
        type_in(command, os.environ | variables, ready, prompt)
    else:
        streams = {"stdin": subprocess.DEVNULL, "stdout": sys.stderr}
        subprocess.run(command, env=os.environ | variables, timeout=240, check=True, **streams)
    print(json.dumps(requests))


class Screen(pyte.Screen):
    """A terminal without colours, which answers no queries."""

    def select_graphic_rendition(self, *_, **__):
        pass

    report_device_status = report_device_attributes = select_graphic_rendition


def type_in(command, variables, ready, prompt):
    """Type a prompt at an agent's terminal, and close it once the model's last reply is shown."""
    terminal, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (40, 120))
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    variables |= {"TERM": "xterm-256color"}
    agent = subprocess.Popen(command, env=variables, start_new_session=True, **streams)

    # Agents redraw only the cells that change, so a word need not be whole in their output.
    screen, shown = Screen(120, 40), set()
    stream = pyte.ByteStream(screen)

    def watch(text, seconds):
        """Wait until a text has been on the screen. With no text, keep reading for so long."""
        deadline = time.monotonic() + seconds
        while not (text and any(text in line for line in shown)):
            if time.monotonic() > deadline:
                assert not text, "\n".join(screen.display)
                return
            if select.select([terminal], [], [], 0.1)[0]:
                stream.feed(os.read(terminal, 1 << 16))
                shown.update(screen.display)

    try:
        watch(ready, 120)
        for keys in (prompt, "\r"):
            watch("", 2)  # or the keys count as a paste
            os.write(terminal, keys.encode())
        watch("Done", 120)
        watch(os.environ.get("AGENT_SHOWS", "Done"), 30)
        watch("", 2)  # for the agent to write its log
    finally:
        os.killpg(agent.pid, signal.SIGKILL)
        agent.wait()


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
