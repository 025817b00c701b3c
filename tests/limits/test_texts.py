"""Whatever an operator types is understood, or refused with a reason."""

import json
from contextlib import suppress
from pathlib import Path

import msgspec
from hypothesis import example
from hypothesis import strategies as st

from airlane.config import Settings, connections
from airlane.config.executors import as_seen_by, choose, executor_names
from airlane.config.protection import sandbox_environ
from airlane.config.teams import check_name, spelling
from airlane.model.errors import Conflict, Invalid
from airlane.model.nesting import is_too_deep
from airlane.model.requests import ConnectionSpec
from airlane.secrets.environment import Environment
from tests.limits.fuzzing import damaged, fuzz, spliced


def load(**environ):
    return Settings({"HOME": "/absent", "AIRFLOW__CORE__MULTI_TEAM": "True", **environ}, Path("/absent"), None)


EXECUTORS = st.lists(st.sampled_from(["LocalExecutor", " a : CeleryExecutor", "my.Own", "b:x.Own"]), min_size=1)
PARTS = st.tuples(st.sampled_from(["red=", " blue = ", "red-2=", "="]), EXECUTORS.map(",".join)).map("".join)


@fuzz(st.lists(PARTS | spliced(*";,=:. ", "red", "LocalExecutor", "my.Own", "\n"), max_size=3))
def test_a_team_gets_only_its_own_executors_and_the_global_ones(parts):
    settings = load(AIRFLOW__CORE__EXECUTOR=";".join(["KubernetesExecutor", *parts]))
    try:
        names = executor_names(settings)
    except Invalid as error:
        assert "[core] executor" in str(error)
        return
    for team in {"red", *(name.team for name in names)}:
        own = [name for name in names if name.team in ("", team)]
        assert executor_names(load(AIRFLOW__CORE__EXECUTOR=as_seen_by(settings, team))) == own
        for wanted in (None, *(name.alias or name.classpath for name in names)):
            with suppress(Invalid):
                assert choose(names, team, wanted) in own


TEAM_NAMES = st.text("aAb_-", min_size=1, max_size=4).map("a{}b".format) | st.text("ab_-", min_size=3, max_size=5)


@fuzz(TEAM_NAMES, TEAM_NAMES, st.text("AB_", min_size=1, max_size=7))
def test_no_name_leads_to_another_teams_value(team, other, key):
    try:
        check_name(team)
        check_name(other, [team])
    except (Invalid, Conflict):
        return
    spelled = f"_{spelling(team)}___{key}"
    environ = {f"AIRFLOW_VAR_{spelled}": "hunter2", f"AIRFLOW_CONN_{spelled}": "x://hunter2"}
    environ[f"AIRFLOW__{spelling(team)}___MY__{key}"] = "hunter2"
    found, settings = Environment(environ), load(**environ)
    assert (found.variable(key.lower(), team), found.connection(key, team).host) == ("hunter2", "hunter2")
    assert settings.get("my", key, team) == "hunter2"
    for stranger in (other, ""):
        assert "hunter2" not in repr(sandbox_environ(settings, stranger))
        for start in range(len(spelled)):
            assert found.variable(spelled[start:], stranger) is found.connection(spelled[start:], stranger) is None


URIS = spliced(*":/@?&=#[]%+ ", "://", "hunter2", "host", "5432", "99999", "%00", "%ff", "::1", "__extra__=", "1e999")
FIELDS = {"conn_type": "x", "host": "host", "password": "hunter2", "port": 1, "extra": {"a": [1]}}
DOCUMENTS = damaged(st.just(FIELDS), lambda it: json.dumps(it).encode()).map(lambda it: it.decode(errors="replace"))


@example("x://user:hunter2\udcff@host", False)
@example(f'{{"port": {10**30}}}', False)
@example("x://host?__extra__=" + "[" * 100_000, True)
@fuzz(URIS.map("x://{}".format) | URIS | DOCUMENTS, st.booleans(), examples=200)
def test_a_connection_is_refused_unquoted_or_can_be_passed_on(text, typed):
    try:
        spec = connections.parse("id", text, typed=typed)
    except Invalid as error:
        assert "hunter2" not in str(error)
        return
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(spec), type=ConnectionSpec) == spec
    assert connections.parse("id", connections.to_json(spec)).password == spec.password
    assert "://" in connections.to_uri(spec, typed=typed)


def depth(value):
    parts = value.values() if isinstance(value, dict) else value
    return 1 + max(map(depth, parts), default=0) if isinstance(value, dict | list) else 0


TRICKY = st.text('[]{}"\\a', max_size=4)


@fuzz(
    st.recursive(TRICKY, lambda it: st.lists(it, max_size=3) | st.dictionaries(TRICKY, it, max_size=3), max_leaves=12)
)
def test_brackets_in_text_are_not_nesting(value):
    data, levels = json.dumps([[value]]).encode(), depth(value) + 2
    assert (is_too_deep(data, levels - 1), is_too_deep(data, levels)) == (True, False)
