"""Install the pinned third-party programs and sources that these tests use, into `.real/`."""

import os
import shutil
import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

REAL = Path(__file__).resolve().parents[2] / ".real"
COMPLETE = ".installed"


@dataclass(frozen=True)
class Package:
    """One release, in a folder named for it, so that a new pin is a new installation."""

    name: str
    version: str

    @property
    def folder(self):
        return REAL / f"{self.name.rpartition('/')[2]}-{self.version}"

    @property
    def bin(self):
        return self.folder / "bin"

    @property
    def installed(self):
        return (self.folder / COMPLETE).exists()

    def install(self):
        if self.installed:
            return
        print(f"Installing {self.name} {self.version}", flush=True)
        shutil.rmtree(self.folder, ignore_errors=True)
        REAL.mkdir(exist_ok=True)
        self.fetch()
        (self.folder / COMPLETE).touch()

    def fetch(self):
        raise NotImplementedError


class Conda(Package):
    def fetch(self):
        run(
            *("micromamba", "create", "--yes", "--quiet", "--prefix", self.folder),
            *("--root-prefix", REAL / "micromamba", "--override-channels", "-c", "conda-forge"),
            f"{self.name}={self.version}",
        )


class Npm(Package):
    def fetch(self):
        if not (shutil.which("node") and shutil.which("npm")):
            NODE.install()
        run(
            *("npm", "install", "--global", "--prefix", self.folder),
            *("--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"),
            f"{self.name}@{self.version}",
        )


class Debian(Package):
    """Debian keeps only its latest build, so this has no pin, and the machine's own will do."""

    def fetch(self):
        if not shutil.which(self.name):
            apt = [*(["sudo"] if os.geteuid() else []), "apt-get", "--quiet", "--quiet"]
            run(*apt, "update")
            run(*apt, "install", "--yes", "--no-install-recommends", self.name)
        self.bin.mkdir(parents=True)
        (self.bin / self.name).symlink_to(shutil.which(self.name))

    @property
    def installed(self):
        return super().installed and (self.bin / self.name).exists()


@dataclass(frozen=True)
class Source(Package):
    """A Python project's source release, unpacked at `tree`."""

    sha256: str

    @property
    def tree(self):
        return self.folder / f"{self.name}-{self.version}"

    def fetch(self):
        self.folder.mkdir()
        pin = self.folder / "requirements.txt"
        pin.write_text(f"{self.name}=={self.version} --hash=sha256:{self.sha256}\n")
        run(
            *(sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--require-hashes"),
            *("--no-binary", self.name, "--dest", self.folder, "--requirement", pin),
        )
        with tarfile.open(f"{self.tree}.tar.gz") as release:
            release.extraction_filter = getattr(tarfile, "data_filter", None)  # Python 3.11.4 on
            release.extractall(self.folder)


NODE = Conda("nodejs", "22.22.3")
"""Installed only on a machine without Node.js."""

PROGRAMS = {
    "actionlint": Conda("actionlint", "1.7.12"),
    "bwrap": Conda("bubblewrap", "0.11.1"),
    "chromium": Debian("chromium", "debian"),
    "claude": Npm("@anthropic-ai/claude-code", "2.1.358"),
    "codex": Npm("@openai/codex", "0.177.3"),
    "gemini": Npm("@google/gemini-cli", "0.72.0"),
    "git-lfs": Conda("git-lfs", "3.7.1"),
    "gitea": Conda("gitea", "1.25.5"),
    "husky": Npm("husky", "9.1.7"),
    "lint-staged": Npm("lint-staged", "15.5.2"),
    "opencode": Npm("opencode-ai", "1.19.5"),
    "postgres": Conda("postgresql", "18.6"),
    "pre-commit": Conda("pre-commit", "4.3.0"),
    "shellcheck": Conda("shellcheck", "0.11.0"),
    "weed": Conda("seaweedfs", "4.18"),
}

PROJECT = Source(
    "inflection", "0.5.1", "1a29730d366e996aaacffb2f1f1cb9593dc38e2ddd30c91250c6dde09ea9b417"
)


def program(name):
    """The installed copy of a program, and never one that the machine happens to have."""
    path = PROGRAMS[name].bin / name
    if not (PROGRAMS[name].installed and path.exists()):
        raise FileNotFoundError(f"{path} is missing. Run: python -m tests.real.install")
    return path


def run(*argv):
    path = os.pathsep.join([str(NODE.bin), *os.get_exec_path()])
    if not shutil.which(argv[0], path=path):
        sys.exit(f"{argv[0]} is not on PATH, and the tests of real programs need it.")
    subprocess.run(argv, env={**os.environ, "PATH": path}, check=True)


def main():
    for package in [*PROGRAMS.values(), PROJECT]:
        package.install()


if __name__ == "__main__":
    main()
