"""The command line and the Python client behind nginx, and behind a balancer of connections."""

import itertools
import socketserver
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import ballast
import pytest
from ballast import _wire
from faults import ENDLESS, Relay, kill
from harness import TIMEOUT, Ballast, Daemon, wait_until
from nginx import nginx
from tables import blobs

LARGE = "1,2,a\n3,4,b\n" * 300_000
TOKEN = "open-sesame-0123456789"


@pytest.fixture
def queued(start_daemon):
    """A daemon, a job that is stuck in its queue, and the job that it waits behind."""
    daemon = start_daemon("--workers", "1", "--threads", "1")
    with (
        ballast.connect(daemon.address) as client,
        client.train(blobs(20_000, 20_000, distance=0), **ENDLESS) as blocker,
    ):
        wait_until(lambda: blocker.state == "running", "the first job to start")
        # It is too large to be let past as a small job.
        yield daemon, client.inspect(blobs(200_000)), blocker


def test_heartbeats_keep_a_quiet_watch_open(queued, tmp_path):
    daemon, job, _ = queued
    with (
        nginx(tmp_path, [daemon], "grpc_read_timeout 9s;") as proxy,
        ballast.connect(proxy) as client,
    ):
        request = _wire.new("WatchJobRequest", id=job.id)
        call = client._pool.connections[0].start("WatchJob", request, TIMEOUT)
        states = [_wire.spelling(info, "state") for info in itertools.islice(call, 3)]
        call.cancel()
    assert states == ["queued"] * 3


def test_a_watch_is_resumed_after_each_reset(queued, tmp_path):
    daemon, job, blocker = queued

    def resets():
        return (tmp_path / "error.log").read_text().count("WatchJob")

    with (
        nginx(tmp_path, [daemon], "grpc_read_timeout 300ms;") as proxy,
        ballast.connect(proxy) as client,
        Ballast(tmp_path, tmp_path, proxy).start("jobs", "watch", job.id) as command,
        ThreadPoolExecutor() as threads,
    ):
        result = threads.submit(client.job(job.id).result, TIMEOUT)
        try:
            wait_until(lambda: resets() >= 16, "nginx to reset both watches many times")
        finally:
            blocker.cancel()
        assert result.result().rows == 200_030
        assert command.wait(TIMEOUT) == 0


@pytest.mark.parametrize("size", [(1 << 20) - 8, 2 << 20, (5 << 19) + 8])
def test_large_uploads_pass_a_default_nginx(start_daemon, tmp_path, size):
    (tmp_path / "tokens").write_text(f"ada {TOKEN}\n")
    daemon = start_daemon("--token-file", tmp_path / "tokens")
    table = "x,label\n" + "".join(f"{100_000 + i},{i % 2}\n" for i in range(size // 18 * 2 - 2))
    table = "x" * (size - len(table)) + table
    (tmp_path / "in.csv").write_text(table)
    with nginx(tmp_path, [daemon]) as proxy, ballast.connect(proxy, token=TOKEN) as client:
        command, variables = Ballast(tmp_path, tmp_path, proxy), {"BALLAST_TOKEN": TOKEN}
        command.run("oversample", "in.csv", "-o", "file.csv", env=variables)
        command.run("oversample", "-", "-o", "pipe.csv", env=variables, input=table)
        from_file = client.oversample(tmp_path / "in.csv").result()
        from_table = client.oversample(from_file.slice(0, 60_000)).result()
    assert (tmp_path / "file.csv").read_text() == (tmp_path / "pipe.csv").read_text() == table
    assert from_file[0].to_pylist() == [int(line[:6]) for line in table.splitlines()[1:]]
    assert from_table == from_file.slice(0, 60_000)


def test_a_limit_too_low_for_any_upload_is_named(server, tmp_path):
    (tmp_path / "in.csv").write_text(LARGE)
    limit = "client_max_body_size 100k;"
    with nginx(tmp_path, [server], limit) as proxy, ballast.connect(proxy) as client:
        result = Ballast(tmp_path, tmp_path, proxy).run("inspect", "in.csv", code=1)
        assert "client_max_body_size" in result.stderr
        with pytest.raises(ballast.BallastError, match="client_max_body_size"):
            client.inspect(tmp_path / "in.csv")


def test_a_proxy_that_resets_every_upload_is_named(server, tmp_path):
    (tmp_path / "in.csv").write_text(LARGE)
    # 444 makes nginx reset the stream with no answer, as other proxies do at their limits.
    refusal = "location ~ /UploadPart { return 444; }"
    with nginx(tmp_path, [server], refusal) as proxy, ballast.connect(proxy) as client:
        result = Ballast(tmp_path, tmp_path, proxy).run("inspect", "in.csv", code=1)
        assert "reset, most likely by a proxy" in result.stderr
        with pytest.raises(ballast.UnavailableError, match="reset, most likely by a proxy"):
            client.inspect(tmp_path / "in.csv")


def test_large_tables_pass_once_the_limit_is_lifted(server, tmp_path):
    (tmp_path / "in.csv").write_text(LARGE)
    with nginx(tmp_path, [server], "client_max_body_size 0;") as proxy:
        Ballast(tmp_path, tmp_path, proxy).run("oversample", "in.csv", "-o", "out.csv")
        assert (tmp_path / "out.csv").read_text() == LARGE
        with ballast.connect(proxy) as client:
            assert len(client.oversample(tmp_path / "in.csv").result()) == 600_000


def test_a_proxy_without_a_daemon_is_named(start_daemon, tmp_path):
    daemon = start_daemon()
    kill(daemon)
    with nginx(tmp_path, [daemon]) as proxy:
        assert "with HTTP 502" in Ballast(tmp_path, tmp_path, proxy).run("devices", code=1).stderr
        with pytest.raises(ballast.UnavailableError, match="with HTTP 502"):
            ballast.connect(proxy)


class Service(Relay):
    """Gives each connection to the next of some daemons, as a Kubernetes Service may."""

    def __init__(self, daemons):
        self._targets = itertools.cycle(daemon.address for daemon in daemons)
        super().__init__(None)

    target = property(lambda self: next(self._targets), lambda self, value: None)


@pytest.fixture
def replicas(tmp_path_factory):
    """Starts three daemons that advertise their own addresses."""

    def start(*flags):
        daemons = [Daemon(tmp_path_factory.mktemp("replica"), *flags) for _ in range(3)]
        for daemon in daemons:
            daemon._command += ["--advertise", daemon.address]
            running.enter_context(daemon)
        return daemons

    with ExitStack() as running:
        yield start


@pytest.mark.parametrize("balancer", ["service", "nginx"])
@pytest.mark.parametrize("token", ["", TOKEN], ids=["open", "token"])
def test_a_jobs_id_leads_back_to_its_daemon(replicas, tmp_path, balancer, token):
    (tmp_path / "tokens").write_text(f"ada {TOKEN}\n")
    daemons = replicas(*(["--token-file", tmp_path / "tokens"] if token else []))
    blobs().to_csv(tmp_path / "in.csv", index=False)
    with ExitStack() as running:
        if balancer == "nginx":
            address = running.enter_context(nginx(tmp_path, daemons))
        else:
            address = running.enter_context(Service(daemons)).address
        command, variables = Ballast(tmp_path, tmp_path, address), {"BALLAST_TOKEN": token}
        job = command.run("oversample", "in.csv", "--detach", env=variables).stdout.strip()
        for _ in daemons:
            rows = command.run("jobs", "fetch", job, "-o", "-", env=variables).stdout
            assert rows.count("\n") == 401
        for _ in daemons:
            with ballast.connect(address, token=token) as client:
                assert len(client.job(job).result()) == 400
        command.run("jobs", "delete", job, env=variables)
        assert "expired" in command.run("jobs", "show", job, env=variables, code=2).stderr
        with ballast.connect(address, token=token) as client, pytest.raises(ballast.NotFoundError):
            client.job(job)


def test_a_job_whose_daemon_is_away_has_not_expired(replicas, tmp_path):
    away, other, _ = replicas()
    with ballast.connect(away.address) as client:
        job = client.inspect(blobs()).id
    kill(away)
    result = Ballast(tmp_path, tmp_path, other.address).run("jobs", "show", job, code=1)
    assert f"held by the daemon at {away.address}" in result.stderr
    with (
        ballast.connect(other.address) as client,
        pytest.raises(ballast.UnavailableError, match=f"held by the daemon at {away.address}"),
    ):
        client.job(job)


def test_an_id_cannot_send_a_token_to_a_stranger(start_daemon, tmp_path):
    (tmp_path / "tokens").write_text(f"ada {TOKEN}\n")
    daemon = start_daemon("--token-file", tmp_path / "tokens")
    with Relay(daemon.address) as stranger:
        job = f"0123456789abcdef@{stranger.address}"
        command = Ballast(tmp_path, tmp_path, daemon.address)
        command.run("jobs", "show", job, env={"BALLAST_TOKEN": TOKEN}, code=1)
        with (
            ballast.connect(daemon.address, token=TOKEN) as client,
            pytest.raises(ballast.UnavailableError),
        ):
            client.job(job)
    assert stranger.connections == 0


class Goaway(socketserver.BaseRequestHandler):
    """Sends HTTP/2's SETTINGS, and then the GOAWAY of a server that cancels its calls."""

    def handle(self):
        self.request.sendall(bytes.fromhex("000000 04 00 00000000"))
        self.request.recv(1 << 16)
        self.request.sendall(bytes.fromhex("000008 07 00 00000000 00000000 00000002"))
        with suppress(OSError):
            while self.request.recv(1 << 16):
                pass


def test_grpcs_own_log_stays_off_the_terminal(tmp_path):
    script = """
import sys, ballast
try:
    ballast.connect(sys.argv[1])
except ballast.UnavailableError:
    print("gone")
"""
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Goaway) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"127.0.0.1:{server.server_address[1]}"
        command = Ballast(tmp_path, tmp_path, address)
        quiet = command.run("devices", code=1)
        verbose = command.run("devices", code=1, env={"GRPC_VERBOSITY": "info"})
        python = subprocess.run(
            [sys.executable, "-c", script, address], capture_output=True, timeout=TIMEOUT
        )
        server.shutdown()
    assert "Got goaway" in verbose.stderr
    (line,) = quiet.stderr.splitlines()
    assert line.startswith("ballast: error: cannot reach")
    assert (python.stdout, python.stderr) == (b"gone\n", b"")
