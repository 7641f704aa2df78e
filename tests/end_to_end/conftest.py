"""Fixtures for tests of the built programs.

They need only `ballast` and `ballastd` on PATH, so they run against an unpacked package too.
$BALLAST_TEST_REQUIRE names the back ends whose absence is a failure, such as "cuda,opencl".
"""

import os

import pytest

pytest.register_assert_rewrite("harness")

from harness import Ballast, Daemon  # noqa: E402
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
