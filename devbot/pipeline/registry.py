"""The plugins in force, and what they provide."""

import inspect
import logging
import sys
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from importlib.metadata import EntryPoints, entry_points
from typing import Any

import pluggy

from devbot.config.configuration import Configuration
from devbot.core.actions import Action, Veto
from devbot.core.adapters import AgentSpec, ForgeSpec, TrackerSpec
from devbot.core.agent import AgentTool
from devbot.core.artifact import UploaderSpec
from devbot.core.desk import OpenDesk
from devbot.core.errors import ConfigError, DevbotError, nearest
from devbot.core.events import Event
from devbot.core.history import History
from devbot.core.secrets import Secrets
from devbot.pipeline.hookspecs import CommandSpec, Hooks
from devbot.pipeline.importing import blame, described, import_plugin, searching
from devbot.pipeline.step import Step

_HOOKS = [name for name in vars(Hooks) if name.startswith("devbot_")]
_RESERVED = ("clarity", "publish", "repair", "prove", "guard", "plan", "panel", "approve")

log = logging.getLogger(__name__)


class NoVetoError(DevbotError):
    """`devbot_before` returned something that is neither a `Veto` nor None."""


@cache
def installed_plugins(path: tuple[str, ...]) -> EntryPoints:
    """List the entry points that `sys.path` leads to while it is `path`. The search is slow."""
    return entry_points(group="devbot")


class Registry:
    """Built-in plugins, then a pipeline's, then installed ones. It is closed once built."""

    def __init__(
        self, built_in: Iterable[object], configuration: Configuration | None = None
    ) -> None:
        self._manager = pluggy.PluginManager("devbot")
        self._manager.add_hookspecs(Hooks)
        self._configuration = configuration
        self._files: set[str] = set()
        for plugin in built_in:
            self._manager.register(plugin)
        self._built_in = self._manager.get_plugins()

        if configuration and (
            configuration.pipeline.plugins or configuration.pipeline.plugin_paths
        ):
            for entry in configuration.pipeline.plugins:
                self._register(import_plugin(entry, configuration), entry)
            with searching(configuration):
                self._register_installed()
        else:
            self._register_installed()

    @cached_property
    def steps(self) -> dict[str, type[Step]]:
        """The steps, by name."""
        steps: dict[str, type[Step]] = {}
        for hook, step in self._provided_steps:
            if not (isinstance(step, type) and issubclass(step, Step)):
                raise ConfigError(
                    f"{_place(hook.function)}: devbot_steps returned {step!r}.",
                    "Return the classes that extend Step, not instances.",
                )
            name = getattr(step, "name", None)
            if hook.plugin not in self._built_in and steps.get(str(name)) is not step:
                _check_plugin_step(step, name, steps, self._defined_at(step, hook))
            steps[step.name] = step
        return steps

    @cached_property
    def trackers(self) -> dict[str, TrackerSpec]:
        """The trackers, by name."""
        return self._specs("devbot_trackers", TrackerSpec)

    @cached_property
    def forges(self) -> dict[str, ForgeSpec]:
        """The forges, by name."""
        return self._specs("devbot_forges", ForgeSpec)

    @cached_property
    def agents(self) -> dict[str, AgentSpec]:
        """The agents, by name."""
        return self._specs("devbot_agents", AgentSpec)

    @cached_property
    def agent_tools(self) -> dict[str, AgentTool]:
        """The built-in agent's added tools, by name."""
        return self._specs("devbot_agent_tools", AgentTool)

    @cached_property
    def uploaders(self) -> dict[str, UploaderSpec]:
        """The uploaders, by name."""
        return self._specs("devbot_uploaders", UploaderSpec)

    def commands(self, open_desk: OpenDesk) -> dict[str, CommandSpec]:
        """Return the subcommands, by name."""
        return self._specs("devbot_commands", CommandSpec, open_desk=open_desk)

    def place_of(self, step: type[Step]) -> str | None:
        """Return the file and line that define a plugin's step, or None for a built-in one."""
        hook = next(hook for hook, each in self._provided_steps if each is step)
        return None if hook.plugin in self._built_in else self._defined_at(step, hook)

    def tell(
        self, event: Event, history: History, env: Mapping[str, str], secrets: Secrets
    ) -> None:
        """Hand an event to each listener, whatever the others do."""
        arguments = {"event": event, "history": history, "env": env}
        for hook in self._manager.hook.devbot_event.get_hookimpls():
            try:
                hook.function(*(arguments[name] for name in hook.argnames))
            except (Exception, SystemExit) as error:
                log.warning("%s", secrets.redact(self.explain(error, "a listener failed")))

    def explain(self, error: BaseException, what: str) -> str:
        """Describe a hook's exception, at the line that its author can edit."""
        is_placed = isinstance(error, NoVetoError)
        text = str(error) if is_placed else f"{blame(error)}: {what}: {described(error)}"
        return self._configuration.unmirrored(text) if self._configuration else text

    def ask(self, action: Action, env: Mapping[str, str]) -> Veto | None:
        """Return the first veto of an action."""
        arguments, first = {"action": action, "env": env}, None
        for hook in self._manager.hook.devbot_before.get_hookimpls():
            answer = hook.function(*(arguments[name] for name in hook.argnames))
            if not isinstance(answer, Veto | None):
                raise NoVetoError(
                    f"{_place(hook.function)}: devbot_before returned {answer!r}.",
                    "Return Veto(reason), or None to allow the action.",
                )
            first = first or answer
        return first

    @cached_property
    def _provided_steps(self) -> list[tuple[pluggy.HookImpl, Any]]:
        return self._provided("devbot_steps")

    def _register_installed(self) -> None:
        for point in sorted(installed_plugins(tuple(sys.path)), key=lambda point: point.name):
            try:
                plugin = point.load()
            except Exception as error:
                raise ConfigError(
                    f"{blame(error)}: the installed plugin '{point.name}' failed to import: "
                    f"{described(error)}",
                    "Correct it, or uninstall it.",
                ) from None
            self._register(plugin, point.name)

    def _register(self, plugin: object, entry: str) -> None:
        file = getattr(plugin, "__file__", None)
        if self._manager.is_registered(plugin) or file in self._files:
            return
        self._files |= {file} if file else set()

        hooks = {
            name: function
            for name, function in inspect.getmembers(plugin, inspect.isroutine)
            if name.startswith("devbot_") or hasattr(function, "devbot_impl")
        }
        if not hooks:
            raise ConfigError(
                f"{file or entry}: the plugin '{entry}' implements no hook.",
                "Add one, such as: @hookimpl def devbot_steps(): return [MyStep]",
            )
        for name, function in hooks.items():
            _check_hook(name, function)
        try:
            self._manager.register(plugin, name=f"{entry}#{len(self._manager.get_plugins())}")
        except pluggy.PluginValidationError as error:
            raise ConfigError(f"{file or entry}: {error}", "Correct the hook.") from None

    def _provided(self, name: str, **offered: object) -> list[tuple[pluggy.HookImpl, Any]]:
        provided = []
        for hook in getattr(self._manager.hook, name).get_hookimpls():
            arguments = [offered[each] for each in hook.argnames]
            try:
                provided += [(hook, each) for each in hook.function(*arguments) or ()]
            except Exception as error:
                raise ConfigError(
                    f"{_place(hook.function)}: {name} failed: {described(error)}",
                    "It must return a list.",
                ) from None
        return provided

    def _specs(self, name: str, kind: type[Any], **offered: object) -> dict[str, Any]:
        specs: dict[str, Any] = {}
        for hook, spec in self._provided(name, **offered):
            if not isinstance(spec, kind):
                raise ConfigError(
                    f"{_place(hook.function)}: {name} returned {spec!r}.",
                    f"Return a list of {kind.__name__}.",
                )
            if specs.setdefault(spec.name, spec) is not spec:
                raise ConfigError(
                    f"{_place(hook.function)}: the name '{spec.name}' is taken.", "Choose another."
                )
        return specs

    @staticmethod
    def _defined_at(step: type[Step], hook: pluggy.HookImpl) -> str:
        try:
            return f"{inspect.getsourcefile(step)}:{inspect.getsourcelines(step)[1]}"
        except (OSError, TypeError):
            return _place(hook.function)


def agent_tools() -> list[AgentTool]:
    """Return the tools that installed plugins add, for an agent's own process to call."""
    return list(Registry(()).agent_tools.values())


def _check_hook(name: str, function: Any) -> None:
    marks = getattr(function, "devbot_impl", None)
    name = (marks and marks.get("specname")) or name
    if marks is None and name in _HOOKS:
        raise ConfigError(f"{_place(function)}: {name} is not marked.", "Put @hookimpl above it.")
    if marks is None or marks.get("optionalhook"):
        return
    if name not in _HOOKS:
        raise ConfigError(f"{_place(function)}: there is no hook '{name}'.", nearest(name, _HOOKS))

    offered = list(inspect.signature(getattr(Hooks, name)).parameters)[1:]
    for argument in inspect.signature(function).parameters:
        if argument not in offered:
            raise ConfigError(
                f"{_place(function)}: {name} has no argument '{argument}'.",
                nearest(argument, offered),
            )
    if inspect.iscoroutinefunction(function):
        raise ConfigError(f"{_place(function)}: {name} is async.", "Make it a plain function.")


def _check_plugin_step(step: type[Step], name: object, taken: Iterable[str], place: str) -> None:
    if not isinstance(name, str) or not name.strip():
        problem, fix = "has no name", 'Give it one, with no annotation: name = "my-step"'
    elif name.startswith("__"):
        problem, fix = f"is called '{name}'", "A name may not start with '__'."
    elif name in taken or name in _RESERVED:
        problem, fix = f"is called '{name}', which is taken", "Choose another name."
    elif inspect.isabstract(step):
        problem, fix = "has no run method", "Add: def run(self, ctx)"
    else:
        return
    raise ConfigError(f"{place}: the step {step.__name__} {problem}.", fix)


def _place(function: Any) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}:{code.co_firstlineno}"
