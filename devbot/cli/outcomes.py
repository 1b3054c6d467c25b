"""Showing how a run ended, or what one would do."""

import re
from typing import TYPE_CHECKING

from devbot.cli.terminal import Terminal
from devbot.config.environment import Home
from devbot.core.outcome import Outcome, RunUsage
from devbot.core.text import counted
from devbot.delivery.wording import next_step

if TYPE_CHECKING:
    from devbot.delivery.preview import Preview

STATUS_STYLES = {
    "delivered": "green",
    "planned": "green",
    "unchanged": "green",
    "cancelled": "yellow",
    "running": "cyan",
    "waiting": "yellow",
    "deferred": "yellow",
    "interrupted": "yellow",
    "stopped": "yellow",
}
_REASON_LINES = 30
_FENCE = re.compile(r"`+|`{3,}\w+")


def show_outcome(outcome: Outcome, home: Home, terminal: Terminal, status: str = "") -> None:
    """Print the outcome, and what to do next."""
    status = status or str(outcome.status)
    worktree = home.worktree(outcome.run_id) if outcome.run_id else None
    is_published = outcome.status == "delivered"
    terminal.say()
    terminal.say((outcome.task, "bold"), " ", (status, f"bold {STATUS_STYLES.get(status, 'red')}"))
    terminal.fields(
        [
            ("Why", _shortened(outcome.reason or "")),
            ("Pull request", outcome.pr_url),
            ("Branch", outcome.branch if is_published else None),
            ("Agent", spending(outcome.usage) if outcome.run_id else None),
            *(("Warning", warning) for warning in outcome.warnings),
            ("Output", outcome.output_dir),
            ("Next", next_step(outcome, worktree if worktree and worktree.exists() else None)),
        ]
    )


def show_preview(preview: "Preview", terminal: Terminal) -> None:
    """Print what `--dry-run` found."""
    terminal.say((preview.task, "bold"), f" {preview.title}")
    doing = {"start": "start a run", "leave": "keep its outcome"}.get(preview.action, "resume")
    terminal.fields(
        [
            ("Would", f"{doing}. {preview.reason}"),
            ("Base", preview.base),
            ("Branch", preview.branch),
            ("Pipeline", f"{' → '.join(preview.pipeline)} ({preview.pipeline_source})"),
            ("Agent", ", then ".join(preview.agents)),
            *(("Warning", warning) for warning in preview.warnings),
        ]
    )


def spending(usage: RunUsage) -> str:
    """Sum up the calls, with the figures that the agent reported."""
    parts = [counted(usage.agent_calls, "call")]
    if usage.tokens is not None:
        parts.append(counted(usage.tokens, "token"))
    if usage.cost_usd is not None:
        parts.append(f"${usage.cost_usd:.2f}")
    return ", ".join(parts)


def _shortened(reason: str) -> str:
    lines = [line for line in reason.splitlines() if line and not _FENCE.fullmatch(line)]
    if len(lines) > _REASON_LINES:
        lines[5 : 5 - _REASON_LINES] = ["[…]"]
    return "\n".join(lines)
