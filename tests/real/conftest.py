"""The real agent programs, the scripted model that they talk to, and a real project to work on."""

import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.fakes.model import API_KEY, FakeModel
from tests.real import install, network
from tests.real.project import Project

CODEX_CONFIG = """\
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false

[model_providers.scripted]
name = "Scripted"
base_url = "{url}/v1"
wire_api = "responses"
requires_openai_auth = true  # so that it looks for a key as it does for OpenAI itself
stream_max_retries = 1
"""


@pytest.fixture(scope="session", autouse=True)
def _offline():
    if not network.is_loopback_only():
        pytest.fail("These tests must not reach a network. Run: python -m tests.real", False)


@pytest.fixture
def model():
    with FakeModel() as model:
        yield model


@pytest.fixture
def bare_env(tmp_path):
    """An environment built from nothing, with this Python, git, git-lfs and Node.js on PATH."""
    home, scratch, tools = (tmp_path / name for name in ("user", "scratch", "tools"))
    for folder in (home, scratch, tools):
        folder.mkdir()

    node = shutil.which("node", path=install.NODE.bin) or shutil.which("node")
    for tool in (node, shutil.which("git"), install.program("git-lfs")):
        (tools / Path(tool).name).symlink_to(tool)

    (home / ".gitconfig").write_text("[user]\nname = Dev\nemail = dev@example.com\n")
    return {
        "PATH": os.pathsep.join([str(tools), str(Path(sys.executable).parent), os.defpath]),
        "HOME": str(home),
        "TMPDIR": str(scratch),
        "XDG_RUNTIME_DIR": str(scratch),
        "SHELL": "/bin/bash",
        "LANG": "C.UTF-8",
        "GIT_CONFIG_NOSYSTEM": "1",
        # With no agent named, devbot would look for one, and might find the machine's own.
        "DEVBOT_AGENT": "command",
        "DEVBOT_SANDBOX": "none",
    }


@pytest.fixture(params=["claude-code", "codex"])
def agent_name(request):
    """Each real agent in turn. Parametrize this name to test just one."""
    return request.param


@pytest.fixture
def agent_env(agent_name, bare_env, model):
    """`bare_env`, with that agent installed, chosen, quiet, and pointed at `model`."""
    if agent_name == "codex":
        program, own = "codex", {"CODEX_API_KEY": API_KEY}
        config = Path(bare_env["HOME"], ".codex", "config.toml")
        config.parent.mkdir()
        config.write_text(CODEX_CONFIG.format(url=model.url))
    else:
        program = "claude"
        own = {
            "ANTHROPIC_API_KEY": API_KEY,
            "ANTHROPIC_BASE_URL": model.url,
            "CLAUDE_CODE_TMPDIR": bare_env["TMPDIR"],
            "CLAUDE_CODE_MAX_RETRIES": "1",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        }

    path = os.pathsep.join([str(install.program(program).parent), bare_env["PATH"]])
    return {**bare_env, **own, "PATH": path, "DEVBOT_AGENT": agent_name}


@pytest.fixture
def project(tmp_path, bare_env):
    return Project.create(tmp_path / "project", bare_env)
