"""Executing a DAG file."""

import os
import sys
from collections.abc import Callable
from types import CodeType, ModuleType
from typing import Any
from zlib import crc32

from airlane.config.ignore import mentions_dags
from airlane.model.errors import Invalid, NotFound
from airlane.model.jobs import DagFile
from airlane.sdk.definitions import context, scopes, setup_teardown
from airlane.sdk.definitions.dag import DAG
from airlane.sdk.exceptions import AirflowClusterPolicySkipDag
from airlane.sdk.extensions import plugins, policies
from airlane.sdk.runtime.timeout import timeout
from airlane.sdk.settings import settings

Load = Callable[[], dict[str, DAG]]


def compile_file(file: DagFile) -> CodeType:
    """An archive has no code of its own: its members are compiled as they are executed."""
    path = os.path.join(file.root, file.path)
    with open(path, "rb") as source:
        return compile(b"" if _is_archive(file) else source.read(), path, "exec", dont_inherit=True)


def load_file(
    file: DagFile, dag_id: str | None = None, task_id: str | None = None, code: CodeType | None = None
) -> dict[str, DAG]:
    """The ids are only what `get_parsing_context()` tells the file. With one, DAGs are taken as already checked."""
    path = os.path.join(file.root, file.path)
    plugins.extend_path()
    purpose, limit = context.AirflowParsingContext(dag_id, task_id), policies.import_timeout(path)
    if file.root not in sys.path:  # only now, or the search for policies would list every DAG file
        sys.path.append(file.root)
    with timeout(limit, f"Importing {file.path} took more than {limit:g} seconds ([core] dagbag_import_timeout)"):
        codes = _members(path) if _is_archive(file) else [code or compile_file(file)]
        found = [dag for each in codes for dag in _execute(each, _new_module(file, each.co_filename), purpose)]

    dags: dict[str, DAG] = {}
    for dag in found:
        if dag.dag_id in dags:
            raise Invalid(f"The file defines two DAGs with the id {dag.dag_id!r}")
        dag.fileloc, dag.relative_fileloc, dag.bundle_name = path, file.path, file.bundle
        if dag_id is None:
            dag.validate()
        try:
            policies.apply(dag)
        except AirflowClusterPolicySkipDag:
            continue
        dags[dag.dag_id] = dag
    return dags


def _is_archive(file: DagFile) -> bool:
    return file.path.lower().endswith(".zip")


def _members(path: str) -> list[CodeType]:
    """The DAG files at the top of an archive. They may import the rest of it."""
    import zipfile  # slow to import, and rarely needed

    sys.path.insert(0, path)
    with zipfile.ZipFile(path) as archive:
        sources = {
            name: archive.read(name) for name in sorted(archive.namelist()) if name.endswith(".py") and "/" not in name
        }
    take_all = not settings().get_bool("core", "dag_discovery_safe_mode")
    return [
        compile(source, os.path.join(path, name), "exec", dont_inherit=True)
        for name, source in sources.items()
        if take_all or mentions_dags(source)
    ]


def _new_module(file: DagFile, path: str) -> ModuleType:
    """Its name is unique, so that a file named like a library does not hide it. Providers know Airflow's prefix."""
    stem = os.path.splitext(os.path.basename(path))[0].replace(".", "_")
    name = f"unusual_prefix_{crc32(os.fsencode(f'{file.bundle}/{file.path}')):08x}_{stem}"
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = path
    return module


def _execute(code: CodeType, module: ModuleType, purpose: context.AirflowParsingContext) -> list[DAG]:
    """The DAGs that a `with` block or `@dag` built, and those that the file has a name for."""
    registered: dict[DAG, None] = {}
    stacks: list[list[Any]] = [
        scopes.dags,
        scopes.groups,
        scopes.registered,
        setup_teardown.open_blocks,
        context.parsing,
    ]
    depths = [len(stack) for stack in stacks]
    scopes.registered.append(registered)
    context.parsing.append(purpose)
    try:
        exec(code, vars(module))
    finally:
        for stack, depth in zip(stacks, depths, strict=True):
            del stack[depth:]
    named = [value for value in vars(module).values() if issubclass(type(value), DAG)]
    return list(registered | dict.fromkeys(named))


def load_dag(load: Load, dag_id: str) -> DAG:
    dag = load().get(dag_id)
    if dag is None:
        raise NotFound(f"DAG {dag_id!r} is no longer in its file")
    return dag
