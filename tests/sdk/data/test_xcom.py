import pytest

from airlane.model.requests import CountXComs, GetXCom, GetXComPage, SetXCom, XComAddress
from airlane.sdk.data import xcom
from airlane.sdk.data.serde import dumps
from airlane.sdk.exceptions import AirflowConfigException
from airlane.sdk.extensions.plugins import load_plugins
from tests.sdk.stand_in import write

AT = XComAddress("dag", "run", "task", "key")
BACKEND = """
    import pathlib
    from airflow.sdk.bases.xcom import BaseXCom

    class Files(BaseXCom):
        @staticmethod
        def serialize_value(value, *, key, task_id, **_):
            (file := pathlib.Path(__file__).with_name(f"{task_id}.{key}")).write_bytes(value)
            return BaseXCom.serialize_value(str(file))

        @staticmethod
        def deserialize_value(result):
            return pathlib.Path(BaseXCom.deserialize_value(result)).read_bytes()

        @classmethod
        def purge(cls, xcom):
            pathlib.Path(xcom.value).unlink()
"""


@pytest.mark.parametrize("length", [0, 3, xcom.PAGE_SIZE, 2 * xcom.PAGE_SIZE + 1])
def test_a_lazy_sequence_reads_like_a_list_one_page_at_a_time(supervisor, length):
    values = [(number,) for number in range(length)]
    supervisor.answers[CountXComs] = lambda _: length
    supervisor.answers[GetXComPage] = lambda it: [dumps(value) for value in values[it.offset : it.offset + it.limit]]
    lazy = xcom.LazyXComSequence(AT)
    assert supervisor.asked == []
    assert list(lazy) == values
    assert len(supervisor.asked) <= 2 + length // xcom.PAGE_SIZE
    assert (lazy[::-7], lazy[-1:], lazy[5:2]) == (values[::-7], values[-1:], [])
    assert dumps({"all": lazy}) == dumps({"all": values})
    with pytest.raises(IndexError):
        lazy[length]


def test_one_item_of_a_lazy_sequence_is_read_alone(supervisor):
    supervisor.answers[CountXComs] = lambda _: 2000
    supervisor.answers[GetXComPage] = lambda it: [dumps(value) for value in range(it.offset, it.offset + it.limit)]
    lazy = xcom.LazyXComSequence(AT)
    assert [lazy[position] for position in (700, 700, 701, 702)] == [700, 700, 701, 702]
    assert [it.limit for it in supervisor.asked if isinstance(it, GetXComPage)] == [1, xcom.PAGE_SIZE]


@pytest.mark.parametrize("config", [{"core.xcom_backend": "files.Files"}])
def test_a_custom_backend_keeps_values_elsewhere(home, supervisor):
    write(home / "config/files.py", BACKEND)
    load_plugins()
    stored = {}
    supervisor.answers[SetXCom] = lambda it: stored.update({it.at: it.value})
    supervisor.answers[GetXCom] = lambda it: stored.get(it.at)
    xcom.push(AT, b"\xff")
    assert stored == {AT: dumps(str(home / "config/task.key"))}
    assert xcom.fetch(AT) == b"\xff"
    xcom.backend().delete("key", "task", "dag", "run")
    assert not (home / "config/task.key").exists()


@pytest.mark.parametrize("config", [{"core.xcom_backend": "pathlib.Path"}])
def test_a_backend_must_extend_the_base():
    with pytest.raises(AirflowConfigException, match="xcom_backend"):
        xcom.encode(1, AT)
