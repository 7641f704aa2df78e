"""Runs a private daemon for this process. docs/reference/operations.md gives the protocol."""

import importlib.util
import os
import select
import shutil
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import IO

from ballast._errors import UnavailableError

_START_SECONDS = 120  # A GPU driver that is not loaded yet can take many seconds to start.
_STOP_SECONDS = 20
_LOG_TAIL_BYTES = 4096
# No one else can fill this daemon, and a lazy DataFrame may be read at any time.
_FLAGS = ["--private", "--retention=8760h"]

_running: "weakref.WeakSet[subprocess.Popen[bytes]]" = weakref.WeakSet()


def _close_stdin_pipes() -> None:
    """Closes the pipes in a forked child, which would otherwise keep its parent's daemons alive."""
    for process in _running:
        assert process.stdin is not None
        process.stdin.close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_close_stdin_pipes)


def _stop(process: "subprocess.Popen[bytes]", owner: int, address: str, log: IO[bytes]) -> None:
    if os.getpid() != owner:
        return
    with process, log:
        assert process.stdin is not None
        process.stdin.close()
        try:
            process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
    # A daemon that crashed could not remove its folder.
    folder = Path(address.removeprefix("unix:")).parent
    if process.returncode != 0 and folder.name.startswith("ballast-"):
        shutil.rmtree(folder, ignore_errors=True)


def _find_daemon(program: str | os.PathLike[str] | None) -> str:
    """Returns the path of `program`, or of the daemon that pip installed, or the one on PATH."""
    if not program and (wheel := importlib.util.find_spec("ballast_programs")) and wheel.origin:
        program = Path(wheel.origin).parent / "bin/ballastd"
    if path := shutil.which(program or "ballastd"):
        return os.fspath(path)
    if program:
        raise UnavailableError(f"cannot find {program}; install it, or name a running daemon")
    raise UnavailableError(
        "cannot find ballastd on PATH; install the wheel ballast-full, which holds it, or name a "
        "running daemon in BALLAST_SERVER"
    )


class PrivateDaemon:
    """Runs a daemon until `stop` is called, this object is collected, or this process ends."""

    def __init__(self, program: str | os.PathLike[str] | None = None) -> None:
        path = _find_daemon(program)
        log = tempfile.TemporaryFile()  # noqa: SIM115 (_stop closes it)
        process = subprocess.Popen(
            [path, *_FLAGS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            start_new_session=True,
        )
        _running.add(process)
        assert process.stdout is not None
        waiting = select.poll()
        waiting.register(process.stdout)
        answered = waiting.poll(1000 * _START_SECONDS)
        self.address = process.stdout.readline().decode().strip() if answered else ""
        self._process = process
        self.stop = weakref.finalize(self, _stop, process, os.getpid(), self.address, log)
        if not self.address:
            log.seek(0)
            tail = log.read()[-_LOG_TAIL_BYTES:].decode(errors="replace").strip()
            self.stop()
            raise UnavailableError(f"the private daemon did not start. Its log ends:\n{tail}")

    @property
    def running(self) -> bool:
        return self._process.poll() is None
