"""The last step of action.yml: deliver one issue from a GitHub Actions job.

It is `devbot run --repo` in a workspace of one repository, so that the worker's rules hold: the
settings are the base commit's, and an outsider's words need a writer's label.
"""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from secrets import token_hex

import psutil
import tomlkit

from devbot.core.adapters import AdapterContext
from devbot.core.errors import ConfigError, DevbotError
from devbot.core.markup import fenced, inline
from devbot.core.outcome import BAD_USAGE, Outcome
from devbot.core.remote import Remote
from devbot.core.text import one_line
from devbot.services.github.client import Client
from devbot.services.retry import patiently

_REPO = "this"
_RUNNERS_OWN = (".credentials", ".credentials_rsaparams", "_diag")
# A question or a refusal is an answer to the label, and no fault of the job.
_GREEN = ("delivered", "unchanged", "planned", "waiting", "stopped")


def main(env: Mapping[str, str]) -> int:
    """Deliver the issue, tell the runner how that ended, and return the step's exit code."""
    issue = env.get("INPUT_ISSUE", "").strip()
    try:
        flags = _flags(issue, env.get("INPUT_ARGS", ""))
        outcome = _refusal(issue, env) or _deliver(issue, flags, env)
    except DevbotError as error:
        outcome = Outcome(task=issue, reason=str(error))

    _report(outcome, env)
    return 0 if outcome.status in _GREEN else outcome.exit_code or BAD_USAGE


def _flags(issue: str, args: str) -> list[str]:
    if not re.fullmatch("[0-9]+", issue):
        raise ConfigError(
            "The input `issue` is not an issue's number.",
            "Run the workflow on an `issues` event, or set that input.",
        )
    try:
        return shlex.split(args)
    except ValueError as error:
        raise ConfigError(f"The input `args`: {error}.", "Quote it as in a shell.") from None


def _refusal(issue: str, env: Mapping[str, str]) -> Outcome | None:
    """Anyone can set a label through an issue template, and a triager can set any."""
    actor, here = env["GITHUB_ACTOR"], Path.cwd()
    context = AdapterContext(env, here, here, remote=Remote.parse(_remote(env)))
    client = Client(context, env["GITHUB_REPOSITORY"])
    if patiently(lambda: client.can_write(actor)):
        return None
    reason = (
        f"{actor} started this job, and cannot write to {client.name}. "
        "Someone who can must remove the label and add it again."
    )
    return Outcome(task=f"gh-{issue}", status="stopped", reason=reason)


def _deliver(issue: str, flags: list[str], env: Mapping[str, str]) -> Outcome:
    home = Path(env["RUNNER_TEMP"], "devbot-home")
    home.mkdir(mode=0o700, exist_ok=True)
    workspace = {
        "defaults": {"tracker": "github"},
        "repos": [{"name": _REPO, "remote": _remote(env)}],
    }
    (home / "workspace.toml").write_text(tomlkit.dumps(workspace), "utf-8")

    argv = [sys.executable, "-I", "-m", "devbot", "run", issue, "--repo", _REPO, "--create-pr"]
    own = {"DEVBOT_HOME": str(home), "DEVBOT_TRACKER": "github", "DEVBOT_FORGE": "github"}
    # The log quotes the issue and the agent, and the runner would obey a command among that. It
    # reads the two streams separately, so the pause and the text must share one.
    pause = token_hex(16)
    print(f"::stop-commands::{pause}", flush=True)
    try:
        ended = subprocess.run(
            [*argv, "--json", *flags],
            env={**env, **own, **_sandbox_paths(env)},
            stdout=subprocess.PIPE,
            stderr=sys.stdout,
        )
    finally:
        print(f"\n::{pause}::", flush=True)

    with suppress(ValueError):
        return Outcome.model_validate_json(ended.stdout)
    raise DevbotError(
        f"devbot exited with {ended.returncode} and no outcome.", "See the log above."
    )


def _remote(env: Mapping[str, str]) -> str:
    return f"{env['GITHUB_SERVER_URL']}/{env['GITHUB_REPOSITORY']}.git"


def _sandbox_paths(env: Mapping[str, str]) -> dict[str, str]:
    """Hide where a runner keeps secrets: steps' scripts and outputs, and a checkout's token."""
    temp = Path(env["RUNNER_TEMP"])
    tools = [each for each in map(Path, os.get_exec_path(env)) if temp in each.parents]
    paths = {
        "DEVBOT_SANDBOX_HIDE": [temp, Path(env["GITHUB_WORKSPACE"], ".git"), *_runners_files()],
        "DEVBOT_SANDBOX_READ": [Path(sys.prefix), *tools],
    }
    return {
        name: ":".join(filter(None, [env.get(name), *map(str, added)]))
        for name, added in paths.items()
    }


def _runners_files() -> Iterator[Path]:
    # No variable says where the runner is installed. Its worker is FOLDER/bin/Runner.Worker.
    for process in psutil.Process().parents():
        with suppress(psutil.Error):
            if process.name() == "Runner.Worker":
                yield from (Path(process.exe()).parents[1] / name for name in _RUNNERS_OWN)


def _report(outcome: Outcome, env: Mapping[str, str]) -> None:
    status = outcome.status or "failed"
    outputs = {"status": status, "pr-url": outcome.pr_url, "output-dir": outcome.output_dir}
    with Path(env["GITHUB_OUTPUT"]).open("a", encoding="utf-8") as file:
        file.writelines(f"{name}={one_line(it or '', 4096)}\n" for name, it in outputs.items())

    summary = [
        f"### devbot: {status}",
        outcome.pr_url and f"Pull request: <{outcome.pr_url}>",
        outcome.reason and fenced(outcome.reason),
        "\n".join(f"- {inline(warning)}" for warning in outcome.warnings),
    ]
    with Path(env["GITHUB_STEP_SUMMARY"]).open("a", encoding="utf-8") as file:
        file.write("\n\n".join(filter(None, summary)) + "\n")

    if outcome.reason:
        level = "warning" if status in _GREEN else "error"
        print(f"::{level} title=devbot::{one_line(outcome.reason, 1000).replace('%', '%25')}")


if __name__ == "__main__":
    sys.exit(main(os.environ))
