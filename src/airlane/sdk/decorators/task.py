"""`@task`, and `@task.name` for each decorator that the standard operators or an installed provider offer."""

from collections.abc import Callable
from typing import Any

from airlane.sdk.data.imports import import_string
from airlane.sdk.decorators.base import Task
from airlane.sdk.definitions.context import Context
from airlane.sdk.exceptions import AirflowSkipException
from airlane.sdk.extensions.providers import provided

Condition = Callable[[Context], Any]


class TaskDecoratorCollection:
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.python(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        path = next((each["class-name"] for each in provided("task-decorators") if each["name"] == name), None)
        if path is None:
            raise AttributeError(f"There is no task decorator {name!r}: is its provider installed?")
        decorator = vars(self)[name] = import_string(path)
        return decorator

    def run_if(self, condition: Condition, skip_message: str | None = None) -> Callable[[Task], Task]:
        return self.skip_if(lambda context: not condition(context), skip_message)

    def skip_if(self, condition: Condition, skip_message: str | None = None) -> Callable[[Task], Task]:
        def decorate(decorated: Task) -> Task:
            if not isinstance(decorated, Task):
                raise TypeError("run_if and skip_if go above a @task decorator")
            earlier = decorated.kwargs.get("pre_execute")

            def check(context: Context) -> None:
                if earlier:
                    earlier(context)
                if condition(context):
                    raise AirflowSkipException(skip_message or "Skipped because of its condition")

            return decorated.override(pre_execute=check)

        return decorate


task = TaskDecoratorCollection()
