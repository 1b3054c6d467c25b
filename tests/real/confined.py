"""A project that runs in the real bubblewrap, with dummy credentials planted around it."""

import os
import shlex
from pathlib import Path

from devbot.testing import Project
from tests.real import install

MARK = "planted-dummy"


def sandbox_env(env):
    """What turns the sandbox on. The tests' programs are links, and may lead into /tmp."""
    path = os.pathsep.join([str(install.program("bwrap").parent), env["PATH"]])
    return {"PATH": path, "DEVBOT_SANDBOX": "bwrap", "DEVBOT_SANDBOX_READ": str(install.REAL)}


class ConfinedProject(Project):
    def __init__(self, folder, bare_env):
        folder.mkdir()
        super().__init__(folder)
        self.user = self.home.parent
        self.env |= sandbox_env(bare_env) | {"DEVBOT_SANDBOX_AGENT": str(self.folder / "agent")}
        # The private /tmp would hide all of it anyway, and then no rule would be put to the test.
        self.env["DEVBOT_SANDBOX_READ"] += f":{self.folder}"

    def use(self, *programs):
        folders = [str(install.program(name).parent) for name in programs]
        self.env["PATH"] = os.pathsep.join([self.env["PATH"], *folders])

    def plant(self, path, text=MARK):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.write(f"{text}\n")
        return path

    def hook(self, name, script):
        self.write({f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})

    def log(self, result, pattern):
        files = sorted(Path(result.outcome.output_dir).glob(pattern))
        return "\n".join(file.read_text() for file in files)

    def delivered(self, *flags, **keys):
        result = self.deliver(*flags, **keys)
        assert result.code == 0, (result.stdout, result.stderr)
        return result


def quoted(paths):
    return shlex.join(map(str, paths))
