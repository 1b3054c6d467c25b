"""A workspace on this host: the environments of its sources and repositories, kept apart."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

from devbot.config.environment import Home, layered, read_env_file
from devbot.config.workspace import Repo, Schedule, Source, Workspace
from devbot.core.adapters import AdapterContext, TrackerSpec
from devbot.core.errors import ConfigError
from devbot.core.events import Assignment, RunStarted
from devbot.core.remote import Remote
from devbot.core.secrets import Secrets
from devbot.delivery.workplace import Workplace
from devbot.delivery.workspace_place import SourceTracker, WorkspacePlace
from devbot.git.clone import Clone
from devbot.trackers.schedule import PREFIX, ScheduleTracker

# Set for the whole worker, these would send every repository's pull requests to one.
_ONE_REPOSITORY = ("GITHUB_REPO", "GITEA_REPO", "GITLAB_REPO")
_THE_WORKERS_OWN = ("DEVBOT_HOME", "DEVBOT_DATABASE_URL")


@dataclass(frozen=True)
class Premises:
    """A workspace, and the environment that lies under all of its own."""

    workspace: Workspace
    env: Mapping[str, str] = field(repr=False)
    env_file: Path | None = None

    @classmethod
    def open(
        cls, file: Path | None, cwd: Path, process: Mapping[str, str], env_file: Path | None = None
    ) -> Self:
        """Read the workspace file, by default the home's. No checkout's env file is read."""
        env = layered(process, cwd=cwd, root=None, env_file=env_file)
        workspace = Workspace.read(cwd / file if file else Home.of(env, cwd).workspace)
        return cls(workspace, env, env_file and cwd / env_file)

    @property
    def home(self) -> Home:
        """Where devbot's state is."""
        return Home.of(self.env, self._folder)

    def place(
        self, repo: str, source: str | None, base: str | None = None, secrets: Secrets | None = None
    ) -> WorkspacePlace:
        """Return where a source's ticket is worked on. Nothing is fetched yet."""
        entry, secrets = self.workspace.repo(repo), secrets or Secrets()
        env = self._over(self._for_any_repository, entry)
        clone = Clone(self.home.clone(entry.name), self._url(entry), env)
        entries: list[Repo | Source] = [*self.workspace.repos, *self.workspace.sources]
        env_files = [self.env_file, *(self.workspace.locate(each.env_file) for each in entries)]
        return WorkspacePlace(
            cwd=self._folder,
            root=clone.folder,
            env=env,
            repository=clone.repository,
            secrets=secrets,
            own_files=(self.workspace.file, *filter(None, env_files)),
            other_envs=(self.env, *(each.env for each in entries)),
            clone=clone,
            given=Assignment(workspace=str(self.workspace.file), repo=entry.name, source=source),
            rules=self.workspace.policy,
            source=self.source_tracker(source, secrets) if source else None,
            base=base or entry.default_branch,
            repository_file=self.workspace.locate(entry.pipeline_file),
            defaults_file=self.workspace.locate(self.workspace.defaults.pipeline_file),
        )

    def source_tracker(self, name: str, secrets: Secrets | None = None) -> SourceTracker:
        """Return the tracker that a source polls, whichever repository does the work."""
        secrets = secrets or Secrets()
        for schedule in self.workspace.schedules:
            if name == f"{PREFIX}{schedule.id}":
                spec = TrackerSpec("schedule", partial(_scheduled, schedule))
                return SourceTracker(
                    spec, AdapterContext({}, self.home.path, self._folder, secrets)
                )
        if not (source := self.workspace.source(name)):
            raise ConfigError(
                f"{self.workspace.file} no longer has the source '{name}'.", "Put it back."
            )

        remote = self._implied_remote(source)
        has_own_issues = source.repo and remote and remote.host
        env = self._over(self._for_any_repository if has_own_issues else self.env, source)
        env |= {"DEVBOT_TRACKER": source.tracker} if source.tracker else {}
        outside = Workplace(self._folder, self._folder, env, None, secrets)
        context = replace(outside.context(), remote=remote)
        return SourceTracker(outside.tracker_among(outside.installed, context), context)

    def source_of(self, started: RunStarted) -> str | None:
        """Return a past run's source, or what stands in for one that has been renamed."""
        assert started.assignment
        source = started.assignment.source
        if source and not source.startswith(PREFIX) and not self.workspace.source(source):
            return self.source_for(started.assignment.repo, started.reference)
        return source

    def source_for(self, repo: str, reference: str | None) -> str | None:
        """Choose the source of a task that a person names, where one could have found it."""
        entry = self.workspace.repo(repo)
        own = [each for each in self.workspace.sources if each.repo]
        own = [each for each in own if self.workspace.repo(each.repo) is entry]
        candidates = [*own, *(each for each in self.workspace.sources if not each.repo)]
        for source in candidates:
            polled = self.source_tracker(source.name)
            if reference is None or polled.spec.recognises(reference, polled.context):
                return source.name
        is_a_file = reference is not None and Path(reference).suffix in (".md", ".markdown")
        return candidates[0].name if candidates and not is_a_file else None

    @property
    def _folder(self) -> Path:
        return self.workspace.file.parent

    @property
    def _for_any_repository(self) -> dict[str, str]:
        return {name: value for name, value in self.env.items() if name not in _ONE_REPOSITORY}

    def _over(self, env: Mapping[str, str], entry: Repo | Source) -> dict[str, str]:
        file = self.workspace.locate(entry.env_file)
        own = (read_env_file(file) if file else {}) | entry.env
        return {**env, **{name: it for name, it in own.items() if name not in _THE_WORKERS_OWN}}

    def _url(self, repo: Repo) -> str:
        remote = Remote.parse(repo.remote)
        return str(self.workspace.locate(remote.path)) if remote.scheme == "file" else repo.remote

    def _implied_remote(self, source: Source) -> Remote | None:
        """A tracker that is also a forge takes its issues from this remote's repository."""
        repos = [self.workspace.repo(source.repo)] if source.repo else self.workspace.repos
        return Remote.parse(self._url(repos[0])) if len(repos) == 1 else None


def _scheduled(schedule: Schedule, context: AdapterContext) -> ScheduleTracker:
    return ScheduleTracker(schedule)
