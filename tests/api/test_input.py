"""Bad requests get a quick 4xx, and change nothing."""

import pytest

from airlane.api.routing import MAX_DEPTH
from airlane.model.errors import Unavailable
from tests.api.server import ok
from tests.graphs import node
from tests.world import day

RUNS = "/dags/etl/dagRuns"


def nested(depth):
    return '{"a":' * depth + "1" + "}" * depth


def run_with(field, value):
    return f'{{"logical_date": null, "{field}": {value}}}'


BAD = [
    (422, "POST", RUNS, '{"logical_date": '),
    (422, "POST", RUNS, b'{"note": "\xff\xfe"}'),
    (422, "POST", RUNS, ""),
    (422, "POST", RUNS, "[" * 100_000),
    *((422, "POST", RUNS, run_with("conf", nested(depth))) for depth in (MAX_DEPTH, 300, 100_000)),
    *(
        (422, "POST", RUNS, run_with("conf", f'{{"a": {value}}}'))
        for value in ("NaN", "-Infinity", "1e999", "9" * 5000)
    ),
    *((422, "POST", RUNS, run_with("conf", f'{{"a": "{text}"}}')) for text in (r"\ud800", r"\u0000", r"\\\u0000")),
    (422, "POST", RUNS, '{"logical_date": "0001-01-01T00:00:00+10:00"}'),
    (422, "POST", RUNS, run_with("misspelt", "1")),
    (413, "POST", RUNS, run_with("note", '"' + "x" * 2**20 + '"')),
    (400, "POST", RUNS, run_with("partition_key", '"a"')),
    (400, "POST", RUNS, run_with("drain_dag", "true")),
    (422, "POST", "/pools", f'{{"name": "a", "slots": {10**30}}}'),
    (422, "POST", "/variables", '{"key": "a", "value": "", "team_name": "team_a"}'),
    (422, "POST", "/connections", '{"connection_id": "a", "conn_type": "b", "extra": "[]"}'),
    (422, "POST", f"{RUNS}/one/taskInstances/a/xcomEntries", '{"key": "a", "value": [{"__classname__": "os.system"}]}'),
    (400, "PATCH", "/dags/etl?update_mask=owner", '{"is_paused": true}'),
    (400, "GET", "/dags/a%00b", None),
    (400, "GET", "/dags?tags=%00", None),
    (400, "GET", "/dags?order_by=nothing", None),
    (400, "GET", "/dags?dag_id_pattern=" + "a|" * 101, None),
    (422, "GET", "/dags?limit=-1", None),
    (422, "GET", "/dags?" + "owners=a&" * 1001, None),
    (422, "GET", f"/backfills/{2**63}", None),
    (422, "GET", f"{RUNS}/one/taskInstances/a/{2**31}", None),
    (422, "GET", f"{RUNS}?state=sleeping", None),
    (422, "GET", f"{RUNS}?start_date_gte=soon", None),
    *(
        (400, "GET", f"{RUNS}?cursor={cursor}", None)
        for cursor in ("é", "junk", "W10", "W2ZhbHNlLCJhIl0", "W1tb" * 1000)
    ),
    (400, "GET", f"{RUNS}/one/taskInstances/a?region_index=1", None),
    (400, "GET", f"{RUNS}/one/taskInstances/a/state-store/key", None),
    (404, "PUT", "/parseDagFile/é", None),
]


@pytest.fixture
def config():
    return {"api.max_request_bytes": 2**20}


@pytest.fixture(autouse=True)
def etl(world):
    world.add_dag("etl", node("a"))
    world.add_run("etl", "one")


def send(api, method, path, body):
    return api.request(method, path, content=body, headers={"Content-Type": "application/json", "Connection": "close"})


def test_bad_requests_are_refused(api, world):
    before = world.dump()
    for status, *request in BAD:
        answer = send(api, *request)
        assert answer.status_code == status, (str(request)[:150], answer.text)
        assert answer.json()["detail"]
    assert world.dump() == before


def test_a_body_of_unstated_length_is_refused_at_the_limit(api):
    assert send(api, "POST", RUNS, iter([b" " * 2**20, b" "])).status_code == 413


@pytest.mark.parametrize("is_stated", [True, False])
def test_a_refused_body_is_told_its_limit(api, is_stated):
    limits = {
        RUNS: (2**20, "1,048,576 bytes, which is [api] max_request_bytes"),
        api.base_url.join("/auth/token"): (2**16, "65,536 bytes, which is the limit at this address"),
    }
    for path, (limit, words) in limits.items():
        body = b" " * (limit + 1)
        answer = send(api, "POST", path, body if is_stated else iter([body]))
        assert answer.status_code == 413 and answer.json()["detail"].endswith(words)


def test_what_is_within_the_limits_comes_back_exactly(api):
    for conf in (nested(MAX_DEPTH - 1), r'{"a":"\\u0000é😀"}', f'{{"a":{10**30}}}'):
        assert f'"conf":{conf}' in send(api, "POST", RUNS, run_with("conf", conf)).text
    assert send(api, "POST", RUNS, '\ufeff{\r\n"logical_date": null\r\n}\r\n').status_code == 200


def test_a_stranger_s_large_body_is_not_read(server):
    assert send(server.client(), "POST", RUNS, "[" * 100_000).status_code == 401


def test_an_error_does_not_repeat_the_input(api):
    answer = api.post("/connections", json={"password": "hunter2", "port": "hunter2"})
    assert answer.status_code == 422 and "hunter2" not in answer.text


@pytest.mark.parametrize("stored", [b'1},{"forged":1', b"NaN", rb'"\ud800"', b'"\xff"', b"", b"[" * 100_000])
def test_what_a_task_stored_cannot_break_an_answer(api, world, stored):
    world.update("task_instance", {"task_id": "a"}, rendered_fields=stored, scheduled_at=day(1))
    (instance,) = ok(api.get(f"{RUNS}/one/taskInstances"))["task_instances"]
    assert isinstance(instance["rendered_fields"], str)


def test_an_outage_is_503_and_names_no_host(api, store, monkeypatch):
    def down():
        raise Unavailable("The database is not available: no route to db.internal")

    monkeypatch.setattr(store.backend, "reading", down)
    answer = api.get("/dags")
    assert (answer.status_code, answer.headers["Retry-After"]) == (503, "1") and "db.internal" not in answer.text
    assert ok(api.get("/monitor/health"))["metadatabase"] == {"status": "unhealthy"}
