import asyncio

import msgspec
import pytest

from airlane.model.graph import TaskNode
from airlane.model.inbox import SHARDS
from airlane.model.jobs import DagFile, Parsed
from airlane.model.scope import GLOBAL, SYSTEM
from airlane.processor.recording import record, sync_bundles
from airlane.processor.tracking import Reading
from airlane.processor.writing import Writer
from airlane.store import inbox, parse_requests
from airlane.store.schema.dags import dag, dag_bundle_team, dag_code, dag_tag, dag_version, dag_warning, import_error
from tests.processor.graphs import add_teams, finding, graph, rows, save


@pytest.fixture
def config():
    return {"core.multi_team": True, "core.executor": "LocalExecutor;red=ours:LocalExecutor"}


@pytest.fixture(autouse=True)
def teams(store):
    add_teams(store, "red", "blue")


def told(store):
    with store.writing(SYSTEM) as tx:
        return sorted(letter.dag_id for letter in inbox.take(tx, range(SHARDS)))


def errors(store):
    return dict(rows(store, import_error, "filename", "stacktrace"))


def test_only_a_changed_graph_makes_a_version(store):
    save(store, "a.py", graph("sales", tags=("old",)), source="first")
    assert told(store) == ["sales"]
    save(store, "a.py", graph("sales", tags=("old",)), source="commented")
    assert told(store) == []
    save(store, "a.py", graph("sales", "work", "more", tags=("new", "new")), source="longer")
    assert told(store) == ["sales"]
    assert rows(store, dag_version, "version_number") == [(1,), (2,)]
    assert rows(store, dag_code, "source_code") == [("commented",), ("longer",)]
    assert rows(store, dag_tag, "name") == [("new",)]


def test_a_broken_file_keeps_its_dags_and_a_removed_definition_retires_one(store):
    save(store, "a.py", graph("kept"), graph("removed"))
    save(store, "a.py", errors=["NameError"])
    assert rows(store, dag, "is_stale", "has_import_errors") == [(False, True)] * 2
    assert errors(store) == {"a.py": "NameError"}
    save(store, "a.py", graph("kept"))
    assert rows(store, dag, "dag_id", "is_stale", "has_import_errors") == [
        ("kept", False, False),
        ("removed", True, False),
    ]
    assert errors(store) == {}
    told(store)
    save(store, "a.py", graph("kept"), graph("removed"))
    assert (told(store), len(rows(store, dag_version, "id"))) == (["removed"], 2)


@pytest.mark.parametrize("is_stale", [False, True])
def test_another_teams_id_is_refused_without_naming_its_file(store, is_stale):
    save(store, "secret.py", graph("sales"), team="red")
    if is_stale:
        save(store, "secret.py", team="red")
    save(store, "late.py", graph("sales", "other"), graph("innocent"), team="blue")
    assert rows(store, dag, "dag_id", "team") == [("innocent", "blue"), ("sales", "red")]
    assert len(rows(store, dag_version, "id")) == 2
    assert "'sales' is taken by another team" in errors(store)["late.py"]
    assert "secret" not in errors(store)["late.py"]


def test_first_of_two_files_keeps_the_id_until_it_lets_go(store):
    with store.writing(SYSTEM) as tx:
        recorded = record(tx, [finding(store, "a.py", graph("sales")), finding(store, "b.py", graph("sales"))])
    assert recorded.contested == {("global", "b.py"): {"sales"}}
    assert "taken by a.py" in errors(store)["b.py"]
    with store.writing(SYSTEM) as tx:
        record(tx, [finding(store, "b.py", graph("sales")), finding(store, "a.py")])
    assert (rows(store, dag, "relative_fileloc", "is_stale"), errors(store)) == ([("b.py", False)], {})
    assert len(rows(store, dag_version, "id")) == 1


def test_a_team_can_name_only_its_own_executors(store):
    for team in ("red", "blue"):
        save(store, f"{team}.py", graph(team, TaskNode(task_id="work", executor="ours")), team=team)
    assert rows(store, dag, "dag_id") == [("red",)]
    assert "'ours' is not available to team blue" in errors(store)["blue.py"]


def test_missing_pool_is_a_warning_until_it_is_put_right(store):
    assert save(store, "a.py", graph("sales", TaskNode(task_id="work", pool="absent"))).unsettled
    assert "absent" in rows(store, dag_warning, "message")[0][0]
    assert not save(store, "a.py", graph("sales")).unsettled
    assert rows(store, dag_warning, "message") == []


def test_dags_follow_their_bundle_and_go_stale_with_it(store):
    save(store, "a.py", graph("moved"), team="red")
    save(store, "b.py", graph("orphan"), errors=["broken"], team="blue")
    with store.writing(SYSTEM) as tx:
        sync_bundles(tx, {"red": "blue", "global": GLOBAL})
    assert rows(store, dag, "dag_id", "team", "is_stale") == [("moved", "blue", False), ("orphan", "blue", True)]
    assert rows(store, dag_bundle_team, "dag_bundle_name", "team") == [("global", GLOBAL), ("red", "blue")]
    assert (errors(store), len(rows(store, dag_version, "id"))) == ({}, 2)
    with store.writing(SYSTEM) as tx:
        sync_bundles(tx, {})
    assert rows(store, dag, "is_stale") == [(True,), (True,)]


def test_requests_are_taken_once_by_whoever_serves_the_bundle(store):
    with store.writing(SYSTEM) as tx:
        for bundle, path in [("red", "a.py"), ("red", "a.py"), ("red", None), ("red", None), ("blue", "b.py")]:
            parse_requests.add(tx, bundle, path)
        assert sorted(parse_requests.take(tx, ["red"]), key=str) == [("red", "a.py"), ("red", None)]
        assert (parse_requests.exist(tx, ["red"]), parse_requests.exist(tx, ["blue"])) == (False, True)


BAD_GRAPHS = {
    "not_json": b"{",
    "too_deep": b'{"dag_id":"x","schedule":{"classpath":"x"},"default_args":{"a":%b}}' % (b"[" * 10**5 + b"]" * 10**5),
    "escaping_id": msgspec.json.encode(graph("..")),
    "cycle": msgspec.json.encode(graph("cycle", TaskNode(task_id="a", upstream=("a",)))),
    "unknown_upstream": msgspec.json.encode(graph("dangling", TaskNode(task_id="a", upstream=("b",)))),
    "repeated_task": msgspec.json.encode(graph("repeated", "a", "a")),
    "nul": msgspec.json.encode(graph("nul", description="\0")),
}


def test_a_bad_result_harms_no_other_file_in_its_batch(store):
    def reading(name, encoded, code=b"# source"):
        return Reading(GLOBAL, DagFile("global", "/dags", name), Parsed(graphs=(encoded,)), code)

    async def write():
        writer = Writer(store, lambda _: None)
        for name, encoded in BAD_GRAPHS.items():
            writer.add(reading(name, encoded))
        writer.add(reading("bad_source", msgspec.json.encode(graph("bad_source")), code=b"\xff"))
        writer.add(reading("good", msgspec.json.encode(graph("good"))))
        task = asyncio.create_task(writer.run())
        await asyncio.wait_for(writer.idle.wait(), 60)
        task.cancel()

    asyncio.run(write())
    assert rows(store, dag, "dag_id") == [("good",)]
    assert errors(store).keys() == {*BAD_GRAPHS, "bad_source"}
