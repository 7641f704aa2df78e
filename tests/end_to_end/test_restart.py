"""What a restart keeps, and how the daemon ends."""

import json
import signal
import socket
import subprocess

import pytest
from harness import TIMEOUT, Ballast, Daemon, environment, program, wait_until
from soak import Caller, csv
from tables import blobs


@pytest.fixture
def own(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("own"), "--log-format", "json") as running:
        yield running


@pytest.fixture
def client(private, own):
    return Ballast(private.folder, private.scratch, own.address)


def start_solving(client, long_job):
    job = client.json(*long_job, "--detach")["id"]
    wait_until(lambda: client.json("jobs", "show", job)["phase"] == "solve", "the solver")
    return job


def test_results_outlive_the_daemon_and_their_inputs(own):
    table = csv(blobs())
    (own.allowed / "in.csv").write_bytes(table)
    source = {"uri": str(own.allowed / "in.csv")}
    with Caller(own.address) as caller:
        dataset = caller.upload(table)
        trained = caller.submit(input={"dataset_id": dataset}, train={})
        caller.watch(trained)
        predicted = caller.submit(input=source, predict={"model": {"job_id": trained}})
        jobs = [trained, predicted, caller.submit(input=source, oversample={})]
        before = [(caller.result(job), caller.watch(job)) for job in jobs]
        (own.allowed / "in.csv").unlink()
        own.restart()
        assert [(caller.result(job), caller.watch(job)) for job in jobs] == before
        assert caller.call("GetDataset", id=dataset).bytes == len(table)
    assert own.metrics()["ballast_results_rebuilt_total"] == 1


def test_the_command_carries_an_upload_from_a_pipe_through_a_kill(client, own):
    text = "x,label\n" + "".join(f"{row}.5,{row % 9 == 0}\n" for row in range(300_000))
    options = ["-o", "out.csv", "--method", "random"]
    with client.start("oversample", "-", *options, stdin=subprocess.PIPE) as process:
        process.stdin.write(text[:-100])
        process.stdin.flush()
        wait_until(lambda: own.metrics()["ballast_uploaded_bytes_total"], "the upload")
        own.restart()
        _, errors = process.communicate(text[-100:], timeout=TIMEOUT)
    assert process.returncode == 0, errors
    own.wait_until_ready()
    assert client.read("out.csv").startswith(text.encode())


@pytest.mark.usefixtures("table")
def test_the_command_carries_a_download_through_a_kill(client, own):
    arguments = ["oversample", "in.csv", "-o", "-", "--ratio", 5000]
    expected = client.run(*arguments).stdout
    with client.start(*arguments) as process:
        start = process.stdout.read(100_000)
        own.restart()
        assert start + process.stdout.read() == expected
        assert process.wait(TIMEOUT) == 0
    assert own.metrics()["ballast_results_rebuilt_total"] == 1


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGABRT, signal.SIGTERM])
def test_a_watch_and_its_job_go_on_after_signals_from_outside(client, own, long_job, signal_number):
    job = start_solving(client, long_job)
    with client.start("jobs", "watch", job, "--json") as watch, Caller(own.address) as caller:
        wait_until(lambda: own.metrics()["ballast_open_streams"], "the watch")
        for attempt in range(2, 5):
            own.restart(signal_number)
            info = caller.watch(job, lambda info: info.phase == "solve")
            assert (info.attempts, list(info.warnings)) == (attempt, [])
        assert own.metrics()['ballast_jobs_interrupted_total{cause="stop"}'] == 1
        client.run("jobs", "cancel", job)
        assert json.loads(watch.communicate(timeout=TIMEOUT)[0])["state"] == "CANCELLED"
    events = [json.loads(line) for line in own.log().splitlines() if line.startswith("{")]
    story = [event["message"] for event in events if event.get("job") == job]
    assert story == [
        "job queued",
        *["job started", "job was interrupted"] * 3,
        "job started",
        "job cancelled",
    ]


def test_sigterm_refuses_new_work_and_waits_for_the_old(private, tmp_path_factory, long_job):
    with Daemon(tmp_path_factory.mktemp("draining"), "--drain", "1h") as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        assert daemon.status("/readyz") == daemon.status("/healthz") == 200
        job = start_solving(client, long_job)
        daemon.process.terminate()
        wait_until(lambda: daemon.status("/readyz") == 503, "readiness to go off")
        assert daemon.status("/healthz") == 200
        assert "shutting down" in client.refuses(*long_job, "--detach", "--retry", 0, code=1)
        assert client.json("jobs", "show", job)["state"] == "RUNNING"
        with Caller(daemon.address) as caller:
            caller.call("CancelJob", id=job)
        assert daemon.process.wait(TIMEOUT) == 0


def test_a_command_that_is_told_to_retry_waits_for_the_daemon_to_start(client, own):
    own.process.terminate()
    own.process.wait(TIMEOUT)
    assert "cannot reach" in client.refuses("devices", code=1)
    host, port = own.address.split(":")
    with client.start("devices", "--retry", TIMEOUT) as waiting:
        with socket.create_server((host, int(port))) as door:
            door.settimeout(TIMEOUT)
            door.accept()[0].close()  # It has tried, and failed.
        own.spawn()
        assert waiting.wait(TIMEOUT) == 0


def test_a_second_daemon_on_the_folder_is_refused(client, own):
    command = [program("ballastd"), "--listen", "127.0.0.1:0", "--http", "off"]
    variables = environment(BALLASTD_STATE_DIR=own.state)
    second = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=TIMEOUT)
    assert (second.returncode, "another daemon" in second.stderr) == (1, True)
    assert client.json("devices")["durable"]


def test_json_names_a_job_that_is_not_there(remote):
    for verb in [["show"], ["watch"], ["cancel"], ["delete"], ["fetch", "-o", "out.csv"]]:
        answer = remote.json("jobs", *verb, "nonesuch", code=2)
        assert (answer["id"], answer["error"]["code"]) == ("nonesuch", 5)
        assert answer["state"] == "STATE_UNSPECIFIED"
