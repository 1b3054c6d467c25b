"""The env file that `init` writes, with the variables that the installed adapters declare."""

import textwrap
from collections.abc import Iterable, Iterator
from importlib.resources import files

from devbot.core.adapters import AgentSpec, ForgeSpec, TrackerSpec
from devbot.pipeline.registry import Registry

_WIDTH = 100


def env_template(registry: Registry) -> str:
    """Return the file, with every line a comment."""
    services: list[TrackerSpec | ForgeSpec] = [*registry.trackers.values()]
    services += registry.forges.values()
    return (
        files(__package__)
        .joinpath("env.template")
        .read_text("utf-8")
        .format(
            agent_names=", ".join(registry.agents),
            agents="\n".join(_sections(registry.agents.values())),
            tracker_names=", ".join(registry.trackers),
            forge_names=", ".join(registry.forges),
            services="\n".join(_sections(services)),
        )
    )


def _sections(specs: Iterable[TrackerSpec | ForgeSpec | AgentSpec]) -> Iterator[str]:
    """A service that is both tracker and forge has one. So has a key that agents share."""
    seen: set[str] = set()
    for spec in {spec.name: spec for spec in specs}.values():
        needs = spec.needs
        variables = {**needs.required, **needs.optional} or dict.fromkeys(spec.credentials, "")
        if not (variables or needs.about):
            continue
        lines = textwrap.wrap(f"{spec.name}: {needs.about}", _WIDTH - 2, break_on_hyphens=False)
        lines += [f"{name}={example}" for name, example in variables.items() if name not in seen]
        seen |= variables.keys()
        yield "".join(f"# {line}\n" for line in lines)
