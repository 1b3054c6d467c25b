"""How the fake GitHub's REST API spells each thing."""

import zlib

from tests.fakes.github_state import API, MOMENT, Pull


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
            **_each(comment.created, "created_at updated_at"),
            "id": comment.id,
            "user": self.user(comment.author),
            "body": comment.body,
            # Every member of the organisation is called this, whatever they may do.
            "author_association": "MEMBER",
        }

    def review(self, review):
        link = {"href": self._api}
        return {
            **self.comment(review),
            **({} if review.state == "PENDING" else {"submitted_at": review.created}),
            "state": review.state,
            "commit_id": None,
            "pull_request_url": self._api,
            "_links": _each(link, "html pull_request"),
        }

    def line_comment(self, comment):
        return {
            **self.comment(comment),
            **_each("0" * 40, "commit_id original_commit_id"),
            **({"in_reply_to_id": comment.reply_to} if comment.reply_to else {}),
            **({} if comment.outdated else {"line": comment.line}),
            "original_line": comment.line,
            "path": comment.path,
            "diff_hunk": f"@@ -0,0 +1,{comment.line} @@",
            "pull_request_review_id": comment.review,
            "pull_request_url": self._api,
            "_links": _each({"href": self._api}, "html pull_request self"),
        }

    def workflow_run(self, run):
        url = f"{self._api}/repos/{self._name}/actions/runs/{run.id}"
        return {
            **_identity(url, url),
            **_urls(url, "artifacts cancel check_suite html jobs logs rerun workflow"),
            **_each(None, "head_branch head_commit"),
            **_each(MOMENT, "created_at updated_at"),
            **_each(run.id, "id check_suite_id run_number"),
            **_each(f"Run {run.id}", "name display_title"),
            **_each(self.repository(self._name), "repository head_repository"),
            **_progress(run.conclusion),
            "event": run.event,
            "head_sha": run.commit,
            "path": f".github/workflows/{run.workflow}",
            "workflow_id": zlib.crc32(run.workflow.encode()),
            "run_attempt": run.attempt,
            "pull_requests": [],
        }

    def job(self, job):
        step = {"name": "Run tests", "number": 1, **_progress(job.conclusion)}
        return {
            **self._run_of(job),
            **_urls(self._api, "check_run run"),
            **_each(None, "head_branch runner_group_id runner_group_name runner_id runner_name"),
            "run_id": job.run.id,
            "run_attempt": job.run.attempt,
            "workflow_name": None,
            "created_at": MOMENT,
            "labels": [],
            "steps": [step],
        }

    def check_run(self, job):
        output = {"title": None, "summary": None, "text": None}
        if not job.run:
            output |= {"title": f"{job.name} has ended", "text": job.log}
        page = f"{self._web}/{self._name}/actions/runs/{job.run.id}" if job.run else None
        return {
            **self._run_of(job),
            **_each(None, "app external_id"),
            "details_url": page,
            "check_suite": {"id": job.run.id if job.run else 1},
            "output": {**output, "annotations_count": 0, "annotations_url": self._api},
            "pull_requests": [],
        }

    def annotation(self, path, line, message):
        return {
            **_each(None, "annotation_level end_column raw_details start_column title"),
            **_each(line, "start_line end_line"),
            "path": path,
            "message": message,
            "blob_href": self._web,
        }

    def _run_of(self, job):
        return {
            **_identity(str(job.id), self._api),
            **_progress(job.conclusion),
            "id": job.id,
            "name": job.name,
            "head_sha": job.commit,
            "html_url": f"{self._web}/{self._name}/runs/{job.id}",
            "started_at": MOMENT,
            "completed_at": job.conclusion and MOMENT,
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


def _progress(conclusion):
    return {"status": "completed" if conclusion else "in_progress", "conclusion": conclusion}


def _urls(base, names):
    return {f"{name}_url": f"{base}/{name}" for name in names.split()}


def _each(value, names):
    return dict.fromkeys(names.split(), value)
