"""What an entry of a privacy list covers, and what it leaves alone."""

import pytest
from hosts import repository
from msgspec.structs import replace
from product import claude_log, mistake

from sleeptime.daemon import privacy, projects
from sleeptime.daemon.list_entry import normalized
from sleeptime.daemon.privacy import Matcher
from sleeptime.store import forget


@pytest.mark.parametrize(
    ("entry", "covered", "other"),
    [
        ("/srv/lab/", "/srv/lab/api", "/srv/laboratory"),
        (" /srv/x/../lab ", "/srv/Lab", "/opt/srv/lab"),
        ("file:///srv/lab", "/srv/lab", "/srv"),
        ("/srv/*", "/srv", "/srv2"),
        ("/srv/*-client", "/srv/a-client/src", "/srv/shop/api-client"),
        ("/srv/**/lab", "/srv/lab", "/srv/a/slab"),
        ("/srv/v[1-3]", "/srv/v2", "/srv/v4"),
        ("/srv/[old]", "/srv/[old]", "/srv/old"),
        ("/srv/[z-a]", "/srv/[z-a]", "/srv/b"),
        ("https://GitHub.com/acme/", "github.com/acme/x", "gitlab.com/acme/x"),
        ("https://git.example/", "git.example/a/b", "github.com/a/b"),
        ("git@github.com:acme/*.git", "github.com/acme/x", "github.com/acme2/x"),
        ("github.com/acme/x.git", "work/acme/x", "work/acme/y"),
        ("ssh://git@git.example:22/a/b.git", "git.example/a/b", "git.example/a/c"),
        ("My Project", "my project", "project"),
    ],
)
def test_an_entry_covers_what_it_names_and_no_more(entry, covered, other):
    assert [Matcher([entry]).covers(name) for name in (covered, other)] == [True, False]


@pytest.mark.parametrize(
    "entry",
    [
        *("", " ", ".", "../x", "a/../b", "a;b", "~/a ~/b", "/a:/b", "~nobody-here/x", "'a'"),
        *("C:\\work", "%USERPROFILE%/x", "~/{a,b}", "!a", "^acme.*", "a|b", "$(pwd)"),
    ],
)
def test_an_entry_that_could_match_nothing_is_refused(entry):
    with pytest.raises(ValueError, match=r" (is|has|names) "):
        normalized(entry)


def test_a_folder_that_exists_may_have_any_name(home):
    (folder := home / "Acme, $Inc").mkdir()
    assert Matcher(["~/Acme, $Inc"]).covers("", str(folder))


def test_a_glob_covers_the_clones_and_the_links_that_it_finds(home):
    repository(home / "clients/a", "git@git.example:team/a.git")
    (home / "disk").mkdir()
    (home / "clients/b").symlink_to(home / "disk")
    matcher = Matcher(["~/clients/*"])
    assert matcher.covers("", str(repository(home / "again", "https://git.example/team/a")))
    assert matcher.covers("", str(home / "disk/src"))
    assert not matcher.covers("", str(repository(home / "mine", "https://git.example/team/ab")))


def test_a_folder_is_not_judged_by_its_name_when_its_remote_is_known():
    matcher = Matcher(["github.com/acme/api"], {"/gone/api": {"github.com/me/api"}})
    assert not matcher.covers("", "/gone/api/src")
    assert not matcher.covers("", "/lost/api", ["github.com/me/api"])


def test_a_file_is_not_covered_just_for_having_a_listed_name():
    assert not Matcher(["payroll"]).holds("/srv/shop/src/payroll/tax.py")


def test_another_machines_folder_is_not_looked_up(home):
    inside = repository(home / "work", "git@git.example:team/a.git")
    with projects.for_remote_caller():
        assert not Matcher(["git.example/team"]).covers("", str(inside))


@pytest.fixture
def visit(do, tmp_path):
    """Learns from a session of /srv/shop that has gone into /srv/lab."""

    def learn(*more):
        turns = ["Hello", ("cd ../lab", "", 0), ("ls", "zebrafrog", 0), *more]
        (tmp_path / "a.jsonl").write_text(claude_log("a", *turns))
        (tmp_path / "b.jsonl").write_text(mistake("b"))
        do("learn", paths=[str(tmp_path)])

    return learn


@pytest.mark.parametrize("listed_first", [True, False])
def test_a_visit_keeps_a_project_back_only_if_its_work_was_stored(runtime, do, visit, listed_first):
    runtime.settings = replace(runtime.settings, exclude=("/srv/lab",) * listed_first)
    visit()
    runtime.settings = replace(runtime.settings, exclude=("/srv/lab",))
    assert privacy.private_projects(runtime) == (set() if listed_first else {"/srv/shop"})
    assert privacy.excluded_sessions(runtime) == (set() if listed_first else {"a"})


def test_a_folder_whose_name_is_forgotten_is_not_kept_and_stays_excluded(runtime, do, visit):
    runtime.settings = replace(runtime.settings, exclude=("/srv/lab",))
    visit()
    do("forget", text="/lab")
    visit("More on zebrafrog")
    assert list(forget.remains(runtime.store.connection, ["srv/lab", "zebrafrog"])) == []


def test_a_forgotten_sessions_visits_do_not_return_with_a_copy(runtime, do, visit, tmp_path):
    visit()
    do("forget", session=["a"])
    (tmp_path / "copy.jsonl").write_text((tmp_path / "a.jsonl").read_text())
    visit()
    assert list(forget.remains(runtime.store.connection, ["srv/lab"])) == []
