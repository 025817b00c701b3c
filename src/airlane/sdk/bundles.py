"""What a custom bundle class builds on."""

import fcntl
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airlane.sdk.settings import settings


@dataclass(frozen=True)
class BundleVersion:
    version: str
    data: dict[str, Any] | None = None


def get_bundle_storage_root_path() -> Path:
    return Path(tempfile.gettempdir(), "airflow", "dag_bundles")


class BaseDagBundle(ABC):
    """Airlane stores the files of each version itself, so it never asks for an earlier `version`."""

    supports_versioning = False

    def __init__(
        self,
        *,
        name: str,
        refresh_interval: int = 300,
        version: str | None = None,
        version_data: dict[str, Any] | None = None,
        view_url_template: str | None = None,
    ) -> None:
        self.name = name
        self.refresh_interval = refresh_interval
        self.version = version
        self.version_data = version_data
        self.base_dir = get_bundle_storage_root_path() / name
        self.versions_dir = self.base_dir / "versions"
        self.is_initialized = self._is_locked = False
        self._view_url_template = view_url_template

    def initialize(self) -> None:
        self.is_initialized = True

    @property
    @abstractmethod
    def path(self) -> Path: ...

    @abstractmethod
    def get_current_version(self) -> str | BundleVersion | None: ...

    @abstractmethod
    def refresh(self) -> None: ...

    def view_url_template(self) -> str | None:
        return self._view_url_template

    def view_url(self, version: str | None = None) -> str | None:
        template = self.view_url_template()
        return template and template.replace("{version}", version or "")

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Against other processes. It may be nested."""
        self.base_dir.parent.mkdir(parents=True, exist_ok=True)
        was_locked, self._is_locked = self._is_locked, True
        try:
            with self.base_dir.with_name(f".{self.name}.lock").open("w") as file:
                if not was_locked:
                    fcntl.flock(file, fcntl.LOCK_EX)
                yield
        finally:
            self._is_locked = was_locked


class LocalDagBundle(BaseDagBundle):
    def __init__(self, *, path: str | None = None, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._path = Path(path) if path else settings().get_path("core", "dags_folder")

    @property
    def path(self) -> Path:
        return self._path

    def get_current_version(self) -> None:
        return None

    def refresh(self) -> None:
        pass
