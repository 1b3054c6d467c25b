"""`devbot init`: find a project's commands, and write settings that run them."""

import shutil
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from devbot.config.environment import ENV_FILE
from devbot.config.settings import SETTINGS_FILE
from devbot.core.errors import ConfigError
from devbot.core.value import Value
from devbot.git.repository import Repository
from devbot.onboarding.scaffold import Written, has_settings, write_scaffold
from devbot.onboarding.templates import Template, gates_of, steps_of
from devbot.onboarding.toolchains import Commands, detect
from devbot.onboarding.toolchains.toolchain import Toolchain, Tree


class Initialised(Value):
    """The line of `init --json`. Where the settings were kept, nothing was looked for."""

    root: Path
    found: tuple[str, ...]
    setup: str | None
    checks: dict[str, str]
    gates: tuple[str, ...]
    files: tuple[Written, ...]
    warnings: tuple[str, ...]


def initialise(
    cwd: Path,
    env: Mapping[str, str],
    review: Callable[[Commands], Commands] | None = None,
    template: Template | None = None,
) -> Initialised:
    """Set up the checkout that holds `cwd`. `review` may change the commands first."""
    repository = _repository(cwd, env)
    is_new = not has_settings(repository)
    toolchains = detect(Tree.of(repository)) if is_new else []
    commands = Commands.of(toolchains)
    if is_new and review:
        commands = review(commands)

    steps = steps_of(template or "standard", commands)
    files = write_scaffold(repository, commands.setup, steps)
    warnings = list(_missing(toolchains, commands, env)) if is_new else []
    if template and not is_new:
        warnings.append(f"The template was not used, since {SETTINGS_FILE} exists. Move it away.")
    if repository.git("ls-files", "--", str(ENV_FILE)):
        warnings.append(f"git tracks {ENV_FILE}. Run: git rm --cached {ENV_FILE}")
    return Initialised(
        root=repository.root,
        found=tuple(each.label for each in toolchains),
        setup=commands.setup,
        checks=commands.checks,
        gates=gates_of(steps) if is_new else (),
        files=tuple(files),
        warnings=tuple(warnings),
    )


def _repository(cwd: Path, env: Mapping[str, str]) -> Repository:
    try:
        return Repository.find(cwd, env)
    except ConfigError as error:
        if not shutil.which("git", path=env.get("PATH")):
            raise
        raise ConfigError(error.cause, "Go to the repository, or make one: git init") from None


def _missing(
    toolchains: list[Toolchain], commands: Commands, env: Mapping[str, str]
) -> Iterator[str]:
    if not commands.checks:
        yield (
            "There is no test command, so nothing will run the work. "
            'Add one after commit: {"use": "check", "command": "..."}'
        )
    words = " ".join([commands.setup or "", *commands.checks.values()]).split()
    for program in dict.fromkeys(each.program for each in toolchains):
        if program in words and not shutil.which(program, path=env.get("PATH")):
            yield f"{program} is not on PATH. Install it before the first run."
