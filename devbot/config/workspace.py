"""`workspace.toml`: a fleet's repositories, where its tickets come from, and its limits."""

import os
import re
import tomllib
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, PrivateAttr

from devbot.config.files import check_content, lookalike_on, read_text, too_deep, too_long
from devbot.config.model import Configured, Seconds, validated
from devbot.core.errors import ConfigError, nearest
from devbot.core.limits import CONFIG_DEPTH
from devbot.core.remote import Remote

DEFAULT_SOURCE = "default"

# tomllib's time and memory grow with the square of a dotted key's length.
_KEY_PART = r"""[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+"""
_DEEP_KEY = re.compile(rf"(?:^|[\[{{,])(?:{_KEY_PART}\.){{{CONFIG_DEPTH + 1}}}", re.MULTILINE)


def _a_name(name: str) -> str:
    if not (name[:1].isalnum() and all(c.isalnum() or c in "._-" for c in name) and len(name) < 65):
        raise ValueError(
            f"'{name}' is not a name.\nUse up to 64 letters, digits, '.', '_' and '-', "
            "starting with a letter or digit."
        )
    return name


def _a_remote(url: str) -> str:
    if url.startswith("-") or not url.isprintable():
        raise ValueError("not a remote.\nGive what git clone takes: a URL or a path.")
    Remote.parse(url)
    return url


def _a_cron(expression: str) -> str:
    from croniter import croniter

    try:
        croniter(expression, second_at_beginning=True).get_next()
    except ValueError:
        raise ValueError(
            f"'{expression}' is not a cron time that ever comes.\nWrite five fields: 0 6 * * MON."
        ) from None
    return expression


def _a_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"'{name}' is no time zone.\nName one such as Europe/Paris.") from None
    return name


def _variables(given: Any) -> Any:
    if not isinstance(given, dict):
        return given
    for name, value in given.items():
        if not name or "=" in name or "\0" in f"{name}{value}":
            raise ValueError(f"'{name}' cannot be a variable.\nTake any '=' or NUL out of it.")
    return {name: str(it).lower() if isinstance(it, int) else it for name, it in given.items()}


def _a_step(given: Any) -> Any:
    entry = {"use": given} if isinstance(given, str) else given
    if not isinstance(entry, dict) or not isinstance(entry.get("use"), str):
        raise ValueError('not a step.\nWrite "guard", or { use = "check", command = "make test" }.')
    return entry


Name = Annotated[str, AfterValidator(_a_name)]
Text = Annotated[str, Field(pattern=r"\S")]
Count = Annotated[int, Field(ge=0, le=1_000_000, strict=True)]
Slots = Annotated[int, Field(ge=1, le=10_000, strict=True)]
Variables = Annotated[dict[str, str], BeforeValidator(_variables)]
AnyOf = Annotated[
    tuple[Text, ...],
    Field(min_length=1),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
]


class Table(Configured):
    """A table of the file. Its keys are written as they are here."""

    model_config = ConfigDict(alias_generator=None, frozen=True)


class Limits(Table):
    """`[workspace]`."""

    max_concurrency: Slots = 4
    """Runs at once on a host. Where hosts differ, the smallest holds for all."""
    max_concurrency_per_repo: Slots = 2
    """Runs at once in a repository, across the fleet."""
    max_fleet_concurrency: Slots | None = None
    """Runs at once in all."""
    daily_budget_usd: Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)] | None = None
    """Once agents have reported this much cost in a day (UTC), no new ticket is taken."""
    max_retries: Count = 3
    """How often a failed run is tried again."""
    retry_delay: Seconds = 60
    """Seconds before the first retry. Each later one waits twice as long, up to an hour."""
    host_timeout: Annotated[Seconds, Field(ge=2)] = 60
    """Seconds of silence after which a host's runs pass to the others."""
    worktrees_ttl_days: Annotated[float, Field(ge=0, le=36_500, strict=True)] = 7
    """How long the worktree of a run that was not delivered is kept."""


class Defaults(Table):
    """`[defaults]`."""

    tracker: Text | None = None
    """As `DEVBOT_TRACKER`."""
    task_query: Text | None = None
    """Which tickets to take, as `--query`."""
    worker_task_args: str = "--create-pr"
    """The flags of `devbot run` for each task."""
    poll_interval: Seconds = 60
    """Seconds between a source's polls, across the fleet."""
    max_open_prs: Count = 10
    """A repository takes no new ticket that could put it over this many open pull requests."""
    pipeline_file: Text | None = None
    """The pipeline of repositories that have none."""


class Repo(Table):
    """`[[repos]]`."""

    name: Name
    """Runs belong to this name, so a renamed repository starts afresh."""
    remote: Annotated[Text, AfterValidator(_a_remote)] = Field(repr=False)
    """A URL or a path."""
    default_branch: Text | None = None
    """The base. By default, the remote's default branch."""
    pipeline_file: Text | None = None
    """A pipeline that outranks the repository's own."""
    max_open_prs: Count | None = None
    """In place of the default."""
    env_file: Text | None = None
    """Variables for its tasks."""
    env: Variables = Field(default_factory=dict, repr=False)
    """The same, outranking the file."""


class Source(Table):
    """`[[sources]]`. With none, `[defaults]` describes one, which is called `default`."""

    name: Name
    """For rules and for logs."""
    tracker: Text | None = None
    """In place of the default."""
    task_query: Text | None = None
    """In place of the default."""
    poll_interval: Seconds | None = None
    """In place of the default."""
    repo: str | None = None
    """Takes all of its tickets, whatever the rules say."""
    env_file: Text | None = None
    """Variables for its tracker."""
    env: Variables = Field(default_factory=dict, repr=False)
    """The same, outranking the file."""


class Rule(Table):
    """`[[routing.rules]]`. All its criteria must hold. A list matches any, and case is ignored."""

    repo: str
    """Where matching tickets go."""
    project: AnyOf | None = None
    """A Jira project's key, or an issue's `owner/name`."""
    labels: AnyOf | None = None
    """The ticket's labels."""
    components: AnyOf | None = None
    """The ticket's components."""
    source: AnyOf | None = None
    """The source that found it."""


class Routing(Table):
    """`[routing]`."""

    rules: tuple[Rule, ...] = ()
    """One repository needs none."""


class Schedule(Table):
    """`[[schedules]]`."""

    id: Name
    """The task's key."""
    cron: Annotated[str, AfterValidator(_a_cron)]
    """Minute, hour, day, month and weekday. A sixth field, put first, is the second."""
    timezone: Annotated[str, AfterValidator(_a_zone)] = "UTC"
    """In which `cron` is read."""
    repo: str | None = None
    """Needed if there are several."""
    prompt: Text
    """The task. Its first line is the title."""


class FleetPolicy(Table):
    """`[policy]`. No repository can override it."""

    mode: Literal["off", "warn", "block"] = "block"
    """Whether a breach stops the run, or is a warning for the reviewer."""
    require_steps: tuple[Annotated[dict[str, Any], BeforeValidator(_a_step)], ...] = ()
    """Steps that every pipeline must have: names, or tables with options that must match."""
    untrusted_authors: Literal["refuse", "allow"] = "refuse"
    """For tickets that someone without write access wrote or edited."""


class Workspace(Table):
    """The whole file."""

    limits: Limits = Field(default_factory=Limits, alias="workspace")
    defaults: Defaults = Field(default_factory=Defaults)
    repos: tuple[Repo, ...] = ()
    sources: tuple[Source, ...] = ()
    routing: Routing = Field(default_factory=Routing)
    schedules: tuple[Schedule, ...] = ()
    policy: FleetPolicy = Field(default_factory=FleetPolicy)

    _file: Path = PrivateAttr()

    @classmethod
    def read(cls, file: Path) -> Self:
        """Read and check a file."""
        if not file.exists():
            raise ConfigError(f"There is no {file}.", "Write one with: devbot workspace init")
        return cls.parse(read_text(file), file)

    @classmethod
    def parse(cls, text: str, file: Path) -> Self:
        """Check a file's text, and give each source and schedule its defaults."""
        if _DEEP_KEY.search(text):
            raise too_deep(file)
        try:
            given = tomllib.loads(text)
        except tomllib.TOMLDecodeError as error:
            line = re.search(r"at line (\d+)", str(error))
            raise ConfigError(
                f"{file}: not valid TOML: {error}.",
                (line and lookalike_on(text, int(line[1])))
                or "Correct it. TOML takes straight quotes round all text.",
            ) from None
        except ValueError:
            raise too_long(file) from None
        except RecursionError:
            raise too_deep(file) from None
        check_content(given, file)

        for name in ("repos", "sources", "schedules"):
            if isinstance(given.get(name), dict):
                raise ConfigError(f"{file}: {name}: this is a list.", f"Head each with [[{name}]].")

        workspace = validated(cls, given, str(file))
        workspace._file = file
        workspace = workspace._with_defaults()
        workspace._check()
        return workspace

    @property
    def file(self) -> Path:
        """Where it was read from."""
        return self._file

    def locate(self, path: str | None) -> Path | None:
        """Return where a path in the file leads."""
        return (self.file.parent / os.path.expanduser(path)).resolve() if path else None  # noqa: PTH111

    def repo(self, name: str | None) -> Repo:
        """Return a repository by its name, in any letter case."""
        for repo in self.repos:
            if name and repo.name.casefold() == name.casefold():
                return repo
        names = [repo.name for repo in self.repos]
        fix = nearest(name or "", names) if names else "Add it with: devbot workspace add"
        raise ConfigError(f"{self.file} has no repository called '{name}'.", fix)

    def source(self, name: str | None) -> Source | None:
        """Return a source by its name."""
        return next((source for source in self.sources if source.name == name), None)

    def max_open_prs(self, repo: Repo) -> int:
        """Return a repository's cap."""
        return self.defaults.max_open_prs if repo.max_open_prs is None else repo.max_open_prs

    def _with_defaults(self) -> Self:
        inherited = self.defaults.model_dump(include={"tracker", "task_query", "poll_interval"})
        implied = [Source(name=DEFAULT_SOURCE)] if self.defaults.task_query else []
        sources = [
            source.model_copy(update=inherited | source.model_dump(exclude_none=True))
            for source in self.sources or implied
        ]
        only = self.repos[0].name if len(self.repos) == 1 else None
        schedules = [each.model_copy(update={"repo": each.repo or only}) for each in self.schedules]
        return self.model_copy(update={"sources": tuple(sources), "schedules": tuple(schedules)})

    def _check(self) -> None:
        sources = [source.name.casefold() for source in self.sources]
        self._check_unique("repositories", (repo.name for repo in self.repos))
        self._check_unique("sources", sources)
        self._check_unique("schedules", (schedule.id for schedule in self.schedules))

        for source in self.sources:
            if not source.task_query:
                raise ConfigError(
                    f"{self.file}: the source '{source.name}' has no task_query.",
                    "Give it one, or put one in [defaults].",
                )
        for schedule in self.schedules:
            if not schedule.repo:
                raise ConfigError(
                    f"{self.file}: the schedule '{schedule.id}' has no repo.", "Name one."
                )
        for name in (name for rule in self.routing.rules for name in rule.source or ()):
            if name.casefold() not in sources:
                raise ConfigError(
                    f"{self.file}: a rule names the source '{name}'.", nearest(name, sources)
                )
        users: list[Source | Rule | Schedule] = [*self.sources, *self.routing.rules]
        for each in [*users, *self.schedules]:
            if each.repo is not None:
                self.repo(each.repo)

    def _check_unique(self, what: str, names: Iterable[str]) -> None:
        for name, count in Counter(name.casefold() for name in names).items():
            if count > 1:
                raise ConfigError(
                    f"{self.file}: {count} {what} are called '{name}'.", "Give each its own name."
                )
