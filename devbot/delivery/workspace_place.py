"""A workspace's repository as a workplace: a bare clone, configured by its base commit."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Self, TypeVar

from devbot.config.configuration import Configuration, Sources
from devbot.config.settings import SETTINGS_FILE, Settings
from devbot.config.workspace import FleetPolicy
from devbot.core.adapters import AdapterContext, TrackerSpec
from devbot.core.errors import ConfigError, GitError
from devbot.core.events import Assignment
from devbot.core.forge import Forge
from devbot.core.remote import Remote
from devbot.core.tracker import Tracker
from devbot.delivery.workplace import Workplace, short_hash
from devbot.git.clone import Clone
from devbot.git.upstream import Heads, Upstream

T = TypeVar("T")


@dataclass(frozen=True)
class SourceTracker:
    """A source's tracker, with the environment that only it gets."""

    spec: TrackerSpec
    context: AdapterContext

    def tracker(self, reference: str | None = None, statuses: tuple[str, ...] = ()) -> Tracker:
        """Build the tracker."""
        return self.spec.create(replace(self.context, reference=reference, statuses=statuses))


@dataclass(frozen=True, kw_only=True)
class WorkspacePlace(Workplace):
    """Where a worker's task, or one of `devbot run --repo`, is worked on."""

    clone: Clone
    given: Assignment
    rules: FleetPolicy
    source: SourceTracker | None
    base: str | None
    """The branch to take in place of the remote's default one."""
    repository_file: Path | None
    defaults_file: Path | None

    @property
    def assignment(self) -> Assignment:
        """Where in the workspace this is."""
        return self.given

    @property
    def policy(self) -> FleetPolicy:
        """The workspace's `[policy]`."""
        return self.rules

    @property
    def id(self) -> str:
        """Stands for the repository on every host."""
        return short_hash(f"workspace {self.given.repo.casefold()}")

    @property
    def label(self) -> str:
        """The remote."""
        return self.require_remote().url

    @cached_property
    def remote(self) -> tuple[str, Remote]:
        """The remote's name and address."""
        return "origin", Remote.parse(self.clone.url)

    def tracker_for(self, reference: str | None) -> TrackerSpec:
        """Return the source's tracker."""
        return self.source.spec if self.source else super().tracker_for(reference)

    def tracker(
        self, spec: TrackerSpec, reference: str | None = None, statuses: tuple[str, ...] = ()
    ) -> Tracker:
        """Build a tracker, in its source's environment and never the repository's."""
        if self.source and spec.name == self.source.spec.name:
            return self.source.tracker(reference, statuses)
        return super().tracker(spec, reference, statuses)

    def upstream(self, forge: Forge | None) -> Upstream:
        """Return the remote. Its tags are fetched too, since builds take versions from them."""
        upstream = super().upstream(forge)
        assert upstream
        return replace(upstream, with_tags=True)

    def heads(self, upstream: Upstream | None) -> Heads:
        """Return the branches as they were when the configuration was read."""
        return self._heads

    def configuration(self) -> Configuration:
        """Read the configuration of the base commit, with the workspace's pipeline files."""
        sources = Sources(
            root=self._exported,
            repo=self.given.repo,
            repository_file=self.repository_file,
            defaults_file=self.defaults_file,
        )
        return Configuration.read(sources)

    def mending(self, action: Callable[[], T]) -> T:
        """Do something that needs the clone, and again if that had to be made anew."""
        self._made  # noqa: B018
        try:
            return action()
        except GitError:
            if not self.clone.mend():
                raise
        self._fetch_base()
        return action()

    def with_base(self, branch: str) -> Self:
        """Return the same place, configured by another branch."""
        return replace(self, base=branch)

    def base_commit(self) -> str:
        """Ask the remote where the base is."""
        return self._heads.commits[self._base_branch]

    def forge(self) -> Forge:
        """Build the forge, from the installed plugins alone."""
        return self.forge_in(self.installed).create(self.context())

    @cached_property
    def _made(self) -> None:
        self.home.create()
        self.clone.make()

    @cached_property
    def _exported(self) -> Path:
        return self.mending(self._export_base)

    @cached_property
    def _upstream(self) -> Upstream:
        with suppress(ConfigError):
            return self.upstream(self.forge())
        return self.upstream(None)

    @cached_property
    def _heads(self) -> Heads:
        self._made  # noqa: B018
        heads = self._upstream.heads()
        return replace(heads, default=self.base or heads.default)

    @property
    def _base_branch(self) -> str:
        return self._heads.base(None, self.label)

    def _fetch_base(self) -> str:
        return self._upstream.fetch(self._base_branch, expected=self.base_commit())

    def _export_base(self) -> Path:
        commit = self._fetch_base()
        return configuring_files(partial(self.clone.export, commit))


def configuring_files(export: Callable[[str | None], Path]) -> Path:
    """Export only a commit's settings folder, unless the settings name files elsewhere."""
    part = export(str(SETTINGS_FILE.parent))
    with suppress(ConfigError):
        if not Settings.read(part / SETTINGS_FILE).names_files:
            return part
    return export(None)
