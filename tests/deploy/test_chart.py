"""What the chart renders, and the values that it refuses."""

import json
import re

import pytest
import yaml
from deploy_tools import CHART, EVERYTHING, ROOT, helm, render

CLAIM = {"persistentVolumeClaim": {"claimName": "tables"}}


def pod_of(objects):
    return objects["StatefulSet", "ballast"]["spec"]["template"]["spec"]


def test_lint_finds_nothing():
    helm("lint", "--strict", values=EVERYTHING)


def test_the_chart_has_the_projects_version():
    version = re.search(r"project\(ballast VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    chart = yaml.safe_load((CHART / "Chart.yaml").read_text())
    assert chart["version"] == chart["appVersion"] == version


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {}}, "set image.repository"),
        ({"tokens": {"enabled": False}}, "anyone could use the daemon"),
        ({"tls": {"enabled": False, "clientCaSecretName": "ca"}}, "need tls.enabled"),
        (
            {"tokens": {"enabled": False, "secretName": "mine"}, "allowUnauthenticated": True},
            "needs tokens.enabled",
        ),
        ({"replicas": 2, "service": {"advertisePods": False}}, "need service.advertisePods"),
        ({"networkPolicy": {"enabled": True}, "allow": ["s3://lake"]}, "networkPolicy.egress"),
        (EVERYTHING | {"networkPolicy": {"enabled": True}}, "networkPolicy.scrapers"),
        ({"replica": 2}, "'replica' not allowed"),
        ({"flags": {"allow-unauthenticated": 1}}, "'allow-unauthenticated' not allowed"),
        ({"flags": {"retention": "2 days"}}, "/flags/retention"),
        ({"flags": {"host-memory": 4096}}, "/flags/host-memory"),
        ({"gpu": {"count": 0.5}}, "/gpu/count"),
        ({"maxUnavailable": "half"}, "/maxUnavailable"),
        ({"maxUnavailable": "150%"}, "/maxUnavailable"),
        ({"resources": {"limits": {"nvidia.com/gpu": 2}}}, "gpu.count"),
        ({"gpu": {"count": 0}, "resources": {"requests": {"amd.com/gpu": 1}}}, "gpu.count"),
        ({"fullnameOverride": "a.b"}, "a Service cannot be called"),
        ({"volumes": [{"name": "tmp", "emptyDir": {}}]}, "give yours another name"),
        (
            {"serviceAccountName": "mine", "serviceAccountAnnotations": {"role": "reader"}},
            "annotate the one in serviceAccountName",
        ),
        ({"allow": ["data"]}, "/allow/0"),
        ({"networkPolicy": {"enabled": True}, "allowRead": ["s3://lake"]}, "networkPolicy.egress"),
        (
            {"tokens": {"enabled": False}, "allowUnauthenticated": True, "admins": ["ops"]},
            "admins needs callers with names",
        ),
    ],
)
def test_bad_values_are_refused(values, complaint):
    assert complaint in helm("template", values=values, succeeds=False)


@pytest.mark.parametrize(
    ("gpu", "wanted"),
    [
        ({}, {"nvidia.com/gpu": 1}),
        ({"resource": "amd.com/gpu", "count": 2}, {"amd.com/gpu": 2}),
        ({"count": 0}, {}),
    ],
)
def test_gpus_are_limits_and_their_taint_is_tolerated(gpu, wanted):
    objects = render(gpu=gpu, tolerations=[{"key": "spot", "operator": "Exists"}], **EVERYTHING)
    pod = pod_of(objects)
    assert pod["containers"][0]["resources"]["limits"] == {"memory": "16Gi"} | wanted
    assert [toleration["key"] for toleration in pod["tolerations"]] == [*wanted, "spot"]
    assert ("BallastNoGpu" in json.dumps(objects["PrometheusRule", "ballast"])) == bool(wanted)


def test_a_mig_resource_tolerates_the_taint_of_its_nodes():
    pod = pod_of(render(gpu={"resource": "nvidia.com/mig-1g.10gb"}))
    assert {one["key"] for one in pod["tolerations"]} == {
        "nvidia.com/gpu",
        "nvidia.com/mig-1g.10gb",
    }


@pytest.mark.parametrize(
    ("values", "paths", "is_required"),
    [
        ({}, ["/usr/local/nvidia/lib64"], True),
        ({"env": [{"name": "LD_LIBRARY_PATH", "value": "/mine"}]}, ["/mine"], True),
        ({"gpu": {"resource": "amd.com/gpu"}}, [], True),
        ({"gpu": {"count": 0}}, [], False),
    ],
)
def test_a_pod_with_a_gpu_looks_for_its_driver_and_requires_it(values, paths, is_required):
    (container,) = pod_of(render(**values))["containers"]
    assert [one["value"] for one in container["env"] if one["name"] == "LD_LIBRARY_PATH"] == paths
    assert ("--require-gpu" in container["args"]) == is_required


def data_volume(source, **mount):
    return {
        "volumes": [{"name": "data"} | source],
        "volumeMounts": [{"name": "data", "mountPath": "/data"} | mount],
    }


@pytest.mark.parametrize("source", [CLAIM, {"csi": {"driver": "disks"}}])
def test_a_volume_whose_files_would_change_group_needs_a_choice(source):
    values = data_volume(source)
    assert 'every file on the volume "data"' in helm("template", values=values, succeeds=False)
    accepted = pod_of(render(allowVolumeGroupChange=True, **values))
    assert accepted["volumes"][-1] == values["volumes"][0]

    pod = pod_of(render(podSecurityContext={"fsGroup": None}, **values))
    assert "fsGroup" not in pod["securityContext"]
    assert {one["secret"]["defaultMode"] for one in pod["volumes"] if "secret" in one} == {0o444}


def test_volumes_that_keep_their_group_need_no_choice():
    pod = pod_of(render(**data_volume(CLAIM, readOnly=True)))
    assert pod["volumes"][-1]["persistentVolumeClaim"] == {"claimName": "tables", "readOnly": True}
    assert {one["secret"]["defaultMode"] for one in pod["volumes"] if "secret" in one} == {0o440}
    pod = pod_of(render(**data_volume({"csi": {"driver": "buckets"}}, readOnly=True)))
    assert pod["volumes"][-1]["csi"] == {"driver": "buckets", "readOnly": True}
    shared = data_volume({"nfs": {"server": "files.example", "path": "/"}})
    assert pod_of(render(**shared))["volumes"][-1] == shared["volumes"][0]


@pytest.mark.parametrize(
    ("values", "most"),
    [
        ({}, None),
        ({"replicas": 3}, 1),
        ({"replicas": 3, "maxUnavailable": 0}, 0),
        ({"replicas": 3, "maxUnavailable": "50%"}, "50%"),
        ({"replicas": 3, "maxUnavailable": ""}, None),
    ],
)
def test_several_replicas_have_a_disruption_budget(values, most):
    budget = render(**values).get(("PodDisruptionBudget", "ballast"), {"spec": {}})
    assert budget["spec"].get("maxUnavailable") == most


def test_the_budget_and_the_spread_select_the_releases_own_pods():
    objects = render(replicas=2)
    selector = objects["StatefulSet", "ballast"]["spec"]["selector"]
    assert objects["PodDisruptionBudget", "ballast"]["spec"]["selector"] == selector
    spread = pod_of(objects)["topologySpreadConstraints"]
    assert [one["labelSelector"] for one in spread] == [selector] * 2

    given = [{"topologyKey": "rack", "labelSelector": {"matchLabels": {"team": "fraud"}}}]
    assert pod_of(render(topologySpreadConstraints=given))["topologySpreadConstraints"] == given


def test_an_existing_service_account_replaces_the_charts_own():
    objects = render(serviceAccountName="lake-reader")
    assert pod_of(objects)["serviceAccountName"] == "lake-reader"
    assert "ServiceAccount" not in {kind for kind, _ in objects}


@pytest.mark.parametrize(
    ("values", "name"),
    [({"nameOverride": "svm"}, "blue-svm"), ({"fullnameOverride": "true"}, "true")],
)
def test_an_override_renames_every_object(values, name):
    usual = {
        (kind, one.replace("blue-ballast", name)) for kind, one in render("blue", **EVERYTHING)
    }
    assert render("blue", **values, **EVERYTHING).keys() == usual


def test_the_grace_period_outlasts_the_drain():
    pod = pod_of(render(drainSeconds=600))
    assert "--drain=600s" in pod["containers"][0]["args"]
    assert pod["terminationGracePeriodSeconds"] > 620


def test_rights_become_the_daemons_flags():
    rights = {"allow": ["/a/{caller}"], "allowRead": ["/b"], "allowReplace": ["/c"]}
    arguments = pod_of(render(admins=["ops"], **rights))["containers"][0]["args"]
    wanted = {"--admin=ops", "--allow=/a/{caller}", "--allow-read=/b", "--allow-replace=/c"}
    assert wanted <= set(arguments)


def test_recovery_is_only_on_request():
    assert "--recover" not in pod_of(render())["containers"][0]["args"]
    assert "--recover" in pod_of(render(persistence={"recover": True}))["containers"][0]["args"]


def test_instance_metadata_is_asked_only_on_request():
    def variables(**values):
        return {
            one["name"]: one.get("value")
            for one in pod_of(render(**values))["containers"][0]["env"]
        }

    assert "BALLAST_INSTANCE_METADATA" not in variables()
    assert variables(objectStore={"instanceMetadata": True})["BALLAST_INSTANCE_METADATA"] == "true"


def test_a_network_policy_opens_only_what_is_named():
    def policy(**values):
        return render(networkPolicy={"enabled": True} | values)["NetworkPolicy", "ballast"]["spec"]

    closed = policy(clients=[])
    assert closed.keys() == {"podSelector", "policyTypes"}
    assert closed["policyTypes"] == ["Ingress", "Egress"]
    opened = policy(**EVERYTHING["networkPolicy"])
    assert opened["ingress"] == [
        {"from": [{"podSelector": {}}], "ports": [{"port": "grpc"}]},
        {"from": EVERYTHING["networkPolicy"]["scrapers"], "ports": [{"port": "http"}]},
    ]
    assert [[port["port"] for port in rule["ports"]] for rule in opened["egress"]] == [
        [53, 53],
        [443],
    ]


def test_monitoring_covers_each_pod_once_and_no_other_release():
    objects = render("blue", **EVERYTHING)
    monitor = objects["ServiceMonitor", "blue-ballast"]["spec"]
    (service,) = (
        one
        for (kind, _), one in objects.items()
        if kind == "Service"
        and monitor["selector"]["matchLabels"].items() <= one["metadata"]["labels"].items()
    )
    assert monitor["endpoints"][0]["port"] in [port["name"] for port in service["spec"]["ports"]]
    job, name = service["metadata"]["labels"][monitor["jobLabel"]], service["metadata"]["name"]
    groups = objects["PrometheusRule", "blue-ballast"]["spec"]["groups"]
    expressions = " ".join(rule["expr"] for group in groups for rule in group["rules"])
    selectors = re.findall(r"\b(?:up|ballast_\w+)\b(\{[^}]*)?", expressions)
    assert selectors
    assert all(
        s.startswith(f'{{job="{job}", namespace="team", service="{name}"') for s in selectors
    )

    shipped = objects["ConfigMap", "blue-ballast-dashboard"]["data"]["ballast.json"]
    assert json.loads(shipped) == json.loads((CHART / "monitoring/dashboard.json").read_text())


def test_the_longest_release_name_leaves_room_for_suffixes():
    objects = render("r" * 53)
    assert sum(kind == "Service" for kind, _ in objects) == 2
    limits = {"StatefulSet": 52, "Service": 63}
    assert all(len(name) <= limits.get(kind, 253) for kind, name in objects)
