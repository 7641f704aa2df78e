"""Fixtures for tests of the built programs.

They need only `ballast` and `ballastd` on PATH, so they run against an unpacked package too.
$BALLAST_TEST_REQUIRE names the back ends whose absence is a failure, such as "cuda,opencl".
"""

import os

import pytest

pytest.register_assert_rewrite("harness")

from harness import Ballast, Daemon  # noqa: E402
from minio import KEY, SECRET, Bucket, Minio, Relay  # noqa: E402
from tables import blobs, customers  # noqa: E402


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    """One daemon that all tests share, and that must survive them."""
    with Daemon(tmp_path_factory.mktemp("daemon")) as running:
        yield running
        assert running.process.poll() is None


@pytest.fixture
def private(tmp_path, tmp_path_factory):
    """`ballast` with its private daemon, run in tmp_path. It must leave nothing in its TMPDIR."""
    scratch = tmp_path_factory.mktemp("scratch")
    yield Ballast(tmp_path, scratch)
    assert not list(scratch.iterdir())


@pytest.fixture
def remote(private, daemon):
    """`ballast --server`, run in tmp_path."""
    return Ballast(private.folder, private.scratch, daemon.address)


@pytest.fixture(params=["private", "remote"])
def ballast(request):
    """Each of the two in turn."""
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def backends(daemon, tmp_path_factory):
    """The back ends that have a device here."""
    folder = tmp_path_factory.mktemp("devices")
    devices = Ballast(folder, folder, daemon.address).json("devices")["devices"]
    return {device["id"].partition(":")[0] for device in devices}


@pytest.fixture(params=["cpu", "cuda", "opencl"])
def device(request, backends):
    """Each back end in turn, as a value for --device."""
    if request.param not in backends:
        required = request.param in os.environ.get("BALLAST_TEST_REQUIRE", "")
        (pytest.fail if required else pytest.skip)(f"needs a {request.param} device")
    return request.param


@pytest.fixture
def table(tmp_path):
    """tables.customers(), which is also saved as in.csv."""
    frame = customers()
    frame.to_csv(tmp_path / "in.csv", index=False)
    return frame


@pytest.fixture(scope="session")
def long_job(tmp_path_factory):
    """The arguments, less -o, of a job that takes hours: a hard margin through pure noise."""
    path = tmp_path_factory.mktemp("noise") / "noise.parquet"
    blobs(20_000, 20_000, distance=0).to_parquet(path)
    return ["train", path, "-c", 1e7, "-g", 2, "--device", "cpu"]


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    with Minio(tmp_path_factory.mktemp("minio")) as server:
        yield server


@pytest.fixture
def relay(minio, monkeypatch):
    """The only endpoint that a daemon started in the test knows."""
    for name in list(os.environ):
        if name.startswith("AWS_") or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with Relay(minio.address) as running:
        variables = {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_ENDPOINT_URL": f"http://{running.address}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_MAX_ATTEMPTS": "3",
        }
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def bucket(minio, relay):
    return Bucket(minio)


@pytest.fixture
def operated(private, bucket, tmp_path_factory):
    """`ballast --server`, against a daemon that allows the prefix team/."""
    with Daemon(tmp_path_factory.mktemp("daemon"), "--allow", f"{bucket.uri}/team") as daemon:
        yield Ballast(private.folder, private.scratch, daemon.address)
