"""A scripted model behind the real Claude Code, Codex or Gemini CLI. See also model_server.py."""

import json
import uuid
from dataclasses import dataclass

import scripted_agent
from model_server import Failure, ModelServer

USAGE = (700, 50)


@dataclass(frozen=True)
class Tool:
    """A reply that asks for a tool: the events of the agent's API."""

    events: list


class AgentServer(ModelServer):
    """Speaks an agent's API. The script gets each request in OpenAI's chat form."""

    def __init__(self, agent):
        super().__init__()
        self.agent, self.root = agent, self.url.removesuffix("/v1")

    def answer(self, request):
        request.body["messages"] = list(_messages(request.body))
        self.requests.append(request)
        reply = self.script(request)
        if isinstance(reply, Failure):
            error = {"message": reply.message, "type": reply.kind, "code": reply.status}
            return reply.status, {"type": "error", "error": error}
        if isinstance(reply, Tool):
            return 200, reply.events
        events = scripted_agent.REPLIES[self.agent][0](None)
        text = reply if isinstance(reply, str) else json.dumps(reply)
        events = json.loads(json.dumps(events).replace('"Done."', json.dumps(text)))
        sent, received = USAGE
        usage = {"input_tokens": sent, "output_tokens": received, "total_tokens": sent + received}
        if self.agent == "claude":
            events[0]["message"]["usage"] = events[-2]["usage"] = usage
        elif self.agent == "codex":
            events[-1]["response"]["usage"] = usage
        else:
            names = ("promptTokenCount", "candidatesTokenCount", "totalTokenCount")
            events[0]["usageMetadata"] = dict(zip(names, usage.values(), strict=True))
        return 200, events


def codex_call(kind, name, **fields):
    """Codex's reply that calls any tool."""
    events = scripted_agent.codex(None)
    events[1]["item"] = {"type": kind, "name": name, "call_id": uuid.uuid4().hex, **fields}
    return Tool(events)


def _messages(body):
    for key in ("system", "instructions", "systemInstruction"):
        yield {"role": "system", "content": _text(body.get(key, ""))}
    for message in body.get("messages") or body.get("input") or body["contents"]:
        role = message.get("role", "tool").replace("developer", "system")
        yield {"role": role, "content": _text(message)}


def _text(value):
    if isinstance(value, list):
        return "\n".join(map(_text, value))
    if isinstance(value, dict):
        inner = value.get("text") or value.get("content") or value.get("parts")
        return _text(inner) if inner else json.dumps(value)
    return value
