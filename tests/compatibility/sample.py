"""A release's store, with what GitHub and the remote held beside it.

`python -m tests.compatibility.sample` writes this release's into `stores/VERSION`. It has an open
pull request for issue 1, and for issue 2 a run that has done some work and waits for an answer.
"""

import shutil
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from importlib import metadata
from itertools import count
from pathlib import Path

import tenacity
import tomlkit
from pydantic import TypeAdapter

from devbot.testing import Project
from tests.fakes.github import FakeGitHub
from tests.fakes.github_state import Issue, Pull

STORES = Path(__file__).parent / "stores"
QUESTION = "Which tea?"

# A journal names the folders of its run, so it is written where they say nothing of anyone.
_FOLDER = Path("/tmp/devbot-sample")


@dataclass
class _Posts:
    issues: list[Issue]
    pulls: list[Pull]


class _GitHub(FakeGitHub):
    port = 18471  # A ticket and a pull request are known by their address.


@contextmanager
def workspace(project: Project) -> Iterator[FakeGitHub]:
    """Serve the project's remote from GitHub, and give it a worker's workspace."""
    # Another run of these tests may have the port just now.
    waiting = tenacity.Retrying(stop=tenacity.stop_after_delay(300), wait=tenacity.wait_fixed(1))
    with waiting(_GitHub, project.remote) as github:
        project.env |= github.env
        project.home.mkdir()
        tables = {
            "sources": [
                {"name": "issues", "tracker": "github", "task_query": "label:devbot", "repo": "app"}
            ],
            "repos": [{"name": "app", "remote": github.clone_url}],
        }
        (project.home / "workspace.toml").write_text(tomlkit.dumps(tables))
        yield github


def restore(folder: Path, project: Project, github: FakeGitHub) -> None:
    """Put a sample back. The home gets the store alone: no clone, worktree or queue."""
    with closing(sqlite3.connect(project.home / "devbot.db")) as store:
        store.executescript((folder / "devbot.sql").read_text("utf-8"))
    project.remote_git("fetch", "--quiet", str(folder / "remote.bundle"), "+refs/*:refs/*")
    posts = TypeAdapter(_Posts).validate_json((folder / "github.json").read_bytes())
    github.issues = {each.number: each for each in (*posts.issues, *posts.pulls)}
    github._comment_ids = count(20_000)


def _write(folder: Path, project: Project) -> None:
    project.pipeline({"use": "check", "command": "true"}, "verify")
    project.commit(
        {".devbot/settings.json": (project.checkout / ".devbot/settings.json").read_text()}
    )
    greet = "echo Hello. > greeting.txt; echo Added a greeting.; exit"
    script = f'if [ "$DEVBOT_TASK_KEY" = gh-1 ]; then {greet}; fi; echo A cup. > cup.txt'
    project.agent.on("implement", f'{{"questions": ["{QUESTION}"]}}', run=script)
    with workspace(project) as github:
        issues = [github.add_issue("Add a greeting", "Say hello."), github.add_issue("Add tea")]
        for issue in issues:
            github.label(issue, "devbot", "To Do")
        ended = project.devbot("worker", "--once")
        assert ended.code == 0, ended.stderr
    ends = [project.history(f"gh-{issue.number}").finished.status for issue in issues]
    assert ends == ["delivered", "waiting"], ends

    folder.mkdir(parents=True)
    with closing(sqlite3.connect(project.home / "devbot.db")) as store:
        (folder / "devbot.sql").write_text("\n".join([*store.iterdump(), ""]), "utf-8")
    project.remote_git("bundle", "create", "--quiet", str(folder / "remote.bundle"), "--branches")
    posts = TypeAdapter(_Posts).dump_json(_Posts(issues, github.pulls), indent=2)
    (folder / "github.json").write_bytes(posts + b"\n")


if __name__ == "__main__":
    if (target := STORES / metadata.version("devbot")).exists():
        sys.exit(f"{target} exists. A released store is never written again.")
    _FOLDER.mkdir()
    try:
        _write(target, Project(_FOLDER))
    finally:
        shutil.rmtree(_FOLDER)
