"""The tools, called directly."""

import asyncio
import os
import re
import time
from contextlib import suppress

import psutil
import pytest
from devbot_agent.bench import Approval
from devbot_agent.tools.editing import Editing
from devbot_agent.tools.overflow import Overflow
from devbot_agent.tools.reading import Reading
from devbot_agent.tools.shell import Shell
from devbot_agent.workspace import ToolError

run = asyncio.run


class Person:
    def __init__(self, *words, meanwhile=lambda: None):
        self.words, self.meanwhile, self.shown = list(words), meanwhile, []

    async def approve(self, proposal):
        self.shown.append(proposal.shown or proposal.subject)
        self.meanwhile()
        return Approval(self.words.pop(0))


@pytest.mark.parametrize("path", ["../outside/a", "{outside}/a", "folder/a", "file", "dangling"])
def test_no_path_leads_out(scene, path):
    scene.write({"a": "private"}, scene.outside)
    for name, target in {"folder": ".", "file": "a", "dangling": "b"}.items():
        (scene.root / name).symlink_to(scene.outside / target)
    path, bench = path.format(outside=scene.outside), scene.bench()
    reading, editing = Reading(bench), Editing(bench)

    for attempt in (
        lambda: reading.read(path),
        lambda: reading.grep("private", path),
        lambda: run(editing.write(path, "x")),
        lambda: run(editing.edit(path, "private", "x")),
        lambda: run(editing.patch(f"--- {path}\n+++ /dev/null\n@@\n-private")),
    ):
        with pytest.raises(ToolError, match="outside the workspace"):
            attempt()

    assert (reading.grep("private"), reading.glob("*")) == ("Nothing was found.",) * 2
    assert {file.name: file.read_text() for file in scene.outside.iterdir()} == {"a": "private"}


@pytest.mark.parametrize("path", [".git/hooks/pre-commit", ".GIT/config", ".git", ".devbot/.env"])
def test_gits_own_files_and_credentials_are_not_for_editing(scene, path):
    with pytest.raises(ToolError, match="not for editing"):
        run(Editing(scene.bench()).write(path, "x"))

    assert scene.deeds == [("denied", path)]


def test_searches_skip_what_is_ignored_binary_or_hidden_by_a_rule(scene):
    names = ["a.py", "src/b.ts", "src/kept.log", "c.log", "build/d.py", "keys/e.py", ".devbot/.env"]
    scene.write(dict.fromkeys(names, "\ufeffNeedle\r\n") | {"f.bin": b"needle\0"})
    scene.write({".gitignore": "*.log\nbuild/\n", "src/.gitignore": "!kept.log"})
    (scene.root / "alias.py").symlink_to("keys/e.py")
    os.mkfifo(scene.root / "pipe")
    scene.configure('[permissions]\ndeny = ["read(keys/)"]')
    reading = Reading(scene.bench())

    found = reading.grep("^needle$", ignore_case=True)

    assert found.split("\n") == ["a.py:1:Needle", "src/b.ts:1:Needle", "src/kept.log:1:Needle"]
    assert reading.glob("*.{py,ts}").split() == ["a.py", "src/b.ts"]
    assert reading.glob("{src,lib}/*.{py,ts}") == "src/b.ts"
    assert reading.glob("*.py", "build") == "build/d.py"
    for path, cause in {"alias.py": "rule", "pipe": "not a file", "f.bin": "binary"}.items():
        with pytest.raises(ToolError, match=cause):
            reading.read(path)


def test_a_long_file_is_read_in_parts(scene):
    scene.write({"a": "".join(f"line {n}\n" for n in range(1, 5001))})
    reading, start, lines = Reading(scene.bench()), 1, []

    while start:
        *part, last = reading.read("a", start).split("\n")
        start = int(more[1]) if (more := re.search(r"start=(\d+)", last)) else 0
        lines += part if start else [*part, last]

    assert lines == [f"{n}\tline {n}" for n in range(1, 5001)]


def test_long_output_is_cut_and_all_of_it_can_be_read(scene):
    bench = scene.bench()

    cut = run(Shell(bench).shell("seq 20000"))

    assert (len(cut) < 24_000, cut[:2], cut[-5:]) == (True, "1\n", "20000")
    name, offset, whole = re.search(r'name="(.*?)"', cut)[1], "0", ""
    while offset:
        part, _, rest = Overflow(bench).read_output(name, int(offset)).partition("\n[It has")
        whole, offset = whole + part, rest.rpartition("=")[2].rstrip(".]")
    assert whole.split() == [str(n) for n in range(1, 20001)]
    with pytest.raises(ToolError):
        Overflow(bench).read_output("../agent.toml")


def test_a_key_is_not_given_away_in_pieces(scene):
    scene.env["OLLAMA_API_KEY"] = "first-half-second-half"
    bench = scene.bench()
    (file := bench.session.output()).write_text("key first-half-second-half end")

    assert "second" not in Overflow(bench).read_output(file.name, 12)


@pytest.mark.parametrize(
    ("start", "end"), [(b"", b"\n"), (b"\xef\xbb\xbf", b"\r\n"), (b"caf\xe9\r\n", b"\r\n")]
)
def test_edits_keep_a_files_bom_endings_and_encoding(scene, start, end):
    scene.write(dict.fromkeys("ab", start + end.join([b"one", b"two", b""])))
    editing = Editing(scene.bench())

    run(editing.edit("a", "one\ntwo", "one\n2\n3"))
    run(editing.patch("--- a/b\n+++ b/b\n@@ -40,9 +40,9 @@\n one\n-two\n+2\n+3\n"))

    for name in "ab":
        assert (scene.root / name).read_bytes() == start + end.join([b"one", b"2", b"3", b""])


@pytest.mark.parametrize(
    ("old", "cause"), [("x = 1", "occurs 2 times"), ("y  = 2", "3: 'y = 2'"), ("", "not in a")]
)
def test_an_edit_that_is_not_exact_says_why(scene, old, cause):
    scene.write({"a": "x = 1\nx = 1\ny = 2\n"})

    with pytest.raises(ToolError, match=cause):
        run(Editing(scene.bench()).edit("a", old, "z"))


PATCH = """\
diff --git a/run b/bin/run
--- a/run
+++ b/bin/run
@@ -1,3 +1,3 @@
 select

--- a comment
+++ plus
 end
--- /dev/null
+++ b/new file
@@ -0,0 +1 @@
+no newline
\\ No newline at end of file
--- a/old
+++ /dev/null
@@ -1 +0,0 @@
-{}
"""


def test_a_patch_moves_creates_and_deletes_or_does_nothing(scene):
    scene.write({"run": "select\n\n-- a comment\nend\n", "old": "old\n"})
    (scene.root / "run").chmod(0o755)
    editing = Editing(scene.bench())

    with pytest.raises(ToolError, match="Hunk 1 of old does not fit"):
        run(editing.patch(PATCH.format("other")))
    assert scene.names == ["old", "run"]

    run(editing.patch(PATCH.format("old")))
    assert scene.names == ["bin", "new file"]
    assert (scene.root / "bin/run").read_text() == "select\n\n++ plus\nend\n"
    assert os.access(scene.root / "bin/run", os.X_OK)
    assert (scene.root / "new file").read_text() == "no newline"


def test_a_patch_may_have_empty_lines_between_its_parts(scene):
    scene.write({"a": "one\ntwo\nthree\n"})
    hunks = "@@\n-one\n+1\n\n@@\n-three\n+3\n\n\n"
    diff = f"--- /dev/null\n+++ b/b\n@@\n+new\n\n--- a/a\n+++ b/a\n{hunks}```"

    run(Editing(scene.bench()).patch(diff))

    assert [(scene.root / name).read_text() for name in "ab"] == ["1\ntwo\n3\n", "new\n"]


@pytest.mark.parametrize("change", ["content", "link"])
def test_only_the_diff_that_was_shown_is_written(scene, change):
    scene.write({"a": "one\n", "other": "one\n"})

    def meanwhile():
        (file := scene.root / "a").unlink()
        file.symlink_to("other") if change == "link" else file.write_text("a person's\n")

    scene.person = Person("yes", meanwhile=meanwhile)

    with pytest.raises(ToolError, match="changed in the meantime"):
        run(Editing(scene.bench(mode="default")).edit("a", "one", "two"))

    assert scene.person.shown == ["Change a\n@@ -1 +1 @@\n-one\n+two\n"]
    assert "two" not in (scene.root / "a").read_text()


def test_always_holds_for_that_command_alone_and_never_for_a_high_risk(scene):
    scene.person = Person("always", "no", "always", "no")
    bench = scene.bench(mode="default")
    risky = "rm -rf .git"

    for command in ("touch a", "touch a", "touch b", risky, risky):
        with suppress(ToolError):
            run(Shell(bench).shell(command))

    assert scene.person.shown == ["touch a", "touch b", risky, risky]
    decisions = [deed.decision for deed in bench.session.deeds()]
    assert decisions == ["approved", "approved", "denied", "approved", "denied"]
    assert scene.names == ["a"]


def test_a_command_is_bounded_and_leaves_nothing_running(scene):
    shell = Shell(scene.bench())
    left = psutil.Process(int(run(shell.shell("sleep 600 & echo $!"))))

    for command, timeout, cause in (
        ("echo so far; exit 3", 60, "so far\n.Exit code 3"),
        ("sleep 600", 0.1, "timeout"),
    ):
        with pytest.raises(ToolError, match=cause):
            run(shell.shell(command, timeout))
    shell.close()

    with suppress(psutil.NoSuchProcess):
        for _ in range(600):
            if left.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.1)
        assert left.status() == psutil.STATUS_ZOMBIE


def test_looking_at_git_runs_none_of_the_repositorys_programs(scene):
    scene.write({"a": "one\n", "keys/b": "one\n"})
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        scene.git(*arguments)
    for setting in ("core.fsmonitor", "diff.external"):
        scene.git("config", setting, "touch ran; true")
    scene.write({"a": "two\n", "keys/b": "private\n"})
    scene.configure('[permissions]\ndeny = ["read(keys/)"]')
    shell = Shell(scene.bench(mode="plan"))

    status, diff = run(shell.git_status()), run(shell.git_diff())

    assert (" M a" in status, "+two" in diff, "private" in diff) == (True, True, False)
    with pytest.raises(ToolError, match="not a commit"):
        run(shell.git_diff("--output=ran"))
    assert not (scene.root / "ran").exists()


def test_a_broken_or_linked_skill_is_left_out(scene):
    good = "\ufeff---\r\ndescription: >\r\n  Two\r\n  lines\r\n---\r\nSteps."
    scene.write({".claude/skills/good/SKILL.md": good, ".agents/skills/bare/SKILL.md": "Steps."})
    scene.write({"SKILL.md": good}, scene.outside)
    (scene.root / ".agents/skills/linked").symlink_to(scene.outside)
    (scene.root / "AGENTS.md").symlink_to(scene.outside / "SKILL.md")

    library = scene.bench().library

    assert {name: it.description for name, it in library.skills.items()} == {"good": "Two lines"}
    assert (library.guide, sorted(library.agents)) == ("", ["explore", "review"])
    (warning,) = scene.told("warning")
    assert warning.text.startswith(".agents/skills/bare/SKILL.md has no description.")
