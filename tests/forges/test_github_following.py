import pytest

from devbot.core.adapters import AdapterContext
from devbot.core.errors import CredentialError, NotFoundError, OutageError
from devbot.core.remote import Remote
from devbot.forges.github import create
from devbot.services.retry import patiently
from devbot.testing.following import FollowingConformance
from tests.fakes.bare import Bare
from tests.fakes.github import FakeGitHub


@pytest.fixture
def github():
    with FakeGitHub() as github:
        github.branches.add("topic")
        yield github


@pytest.fixture
def forge(github, tmp_path):
    remote = Remote.parse(github.clone_url)
    return create(AdapterContext(github.env, tmp_path, tmp_path, remote=remote))


@pytest.fixture
def pull(github, forge):
    return forge.pull_request(github.add_pull("topic", author=github.login).number)


class TestFollowingOnGitHub(FollowingConformance):
    @pytest.fixture
    def people(self, github, tmp_path):
        github.bare = Bare.create(tmp_path / "widgets.git").path
        return github


def states(forge, pull):
    return {check.name: check.state for check in forge.checks(pull.head)}


def test_a_hundred_pull_requests_cost_one_request(github, forge):
    numbers = [github.add_pull("topic").number for _ in range(200)]
    forge.check()
    github.exchanges.clear()

    assert [pulse.number for pulse in forge.pulses(numbers)] == numbers
    assert len(github.api_requests) == 2


def test_mergeability_that_is_not_known_yet_is_no_conflict(github, forge, pull):
    github.knows_mergeability = False

    assert not forge.pulses([pull.number])[0].conflicts


def test_any_page_of_a_pull_request_names_it(forge, pull):
    for url in (pull.url + "/files#diff-1", pull.url + "?w=1", pull.url.replace("acme", "Acme")):
        assert forge.number_in(url) == pull.number
    for old, new in (("widgets", "widgets2"), ("/pull/", "/issues/"), ("/pull/1", "/pull/1x")):
        assert forge.number_in(pull.url.replace(old, new)) is None
    with pytest.raises(NotFoundError, match="acme/widgets#99"):
        forge.pull_request(99)


def test_a_draft_review_from_a_shared_account_is_not_read_until_it_is_submitted(
    github, forge, pull
):
    before = forge.pulses([pull.number])
    draft = github.review(pull, "Thinking.", "PENDING", author=github.login)
    github.comment_on_line(pull, "a.py", 3, "Hm.", author=github.login, review=draft)
    assert (forge.remarks(pull), forge.pulses([pull.number])) == ([], before)

    draft.state = "COMMENTED"

    assert [remark.body for remark in forge.remarks(pull)] == ["Thinking.", "Hm."]
    assert forge.pulses([pull.number]) != before


def test_only_a_reviewers_own_approval_or_a_dismissal_lifts_a_request(github, forge, pull):
    github.review(pull, "", author="maya")
    github.review(pull, "Dismissed.", "DISMISSED", author="rita")
    github.review(pull, "", "approve", author="omar")

    read = [(remark.author, remark.requests_changes) for remark in forge.remarks(pull)]
    assert read == [("maya", True), ("rita", False)]


def test_every_thread_is_read_whoever_wrote_it_and_however_old(github, forge, pull):
    threads = [github.comment_on_line(pull, "a.py", n + 1, f"Line {n + 1}") for n in range(105)]
    threads[0].author, threads[1].author = None, "linter[bot]"
    threads[-1].outdated = threads[-1].resolved = True

    remarks = forge.remarks(pull)

    assert [remark.line for remark in remarks] == list(range(1, 106))
    assert [(r.author, r.is_bot) for r in remarks[:2]] == [("ghost", False), ("linter[bot]", True)]
    assert [remark.line for remark in remarks if remark.resolved] == [105]


def test_only_people_known_to_write_can(github, forge):
    logins = ["maya", "rita", "stranger", "linter[bot]", "ghost"]
    assert [login for login in logins if forge.can_write(login)] == ["maya"]

    github.fail("GET", "*/permission")
    with pytest.raises(OutageError):
        forge.can_write("maya")

    github.grants[github.token].can_write = False
    assert not forge.can_write("maya")


def test_jobs_check_runs_and_statuses_are_each_listed_once(github, forge, pull):
    for name in ("skipped", "timed_out", "cancelled", "action_required"):
        github.set_check(pull.head, name, name)
    github.set_check(pull.head, "test", "failed", event="push")
    github.set_check(pull.head, "test", "passed")
    github.set_check(pull.head, "test", "passed", workflow="docs.yml")
    github.run_of(pull.head, "broken.yml")
    github.set_check(pull.head, "scan", "neutral", workflow=None)
    github.add_status(pull.head, "jenkins", "error")

    assert states(forge, pull) == {
        "ci.yml / skipped": "passed",
        "ci.yml / timed_out": "failed",
        "ci.yml / cancelled": "cancelled",
        "ci.yml / action_required": "cancelled",
        "ci.yml / test": "failed",
        "docs.yml / test": "passed",
        "broken.yml": "failed",
        "scan": "passed",
        "jenkins": "failed",
    }


def test_past_a_hundred_checks_the_pulse_does_not_claim_to_know(github, forge, pull):
    for number in range(101):
        github.set_check(pull.head, f"shard {number}", "passed")

    assert forge.pulses([pull.number])[0].checks is None
    assert len(states(forge, pull)) == 101


def test_a_token_needs_one_of_two_permissions_to_see_jobs(github, forge, pull):
    github.set_check(pull.head, "test", "failed")
    grant = github.grants[github.token]

    grant.lacks = ("checks",)
    assert forge.pulses([pull.number])[0].checks is None
    assert states(forge, pull) == {"ci.yml / test": "failed"}

    grant.lacks = ("actions",)
    assert [(c.name, c.can_rerun) for c in forge.checks(pull.head)] == [("test", False)]

    grant.lacks = ("actions", "checks")
    with pytest.raises(CredentialError, match="Give GITHUB_TOKEN actions=read"):
        forge.checks(pull.head)


def test_a_log_comes_from_the_other_host_without_the_token(github, forge, pull):
    job = github.set_check(pull.head, "test", "failed", "collected 2 items\n1 failed\n")
    [check] = forge.checks(pull.head)

    assert check.summary == "Failed at: Run tests"
    assert forge.log(check) == "collected 2 items\n1 failed\n"
    assert [each.headers["Authorization"] for each in github.storage.requests()] == [None]

    github.rate_limit("GET", "*/logs", status=403)
    with pytest.raises(OutageError):
        forge.log(check)

    job.log = None
    assert forge.log(check) == ""


def test_another_apps_report_is_its_log(github, forge, pull):
    job = github.set_check(pull.head, "scan", "failed", "One finding.", workflow=None)
    job.annotations.append(("a.py", 7, "Unused import"))

    [check] = forge.checks(pull.head)

    assert forge.log(check) == "One finding.\na.py:7: Unused import"
    assert not check.can_rerun


def test_failed_jobs_run_again_once_although_the_reply_is_lost(github, forge, pull):
    for name, state in (("a", "failed"), ("b", "failed"), ("c", "passed")):
        github.set_check(pull.head, name, state)
    github.on_rerun = lambda commit, name: name == "a" and github.set_check(commit, name, "passed")
    github.lose_reply("POST", "*/rerun-failed-jobs")
    a, b = (check for check in forge.checks(pull.head) if check.state == "failed")

    patiently(lambda: forge.rerun(a))
    forge.rerun(b)

    assert github.reruns == [(pull.head, "a"), (pull.head, "b")]
    assert sorted(states(forge, pull).values()) == ["passed", "passed", "pending"]


def test_a_job_cannot_run_again_while_its_workflow_goes_on(github, forge, pull):
    github.set_check(pull.head, "test", "failed")
    [check] = forge.checks(pull.head)
    github.set_check(pull.head, "slow", "pending")

    with pytest.raises(OutageError, match="has not ended"):
        forge.rerun(check)


@pytest.mark.slow
def test_requests_and_replies_fit_githubs_descriptions(github, forge, pull):
    github.review(pull, "No.")
    github.comment(pull, "Why?")
    github.comment_on_line(pull, "a.py", 1, "This.")
    github.set_check(pull.head, "test", "failed", "1 failed")
    github.set_check(pull.head, "scan", "failed", workflow=None).annotations.append(("a", 1, "b"))
    github.add_status(pull.head, "jenkins", "pending")

    forge.pulses([pull.number, github.add_pull("topic", state="merged").number])
    for remark in forge.remarks(pull):
        forge.can_write(remark.author)
        forge.reply(pull, remark, "Done.")
    for check in forge.checks(pull.head):
        forge.log(check)
        forge.rerun(check)

    assert github.contract_violations() == []
