"""What a provider declares, with a small one that is written here."""

import importlib
import re
import sys

import pytest
from airflow.providers_manager import ProvidersManager
from airflow.sdk import Asset, Connection, conf
from airflow.sdk.bases.xcom import XComCoordinate
from airflow.sdk.exceptions import AirflowException

from airlane.config import Settings
from airlane.model.assets import AssetSpec
from airlane.model.errors import Invalid
from airlane.model.providers import provider_for
from airlane.operations.providers import connection_types
from airlane.sdk.data import conf as conf_module
from airlane.sdk.data import providers_manager
from airlane.sdk.extensions import entry_points, providers
from airlane.worker.adding import requirement
from tests.site import Site, environment

KILN = """
from airflow.sdk import BaseHook

class KilnHook(BaseHook):
    conn_name_attr, hook_name = "kiln_conn_id", "Kiln"

    def __init__(self, kiln_conn_id):
        self.kiln_conn_id = kiln_conn_id

def spell(uri):
    if not uri.netloc:
        raise ValueError("a kiln needs a host")
    return uri._replace(netloc=uri.netloc.lower())

def info():
    form = {"hidden-fields": ["port"], "relabeling": {"host": "Site"}}
    names = {"connection-type": "kiln", "hook-class-name": "kiln.KilnHook"}
    fields = {"heat": {"label": "Heat", "schema": {"type": "integer"}}}
    return {
        "connection-types": [{**names, "ui-field-behaviour": form, "conn-fields": fields}],
        "asset-uris": [{"schemes": ["kiln"], "handler": "kiln.spell"}],
        "config": {"kiln": {"options": {"heat": {"default": "900"}, "glaze": {"default": None}}}},
    }
"""


def write_provider(folder, name, source):
    (metadata := folder / f"{name}-1.2.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text(f"Name: {name}\nVersion: 1.2\n")
    (metadata / "entry_points.txt").write_text(f"[apache_airflow_provider]\nprovider_info = {name}:info\n")
    (folder / f"{name}.py").write_text(source)
    importlib.invalidate_caches()


def forget():
    for cached in (providers._packages, providers_manager._installed, conf_module._defaults):
        cached.cache_clear()
    for name in ("kiln", "cracked", "warped"):
        sys.modules.pop(name, None)


@pytest.fixture
def packages(tmp_path, monkeypatch):
    entry_points.scan()  # as a fork server has, before they were installed
    write_provider(tmp_path, "kiln", KILN)
    write_provider(tmp_path, "cracked", "raise RuntimeError('it fell')")
    write_provider(tmp_path, "warped", "def info(): return {'connection-types': [{'hook-name': 7}]}")
    monkeypatch.syspath_prepend(tmp_path)
    forget()
    yield tmp_path
    forget()


def test_a_connection_finds_its_hook_past_broken_providers(packages):
    assert Connection("main", "kiln").get_hook().kiln_conn_id == "main"
    assert ProvidersManager().hooks["kiln"].connection_id_attribute_name == "kiln_conn_id"
    with pytest.raises(AirflowException, match=r"(?s)Unknown hook type.*cracked.*it fell"):
        Connection("main", "oven").get_hook()
    assert set(providers.describe().errors) == {"cracked", "warped"}


def test_a_providers_default_beats_a_fallback_but_not_a_setting(packages, monkeypatch):
    assert conf.getint("kiln", "HEAT", fallback=1) == 900
    assert (conf.has_option("kiln", "glaze"), conf.getsection("kiln")) == (False, {"heat": 900})
    monkeypatch.setenv("AIRFLOW__KILN__HEAT", "1200")
    assert conf.getint("kiln", "heat") == 1200


def test_a_provider_spells_its_uris_but_not_stored_ones(packages):
    assert Asset("kiln://WEST/pots/").uri == "kiln://west/pots"
    with pytest.raises(ValueError, match="needs a host"):
        Asset("kiln:///pots")
    assert Asset.of(AssetSpec("pots", "kiln:///pots")).uri == "kiln:///pots"


def test_connection_forms_come_from_a_sandbox(packages, tmp_path):
    settings = Settings.load(environment(tmp_path / "home") | {"PYTHONPATH": str(packages)})
    kiln = {it.conn_type: it for it in connection_types(settings, [""])}["kiln"]
    assert (kiln.form.hidden_fields, kiln.extras["heat"].schema) == (("port",), {"type": "integer"})
    assert "kiln" not in sys.modules


def test_the_config_commands_know_a_providers_settings(packages, tmp_path):
    site = Site(tmp_path / "home", {"kiln.glaze": "blue", "kiln.glase": "red"})
    site.env["PYTHONPATH"] = str(packages)
    assert site.cli("config", "get-value", "kiln", "heat").stdout == "900\n"
    notes = site.cli("config", "lint").stdout
    assert "glase" in notes and "glaze" not in notes


@pytest.mark.parametrize(
    ("name", "wanted"),
    [
        (" Postgres ", "apache-airflow-providers-postgres"),
        ("cncf.kubernetes>=10", "apache-airflow-providers-cncf-kubernetes>=10"),
        ("apache_airflow_providers_amazon[s3fs]", "apache-airflow-providers-amazon[s3fs]"),
        ("airflow-provider-kiln", "airflow-provider-kiln"),
        ("cosmos", "astronomer-cosmos"),
        ("kiln @ file:///wheels/kiln.whl", "kiln @ file:///wheels/kiln.whl"),
    ],
)
def test_names_to_add(name, wanted):
    assert str(requirement(name)) == wanted


@pytest.mark.parametrize(
    "name", ["", "--index-url=x", "a b", "http\nftp", "standard", "openlineage", "apache-airflow==3.1"]
)
def test_names_that_are_refused(name):
    with pytest.raises(Invalid):
        requirement(name)


def test_an_xcoms_path_stays_under_its_prefix_and_within_its_limit():
    at = XComCoordinate("dag", "../x", "..")
    assert re.fullmatch(r"p/dag/\.\.%2Fx/%2E%2E/write-[-\w]+/a%2Fb\.gz", at.build_path("p", "a/b", suffix=".gz"))
    assert len(at.build_path("p", "k" * 300, max_length=200)) <= 200
    with pytest.raises(ValueError, match="does not fit"):
        at.build_path("p", "key", max_length=20)


def test_a_modules_provider():
    modules = ("apache.spark.hooks", "amazon.aws.hooks.s3", "microsoft", "standard.nothing")
    assert [provider_for(f"airflow.providers.{it}") for it in modules] == ["apache-spark", "amazon", None, None]
    assert (provider_for("dagfactory"), provider_for("pandas")) == ("dag-factory", None)
