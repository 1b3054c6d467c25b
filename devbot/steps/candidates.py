"""Best of N: several attempts at once, weeded by the checks, and one chosen by a judge."""

from collections.abc import Sequence
from functools import partial

from devbot.api import AgentError, Context, Fail
from devbot.core import limits
from devbot.core.answers import closing_questions, json_objects
from devbot.core.events import LaneFinished, Planned, StepFinished
from devbot.core.text import listed, one_line
from devbot.pipeline.results import Conclusion
from devbot.pipeline.step import AgentChoice
from devbot.steps.apart import take_files, work_apart
from devbot.steps.asking import prompt_for, waiting_for
from devbot.steps.check import Check


def best_of(
    ctx: Context, prompt: str, candidates: Sequence[AgentChoice], judge: AgentChoice
) -> str:
    """Leave the best attempt in the worktree, and return its summary with why it was chosen."""
    jobs = {f"candidate-{n}": partial(_attempt, prompt, it) for n, it in enumerate(candidates, 1)}
    results = work_apart(ctx, jobs, basis=_basis(ctx, candidates))
    finished = [each for each in results.values() if isinstance(each, LaneFinished)]
    errors = {name: each for name, each in results.items() if isinstance(each, AgentError)}
    if not finished:
        raise AgentError(f"Every candidate failed. {next(iter(errors.values())).cause}")

    whole = [each for each in finished if not closing_questions(each.summary)]
    changed = {each.snapshot.tree: each for each in whole[::-1] if each.snapshot.tree != each.start}
    if not changed:
        if questions := [asked for each in finished for asked in closing_questions(each.summary)]:
            raise Conclusion(waiting_for([*dict.fromkeys(questions)]))
        return finished[0].summary

    # If the checks would weed out all of them, the pipeline's own repairs get the least bad.
    fewest = min(len(each.failed_checks) for each in changed.values())
    left = [
        each for each in finished if each in changed.values() and len(each.failed_checks) == fewest
    ]
    winner, why = _judged(ctx, left, judge) if len(left) > 1 else (left[0], "No other was left.")
    take_files(ctx, winner.snapshot.tree)

    choice = f"Of {len(candidates)} attempts, {winner.branch} was chosen. {why}"
    fates = [f"- {name}: {_fate(each, winner, left)}" for name, each in results.items()]
    path = ctx.run.write("candidates.md", "\n".join([choice, "", *fates, ""]))
    ctx.artifacts.add_file(key="candidates", path=path, title="The candidates", kind="explanation")
    return f"{winner.summary}\n\n{choice}"


def _basis(ctx: Context, candidates: Sequence[AgentChoice]) -> object:
    """Attempts hold, even over a retry, until one is taken or they would be asked otherwise."""
    history = ctx.run.history
    ends = [each for each in history.all(StepFinished) if each.step == ctx.step.id]
    taken, plan = sum(each.result == "continue" for each in ends), history.last(Planned)
    asked = [ctx.task_content, plan and plan.text, [dict(each) for each in candidates]]
    checks = [repr(each) for each in ctx.run.pipeline.gates if isinstance(each, Check)]
    return [taken, asked, checks, ctx.run.worktree.snapshot().tree]


def _attempt(prompt: str, who: AgentChoice, ctx: Context) -> tuple[str, tuple[str, ...]]:
    run = ctx.run
    assert run.lane
    summary, failed = ctx.calls.call("implement", prompt, agent=who.agent, model=who.model), []
    for check in run.pipeline.gates if ctx.changes() and not closing_questions(summary) else ():
        if isinstance(check, Check) and check.on_fail != "warn" and not run.unmet_by(check):
            # Under a name of its own, so that its logs and artifacts are not the real check's.
            own = check.model_copy(update={"id": f"{check.id}-{run.lane.name}"})
            with run.worktree.without_withheld():
                failed += [check.id] if isinstance(own.run(Context(run, own)), Fail) else []
    return summary, tuple(failed)


def _judged(
    ctx: Context, left: Sequence[LaneFinished], judge: AgentChoice
) -> tuple[LaneFinished, str]:
    shown, problem = [_shown(ctx, each, len(left)) for each in left], None
    # A failed candidate runs again when the step does, and then the numbers mean others.
    about = " ".join(each.snapshot.tree for each in left)
    for _ in range(2):
        prompt = prompt_for(ctx, "judge", diffs=shown, problem=problem)
        try:
            answer = ctx.calls.call(
                "judge", prompt, read_only=True, agent=judge.agent, model=judge.model, about=about
            )
        except AgentError as error:
            problem = error.cause
            continue
        for found in reversed(list(json_objects(answer))):
            choice, why = str(found.get("choice")), found.get("reason")
            if choice in map(str, range(1, len(left) + 1)) and isinstance(why, str) and why.strip():
                return left[int(choice) - 1], one_line(why, 1000)
        problem = f'the answer has no "choice" from 1 to {len(left)} with a "reason"'
    ctx.warn(f"The judge chose no candidate, so the first was taken: {one_line(str(problem))}")
    return left[0], "The judge gave no choice."


def _shown(ctx: Context, candidate: LaneFinished, count: int) -> str:
    patch = ctx.run.worktree.git("diff-tree", "-r", "-p", candidate.start, candidate.snapshot.tree)
    diff, file = patch.encode(errors="replace").decode(), None
    if len(diff) > limits.INLINE_DIFF_BYTES // count:
        file = ctx.run.write(f"inputs/{candidate.branch}.diff", diff)
    return ctx.run.pipeline.prompts.document("diff", diff=diff, file=file).strip()


def _fate(
    candidate: LaneFinished | AgentError, winner: LaneFinished, left: Sequence[LaneFinished]
) -> str:
    if isinstance(candidate, AgentError):
        return one_line(candidate.cause, 300)
    failed = f"failed {listed(candidate.failed_checks)}" if candidate.failed_checks else ""
    if candidate in left:
        judged = "chosen" if candidate == winner else "passed over"
        judged += f" (change {left.index(candidate) + 1} to the judge)" if len(left) > 1 else ""
        return "; ".join(filter(None, [judged, failed]))
    if closing_questions(candidate.summary):
        return "ended with questions"
    is_empty = candidate.snapshot.tree == candidate.start
    return "changed nothing" if is_empty else failed or "made the same change as another"
