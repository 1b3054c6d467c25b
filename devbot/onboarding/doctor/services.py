"""Checks of the agent and the services. Each only reads."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from devbot.agents.calling import ChosenAgent
from devbot.config.settings import SETTINGS_FILE
from devbot.core.adapters import TrackerSpec
from devbot.core.errors import ConfigError, nearest
from devbot.core.forge import Forge
from devbot.core.options import RunOptions
from devbot.core.text import listed
from devbot.core.tracker import Tracker, same_status
from devbot.delivery.workplace import Workplace
from devbot.onboarding.doctor import git
from devbot.onboarding.doctor.finding import Finding, failed, guarded, passed, unchecked, warning
from devbot.onboarding.rehearsal import Rehearsal
from devbot.pipeline.definition import BRANCH_UPLOADER
from devbot.pipeline.registry import Registry
from devbot.pipeline.roster import Roster
from devbot.process.sandbox.places import Places

SUBJECTS = ("agent", "forge", "remote", "tracker", "statuses", "uploader")
_NEEDS_PIPELINE = "The settings must be valid first."


@dataclass
class Services:
    """What the environment points at."""

    place: Workplace
    registry: Registry
    rehearsal: Rehearsal | None
    """None where the pipeline is broken."""
    _forge: Forge | None = None

    def check(self) -> Iterator[Finding]:
        """Report on each of `SUBJECTS`."""
        yield from guarded("agent", self._agent())
        yield from guarded("forge", self._find_forge())
        yield from guarded("remote", self._remote())
        yield from guarded("tracker", self._trackers())
        yield from guarded("uploader", self._uploader())

    def _agent(self) -> Iterator[Finding]:
        scrubber = self.place.scrubber(self.registry)
        scrubber.for_commands()  # It refuses a DEVBOT_PASS_ENV that would hand over a credential.
        roster = Roster(self.registry.agents, self.place.context(), RunOptions(), scrubber)
        asked = self.rehearsal.pipeline.agents if self.rehearsal else ()
        agents = [*roster.agents, *(agent for each in asked for agent in roster.for_step(*each))]
        labels = ", ".join(dict.fromkeys(agent.label for agent in agents))
        yield passed("agent", f"{labels}: the program is there. Its login was not tried.")
        for agent in {agent.name: agent for agent in agents}.values():
            yield from self._login(agent)

    def _login(self, agent: ChosenAgent) -> Iterator[Finding]:
        """This fails nothing: it may have a way in that is not seen, such as a keychain."""
        spec, path = self.registry.agents[agent.name], Places(self.place.env, self.place.cwd).path
        has_file = any(path(each).exists() for each in agent.state.login)
        if spec.credentials and not any(agent.keys.values()) and not has_file:
            yield unchecked(
                "login",
                f"No key or sign-in file was found for {agent.name}.",
                f"Sign in with its program, or set one of: {listed(spec.credentials, most=4)}.",
            )

    def _find_forge(self) -> Iterator[Finding]:
        if not self.place.remote:
            yield unchecked("forge", "There is no remote.")
            return
        try:
            spec = self.place.forge_in(self.registry)
        except ConfigError as error:
            if self.place.env.get("DEVBOT_FORGE"):
                raise
            yield unchecked("forge", f"{error.cause} --create-pr needs one.", error.fix)
            return
        forge = spec.create(self.place.context())
        yield passed("forge", f"{spec.name}: {forge.check()}")
        self._forge = forge

    def _remote(self) -> Iterator[Finding]:
        if upstream := self.place.upstream(self._forge):
            yield from git.remote(upstream)
        else:
            fix = "To push and open pull requests, add one: git remote add origin URL"
            yield unchecked("remote", "There is none.", fix if self.place.repository else None)

    def _trackers(self) -> Iterator[Finding]:
        specs, context = self.registry.trackers, self.place.context()
        if name := self.place.env.get("DEVBOT_TRACKER"):
            if name not in specs:
                raise ConfigError(f"DEVBOT_TRACKER is '{name}'.", nearest(name, specs))
            chosen = [specs[name]]
        else:
            chosen = [spec for spec in specs.values() if spec.configured(context)]

        for spec in chosen:
            yield from self._tracker(spec)
        for spec in () if name else specs.values():
            unmet = spec.needs.unmet(self.place.env)
            if spec not in chosen and 0 < len(unmet) < len(spec.needs.required):
                fix = f"Set {' and '.join(unmet)} in .devbot/.env."
                yield warning("tracker", f"{spec.name} is only partly set up.", fix)
        if not chosen:
            yield unchecked(
                "tracker",
                "None is configured. A ticket in a Markdown file needs none.",
                f"Set the variables of one in .devbot/.env: {_variables(specs.values())}.",
            )
            yield unchecked("statuses", "There is no tracker to ask.")

    def _tracker(self, spec: TrackerSpec) -> Iterator[Finding]:
        wanted = self.rehearsal.configuration.settings.status_names if self.rehearsal else ()
        working: list[Tracker] = []

        def sign_in() -> Iterator[Finding]:
            tracker = spec.create(self.place.context(statuses=wanted))
            yield passed("tracker", f"{spec.name}: {tracker.check()}")
            working.append(tracker)

        yield from guarded("tracker", sign_in())
        if not working:
            yield unchecked("statuses", f"{spec.name} must answer first.")
        elif not wanted:
            yield unchecked("statuses", "All are null." if self.rehearsal else _NEEDS_PIPELINE)
        else:
            yield from guarded("statuses", _statuses(spec.name, working[0], wanted))

    def _uploader(self) -> Iterator[Finding]:
        publish = self.rehearsal and self.rehearsal.configuration.pipeline.artifacts.publish
        if not publish or not publish.uploader:
            why = "None is configured." if self.rehearsal else _NEEDS_PIPELINE
            yield unchecked("uploader", why)
        elif publish.uploader != BRANCH_UPLOADER:
            self.registry.uploaders[publish.uploader].create(self.place.context())
            yield passed("uploader", f"{publish.uploader}: it is set up. No upload was tried.")
        elif self._forge:
            yield passed("uploader", f"{BRANCH_UPLOADER}: the forge answers. No push was tried.")
        else:
            yield unchecked("uploader", f"{BRANCH_UPLOADER} needs a forge that answers.")


def _variables(specs: Iterable[TrackerSpec]) -> str:
    wanted = {spec.name: [*spec.needs.required] or [*spec.needs.optional] for spec in specs}
    return "; ".join(f"{' and '.join(names)} for {name}" for name, names in wanted.items() if names)


def _statuses(name: str, tracker: Tracker, wanted: tuple[str, ...]) -> Iterator[Finding]:
    existing = tracker.statuses()
    if existing is None:
        yield passed("statuses", f"{name} takes any name")
        return

    missing = [each for each in wanted if not any(same_status(each, it) for it in existing)]
    for status in missing:
        yield failed(
            "statuses",
            f"{name} has no status '{status}'.",
            f"{nearest(status, existing)} Name it under statuses in {SETTINGS_FILE}, "
            "or put null there to skip that move.",
        )
    if not missing:
        yield passed("statuses", f"{name} has {', '.join(wanted)}")
