"""A task's ticket and its past runs, as they are now."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Self

from devbot.config.settings import Settings
from devbot.config.workspace import FleetPolicy
from devbot.core.adapters import TrackerSpec
from devbot.core.errors import ConfigError
from devbot.core.events import Decided, PolicyDecided
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.core.tracker import Task, Tracker, Vetting
from devbot.delivery.admission import checks_authors, rule_on_authors, screened
from devbot.delivery.answers import decisions_in
from devbot.delivery.changes import has_changed, without_own_comments
from devbot.delivery.decision import Decision, decide
from devbot.delivery.holding import fenced
from devbot.delivery.material import check_size
from devbot.delivery.workplace import Workplace, short_hash
from devbot.services.retry import patiently
from devbot.steps.description import is_devbots
from devbot.trackers import pull_request


@dataclass(frozen=True)
class TaskName:
    """Which task a reference means, known with no request."""

    reference: str
    tracker: TrackerSpec
    ticket_id: str
    task_id: str

    @classmethod
    def of(cls, reference: str, place: Workplace) -> Self:
        """Choose the tracker, and have it name the ticket."""
        spec = place.tracker_for(reference)
        return cls._named(reference, spec, place.tracker(spec, reference), place)

    @classmethod
    def of_pull_request(cls, url: str, place: Workplace) -> Self:
        """Let a pull request stand for its own ticket, if devbot opened it."""
        forge, number = place.followable(url)
        found = patiently(partial(forge.pull_request, number))
        if not is_devbots(found.body):
            raise ConfigError(
                f"devbot did not open {found.url}, or its mark is gone from the description.",
                "devbot follows up only its own pull requests.",
            )
        tracker = pull_request.PullRequestTracker(found)
        spec = TrackerSpec(pull_request.TICKETLESS, lambda context: tracker)
        return cls._named(found.url, spec, tracker, place)

    @classmethod
    def _named(cls, reference: str, spec: TrackerSpec, tracker: Tracker, place: Workplace) -> Self:
        ticket_id = short_hash(tracker.identify(reference))
        return cls(reference, spec, ticket_id, short_hash(f"{ticket_id} {place.id}"))


@dataclass(frozen=True)
class Reading:
    """A ticket as it is now, once devbot's own words and untrusted ones are taken out."""

    task: Task
    rulings: Sequence[PolicyDecided] = ()
    decision: Decided | None = None
    """A trusted person's word on what the latest run wants approved."""

    @classmethod
    def of(
        cls, tracker: Tracker, reference: str, runs: Sequence[History], policy: FleetPolicy
    ) -> Self:
        """Fetch the ticket, and ask who wrote it only if that matters."""
        whole = patiently(partial(tracker.fetch, reference))
        task = without_own_comments(whole, runs)
        spoken = decisions_in(runs[-1], whole.comments) if runs else []
        must_vet = spoken or checks_authors(policy)
        vetting = patiently(partial(tracker.vet, whole)) if must_vet else Vetting()

        outsiders = vetting.untrusted_comments | vetting.vouched_comments
        decision = next((each for each in spoken[::-1] if each.comment_id not in outsiders), None)
        if decision:
            others = tuple(each for each in task.comments if each.id != decision.comment_id)
            task = task.model_copy(update={"comments": others})
        rulings = rule_on_authors(task, vetting, policy)
        task = screened(task, vetting, policy) if checks_authors(policy) else task
        return cls(task, rulings, decision)


@dataclass(frozen=True)
class Case:
    """The snapshot from which devbot decides what to do with a task."""

    name: TaskName
    tracker: Tracker
    reading: Reading
    runs: Sequence[History]
    changed: bool

    @classmethod
    def fetch(
        cls, name: TaskName, place: Workplace, settings: Settings, runs: Sequence[History]
    ) -> Self:
        """Read the ticket, and compare it with what the latest run saw."""
        tracker = fenced(
            place.tracker(name.tracker, name.reference, settings.status_names), place.confirm
        )
        reading = Reading.of(tracker, name.reference, runs, place.policy)
        check_size(task := reading.task)
        todo = settings.statuses_of(task.project).todo
        return cls(name, tracker, reading, runs, bool(runs) and has_changed(task, runs[-1], todo))

    @property
    def task(self) -> Task:
        """The ticket, as an agent would get it."""
        return self.reading.task

    @property
    def latest(self) -> History | None:
        """The task's latest run."""
        return self.runs[-1] if self.runs else None

    def decide(self, options: RunOptions) -> Decision:
        """Say what running the task means now."""
        decided = self.reading.decision is not None
        return decide(self.latest, options, changed=self.changed, decided=decided)
