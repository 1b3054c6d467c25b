"""Choosing a sandbox, and telling it which paths are a run's and which are devbot's."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from devbot.config.environment import ENV_FILE, read_env_file
from devbot.config.scrubbing import Scrubber
from devbot.core.errors import ConfigError
from devbot.core.options import RunOptions
from devbot.delivery.workplace import Workplace
from devbot.git import exposure
from devbot.git.private import PrivateGitDir
from devbot.pipeline.registry import Registry
from devbot.process.sandbox.bubblewrap import UNPROTECTED, VARIABLE, Choice
from devbot.process.sandbox.enclosure import Enclosure
from devbot.process.sandbox.grants import Grants
from devbot.process.sandbox.places import Places


@dataclass(frozen=True)
class Confinement:
    """A workplace's sandbox, checked and not yet fitted to a run."""

    choice: Choice
    place: Workplace
    registry: Registry
    _fitted: dict[str, Enclosure] = field(default_factory=dict, repr=False)

    @classmethod
    def choose(cls, place: Workplace, registry: Registry, flag: str | None) -> Self:
        """Probe the host. Raises if the sandbox that is named, or a path given to it, is no use."""
        _refuse_repositorys_say(place)
        confinement = cls(Choice.make(flag, place.env), place, registry)
        if confinement.choice.program:
            confinement.grants()
        return confinement

    def grants(self) -> Grants:
        """Read the paths that the operator has named."""
        return _grants(self.place)

    def enclosure(self, run_id: str, reference: str = "") -> Enclosure | None:
        """Return a run's sandbox, if there is one. Its task's `reference` may be a file."""
        if self.choice.program and run_id not in self._fitted:
            self._fitted[run_id] = self._fit(self.choice.program, run_id, Path(reference))
        return self._fitted.get(run_id)

    def lane_enclosure(self, run_id: str, worktree: Path) -> Enclosure | None:
        """Return the sandbox of another of a run's worktrees, which cannot see the first."""
        program = self.choice.program
        return self._fit(program, run_id, Path(), worktree) if program else None

    def _fit(self, program: str, run_id: str, ticket: Path, lane: Path | None = None) -> Enclosure:
        place, places, output = self.place, self._places, self.place.home.output_dir(run_id)
        read = [output / "inputs", output / "configuration"]
        if place.repository:
            git_dir = PrivateGitDir.beside(lane or place.home.worktree(run_id))
            work, folder = [git_dir.worktree, git_dir.path], git_dir.notes / "sandbox"
            theirs = exposure.of_repository(place.repository)
        else:
            work, folder = [place.root], output / "sandbox"
            theirs = exposure.of_folder(place.root, places)
            # Only what exists can be made read-only, and the next run would load plugins from it.
            with suppress(OSError):
                (place.root / ENV_FILE.parent).mkdir()
            guarded = [place.root / ".git", place.root / ENV_FILE.parent]
            guarded += [ticket] if ticket.is_relative_to(place.root) else []
            # A link here may be an earlier run's, and lead to what should stay hidden.
            read += [each for each in guarded if not each.is_symlink()]

        root = place.repository.root if place.repository else place.root
        settings = exposure.of_settings(root, places, place.secrets)
        return Enclosure(
            program,
            places,
            self.grants(),
            folder,
            caches=place.home.caches(place.id),
            work=work,
            read=[*read, *theirs.read],
            # The user's hooks may be in the checkout.
            kept=[] if place.assignment else [place.root],
            hidden=[*self._own(), *self._logins(), *theirs.hidden, *settings.hidden],
            stand_ins=settings.stand_ins,
        )

    @property
    def _places(self) -> Places:
        return Places(self.place.env, self.place.cwd)

    def _own(self) -> Iterator[Path]:
        place = self.place
        yield from (place.home.path, place.root / ENV_FILE, *place.own_files)
        if place.repository:  # The checkout may be a linked worktree of another.
            yield place.repository.git_dir.parent / ENV_FILE

        scrubber = place.scrubber(self.registry)
        passed = {*self._files_in(scrubber.for_commands())}
        for env in (place.env, *place.other_envs, *map(_variables_in, place.own_files)):
            withheld = Scrubber(env, scrubber.own, scrubber.providers).withheld()
            yield from (file for file in self._files_in(withheld) if file not in passed)

    def _files_in(self, env: Mapping[str, str]) -> Iterator[Path]:
        for value in env.values():
            with suppress(OSError, ValueError):
                if (file := self._places.path(value.strip())).is_file():
                    yield file

    def _logins(self) -> Iterator[Path]:
        """Less those that the operator has given to agents, as `acp` needs: that hides them too."""
        given = self.grants().agent
        return (each for each in self._agents_files() if not any(map(each.is_relative_to, given)))

    def _agents_files(self) -> Iterator[Path]:
        for spec in self.registry.agents.values():
            # The usual place may hold a login too, when a variable names another.
            for state in (spec.state(self.place.env), spec.state({})):
                yield from map(self._places.path, (*state.folders, *state.login))
                yield from filter(Path.is_file, map(self._places.path, state.settings))


def require_sandbox_or_waiver(place: Workplace, options: RunOptions) -> None:
    """Refuse to work unattended with no sandbox, unless the operator has said `none`."""
    choice = Choice.make(options.sandbox, place.env)
    if choice.lack:
        raise ConfigError(
            f"The worker has no sandbox: {choice.lack} {UNPROTECTED}",
            f"{choice.remedy}, or accept that: set {VARIABLE}=none.",
        )
    if choice.program:
        _grants(place)


def _grants(place: Workplace) -> Grants:
    return Grants.of(Places(place.env, place.cwd), [place.home.path, *place.own_files])


def _refuse_repositorys_say(place: Workplace) -> None:
    """An env file that is committed speaks for the repository, and not for the operator."""
    file = place.root / ENV_FILE
    given = _variables_in(file) if file in place.own_files and file.exists() else {}
    # Another home would bring another env file.
    names = [name for name in given if name.startswith((VARIABLE, "DEVBOT_HOME"))]
    if names and exposure.is_tracked(place.root, ENV_FILE, place.env):
        raise ConfigError(
            f"{file} sets {names[0]}, and is committed. A repository has no say in its sandbox.",
            f"Set it in your shell instead, or untrack the file: git rm --cached {ENV_FILE}",
        )


def _variables_in(file: Path) -> dict[str, str]:
    with suppress(ConfigError):
        return read_env_file(file)
    return {}
