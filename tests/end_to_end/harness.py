"""Drives the `ballast` and `ballastd` that are on PATH, as a user would."""

import json
import os
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
import urllib.error
import urllib.request
from contextlib import contextmanager
from pathlib import Path

import pytest

TIMEOUT = 300  # Seconds. Only a hang takes this long.
BAD_INPUT = 2


def program(name):
    path = shutil.which(name)
    if path is None:
        pytest.fail(f"{name} is not on PATH; use ./dev test, or add a package's bin/ to PATH")
    return os.path.abspath(path)


def environment(**changes):
    """This process's environment, less the user's own settings for Ballast."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("BALLAST")}
    fixed = {"AWS_EC2_METADATA_DISABLED": "true", "BALLASTD_DRAIN": "0s"}
    return kept | fixed | {k: str(v) for k, v in changes.items()}


def wait_until(condition, what, seconds=60):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.01)
    return value


def free_addresses(count):
    """Loopback addresses at which nothing listens."""
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    addresses = [f"127.0.0.1:{one.getsockname()[1]}" for one in sockets]
    for one in sockets:
        one.close()
    return addresses


class ServesInThread:
    """Makes a socketserver's server answer on a thread, for the length of a `with` block."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01]).start()
        return self

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()


class Ballast:
    """The command, run in `folder` against `server`, or else against its private daemon."""

    def __init__(self, folder, scratch, server=None):
        self.folder = folder
        self.scratch = scratch  # Its TMPDIR.
        self.server = server

    def _launch(self, arguments, env=None, executable=None, **options):
        command = [executable or program("ballast"), *map(os.fsdecode, map(_text, arguments))]
        if self.server:
            command += ["--server", self.server]
        variables = environment(**({"TMPDIR": self.scratch} | (env or {})))
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        if "input" not in options:
            pipes["stdin"] = subprocess.DEVNULL
        return {"args": command, "cwd": self.folder, "env": variables} | pipes | options

    def run(self, *arguments, code=0, **options):
        """Runs it to its end, which must be exit status `code`. Options are subprocess.run's."""
        result = subprocess.run(**self._launch(arguments, **options), timeout=TIMEOUT, check=False)
        assert result.returncode == code, result.stderr
        return result

    def json(self, *arguments, **options):
        """What it prints with --json."""
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def refuses(self, *arguments, code=BAD_INPUT, **options):
        """The message of a run that must fail, print no result, and change no file."""
        before = self.files()
        result = self.run(*arguments, code=code, **options)
        assert not result.stdout
        assert "ballast: error: " in result.stderr
        assert self.files() == before
        return result.stderr

    @contextmanager
    def start(self, *arguments, **options):
        """The running process, which does not outlive the block."""
        with subprocess.Popen(**self._launch(arguments, **options)) as process:
            try:
                yield process
            finally:
                process.kill()

    def files(self):
        """The contents of every file in its folder."""
        return {path: path.read_bytes() for path in self.folder.rglob("*") if path.is_file()}

    def read(self, name):
        return (self.folder / name).read_bytes()


def _text(argument):
    return argument if isinstance(argument, bytes) else str(argument)


class Daemon:
    """A ballastd on free loopback ports, for the length of a `with` block."""

    def __init__(self, folder, *flags, launcher=()):
        self.address, self.http = free_addresses(2)
        self.allowed = folder / "allowed"  # Where it may read and write for a caller.
        self.allowed.mkdir(exist_ok=True)
        self.state = folder / "state"
        self._log = folder / "log"
        self._command = [
            *launcher,
            program("ballastd"),
            "--listen",
            self.address,
            "--http",
            self.http,
        ]
        self._command += ["--state-dir", self.state, "--allow", self.allowed, *flags]

    def __enter__(self):
        self.spawn()
        try:
            self.wait_until_ready()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        try:
            self.process.wait(60)
        finally:
            self.process.kill()

    def spawn(self):
        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                self._command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment()
            )

    def wait_until_ready(self):
        def is_ready():
            assert self.process.poll() is None, self.log()[-20_000:]
            return self.status("/readyz") == 200

        wait_until(is_ready, "ballastd to start")

    def end(self, signal_number=signal.SIGKILL):
        assert self.process.poll() is None, self.log()[-20_000:]
        self.process.send_signal(signal_number)
        self.process.wait(60)

    def restart(self, signal_number=signal.SIGKILL):
        """Ends it so, and starts another in its place without waiting for that to serve."""
        self.end(signal_number)
        self.spawn()

    def log(self):
        return self._log.read_text()

    def descriptors(self):
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def memory_mib(self, field):
        """A figure of /proc/PID/status, such as VmHWM."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.search(rf"{field}:\s+(\d+)", status)[1]) // 1024

    def status(self, path):
        """The HTTP status of a page, or None if nothing answers."""
        try:
            self.get(path)
        except urllib.error.HTTPError as error:
            return error.code
        except OSError:
            return None
        return 200

    def metrics(self):
        lines = (line.rsplit(" ", 1) for line in self.get("/metrics").splitlines())
        return {name: float(value) for name, value in lines if not name.startswith("#")}

    def get(self, path):
        """A page of its HTTP port."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.http}{path}", timeout=TIMEOUT) as response:
            return response.read().decode()
