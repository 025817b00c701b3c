"""The DAGs of a folder or a file, loaded in this process."""

import os
import time
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from airlane.config.folder import Folder
from airlane.model.jobs import DagFile
from airlane.processor.discovery import Finder
from airlane.sdk.compiler.dags import encode_dag
from airlane.sdk.definitions.dag import DAG
from airlane.sdk.extensions.plugins import load_plugins
from airlane.sdk.runtime.loading import load_file
from airlane.sdk.runtime.signals import interruptible
from airlane.sdk.tracebacks import user_traceback
from airlane.testing.settings import current_settings


class FileLoadStat(NamedTuple):
    file: str
    duration: timedelta
    dag_num: int
    task_num: int
    dags: str


class DagBag:
    """A file that a DAG processor would refuse is in `import_errors`."""

    def __init__(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        include_examples: bool = False,
        safe_mode: bool | None = None,
        *,
        collect_dags: bool = True,
        bundle_path: str | os.PathLike[str] | None = None,
        bundle_name: str | None = None,
    ) -> None:
        if include_examples:
            raise ValueError("Airlane has no built-in example DAGs: leave include_examples out")
        self._settings = current_settings()
        self.dag_folder = dag_folder or self._settings.get_path("core", "dags_folder")
        self.bundle_path, self.bundle_name = bundle_path, bundle_name
        self.dags: dict[str, DAG] = {}
        self.import_errors: dict[str, str] = {}
        self.dagbag_stats: list[FileLoadStat] = []
        if collect_dags:
            self.collect_dags(safe_mode=safe_mode)

    @property
    def dag_ids(self) -> list[str]:
        return list(self.dags)

    def size(self) -> int:
        return len(self.dags)

    def get_dag(self, dag_id: str) -> DAG | None:
        return self.dags.get(dag_id)

    def collect_dags(
        self,
        dag_folder: str | os.PathLike[str] | None = None,
        only_if_updated: bool = True,
        safe_mode: bool | None = None,
    ) -> None:
        place = Path(dag_folder or self.dag_folder).absolute()
        if place.is_file():
            self.process_file(place, safe_mode=safe_mode)
        elif place.is_dir():
            listing = self._finder(place, safe_mode).scan()
            self.import_errors |= {str(place / path): problem for path, problem in listing.problems.items()}
            for path in listing.files:
                self._process(place / path, place, safe_mode)
        else:
            self.import_errors[str(place)] = f"{place} does not exist"

    def process_file(
        self, filepath: str | os.PathLike[str], only_if_updated: bool = True, safe_mode: bool | None = None
    ) -> list[DAG]:
        file, folder = Path(filepath).absolute(), Path(self.dag_folder).absolute()
        return self._process(file, folder if folder in file.parents else file.parent, safe_mode)

    def bag_dag(self, dag: DAG) -> None:
        """Raises for a DAG that cannot be stored, or whose id another file has."""
        dag.resolve_template_files()
        encode_dag(dag)
        if (first := self.dags.get(dag.dag_id)) and first.fileloc != dag.fileloc:
            raise ValueError(f"The DAG id {dag.dag_id!r} is taken by {first.fileloc}: give this DAG another id")
        self.dags[dag.dag_id] = dag

    def _process(self, file: Path, folder: Path, safe_mode: bool | None) -> list[DAG]:
        root = Path(self.bundle_path).absolute() if self.bundle_path else folder
        path, started, bagged = os.path.relpath(file, root), time.monotonic(), []
        self.import_errors.pop(str(file), None)
        try:
            if self._finder(root, safe_mode).source(path) is None:
                return []
            with interruptible():
                load_plugins()
            for dag in load_file(DagFile(self.bundle_name or "dags-folder", str(root), path)).values():
                self.bag_dag(dag)
                bagged.append(dag)
        except KeyboardInterrupt:
            raise
        except BaseException as error:  # a file may exit, or run out of time
            self.import_errors[str(file)] = user_traceback(error)
        duration, tasks = timedelta(seconds=time.monotonic() - started), sum(len(dag.tasks) for dag in bagged)
        self.dagbag_stats.append(FileLoadStat(path, duration, len(bagged), tasks, str([d.dag_id for d in bagged])))
        return bagged

    def _finder(self, root: Path, safe_mode: bool | None) -> Finder:
        settings = self._settings
        if safe_mode is not None:
            settings = settings.with_variables({"AIRFLOW__CORE__DAG_DISCOVERY_SAFE_MODE": str(safe_mode)})
        return Finder(settings, Folder(root))
