"""Filters, orders and pages."""

import random
from itertools import product

import pytest
from msgspec.structs import replace
from sqlalchemy import Engine, event, text

from airlane.api.queries import Parameters
from airlane.model.scope import GLOBAL, SYSTEM
from airlane.model.values import new_id
from airlane.operations import teams
from airlane.store import events, instances
from airlane.store.listing import base, plans
from airlane.store.listing.instances import LISTING
from tests.api.estate import add_estate
from tests.api.server import ok
from tests.databases import on_postgres
from tests.graphs import node
from tests.world import day

INSTANCES = "/dags/~/dagRuns/~/taskInstances"
SAMPLES = {"string": "a|b", "integer": 1, "number": 0.5, "boolean": "true", "date-time": "2024-03-01T00:00:00+02:00"}


def sample(name, schema):
    schema = schema.get("items", schema)
    values = [value for option in schema.get("anyOf", [schema]) for value in option.get("enum", ()) if value]
    return values or ["a=b" if name == "extra" else SAMPLES[schema.get("format", schema["type"])]]


def test_every_documented_filter_and_order_can_be_used(server, api, world):
    ids = add_estate(world, "shop", GLOBAL) | {"dag_id": "shop", "dag_run_id": "one", "task_id": "each"}
    paths, tried = ok(api.get(f"{server.url}/openapi.json"))["paths"], 0
    for route in server.app.routes:
        calls = [it.call for it in route.dependant.dependencies] if hasattr(route, "dependant") else []
        for parameters in (it for it in calls if isinstance(it, Parameters) and it.listing and "GET" in route.methods):
            for parameter in paths[route.path_format]["get"]["parameters"]:
                if parameter["in"] == "query" and (name := parameter["name"]) in parameters.kinds.keys() - {"cursor"}:
                    for value in sample(name, parameter["schema"]):
                        answer = api.get(
                            server.url + route.path_format.format(**ids), params={"dag_id": "shop", name: value}
                        )
                        assert answer.is_success or "does not support" in answer.text, (route.path, name, answer.text)
                        tried += 1
    assert tried > 500


@pytest.fixture
def history(world):
    """Runs with many ties and nulls in every order."""
    rng = random.Random(7)
    world.add_dag("etl", node("a"), node("b", display_name="Load it"))
    for number in range(1, 8):
        states = {task: rng.choice(["success", "failed", None]) for task in "ab"}
        logical_date = rng.choice([day(number), None])
        world.add_run("etl", f"r{number}", rng.choice(["queued", "failed"]), states, logical_date=logical_date)


@pytest.mark.parametrize(
    ("path", "key", "orders"),
    [
        (INSTANCES, "task_instances", ["state", "start_date", "logical_date", "duration", "rendered_map_index"]),
        ("/dags/etl/dagRuns", "dag_runs", ["state", "logical_date", "duration", "conf"]),
        ("/eventLogs", "event_logs", ["when", "task_id", "owner"]),
    ],
)
def test_cursors_walk_the_same_rows_as_offsets_both_ways(api, history, path, key, orders, monkeypatch):
    monkeypatch.setattr(plans, "FAR", 1)
    for first, sign in product(orders, ("", "-")):
        params = {"order_by": [sign + first, "-" + orders[0]]}
        whole = ok(api.get(path, params=params))[key]
        assert ok(api.get(path, params={**params, "offset": 2, "limit": 4}))[key] == whole[2:6]
        pages = [ok(api.get(path, params={**params, "limit": 3, "cursor": ""}))]
        while cursor := pages[-1]["next_cursor"]:
            pages.append(ok(api.get(path, params={**params, "limit": 3, "cursor": cursor})))
        assert [row for page in pages for row in page[key]] == whole, sign + first
        assert {page["total_entries"] for page in pages} == {len(whole)}
        page, rows = pages[-1], pages[-1][key]
        while cursor := page["previous_cursor"]:
            page = ok(api.get(path, params={**params, "limit": 3, "cursor": cursor}))
            rows = page[key] + rows
        assert rows == whole, sign + first


def test_null_sorts_last_on_every_database(api, history):
    dates = [run["logical_date"] for run in ok(api.get("/dags/etl/dagRuns?order_by=logical_date"))["dag_runs"]]
    known = sorted(filter(None, dates))
    assert 0 < len(known) < len(dates) and dates == known + [None] * (len(dates) - len(known))


def test_totals_and_limits(api, history, monkeypatch):
    def page(**params):
        found = ok(api.get(INSTANCES, params=params))
        return len(found["task_instances"]), found["total_entries"], found["total_entries_limit"]

    assert [page(limit=0), page(limit=5, offset=12), page(offset=99)] == [(0, 14, None), (2, 14, None), (0, 14, None)]
    assert page(limit=10**30) == (14, 14, None)
    monkeypatch.setattr(plans, "COUNT_AHEAD", 6)
    assert [page(limit=2), page(limit=2, offset=4), page(limit=2, offset=10)] == [(2, 6, 6), (2, 10, 10), (2, 14, None)]


@pytest.mark.parametrize("query", ["order_by=-logical_date", "order_by=run_after", "state=success&state=none"])
def test_a_long_list_takes_another_plan_to_the_same_rows(api, history, monkeypatch, query):
    short = ok(api.get(f"{INSTANCES}?{query}"))["task_instances"]
    monkeypatch.setattr(plans, "COUNT_AHEAD", 2)
    assert len(short) > 2 and ok(api.get(f"{INSTANCES}?{query}"))["task_instances"] == short


@pytest.mark.parametrize(("limit", "offset"), [(2, 0), (2, 2), (14, 0), (2, 12)])
def test_a_long_list_keeps_its_nulls_last_when_reversed(world, history, monkeypatch, limit, offset):
    query = base.Query(order_by=["-start_date"], nulls_last=True)
    whole = world.do(LISTING.window, query).rows
    assert whole[3].start_date and not whole[-1].start_date
    monkeypatch.setattr(plans, "COUNT_AHEAD", 2)
    assert world.do(LISTING.window, replace(query, limit=limit, offset=offset)).rows == whole[offset:][:limit]


def test_many_matches_are_sorted_by_their_keys_to_the_same_rows(api, history, monkeypatch):
    address = f"{INSTANCES}?state=success&state=none&order_by=-run_after&offset=1&limit=3"
    few = ok(api.get(address))
    monkeypatch.setattr(plans, "FAR", 2)
    assert len(few["task_instances"]) == 3 and ok(api.get(address)) == few


@pytest.mark.parametrize(("heads", "sortable"), [((1, 2), 0), ((1, 2), 100), ((4, 12), 100), ((20, 20), 0)])
def test_a_page_is_the_same_wherever_its_rows_are_in_the_index(world, history, monkeypatch, heads, sortable):
    world.do(teams.create, "other")
    world.add_dag("theirs", node("a"), node("b"), node("c"), team="other")
    world.add_run("theirs", "r1", "failed", {"a": "success", "b": "failed"}, logical_date=day(9))
    filters = [{}, {"state": ["success", None]}, {"logical_date_gte": day(4)}, {"task_display_name_pattern": "a"}]
    orders = [["id"], ["-id"], [], ["start_date"], ["-start_date"], ["-try_number"], ["map_index", "-start_date"]]
    orders += [["id", "run_after"], ["-id", "state"]]
    places = [{}, {"offset": 1}, {"nulls_last": True}, {"cursor": ""}]
    asked = product(filters, orders, places)
    queries = [base.Query(filters=wanted, order_by=order, limit=2, **place) for wanted, order, place in asked]

    def pages():
        for scope in (SYSTEM, replace(SYSTEM, reads=frozenset({"other"}))):
            with world.store.reading(scope) as tx:
                for found in (LISTING.window(tx, query) for query in queries):
                    yield [it.id for it in found.rows], found.next_cursor, found.previous_cursor

    plain = list(pages())
    for name, value in {"COUNT_AHEAD": 3, "FAR": 4, "HEADS": heads, "SORTABLE": sortable}.items():
        monkeypatch.setattr(plans, name, value)
    monkeypatch.setattr("airlane.store.listing.instances.FEW_IDS", 0)
    assert list(pages()) == plain


@pytest.mark.parametrize("column", ["state", "id"])
@pytest.mark.parametrize(("far", "cursor"), [(10, None), (10, ""), (1, None)], ids=["head", "cursor", "keys"])
def test_a_page_is_whole_and_true_when_a_row_changes_after_its_key_is_read(world, monkeypatch, column, far, cursor):
    world.add_dag("etl", node("a", length=12))
    world.add_run("etl", "one", "running", {f"a[{index}]": "running" for index in range(12)})
    of_keys = plans.Search._of_keys

    def meanwhile(search, keys):
        for key in keys[:2]:
            world.update("task_instance", {"id": key}, **{column: new_id() if column == "id" else "failed"})
        return of_keys(search, keys)

    for name, value in {"HEADS": (5, 5), "FAR": far}.items():
        monkeypatch.setattr(plans, name, value)
    monkeypatch.setattr(plans.Search, "_of_keys", meanwhile)
    with world.store.reading(SYSTEM) as tx:
        found = LISTING.window(tx, base.Query(filters={"state": ["running"]}, limit=3, cursor=cursor))
    assert [it.state for it in found.rows] == ["running"] * 3
    assert cursor is None or found.next_cursor


def test_questions_are_counted_without_those_of_earlier_tries(api, world):
    for name in ("one", "two", "three"):
        add_estate(world, name, GLOBAL)
    world.update("task_instance", {"id": world.instances("two", "two")["ask"].id}, id=new_id())
    found = ok(api.get("/dags/~/dagRuns/~/hitlDetails?order_by=-created_at&limit=1"))
    assert ([it["subject"] for it in found["hitl_details"]], found["total_entries"]) == (["three"], 2)


@on_postgres
def test_a_filtered_list_is_never_prepared(world, history):
    with world.store.reading(SYSTEM) as tx:
        for _ in range(12):
            LISTING.window(tx, base.Query(filters={"task_id": "a"}))
        prepared = " ".join(tx.execute(text("SELECT statement FROM pg_prepared_statements")).scalars())
    assert "task_instance.task_id =" not in prepared


def test_events_are_found_by_kind_and_by_try_and_name_their_task(api, world, history):
    load = world.instances("etl", "r1")["b"]
    of_task = {"team": GLOBAL, "dag_id": "etl", "run_id": "r1", "task_id": "b", "map_index": -1}
    tries = {"failed": load.try_number + 1, "up_for_retry": load.try_number}
    world.do(events.add, [events.Event(event=kind, try_number=number, **of_task) for kind, number in tries.items()])

    def found(query):
        rows = ok(api.get(f"/eventLogs?{query}"))["event_logs"]
        return [(it["event"], it["task_display_name"], it["task_instance_id"]) for it in rows]

    other, same = ("failed", "Load it", None), ("up_for_retry", "Load it", load.id)
    assert found("excluded_events=trigger_dag_run") == found("event_pattern=FAIL|retry") == [other, same]
    assert found("event_prefix_pattern=up") == found(f"task_instance_id={load.id}") == [same]
    assert found("event_pattern=absent") == found("task_instance_id=absent") == []


def test_instance_filters(api, world):
    world.add_dag("etl", node("a"), node("b", display_name="Load it"), node("c", length=2))
    world.add_run("etl", "one", "running", {"a": "success", "b": "running"}, logical_date=day(1))
    world.do(instances.save, [replace(world.instances("etl", "one")["a"], end_date=day(1, 2))])

    def found(query):
        return "".join(sorted(it["task_id"] for it in ok(api.get(f"{INSTANCES}?{query}"))["task_instances"]))

    expected = {
        "state=none": "cc",
        "state=&limit=&order_by=": "abcc",
        "state=success&state=no_status": "acc",
        "task_display_name_pattern=LOAD": "b",
        "duration_gte=7200&duration_lt=7200.5": "a",
        "end_date_gte=2025-01-01T00:00:00Z": "bcc",
        "end_date_lte=2024-03-01T02:00:00": "a",
        "rendered_map_index_prefix_pattern=1": "c",
        "map_index=-1&version_number=1": "ab",
        "version_number=2": "",
    }
    assert {query: found(query) for query in expected} == expected


@pytest.mark.parametrize(
    ("pattern", "dags"), [("LOAD", ["plain"]), ("import", ["named"]), ("É", ["named"]), ("zz", [])]
)
def test_search_by_name_tells_apart_tasks_with_one_id(api, world, pattern, dags):
    for dag_id, name in (("plain", None), ("named", "Import É")):
        world.add_dag(dag_id, node("load", display_name=name))
        world.add_run(dag_id, "one")
    found = ok(api.get(INSTANCES, params={"task_display_name_pattern": pattern}))
    assert ([it["dag_id"] for it in found["task_instances"]], found["total_entries"]) == (dags, len(dags))


def test_dag_filters(api, world):
    for dag_id, tags in {"Sales_eu": ("x", "y"), "sales.us": ("x",), "other": (), "gone": ()}.items():
        world.add_dag(dag_id, tags=tags)
    world.update("dag", {"dag_id": "gone"}, is_stale=True)
    ok(api.post("/dags/other/favorite"))
    expected = {
        "dag_id_pattern=~": {"Sales_eu", "sales.us", "other"},
        "dag_id_pattern=SALES_": {"Sales_eu", "sales.us"},
        "dag_id_pattern=.us|oth": {"sales.us", "other"},
        "dag_id_pattern=\\": set(),
        "dag_id_prefix_pattern=sales": {"sales.us"},
        "dag_id_prefix_pattern=%25": set(),
        "tags=x&tags=y": {"Sales_eu", "sales.us"},
        "tags=x&tags=y&tags_match_mode=all": {"Sales_eu"},
        "exclude_stale=False&dag_id_pattern=gone": {"gone"},
        "is_favorite=true": {"other"},
    }
    assert {query: {dag["dag_id"] for dag in ok(api.get(f"/dags?{query}"))["dags"]} for query in expected} == expected


def test_a_page_takes_the_same_statements_whatever_its_size(api, world, history):
    statements = []

    def count(path, limit):
        ok(api.get(path, params={"limit": limit}))
        statements.clear()
        ok(api.get(path, params={"limit": limit}))
        return len(statements)

    event.listen(Engine, "before_cursor_execute", listener := lambda *args: statements.append(args[2]))
    try:
        assert all(0 < count(path, 1) == count(path, 6) for path in (INSTANCES, "/dags/~/dagRuns", "/eventLogs"))
    finally:
        event.remove(Engine, "before_cursor_execute", listener)


def test_a_conf_is_found_however_its_json_is_spaced(api, world):
    world.add_dag("etl", node("a"))
    confs = {"tight": b'{"n":3,"s":"a, b"}', "loose": b'{"n": 3, "s": "a, b"}', "other": b'{"n":4,"s":"ab"}'}
    for run_id, conf in confs.items():
        world.add_run("etl", run_id, "success", conf=conf)
    for part in ('"n": 3', '"n":3', '3, "s": "a, b"'):
        found = ok(api.get("/dags/etl/dagRuns", params={"conf_contains": part}))["dag_runs"]
        assert [run["dag_run_id"] for run in found] == ["tight", "loose"]


def test_a_truth_value_has_several_spellings(api, world):
    world.add_dag("etl", node("a"))
    assert [ok(api.get(f"/dags?paused={text}"))["total_entries"] for text in ("yes", "t", "OFF", "False")] == [
        0,
        0,
        1,
        1,
    ]
    assert api.get("/dags?paused=maybe").status_code == 422


def test_a_number_need_not_be_spelt_as_in_json(api, history):
    assert len(ok(api.get(f"{INSTANCES}?limit=02&map_index=-01"))["task_instances"]) == 2
    assert [api.get(f"{INSTANCES}?{it}").status_code for it in ("duration_gte=.5", "limit=-01", "limit=x")] == [
        200,
        422,
        422,
    ]
