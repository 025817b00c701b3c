"""A parse job: a file's graphs, or its import error."""

import warnings

from airlane.model.jobs import Parsed, ParseJob
from airlane.model.nesting import MAX_DEPTH
from airlane.sdk.compiler.dags import encode_dag
from airlane.sdk.compiler.display import storable
from airlane.sdk.extensions import listeners
from airlane.sdk.runtime.loading import Load
from airlane.sdk.settings import settings
from airlane.sdk.tracebacks import user_traceback

MAX_WARNINGS = 100
ENDLESS = f"A value contains itself or is nested more than {MAX_DEPTH} levels deep, or a function calls itself for ever"


def parse(load: Load, job: ParseJob) -> Parsed:
    failure = None
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        try:
            dags = [] if job.check == "read" else list(load().values())
            for dag in dags:
                dag.resolve_template_files()
            parsed = Parsed(graphs=tuple(encode_dag(dag, placed=True) for dag in dags))
        except BaseException as error:
            failure = error
            parsed = Parsed(error=storable(_described(error)))
    texts = dict.fromkeys(storable(f"{each.category.__name__}: {each.message}") for each in caught)
    parsed.warnings = tuple(texts)[:MAX_WARNINGS]
    parsed.heard = listeners.heard()
    if job.check:
        from airlane.sdk.checking import report  # it would make every fork slower

        parsed.problems = report.problems(job.file, failure)
    return parsed


def _described(error: BaseException) -> str:
    whole = settings().get_bool("core", "dagbag_import_error_tracebacks")
    text = user_traceback(error) if whole else f"{type(error).__name__}: {error}"
    if isinstance(error, RecursionError):
        return f"{text.rstrip()}. {ENDLESS}"
    if not isinstance(error, ModuleNotFoundError):
        return text
    from airlane.sdk.checking import failures  # as for `report`

    return text.rstrip() + failures.advice(error)
