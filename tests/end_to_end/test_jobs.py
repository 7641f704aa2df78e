"""`ballast jobs`, `ballast devices`, and what the daemon's metrics say of them."""

import re
import subprocess

import pytest
from harness import Ballast, Daemon, free_addresses, program, wait_until


def detach(remote, *arguments):
    return remote.run(*arguments, "--detach").stdout.strip()


def state(remote, job):
    return remote.json("jobs", "show", job)["state"]


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(("command", "name"), [("oversample", "rows.parquet"), ("train", "model")])
def test_a_detached_result_is_fetched_later(remote, command, name):
    job = detach(remote, command, "in.csv")
    assert remote.json("jobs", "watch", job)["state"] == "SUCCEEDED"
    remote.run(command, "in.csv", "-o", name)
    for _ in range(2):
        remote.run("jobs", "fetch", job, "-o", f"fetched.{name}")
        assert remote.read(f"fetched.{name}") == remote.read(name)


@pytest.mark.usefixtures("table")
def test_detaching_says_how_to_get_a_local_output(remote):
    result = remote.run("oversample", "in.csv", "-o", "out.csv", "--detach")
    assert f"ballast jobs fetch {result.stdout.strip()} -o out.csv" in result.stderr
    assert not (remote.folder / "out.csv").exists()


@pytest.mark.usefixtures("table")
def test_list_show_and_delete(remote):
    older, newer = (remote.json("oversample", "in.csv", "-o", "out")["id"] for _ in range(2))
    assert [job["id"] for job in remote.json("jobs", "list")["jobs"][:2]] == [newer, older]
    assert re.search(
        rf"{newer} +oversample +succeeded .* in.csv\n", remote.run("jobs", "list").stdout
    )
    assert "Added 170 rows" in remote.run("jobs", "show", newer).stdout
    assert "already ended" in remote.run("jobs", "cancel", newer).stdout

    remote.run("jobs", "delete", newer)
    assert remote.json("jobs", "list")["jobs"][0]["id"] == older
    for verb in ["show", "watch", "cancel", "delete"]:
        assert newer in remote.refuses("jobs", verb, newer)


@pytest.mark.usefixtures("table")
def test_a_failed_job_can_be_shown_but_not_fetched(remote):
    job = detach(remote, "oversample", "in.csv", "--label", "colour")
    assert "colour" in remote.refuses("jobs", "watch", job)
    assert "colour" in remote.refuses("jobs", "fetch", job, "-o", "out.csv")
    assert re.search(r"failed\n.*Error .*colour", remote.run("jobs", "show", job).stdout, re.DOTALL)


def test_cancel(remote, long_job):
    job = detach(remote, *long_job)
    wait_until(lambda: remote.json("jobs", "show", job)["phase"] == "solve", "the solver")
    assert "is cancelled" in remote.run("jobs", "cancel", job).stdout
    assert state(remote, job) == "CANCELLED"
    assert "cancelled" in remote.refuses("jobs", "fetch", job, "-o", "model", code=1)
    assert all(device["running_jobs"] == 0 for device in remote.json("devices")["devices"])


def test_devices(ballast):
    info = ballast.json("devices")
    assert info["devices"][0]["id"] == "cpu"
    assert (
        subprocess.check_output([program("ballast"), "--version"], text=True).split()[1]
        == info["version"]
    )
    text = ballast.run("devices").stdout
    assert all(device["name"] in text for device in info["devices"])
    assert all(absent["reason"] in text for absent in info["absent_backends"])


@pytest.mark.usefixtures("table")
def test_an_opencl_device_that_cannot_work_says_why(private):
    if not any(device["name"].startswith("cpu-") for device in private.json("devices")["devices"]):
        pytest.skip("needs PoCL, whose work-groups can be limited")
    limited = {"POCL_MAX_WORK_GROUP_SIZE": "64"}
    message = private.refuses("train", "in.csv", "-o", "model", "--device", "opencl", env=limited)
    assert "work-groups have at most 64 items" in message


@pytest.mark.usefixtures("table")
def test_the_environment_sets_flags_that_are_absent(private, remote, daemon):
    variables = {"BALLAST_SERVER": daemon.address, "BALLAST_DEVICE": "cuda:99"}
    assert "cuda:99" in private.refuses("train", "in.csv", "-o", "model", env=variables)
    job = private.json("train", "in.csv", "-o", "model", "--device", "cpu", env=variables)
    assert state(remote, job["id"]) == "SUCCEEDED"


def test_no_proxy_comes_between_programs_on_one_machine(ballast):
    [nobody] = free_addresses(1)
    proxies = dict.fromkeys(["grpc_proxy", "https_proxy", "http_proxy"], f"http://{nobody}")
    ballast.run("devices", env=proxies | {"no_proxy": "", "no_grpc_proxy": ""})


@pytest.mark.usefixtures("table")
def test_metrics_count_the_work(private, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("counted")) as daemon:
        ballast = Ballast(private.folder, private.scratch, daemon.address)
        ballast.run("oversample", "in.csv", "-o", "out.csv")
        ballast.refuses("train", "in.csv", "-o", "model", "--label", "colour")
        lines = daemon.get("/metrics").splitlines()
    metrics = dict(line.rsplit(" ", 1) for line in lines if not line.startswith("#"))
    assert all(name.startswith("ballast_") for name in metrics)
    assert metrics['ballast_jobs_total{kind="oversample",outcome="succeeded"}'] == "1"
    assert metrics['ballast_jobs_total{kind="train",outcome="failed"}'] == "1"
    assert int(metrics["ballast_uploaded_bytes_total"]) == 2 * len(ballast.read("in.csv"))
    assert int(metrics["ballast_downloaded_bytes_total"]) == len(ballast.read("out.csv"))
