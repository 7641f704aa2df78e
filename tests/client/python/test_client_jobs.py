"""Job handles, the private daemon, and who may connect."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import ballast
import pytest
from faults import ENDLESS, metric
from harness import free_addresses, wait_until
from tables import blobs


def test_a_job_can_be_waited_for_found_and_cancelled(client):
    job = client.train(blobs(20_000, 20_000, distance=0), **ENDLESS)
    with pytest.raises(ballast.DeadlineError, match=r"still (running|queued)"):
        job.wait(timeout=0.05)
    client.job(job.id).cancel()
    with pytest.raises(ballast.CancelledError):
        job.result()
    assert job.state == "cancelled"
    job.delete()
    with pytest.raises(ballast.NotFoundError, match=job.id):
        client.job(job.id)


def test_progress_is_reported_and_drawn(client, capsys):
    seen = []
    client.oversample(blobs()).wait(progress=seen.append)
    assert seen[-1].oversample.rows_added == 170
    client.oversample(blobs()).wait(progress=True)
    assert capsys.readouterr().err.endswith(f"oversample: succeeded [{'#' * 30}] 100%\n")


def test_a_jobs_warnings_are_issued_once(client):
    job = client.oversample(blobs(minority=3))
    with pytest.warns(ballast.BallastWarning, match="k is 2") as caught:
        job.wait().result()
    assert [warning.filename for warning in caught] == [__file__]


def test_a_dataset_is_sent_once(client, server):
    frame = blobs(40_000, 100)
    with client.upload(frame) as dataset:
        sent = metric(server, "ballast_uploaded_bytes_total")
        sizes = [len(client.oversample(dataset, ratio=ratio).result()) for ratio in (0.5, 1)]
        assert sizes == [60_000, 80_000]
        assert metric(server, "ballast_uploaded_bytes_total") == sent
    # Once it is gone, as when it has expired, it is sent again.
    assert client.oversample(dataset).result().columns.equals(frame.columns)
    assert metric(server, "ballast_uploaded_bytes_total") > sent


def test_the_version_is_the_daemons(client):
    assert client.server_info().version == ballast.__version__


def test_a_private_daemon_reads_paths_and_ends_with_its_client(tmp_path):
    blobs().to_csv(tmp_path / "in.csv", index=False)
    with ballast.local() as private:
        job = private.oversample(tmp_path / "in.csv")
        assert job.result().num_rows == 400
        folder = Path(job.server.removeprefix("unix:")).parent
        assert folder.is_dir()
    assert not folder.exists()
    with pytest.raises(ballast.PreconditionError, match="closed"):
        private.oversample(blobs())


def test_a_private_daemon_ends_when_python_is_killed_though_a_fork_lives_on(tmp_path_factory):
    scratch = tmp_path_factory.mktemp("tmp")
    script = "import ballast, os, sys; client = ballast.local()\n"
    script += "os.fork() or print(flush=True); sys.stdin.read()"
    options = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    command = [sys.executable, "-c", script]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(scratch)}, **options) as python:
        assert python.stdout.readline()
        assert list(scratch.iterdir())
        python.send_signal(signal.SIGKILL)
        wait_until(lambda: not list(scratch.iterdir()), "the daemon to tidy up")


def test_a_daemon_that_cannot_start_is_explained(tmp_path):
    with pytest.raises(ballast.UnavailableError, match="cannot find"):
        ballast.local(tmp_path / "absent")
    (tmp_path / "broken").write_text("#!/bin/sh\necho no driver >&2\n")
    (tmp_path / "broken").chmod(0o755)
    with pytest.raises(ballast.UnavailableError, match="no driver"):
        ballast.local(tmp_path / "broken")


def test_a_wrong_address_is_explained():
    (address,) = free_addresses(1)
    with pytest.raises(
        ballast.UnavailableError, match=f"cannot reach ballastd at {address}.*refused"
    ):
        ballast.connect(address)
    with pytest.raises(ballast.InvalidInputError, match="HOST:PORT"):
        ballast.connect(f"http://{address}")
    with pytest.raises(ballast.InvalidInputError, match="no daemon's address"):
        ballast.connect()
