"""The whole set of tools."""

from collections.abc import Callable

from devbot.api import ConfigError, agent_tools
from devbot_agent.bench import Bench
from devbot_agent.tools import Kind, Tool
from devbot_agent.tools.editing import Editing
from devbot_agent.tools.overflow import Overflow
from devbot_agent.tools.reading import Reading
from devbot_agent.tools.shell import Shell
from devbot_agent.tools.talking import Talking
from devbot_agent.tools.web import Web


def tools_of(bench: Bench, shell: Shell, delegate: Callable[..., object]) -> list[Tool]:
    """Return the agent's own tools, and those of installed plugins."""
    reading, editing, talking = Reading(bench), Editing(bench), Talking(bench)
    own: dict[Kind, list[Callable[..., object]]] = {
        "reads": [
            *(reading.read, reading.list, reading.glob, reading.grep),
            *(shell.git_status, shell.git_diff, Overflow(bench).read_output, talking.skill),
        ],
        "talks": [talking.todos, talking.ask_user, delegate],
        "changes": [
            *(editing.write, editing.edit, editing.patch, shell.shell),
            *(talking.remember, Web(bench).web_fetch),
        ],
    }
    tools = [
        Tool(each.__name__, each, kind) for kind, functions in own.items() for each in functions
    ]

    for added in agent_tools():
        if any(tool.name == added.name for tool in tools):
            raise ConfigError(
                f"{added.function.__module__}: the tool name '{added.name}' is taken.",
                "Rename the function.",
            )
        tools.append(Tool(added.name, added.function, "reads" if added.read_only else "foreign"))

    job = bench.job
    is_useful = {
        "skill": bool(bench.library.skills),
        "web_fetch": job.config.web.fetch,
        "ask_user": not job.judges,
    }
    return [tool for tool in tools if is_useful.get(tool.name, True)]
