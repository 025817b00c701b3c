import errno
import json
import stat
from pathlib import Path

import pytest
import yaml
from cryptography.fernet import Fernet

AWKWARD = [
    '{"a": [1, 2]}',
    '{"value": "inner", "team_name": "x", "more": 1}',
    '"quoted"',
    "007",
    "1.10",
    "NaN",
    "",
    " 5 ",
    "caf\u00e9\nline",
    "null",
]


def stored(cli, kind, *flags):
    return cli.rows(kind, "list", *flags)


def test_formats(cli):
    row = {"pool": "default_pool", "slots": "128", "description": "Default pool", "include_deferred": "False"}
    assert stored(cli, "pools") == yaml.safe_load(cli("pools", "list", "-o", "yaml")) == [row | {"team_name": None}]
    assert cli("pools", "list", "-o", "plain").split()[:6] == [*row, "team_name", "default_pool"]
    assert cli.run("variables", "list") == (0, "", "No data found\n")


def test_table_passes_no_control_character_on(cli):
    cli("pools", "set", "odd", "1", "a\nb\x1b[2J")
    assert r"a\nb\x1b[2J" in cli("pools", "get", "odd", "-o", "plain")
    assert r"| b\x1b[2J" in cli("pools", "get", "odd")


def test_variable_is_read_as_its_team_would(cli):
    cli("variables", "set", "common", "all")
    cli("variables", "set", "own", "mine", "--team-name", "red")
    assert [cli("variables", "get", key, "--team-name", "red") for key in ("common", "own")] == ["all\n", "mine\n"]
    assert "--team-name red" in cli.refusal("variables", "get", "own")
    assert cli("variables", "get", "own", "--team-name", "blue", "--default", "none") == "none\n"
    assert stored(cli, "variables", "--team-name", "red") == [{"key": "own", "team_name": "red"}]


@pytest.mark.parametrize("second", [[], ["--team-name", "blue"]])
def test_first_owner_keeps_a_key(cli, second):
    cli("variables", "set", "key", "first", "--team-name", "red")
    assert "belongs to team 'red'" in cli.refusal("variables", "set", "key", "second", *second)
    cli.refusal("variables", "delete", "key", "--team-name", "blue")
    assert stored(cli, "variables", "--show-values") == [{"key": "key", "val": "first", "team_name": "red"}]


def test_pool_keeps_its_owner_unless_told(cli):
    owners = []
    for flags in (["--team-name", "red"], [], ["--team-name", "blue"], ["--team-name", ""]):
        cli("pools", "set", "cpu", "-1", "", *flags)
        owners.append(cli.rows("pools", "get", "cpu")[0]["team_name"])
    assert owners == ["red", "red", "blue", None]


def test_secrets_are_shown_only_when_asked_for(cli):
    cli("variables", "set", "key", "hunter2")
    cli("connections", "add", "db", "--conn-uri", "postgres://me:hunter2@host/db?token=hunter2")
    for kind in ("variables", "connections"):
        assert "hunter2" not in cli(kind, "list") + cli(kind, "list", "--show-values", "--hide-sensitive")
        assert "hunter2" in cli(kind, "list", "--show-values")


def test_three_ways_to_add_a_connection_agree(cli):
    cli("connections", "add", "a", "--conn-uri", "http://me@host:80/v1", "--conn-extra", '{"x": "y"}')
    as_json = {"conn_type": "http", "login": "me", "host": "host", "port": 80, "schema": "v1", "extra": {"x": "y"}}
    cli("connections", "add", "b", "--conn-json", json.dumps(as_json))
    flags = ["--conn-type=http", "--conn-login=me", "--conn-host=host", "--conn-port=80", "--conn-schema=v1"]
    cli("connections", "add", "c", *flags, '--conn-extra={"x": "y"}')
    assert {cli.rows("connections", "get", name)[0]["get_uri"] for name in "abc"} == {"http://me@host:80/v1?x=y"}
    assert "Give one of" in cli.refusal("connections", "add", "d", "--conn-uri=http://a", "--conn-host=b")


@pytest.mark.parametrize("extension", ["json", "yaml"])
def test_export_then_import_loses_nothing(cli, extension):
    for number, value in enumerate(AWKWARD):
        cli("variables", "set", f"plain{number}", value)
        cli("variables", "set", f"owned{number}", value, "--team-name", "red", "--description", "why")
    cli("connections", "add", "db", "--conn-uri", "postgres://me:0123@host:1/db?a=b", "--team-name", "blue")
    cli("pools", "set", "cpu", "3", "for red", "--include-deferred", "--team-name", "red")

    def everything():
        variables = stored(cli, "variables", "--show-values")
        spaceless = [row | {"val": "".join(row["val"].split())} if "{" in row["val"] else row for row in variables]
        return spaceless, stored(cli, "connections", "--show-values"), stored(cli, "pools")

    before, kinds = everything(), ("variables", "connections", "pools")
    for kind in kinds:
        cli(kind, "export", f"{kind}.{extension}")
    assert stat.S_IMODE(Path(f"connections.{extension}").stat().st_mode) == 0o600
    cli("db", "reset", "--yes")
    cli("teams", "create", "red")
    cli("teams", "create", "blue")
    for kind in kinds:
        cli(kind, "import", f"{kind}.{extension}")
    assert everything() == before


def test_env_export_refuses_what_it_would_lose(cli):
    cli("variables", "set", "key", "two\nlines")
    assert "cannot hold all of 'key'" in cli.refusal("variables", "export", "v.env")
    assert not Path("v.env").exists()


def test_airflows_variable_file(cli):
    Path("v.json").write_text(json.dumps({"a": "s", "n": 5, "o": {"x": 1}, "d": {"value": "v", "description": "why"}}))
    cli("variables", "import", "v.json")
    values = {row["key"]: row["val"] for row in stored(cli, "variables", "--show-values")}
    assert values == {"a": "s", "n": "5", "o": '{\n  "x": 1\n}', "d": "v"}
    assert json.loads(cli("variables", "export", "-")) == json.loads(Path("v.json").read_text())


@pytest.mark.parametrize(
    ("words", "content"),
    [
        (["variables", "import", "-a", "fail"], {"new": "1", "taken": "2"}),
        (["variables", "import"], {"new": "1", "other": {"value": "2", "team_name": "ghosts"}}),
        (["variables", "import", "--team-name", "red"], {"new": "1", "other": {"value": "2", "team_name": "blue"}}),
        (["connections", "import"], {"new": "http://a", "other": {"conn_type": "http", "port": "eighty"}}),
        (["pools", "import"], {"new": {"slots": 1}, "other": {"slot": 1}}),
        (["pools", "import"], {"new": {"slots": 1}, "other": {"slots": 1, "Slots": 2}}),
        (["pools", "import"], {"new": {"slots": 1}, "other": {"slots": -5}}),
    ],
)
def test_failed_import_changes_nothing(cli, words, content):
    cli("variables", "set", "taken", "1")
    before = stored(cli, words[0])
    Path("file.json").write_text(json.dumps(content))
    assert list(content)[1] in (complaint := cli.refusal(*words, "file.json")) or "ghosts" in complaint
    assert stored(cli, words[0]) == before


@pytest.mark.parametrize(
    ("kind", "fields"), [("pools", {"slots": 2}), ("connections", {"conn_type": "fs", "extra": {"Path": "/Data"}})]
)
def test_names_of_fields_may_be_in_any_case(cli, kind, fields):
    results = []
    for spell in (str.lower, str.title):
        record = {spell(name): value for name, value in (fields | {"team_name": "red"}).items()}
        Path("file.json").write_text(json.dumps({"Caf\u00e9": record}))
        cli(kind, "import", "file.json")
        results.append(stored(cli, kind))
        cli(kind, "delete", "Caf\u00e9")
    assert results[0] == results[1] != stored(cli, kind)


def test_team_is_deleted_only_after_a_yes(cli):
    assert "Cancelled" in cli.refusal("teams", "delete", "red", stdin="\n")
    cli("teams", "delete", "red", stdin="y\n")
    assert stored(cli, "teams") == [{"name": "blue"}]


def test_sync_creates_the_teams_that_settings_name(cli, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__EXECUTOR", "LocalExecutor;green=LocalExecutor")
    assert "'green' (named by [core] executor)" in cli.refusal("scheduler")
    cli("teams", "sync", "--dry-run")
    assert len(stored(cli, "teams")) == 2
    cli("teams", "sync")
    assert cli.rows("teams", "inspect", "green")[0]["variables"] == []
    assert "executors (LocalExecutor)" in cli.refusal("teams", "delete", "green", "--yes")


@pytest.mark.parametrize("component", ["scheduler", "dag-processor", "triggerer"])
def test_turning_teams_off_never_makes_their_things_global(cli, monkeypatch, component):
    cli("variables", "set", "token", "x", "--team-name", "red")
    monkeypatch.setenv("AIRFLOW__CORE__MULTI_TEAM", "False")
    assert "red has variables (token)" in cli.refusal(component)
    assert "multi_team" in cli.refusal("variables", "get", "token", "--team-name", "red")
    cli.refusal("variables", "get", "token")


def test_setting_for_a_misspelt_team_is_pointed_out(cli, monkeypatch, caplog):
    monkeypatch.setenv("AIRFLOW__REDD___CORE__MAX_SLOTS", "1")
    cli.run("teams", "verify")
    assert "AIRFLOW__REDD___CORE__MAX_SLOTS) is for a team that does not exist" in caplog.text


@pytest.mark.parametrize("name", ["_RED__LAKE", "_RED_LAKE", "RED___LAKE"])
def test_a_teams_secret_with_an_underscore_too_few_is_not_shared(cli, monkeypatch, name):
    for fine in ("_RED___DB", "RED_LAKE", "_REDUCED"):
        monkeypatch.setenv(f"AIRFLOW_CONN_{fine}", "x://")
    monkeypatch.setenv(f"AIRFLOW_CONN_{name}", "x://")
    refusal = cli.refusal("dag-processor", "--num-runs", "1")
    assert f"could read AIRFLOW_CONN_{name}." in refusal and "rename it to AIRFLOW_CONN__RED___LAKE" in refusal


def test_fernet_key_can_be_replaced(cli, tmp_path):
    cli("variables", "set", "key", "value")
    file, new = tmp_path / "home" / "keys" / "fernet", Fernet.generate_key().decode()
    old = file.read_text()
    file.write_text(new)
    assert f"{file} no longer has: add the old key" in cli.refusal("variables", "get", "key")
    file.write_text("hunter2")
    assert f"{file} must hold keys of 32 bytes" in cli.refusal("variables", "get", "key")
    file.write_text(f"{new},{old}")
    cli("rotate-fernet-key")
    file.write_text(new)
    assert cli("variables", "get", "key") == "value\n"


@pytest.mark.parametrize(
    ("kind", "stored"), [("variables", "set old value"), ("connections", "add old --conn-uri x://me:secret@host")]
)
def test_a_wrong_fernet_key_stores_and_starts_nothing(cli, tmp_path, kind, stored):
    cli(kind, *stored.split())
    (file := tmp_path / "home" / "keys" / "fernet").write_text(Fernet.generate_key().decode())
    for command in ("variables set new value", "connections add new --conn-uri x://", "scheduler --num-runs 1"):
        assert f"a key that {file} does not have" in cli.refusal(*command.split())
    cli(kind, "delete", "old")
    cli("variables", "set", "new", "value")
    assert cli("variables", "get", "new") == "value\n"


def test_a_key_from_openssl_is_taken(cli, monkeypatch):
    monkeypatch.setenv("AIRFLOW__CORE__FERNET_KEY", "+/" * 21 + "A=")
    cli("variables", "set", "key", "value")
    monkeypatch.setenv("AIRFLOW__CORE__FERNET_KEY", "-_" * 21 + "A=")
    assert cli("variables", "get", "key") == "value\n"


def test_an_export_that_does_not_fit_keeps_the_earlier_one(cli, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    (file := Path("variables.json")).write_text("earlier " * 100)
    with monkeypatch.context() as full:
        full.setattr("os.posix_fallocate", no_room)
        assert f"{file} cannot be written: No space left" in cli.refusal("variables", "export", file)
    assert file.read_text() == "earlier " * 100
    cli("variables", "export", file)
    assert json.loads(file.read_text()) == {}


def test_database_checks(cli):
    cli("db", "check-migrations", "-t", "0")
    cli("db", "reset", "--yes", "--skip-init")
    cli("db", "check")
    assert "db migrate" in cli.refusal("db", "check-migrations", "-t", "0")
    assert "db migrate" in cli.refusal("pools", "list")
