import re

import pytest

from devbot.core import events
from devbot.core.errors import ConfigError
from devbot.dashboard.access import TOKEN_VARIABLE, Access
from devbot.dashboard.wording import markdown
from tests.dashboard.scene import Journal, dashboard

TOKEN = "dummy-dashboard-token"
MARKUP = """<script>alert(1)</script><img src=x onerror="alert(1)">"""


@pytest.mark.parametrize(("host", "names"), [("0.0.0.0", []), ("box", []), ("::1", ["box"])])
def test_any_reach_beyond_loopback_needs_a_long_token(host, names):
    with pytest.raises(ConfigError, match="needs a token"):
        Access.decide(host, names, {})
    with pytest.raises(ConfigError, match="under 16"):
        Access.decide(host, names, {TOKEN_VARIABLE: "short"})

    assert Access.decide(host, names, {TOKEN_VARIABLE: TOKEN}).is_private


def test_it_answers_only_to_its_own_names(page):
    def status(host):
        return page.get("/api/runs", headers={"Host": host}).status_code

    assert {status(host) for host in ("localhost:1", "LOCALHOST", "[::1]:80")} == {200}
    strange = ("other.example", "localhost.other.example", "other@localhost", "[", "")
    assert {status(host) for host in strange} == {421}


@pytest.mark.parametrize(
    "headers",
    [
        {},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null", "Content-Type": "application/json"},
        {"Content-Type": "text/plain; application/json"},
        {"Content-Type": "application/json", "Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_act(page, headers):
    run = Journal(page.store).end("failed")

    for prefix in ("", "/api"):
        assert page.post(f"{prefix}/runs/{run.id}/cancel", headers=headers).status_code == 403
    assert page.get(f"/runs/{run.id}/cancel").status_code == 405
    assert page.store.history(run.id).finished.status == "failed"

    assert page.submit(f"/runs/{run.id}/cancel").ok
    assert page.store.history(run.id).finished.status == "cancelled"


def test_a_process_on_the_same_machine_cannot_approve_and_what_was_typed_is_kept(page):
    run = Journal(page.store).end("waiting", "May I?", approval="these-files")

    by_form = page.submit(f"/runs/{run.id}/approve", subject="these-files", text="Fine by me")
    by_api = page.post(f"/api/runs/{run.id}/approve", json={"subject": "these-files"})

    assert (by_form.status_code, by_api.status_code) == (403, 403)
    assert ">Fine by me</textarea>" in by_form.text
    assert page.token not in by_form.text
    assert not page.store.history(run.id).all(events.Decided)


def test_with_a_token_nothing_but_health_is_open(tmp_path):
    with dashboard({"HOME": str(tmp_path), TOKEN_VARIABLE: TOKEN}, ["devbot.example"]) as page:
        run = Journal(page.store, title="Private plans")
        assert TOKEN not in page.link
        assert page.get("/healthz", headers={"Host": "devbot.example"}).json() == {"status": "ok"}
        for path in ("/metrics", "/api/runs", "/api/openapi.json", f"/api/runs/{run.id}/events"):
            assert page.get(path).status_code == 401
            assert page.get(path, headers={"Authorization": "Bearer wrong"}).status_code == 401
            assert page.get(path, headers={"Authorization": f"Bearer {TOKEN}"}).ok
        assert page.get("/runs?q=a").url == f"{page.root}/sign-in?to=%2Fruns%3Fq%3Da"
        assert page.submit("/sign-in", token="wrông").status_code == 401

        assert "Private plans" in page.submit("/sign-in", token=TOKEN, to="/runs").text
        (cookie,) = page.cookies
        assert cookie.has_nonstandard_attr("HttpOnly")
        assert TOKEN not in cookie.value
        for to in ("//other.example", "/\\other.example", "https://other.example"):
            sent = {"data": {"token": TOKEN, "to": to}, "headers": {"Origin": page.root}}
            assert page.post("/sign-in", **sent, allow_redirects=False).headers["Location"] == "/"

        page.submit("/sign-out")
        assert page.get("/api/runs").status_code == 401
        longer = {cookie.name: f"9{cookie.value}"}
        assert page.get("/api/runs", cookies=longer).status_code == 401


def test_markup_stays_text_on_every_page(page):
    run = Journal(page.store, MARKUP[:8], MARKUP, "<b>", text=MARKUP, url="javascript:alert(1)")
    run.implement(MARKUP, printed=MARKUP, text=MARKUP).gate(MARKUP, MARKUP, MARKUP)
    run.add(events.Warned(text=MARKUP), events.PullRequestPublished(number=1, url="javascript:1"))
    run.artifact(MARKUP, "text/markdown", MARKUP.encode()).end("waiting", MARKUP)

    tabs = [f"/runs/{run.id}{tab}" for tab in ("", "/transcript", "/diff", "/artifacts", "/ticket")]
    for path in ("/", "/runs", "/insights", f"/runs?repo={MARKUP}&q={MARKUP}", *tabs):
        reply = page.get(path)
        assert "&lt;script&gt;" in reply.text, path
        assert not re.search(r'<script>|<img src=x|href="javascript| style=', reply.text), path
        assert reply.headers["Content-Security-Policy"].startswith("default-src 'none'; ")
        assert "unsafe" not in reply.headers["Content-Security-Policy"]


def test_markdown_links_only_to_the_web_and_loads_nothing():
    links = "[a](javascript:x) [b](/sign-out) [c](//x.example) <data:text/html,x> [d](JAVA&#9;:x)"

    assert "<a" not in markdown(links)
    assert markdown('![a "chart"](https://x.example/p.png)').strip() == (
        '<p><a href="https://x.example/p.png" rel="noreferrer nofollow">'
        "Image: a &#34;chart&#34;</a></p>"
    )


@pytest.mark.parametrize("kind", ["text/html", "Text/HTML; charset=utf-8", "image/svg+xml"])
def test_html_and_svg_are_downloads(page, kind):
    run = Journal(page.store).artifact('a"\r\nb.html', kind, MARKUP.encode())

    reply = page.get(f"/api/runs/{run.id}/artifacts/1")

    assert reply.content == MARKUP.encode()
    assert reply.headers["Content-Type"] == "application/octet-stream"
    assert reply.headers["Content-Disposition"] == "attachment; filename*=UTF-8''a%22%0D%0Ab.html"
    assert reply.headers["X-Content-Type-Options"] == "nosniff"
    assert "No preview" in page.words(f"/runs/{run.id}/artifacts/1")


def test_bad_input_is_explained(page):
    run = Journal(page.store)
    cases = {
        "/runs?state=done": (422, "state"),
        "/runs?before=99999999999999999999": (422, "before"),
        "/api/insights?period=1y": (422, "'30d'"),
        "/runs/%00": (404, "There is no run"),
        f"/runs/{run.id}/artifacts/3": (404, "no artifact 3"),
        f"/api/runs/{run.id}/transcripts/-1": (404, "no agent call -1"),
        "/static/..%2Fapp.py": (404, "nothing at this address"),
        "/runs?q=%00%27&repo=%00": (200, "No run matches"),
    }

    for path, (status, words) in cases.items():
        assert ((reply := page.get(path)).status_code, words in reply.text) == (status, True), path
    assert page.submit(f"/runs/{run.id}/answer", text="x" * 270_000).status_code == 413
