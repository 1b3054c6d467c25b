"""Making text from tickets and agents safe to post: it pings nobody and closes nothing."""

import html
import re

from markdown_it import MarkdownIt
from markdown_it.token import Token

from devbot.core.text import one_line, plain

_GAP = "\u200b"  # a zero-width space: readers see nothing, and parsers lose the match

_MENTION = re.compile(r"(?<![A-Za-z0-9])@(?=[\w\\&])")
_CLOSING = re.compile(
    r"\b(?:clos(?:e[sd]?|ing)|fix(?:e[sd]|ing)?|resolv(?:e[sd]?|ing)|implement(?:s|ed|ing)?"
    r"|complet(?:e[sd]?|ing)|reopen(?:s|ed)?)"
    r"(?=[\s:*_\\]*(?:issues? +)?(?:[\w./-]*[#!]\d|gh-\d|\["
    r"|<?https?://\S+/(?:issues/(?:incident/)?\d|work_items/\d|issue/\w+-\d)"
    # Linear closes the issue whose key follows. These names only look like keys.
    r"|(?!utf-|sha-|iso-|cve-|rfc-)[a-z][a-z0-9]{0,6}-\d+\b))",
    re.IGNORECASE,
)
_MARKER = re.compile(r"(?<=devbot)(?=:\S)")
_ENTITY = re.compile(r"&(?=#|\w+;)")
_CODE_SPAN = re.compile(r"(?<![`\\])(`+)(?!`)[^\n|]+?(?<!`)\1(?!`)")
_TAG = re.compile(r"(\\*)<(?=[A-Za-z/!?])(?!https?://[^\s<>]*>)")
# Gitea reads this as a fence of its own, which would swallow what follows or end inside ours.
_MATH_FENCE = re.compile(r"^[\s>*+\d.)-]*(?=\$\$)")
_MARKER_LINE = re.compile(r"`devbot:([A-Za-z0-9/-]+)`")


def defuse(text: str) -> str:
    """Break the mentions, closing keywords and markers in plain text, such as a title."""
    return _MARKER.sub(_GAP, closing_nothing(_MENTION.sub("@" + _GAP, plain(text))))


def closing_nothing(text: str) -> str:
    """Break only the closing keywords, for a forge that finds them in code blocks too."""
    return _CLOSING.sub(lambda word: word[0][0] + _GAP + word[0][1:], text)


def quoted(markdown: str) -> str:
    """Make Markdown safe to set among devbot's own: defused, with no HTML and no open fence."""
    lines = plain(markdown.replace("\r\n", "\n").replace("\r", "\n")).strip("\n").split("\n")
    code = fenced_lines(lines)
    safe = [
        _MARKER.sub(_GAP, line) if number in code else _prose(line)
        for number, line in enumerate(lines)
    ]
    # The added paragraph shows whether a fence would swallow what follows.
    last = _blocks([*lines, "", "end"])[-1]
    return "\n".join([*safe, last.markup] if last.type == "fence" else safe)


def fenced_lines(lines: list[str]) -> set[int]:
    """Return the numbers, from 0, of the lines that are in code blocks."""
    fences = [block.map for block in _blocks(lines) if block.type == "fence" and block.map]
    return {number for first, end in fences for number in range(first, end)}


def inline(text: str, limit: int = 500) -> str:
    """Make any text one safe line of Markdown that reads literally, fit for a table or a link."""
    escaped = re.sub(r"[\\`*\[\]|~]|(?<!\w)_|_(?!\w)", r"\\\g<0>", defuse(one_line(text, limit)))
    return html.escape(escaped, quote=False)


def fenced(text: str, language: str = "") -> str:
    """Put `text` in a code block that it cannot close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"


def fitted(markdown: str, limit: int) -> str:
    """Quote `markdown` in at most `limit` characters, and say so if it had to be cut."""
    safe, keep = quoted(markdown), min(limit, len(markdown))
    while len(safe) > limit:
        keep = keep * 9 // 10
        if keep <= 0:
            return ""
        safe = quoted(markdown[:keep]) + "\n\n*Cut to fit. The run's output has the whole text.*"
    return safe


def marked(markdown: str, topic: str) -> str:
    """End a comment with the line by which devbot finds it again."""
    return f"{markdown}\n\n`devbot:{topic}`"


def topic_of(markdown: str) -> str | None:
    """Read the topic from a comment's last line."""
    found = _MARKER_LINE.fullmatch(markdown.strip().rpartition("\n")[2].strip())
    return found[1] if found else None


def _blocks(lines: list[str]) -> list[Token]:
    # With HTML off, this reads the text as a forge will once its tags are escaped.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
    return parser.parse("\n".join(lines))


def _prose(line: str) -> str:
    line, pieces, position = _MATH_FENCE.sub(r"\g<0>\\", defuse(line)), [], 0
    for span in _CODE_SPAN.finditer(line):
        # A span's ticks may pair differently across lines, so even there no tag is left whole.
        pieces += [_no_html(line[position : span.start()]), _TAG.sub(rf"\1<{_GAP}", span[0])]
        position = span.end()
    return "".join([*pieces, _no_html(line[position:])])


def _no_html(text: str) -> str:
    text = _ENTITY.sub("&" + _GAP, text)
    return _TAG.sub(lambda tag: tag[0] if len(tag[1]) % 2 else tag[1] + "\\<", text)
