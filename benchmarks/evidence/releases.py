"""Source releases, fetched by pip from the index that it is configured with."""

import os
import re
import subprocess
import sys
import tarfile
import tempfile
from hashlib import sha256
from pathlib import Path

from devbot.core.value import Value

Files = dict[str, bytes]

_HERE = Path(__file__).parent
CACHE = _HERE.parents[1] / ".bench"
PYTHON = CACHE / "venv/bin/python"
"""Has pytest and none of devbot's packages."""

_SECONDS = 600
_GENERATED = re.compile(r"(^|/)(PKG-INFO$|[^/]+\.egg-info/|__pycache__/)|\.pyc$")


class FetchError(Exception):
    """pip could not get something."""


class Release(Value):
    """One source release."""

    project: str
    version: str
    sha256: str

    def files(self) -> Files:
        """Read its files, less those that packaging generates."""
        archive = fetch(self.project, self.version, self.sha256)
        if sha256(archive.read_bytes()).hexdigest() != self.sha256:
            raise FetchError(f"{archive} does not have the pinned hash. Delete it.")
        with tarfile.open(archive) as tar:
            return {
                path: content.read()
                for member in tar
                if member.isfile()
                and not _GENERATED.search(path := member.name.partition("/")[2])
                and (content := tar.extractfile(member))
            }


def install_tools() -> None:
    """Make the environment in which the projects' tests run."""
    subprocess.run([sys.executable, "-m", "venv", CACHE / "venv"], check=True, timeout=_SECONDS)
    pins = ("--constraint", str(CACHE.parent / "constraints.txt"))
    _pip("install", *pins, "--requirement", str(_HERE / "tools.txt"))


def versions(project: str) -> list[str]:
    """List a project's final releases, newest first."""
    return _pip("index", "versions", project).splitlines()[1].partition(": ")[2].split(", ")


def fetch(project: str, version: str, digest: str | None = None) -> Path:
    """Download an archive, once. pip checks `digest` before it runs any of the archive's code."""
    archive = CACHE / f"{project}-{version}.tar.gz"
    if not archive.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as folder:
            wanted = Path(folder, "wanted.txt")
            pin = f" --hash=sha256:{digest}" if digest else ""
            wanted.write_text(f"{project}=={version}{pin}")
            source = ("--no-deps", "--no-binary=:all:", "--no-build-isolation")
            _pip("download", *source, "--requirement", str(wanted), "--dest", folder)
            if not (found := next(Path(folder).glob("*.tar.gz"), None)):
                raise FetchError(f"{project} {version} has no .tar.gz source release.")
            found.rename(archive)
    return archive


def write(folder: Path, files: Files) -> None:
    """Lay files out in a folder."""
    for path, content in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(content)


def _pip(*arguments: str) -> str:
    # A release's build code runs under pip, so that gets only what leads it to its index.
    needed = re.compile(r"PATH|HOME|PIP_\w+|\w+_PROXY|SSL_CERT_\w+|REQUESTS_CA_BUNDLE", re.I)
    ended = subprocess.run(
        [PYTHON, "-m", "pip", "--disable-pip-version-check", *arguments],
        env={name: value for name, value in os.environ.items() if needed.fullmatch(name)},
        capture_output=True,
        text=True,
        timeout=_SECONDS,
    )
    if ended.returncode:
        raise FetchError(f"pip {arguments[0]} failed:\n{ended.stderr[-2000:]}")
    return ended.stdout
