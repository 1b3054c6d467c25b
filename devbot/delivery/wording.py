"""What devbot tells people about an outcome: on the ticket, and in the terminal."""

from pathlib import Path

from devbot.core import events
from devbot.core.history import History
from devbot.core.markup import fitted, inline
from devbot.core.outcome import Outcome

_MOST_WARNINGS = 10
_MARKER_ROOM = 200


def ticket_comment(history: History, limit: int) -> str:
    """Write the run's one comment. Only the middle, the agent's or a command's text, is cut."""
    finished, run_id = history.finished, history.started.run_id
    assert finished
    body, closing = finished.reason or "", ""
    match finished.status:
        case "delivered":
            opening, body = f"**devbot delivered this ticket.** {_where(history)}", history.summary
        case "planned":
            opening = "**devbot has a plan for this ticket.** No code is written yet."
            body = history.all(events.Planned)[-1].text
            closing = (
                "Running devbot again carries it out. A change to the ticket brings a new one."
            )
        case "waiting" if finished.approval:
            opening = "**devbot needs an approval before it goes on.**"
            closing = (
                "Reply with `approve`, or with `reject` and what is wrong. "
                f"Or run `devbot runs approve {run_id}` or `devbot runs reject {run_id}`."
            )
        case "waiting":
            opening = "**devbot needs an answer before it goes on.**"
            closing = f'Reply on this ticket, or run `devbot runs answer {run_id} "..."`.'
        case "incomplete":
            pushed = any(each.pushed for each in history.all(events.BranchWritten))
            opening = "**devbot could not finish this ticket.**"
            opening += "" if pushed else " Nothing was pushed."
            closing = (
                "To have it try again, edit the ticket or comment on it, and run devbot again. "
                f"`devbot runs retry {run_id}` keeps the work."
            )
        case _:
            opening = "**devbot ran into an error.**"
            closing = (
                "Running devbot again on this ticket goes on from there. "
                f"After a fix to the settings or a plugin, run `devbot runs retry {run_id}`."
            )

    warnings = "\n".join(f"- {inline(each, 300)}" for each in history.warnings[:_MOST_WARNINGS])
    warnings = f"Warnings:\n\n{warnings}" if warnings else ""
    room = limit - len(opening) - len(warnings) - len(closing) - _MARKER_ROOM
    return "\n\n".join(filter(None, [opening, fitted(body, room), warnings, closing]))


def _where(history: History) -> str:
    if pull_request := history.last(events.PullRequestPublished):
        return f"Pull request: <{pull_request.url}>"
    if not (written := history.last(events.BranchWritten)):
        return "The changes are in the folder where it ran, and are not committed."
    kind = "the pushed branch" if written.pushed else "the local branch"
    return f"The work is on {kind} {inline(written.branch)}."


def next_step(outcome: Outcome, worktree: Path | None) -> str | None:
    """Say what a person at the terminal can do next."""
    retry = f"devbot runs retry {outcome.run_id}"
    match outcome.status:
        case "delivered" if outcome.pr_url:
            return "Review the pull request."
        case "delivered" if outcome.branch:
            return "Review the branch. Adding --create-pr publishes it, with no new agent work."
        case "delivered":
            return "Review the changes in this folder."
        case "planned":
            plan = f"{outcome.output_dir}/plan.md"
            return f"Read {plan}. The same command without --plan-only carries it out."
        case "waiting" if outcome.needs_approval:
            run = outcome.run_id
            return f'devbot runs approve {run}, or: devbot runs reject {run} "what is wrong"'
        case "waiting":
            return f'Answer on the ticket, or: devbot runs answer {outcome.run_id} "..."'
        case "cancelled" if not outcome.run_id:
            return "Change the ticket to have a worker take it again."
        case "incomplete" | "stopped" | "cancelled":
            edit = f"edit it in {worktree} or with devbot agent --run {outcome.run_id}"
            keep = f"To keep the work, {edit}, and run" if worktree else "Or run"
            return f"Change the ticket or pass --force to start again. {keep}: {retry}"
        case "deferred":
            return "Run the same command once the limit has reset, or add an agent: --agent A,B"
        case "failed" if outcome.run_id:
            fixed = "After a fix to the settings or a plugin"
            return f"Run the same command again to go on. {fixed}, run: {retry}"
        case "interrupted" if outcome.run_id:
            return "Run the same command again to go on."
    return None
