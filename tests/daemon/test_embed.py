import shutil
from concurrent.futures import ThreadPoolExecutor
from hashlib import sha256
from pathlib import Path

import numpy as np
import pytest
from product import ask, data, eventually, hook, run

from sleeptime.daemon import settings, startup
from sleeptime.daemon.publish.index_cache import LEXICON
from sleeptime.daemon.recall import embed
from sleeptime.jobs.recall import embedding as job
from sleeptime.playbook.errors import UserError
from sleeptime.store import embeddings, lexicon

MONEY = "Money is kept as integer cents. Floats caused rounding errors in invoices."
PODS = "Check pods with `kubectl --context dev`; the default context points at production."
PENNY = "The price at checkout is off by a penny"


@pytest.fixture(scope="session")
def table(pytestconfig):
    """A real lexicon. It is kept until the code behind it changes."""
    version = sha256(Path(job.__file__).read_bytes()).hexdigest()[:12]
    path = pytestconfig.cache.mkdir("lexicon") / f"{version}.npy"
    if not path.exists():
        lexicon.save(job.distil(), path)
    return path


@pytest.fixture
def state(home, monkeypatch, table):
    monkeypatch.delenv("SLEEPTIME_MEANING")
    monkeypatch.setenv("SLEEPTIME_HOME", str(home))
    shutil.copy(table, home / LEXICON)
    return home


@pytest.fixture
def runtime(state, monkeypatch):
    with startup.opened(settings.load()) as opened:
        monkeypatch.setattr(opened.workers, "run", lambda function, *given: function(*given))
        yield opened


@pytest.fixture
def found(do):
    do("add", text=MONEY, project="shop")
    do("add", text=PODS, project="shop")
    return lambda query: [b.content for b in do("recall", query=query, project="shop").bullets]


@pytest.mark.slow
def test_once_embedded_a_bullet_is_found_by_a_prompt_that_shares_no_word(runtime, found):
    assert (found(PENNY), found("invoices")) == ([], [MONEY])
    assert (embed.prepare(runtime), embed.prepare(runtime)) == (2, 0)
    assert found(PENNY) == [MONEY]
    for other in ("Who painted Guernica?", "thanks, go ahead", "请解释光合作用", "x" * 5000):
        assert found(other) == []


def test_a_bullet_that_waits_for_its_vector_is_found_by_its_words(runtime, found, do):
    embed.prepare(runtime)
    do("add", text="Generate migrations with alembic.", project="shop")
    assert found("Write an alembic migration for orders")[0] == "Generate migrations with alembic."


def test_an_attached_file_is_searched_by_meaning(runtime, do, tmp_path):
    (tmp_path / "money.md").write_text(MONEY)
    (tmp_path / "pods.md").write_text(PODS)
    do("attach_files", paths=[str(each) for each in tmp_path.glob("*.md")], project="shop")
    query = {"query": "The price is off by a penny", "project": "shop"}
    assert MONEY not in do("search_files", **query)
    embed.prepare(runtime)
    assert [text in do("search_files", **query) for text in (MONEY, PODS)] == [True, False]
    (tmp_path / "money.md").touch()
    do("library", project="shop")
    assert not embed.due(runtime)


def test_jobs_at_the_same_time_embed_a_bullet_once(runtime, found, do, monkeypatch):
    embedded = []
    real = job.vectors
    monkeypatch.setattr(job, "vectors", lambda texts: embedded.extend(texts) or real(texts))
    with ThreadPoolExecutor() as threads:
        for done in [threads.submit(do, name) for name in ("embed", "compact")]:
            done.result()
    assert sorted(embedded) == [PODS, MONEY]


def test_an_edit_voids_the_old_meaning(runtime, found, do):
    embed.prepare(runtime)
    do("edit", id="st-00001", text="Water the ferns weekly.")
    assert found(PENNY) == []
    assert embed.prepare(runtime) == 1
    assert runtime.store.column("SELECT count(*) FROM meanings") == [2]


def test_a_vector_that_comes_back_after_its_text_has_gone_is_not_kept(runtime, found):
    embeddings.keep(runtime.store, [("st-00001", "older text", b"x"), ("st-00009", MONEY, b"x")])
    assert runtime.store.rows("FROM meanings") == []


@pytest.mark.parametrize("size", [0, 50, 5000])
def test_a_damaged_lexicon_leaves_the_words_working_and_is_made_again(
    state, table, runtime, found, monkeypatch, size
):
    (state / LEXICON).write_bytes(table.read_bytes()[:size])
    assert found("invoices") == [MONEY]
    monkeypatch.setattr(job, "distil", lambda: np.load(table))
    embed.prepare(runtime)
    assert found(PENNY) == [MONEY]


@pytest.mark.slow
def test_without_the_model_words_work_and_status_says_why(home, monkeypatch):
    monkeypatch.delenv("SLEEPTIME_MEANING")
    monkeypatch.setenv("HF_HOME", str(home / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    run("add", MONEY, "--project", "shop")
    assert "could not be downloaded" in run("embed", check=False).stderr
    assert "could not be downloaded" in run("status").stdout
    assert len(data("recall", "invoices", "--project", "shop")) == 1


def test_with_meaning_off_embedding_is_refused(runtime, do, monkeypatch):
    monkeypatch.setenv("SLEEPTIME_MEANING", "false")
    runtime.settings = settings.load()
    with pytest.raises(UserError, match="meaning = true"):
        do("embed")


@pytest.mark.slow
def test_the_daemon_embeds_without_loading_torch_and_the_hook_needs_no_daemon(state, daemon):
    process = daemon()
    ask("add", text=MONEY, project="/srv/shop")
    eventually(lambda: ask("recall", query=PENNY, project="/srv/shop")["bullets"])
    assert "torch" not in Path(f"/proc/{process.pid}/maps").read_text()
    process.terminate()
    process.wait()
    assert MONEY in hook("UserPromptSubmit", cwd="/srv/shop", prompt=PENNY, session_id="s")
