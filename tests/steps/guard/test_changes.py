"""What counts as devbot's change, in a real repository and with no run around it."""

import hashlib

import pytest

from devbot.core.events import Decided
from devbot.git import blobs
from devbot.git.command import Git
from devbot.git.unpushed import Unpushed
from devbot.steps.guard.detection import Detector
from devbot.steps.guard.exposure import Search
from devbot.steps.guard.hygiene import conflict_markers, lines_changed
from devbot.steps.guard.protection import PROTECTED, ProtectedChange

KEY = "AKIA" + "Q7RZ2M5TX4WB6KJD"
CI = ".github/workflows/ci.yml"
LINES = "".join(f"line {n}\n" for n in range(9))
CONFLICT = f"{'<' * 7} HEAD\na\n{'=' * 7}\nb\n{'>' * 7} theirs\n"


class Repo:
    def __init__(self, project, detector):
        self.project, self.detector = project, detector
        self.git = Git(project.checkout, project.env)
        self.blobs = blobs.Blobs(self.git, project.folder / "lfs")

    def commit(self, files, message="Work"):
        self.project.write({path: text for path, text in files.items() if text is not None})
        for path in (path for path, text in files.items() if text is None):
            (self.project.checkout / path).unlink()
        self.git("add", "--all")
        self.git("commit", "--allow-empty", "-m", message)

    def start(self, files):
        self.commit(files)
        self.base = self.git("rev-parse", "HEAD")

    def merge(self, theirs, resolved=None):
        self.git("checkout", "--detach", self.base)
        self.commit(theirs)
        other = self.git("rev-parse", "HEAD")
        self.git("checkout", "main")
        self.git.attempt("merge", "--no-ff", "--no-commit", other)
        self.commit(resolved or {}, "Merge")

    @property
    def unpushed(self):
        return Unpushed(self.git, self.git("rev-parse", "HEAD"), [self.base])

    @property
    def edits(self):
        return self.unpushed.edits("HEAD")

    @property
    def lines(self):
        return {edit.path: lines_changed(edit, self.blobs) for edit in self.edits}

    @property
    def protected(self):
        return ProtectedChange.among(self.edits, PROTECTED)

    def secrets(self):
        line = self.unpushed
        self.search = Search(line, self.blobs, self.detector, [line.floor, *line.merged])
        return [each.path for each in self.search.in_commits(line.commits)]


@pytest.fixture(scope="module")
def detector(rule_cache):
    return Detector(rule_cache)


@pytest.fixture
def repo(project, detector):
    repo = Repo(project, detector)
    repo.start({"a": LINES, CI: LINES})
    return repo


def test_what_a_merge_brings_is_not_devbots(repo):
    repo.commit({"a": LINES.replace("line 0", "ours")})
    repo.merge({"a": LINES.replace("line 8", KEY), CI: None, "b": CONFLICT})
    repo.commit({"c": "one\n"})

    assert (repo.lines, repo.secrets()) == ({"a": 2, "c": 1}, [])


def test_what_is_slipped_into_a_merge_is(repo):
    repo.merge({CI: "theirs\n"}, resolved={CI: LINES, "b": KEY})

    assert (list(repo.lines), repo.secrets()) == ([CI, "b"], ["b"])


def test_of_a_conflict_only_what_is_on_neither_side_counts(repo):
    repo.commit({"a": "ours\n", "b": "ours\n"})
    pushed = repo.git("rev-parse", "HEAD")
    repo.merge({"a": "theirs\n", "b": "theirs\n"}, {"a": "ours\ntheirs\nnew\n", "b": "theirs\n"})
    repo.base = pushed

    assert repo.lines == {"a": 1}


def test_a_secret_is_found_in_any_commit_message_or_name(repo):
    repo.commit({"b": KEY, ".gitattributes": "* binary\n"})
    repo.commit({"b": None}, f"Drop {KEY}")
    repo.commit({f"{KEY}.txt": "x"})

    assert repo.secrets() == ["b", None, f"{KEY}.txt"]


def test_a_value_that_one_commit_calls_a_password_is_found_in_the_others(repo):
    repo.commit({"b": f"x = '{KEY[4:]}'"})
    repo.commit({"c": f"password = '{KEY[4:]}'"})

    assert repo.secrets() == ["b", "c"]


def test_a_secret_that_the_remote_has_already_is_none(repo):
    repo.start({"fixture": f"{KEY}\n"})
    repo.commit({"fixture": f"more\n{KEY}\n", "copy": f"key = '{KEY}'"})

    assert repo.secrets() == []


def test_a_secret_is_found_behind_an_lfs_pointer(repo):
    name = hashlib.sha256(KEY.encode()).hexdigest()
    repo.project.write({f"../lfs/objects/{name[:2]}/{name[2:4]}/{name}": KEY})
    repo.commit({"b": f"version https://git-lfs.github.com/spec/v1\noid sha256:{name}\nsize 20\n"})

    assert repo.secrets() == ["b"]


def test_a_file_over_the_limit_is_named_as_not_read(repo):
    repo.commit({"huge": bytes(blobs.FILE_BYTES + 1), "b": KEY})

    assert (repo.secrets(), repo.search.unread) == (["b"], {"huge"})


def test_lines_are_counted_whatever_the_attributes_say(repo):
    repo.commit({".gitattributes": "* -diff\n", "a": LINES + "x\ny\n", "image": b"\0\n\n\n"})

    assert repo.lines == {".gitattributes": 1, "a": 2, "image": 0}


def test_only_new_conflict_markers_are_found(repo):
    repo.start({"fixture": CONFLICT})
    prose = f"Heading\n{'=' * 7}\n\nAnother\n{'>' * 7}\n\n{'>' * 7} banner {'>' * 7}\n"
    half = f"b\r\n{'>' * 7} theirs\r\n"
    repo.commit({"fixture": None, "moved": CONFLICT, "x.rst": prose, "a": CONFLICT, "b": half})

    found = conflict_markers(repo.edits, repo.blobs)

    assert [(each.file, each.line) for each in found] == [("a", "1"), ("b", "2")]


def test_a_protected_file_counts_when_it_is_moved_out_or_deleted(repo):
    repo.start({".devbot/settings.json": "{}"})
    repo.commit({CI: None, "ci.yml": LINES, ".devbot/settings.json": None, "docs/workflows/a": "x"})

    found = repo.protected.findings(Decided(subject="", approved=True, by="lead"))

    assert [(each.file, each.issue.partition(". ")[0]) for each in found] == [
        (".devbot/settings.json", "This protected file is deleted"),
        ("ci.yml", f"This protected file is renamed from {CI}"),
    ]


def test_a_protected_file_that_turns_binary_is_not_shown_as_emptied(repo):
    repo.commit({CI: "on: push".encode("utf-16")})

    assert f"{CI}: empty, binary or too large to show" in repo.protected.question(repo.blobs, str)


def test_an_approval_is_for_exactly_the_protected_changes(repo):
    subjects = []
    for files in ({CI: "one"}, {"a": "other"}, {CI: "two"}, {CI: "two", ".gitlab-ci.yml": ""}):
        repo.commit(files)
        subjects.append(repo.protected.subject)

    assert subjects[0] == subjects[1]
    assert len(set(subjects)) == 3
