"""`.devbot/settings.json`."""

from pathlib import Path
from string import Formatter
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, PositiveFloat, PositiveInt, model_validator

from devbot.config.files import read_json
from devbot.config.model import Command, Configured, Seconds, validated
from devbot.core import limits

SETTINGS_FILE = Path(".devbot/settings.json")


def _a_pattern(pattern: str) -> str:
    for _, name, style, conversion in Formatter().parse(pattern):
        if name not in (None, "key", "title") or style or conversion:
            raise ValueError(f"unknown placeholder '{{{name}}}'.\nUse {{key}} or {{title}}.")
    return pattern


Pattern = Annotated[str, Field(pattern=r"\S"), AfterValidator(_a_pattern)]


class Setup(Configured):
    """`setup`, with a time limit of its own."""

    command: Command
    """A shell string or an argument list."""
    timeout: Seconds = limits.COMMAND_SECONDS
    """Seconds."""


class Statuses(Configured):
    """The tracker's names for where a ticket stands. Null skips that move."""

    todo: str | None = "To Do"
    """Where an incomplete ticket returns."""
    in_progress: str | None = "In Progress"
    """While the agent works."""
    in_review: str | None = "In Review"
    """Once there is a pull request."""
    done: str | None = None
    """Once the pull request is merged."""


class Project(Configured):
    """What differs for one of the tracker's projects."""

    statuses: Statuses = Field(default_factory=Statuses)
    """Overrides, key by key."""


class PullRequestSettings(Configured):
    """What each pull request gets."""

    labels: tuple[str, ...] = ()
    """Labels to add."""
    reviewers: tuple[str, ...] = ()
    """People, or teams as `org/team`."""
    draft: bool = False
    """As `--draft`."""


class FollowUpSettings(Configured):
    """How an open pull request is followed up."""

    max_rounds: int = Field(default=5, ge=0, le=100, strict=True)
    """The most rounds of agent work on one pull request."""
    usd: PositiveFloat | None = 25
    """The most that those may cost in all, as the agent reports it."""
    review_bots: tuple[str, ...] = ()
    """The accounts of bots whose reviews count, as the forge writes them: `name[bot]`."""


class Prompts(Configured):
    """Files whose text replaces devbot's instructions for one kind of call."""

    clarity: str | None = None
    """For the clarity check."""
    implement: str | None = None
    """For `implement`."""
    repair: str | None = None
    """For repairs after a gate or a review."""
    hook_fix: str | None = None
    """For repairs after a git hook."""
    follow_up: str | None = None
    """For reviews and failed checks on a pull request."""
    conflict: str | None = None
    """For conflicts with the base."""
    verify: str | None = None
    """For `verify`."""
    review: str | None = None
    """For `auto-review`."""


class Budget(Configured):
    """Caps on one attempt, checked before each agent call and step."""

    usd: PositiveFloat | None = None
    """Cost, as the agent reports it."""
    tokens: PositiveInt | None = None
    """Input and output tokens, as the agent reports them."""
    minutes: Annotated[float, Field(gt=0, le=1_000_000)] | None = 120
    """Minutes of work, not of waiting."""
    parallel_calls: int = Field(default=8, ge=1, le=limits.SUBTASKS, strict=True)
    """The most agent calls that one step makes at once."""


class Selection(Configured):
    """One artifact to publish."""

    key: str
    """The artifact's key. Its latest snapshot is shown."""
    presentation: Literal["inline", "collapsed", "embed", "link"] = "collapsed"
    """`embed` and `link` need an uploader."""


class Publish(Configured):
    """Which artifacts reviewers see."""

    destination: Literal["pr-comment"] = "pr-comment"
    """One managed comment on the pull request."""
    uploader: str | None = None
    """`branch`, `s3`, or a plugin's."""
    select: tuple[Selection, ...] = ()
    """In the order shown."""

    @model_validator(mode="after")
    def _can_upload(self) -> Self:
        for each in self.select:
            if each.presentation in ("embed", "link") and not self.uploader:
                raise ValueError(
                    f"'{each.key}' is presented as '{each.presentation}', which needs an uploader."
                    '\nAdd "uploader": "branch".'
                )
        return self


class ArtifactSettings(Configured):
    """What becomes of artifacts."""

    publish: Publish | None = None
    """Without it, nothing is published."""


class PipelineSettings(Configured):
    """The `pipeline` key, or a pipeline file."""

    plugins: tuple[str, ...] = ()
    """`.py` files, package folders and importable names."""
    plugin_paths: tuple[str, ...] = ()
    """More folders in which to look for importable names."""
    steps: tuple[dict[str, Any], ...] = Field(default=(), max_length=limits.PIPELINE_STEPS)
    """Each is `{"use": NAME, ...options}`. Empty means the default steps."""
    artifacts: ArtifactSettings = Field(default_factory=ArtifactSettings)
    """What is published with the pull request."""

    @property
    def prompts(self) -> list[str]:
        """The `prompt` of each step and of each reviewer, any of which may name a file."""
        juries = [step.get("reviewers") for step in self.steps]
        reviewers = [each for jury in juries if isinstance(jury, list) for each in jury]
        given = [each.get("prompt") for each in (*self.steps, *reviewers) if isinstance(each, dict)]
        return [each for each in given if isinstance(each, str)]


class Settings(Configured):
    """A repository's settings. Every key is optional."""

    json_schema: str | None = Field(default=None, alias="$schema")
    """Lets editors complete this file."""
    setup: Command | Setup | None = None
    """Runs in each new worktree first."""
    branch: Pattern = "devbot/{key}"
    """`{key}` and `{title}` are lower-cased and made safe."""
    commit_message: Pattern = "{key}: {title}"
    """Its first line is the pull request's title too."""
    statuses: Statuses = Field(default_factory=Statuses)
    """Matched whatever their case and spacing."""
    projects: dict[str, Project] = Field(default_factory=dict)
    """By project key."""
    pr: PullRequestSettings = Field(default_factory=PullRequestSettings)
    """Labels, reviewers and draft."""
    follow_up: FollowUpSettings = Field(default_factory=FollowUpSettings)
    """Caps on rounds, and whose reviews count."""
    prompts: Prompts = Field(default_factory=Prompts)
    """Paths from the repository's root."""
    budget: Budget = Field(default_factory=Budget)
    """Null lifts a cap."""
    pipeline: PipelineSettings | None = None
    """The steps and their plugins."""

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read the file. Without one, every default holds."""
        if not path.exists() and not path.is_symlink():
            return cls()
        given = read_json(path)
        if isinstance(given, dict) and isinstance(given.get("setup"), dict):
            # Checked alone, since a union's error would speak of its other member.
            validated(Setup, given["setup"], str(path), "setup")
        elif isinstance(given, dict) and given.get("setup") is not None:
            validated(Setup, {"command": given["setup"]}, str(path), "setup")
        return validated(cls, given, str(path))

    def statuses_of(self, project: str | None) -> Statuses:
        """Return the statuses with a project's overrides."""
        for key, each in self.projects.items():
            if project and key.casefold() == project.casefold():
                return self.statuses.model_copy(update=each.statuses.model_dump(exclude_unset=True))
        return self.statuses

    @property
    def names_files(self) -> bool:
        """Whether they may lead to other files of the repository: prompts or plugins."""
        pipeline = self.pipeline or PipelineSettings()
        prompts = [*dict(self.prompts).values(), *pipeline.prompts]
        return any([*prompts, *pipeline.plugins, *pipeline.plugin_paths])

    @property
    def status_names(self) -> tuple[str, ...]:
        """Every status that these settings name."""
        every = [self.statuses, *map(self.statuses_of, self.projects)]
        return tuple(dict.fromkeys(name for each in every for _, name in each if name))
