import json

import pytest
from jsonschema import Draft7Validator

from devbot.core.errors import ConfigError
from devbot.delivery.workplace import Workplace
from devbot.onboarding.rehearsal import rehearse

PLUGIN = '''
    import decimal, typing
    print("Loading.")

    class Policy(Gate):
        """Refuse forbidden paths."""

        name = "policy"

        forbidden_paths: tuple[str, ...] = ()
        """Where no file may be added."""
        rounding: typing.Callable = round

        def run(self, ctx): ...

    @hookimpl
    def devbot_steps():
        return [Policy]
'''


def test_show_names_the_built_in_pipeline_when_there_are_no_settings(project):
    shown = json.loads(project.devbot("pipeline", "show", "--json").stdout)

    ids = [step["id"] for step in shown["steps"]]
    assert (shown["layer"], shown["file"]) == ("built-in", None)
    assert ids == ["clarity", "implement", "commit", "auto-review", "finalize"]


def test_show_gives_each_steps_id_options_and_source(project):
    policy, plugin = {"use": "policy", "forbiddenPaths": ["vendor/"]}, project.plugin(PLUGIN)
    project.pipeline("verify", {"use": "verify", "onFail": "warn"}, policy, plugins=[plugin])

    shown = json.loads(project.devbot("pipeline", "show", "--json").stdout)
    text = project.devbot("pipeline", "show").stdout

    steps = {step["id"]: step for step in shown["steps"]}
    assert shown["file"] == str(project.checkout / ".devbot/settings.json")
    assert steps["verify-2"]["options"] == {"onFail": "warn"}
    assert steps["verify"]["defaults"]["onFail"] == "loopback"
    assert steps["policy"]["plugin"].startswith(f"{project.checkout / plugin}:")
    for expected in (shown["file"], "verify-2", "onFail: warn", 'forbiddenPaths: ["vendor/"]'):
        assert expected in text


def test_show_cuts_long_defaults_and_leaves_out_empty_ones(project):
    chosen = ["a/", "b/", "c/", "d/"]
    project.pipeline({"use": "guard", "tests": chosen})

    shown = json.loads(project.devbot("pipeline", "show", "--json").stdout)
    text = project.devbot("pipeline", "show").stdout

    [paths] = [s["defaults"]["protectedPaths"] for s in shown["steps"] if s["id"] == "guard"]
    assert f"protectedPaths: {json.dumps(paths[:3])} and {len(paths) - 3} more" in text
    assert f"tests: {json.dumps(chosen)}" in text
    assert "judge:" not in text
    assert "allowSecrets" not in text


def test_check_needs_no_agent_or_credential_and_leaves_nothing_behind(project):
    project.pipeline({"use": "verify", "agent": "codex:small"})
    del project.env["DEVBOT_AGENT_COMMAND"], project.env["DEVBOT_TASKS_DIR"]

    result = project.devbot("pipeline", "check", "--json")

    assert (result.code, json.loads(result.stdout)["valid"]) == (0, True)
    assert not project.home.exists()


@pytest.mark.parametrize(
    ("step", "settings", "said"),
    [
        ("verfy", {}, "Did you mean 'verify'?"),
        ("finalize", {}, "'finalize' appears 2 times"),
        ({"use": "verify", "agent": "codx"}, {}, "Did you mean 'codex'?"),
        ("verify", {"branch": "a b/{key}"}, "git does not accept"),
        ("verify", {"prompts": {"implement": "gone.md"}}, "gone.md"),
    ],
)
def test_check_refuses_what_a_run_would(project, step, settings, said):
    project.pipeline(step)
    project.settings(**settings)

    result = project.devbot("pipeline", "check", "--json")

    assert (result.code, json.loads(result.stdout)["valid"]) == (2, False)
    assert said in result.stderr
    assert str(project.checkout) in result.stderr


def test_a_doubt_is_a_warning_in_show_and_an_error_in_check(project):
    project.pipeline({"use": "verify", "prompt": "./gone.md"})

    shown, checked = (project.devbot("pipeline", command) for command in ("show", "check"))

    assert (shown.code, checked.code) == (0, 2)
    assert all(str(project.checkout / "gone.md") in each.stderr for each in (shown, checked))


def test_check_sees_only_the_files_that_a_run_would_freeze(project):
    reads = "import pathlib\n(pathlib.Path(__file__).parents[2] / 'README.md').read_text()\n"
    project.pipeline(plugins=[project.plugin(reads)])

    assert "FileNotFoundError" in project.devbot("pipeline", "check").stderr


def with_step(**step):
    steps = [{"use": "implement"}, {"use": "commit"}, step, {"use": "finalize"}]
    return {"pipeline": {"steps": steps}}


ACCEPTED = [
    {},
    {"$schema": "./x.json", "setup": "make", "commitMessage": "{title}", "pipeline": None},
    {"setup": {"command": ["make", "deps"], "timeout": 60}, "budget": {"minutes": None}},
    {"projects": {"OPS": {"statuses": {"inReview": None}}}, "pipeline": {"steps": []}},
    with_step(use="check", id="tests", command="true", onFail="warn", timeout=5),
    with_step(use="verify", minSeverity="low", maxIterations=1),
]
REFUSED = [
    [],
    {"brnach": "x"},
    {"branch": " "},
    {"setup": {"timeout": 60}},
    {"budget": {"usd": 0}},
    {"projects": {"OPS": {"statuses": {"review": "x"}}}},
    {"pipeline": {"artifacts": {"publish": {"select": [{"key": "a", "presentation": "big"}]}}}},
    with_step(command="true"),
    with_step(use="verfy"),
    with_step(use="__repair"),
    with_step(use="check"),
    with_step(use="check", command=7),
    with_step(use="check", command="true", when="always"),
    with_step(use="run", command="true", onFail="warn"),
    with_step(use="verify", id="a/b"),
    with_step(use="verify", minSeverity="severe"),
    with_step(use="verify", maxIterations=0),
]


def test_the_schema_accepts_and_refuses_what_devbot_does(project):
    schema = json.loads(project.devbot("pipeline", "schema").stdout)
    Draft7Validator.check_schema(schema)
    place = Workplace.open(project.checkout, project.env, enable_git=False)

    def devbot_accepts(settings):
        project.write({".devbot/settings.json": json.dumps(settings)})
        try:
            with rehearse(place):
                return True
        except ConfigError:
            return False

    for accepts in (devbot_accepts, Draft7Validator(schema).is_valid):
        assert list(filter(accepts, ACCEPTED + REFUSED)) == ACCEPTED


def test_the_schema_has_a_plugins_options_although_other_settings_are_wrong(project):
    project.pipeline("verfy", plugins=[project.plugin(PLUGIN)])
    project.settings(brnach="x")
    project.write({".devbot/.env": "not valid"})

    result = project.devbot("pipeline", "schema")

    accepts = Draft7Validator(json.loads(result.stdout)).is_valid
    assert accepts(with_step(use="policy", forbiddenPaths=["vendor/"], onFail="halt"))
    assert not accepts(with_step(use="policy", forbiddenPath=["vendor/"]))
    assert "Where no file may be added." in result.stdout


@pytest.mark.parametrize("settings", ["{,", '{"pipeline": {"plugins": ["gone.py"]}}'])
def test_the_schema_prints_when_the_plugins_cannot_be_found(project, settings):
    project.write({".devbot/settings.json": settings})

    result = project.devbot("pipeline", "schema")

    assert result.code == 0
    assert Draft7Validator(json.loads(result.stdout)).is_valid(with_step(use="verify"))
    assert "plugins are left out" in result.stderr


@pytest.mark.parametrize(
    "command", ["pipeline show", "pipeline check", "pipeline schema", "TASK-1"]
)
def test_a_workspace_with_no_repository_named_is_refused_and_not_ignored(project, command):
    result = project.devbot(*command.split(), "--workspace", "workspace.toml")

    assert result.code == 2
    assert "--workspace needs --repo" in result.stderr
