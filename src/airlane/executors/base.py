"""What every executor has. Each extends either `local.LocalExecutor` or `remote.RemoteExecutor`."""

from typing import ClassVar

from airlane.config.executors import ExecutorName
from airlane.model.errors import Invalid
from airlane.store.database import Store
from airlane.worker.starting import Starter


class Executor:
    """Its methods are called on the scheduler's event loop, and must not block."""

    supports_multi_team: ClassVar[bool] = False

    def __init__(self, store: Store, name: ExecutorName, supervisor: Starter) -> None:
        self.store, self.settings, self.team, self.supervisor = store, store.settings, name.team, supervisor
        self.key = f"{name.team}={name.classpath}"  # the same in every scheduler
        self.parallelism = self.settings.get_int("core", "parallelism", name.team)
        if self.parallelism < 1:
            raise Invalid("[core] parallelism must be at least 1")

    async def start(self) -> None:
        """Before the first turn."""

    async def close(self) -> None:
        """After the last."""
