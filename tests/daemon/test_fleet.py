"""One daemon for many hosts."""

import gzip
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest
from hosts import EXAMPLES, chat, listening, repository
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SpanExportResult
from product import ask, data, eventually, hook, mistake, run
from prometheus_client.parser import text_string_to_metric_families

from sleeptime.client import Client, places
from sleeptime.daemon.api import operations
from sleeptime.daemon.publish import managed_files
from sleeptime.daemon.web.network import perform_for_remote
from sleeptime.playbook.errors import UserError

SECRET = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7bC0eF3hJ6"
RUN = {"session_id": "s", "project": "shop", "messages": chat(1)}


def example(name, served):
    environment = os.environ | served.environment() | {"no_proxy": "*"}
    return subprocess.check_output([sys.executable, EXAMPLES / name], env=environment, text=True)


def export(span, **attributes):
    """An OTLP/JSON request of one span."""
    pairs = [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()]
    spans = [{"traceId": "ab" * 16, "spanId": f"{span:016x}", "attributes": pairs}]
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}], "newerField": 1}


def tool_span(span, result="fine"):
    names = ("gen_ai.tool.name", "gen_ai.tool.call.arguments", "gen_ai.tool.call.result")
    return export(span, **dict(zip(names, ("look", "{}", result), strict=True)))


def test_by_default_nothing_listens_and_no_server_library_is_loaded(daemon):
    process = daemon()
    files = {
        os.readlink(link) for link in Path(f"/proc/{process.pid}/fd").iterdir() if link.exists()
    }
    tcp = [line.split()[9] for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
    assert not files & {f"socket:[{inode}]" for inode in tcp}
    assert "pydantic" not in Path(f"/proc/{process.pid}/maps").read_text()


@pytest.mark.slow
def test_every_route_but_health_needs_a_token_of_its_scope(serve):
    served = serve()
    assert served.send("/health", scope=None) == (200, {"status": "ok"})
    for path in ("/metrics", "/openapi.json"):
        assert served.send(path, scope=None)[0] == 401
    for name, operation in operations().items():
        for token in (None, "sleeptime_guessed"):
            assert served.send(f"/v1/{name}", {}, token)[0] == 401
        if narrower := {"write": "read", "admin": "write"}.get(operation.access):
            assert served.send(f"/v1/{name}", {}, narrower)[0] == 403
    use = {"tool": "propose", "arguments": {"text": "Stock is low."}, "project": "shop"}
    assert served.send("/v1/use", use, "read")[0] == 403
    assert served.send("/v1/use", use, "write")[0] == 200
    assert served.send("/v1/status", {}, "admin")[1]["held"] == 1
    assert served.send("/v1/recall", {}, Origin="https://other.example")[0] == 403


@pytest.mark.slow
def test_a_token_is_kept_only_as_a_hash_and_revoked_at_once(home, serve):
    served = serve()
    token = run("token", "create", "ci").stdout.strip()
    assert served.send("/v1/recall", {}, token)[0] == 200
    assert [each["scope"] for each in data("token", "list") if each["name"] == "ci"] == ["read"]
    assert not any(token.encode() in p.read_bytes() for p in home.rglob("*") if p.is_file())
    assert "There is a token" in run("token", "create", "ci", check=False).stderr
    run("token", "revoke", "ci")
    assert served.send("/v1/recall", {}, token)[0] == 401


@pytest.mark.slow
def test_bad_and_oversized_bodies_are_refused_with_the_cause(serve):
    served = serve(max_body_mb=1)
    large = b" " * (2 << 20)
    for body, headers, status, cause in [
        (b"{", {}, 400, "JSON"),
        (b"[1]", {}, 400, "JSON object"),
        (b"[" * 100_000, {}, 400, "JSON"),
        ({"runs": [RUN | {"outcome": 85}]}, {}, 400, "runs[0].outcome"),
        (b"", {"Content_Length": len(large)}, 413, "max_body_mb"),
        (iter([large[: (1 << 20) + 1]]), {}, 413, "max_body_mb"),
        (gzip.compress(large), {"Content_Encoding": "gzip"}, 413, "max_body_mb"),
        (b"{}", {"Content_Encoding": "gzip"}, 400, "gzip"),
        (b"{}", {"Content_Encoding": "br"}, 415, "gzip"),
    ]:
        answer = served.send("/v1/record", body, **headers)
        assert (answer[0], cause in answer[1]["message"]) == (status, True), answer
    assert served.send("/v1/traces", {"data": [{"spans": []}]})[0] == 400
    status, answer = served.send("/v1/traces", b"\xff", Content_Type="application/x-protobuf")
    assert (status, b"not an OTLP" in answer) == (400, True)


@pytest.mark.slow
def test_one_token_s_flood_is_refused_and_leaves_the_others_alone(serve):
    served = serve(rate_limit=2)
    eventually(lambda: served.send("/v1/recall", {})[0] == 429)
    assert served.send("/v1/recall", {}, "read")[0] == 200
    eventually(lambda: served.send("/v1/recall", {})[0] == 200)


@pytest.mark.slow
def test_the_description_and_the_metrics_follow_the_operations(serve):
    served = serve()
    assert "No lessons yet" in example("http_api.py", served)
    _, described = served.send("/openapi.json", scope="read")
    assert described["paths"].keys() == {f"/v1/{name}" for name in operations()}
    assert "query" in described["components"]["schemas"]["recall"]["properties"]
    eventually(lambda: ask("status")["sessions"])
    served.send("/made/up")
    families = text_string_to_metric_families(served.send("/metrics", scope="read")[1].decode())
    samples = {(s.name, *s.labels.values()): s.value for each in families for s in each.samples}
    assert samples["sleeptime_sessions",] == 1
    assert samples["sleeptime_request_seconds_count", "/v1/record", "200"] == 1
    assert samples["sleeptime_request_seconds_count", "other", "404"] == 1


@pytest.mark.slow
def test_spans_from_the_sdk_become_a_lesson_that_a_remote_client_recalls(serve):
    served = serve(idle_seconds=0)
    example("otel_traces.py", served)
    client = Client("example-desk", url=served.url, token=served.tokens["read"])
    assert "cents" in eventually(client.recall).text
    assert not Client("shop", url=served.url, token=served.tokens["read"]).recall()


@pytest.mark.slow
def test_a_batch_is_durable_once_acknowledged_and_resending_doubles_nothing(serve):
    served = serve()
    span = TracerProvider().get_tracer("test").start_span("execute_tool look")
    span.set_attributes({"gen_ai.tool.name": "look", "gen_ai.tool.call.arguments": "{}"})
    span.end()

    def send(scope):
        headers = {"Authorization": f"Bearer {served.tokens[scope]}"}
        url = f"{served.url}/v1/traces"
        return OTLPSpanExporter(url, headers=headers, compression=Compression.Gzip).export([span])

    assert send("read") is SpanExportResult.FAILURE
    for _ in range(2):
        assert send("write") is SpanExportResult.SUCCESS
        assert served.send("/v1/traces", tool_span(1)) == (200, {})
        served.process.kill()
        served.process.wait()
        assert data("learn")["tool_calls"] == 2
        served = serve()


def test_what_cannot_be_made_durable_is_not_acknowledged(serve):
    served = serve()
    eventually(lambda: "ingest" in ask("status")["jobs"])
    shutil.rmtree(places.state("spool"))
    Path(places.state("spool")).touch()
    assert served.send("/v1/traces", tool_span(1))[0] == 503


def test_what_is_received_waits_redacted(runtime):
    run = RUN | {"messages": chat(1, f"Use\n{SECRET}"), "truth": SECRET}
    perform_for_remote(runtime, "traces", {"spans": tool_span(1, SECRET)["resourceSpans"]})
    perform_for_remote(runtime, "record", {"runs": [run]})
    waiting = [path.read_bytes() for path in (runtime.folder / "spool").iterdir()]
    assert [(SECRET.encode() in each, b"REDACTED" in each) for each in waiting] == [(0, 1)] * 2


def test_a_remote_caller_s_path_is_never_looked_up_on_the_daemon_s_disk(home, runtime, do):
    inside = str(repository(home / "private", "git@git.example:team/private.git"))
    do("add", text="The launch is in May.", project=inside)
    assert perform_for_remote(runtime, "recall", {"project": inside}).project == inside
    advice = perform_for_remote(runtime, "hook", {"moment": "start", "project": inside})
    assert "May" not in str(advice)
    runs = [{"session_id": key, key: inside, "messages": chat(key)} for key in ("cwd", "project")]
    perform_for_remote(runtime, "record", {"runs": runs})
    do("learn")
    assert runtime.store.column("SELECT DISTINCT project FROM sessions") == [inside]
    for name, arguments in (("learn", {"paths": [inside]}), ("backup", {"path": inside})):
        with pytest.raises(UserError, match="daemon's own machine"):
            perform_for_remote(runtime, name, arguments)


def exclude(entry):
    Path(places.config()).mkdir(parents=True, exist_ok=True)
    Path(places.config("config.toml")).write_text(f'exclude = ["{entry}"]')


@pytest.mark.parametrize(("name", "arguments"), [("learn", {}), ("forget", {"text": "zebra"})])
def test_logs_read_for_a_remote_caller_are_filed_and_excluded_as_this_machine_s(
    home, runtime, do, name, arguments
):
    exclude("git.example/t/secret")
    for each in ("shop", "secret"):
        inside = repository(home / each, f"git@git.example:t/{each}.git")
        (home / f"{each}.jsonl").write_text(mistake(each, cwd=inside))
        do("attach", paths=[str(home / f"{each}.jsonl")])
    perform_for_remote(runtime, name, arguments)
    stored = runtime.store.column("SELECT project FROM sessions WHERE events > 0")
    assert stored == ["git.example/t/shop"]


def test_a_remote_caller_s_vote_puts_no_personal_bullet_in_a_team_s_file(home, runtime, do):
    shop = repository(home / "shop", "git@git.example:t/shop.git").parent
    (shop / ".sleeptime").mkdir()
    (shop / ".sleeptime/playbook.md").write_text("- Keep money as integer cents.\n")
    (path := shop / "AGENTS.md").write_bytes(managed_files.with_section(path, b"", ""))
    do("manage", path=str(path), project=str(shop))
    own = do("add", text="Call me Ann.")
    before = path.read_text()
    assert ("cents" in before, "Ann" in before) == (True, False)
    perform_for_remote(runtime, "feedback", {"id": own.id, "verdict": "helpful"})
    assert path.read_text() == before


def test_a_remote_caller_s_vote_leaves_the_guards_as_they_are(home, runtime, do):
    (home / "real").mkdir()
    (home / "link").symlink_to(home / "real")
    exclude(home / "link/later")
    own = do("add", text="Never force a push.")
    do("guard", id=own.id, commands=["git push -f"])
    before = Path(places.state("guards.json")).read_text()
    perform_for_remote(runtime, "feedback", {"id": own.id, "verdict": "helpful"})
    assert Path(places.state("guards.json")).read_text() == before


def test_a_remote_caller_finds_no_session_that_was_excluded_since(home, runtime, do):
    inside = repository(home / "shop")
    (home / "log.jsonl").write_text(mistake("a", cwd=inside))
    do("learn", paths=[str(home / "log.jsonl")], project="work")
    search = {"query": "ticket", "project": "work", "history": "all"}
    assert "ticket" in perform_for_remote(runtime, "conversation_search", search)
    (home / "shop/.git/config").write_text('[remote "origin"]\nurl = git@git.example:t/shop\n')
    exclude("git.example/t")
    assert "ticket" not in perform_for_remote(runtime, "conversation_search", search)


@pytest.mark.slow
def test_clones_on_other_hosts_share_a_playbook(home, serve, monkeypatch):
    served = serve(idle_seconds=0)
    for name, value in (served.environment() | {"SLEEPTIME_HOME": str(home / "far")}).items():
        monkeypatch.setenv(name, value)
    for host, url in (("a", "git@git.example:t/shop.git"), ("b", "https://git.example/t/shop")):
        client = Client(repository(home / host, url))
        client.record(host, chat(host))
        assert client.flush()
    assert "python3" in eventually(client.recall).text
    assert "python3" in hook("SessionStart", cwd=str(home / "a/src"), session_id="new")
    assert "python3" in run("recall", cwd=home / "a").stdout
    assert not hook("SessionStart", cwd=str(home), session_id="other")


@pytest.mark.slow
def test_runs_recorded_while_the_remote_daemon_is_down_arrive_later(home, serve):
    served = serve()
    served.process.terminate()
    served.process.wait()
    script = "import json, sys; from sleeptime.client import Client as C; c = C('shop')\n"
    script += "for name, messages in json.load(sys.stdin).items(): assert c.record(name, messages)"
    runs = {"a": chat(1), "x" * 501: chat(2), "huge": chat(4, "words " * 2_000_000), "b": chat(3)}
    far = os.environ | served.environment() | {"SLEEPTIME_HOME": str(home / "far")}
    subprocess.run(
        [sys.executable, "-c", script], input=json.dumps(runs).encode(), env=far, check=True
    )
    assert len(list(home.glob("far/outbox-*/*.jsonl"))) == 4
    serve(listen=served.url.removeprefix("http://"), max_body_mb=1)
    script += "\nassert c.flush(60)"
    subprocess.run([sys.executable, "-c", script], input=b"{}", env=far, check=True)
    assert ask("learn")["sessions"] == 2
    assert [path.suffix for path in home.glob("far/outbox-*/*")] == [".refused"] * 2


@pytest.mark.skipif(not shutil.which("openssl"), reason="openssl makes the certificate")
def test_tls_is_served_and_verified(home, serve, monkeypatch):
    request = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=test"
    request += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split()], cwd=home, check=True, capture_output=True)
    served = serve(tls_certificate="~/cert.pem", tls_key="~/key.pem")
    client = Client("shop", url=served.url, token=served.tokens["read"])
    assert "CERTIFICATE_VERIFY_FAILED" in client.recall().problem
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "cert.pem"))
    assert not client.recall().problem


@pytest.mark.slow
def test_a_reload_keeps_the_listener_if_the_new_one_is_wrong_and_can_close_it(home, serve):
    config = Path(places.config("config.toml"))
    config.parent.mkdir(parents=True)
    config.write_text('listen = "0"')
    served = serve(listen=None)

    def reloaded(text):
        config.write_text(text)
        before = ask("status")["jobs"].get("reload")
        served.process.send_signal(signal.SIGHUP)
        eventually(lambda: ask("status")["jobs"].get("reload") != before)
        return ask("status")["jobs"]["reload"]["problem"]

    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in reloaded(f'listen = "{taken.getsockname()[1]}"')
    assert "Write it as" in reloaded('listen = "everywhere"')
    assert "tls_certificate" in reloaded('listen = "0"\ntls_certificate = "/none.pem"')
    served.url = listening(home)
    assert served.send("/health")[0] == 200
    assert not reloaded("")
    with pytest.raises(ConnectionRefusedError):
        served.send("/health")
