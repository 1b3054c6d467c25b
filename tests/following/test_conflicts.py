import pytest


@pytest.fixture
def base(github, pr):
    """The base's new commit, which conflicts."""
    return github.push("main", {"feature.txt": "theirs\n", "app.env": "MODE=test\n"})


def parents(project, pr):
    return project.remote_git("log", "-1", "--format=%P", pr.branch).split()


def test_the_merge_is_one_commit_that_has_been_past_the_hooks(project, pr, base):
    head, seen = pr.head, project.folder / "seen"
    project.hook("pre-commit", f"cat feature.txt >> {seen}")
    project.settings(setup=f"ls >> {project.folder}/set-up")
    project.agent.on("conflict", run="sed -i '/^[<>]/d' feature.txt")
    project.agent.on("conflict", run="sed -i '/^=/d' feature.txt")

    assert pr.follow_up().outcome.status == "delivered"

    assert (parents(project, pr), pr.show("feature.txt")) == ([head, base], "done\ntheirs")
    assert (pr.show("app.env"), seen.read_text()) == ("MODE=test", "done\ntheirs\n")
    assert "app.env" in (project.folder / "set-up").read_text()


def test_a_merge_that_keeps_our_side_is_pushed_all_the_same(project, github, pr):
    base = github.push("main", {"feature.txt": "theirs\n"})
    project.agent.on("conflict", write={"feature.txt": "done\n"})

    assert pr.follow_up().outcome.status == "delivered"
    assert parents(project, pr)[1] == base


def test_no_marker_is_ever_pushed_and_a_person_can_finish(project, pr, base):
    head = pr.head
    halted = pr.follow_up()
    assert "Conflict markers are still in feature.txt after 3 tries" in pr.said()[0]
    assert (halted.code, pr.head, pr.follow_up().outcome.run_id) == (3, head, None)

    (project.worktree(halted) / "feature.txt").write_text("both\n")
    assert project.devbot("runs", "retry", halted.outcome.run_id).code == 0

    assert (parents(project, pr), pr.show("feature.txt")) == ([head, base], "both")


def test_guard_judges_neither_the_base_nor_a_persons_commits(project, github, pr, base):
    github.push("main", {".github/workflows/ci.yml": "on: push\n"})
    github.push(pr.branch, {".github/workflows/theirs.yml": "on: push\n"})
    project.pipeline({"use": "guard", "maxFiles": 2})
    project.agent.on("conflict", write={"feature.txt": "both\n"})
    github.comment(pr.pull, "@devbot and this")

    result = pr.follow_up()

    assert result.outcome.status == "delivered"
    assert project.agent.calls() == ["implement", "conflict", "follow-up"]


@pytest.mark.parametrize("theirs", [None, "\0theirs"], ids=["deleted", "binary"])
def test_a_change_of_the_bases_is_not_dropped_by_leaving_its_conflict(
    project, github, open_pr, theirs
):
    github.push("main", {"logo.bin": "\0old"})
    project.agent.on("implement", write={"feature.txt": "done\n"}, run="printf '\\0us' > logo.bin")
    pr = open_pr()
    github.push("main", {"feature.txt": "theirs\n", "logo.bin": theirs})
    project.agent.on("conflict", write={"feature.txt": "both\n"})
    head = pr.head

    assert (pr.follow_up().code, pr.head) == (3, head)
    assert "logo.bin" in pr.said()[0]


def test_putting_back_a_file_that_only_the_base_changed_is_a_warning(project, pr, base):
    project.agent.on("conflict", write={"feature.txt": "both\n"}, run="rm app.env")

    assert any("app.env" in each for each in pr.follow_up().outcome.warnings)


def test_what_only_the_forge_cannot_merge_needs_no_agent(project, github, pr, base):
    github.push("main", {".env": "MODE=test\n"})
    project.settings(setup="echo 'feature.txt merge=union' > .gitattributes")

    assert pr.follow_up().outcome.status == "delivered"

    assert (project.agent.calls(), pr.show(".env")) == (["implement"], "MODE=test")


def test_force_tries_a_merge_again(project, pr, base):
    for _ in range(3):
        project.agent.on("conflict", "Too hard.")
    project.agent.on("conflict", write={"feature.txt": "both\n"})

    assert (pr.follow_up().code, pr.follow_up("--force").outcome.status) == (3, "delivered")
