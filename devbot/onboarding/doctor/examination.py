"""The order of the checks, and what each needs from those before it."""

import re
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

from devbot.config.environment import ENV_FILE, Home, layered
from devbot.config.scrubbing import Scrubber
from devbot.core.errors import ConfigError
from devbot.core.secrets import Secrets
from devbot.delivery.workplace import Workplace
from devbot.git.repository import Repository
from devbot.onboarding.doctor import files, git, sandbox
from devbot.onboarding.doctor.finding import Finding, guarded, passed, unchecked
from devbot.onboarding.doctor.services import SUBJECTS, Services
from devbot.onboarding.rehearsal import Rehearsal, rehearse

# git repeats a remote's address in its errors, with any token that stands for the user.
_LOGIN_IN_URL = re.compile(r"(https?://)[^/\s]+@")
_HABITS = ("lfs", "signing", "hooks")


class Examination:
    """One pass over a checkout. A check that needs a failed one is reported as not checked."""

    def __init__(self, cwd: Path, process: Mapping[str, str], env_file: Path | None) -> None:
        self._cwd, self._process, self._env_file = cwd, process, env_file
        self._secrets = Secrets()
        self._repository: Repository | None = None
        self._rehearsal: Rehearsal | None = None

    def findings(self) -> Iterator[Finding]:
        """Yield each finding as it is made, with no credential in it."""
        with ExitStack() as frozen:
            for finding in self._checks(frozen):
                detail, fix = self._clean(finding.detail), finding.fix and self._clean(finding.fix)
                yield finding.model_copy(update={"detail": detail, "fix": fix})

    def _checks(self, frozen: ExitStack) -> Iterator[Finding]:
        [version] = guarded("git", git.version(self._cwd, self._process))
        yield version
        if version.result == "passed":
            yield from guarded("repository", self._find_repository())
        else:
            yield unchecked("repository", "git must work first.")

        place, has_env_files = self._workplace()
        yield from self._env_files(place)
        yield from guarded("pipeline", self._pipeline(place, frozen))
        yield from self._habits(place.repository)
        yield from self._services(place, has_env_files)
        yield from guarded("store", files.store(place.home))
        yield from guarded("sandbox", sandbox.confinement(place))

    def _find_repository(self) -> Iterator[Finding]:
        try:
            self._repository = Repository.find(self._cwd, self._process)
        except ConfigError as error:
            raise ConfigError(error.cause, "Go to the repository, or make one: git init") from None
        yield from git.checkout(self._repository)

    def _workplace(self) -> tuple[Workplace, bool]:
        """Return the place, and whether its env files could be read."""
        cwd, found, process = self._cwd, self._repository, self._process
        root = found.root if found else cwd
        try:
            env, is_whole = layered(process, cwd=cwd, root=root, env_file=self._env_file), True
        except ConfigError:
            env, is_whole = {**process, "DEVBOT_HOME": str(Home.of(process, cwd).path)}, False
        for value in Scrubber(env, (), ()).secret_values():
            self._secrets.add(value)
        own = (root / ENV_FILE, *([cwd / self._env_file] if self._env_file else []))
        repository = found and found.with_env(env)
        return Workplace(cwd, root, env, repository, self._secrets, own_files=own), is_whole

    def _env_files(self, place: Workplace) -> Iterator[Finding]:
        named = [(self._cwd / self._env_file).resolve()] if self._env_file else []
        usual = [
            path for path in (place.root / ENV_FILE, place.home.path / ".env") if path.exists()
        ]
        for path in dict.fromkeys(named + usual):
            yield from guarded("env file", files.env_file(path, place.repository))
        if not named and not usual:
            yield unchecked("env file", f"There is none. devbot init writes {ENV_FILE}.")

    def _pipeline(self, place: Workplace, frozen: ExitStack) -> Iterator[Finding]:
        self._rehearsal = frozen.enter_context(rehearse(place))
        self._rehearsal.refuse_doubts()
        yield passed("pipeline", self._rehearsal.summary)
        if plugins := self._rehearsal.configuration.pipeline.plugins:
            yield passed("plugins", ", ".join(plugins))

    def _habits(self, repository: Repository | None) -> Iterator[Finding]:
        if not repository:
            yield from (unchecked(each, "It needs a repository.") for each in _HABITS)
            return
        has_setup = bool(self._rehearsal and self._rehearsal.configuration.settings.setup)
        yield from guarded("lfs", git.lfs(repository))
        yield from guarded("signing", git.signing(repository))
        yield from guarded("hooks", git.hooks(repository, has_setup))

    def _services(self, place: Workplace, has_env_files: bool) -> Iterator[Finding]:
        registry = None
        with suppress(ConfigError):  # The pipeline's check has reported it.
            registry = self._rehearsal.registry if self._rehearsal else place.installed
        if registry and has_env_files:
            yield from Services(place, registry, self._rehearsal).check()
        else:
            first = "env files must be readable" if registry else "installed plugins must load"
            yield from (unchecked(name, f"The {first} first.") for name in SUBJECTS)

    def _clean(self, text: str) -> str:
        return _LOGIN_IN_URL.sub(r"\1", self._secrets.redact(text))
