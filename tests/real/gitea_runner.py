"""A stand-in for a Gitea Actions runner. It takes real jobs, and reports scripted results."""

import requests

from tests.real.gitea import eventually

WORKFLOW = """\
name: CI
on: [push, pull_request]
jobs:
  lint: {runs-on: scripted, steps: [{run: make lint}]}
  test: {runs-on: scripted, steps: [{run: make test}]}
"""

_MOMENT = "2026-01-01T00:00:00Z"


class Runner:
    def __init__(self, repository):
        self._url = f"{repository.gitea.url}/api/actions/runner.v1.RunnerService"
        self._headers = {}
        path = "/actions/runners/registration-token"
        token = repository("POST", path, by=repository.gitea.admin)["token"]
        me = self._call("Register", name="scripted", token=token, labels=["scripted"])["runner"]
        self._headers = {"x-runner-uuid": me["uuid"], "x-runner-token": me["token"]}

    def finish_a_job(self, script):
        """Wait for a job. `script` takes its name, and gives its log and whether it passed."""
        task = eventually(lambda: self._call("FetchTask").get("task"))
        log, passed = script(task["context"]["job"])
        rows = [{"time": _MOMENT, "content": line} for line in log.splitlines()]
        self._call("UpdateLog", taskId=task["id"], index=0, rows=rows, noMore=True)
        result = "RESULT_SUCCESS" if passed else "RESULT_FAILURE"
        self._call("UpdateTask", state={"id": task["id"], "result": result, "stoppedAt": _MOMENT})

    def _call(self, method, **body):
        reply = requests.post(f"{self._url}/{method}", json=body, headers=self._headers, timeout=60)
        assert reply.ok, f"{method}: {reply.status_code} {reply.text}"
        return reply.json()
