import contextlib
import json

import msgspec
import pytest
from msgspec.structs import replace

from airlane.execution.service import HANDLERS, ExecutionService
from airlane.model import requests as ask
from airlane.model.assets import AssetAccess, AssetRef, AssetSpec, AssetUpdate
from airlane.model.bundles import Entry, Manifest, digest_of
from airlane.model.errors import AirlaneError, Conflict, Forbidden, NotFound
from airlane.model.graph import GroupNode
from airlane.model.inbox import RunChanged
from airlane.model.requests import Caller, XComAddress, answer_type
from airlane.model.values import new_id
from airlane.operations import assets, resources, xcom_edits
from airlane.operations.clearing import ClearOptions, clear_run
from airlane.processor.recording import sync_bundles
from airlane.store import asset_events, bundles, teams, xcoms
from airlane.store.resources import Connection, Variable
from tests.graphs import node
from tests.world import NEVER, day

ASSET = AssetSpec("orders", "s3://orders")
AT = XComAddress("red", "r", "a", "k")
# One of each request, aimed at what the team "red" has.
AT_RED = [
    ask.GetVariable("red"),
    ask.ListVariables("r"),
    ask.GetConnection("red"),
    ask.GetXCom(AT),
    ask.GetXCom(AT, include_prior_dates=True),
    ask.GetXComItem(AT, 0),
    ask.CountXComs(AT),
    ask.GetXComPage(AT),
    ask.GetDag("red"),
    ask.FindRuns(dag_id="red"),
    ask.FindInstances(dag_id="red"),
    ask.GetAssetEvents(of=ASSET),
    ask.GetTriggeringEvents("red", "r"),
    ask.GetBundleManifest("red code", "v1"),
    ask.GetBundleContents("red code", (digest_of(b"a"),)),
    ask.SetVariable("red", "changed"),
    ask.DeleteVariable("red"),
    ask.SetXCom(AT, b"2"),
    ask.DeleteXCom(AT),
    ask.TriggerRun(dag_id="red", run_id="new"),
    ask.TriggerRun(dag_id="red", run_id="r", reset=True),
    ask.AskHuman(subject="Ship?", options=("yes",)),
]
OPEN_TO_ALL = {ask.GetAsset, ask.MaskSecret}  # assets have no owner, and the supervisor masks


@pytest.fixture
def config():
    return {"core.multi_team": True}


@pytest.fixture
def service(world):
    world.do(teams.add, "red")
    world.do(sync_bundles, {"red code": "red"})
    world.add_dag("red", node("a", outlets=(ASSET,)), team="red", schedule=replace(NEVER, assets=ASSET))
    world.add_dag("blue", node("a"), team="blue")
    world.add_dag("shared", node("a"))
    for dag_id in ("red", "blue", "shared"):
        world.add_run(dag_id, "r", "running", {"a": "running"}, logical_date=day(2), user="ann")
        world.do(xcom_edits.create, replace(AT, dag_id=dag_id), b"[1]")
    world.do(bundles.add_contents, "red code", {digest_of(b"a"): b"a"})
    world.do(bundles.publish, "red code", "v1", Manifest((Entry(b"a.py", "file", digest_of(b"a"), 1),)))
    return ExecutionService(world.store)


def caller(world, dag_id):
    team = "" if dag_id == "shared" else dag_id
    return Caller(team, dag_id, "r", "a", -1, world.instances(dag_id, "r")["a"].id)


def test_every_request_is_handled_and_tried_across_teams():
    every = {kind for kind in vars(ask).values() if isinstance(kind, type) and ask.Request in kind.__bases__}
    assert every == {*HANDLERS, ask.MaskSecret} == {*map(type, AT_RED), *OPEN_TO_ALL}


@pytest.mark.parametrize("stranger", ["blue", "shared"])
def test_no_request_reaches_another_team(world, service, stranger):
    owner, instance = caller(world, "red"), world.instances("red", "r")["a"]
    world.do(resources.create, Variable(key="red", value="secret", team="red"))
    world.do(resources.create, Connection(conn_id="red", conn_type="generic", team="red"))
    world.do(assets.emit, "red", instance, [AssetUpdate(replace(ASSET, access=AssetAccess(allow_global=False)))])
    world.do(assets.consume, world.run("red", "r"), world.do(asset_events.waiting, "red"))
    service(owner, ask.GetXComItem(AT, 0))  # so that it is cached
    for request in AT_RED:
        # A question names no target but the caller's try, so the stranger claims the owner's.
        who = replace(caller(world, stranger), **{"try_id": owner.try_id} if isinstance(request, ask.AskHuman) else {})
        before = world.dump()
        with contextlib.suppress(AirlaneError):
            assert not service(who, request), request
        assert world.dump() == before, request
        answer = service(owner, request)
        assert answer or world.dump() != before, f"{request} does nothing for its owner either"
        assert msgspec.msgpack.decode(msgspec.msgpack.encode(answer), type=answer_type(type(request))) == answer


def test_team_reads_global_dags_but_neither_writes_nor_triggers_them(world, service):
    red, at = caller(world, "red"), replace(AT, dag_id="shared")
    assert service(red, ask.GetXCom(at)) == b"[1]"
    assert [run.run_id for run in service(red, ask.FindRuns(dag_id="shared"))] == ["r"]
    assert service(red, ask.GetAsset(AssetRef(name="orders"))) == ASSET
    for request in (ask.SetXCom(at, b"2"), ask.DeleteXCom(at), ask.TriggerRun(dag_id="shared")):
        with pytest.raises(Forbidden):
            service(red, request)


def test_try_that_was_replaced_cannot_write(world, service):
    old = caller(world, "red")
    world.update("task_instance", {}, state="failed")
    service(old, ask.SetXCom(AT, b'"from its callback"'))
    world.do(clear_run, "red", "r", ClearOptions())
    for request in (ask.SetXCom(AT, b"2"), ask.DeleteXCom(AT), ask.AskHuman(subject="?", options=("a",))):
        with pytest.raises(Conflict, match="is over"):
            service(old, request)
    assert service(old, ask.GetXCom(AT)) == b'"from its callback"'


CHANGES = [it for it in AT_RED if hasattr(it, "receipt")]


def test_every_request_that_changes_something_has_a_receipt(world, service):
    red, before = caller(world, "red"), world.dump()
    for request in AT_RED:
        if request not in CHANGES:
            service(red, request)
    assert world.dump() == before


def test_repeated_or_late_request_changes_nothing_and_gets_the_same_answer(world, service):
    red, by_date = caller(world, "red"), ask.TriggerRun(dag_id="red", logical_date=day(2), reset=True)
    sent = [replace(it, receipt=new_id()) for it in (*CHANGES, ask.TriggerRun(dag_id="red"), by_date)]
    sent.sort(key=lambda it: getattr(it, "reset", False))  # which clears the caller's own run
    answers = [service(red, request) for request in sent]
    world.update("dag_run", {}, state="success")
    before = world.dump()
    for request, answer in zip(sent, answers, strict=True):
        again = service(red, request)
        assert (again and again.id, world.dump()) == (answer and answer.id, before), request


def test_scheduler_hears_when_a_result_that_it_may_remember_changes(world, service):
    red, result = caller(world, "red"), replace(AT, key="return_value")
    service(red, ask.SetXCom(result, b"1"))
    world.update("task_instance", {}, state="success")
    service(red, ask.SetXCom(AT, b"2"))
    assert world.letters() == []
    service(red, ask.SetXCom(result, b"2"))
    assert world.letters() == [RunChanged("red", world.run("red", "r").id, keys=[])]
    with pytest.raises(NotFound, match="map index 4"):
        service(red, ask.SetXCom(replace(AT, map_index=4), b"1"))


def test_items_of_a_value_cost_one_read_until_it_changes(world, service, monkeypatch):
    red, reads, read = caller(world, "red"), [], xcoms.get
    monkeypatch.setattr(xcoms, "get", lambda *args: reads.append(args) or read(*args))

    def items(value):
        service(red, ask.SetXCom(AT, value))
        found = [service(red, ask.GetXComItem(AT, position)) for position in range(3)]
        return [it and (it[0], json.loads(it[1])) for it in found]

    assert items(b'[{"a": 1}, 36893488147419103232]') == [(2, {"a": 1}), (2, 2**65), (2, None)]
    assert items(b'{"b": [1], "a": 2}') == [(2, ["b", [1]]), (2, ["a", 2]), (2, None)]
    assert items(b'{"__classname__": "builtins.tuple", "__data__": [1]}') == items(b'"text"') == [None] * 3
    assert len(reads) == 4


def test_mapped_and_earlier_values(world, service):
    red, at = caller(world, "red"), XComAddress("wide", "now", "m", "k")
    world.add_dag("wide", node("m", length=3, group="g"), node("x"), team="red", groups=(GroupNode(group_id="g"),))
    for run_id, number, indexes in [("early", 1, [1]), ("now", 2, [2, 0]), ("late", 3, [1])]:
        world.add_run("wide", run_id, logical_date=day(number))
        for index in indexes:
            service(red, ask.SetXCom(replace(at, run_id=run_id, map_index=index), b"%d%d" % (number, index)))
    assert (service(red, ask.CountXComs(at)), service(red, ask.GetXComPage(at))) == (2, [b"20", b"22"])
    assert service(red, ask.GetXComPage(at, offset=1, limit=1, include_prior_dates=True)) == [b"11"]
    assert service(red, ask.GetXComPage(replace(at, run_id="late"), 1, 2, include_prior_dates=True)) == [b"11", b"31"]
    assert service(red, ask.GetXCom(replace(at, map_index=1))) is None
    assert service(red, ask.GetXCom(replace(at, map_index=1), include_prior_dates=True)) == b"11"
    found = service(red, ask.FindInstances(dag_id="wide", group_id="g", map_index=0, before=day(3)))
    assert [(it.run_id, it.task_id, it.logical_date) for it in found] == [("now", "m", day(2)), ("early", "m", day(1))]


def test_triggered_run_is_owed_to_the_same_user_and_can_be_reset(world, service):
    red = caller(world, "red")
    first, second = (service(red, ask.TriggerRun(dag_id="red", run_after=day(9))) for _ in range(2))
    assert (first.run_type, first.triggering_user_name) == ("operator_triggered", "ann")
    assert first.run_id != second.run_id
    world.update("dag_run", {"run_id": "r"}, state="failed")
    with pytest.raises(Conflict):
        service(red, ask.TriggerRun(dag_id="red", logical_date=day(2)))
    again = service(red, ask.TriggerRun(dag_id="red", logical_date=day(2), reset=True))
    assert (again.run_id, again.state) == ("r", "queued")


KEY, BROKER = "made-up-signing-key", "redis://airlane:made%2Fup@broker.invalid"
SECRETS = {"api_auth.jwt_secret": KEY, "celery.broker_url": BROKER, "smtp.smtp_password": "made-up-mail"}


@pytest.mark.parametrize("config", [{**SECRETS, "core.multi_team": True}])
def test_no_lookup_gives_a_team_the_deployments_own_credentials(world, service):
    red = caller(world, "red")
    for name, fields in enumerate([{"login": "airlane", "password": "made/up"}, {"extra": json.dumps({"k": KEY})}]):
        world.do(resources.create, Connection(conn_id=f"c{name}", conn_type="generic", **fields))
    world.do(resources.create, Variable(key="url", value=f"{BROKER}/2"))
    world.do(resources.create, Connection(conn_id="mail", conn_type="smtp", login="airlane", password="made-up-mail"))
    for request in (ask.GetConnection("c0"), ask.GetConnection("c1"), ask.GetVariable("url")):
        with pytest.raises(Forbidden, match="Airlane's own"):
            service(red, request)
    assert service(red, ask.GetConnection("mail")).password == "made-up-mail"
