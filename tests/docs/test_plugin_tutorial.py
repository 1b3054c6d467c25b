"""The code in docs/plugins.md and docs/events.md, run as the pages give it."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

DOCS = Path(__file__).parents[2] / "docs"


def blocks(page, heading):
    """Yield a section's code blocks: the paragraph before each, its language and its text."""
    section = (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    before = ""
    for token in MarkdownIt().parse(section):
        if token.type == "fence":
            yield before, token.info, token.content
        elif token.type == "inline":
            before = token.content


def typed_out(tutorial, outputs):
    """Return one shell script that follows a tutorial, and what each command is shown to print."""
    script, shown = ["set -e"], {}
    for before, language, text in tutorial:
        if language != "console":
            [name] = re.findall(r"as `([^`]+)`:$", before)
            script.append(f"printf %s {shlex.quote(text)} > {shlex.quote(name)}")
            continue
        for exchange in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
            command, *lines = exchange.splitlines()
            output = outputs / f"output-{len(shown):02}"
            script.append(f"{{ {command}; }} > {shlex.quote(str(output))} 2>&1 || exit")
            shown[output] = lines
    return "\n".join(script), shown


def pattern_of(lines):
    """Match output that holds these lines in order, where `...` stands for any text."""
    parts = [".*".join(re.escape(part.strip()) for part in line.split("...")) for line in lines]
    return re.compile("(?s:.*)".join(f"^ *{part}$" for part in parts), re.MULTILINE)


@pytest.mark.slow
def test_the_tutorial_works_as_typed(project):
    script, shown = typed_out(blocks("plugins.md", "Tutorial"), project.folder)
    env = {name: value for name, value in project.env.items() if not name.startswith("DEVBOT_")}

    ended = subprocess.run(
        ["sh", "-c", script], cwd=project.folder, env=env, stdin=subprocess.DEVNULL, timeout=180
    )

    assert ended.returncode == 0, [file.read_text() for file in shown if file.exists()][-1]
    assert any(shown.values())
    for output, lines in shown.items():
        assert pattern_of(lines).search(output.read_text()), output.read_text()


def test_the_listener_and_the_veto_do_as_their_page_says(project):
    [(*_, listener)], [(*_, veto)] = blocks("events.md", "Listeners"), blocks("events.md", "Vetoes")
    project.write({".devbot/listener.py": listener, ".devbot/veto.py": veto})
    project.pipeline(plugins=[".devbot/listener.py", ".devbot/veto.py"])

    refused = project.deliver()
    assert "Only drafts may be opened." in refused.outcome.reason
    assert project.pushed_branches == ["devbot/task-1"]

    allowed = project.deliver("--draft", "--force")
    assert project.pull_request(allowed.outcome.branch).draft
    heard = (project.home.parent / "outcomes.txt").read_text()
    assert heard == "TASK-1 incomplete 2\nTASK-1 delivered 2\n"
