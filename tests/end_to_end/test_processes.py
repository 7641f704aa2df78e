"""Terminals, signals, and the life of the private daemon."""

import json
import os
import pty
import re
import select
import shutil
import signal
import stat
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from harness import TIMEOUT, program, wait_until

SOLVING = rb"solve +\[[#.]+\] +\d+%"


class Terminal:
    """A pseudo-terminal, and all that has been written to it."""

    def __init__(self):
        self.keyboard, self.device = pty.openpty()
        self.screen = b""

    def wait_for(self, pattern):
        def shown():
            if select.select([self.keyboard], [], [], 0)[0]:
                self.screen += os.read(self.keyboard, 1 << 16)
            return re.search(pattern, self.screen)

        wait_until(shown, pattern)


@contextmanager
def at_terminal(ballast, *arguments, **options):
    """The process, leading a group of its own as under a shell, and its standard error."""
    terminal = Terminal()
    options |= {"stderr": terminal.device, "start_new_session": True, "env": {"TERM": "xterm"}}
    try:
        with ballast.start(*arguments, **options) as process:
            yield process, terminal
    finally:
        os.close(terminal.keyboard)
        os.close(terminal.device)


def status_fields(pid):
    """The state and the parent of a process; nothing if it is gone."""
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:2]
    return []


def child_of(process):
    pids = (int(path.name) for path in Path("/proc").glob("[0-9]*"))
    [child] = [pid for pid in pids if status_fields(pid)[1:] == [str(process.pid)]]
    return child


def has_ended(pid):
    return status_fields(pid)[:1] in ([], ["Z"])


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM], ids=["int", "term"])
def test_a_signal_cancels_the_job(ballast, long_job, signal_number):
    (ballast.folder / "model").write_text("an earlier model")
    with at_terminal(ballast, *long_job, "-o", "model", "--json") as (process, terminal):
        terminal.wait_for(SOLVING)
        os.killpg(process.pid, signal_number)
        job = json.loads(process.communicate(timeout=TIMEOUT)[0])
        # The bar is erased before the message.
        terminal.wait_for(rb"\r\x1b\[Kballast: error: .*cancelled")
    assert process.returncode == 1
    assert job["state"] == "CANCELLED"
    assert job["error"]["phase"] == "solve"
    assert ballast.files() == {ballast.folder / "model": b"an earlier model"}


def test_ctrl_c_leaves_a_watched_job_running(remote, long_job):
    job = remote.json(*long_job, "--detach")["id"]
    try:
        with at_terminal(remote, "jobs", "watch", job) as (process, terminal):
            terminal.wait_for(SOLVING)
            process.send_signal(signal.SIGINT)
            assert process.wait(TIMEOUT) == 1
        assert remote.json("jobs", "show", job)["state"] == "RUNNING"
    finally:
        remote.run("jobs", "cancel", job)


def test_ctrl_c_ends_an_upload_from_a_silent_pipe(ballast):
    arguments = ["oversample", "-", "-o", "out.csv"]
    with at_terminal(ballast, *arguments, stdin=subprocess.PIPE) as (process, terminal):
        process.stdin.write("1,a\n" * 300_000)
        process.stdin.flush()
        terminal.wait_for(rb"upload +1.0 MiB")
        process.send_signal(signal.SIGINT)
        terminal.wait_for(rb"\x1b\[Kballast: error: interrupted")
        assert process.wait(TIMEOUT) == 1
    assert not ballast.files()


@pytest.mark.parametrize("output", ["-", "pipe"])
def test_ctrl_c_ends_a_write_to_a_full_pipe(ballast, table, output):
    os.mkfifo(ballast.folder / "pipe")
    pipe = os.open(ballast.folder / "pipe", os.O_RDWR)
    job = ["oversample", "in.csv", "--ratio", 5000, "-o", output]
    with ballast.start(*job, stdout=pipe) as process:
        wait_until(lambda: not select.select([], [pipe], [], 0)[1], "the pipe to fill")
        process.send_signal(signal.SIGINT)
        assert process.wait(TIMEOUT) == 1
        # It says something else if it merely gave up waiting.
        assert process.stderr.read() == "ballast: error: interrupted\n"
    os.close(pipe)
    wait_until(lambda: not list(ballast.scratch.iterdir()), "any private daemon to tidy up")


@pytest.mark.parametrize("kill", [os.kill, os.killpg])
def test_the_private_daemon_ends_with_a_killed_command(private, long_job, kill):
    with at_terminal(private, *long_job, "-o", "model") as (process, terminal):
        terminal.wait_for(SOLVING)
        [folder] = private.scratch.iterdir()
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        daemon = child_of(process)
        kill(process.pid, signal.SIGKILL)
    wait_until(lambda: has_ended(daemon), "the daemon to end")
    assert not folder.exists()
    assert not private.files()


def test_the_private_daemons_death_is_reported(private, long_job):
    with at_terminal(private, *long_job, "-o", "model") as (process, terminal):
        terminal.wait_for(SOLVING)
        os.kill(child_of(process), signal.SIGKILL)
        terminal.wait_for(b"the private daemon was killed")
        assert process.wait(TIMEOUT) == 1
    assert not private.files()


def test_a_reader_that_leaves_early_ends_the_command_quietly(private, table):
    with private.start("oversample", "in.csv", "-o", "-", "--ratio", 5000) as process:
        assert process.stdout.readline() == ",".join(table.columns) + "\n"
        process.stdout.close()
        assert process.wait(TIMEOUT) == -signal.SIGPIPE
        assert process.stderr.read() == ""
    wait_until(lambda: not list(private.scratch.iterdir()), "the daemon to tidy up")


def test_a_temporary_folder_too_long_for_a_socket(private):
    folder = private.folder / ("long" * 50)
    folder.mkdir()
    private.run("devices", env={"TMPDIR": folder})
    assert not list(folder.iterdir())


def test_the_daemon_is_found_beside_the_real_program(private):
    (private.folder / "link").symlink_to(program("ballast"))
    private.run("devices", executable=private.folder / "link", env={"PATH": private.folder})


class TestWithoutADaemonBesideIt:
    @pytest.fixture
    def options(self, private, tmp_path_factory):
        """Runs a copy of `ballast`, with PATH leading to the test's folder alone."""
        root = tmp_path_factory.mktemp("alone")
        (root / "bin").mkdir()
        original = Path(program("ballast")).resolve()
        (root / "lib").symlink_to(original.parent.parent / "lib")
        return {"executable": shutil.copy(original, root / "bin"), "env": {"PATH": private.folder}}

    def test_it_is_found_on_the_path(self, private, options):
        assert "cannot find ballastd" in private.refuses("devices", code=1, **options)
        (private.folder / "ballastd").symlink_to(program("ballastd"))
        private.run("devices", **options)

    def test_its_log_is_shown_if_it_cannot_start(self, private, options):
        (private.folder / "ballastd").write_text("#!/bin/sh\necho no room >&2\nexit 3\n")
        (private.folder / "ballastd").chmod(0o755)
        message = private.refuses("devices", code=1, **options)
        assert "exited with status 3. Its log ends:\nno room" in message
