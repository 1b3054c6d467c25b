import pytest
from devbot_gitlab.forge import GitLabForge

from devbot.api import CommitStatus, CredentialError, NewPullRequest, ServiceError
from devbot.core.markup import quoted
from devbot.testing.forge_strain import ForgeFaultConformance
from devbot.testing.forges import ForgeConformance
from tests.fakes.gitlab_contract import violations

REQUEST = NewPullRequest(title="Add a greeting", body="Hello.", branch="new", base="main")
COMMANDS = "/close\n/MERGE now\n/appr\rove\n```\n/label ~x\n```\n/usr/bin/env is no command"


class Maya:
    reviewers = ("maya", "rita")

    def __init__(self, gitlab):
        self._gitlab = gitlab

    def __getattr__(self, verb):
        return getattr(self._gitlab, verb)

    def labels_on(self, pull):
        return self.merge_requests[pull.number].labels

    def reviewers_of(self, pull):
        return self.merge_requests[pull.number].reviewers

    def statuses_on(self, commit):
        states = {"success": "success", "failed": "failure"}
        return [(each.name, states[each.status]) for each in self.statuses if each.sha == commit]


class TestGitLabForge(ForgeConformance, ForgeFaultConformance):
    @pytest.fixture
    def maintainer(self, gitlab):
        return Maya(gitlab)


def test_no_text_runs_a_quick_action(gitlab, forge):
    pull = forge.open_pull_request(REQUEST.model_copy(update={"body": COMMANDS}))
    gitlab.comment_on_line(pull, "a.py", 1, "This.")

    forge.edit_body(pull, COMMANDS)
    forge.reply(pull, forge.remarks(pull)[0], COMMANDS)
    forge.edit_comment(pull, forge.add_comment(pull, COMMANDS), COMMANDS)

    assert gitlab.quick_actions == []
    assert "\n/usr/bin/env" in gitlab.said_in(pull)[0][1]
    assert {pull.body, forge.comments(pull)[0].body} == {COMMANDS.replace("\r", "")}
    gitlab.obey(COMMANDS)
    assert len(gitlab.quick_actions) == 4, "the same text, sent as it is, would have run"


def test_a_merge_closes_only_the_issue_that_devbot_names(gitlab, forge):
    issues = [gitlab.add_issue() for _ in range(4)]
    agents = quoted("Fixes issue #1. `Closes #2`\n\n```python\n@cache  # fixes #3\n```")
    body = f"{agents}\n\nCloses {gitlab.project}#4"

    gitlab.merge(pull := forge.open_pull_request(REQUEST.model_copy(update={"body": body})))

    assert [issue.state for issue in issues] == ["opened", "opened", "opened", "closed"]
    assert "@cache" in pull.body


def test_a_long_draft_title_is_cut(forge):
    opened = forge.open_pull_request(REQUEST.model_copy(update={"title": "é" * 300, "draft": True}))

    assert (opened.draft, len(opened.title)) == (True, 255)


def test_a_forks_branch_of_the_same_name_is_not_ours(gitlab, forge):
    gitlab.add_pull("topic", fork=78)

    assert forge.find_pull_request("topic") is None


def test_a_renamed_project_is_written_to_by_its_id(gitlab, context):
    gitlab.former_names.append("old/gadgets")
    context.env["GITLAB_REPO"] = "old/gadgets"
    forge = GitLabForge(context)

    opened = forge.open_pull_request(REQUEST)

    assert forge.number_in(opened.url + "/diffs?view=inline") == opened.number
    assert forge.number_in(opened.url.replace("/tools", "")) is None


def test_reviewers_who_were_not_added_are_named_and_cost_the_others_nothing(gitlab, forge, pull):
    gitlab.most_reviewers = 1

    with pytest.raises(ServiceError, match="make acme/core, nobody, rita a reviewer"):
        forge.request_reviews(pull, ["acme/core", "nobody", "@Maya", "rita"])

    assert gitlab.merge_requests[1].reviewers == ["maya"]


def test_a_label_keeps_the_projects_spelling_and_is_never_split(gitlab, forge, pull):
    gitlab.labels.append("Bot")

    forge.add_labels(pull, ["bot"])
    with pytest.raises(ServiceError, match="comma"):
        forge.add_labels(pull, ["one, two"])

    assert gitlab.merge_requests[1].labels == ["Bot"]


@pytest.mark.parametrize("url", ["file:///a", "https://example.com/" + "x" * 300])
def test_a_status_goes_without_a_link_that_gitlab_would_refuse(gitlab, forge, pull, url):
    for _ in range(2):
        forge.set_status(
            pull.head, CommitStatus(context="c", state="success", description="", url=url)
        )

    assert [status.target_url for status in gitlab.statuses] == [None]


def test_a_token_that_cannot_write_is_told_what_it_needs(gitlab, forge):
    gitlab.scopes = ["read_api"]
    with pytest.raises(CredentialError, match=r"higher privileges.*\n.*scope api"):
        forge.open_pull_request(REQUEST)

    gitlab.add_account(gitlab.login, "read")
    with pytest.raises(CredentialError, match="Give it the Developer role"):
        forge.check()


def test_the_contract_check_sees_a_parameter_that_does_not_exist(gitlab, forge):
    client = forge._client
    client.gitlab.http_get("/projects/77/issues", query_data={"label": "bug"})

    assert violations(gitlab) == ["GET /projects/77/issues: unknown ['label']"]
    gitlab.exchanges.clear()
