"""The chart in a real API server, and the daemon as the pods that it makes would start it."""

import json
import os
import re

import pytest
from deploy_tools import CHART, EVERYTHING, run
from harness import TIMEOUT, wait_until
from minio import KEY, SECRET, Minio
from pod_daemon import PodDaemon
from pyarrow.fs import S3FileSystem
from tables import blobs

FLAGS = {
    "threads": 2,
    "workers": 1,
    "max-queued-jobs": 2_000_000,
    "max-streams": 64,
    "device-memory": "1GiB",
    "host-memory": "2GiB",
    "disk-quota": "3GiB",
    "caller-quota": "2GiB",
    "max-priority": 10,
    "retention": "1h30m",
    "ageing": "500ms",
    "queue-timeout": "1h",
    "run-timeout": "2h",
    "idle-timeout": "1.5m",
    "log-format": "text",
}
PLACED = {
    "replicas": 2,
    "fullnameOverride": "svm",
    "image": {"repository": "registry.example/ballast", "tag": "7", "pullSecrets": ["registry"]},
    "persistence": {"size": "1Ti", "storageClassName": "fast"},
    "service": {"type": "LoadBalancer", "annotations": {"internal": "true"}},
    "serviceAccountAnnotations": {"role": "reader"},
    "podLabels": {"team": "fraud"},
    "podAnnotations": {"cost": "1"},
    "runtimeClassName": "nvidia",
    "priorityClassName": "batch",
    "nodeSelector": {"pool": "gpu"},
    "affinity": {"nodeAffinity": {}},
    "tolerations": [{"key": "spot", "operator": "Exists"}],
    "bindAddress": "[::]",
}
BARE = {
    "gpu": {"count": 0},
    "persistence": {"enabled": False},
    "tls": {"enabled": False},
    "tokens": {"enabled": False},
    "allowUnauthenticated": True,
    "service": {"advertisePods": False},
}


@pytest.fixture
def minio(tmp_path_factory, monkeypatch):
    """A store on loopback, with none of the user's own settings left to lead elsewhere."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    with Minio(tmp_path_factory.mktemp("minio")) as store:
        yield store


def default_access(cluster, folder):
    (folder / "ca.pem").write_text(cluster.secret("ballast-tls")["ca.crt"])
    token = cluster.secret("ballast-tokens")["token"]
    return {"BALLAST_TLS_CA": folder / "ca.pem", "BALLAST_TOKEN": token}


def test_the_restricted_profile_has_no_warning(cluster):
    for values in [{}, EVERYTHING | PLACED, BARE]:
        cluster.validate(values)
    as_root = {"podSecurityContext": {"runAsUser": 0}}
    assert "would violate PodSecurity" in cluster.validate(as_root, succeeds=False)


def test_by_default_a_pod_serves_only_callers_with_tls_and_a_token(
    cluster, client, tmp_path_factory
):
    cluster.install()
    access = default_access(cluster, client.folder)
    with PodDaemon(cluster, cluster.pod(), tmp_path_factory.mktemp("pod")) as daemon:
        assert [daemon.probe(kind) for kind in ["startup", "readiness", "liveness"]] == [200] * 3
        client.server = daemon.address
        client.run("oversample", "in.csv", "-o", "out.csv", env=access)
        assert client.read("out.csv").startswith(client.read("in.csv"))
        assert "needs a token" in client.refuses("devices", env=access | {"BALLAST_TOKEN": ""})
        client.refuses("devices", "--retry", 0, env=access | {"BALLAST_TLS_CA": ""}, code=1)
    assert daemon.process.returncode == 0
    assert '"message":"serving"' in daemon.log()


def test_a_pod_that_asks_for_a_gpu_and_finds_none_does_not_start(cluster, tmp_path):
    no_gpu = [{"name": "CUDA_VISIBLE_DEVICES", "value": "-1"}]
    cluster.install(gpu={"count": 1}, env=no_gpu)
    daemon = PodDaemon(cluster, cluster.pod(), tmp_path)
    daemon.spawn()
    try:
        assert daemon.process.wait(TIMEOUT) != 0
    finally:
        daemon.process.kill()
    assert "no GPU was found" in daemon.log()


def test_an_upgrade_keeps_secrets_and_jobs(cluster, client, tmp_path_factory):
    volumes = tmp_path_factory.mktemp("pod")
    cluster.install()
    access = default_access(cluster, client.folder)
    with PodDaemon(cluster, cluster.pod(), volumes) as daemon:
        client.server = daemon.address
        job = client.json("train", "in.csv", "-o", "model", env=access)["id"]

    cluster.install(flags={"retention": "2h"}, **EVERYTHING)
    cluster.kubectl("delete", "pod", "ballast-0", "--wait=false")
    wait_until(lambda: "--retention=2h" in json.dumps(cluster.pod()), "the new pod")
    assert cluster.get("pvc", "state-ballast-0")
    with PodDaemon(cluster, cluster.pod(), volumes) as daemon:
        client.server = daemon.address
        client.run("jobs", "fetch", job, "-o", "again", env=access)
    assert client.read("again") == client.read("model")


def test_each_replica_advertises_a_name_that_is_published_and_certified(cluster, tmp_path):
    notes = cluster.install(replicas=2)
    pod = cluster.pod("ballast-1")
    service = cluster.get("service", pod["spec"]["subdomain"])
    assert (service["spec"]["clusterIP"], service["spec"]["publishNotReadyAddresses"]) == (
        "None",
        True,
    )
    for one in cluster.get("services")["items"]:
        assert one["spec"]["selector"].items() <= pod["metadata"]["labels"].items()

    name = "{hostname}.{subdomain}.{}.svc.cluster.local".format(cluster.namespace, **pod["spec"])
    assert f"--advertise={name}:50051" in PodDaemon(cluster, pod, tmp_path).arguments
    for host in [name, re.search(r"Ballast is at (\S+):50051", notes)[1], "ballast"]:
        check = ["openssl", "verify", "-CAfile", "ca.crt", "-verify_hostname", host, "tls.crt"]
        run(*check, cwd=tmp_path / "tls")


def test_a_draining_pod_is_alive_but_not_ready(cluster, client, tmp_path_factory):
    blobs(20_000, 20_000, distance=0).to_parquet(client.folder / "noise.parquet")
    cluster.install(drainSeconds=600, flags={"threads": 1}, **BARE)
    with PodDaemon(cluster, cluster.pod(), tmp_path_factory.mktemp("pod")) as daemon:
        client.server = daemon.address
        endless = ["train", "noise.parquet", "-c", 1e7, "-g", 2, "--device", "cpu", "--detach"]
        job = client.json(*endless)["id"]
        wait_until(lambda: daemon.metrics()["ballast_running_jobs"], "the job to start")
        daemon.process.terminate()
        wait_until(lambda: daemon.probe("readiness") == 503, "the drain")
        assert daemon.probe("liveness") == 200
        client.run("jobs", "cancel", job)
        assert daemon.process.wait(60) == 0


def test_an_operators_own_secrets_volumes_and_flags_reach_the_daemon(
    cluster, client, tmp_path_factory
):
    schema = json.loads((CHART / "values.schema.json").read_text())
    assert FLAGS.keys() == schema["properties"]["flags"]["properties"].keys()
    for name in ["daemon", "ann"]:
        command = ["openssl", "req", "-x509", "-nodes", "-subj", f"/CN={name}", "-newkey", "ec"]
        command += ["-pkeyopt", "ec_paramgen_curve:P-256", "-addext", "subjectAltName=IP:127.0.0.1"]
        run(*command, "-keyout", f"{name}.key", "-out", f"{name}.crt", cwd=client.folder)
    pem = {path.name: path.read_text() for path in client.folder.iterdir()}
    cluster.add_secret("identity", {"tls.crt": pem["daemon.crt"], "tls.key": pem["daemon.key"]})
    cluster.add_secret("callers", {"ca.crt": pem["ann.crt"]})
    cluster.install(
        tls={"secretName": "identity", "clientCaSecretName": "callers"},
        tokens={"enabled": False},
        flags=FLAGS,
        allow=["/data"],
        volumes=[{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
        allowVolumeGroupChange=True,
        volumeMounts=[{"name": "data", "mountPath": "/data"}],
    )
    assert cluster.get("secret", "ballast-tls", "ballast-tokens") is None
    with PodDaemon(cluster, cluster.pod(), tmp_path_factory.mktemp("pod")) as daemon:
        client.server = daemon.address
        ann = ["--tls-ca", "daemon.crt", "--tls-cert", "ann.crt", "--tls-key", "ann.key"]
        info = client.json("devices", *ann)
        assert (info["caller"], info["limits"]["max_queued_jobs"]) == ("ann", 2_000_000)
        client.run("oversample", "in.csv", "-o", f"file://{daemon.local('/data/out.csv')}", *ann)
        client.refuses("devices", "--retry", 0, *ann[:2], code=1)


def test_a_secret_gives_the_daemon_its_object_store(cluster, client, minio, tmp_path_factory):
    endpoint = f"http://{minio.address}"
    keys = {"AWS_ACCESS_KEY_ID": KEY, "AWS_SECRET_ACCESS_KEY": SECRET, "AWS_REGION": "us-east-1"}
    store = S3FileSystem(
        access_key=KEY,
        secret_key=SECRET,
        region="us-east-1",
        endpoint_override=endpoint,
        allow_bucket_creation=True,
    )
    store.create_dir("lake")
    cluster.add_secret("lake", keys | {"AWS_ENDPOINT_URL": endpoint})
    cluster.install(allow=["s3://lake/results"], objectStore={"secretName": "lake"}, **BARE)
    with PodDaemon(cluster, cluster.pod(), tmp_path_factory.mktemp("pod")) as daemon:
        client.server = daemon.address
        client.run("oversample", "in.csv", "-o", "s3://lake/results/out.csv")
    assert store.open_input_stream("lake/results/out.csv").read().startswith(client.read("in.csv"))
