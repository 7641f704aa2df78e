"""ballastd as a process: its flags, signals, folders and standard services."""

import contextlib
import os
import resource
import signal
import stat
import struct
import subprocess
import threading
import urllib.request
from pathlib import Path

import grpc
import pytest

ANY_PORTS = ["--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"]
SERVICE = "/ballast.v1.Ballast/"
TABLE = b"x,y\n1,a\n2,a\n3,a\n4,a\n5,a\n7,b\n8,b\n"
TIMEOUT = 60


@contextlib.contextmanager
def daemon(folder, *flags, **variables):
    """Yields the process, with `folder` as its TMPDIR, and its gRPC target."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = {**os.environ, "TMPDIR": str(folder), "BALLASTD_DRAIN": "0s", **variables}
    with subprocess.Popen(["ballastd", *flags], env=environment, text=True, **pipes) as process:
        try:
            target = process.stdout.readline().strip()
            assert target, process.stderr.read()
            yield process, target
        finally:
            process.kill()


def refusal(*flags, **variables):
    options = {"env": os.environ | variables, "capture_output": True, "text": True}
    result = subprocess.run(["ballastd", *flags], timeout=TIMEOUT, **options)
    assert result.stdout == ""
    return result.returncode, result.stderr


def connect(target):
    return grpc.insecure_channel(target, options=[("grpc.enable_http_proxy", 0)])


def call(target, method, request=b""):
    with connect(target) as channel:
        return channel.unary_unary(method)(request, timeout=TIMEOUT)


def field(number, payload):
    """A length-delimited field in protobuf's wire format."""
    length, size = [], len(payload)
    while size >= 0x80:
        length.append(size & 0x7F | 0x80)
        size >>= 7
    return bytes([number << 3 | 2, *length, size]) + payload


def id_of(message):
    """Only the first field of a job or a dataset, which is also a request about it."""
    return message[: 2 + message[1]]


def oversample(channel, output=b"", options=b""):
    """Submits a small table, and returns the stream of the job's states."""
    spec = field(1, field(3, TABLE)) + output + field(10, options)
    job = channel.unary_unary(SERVICE + "SubmitJob")(field(1, spec), timeout=TIMEOUT)
    return channel.unary_stream(SERVICE + "WatchJob")(id_of(job), timeout=TIMEOUT)


def is_serving(target, service=b""):
    return call(target, "/grpc.health.v1.Health/Check", field(1, service)) == b"\x08\x01"


def test_serves_health_and_reflection_until_sigterm(tmp_path):
    with daemon(tmp_path, *ANY_PORTS) as (process, target):
        assert is_serving(target)
        assert is_serving(target, b"ballast.v1.Ballast")
        with connect(target) as channel:
            ask = channel.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
            (services,) = ask(iter([field(7, b"*")]), timeout=TIMEOUT)
        assert b"ballast.v1.Ballast" in services
        assert list(tmp_path.iterdir())

        process.terminate()
        assert process.wait(TIMEOUT) == 0
        assert "device=cpu" in process.stderr.read()
    assert not list(tmp_path.iterdir())


def test_only_a_few_reflection_streams_may_stay_open(tmp_path):
    release = threading.Event()

    def ask_and_stay():
        yield field(7, b"*")
        release.wait()

    with daemon(tmp_path, *ANY_PORTS) as (_, target), connect(target) as channel:
        ask = channel.stream_stream("/grpc.reflection.v1.ServerReflection/ServerReflectionInfo")
        try:
            streams = [ask(ask_and_stay(), timeout=TIMEOUT) for _ in range(16)]
            assert all(next(stream) for stream in streams)
            with pytest.raises(grpc.RpcError, match="CANCELLED"):
                list(ask(ask_and_stay(), timeout=TIMEOUT))
            assert b"\x18\x03" in list(oversample(channel))[-1]  # SUCCEEDED
        finally:
            release.set()


def test_metrics_count_jobs_and_calls(tmp_path):
    with daemon(tmp_path, *ANY_PORTS) as (process, target):
        with connect(target) as channel:
            list(oversample(channel))
        with pytest.raises(grpc.RpcError):
            call(target, SERVICE + "GetJob")
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        page = direct.open(process.stdout.readline().strip(), timeout=TIMEOUT).read().decode()

    samples = dict(line.rsplit(" ", 1) for line in page.splitlines() if line.startswith("ballast_"))
    assert samples['ballast_jobs_total{kind="oversample",outcome="succeeded"}'] == "1"
    assert samples['ballast_rows_read_total{kind="oversample"}'] == "7"
    assert samples["ballast_rows_added_total"] == "3"
    assert samples['ballast_rpcs_total{code="NOT_FOUND",method="GetJob"}'] == "1"
    assert samples["ballast_queue_wait_seconds_count"] == "1"
    assert samples["ballast_queued_jobs"] == samples["ballast_running_jobs"] == "0"
    assert float(samples['ballast_phase_seconds_total{kind="oversample",phase="read"}']) > 0
    assert float(samples['ballast_device_busy_seconds_total{device="cpu"}']) > 0


def endless_write(channel, path):
    ratio = bytes([3 << 3 | 1]) + struct.pack("<d", 1e8)
    return oversample(channel, field(2, field(1, bytes(path))), ratio)


def test_sigterm_tells_watchers_and_leaves_no_partial_output(tmp_path):
    with (
        daemon(tmp_path, *ANY_PORTS, "--allow", tmp_path) as (process, target),
        connect(target) as channel,
    ):
        states = endless_write(channel, tmp_path / "out.csv")
        next(state for state in states if field(4, b"write") in state)
        process.terminate()
        assert b"the daemon shut down" in list(states)[-1]
        assert process.wait(TIMEOUT) == 0
    assert not list(tmp_path.iterdir())


def test_a_write_that_finds_no_room_fails_only_its_upload_or_job(tmp_path):
    with (
        daemon(tmp_path, *ANY_PORTS, "--allow", tmp_path) as (process, target),
        connect(target) as channel,
    ):
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        header = field(1, id_of(call(target, SERVICE + "CreateDataset")))
        upload = channel.stream_unary(SERVICE + "UploadPart")
        with pytest.raises(grpc.RpcError, match="RESOURCE_EXHAUSTED"):
            upload(iter([header, field(2, bytes(2 << 20))]), timeout=TIMEOUT)
        assert b"too large" in list(endless_write(channel, tmp_path / "out.csv"))[-1]
        assert not [*tmp_path.glob("*/state/files/*"), *tmp_path.glob("*.csv")]

        # Even with no room for the journal, it refuses and then carries on.
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1, 1 << 20))
        with pytest.raises(grpc.RpcError, match="journal"):
            oversample(channel)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
        assert b"\x18\x03" in list(oversample(channel))[-1]  # SUCCEEDED


@pytest.mark.parametrize("name", ["short", "100% odd?", "long" * 40])
def test_a_private_daemon_is_quiet_and_ends_with_its_input(tmp_path, name):
    folder = tmp_path / name
    folder.mkdir()
    with daemon(folder, "--private") as (process, target):
        socket_folder = Path(urllib.request.url2pathname(target.removeprefix("unix:"))).parent
        assert stat.S_IMODE(socket_folder.stat().st_mode) == 0o700
        process.send_signal(signal.SIGINT)
        assert is_serving(target)
        assert process.communicate(timeout=TIMEOUT) == ("", "")
        assert process.returncode == 0
    assert not socket_folder.exists()
    assert not list(folder.iterdir())


@pytest.mark.parametrize("listen", ["127.0.0.1:0", "unix:{}/socket"])
def test_an_address_serves_one_daemon(tmp_path, listen):
    with daemon(tmp_path, "--listen", listen.format(tmp_path), "--http", "off") as (_, target):
        status, message = refusal("--listen", target, "--http", "off")
        assert status == 1
        assert f"cannot listen on {target}" in message
        assert is_serving(target)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--listen", "0.0.0.0:0", "--http", "off"], "--allow-unauthenticated"),
        (["--listen", "127.0.0.1:0", "--http", "[::]:0"], "--allow-unauthenticated"),
        (["--listen", "50051"], "HOST:PORT"),
        (["--listen", "127.0.0.1:70000"], "HOST:PORT"),
        ([*ANY_PORTS, "--allow", "/no/such/folder"], "/no/such/folder"),
        ([*ANY_PORTS, "--threads", "0"], "--threads"),
        ([*ANY_PORTS, "--device-memory", "lots"], "--device-memory"),
        ([*ANY_PORTS, "--retention", "soon"], "--retention"),
        ([*ANY_PORTS, "--retention", "9999999h"], "at most 87600h"),
        ([*ANY_PORTS, "--retention", "inf"], "at most 87600h"),
        ([*ANY_PORTS, "--log-format", "xml"], "--log-format"),
        ([*ANY_PORTS, "--advertise", "somewhere"], "HOST:PORT"),
        (["--private"], "--state-dir"),
    ],
)
def test_bad_flags_are_named(tmp_path, flags, cause):
    # With a file for its state folder, a daemon that accepted the flags would still bind nothing.
    (tmp_path / "file").touch()
    status, message = refusal(*flags, "--state-dir", tmp_path / "file")
    assert status == 2
    assert cause in message


def test_the_environment_sets_flags_that_are_absent(tmp_path):
    variables = {"BALLASTD_LISTEN": f"unix:{tmp_path}/socket", "BALLASTD_HTTP": "nonsense"}
    with daemon(tmp_path, "--http", "off", **variables) as (_, target):
        assert target == variables["BALLASTD_LISTEN"]
    with daemon(tmp_path, "--private", **variables) as (_, target):
        assert target != variables["BALLASTD_LISTEN"]
    for name, value, cause in [
        ("WORKERS", "0", "--workers"),
        ("ALLOW", f"{tmp_path},/no/such/folder", "/no/such/folder"),
        ("ALLOW_UNAUTHENTICATED", "perhaps", "--allow-unauthenticated"),
    ]:
        status, message = refusal(*ANY_PORTS, **{f"BALLASTD_{name}": value})
        assert (status, cause in message) == (2, True), message
