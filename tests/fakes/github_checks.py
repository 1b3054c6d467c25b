"""The fake GitHub's commit statuses, check runs and Actions jobs."""

import itertools
from collections import defaultdict
from dataclasses import dataclass, field, replace

from tests.fakes.github_access import REPO, GitHubAccess
from tests.fakes.github_state import MOMENT
from tests.fakes.graphql import FieldError, connection
from tests.fakes.server import Reply, route

_CONCLUSIONS = {"pending": None, "passed": "success", "failed": "failure"}


@dataclass
class Job:
    """A check run. One of another App has no `run`."""

    id: int
    commit: str
    name: str
    conclusion: str | None
    log: str | None
    """None once it has expired."""
    run: "Run | None" = field(repr=False, compare=False)
    annotations: list[tuple[str, int, str]] = field(default_factory=list)


@dataclass
class Run:
    id: int
    commit: str
    workflow: str
    event: str
    attempt: int = 1
    jobs: dict[str, Job] = field(default_factory=dict)

    @property
    def conclusion(self):
        every = {job.conclusion for job in self.jobs.values()} or {"startup_failure"}
        return None if None in every else min(every)


class GitHubChecks(GitHubAccess):
    def __init__(self, repository):
        super().__init__(repository)
        self.statuses = defaultdict(list)
        """Every status that each commit was given, oldest first."""
        self.runs = {}
        self.jobs = {}
        """Every check run that there has been, by id."""
        self.reruns = []
        """The commit and name of each job that was run again."""
        self.on_rerun = lambda commit, name: None
        """Called for each job that is run again. It stays pending until `set_check` ends it."""
        self._check_ids = itertools.count(70_001)

    def set_check(self, commit, name, state, log="", *, workflow="ci.yml", event="pull_request"):
        """Report an Actions job, which devbot calls `ci.yml / NAME`, or with no workflow an App's.

        `state` is pending, passed, failed, or another of GitHub's conclusions.
        """
        with self.lock:
            run = workflow and self.run_of(commit, workflow, event)
            job = Job(next(self._check_ids), commit, name, _CONCLUSIONS.get(state, state), log, run)
            if run:
                earlier = run.jobs.get(name)
                if earlier and earlier.conclusion is None:
                    job.id = earlier.id
                run.jobs[name] = job
            self.jobs[job.id] = job
            return job

    def run_of(self, commit, workflow, event="pull_request"):
        key = (commit, workflow, event)
        return self.runs.setdefault(key, Run(next(self._check_ids), *key))

    def check_runs(self, commit):
        jobs = [job for job in self.jobs.values() if job.commit == commit]
        return list({(job.run and job.run.id, job.name): job for job in jobs}.values())

    def rollup_node(self, request, commit):
        refusal = FieldError("FORBIDDEN", "Resource not accessible by personal access token")
        nodes = [
            refusal
            if "checks" in self.caller(request).lacks
            else {
                "__typename": "CheckRun",
                "id": f"CR_{job.id}",
                "conclusion": job.conclusion and job.conclusion.upper(),
            }
            for job in self.check_runs(commit)
        ] + [
            {
                "__typename": "StatusContext",
                "id": f"SC_{status['id']}",
                "state": status["state"].upper(),
                "createdAt": MOMENT,
            }
            for status in self.latest_statuses(commit)
        ]
        return {"contexts": connection(nodes)} if nodes else None

    def add_status(self, commit, context, state, **more):
        status = {"id": next(self._check_ids), "context": context, "state": state, **more}
        self.statuses[commit].append(status)
        return status

    def latest_statuses(self, commit):
        return list({status["context"]: status for status in self.statuses[commit]}.values())

    @route("POST", REPO + "/statuses/{commit}")
    def _set_status(self, request, commit, **_):
        self.require(request, "statuses")
        said, link = request.json.get("description") or "", request.json.get("target_url")
        if len(said) > 140 or any(ord(character) > 0xFFFF for character in said):
            raise self.invalid("Status", field="description", code="invalid")
        if link and not link.startswith(("http://", "https://")):
            raise self.invalid("Status", field="target_url", message="must use http(s) scheme")
        status = self.shapes.status(self.add_status(commit, **request.json))
        return Reply(201, {**status, "creator": self.shapes.user(self.caller(request).login)})

    @route("GET", REPO + "/commits/{commit}/status")
    def _combined_status(self, request, commit, **_):
        self.require(request, "statuses")
        every = self.latest_statuses(commit)
        states = {status["state"].replace("error", "failure") for status in every}
        return {
            "state": min(states, default="pending"),
            "sha": commit,
            "total_count": len(every),
            "statuses": [*map(self.shapes.status, self.page(request, every)[0])],
            "repository": self.shapes.repository(self.repository),
            **dict.fromkeys(["url", "commit_url"], self.url + request.path),
        }

    @route("GET", REPO + "/commits/{commit}/check-runs")
    def _list_check_runs(self, request, commit, **_):
        self.require(request, "checks")
        return self._counted(request, "check_runs", self.check_runs(commit), self.shapes.check_run)

    @route("GET", REPO + "/check-runs/{number}")
    def _get_check_run(self, request, number, **_):
        self.require(request, "checks")
        return self.shapes.check_run(self.jobs[int(number)])

    @route("GET", REPO + "/check-runs/{number}/annotations")
    def _list_annotations(self, request, number, **_):
        notes, link = self.page(request, self.jobs[int(number)].annotations)
        return Reply(200, [self.shapes.annotation(*note) for note in notes], link)

    @route("GET", REPO + "/actions/runs")
    def _list_runs(self, request, **_):
        self.require(request, "actions")
        runs = [run for run in self.runs.values() if run.commit == request.arg("head_sha")]
        return self._counted(request, "workflow_runs", runs[::-1], self.shapes.workflow_run)

    @route("GET", REPO + "/actions/runs/{number}")
    def _get_run(self, request, number, **_):
        return self.shapes.workflow_run(self._run(request, number))

    @route("GET", REPO + "/actions/runs/{number}/jobs")
    def _list_jobs(self, request, number, **_):
        jobs = list(self._run(request, number).jobs.values())
        return self._counted(request, "jobs", jobs, self.shapes.job)

    @route("POST", REPO + "/actions/runs/{number}/rerun-failed-jobs")
    def _rerun(self, request, number, **_):
        run = self._run(request, number)
        if run.conclusion is None:
            raise self.refusal(403, "This workflow is already running")
        run.attempt += 1
        failed = [name for name, job in run.jobs.items() if job.conclusion != "success"]
        # Each job has a new id in the new attempt, even one that is not run again.
        for name, job in run.jobs.items():
            again = replace(job, id=next(self._check_ids))
            again.conclusion = None if name in failed else job.conclusion
            run.jobs[name] = self.jobs[again.id] = again
        for name in failed:
            self.reruns.append((run.commit, name))
            self.on_rerun(run.commit, name)
        return Reply(201, {})

    @route("GET", REPO + "/actions/jobs/{number}/logs")
    def _get_log(self, request, number, **_):
        self.require(request, "actions")
        if (log := self.jobs[int(number)].log) is None:
            raise self.refusal(410, "Gone")
        lines = (f"2024-05-01T12:00:00.1234567Z {line}" for line in log.splitlines(keepends=True))
        self.storage.files[f"/logs/{number}"] = "".join(lines).encode("utf-8-sig")
        return Reply(302, headers={"Location": self.storage.signed_url(f"/logs/{number}")})

    def _run(self, request, number):
        self.require(request, "actions")
        return next(run for run in self.runs.values() if run.id == int(number))

    def _counted(self, request, key, items, shape):
        page, link = self.page(request, items)
        return Reply(200, {"total_count": len(items), key: [*map(shape, page)]}, link)
