"""What the fake GitHub holds, and how its API spells each thing."""

import zlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import count

API = "/api/v3"
MOMENT = "2024-05-01T12:00:00Z"

_TICKS = count(1)


def now():
    """Each thing that is done happens five seconds after the last."""
    moment = datetime.fromisoformat(MOMENT) + timedelta(seconds=5 * next(_TICKS))
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


@dataclass
class Event:
    kind: str
    by: str | None
    label: dict | None = None
    at: str = field(default_factory=now)


@dataclass
class Comment:
    id: int
    author: str | None
    """None for a deleted account."""
    body: str
    created: str = field(default_factory=now)
    edits: list[Event] = field(default_factory=list)


@dataclass
class Issue:
    number: int
    title: str
    body: str | None
    author: str | None
    state: str = "open"
    labels: list[str] = field(default_factory=list)
    comments: list[Comment] = field(default_factory=list)
    blocked_by: list[int] = field(default_factory=list)
    created: str = field(default_factory=now)
    edits: list[Event] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)


@dataclass
class Pull(Issue):
    """Its `state` is open, closed or merged."""

    branch: str = ""
    base: str = ""
    draft: bool = False
    fork: str | None = None
    """The repository that the branch is in, if it is not this one."""
    reviewers: list[str] = field(default_factory=list)
    teams: list[str] = field(default_factory=list)
    head: str | None = None
    """Its branch's tip when that was last looked at."""


class Shapes:
    """The replies of the site at `url`, with every field that GitHub's description requires."""

    def __init__(self, url, repository, tip):
        self._tip = tip
        self._web, self._api, self._name = url, url + API, repository

    def user(self, login):
        if login is None:
            return None
        url = f"{self._api}/users/{login}"
        return {
            **_identity(login, url),
            **_urls(url, "avatar events followers following gists html organizations"),
            **_urls(url, "received_events repos starred subscriptions"),
            "login": login,
            "type": "Bot" if login.endswith("[bot]") else "User",
            "gravatar_id": None,
            "site_admin": False,
        }

    def profile(self, login):
        return {
            **self.user(login),
            **_each(None, "bio blog company email hireable location name"),
            **_each(0, "followers following public_gists public_repos"),
            **_each(MOMENT, "created_at updated_at"),
        }

    def repository(self, full_name):
        url = f"{self._api}/repos/{full_name}"
        owner, name = full_name.split("/")
        return {
            **_identity(full_name, url),
            **_urls(url, "archive assignees blobs branches clone collaborators comments commits"),
            **_urls(url, "compare contents contributors deployments downloads events forks git"),
            **_urls(url, "git_commits git_refs git_tags hooks issue_comment issue_events issues"),
            **_urls(url, "keys labels languages merges milestones notifications pulls releases"),
            **_urls(url, "ssh stargazers statuses subscribers subscription svn tags teams trees"),
            **_each(None, "description homepage language license mirror_url"),
            **_each(False, "archived disabled has_discussions has_downloads has_pages"),
            **_each(True, "has_issues has_projects has_wiki private"),
            **_each(0, "forks forks_count network_count open_issues open_issues_count size"),
            **_each(0, "stargazers_count subscribers_count watchers watchers_count"),
            **_each(MOMENT, "created_at pushed_at updated_at"),
            "name": name,
            "full_name": full_name,
            "owner": self.user(owner),
            "html_url": f"{self._web}/{full_name}",
            "fork": full_name != self._name,
            "default_branch": "main",
        }

    def installation(self, number, slug):
        return {
            **_urls(self._api, "access_tokens html repositories"),
            **_each(number, "id app_id target_id"),
            **_each(None, "account single_file_name suspended_at suspended_by"),
            **_each(MOMENT, "created_at updated_at"),
            "app_slug": slug,
            "target_type": "Organization",
            "repository_selection": "all",
            "permissions": _each("write", "contents issues pull_requests"),
            "events": [],
        }

    def labels(self, names):
        rest = {"color": "ededed", "default": False, "description": "", "archived_at": None}
        return [
            {**_identity(name, self._api), **rest, "name": name, "archived_by": None}
            for name in names
        ]

    def comment(self, comment):
        url = f"{self._api}/repos/{self._name}/issues/comments/{comment.id}"
        return {
            **_identity(url, url),
            **_urls(url, "html issue"),
            **_each(MOMENT, "created_at updated_at"),
            "id": comment.id,
            "user": self.user(comment.author),
            "body": comment.body,
            # Every member of the organisation is called this, whatever they may do.
            "author_association": "MEMBER",
        }

    def issue(self, issue):
        url = f"{self._api}/repos/{self._name}/issues/{issue.number}"
        is_pull = isinstance(issue, Pull)
        section = "pull" if is_pull else "issues"
        links = {"url": url, **_urls(url, "diff html patch")}
        return {
            **_identity(url, url),
            **_urls(url, "comments events labels repository"),
            **_each(None, "assignee closed_at milestone"),
            "created_at": issue.created,
            "updated_at": MOMENT,
            **({"pull_request": links} if is_pull else {}),
            "number": issue.number,
            "html_url": f"{self._web}/{self._name}/{section}/{issue.number}",
            "title": issue.title,
            "body": issue.body or None,
            "user": self.user(issue.author),
            "state": "open" if issue.state == "open" else "closed",
            "labels": self.labels(issue.labels),
            "comments": len(issue.comments),
            "locked": False,
            "author_association": "MEMBER",
        }

    def status(self, status):
        return {
            **_identity(str(status["id"]), self._api),
            **_each(None, "avatar_url description target_url"),
            **_each(MOMENT, "created_at updated_at"),
            **status,
        }

    def search_result(self, issue):
        return {**self.issue(issue), "body": issue.body or "", "score": 1}

    def listed_pull(self, pull):
        url = f"{self._api}/repos/{self._name}/pulls/{pull.number}"
        links = "comments commits html issue review_comment review_comments self statuses"
        return {
            **{k: v for k, v in self.issue(pull).items() if k not in ("pull_request", "comments")},
            **_urls(url, "commits diff issue patch review_comment review_comments statuses"),
            **_each(None, "auto_merge merge_commit_sha"),
            "url": url,
            "_links": _each({"href": url}, links),
            "head": self._end(pull.fork or self._name, pull.branch, self._tip(pull)),
            "base": self._end(self._name, pull.base, "0" * 40),
            "draft": pull.draft,
            "merged_at": MOMENT if pull.state == "merged" else None,
        }

    def pull(self, pull):
        return {
            **self.listed_pull(pull),
            **_each(0, "additions changed_files commits deletions review_comments"),
            **_each(None, "mergeable merged_by"),
            "comments": len(pull.comments),
            "merged": pull.state == "merged",
            "mergeable_state": "unknown",
            "maintainer_can_modify": False,
        }

    def _end(self, full_name, branch, sha):
        owner = full_name.split("/")[0]
        return {
            "label": f"{owner}:{branch}",
            "ref": branch,
            "sha": sha,
            "repo": self.repository(full_name),
            "user": self.user(owner),
        }


def _identity(name, url):
    number = zlib.crc32(name.encode())
    return {"id": number, "node_id": f"node{number}", "url": url}


def _urls(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def _each(value, names):
    return dict.fromkeys(names.split(), value)
