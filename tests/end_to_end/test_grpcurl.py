"""A generic client, which knows the service only by reflection."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import TIMEOUT, wait_until

API = Path(__file__).resolve().parents[2] / "docs/reference/api.md"
pytestmark = pytest.mark.skipif(shutil.which("grpcurl") is None, reason="needs grpcurl")


def output_of(command):
    return subprocess.run(
        command, stdout=subprocess.PIPE, text=True, timeout=TIMEOUT, check=True
    ).stdout


def call(daemon, method, **fields):
    command = ["grpcurl", "-plaintext", "-d", json.dumps(fields), daemon.address, method]
    return json.loads(output_of(command))


@pytest.mark.skipif(not API.exists(), reason="needs the source tree's docs")
def test_the_first_example_of_the_manual_runs(daemon, table):
    folder = daemon.allowed / "grpcurl"
    folder.mkdir()
    table.to_csv(folder / "in.csv", index=False)
    example = re.search(r"```sh\n(grpcurl .*?)```", API.read_text(), re.DOTALL)[1]
    example = example.replace("/data/", f"{folder}/").replace("127.0.0.1:50051", daemon.address)
    job_id = json.loads(output_of(["sh", "-c", example]))["id"]

    def finished():
        job = call(daemon, "ballast.v1.Ballast/GetJob", id=job_id)
        return job["state"] not in ("QUEUED", "RUNNING") and job

    assert wait_until(finished, "the job")["state"] == "SUCCEEDED"
    assert (folder / "out.parquet").read_bytes().startswith(b"PAR1")


def test_every_service_that_is_listed_can_be_described(daemon):
    services = output_of(["grpcurl", "-plaintext", daemon.address, "list"]).split()
    assert "ballast.v1.Ballast" in services
    for service in services:
        assert "rpc " in output_of(["grpcurl", "-plaintext", daemon.address, "describe", service])


def test_health_can_be_checked(daemon):
    answer = call(daemon, "grpc.health.v1.Health/Check", service="ballast.v1.Ballast")
    assert answer == {"status": "SERVING"}
