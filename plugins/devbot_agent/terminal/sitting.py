"""One use of `devbot agent`: its desk and its flags, from which conversations are made."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING, Any

from devbot.api import Desk
from devbot_agent.bench import Person, Surroundings
from devbot_agent.config import Config, Profile
from devbot_agent.endpoints import choose, keys_of
from devbot_agent.job import Job, Noted, Report, Tell
from devbot_agent.library import shelves_of
from devbot_agent.sessions import Session

if TYPE_CHECKING:
    from devbot_agent.conversation import Conversation


@dataclass(frozen=True)
class Sitting:
    """Where the agent works, and on what terms."""

    desk: Desk
    config: Config
    model: str | None
    terms: Mapping[str, Any]
    """The mode and the caps, as a `Job` names them."""

    @property
    def folder(self) -> Path:
        """Holds the prompt's history, and the sessions of each working folder."""
        return self.desk.context.home / "agent"

    def sessions(self) -> list[Session]:
        """List this working folder's sessions, latest first."""
        return Session.all(self._shelf, self.desk.context.secrets)

    def session(self, start: str | None) -> Session:
        """Return a new session, or the one whose id starts so, or for "" the latest."""
        secrets = self.desk.context.secrets
        if start is None:
            return Session.new(self._shelf, secrets)
        return Session.find(self._shelf, start, secrets)

    def job(self) -> Job:
        """Return the terms of a conversation, or say what the model lacks."""
        desk = self.desk
        return Job(
            working_dir=desk.working_dir,
            models=tuple(choose(self.model, self.config, desk.context)),
            config=self.config,
            shelves=shelves_of(desk.context),
            inputs_dir=desk.run.inputs_dir if desk.run else None,
            briefing=desk.run.briefing if desk.run else None,
            notes=tuple(desk.notes()),
            **self.terms,
        )

    def keys(self, models: Sequence[Profile]) -> dict[str, str]:
        """Return the keys that some models need."""
        return keys_of(models, self.desk.context.env)

    def conversation(
        self, session: Session, show: Tell, person: Person | None = None
    ) -> "Conversation":
        """Prepare a conversation."""
        from devbot_agent.conversation import Conversation

        desk, job = self.desk, self.job()

        def tell(report: Report) -> None:
            if isinstance(report, Noted):
                desk.remember(report.text)
            show(report)

        around = Surroundings(
            desk.command_env,
            self.keys(job.models),
            desk.context.secrets,
            tell,
            person,
            desk.confined,
            desk.agent_env,
        )
        return Conversation(job, session, around)

    @property
    def _shelf(self) -> Path:
        place = os.fsencode(self.desk.working_dir.resolve())
        return self.folder / "sessions" / sha256(place).hexdigest()[:16]
