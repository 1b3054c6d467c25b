"""Doing a plan's subtasks: the independent ones at once, and each merged in as it is done."""

from dataclasses import dataclass, replace
from functools import partial

from devbot.api import AgentError, Context, Wait
from devbot.core.answers import closing_questions
from devbot.core.events import (
    LaneFinished,
    LaneMerged,
    Planned,
    RunFinished,
    StepFinished,
    WorkAdopted,
)
from devbot.core.plan import Subtask
from devbot.core.text import listed
from devbot.git.markers import with_markers
from devbot.git.trees import merge_trees
from devbot.pipeline.results import Conclusion
from devbot.pipeline.run import Lane
from devbot.pipeline.step import AgentChoice
from devbot.steps.apart import all_or_nothing, take_files, work_apart
from devbot.steps.asking import ask_for_edits, prompt_for, waiting_for

_TRIES = 2


@dataclass(frozen=True)
class Split:
    """One plan's subtasks. What is done is read from the journal, so nothing is done twice."""

    ctx: Context
    plan: Planned
    who: AgentChoice

    def run(self) -> str:
        """Leave all of their work in the worktree, and return their summaries."""
        self._go_on_from_last_merge()
        while ready := self._ready():
            jobs = {each.id: partial(self._subtask, each) for each in ready}
            results = work_apart(self.ctx, jobs, basis=self.plan.seq)
            finished = [each for each in results.values() if isinstance(each, LaneFinished)]
            for each in finished:
                if not closing_questions(each.summary):
                    self._merge(each)

            if failed := {name: e for name, e in results.items() if isinstance(e, AgentError)}:
                first = next(iter(failed.values()))
                raise AgentError(f"These subtasks failed: {listed(failed)}. {first.cause}")
            if questions := [q for each in finished for q in closing_questions(each.summary)]:
                raise Conclusion(waiting_for(questions))

        summaries = {e.branch: e.summary for e in self.ctx.run.history.all(LaneFinished)}
        return "\n\n".join(f"**{each.id}:** {summaries[each.id]}" for each in self.plan.subtasks)

    @property
    def _merges(self) -> list[LaneMerged]:
        return self.ctx.run.history.since(Planned).all(LaneMerged)

    def _ready(self) -> list[Subtask]:
        done = {each.branch for each in self._merges}
        return [it for it in self.plan.subtasks if it.id not in done and done >= {*it.depends_on}]

    def _go_on_from_last_merge(self) -> None:
        """A resumed step's files are rewound. After a question they are as a person left them."""
        run = self.ctx.run
        for last in self._merges[-1:]:
            is_rewound = last in run.history.unfinished_step.events
            # A retry adopts an earlier checkpoint if the worktree was lost, or had been rewound.
            before = {
                each.snapshot.tree
                for each in run.history.events[: last.seq]
                if isinstance(each, StepFinished | WorkAdopted)
            }
            # A merge that is cut short is undone, even just after it was journalled. But a person
            # who was asked may have resolved it by keeping what was there.
            if all(e.status != "waiting" for e in run.history.since(LaneMerged).all(RunFinished)):
                before.add(last.sides[0])
            if is_rewound or run.worktree.snapshot().tree in before:
                take_files(self.ctx, last.snapshot.tree)
            if last.conflicts:
                self._resolve(last, has_waited=not is_rewound)

    def _subtask(self, subtask: Subtask, ctx: Context) -> tuple[str, tuple[str, ...]]:
        prompt = prompt_for(ctx, "implement", template=None, resumed=False, subtask=subtask)
        return ctx.calls.call("implement", prompt, agent=self.who.agent, model=self.who.model), ()

    def _merge(self, lane: LaneFinished) -> None:
        run, theirs = self.ctx.run, lane.snapshot.tree
        with all_or_nothing(self.ctx) as ours:
            conflicts = merge_trees(run.worktree.git, lane.start, ours.tree, theirs)
            merged = LaneMerged(
                step=lane.step,
                branch=lane.branch,
                snapshot=run.save_work(),
                sides=(ours.tree, theirs),
                conflicts=tuple(conflicts),
            )
            run.record(merged)
        if conflicts:
            self._resolve(merged, has_waited=False)

    def _resolve(self, merged: LaneMerged, *, has_waited: bool) -> None:
        run, conflicts = self.ctx.run, list(merged.conflicts)

        def marked_in(tree: str) -> list[str]:
            return with_markers(run.worktree.git, conflicts, tree, merged.sides)

        # Its calls have a lane, so that those of one merge are never replayed for another.
        ctx = Context(replace(run, lane=Lane(f"merge:{merged.branch}")), self.ctx.step, self.ctx)
        unmarked = [path for path in conflicts if path not in marked_in(merged.snapshot.tree)]
        marked, tries = marked_in(run.worktree.snapshot().tree), 0
        is_by_hand = has_waited and run.worktree.snapshot().tree != merged.snapshot.tree
        while marked or (unmarked and not tries and not is_by_hand):
            if tries == _TRIES:
                question = (
                    f"The subtask {merged.branch} overlaps with others in {listed(marked)}, and "
                    "the agent could not resolve that. Say how, or resolve it in the run's "
                    "worktree and then answer."
                )
                raise Conclusion(Wait(question))
            ask_for_edits(
                ctx,
                "conflict",
                by=self.who,
                subtask=merged.branch,
                marked=marked,
                unmarked=unmarked,
            )
            marked, tries = marked_in(run.worktree.snapshot().tree), tries + 1

        work = run.save_work()
        touched = {each.path for each in run.worktree.between(merged.snapshot.tree, work.tree)}
        if left := [path for path in unmarked if path not in touched]:
            run.warn(
                f"The subtask {merged.branch} overlaps with others in {listed(left)}. Git could "
                "not merge that, and it was left as one side had it.",
                ctx.step.id,
                lasting=True,
            )
        run.record(merged.model_copy(update={"snapshot": work, "conflicts": ()}))
