"""The fake GitHub's commit statuses, check runs and Actions jobs."""

import itertools
from collections import defaultdict

from tests.fakes.github_access import REPO, GitHubAccess
from tests.fakes.server import Reply, route


class GitHubChecks(GitHubAccess):
    def __init__(self, repository):
        super().__init__(repository)
        self.statuses = defaultdict(list)
        """Every status that each commit was given, oldest first."""
        self._check_ids = itertools.count(70_001)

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
