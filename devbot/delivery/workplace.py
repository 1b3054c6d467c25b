"""Where devbot was started: the checkout, the environment, and the services that they imply."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Self, TypeVar, cast

from devbot import agents, forges, steps, trackers
from devbot.config.configuration import Configuration, Sources
from devbot.config.environment import ENV_FILE, Home, layered
from devbot.config.scrubbing import Scrubber
from devbot.config.settings import PipelineSettings
from devbot.config.workspace import FleetPolicy
from devbot.core.adapters import AdapterContext, ForgeSpec, TrackerSpec
from devbot.core.errors import ConfigError, CredentialError, nearest
from devbot.core.events import Assignment
from devbot.core.following import FollowableForge
from devbot.core.forge import Forge, GitLogin
from devbot.core.remote import Remote
from devbot.core.secrets import Secrets
from devbot.core.tracker import Tracker
from devbot.git.repository import Repository
from devbot.git.upstream import Heads, Upstream, remote_of
from devbot.pipeline.registry import Registry
from devbot.services.retry import patiently

_BUILT_IN = (steps, trackers, forges, agents)

T = TypeVar("T")


@cache
def _installed_registry() -> Registry:
    return Registry(_BUILT_IN)


def _always() -> None:
    pass


@dataclass(frozen=True)
class Workplace:
    """All that is known before a task is."""

    cwd: Path
    root: Path
    """The checkout's top, or with `--no-git` the current folder."""
    env: Mapping[str, str] = field(repr=False)
    repository: Repository | None
    secrets: Secrets = field(default_factory=Secrets)
    confirm: Callable[[], None] = _always
    """Raises if this process has lost its task, and so may write nowhere."""
    base_files: Path | None = None
    """A copy of the base's files, to read the configuration from in place of the checkout."""
    own_files: tuple[Path, ...] = ()
    """The env files outside devbot's home, and the workspace file."""
    other_envs: tuple[Mapping[str, str], ...] = field(default=(), repr=False)
    """The worker's variables, and those that the workspace sets for any repository or source."""

    @classmethod
    def open(
        cls,
        cwd: Path,
        process: Mapping[str, str],
        *,
        env_file: Path | None = None,
        enable_git: bool = True,
        root: Path | None = None,
    ) -> Self:
        """Find the checkout that holds `root`, or else `cwd`, and read the env files."""
        root = root or cwd
        if not root.is_dir():
            raise ConfigError(f"The folder {root} is gone.", "Run the task in another checkout.")
        found = Repository.find(root, process) if enable_git else None
        root = found.root if found else root
        env = layered(process, cwd=cwd, root=root, env_file=env_file)
        own_files = (root / ENV_FILE, *([cwd / env_file] if env_file else []))
        return cls(cwd, root, env, found.with_env(env) if found else None, own_files=own_files)

    @classmethod
    def nearest(cls, cwd: Path, process: Mapping[str, str], env_file: Path | None = None) -> Self:
        """Open the checkout that holds `cwd`, or the folder itself if it is in none."""
        try:
            Repository.find(cwd, process)
        except ConfigError:
            return cls.open(cwd, process, env_file=env_file, enable_git=False)
        return cls.open(cwd, process, env_file=env_file)

    @property
    def assignment(self) -> Assignment | None:
        """Where in a workspace this is."""
        return None

    @property
    def policy(self) -> FleetPolicy:
        """The fleet's rules. A person who names a ticket in their own checkout is under none."""
        return FleetPolicy(mode="off")

    @property
    def label(self) -> str:
        """Names the repository in the store, and for people."""
        return str(self.root)

    @cached_property
    def home(self) -> Home:
        """Where devbot's state is."""
        return Home.of(self.env, self.cwd)

    @cached_property
    def remote(self) -> tuple[str, Remote] | None:
        """The remote's name and address."""
        return remote_of(self.repository) if self.repository else None

    @cached_property
    def installed(self) -> Registry:
        """The plugins that need no configuration."""
        return self.registry(None)

    def registry(self, configuration: Configuration | None) -> Registry:
        """Load the plugins, and learn the credentials that they declare."""
        plugins = configuration.pipeline if configuration else PipelineSettings()
        has_own = plugins.plugins or plugins.plugin_paths
        registry = Registry(_BUILT_IN, configuration) if has_own else _installed_registry()
        for value in self.scrubber(registry).secret_values():
            self.secrets.add(value)
        return registry

    def configuration(self) -> Configuration:
        """Read the checkout's configuration as it is now."""
        if self.base_files:
            return Configuration.read(Sources(root=self.base_files, repo=self.root.name))
        return Configuration.read(Sources(root=self.root))

    def scrubber(self, registry: Registry) -> Scrubber:
        """Return what keeps credentials from agent-written code."""
        services = (registry.trackers, registry.forges, registry.uploaders)
        own = {name for specs in services for spec in specs.values() for name in spec.credentials}
        providers = {name for spec in registry.agents.values() for name in spec.credentials}
        return Scrubber(self.env, own | {"DEVBOT_DATABASE_URL"}, providers)

    def context(
        self, reference: str | None = None, statuses: tuple[str, ...] = ()
    ) -> AdapterContext:
        """Return what adapters are built from."""
        remote = self.remote[1] if self.remote else None
        home = self.home.path
        return AdapterContext(self.env, home, self.cwd, self.secrets, remote, reference, statuses)

    def tracker_for(self, reference: str | None) -> TrackerSpec:
        """Choose a task's tracker, or without a task the one that the environment points at."""
        try:
            return self.tracker_among(self.installed, self.context(reference))
        except ConfigError:
            # Only then are the checkout's plugins imported: a resumed run needs none of them live.
            return self.tracker_among(self.registry(self.configuration()), self.context(reference))

    def tracker(
        self, spec: TrackerSpec, reference: str | None = None, statuses: tuple[str, ...] = ()
    ) -> Tracker:
        """Build a tracker."""
        return spec.create(self.context(reference, statuses))

    def forge_in(self, registry: Registry) -> ForgeSpec:
        """Choose the forge that serves the remote."""
        remote = self.require_remote()
        if name := self.env.get("DEVBOT_FORGE"):
            if name not in registry.forges:
                raise ConfigError(f"DEVBOT_FORGE is '{name}'.", nearest(name, registry.forges))
            return registry.forges[name]
        for spec in registry.forges.values():
            if spec.recognises(remote, self.context()):
                return spec
        raise ConfigError(
            f"devbot does not know which forge serves {remote.host}.",
            f"Set DEVBOT_FORGE to one of: {', '.join(sorted(registry.forges))}.",
        )

    def followable(self, url: str) -> tuple[FollowableForge, int]:
        """Build the forge, and read the number from one of its pull requests' addresses."""
        try:
            spec = self.forge_in(self.installed)
        except ConfigError:
            spec = self.forge_in(self.registry(self.configuration()))
        if not hasattr(forge := spec.create(self.context()), "pulses"):
            raise ConfigError(
                f"The forge '{spec.name}' cannot follow pull requests.",
                "Its plugin needs the methods of FollowableForge.",
            )
        followable = cast(FollowableForge, forge)
        if (number := followable.number_in(url)) is None:
            raise ConfigError(
                f"'{url}' is not a pull request of {self.require_remote().url}.",
                "Give its whole address, in a checkout of its repository or with --repo NAME.",
            )
        return followable, number

    def require_remote(self) -> Remote:
        """Return the remote, which the caller cannot do without."""
        if not self.remote:
            raise ConfigError(
                "This repository has no remote, so nothing can be pushed.",
                "Add one (git remote add origin URL), or leave out --create-pr and --push.",
            )
        return self.remote[1]

    def upstream(self, forge: Forge | None) -> Upstream | None:
        """Return the remote, logged in through the forge where that has a login."""

        def login() -> GitLogin | None:
            try:
                return patiently(forge.git_login) if forge else None
            except CredentialError:
                return None  # git may have credentials of its own, and says so if it has none.

        if not self.repository or not self.remote:
            return None
        lock = self.home.lock(f"fetch-{self.id}")
        return Upstream(self.repository, *self.remote, lock, login, self.confirm)

    def heads(self, upstream: Upstream | None) -> Heads:
        """List the remote's branches, or the checkout's where there is no remote."""
        if upstream:
            return upstream.heads()
        assert self.repository
        return Heads(self.repository.branches(), self.repository.current_branch())

    def mending(self, action: Callable[[], T]) -> T:
        """Do something that needs the repository. A person's own is not devbot's to mend."""
        return action()

    @property
    def id(self) -> str:
        """Stands for the repository, whichever of the user's worktrees this is."""
        return short_hash(str(self.repository.git_dir if self.repository else self.root))

    def afresh(self) -> Self:
        """Return the same place with nothing loaded, fit to hand to another process."""
        return replace(self)

    def with_base(self, branch: str) -> Self:
        """Return the place for work on another base. A checkout serves for any."""
        return self

    def with_tracker(self, name: str) -> Self:
        """Return the same place, with the tracker chosen."""
        return replace(self, env={**self.env, "DEVBOT_TRACKER": name})

    def tracker_among(self, registry: Registry, context: AdapterContext) -> TrackerSpec:
        """Choose among a registry's trackers."""
        specs, reference = registry.trackers, context.reference
        if name := self.env.get("DEVBOT_TRACKER"):
            if name not in specs:
                raise ConfigError(f"DEVBOT_TRACKER is '{name}'.", nearest(name, specs))
            return specs[name]

        configured = [spec for spec in specs.values() if spec.configured(context)]
        if reference is None and configured:
            # One that has variables of its own goes before one that only the remote implies.
            unplaced = replace(context, remote=None)
            return next((spec for spec in configured if spec.configured(unplaced)), configured[0])
        # `42` fits more than one tracker, so one that is set up goes first.
        ordered = {spec.name: spec for spec in [*configured, *specs.values()]}.values()
        fitting = [it for it in ordered if reference and it.recognises(reference, context)]
        lacks = {spec.name: spec.needs.unmet(context.env) for spec in fitting}
        if len(fitting) > 1 and all(lacks.values()) and fitting[0] not in configured:
            ways = (f"{' and '.join(names)} for {name}" for name, names in lacks.items())
            raise ConfigError(
                f"No tracker is set up for '{reference}'.",
                f"Set {', or '.join(ways)}, in the environment or in .devbot/.env.",
            )
        if fitting:
            return fitting[0]

        fix = f"set DEVBOT_TRACKER to one of: {', '.join(sorted(specs))}."
        if reference is None:
            raise ConfigError("No tracker is configured.", f"Set its variables, and {fix}")
        raise ConfigError(
            f"devbot cannot tell which tracker '{reference}' is in.",
            f"Give a key such as PROJ-123, an issue number, a URL or a .md file, or {fix}",
        )


@contextmanager
def in_authors_terms(configuration: Configuration) -> Iterator[None]:
    """Make errors name the files that a person can edit, not their frozen copies."""
    try:
        yield
    except ConfigError as error:
        raise configuration.sources.blame(error, configuration.mirror) from None


def short_hash(text: str) -> str:
    """Stand for `text` in a file name or a marker."""
    return sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]
