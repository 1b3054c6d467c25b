import json

import pytest


@pytest.mark.parametrize(
    ("template", "calls"),
    [
        ("quick", {"implement"}),
        ("thorough", {"plan", "review:reviewer-1", "implement", "verify", "review:security"}),
    ],
)
def test_a_template_delivers(project, template, calls):
    assert project.devbot("init", "--yes", "--template", template).code == 0

    assert project.deliver().code == 0
    assert calls <= {*project.agent.calls()}
    assert ("verify" in project.agent.calls()) == (template != "quick")
    again = project.devbot("init", "--json", "--template", template)
    assert "template was not used" in json.loads(again.stdout)["warnings"][0]


def test_the_diagram_has_repairs_conditions_and_lanes_and_names_stay_text(project):
    panel = {"use": "panel", "id": 'a"]<b>', "reviewers": 3, "when": {"changed": "auth/*"}}
    project.pipeline(panel, "approve")

    lines = project.devbot("pipeline", "show", "--mermaid").stdout.split("\n    ")

    assert lines[0] == "flowchart TD"
    label = "a#34;#93;#60;b#62;<br>when the change touches auth/#42;<br>3 reviewers at once"
    assert f's3{{{{"{label}"}}}}' in lines
    assert 's3 -. "fails" .-> r3["repair, up to 3"] -.-> s3' in lines
    assert 's4 -. "rejected" .-> s1' in lines
