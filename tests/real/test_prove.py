"""`prove` in the sandbox, on projects that the real pip and npm have installed in place."""

import json
import shutil
import sys

import pytest

from devbot.core.events import StepFinished
from tests.real import install
from tests.real.confined import ConfinedProject

PYPROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"
[project]
name = "tea"
version = "1"
[tool.hatch.build]
dev-mode-dirs = ["src"]
"""
PYTHON_TEST = """\
import unittest, tea
class Tea(unittest.TestCase):
    def test_heat(self): self.assertGreater(tea.HEAT, {})
"""
NODE_TEST = (
    "require('node:test')('heat', () => require('node:assert')(require('tea').heat > {}));\n"
)

# A test that wants a heat over 0 needs the change. One that wants it over -1 does not.
either_way = pytest.mark.parametrize(("least", "proof"), [(0, "proven"), (-1, "not-proven")])


@pytest.fixture
def project(tmp_path, bare_env):
    return ConfinedProject(tmp_path / "p", bare_env)


def proof_of(project, command):
    check = {"use": "check", "command": command.replace("{tests}", "tests/*.*"), "onFail": "halt"}
    project.pipeline(check, {"use": "prove", "command": command, "onFail": "warn"}, check)
    project.delivered()
    (step,) = [each for each in project.history().all(StepFinished) if each.step == "prove"]
    return step.data["result"]


@either_way
def test_an_editable_install_with_bytecode(project, least, proof):
    source, ignored = "src/tea/__init__.py", ".venv\n__pycache__\n"
    project.commit({"pyproject.toml": PYPROJECT, source: "HEAT = 0\n", ".gitignore": ignored})
    offline = "--no-index --no-deps --no-build-isolation --disable-pip-version-check"
    project.settings(
        setup=f"{sys.executable} -m venv --without-pip .venv"
        f" && {sys.executable} -m pip install {offline} --prefix .venv --editable ."
    )
    write = {source: "HEAT = 1\n", "tests/test_tea.py": PYTHON_TEST.format(least)}
    project.agent.on("implement", write=write)

    assert proof_of(project, ".venv/bin/python -m unittest {tests}") == proof


@either_way
def test_a_workspace_package_linked_into_node_modules(project, least, proof):
    npm, source = shutil.which("npm", path=install.NODE.bin) or shutil.which("npm"), "tea/index.js"
    project.commit(
        {
            "package.json": json.dumps({"private": True, "workspaces": ["tea"]}),
            "tea/package.json": json.dumps({"name": "tea", "version": "1.0.0"}),
            source: "exports.heat = 0;\n",
            ".gitignore": "node_modules\n",
        }
    )
    project.settings(setup=f"{npm} install --offline --no-package-lock --no-audit")
    write = {source: "exports.heat = 1;\n", "tests/tea.test.js": NODE_TEST.format(least)}
    project.agent.on("implement", write=write)

    assert proof_of(project, "node --test {tests}") == proof
