"""What the server sends, without a browser."""

import json
import re
import subprocess
import sys
from functools import partial

import httpx
import pytest

from airlane import logs
from airlane.logs import reader, writer
from airlane.model.graph import GroupNode
from airlane.model.providers import ConnectionField, ConnectionType, FormChanges
from airlane.operations import providers
from airlane.ui import diagram, log_window
from airlane.ui.app import pages
from airlane.ui.pages import moved
from airlane.ui.states import LABELS
from tests.api.estate import add_estate
from tests.api.server import Server
from tests.databases import on_sqlite
from tests.graphs import node
from tests.world import World

STREAM = {"Accept": "text/event-stream"}


@pytest.fixture
def config():
    users = "admin:admin,ann:op:team_apple,vic:viewer:team_apple"
    return {"core.multi_team": True, "core.simple_auth_manager_users": users}


@pytest.fixture
def server(store):
    for name in ("apple", "banana"):
        add_estate(World(store), name, f"team_{name}")
    with Server(store) as server:
        yield server


def browser(server, user):
    client = server.client()
    client.base_url, client.cookies, client.follow_redirects = server.url, {"_token": server.token(user)}, True
    return client


def addresses(dag_id):
    """Of every page but that of plugins, which takes sandboxes."""
    for route in (it for it in pages.routes[2:-1] if it not in moved.routes and it.path != "/plugins"):
        task_id = "each" if "mapped" in route.path else "work"
        values = {"run_id": "one", "task_id": task_id, "map_index": 0, "group_id": "group", "asset_id": 1}
        yield route.path_format.format(dag_id=dag_id, **values)


def events(answer):
    return (line for line in answer.iter_lines() if line.startswith(("data: ", "event: ")))


def test_no_page_shows_anything_of_another_team(server):
    ann = browser(server, "ann")
    waiting = [f"/dags/apple/runs/two{rest}" for rest in ("", "/tasks/ask", "/tasks/nap", "/tasks/work")]
    for address in (*addresses("apple"), *waiting, "/dags?team=team_banana", "/dags/apple_consumer"):
        answer = ann.get(address)
        assert answer.status_code == 200, address
        assert "banana" not in answer.text.replace(address.partition("=")[2], ""), address
        assert "default-src 'none'" in answer.headers["content-security-policy"]
    for address in set(addresses("banana")) - set(addresses("apple")):
        answer, absent = ann.get(address), ann.get(address.replace("banana", "cherry"))
        assert answer.status_code == 404, address
        assert answer.text == absent.text.replace("cherry", "banana")
    for kind in ("variables", "connections", "pools"):
        assert ann.get(f"/{kind}?edit=banana").status_code == 404


@on_sqlite
def test_a_stream_has_the_scope_of_its_page_and_ends_with_the_login(server):
    ann = browser(server, "ann")
    with ann.stream("GET", "/dags/banana", headers=STREAM) as answer:
        assert list(events(answer)) == ["event: gone"]
    with ann.stream("GET", "/", headers=STREAM) as answer:
        content = json.loads(next(stream := events(answer)).removeprefix("data: "))
        assert "apple" in content and "banana" not in content
        ann.get("/auth/logout", follow_redirects=False)
        assert list(stream)[-1] == "event: gone"


def test_roles_the_switcher_and_bad_addresses(server):
    admin, vic = browser(server, "admin"), browser(server, "vic")
    assert re.findall(r'class="name" href="/dags/(\w+)', admin.get("/dags?team=team_banana").text) == [
        "banana",
        "banana_consumer",
    ]
    assert vic.get("/variables").status_code == 403
    assert "/trigger" not in vic.get("/dags").text and "/trigger" in admin.get("/dags").text
    for address, status in {
        "/dags?offset=-1": 400,
        "/dags?q=%00": 400,
        "/dags?sort=odd": 400,
        "/dags/apple/runs/one/tasks/work?level=odd": 400,
        "/dag_runs?state=odd": 400,
        "/dags/apple/calendar?month=0001-01-01": 400,
        "/dags/apple/code?against=9": 404,
        "/dags/apple/runs/one/tasks/work?try_number=9": 404,
        f"/dags/apple/runs/one/tasks/each/mapped/{2**70}": 400,
        f"/assets/{2**70}": 404,
        "/nowhere": 404,
    }.items():
        answer = admin.get(address)
        assert (answer.status_code, "<h1>" in answer.text) == (status, True), address
    anyone = httpx.get(f"{server.url}/dags/apple?open=group", follow_redirects=True, trust_env=False)
    assert (anyone.url.path, anyone.url.params["next"]) == ("/login", f"{server.url}/dags/apple?open=group")


@on_sqlite
def test_every_column_that_offers_to_sort_does(server):
    ann, seen = browser(server, "ann"), set()
    for address in addresses("apple"):
        for link in set(re.findall(r'<th[^>]*>\s*<a href="([^"]+)"', ann.get(address).text)) - seen:
            seen.add(link)
            assert ann.get(link).raise_for_status().text.count("aria-sort") == 1, link
    assert {"/dags?sort=-last_run_after", "/pools?sort=name", "/dags/apple/runs/one?sort=-duration"} <= seen


@on_sqlite
def test_one_of_many_open_groups_folds_by_a_short_address(server):
    names, ann = [f"g{number}" for number in range(300)], browser(server, "ann")
    tasks = [node(f"in_{it}", group=it) for it in names]
    World(server.store).add_dag("many", *tasks, team="team_apple", groups=[GroupNode(group_id=it) for it in names])
    link = re.search(r'href="([^"]+)" data-task="group/g7"', ann.get("/dags/many?open=*").text)[1]
    assert link == "/dags/many?open=%2A&amp;open=g7"
    shown = re.findall(r'data-task="in_(\w+)"', ann.get(link.replace("&amp;", "&")).text)
    assert set(names) - set(shown) == {"g7"}


def test_a_cell_of_the_grid_has_the_foremost_state_of_its_instances(server):
    world, ann = World(server.store), browser(server, "ann")
    members = [f"member_of_a_large_group_{number}" for number in range(60)]  # more text than MySQL would concatenate
    tasks, groups = [node(it, group="all") for it in members], [GroupNode(group_id="all")]
    world.add_dag("mixed", *tasks, team="team_apple", groups=groups)
    world.add_run("mixed", "one", "success", dict.fromkeys(members, "success"))
    world.add_dag("mixed", *tasks, node("new"), team="team_apple", groups=groups)
    world.add_run("mixed", "two", "running", {members[0]: "success", members[-1]: "running"})

    def cells(address, name):
        letters = re.search(f'data-cells="([^"]*)" title="{name}"', ann.get(address).text)[1]
        return [None if it == "-" else list(LABELS)[ord(it) - ord("a")] for it in letters]

    assert cells("/dags/mixed", "all") == ["success", "running"]
    assert cells("/dags/mixed", "new") == [None, "none"]
    assert all(cells("/dags/mixed?open=all", it)[0] == "success" for it in members)
    assert set(cells("/dags/apple", "each")) == {"failed", "none"}  # in one run, its other index succeeded


@on_sqlite
def test_laying_out_a_graph_logs_nothing(server, caplog, monkeypatch):
    monkeypatch.setattr("logging.basicConfig", lambda **_: None)  # it would remove pytest's handlers
    logs.configure(server.store.settings)
    caplog.set_level("INFO")
    drawn = diagram.draw([diagram.Box("", "", "", "none")] * 7, [(0, 5), (0, 6), (1, 2)])
    assert (len(drawn.boxes), caplog.records) == (7, [])


def test_what_has_no_value_is_sorted_last_either_way(server):
    world, ann = World(server.store), browser(server, "ann")
    world.add_dag("timed", *map(node, "abc"), team="team_apple")
    world.add_run("timed", "one", "failed", {"a": "success", "b": "upstream_failed", "c": "failed"})
    for task_id, seconds in {"a": 1, "b": None, "c": 2}.items():
        world.update("task_instance", {"dag_id": "timed", "task_id": task_id}, duration=seconds)
    for address in ("/task_instances?dag=time&", "/dags/timed/runs/one?"):
        for sort, expected in {"duration": "acb", "-duration": "cab"}.items():
            rows = ann.get(f"{address}sort={sort}").text.partition("<tbody>")[2]
            assert "".join(re.findall(r'/tasks/(\w+)"', rows)) == expected


@on_sqlite
def test_users_text_stays_text(server):
    text, world = "<x-odd a=\"'>", World(server.store)
    markdown = f"{text} [link](javascript:alert(1)) ![picture](/picture.png)"
    tasks = (
        node("work", display_name=text, doc_md=markdown, operator_name=text),
        node("each", "work", length=1, group="group"),
    )
    about = {
        "display_name": text,
        "description": text,
        "doc_md": markdown,
        "tags": (text,),
        "groups": (GroupNode(group_id="group", display_name=text),),
    }
    world.add_dag("odd", *tasks, edge_labels=(("work", "each", text),), **about)
    world.add_run(
        "odd",
        "one",
        "failed",
        {"work": "failed"},
        note=markdown,
        conf=json.dumps({text: text}).encode(),
    )
    world.update("task_instance", {"dag_id": "odd"}, note=markdown, reason=text, rendered_map_index=text)
    world.update("dag_code", {"dag_id": "odd"}, source_code=text)
    world.log("odd", "one", "work", f"{text}\ud800", level="error")
    admin = browser(server, "admin")
    xcom = {"key": text, "value": f"</textarea>{text}"}
    admin.post("/api/v2/dags/odd/dagRuns/one/taskInstances/work/xcomEntries", json=xcom).raise_for_status()
    admin.post("/api/v2/variables", json=xcom | {"description": text}).raise_for_status()
    asked = {"/dag_runs": {"q": text}, "/dags/odd/trigger": {"like": "one"}, "/dags/odd/events": {"run_id": text}}
    asked |= {address: {"edit": text} for address in ("/variables", "/dags/odd/runs/one/tasks/work/xcom")}
    for address in addresses("odd"):
        html = admin.get(address, params=asked.get(address)).raise_for_status().text
        assert not re.search(r'<x-odd|href="javascript|<img src="/picture', html), address
    assert "&lt;x-odd" in admin.get("/dags/odd/runs/one/tasks/work").text


@pytest.mark.parametrize("config", [{"api.base_url": "/lane", "core.multi_team": True}])
@on_sqlite
def test_under_a_path_every_link_keeps_it(server):
    admin = browser(server, "admin")
    for address in ("/lane/", "/lane/dags/apple", "/lane/dags/apple/runs/one/tasks/work"):
        links = re.findall(r'(?:href|src|data-api)="(?:[A-Z]+ )?(/[^"]*)', admin.get(address).raise_for_status().text)
        assert all(link.startswith("/lane/") for link in links)
        assert admin.get(links[0]).is_success


@on_sqlite
def test_airflows_addresses_lead_to_the_same_thing(server):
    dag, run, ann = "/dags/apple", "/dags/apple/runs/one", browser(server, "ann")
    for theirs, ours in {
        "/home": "/",
        f"{dag}/tasks?state=failed": f"{dag}?state=failed",
        f"{dag}/versions": f"{dag}/code",
        f"{dag}/tasks/group/group/task_instances": f"{dag}?open=group",
        f"{dag}/tasks/work/task_instances": f"{dag}/tasks/work",
        f"{run}/": run,
        f"{run}/code": f"{dag}/code?run_id=one",
        f"{run}/tasks/work?try_number=1": f"{run}/tasks/work?try_number=1",
        f"{run}/tasks/work/events": f"{dag}/events?run_id=one&task_id=work",
        f"{run}/tasks/each/mapped": f"{run}/tasks/each",
        f"{run}/tasks/each/mapped/1/logs?try_number=1": f"{run}/tasks/each/mapped/1?try_number=1",
        f"{run}/tasks/each/mapped/1/rendered_templates": f"{run}/tasks/each/mapped/1/details",
    }.items():
        assert ann.get(theirs).raise_for_status().url == server.url + ours


@on_sqlite
def test_a_providers_fields_hide_its_secrets(server, monkeypatch):
    extras = {
        "keytab": ConnectionField("Keytab", schema={"type": "string", "format": "password"}),
        "retries": ConnectionField("<x-odd>", schema={"type": "integer", "default": 3}),
        "tls": ConnectionField("TLS", schema={"type": ["boolean", "null"]}),
    }
    vault = ConnectionType(conn_type="vault", extras=extras, form=FormChanges(relabeling={"extra": "Policy"}))
    monkeypatch.setattr(providers, "connection_types", lambda *_: [vault])
    extra = json.dumps({"keytab": "hunter2", "tls": False, "other": 1})
    body = {"connection_id": "v", "conn_type": "vault", "extra": extra, "team_name": "team_apple"}
    (ann := browser(server, "ann")).post("/api/v2/connections", json=body).raise_for_status()
    html, retyped = (ann.get(f"/connections?edit=v{more}").text for more in ("", "&conn_type=other"))
    assert "hunter2" not in html + retyped and "<x-odd" not in html
    assert re.search(r'name="extra/keytab".*>\n\*\*\*<', html) and re.search(
        r'name="extra/retries".*placeholder="3"', html
    )
    assert '"false" selected' in html and "&#34;other&#34;: 1" in html and "<span>Policy</span>" in html


@on_sqlite
@pytest.mark.parametrize("config", [{"core.multi_team": True, "core.parallelism": 12, "team_apple___core.weight": 3}])
def test_home_shows_each_teams_share(server):
    assert re.findall(r'<span class="dim">of (\d+)', browser(server, "admin").get("/").text) == ["9", "3"]


def test_an_asset_names_the_rule_that_kept_an_event_away(server):
    admin, ann = (browser(server, user).get("/assets/1").text for user in ("admin", "ann"))
    assert "Kept from banana_consumer" in admin and "Kept from apple_consumer" in admin
    assert "Kept from" not in ann


def test_stretches_of_a_log_join_up(tmp_path):
    lines = [f"line {number} " + "x" * (number % 300) for number in range(2000)]
    (file := writer.LogFile(path := tmp_path / "log")).write("info", "task", lines)
    file.close()
    read, seen, start = partial(reader.read, path), [], 0
    while start is not None:
        window = log_window.stretch(read, start)
        seen, start = seen + [line.text for line in window.lines], window.later
    assert seen == lines
    end = log_window.stretch(read)
    joined = [line.text for line in log_window.stretch(read, end.earlier).lines + end.lines]
    assert joined == lines[-len(joined) :] and len(joined) < len(lines)
    assert [line.text for line in log_window.search(read, "LINE 7 ", 0).lines] == [lines[7]]
    for level in ("warning", "critical"):
        writer.append(path, level, level)
    for level, expected in {"warning": ["warning", "critical"], "error": ["critical"]}.items():
        assert [line.text for line in log_window.search(read, "", 0, level).lines] == expected


def test_rest_alone_does_not_load_the_ui():
    code = "import sys, airlane.server; print([it for it in sys.modules if it.startswith('airlane.ui')])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


@on_sqlite
def test_a_cleared_task_shows_the_log_of_its_last_try(server):
    world, admin = World(server.store), browser(server, "admin")
    world.add_dag("again", node("work"))
    world.add_run("again", "one", "failed", {"work": "failed"})
    world.log("again", "one", "work", "what went wrong")
    admin.post("/api/v2/dags/again/clearTaskInstances", json={"dry_run": False}).raise_for_status()
    assert "what went wrong" in admin.get("/dags/again/runs/one/tasks/work").text
