"""Each limit, just past it, in a devbot whose memory and CPU time the kernel caps."""

import json
import subprocess

import pytest

from devbot.core.limits import KIB, MIB
from devbot.testing import Project, Result
from tests.fakes.jira import FakeJiraCloud

pytestmark = pytest.mark.slow

CAPS = f"ulimit -d {512 * KIB} && ulimit -t 30"
SETTINGS, WORKSPACE, TICKET = ".devbot/settings.json", "w.toml", "../tickets/TASK-1.md"
ARTIFACTS = """\
from devbot.api import *

class Hoard(Step):
    name = "hoard"

    def run(self, ctx):
        file = ctx.output_dir / "file"
        for number, size in enumerate([2**25 + 1, 2**25, *[1] * 200]):
            file.write_bytes(b"\\xff" * size)
            ctx.artifacts.add_file(
                key=f"a{number}", path=file, title="A", kind="debug", media_type="application/zip"
            )

@hookimpl
def devbot_steps():
    return [Hoard]
"""


class CappedProject(Project):
    def devbot(self, *arguments):
        argv = ["sh", "-c", f'{CAPS} && exec devbot "$@"', "sh", *arguments]
        ended = subprocess.run(
            argv, cwd=self.checkout, env=self.env, capture_output=True, text=True, timeout=600
        )
        assert "Traceback" not in ended.stderr, ended.stderr
        return Result(ended.returncode, ended.stdout, ended.stderr)


@pytest.fixture
def project(tmp_path):
    return CappedProject(tmp_path)


def steps(count):
    checks = [{"use": "check", "command": "true"}] * (count - 3)
    every = [{"use": "implement"}, {"use": "commit"}, *checks, {"use": "finalize"}]
    return json.dumps({"pipeline": {"steps": every}})


def assert_named(result, limit):
    assert (result.code, limit in " ".join(result.stderr.split())) == (2, True), result.stderr[:999]
    assert len(result.stderr) < 2000


@pytest.mark.parametrize(
    ("file", "content", "limit"),
    [
        (SETTINGS, lambda: "{}".ljust(MIB + 1), "limit of 1 MiB"),
        (SETTINGS, lambda: "[" * 33 + "]" * 33, "nested over 32"),
        (SETTINGS, lambda: "[" * 32 + "]" * 32, "an object is expected"),
        (SETTINGS, lambda: steps(101), "at most 100"),
        (SETTINGS, lambda: json.dumps({"k" * (MIB - 9): 1}), "unknown key"),
        (WORKSPACE, lambda: "#" * (MIB + 1), "limit of 1 MiB"),
        (WORKSPACE, lambda: "a." * 32 + "a = 1", "nested over 32"),
        (WORKSPACE, lambda: "a." * (MIB // 2 - 9) + "a = 1", "nested over 32"),
        (WORKSPACE, lambda: "[" + "a." * (MIB // 2 - 9) + "a]", "nested over 32"),
        (TICKET, lambda: "a" * (4 * MIB + 1), "limit of 4 MiB"),
        (TICKET, lambda: f"---\n{'#' * 64 * KIB}\n---\n# Tea", "limit of 64 KiB"),
    ],
)
def test_a_file_past_a_limit_is_refused_by_its_name(project, file, content, limit):
    project.write({file: content()})
    command = ["worker", "--once", f"--workspace={file}"] if file == WORKSPACE else ["TASK-1"]

    assert_named(project.devbot(*command), limit)
    assert project.agent.calls() == []


def test_settings_that_never_end_are_refused(project):
    (project.checkout / ".devbot").mkdir()
    (project.checkout / SETTINGS).symlink_to("/dev/zero")

    assert_named(project.deliver(), "limit of 1 MiB")


def test_settings_at_their_limits_are_read(project):
    project.write({SETTINGS: steps(100).ljust(MIB)})

    assert project.devbot("pipeline", "check").code == 0


@pytest.mark.parametrize("unit", ["- a\n", "![", "[info] *a* `b` <c>\n"])
def test_a_ticket_at_its_limit_is_delivered_whatever_it_holds(project, unit):
    end = "\n\n![The menu](menu.png)\n"
    text = f"# Tea\n\n{unit * 2 * MIB}"[: 4 * MIB - len(end)] + end
    project.write({TICKET: text, "../tickets/menu.png": b"PNG"})

    assert project.deliver("--no-tracker-writes").outcome.status == "delivered"
    (prompt,) = project.agent.prompts("implement")
    assert len(prompt) > 4 * MIB
    assert "-menu.png`" in prompt


def test_comments_count_towards_a_tickets_limit(project):
    with FakeJiraCloud() as jira:
        project.env |= jira.env | {"DEVBOT_TRACKER": "jira"}
        issue = jira.add_issue(description="a")
        for _ in range(128):
            issue.comment("a" * 32 * KIB)

        assert_named(project.deliver(task=issue.key), "limit of 4 MiB")


def test_attachments_past_a_limit_are_named_and_left_out(project):
    sizes = [25 * MIB + 1, *[25 * MIB] * 4, 1]
    for number, size in enumerate(sizes):
        with (project.folder / f"tickets/{number}.png").open("wb") as file:
            file.truncate(size)
    project.add_ticket("TASK-1", description=" ".join(f"![]({n}.png)" for n in range(6)))

    outcome = project.deliver().outcome

    assert outcome.status == "delivered"
    assert outcome.warnings == (
        "The attachment 0.png was left out. It is over the limit of 25 MiB.",
        "The attachment 5.png was left out. "
        "The ticket's attachments are over the limit of 100 MiB.",
    )


def test_artifacts_past_a_limit_are_warnings(project):
    project.write({"hoard.py": ARTIFACTS})
    project.pipeline("hoard", plugins=["hoard.py"])

    outcome = project.deliver().outcome

    assert outcome.status == "delivered"
    too_large, too_many = outcome.warnings
    assert ("32 MiB" in too_large, "at most 200" in too_many) == (True, True)
    assert len(project.artifact("a1")[1]) == 32 * MIB


@pytest.mark.parametrize("who", ["check", "setup"])
def test_a_program_that_outlasts_its_time_is_stopped(project, who):
    entry = {"command": "trap '' TERM; sleep 3600", "timeout": 1}
    if who == "setup":
        project.settings(setup=entry)
    else:
        project.pipeline({"use": "check", "onFail": "halt", **entry})

    outcome = project.deliver().outcome

    assert outcome.status == {"check": "incomplete", "setup": "failed"}[who]
    assert " 1 s" in outcome.reason


def test_output_that_is_larger_than_the_memory_goes_to_disk(project):
    flood = f"head -c {600 * MIB} /dev/zero | tr '\\0' a"
    project.agent.on("implement", write={"feature.txt": "x"}, run=f"{flood} >&2")

    outcome = project.deliver().outcome

    assert outcome.status == "delivered"
    (transcript,) = project.home.glob("runs/*/agent-*-implement.log")
    assert transcript.stat().st_size > 600 * MIB
    transcript.unlink()


@pytest.mark.parametrize("unit", ['{"a" ', '{"a":'])
def test_an_answer_that_is_full_of_broken_json_is_read(project, unit):
    project.agent.on("clarity", unit * (MIB // 6) + '?\n{"implementable": false}')

    assert project.deliver().outcome.status == "waiting"


def test_a_diff_past_its_limit_is_handed_over_whole_as_a_file(project):
    project.agent.on("implement", write={"large.txt": "a" * 200 * KIB + "\nThe end.\n"})
    project.pipeline("verify")

    assert project.deliver().code == 0
    (prompt,), (diff,) = project.agent.prompts("verify"), project.home.glob("runs/*/inputs/*.diff")
    assert (str(diff) in prompt, "The end." in prompt) == (True, False)
    assert "+The end." in diff.read_text()
