"""Which agents take a run's calls."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime

from devbot.agents.calling import ChosenAgent
from devbot.config.scrubbing import Scrubber
from devbot.core import limits
from devbot.core.adapters import AdapterContext, AgentSpec
from devbot.core.errors import ConfigError, nearest
from devbot.core.options import RunOptions


class Roster:
    """The agent and its fallbacks. Building one proves that their programs are there."""

    def __init__(
        self,
        specs: Mapping[str, AgentSpec],
        context: AdapterContext,
        options: RunOptions,
        scrubber: Scrubber,
    ) -> None:
        self._specs, self._context, self._scrubber = specs, context, scrubber
        self.timeout = _timeout(context.env)
        self.limited: dict[str, datetime | None] = {}
        """The labels of those that have reported a usage limit, and when each is reset."""

        named = options.agent or context.env.get("DEVBOT_AGENT") or self._first_installed()
        first, *fallbacks = named.split(",")
        agent = self._chosen(first, options.agent_path)
        # A model in a flag outranks any in the environment, and DEVBOT_MODEL is the last word.
        model = options.model or agent.model or context.env.get("DEVBOT_MODEL") or None
        self.agents = self._checked(replace(agent, model=model), *map(self._chosen, fallbacks))

    def for_step(self, agent: str | None, model: str | None) -> list[ChosenAgent]:
        """Return the agents for a step that may name its own."""
        first, *fallbacks = map(self._reused, agent.split(",")) if agent else self.agents
        return self._checked(replace(first, model=model or first.model), *fallbacks)

    def _checked(self, *agents: ChosenAgent) -> list[ChosenAgent]:
        for agent in agents:
            self._specs[agent.name].check_model(self._context, agent.model)
        return list(agents)

    def _reused(self, label: str) -> ChosenAgent:
        """Find an agent among the run's own first, since `--agent-path` may have placed it."""
        name, _, model = label.strip().partition(":")
        ours = next((each for each in self.agents if each.name == name), None)
        return replace(ours, model=model or ours.model) if ours else self._chosen(label)

    def _chosen(self, label: str, path: str | None = None) -> ChosenAgent:
        name, _, model = label.strip().partition(":")
        if name not in self._specs:
            raise ConfigError(f"There is no agent called '{name}'.", nearest(name, self._specs))
        spec = self._specs[name]
        keys = self._scrubber.for_agent(spec.credentials)
        adapter = spec.create(self._context, path)
        state = spec.state(self._context.env)
        return ChosenAgent(name, adapter, model or None, keys, spec.reports, state)

    def _first_installed(self) -> str:
        for name, spec in self._specs.items():
            if spec.installed(self._context):
                return name
        ways = (f"  {name}: {it.needs.about}" for name, it in self._specs.items() if it.needs.about)
        raise ConfigError(
            "No coding agent was found.",
            "\n".join(["Set one up:", *ways]),
        )


def _timeout(env: Mapping[str, str]) -> float:
    given = env.get("DEVBOT_AGENT_TIMEOUT") or str(limits.AGENT_SECONDS)
    if not given.strip().replace(".", "", 1).isdecimal() or not float(given):
        raise ConfigError(
            f"DEVBOT_AGENT_TIMEOUT is '{given}'.", "Set it to a number of seconds, such as 3600."
        )
    return float(given)
