"""Seeded: whatever steps do, every pipeline ends, and nothing is pushed after a halt."""

import json

import pytest
from hypothesis import HealthCheck, Phase, given, seed, settings
from hypothesis import strategies as st

from devbot.core import events
from devbot.core.history import History
from devbot.core.options import RunOptions
from devbot.core.work import Snapshot
from devbot.pipeline import results
from devbot.pipeline.agenda import advance, agenda_of, due_again, pending_ending
from devbot.pipeline.definition import Pipeline
from devbot.pipeline.step import Gate
from devbot.steps import Check, Clarity, Commit, Finalize, Implement, Repair, RunCommand
from tests.conftest import QuickProject

GATE_OPTIONS = st.fixed_dictionaries(
    {
        "onFail": st.sampled_from(["loopback", "loopback", "halt", "warn"]),
        "maxIterations": st.integers(1, 2),
    }
)
MOVES = ["pass"] * 6 + ["fail", "fail", "repeat", "repeat", "warn", "flake", "halt", "stop", "wait"]


@st.composite
def scripts(draw):
    """Steps around `commit`, each with the moves that it cycles through and whether they edit."""
    moves = st.lists(st.tuples(st.sampled_from(MOVES), st.booleans()), min_size=1, max_size=3)
    steps = draw(st.lists(st.tuples(st.none() | GATE_OPTIONS, moves), min_size=1, max_size=4))
    return steps, draw(st.integers(0, len(steps)))


def result_of(move, step, pipeline):
    match move:
        case "fail" if isinstance(step, Gate):
            return results.Fail("No.")
        case "repeat":
            return results.Repeat(pipeline.ids[max(1, pipeline.ids.index(step.id) - 2)], 2)
        case "flake":
            return results.Retry("Flaky.")
    ending = {"halt": results.Halt("No."), "stop": results.Halt("No.", kind="stop")}
    others = {"warn": results.Warn("Hm."), "wait": results.Wait("Well?"), **ending}
    return others.get(move, results.Continue())


@seed(2026)
@settings(max_examples=300, deadline=None, database=None, phases=[Phase.generate])
@given(scripts())
def test_every_agenda_runs_out(script):
    """The runner's rules alone, which are quick enough for hundreds of pipelines."""
    drawn, commit_at = script
    own = [
        Check(id=f"s{n}", command="x", **gate) if gate else RunCommand(id=f"s{n}", command="x")
        for n, (gate, _) in enumerate(drawn)
    ]
    moves = {step.id: list(each) for step, (_, each) in zip(own, drawn, strict=True)}
    own.insert(commit_at, Commit(id="commit"))
    steps = [Clarity(id="clarity"), Implement(id="implement"), *own, Finalize(id="finalize")]
    pipeline, tree = Pipeline(steps, {Repair.name: Repair}), 0
    log = [
        events.AttemptStarted(options=RunOptions(), configuration="", layer="", agenda=pipeline.ids)
    ]

    while not (ending := pending_ending(history := History(log))):
        assert len(log) < 300
        step, seen = pipeline.step(agenda_of(history)[0]), str(tree)
        move, edits = "pass", step.name in ("implement", "__repair")
        if step.id in moves:
            moves[step.id].append(moves[step.id].pop(0))
            move, edits = moves[step.id][-1]
        result = result_of(move, step, pipeline)
        if step.name == "finalize" and (gate := due_again(pipeline, history.attempt, seen, bool)):
            result = results.Recheck(gate)

        tree += edits
        made = advance(pipeline, history, result)
        passed = isinstance(step, Gate) and made.result in ("continue", "warn")
        log.append(
            events.StepFinished(
                step=step.id,
                result=made.result,
                reason=made.reason,
                judged=seen if passed else None,
                snapshot=Snapshot(tree=str(tree)),
                agenda=made.agenda,
                ending=made.ending,
            )
        )

    halted = any(each.result in ("halt", "wait") for each in log[1:])
    assert (ending.status == "delivered") == (not halted)


PLAYER = """
    class Player:
        def run(self, ctx):
            move, edits = self.moves[sum(r.step == self.id for r in ctx.results) % len(self.moves)]
            tree = ctx.run_command("git write-tree").stdout.strip()
            if edits and not isinstance(self, Gate):
                ctx.run_command("echo x >> edits; git add edits; git commit -qm Edit")
            if move == "flake":
                raise StepExecutionError("Flaky.")
            return {
                "fail": Fail("No.") if isinstance(self, Gate) else None,
                "repeat": Repeat("implement", 1),
                "warn": Warn("Hm.", tree),
                "halt": Halt("No."),
                "stop": Halt("No.", kind="stop"),
                "wait": Wait("Well?"),
            }.get(move) or Continue(tree)

    @hookimpl
    def devbot_steps():
        fields = {"__annotations__": {"moves": list}, "__module__": __name__}
        return [
            type(base)(f"P{n}", (Player, base), {"name": f"{base.__name__}{n}", **fields})
            for base in (Step, Gate)
            for n in range(4)
        ]
"""


@pytest.mark.slow
def test_nothing_is_pushed_after_a_halt_and_what_is_pushed_was_checked(
    tmp_path_factory, fork_server
):
    """The real command, git and remote."""
    statuses = set()

    @seed(2026)
    @settings(
        max_examples=16,
        deadline=None,
        database=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(scripts())
    def check(script):
        drawn, commit_at = script
        project = QuickProject(tmp_path_factory.mktemp("example"), fork_server)
        own = [
            {"use": f"{'Gate' if gate else 'Step'}{n}", "moves": moves, **(gate or {})}
            for n, (gate, moves) in enumerate(drawn)
        ]
        gates = [each["use"] for each in own if each["use"].startswith("Gate")]
        own.insert(commit_at, "commit")
        project.pipeline("implement", *own, "finalize", plugins=[project.plugin(PLAYER)])

        outcome = project.deliver("--skip-clarity-check").outcome

        statuses.add(outcome.status)
        assert outcome.status != "failed", json.dumps(own)
        halted = any(each.result in ("halt", "wait") for each in outcome.steps)
        assert bool(project.pushed_branches) == (outcome.status == "delivered") == (not halted)
        if not halted:
            last = {each.step: each for each in project.history().all(events.StepFinished)}
            pushed = project.remote_git("rev-parse", "devbot/task-1^{tree}")
            assert all((last[gate].data or last[gate].judged) == pushed for gate in gates)

    check()
    assert statuses >= {"delivered", "incomplete"}
