"""Finding an agent's program, and explaining an exit that it did not explain itself."""

import os
import shlex
import shutil

from devbot.core.adapters import AdapterContext
from devbot.core.agent import Exit
from devbot.core.errors import ConfigError
from devbot.core.text import tail

_CAUSE_CHARACTERS = 2000


def find_program(name: str, context: AdapterContext) -> str | None:
    """Return a program's absolute path: a relative one would mean a file in the worktree."""
    if os.sep in name:
        return shutil.which(str(context.cwd / _at_home(name, context)))
    folders = (str(context.cwd / folder) for folder in os.get_exec_path(context.env))
    return shutil.which(name, path=os.pathsep.join(folders))


def require_program(name: str, context: AdapterContext, fix: str) -> str:
    """Return a program's absolute path, or say what is wrong with it."""
    if program := find_program(name, context):
        return program
    if os.sep not in name:
        raise ConfigError(f"The agent program '{name}' is not on PATH.", fix)

    path = context.cwd / _at_home(name, context)
    if path.is_file():
        raise ConfigError(f"The agent program {path} is not executable.", f"Run: chmod +x {path}")
    raise ConfigError(f"There is no agent program at {path}.", fix)


def command_in(variable: str, context: AdapterContext, path: str | None, fix: str) -> list[str]:
    """Split a variable as a shell would, and find its program. `path` takes that one's place."""
    try:
        words = shlex.split(context.env.get(variable, ""))
    except ValueError as error:
        raise ConfigError(
            f"{variable} cannot be split into words: {str(error).lower()}.",
            "Quote it as you would in a shell.",
        ) from None

    if not (program := path or next(iter(words), None)):
        raise ConfigError(f"{variable} is not set.", fix)
    return [require_program(program, context, fix), *words[1:]]


def explain_exit(ended: Exit) -> str:
    """Say how the program ended, with the last that it printed."""
    if ended.code < 0:
        how = f"It was killed by signal {-ended.code}."
    elif ended.code:
        how = f"It exited with code {ended.code}."
    else:
        how = "It exited without giving a result."
    printed = ended.stderr.strip() or ended.stdout.strip()
    return f"{how}\n{tail(printed, _CAUSE_CHARACTERS)}".rstrip()


def _at_home(name: str, context: AdapterContext) -> str:
    # No shell has read a value that came from an env file.
    if name.startswith("~/") and (home := context.env.get("HOME")):
        return home + name[1:]
    return name
