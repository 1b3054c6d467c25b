"""Several reviewers judging one thing at once, and what their votes come to."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import BeforeValidator, Field, JsonValue

from devbot.api import AgentError, ConfigError, Context, Finding, NoVerdictError, Priority, Verdict
from devbot.core import limits
from devbot.core.text import one_line
from devbot.core.verdict import filter_by_priority
from devbot.pipeline.lanes import fan_out
from devbot.pipeline.step import AgentChoice, Site
from devbot.steps.instructions import instructions_in

Quorum = Literal["majority", "supermajority", "unanimous"]


class Reviewer(AgentChoice):
    """One voice in a vote."""

    name: str | None = Field(default=None, pattern=r"^[\w .-]{1,40}$")
    """For its findings and its lane. By default `reviewer-1`, ..."""
    prompt: str | None = None
    """A file of instructions, or the instructions themselves."""


def so_many(given: Any) -> Any:
    """Let a number stand for that many entries with no options."""
    return [{}] * min(given, limits.LANES + 1) if type(given) is int else given


Reviewers = Annotated[
    tuple[Reviewer, ...],
    Field(max_length=limits.LANES),
    BeforeValidator(so_many, json_schema_input_type=int | list[Reviewer]),
]


@dataclass(frozen=True)
class Vote:
    """What a jury said. The quorum is a share of all who were asked, not of those who answered."""

    verdicts: Mapping[str, Verdict]
    silent: Mapping[str, str]
    """Why each of the others gave no verdict."""
    quorum: Quorum
    min_severity: Priority

    @property
    def result(self) -> Literal["approved", "rejected", "no-quorum"]:
        """There is no quorum if those who are silent could have turned the vote."""
        asked = len(self.verdicts) + len(self.silent)
        shares = {"majority": asked // 2 + 1, "supermajority": math.ceil(asked * 2 / 3)}
        lacking = shares.get(self.quorum, asked) - (len(self.verdicts) - len(self.objections))
        if lacking <= 0:
            return "approved"
        return "no-quorum" if lacking <= len(self.silent) else "rejected"

    @property
    def objections(self) -> dict[str, list[Finding]]:
        """The blocking findings of each reviewer who has any."""
        found = {
            name: filter_by_priority([*verdict.unmet, *verdict.items], self.min_severity)
            for name, verdict in self.verdicts.items()
        }
        return {name: findings for name, findings in found.items() if findings}

    @property
    def tally(self) -> str:
        """The count, in a few words."""
        counts = f"{len(self.verdicts) - len(self.objections)} for, {len(self.objections)} against"
        return counts + (f", {len(self.silent)} with no verdict" if self.silent else "")

    @property
    def verdict(self) -> Verdict:
        """All the objections as one verdict: the worst first, and each once."""
        rank, merged = get_args(Priority).index, dict[object, Finding]()
        every = [item for findings in self.objections.values() for item in findings]
        for item in sorted(every, key=lambda item: rank(item.priority)):
            merged.setdefault((item.file, item.line, one_line(item.issue, 2000).casefold()), item)
        lines = [f"{name}: {one_line(it.summary, 500)}" for name, it in self.verdicts.items()]
        return Verdict(
            approved=self.result == "approved",
            summary="\n\n".join([f"{self.tally}; the quorum is {self.quorum}.", *lines]),
            items=tuple(merged.values()),
        )

    @property
    def silence(self) -> str:
        """Who gave no verdict, and why."""
        return " ".join(f"{name} gave no verdict: {why}" for name, why in self.silent.items())

    @property
    def data(self) -> JsonValue:
        """The same, for programs."""
        votes: dict[str, JsonValue] = {name: name not in self.objections for name in self.verdicts}
        return {"result": self.result, "votes": votes | dict.fromkeys(self.silent)}


@dataclass(frozen=True)
class Jury:
    """Reviewers by name, each with its instructions read."""

    reviewers: Mapping[str, Reviewer]
    quorum: Quorum
    min_severity: Priority

    @classmethod
    def of(
        cls, given: Sequence[Reviewer], quorum: Quorum, severity: Priority, step: str, site: Site
    ) -> Self:
        """Name the reviewers, read their prompts, and ask for their agents."""
        reviewers = {
            each.name or f"reviewer-{number}": each.model_copy(
                update={"prompt": instructions_in(each.prompt, step, site)}
            )
            for number, each in enumerate(given, 1)
        }
        if len(reviewers) < len(given):
            raise ConfigError("two reviewers have the same name.", "Give each its own.")
        site.agents += [(each.agent, each.model) for each in given]
        return cls(reviewers, quorum, severity)

    def vote(self, ctx: Context, prompt: Callable[..., str], about: str | None = None) -> Vote:
        """Ask them all. `prompt` takes a reviewer's `instructions`, and any `problem`.

        A step that holds several votes says what each is `about`: a reviewer who was silent in one
        would otherwise, after a crash, have its verdict on the next replayed there.
        """
        jobs = {
            name: partial(_verdict_of, it, prompt, about) for name, it in self.reviewers.items()
        }
        answers = fan_out(ctx, jobs)
        return Vote(
            {name: each for name, each in answers.items() if isinstance(each, Verdict)},
            {
                name: one_line(it.cause)
                for name, it in answers.items()
                if isinstance(it, AgentError)
            },
            self.quorum,
            self.min_severity,
        )


def _verdict_of(
    reviewer: Reviewer, prompt: Callable[..., str], about: str | None, ctx: Context
) -> Verdict:
    problem = None
    for _ in range(2):
        asked = prompt(instructions=reviewer.prompt, problem=problem)
        try:
            return Verdict.parse(
                ctx.calls.call(
                    "review",
                    asked,
                    read_only=True,
                    agent=reviewer.agent,
                    model=reviewer.model,
                    about=about,
                )
            )
        except (NoVerdictError, AgentError) as error:
            problem = error.cause
    raise AgentError(str(problem))
