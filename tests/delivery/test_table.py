"""The evidence table, and the commit status."""

import json
import re

import pytest

from devbot.core.verdict import NoVerdictError, Verdict
from tests.fakes.github_access import Grant
from tests.priced import use_priced_agent


def judged(**criteria):
    listed = [{"criterion": text, "met": met} for text, met in criteria.items()]
    return json.dumps({"approved": all(criteria.values()), "criteria": listed})


def test_the_table_and_the_status_say_what_each_gate_saw(project, github):
    steps = [
        "implement",
        {"use": "check", "id": "early", "command": "true"},
        "commit",
        {"use": "check", "id": "lint|x", "command": "false", "onFail": "warn"},
        {"use": "prove", "command": "true"},
        "verify",
        "finalize",
    ]
    origin = project.git("remote", "get-url", "origin")
    project.git("remote", "set-url", "origin", str(project.remote))
    use_priced_agent(project, *steps)
    project.git("remote", "set-url", "origin", origin)
    project.agent.on("implement", write={"NOTES.md": "Hello"})
    project.agent.on("repair", write={"NOTES.md": "Hello, and goodbye"})
    project.agent.on("verify", judged(Greets=True, Parts=False))
    project.agent.on("verify", judged(Greets=True, Parts=True))
    github.add_issue()

    outcome = project.deliver(task="1").outcome

    [comment], commit = github.pulls[0].comments, outcome.commit[:10]
    rows = [line for line in comment.body.split("\n") if line.startswith("| ")][1:]
    assert rows[:2] == [
        f"| early | ✅ passed | {commit} | 0 | a command |",
        rf"| lint\|x | ❌ failed, and is set only to warn | {commit} | 0 | a command |",
    ]
    assert re.fullmatch(r"\| prove \| . skipped: .+ \|  \|  \|  \|", rows[2])
    assert rows[3] == f"| verify | ✅ passed: 2 of 2 criteria met | {commit} | 1 | a model |"
    assert "- ✅ met: Parts" in comment.body
    assert "Not met: Parts" in project.agent.prompts("repair")[0]
    assert "**Tokens** 5,000 · **Cost** $2.50" in comment.body

    [status] = github.latest_statuses(outcome.commit)
    assert (status["context"], status["state"]) == ("devbot/evidence", "success")
    assert status["description"] == "4 gates: 2 passed, 1 failed but set only to warn, 1 skipped"

    [digest] = re.findall("`([0-9a-f]{64})`", comment.body)
    assert project.devbot("runs", "audit", outcome.run_id, "--hash", digest).code == 0
    assert project.devbot("runs", "audit", outcome.run_id, "--hash", digest[::-1]).code == 1


def test_a_token_that_may_set_no_status_still_delivers(project, github):
    project.pipeline({"use": "check", "command": "true"})
    github.add_issue()
    github.grants[github.token] = Grant(github.login, lacks=("statuses",))

    outcome = project.deliver(task="1").outcome

    assert outcome.status == "delivered"
    assert "devbot/evidence could not be set" in outcome.warnings[0]
    assert "**Cost** not reported" in github.pulls[0].comments[0].body


def test_an_approval_beside_an_unmet_criterion_is_no_verdict():
    with pytest.raises(NoVerdictError, match="criterion"):
        Verdict.parse('{"approved": true, "criteria": [{"criterion": "Greets", "met": false}]}')
