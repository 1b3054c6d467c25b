"""Turning configuration into a pipeline and adapters, so that every fault shows before a run."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from devbot.config.configuration import Configuration
from devbot.core.artifact import Uploader
from devbot.core.errors import ConfigError
from devbot.core.forge import Forge
from devbot.core.options import RunOptions
from devbot.delivery.confinement import Confinement
from devbot.delivery.holding import fenced
from devbot.delivery.workplace import Workplace, in_authors_terms
from devbot.git.command import unlocated
from devbot.git.uploader import BranchUploader
from devbot.git.upstream import Upstream
from devbot.pipeline.definition import BRANCH_UPLOADER, Pipeline, resolve
from devbot.pipeline.registry import Registry
from devbot.pipeline.roster import Roster
from devbot.services.retry import patiently


@dataclass(frozen=True)
class Toolkit:
    """What a run needs, all of it checked."""

    configuration: Configuration
    registry: Registry
    pipeline: Pipeline
    roster: Roster
    scrubbed_env: dict[str, str]
    forge_name: str | None
    forge: Forge | None
    upstream: Upstream | None
    uploader: Uploader | None
    confinement: Confinement

    @classmethod
    def assemble(cls, place: Workplace, configuration: Configuration, options: RunOptions) -> Self:
        """Load the plugins, resolve the pipeline, and find the agent and the forge."""
        with in_authors_terms(configuration):
            registry = place.registry(configuration)
            pipeline = resolve(configuration, registry)

        scrubber = place.scrubber(registry)
        roster = Roster(registry.agents, place.context(), options, scrubber)
        for agent, model in pipeline.agents:
            roster.for_step(agent, model)

        confinement = Confinement.choose(place, registry, options.sandbox)

        if options.pushes:
            place.require_remote()
        forge_name, forge = _forge(place, registry, required=options.create_pr)
        upstream = place.upstream(forge)
        publish = configuration.pipeline.artifacts.publish
        uploader: Uploader | None = None
        if options.create_pr and publish and publish.uploader == BRANCH_UPLOADER:
            uploader = BranchUploader(upstream, forge) if upstream and forge else None
        elif options.create_pr and publish and publish.uploader:
            uploader = registry.uploaders[publish.uploader].create(place.context())
            uploader = fenced(uploader, place.confirm)

        env = unlocated(scrubber.for_commands())
        return cls(
            configuration,
            registry,
            pipeline,
            roster,
            env,
            forge_name,
            forge,
            upstream,
            uploader,
            confinement,
        )


def _forge(place: Workplace, registry: Registry, required: bool) -> tuple[str | None, Forge | None]:
    """Find the forge. Without `--create-pr` it only lends its login, so it may be missing."""
    with suppress(*([] if required else [ConfigError])):
        spec = place.forge_in(registry)
        forge = spec.create(place.context())
        if required:
            patiently(forge.check)
        return spec.name, fenced(forge, place.confirm)
    return None, None
