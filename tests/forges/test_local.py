import multiprocessing
from pathlib import Path
from urllib.parse import unquote

import pytest
import yaml

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, NotFoundError, ServiceError
from devbot.core.forge import NewPullRequest
from devbot.core.remote import Remote
from devbot.forges.local import create
from devbot.testing.forges import ForgeConformance
from tests.fakes.bare import Bare


def forge_for(root, remote="widgets.git"):
    return create(
        AdapterContext({}, root / "my home", root, remote=Remote.parse(f"{root}/{remote}"))
    )


def request_from(branch):
    return NewPullRequest(title="Add a greeting", body="Hello.\n", branch=branch, base="main")


def file_of(pull):
    return Path(unquote(pull.url.removeprefix("file://")))


def edit(pull, old, new):
    file_of(pull).write_bytes(file_of(pull).read_bytes().replace(old, new, 1))


@pytest.fixture
def forge(tmp_path):
    (tmp_path / "widgets.git").mkdir()
    return forge_for(tmp_path)


@pytest.fixture
def pull(forge):
    return forge.open_pull_request(request_from("topic"))


class PersonWithAnEditor:
    reviewers = ("maya", "acme/core")

    def __init__(self, root):
        self._root, self._bare = root, Bare.create(root / "widgets.git")

    def push(self, branch):
        self._bare.commit(branch)

    def tip(self, branch):
        return self._bare.tips()[branch]

    def statuses_on(self, commit):
        files = self._root.glob(f"my home/pull-requests/*/checks/{commit}/*.md")
        checks = [yaml.safe_load(file.read_text().split("---\n")[1]) for file in files]
        states = {"passed": "success", "failed": "failure"}
        return [(check["name"], states[check["state"]]) for check in checks]

    def close(self, pull):
        edit(pull, b"state: open", b"state: closed")

    def merge(self, pull):
        edit(pull, b"state: open", b"state: merged")

    def comment(self, pull, markdown):
        file = file_of(pull)
        number = len(list(file.parent.glob(f"{pull.number}.comment-*"))) + 1
        file.with_suffix(f".comment-{number}.md").write_text(markdown)

    def labels_on(self, pull):
        return self._front_matter(pull)["labels"]

    def reviewers_of(self, pull):
        return self._front_matter(pull)["reviewers"]

    def _front_matter(self, pull):
        return yaml.safe_load(file_of(pull).read_text().split("---\n")[1])


class TestLocalForge(ForgeConformance):
    @pytest.fixture
    def maintainer(self, forge, tmp_path):
        return PersonWithAnEditor(tmp_path)


def test_a_pull_request_is_a_readable_file(forge, pull, tmp_path):
    forge.add_labels(pull, ["bot"])

    assert file_of(pull).parent.parent == tmp_path / "my home" / "pull-requests"
    assert file_of(pull).read_text() == (
        "---\nnumber: 1\ntitle: Add a greeting\nbranch: topic\nbase: main\nstate: open\n"
        "draft: false\nlabels:\n- bot\nreviewers: []\n---\n\nHello.\n"
    )


def test_remotes_of_one_name_do_not_share_pull_requests(pull, tmp_path):
    assert forge_for(tmp_path).find_pull_request("topic") == pull
    assert forge_for(tmp_path, "other/widgets.git").find_pull_request("topic") is None


def test_looking_writes_nothing_and_needs_no_login(forge, tmp_path):
    forge.check()

    assert forge.find_pull_request("topic") is None
    assert forge.git_login() is None
    assert not (tmp_path / "my home").exists()


def test_a_file_saved_with_a_bom_and_crlf_is_read(forge, pull):
    text = file_of(pull).read_text().replace("state: open", "state: merged")
    file_of(pull).write_text(text, encoding="utf-8-sig", newline="\r\n")

    assert forge.find_pull_request("topic").state == "merged"


def test_a_key_that_a_person_adds_is_kept(forge, pull):
    edit(pull, b"draft:", b"note: looks fine\ndraft:")

    forge.edit_body(pull, "New.")

    assert "note: looks fine" in file_of(pull).read_text()


@pytest.mark.parametrize(
    ("state", "problem"),
    [(b"done", "'open', 'closed' or 'merged'"), (b"[", "YAML"), (b"\xff", "UTF-8")],
)
def test_a_broken_file_is_named(forge, pull, state, problem):
    edit(pull, b"open", state)

    with pytest.raises(ServiceError, match=rf"1\.md.*{problem}"):
        forge.find_pull_request("topic")


def test_a_missing_remote_is_named(tmp_path):
    with pytest.raises(NotFoundError, match=r"gone\.git does not exist"):
        forge_for(tmp_path, "gone.git").check()
    with pytest.raises(ConfigError, match="no remote"):
        create(AdapterContext({}, tmp_path, tmp_path))


def test_a_home_that_cannot_be_written_is_named(forge, tmp_path):
    (tmp_path / "my home").write_text("a file")

    with pytest.raises(ServiceError, match="Cannot write in"):
        forge.open_pull_request(request_from("topic"))


def test_eight_processes_open_pull_requests_at_once(forge, pull):
    processes = multiprocessing.get_context("fork")
    start = processes.Barrier(8)

    def work(number):
        start.wait(30)
        forge.open_pull_request(request_from(f"task-{number}"))
        forge.add_comment(forge.open_pull_request(request_from("shared")), f"From {number}")

    workers = [processes.Process(target=work, args=[number]) for number in range(8)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()

    assert [worker.exitcode for worker in workers] == [0] * 8
    found = [forge.find_pull_request(b) for b in ["shared", *(f"task-{n}" for n in range(8))]]
    assert sorted(each.number for each in found) == list(range(2, 11))
    assert len({comment.body for comment in forge.comments(found[0])}) == 8
