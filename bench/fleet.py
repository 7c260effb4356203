"""How much one daemon takes in and answers over HTTP, on loopback.

Run:  python bench/fleet.py [RUNS]

A made-up run has 30 tool calls, each with 1 KB of Python source as its output, and 3 of them fail.
The CPU time is the daemon's and its workers', so it holds on a busy machine too.
"""

import argparse
import json
import random
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from pathlib import Path
from statistics import quantiles

from google.protobuf.json_format import ParseDict
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from rig import Daemon, home

from sleeptime.client import wire

CALLS, BULLETS, CONNECTIONS = 30, 1000, 4
SOURCE = Path(argparse.__file__).read_text()
WORDS = sorted(set(re.findall(r"[a-z]{5,}", SOURCE)))
chance = random.Random(0)


def steps():
    for step in range(CALLS):
        word, start = chance.choice(WORDS[:20]), chance.randrange(len(SOURCE) - 1000)
        failed = step % 10 == 3
        output = f"Error: {word} must be a list" if failed else SOURCE[start : start + 1000]
        yield f"call_{chance.getrandbits(96):x}", json.dumps({word: step}), output, failed


def as_runs(each_step):
    """The requests for one run: whole, or at each step with the history so far."""
    run = {"session_id": f"{chance.getrandbits(64):x}", "project": "fleet", "messages": []}
    for step, (id, arguments, output, _) in enumerate(steps(), 1):
        call = {"id": id, "function": {"name": "look", "arguments": arguments}}
        run["messages"] += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": id, "content": output},
        ]
        if each_step or step == CALLS:
            yield "/v1/record", json.dumps({"runs": [run]}).encode(), "application/json"


def as_spans():
    trace, spans = f"{chance.getrandbits(128):032x}", []
    for id, arguments, output, failed in steps():
        fields = {"name": "look", "call.id": id, "call.arguments": arguments, "call.result": output}
        pairs = [
            {"key": f"gen_ai.tool.{k}", "value": {"stringValue": v}} for k, v in fields.items()
        ]
        spans.append({"traceId": trace, "attributes": pairs, "status": {"code": 1 + failed}})
    export = {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}
    body = ParseDict(export, ExportTraceServiceRequest()).SerializeToString()
    yield "/v1/traces", body, "application/x-protobuf"


class Served(Daemon):
    def connect(self):
        self.address = re.search(r"url=http://(\S+)", self.log.read_text())[1]
        self.token = wire.call("create_token", {"name": "bench", "scope": "write"})["token"]

    def send(self, requests):
        """Send requests over one connection, and return how long each took."""
        link, times = HTTPConnection(self.address), []
        for path, body, kind in requests:
            began = time.perf_counter()
            headers = {"Authorization": f"Bearer {self.token}", "Content-Type": kind}
            link.request("POST", path, body, headers)
            response = link.getresponse()
            answer = response.read()
            assert response.status == 200, answer
            times.append(time.perf_counter() - began)
        return times

    def flood(self, requests):
        with ThreadPoolExecutor(CONNECTIONS) as threads:
            list(threads.map(self.send, [requests[n::CONNECTIONS] for n in range(CONNECTIONS)]))

    def store(self, requests):
        self.flood(requests)
        while wire.call("gauges", {})["spooled"]:
            time.sleep(0.1)

    def measure(self, label, count, work, *arguments):
        cpu, began = self.cpu(), time.perf_counter()
        work(*arguments)
        rate, cost = count / (time.perf_counter() - began), (self.cpu() - cpu) / count
        print(f"{label:<42}{rate:>8,.0f} a second {cost * 1000:>7.2f} ms of CPU each")


def latency(label, times):
    cuts = quantiles(times, n=20)
    print(f"{label:<42}{cuts[9] * 1000:>8.1f} ms median {cuts[18] * 1000:>6.1f} ms at p95")


def bench(daemon, runs):
    texts = [" ".join(chance.sample(WORDS, 15)) for _ in range(BULLETS)]
    wire.call("import", {"text": "".join(f"- {text}\n" for text in texts), "project": "fleet"})
    assert wire.call("status", {})["bullets"] == BULLETS
    asked = [{"query": " ".join(text.split()[:8]), "project": "fleet"} for text in texts]
    assert wire.call("recall", asked[0])["bullets"]
    recalls = [("/v1/recall", json.dumps(each).encode(), "application/json") for each in asked]
    daemon.measure(f"recalls, {BULLETS:,} bullets", len(recalls) * 2, daemon.flood, recalls * 2)
    latency("one recall, daemon at rest", daemon.send(recalls[:300]))

    total = 0
    for label, count, make in (
        ("tool calls stored, as OTLP protobuf", runs, as_spans),
        ("tool calls stored, as whole runs", runs, lambda: as_runs(each_step=False)),
        ("tool calls stored, history at each step", runs // 10, lambda: as_runs(each_step=True)),
    ):
        requests = [request for _ in range(count) for request in make()]
        daemon.measure(label, count * CALLS, daemon.store, requests)
        total += count * CALLS
    daemon.measure("tool calls reflected on and curated", total, wire.call, "learn", {})
    assert wire.call("status", {})["tool_calls"] == total

    spans = [request for _ in range(runs) for request in as_spans()]
    (flood := threading.Thread(target=daemon.store, args=(spans,))).start()
    latency(
        "one recall, during a flood of spans", daemon.send(r for r in recalls if flood.is_alive())
    )
    flood.join()


if __name__ == "__main__":
    with home(listen=0, rate_limit=1_000_000), Served() as daemon:
        daemon.connect()
        bench(daemon, int(sys.argv[1]) if sys.argv[1:] else 400)
