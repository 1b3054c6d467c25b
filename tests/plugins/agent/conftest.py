"""The built-in agent in this process. Only `Scene.ask` imports pydantic-ai, which takes seconds."""

import asyncio
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from devbot.api import AdapterContext
from tests.fakes.model_builtin import ScriptedProviders


class Scene:
    """A workspace, a home, and all that the agent has told."""

    def __init__(self, folder):
        self.root, self.home, self.outside = (folder / each for each in ("work", "user", "outside"))
        for each in (self.root, self.home, self.outside):
            each.mkdir()
        programs = [str(Path(sys.executable).parent), str(Path(shutil.which("git")).parent)]
        self.env = {"PATH": os.pathsep.join([*programs, os.defpath]), "HOME": str(self.home)}
        self.env |= {"GIT_CONFIG_NOSYSTEM": "1", "DEVBOT_MODEL": "ollama:scripted"}
        self.reports, self.person = [], None

    def write(self, files, under=None):
        for name, content in files.items():
            file = (under or self.root) / name
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())

    def configure(self, text):
        self.write({"agent.toml": text}, self.home)

    def git(self, *arguments):
        argv = ["git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        subprocess.run(argv, cwd=self.root, env=self.env, check=True, capture_output=True)

    @property
    def names(self):
        return sorted(each.name for each in self.root.iterdir())

    def told(self, kind):
        return [report for report in self.reports if report.type == kind]

    @property
    def deeds(self):
        return [(each.deed.decision, each.deed.subject) for each in self.told("deed")]

    def bench(self, **terms):
        from devbot_agent.bench import Bench

        return Bench(*self._parts(**terms))

    def conversation(self, **terms):
        from devbot_agent.conversation import Conversation

        return Conversation(*self._parts(**terms))

    def ask(self, prompt, **terms):
        async def ask():
            async with self.conversation(**terms) as conversation:
                return await conversation.ask(prompt)

        return asyncio.run(ask())

    def _parts(self, model=None, mode="auto", **terms):
        from devbot_agent.bench import Surroundings
        from devbot_agent.config import Config
        from devbot_agent.endpoints import choose, keys_of
        from devbot_agent.job import Job
        from devbot_agent.library import shelves_of
        from devbot_agent.sessions import Session

        context, config = AdapterContext(self.env, self.home, self.root), Config.read(self.home)
        models = choose(model, config, context)
        terms |= {"config": config, "shelves": shelves_of(context)}
        keys = keys_of(models, self.env)
        return (
            Job(working_dir=self.root, mode=mode, models=models, **terms),
            Session(self.home, "session", context.secrets),
            Surroundings(self.env, keys, context.secrets, self.reports.append, self.person),
        )


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path.resolve())


@pytest.fixture
def model(scene, monkeypatch):
    """The scripted model, with `scene` pointed at it."""
    # The providers' clients look at the process's own variables too.
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in {**scene.env, "PYDANTIC_AI_NO_VERSION_CHECK": "1", "CI": "1"}.items():
        monkeypatch.setenv(name, value)
    with ScriptedProviders() as model:
        scene.env |= model.env | {"DEVBOT_MODEL": "anthropic:claude-sonnet-5-5"}
        yield model
