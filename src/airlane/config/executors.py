"""`[core] executor`: `Global[,More];team=A,B`, where each may be written `alias:Executor`."""

from collections.abc import Sequence
from typing import NamedTuple

from airlane.config.settings import Settings
from airlane.model.errors import Invalid
from airlane.model.scope import GLOBAL

CORE_EXECUTORS = {
    "LocalExecutor": "airflow.executors.local_executor.LocalExecutor",
    "CeleryExecutor": "airflow.providers.celery.executors.celery_executor.CeleryExecutor",
    "KubernetesExecutor": "airflow.providers.cncf.kubernetes.executors.kubernetes_executor.KubernetesExecutor",
}
_REPLACED = {
    "CeleryKubernetesExecutor": "CeleryExecutor,KubernetesExecutor",
    "LocalKubernetesExecutor": "LocalExecutor,KubernetesExecutor",
    "SequentialExecutor": "LocalExecutor",
    "DebugExecutor": "LocalExecutor",
}
_HARMLESS_IN_A_POD = ("image", "imagePullPolicy", "resources", "env.*.value")


class ExecutorName(NamedTuple):
    team: str
    alias: str | None
    classpath: str

    @property
    def class_name(self) -> str:
        return self.classpath.rpartition(".")[2]


def executor_names(settings: Settings) -> list[ExecutorName]:
    """Global ones first. Each owner's first is its default."""
    try:
        return _parse(settings.get("core", "executor"), settings.multi_team)
    except Invalid as error:
        raise Invalid(f"{settings.describe('core', 'executor')}: {error}") from None


def choose(names: Sequence[ExecutorName], team: str, wanted: str | None) -> ExecutorName:
    """By alias, class name or module path: the team's own before the global one."""
    available = [name for owner in dict.fromkeys([team, GLOBAL]) for name in names if name.team == owner]
    for name in available:
        if not wanted or wanted in (name.alias, name.class_name, name.classpath):
            return name
    choices = ", ".join(dict.fromkeys(name.alias or name.class_name for name in available))
    raise Invalid(f"The executor {wanted!r} is not available{team and f' to team {team}'}: choose from {choices}")


def pod_override_fields(settings: Settings, team: str) -> list[str]:
    """What a task may set in its pod. Where code is confined, nothing that reaches beyond its own container."""
    own = [f"spec.containers.base.{field}" for field in _HARMLESS_IN_A_POD] if settings.multi_team else ["*"]
    return own + settings.get_list("kubernetes_executor", "pod_override_fields", team)


def as_seen_by(settings: Settings, team: str) -> str:
    """The setting without other teams' parts."""
    return ";".join(part for owner, _, part in _parts(settings.get("core", "executor")) if owner in (GLOBAL, team))


def _parts(text: str) -> list[tuple[str, str, str]]:
    """The owner, its list of executors, and the two as they were written."""
    parts = [part.strip() for part in text.split(";") if part.strip()]
    return [(part.rpartition("=")[0].strip(), part.rpartition("=")[2], part) for part in parts]


def _parse(text: str, multi_team: bool) -> list[ExecutorName]:
    parts = _parts(text)
    if not parts or parts[0][0] != GLOBAL:
        raise Invalid("a global executor, with no `team=`, must come first")
    names: list[ExecutorName] = []
    for team, items, _ in parts:
        owner = f"team {team!r}" if team else "the global list"
        if team and not multi_team:
            raise Invalid(f"an executor for {owner} needs [core] multi_team = True")
        if any(name.team == team for name in names):
            raise Invalid(f"{owner} appears twice: list its executors once, with commas between them")
        own = [_parse_one(team, item) for item in items.split(",")]
        for labels in ([name.classpath for name in own], [name.alias for name in own if name.alias]):
            if repeated := [label for label in labels if labels.count(label) > 1]:
                raise Invalid(f"{owner} has a duplicate: {repeated[0]}")
        names += own
    return names


def _parse_one(team: str, item: str) -> ExecutorName:
    alias, _, name = (word.strip() for word in item.rpartition(":"))
    if replacement := _REPLACED.get(name.rpartition(".")[2]):
        raise Invalid(f"{name} is not supported: write {replacement} in its place")
    classpath = CORE_EXECUTORS.get(name, name)
    if "." not in classpath or ":" in alias or not all(word.isidentifier() for word in classpath.split(".")):
        raise Invalid(f"{item.strip()!r} is not an executor: use {', '.join(CORE_EXECUTORS)} or a class's full path")
    return ExecutorName(team, alias or None, classpath)
