"""A self-managed GitLab on loopback, under a sub-path, with one project in a subgroup.

with FakeGitLab(bare_repository) as gitlab:
    issue = gitlab.add_issue("Add a greeting", "Say hello.", labels=["To Do"])
    ...  # run devbot with `gitlab.env`, in a clone of `gitlab.clone_url`
    [pull] = gitlab.merge_requests.values()

It has the verbs of the fake GitHub for people and CI. A `pull` is anything with a `number`.
"""

import hashlib
import re
import zlib
from base64 import b64encode

from tests.fakes import graphql
from tests.fakes.bare import Bare
from tests.fakes.gitlab_issues import PROJECT, GitLabIssues
from tests.fakes.gitlab_state import MergeRequest, Status, now
from tests.fakes.graphql import connection
from tests.fakes.server import Reply, route

_REQUEST = PROJECT + "/merge_requests/{number}"
_STATES = {"passed": "success", "cancelled": "canceled"}
_VERDICTS = {"changes": "requested changes", "approve": "approved this merge request"}
_CLOSING = re.compile(
    r"\b(?:[Cc]los(?:e[sd]?|ing)|[Ff]ix(?:e[sd]|ing)?):? +(?:issues? +)?\S*#(\d+)"
)


class FakeGitLab(GitLabIssues):
    """Serves the git repository at `bare`. Without one, heads are made up and nothing conflicts."""

    def __init__(self, bare=None):
        super().__init__()
        self.bare = bare and Bare(bare)
        self.statuses, self.reruns = [], []
        self.on_rerun = lambda commit, name: None
        self.most_reviewers = 200
        self._conflicts = {}

    def __enter__(self):
        self.storage.__enter__()
        return super().__enter__()

    def __exit__(self, *error):
        self.storage.__exit__(*error)
        super().__exit__(*error)

    @property
    def env(self):
        return {"GITLAB_URL": self.home, "GITLAB_TOKEN": self.token}

    @property
    def clone_url(self):
        return f"{self.home}/{self.project}.git"

    def add_pull(self, branch, base="main", *, title="A change", body="", **more):
        number = max(self.merge_requests, default=0) + 1
        pull = MergeRequest(number, title, body, self.login, branch=branch, base=base, **more)
        self.merge_requests[number] = pull
        return pull

    def tip(self, branch):
        return self.bare.tips()[branch] if self.bare else hashlib.sha1(branch.encode()).hexdigest()

    def push(self, branch, files=None):
        return self.bare and self.bare.commit(branch, files)

    def comment(self, pull, body, **more):
        return self.add_note(self.merge_requests[pull.number], body, **more)

    def review(self, pull, body="", verdict="changes", *, author="maya"):
        if body:
            self.comment(pull, body, author=author)
        if verdict in _VERDICTS:
            self.comment(pull, _VERDICTS[verdict], author=author, system=True)
        self.merge_requests[pull.number].review_states[author] = verdict.upper()

    def comment_on_line(self, pull, path, line, body, **more):
        position = {"old_path": path, "new_path": path, "old_line": None, "new_line": line}
        return self.comment(pull, body, position=position, **more)

    def answer_in(self, pull, thread, body, **more):
        return self.comment(pull, body, position=thread.position, reply_to=thread.id, **more)

    def resolve(self, pull, thread):
        for note in self._threads(pull)[thread.id]:
            note.resolved = True

    def said_in(self, pull, thread=None):
        notes = [note for note in self.merge_requests[pull.number].notes if not note.position]
        notes = self._threads(pull)[thread.id] if thread else notes
        return [(note.author, note.body) for note in notes if not note.system]

    def set_check(self, commit, name, state, log="", *, ref="branch", **more):
        """Report a job, or with `log=None` a status from outside. A `ref` has one pipeline."""
        with self.lock:
            for earlier in self.statuses:
                earlier.retried |= (earlier.sha, earlier.ref, earlier.name) == (commit, ref, name)
            state = _STATES.get(state, state)
            self.statuses.append(Status(next(self._ids), commit, name, state, ref, log, **more))
            return self.statuses[-1]

    def close(self, pull):
        self.merge_requests[pull.number].state = "closed"

    def merge(self, pull):
        """Merge it, and close the issues that its description names, in code or not."""
        with self.lock:
            pull = self.merge_requests[pull.number]
            self._head(pull)
            if self.bare:
                self.bare.merge(pull.branch, pull.base)
            pull.state = "merged"
            for number in {*map(int, _CLOSING.findall(pull.body))} & self.issues.keys():
                self.issues[number].state = "closed"

    def _head(self, pull):
        if pull.state == "opened" or not pull.head:
            pull.head = self.tip(pull.branch)
        return pull.head

    def _threads(self, pull):
        threads = {}
        for note in self.merge_requests[pull.number].notes:
            threads.setdefault(note.reply_to or note.id, []).append(note)
        return threads

    def _shape(self, pull, recheck=False):
        ends = self._head(pull), self.tip(pull.base)
        has_conflicts = pull.checked == ends and self._conflicts[ends]
        # The check runs in the background, so this reply does not have its result.
        if recheck:
            pull.checked = ends
            if ends not in self._conflicts:
                self._conflicts[ends] = bool(self.bare) and not self.bare.merges_cleanly(*ends)
        return {
            **self.issue_shape(pull),
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": pull.fork or self.project_id,
            "draft": pull.title.startswith("Draft:"),
            "sha": ends[0],
            "has_conflicts": has_conflicts,
            "reviewers": [*map(self.user, pull.reviewers)],
            "merged_at": now() if pull.state == "merged" else None,
            "closed_at": now() if pull.state == "closed" else None,
        }

    def _pipelines(self):
        jobs = {}
        for status in self.statuses:
            jobs.setdefault((status.sha, status.ref), []).extend([status] * (not status.retried))
        nodes = []
        for (sha, ref), latest in reversed(jobs.items()):
            state = min((job.status for job in latest), key=lambda s: (s != "pending", s))
            # All that matters of the time is that each ending has its own.
            ended = None if state == "pending" else str(max(job.id for job in latest))
            nodes.append({"id": f"{sha}/{ref}", "sha": sha, "status": state, "finishedAt": ended})
        return nodes

    @route("POST", "/api/graphql")
    def _graphql(self, request):
        pipelines = self._pipelines()

        def node(pull):
            tested = pull.merge_result or self._head(pull)
            reviewers = [
                {"id": login, "mergeRequestInteraction": {"reviewState": state}}
                for login, state in pull.review_states.items()
            ]
            return {
                "iid": str(pull.number),
                "headPipeline": next((p for p in pipelines[::-1] if p["sha"] == tested), None),
                "reviewers": {"nodes": reviewers},
            }

        def merge_requests(iids, first):
            pulls = [pull for pull in self.merge_requests.values() if str(pull.number) in iids]
            return connection([*map(node, pulls)])(first)

        project = {"mergeRequests": merge_requests, "pipelines": connection(pipelines)}
        root = {"project": lambda fullPath: project if fullPath == self.project else None}  # noqa: N803
        return graphql.answer(root, **request.json)

    @route("GET", PROJECT + "/merge_requests")
    def _list(self, request, **_):
        found = [
            pull
            for pull in reversed(self.merge_requests.values())
            if request.arg("source_branch", pull.branch) == pull.branch
            if str(pull.number) in request.query.get("iids[]", [str(pull.number)])
        ]
        recheck = request.arg("with_merge_status_recheck", "").lower() == "true"
        return self.page(request, found, lambda pull: self._shape(pull, recheck))

    @route("POST", PROJECT + "/merge_requests")
    def _open(self, request, **_):
        asked = request.json
        ends = asked["source_branch"], asked["target_branch"]
        if len(asked["title"]) > 255:
            raise self.refusal(400, {"title": ["is too long (maximum is 255 characters)"]})
        for other in self.merge_requests.values():
            if (other.branch, other.base, other.state, other.fork) == (*ends, "opened", None):
                said = "Another open merge request already exists for this source branch"
                raise self.refusal(409, [f"{said}: !{other.number}"])
        pull = self.add_pull(*ends, title=asked["title"], body=self.obey(asked["description"]))
        return Reply(201, self._shape(pull))

    @route("GET", _REQUEST)
    def _get(self, request, number, **_):
        return self._shape(self.find("merge_requests", number), recheck=True)

    @route("PUT", _REQUEST)
    def _edit(self, request, number, **_):
        pull, asked = self.find("merge_requests", number), request.json
        pull.body = self.obey(asked["description"]) if "description" in asked else pull.body
        self.change_labels(pull, asked)
        if "reviewer_ids" in asked:
            # It passes over those whom it cannot add, without a word.
            accounts = map(self._account, asked["reviewer_ids"][: self.most_reviewers])
            pull.reviewers = [account.username for account in accounts if account.level]
        return self._shape(pull)

    @route("GET", _REQUEST + "/discussions")
    def _list_discussions(self, request, number, **_):
        def shape(notes):
            is_lone = len(notes) == 1 and not notes[0].position
            shaped = [*map(self.note_shape, notes)]
            return {"id": f"{notes[0].id:040x}", "individual_note": is_lone, "notes": shaped}

        threads = self._threads(self.find("merge_requests", number))
        return self.page(request, [*threads.values()], shape)

    @route("POST", _REQUEST + "/discussions/{thread}/notes")
    def _reply(self, request, number, thread, **_):
        pull = self.find("merge_requests", number)
        first = self._threads(pull)[int(thread, 16)][0]
        note = self.answer_in(pull, first, self.note_text(request), author=self.login)
        return Reply(201, self.note_shape(note))

    @route("GET", PROJECT + "/repository/commits/{sha}/merge_requests")
    def _list_for_commit(self, request, sha, **_):
        found = [pull for pull in self.merge_requests.values() if self._head(pull) == sha]
        return self.page(request, found, self._shape)

    @route("GET", PROJECT + "/repository/commits/{sha}/statuses")
    def _list_statuses(self, request, sha, **_):
        found = [status for status in self.statuses if status.sha == sha and not status.retried]
        return self.page(request, found, _status_shape)

    @route("POST", PROJECT + "/statuses/{sha}")
    def _set_status(self, request, sha, **_):
        asked = dict(request.json)
        if not re.fullmatch(r"https?://.{,247}", asked.get("target_url", "http://")):
            raise self.refusal(400, {"target_url": ["is blocked: Only allowed schemes are http"]})
        status = self.set_check(sha, asked.pop("name"), asked.pop("state"), None, **asked)
        return Reply(201, _status_shape(status))

    @route("GET", PROJECT + "/jobs/{number}")
    def _get_job(self, request, number, **_):
        url = f"{self.home}/{self.project}/-/jobs/{self._job(number).id}"
        return {"id": int(number), "web_url": url, "failure_reason": "script_failure"}

    @route("GET", PROJECT + "/jobs/{number}/trace")
    def _get_log(self, request, number, **_):
        self.storage.files[f"/logs/{number}"] = self._job(number).log.encode()
        return Reply(302, headers={"Location": self.storage.signed_url(f"/logs/{number}")})

    @route("POST", PROJECT + "/jobs/{number}/retry")
    def _retry(self, request, number, **_):
        if (job := self._job(number)).retried:
            raise self.refusal(403, "403 Forbidden - Job is not retryable")
        again = self.set_check(job.sha, job.name, "pending", ref=job.ref)
        self.reruns.append((job.sha, job.name))
        self.on_rerun(job.sha, job.name)
        return Reply(201, _status_shape(again))

    def _job(self, number):
        for status in self.statuses:
            if status.id == int(number) and status.log is not None:
                return status
        raise self.refusal(404, "404 Not found")

    @route("GET", "/acme/tools/widgets.git/{rest*}")
    @route("POST", "/acme/tools/widgets.git/{rest*}")
    def _smart_http(self, request, rest):
        login = b64encode(f"oauth2:{self.token}".encode()).decode()
        if request.headers.get("Authorization", "").partition(" ")[2] != login:
            return Reply(401, b"HTTP Basic: Access denied.", {"WWW-Authenticate": "Basic"})
        return self.bare.serve(request, rest, self.login)


def _status_shape(status):
    shown = {key: value for key, value in vars(status).items() if key not in ("log", "retried")}
    return {**shown, "pipeline_id": zlib.crc32(f"{status.sha}/{status.ref}".encode())}
