from airlane.sdk.definitions.abstract_operator import AbstractOperator as AbstractOperator
from airlane.sdk.definitions.defaults import DEFAULT_OWNER as DEFAULT_OWNER
from airlane.sdk.definitions.defaults import DEFAULT_QUEUE as DEFAULT_QUEUE
from airlane.sdk.definitions.defaults import DEFAULT_TASK_EXECUTION_TIMEOUT as DEFAULT_TASK_EXECUTION_TIMEOUT
