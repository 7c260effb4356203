"""`sleeptime ui`: whom it serves, and what its pages read."""

import http.client
import json
import shutil
import signal
import socket
import subprocess
from urllib.parse import urlsplit

import pytest
from browser import serving
from msgspec.structs import replace
from product import apply, claude_log, data, eventually, mistake, run

from sleeptime.daemon.web.network import perform_for_remote
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.pair import Pair, Relation
from sleeptime.store import compared, pairs, spend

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


@pytest.mark.slow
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


@pytest.mark.slow
def test_no_token_of_the_daemon_sets_a_guard_or_shares_here(tmp_path):
    subprocess.run(["git", "init", "-q", top := tmp_path / "shop"], check=True)
    id = data("add", "Use make.", "--project", top)["id"]
    grants = [["--scope", "write"], ["--scope", "write", "-p", top], ["--scope", "admin"]]
    others = [data("token", "create", f"t{n}", *g)["token"] for n, g in enumerate(grants)]
    calls = {
        "/v1/guard": {"id": id, "commands": ["ninja"]},
        "/v1/edit": {"id": id, "folder": "web"},
        "/v1/approve_shared": {"folder": str(top), "keys": []},
        "/share": {"folder": str(top), "ids": [id]},
    }
    with serving("--no-browser") as ui:
        secret = token(ui)
        for path, body in calls.items():
            assert {send(ui, path, other, body).status for other in ["", *others]} == {401}
            assert send(ui, path, secret, body, Origin="http://example.test").status == 403
        assert not (top / ".sleeptime").exists()
        assert send(ui, "/share", secret, {"ids": [id]}).status == 400
        assert {send(ui, path, secret, body).status for path, body in calls.items()} == {200}
    assert "In `web/`: Use make." in (top / ".sleeptime/playbook.md").read_text()


def test_checkouts_leave_out_what_is_gone_excluded_or_asked_for_from_afar(do, runtime, tmp_path):
    for name in ("shop", "gone", "secret"):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
        (tmp_path / f"{name}.jsonl").write_text(mistake(name, cwd=tmp_path / name))
    do("learn", paths=[str(each) for each in tmp_path.glob("*.jsonl")])
    shutil.rmtree(tmp_path / "gone")
    runtime.settings = replace(runtime.settings, exclude=(str(tmp_path / "secret"),))
    assert [each.folder for each in do("checkouts")] == [str(tmp_path / "shop")]
    assert perform_for_remote(runtime, "checkouts", {"here": str(tmp_path / "shop")}) == []


@pytest.mark.slow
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


@pytest.mark.slow
def test_it_opens_the_browser_on_its_link(home, monkeypatch):
    (script := home / "browser").write_text(f'#!/bin/sh\nprintf %s "$1" > {home}/opened\n')
    script.chmod(0o700)
    monkeypatch.setenv("BROWSER", str(script))
    with serving() as ui:
        eventually(lambda: (home / "opened").exists() and (home / "opened").read_text() == ui.link)


@pytest.mark.slow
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
    for query in ("tables", '"of a table"'):
        assert [b.content for b in do("browse", query=query).bullets] == [texts[3]]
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
        return [(each.day, each.calls, each.repeated) for each in do("overview").failures]

    assert days() == [(20000, 3, 0), (20001, 2, 1), (20002, 2, 0)]
    runtime.store.rows("UPDATE sessions SET reflected = 0")
    do("learn", paths=[str(tmp_path)])
    runtime.store.rows("DELETE FROM events")
    assert days() == [(20000, 3, 0), (20001, 2, 1), (20002, 2, 0)]
    do("forget", session=["a"])
    assert days() == [(20001, 2, 0), (20002, 2, 0)]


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


@pytest.mark.parametrize("name", ["edit", "pin", "approve", "retire"])
def test_a_write_to_a_bullet_that_has_changed_is_refused(do, name):
    arguments = {"id": "1", "text": "Use just."} if name == "edit" else {"id": "1"}
    read = do("add", text="Use make.")
    newer = do("edit", id="1", section="commands")
    with pytest.raises(UserError, match="in the meantime"):
        do(name, seen=read.updated, **arguments)
    assert do("list") == [newer]
    assert do(name, seen=newer.updated, **arguments) != newer


def test_a_verdict_or_a_deletion_of_what_has_changed_is_refused(do):
    seen = [do("add", text=text).updated for text in ("Use make.", "Use just.")]
    block = do("set_block", label="facts", value="One.", project="shop")
    do("edit", id="2", text="Use ninja.")
    do("set_block", label="facts", read_only=True, project="shop")
    with pytest.raises(UserError, match="st-00002 has changed"):
        do("judge_pair", first="1", second="2", verdict="opposite", seen=seen)
    with pytest.raises(UserError, match="facts has changed"):
        do("delete_block", label="facts", project="shop", seen=block.updated)
    assert [each.name for each in do("facets").projects] == ["shop"]


def imported(runtime, project, *texts, **fields):
    new = [Bullet("", project, "tips", t, Status.ACTIVE, Author.IMPORT, t, **fields) for t in texts]
    apply(runtime, [Delta("add", None, bullet) for bullet in new], "import")


def test_an_edit_that_changes_nothing_leaves_the_bullet_to_the_jobs(do, runtime):
    imported(runtime, "shop", "Use make.", commands=("make",))
    (before,) = do("list")
    assert do("edit", id="1", text="Use make. ", section="tips") == before


def test_a_conflict_is_listed_only_while_both_sides_stand(do, runtime):
    imported(runtime, "shop", "Use tabs.", conflicts=("st-00002",))
    imported(runtime, "shop", "Use spaces.", conflicts=("st-00001",))
    do("retire", id="2")
    assert [bullet.conflicts for bullet in do("list")] == [()]
    compared.mark(runtime.store, ["st-00001"])  # so no model is loaded
    assert all(step.reason for step in do("compact", dry_run=True).projects[0].steps)
    do("approve", id="2")
    assert do("show", id="1").conflicts == ("st-00002",)


def test_a_conflict_that_was_undone_is_found_again(do, runtime):
    imported(runtime, "shop", "Indent with tabs.", "Use four spaces for indentation.")
    both = {bullet.id: bullet for bullet in do("list")}
    pairs.put(runtime.store, [Pair(*both, Relation.OPPOSITE)], both)
    compared.mark(runtime.store, list(both))
    for _ in range(2):
        do("compact")
        assert len(do("recall", project="shop").bullets) == 1
        do("undo", change=do("compactions")[0].change)


def test_a_plan_applies_only_what_it_showed(do, runtime):
    def spoil(project):
        imported(runtime, project, *(f"Bad {project} {n}." for n in range(6)), imported_harmful=5)
        compared.mark(runtime.store, [bullet.id for bullet in do("list")])

    spoil("shop")
    shown = [step.key for each in do("compact", dry_run=True).projects for step in each.steps]
    spoil("lab")
    done = do("compact", force=True, shown=shown)
    assert [each.project for each in done.projects if each.stopped] == ["lab"]
    assert [bullet.project for bullet in do("list")] == ["lab"] * 6


def test_each_day_of_spend_is_kept(runtime):
    for day, tokens in [(1, 10), (1, 5), (3, 500), (3, 7), (4, 1)]:
        spend.reserve(runtime.store, day * DAY, tokens, budget=100)
    kept = [(each.day[-2:], each.tokens) for each in spend.days(runtime.store)]
    assert kept == [("02", 15), ("04", 7), ("05", 1)]
