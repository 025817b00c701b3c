import json
import subprocess

import pytest
import yaml

from airlane.cli.commands import COMMANDS
from airlane.config import Settings, checks
from airlane.config.bundles import bundles
from tests.kubernetes.control_plane import DEPLOY, find

TEAMS = {
    "scheduler": {"replicas": 2},
    "executors": ["CeleryExecutor", "KubernetesExecutor"],
    "workers": {"brokerSecretName": "broker"},
    "dags": {"existingClaim": "dags"},
    "logs": {"existingClaim": "logs"},
    "config": {"api": {"max_request_bytes": 50_000_000}, "core": {"dags_are_paused_at_creation": False}},
    "teams": {
        "Team_A": {
            "executors": ["CeleryExecutor", "KubernetesExecutor"],
            "workers": {"replicas": 3, "brokerSecretName": "broker-a"},
            "config": {"core": {"weight": 2.5}},
        },
        "team-b": {"triggerer": {"replicas": 0}},
    },
}
DATABASE = {"database-url", "fernet-key"}


def secrets_of(spec):
    references = (each.get("valueFrom", {}).get("secretKeyRef") for each in spec["containers"][0]["env"])
    return {it["key"] if it["name"] == "airlane" else it["name"] for it in references if it}


def settings_of(spec):
    return Settings.load({it["name"]: it["value"] for it in spec["containers"][0]["env"] if "value" in it})


def pod_templates(plane, namespace):
    found = plane.call("GET", f"{namespace}/configmaps/site-pods")["data"]
    return {name: yaml.safe_load(text)["spec"] for name, text in found.items()}


@pytest.fixture(scope="module")
def release(plane):
    home, own = plane.new_namespace(), plane.new_namespace()
    team = TEAMS["teams"]["Team_A"] | {"tasks": {"namespace": own}}
    plane.install(home, TEAMS | {"teams": TEAMS["teams"] | {"Team_A": team}}, "--no-hooks")
    return home, own


@pytest.mark.parametrize("version", ["v3", "v4"])
def test_the_chart_is_linted_installed_upgraded_and_removed(plane, version):
    found = [it for it in find("helm") if plane.helm("version", "--short", program=it).stdout.startswith(version)]
    if not found:
        pytest.skip(f"Helm {version} is not installed")
    namespace = plane.new_namespace()
    for values in ({}, TEAMS):
        linted = plane.helm("lint", "--strict", DEPLOY / "chart", values=values, program=found[0])
        assert linted.returncode == 0, linted.stdout
        plane.install(namespace, values, "--no-hooks", program=found[0])
    assert {name: spec["replicas"] for name, spec in plane.deployments(namespace).items()} == {
        **dict.fromkeys(["api-server", "dag-processor", "triggerer", "triggerer-team-a", "worker"], 1),
        "scheduler": 2,
        "worker-team-a": 3,
        "triggerer-team-b": 0,
    }
    assert plane.helm("uninstall", "site", "--namespace", namespace, program=found[0]).returncode == 0
    assert plane.deployments(namespace) == {}


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({"scheduler": {"replica": 2}}, "replica"),
        ({"executors": ["CeleryExecutor"]}, "needs workers.brokerSecretName"),
        (TEAMS | {"teams": {"sales": {"executors": ["CeleryExecutor"]}}}, "brokerSecretName for team sales"),
        ({"teams": {"global": {}}}, "global"),
    ],
)
def test_wrong_values_are_refused(plane, values, words):
    done = plane.helm("template", DEPLOY / "chart", values=values)
    assert done.returncode and words in done.stderr


def test_a_git_bundle_takes_the_place_of_its_owners_folder(plane):
    git = {"repo_url": "https://git.test/dags", "tracking_ref": "main"}
    for values, wanted in [
        ({"git": git}, {"": True}),
        ({"teams": {"sales": {"git": git}}}, {"": False, "sales": True}),
    ]:
        made = yaml.safe_load_all(plane.helm("template", DEPLOY / "chart", values=values).stdout)
        [processor] = (it for it in made if it and it["metadata"]["name"].endswith("dag-processor"))
        found = bundles(settings_of(processor["spec"]["template"]["spec"]))
        assert {it.team: it.is_fetched and it.kwargs == git for it in found} == wanted


def test_each_pod_has_only_the_secrets_that_it_needs(plane, release):
    specs = {name: spec["template"]["spec"] for name, spec in plane.deployments(release[0]).items()}
    specs |= pod_templates(plane, release[0])
    assert {name: secrets_of(spec) for name, spec in specs.items()} == {
        "scheduler": {*DATABASE, "jwt-secret", "broker", "broker-a"},
        "api-server": {*DATABASE, "jwt-secret"},
        **dict.fromkeys(["dag-processor", "triggerer", "triggerer-team-a", "triggerer-team-b"], DATABASE),
        "worker": {"broker"},
        "worker-team-a": {"broker-a"},
        "pod.yaml": set(),
        "pod-team-a.yaml": set(),
    }
    assert [name for name, spec in specs.items() if spec["automountServiceAccountToken"]] == ["scheduler"]


def test_a_teams_pods_hold_nothing_of_other_teams(plane, release):
    spec = pod_templates(plane, release[0])["pod-team-a.yaml"]
    assert [it["subPath"] for it in spec["containers"][0]["volumeMounts"] if it["name"] == "dags"] == [
        "global",
        "Team_A",
    ]
    assert {"name": "logs", "emptyDir": {}} in spec["volumes"]
    assert "team-b" not in json.dumps(spec)


def test_every_pod_is_restricted_has_a_probe_and_is_set_up_with_known_options(plane, release):
    for name, deployment in plane.deployments(release[0]).items():
        spec = deployment["template"]["spec"]
        assert plane.call("POST", f"{release[0]}/pods", {"metadata": {"name": name}, "spec": spec}, dryRun="All")
        assert "livenessProbe" in spec["containers"][0]
        assert checks.review(settings_of(spec)) == []
    settings = settings_of(plane.deployments(release[0])["scheduler"]["template"]["spec"])
    assert settings.get_int("api", "max_request_bytes") == 50_000_000
    assert settings.get_float("core", "weight", "Team_A") == 2.5
    assert settings.get("kubernetes_executor", "namespace", "Team_A") == release[1]


def test_the_scheduler_can_read_no_secret_and_reach_no_other_namespace(plane, release):
    home, own = release

    def may(verb, resource, namespace):
        attributes = {"verb": verb, "resource": resource, "namespace": namespace}
        spec = {"user": f"system:serviceaccount:{home}:site-scheduler", "resourceAttributes": attributes}
        answer = plane.call("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
        return answer["status"]["allowed"]

    assert may("create", "pods", home) and may("create", "pods", own)
    assert not any(may(verb, "secrets", own) for verb in ("get", "list", "watch", "update", "patch"))
    assert not may("list", "pods", "default")


def test_the_compose_file_is_valid_and_keeps_workers_from_the_database(tmp_path):
    if not (programs := find("docker-compose")):
        pytest.skip("docker-compose is not installed")
    command = [programs[0], "--file", DEPLOY / "compose.yaml", "--env-file", "/dev/null", "config", "--format", "json"]
    environ = {"HOME": tmp_path, "DOCKER_HOST": f"unix://{tmp_path}/none"}
    assert "set it in .env" in subprocess.run(command, env=environ, capture_output=True, text=True).stderr
    environ |= {name: f"<{name}>" for name in ("POSTGRES_PASSWORD", "REDIS_PASSWORD", "FERNET_KEY", "JWT_SECRET")}
    services = json.loads(subprocess.check_output(command, env=environ))["services"]
    assert [name for name in environ if f"<{name}>" in str(services["worker"])] == ["REDIS_PASSWORD"]
    assert services["worker"]["networks"].keys().isdisjoint(services["postgres"]["networks"])
    for service in (each for each in services.values() if each["image"] == "airlane"):
        assert checks.review(Settings.load(service["environment"] | {"AIRFLOW_HOME": str(tmp_path)})) == []
        assert any(" ".join(service["command"][1:]).startswith(name) for name in COMMANDS)
