"""The ways into a run: starting one, resuming one, and retrying one.

Each checks all that it can before it journals anything, so bad configuration leaves no trace.
"""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from secrets import token_hex

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt

from devbot.config.freezing import freeze, thaw
from devbot.core import events
from devbot.core.errors import ConfigError
from devbot.core.follow_up import FollowUp
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.core.tracker import Task, same_status
from devbot.core.work import Snapshot, Workdir
from devbot.delivery.admission import consequences, rule_on_steps
from devbot.delivery.case import Case
from devbot.delivery.changes import fingerprint, news
from devbot.delivery.origin import Survey
from devbot.delivery.report import topic_of_outcome
from devbot.delivery.toolkit import Toolkit
from devbot.delivery.wiring import workdir_of
from devbot.delivery.workplace import Workplace
from devbot.git.worktree import Worktree
from devbot.pipeline.definition import FOLLOW_UP, MERGE_BASE
from devbot.process.tree import end_tagged
from devbot.prompts import Prompts
from devbot.store.journal import Journal, storable
from devbot.store.store import BranchTakenError, Store

_UNREAD_CHANGE = (
    "The ticket was changed after this run began, and the change was not read. "
    "Once the run has ended, running devbot again takes it in."
)


@dataclass(frozen=True)
class Reopening:
    """Opens the journal of a run that exists, with the toolkit that serves it."""

    place: Workplace
    store: Store
    options: RunOptions
    watch: Callable[[events.Event], None]

    def reopen(self, run: History) -> tuple[Journal, Toolkit]:
        """Open it as it is, with the configuration that it began with."""
        run_id = run.started.run_id
        toolkit = self._thawed(self.store.get(run.attempt_started.configuration), run_id)
        return self._journal(run_id, toolkit), toolkit

    def _thawed(self, archive: bytes, run_id: str) -> Toolkit:
        configuration = thaw(archive, self.place.home.output_dir(run_id) / "configuration")
        return Toolkit.assemble(self.place, configuration, self.options)

    def _journal(self, run_id: str, toolkit: Toolkit) -> Journal:
        def listen(event: events.Event, history: History) -> None:
            self.watch(event)
            toolkit.registry.tell(event, history, self.place.env, self.place.secrets)

        return Journal(self.store, run_id, self.place.secrets, listen)


@dataclass(frozen=True)
class Opening(Reopening):
    """Opens a run for work on a task as it is now."""

    case: Case

    def start(self) -> tuple[Journal, Toolkit]:
        """Begin a new run, with the configuration as it is now."""
        case, repository = self.case, self.place.repository
        with self._new_run() as run_id:
            archive, toolkit = self._frozen_afresh(run_id)
            survey = origin = None
            if repository:
                heads, ticket_id = self.place.heads(toolkit.upstream), case.name.ticket_id
                survey = Survey(
                    repository, heads, toolkit, self.options, case.task, ticket_id, case.runs
                )
                origin = self.place.mending(survey.fetch)

            journal = self._journal(run_id, toolkit)
            has_work = origin is not None and origin.is_continued
            agenda = toolkit.pipeline.agenda(None, plan_only=self.options.plan_only)
            attempt = self._attempt(archive, toolkit, agenda, has_work)
            # Two tasks whose keys make the same name may both find it free.
            for naming in Retrying(
                retry=retry_if_exception_type(BranchTakenError),
                stop=stop_after_attempt(20),
                reraise=True,
            ):
                with naming:
                    started = self._started(run_id, self._with_branch(origin, survey))
                    journal.append(started, self._fetched(), attempt, *self._rulings(toolkit))
        journal.announce()
        self._clear_away_latest(toolkit)
        return journal, toolkit

    def follow_up(
        self, follow_up: FollowUp, origin: events.Origin, aim: str
    ) -> tuple[Journal, Toolkit]:
        """Begin a run for an open pull request. With no work for the agent, it ends at once."""
        with self._new_run() as run_id:
            archive, toolkit = self._frozen_afresh(run_id)
            journal, agenda = self._journal(run_id, toolkit), toolkit.pipeline.agenda(follow_up)
            done = events.RunFinished(status="unchanged", reason=aim)
            journal.append(
                self._started(run_id, origin).model_copy(update={"follow_up": follow_up}),
                self._fetched(),
                self._attempt(archive, toolkit, agenda, has_work=True),
                *(self._rulings(toolkit) if follow_up.is_round else [done]),
            )
        journal.announce()
        return journal, toolkit

    def resume(self, latest: History) -> tuple[Journal, Toolkit]:
        """Take a run up again, with the configuration that it began with."""
        journal, toolkit = self.reopen(latest)
        self._drop_outdated_worktree(latest, toolkit)
        resumed = events.RunResumed(options=self.options, home=self.place.home.id)
        decided = filter(None, [self.case.reading.decision])
        journal.record(*decided, resumed, *self._news_of_ticket(latest, toolkit))
        return journal, toolkit

    def retry(self, latest: History) -> tuple[Journal, Toolkit]:
        """Begin a new attempt at a run, on its work, with the configuration as it is now."""
        run_id = latest.started.run_id
        if latest.finished and latest.finished.status == "delivered":
            raise ConfigError(
                f"Run {run_id} was delivered.", "For a new attempt, run its task with --force."
            )
        archive, toolkit = self._frozen_afresh(run_id)
        self._drop_outdated_worktree(latest, toolkit)
        workdir = workdir_of(self.place, latest, toolkit)
        has_work, is_implemented = _state_of_work(latest, workdir)

        agenda = toolkit.pipeline.agenda(latest.follow_up, plan_only=self.options.plan_only)
        if latest.follow_up:
            done = {
                each.step for each in latest.all(events.StepFinished) if each.result == "continue"
            }
            done &= {MERGE_BASE, FOLLOW_UP} if has_work else {MERGE_BASE}
            agenda = tuple(step for step in agenda if step not in done)
        elif has_work and is_implemented and not self.options.plan_only:
            agenda = toolkit.pipeline.after_implement
        journal = self._journal(run_id, toolkit)
        attempt = self._attempt(archive, toolkit, agenda, has_work)
        journal.record(attempt, self._fetched(), *self._rulings(toolkit))
        return journal, toolkit

    @contextmanager
    def _new_run(self) -> Iterator[str]:
        run_id = token_hex(5)
        try:
            yield run_id
        except Exception:
            shutil.rmtree(self.place.home.output_dir(run_id), ignore_errors=True)
            raise

    def _rulings(self, toolkit: Toolkit) -> list[events.Event]:
        on_steps = rule_on_steps(toolkit.configuration, self.options, self.place.policy)
        return consequences([*self.case.reading.rulings, *on_steps])

    def _with_branch(
        self, origin: events.Origin | None, survey: Survey | None
    ) -> events.Origin | None:
        if not origin or not survey:
            return None
        claimed = self.store.claimed_branches(self.place.label, except_by=self.case.name.task_id)
        return origin.model_copy(update={"branch": survey.branch(claimed)})

    def _news_of_ticket(self, latest: History, toolkit: Toolkit) -> list[events.Event]:
        """Only an answer is read in: any other change is left for the run after this one."""
        task, status = self.case.task, latest.finished.status if latest.finished else None
        if latest.finished and status == "waiting" and not latest.finished.approval:
            return [self._fetched(), *consequences(self.case.reading.rulings)]
        todo = toolkit.configuration.settings.statuses_of(task.project).todo
        is_sent_back = status == "failed" and same_status(task.status, todo)
        seen: list[events.Event] = [events.TicketSeen(status=task.status)] if is_sent_back else []
        is_edited = fingerprint(task) != latest.fetched.fingerprint
        return [*seen, events.Warned(text=_UNREAD_CHANGE)] if is_edited else seen

    def _drop_outdated_worktree(self, latest: History, toolkit: Toolkit) -> None:
        """Remove what this host has of a run that has gone on elsewhere since."""
        workdir = workdir_of(self.place, latest, toolkit)
        is_elsewhere = self.store.database.is_shared and latest.home != self.place.home.id
        if is_elsewhere and isinstance(workdir, Worktree):
            end_tagged(f"{latest.started.run_id}/")
            workdir.git_dir.remove()

    def _frozen_afresh(self, run_id: str) -> tuple[bytes, Toolkit]:
        archive = freeze(self.place.configuration(), self.place.home.path)
        return archive, self._thawed(archive, run_id)

    def _started(self, run_id: str, origin: events.Origin | None) -> events.RunStarted:
        name, latest = self.case.name, self.case.latest
        has_failed = latest and latest.finished and latest.finished.status == "failed"
        return events.RunStarted(
            task_id=name.task_id,
            ticket_id=name.ticket_id,
            task_key=self.case.task.key,
            reference=self.case.task.reference,
            tracker=name.tracker.name,
            repository=self.place.label,
            assignment=self.place.assignment,
            origin=origin,
            # The report of an error gives way to the outcome of the run that got past it.
            topic=topic_of_outcome(latest) if latest and has_failed else f"run/{run_id}",
        )

    def _fetched(self) -> events.TaskFetched:
        task = self.case.task
        stored = json.dumps(storable(task.model_dump(), self.place.secrets), default=str)
        return events.TaskFetched(
            title=task.title,
            url=task.url,
            status=task.status,
            fingerprint=fingerprint(task),
            task=self.store.put(stored.encode()),
            created=task.created,
        )

    def _attempt(
        self, archive: bytes, toolkit: Toolkit, agenda: tuple[str, ...], has_work: bool
    ) -> events.AttemptStarted:
        briefing = None
        if (latest := self.case.latest) and latest.has_edited:
            before = Task.model_validate_json(self.store.get(latest.fetched.task))
            briefing = Prompts().document(
                "briefing",
                finished=latest.finished,
                has_work=has_work,
                news=news(before, self.case.task),
            )
        return events.AttemptStarted(
            options=self.options,
            configuration=self.store.put(archive),
            layer=toolkit.configuration.layer,
            agenda=agenda,
            gates=tuple(gate.id for gate in toolkit.pipeline.gates),
            briefing=briefing,
            home=self.place.home.id,
        )

    def _clear_away_latest(self, toolkit: Toolkit) -> None:
        """End what the run before left running, and remove its worktree if that holds no work."""
        if latest := self.case.latest:
            if not latest.finished:
                end_tagged(f"{latest.started.run_id}/")
            workdir = workdir_of(self.place, latest, toolkit)
            if isinstance(workdir, Worktree) and not latest.has_edited:
                workdir.git_dir.remove()


def _state_of_work(run: History, workdir: Workdir) -> tuple[bool, bool]:
    """Say whether a run has work, and whether that is whole: implemented, or a person's."""
    began, left = run.all(events.WorkAdopted), run.finished.snapshot if run.finished else None
    if not isinstance(workdir, Worktree):
        now: Snapshot | None = workdir.snapshot()
    elif workdir.is_ready:
        now = workdir.git_dir.observed or workdir.snapshot()
    else:
        now = left or run.checkpoint
    if not began or not now or now.tree == began[0].snapshot.tree:
        return False, False
    calls = [call for call in run.all(events.AgentCallFinished) if call.purpose == "implement"]
    steps = run.all(events.StepFinished)
    implemented = any(s.result == "continue" and s.step == c.step for s in steps for c in calls)
    if (plan := run.last(events.Planned)) and plan.subtasks:
        return True, implemented  # Whatever a person has edited, the other subtasks are still due.
    return True, implemented or (left is not None and now != left) or _has_persons_edits(run)


def _has_persons_edits(run: History) -> bool:
    """Say whether a process ever found other files than the last one had left in good order."""
    marks = [e for e in run.events if isinstance(e, events.RunFinished | events.WorkAdopted)]
    return any(
        isinstance(ended, events.RunFinished) and ended.snapshot not in (None, found.snapshot)
        for ended, found in pairwise(marks)
        if isinstance(found, events.WorkAdopted)
    )
