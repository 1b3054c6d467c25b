"""One step's agent calls: replayed if they are in the journal, and journalled if not."""

import math
import os
from hashlib import sha256
from pathlib import Path

from devbot.agents.calling import ChosenAgent
from devbot.core import limits
from devbot.core.agent import AgentReply, AgentRequest, Purpose
from devbot.core.errors import AgentError, UsageLimitError
from devbot.core.events import (
    AgentActed,
    AgentCallFinished,
    AgentCallStarted,
    AgentFellBack,
    WorkSaved,
)
from devbot.core.text import one_line, tail
from devbot.core.work import Snapshot
from devbot.pipeline.budget import allowance, check_spending, halt_at, seconds_left
from devbot.pipeline.run import Run
from devbot.pipeline.step import Step
from devbot.store.notes import Notes

_CAUSE_CHARACTERS = 2000


class AgentCalls:
    """Makes the calls of one execution of a step."""

    def __init__(self, run: Run, step: Step, main: "AgentCalls | None" = None) -> None:
        self._run, self._step = run, step
        self._lane = run.lane.name if run.lane else None
        earlier = run.history.unfinished_step.all(AgentCallFinished)
        # Lanes share one list, so that a call is replayed once however often a step fans out.
        self._finished: list[AgentCallFinished] = (
            main._finished if main else [call for call in earlier if call.status == "ok"]
        )
        earlier = [call for call in earlier if call.branch == self._lane]
        self._cut_short = earlier[-1] if earlier and earlier[-1].status != "ok" else None
        if run.lane and run.lane.is_apart:
            # Its worktree is new, and may hold other lanes' work that the last try's did not.
            self._cut_short = None

    @property
    def has_unfinished_work(self) -> bool:
        """Whether an editing call was cut short and left changes, which the next one gets."""
        left = self._cut_short.snapshot if self._cut_short else None
        return left is not None and left != self._run.history.checkpoint

    def call(
        self,
        purpose: Purpose,
        prompt: str,
        *,
        read_only: bool = False,
        agent: str | None = None,
        model: str | None = None,
        about: str | None = None,
    ) -> str:
        """Return the agent's answer. Raises `AgentError`, or `UsageLimitError`.

        Calls are replayed in order. Where a resumed step may ask in another order, `about` says
        what the answer holds for.
        """
        run = self._run
        subject = sha256(about.encode(errors="replace")).hexdigest() if about else None
        if not read_only:
            run.workdir.sweep()
        if done := self._replayed(purpose, subject):
            self._take_over(done.snapshot)
            return done.text
        if self._cut_short and self._cut_short.purpose == purpose:
            self._take_over(self._cut_short.snapshot)
            self._cut_short = None

        limited: tuple[str, str] | None = None
        agents = run.roster.for_step(agent, model)
        for chosen in agents:
            if chosen.label in run.roster.limited:
                continue
            if limited:
                run.record(AgentFellBack(limited=limited[0], successor=chosen.label))
            reply = self._call(chosen, purpose, prompt, read_only, subject)
            if reply.status == "ok":
                return reply.text
            if reply.status == "failed":
                if reply.spent:
                    halt_at(run, reply.spent)
                check_spending(run)
                cause = tail(reply.text, _CAUSE_CHARACTERS)
                raise AgentError(f"The agent {chosen.label} failed during {purpose}: {cause}")
            run.roster.limited[chosen.label] = reply.resets_at
            limited = (chosen.label, one_line(reply.text))
        said = f" {limited[0]} said: {limited[1]}" if limited and limited[1] else ""
        error = UsageLimitError(f"Every agent is at its usage limit.{said}")
        resets = [run.roster.limited[chosen.label] for chosen in agents]
        error.resets_at = min(filter(None, resets)) if all(resets) else None
        raise error

    def discard_edits(self, before: Snapshot, who: str) -> None:
        """Undo what a call that was to be read-only has done."""
        run = self._run
        if run.workdir.snapshot() != before:
            run.workdir.restore(before)
            fate = "were discarded" if run.options.enable_git else "stay, since there is no git"
            run.warn(f"{who} edited files. Its edits {fate}.")

    def _replayed(self, purpose: Purpose, subject: str | None) -> AgentCallFinished | None:
        wanted = (purpose, self._lane, subject)
        with self._run.journal.lock:
            for call in self._finished:
                if (call.purpose, call.branch, call.subject) == wanted and self._can_take(call):
                    self._finished.remove(call)
                    return call
        return None

    def _can_take(self, call: AgentCallFinished) -> bool:
        """A lane's worktree is gone, so its work is there only if it was stored."""
        run = self._run
        if not run.lane or not run.lane.is_apart or call.snapshot == run.history.checkpoint:
            return True
        return any(saved.snapshot == call.snapshot for saved in run.history.all(WorkSaved))

    def _take_over(self, snapshot: Snapshot | None) -> None:
        if snapshot:
            self._run.workdir.restore(snapshot)

    def _call(
        self,
        agent: ChosenAgent,
        purpose: Purpose,
        prompt: str,
        read_only: bool,
        subject: str | None,
    ) -> AgentReply:
        run = self._run
        check_spending(run)
        call = {
            "step": self._step.id,
            "purpose": purpose,
            "agent": agent.name,
            "model": agent.model,
        }
        run.policy.require("agent_call", **call, read_only=read_only)

        call["branch"] = self._lane
        notes, repository = Notes(run.journal.store.database), run.history.started.repository
        # Lanes that only read share the files, which are looked at once they have all ended.
        before = run.workdir.snapshot() if read_only and not run.lane else None
        with run.journal.lock:
            name = f"agent-{run.history.usage.agent_calls + 1:02}-{purpose}"
            prompt_file = run.write(f"{name}.prompt.md", prompt)
            usd, tokens = allowance(run, "usd"), allowance(run, "tokens")
            budget = {"budget_usd": usd, "budget_tokens": math.ceil(tokens) if tokens else None}
            run.record(
                AgentCallStarted(**call, **budget, read_only=read_only, transcript=f"{name}.log")
            )
        reply = agent.call(
            AgentRequest(
                purpose=purpose,
                read_only=read_only,
                task_key=run.task.key,
                working_dir=run.workdir.path,
                inputs_dir=run.inputs_dir,
                model=agent.model,
                lane=self._lane,
                max_turns=run.options.max_turns,
                **budget,
                state_dir=run.state_dir(agent.name),
                notes=() if read_only else tuple(note.text for note in notes.all(repository)),
            ),
            run.secrets.redact(prompt),
            launcher=run.launcher,
            transcript=run.output_dir / f"{name}.log",
            timeout=min(self._step.timeout or run.roster.timeout, seconds_left(run)),
            on_activity=run.on_activity,
            on_deed=lambda deed: run.record(
                AgentActed(step=self._step.id, deed=deed, branch=self._lane)
            ),
        )

        run.record(
            AgentCallFinished(
                **call | {"model": reply.model or agent.model},
                status=reply.status,
                text=reply.text,
                subject=subject,
                usage=reply.usage,
                snapshot=None if read_only else run.save_work(),
                ignored=() if read_only else run.ignored_since(prompt_file),
                transcript=run.journal.store.put(_abridged(run.output_dir / f"{name}.log")),
            )
        )
        for text in () if read_only else reply.notes[-limits.NOTES :]:
            notes.add(repository, text, run.secrets, run.journal.run_id)
        for warning in reply.warnings:
            run.warn(warning)
        if before:
            self.discard_edits(before, f"The read-only {purpose} call")
        return reply


def _abridged(transcript: Path) -> bytes:
    """Read a transcript, less its middle if it is over the limit."""
    half, size = limits.STORED_TRANSCRIPT_BYTES // 2, transcript.stat().st_size
    with transcript.open("rb") as file:
        if size <= 2 * half:
            return file.read()
        start = file.read(half)
        file.seek(-half, os.SEEK_END)
        return start + f"\n[{size - 2 * half:,} bytes are left out]\n".encode() + file.read(half)
