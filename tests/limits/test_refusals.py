"""What is past a limit of docs/limits.md is refused by name, before it has taken much memory."""

import json
import subprocess
import sys
from functools import reduce
from pathlib import Path

import pytest

from airlane.model import schemas
from airlane.processor.vetting import vet
from tests.worker.rig import Rig

TOP = """
import itertools, resource
from airflow.sdk import Asset, BaseOperator, Param
from airlane.sdk.definitions import dag
from functools import reduce
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30))
nested = lambda depth: reduce(lambda inner, _: [inner], range(depth), 0)
schema = lambda depth: reduce(lambda inner, _: {"not": inner}, range(depth), {})
A = Asset("a")
condition = lambda depth: reduce(lambda inner, n: inner & A if n % 2 else inner | A, range(depth), A)
"""


@pytest.fixture(scope="module")
def said(tmp_path_factory):
    command = [sys.executable, "-m", "tests.limits.oversized", tmp_path_factory.mktemp("oversized")]
    return json.loads(subprocess.check_output(command, cwd=Path(__file__).parents[2]))


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    with Rig(tmp_path_factory.mktemp("limits")) as rig:
        yield rig


def test_components_refuse_what_is_too_large(said):
    expected = {
        "file": "huge.py is larger than 32 MB",
        "archive": "bomb.zip are larger than 32 MB",
        "import": "64 MB",
        "dags": "10,001 DAGs, and the limit is 10,000",
        "tasks": "100,001 tasks, and the limit is 100,000",
        "graph": "larger than 64 MB",
        "nested": "nested more than 128 levels",
        "bottomless": "nested more than 128 levels",
        "groups": "groups nested more than 64 deep",
        "setups": "govern more than 2,000,000 dependencies",
        "mapping": "failed: it would have 250001 indexes, and the limit is 250000",
        "product": f"failed: it would have {2**60} indexes",
        "message": "over the limit of 256 MB",
    }
    assert {name: said[name] for name, words in expected.items() if words not in said[name]} == {}
    assert (said["longest chain"], said["blocks"]) == (60_000, 5000)


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("dag.MAX_TASKS = 99\nwith DAG('a'):\n for n in itertools.count(): BaseOperator(task_id=str(n))", "99 tasks"),
        ("dag.MAX_DAGS = 99\nfor n in itertools.count():\n with DAG(str(n)): pass", "more than 99 DAGs"),
    ],
)
def test_an_endless_loop_in_a_file_ends_at_the_limit(rig, code, words):
    assert words in rig.parse(rig.write(top=TOP + code)).error


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("schedule=condition(61)", "An asset expression is nested more than 60 levels"),
        ("params={'p': Param(1, schema=schema(120))}", "it is nested more than 64 levels"),
        ("params={'p': nested(5000)}", "nested more than 128 levels"),
    ],
)
def test_what_is_nested_too_deep_in_a_file_is_named(rig, arguments, words):
    assert words in rig.parse(rig.write(top=f"{TOP}with DAG('a', {arguments}): pass")).error


def test_the_deepest_asset_expression_and_a_deep_schema_are_kept(rig):
    arguments = "schedule=condition(60), params={'p': Param(1, schema=schema(20))}"
    parsed = rig.parse(rig.write(top=f"{TOP}with DAG('a', {arguments}): pass"))
    assert (parsed.error, vet(parsed.graphs, "", [])[1]) == (None, [])


def test_checking_a_schema_itself_counts_towards_the_time():
    shared = reduce(lambda inner, _: {"anyOf": [inner, inner]}, range(30), {})
    assert "takes too long" in schemas.violation(shared, None, 0.01)


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("ti.xcom_push('key', 'x' * 2**28)", "The XCom 'key' has 268,435,458 bytes, and the limit is 256 MB"),
        ("return nested(129)", "nested more than 128 levels"),
        ("return nested(100_000)", "nested more than 128 levels"),
        ("(items := []).append(items)\nreturn items", "contains itself"),
    ],
)
def test_an_xcom_past_a_limit_fails_its_task(rig, body, words):
    context = "from airflow.sdk import get_current_context\nti = get_current_context()['ti']\n"
    outcome = rig.run(rig.write(context + body, TOP))
    assert outcome.state == "failed" and words in outcome.reason


def test_what_is_at_a_limit_is_kept(rig):
    assert json.dumps(rig.value(rig.write("return nested(128)", TOP))) == "[" * 128 + "0" + "]" * 128


def test_a_long_chain_of_concat_is_not_nesting(rig):
    code = "@task\ndef f(x=0): pass\nwith DAG('a'):\n f.expand(x=reduce(lambda a, b: a.concat(b), [f()] * 100))"
    assert rig.parse(rig.write(top=TOP + code)).graphs[0].count(b'"combined"') <= 2
