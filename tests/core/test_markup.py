import re

import pytest
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from devbot.core.markup import defuse, fenced, fitted, inline, marked, quoted, topic_of

RENDERER = MarkdownIt("commonmark").enable("table")
PIECES = ["```", "~~~", "`", "\n", "\n\n", "    ", "> ", "- ", "\\", " ", "x", "|", "\n|-|\n"]
PIECES += ["</details>", "<!--", "<b>", "@all", "&#64;all", "\r", "[a]: b", "`devbot:x`"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.mark.parametrize(
    "text",
    [
        "@all",
        "cc (@org/team)",
        "Fixes #1",
        "closes: acme/widgets#2",
        "Closes issue #3",
        "fixing issues acme/tools/widgets#4 and #5",
        "Resolves https://gitlab.com/acme/widgets/-/work_items/6",
        "Resolved GH-3",
        "**Fixes** #4",
        "fix https://example.com/a/b/issues/5",
        "Implements !6",
        "Completes ENG-7",
        "fixes https://linear.app/acme/issue/ENG-8/add-tea",
    ],
)
def test_a_mention_or_closing_keyword_is_broken_and_reads_the_same(text):
    assert defuse(text) != text
    assert defuse(text).replace("\u200b", "") == text
    assert defuse(defuse(text)) == defuse(text)


@pytest.mark.parametrize(
    "text", ["me@example.com", "Fix the 3 bugs in #4", "Fix UTF-8", "a < b && c", "devbot: x"]
)
def test_other_text_is_left_alone(text):
    assert quoted(text) == text


def test_code_blocks_stay_as_they_are():
    block = "```python\n@decorator\ndef f(x: List<int>): ...  # fixes #1\n```"

    assert quoted(block) == block


@seed(2026)
@settings(max_examples=400, deadline=None, database=None)
@given(TEXTS)
def test_no_text_opens_html_pings_or_swallows_what_follows(text):
    for safe in (quoted(text), inline(text), fenced(text)):
        page = RENDERER.render(f"{safe}\n\n# Ours")
        prose = re.sub(r"<pre>.*?</pre>", "", page, flags=re.DOTALL)

        assert page.endswith("<h1>Ours</h1>\n")
        assert not re.search("</details>|<!--|<b>", page)
        assert not re.search(r"(?<!\w)@all", prose)
    assert topic_of(quoted(text)) is None
    assert topic_of(marked(quoted(text), "run/1")) == "run/1"


@pytest.mark.parametrize("limit", [0, 50, 100, 5000])
def test_fitted_text_fits_even_when_quoting_makes_it_longer(limit):
    assert len(fitted("@a <b>" * 5000, limit)) <= limit


def test_with_no_room_at_all_nothing_fits():
    assert fitted("Some words.", -5) == fitted("", -5) == ""
