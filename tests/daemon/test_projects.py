"""A playbook follows its repository, and filing can be changed and changed back."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from product import BIN, claude_log, data, hook, mistake, run

from sleeptime.client.places import config
from sleeptime.daemon import privacy
from sleeptime.playbook.errors import UserError

SHOP, API = "github.com/me/shop", "github.com/me/api"


def git(folder, *arguments):
    who = ["-c", "user.name=Ann", "-c", "user.email=ann@example.com"]
    subprocess.run(
        ["git", *who, "-C", folder, *map(str, arguments)], check=True, capture_output=True
    )


@pytest.fixture
def clone(tmp_path):
    def make(name, url=""):
        (folder := tmp_path / name).mkdir()
        git(folder, "init")
        if url:
            git(folder, "remote", "add", "origin", url)
        return folder

    return make


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    return folder


@pytest.fixture
def work(logs, do):
    """Learns from some sessions in a folder, each with the same mistake."""

    def learn(folder, *ids):
        for id in ids:
            (logs / f"{id}.jsonl").write_text(mistake(id, cwd=folder))
        return do("learn", paths=[str(logs)])

    return learn


@pytest.fixture
def given(do):
    """A folder's own bullets. Two projects that make the same mistake also teach a global one."""
    return lambda folder: [
        each.content for each in do("recall", project=str(folder)).bullets if each.project
    ]


@pytest.fixture
def filing(do):
    return lambda: {each.name: each.sessions for each in do("list_projects")}


def listed(**lists):
    (path := Path(config("config.toml"))).parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{name} = {entries!r}\n" for name, entries in lists.items()))


def test_the_hook_follows_a_new_remote_and_a_renamed_folder(clone, logs, tmp_path):
    shop, notes = clone("shop", f"https://{SHOP}.git"), clone("notes")
    for id in "ab":
        (logs / f"{id}.jsonl").write_text(mistake(id, cwd=shop))
    run("learn", logs)
    run("add", "Wrap lines at 72.", "--project", notes)
    git(shop, "remote", "set-url", "origin", "git@gitlab.com:us/store.git")
    notes = notes.rename(tmp_path / "journal")
    assert "python3" in hook("SessionStart", cwd=str(shop), session_id="1")
    assert "Wrap lines" in hook("SessionStart", cwd=str(notes), session_id="2")


def test_a_guard_follows_its_repository(clone):
    shop = clone("shop", f"https://{SHOP}")
    run("guard", data("add", "Use pnpm.", "--project", shop)["id"], "--command", "npm")
    git(shop, "remote", "set-url", "origin", f"https://{API}")
    call = {
        "hook_event_name": "PreToolUse",
        "tool_name": "Bash",
        "tool_input": {"command": "npm i"},
    }
    sent = json.dumps(call | {"cwd": str(shop), "session_id": "1"}).encode()
    assert b"deny" in subprocess.check_output([BIN / "sleeptime-hook"], input=sent)


def test_other_clones_of_the_new_remote_share_the_playbook(clone, work, given, filing):
    work(shop := clone("shop", f"https://{SHOP}"), "a", "b")
    git(shop, "remote", "set-url", "origin", "https://github.com/us/store")
    work(shop, "c")
    assert filing() == {SHOP: 3}
    assert given(clone("second", "git@github.com:us/store.git"))


def test_a_repository_that_gains_a_remote_keeps_its_playbook(clone, work, given):
    work(shop := clone("shop"), "a", "b")
    git(shop, "remote", "add", "origin", f"https://{SHOP}")
    assert given(shop)


@pytest.mark.parametrize(
    "urls",
    [
        ("git@work:me/shop.git", f"https://{SHOP}"),
        ("ssh://git@ssh.github.com:443/me/shop.git", f"https://{SHOP}"),
        ("git@ssh.dev.azure.com:v3/org/team/shop", "https://org@dev.azure.com/org/team/_git/shop"),
        ("org@vs-ssh.visualstudio.com:v3/org/t/shop", "https://org.visualstudio.com/t/_git/shop"),
    ],
)
def test_spellings_of_a_remote_are_one_project(urls, home, clone, work, given, filing):
    (home / ".ssh").mkdir()
    (home / ".ssh/config").write_text("Host work\n  HostName github.com\n")
    work(one := clone("one", urls[0]), "a")
    work(two := clone("two", urls[1]), "b")
    assert list(filing().values()) == [2]
    assert given(one) == given(two) != []


def test_a_fork_and_a_new_repository_in_the_same_folder_start_afresh(clone, work, given):
    work(shop := clone("shop", f"https://{SHOP}"), "a", "b")
    git(shop, "remote", "rename", "origin", "upstream")
    git(shop, "remote", "add", "origin", "https://github.com/you/shop")
    assert not given(shop)
    shutil.rmtree(shop)
    assert not given(clone("shop", f"https://{API}"))


def test_projects_started_from_one_template_stay_apart(clone, work, given):
    work(first := clone("first", "https://github.com/me/template"), "a")
    git(first, "remote", "set-url", "origin", f"https://{SHOP}")
    work(first, "b")
    second = clone("second", "https://github.com/me/template")
    assert not given(second)
    work(second, "c")
    assert not given(second)
    git(second, "remote", "set-url", "origin", f"https://{API}")
    assert not given(second)
    work(second, "d")
    assert given(second)


@pytest.mark.slow
def test_doctor_points_out_a_stranded_project_and_merge_mends_it(logs, tmp_path):
    (old := tmp_path / "old").mkdir()
    run("add", "Wrap lines at 72.", "--project", old)
    new = old.rename(tmp_path / "new")

    def warnings():
        return [each for each in data("doctor", check=False)["checks"] if each["link"] == "project"]

    assert f"project merge {old}" in warnings()[0]["fix"]
    assert "Nothing was changed" in run("project", "merge", old, new, check=False).stderr
    run("project", "merge", old, new, "--yes")
    assert "Wrap lines" in hook("SessionStart", cwd=str(new), session_id="1")
    assert warnings() == []
    run("undo")
    assert "stranded" in run("project", "list").stdout


def test_a_project_with_two_clones_is_not_followed_but_pointed_out(clone, work, given, do):
    work(clone("one", f"https://{SHOP}"), "a")
    work(two := clone("two", f"https://{SHOP}"), "b")
    git(two, "remote", "set-url", "origin", f"https://{API}")
    assert not given(two)
    assert [each.successor for each in do("list_projects")] == [API]


def test_a_removed_worktree_stays_in_its_project(clone, work, logs, tmp_path, filing):
    shop = clone("shop", f"https://{SHOP}")
    git(shop, "commit", "--allow-empty", "-m", "First")
    git(shop, "worktree", "add", fix := tmp_path / "fix")
    work(fix, "a")
    git(shop, "worktree", "remove", fix)
    added = ("git worktree add -b x ../other", "Preparing worktree (new branch 'x')", 0)
    (logs / "made.jsonl").write_text(claude_log("made", "Go", added, cwd=shop))
    (logs / "in.jsonl").write_text(mistake("in", cwd=tmp_path / "other"))
    (logs / "beside.jsonl").write_text(mistake("beside", cwd=f"{shop}.worktrees/y"))
    work(fix, "b")
    assert filing() == {SHOP: 5}


def pushed(logs, folder, to=SHOP, command="git push -u origin fix 2>&1"):
    id, output = folder.replace("/", "-"), f"To https://{to}.git\n * [new branch]  fix -> fix"
    (logs / f"{id}.jsonl").write_text(claude_log(id, "Push", (command, output, 0), cwd=folder))


def test_deleted_folders_are_known_by_where_they_pushed(logs, work, filing, given):
    pushed(logs, "/gone/shop/oslo")
    pushed(logs, "/gone/shop/rome")
    pushed(logs, "/gone/code/one")
    pushed(logs, "/gone/code/two")
    pushed(logs, "/gone/elsewhere", command="cd /srv/shop && git push")
    pushed(logs, "/gone/fork", command="git push upstream")
    pushed(logs, "/gone/quoted", command="cat push.log")
    (logs / "c.jsonl").write_text(mistake("c", cwd="/gone/code/three"))
    work("/gone/shop/lima", "a", "b")
    apart = ["/gone/elsewhere", "/gone/fork", "/gone/quoted", "/gone/code/three"]
    assert filing() == {SHOP: 6} | dict.fromkeys(apart, 1)
    assert given("/gone/shop/oslo")


@pytest.mark.slow
def test_learn_with_a_project_and_no_path_only_filters(clone, logs):
    shop, api = clone("shop", f"https://{SHOP}"), clone("api", f"https://{API}")
    for id, folder in {"a": shop, "b": shop, "c": api, "d": api, "e": api}.items():
        (logs / f"{id}.jsonl").write_text(mistake(id, cwd=folder))
    run("attach", logs)
    learned = data("learn", "--project", ".", cwd=shop)
    assert (learned["new_sessions"], learned["bullets"]) == (2, 1)
    assert {each["project"] for each in data("list")} - {None} == {SHOP, API}
    assert "Name the logs" in run("attach", "--project", "x", check=False).stderr


@pytest.mark.slow
def test_the_filter_keeps_other_projects_from_the_model(do, work):
    work("/srv/one", "a")
    work("/srv/two", "b")
    preview = do("preview", project="/srv/one", variables={"SLEEPTIME_MODEL": "openai/scripted"})
    assert (preview.history, preview.local_only) == (["a"], [])


@pytest.mark.slow
def test_refiling_previews_asks_and_can_be_undone(logs):
    def filing():
        return {each["name"]: each["sessions"] for each in data("project", "list")}

    for id in "abcd":
        (logs / f"{id}.jsonl").write_text(mistake(id, cwd="/srv/one" if id < "c" else "/srv/two"))
    run("learn", logs)
    before = data("list")
    refused = run("learn", logs, "--project", "all", check=False)
    assert refused.returncode
    assert "2 sessions and 1 bullet from /srv/one to all" in refused.stderr
    (logs / "e.jsonl").write_text(mistake("e", cwd="/srv/three"))
    run("learn", logs, "--project", "all", "--yes")
    assert filing() == {"all": 5}
    run("undo")
    assert filing() == {"/srv/one": 2, "/srv/two": 2, "/srv/three": 1}
    active = {(each["project"], each["content"]) for each in data("list")}
    assert active == {(each["project"], each["content"]) for each in before}
    (logs / "f.jsonl").write_text(mistake("f", cwd="/srv/one"))
    run("learn", logs)
    assert filing()["/srv/one"] == 3


def test_split_files_sessions_by_their_own_folders_again(logs, do, work, filing, given):
    for id in "abcd":
        (logs / f"{id}.jsonl").write_text(mistake(id, cwd="/srv/one" if id < "c" else "/srv/two"))
    do("learn", paths=[str(logs)], project="all")
    do("split_project", name="all")
    work("/srv/two", "e")
    assert filing() == {"/srv/one": 2, "/srv/two": 3}
    assert len(given("/srv/one")) == len(given("/srv/two")) == 1
    do("undo")
    assert filing() == {"all": 5}


def test_merged_projects_count_together_and_undo_parts_them(do, work, given, filing):
    work("/srv/one", "a")
    work("/srv/two", "b")
    do("add", text="Wrap lines at 72.", project="/srv/one")
    do("merge_projects", name="/srv/one", into="/srv/two")
    assert len(given("/srv/two")) == 2
    assert given("/srv/one") == given("/srv/two")
    work("/srv/one", "c")
    do("undo")
    assert filing() == {"/srv/one": 2, "/srv/two": 1}
    assert (len(given("/srv/one")), given("/srv/two")) == (2, [])


def test_a_renamed_project_keeps_its_bullets_ids(do, work):
    work("/srv/one", "a", "b")
    (before,) = do("recall", project="/srv/one").bullets
    do("merge_projects", name="/srv/one", into="shop")
    work("/srv/one", "c")
    (after,) = do("recall", project="shop").bullets
    assert (after.id, after.support) == (before.id, 3)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["retire", "forget"])
@pytest.mark.parametrize("where", ["/srv/one", "/srv/two"])
def test_a_merge_brings_back_nothing_retired_or_forgotten(how, where, do, work, given):
    work("/srv/one", "a", "b")
    work("/srv/two", "c", "d")
    (bullet,) = do("recall", project=where).bullets
    do(how, **({"id": bullet.id} if how == "retire" else {"bullet": [bullet.id]}))
    do("merge_projects", name="/srv/one", into="/srv/two")
    do("merge_projects", name="/srv/two", into="shop")
    work("/srv/one", "e", "f")
    assert given("shop") == []
    do("undo")
    do("undo")
    work(where, "g", "h")
    assert given(where) == []


def test_what_was_forgotten_while_merged_stays_gone_after_undo(do, work, given):
    work("/srv/one", "a", "b")
    work("/srv/two", "c", "d")
    do("merge_projects", name="/srv/one", into="/srv/two")
    do("forget", bullet=[do("recall", project="/srv/two").bullets[0].id])
    do("undo")
    work("/srv/one", "e", "f")
    work("/srv/two", "g", "h")
    assert given("/srv/one") == given("/srv/two") == []


def test_a_forgotten_wording_stays_barred_under_the_new_name(do, work):
    work("/srv/one", "a")
    do("forget", bullet=[do("add", text="Deploy on Fridays.", project="/srv/one").id])
    do("merge_projects", name="/srv/one", into="shop")
    with pytest.raises(UserError, match="forgotten"):
        do("add", text="Deploy on Fridays.", project="shop")


def test_forgetting_a_project_removes_its_names(do, work, clone, runtime):
    work(clone("shop", f"https://{SHOP}"), "a")
    do("merge_projects", name=SHOP, into="store")
    do("forget", project="store")
    for table in ("clones", "merged_names", "moves"):
        assert runtime.store.rows(f"FROM {table}") == []


@pytest.mark.parametrize("setting", ["local_only", "exclude"])
def test_a_private_project_is_not_merged_into_one_that_is_sent(setting, do, work, filing):
    work("/srv/one", "a")
    work("/srv/two", "b")
    listed(**{setting: ["/srv/one"]})
    with pytest.raises(UserError, match=r"local_only|excluded"):
        do("merge_projects", name="/srv/one", into="/srv/two")
    assert filing()["/srv/two"] == 1


def test_a_merged_name_can_still_be_made_private(do, logs, runtime):
    (logs / "a.jsonl").write_text(mistake("a"))
    do("learn", paths=[str(logs)], project="payroll")
    do("merge_projects", name="payroll", into="office")
    listed(local_only=["payroll"])
    assert privacy.private_projects(runtime) == {"office"}
    assert privacy.private(runtime).covers("office")


@pytest.mark.parametrize("own", ["/srv/one", "/srv/two"])
def test_a_merge_widens_no_limited_token(own, do, work):
    work("/srv/one", "a")
    work("/srv/two", "b")
    do("create_token", name="bot", scope="read", projects=[own])
    with pytest.raises(UserError, match="token bot"):
        do("merge_projects", name="/srv/one", into="/srv/two")
