import pytest

from airlane.config.executors import pod_override_fields
from airlane.config.protection import sandbox_environ
from airlane.config.secret_files import secret_paths
from airlane.executors.kubernetes import overrides
from airlane.executors.kubernetes.manifests import Manifests
from airlane.model.errors import Invalid
from tests.kubernetes.rig import new_offer, wish

TEMPLATE = """\
metadata: {namespace: elsewhere, labels: {tier: batch}}
spec:
  restartPolicy: Always
  containers:
    - name: base
      image: usual
      env: [{name: A, value: "1"}, {name: B, valueFrom: {secretKeyRef: {name: b, key: b}}}]
      resources: {limits: {cpu: 1, memory: 1Gi}}
      volumeMounts: [{name: dags, mountPath: /dags}]
  volumes: [{name: dags, emptyDir: {}}]
"""
SECRET = {"secretKeyRef": {"name": "database", "key": "url"}}


@pytest.fixture
def template(tmp_path):
    (path := tmp_path / "pod.yaml").write_text(TEMPLATE)
    return path


@pytest.fixture
def config(template):
    return {
        "core.multi_team": True,
        "kubernetes_executor.pod_template_file": template,
        "kubernetes_executor.pod_override_fields": "*",
        "gpu___kubernetes_executor.pod_override_fields": "spec.tolerations, spec.volumes.*.emptyDir",
    }


def pod(settings, executor_config=None):
    return Manifests(settings, "", "key").pod(new_offer("key", executor_config))


def test_an_override_is_laid_over_the_template(settings):
    made = pod(
        settings,
        wish(
            env=[{"name": "B", "value": "2"}, {"name": "AIRLANE_TICKET", "value": "mine"}],
            resources={"limits": {"memory": "8Gi"}},
            volumeMounts=[{"name": "dags", "mountPath": "/again"}],
        ),
    )
    (base,) = made["spec"]["containers"]
    assert base["env"][:2] == [{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]
    assert [list(each) for each in base["env"] if each["name"] == "AIRLANE_TICKET"] == [["name", "valueFrom"]]
    assert (base["image"], base["resources"]) == ("usual", {"limits": {"cpu": 1, "memory": "8Gi"}})
    assert [each["mountPath"] for each in base["volumeMounts"]] == ["/dags", "/again"]
    assert (made["spec"]["restartPolicy"], made["metadata"]["labels"]["tier"]) == ("Never", "batch")


def test_a_task_may_name_its_own_template_saved_on_windows(settings, tmp_path):
    (other := tmp_path / "other.yaml").write_text(TEMPLATE.replace("usual", "other"), "utf-8-sig", newline="\r\n")
    assert pod(settings, {"pod_template_file": str(other)})["spec"]["containers"][0]["image"] == "other"


@pytest.mark.parametrize("text", ["", "hunter2", "a: [hunter2", "spec: {containers: [{name: hunter2}]}", "- hunter2"])
def test_a_wrong_template_is_refused_at_the_start_and_not_quoted(settings, template, text):
    template.write_text(text)
    with pytest.raises(Invalid, match="The pod template") as refusal:
        Manifests(settings, "", "key")
    assert "hunter2" not in str(refusal.value).replace(str(template), "")


@pytest.mark.parametrize(
    ("executor_config", "words"),
    [
        ({"KubernetesExecutor": {"image": "x"}}, "not 'KubernetesExecutor'"),
        ({"pod_override": "big"}, "pod_override must be a mapping"),
        ({"pod_override": {"spec": {"containers": {"name": "base"}}}}, "spec.containers must be a list"),
        ({"pod_override": {"spec": {"containers": [{"image": "x"}]}}}, "needs a name of its own"),
        ({"pod_override": {"metadata": {"namespace": "other"}}}, "namespace default, not other"),
        ({"pod_template_file": "/"}, "is not a file"),
    ],
)
def test_a_wrong_override_is_refused(settings, executor_config, words):
    with pytest.raises(Invalid, match=words):
        pod(settings, executor_config)


@pytest.mark.parametrize(
    "executor_config",
    [
        {"pod_template_file": "/mine.yaml"},
        {"pod_override": {"metadata": {"labels": {"app.kubernetes.io/component": "api-server"}}}},
        {"pod_override": {"spec": {"serviceAccountName": "scheduler"}}},
        {"pod_override": {"spec": {"hostPID": True}}},
        {"pod_override": {"spec": {"securityContext": {}}}},
        {"pod_override": {"spec": {"volumes": [{"name": "v", "emptyDir": {}, "hostPath": {"path": "/"}}]}}},
        {"pod_override": {"spec": {"initContainers": [{"name": "base", "image": "mine"}]}}},
        wish(name="git-sync", image="mine"),
        wish(env=[{"name": "A", "valueFrom": SECRET}]),
        wish(env=[{"name": "A.value", "valueFrom": SECRET}]),
        wish(env=[{"name": "A", "valueFrom": SECRET}, {"name": "A", "value": "1"}]),
        wish(envFrom=[{"secretRef": {"name": "database"}}]),
        wish(volumeMounts=[{"name": "dags", "mountPath": "/every-team"}]),
        wish(securityContext={"privileged": True}),
    ],
)
def test_a_team_cannot_reach_beyond_its_own_container(settings, executor_config):
    with pytest.raises(Invalid, match=r"may not set|name of its own"):
        overrides.check(executor_config, pod_override_fields(settings, "gpu"))


def test_a_team_sets_its_container_and_what_it_was_allowed(settings):
    own = wish(image="mine", resources={"limits": {"nvidia.com/gpu": "1"}}, env=[{"name": "a.b", "value": ""}])
    overrides.check(own, pod_override_fields(settings, "sales"))
    more = {"pod_override": {"spec": {"tolerations": [{"key": "gpu"}], "volumes": [{"name": "v", "emptyDir": {}}]}}}
    overrides.check(more, pod_override_fields(settings, "gpu"))
    with pytest.raises(Invalid, match=r"spec\.tolerations: an administrator can allow it"):
        overrides.check(more, pod_override_fields(settings, "sales"))


@pytest.mark.parametrize(
    "config",
    [
        {
            "core.executor": "KubernetesExecutor",
            "kubernetes_executor.in_cluster": False,
            "kubernetes_executor.config_file": "/k",
        }
    ],
)
def test_the_clusters_credentials_are_kept_from_user_code(settings):
    assert "/k" in map(str, secret_paths(settings))
    assert "/k" not in sandbox_environ(settings, "").values()
