"""What to do about a pull request: a pure function of how it stands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from devbot.config.settings import FollowUpSettings
from devbot.core.follow_up import FollowUp, Request
from devbot.core.following import Check, Remark
from devbot.delivery.following.situation import Situation

Fate = Literal["repair", "rerun", "report", "wait"]


@dataclass(frozen=True)
class Triage:
    """A situation, and all else that the choice rests on."""

    situation: Situation
    settings: FollowUpSettings
    is_trusted: Callable[[Remark], bool]
    base_checks: Sequence[Check]
    """On the base as it is now, and as it was when the branch last took it in."""
    is_patient: bool
    """Whether to wait for checks that are running, so that one round gets all the failures."""

    def follow_up(self) -> FollowUp:
        """Return all that is due now."""
        situation, pull_request = self.situation, self.situation.pull_request
        reported = {check.name for each in situation.past for check in each.inherited}
        chores = FollowUp(
            number=pull_request.number,
            url=pull_request.url,
            head=str(pull_request.head),
            reruns=self._checks("rerun"),
            inherited=tuple(each for each in self._checks("report") if each.name not in reported),
        )
        asks, failures = list(filter(self.is_trusted, situation.asks)), self._checks("repair")
        if asks or failures or situation.has_new_conflicts or situation.is_forced:
            asks = [*filter(self.is_trusted, situation.stranded), *asks]
        work = {
            "requests": tuple(map(self._request, asks)),
            "failures": failures,
            "has_conflicts": situation.has_new_conflicts,
        }
        if not any(work.values()):
            return chores
        if cap := self._cap():
            is_said = any(each.cap == cap for each in situation.past)
            return chores.model_copy(update={"cap": None if is_said else cap})
        # A push starts every check anew. If none comes, the next look runs them again.
        return chores.model_copy(update={**work, "reruns": (), "budget_usd": self._money_left()})

    def why_not(self) -> str:
        """Say why nothing is due."""
        situation = self.situation
        if self.is_waiting:
            return "A check has failed, and others have yet to end."
        is_asked = any(map(self.is_trusted, situation.asks)) or situation.has_new_conflicts
        if (cap := self._cap()) and (is_asked or self._checks("repair")):
            return f"{cap} To go past it: devbot follow-up --force {situation.pull_request.url}"
        if authors := dict.fromkeys(each.author for each in situation.asks):
            return f"Only people with write access count, which leaves out {', '.join(authors)}."
        return "There is no new review, failed check or conflict."

    @property
    def is_waiting(self) -> bool:
        """Whether a failure will need another look, even if the pull request does not change."""
        return bool(self._checks("wait"))

    def _checks(self, fate: Fate) -> tuple[Check, ...]:
        return tuple(each for each in self.situation.failures if self._fate(each) == fate)

    def _fate(self, check: Check) -> Fate:
        on_base = {each.state for each in self.base_checks if each.name == check.name}
        if "failed" in on_base:
            return "report"
        rerun = next((each for each in self.situation.reruns if each.name == check.name), None)
        is_running = any(each.state == "pending" for each in self.situation.checks)
        # A forge may list the old failure for a while after it is told to run the job again.
        is_outdated = rerun is not None and rerun.is_granted and rerun.check_id == check.id
        if self.is_patient and (is_running or is_outdated or "pending" in on_base):
            return "wait"
        return "rerun" if check.can_rerun and not rerun and not is_running else "repair"

    def _request(self, remark: Remark) -> Request:
        remarks = self.situation.remarks
        earlier = [
            each
            for each in remarks[: remarks.index(remark)]
            if remark.thread
            and each.thread == remark.thread
            and (each.own_account or self.is_trusted(each))
        ]
        return Request(remark=remark, earlier=tuple(earlier))

    def _cap(self) -> str | None:
        most, money = self.settings.max_rounds, self._money_left()
        rounds = sum(each.is_round for each in self.situation.past)
        if rounds >= most and not self.situation.is_forced:
            return f"This pull request has had its {most} rounds (followUp.maxRounds)."
        if money is not None and money <= 0:
            return f"This pull request's rounds have cost ${self.settings.usd:g} (followUp.usd)."
        return None

    def _money_left(self) -> float | None:
        if self.settings.usd is None or self.situation.is_forced:
            return None
        return self.settings.usd - sum(run.usage.cost_usd or 0 for run in self.situation.follow_ups)
