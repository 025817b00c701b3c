"""Build the executors that `[core] executor` names."""

from functools import lru_cache, partial

from airlane.config import Settings, classes
from airlane.config.executors import CORE_EXECUTORS, ExecutorName, choose, executor_names
from airlane.executors.base import Executor
from airlane.executors.local import LocalExecutor
from airlane.executors.remote import RemoteExecutor
from airlane.model.errors import Invalid
from airlane.store.database import Store
from airlane.worker.starting import Starter

# Airflow's class paths name Airlane's own executors. A module is named for the extra that it needs.
BUILT_IN = {
    CORE_EXECUTORS["LocalExecutor"]: "local",
    CORE_EXECUTORS["CeleryExecutor"]: "celery",
    CORE_EXECUTORS["KubernetesExecutor"]: "kubernetes",
}


class Executors:
    def __init__(self, store: Store, supervisor: Starter) -> None:
        names = executor_names(store.settings)
        self._choose = lru_cache(1024)(partial(choose, names))
        self._built = {name: _load(name, store.settings)(store, name, supervisor) for name in names}
        self.all = list(self._built.values())
        self.by_key = {executor.key: executor for executor in self.all}

    def choose(self, team: str, wanted: str | None) -> Executor:
        return self._built[self._choose(team, wanted)]


def _load(name: ExecutorName, settings: Settings) -> type[Executor]:
    path, advice = name.classpath, ""
    if module := BUILT_IN.get(path):
        path, advice = f"airlane.executors.{module}.{name.class_name}", f"; install Airlane with its `{module}` extra"
    elif path.startswith("airflow."):
        raise Invalid(f"[core] executor: {path} is not supported; use one of {', '.join(CORE_EXECUTORS)}")
    try:
        found = classes.load(settings, path)
    except Invalid as error:
        raise Invalid(f"[core] executor: cannot load {name.classpath}: {error.__cause__}{advice}") from error
    if not (isinstance(found, type) and issubclass(found, LocalExecutor | RemoteExecutor)):
        raise Invalid(f"[core] executor: {path} must extend LocalExecutor or airlane.executors.remote.RemoteExecutor")
    if name.team and not found.supports_multi_team:
        raise Invalid(f"[core] executor: {path} cannot serve a team: it lacks supports_multi_team = True")
    return found
