"""Mesa's two OpenCL drivers, which the image ships. Their software devices pose as GPUs here."""

import shutil
import subprocess
from pathlib import Path

import pytest
from harness import Ballast, Daemon, environment, program
from tables import blobs

SYSTEM_DRIVERS = Path("/etc/OpenCL/vendors")
DRIVERS = {
    "Clover": ("mesa.icd", {"LP_CL": "1", "CLOVER_DEVICE_TYPE": "gpu"}),
    "Rusticl": ("rusticl.icd", {"RUSTICL_ENABLE": "llvmpipe", "RUSTICL_DEVICE_TYPE": "gpu"}),
}
TOO_OLD = 'its driver compiles "OpenCL C 1.1", and Ballast needs OpenCL C 1.2 or later'


@pytest.fixture
def only(private, tmp_path_factory, monkeypatch):
    """Hides every GPU but that of one driver, and gives its description."""

    def choose(driver):
        name, variables = DRIVERS[driver]
        if not (SYSTEM_DRIVERS / name).exists():
            pytest.skip(f"needs Mesa's {driver}, from the package mesa-opencl-icd")
        vendors = tmp_path_factory.mktemp("vendors")
        shutil.copy(SYSTEM_DRIVERS / name, vendors)
        hidden = {"OCL_ICD_VENDORS": str(vendors), "CUDA_VISIBLE_DEVICES": ""}
        cache = {"MESA_SHADER_CACHE_DIR": str(tmp_path_factory.mktemp("cache"))}
        for variable, value in (variables | hidden | cache).items():
            monkeypatch.setenv(variable, value)
        found = private.json("devices")["devices"][1:]
        if len(found) != 1 or "llvmpipe" not in found[0]["name"] or not found[0].get("gpu"):
            pytest.skip(f"needs {driver}'s software device, and no other")
        return found[0]

    return choose


@pytest.fixture
def medium(tmp_path):
    """in.parquet, whose search is just large enough for `auto` to choose a daemon's GPU."""
    blobs(4_000, 2_000, features=30).to_parquet(tmp_path / "in.parquet")


def oversample_by_auto(private, folder):
    """The job of a daemon that chooses its own device. Its output must be the CPU's."""
    with Daemon(folder) as daemon:
        remote = Ballast(private.folder, private.scratch, daemon.address)
        remote.run("oversample", "in.parquet", "-o", "cpu.csv", "--device", "cpu")
        job = remote.json("oversample", "in.parquet", "-o", "auto.csv")
    assert private.read("auto.csv") == private.read("cpu.csv")
    return job


def test_clover_is_listed_and_refused_with_its_reason(private, only, table):
    assert only("Clover")["name"].endswith(f"unusable: {TOO_OLD}")
    assert TOO_OLD in private.run("devices").stdout
    assert TOO_OLD in private.refuses("oversample", "in.csv", "-o", "out.csv", "--device", "opencl")


def test_auto_passes_over_clover_and_says_so(private, only, medium, tmp_path_factory):
    only("Clover")
    job = oversample_by_auto(private, tmp_path_factory.mktemp("daemon"))
    assert job["device"] == "cpu"
    assert any("opencl:0" in warning and TOO_OLD in warning for warning in job["warnings"])


def test_clover_is_not_the_gpu_that_a_daemon_requires(only, tmp_path):
    only("Clover")
    command = [program("ballastd"), "--listen", f"unix:{tmp_path}/socket", "--require-gpu"]
    command += ["--http", "127.0.0.1:0"]
    ended = subprocess.run(
        command, env=environment(), capture_output=True, text=True, timeout=60, check=False
    )
    assert ended.returncode == 1
    assert "opencl:0 cannot be used" in ended.stderr


def test_auto_takes_rusticl_and_gets_the_cpus_rows(private, only, medium, tmp_path_factory):
    assert "unusable" not in only("Rusticl")["name"]
    assert oversample_by_auto(private, tmp_path_factory.mktemp("daemon"))["device"] == "opencl:0"


@pytest.mark.slow
def test_rusticl_trains_and_predicts_as_the_cpu_does(private, only, table):
    only("Rusticl")
    for device in ["cpu", "opencl"]:
        model = f"{device}.model"
        private.run("train", "in.csv", "-o", model, "--device", device)
        private.run("predict", model, "in.csv", "-o", f"{device}.csv", "--device", device)
    assert private.read("opencl.csv") == private.read("cpu.csv")
