import subprocess

import pytest


def test_a_dirty_checkout_is_untouched_and_stays_out_of_the_pull_request(project):
    project.write({"unpushed.txt": "x"})
    project.git("add", "unpushed.txt")
    project.git("commit", "-m", "Unpushed")
    project.write({"README.md": "stashed"})
    project.git("stash")
    project.write({"README.md": "dirty", "staged.txt": "x", "untracked.txt": "x"})
    project.git("add", "staged.txt")
    project.agent.on(
        "implement",
        write={"feature.txt": "x"},
        run=f"touch {project.checkout}/mid-run.txt; git stash -u; git stash pop; git stash clear",
    )
    looks = [
        ["diff"],
        ["diff", "--cached"],
        ["stash", "list"],
        ["branch", "-v"],
        ["worktree", "list"],
    ]
    before = [project.git(*look) for look in looks]

    result = project.deliver()

    assert result.code == 0, result.stderr
    assert project.pushed_files() == ["feature.txt"]
    assert [project.git(*look) for look in looks] == before
    assert (project.checkout / "mid-run.txt").exists()
    assert list((project.home / "worktrees").glob("[!.]*")) == []


def test_the_worktree_is_cut_from_the_remotes_fresh_base(project):
    project.commit({"newer.txt": "x"})
    project.git("reset", "--hard", "HEAD~")
    project.git("update-ref", "refs/remotes/origin/main", "HEAD")

    project.deliver()

    assert project.remote_git("rev-parse", "devbot/task-1~") == project.remote_git(
        "rev-parse", "main"
    )


def test_untracked_tickets_with_awkward_names_each_get_a_branch(project):
    title = "Don't $(touch x) `touch y` {key} %s"
    names = ["日本語.md", "my task.md", "my-task.md", "!!!.md"]
    project.write(dict.fromkeys(names, f"# {title}\n\nPlease.\n"))

    result = project.devbot(*names, "--create-pr", "--json")

    assert result.code == 0, result.stderr
    branches = [outcome.branch for outcome in result.outcomes]
    assert branches[0] == "devbot/日本語"
    assert sorted(branches) == sorted(project.pushed_branches)
    assert len(set(branches)) == 4
    assert project.remote_git("log", "-1", "--format=%s", branches[0]) == f"日本語: {title}"
    assert project.pushed_files(branches[0]) == ["feature.txt"]
    assert not [*project.folder.rglob("x"), *project.folder.rglob("y")]


@pytest.mark.parametrize(
    ("existing", "chosen"),
    [
        ("devbot", "devbot-task-1"),
        ("devbot/task-1", "devbot/task-1-2"),
        ("devbot/task-1/old", "devbot/task-1-2"),
    ],
)
def test_a_branch_in_the_way_is_found_first_and_left_alone(project, existing, chosen):
    project.remote_git("branch", existing, "main")

    result = project.deliver()

    assert project.history().started.origin.branch == result.outcome.branch == chosen
    assert project.pushed_files(existing) == []
    assert project.pushed_files(chosen) == ["feature.txt"]


def test_any_base_that_git_accepts_works(project):
    project.remote_git("branch", "release/1.x(lts)", "main")

    assert project.deliver("--pr-target-branch", "release/1.x(lts)").code == 0
    assert project.pull_request().base == "release/1.x(lts)"


def test_the_default_branch_is_the_remotes(project):
    project.remote_git("branch", "-m", "main", "trunk")

    assert project.deliver().code == 0
    assert project.pull_request().base == "trunk"


def test_eight_tasks_start_in_one_repository_at_once(project):
    keys = [f"TASK-{n}" for n in range(1, 9)]
    for key in keys:
        project.add_ticket(key)

    commands = [project.start(key, "--create-pr", "--skip-clarity-check") for key in keys]

    for result in [command.wait() for command in commands]:
        assert result.code == 0, result.stderr
    assert len(project.pushed_branches) == 8


COMMIT_TWICE = "for n in First Second; do echo $n > $n; git add $n; git commit -qm $n; done"


@pytest.mark.parametrize(
    "script",
    [
        COMMIT_TWICE,
        f"git switch -qc mine; {COMMIT_TWICE}",
        f"git switch -qc main; {COMMIT_TWICE}; git push origin main",
        f"git switch -qc mine; {COMMIT_TWICE}; git switch -q -",
        f"git switch -q --detach; {COMMIT_TWICE}",
        f"{COMMIT_TWICE}; rm .git; git init -q",
    ],
)
def test_the_agents_own_commits_are_kept_and_no_other_branch_moves(project, script):
    project.agent.on("implement", run=script)
    main = project.git("rev-parse", "main")

    result = project.deliver()

    assert result.code == 0, result.stderr
    assert project.remote_git("log", "--format=%s", "main..devbot/task-1") == "Second\nFirst"
    assert project.pushed_branches == ["devbot/task-1"]
    assert project.git("for-each-ref", "--format=%(objectname)", "refs/heads") == main
    assert project.remote_git("rev-parse", "main") == main


def test_an_agent_that_amends_the_base_still_gives_a_branch_on_the_base(project):
    project.agent.on("implement", run="echo 1 > a; git add a; git commit -q --amend -m Amended")

    assert project.deliver().code == 0
    assert project.remote_git("rev-parse", "devbot/task-1~") == project.git("rev-parse", "main")


def test_an_edit_that_the_agent_hides_from_git_is_delivered(project):
    project.agent.on(
        "implement", run="git update-index --assume-unchanged README.md; echo x > README.md"
    )

    assert project.deliver().code == 0
    assert project.pushed_files() == ["README.md"]


def test_latin_1_and_binary_files_arrive_intact(project):
    files = {"latin.txt": "café\r\n".encode("latin-1"), "blob.bin": bytes(range(256))}
    project.commit({"latin.txt": "thé\r\n".encode("latin-1")})
    project.pipeline("verify")
    project.agent.on("implement", write=files, run="echo x > \"$(printf 'caf\\351')\"")

    result = project.deliver()

    assert result.code == 0, result.stderr
    for name, content in files.items():
        show = ["git", "-C", project.remote, "show", f"devbot/task-1:{name}"]
        assert subprocess.check_output(show, env=project.env) == content
    assert len(project.pushed_files()) == 3


def test_no_change_is_incomplete_with_the_agents_explanation(project):
    project.agent.on("implement", "It already works that way.")

    result = project.deliver()

    assert (result.code, result.outcome.status, result.outcome.commit) == (3, "incomplete", None)
    assert "It already works that way." in result.outcome.reason
    assert "It already works that way." in project.ticket().comments[0].body
    assert project.ticket().status == "To Do"
    assert project.pushed_branches == []


@pytest.mark.parametrize("then", ["", "git add -f .env deploy; git commit -qm Mine"])
def test_new_env_files_keys_and_devbots_files_are_left_out_with_a_warning(project, then):
    withheld = {
        ".env": "A=1",
        "deploy": "-----BEGIN OPENSSH PRIVATE KEY-----\nabc\n",
        ".devbot/x.json": "{}",
    }
    kept = {".env.example": "A=", "feature.txt": "x"}
    project.agent.on("implement", write=withheld | kept, run=f"git init -q nested; {then}")

    result = project.deliver()

    history = project.remote_git("log", "--format=", "--name-only", "main..devbot/task-1")
    assert history.split() == list(kept)
    (warning,) = result.outcome.warnings
    assert all(name in warning for name in [*withheld, "nested"])
    assert ".env (an env file)" in project.pull_request().body


def push_as_a_person(project, file):
    clone = project.folder / "person"
    return (
        f"(git clone -q {project.remote} {clone} && cd {clone} && echo theirs > {file} "
        "&& git add . && git commit -qm Theirs && git push -q origin HEAD:devbot/task-1)"
    )


def test_a_commit_that_a_person_pushes_mid_run_survives_and_is_checked(project):
    seen = project.folder / "seen"
    project.pipeline({"use": "check", "command": f"ls > {seen}"})
    project.agent.on(
        "implement", write={"feature.txt": "x"}, run=push_as_a_person(project, "theirs")
    )

    result = project.deliver()

    assert result.code == 0, result.stderr
    assert project.pushed_files() == ["feature.txt", "theirs"]
    assert "Theirs" in project.remote_git("log", "--format=%s", "devbot/task-1")
    assert "theirs" in seen.read_text()


def test_a_conflicting_push_by_a_person_halts_and_overwrites_nothing(project):
    theirs = push_as_a_person(project, "feature.txt")
    project.agent.on("implement", write={"feature.txt": "ours"}, run=theirs)

    result = project.deliver()

    assert result.outcome.status == "incomplete"
    assert project.remote_git("show", "devbot/task-1:feature.txt") == "theirs"
    assert (project.worktree(result) / "feature.txt").read_text() == "ours"


def test_a_refused_push_fails_once_and_the_work_is_kept(project):
    tries = project.folder / "tries"
    hook = "../remote.git/hooks/pre-receive"
    project.write({hook: f"#!/bin/sh\necho >> {tries}; echo 'Frozen for release'; exit 1\n"})

    refused = project.deliver()

    assert (refused.code, refused.outcome.status) == (1, "failed")
    assert "Frozen for release" in refused.outcome.reason
    assert tries.read_text() == "\n"
    assert (project.worktree(refused) / "feature.txt").exists()

    (project.checkout / hook).unlink()
    resumed = project.deliver()

    assert (resumed.code, resumed.outcome.commit) == (0, refused.outcome.commit)
    assert project.agent.calls() == ["clarity", "implement"]
    (comment,) = project.ticket().comments
    assert "delivered" in comment.body
