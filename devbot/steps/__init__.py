"""The built-in steps, one file each."""

from devbot.api import Step, hookimpl
from devbot.steps.approve import Approve
from devbot.steps.auto_review import AutoReview
from devbot.steps.check import Check
from devbot.steps.clarity import Clarity
from devbot.steps.commit import Commit
from devbot.steps.finalize import Finalize
from devbot.steps.follow_up import FollowUpStep
from devbot.steps.guard import Guard
from devbot.steps.implement import Implement
from devbot.steps.merge_base import MergeBase
from devbot.steps.panel import Panel
from devbot.steps.plan import AskedPlan, Plan
from devbot.steps.prove import Prove
from devbot.steps.repair import Repair
from devbot.steps.run import RunCommand
from devbot.steps.verify import Verify


@hookimpl
def devbot_steps() -> list[type[Step]]:
    """Register the built-in steps."""
    return [
        Clarity,
        Plan,
        Approve,
        Implement,
        Commit,
        Verify,
        Panel,
        AutoReview,
        Check,
        Guard,
        Prove,
        RunCommand,
        Finalize,
        Repair,
        MergeBase,
        AskedPlan,
        FollowUpStep,
    ]
