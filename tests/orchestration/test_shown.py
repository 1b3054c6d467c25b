"""What the dashboard and the JSON Schema make of these patterns."""

import json
import re
from pathlib import Path

from jsonschema import Draft7Validator

from devbot.core.history import History
from devbot.dashboard.diffs import diff_of
from devbot.onboarding.schema import settings_schema
from devbot.steps import devbot_steps
from tests.dashboard.scene import dashboard
from tests.orchestration.test_split import plan_of

GUIDE = Path(__file__).parents[2] / "docs/orchestration.md"
SHORTHANDS = [
    {"use": "check", "command": "x", "escalateTo": "codex"},
    {"use": "check", "command": "x", "when": {"labels": "a", "type": "b", "changed": "c"}},
    {"use": "check", "command": "x", "when": {"step": "a", "result": "warn"}},
    {"use": "implement", "candidates": 2, "judge": "codex"},
    {"use": "panel", "reviewers": ["codex", {"name": "b"}]},
]


def test_the_schema_accepts_the_guides_examples_and_the_shorthands():
    steps = {step.name: step for step in devbot_steps()}
    schema = Draft7Validator(settings_schema(steps))
    examples = [*map(json.loads, re.findall(r"```json\n(.*?)```", GUIDE.read_text(), re.DOTALL))]
    assert examples

    for entry in [*examples, *SHORTHANDS]:
        steps[entry["use"]].model_validate({key: entry[key] for key in entry.keys() - {"use"}})
        schema.validate({"pipeline": {"steps": [entry]}})
    for wrong in ({"judge": 1}, {"judge": {"agnet": "a"}}, {"when": {"labels": []}}):
        assert not schema.is_valid({"pipeline": {"steps": [{"use": "implement", **wrong}]}})


def test_the_dashboard_shows_a_plan_then_lanes_a_skipped_step_and_what_to_approve(project):
    never = {"use": "check", "command": "false", "when": {"labels": "risky"}}
    work = ("implement", "commit", never, {"use": "panel", "reviewers": 2}, "approve", "finalize")
    project.pipeline({"use": "plan", "split": True}, *work)
    project.settings(setup="true")
    project.agent.on("plan", plan_of(a=[], b=[]))
    project.agent.on("implement:b", write={"b.txt": "b"})
    run = project.deliver("--plan-only").outcome.run_id

    with dashboard(project.env) as page:
        assert "Planned The plan." in page.words(f"/runs/{run}")
        assert project.deliver().code == 4
        [attempt] = page.json(f"/api/runs/{run}")["attempts"]
        words, html = page.words(f"/runs/{run}"), page.get(f"/runs/{run}").text

    steps = [row for row in attempt["rows"] if row["kind"] == "step"][-5:]
    assert [
        (it["name"], it["result"], sorted((c["branch"], c["status"]) for c in it["calls"]))
        for it in steps
    ] == [
        ("implement", "continue", [("a", "ok"), ("b", "ok")]),
        ("commit", "continue", []),
        ("check", "skipped", []),
        ("panel", "continue", [("reviewer-1", "ok"), ("reviewer-2", "ok")]),
        ("approve", "wait", []),
    ]
    assert html.count('class="line lane"') == 4
    assert "It needs your approval The change to b.txt, feature.txt" in words
    assert "It runs only when the ticket is labelled risky." in words


def test_the_dashboard_never_shows_a_losers_diff(project):
    project.pipeline({"use": "implement", "candidates": 2}, "commit", "finalize")
    project.agent.on("implement:candidate-2", write={"loser.txt": "x"})
    project.deliver()
    events = project.history().events

    with dashboard(project.env) as page:
        diffs = [diff_of(page.store, History(events[:n])).text for n in range(1, len(events) + 1)]

    assert "feature.txt" in diffs[-1]
    assert not any("loser.txt" in each for each in diffs)
