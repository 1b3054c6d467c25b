"""The check of the sandbox: a command is run in one that is laid out as a run's would be."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from devbot.core.text import listed, one_line
from devbot.delivery.confinement import Confinement
from devbot.delivery.workplace import Workplace
from devbot.onboarding.doctor.finding import Finding, failed, passed, warning
from devbot.process.sandbox.bubblewrap import UNPROTECTED, VARIABLE
from devbot.process.tools import run_tool

_TRIAL = ': > made && test ! -s "$0"'


def confinement(place: Workplace) -> Iterator[Finding]:
    """Report what would confine agent-written code."""
    chosen = Confinement.choose(place, place.installed, None)
    choice = chosen.choice
    if not choice.program:
        why = choice.lack or f"{VARIABLE} is none."
        fix = f"{choice.remedy}. A worker needs that, or {VARIABLE}=none."
        detail = f"Agent-written code runs unconfined: {why} {UNPROTECTED}"
        yield warning("sandbox", detail, fix if choice.lack else f"To have one, unset {VARIABLE}.")
        return

    grants = chosen.grants()
    named = (*grants.read, *grants.write, *grants.agent, *grants.hide)
    if complaint := _trial(chosen):
        fix = f"Check the paths in the {VARIABLE}_* variables, or set {VARIABLE}=none."
        yield failed("sandbox", f"bwrap starts, but not with a run's folders: {complaint}", fix)
    elif missing := [str(path) for path in named if not path.exists()]:
        detail = f"bwrap works, but is given {listed(missing)}, which cannot be found."
        yield warning("sandbox", detail, f"Correct the {VARIABLE}_* variables.")
    else:
        yield passed("sandbox", "bwrap: a trial command ran in it. The network is not confined.")


def _trial(chosen: Confinement) -> str | None:
    with tempfile.TemporaryDirectory(prefix="devbot-") as scratch:
        work, secret = Path(scratch, "work"), Path(scratch, "secret")
        work.mkdir()
        secret.write_text("hidden")
        enclosure = chosen.enclosure("trial")
        assert enclosure
        folder, caches = Path(scratch, "run"), Path(scratch, "caches")
        hidden = [*enclosure.hidden, secret]
        enclosure = replace(enclosure, folder=folder, caches=caches, work=[work], hidden=hidden)
        argv = enclosure.command(["/bin/sh", "-c", _TRIAL, str(secret)], work)
        ended = run_tool(argv, cwd=Path("/"), env={})
    said = one_line(ended.stderr.decode(errors="replace")) or "a file outside it could be seen."
    return said if ended.returncode else None
