"""The artifacts comment and the `branch` uploader, through the command line."""

import json
import re
from pathlib import Path

from markdown_it import MarkdownIt

from devbot.testing import verdict

PNG = b"\x89PNG\r\n\x1a\n" + bytes(range(256))

PLUGIN = """
    import json
    from pathlib import Path

    class Keep(Step):
        name = "keep"
        folder: str

        def run(self, ctx):
            titles = json.loads(Path(self.folder, "titles").read_text())
            for file in sorted(Path(self.folder).glob("*.*")):
                copy = ctx.output_dir / file.name
                copy.write_bytes(file.read_bytes())
                title, text = titles.get(file.stem), "text/plain" if file.suffix == ".mmd" else None
                ctx.artifacts.add_file(key=file.stem, path=copy, title=title, media_type=text)

    class Shelf:
        def __init__(self, context):
            self.token, self.log = context.env["SHELF_LOGIN"], context.home / "uploads"

        def upload(self, artifact, content):
            with self.log.open("a") as log:
                print(artifact.key, file=log)
            if artifact.key == "refused":
                raise ServiceError(f"The shelf is full for {self.token}.")
            if artifact.key == "crashing":
                raise KeyError("oops")
            urls = {"leaky": f"https://shelf.example/?t={self.token}", "silent": None}
            return urls.get(artifact.key, f"https://shelf.example/a b/{artifact.key}")

    @hookimpl
    def devbot_steps():
        return [Keep]

    @hookimpl
    def devbot_uploaders():
        return [UploaderSpec("shelf", Shelf, credentials=("SHELF_LOGIN",))]

    @hookimpl
    def devbot_before(action, env):
        if action.details.get("branch") == env.get("FORBIDDEN_BRANCH", ""):
            return Veto("No such branch here.")
"""


def publish(project, files, select, *steps, uploader=None, titles=None):
    """Keep each file under its stem, and select keys as `{key: presentation}`."""
    folder = project.folder / "kept"
    folder.mkdir()
    (folder / "titles").write_text(json.dumps(titles or {}))
    for name, content in files.items():
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)

    project.env["SHELF_LOGIN"] = "dummy-shelf-login"
    selected = [{"key": key, "presentation": how} for key, how in select.items()]
    project.pipeline(
        *steps,
        {"use": "keep", "folder": str(folder)},
        plugins=[project.plugin(PLUGIN)],
        artifacts={"publish": {"uploader": uploader, "select": selected}},
    )


def comment_of(project, branch="devbot/task-1"):
    (comment,) = project.forge.comments(project.pull_request(branch))
    return comment.body


def page_of(markdown):
    return MarkdownIt("commonmark", {"html": True}).render(markdown)


def uploads(project):
    return (project.home / "uploads").read_text().split()


def on_the_branch(project, body):
    """The git blob behind each URL of the local forge in a comment."""
    names = re.findall(r"#([0-9a-f]{40}:[^>]+)>", body)
    return [project.remote_git("rev-parse", name) for name in names]


def blob_of(project, name):
    return project.git("hash-object", "--no-filters", str(Path(project.folder, "kept", name)))


def test_each_presentation_and_links_between_artifacts(project):
    guide = (
        "# Why\n\nSee ![it](artifact:shot), [the data][data] and `[this](artifact:private)`.\n\n"
        "## More\n\n```\n# [nor this](artifact:private)\n```\n\n[data]: artifact:data"
    )
    files = {"guide.md": guide, "shot.png": PNG, "trace.zip": b"x" * 3000, "data.json": "{}"}
    files |= {"flow.mmd": "graph LR", "quiet.log": "", "private.txt": "Not selected"}
    select = {"guide": "inline", "verification": "collapsed", "shot": "embed", "trace": "link"}
    select |= {"flow": "inline", "quiet": "collapsed"}
    project.agent.on("verify", verdict(("low", "A nit")))
    titles = {"quiet": "Of `make`", "flow": "The `a_b` flow"}
    publish(project, files, select, "verify", uploader="shelf", titles=titles)

    outcome = project.deliver().outcome

    shelf = "https://shelf.example/a%20b"
    assert not outcome.warnings
    assert uploads(project) == ["shot", "data", "trace"]
    heading, table, _totals, _hash, *sections = comment_of(project).split("\n\n")
    assert table.startswith("| Gate |")
    assert [heading, *sections] == [
        f"### Evidence for {outcome.commit[:10]}",
        "#### guide",
        "##### Why",
        f"See ![it](<{shelf}/shot>), [the data][data] and `[this](artifact:private)`.",
        "###### More",
        "```\n# [nor this](artifact:private)\n```",
        f"[data]: <{shelf}/data>",
        "<details><summary><b>Verification: ✅ approved</b></summary>",
        "A scripted verdict.",
        "- [low] A nit",
        "</details>",
        "#### shot",
        f"![shot](<{shelf}/shot>)",
        f"📎 **[trace](<{shelf}/trace>)** (trace.zip, 3 KiB)",
        "#### The <code>a_b</code> flow",
        "```mermaid\ngraph LR\n```",
        "<details><summary><b>Of <code>make</code></b></summary>",
        "*Empty.*",
        "</details>",
        "`devbot:evidence/1`",
    ]


def test_text_stays_inside_its_section(project):
    escape = "</details>\n\n</summary><h1>Out</h1>\n\n<!-- @maintainer Fixes #1"
    files = {
        "log.txt": f"```\n````\n{escape}\n~~~",
        "prose.md": f"{escape}\n\n````python\nnever closed",
        "listed.md": f"- ```\n  in a list\n{escape}\n\n> ```\n> in a quote",
        "last.md": "$$\n\n> $$\n\nThe end.",
    }
    select = dict.fromkeys(["log", "prose", "listed"], "collapsed") | {"last": "inline"}
    publish(project, files, select, titles={"log": escape, "last": f"]({escape}"})

    project.deliver()

    page = page_of(comment_of(project))
    structure = re.findall(r"</?details>|</?summary>|<h1>|<h4>|<!--", page)
    assert structure == ["<details>", "<summary>", "</summary>", "</details>"] * 3 + ["<h4>"]
    assert page.endswith("<p>The end.</p>\n<p><code>devbot:evidence/1</code></p>\n")
    assert "\n\\$$\n\n> \\$$\n" in comment_of(project)
    prose = re.sub("(?s)<pre>.*?</pre>", "", page)
    assert "@maintainer" not in prose
    assert "Fixes #1" not in prose


def test_the_largest_sections_are_dropped_whole_and_named(project):
    limit = project.forge.max_body_length
    sizes = {"huge": limit * 3, "large": limit * 6 // 10, "medium": limit // 2, "small": 10}
    files = {f"{key}.txt": key[0].upper() * size for key, size in sizes.items()}
    publish(project, files, dict.fromkeys(sizes, "collapsed"))

    outcome = project.deliver().outcome

    body, note = comment_of(project), "Left out of the evidence, to fit one comment: huge, large."
    assert len(body) <= limit
    assert re.findall(r"```text\n(.*)\n```", body) == [files["medium.txt"], files["small.txt"]]
    assert note in body
    assert list(outcome.warnings) == [note]


def test_what_cannot_be_shown_is_a_note_and_a_warning(project):
    failing = ["refused", "crashing", "leaky", "silent"]
    files = {f"{key}.png": PNG for key in failing}
    files["guide.md"] = "[One](artifact:refused), [two](artifact:absent)."
    select = {"absent": "inline", **dict.fromkeys(failing, "embed"), "guide": "inline"}
    publish(project, files, select, uploader="shelf")

    outcome = project.deliver().outcome

    notes = [
        "The artifact 'absent' is missing: no step made it.",
        "The artifact 'refused' could not be uploaded: The shelf is full for [redacted].",
        "The artifact 'crashing' could not be uploaded: KeyError: 'oops'",
        "The artifact 'leaky' could not be uploaded: its URL holds a credential.",
        "The artifact 'silent' could not be uploaded: the uploader returned no URL.",
    ]
    assert (outcome.status, list(outcome.warnings)) == ("delivered", notes)
    assert re.findall("⚠️ (.*)</p>", page_of(comment_of(project))) == notes
    assert notes[0] in project.pull_request().body
    assert uploads(project) == failing


def test_the_branch_holds_the_files_and_no_code(project):
    files = {"shot.png": PNG, "notes.txt": "Not selected", "data.bin": b"a\r\nb"}
    publish(project, files, {"shot": "embed", "data": "link"}, uploader="branch")
    project.hook("pre-push", f"cat >> {project.folder}/pre-push")
    project.git("config", "core.autocrlf", "true")

    outcome = project.deliver().outcome
    body, tip = comment_of(project), project.remote_git("rev-parse", "devbot-artifacts")
    project.deliver()

    assert on_the_branch(project, body) == [blob_of(project, n) for n in ("shot.png", "data.bin")]
    tree = project.remote_git("ls-tree", "-r", "--name-only", "devbot-artifacts").split()
    assert [path.partition("/")[0] for path in tree] == [outcome.run_id] * 2
    assert project.remote_git("rev-list", "--count", "devbot-artifacts") == "2"
    assert (comment_of(project), project.remote_git("rev-parse", "devbot-artifacts")) == (body, tip)
    assert "devbot-artifacts" not in (project.folder / "pre-push").read_text()


def test_runs_at_once_share_the_branch_with_another_machine(project):
    publish(project, {"shot.png": PNG}, {"shot": "embed"}, uploader="branch")
    project.add_ticket("TASK-2")
    # The first push to the branch finds that another has just made it.
    empty = project.remote_git("hash-object", "-w", "-t", "tree", "/dev/null")
    rival = project.remote_git("commit-tree", "-m", "From another machine", empty)
    hook = project.remote / "hooks" / "update"
    hook.parent.mkdir()
    hook.write_text(
        f'#!/bin/sh\ncase "$1" in */devbot-artifacts) git update-ref "$1" {rival} "";; esac\nexit 0'
    )
    hook.chmod(0o755)

    outcomes = project.devbot("TASK-1", "TASK-2", "--create-pr", "--json").outcomes

    assert [(each.status, list(each.warnings)) for each in outcomes] == [("delivered", [])] * 2
    history = project.remote_git("rev-list", "devbot-artifacts").split()
    assert (len(history), history[-1]) == (3, rival)
    for outcome in outcomes:
        body = comment_of(project, outcome.branch)
        assert on_the_branch(project, body) == [blob_of(project, "shot.png")]


def test_a_vetoed_push_leaves_the_branch_unmade(project):
    publish(project, {"shot.png": PNG}, {"shot": "embed"}, uploader="branch")
    project.env["FORBIDDEN_BRANCH"] = "devbot-artifacts"

    assert project.deliver().outcome.status == "delivered"
    assert "could not be uploaded: the push was vetoed" in comment_of(project)
    assert project.pushed_branches == ["devbot/task-1"]


def test_nothing_is_published_unless_selected(project):
    publish(project, {"shot.png": PNG}, {}, "verify", uploader="branch")

    project.deliver()

    assert project.artifact("shot")[1] == PNG
    assert "shot" not in comment_of(project)
    assert project.pushed_branches == ["devbot/task-1"]
