import json

import pytest

from airlane.config import Settings
from airlane.config.protection import sandbox_environ
from airlane.config.secret_files import secret_paths

SECRET = "made-up-secret"
URL = f"postgresql://airlane:{SECRET}@db.invalid/airlane"


@pytest.mark.parametrize(
    "environ",
    [
        {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": URL},
        {"AIRFLOW__CORE__SQL_ALCHEMY_CONN": URL},
        {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN_CMD": f"echo {URL}"},
        {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": "postgresql://a:$DB_WORD@db.invalid", "DB_WORD": SECRET},
        {
            "AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": URL,
            "DATABASE_URL": URL.replace("postgresql", "postgres"),
            "X": SECRET,
        },
        {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": URL, "AIRFLOW_CONN_AIRFLOW_DB": URL},
        {"AIRFLOW__CORE__FERNET_KEY": f"new-made-up-key,{SECRET}", "OLD_KEY": SECRET},
        {"AIRFLOW__API_AUTH__JWT_SECRET": SECRET},
        {"AIRFLOW__API_AUTH__JWT_SECRET_CMD": f"echo {SECRET}", "SIGNING": SECRET},
        {"AIRFLOW__CELERY__BROKER_URL_CMD": "printenv QUEUE", "QUEUE": SECRET},
        {"AIRFLOW__SMTP__SMTP_PASSWORD": SECRET, "AIRFLOW__RED___SMTP__SMTP_PASSWORD_CMD": f"echo {SECRET}"},
        {"AIRFLOW__CORE__FERNET_KEY": SECRET, "AIRFLOW__MY__KEY": "$AIRFLOW__CORE__FERNET_KEY"},
        {"AIRFLOW__DATABASE__SQL_ALCHEMY_CONN": URL, "AIRFLOW__MY__REPORTS": f"{URL}_reports"},
        {"AIRFLOW__API__SECRET_KEY": SECRET, "AIRFLOW__WEBSERVER__SECRET_KEY": SECRET},
        {"AIRFLOW__CELERY__BROKER_URL": SECRET, "AIRFLOW__RED___CELERY__RESULT_BACKEND": SECRET},
        {"AIRFLOW__SECRETS__BACKEND_KWARGS": SECRET, "AIRFLOW__RED___WORKERS__SECRETS_BACKEND_KWARGS": SECRET},
        {"AIRFLOW__KEYCLOAK_AUTH_MANAGER__CLIENT_SECRET": SECRET},
        {"AIRFLOW__DAG_PROCESSOR__DAG_BUNDLE_CONFIG_LIST": SECRET},
        {"AIRFLOW__CORE__EXECUTOR": f"LocalExecutor;blue={SECRET}:LocalExecutor"},
        {"AIRFLOW__BLUE___MY__KEY": SECRET, "AIRFLOW__BLUE___MISTYPED": SECRET, "airflow__blue___my__key": SECRET},
        {"AIRFLOW__BLUE___MY__KEY": "${BLUES}", "BLUES": SECRET},
        {"AIRFLOW_VAR__BLUE___KEY": SECRET, "AIRFLOW_CONN__BLUE___DB": SECRET, "AIRFLOW_VAR__RED__2___KEY": SECRET},
        {"PGPASSWORD": SECRET, "MYSQL_PWD": SECRET, "POSTGRES_PASSWORD": SECRET, "VAULT_TOKEN": SECRET},
    ],
)
@pytest.mark.parametrize("team", ["red", ""])
def test_secret_stays_out_of_the_sandbox(load, environ, team):
    assert SECRET not in repr(sandbox_environ(load(**environ), team))


def test_secret_in_the_file_stays_out_and_the_file_is_not_read(load):
    settings = load(f"[core]\nfernet_key = {SECRET}\n[blue=my]\nkey = {SECRET}\n[database]\nsql_alchemy_conn = {URL}\n")
    environ = sandbox_environ(settings, "red")
    inside = Settings.load(environ)
    assert SECRET not in repr(environ)
    assert (inside.file, inside.get("database", "sql_alchemy_conn")) == (None, "airflow-db-not-allowed:///")


def test_ordinary_things_stay(load):
    kept = {"LANG": "C", "AIRFLOW_VAR_A": "1", "AIRFLOW_CONN_B": "x://", "AIRFLOW_VAR__RED___C": "3", "USER": "airflow"}
    settings = load(AIRFLOW__DATABASE__SQL_ALCHEMY_CONN="postgresql://airflow:airflow@db.invalid", **kept)
    assert kept.items() <= sandbox_environ(settings, "red").items()


def test_sandbox_sees_its_teams_settings(load, tmp_path):
    text = "[core]\nplugins_folder = extras\nparallelism = 4\n[my]\na = all\nb = all\npassword = p\n[red=my]\nb = own\n"
    inside = Settings.load(sandbox_environ(load(text), "red"))
    assert inside.section("my") == inside.section("my", "red") == {"a": "all", "b": "own", "password": "p"}
    assert (inside.get_path("core", "plugins_folder"), inside.home) == (tmp_path / "extras", tmp_path)
    assert inside.get_int("core", "parallelism", "red") == 32


def test_secret_paths(load, tmp_path):
    (key := tmp_path / "mounted-key").write_text("key")
    text = (
        f"[core]\nfernet_key_cmd = /bin/cat {key}\n[api]\nssl_key = tls.key\n"
        f"[red=secrets]\nbackend_kwargs = {json.dumps({'variables_file_path': 'red.env'})}\n"
    )
    paths = secret_paths(load(text, AIRLANE_PROJECT=str(tmp_path), HOME=str(tmp_path)))
    assert {path.parent for path in paths} == {tmp_path}
    assert {path.name for path in paths} >= {
        *("airflow.cfg", "keys", "run", "mounted-key", "tls.key", "red.env", "connections.json"),
        *("simple_auth_manager_passwords.json.generated", "airlane.db", "airlane.db-wal", "airlane.db-signals"),
    }


AMAZON = "[secrets]\nbackend = airflow.providers.amazon.aws.secrets.secrets_manager.SecretsManagerBackend\n"
S3_LOGS = "[logging]\nremote_logging = True\nremote_base_log_folder = s3://bucket/logs\n"


@pytest.mark.parametrize(
    ("text", "is_withheld"),
    [
        (AMAZON, True),
        (AMAZON.replace("[secrets]", "[blue=secrets]"), True),
        (S3_LOGS + 'remote_storage_options = {"endpoint_url": "https://s3.invalid"}', True),
        (AMAZON + 'backend_kwargs = {"aws_secret_access_key": "its own"}', False),
        (S3_LOGS + 'remote_storage_options = {"key": "its", "secret": "own"}', False),
        (S3_LOGS.replace("True", "False"), False),
        (S3_LOGS.replace("s3:", "gs:"), False),
    ],
)
def test_teams_get_no_cloud_key_that_opens_all_secrets_or_logs(load, tmp_path, text, is_withheld):
    (tmp_path / ".aws").mkdir()
    environ = {"HOME": str(tmp_path), "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "north"}
    settings = load(text, AIRFLOW__CORE__MULTI_TEAM="True", SSH_AUTH_SOCK="agent", **environ)
    given = sandbox_environ(settings, "red")
    assert (SECRET not in repr(given), tmp_path / ".aws" in secret_paths(settings)) == (is_withheld, is_withheld)
    assert given["AWS_REGION"] == "north" and "SSH_AUTH_SOCK" not in given
    assert environ.items() <= sandbox_environ(load(text, **environ), "").items()
