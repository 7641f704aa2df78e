"""A disk that is really full: a small tmpfs, in a mount namespace of the test's own."""

import errno
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from ballast import BallastError
from harness import TIMEOUT, Daemon, environment, program, wait_until
from soak import Caller, csv
from tables import blobs, files_in, names_in

TABLE = csv(blobs())
RESOURCE_EXHAUSTED = 8
# The daemon leaves 16 MiB of the first to its journal.
MOUNT = "mount -t tmpfs -o size=48m none state && mount -t tmpfs -o size=1m none allowed"


@pytest.fixture
def cramped(tmp_path):
    """A daemon on small disks, and its folder as it sees it."""
    if not all(map(shutil.which, ["unshare", "nsenter", "mount"])):
        pytest.skip("needs util-linux")
    for name in ["state", "allowed"]:
        (tmp_path / name).mkdir()
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", f"{MOUNT} && echo && read _"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, cwd=tmp_path, **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip("needs user namespaces")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        with Daemon(tmp_path, launcher=enter) as daemon:
            yield daemon, Path(f"/proc/{holder.pid}/root{tmp_path}")


def fill(path):
    with pytest.raises(OSError, match=f"Errno {errno.ENOSPC}"):
        path.write_bytes(bytes(64 << 20))


def small_job(caller):
    return caller.result(caller.submit(input={"inline_data": TABLE}, oversample={}))


def test_only_the_upload_or_job_that_finds_no_room_fails(cramped):
    daemon, folder = cramped
    with Caller(daemon.address) as caller:
        expected = small_job(caller)
        with pytest.raises(BallastError, match="No space left"):
            caller.upload(bytes(40 << 20))
        # Each needs the room that the one before has only just given back.
        for _ in range(3):
            caller.delete("DeleteDataset", caller.upload(bytes(28 << 20)))

        output = {"uri": str(daemon.allowed / "out.csv")}
        job = caller.submit(input={"inline_data": TABLE}, output=output, oversample={"ratio": 1e3})
        error = caller.watch(job).error
        assert (error.code, "No space left" in error.message) == (RESOURCE_EXHAUSTED, True)
        assert not [*(folder / "allowed").iterdir(), *(folder / "state/files").iterdir()]
        assert small_job(caller) == expected


def test_a_folder_of_parts_that_finds_no_room_leaves_the_old_one(cramped):
    daemon, folder = cramped
    spec = {"input": {"inline_data": TABLE}}
    spec["output"] = {"uri": str(daemon.allowed / "out"), "partition_by": ["label"]}
    with Caller(daemon.address) as caller:
        assert not caller.watch(caller.submit(**spec, oversample={})).HasField("error")
        before = files_in(folder / "allowed")
        error = caller.watch(caller.submit(**spec, oversample={"ratio": 1e3})).error
    assert (error.code, "No space left" in error.message) == (RESOURCE_EXHAUSTED, True)
    assert names_in(folder / "allowed") == ["out"]
    assert files_in(folder / "allowed") == before


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGTERM])
def test_when_another_fills_the_disk_it_refuses_work_loses_none_and_restarts(
    cramped, signal_number
):
    daemon, folder = cramped
    with Caller(daemon.address) as caller:
        job = caller.submit(input={"dataset_id": caller.upload(TABLE)}, train={})
        model = caller.result(job)
        fill(folder / "state/filler")
        with pytest.raises(BallastError, match="No space left"):
            small_job(caller)

        daemon.process.send_signal(signal_number)
        wait_until(lambda: daemon.process.poll() is not None, "the daemon to end")
        fill(folder / "state/more")  # Whatever room it left as it ended.
        daemon.spawn()
        daemon.wait_until_ready()
        assert caller.result(job) == model

        (folder / "state/filler").unlink()
        assert (
            caller.result(caller.submit(input={"dataset_id": caller.upload(TABLE)}, train={}))
            == model
        )


def test_a_small_tmpdir_serves_small_jobs_and_is_named_when_it_is_full(private, table):
    launcher = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    launcher += ['mount -t tmpfs -o size=15m none "$TMPDIR" && exec "$@"', "sh"]
    options = {"cwd": private.folder, "env": environment(TMPDIR=private.scratch)}
    if not shutil.which("unshare") or subprocess.run([*launcher, "true"], **options).returncode:
        pytest.skip("needs user namespaces")

    def run(*arguments, data=b""):
        command = [*launcher, program("ballast"), *arguments]
        return subprocess.run(command, input=data, capture_output=True, timeout=TIMEOUT, **options)

    assert run("inspect", "in.csv").returncode == 0
    assert run("oversample", "-", "-o", "-", data=csv(table)).stdout.startswith(csv(table))
    large = run("inspect", "-", data=b"a,b\n" + b"1,2\n" * (5 << 20))
    assert large.returncode == 1
    assert all(text in large.stderr.decode() for text in ["$TMPDIR", str(private.scratch)])
