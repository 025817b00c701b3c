from collections.abc import Callable, Collection, Mapping
from functools import partial
from typing import Any, NoReturn

from airlane.sdk import unsupported
from airlane.sdk.decorators.base import task_decorator_factory
from airlane.sdk.decorators.operators import DecoratedOperator
from airlane.standard.operators.python import BranchPythonOperator, PythonOperator, ShortCircuitOperator


class CallingDecoratedOperator(DecoratedOperator):
    """Goes before an operator that takes the function and its arguments itself."""

    def __init__(
        self,
        *,
        python_callable: Callable[..., Any],
        op_args: Collection[Any] | None = None,
        op_kwargs: Mapping[str, Any] | None = None,
        **kwargs: Any,
    ) -> None:
        call: dict[str, Any] = {"python_callable": python_callable, "op_args": op_args, "op_kwargs": op_kwargs}
        super().__init__(kwargs_to_upstream=call, **call, **kwargs)


class _PythonDecoratedOperator(CallingDecoratedOperator, PythonOperator):
    custom_operator_name = "@task"
    template_fields = PythonOperator.template_fields
    template_fields_renderers = PythonOperator.template_fields_renderers


class _BranchPythonDecoratedOperator(_PythonDecoratedOperator, BranchPythonOperator):
    custom_operator_name = "@task.branch"


class _ShortCircuitDecoratedOperator(_PythonDecoratedOperator, ShortCircuitOperator):
    custom_operator_name = "@task.short_circuit"


python_task = partial(task_decorator_factory, decorated_operator_class=_PythonDecoratedOperator)
branch_task = partial(task_decorator_factory, decorated_operator_class=_BranchPythonDecoratedOperator)
short_circuit_task = partial(task_decorator_factory, decorated_operator_class=_ShortCircuitDecoratedOperator)


def stub_task(*args: Any, **kwargs: Any) -> NoReturn:
    unsupported.refuse("Tasks in other languages", "@task.stub")
