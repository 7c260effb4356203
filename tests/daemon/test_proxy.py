"""A model on this machine is reached without the proxy, and any other through it."""

import os

import pytest
from model_server import Failure, ModelServer
from product import mistake, run


@pytest.fixture
def proxy(offline, monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with ModelServer(lambda request: Failure(502)) as server:
        server.url = server.url.removesuffix("/v1")
        yield server


def learn(folder, **variables):
    (folder / "a.jsonl").write_text(mistake("a"))
    run("learn", folder, "--yes", env=os.environ | variables)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spelling", "model", "variable", "name", "address"),
    [
        ("HTTP_PROXY", "openai/x", "SLEEPTIME_API_BASE", "127.0.0.1", "127.0.0.1"),
        ("http_proxy", "anthropic/x", "ANTHROPIC_BASE_URL", "localhost", "127.0.0.1"),
        ("ALL_PROXY", "hosted_vllm/x", "HOSTED_VLLM_API_BASE", "127.8.9.10", "127.8.9.10"),
        ("all_proxy", "openai/x", "OPENAI_BASE_URL", "[::1]", "::1"),
        ("Http_Proxy", "ollama_chat/x", "OLLAMA_API_BASE", "127.1", "127.0.0.1"),
        ("HTTP_PROXY", "ollama/x", "NONE_SO_ITS_DEFAULT", "localhost", "127.0.0.1"),
    ],
)
def test_a_model_on_this_machine_is_reached_directly(
    spelling, model, variable, name, address, proxy, tmp_path
):
    with ModelServer(lambda request: Failure(500), port=11434, host=address) as local:
        variables = {spelling: proxy.url, variable: f"http://{name}:11434", "no_proxy": "intranet"}
        keys = {"OPENAI_API_KEY": "dummy", "ANTHROPIC_API_KEY": "dummy"}
        learn(tmp_path, SLEEPTIME_MODEL=model, **variables, **keys)
    assert proxy.requests == []
    assert any("You are the Reflector" in str(request.body) for request in local.requests)


@pytest.mark.slow
def test_a_model_elsewhere_is_reached_through_the_proxy(proxy, tmp_path):
    far = {"SLEEPTIME_MODEL": "openai/x", "SLEEPTIME_API_BASE": "http://model.invalid/v1"}
    learn(tmp_path, HTTP_PROXY=proxy.url, **far)
    assert [request.headers["Host"] for request in proxy.requests] == ["model.invalid"]


@pytest.mark.slow
def test_a_proxy_address_that_cannot_be_used_is_named_as_the_cause(proxy, model, tmp_path):
    learn(tmp_path, ALL_PROXY=proxy.url.replace("http", "socks"))
    assert "socks5://" in run("status").stdout


@pytest.mark.slow
def test_a_socks_proxy_does_not_stop_a_local_model(proxy, model, tmp_path):
    learn(tmp_path, ALL_PROXY=proxy.url.replace("http", "socks5"))
    assert model.requests
