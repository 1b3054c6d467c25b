"""What every tool works with, and the one gate that every change passes."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from devbot.api import Deed, Secrets
from devbot_agent import CREDENTIALS
from devbot_agent.job import Acted, Job, Notice, Tell
from devbot_agent.library import GUIDE, Library, guide_in
from devbot_agent.permissions import Proposal, decide, hiding
from devbot_agent.sessions import Session
from devbot_agent.workspace import ToolError, Workspace

_JOURNALLED_CHARACTERS = 20_000


@dataclass(frozen=True)
class Approval:
    """A person's word on a proposal."""

    word: Literal["yes", "always", "no"]
    comment: str = ""


class Person(Protocol):
    """Someone at the prompt."""

    async def approve(self, proposal: Proposal) -> Approval:
        """Show the whole of a proposal, and ask."""

    async def answer(self, question: str) -> str:
        """Put the agent's question."""


@dataclass(frozen=True)
class Surroundings:
    """What the process that holds a conversation gives it."""

    env: Mapping[str, str] = field(repr=False)
    """For commands, with no provider's key in it."""
    keys: Mapping[str, str] = field(repr=False)
    secrets: Secrets
    tell: Tell
    person: Person | None = None
    confined: Callable[[Sequence[str]], Sequence[str]] | None = None
    """Wraps each command, where this process is not in the sandbox itself."""
    passed: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables that MCP servers may be given, besides those in `env`."""


class Bench:
    """One conversation's workspace, permissions and session."""

    def __init__(self, job: Job, session: Session, around: Surroundings) -> None:
        self.job, self.session, self.around = job, session, around
        self.library = Library.gather(job, self.warn)
        readable = [job.inputs_dir, *(each.file.parent for each in self.library.skills.values())]
        self.workspace = Workspace(
            job.working_dir.resolve(), [each.resolve() for each in readable if each]
        )
        self.question: str | None = None
        """What the agent has asked with nobody there, which ends the request."""
        self.guided: set[Path] = set()
        """The folders whose AGENTS.md the model has in its context."""
        self._standing: set[tuple[str, str]] = set()
        self.one_at_a_time = asyncio.Lock()
        """Held while a person is being asked."""

    @property
    def command_env(self) -> dict[str, str]:
        """What the processes that the agent starts may see."""
        withheld = {*CREDENTIALS, *self.around.keys, *self.job.config.server_variables}
        return {name: value for name, value in self.around.env.items() if name not in withheld}

    def warn(self, text: str) -> None:
        """Tell of something that is wrong, and does not stop the work."""
        self.around.tell(Notice(type="warning", text=text))

    def readable(self, tool: str, path: str) -> Path:
        """Return the real file or folder, if a tool may read it."""
        real = self.workspace.for_reading(path)
        if rule := self.hiding(tool, real):
            raise ToolError(f"Denied: the rule {rule} forbids it.")
        return real

    def hiding(self, tool: str, real: Path) -> str | None:
        """Return the rule that keeps a tool from a real path, if there is one."""
        return hiding(tool, self.workspace.name_of(real), self.job.config.permissions)

    async def permit(self, proposal: Proposal) -> None:
        """Journal a proposal with the decision on it, and return only if it may go ahead."""
        ruling, person = (
            decide(proposal, self.job.mode, self.job.config.permissions),
            self.around.person,
        )
        # "Always" holds for all edits, for one command, or for one tool of another kind.
        scope = (proposal.tool, proposal.subject if proposal.risk else "")
        scope = ("edit", "") if proposal.shown else scope

        if ruling.action == "allow":
            return self._journal(proposal, "allowed")
        if ruling.action == "deny":
            raise self.refusal(proposal, ruling.reason)
        if not person:
            raise self.refusal(proposal, f"{ruling.reason}, and nobody is here to approve it")

        if scope not in self._standing or proposal.is_high_risk:
            async with self.one_at_a_time:
                approval = await person.approve(proposal)
            if approval.word == "no":
                said = f", and said: {approval.comment}" if approval.comment else ""
                raise self.refusal(proposal, f"the user refused{said}")
            self._standing |= {scope} if approval.word == "always" else set()
        return self._journal(proposal, "approved")

    def refusal(self, proposal: Proposal, reason: str) -> ToolError:
        """Journal a denial, and return what tells the model of it."""
        self._journal(proposal, "denied", reason)
        return ToolError(f"Denied: {reason.rstrip('.')}. Do not try to get around this.")

    def guides_for(self, real: Path) -> str:
        """Return each AGENTS.md between the root and a file that the model has not yet seen."""
        root, found = self.workspace.root, ""
        below = [each for each in reversed(real.parents) if root in each.parents]
        for folder in () if self.job.judges else below:
            if folder not in self.guided and (guide := guide_in(folder, root, self.warn)):
                self.guided.add(folder)
                found += f"\n\n[{self.workspace.name_of(folder / GUIDE)} applies here]\n{guide}"
        return found

    def _journal(
        self,
        proposal: Proposal,
        decision: Literal["allowed", "approved", "denied"],
        reason: str | None = None,
    ) -> None:
        subject = self.clean(proposal.subject)[:_JOURNALLED_CHARACTERS]
        deed = Deed(tool=proposal.tool, subject=subject, decision=decision, reason=reason)
        self.session.journal(deed)
        self.around.tell(Acted(deed=deed))

    def clean(self, text: str) -> str:
        """Make text fit to leave: with no credential, and nothing that UTF-8 cannot hold."""
        return self.around.secrets.redact(text.encode(errors="replace").decode())
