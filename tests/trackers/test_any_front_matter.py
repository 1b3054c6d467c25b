import json
from contextlib import suppress
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from devbot.core.errors import ConfigError, ServiceError
from devbot.trackers.markdown.front_matter import FrontMatter
from tests.strategies import repeatable

PATH = Path("T-1.md")
PIECES = ["status:", "labels:", "key:", "created:", " ", "\n", "\n  ", "- ", "a", "é", "😀", "#"]
PIECES += [*"[]{},'\"|>?", "&a ", "*a", "!!set ", "\t", "\x85", '"\\U00110000"', "0001-01-01"]
STATUSES = st.sampled_from(["In Review", "no", "null", "1.0", "a: b", "#1", "完了", "2026-13-01"])


@repeatable
@given(st.lists(st.sampled_from(PIECES), max_size=10), STATUSES)
def test_any_front_matter_is_refused_or_takes_a_status_and_keeps_the_rest(pieces, status):
    with suppress(ConfigError, ServiceError):
        before = FrontMatter(f"---\n{''.join(pieces)}\n---\n# Tea\n", PATH)
        after = FrontMatter(before.with_status(status), PATH)

        assert after.status == status
        assert (after.key, after.labels, after.body) == (before.key, before.labels, before.body)


@repeatable
@given(
    st.text("aé😀 #:", max_size=6), st.sampled_from(["\n", "\r\n", "\r"]), st.booleans(), STATUSES
)
def test_a_move_changes_no_other_character(note, newline, has_bom, status):
    lines = [
        "---",
        f"note: {json.dumps(note, ensure_ascii=False)}",
        "status: Todo # now",
        "---",
        "",
    ]
    text = "\ufeff" * has_bom + newline.join(lines)

    moved = FrontMatter(text, PATH).with_status(status)

    assert FrontMatter(moved, PATH).status == status
    assert FrontMatter(moved, PATH).with_status("Todo") == text
