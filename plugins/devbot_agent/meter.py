"""Counting what requests use, and holding the caps on it."""

from collections.abc import Sequence
from contextlib import suppress

from pydantic_ai.messages import ModelResponse
from pydantic_ai.models import Model

from devbot.api import Usage
from devbot_agent.bench import Bench
from devbot_agent.config import Profile
from devbot_agent.job import Result, Spent, StopError

_MILLION = 1_000_000


class Meter:
    """One conversation's spending, with its sub-agents' and its summaries'."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.models: Sequence[tuple[Profile, Model]] = ()
        self.usage = Usage()
        self.turns = 0
        """Of the present request."""
        self.model: str | None = None
        """The one that answered last."""
        self._unpriced: set[str] = set()

    def check(self) -> None:
        """Stop unless there may be another request."""
        job, usage = self._bench.job, self.usage
        if job.budget_usd is not None and (usage.cost_usd or 0) >= job.budget_usd:
            cause = f"It used up its budget of ${job.budget_usd:g}."
            raise StopError(Result(status="failed", text=cause, spent="usd"))
        tokens = (usage.input_tokens or 0) + (usage.output_tokens or 0)
        if job.budget_tokens is not None and tokens >= job.budget_tokens:
            cause = f"It used up its budget of {job.budget_tokens:,} tokens."
            raise StopError(Result(status="failed", text=cause, spent="tokens"))
        if self.turns >= job.max_turns:
            cause = "It ran out of turns.\nRaise --max-turns, or split the task."
            raise StopError(Result(status="failed", text=cause))

    def count(self, response: ModelResponse, model: Model) -> None:
        """Add a response."""
        profile = self.profile_of(model.model_name)
        used, cost = response.usage, _cost_of(response, profile)
        is_measured = used.input_tokens or used.output_tokens
        if is_measured:
            tokens = {"input_tokens": used.input_tokens, "output_tokens": used.output_tokens}
            self.carry(Usage(**tokens, cost_usd=cost))

        job = self._bench.job
        if not is_measured and (job.budget_usd or job.budget_tokens):
            self._cannot_hold(f"{profile.model} reports no tokens.")
        elif cost is None and job.budget_usd:
            self._cannot_hold(
                f"the price of {profile.model} is not known. Give it a profile with input_price "
                "and output_price in agent.toml."
            )

    def carry(self, usage: Usage) -> None:
        """Add to what has been used."""
        self.usage = Usage.total([self.usage, usage])
        self._bench.around.tell(Spent(usage=self.usage))

    def profile_of(self, model_name: str) -> Profile:
        """Return the profile that a model was built from."""
        named = [profile for profile, model in self.models if model.model_name == model_name]
        return named[0] if named else self.models[0][0]

    def _cannot_hold(self, cause: str) -> None:
        if cause not in self._unpriced:
            self._unpriced.add(cause)
            self._bench.warn(f"The budget cannot be enforced: {cause}")


def _cost_of(response: ModelResponse, profile: Profile) -> float | None:
    used = response.usage
    if profile.input_price is not None and profile.output_price is not None:
        spent = used.input_tokens * profile.input_price + used.output_tokens * profile.output_price
        return spent / _MILLION
    # Another's server may give a model any name, and charges what it likes for it.
    if not profile.model.startswith(("ollama:", "openai-compatible:")):
        with suppress(LookupError):
            return float(response.cost().total_price)
    return None
