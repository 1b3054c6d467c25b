"""The dashboard in a real Chromium, over a real worker and a scripted agent."""

import base64
import re
import signal

import pytest
from playwright.sync_api import expect, sync_playwright

from devbot.core import events
from devbot.core.options import RunOptions
from tests.conftest import QuickProject
from tests.dashboard.scene import Journal, dashboard
from tests.fleet.scene import Fleet, until
from tests.real import install

QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
QUIET += ["--disable-component-update", "--disable-sync"]
PATIENCE_MS = 120_000
PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=="
)
MARKUP = "<script>window.ran=1</script><img src=/seen onerror=window.ran=1>"
REPORT = f"""
    FILES = {{
        "notes.md": b"# Notes\\n\\n{MARKUP}\\n\\n[link](javascript:window.ran=1) ![x](/seen)",
        "page.html": b"{MARKUP}",
        "drawing.svg": b"<svg xmlns='http://www.w3.org/2000/svg' onload='window.ran=1'/>",
        "shot.png": {PIXEL!r},
    }}

    class Report(Step):
        name = "report"

        def run(self, ctx):
            for name, content in FILES.items():
                (ctx.output_dir / name).write_bytes(content)
                ctx.artifacts.add_file(key=name, path=ctx.output_dir / name)

    @hookimpl
    def devbot_steps():
        return [Report]
"""


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    expect.set_options(timeout=PATIENCE_MS)
    env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
    with sync_playwright() as driver:
        program = install.program("chromium")
        yield driver.chromium.launch(executable_path=program, args=QUIET, env=env)


@pytest.fixture
def tab(browser):
    """A tab that keeps what it asked for, and fails the test on a script's error or a policy's."""
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        tab, faults = context.new_page(), []
        tab.asked = []
        tab.on("request", lambda request: tab.asked.append(request.url))
        tab.on("pageerror", faults.append)
        tab.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        yield tab
        assert faults == []


@pytest.fixture
def project(tmp_path, fork_server):
    project = QuickProject(tmp_path, fork_server)
    yield project
    for command in project.started:
        command.kill()


@pytest.fixture
def page(project):
    with dashboard(project.env) as page:
        yield page


def start_worker(fleet, tab):
    fleet.worker = fleet.project.start("worker", "--json", "--ui", "--port=0")
    tab.goto(fleet.until(lambda: fleet.log("dashboard.started"))[0]["url"])


def test_a_live_run_is_followed_cancelled_and_retried(project, tab):
    fleet, go_on = Fleet(project), project.folder / "go-on"
    chatter = f"echo First words; until [ -e {go_on} ]; do sleep 0.05; done; echo Later words"
    fleet.gate(first=chatter)
    fleet.agent.on("implement", write={"hello.txt": "Hello, dashboard\n"})
    start_worker(fleet, tab)
    expect(tab.get_by_role("heading", level=1)).to_have_text("Nothing needs you")

    fleet.ticket("A-1")
    tab.locator("#running a[href^='/runs/']").click()
    expect(tab.locator(".console")).to_contain_text("First words")
    tab.evaluate("window.isSamePage = true")
    tab.get_by_role("button", name="Cancel", exact=True).click()
    go_on.touch()
    expect(tab.locator(".console")).to_contain_text("Later words")
    assert tab.evaluate("window.isSamePage")

    tab.get_by_role("button", name="Cancel the run").click()  # Updates have left the dialog open.
    expect(tab.locator("#state")).to_have_text("Cancelled")
    tab.get_by_role("button", name="Retry").click()
    expect(tab.locator("#state")).to_have_text("Delivered")
    expect(tab.locator("#timeline")).to_contain_text("attempt 2")
    tab.get_by_role("link", name="Diff").click()
    expect(tab.locator(".diff .added")).to_have_text(re.compile("Hello, dashboard"))
    assert fleet.pushed() == {"devbot/a-1": ["hello.txt"]}


def test_a_question_is_answered_by_keyboard(project, tab):
    fleet = Fleet(project)
    fleet.agent.on("clarity", '{"implementable": false, "questions": ["Which colour?"]}')
    fleet.agent.on("clarity", '{"implementable": true}')
    fleet.ticket("A-1")
    start_worker(fleet, tab)
    expect(tab.locator("#needing")).to_contain_text("Which colour?")

    for key in ("Tab", "Enter", "Tab", "Enter"):  # Skip to the content, and open what is first.
        tab.keyboard.press(key)
    tab.get_by_label("Your answer").press_sequentially("Blue.")
    with tab.expect_response(tab.url):
        pass  # An update, which must keep both the text and the focus.
    tab.keyboard.press("Tab")
    tab.keyboard.press("Enter")

    expect(tab.locator("#state")).to_have_text("Delivered")
    assert "Blue." in fleet.agent.prompts("implement")[0]


def test_what_is_to_be_approved_never_changes_under_the_reader(page, tab):
    run = Journal(page.store).end("waiting", "Change the README?", approval="first")
    tab.goto(page.link)
    tab.goto(f"{page.root}/runs/{run.id}")

    run.add(events.RunResumed(options=RunOptions())).end("waiting", "Change CI?", approval="second")

    expect(tab.locator("#stale")).to_contain_text("has moved on")
    expect(tab.locator("#outcome")).to_contain_text("Change the README?")
    tab.get_by_role("button", name="Approve").click()
    expect(tab.get_by_role("alert")).to_contain_text("not waiting for that approval")
    assert not page.store.history(run.id).all(events.Decided)


def test_filters_and_search_live_in_the_url(page, tab):
    Journal(page.store, "A-1", "Round refunds", "billing").end("failed")
    Journal(page.store, "A-2", "Split refunds", "billing").deliver()
    Journal(page.store, "B-1", "Sort sizes", "shop").end("failed")
    rows = tab.locator("tbody .key")
    tab.goto(f"{page.root}/runs")

    tab.get_by_label("Status").select_option("failed")
    expect(rows).to_have_text(["B-1", "A-1"])
    tab.wait_for_load_state()
    tab.keyboard.type("/refund\n")
    expect(rows).to_have_text(["A-1"])
    assert tab.url == f"{page.root}/runs?q=refund&state=failed"

    tab.go_back()
    expect(rows).to_have_text(["B-1", "A-1"])
    Journal(page.store, "C-1").end("failed")
    expect(rows).to_have_text(["C-1", "B-1", "A-1"])


def test_artifacts_are_previewed_and_markup_does_nothing_anywhere(project, page, tab):
    project.add_ticket("TASK-1", MARKUP, MARKUP)
    project.agent.on("implement", MARKUP, write={"page.html": MARKUP})
    project.pipeline("report", plugins=[project.plugin(REPORT)])
    run = f"/runs/{project.deliver().outcome.run_id}"

    tabs = [f"{run}{part}" for part in ("", "/transcript", "/diff", "/ticket", "/artifacts/1")]
    parts = ["#latest", "tbody", "#summary", ".console", ".diff", "#ticket", "#preview"]
    for path, part in zip(["/", "/runs", *tabs], parts, strict=True):
        tab.goto(page.root + path)
        expect(tab.locator(part)).to_contain_text(MARKUP)
        assert tab.evaluate("window.ran") is None
    expect(tab.locator("#preview h3")).to_have_text("Notes")
    expect(tab.locator("#preview a")).to_have_count(0)

    tab.get_by_role("link", name="shot.png").click()
    expect(tab.locator("#preview img")).to_have_js_property("naturalWidth", 1)
    for number, name in ((2, "page.html"), (3, "drawing.svg")):
        with tab.expect_download() as download:
            tab.evaluate("address => { location = address }", f"/api{run}/artifacts/{number}")
        assert download.value.suggested_filename == name
    assert tab.evaluate("window.ran") is None
    assert [url for url in tab.asked if "/seen" in url or not url.startswith(page.root)] == []


def test_a_page_on_another_port_cannot_cancel_a_run(page, tab):
    run = Journal(page.store).end("failed")
    tab.goto(page.link)
    form = f"<form method=post action={page.root}/runs/{run.id}/cancel><button>Go</button></form>"
    other = "http://127.0.0.1:8000/"  # The tab itself answers for it.
    tab.route(other, lambda route: route.fulfill(content_type="text/html", body=form))
    tab.goto(other)

    tab.get_by_role("button").click()

    expect(tab.get_by_role("alert")).to_contain_text("did not come from the dashboard's own pages")
    assert page.store.history(run.id).finished.status == "failed"


def test_no_page_is_wider_than_a_phone_and_the_theme_is_kept(page, tab):
    long = "unbroken" * 40
    run = Journal(page.store, long[:60], long, long, text=long).implement(long, 12.5, printed=long)
    run.gate(long, long, long).artifact(long, "text/plain", long.encode()).end("waiting", long)
    tab.set_viewport_size({"width": 360, "height": 700})

    tabs = [
        f"/runs/{run.id}{part}" for part in ("", "/transcript", "/diff", "/artifacts", "/ticket")
    ]
    for path in ("/", "/runs", "/insights", "/api", "/sign-in", "/missing", *tabs):
        tab.goto(page.root + path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path

    ground = "getComputedStyle(document.documentElement).backgroundColor"
    light = tab.evaluate(ground)
    tab.get_by_role("button", name="Switch between light and dark").click()
    tab.reload()
    assert tab.evaluate(ground) != light


def test_the_fleet_demo_comes_alive(project, tab):
    demo = project.start("demo", "--fleet", "--port=0", "--dir", str(project.folder / "demo"))
    link = until(lambda: re.search(r"http://\S+", demo.printed(2)), lambda: demo.printed(2))[0]
    tab.goto(link)

    for state in ("Unrouted", "Waiting for an answer", "for approval", "Incomplete", "Failed"):
        expect(tab.locator("#needing")).to_contain_text(state)
    tab.get_by_role("link", name="SHOP-42").click()
    tab.get_by_role("button", name="Approve").click()
    expect(tab.locator("#state")).to_have_text("Delivered")

    demo.kill(signal.SIGTERM)
    assert demo.wait().code == 0
