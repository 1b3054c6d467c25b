import pytest

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ServiceError
from devbot.core.forge import NewPullRequest
from devbot.core.remote import Remote
from devbot.forges.local import create
from devbot.testing.following import FollowingConformance
from tests.fakes.bare import Bare
from tests.fakes.local import LocalPeople, file_of

REQUEST = NewPullRequest(title="Add a greeting", body="Hello.", branch="topic", base="main")


@pytest.fixture
def people(tmp_path):
    return LocalPeople(tmp_path / "my home", Bare.create(tmp_path / "my: widgets.git").path)


@pytest.fixture
def forge(tmp_path, people):
    remote = Remote.parse(str(people.bare.path))
    return create(AdapterContext({}, tmp_path / "my home", tmp_path, remote=remote))


@pytest.fixture
def pull(forge, people):
    people.push("topic", {"greeting.txt": "Hello\n"})
    return forge.open_pull_request(REQUEST)


class TestFollowingLocally(FollowingConformance):
    pass


@pytest.mark.parametrize("deleted", [False, True])
def test_a_squash_is_a_merge(forge, people, pull, deleted):
    people.push("main", {"greeting.txt": "Hello\n", "other.txt": "More\n"})
    if deleted:
        people.bare.git("branch", "-D", "topic")

    assert forge.pull_request(1).state == "merged"


def test_a_branch_that_undid_its_change_is_not_merged(forge, people):
    people.push("topic", {"README.md": "Gadgets\n"})
    forge.open_pull_request(REQUEST)
    people.push("topic", {"README.md": "Widgets\n"})

    assert forge.pull_request(1).state == "open"


def test_deleting_the_branch_closes_it_and_a_remote_that_is_away_does_not(forge, people, pull):
    away = people.bare.path.rename(people.bare.path.with_name("away"))
    assert forge.pull_request(1).state == "open"

    away.rename(people.bare.path)
    people.bare.git("branch", "-D", "topic")
    assert forge.pull_request(1).state == "closed"


def test_a_merge_stands_when_the_branch_is_used_again(forge, people, pull):
    people.merge(pull)
    assert forge.find_pull_request("topic").state == "merged"

    people.push("topic")

    assert forge.open_pull_request(REQUEST).number == 2
    assert forge.pull_request(1) == pull.model_copy(update={"state": "merged"})


def test_looking_for_conflicts_leaves_nothing_in_the_remote(forge, people, pull):
    people.push("main", {"greeting.txt": "Bonjour\n"})
    before = set(people.bare.path.rglob("*"))

    assert forge.pulses([1])[0].conflicts
    assert set(people.bare.path.rglob("*")) == before


def test_a_path_names_a_pull_request_too(forge, pull, tmp_path):
    assert forge.number_in(str(file_of(pull))) == 1
    assert forge.number_in(str(tmp_path / "1.md")) is None


def test_a_review_saved_with_a_bom_crlf_and_a_bare_date_is_read(forge, pull):
    text = "---\nreview: changes\ncreated: 2025-01-02\n---\nNo.\n"
    file_of(pull).with_name("1.comment-1.md").write_text(text, "utf-8-sig", newline="\r\n")

    [remark] = forge.remarks(pull)

    assert (remark.requests_changes, remark.body.strip()) == (True, "No.")
    assert remark.created.tzinfo


def test_a_mistyped_state_is_named(forge, people, pull):
    people.set_check(pull.head, "test", "red")

    with pytest.raises(ServiceError, match=r"test\.md.*'passed', 'failed'"):
        forge.checks(pull.head)


def test_a_checks_text_is_its_log(forge, people, pull):
    people.set_check(pull.head, "test", "failed", "1 failed\n")

    assert [forge.log(check) for check in forge.checks(pull.head)] == ["1 failed\n"]
