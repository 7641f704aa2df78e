"""Uploaded tables do not outlast the daemon that kept them in TMPDIR, however it ends."""

import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import Ballast, environment, program, wait_until

ROWS = "1,a\n2,b\n" * 300_000


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for one in lists for child in one.read_text().split()]


def holds_rows(folder):
    return any(path.is_file() and path.stat().st_size > 1 << 19 for path in folder.rglob("files/*"))


@contextmanager
def uploading(ballast):
    """A command whose daemon has stored a part of its endless input."""
    with ballast.start("inspect", "-", stdin=subprocess.PIPE) as process:
        process.stdin.write(ROWS)
        process.stdin.flush()
        wait_until(lambda: holds_rows(ballast.scratch), "the rows to arrive")
        yield process


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGHUP], ids=["kill", "hup"])
def test_a_signal_to_both_the_command_and_its_daemon(private, signal_number):
    with uploading(private) as command:
        for pid in [*children(command.pid), command.pid]:
            os.kill(pid, signal_number)
        wait_until(lambda: not list(private.scratch.iterdir()), "the folder to go")


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGHUP], ids=["kill", "hup"])
def test_a_signal_to_a_server_without_a_state_folder(private, signal_number):
    command = [program("ballastd"), "--listen", "127.0.0.1:0", "--http", "off"]
    options = {"env": environment(TMPDIR=private.scratch), "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as daemon:
        try:
            address = daemon.stdout.readline().strip()
            with uploading(Ballast(private.folder, private.scratch, address)):
                daemon.send_signal(signal_number)
                wait_until(lambda: not list(private.scratch.iterdir()), "the folder to go")
        finally:
            daemon.kill()


def test_the_next_command_removes_only_what_no_process_uses(private):
    other = private.scratch / "ballast-mynote"
    other.mkdir()
    with uploading(private) as command:
        private.run("devices")
        assert holds_rows(private.scratch)
        (daemon,) = children(command.pid)
        command.send_signal(signal.SIGSTOP)
        for pid in [*children(daemon), daemon, command.pid]:
            os.kill(pid, signal.SIGKILL)
    assert holds_rows(private.scratch)

    def swept():  # The killed daemon may hold its lock for a moment more.
        private.run("devices")
        return list(private.scratch.iterdir()) == [other]

    wait_until(swept, "the folder to go")
    other.rmdir()
