"""A pull request's description: the agent's summary, and devbot's own account of the checks."""

import re

from devbot.api import Context
from devbot.core.events import Origin, PrePushPassed, StepFinished
from devbot.core.markup import fitted, inline, quoted
from devbot.core.text import counted
from devbot.pipeline.step import Step

_TEMPLATE = re.compile(r"pull_request_template(\.md|\.txt)?", re.IGNORECASE)
_TEMPLATE_FOLDERS = (".github", ".", "docs", ".gitea", ".forgejo")
_HEADING = re.compile(r"^#{1,6} +(.+?)[ #]*$", re.MULTILINE)
_SUMMARY_HEADING = re.compile(r"summary|descri|what|change|overview", re.IGNORECASE)
_HTML_COMMENT = re.compile(r"<!--.*?-->\n?", re.DOTALL)

_END = "<!-- devbot:end -->"
_CHECKS = "### Checks on "
_MOST_WARNINGS = 20


def task_marker(ticket_id: str) -> str:
    """Return the line that opens devbot's part, by which a pull request is known as a task's."""
    return f"<!-- devbot:task {ticket_id} -->"


def is_devbots(body: str) -> bool:
    """Say whether a description has devbot's part in it."""
    return re.search(task_marker("[0-9a-f]+"), body) is not None


def template_of(ctx: Context) -> str | None:
    """Return the pull request template of the base, which the agent cannot have changed."""
    if not ctx.enable_git:
        return None
    worktree = ctx.run.worktree
    text = worktree.repository.read_file(worktree.origin.base_commit, _TEMPLATE, *_TEMPLATE_FOLDERS)
    return text.replace("\r\n", "\n").strip() if text else None


def description(ctx: Context, limit: int, existing: str | None = None) -> str:
    """Write the body. In one that exists, only devbot's own part is written again."""
    begin, account = task_marker(ctx.run.history.started.ticket_id), _account(ctx)
    summary = ctx.run.secrets.redact(ctx.implementation_summary)
    room = limit - len(account) - len(begin) - len(_END) - 100

    if existing is None:
        own_part = "\n\n".join([begin, account, _END])
        return f"{_in_template(summary, template_of(ctx), room)}\n\n{own_part}".lstrip()

    before, _, rest = existing.partition(begin)
    after = rest.partition(_END)[2]
    origin: Origin = ctx.run.worktree.origin
    if ctx.run.history.follow_up:
        # A round tells its own story in replies, and the ticket may be known only from here.
        account = rest.partition(_END)[0].rpartition(_CHECKS)[0].lstrip() + _checks(ctx)
    elif origin.is_continued:
        latest = fitted(summary, room - len(before) - len(after))
        account = f"### Latest change\n\n{latest}\n\n{account}"
    return "\n\n".join([before.rstrip(), begin, account, _END]).lstrip() + after


def _in_template(summary: str, template: str | None, room: int) -> str:
    """Use the summary if the agent filled the template in, or else set it inside the template."""
    if not template or len(template) > room // 2:
        return fitted(summary, room)
    wanted = {heading.casefold() for heading in _HEADING.findall(template)}
    given = {heading.casefold() for heading in _HEADING.findall(summary)}
    if wanted and len(wanted & given) * 2 > len(wanted):
        return fitted(_HTML_COMMENT.sub("", summary), room)

    headings = list(_HEADING.finditer(template))
    heading = next((each for each in headings if _SUMMARY_HEADING.search(each[1])), None)
    cut = heading.end() if heading else 0
    parts = [template[:cut], fitted(summary, room - len(template)), template[cut:].strip("\n")]
    return "\n\n".join(filter(None, parts))


def _account(ctx: Context) -> str:
    return "\n\n".join(["---", ctx.run.secrets.redact(_ticket_line(ctx)), _checks(ctx)])


def _checks(ctx: Context) -> str:
    commit = ctx.run.worktree.settled
    parts = [f"{_CHECKS}{commit[:10]}"]

    judging = [s for s in ctx.run.pipeline.steps if s.judges_tree or s.name == "auto-review"]
    rows = [f"| {inline(s.id)} | {_result(ctx, s)} | {inline(s.about(), 150)} |" for s in judging]
    if any(each.commit == commit for each in ctx.run.history.all(PrePushPassed)):
        rows.append("| pre-push | ✅ passed | The repository's git hook. |")
    if rows:
        parts.append("\n".join(["| Step | Result | What it does |", "|---|---|---|", *rows]))
    if not ctx.run.pipeline.gates:
        parts.append("The pipeline has no gates, so devbot did not test this change.")

    if warnings := ctx.warnings:
        lines = [f"- {inline(warning)}" for warning in warnings[:_MOST_WARNINGS]]
        if len(warnings) > _MOST_WARNINGS:
            lines.append(f"- and {len(warnings) - _MOST_WARNINGS} more")
        parts += ["### Warnings", "\n".join(lines)]
    return ctx.run.secrets.redact("\n\n".join([*parts, _signature(ctx)]))


def _ticket_line(ctx: Context) -> str:
    task, name = ctx.task, inline(f"{ctx.task.key}: {ctx.task.title}", 200)
    link = f"[{name}](<{task.url}>)" if task.url else name
    is_same_service = ctx.run.history.started.tracker == ctx.run.forge_name
    closes = f"\n\nCloses {task.closing_reference}" if task.closing_reference else ""
    return f"**Ticket:** {link}{closes if is_same_service else ''}"


def _result(ctx: Context, step: Step) -> str:
    results = [each for each in ctx.run.history.attempt.all(StepFinished) if each.step == step.id]
    if not results or results[-1].result == "skipped":
        return f"➖ not run: {inline(results[-1].reason or '')}" if results else "➖ not run"  # noqa: RUF001
    if results[-1].result == "warn":
        return f"{'❌ failed:' if results[-1].has_failed else '⚠️'} see the warnings"
    if results[-1].snapshot.tree != ctx.run.worktree.snapshot().tree:
        return "✅ passed on an earlier commit"
    repairs = sum(each.result in ("fail", "repeat") for each in results)
    passed = inline(results[-1].note or "") if step.name == "approve" else "passed"
    return f"✅ {passed}" + (f" after {counted(repairs, 'repair')}" if repairs else "")


def _signature(ctx: Context) -> str:
    history = ctx.run.history
    usage, agents = history.usage, ", ".join(history.agents)
    cost = f", ${usage.cost_usd:.2f}" if usage.cost_usd is not None else ""
    calls = f"{counted(usage.agent_calls, 'call')}{cost}"
    return f"<sub>devbot run {history.started.run_id}, agent {quoted(agents)} ({calls})</sub>"
