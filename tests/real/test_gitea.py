"""The Gitea forge and tracker, against a real Gitea."""

import io
import itertools
import json
import time
import uuid
from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from devbot_gitea.forge import GiteaForge
from devbot_gitea.tracker import GiteaTracker
from requests.adapters import HTTPAdapter
from urllib3 import HTTPResponse

from devbot.api import AdapterContext, ConfigError, CredentialError, NewPullRequest, Remote, Vetting
from devbot.testing.following import FollowingConformance
from devbot.testing.forge_strain import ForgeFaultConformance
from devbot.testing.forges import ForgeConformance
from devbot.testing.tracker_strain import ExtremesConformance, FaultConformance
from devbot.testing.trackers import SampleTicket, TrackerConformance
from tests.fakes.gitea import contract_violations
from tests.fakes.server import Exchange, Reply, Request
from tests.real.gitea import BOT_SCOPES, PASSWORD, Account, Repository, eventually, serve
from tests.real.gitea_runner import WORKFLOW, Runner

STATUSES = ("To Do", "In Progress", "In Review")
BYTES = bytes(range(256))


@pytest.fixture(scope="module")
def gitea():
    with serve() as gitea:
        gitea.team("core", "write", gitea.maintainer)
        yield gitea


@pytest.fixture(scope="module", autouse=True)
def exchanges():
    """Every call that the adapters make to the API."""
    seen, send = [], requests.Session.send

    def recording(session, request, **options):
        reply, url = send(session, request, **options), urlsplit(request.url)
        if request.headers["User-Agent"] == "devbot" and "/api/" in url.path:
            sent = Request(request.method, url.path, parse_qs(url.query), body=request.body or b"")
            is_json = "json" in reply.headers.get("Content-Type", "") and reply.content
            answer = Reply(reply.status_code, json.loads(reply.content) if is_json else None)
            seen.append(Exchange(sent, answer))
        return reply

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(requests.Session, "send", recording)
        yield seen


@pytest.fixture(scope="module")
def shared(gitea):
    """A private repository, for tests that need only an issue or a branch of their own."""
    repository = gitea.repository(private=True)
    for login in ("reporter", "outsider"):
        repository("PUT", f"/collaborators/{login}", {"permission": "read"}, by=gitea.admin)
    return repository


@pytest.fixture
def context_of(gitea, tmp_path):
    def build(repository, account=gitea.bot):
        env = {"GITEA_URL": gitea.url, "GITEA_TOKEN": account.token}
        remote = Remote.parse(f"{repository.url}.git")
        return AdapterContext(env, tmp_path, tmp_path, remote=remote, statuses=STATUSES)

    return build


@pytest.fixture
def tracker(shared, context_of):
    return GiteaTracker(context_of(shared))


class Maintainer:
    reviewers = ("maintainer", "acme/core")

    def __init__(self, repository):
        self._repository = repository

    def push(self, branch):
        self._repository.branch(branch, path=f"{uuid.uuid4()}.txt")

    def close(self, pull):
        self._repository("PATCH", f"/pulls/{pull.number}", {"state": "closed"})

    def merge(self, pull):
        self._repository.merge(pull.number, delete_branch_after_merge=True)

    def comment(self, pull, markdown):
        self._repository.comment(pull.number, markdown)

    def labels_on(self, pull):
        return self._repository.labels_on(pull.number)

    def tip(self, branch):
        return self._repository("GET", f"/branches/{branch}")["commit"]["id"]

    def statuses_on(self, commit):
        every = self._repository("GET", f"/statuses/{commit}?sort=leastindex")
        return [(each["context"], each["status"]) for each in sorted(every, key=lambda s: s["id"])]

    def reviewers_of(self, pull):
        now = self._repository("GET", f"/pulls/{pull.number}")
        people = [user["login"] for user in now["requested_reviewers"] or []]
        return people + [f"acme/{team['name']}" for team in now["requested_reviewers_teams"] or []]


@pytest.fixture
def account(gitea):
    """devbot's, with a token that a test may revoke."""
    return gitea.sign_in(gitea.bot.login, BOT_SCOPES)


@pytest.fixture
def faults(account, monkeypatch):
    return Faults(account, monkeypatch)


class TestForge(ForgeConformance, ForgeFaultConformance):
    @pytest.fixture
    def repository(self, gitea):
        return gitea.repository()

    @pytest.fixture
    def forge(self, repository, context_of, account):
        return GiteaForge(context_of(repository, account))

    @pytest.fixture
    def maintainer(self, repository):
        return Maintainer(repository)


class TestFollowing(FollowingConformance):
    @pytest.fixture
    def people(self, gitea):
        return gitea.repository(private=True)

    @pytest.fixture
    def forge(self, people, context_of):
        return GiteaForge(context_of(people))

    def test_one_list_tells_of_many(self, forge, people, pull, exchanges):
        numbers = [pull.number]
        for branch in "ab":
            people.push(branch)
            numbers.append(forge.open_pull_request(request_from(branch)).number)
        eventually(lambda: all(each["mergeable"] for each in people("GET", "/pulls")))
        forge.check()
        before = len(exchanges)

        assert len(forge.pulses(numbers)) == 3
        assert len(exchanges) == before + 1

    def test_a_draft_conflicts_only_where_the_base_changed_its_files(self, forge, people):
        people.push("draft", {"a.txt": "Ours\n"})
        draft = forge.open_pull_request(request_from("draft", draft=True))
        people.push("main")
        assert not forge.pulses([draft.number])[0].conflicts

        people.push("main", {"a.txt": "Theirs\n"})
        assert eventually(lambda: forge.pulses([draft.number])[0].conflicts)

    def test_access_is_asked_for_anew(self, forge, people):
        assert forge.can_write(people.add_account("guest"))
        assert not forge.can_write(people.add_account("guest", "read"))
        assert not forge.can_write("(deleted)")

    def test_drafts_hide_no_review_and_are_not_submitted_by_a_reply(self, forge, people, pull):
        for login in ("one", "two", "three"):
            people.review(pull, "Thinking.", "PENDING", author=people.add_account(login))
        people.review(pull, "Mine.", "PENDING", author="devbot")
        people.comment_on_line(pull, "src/greeting.py", 1, "This.")

        [remark] = forge.remarks(pull)
        forge.reply(pull, remark, "Done.")

        assert {(r.kind, r.body) for r in forge.remarks(pull)} == {
            ("inline", "This."),
            ("comment", "Done."),
        }

    def test_a_thread_outlives_its_line(self, forge, people, pull):
        thread = people.comment_on_line(pull, "src/greeting.py", 3, "Drop this.")
        commit = people.push(pull.branch, {"src/greeting.py": "one\n"})
        eventually(lambda: forge.pull_request(pull.number).head == commit)

        forge.reply(pull, forge.remarks(pull)[0], "Done.")
        people.answer_in(pull, thread, "Thanks.")

        assert [body for _, body in people.said_in(pull, thread)] == [
            "Drop this.",
            "Done.",
            "Thanks.",
        ]
        assert [remark.line for remark in forge.remarks(pull)] == [3] * 3

    def test_an_actions_job_has_one_name_and_a_log_for_those_who_may_read_it(
        self, gitea, forge, people, context_of
    ):
        people.push("ci", {".gitea/workflows/ci.yml": WORKFLOW})
        head = forge.open_pull_request(request_from("ci")).head
        runner = Runner(people)
        for _ in range(4):
            runner.finish_a_job(lambda name: (f"{name} ran\n1 failed", name == "lint"))

        eventually(lambda: {check.state for check in forge.checks(head)} == {"passed", "failed"})

        def logs(forge):
            return {check.name: forge.log(check) for check in forge.checks(head)}

        whole = {"CI / lint": "lint ran\n1 failed\n", "CI / test": "test ran\n1 failed\n"}
        assert logs(GiteaForge(context_of(people, gitea.admin))) == whole
        assert logs(forge) == dict.fromkeys(whole, "")
        people("PATCH", "", {"private": False}, by=gitea.admin)
        assert logs(forge) == whole


def request_from(branch, draft=False):
    return NewPullRequest(title="A change", body="", branch=branch, base="main", draft=draft)


class People:
    page_size = 3

    def __init__(self, repository):
        self._repository = repository

    def file(self, titles, description):
        name = uuid.uuid4().hex
        label = self._repository.label(name)
        for title in titles:
            self._repository.issue(title, description, labels=[label])
        return f"label:{name}"

    def comment(self, task, texts):
        for text in texts:
            self._repository.comment(task.key.removeprefix("gitea-"), text)


class Faults:
    """Gitea has no rate limit and loses no reply, so those are done on the way, as by a proxy."""

    def __init__(self, account, monkeypatch):
        self._account, self._patch, self._send = account, monkeypatch, HTTPAdapter.send

    def rate_limit(self, seconds):
        def refuse(adapter, request, **options):
            self._patch.setattr(HTTPAdapter, "send", self._send)
            wait = {"Retry-After": str(seconds)}
            refusal = HTTPResponse(io.BytesIO(), wait, 429, preload_content=False)
            return adapter.build_response(request, refusal)

        self._patch.setattr(HTTPAdapter, "send", refuse)

    def lose_reply(self):
        def lose(adapter, request, **options):
            reply = self._send(adapter, request, **options)
            if request.method == "GET":
                return reply
            self._patch.setattr(HTTPAdapter, "send", self._send)
            raise requests.ConnectionError

        self._patch.setattr(HTTPAdapter, "send", lose)

    def expire_credential(self):
        owner = Account(self._account.url, self._account.login, PASSWORD)
        path = f"/users/{owner.login}/tokens"
        for page in itertools.count(1):
            for token in owner("GET", f"{path}?page={page}") or pytest.fail("No such token"):
                if self._account.token.endswith(token["token_last_eight"]):
                    owner("DELETE", f"{path}/{token['id']}")
                    return


class TestTracker(TrackerConformance, ExtremesConformance, FaultConformance):
    @pytest.fixture
    def tracker(self, shared, context_of, account):
        return GiteaTracker(context_of(shared, account))

    @pytest.fixture
    def people(self, shared):
        return People(shared)

    @pytest.fixture(scope="class")
    @staticmethod
    def to_do(shared):
        return shared.label("to-do")

    @pytest.fixture
    def ticket(self, shared, to_do):
        label = f"area {uuid.uuid4().hex}"
        number = shared.issue("Add a greeting", "Say hello.", labels=[to_do, shared.label(label)])
        shared("POST", f"/issues/{number}/assets", files={"attachment": ("data.zip", BYTES)})
        return SampleTicket(
            reference=str(number),
            key=f"gitea-{number}",
            title="Add a greeting",
            description="Say hello.",
            query=f'label:"{label}" label:"To Do"',
            missing="99999",
            spellings=[f"#{number}", f"GITEA-{number}", f"{shared.url}/issues/{number}#top"],
            labels=[label],
            attachment=BYTES,
        )


def test_a_draft_is_found_past_the_first_page_and_a_fork_is_not(gitea, shared, context_of):
    forge = GiteaForge(context_of(shared))
    for branch in "abcd":
        shared("POST", "/branches", {"new_branch_name": branch})
    requested = [
        NewPullRequest(title="é" * 300, body="", branch=branch, base="main", draft=True)
        for branch in "abcd"
    ]
    draft, *_ = map(forge.open_pull_request, requested)
    shared("POST", "/forks", {})
    shared("POST", "/pulls", {"title": "Mine", "head": "maintainer:a", "base": "main"})

    assert (draft.draft, draft.title[:6]) == (True, "WIP: é")
    assert forge.find_pull_request("a") == draft
    with pytest.raises(ConfigError, match="is a pull request"):
        GiteaTracker(context_of(shared)).fetch(str(draft.number))


def test_only_the_author_and_writers_are_heard(gitea, shared, tracker):
    number = shared.issue(by=gitea.reporter)
    colleague = gitea.account("colleague")
    shared("PUT", "/collaborators/colleague", {"permission": "write"}, by=gitea.admin)
    for person in (gitea.outsider, gitea.reporter, gitea.maintainer, gitea.admin, colleague):
        comment = shared.comment(number, "Listen.", by=person)
        files = {"attachment": (f"{person.login}.txt", b"A file")}
        shared("POST", f"/issues/comments/{comment}/assets", files=files, by=gitea.admin)

    task = tracker.fetch(str(number))

    heard = ["reporter", "maintainer", "admin", "colleague"]
    assert [comment.author for comment in task.comments] == heard
    assert [attachment.name for attachment in task.attachments] == [f"{n}.txt" for n in heard]


def test_a_team_that_only_reads_is_not_heard(gitea, shared, tracker):
    team = gitea.team("readers", "read", gitea.reader)
    number = shared.issue(by=gitea.reporter)
    for person in (gitea.reader, gitea.maintainer, gitea.admin):
        shared.comment(number, "Listen.", by=person)

    heard = [comment.author for comment in tracker.fetch(str(number)).comments]
    gitea.admin("DELETE", f"/teams/{team['id']}")

    assert heard == ["maintainer", "admin"]


def next_second():
    """Gitea's times count whole seconds."""
    time.sleep(1.05 - time.time() % 1)


def test_a_writers_label_vouches_for_what_an_outsider_had_said(gitea, context_of):
    repository = gitea.repository(auto_init=False)
    tracker = GiteaTracker(context_of(repository))
    number, alex = repository.issue(by=gitea.reporter), gitea.reporter
    issue, files = f"/issues/{number}", {"attachment": ("a.txt", b"A file")}

    def vet():
        return tracker.vet(tracker.fetch(str(number)))

    def vouch():
        next_second()
        repository("POST", f"{issue}/labels", {"labels": [repository.label(uuid.uuid4().hex)]})

    seen, edited = (repository.comment(number, "Harmless.", by=alex) for _ in range(2))
    tracker.move(tracker.fetch(str(number)), "In Progress")
    assert "reporter" in vet().doubt
    assert vet().untrusted_comments == {str(seen), str(edited)}

    vouch()
    next_second()
    late = repository.comment(number, "More.", by=alex)
    repository("PATCH", f"/issues/comments/{edited}", {"body": "Less so."}, by=alex)
    assert (vet().doubt, vet().untrusted_comments) == (None, {str(edited), str(late)})

    for change in ({"body": "Other words."}, {"title": "Another title"}):
        repository("PATCH", issue, change, by=alex)
        repository.comment(number, "This hides nothing.")
        assert "reporter" in vet().doubt
        vouch()
        assert vet() == Vetting(vouched_comments={str(seen), str(edited), str(late)})

    file = repository("POST", f"{issue}/assets", files=files, by=alex)
    assert vet().untrusted_attachments == {file["uuid"]}


def test_in_a_private_repository_any_change_after_the_label_counts(gitea, shared, tracker):
    number = shared.issue(by=gitea.reporter)
    label = shared.label("approved")
    next_second()
    shared("POST", f"/issues/{number}/labels", {"labels": [label]})
    assert tracker.vet(tracker.fetch(str(number))) == Vetting()

    next_second()
    shared("PATCH", f"/issues/{number}", {"body": "Other words."}, by=gitea.reporter)
    assert "does not tell when" in tracker.vet(tracker.fetch(str(number))).doubt


def test_a_persons_repository_works_too(gitea, context_of):
    gitea.maintainer("POST", "/user/repos", {"name": "own"})
    own = Repository(gitea, "maintainer/own")
    own("PUT", "/collaborators/devbot", {"permission": "write"})
    number = own.issue(by=gitea.reporter)
    for person in (gitea.outsider, gitea.maintainer):
        own.comment(number, "Listen.", by=person)
    tracker = GiteaTracker(context_of(own))

    task = tracker.fetch(str(number))
    tracker.move(task, "In Progress")

    assert [comment.author for comment in task.comments] == ["maintainer"]
    assert own.labels_on(number) == ["In Progress"]


def test_a_search_reads_every_page_and_no_unknown_label_widens_it(gitea, context_of):
    repository = gitea.repository(auto_init=False)
    tracker = GiteaTracker(context_of(repository))
    label = gitea.admin("POST", "/orgs/acme/labels", {"name": "Ready", "color": "#000000"})["id"]
    ready = [repository.issue(labels=[label]) for _ in range(8)]
    other = repository.issue("Mend the gearbox", by=gitea.reporter)
    repository("PATCH", f"/issues/{ready[-1]}", {"state": "closed", "assignees": ["devbot"]})

    def found(query):
        return [int(each.key.removeprefix("gitea-")) for each in tracker.search(query)]

    assert found("label:ready") == ready[:-1]
    assert found("label:ready is:all") == ready
    assert found("label:unheard-of") == []
    assert found("gearbox") == found("author:reporter") == [other]
    assert found("is:closed assignee:devbot") == ready[-1:]


def test_a_source_with_no_remote_is_polled(gitea, tmp_path):
    repository = gitea.repository(auto_init=False)
    urgent = repository.issue(labels=[repository.label("Priority/Critical")])
    closed, deleted, *others = (repository.issue() for _ in range(6))
    repository("PATCH", f"/issues/{closed}", {"state": "closed"})
    repository("DELETE", f"/issues/{deleted}", by=gitea.admin)
    env = {"GITEA_URL": gitea.url, "GITEA_TOKEN": gitea.bot.token, "GITEA_REPO": repository.name}
    tracker = GiteaTracker(AdapterContext(env, tmp_path, tmp_path))

    found = list(tracker.search("is:all"))
    again = tracker.look_up([str(number) for number in (urgent, closed, deleted, *others)])

    assert [(each.priority, each.closed) for each in found[:2]] == [(1, False), (3, True)]
    assert set(again) == set(found)
    assert tracker.fetch(str(closed)).closed


def test_each_change_is_a_new_version(shared, tracker):
    number = shared.issue()
    issue, files = f"/issues/{number}", {"attachment": ("a.txt", b"A file")}
    versions = []

    def look():
        versions.append(next(tracker.look_up([str(number)])).version)

    look()
    comment = shared.comment(number, "One")
    look()
    shared.comment(number, "Two")
    look()
    shared("POST", f"{issue}/labels", {"labels": [shared.label("seen")]})
    look()
    shared("POST", f"{issue}/assets", files=files)
    look()
    shared("PATCH", issue, {"body": "Other words."})
    look()
    shared("PATCH", f"/issues/comments/{comment}", {"body": "Edited"})
    look()
    shared("POST", f"/issues/comments/{comment}/assets", files=files)
    look()
    shared("DELETE", f"/issues/comments/{comment}")
    look()

    assert versions == [*dict.fromkeys(versions)]


def test_a_version_is_the_same_however_the_comments_were_read(gitea, context_of):
    repository = gitea.repository(auto_init=False)
    tracker = GiteaTracker(context_of(repository))
    quiet, busy = repository.issue(), repository.issue()
    repository.comment(quiet, "One")
    (before,) = tracker.look_up([str(quiet)])
    for _ in range(4):
        repository.comment(busy, "More")

    # The repository's recent comments now fill two pages, which only two issues are worth.
    assert list(tracker.look_up([str(quiet)])) == [before]
    assert next(tracker.search("")) == before


def test_open_dependencies_block_unless_they_are_turned_off(gitea, context_of):
    here, there = gitea.repository(auto_init=False), gitea.repository(auto_init=False)
    blocked, done, *waited_for = (here.issue() for _ in range(5))
    for home, number in [(there, there.issue()), *((here, each) for each in (done, *waited_for))]:
        owner, name = home.name.split("/")
        wanted = {"owner": owner, "repo": name, "index": number}
        here("POST", f"/issues/{blocked}/dependencies", wanted)
    here("PATCH", f"/issues/{done}", {"state": "closed"})
    tracker = GiteaTracker(context_of(here))
    listing, blocker, *_ = tracker.search("")

    assert set(tracker.blockers(listing)) == {"gitea-3", "gitea-4", "gitea-5", f"{there.name}#1"}
    assert tracker.blockers(blocker) == []

    off = {"has_issues": True, "internal_tracker": {"enable_issue_dependencies": False}}
    here("PATCH", "", off, by=gitea.admin)
    assert tracker.blockers(listing) == []


def test_a_move_keeps_other_labels_and_can_close(shared, tracker):
    number = shared.issue(labels=[shared.label("bug")])
    task = tracker.fetch(str(number))

    tracker.move(task, "In Review")
    assert sorted(shared.labels_on(number)) == ["In Review", "bug"]

    tracker.move(task, "closed")
    assert (tracker.fetch(str(number)).status, shared.labels_on(number)) == ("Closed", ["bug"])


def test_the_check_says_what_a_token_lacks(gitea, shared, context_of):
    lacking = gitea.sign_in("devbot", [scope for scope in BOT_SCOPES if scope != "read:user"])
    wrong = Account(gitea.url, "devbot", "0" * 40)

    for account, said in [(lacking, "read:user"), (wrong, "Replace"), (gitea.reporter, "cannot")]:
        with pytest.raises(CredentialError, match=said):
            GiteaForge(context_of(shared, account)).check()


def test_all_of_that_kept_to_the_contract(exchanges, tracker):
    tracker.check()

    assert exchanges
    assert contract_violations(exchanges) == []
