"""Every public name of `airflow.sdk`. Each is imported on first use, so a task pays only for what its file needs."""

from importlib import import_module
from typing import Any

__version__ = "1.4.1"  # of the Airflow task SDK that this one stands in for

_MODULES = {
    ".data.conf": "conf",
    ".data.connection": "Connection",
    ".data.hook": "BaseHook",
    ".data.object_storage": "ObjectStoragePath",
    ".data.variable": "Variable",
    ".data.xcom": "BaseXCom",
    ".decorators.asset": "asset",
    ".decorators.dag": "dag",
    ".decorators.roles": "result setup teardown",
    ".decorators.task": "task",
    ".decorators.task_group": "task_group",
    ".definitions.assets": "Asset AssetAccessControl AssetAlias AssetAll AssetAny AssetWatcher Metadata",
    ".definitions.branch": "BaseBranchOperator BranchMixIn SkipMixin",
    ".definitions.context": "Context get_current_context get_parsing_context",
    ".definitions.dag": "DAG",
    ".definitions.deadlines": "AsyncCallback DeadlineAlert DeadlineReference SyncCallback",
    ".definitions.dependencies": "EdgeModifier Label chain chain_linear cross_downstream",
    ".definitions.links": "BaseOperatorLink",
    ".definitions.operator": "BaseAsyncOperator BaseOperator",
    ".definitions.params": "Param ParamsDict",
    ".definitions.resolvable": "literal",
    ".definitions.resumable": "ResumableJobMixin",
    ".definitions.sensor": "BaseSensorOperator PokeReturnValue",
    ".definitions.task_group": "TaskGroup",
    ".definitions.xcom_arg": "XComArg",
    ".extensions.notifier": "BaseNotifier",
    ".runtime.task_instance": "TaskInstance",
    ".states": "DagRunState TaskInstanceState TriggerRule WeightRule",
    ".unsupported": """
        AllowedKeyMapper BaseDeadlineReference ChainMapper ChainRetryPolicy DayWindow
        ExceptionRetryPolicy FanOutMapper FixedKeyMapper HourWindow IdentityMapper LoopDecision MinimumCount MonthWindow
        NEVER_EXPIRE PartitionMapper ProductMapper QuarterWindow
        RetryAction RetryDecision RetryPolicy RetryRule RollupMapper SegmentWindow StartOfDayMapper StartOfHourMapper
        StartOfMonthMapper StartOfQuarterMapper StartOfWeekMapper StartOfYearMapper WaitForAll WeekWindow Window
        YearWindow deadline_reference
    """,
    "airlane.timetables": """
        AssetAndTimeSchedule AssetOrTimeSchedule AssetTriggeredTimetable CronDataIntervalTimetable CronTriggerTimetable
        DeltaDataIntervalTimetable DeltaTriggerTimetable EventsTimetable MultipleCronTriggerTimetable
        CronPartitionTimetable PartitionedAssetTimetable PartitionedAtRuntime
    """,
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names.split()}

__all__ = sorted(_HOMES)  # noqa: PLE0605


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'airflow.sdk' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(_HOMES[name], __name__), name)
    return value
