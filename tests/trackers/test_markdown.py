import pytest

from devbot.core import limits
from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, NotFoundError, ServiceError
from devbot.testing.tracker_strain import ExtremesConformance
from devbot.testing.trackers import SampleTicket, TrackerConformance
from devbot.trackers.markdown.tracker import MarkdownTracker

TICKET = "---\nkey: APP-1\nstatus: todo\nlabels: [api, 007]\n---\n# Café menu\n\nAdd tea.\nHot.\n"
PNG = b"\x89PNG\r\n\x1a\n\x00"


@pytest.fixture
def write(tmp_path):
    (tmp_path / "tasks").mkdir()

    def write(content, name="menu.md"):
        path = tmp_path / "tasks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def tracker(tmp_path, write):
    env = {"DEVBOT_TASKS_DIR": "tasks"}
    return MarkdownTracker(AdapterContext(env, home=tmp_path / "home", cwd=tmp_path))


@pytest.fixture
def fetch(tracker, write):
    return lambda *file: tracker.fetch(str(write(*file)))


class People:
    page_size = 10  # There are no pages, but comment 10 must not sort before comment 2.

    def __init__(self, write, tracker):
        self._write, self._tracker = write, tracker

    def file(self, titles, description):
        empty = "priority:\nproject:\ncomponents:\nblocked_by:\ncreated:"
        for title in titles:
            text = f"---\nlabels: filed\n{empty}\n---\n# {title}\n\n{description or ''}"
            self._write(text, f"{title}.md")
        return "labels=filed"

    def comment(self, task, texts):
        for text in texts:
            self._tracker.add_comment(task, text)


class TestConformance(TrackerConformance, ExtremesConformance):
    @pytest.fixture
    def people(self, write, tracker):
        return People(write, tracker)

    @pytest.fixture
    def ticket(self, write):
        write(TICKET + "![The menu](menu.png)\n")
        write(PNG, "menu.png")
        write("---\nstatus: done\n---\n# Another\n", "other.md")
        return SampleTicket(
            reference="tasks/menu.md",
            key="APP-1",
            title="Café menu",
            description="Add tea.",
            query="status=todo",
            missing="tasks/none.md",
            spellings=["app-1", "MENU", "menu.md", "./tasks/../tasks/menu.md"],
            labels=["api", "007"],
            attachment=PNG,
        )


@pytest.mark.parametrize("bom", ["", "\ufeff"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("text", [TICKET, "# Café menu\n\nAdd tea.\nHot.\n"])
def test_a_bom_and_line_endings_change_nothing(tracker, fetch, write, text, newline, bom):
    def saved(text):
        return (bom + text.replace("\n", newline)).encode()

    plain = fetch(text)
    assert fetch(saved(text)) == plain
    assert (plain.title, plain.description, plain.url) == ("Café menu", "Add tea.\nHot.", None)

    path = write(saved(text))
    tracker.move(plain, "Done")

    moved = text.replace("todo", "Done") if text == TICKET else f"---\nstatus: Done\n---\n{text}"
    assert path.read_bytes() == saved(moved)
    assert tracker.fetch(str(path)) == plain.model_copy(update={"status": "Done", "closed": True})


@pytest.mark.parametrize(
    ("before", "status", "after"),
    [
        ("a: é🎉\nstatus:   'todo'  # why\n", "Done", "a: é🎉\nstatus:   Done  # why\n"),
        ("Status:\nkey: A\n", "Done", "Status: Done\nkey: A\n"),
        ("status: >\n  todo\nkey: A\n", "Done", "status: Done\nkey: A\n"),
        ("ci:\n  status: red\n", "Done", "ci:\n  status: red\nstatus: Done\n"),
        ("", "QA: #1", 'status: "QA: #1"\n'),
        ("", "no", 'status: "no"\n'),
        ("status: todo\n", "To Do", "status: todo\n"),
    ],
)
def test_a_move_changes_the_status_alone(tracker, write, before, status, after):
    path = write(f"---\n{before}---\n# T\nstatus: todo")

    tracker.move(tracker.fetch(str(path)), status)

    assert path.read_text() == f"---\n{after}---\n# T\nstatus: todo"


def test_a_move_that_would_break_the_front_matter_is_refused(tracker, write):
    path = write(text := "---\n{key: A}\n---\n# T\n")

    with pytest.raises(ServiceError, match="Cannot set the status"):
        tracker.move(tracker.fetch(str(path)), "Done")
    assert path.read_text() == text


def test_a_move_keeps_the_mode_and_the_symlink(tracker, write, tmp_path):
    path = write(TICKET)
    path.chmod(0o640)
    (link := tmp_path / "link.md").symlink_to(path)

    tracker.move(tracker.fetch("link.md"), "Done")

    assert link.is_symlink()
    assert "status: Done" in path.read_text()
    assert path.stat().st_mode & 0o777 == 0o640
    assert list(path.parent.iterdir()) == [path]
    assert tracker.identify("link.md") == tracker.identify("APP-1")


@pytest.mark.parametrize("stem", ["日本語", "my task", "v1.2"])
def test_the_file_name_is_the_default_key_and_title(tracker, write, stem):
    path = write("Just do it.", f"{stem}.md")

    task = tracker.fetch(stem)

    assert (task.key, task.title, task.reference) == (stem, stem, str(path))
    assert (task.description, task.status) == ("Just do it.", None)


@pytest.mark.parametrize(
    ("text", "title", "description"),
    [
        ("# Don't $(touch x)\nBody", "Don't $(touch x)", "Body"),
        ("# \x1b[1mBold\x1b[0m\n\x1b[31mRed\x1b[0m", "Bold", "Red"),
        ("#\u00a0Typed\nBody", "Typed", "Body"),
        ("\x1b[1m#\x1b[0m Pasted\nBody", "Pasted", "Body"),
        ("Fix `a_b`\n===\n\n    code\n", "Fix `a_b`", "    code"),
        ("```\n# comment\n```\n## Real ##\n# Later", "Real", "```\n# comment\n```\n# Later"),
    ],
)
def test_the_first_heading_is_the_title(fetch, text, title, description):
    task = fetch(text)

    assert (task.title, task.description) == (title, description)


@pytest.mark.parametrize("labels", ["a, b c", "[a, b c]", "\n  - a\n  - b c"])
def test_labels_are_a_list_or_separated_by_commas(fetch, labels):
    assert fetch(f"---\nlabels: {labels}\n---\n# T").labels == ("a", "b c")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (TICKET.encode("latin-1"), r"not UTF-8 text \(line 6\)"),
        (TICKET.encode("utf-16"), "not UTF-8"),
        ("# Plain".encode("utf-16-le"), "not UTF-8"),
        ("\ufeff \n", "has no text"),
        ("---\nkey: A\n# T", "never closed"),
        ("---\nkey: A\nstatus: a: b\n---\n# T", r"not YAML: .* \(line 3\)"),
        ("---\nstatus:todo\n---\n# T", "has no fields"),
        ("---\nkey: \x07\n---\n# T", "control character"),
        pytest.param(f"---\na: {'[' * 20_000}\n---\n# T", "nested too deeply", id="deep"),
        ("---\nkey: [A]\n---\n# T", "a list or a mapping in `key`"),
        ("---\nstatus: a\nstatus: b\n---\n# T", "`status` twice"),
        pytest.param(b"a" * (limits.TICKET_BYTES + 1), "limit of 4 MiB", id="too large"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(fetch, content, cause):
    with pytest.raises(ConfigError, match=rf"menu\.md.*{cause}"):
        fetch(content)


def test_only_embedded_images_in_the_tickets_folder_are_attached(fetch, write, tmp_path):
    (outside := tmp_path / "outside.png").write_bytes(PNG)
    for name in ("shots/a b.png", "linked.png", "quoted.png", ".env"):
        write(PNG, name)
    (tmp_path / "tasks/escape.png").symlink_to(outside)
    (tmp_path / "tasks/keys.png").symlink_to(".env")
    sources = ["shots/a%20b.png", "<shots/a b.png>", "../outside.png", outside, "escape.png"]
    sources += ["keys.png", ".env", "missing.png", "https://images.example/" + "x" * 300 + ".png"]
    embeds = " ".join(f"![]({source})" for source in sources)

    task = fetch(f"# T\n{embeds} [link](linked.png) `![](quoted.png)`")

    assert [(each.name, each.size) for each in task.attachments] == [("a b.png", len(PNG))]


def test_a_changed_image_is_another_attachment(fetch, write):
    write(PNG, "a.png")
    (before,) = fetch("![](a.png)").attachments
    write(PNG[::-1], "a.png")

    assert fetch("![](a.png)").attachments[0].id != before.id


def test_comments_are_readable_files_outside_the_ticket(tracker, write, tmp_path):
    path = write(TICKET)
    namesake = write(TICKET, "old/menu.md")

    tracker.add_comment(tracker.fetch(str(path)), "**Done**")

    assert [file.read_text() for file in tmp_path.glob("home/tickets/menu-*/*")] == ["**Done**\n"]
    assert path.read_text() == TICKET
    assert tracker.fetch(str(namesake)).comments == ()


@pytest.mark.parametrize(
    ("query", "keys"),
    [
        ("status=todo", "ab"),
        ("status = In Progress", "c"),
        ("labels=API", "ac"),
        ("status='To Do' AND labels=api", "a"),
        ("status=todo,in-progress labels=web,db", "bc"),
        ("status=", "d"),
        ("labels=none", ""),
    ],
)
def test_a_query_selects_by_status_and_labels(tracker, write, query, keys):
    write("---\nstatus: todo\nlabels: api\n---\n# T", "a.md")
    write("---\nstatus: To Do\nlabels: web\n---\n# T", "b.MARKDOWN")
    write("# T", "d.md")
    write("---\nstatus: in progress\nlabels: api, db\n---\n# T", "sub/c.md")
    write(TICKET, ".trash/e.md")

    assert "".join(found.key for found in tracker.search(query)) == keys


@pytest.mark.parametrize(
    ("query", "message"),
    [("todo", "status=todo"), ("", "status=todo"), ("label=a", "Did you mean 'labels'")],
)
def test_a_bad_query_is_explained(tracker, query, message):
    with pytest.raises(ConfigError, match=message):
        list(tracker.search(query))


def test_a_broken_ticket_neither_hides_nor_blocks_the_others(tracker, write):
    broken, sound = write(b"\xff", "broken.md"), write(TICKET)

    assert [each.reference for each in tracker.search("status=todo")] == [str(broken), str(sound)]
    assert tracker.fetch("APP-1").reference == str(sound)
    with pytest.raises(NotFoundError, match=r"cannot be read: broken\.md"):
        tracker.fetch("APP-2")


def test_a_key_must_name_exactly_one_ticket(tracker, write):
    write(TICKET, "a.md")
    write(TICKET, "b.md")

    with pytest.raises(ConfigError, match=r"Several tickets.*a\.md.*b\.md"):
        tracker.fetch("APP-1")
    with pytest.raises(NotFoundError, match="The keys there are: APP-1"):
        tracker.fetch("APP-2")


@pytest.mark.parametrize("env", [{}, {"DEVBOT_TASKS_DIR": "nowhere"}])
def test_a_search_needs_the_folder(tmp_path, env):
    tracker = MarkdownTracker(AdapterContext(env, home=tmp_path, cwd=tmp_path))

    with pytest.raises(ConfigError, match="DEVBOT_TASKS_DIR"):
        list(tracker.search("status=todo"))
