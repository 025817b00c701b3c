from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from airlane.sdk.decorators.base import task_decorator_factory
from airlane.sdk.decorators.operators import DecoratedOperator
from airlane.sdk.definitions.context import Context
from airlane.sdk.sentinels import SET_DURING_EXECUTION
from airlane.standard.operators.bash import BashOperator


class _BashDecoratedOperator(DecoratedOperator, BashOperator):
    """The function returns the command, which is then rendered as a template."""

    custom_operator_name = "@task.bash"
    template_fields: Collection[str] = (*DecoratedOperator.template_fields, *BashOperator.template_fields)
    template_fields_renderers: Mapping[str, str] = {
        **DecoratedOperator.template_fields_renderers,
        **BashOperator.template_fields_renderers,
    }
    overwrite_rtif_after_execution = True

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(bash_command=SET_DURING_EXECUTION, **kwargs)

    def execute(self, context: Context) -> Any:
        context.update(self.op_kwargs)
        command = self.python_callable(*self.op_args, **self.determine_kwargs(context))
        if not isinstance(command, str) or not command.strip():
            raise TypeError(f"A @task.bash function must return a command, not {command!r}")
        self.bash_command = str(self.render_template(command, context))
        return super().execute(context)


bash_task = partial(task_decorator_factory, decorated_operator_class=_BashDecoratedOperator)
