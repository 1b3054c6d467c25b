"""The flags of `devbot run` that shape a run."""

from typing import Literal

from devbot.core.value import Value


class RunOptions(Value):
    """What was asked for."""

    create_pr: bool = False
    draft: bool = False
    push: bool = False
    pr_target_branch: str | None = None
    auto_review: bool = False
    auto_review_iterations: int = 2
    clarity_check: bool = True
    tracker_writes: bool = True
    enable_git: bool = True
    agent: str | None = None
    model: str | None = None
    agent_path: str | None = None
    max_turns: int | None = None
    budget_usd: float | None = None
    sandbox: Literal["auto", "bwrap", "none"] | None = None
    hook_retries: int = 3
    plan_only: bool = False
    force: bool = False

    @property
    def pushes(self) -> bool:
        """Whether the branch goes to the remote."""
        return self.push or self.create_pr
