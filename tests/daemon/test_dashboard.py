"""The dashboard, in a real browser."""

import json
import re
import subprocess
import time
from contextlib import closing
from urllib.parse import quote

import msgspec
import pytest
from browser import CHROMIUM, chromium
from model_server import Reply
from msgspec.structs import replace
from playwright.sync_api import expect
from product import BIN, apply, claude_log, hook, mistake

from sleeptime.daemon.web.dashboard import Dashboard
from sleeptime.playbook.bullet import Author, Bullet, Status
from sleeptime.playbook.delta import Delta
from sleeptime.playbook.errors import UserError
from sleeptime.playbook.evidence import Evidence, Reflection, Verdict, Vote
from sleeptime.playbook.pair import Pair, Relation
from sleeptime.store import compared, evidence, pairs, spend

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not CHROMIUM, reason="there is no `chromium` on PATH"),
]
expect.set_options(timeout=30_000)

PAGES = ("", "playbook", "bullet?id=1", "review", "guards", "team", "context", "compact")
SHOP = "/srv/shop"
FILE = ".sleeptime/playbook.md"


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def dashboard(runtime, do):
    def perform(name, arguments):
        return msgspec.to_builtins(do(name, **arguments))

    with closing(Dashboard(perform, runtime.settings, 0, lambda link: None)) as serving:
        yield serving


@pytest.fixture
def page(browser, dashboard):
    """A tab, which must throw nothing, break no policy and ask no other server."""
    faults, ours = [], dashboard.link.partition("#")[0]
    with closing(browser.new_context()) as context:
        tab = context.new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda said: "status of 40" in said.text or faults.append(said.text))
        tab.on("request", lambda sent: sent.url.startswith(ours) or faults.append(sent.url))
        yield tab
    assert not faults


@pytest.fixture
def visit(page, dashboard):
    def go(address=""):
        if page.url == "about:blank":
            page.goto(dashboard.link)
            page.wait_for_selector("main:not([aria-busy])")
        page.evaluate(
            """(address) => new Promise((drawn) => {
                const main = document.querySelector("main");
                new MutationObserver(drawn).observe(main, { childList: true });
                history.pushState(null, "", address);
                dispatchEvent(new Event("hashchange"));
            })""",
            f"#/{address}",
        )

    return go


@pytest.fixture
def learn(do, tmp_path):
    def read(**logs):
        for name, log in logs.items():
            (tmp_path / f"{name}.jsonl").write_text(log)
        do("learn", paths=[str(tmp_path)])

    return read


@pytest.fixture
def put(runtime):
    def add(*texts, project=SHOP, status=Status.ACTIVE, section="pitfalls", **fields):
        new = [Bullet("", project, section, text, status, Author.IMPORT) for text in texts]
        numbers = runtime.store.take("test lessons", len(new))
        new = [replace(b, lesson=f"l{n}", **fields) for b, n in zip(new, numbers, strict=True)]
        apply(runtime, [Delta("add", None, bullet) for bullet in new], "import")

    return add


@pytest.fixture
def checkout(tmp_path, monkeypatch):
    """A repository, in which the dashboard is started if this fixture is named before `page`."""
    subprocess.run(["git", "init", "-q", top := tmp_path / "shop"], check=True)
    (top / ".sleeptime").mkdir()
    monkeypatch.chdir(top)
    return top


def denied(cwd, command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "cwd": str(cwd)}
    sent = json.dumps({"hook_event_name": "PreToolUse", **call}).encode()
    return b"deny" in subprocess.check_output([BIN / "sleeptime-hook"], input=sent)


def part(page, name):
    return page.get_by_role("region", name=name)


def press(within, name):
    within.get_by_role("button", name=name).click()


def numbers(region):
    region.get_by_text("Numbers, by").click()
    return [row.split("\t")[1:] for row in region.locator("tbody tr").all_inner_texts()]


def vote(runtime, id, **verdicts):
    cast = [
        Vote(id, session, Verdict(verdict), Author.BUILTIN, f"why {verdict}", at=time.time())
        for session, some in verdicts.items()
        for verdict in some.split()
    ]
    evidence.add_reflection(runtime.store, Reflection(votes=tuple(cast)))


@pytest.mark.slow
def test_an_empty_store_says_what_to_do_next(page, visit):
    for address in ("", "playbook", "review", "context"):
        visit(address)
        expect(page.locator("main")).to_contain_text("sleeptime learn")
    visit("compact")
    press(page, "Compact now")
    expect(part(page, "The plan")).to_contain_text("Nothing to compact")
    visit("bullet?id=7")
    expect(page.get_by_role("alert")).to_contain_text("There is no bullet 7.")


def test_the_overview_shows_health_and_plots(page, visit, learn, runtime):
    now = time.time()
    learn(a=mistake("a", at=now - 3 * 86400), b=mistake("b", at=now - 86400))
    for days, tokens in [(2, 120_000), (0, 4500)]:
        spend.reserve(runtime.store, now - days * 86400, tokens, 300_000)
    with pytest.raises(UserError), runtime.job("backup"):
        raise UserError("The disk is full.")
    visit()
    health = part(page, "Health")
    expect(health).to_contain_text("Daemon not running")
    expect(health.get_by_role("row", name="reflect")).to_have_text(re.compile("just nowOK"))
    expect(health.get_by_role("row", name="backup")).to_contain_text("The disk is full.never")
    assert numbers(part(page, "Repeated failures")) == [["0"], ["50"]]
    assert numbers(part(page, "Playbook size")) == [["1", "0"]]
    spent = part(page, "Model spend")
    assert numbers(spent) == [["120,000", "300,000"], ["4,500", "300,000"]]
    budget, bar = (spent.locator(f"svg .{kind}").first.bounding_box() for kind in ("limit", "bar"))
    assert bar["height"] / (bar["y"] + bar["height"] - budget["y"]) == pytest.approx(0.4, abs=0.01)


@pytest.mark.slow
def test_the_spend_plot_shows_what_a_model_used(model, page, visit, learn, do):
    model.script = lambda request: Reply('{"lessons": []}', usage=(1200, 34))
    learn(a=mistake("a"))
    do("send_history", sessions=do("preview").history)
    assert model.requests
    visit()
    used = f"{1234 * len(model.requests):,}"
    expect(part(page, "Model spend")).to_contain_text(f"{used} of 300,000 tokens today")
    assert numbers(part(page, "Model spend")) == [[used, "300,000"]]


def test_the_overview_is_the_report_of_a_project(page, visit, learn, runtime):
    broken = ("make e2e", "Error: the browser binary is not usable on this host", 2)
    learn(**{name: mistake(name, at=(20_000 + n) * 86400) for n, name in enumerate("abc")})
    learn(**{name: claude_log(name, f"Ticket {name}", broken, cwd="/srv/lab") for name in "de"})
    vote(runtime, "st-00001", c="delivered recurred")
    visit()
    failures = part(page, "Failures that keep coming").get_by_role("listitem")
    expect(failures).to_contain_text(["3 calls in 3 sessions", "No cure known"])
    part(page, "Repeated failures").get_by_role("link", name="shop").click()
    expect(failures).to_have_text([re.compile("python3")])
    expect(part(page, "Repeated failures")).to_contain_text("2 of 6 calls")
    expect(part(page, "Given, and still broken")).to_contain_text("1 of 1 session")
    visit("playbook?query=python3")
    expect(page.get_by_role("listitem")).to_contain_text("came back in 1 of 1 session")


def test_evidence_names_the_tool_that_failed(page, visit, learn):
    def log(ticket):
        call = {"id": ticket, "function": {"name": "get_order", "arguments": '{"order": "12"}'}}
        messages = [
            {"role": "user", "content": f"Where is order {ticket}?"},
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": ticket, "content": "Error: order must start with #"},
        ]
        return json.dumps({"messages": messages}) + "\n"

    learn(a=log("a"), b=log("b"))
    visit("bullet?id=1")
    quote = part(page, "Evidence").get_by_role("listitem").first.locator("pre")
    expect(quote).to_contain_text(['get_order {"order"', "must start with #"])
    visit()
    expect(part(page, "Repeated failures")).to_contain_text("without times")
    expect(part(page, "Repeated failures").locator("svg")).to_have_count(0)


@pytest.mark.slow
def test_the_overview_lists_what_was_learned_since_the_last_visit(page, visit, learn, do, put):
    put("Known before.")
    learn(a=mistake("a"))
    do("visit")
    learn(b=mistake("b"))
    do("add", text="Written by the user.")
    for _ in range(2):
        visit()
        listed = part(page, "Learned since your last visit").get_by_role("listitem")
        expect(listed).to_have_text([re.compile("python3")])
    later = page.context.new_page()
    later.goto(page.url)
    expect(part(later, "Learned since")).to_contain_text("Nothing new.")


@pytest.mark.slow
def test_the_playbook_is_searched_filtered_and_paged(page, visit, put):
    put(*(f"Rule number {n}." for n in range(30)))
    put("Deploy with make.", project="other", section="commands")
    put("Never deploy on Friday.", project=None, status=Status.CANDIDATE)
    visit("playbook")
    texts = page.locator(".text")
    expect(texts).to_have_count(25)
    page.get_by_role("link", name="Next").click()
    expect(page.get_by_text("26 to 32 of 32")).to_be_visible()
    page.get_by_label("Search").fill("DEPLOY")
    expect(texts).to_have_text(["Never deploy on Friday.", "Deploy with make."])
    for name, choice, found in [
        ("Project", "other", "Deploy with make."),
        ("Project", "Global only", "Never deploy on Friday."),
        ("Section", "commands", "Deploy with make."),
        ("Status", "Candidate", "Never deploy on Friday."),
    ]:
        page.get_by_label(name).select_option(label=choice)
        expect(texts).to_have_text([found])
        page.reload()
        expect(texts).to_have_text([found])
        page.get_by_label(name).select_option(label="All")
        expect(texts).to_have_count(2)
    page.get_by_label("Search").fill("nowhere")
    expect(page.get_by_text("Nothing matches.")).to_be_visible()


def test_a_bullet_shows_its_evidence_deliveries_and_history(page, visit, learn, runtime):
    learn(a=mistake("a"))
    learn(b=mistake("b"), c=claude_log("c", "From now on, always use Decimal for prices."))
    vote(runtime, "st-00001", x="delivered helpful", y="delivered recurred", z="delivered")
    visit("playbook?query=python3")
    page.get_by_role("link", name="st-00001").click()
    quote = part(page, "Evidence").get_by_role("listitem").first.locator("pre")
    expect(quote).to_contain_text(["python manage.py", "command not found", "python3 manage.py"])
    expect(part(page, "Deliveries")).to_contain_text("3 sessions: 1 helpful, 0 harmful, 1 recurred")
    expect(part(page, "Deliveries")).to_contain_text("Why helpful")
    expect(part(page, "History")).to_contain_text("Status: candidate → active.")
    visit("bullet?id=2")
    expect(part(page, "Evidence")).to_contain_text("From now on, always use Decimal for prices.")


def test_a_bullet_is_edited_pinned_retired_and_brought_back(page, visit, put, do):
    put("Use make.")
    visit("bullet?id=1")
    press(page, "Edit")
    page.get_by_label("Text").fill("x" * 5000)
    press(page, "Save")
    expect(page.get_by_role("dialog").get_by_role("alert")).to_contain_text("at most 4,000")
    page.get_by_label("Text").fill("Use `just`, not make.")
    press(page, "Save")
    expect(part(page, "History").locator("del")).to_have_text("Use make.")
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert (do("show", id="1").content, do("show", id="1").pinned) == (
        "Use `just`, not make.",
        True,
    )
    press(page, "Retire")
    expect(page.get_by_text("No agent gets it.")).to_be_visible()
    assert not do("recall", project=SHOP).bullets
    press(page, "Undo")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    assert do("recall", project=SHOP).bullets


@pytest.mark.slow
def test_forget_shows_its_preview_and_then_its_receipt(page, visit, learn, do):
    learn(a=mistake("a"), b=mistake("b"))
    visit("bullet?id=1")
    press(page, "Forget…")
    expect(page.get_by_role("dialog")).to_contain_text("This removes 1 bullet, 2 sightings")
    expect(page.get_by_role("button", name="Cancel")).to_be_focused()
    page.keyboard.press("Enter")
    assert do("list")
    press(page, "Forget…")
    press(page, "Forget for good")
    expect(part(page, "Out of reach")).to_contain_text("the agents' own logs")
    expect(page.locator("body")).not_to_contain_text("python3")
    assert not do("list")
    page.get_by_role("link", name="Playbook").click()
    expect(page.get_by_text("No bullets yet.")).to_be_visible()


@pytest.mark.slow
def test_review_settles_what_waits_for_a_person(page, visit, put, runtime, do):
    put("Install the helper first.", status=Status.HELD, reason="It brings in an install.")
    put("Seen once.", status=Status.CANDIDATE)
    put("Use tabs.", conflicts=("st-00004",))
    put("Never use tabs.", conflicts=("st-00003",))
    put("Start the database first.")
    vote(runtime, "st-00005", a="delivered recurred", b="delivered recurred", c="delivered")
    visit("review")
    expect(part(page, "Told, and still")).to_contain_text("came back in 2 of 3 sessions")
    expect(part(page, "Lessons to decide")).to_contain_text("It brings in an install.")
    expect(part(page, "Conflicts").locator(".text")).to_have_text(["Use tabs.", "Never use tabs."])
    for name, button, after in [
        ("Lessons to decide", "Retire st-00001", "Nothing is held."),
        ("Candidates", "Approve st-00002", "No candidates."),
        ("Conflicts", "Retire st-00003", "No contradictions"),
    ]:
        press(part(page, name), button)
        expect(part(page, name)).to_contain_text(after)
    assert [bullet.id for bullet in do("list")] == ["st-00002", "st-00004", "st-00005"]


def test_review_merges_a_doubtful_pair(page, visit, put, runtime, do):
    put("Keep replies brief.")
    put("Give short answers.")
    shown = {bullet.id: bullet for bullet in do("list")}
    pairs.put(runtime.store, [Pair(*sorted(shown), Relation.DOUBTFUL)], shown)
    visit("review")
    press(part(page, "Conflicts"), "Merge")
    expect(part(page, "Conflicts")).to_contain_text("No contradictions")
    assert len(do("list")) == 1


def test_a_wording_that_was_not_shown_is_not_approved(page, visit, put, runtime, do):
    put("Install the helper first.", status=Status.HELD)
    visit("review")
    (old,) = do("list", statuses=["held"])
    apply(
        runtime, [Delta("update", old, replace(old, content="Install something else."))], "curator"
    )
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("has changed in the meantime")
    assert not do("list")


def test_a_double_click_decides_one_bullet(page, visit, put, do):
    put("First.", "Second.", "Third.", status=Status.HELD)
    visit("review")
    page.get_by_role("button", name="Approve st-00001").hover()
    for count in (1, 2):
        page.mouse.down(click_count=count)
        page.mouse.up(click_count=count)
        expect(page.get_by_role("heading", name="Lessons to decide 2")).to_be_visible()
    press(page, "Retire st-00003")
    expect(page.get_by_role("status")).to_have_text("Retired st-00003.")
    assert [bullet.content for bullet in do("list")] == ["First."]


def test_clearing_the_last_page_of_a_queue_shows_the_one_before(page, visit, put):
    put(*(f"Rule {n}." for n in range(26)), status=Status.HELD)
    put("Another project's.", status=Status.HELD, project="other")
    visit(f"review?held=25&project={SHOP}")
    press(page, "Retire st-00026")
    expect(part(page, "Lessons to decide").get_by_role("listitem")).to_have_count(25)


def test_a_conflict_shows_which_side_agents_get(page, visit, put, do):
    put("Use tabs.", conflicts=("st-00002",))
    put("Never use tabs.", conflicts=("st-00001",))
    (given,) = do("recall", project=SHOP).bullets
    for address, side in [("review", ".pair > div"), ("playbook", "li")]:
        visit(address)
        expect(page.locator(side, has_text=given.id)).to_contain_text("Active")
        expect(page.locator(side, has_text="Not given")).to_have_count(1)


@pytest.mark.slow
def test_a_stale_edit_keeps_its_draft_beside_the_newer_text(page, visit, put, do):
    put("Use make.")
    visit("bullet?id=1")
    press(page, "Edit")
    do("edit", id="1", text="Use ninja.", section="commands")
    page.get_by_label("Text").fill("Use just.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Use ninja.")
    expect(page.get_by_label("Text")).to_have_value("Use just.")
    assert do("show", id="1").content == "Use ninja."
    press(page, "Save")
    expect(page.locator(".large")).to_have_text("Use just.")
    assert do("show", id="1").section == "commands"
    press(page, "Pin")
    expect(page.get_by_role("button", name="Unpin")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_role("button", name="Unpin")).to_have_count(0)
    press(page, "Undo")
    expect(page.locator(".large")).to_have_text("Use ninja.")


@pytest.mark.slow
def test_a_suggested_guard_is_set_only_on_what_was_shown_and_removed(
    page, visit, learn, runtime, do
):
    learn(**{name: mistake(name, at=(20_000 + n) * 86400) for n, name in enumerate("abc")})
    vote(runtime, "st-00001", c="delivered recurred")
    visit("guards")
    press(part(page, "Suggested"), "Guard st-00001")
    expect(page.get_by_label("Command")).to_have_value("python manage.py migrate")
    page.get_by_label("Command").fill("python | tee")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("plain words of one command")
    page.get_by_label("Command").fill("python")
    do("edit", id="1", text="Use `python3`.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Use python3.")
    assert not do("guards")
    press(page, "Save")
    expect(part(page, "Your guards")).to_contain_text("Denies python")
    expect(part(page, "Suggested")).to_contain_text("None.")
    assert denied(SHOP, "python x.py")

    do("guard", id="1", commands=["python"], remind=True)
    press(page, "Remove python")
    expect(page.get_by_role("alert")).to_contain_text("has changed in the meantime")
    visit("bullet?id=1")
    expect(part(page, "Guards")).to_contain_text(re.compile("Reminds before.*Stopped 1 call"))
    press(page, "Remove python")
    expect(part(page, "Guards")).to_have_count(0)
    assert not denied(SHOP, "python x.py")


def test_a_bullet_is_moved_to_a_folder_and_to_every_project(page, visit, put, do):
    put("Use make.")
    visit("bullet?id=1")
    press(page, "Edit")
    page.get_by_label("Folder").fill("../web")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("no folder inside a repository")
    page.get_by_label("Folder").fill("web/")
    press(page, "Save")
    expect(page.locator(".panel")).to_contain_text(f"{SHOP}, only in web/")
    press(page, "Edit")
    page.get_by_label("Applies to").select_option(label="Every project")
    press(page, "Save")
    expect(part(page, "History")).to_contain_text(f"Project: {SHOP} → all. Folder: web → all.")
    assert [bullet.content for bullet in do("recall", project="other").bullets] == ["Use make."]


def test_a_projects_review_offers_to_raise_what_two_projects_found(page, visit, learn, do):
    rule = "From now on, always use Decimal for prices."
    learn(a=claude_log("a", rule), b=claude_log("b", rule, cwd="/srv/lab"))
    visit(f"review?project={SHOP}")
    assert not do("recall", project="other").bullets
    press(page, "Give to every project")
    expect(part(page, "Lessons to decide")).to_contain_text("Nothing is held.")
    assert "Decimal" in do("recall", project="other").text


def test_sharing_writes_only_what_it_showed(checkout, page, visit, do):
    do("add", text="Use make.", project=str(checkout))
    visit("bullet?id=1")
    press(page, "Share…")
    dialog = page.get_by_role("dialog")
    expect(dialog.locator("pre")).to_contain_text("- Use make.")
    page.get_by_label("Why").fill("CI does.")
    do("guard", id="1", commands=["ninja"])
    press(dialog, "Share")
    expect(dialog.get_by_role("alert")).to_contain_text("has changed in the meantime")
    expect(dialog.locator("pre")).to_contain_text("Guard: `ninja`")
    assert not (checkout / FILE).exists()
    press(dialog, "Share")
    expect(page.locator(".panel").first).to_contain_text("You shared it.")
    assert "  - Why: CI does.\n  - Guard: `ninja`\n" in (checkout / FILE).read_text()
    assert denied(checkout, "ninja")
    visit("context")
    page.locator("#part-playbook").get_by_role("link").click()
    expect(part(page, "shop")).to_contain_text("Denies ninja")


def test_a_teams_item_waits_for_a_yes_to_the_wording_shown(checkout, page, visit):
    item = "- Use pnpm.\n  - Guard: `{}`\n"
    (checkout / FILE).write_text(item.format("yarn"))
    visit()
    page.get_by_role("link", name="1 team item").click()
    expect(part(page, "From your team")).to_contain_text("Would deny yarn")
    (checkout / FILE).write_text(item.format("npm install"))
    press(page, "Approve")
    expect(page.get_by_role("alert")).to_contain_text("has changed in the meantime")
    assert not denied(checkout, "npm install")
    visit("guards")
    for button, then, stopped in [("Approve", "Revoke", True), ("Revoke", "Approve", False)]:
        press(page, button)
        expect(page.get_by_role("button", name=then)).to_be_visible()
        assert denied(checkout, "npm install") == stopped


def test_back_returns_to_the_place_in_the_list(page, visit, put):
    put(*(f"Rule {n}." for n in range(25)))
    visit("playbook")
    (last := page.get_by_role("link", name="Rule 0.")).click()
    expect(part(page, "History")).to_be_visible()
    page.go_back()
    expect(last).to_be_in_viewport()


def test_the_context_page_shows_exactly_what_the_hook_gives(
    page, visit, put, do, runtime, monkeypatch
):
    monkeypatch.setenv("SLEEPTIME_START_TOKENS", "70")
    runtime.settings = replace(runtime.settings, start_tokens=70)
    put("Use make.", pinned=True)
    put("Before a release to staging, rotate the kiosk certificate with `certctl rotate`. " * 2)
    put("Another project's rule.", project="other")
    do("set_block", label="facts", value="Prices are in euros.", project=SHOP)
    prompt = "Rotate the kiosk certificate before the release to staging"
    visit("context")
    page.get_by_label("Trial prompt").fill(prompt)
    press(page, "Try it")
    expect(page.locator("#part-prompt")).to_contain_text("certctl")
    blocks, playbook, later = page.locator("pre").all_text_contents()
    assert f"{blocks}\n{playbook}" == hook("SessionStart", cwd=SHOP, session_id="s")
    assert later == hook("UserPromptSubmit", cwd=SHOP, session_id="s", prompt=prompt)
    assert "kiosk" not in page.url
    assert do("trial", project=SHOP, prompt=prompt).already == []

    trial = do("trial", project=SHOP, prompt=prompt)
    bar = page.locator(".tokens")
    widths = [piece.bounding_box()["width"] for piece in bar.locator("div").all()]
    shares = [bar.bounding_box()["width"] * each.tokens / trial.budget for each in trial.parts]
    assert widths == pytest.approx(shares, abs=1)

    page.get_by_label("Given through").select_option(label="Your own agent loop")
    expect(page.locator("#part-system")).to_be_visible()
    shown = page.locator("pre:not(#part-tools)").all_text_contents()
    assert "\n".join(shown) == do("context", project=SHOP).text


def test_a_trial_tells_what_was_given_already_and_what_was_left_out(page, visit, put, do):
    put("Run the tests with `make check`.")
    do("set_block", label="long", value="word " * 9000, limit=50_000, project=SHOP)
    visit("context")
    expect(page.get_by_text("Left out for lack of room: block long.")).to_be_visible()
    for prompt, said in {"run the tests": "already: st-00001", "bake a cake": "No bullet"}.items():
        page.get_by_label("Trial prompt").fill(prompt)
        press(page, "Try it")
        expect(page.locator("main").get_by_role("status")).to_contain_text(said)


@pytest.mark.slow
def test_blocks_are_added_and_edited_without_losing_an_agents_write(page, visit, put, do):
    put("Use make.")
    visit("context")
    press(page, "Add a block")
    page.get_by_label("Label").fill("facts")
    page.get_by_label("Value").fill("Prices are in euros.")
    press(page, "Save")
    expect(page.locator("#part-blocks")).to_contain_text("Prices are in euros.")

    press(page, "Edit facts")
    expect(page.get_by_label("Value")).to_have_value("Prices are in euros.")
    do("memory_append", label="facts", text="Tax is 20%.", project=SHOP)
    page.get_by_label("Value").fill("Prices are in yen.")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("has changed in the meantime")
    expect(page.get_by_role("alert")).to_contain_text("Tax is 20%.")
    do("set_block", label="facts", read_only=True, agents=["ann"], project=SHOP)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("only for ann")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    (block,) = do("blocks", project=SHOP)
    assert (block.value, block.read_only, block.agents) == ("Prices are in yen.", True, ("ann",))

    press(page, "Edit facts")
    expect(page.get_by_label("Value")).to_have_value("Prices are in yen.")
    do("delete_block", label="facts", project=SHOP)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("there is no block facts now")
    press(page, "Save")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert do("blocks", project=SHOP)[0].agents == ("ann",)
    visit("context")
    press(page, "Delete facts")
    expect(page.get_by_text("No blocks yet.")).to_be_visible()


def test_a_global_block_alone_is_compiled_and_its_label_is_not_taken_twice(page, visit, do):
    visit("context?through=compiled")
    press(page, "Add a block")
    do("set_block", label="facts", value="Prices are in euros.")
    page.get_by_label("Label").fill("facts")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("facts exists already")
    visit("context?through=compiled")
    expect(page.locator("#part-blocks")).to_contain_text("Prices are in euros.")


def test_compact_shows_its_plan_then_applies_and_undoes_it(page, visit, put, do, runtime):
    put(*["Run the tests before committing."] * 2)
    put(*(f"Bad advice {n}." for n in range(12)), imported_harmful=5)
    compared.mark(runtime.store, [bullet.id for bullet in do("list")])  # so no model is loaded
    visit("compact")
    press(page, "Compact now")
    plan = part(page, "The plan")
    expect(plan).to_contain_text("From 14 active bullets")
    press(plan, "Show more")
    expect(plan.get_by_role("listitem")).to_contain_text(["into st-00001", *["harmful 5"] * 12])
    expect(plan).to_contain_text("a large share")
    assert len(do("list")) == 14
    press(page, "Apply the plan")
    expect(part(page, "Compactions")).to_contain_text("13 fewer active")
    assert len(do("list")) == 1
    visit()
    expect(part(page, "Playbook size").locator("svg .mark")).to_have_count(1)
    visit("compact")
    press(page, "Undo")
    expect(part(page, "Compactions")).to_contain_text("Undone")
    assert len(do("list")) == 14


@pytest.mark.slow
def test_markup_stays_text_and_every_page_fits_a_phone(checkout, page, visit, put, do, runtime):
    evil = "<img src=x onerror=alert(1)><script>alert(2)</script>`<b>x</b>`\u202e" + "w" * 90
    fields = {"project": evil, "section": evil, "reason": evil}
    for status in (Status.ACTIVE, Status.ACTIVE, Status.HELD):
        put(evil, status=status, **fields)
    row = Evidence("l1", evil, (1,), Author.MODEL, evil, quote=evil)
    cast = Vote("st-00001", evil, Verdict.RECURRED, Author.MODEL, evil)
    evidence.add_reflection(runtime.store, Reflection((row,), (cast,)))
    do("set_block", label="facts", value=evil, description=evil, project=evil)
    do("guard", id="1", commands=["w" * 90])
    (checkout / FILE).write_text(f"- {evil}\n  - Guard: `<b>x</b>`\n")
    page.set_viewport_size({"width": 320, "height": 700})
    for address in PAGES:
        visit(f"context?project={quote(evil)}" if address == "context" else address)
        if address == "compact":
            press(page, "Compact now")
        shown = page.locator(".text, pre").first
        expect(shown).to_contain_text("<img src=x onerror=alert(1)><script>")
        expect(shown).to_contain_text("⟨U+202E⟩")
        expect(page.locator("main :is(img, script, b)")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 320, address


@pytest.mark.slow
def test_the_keyboard_is_enough_and_every_control_has_a_name(page, visit, put, do):
    put("First.", "Second.", status=Status.HELD)
    for address in PAGES:
        visit(address)
        tree = page.locator("body").aria_snapshot()
        assert not re.search(r"- (?:button|link|textbox|searchbox|combobox)(?! \")", tree), address
    visit("review")
    for _ in range(3):
        page.keyboard.press("Tab")
    expect(page.get_by_role("button", name="Approve st-00001")).to_be_focused()
    expect(page.locator(":focus")).to_have_css("outline-style", "solid")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Approved st-00001.")
    expect(page.get_by_role("heading", name="Lessons to decide 1")).to_be_focused()
    assert [bullet.content for bullet in do("list")] == ["First."]


def test_it_follows_the_light_or_dark_setting(page, visit):
    visit()
    for scheme, colour in {"light": "rgb(247, 247, 245)", "dark": "rgb(20, 22, 26)"}.items():
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("body")).to_have_css("background-color", colour)


def test_a_link_lets_in_one_browser_and_no_address_holds_the_token(page, visit, browser, dashboard):
    link, asked = dashboard.link, []
    page.on("request", lambda sent: asked.append(sent.url + sent.headers.get("referer", "")))
    visit()
    assert "ticket" not in page.url
    assert page.evaluate("localStorage.token") not in "".join([link, *asked])
    assert not page.context.cookies()
    page.goto(link)
    expect(part(page, "Health")).to_be_visible()
    with closing(browser.new_context()) as other:
        (stranger := other.new_page()).goto(link)
        expect(stranger.get_by_role("alert")).to_contain_text("This browser is not let in.")
        dashboard.close()
        stranger.get_by_role("link", name="Review").click()
        expect(stranger.get_by_role("alert")).to_contain_text("Start sleeptime ui again")
