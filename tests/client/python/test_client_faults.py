"""Broken streams, restarts, and several daemons of which one is lost."""

import math
import shutil
import signal
import subprocess
import time

import ballast
import numpy as np
import pyarrow as pa
import pytest
from ballast import _connection, _replicas, _transfer, _wire
from ballast._connection import Connection
from ballast._private import PrivateDaemon
from faults import ENDLESS, Relay, kill, metric, reboot_before_sealing, restart
from harness import Daemon, free_addresses, wait_until
from tables import blobs

MIB = 1 << 20
NOISE = blobs(20_000, 20_000, distance=0)


def test_an_upload_that_breaks_adds_its_rows_once(server):
    frame = blobs(200_000, 50)
    with Relay(server.address, lambda cuts: 2 * MIB if cuts < 2 else math.inf) as relay:
        with ballast.connect(relay.address) as client:
            assert client.oversample(frame).summary.rows_in == len(frame)
        assert relay.cuts == 2


def test_a_pipe_is_sent_whole_after_a_break_and_to_a_private_daemon(server, tmp_path):
    blobs(100_000, 50).to_csv(tmp_path / "in.csv", index=False)

    def rows_through_a_pipe(client):
        with subprocess.Popen(["cat", tmp_path / "in.csv"], stdout=subprocess.PIPE) as cat:
            return client.inspect(f"/dev/fd/{cat.stdout.fileno()}").result().rows

    with Relay(server.address, lambda cuts: 2 * MIB if cuts < 1 else math.inf) as relay:
        with ballast.connect(relay.address) as client:
            assert rows_through_a_pipe(client) == 100_050
        assert relay.cuts == 1
    with ballast.local() as client:
        assert rows_through_a_pipe(client) == 100_050


def test_parts_that_a_machine_lost_are_sent_again(client, start_daemon, monkeypatch, tmp_path):
    for seed in range(2):
        blobs().sample(frac=1, random_state=seed).to_csv(tmp_path / f"{seed}.csv", index=False)
    expected = client.oversample(tmp_path).result()
    daemon = start_daemon()
    seals = reboot_before_sealing(daemon, monkeypatch, times=2)
    with ballast.connect(daemon.address) as unlucky:
        assert unlucky.oversample(tmp_path).result().equals(expected)
    assert len(seals) == 3


def test_a_machine_that_keeps_losing_parts_is_given_up(start_daemon, monkeypatch):
    daemon = start_daemon()
    seals = reboot_before_sealing(daemon, monkeypatch, times=4)
    with ballast.connect(daemon.address) as client:
        with pytest.raises(ballast.PreconditionError, match=r"lost parts.*no whole attempt"):
            client.upload(blobs())
        assert not client._pool.choose().connection.call("ListDatasets").datasets
    assert len(seals) == 3


def test_downloads_resume_where_they_broke(client, server, tmp_path):
    whole = client.oversample(pa.table(blobs()), counts={1: 700_000})
    whole.save(tmp_path / "whole.arrow")
    # No connection lasts for a whole download.
    with (
        Relay(server.address, lambda cuts: 10 * MIB) as relay,
        ballast.connect(relay.address) as far,
    ):
        assert far.job(whole.id).result().equals(whole.result())
        cuts = relay.cuts
        far.job(whole.id).save(tmp_path / "resumed.arrow")
        assert 0 < cuts < relay.cuts
    assert (tmp_path / "resumed.arrow").read_bytes() == (tmp_path / "whole.arrow").read_bytes()


def test_a_download_that_does_not_match_its_trailer_leaves_no_file(client, tmp_path, monkeypatch):
    job = client.oversample(blobs())
    monkeypatch.setattr(_transfer._Checksum, "trailer", lambda _: _wire.new("Trailer", bytes=1))
    for fetch in (job.result, lambda: job.save(tmp_path / "out.csv")):
        with pytest.raises(ballast.InternalError, match="trailer"):
            fetch()
    assert not list(tmp_path.iterdir())


def test_a_read_carries_on_after_a_restart(start_daemon):
    daemon = start_daemon()
    with ballast.connect(daemon.address) as client:
        job = client.oversample(pa.table(blobs()), counts={1: 2_000_000})
        expected = job.result()
        batches = job.batches()
        first = [next(batches), next(batches)]
        restart(daemon)
        assert pa.Table.from_batches([*first, *batches]).equals(expected)
    assert metric(daemon, "ballast_downloaded_bytes_total") > 0


def test_a_job_that_a_daemon_has_forgotten_is_run_again(start_daemon):
    daemon = start_daemon()
    with ballast.connect(daemon.address) as client:
        job = client.oversample(blobs())
        expected, first_id = job.result(), job.id
        kill(daemon)
        shutil.rmtree(daemon.state)
        restart(daemon)
        assert job.result().equals(expected)
        assert job.id != first_id
        client.job(job.id).delete()
        with pytest.raises(ballast.NotFoundError):
            job.result()


def test_a_daemon_that_stays_away_is_given_up(start_daemon):
    daemon = start_daemon()
    with ballast.connect(daemon.address, retry_seconds=0.2) as client:
        job = client.oversample(blobs())
        kill(daemon)
        for call in (job.result, lambda: client.oversample(blobs())):
            with pytest.raises(ballast.UnavailableError, match=daemon.address):
                call()


def test_a_wait_keeps_to_its_timeout_while_the_daemon_is_away(start_daemon):
    daemon = start_daemon()
    with ballast.connect(daemon.address) as client:
        job = client.train(NOISE, **ENDLESS)
        kill(daemon)
        with pytest.raises(ballast.DeadlineError, match=f"still.*{daemon.address} is away"):
            job.wait(timeout=0.1)


def poll(job, timeout):
    """One turn of a loop that waits a little at a time. False while the job runs on."""
    try:
        return bool(job.wait(timeout))
    except ballast.DeadlineError:
        return False


@pytest.mark.parametrize("timeout", [0, 0.05])
def test_short_waits_move_a_job_on_and_then_report_the_last_loss(start_daemon, timeout):
    daemons = {one.address: one for one in (start_daemon(), start_daemon())}
    with ballast.connect(list(daemons), retry_seconds=0.5) as client:
        job = client.train(NOISE, **ENDLESS)
        kill(daemons.pop(job.server))
        wait_until(lambda: poll(job, timeout) or job.server in daemons, "the job to move")
        assert job.state in ("queued", "running")
        kill(daemons[job.server])
        with pytest.raises(ballast.UnavailableError, match=job.server):
            wait_until(lambda: poll(job, timeout), "the loss to be reported")


def test_short_waits_report_a_daemon_that_falls_silent(start_daemon, monkeypatch):
    daemon = start_daemon()
    with ballast.connect(daemon.address, retry_seconds=0.3) as client:
        job = client.train(NOISE, **ENDLESS)
        monkeypatch.setattr(_connection, "CONNECT_SECONDS", 0.1)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            with pytest.raises(ballast.UnavailableError, match="no answer"):
                wait_until(lambda: poll(job, 0.05), "the silence to be reported")
        finally:
            kill(daemon)


def test_short_waits_forgive_each_absence_and_resubmit_a_forgotten_job(start_daemon):
    daemon = start_daemon()
    with ballast.connect(daemon.address, retry_seconds=0.5) as client:
        job = client.train(NOISE, **ENDLESS)
        first_id = job.id
        for forgets in (False, True):
            kill(daemon)
            assert not poll(job, 0)
            time.sleep(0.5)  # Longer than it would have waited.
            if forgets:
                shutil.rmtree(daemon.state)
            restart(daemon)
            assert not poll(job, 0)
            assert (job.id != first_id) == forgets
        job.delete()


def test_replicas_behind_one_address_share_the_jobs_and_survive_a_loss(tmp_path_factory):
    def replica():
        daemon = Daemon(tmp_path_factory.mktemp("replica"))
        daemon._command += ["--advertise", daemon.address]
        return daemon

    with (
        replica() as first,
        replica() as second,
        Relay(first.address) as service,
        ballast.connect(service.address, retry_seconds=0.2) as client,
    ):
        early = client.oversample(blobs())
        expected = early.result()
        service.target = second.address
        late = client.oversample(blobs())
        assert (early.server, late.server) == (first.address, second.address)
        assert {job.id for job in client.jobs()} == {early.id, late.id}
        kill(first)
        assert early.result().equals(expected)
        assert early.server == second.address


@pytest.mark.parametrize("there", ["nothing", "another daemon", "a daemon that wants a token"])
def test_an_advertised_address_that_misleads_is_tried_once(
    start_daemon, server, secrets, monkeypatch, there
):
    advertised = {
        "nothing": lambda: free_addresses(1)[0],
        "another daemon": lambda: server.address,
        "a daemon that wants a token": lambda: (
            start_daemon("--token-file", secrets / "tokens").address
        ),
    }[there]()
    daemon = start_daemon("--advertise", advertised)
    greeted, greet = [], Connection.probe
    monkeypatch.setattr(Connection, "probe", lambda one: greeted.append(one.target) or greet(one))
    with (
        Relay(daemon.address) as tunnel,
        ballast.connect(tunnel.address, retry_seconds=0.2) as client,
    ):
        for _ in range(3):
            job = client.oversample(blobs())
            assert (len(job.result()), job.server) == (400, tunnel.address)
        # A second connection might have been given another replica.
        assert (greeted.count(advertised), tunnel.connections) == (1, 1)
    assert metric(daemon, "ballast_jobs_total") == 3


def test_an_advertised_address_that_comes_to_work_is_taken_up(start_daemon, monkeypatch):
    monkeypatch.setattr(_replicas, "_RETRY_DIRECT_SECONDS", 0)
    (late,) = free_addresses(1)
    daemon = start_daemon("--advertise", late)
    with ballast.connect(daemon.address, retry_seconds=0.2) as client:
        assert client.oversample(blobs()).server == daemon.address
        with Relay(daemon.address, address=late):
            assert client.oversample(blobs()).wait().server == late


def test_jobs_take_turns_datasets_stay_put_and_a_loss_is_survived(start_daemon):
    daemons = {one.address: one for one in (start_daemon(), start_daemon())}
    frame = blobs(40_000, 50)
    with ballast.connect([*free_addresses(1), *daemons], retry_seconds=0.3) as client:
        homes = [client.oversample(blobs()).wait().server for _ in range(8)]
        assert np.unique(homes, return_counts=True)[1].min() >= 3
        assert set(homes) == set(daemons)

        dataset = client.upload(frame)
        jobs = [client.oversample(dataset) for _ in range(3)]
        assert {job.server for job in jobs} == {dataset.server}
        assert client.job(jobs[1].id).server == dataset.server
        expected = jobs[0].result()
        jobs[2].cancel()

        kill(daemons.pop(dataset.server))
        for job in (jobs[1], client.oversample(dataset), client.oversample(frame)):
            assert job.result().equals(expected)
            assert job.server in daemons
        with pytest.raises(ballast.CancelledError):
            jobs[2].result()


@pytest.mark.parametrize("durable", [True, False])
def test_a_running_job_moves_on_when_its_daemon_is_shut_down(start_daemon, durable):
    daemons = [start_daemon() if durable else PrivateDaemon() for _ in range(2)]
    with ballast.connect([one.address for one in daemons], retry_seconds=0.3) as client:
        job = client.train(NOISE, **ENDLESS)
        (first,) = [one for one in daemons if one.address == job.server]

        def interfere(info):
            if job.server != first.address:
                job.cancel()
            else:
                first.process.terminate() if durable else first.stop()

        with pytest.raises(ballast.CancelledError):
            job.wait(progress=interfere)
        assert job.server != first.address


def test_a_job_that_a_shutdown_ends_is_run_by_the_successor(tmp_path):
    daemon = Daemon(tmp_path)
    daemon._command = [
        word for word in daemon._command if word not in ("--state-dir", daemon.state)
    ]
    with daemon, ballast.connect(daemon.address) as client:
        job = client.train(NOISE, **ENDLESS)
        first_id, first_process = job.id, daemon.process

        def interfere(info):
            if job.id != first_id:
                job.cancel()
            elif daemon.process is first_process:
                daemon.restart(signal.SIGTERM)

        with pytest.raises(ballast.CancelledError):
            job.wait(progress=interfere)
        assert job.id != first_id
