"""`sleeptime ui`: whom it serves, and what its pages read."""

import http.client
import json
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from browser import serving
from product import claude_log, data, eventually, mistake, run

from sleeptime.playbook.errors import UserError
from sleeptime.store import spend

DAY = 86400


def send(ui, path, secret="", body=None, **headers):
    link = http.client.HTTPConnection(urlsplit(ui.link).netloc)
    headers |= {"Authorization": f"Bearer {secret}"} if secret else {}
    link.request("GET" if body is None else "POST", path, body and json.dumps(body), headers)
    response = link.getresponse()
    response.text = response.read().decode()
    link.close()
    return response


def ticket(link):
    return link.partition("#ticket=")[2]


def token(ui):
    return json.loads(send(ui, "/enter", ticket(ui.link), "").text)["token"]


def test_only_its_own_page_with_the_token_is_served():
    with serving("--no-browser", stderr=subprocess.PIPE) as ui:
        where, first = urlsplit(ui.link), ticket(ui.link)
        assert where.hostname == "127.0.0.1"
        assert send(ui, "/v1/status", body="").status == 401
        assert send(ui, "/v1/status", first, "").status == 401
        assert send(ui, "/enter", "guess", "").status == 401
        assert send(ui, "/enter", first, "", Origin="http://example.test").status == 403

        secret = token(ui)
        assert send(ui, "/enter", first, "").status == 401, "a link works once"
        second = ticket(ui.stdout.readline().strip())
        assert send(ui, "/enter", second, "").status == 200

        assert send(ui, "/v1/status", secret, "", Origin=f"http://{where.netloc}").status == 200
        for origin in ("http://example.test", "http://127.0.0.1:1", "null"):
            assert send(ui, "/v1/status", secret, "", Origin=origin).status == 403
        rebound = f"example.test:{where.port}"
        assert send(ui, "/", Host=rebound).status == 400
        assert send(ui, "/v1/status", secret, "", Host=rebound).status == 400

        page = send(ui, "/")
        assert "default-src 'none'" in page.headers["Content-Security-Policy"]
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert page.headers["Referrer-Policy"] == "no-referrer"
        assert send(ui, "/v1/status", secret, "").headers["Cache-Control"] == "no-store"
        assert send(ui, "/../dashboard.py").status == 404

        ui.send_signal(signal.SIGINT)
        printed = "".join(ui.communicate())
        assert (ui.returncode, secret in printed, "Traceback" in printed) == (0, False, False)


def test_it_leaves_the_database_free_and_follows_a_daemon_that_comes_and_goes(daemon):
    with serving("--no-browser") as ui:
        secret = token(ui)

        def call(name, **arguments):
            return json.loads(send(ui, f"/v1/{name}", secret, arguments).text)

        assert call("add", text="Use make.")["id"] == data("list")[0]["id"]
        process = daemon()
        assert json.loads(send(ui, "/v1/status", secret, "").text)["daemon"]
        assert call("show", id="9")["message"].startswith("There is no bullet 9.")
        process.kill()
        process.wait()
        assert call("browse", query="make")["total"] == 1


def test_it_opens_the_browser_on_its_link(home, monkeypatch):
    (script := home / "browser").write_text(f'#!/bin/sh\nprintf %s "$1" > {home}/opened\n')
    script.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(script))
    with serving() as ui:
        eventually(lambda: (home / "opened").exists() and (home / "opened").read_text() == ui.link)


def test_a_port_that_is_taken_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port}. Choose another" in run("ui", "--port", port, check=False).stderr


def test_pages_hold_every_bullet_once_and_a_query_is_plain_words(do):
    texts = ["100% of rows", "Ünïcode_name here", "it's [a-z] OR true", "rows of a table", "x"]
    ids = [do("add", text=text).id for text in texts]
    pages = [do("browse", order="oldest", offset=start, limit=2) for start in (0, 2, 4, 6)]
    assert [bullet.id for page in pages for bullet in page.bullets] == ids
    assert {page.total for page in pages} == {5}
    for query, places in {"%": [0], "üNÏ": [1], "_": [1], "'s [": [2], "of rows": [3, 0]}.items():
        assert [b.content for b in do("browse", query=query).bullets] == [texts[n] for n in places]
    assert do("browse", query="[ST-00005]").bullets[0].content == "x"
    with pytest.raises(UserError, match="limit"):
        do("browse", limit=10**6)


def test_a_failure_repeats_only_in_another_session_of_its_project(do, runtime, tmp_path):
    missing = ("python x.py", "bash: python: command not found", 127)
    logs = {
        "a": claude_log("a", "Start", missing, missing, ("false", "", 1), at=20000 * DAY),
        "b": claude_log("b", "Go on", missing, ("false", "", 1), at=20001 * DAY),
        "c": mistake("c", cwd="/srv/other", at=20002 * DAY),
    }
    for name, log in logs.items():
        (tmp_path / f"{name}.jsonl").write_text(log)
    do("learn", paths=[str(tmp_path)])

    def days():
        return [(each.day, each.failed, each.repeated) for each in do("overview").failures]

    assert days() == [(20000, 3, 0), (20001, 2, 1), (20002, 1, 0)]
    runtime.store.rows("UPDATE sessions SET reflected = 0")
    do("learn", paths=[str(tmp_path)])
    runtime.store.rows("DELETE FROM events")
    assert days() == [(20000, 3, 0), (20001, 2, 1), (20002, 1, 0)]
    do("forget", session=["a"])
    assert days() == [(20001, 2, 0), (20002, 1, 0)]


def test_the_plotted_size_is_the_number_of_active_bullets_after_any_change(do):
    for text in ("One.", "Two.", "Three."):
        do("add", text=text)
    for name, arguments in [
        ("retire", {"id": "1"}),
        ("undo", {}),
        ("edit", {"id": "2", "text": "Second."}),
        ("forget", {"bullet": ["2"]}),
        ("set_block", {"label": "notes", "value": "x"}),
    ]:
        do(name, **arguments)
        assert do("overview").sizes[-1].bullets == do("status").bullets


def test_each_day_of_spend_is_kept(runtime):
    for day, tokens in [(1, 10), (1, 5), (3, 500), (3, 7), (4, 1)]:
        spend.reserve(runtime.store, day * DAY, tokens, budget=100)
    kept = [(each.day[-2:], each.tokens) for each in spend.days(runtime.store)]
    assert kept == [("02", 15), ("04", 7), ("05", 1)]
