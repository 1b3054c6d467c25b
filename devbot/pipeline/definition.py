"""Resolving configuration into a pipeline that is ready to run."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

from jinja2 import TemplateSyntaxError

from devbot.config.configuration import Configuration
from devbot.config.files import read_text
from devbot.config.model import validated
from devbot.core.errors import ConfigError, nearest
from devbot.core.follow_up import FollowUp
from devbot.core.history import CLARITY
from devbot.core.tracker import Task
from devbot.pipeline.importing import blame, described
from devbot.pipeline.order import check_condition, check_order
from devbot.pipeline.registry import Registry
from devbot.pipeline.step import Gate, Site, Step
from devbot.prompts import Prompts

REPAIR, MERGE_BASE, FOLLOW_UP = "__repair", "__merge-base", "__follow-up"
ASKED_PLAN = "__plan"
BRANCH_UPLOADER = "branch"
"""The one uploader that is no plugin, since it pushes as the run itself does."""
DEFAULT_STEPS = ("implement", "commit", "auto-review", "finalize")


@dataclass(frozen=True)
class Pipeline:
    """Steps with their options, in order. The first is always the clarity check."""

    steps: Sequence[Step]
    private: Mapping[str, type[Step]]
    """The steps that no list names, by name."""
    from_plugins: frozenset[str] = frozenset()
    """The ids of the steps that are not built in."""
    prompts: Prompts = field(default_factory=Prompts)
    doubts: Sequence[str] = ()
    agents: Sequence[tuple[str | None, str | None]] = ()
    """The agents and models that steps ask for."""

    @property
    def ids(self) -> tuple[str, ...]:
        """Each step's id."""
        return tuple(step.id for step in self.steps)

    @property
    def gates(self) -> list[Gate]:
        """The steps that judge the work."""
        return [step for step in self.steps if isinstance(step, Gate)]

    def step(self, step_id: str) -> Step:
        """Return a step, which may be a private one."""
        if step_id.startswith("__"):
            return self.private[REPAIR if step_id.startswith(REPAIR) else step_id](id=step_id)
        return self.steps[self.ids.index(step_id)]

    def agenda(self, follow_up: FollowUp | None, *, plan_only: bool = False) -> tuple[str, ...]:
        """Return a run's steps. A round takes the place of `implement`, and of all before it."""
        if not follow_up:
            plan = next((step for step in self.steps if step.name == "plan"), None)
            added = [ASKED_PLAN] if plan_only and (not plan or plan.when) else []
            place = self.ids.index(plan.id if plan else CLARITY) + 1
            return (*self.ids[:place], *added, *self.ids[place:])
        merging = [MERGE_BASE] if follow_up.has_conflicts else []
        editing = [FOLLOW_UP] if follow_up.requests or follow_up.failures else []
        return (*merging, *editing, *self.after_implement)

    @property
    def after_implement(self) -> tuple[str, ...]:
        """The ids of the steps that take the work from there."""
        return self.ids[self.ids.index(self.id_of("implement")) + 1 :]

    def id_of(self, name: str) -> str:
        """Return the id of a step that appears once."""
        return next(step.id for step in self.steps if step.name == name)


def resolve(configuration: Configuration, registry: Registry) -> Pipeline:
    """Build each step, and check all that can be checked before an agent is called."""
    source = str(configuration.file or "the default pipeline")
    entries = list(configuration.pipeline.steps) or [{"use": name} for name in DEFAULT_STEPS]
    key = "pipeline.steps" if configuration.layer == "settings" else "steps"

    steps = [
        _built(entry, registry, source, f"{key}[{place}]") for place, entry in enumerate(entries)
    ]
    check_order([step.name for step in steps], source)
    if steps[0].name != CLARITY:
        steps.insert(0, registry.steps[CLARITY]())
    _give_ids(steps, source)

    site = Site(configuration)
    for place, step in enumerate(steps):
        site.earlier = steps[:place]
        try:
            check_condition(step, site.earlier)
            if isinstance(step, Gate) and step.escalate_to:
                site.agents.append((step.escalate_to.agent, step.escalate_to.model))
            step.prepare(site)
        except ConfigError as error:
            raise ConfigError(f"{source}: step '{step.id}': {error.cause}", error.fix) from None
        except Exception as error:
            raise _plugin_failed(step.id, error) from None

    publish = configuration.pipeline.artifacts.publish
    uploaders = [BRANCH_UPLOADER, *registry.uploaders]
    if publish and publish.uploader and publish.uploader not in uploaders:
        raise ConfigError(
            f"{source}: there is no uploader '{publish.uploader}'.",
            nearest(publish.uploader, uploaders),
        )
    return Pipeline(
        steps,
        private={name: step for name, step in registry.steps.items() if name.startswith("__")},
        from_plugins=frozenset(step.id for step in steps if registry.place_of(type(step))),
        prompts=_prompts(configuration),
        doubts=site.doubts,
        agents=site.agents,
    )


def _built(entry: Mapping[str, Any], registry: Registry, source: str, at: str) -> Step:
    options = dict(entry)
    name = options.pop("use", None)
    offered = [each for each in registry.steps if not each.startswith("__")]
    if not isinstance(name, str):
        raise ConfigError(f"{source}: {at} names no step.", 'Write it as {"use": "NAME"}.')
    if name not in offered:
        raise ConfigError(
            f"{source}: {at}: there is no step '{name}'.",
            f"{nearest(name, offered)} A plugin's step needs its file in pipeline.plugins.",
        )

    kind = registry.steps[name]
    place = registry.place_of(kind)
    try:
        return validated(kind, options, source, f"{at} ({name}{f', {place}' if place else ''})")
    except ConfigError:
        raise
    except Exception as error:
        raise _plugin_failed(name, error, place) from None


def _plugin_failed(step: str, error: Exception, place: str | None = None) -> ConfigError:
    return ConfigError(
        f"{place or blame(error)}: the step '{step}' could not be built: {described(error)}",
        "Correct the plugin.",
    )


def _give_ids(steps: Sequence[Step], source: str) -> None:
    taken: set[str] = set()
    steps[0].id = CLARITY
    for step in steps:
        others = {other.name for other in steps} - {step.name}
        if step.id in taken | others or step.id.startswith("__"):
            raise ConfigError(
                f"{source}: the id '{step.id}' is taken.",
                "Give each step its own, which does not start with '__'.",
            )
        taken |= {step.id} if step.id else set()

    for step in steps:
        names = (f"{step.name}-{n}" if n > 1 else step.name for n in count(1))
        # Not by assignment, which a plugin's frozen model would refuse.
        vars(step)["id"] = step.id or next(name for name in names if name not in taken)
        taken.add(step.id)


def _prompts(configuration: Configuration) -> Prompts:
    root = configuration.sources.root
    files = {
        name: configuration.locate(path, root)
        for name, path in configuration.settings.prompts
        if path is not None
    }
    prompts = Prompts({name: read_text(file) for name, file in files.items()})
    for name, file in files.items():
        try:
            prompts.instructions(name, Task(key="KEY-1", title="", reference=""), "")
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            lines = [frame.lineno for frame in frames if frame.filename == "<template>"]
            line = error.lineno if isinstance(error, TemplateSyntaxError) else (lines or [1])[-1]
            raise ConfigError(
                f"{file}:{line}: {getattr(error, 'message', None) or error}",
                "A prompt is a Jinja template over `task` and `task_content`. "
                "Put literal braces inside {% raw %} and {% endraw %}.",
            ) from None
    return prompts
