"""A snapshot spares what work it can, and must still hold the files as they are."""

import shlex

import pytest

from devbot.core.events import Origin
from devbot.core.secrets import Secrets
from devbot.git.checkout import Checkout
from devbot.git.repository import Repository
from devbot.git.worktree import Worktree
from devbot.process.tools import run_tool


@pytest.fixture
def worktree(project):
    project.commit({"a": "1\n", "d/b": "1\n"})
    repository, base = Repository.find(project.checkout, project.env), project.git("rev-parse", "@")
    origin = Origin(base="main", base_commit=base, branch="work", start_commit=base)
    made = Worktree(project.folder / "work", repository, origin, project.env, Secrets())
    Checkout(repository, None, origin, made.path, made.git_dir.path, Secrets()).make(
        made.git, print
    )
    made.snapshots.start_afresh()
    assert made.snapshot().tree == made.start_tree
    return made


def shell(worktree, script):
    run_tool(["sh", "-ec", script], cwd=worktree.path, env=worktree.git.env).check_returncode()


def files(worktree):
    tree = worktree.snapshot().tree
    names = worktree.git.fields("ls-tree", "-rz", "--name-only", tree)
    return {name: worktree.git("show", f"{tree}:{name}") for name in names if name != "README.md"}


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("git update-index --assume-unchanged a; echo 2 > a", {"a": "2", "d/b": "1"}),
        ("git update-index --skip-worktree a; rm a", {"d/b": "1"}),
        ("echo 2 > c; echo 2 > .env; git add -N c .env", {"a": "1", "c": "2", "d/b": "1"}),
        ("rm -r a d; mkdir a; echo 2 > a/c; echo 3 > d", {"a/c": "2", "d": "3"}),
        ("git rm -q --cached a", {"a": "1", "d/b": "1"}),
        ("echo 2 > a; git add a; echo 1 > a", {"a": "1", "d/b": "1"}),
        ("echo 2 > .env; git add .env; git commit -qm Add", {"a": "1", "d/b": "1"}),
        ("git checkout -q --orphan other; echo 2 > a", {"a": "2", "d/b": "1"}),
        (
            f"echo 2 > {shlex.quote('# branch.oid x')}",
            {"# branch.oid x": "2", "a": "1", "d/b": "1"},
        ),
    ],
)
def test_whatever_was_done_to_the_index_the_snapshot_has_the_files(worktree, script, expected):
    shell(worktree, script)

    assert files(worktree) == expected
    assert files(worktree) == expected


def test_a_watched_snapshot_stands_until_a_process_or_git_has_run(worktree):
    with worktree.snapshots.watching():
        shell(worktree, "echo 2 > a")
        assert worktree.snapshot().tree == worktree.start_tree
        worktree.touch()
        assert files(worktree) == {"a": "2", "d/b": "1"}
        worktree.snapshot()
        worktree.git("rm", "-qf", "a")
        assert files(worktree) == {"d/b": "1"}

    shell(worktree, "echo 3 > a")
    assert files(worktree) == {"a": "3", "d/b": "1"}
