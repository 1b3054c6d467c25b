"""A GitHub Enterprise site on loopback, with one private repository.

with FakeGitHub(bare_repository) as github:
    issue = github.add_issue("Add a greeting", "Say hello.", labels=["To Do"])
    github.add_comment(issue, "In French, please.")
    ...  # run devbot with `github.env`, in a clone of `github.clone_url`
    [pull] = github.pulls
    assert issue.labels == ["In Review"]
    github.merge(pull)

Issues, pull requests and comments are live records: read them, or change them as a person would.

The verbs of `devbot.testing.following.People` are here, with `add_account`, `answer_in`, `said_in`
and `tip`, under the names that a real Gitea's `Repository` has too. A `pull` is anything with a
`number`. `len(github.api_requests)` is what watching has cost.
"""

import hashlib
from pathlib import Path

from tests.fakes import graphql
from tests.fakes.bare import Bare
from tests.fakes.contracts import Contract
from tests.fakes.github_access import REPO
from tests.fakes.github_checks import GitHubChecks
from tests.fakes.github_reviews import GitHubReviews
from tests.fakes.github_state import API, Pull
from tests.fakes.github_web import GitHubWeb, Storage
from tests.fakes.server import Reply, route


class FakeGitHub(GitHubReviews, GitHubChecks, GitHubWeb):
    """Serves the git repository at `bare`. Without one, `branches` says which exist."""

    writer = "maya"

    def __init__(self, bare=None, repository="acme/widgets"):
        super().__init__(repository)
        self.bare = bare and Path(bare).resolve()
        self.storage = Storage()
        self.branches = {"main"}
        self.teams = {"core"}
        self.drafts_available = True
        self.knows_mergeability = True
        self._merges = {}

    def __enter__(self):
        self.storage.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        self.storage.__exit__(*error)
        super().__exit__(*error)

    @property
    def env(self):
        """The variables that point devbot here, with a person's token."""
        return {**self._address, "GITHUB_TOKEN": self.token}

    def app_env(self, folder):
        """The variables that point devbot here as the App, whose key is written into `folder`."""
        key = Path(folder, "app.pem")
        key.write_bytes(self.app_key)
        app = {"GITHUB_APP_ID": self.app_id, "GITHUB_APP_PRIVATE_KEY_PATH": str(key)}
        return {**self._address, **app}

    @property
    def _address(self):
        return {"GITHUB_API_URL": self.url + API, "GITHUB_REPO": self.repository}

    @property
    def pulls(self):
        return [issue for issue in self.issues.values() if isinstance(issue, Pull)]

    @property
    def api_requests(self):
        """The requests that count against a rate limit, which git's do not."""
        return self.requests("*", "/api/*")

    def add_account(self, login, access="write"):
        """Give an account write or read access, and return its login. A bot's ends in `[bot]`."""
        self.permissions[login] = access
        return login

    def push(self, branch, files=None):
        """Commit as a person, to a branch that starts from `main` if it is new."""
        return Bare(self.bare).commit(branch, files)

    def tip(self, branch):
        return self.tips()[branch]

    def comment(self, pull, body, *, author="maya"):
        return self.add_comment(self.issues[pull.number], body, author=author)

    def mergeable(self, head, base):
        if not (self.knows_mergeability and base):
            return "UNKNOWN"
        if (head, base) not in self._merges:
            self._merges[head, base] = not self.bare or Bare(self.bare).merges_cleanly(base, head)
        return "MERGEABLE" if self._merges[head, base] else "CONFLICTING"

    def add_pull(self, branch, base="main", *, title="A change", body="", author="maya", **more):
        pull = Pull(self.next_number, title, body, author, branch=branch, base=base, **more)
        self.issues[pull.number] = pull
        return pull

    def head_of(self, pull, tips=None):
        """The commit that it is at. One that has ended stays where it was."""
        if pull.state == "open" or pull.head is None:
            pull.head = (tips or self.tips()).get(pull.branch, pull.head or "0" * 40)
        return pull.head

    def tips(self):
        """Each branch's commit, which is made up where there is no git repository."""
        if self.bare is None:
            return {name: hashlib.sha1(name.encode()).hexdigest() for name in self.branches}
        return Bare(self.bare).tips()

    def close(self, issue):
        self.issues[issue.number].state = "closed"

    def merge(self, pull):
        """Merge the pull request, with a merge commit on its base."""
        with self.lock:
            pull = self.issues[pull.number]
            self.head_of(pull)
            if self.bare:
                Bare(self.bare).merge(pull.branch, pull.base, pull.title)
            pull.state = "merged"

    def contract_violations(self):
        """Check the traffic against GitHub's descriptions, or skip the test without them."""
        rest = [each for each in self.exchanges if each.request.path.startswith(API)]
        queries = [each for each in self.exchanges if each.request.path == "/api/graphql"]
        contract = Contract.load("github-rest.openapi.json.gz", prefix=API)
        return contract.violations(rest) + graphql.violations("github.schema.graphql.gz", queries)

    @route("GET", REPO + "/pulls")
    def _list_pulls(self, request, **_):
        state = request.arg("state", "open")
        # A filter that lacks `owner:` is ignored, as it is on GitHub.
        owner, _, branch = request.arg("head", "").partition(":")
        found = [
            pull
            for pull in reversed(self.pulls)
            if state in ("all", "open" if pull.state == "open" else "closed")
            if not branch or (owner, branch) == (self._head_owner(pull), pull.branch)
        ]
        pulls, link = self.page(request, found)
        return Reply(200, [self.shapes.listed_pull(pull) for pull in pulls], link)

    @route("POST", REPO + "/pulls")
    def _open_pull(self, request, **_):
        asked = request.json
        head, base, draft = asked["head"].rpartition(":")[2], asked["base"], asked.get("draft")
        self.check_body("Issue", asked.get("body"))
        if not 0 < len(asked["title"]) <= 256:
            raise self.invalid("Issue", field="title", code="invalid")
        if objection := self._objection(head, base, draft):
            raise self.invalid("PullRequest", **objection)

        text = {"title": asked["title"], "body": asked.get("body")}
        author = self.caller(request).login
        pull = self.add_pull(head, base, **text, author=author, draft=bool(draft))
        return Reply(201, self.shapes.pull(pull))

    @route("GET", REPO + "/pulls/{number}")
    def _get_pull(self, request, number, **_):
        return self.shapes.pull(self.numbered(number, Pull))

    @route("PATCH", REPO + "/pulls/{number}")
    def _edit_pull(self, request, number, **_):
        assert request.json.keys() == {"body"}, "the only edit served"
        pull = self.numbered(number, Pull)
        self.check_body("Issue", request.json["body"])
        pull.body = request.json["body"]
        return self.shapes.pull(pull)

    @route("POST", REPO + "/pulls/{number}/requested_reviewers")
    def _request_reviews(self, request, number, **_):
        pull = self.numbered(number, Pull)
        people, teams = (request.json.get(key, []) for key in ("reviewers", "team_reviewers"))
        if pull.author in people:
            raise self.refusal(422, "Review cannot be requested from pull request author.")
        if set(people) - set(self.permissions) or set(teams) - self.teams:
            raise self.refusal(422, "Reviews may only be requested from collaborators.")
        pull.reviewers = list(dict.fromkeys(pull.reviewers + people))
        pull.teams = list(dict.fromkeys(pull.teams + teams))
        return Reply(201, self.shapes.listed_pull(pull))

    def _objection(self, head, base, draft):
        for field, branch in (("base", base), ("head", head)):
            if branch not in self.tips():
                return {"field": field, "code": "invalid"}
        if any(
            (p.branch, p.base, p.state, p.fork) == (head, base, "open", None) for p in self.pulls
        ):
            owner = self.repository.split("/")[0]
            return {"message": f"A pull request already exists for {owner}:{head}."}
        if self.bare and not self.git("rev-list", "-1", f"refs/heads/{base}..refs/heads/{head}"):
            return {"message": f"No commits between {base} and {head}"}
        if draft and not self.drafts_available:
            return {"message": "Draft pull requests are not supported in this repository."}
        return None

    def _head_owner(self, pull):
        return (pull.fork or self.repository).split("/")[0]
