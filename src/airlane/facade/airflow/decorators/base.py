from airlane.sdk.decorators.base import TaskDecorator as TaskDecorator
from airlane.sdk.decorators.base import task_decorator_factory as task_decorator_factory
from airlane.sdk.decorators.operators import DecoratedMappedOperator as DecoratedMappedOperator
from airlane.sdk.decorators.operators import DecoratedOperator as DecoratedOperator
from airlane.sdk.decorators.operators import get_unique_task_id as get_unique_task_id
