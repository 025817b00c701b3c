"""Proof that a process has died, good on its own host: the kernel drops a process's file lock when it dies."""

import fcntl
import socket
from pathlib import Path

from airlane.config import Settings
from airlane.model.errors import Invalid
from airlane.model.values import new_id


class Presence:
    def __init__(self, settings: Settings) -> None:
        self.id = new_id()
        self._path = _path(settings, self.id)
        try:
            self._path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self._file = self._path.open("w")
        except OSError as error:
            raise Invalid(
                f"Cannot write in {self._path.parent}: {error.strerror}. "
                "Check the permissions and the free space there, or name another place in AIRFLOW_HOME"
            ) from None
        fcntl.flock(self._file, fcntl.LOCK_EX)

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        self.release()

    def release(self) -> None:
        """As a crash would: the file stays, to tell a successor what the database could not be told."""
        self._file.close()


def has_died(settings: Settings, hostname: str, presence: str) -> bool:
    """False when it lives, and when that cannot be told from here."""
    if hostname != socket.gethostname():
        return False
    try:
        with _path(settings, presence).open() as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def _path(settings: Settings, presence: str) -> Path:
    return settings.home / "run" / f"{Path(presence).name}.lock"
