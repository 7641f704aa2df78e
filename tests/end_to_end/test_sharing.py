"""What the users and callers of one daemon can do to each other."""

import os
import signal
import stat
import subprocess
import sys

import pytest
from ballast import BallastError, NotFoundError
from harness import Ballast, Daemon, environment, program, wait_until
from soak import Caller, csv
from tables import blobs

TABLE = csv(blobs())
TOKENS = {name: f"secret-of-{name}-0123456789" for name in ["ann", "bob", "ops"]}
OTHER_USER = 54321
# A socket belongs to the user that makes it, so this one loads its modules before it changes user.
AS_OTHER_USER = f"""
import os, sys, grpc, grpc._channel
os.setgroups([]); os.setgid({OTHER_USER}); os.setuid({OTHER_USER})
channel = grpc.insecure_channel(sys.argv[1], [("grpc.enable_http_proxy", 0)])
for method in ["grpc.health.v1.Health/Check", "ballast.v1.Ballast/ListJobs"]:
    try:
        channel.unary_unary("/" + method)(b"", timeout=60)
        print("OK")
    except grpc.RpcError as error:
        print(error.code().name)
"""


def shared(folder, *flags):
    (folder / "tokens").write_text("".join(f"{name} {token}\n" for name, token in TOKENS.items()))
    return Daemon(folder, "--token-file", folder / "tokens", *flags)


def as_caller(name, daemon):
    return Caller(daemon.address, TOKENS[name])


def write(caller, path):
    spec = {"input": {"inline_data": TABLE}, "output": {"uri": str(path)}, "oversample": {}}
    return caller.result(caller.submit(**spec))


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to be another user")
@pytest.mark.parametrize("host", ["127.0.0.1", "127.0.0.2", "localhost", "[::1]"])
@pytest.mark.parametrize(
    ("flags", "answer"), [([], "PERMISSION_DENIED"), (["--allow-unauthenticated"], "OK")]
)
def test_another_user_gets_only_health_unless_the_daemon_is_open(private, host, flags, answer):
    command = [program("ballastd"), "--listen", f"{host}:0", "--http", "off", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, env=environment(), **pipes) as daemon:
        try:
            address = daemon.stdout.readline().strip()
            if not address and host == "[::1]":
                pytest.skip("needs IPv6")
            Ballast(private.folder, private.scratch, address).run("jobs", "list")
            said = subprocess.check_output(
                [sys.executable, "-c", AS_OTHER_USER, address], text=True
            )
        finally:
            daemon.terminate()
        log = daemon.stderr.read()
    assert said.split() == ["OK", answer]
    assert (f"the caller is user {OTHER_USER}" in log) == (answer != "OK")


@pytest.mark.parametrize(("flags", "others"), [([], 0), (["--allow-unauthenticated"], 0o77)])
def test_a_unix_socket_is_its_users_alone_whatever_the_umask(tmp_path_factory, flags, others):
    path = tmp_path_factory.mktemp("s") / "socket"
    command = [program("ballastd"), "--listen", f"unix:{path}", "--http", "off", *flags]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE, umask=0) as daemon:
        try:
            daemon.stdout.readline()
            assert stat.S_IMODE(path.stat().st_mode) == 0o700 | others
        finally:
            daemon.terminate()


def test_a_caller_replaces_only_its_own_outputs_even_after_a_restart(tmp_path):
    (scrap := tmp_path / "scrap").mkdir()
    with (
        shared(tmp_path, "--allow-replace", scrap) as daemon,
        as_caller("ann", daemon) as ann,
        as_caller("bob", daemon) as bob,
    ):
        out, live = daemon.allowed / "out.csv", daemon.allowed / "live.csv"
        for path in [live, scrap / "old.csv"]:
            path.write_text("someone's")
        (daemon.allowed / "link.csv").symlink_to(live)
        rows = write(ann, out)
        daemon.restart()
        assert write(ann, out) == rows
        for path in [out, live, daemon.allowed / "link.csv"]:
            with pytest.raises(BallastError, match="--allow-replace"):
                write(bob, path)
        assert live.read_text() == "someone's"
        assert write(bob, scrap / "old.csv") == rows
    assert f"caller=ann access=write uri={out}" in daemon.log()
    assert 'message="call refused" method=SubmitJob caller=bob' in daemon.log()


def test_read_only_and_per_caller_folders(tmp_path):
    for name in ["lake", "home/ann", "home/bob"]:
        (tmp_path / name).mkdir(parents=True)
        (tmp_path / name / "in.csv").write_bytes(TABLE)
    flags = ["--allow-read", tmp_path / "lake", "--allow", tmp_path / "home/{caller}"]
    with shared(tmp_path, *flags) as daemon, as_caller("ann", daemon) as ann:
        for name in ["lake", "home/ann"]:
            ann.result(ann.submit(input={"uri": str(tmp_path / name)}, train={}))
            assert f"access=read uri={tmp_path / name}" in daemon.log()
        write(ann, tmp_path / "home/ann/out.csv")
        with pytest.raises(BallastError, match="reading only"):
            write(ann, tmp_path / "lake/out.csv")
        with pytest.raises(BallastError, match="outside"):
            write(ann, tmp_path / "home/bob/out.csv")
        for name in ["home/bob/in.csv", "home"]:
            with pytest.raises(BallastError, match="outside"):
                ann.submit(input={"uri": str(tmp_path / name)}, train={})


@pytest.mark.parametrize("flags", [["--admin", "ops"], ["--allow", "{caller}"]])
def test_flags_for_names_need_names(tmp_path, flags):
    command = [program("ballastd"), "--listen", "127.0.0.1:0", "--http", "off", *flags]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=60)
    assert (result.returncode, "callers with names" in result.stderr) == (2, True)


@pytest.mark.parametrize("flags", [["--disk-quota", "5MiB"], ["--caller-quota", "3MiB"]])
def test_a_caller_fills_only_its_own_share(tmp_path, flags):
    with (
        shared(tmp_path, *flags) as daemon,
        as_caller("ann", daemon) as ann,
        as_caller("bob", daemon) as bob,
    ):
        ann.upload(bytes(2 << 20))
        daemon.restart()
        with pytest.raises(BallastError, match="--caller-quota"):
            ann.upload(bytes(1 << 20))
        bob.upload(bytes(1 << 20))


@pytest.mark.parametrize(("flags", "most"), [([], 0), (["--max-priority", "10"], 10)])
def test_only_an_administrator_exceeds_the_highest_priority(tmp_path, flags, most):
    with shared(tmp_path, "--admin", "ops", *flags) as daemon:
        for name, asked, given in [("ann", 100, most), ("ann", -5, -5), ("ops", 100, 100)]:
            with as_caller(name, daemon) as caller:
                spec = {"input": {"inline_data": TABLE}, "priority": asked, "inspect": {}}
                job = caller.watch(caller.submit(**spec))
            assert job.spec.priority == given
            assert any("--max-priority" in text for text in job.warnings) == (given != asked)


def test_an_administrator_removes_anyones_jobs_but_reads_none(private, tmp_path_factory, long_job):
    with (
        shared(tmp_path_factory.mktemp("shared"), "--admin", "ops") as daemon,
        as_caller("ann", daemon) as ann,
        as_caller("bob", daemon) as bob,
        as_caller("ops", daemon) as ops,
    ):
        client = Ballast(private.folder, private.scratch, daemon.address)
        as_ann, as_ops = ({"env": {"BALLAST_TOKEN": TOKENS[name]}} for name in ["ann", "ops"])
        dataset = ann.upload(TABLE)
        done = ann.watch(ann.submit(input={"dataset_id": dataset}, oversample={}, report=True))
        running = client.run(*long_job, "--detach", **as_ann).stdout.strip()
        with pytest.raises(NotFoundError):
            bob.call("DeleteJob", id=done.id, result_only=True)
        assert f"caller=bob job={done.id}" in daemon.log()

        assert client.run("jobs", "list", **as_ops).stdout.count(" ann ") == 2
        assert [one.caller for one in ops.call("ListDatasets").datasets] == ["ann"]
        assert done.report
        assert not ops.watch(done.id).report
        assert not any(ops.call(f"{verb}Job", id=done.id).report for verb in ["Get", "Cancel"])
        assert "not read" in client.refuses("jobs", "fetch", done.id, "-o", "out", **as_ops)
        with pytest.raises(NotFoundError):
            ops.submit(input={"dataset_id": dataset}, train={})

        assert "is cancelled" in client.run("jobs", "cancel", running, **as_ops).stdout
        for job in [running, done.id]:
            client.run("jobs", "delete", job, **as_ops)
        ops.call("DeleteDataset", id=dataset)
        wait_until(lambda: not daemon.metrics()["ballast_disk_used_bytes"], "the room to be free")
    assert f'by an administrator" job={done.id} caller=ops owner=ann' in daemon.log()


@pytest.mark.usefixtures("table")
def test_a_finished_command_leaves_only_its_model_on_the_daemon(private, tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("tidy")) as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        client.run("train", "in.csv", "-o", "model")
        client.run("predict", "model", "in.csv", "-o", "-")
        with client.start("oversample", "in.csv", "-o", "-", "--ratio", 5000) as piped:
            piped.stdout.readline()
            piped.stdout.close()
            assert piped.wait(60) == -signal.SIGPIPE
        job = client.json("oversample", "in.csv", "-o", "out.csv")["id"]
        files = daemon.state / "files"
        wait_until(lambda: len(os.listdir(files)) == 1, "the files to go")
        assert next(files.iterdir()).read_bytes() == client.read("model")
        daemon.restart()
        daemon.wait_until_ready()
        assert client.json("jobs", "show", job)["state"] == "SUCCEEDED"
        assert "once it has saved" in client.refuses("jobs", "fetch", job, "-o", "again.csv")


@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_a_paused_download_gives_way_and_then_goes_on(private, tmp_path_factory, form):
    blobs(200_001, 200_000).to_parquet(private.folder / "in.parquet")
    job = ["oversample", "in.parquet", "--method", "random", "--ratio", 3, "--output-format", form]
    with Daemon(tmp_path_factory.mktemp("tight"), "--host-memory", "40MiB") as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        with client.start(*job, "-o", "-", text=False) as paused:
            start = paused.stdout.read(100)
            client.run(*job, "-o", "second", "--queue-timeout", 60)
            assert start + paused.stdout.read() == client.read("second")
            assert paused.wait() == 0
        assert daemon.metrics()["ballast_results_rebuilt_total"] >= 1


@pytest.mark.usefixtures("table")
def test_long_jobs_with_small_inputs_leave_room_for_a_prediction(private, tmp_path_factory):
    blobs(2000, 2000, distance=0).to_parquet(private.folder / "noise.parquet")
    flags = ["--workers", "4", "--threads", "1", "--device-memory", "256MiB"]
    with Daemon(tmp_path_factory.mktemp("busy"), *flags) as daemon:
        client = Ballast(private.folder, private.scratch, daemon.address)
        client.run("train", "in.csv", "-o", "model")
        (private.folder / "row.csv").write_bytes(
            b"".join(client.read("in.csv").splitlines(True)[:2])
        )
        hard = ["train", "noise.parquet", "-c", 1e9, "-g", 2, "--device", "cpu", "--detach"]
        for _ in range(8):
            client.run(*hard)
        wait_until(lambda: daemon.metrics()["ballast_running_jobs"] == 6, "all places to be taken")
        client.run("predict", "model", "row.csv", "-o", "out.csv", "--queue-timeout", 60)
        states = [job["state"] for job in client.json("jobs", "list")["jobs"][1:9]]
        assert states == 2 * ["QUEUED"] + 6 * ["RUNNING"]
