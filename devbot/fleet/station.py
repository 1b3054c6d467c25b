"""What all parts of one worker share."""

import logging
import threading
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from devbot.config.workspace import Workspace
from devbot.core.errors import ConfigError
from devbot.core.options import RunOptions
from devbot.core.secrets import Secrets
from devbot.delivery.premises import Premises
from devbot.fleet.log import log
from devbot.store.ledger import FOLLOW_UP, Ledger
from devbot.store.store import Store
from devbot.trackers.schedule import PREFIX


@dataclass(frozen=True)
class Setup:
    """A workspace that has been found good."""

    premises: Premises
    options: RunOptions
    """What `worker_task_args` asks for."""


@dataclass
class Station:
    """One worker: who it is, its store, and the setup in force."""

    id: str
    store: Store
    secrets: Secrets
    load: Callable[[], Setup]
    setup: Setup
    wake: threading.Event = field(default_factory=threading.Event)
    """Has the worker look for something to do."""
    _stamps: object = None

    @property
    def premises(self) -> Premises:
        """The last good workspace, on this host."""
        return self.setup.premises

    @property
    def workspace(self) -> Workspace:
        """The last good workspace."""
        return self.premises.workspace

    @property
    def origins(self) -> list[str]:
        """All that an entry's `source` can be while this workspace is in force."""
        schedules = [f"{PREFIX}{each.id}" for each in self.workspace.schedules]
        return [FOLLOW_UP, *(each.name for each in self.workspace.sources), *schedules]

    @property
    def ledger(self) -> Ledger:
        """The tickets, which this worker can change for as long as it is one of the fleet."""
        return Ledger(self.store.database, self.id)

    def reload(self) -> bool:
        """Take in any edit to the workspace file or the home's env file, and say if there was."""
        files = (self.workspace.file, self.premises.home.path / ".env")
        stamps = [(file.stat().st_mtime_ns, file.stat().st_size) for file in files if file.exists()]
        if stamps == self._stamps:
            return False
        is_first, self._stamps = self._stamps is None, stamps
        try:
            setup = self.load()
        except ConfigError as error:
            log("workspace.broken", logging.ERROR, reason=str(error), using="the last good one")
            return False

        # Its tasks must go on using the store that the worker has open.
        url = {"DEVBOT_DATABASE_URL": self.premises.home.database_url or ""}
        premises = replace(setup.premises, env={**setup.premises.env, **url})
        self.setup = replace(setup, premises=premises)
        if not is_first:
            log("workspace.reloaded", file=str(self.workspace.file))
        return True
