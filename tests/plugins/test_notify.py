import re
import socket
import threading

import devbot_notify
import pytest
from devbot_notify import webhook
from devbot_notify.message import message
from markdown_it import MarkdownIt

from devbot.api import History, events
from tests.fakes.server import DROP, FakeServer, Reply, route

KEY = "XXXXsecretXXXXsecretXXXX"
PINGS = (
    "<!channel> <!here|here> <!subteam^S1> <@U1> <#C1> @everyone x.@all &#64;here \\@channel "
    "<https://example.com|safe> [safe](https://example.com) ![](https://example.com/a.png)"
)


class FakeChat(FakeServer):
    @route("POST", f"/services/T1/B1/{KEY}")
    def post(self, request):
        if request.headers.get_content_type() != "application/json" or not request.json["text"]:
            return Reply(400, b"invalid_payload")
        return Reply(200, b"ok")

    @property
    def env(self):
        return {"DEVBOT_NOTIFY_WEBHOOK_URL": f"{self.url}/services/T1/B1/{KEY}"}

    @property
    def messages(self):
        return [each.request.json["text"] for each in self.exchanges if each.reply.body == b"ok"]


@pytest.fixture
def chat():
    with FakeChat() as chat:
        yield chat


def journal(status="delivered", reason=None, *, title="Add tea", url=None, pull_request=None):
    """Return the events that a notification is made from."""
    published = [events.PullRequestPublished(number=7, url=pull_request)] if pull_request else []
    return History(
        [
            events.RunStarted.model_construct(run_id="0a1b2c3d4e", task_key="SHOP-1"),
            events.TaskFetched(title=title, url=url, status=None, fingerprint="", task=""),
            *published,
            events.RunFinished(status=status, reason=reason),
        ]
    )


def text_of(history):
    return message(history.events[-1], history)


def hear(history, env):
    devbot_notify.devbot_event(history.events[-1], history, env)


def test_a_delivery_is_posted_once_with_the_url_from_an_env_file(project, chat):
    project.write({".devbot/.env": "".join(f"{k}={v}\n" for k, v in chat.env.items())})
    project.agent.on("implement", write={"feature.txt": "x"}, run="env")

    first, again = project.deliver(), project.deliver()

    assert (first.code, again.code) == (0, 0)
    assert chat.messages == [
        "✅ TASK-1 delivered: Add a feature\n"
        f"Pull request 1\n`devbot runs show {first.outcome.run_id}`"
    ]
    kept = [file.read_bytes() for file in project.home.rglob("*") if file.is_file()]
    assert any(b"DEVBOT_PURPOSE=implement" in content for content in kept)
    assert not any(b"DEVBOT_NOTIFY_WEBHOOK_URL" in each or KEY.encode() in each for each in kept)


def test_a_resumed_run_is_posted_only_when_it_ends_otherwise(project, chat):
    project.env |= chat.env
    project.agent.on("implement", "Broken.", exit_code=1)
    project.agent.on("implement", "Broken.", exit_code=1)
    project.agent.on("implement", write={"feature.txt": "x"})

    assert [project.deliver().code for _ in range(3)] == [1, 1, 0]

    assert [text.split()[2] for text in chat.messages] == ["failed:", "delivered:"]


def test_a_misspelt_outcome_is_named_once_and_the_others_still_count(project, chat):
    project.env |= chat.env | {"DEVBOT_NOTIFY_ON": "faild, Delivered"}

    result = project.deliver()

    assert result.stderr.count("DEVBOT_NOTIFY_ON names 'faild', which is no outcome.") == 1
    assert "Choose from: delivered, planned, unchanged, failed" in result.stderr
    assert len(chat.messages) == 1


@pytest.mark.parametrize(
    ("chosen", "posted"),
    [
        ("", ["delivered", "failed", "incomplete", "waiting"]),
        ("deferred,stopped", ["stopped", "deferred"]),
        ("faild", []),
    ],
)
def test_only_the_chosen_outcomes_are_posted(chat, chosen, posted):
    for status in ("delivered", "failed", "incomplete", "waiting", "stopped", "deferred"):
        hear(journal(status), chat.env | {"DEVBOT_NOTIFY_ON": chosen})

    assert [text.split()[2].rstrip(":") for text in chat.messages] == posted


def test_web_addresses_become_links_that_they_cannot_break_out_of():
    history = journal(url="https://t.example/?a=1&b=|><!here>", pull_request="https://f.example/7")

    assert text_of(history).splitlines()[:2] == [
        "✅ <https://t.example/?a=1&amp;b=%7C%3E%3C%21here%3E|SHOP-1> delivered: Add tea",
        "<https://f.example/7|Pull request 7>",
    ]


def test_a_question_is_quoted_and_comes_with_the_way_to_answer():
    assert text_of(journal("waiting", "Which tea?\rGreen?", title="Add\ntea")).splitlines() == [
        "❓ SHOP-1 waiting: Add tea",
        "Answer on the ticket, or with `devbot runs answer 0a1b2c3d4e TEXT`",
        "> Which tea?",
        "> Green?",
    ]


def test_outside_text_pings_nobody_and_hides_no_link():
    text = text_of(journal("incomplete", f"{PINGS}\n\n[safe]: https://example.com", title=PINGS))

    # Slack reads only what stands in angle brackets. Mattermost reads Markdown, and then words.
    assert "<" not in text
    rendered = MarkdownIt().render(text)
    assert not re.search(r"@\w|<a |<img ", rendered)
    assert rendered.replace("\u200b", "").count("&lt;@U1&gt; &lt;#C1&gt; @everyone") == 2


@pytest.mark.parametrize("filler", ["a", "&", "@", "a\n"])
def test_the_longest_message_fits_slacks_limit_with_no_escape_cut_in_two(filler):
    long, url = filler * 50_000, "https://example.com/".ljust(500, "a")
    history = journal("waiting", long, title=long, url=url, pull_request=url)

    text = text_of(history)

    assert len(text) <= 4000
    assert text.count("…") == 2
    assert not re.search("&(?!amp;)|@(?!\u200b)", text)


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply(410, b"channel_is_archived"), "answered 410 (channel_is_archived)."),
        (Reply(404, f"Cannot POST /services/T1/B1/{KEY}".encode()), "answered 404."),
        (Reply(302, headers={"Location": "/login"}), "answered 302."),
        (DROP, "could not be reached (ConnectionError)."),
    ],
)
def test_a_refusal_is_logged_without_the_url_and_not_sent_again(chat, caplog, reply, said):
    chat.before_effect = lambda request: reply

    hear(journal(), chat.env)

    assert caplog.messages == [
        f"The notification for SHOP-1 failed: The webhook {said} Check DEVBOT_NOTIFY_WEBHOOK_URL."
    ]
    assert len(chat.exchanges) == 1


@pytest.mark.parametrize("url", ["http://127.0.0.1:{port}/", "127.0.0.1:{port}/", "http://[/"])
def test_a_dead_or_malformed_url_is_not_logged(caplog, url):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        url = url.format(port=not_listening.getsockname()[1])
        hear(journal(), {"DEVBOT_NOTIFY_WEBHOOK_URL": url + KEY})

    assert "could not be reached" in caplog.text
    assert KEY not in caplog.text


def test_a_silent_webhook_is_given_up_on(chat, caplog, monkeypatch):
    monkeypatch.setattr(webhook, "TIMEOUT_SECONDS", 0.05)
    given_up = threading.Event()
    chat.before_effect = lambda request: given_up.wait(30) and DROP

    hear(journal(), chat.env)
    given_up.set()

    assert "did not answer in 0.05 s" in caplog.text
