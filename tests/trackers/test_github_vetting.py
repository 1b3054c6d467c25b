import pytest

from devbot.core.adapters import AdapterContext
from devbot.core.errors import OutageError
from devbot.core.tracker import Vetting
from devbot.trackers.github import create
from tests.fakes.github import FakeGitHub

BOT = "triage[bot]"


@pytest.fixture
def github():
    with FakeGitHub() as github:
        yield github


@pytest.fixture
def tracker(github, tmp_path):
    return create(AdapterContext(github.env, tmp_path, tmp_path, statuses=("To Do", "In Progress")))


def vet(tracker):
    return tracker.vet(tracker.fetch("1"))


@pytest.mark.parametrize(
    ("history", "doubted"),
    [
        ("maya writes", None),
        ("alex writes", "alex, who cannot write"),
        ("rita writes", "rita, who cannot write"),
        ("maya[bot] writes", "maya[bot], which is an automation"),
        ("alex writes, maya labels", None),
        ("alex writes, dana labels", None),
        ("alex writes, alex labels", "alex"),
        ("alex writes, rita labels", "alex"),
        (f"alex writes, {BOT} labels", "alex"),
        ("alex writes, maya edits", "alex"),
        ("alex writes, maya labels, alex edits", "alex"),
        ("alex writes, maya labels, alex renames", "alex"),
        ("alex writes, maya labels, maya edits, maya renames", None),
        ("alex writes, maya labels, alex edits, maya edits", "alex"),
        ("alex writes, maya labels, alex renames, maya renames", "alex"),
        ("alex writes, alex edits, alex renames, maya labels", None),
        (f"maya writes, {BOT} edits", BOT),
        ("maya writes, rita renames", "rita"),
        ("maya writes, rita renames, maya renames", None),
        # So soon after writing, the author's label is the template's.
        (f"maya writes, {BOT} edits, maya labels", BOT),
        (f"maya writes, {BOT} edits, maya labels, maya labels", None),
    ],
)
def test_an_issue_is_doubted_by_its_history(github, tracker, history, doubted):
    (author, _), *acts = map(str.split, history.split(", "))
    issue = github.add_issue(author=author)
    for number, (who, does) in enumerate(acts):
        act = {"labels": github.label, "edits": github.edit, "renames": github.rename}[does]
        act(issue, f"Words {number}", by=who)

    doubt = vet(tracker).doubt

    assert doubted in doubt if doubted else doubt is None


def test_devbots_status_label_vouches_for_nothing_though_a_persons_does(github, tracker):
    issue = github.add_issue(author="alex")

    tracker.move(tracker.fetch("1"), "In Progress")
    assert vet(tracker).doubt

    github.label(issue, "To Do", by="maya")
    assert vet(tracker).doubt is None


def test_comments_and_their_files_are_weighed_one_by_one(github, tracker):
    seen, unseen = github.add_upload(b"1"), github.add_upload(b"2")
    issue = github.add_issue(author="alex")
    early = {str(github.add_comment(issue, f"See {seen}", author="alex").id) for _ in range(100)}
    edited = github.add_comment(issue, "Harmless.", author="alex")
    github.label(issue, "devbot", by="maya")
    github.edit(edited, "Less so.", by="alex")
    late = github.add_comment(issue, f"{seen} and {unseen}", author="alex")
    github.add_comment(issue, "Go on.", author="maya")

    assert vet(tracker) == Vetting(
        untrusted_comments={str(edited.id), str(late.id)},
        untrusted_attachments={unseen},
        vouched_comments=early,
    )
    assert github.contract_violations() == []


def test_a_label_does_not_vouch_for_words_that_were_gone_by_then(github, tracker):
    issue = github.add_issue(body="Mischief.", author="alex")
    task = tracker.fetch("1")
    github.edit(issue, "Harmless.", by="alex")
    github.label(issue, "devbot", by="maya")

    assert tracker.vet(task).doubt


def test_it_costs_one_query_and_asks_about_nobody_twice(github, tracker):
    issue = github.add_issue(author="dana")
    github.add_comment(issue, "Yes.", author="maya")
    github.label(issue, "bug", by="rita")
    task = tracker.fetch("1")
    github.exchanges.clear()

    assert tracker.vet(task) == Vetting()
    assert [each.path.split("/")[-2] for each in github.requests()] == ["api", "dana"]


def test_lost_access_is_noticed(github, tracker):
    github.add_issue(author="maya")
    assert vet(tracker).doubt is None

    github.permissions["maya"] = "read"
    assert vet(tracker).doubt


@pytest.mark.parametrize("path", ["*/graphql", "*/permission"])
def test_a_refusal_is_a_doubt_and_an_outage_is_raised(github, tracker, path):
    github.add_issue(author="maya")

    github.fail("*", path, 403, body={"message": "Not for you"})
    assert "Not for you" in vet(tracker).doubt

    github.fail("*", path, 503)
    with pytest.raises(OutageError):
        vet(tracker)


def test_a_query_that_timed_out_is_an_outage(github, tracker):
    github.add_issue(author="maya")
    errors = [{"message": "Something went wrong while executing your query."}]
    github.fail("POST", "*/graphql", 200, body={"errors": errors})

    with pytest.raises(OutageError):
        vet(tracker)


def test_the_queries_of_a_poll_meet_the_schema(github, tracker):
    github.add_issue().blocked_by.append(github.add_issue().number)

    assert tracker.blockers(next(tracker.look_up(["1"]))) == ["gh-2"]
    assert github.contract_violations() == []
