"""Defines a handle on a job."""

import math
import os
import sys
import time
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, Generic, TypeAlias, TypeVar

from typing_extensions import Self

from ballast import _fields, _wire
from ballast._connection import Connection, RetryTimer
from ballast._errors import (
    BallastError,
    BallastWarning,
    CancelledError,
    DeadlineError,
    InvalidInputError,
    PreconditionError,
    from_code,
)
from ballast._files import check_not_overwritten, local_path, write_whole
from ballast._parts_folder import write_parts
from ballast._pool import DaemonInstance, FailoverCall, ShutDownError
from ballast._transfer import read_batches, read_bytes

T = TypeVar("T")
T_co = TypeVar("T_co", covariant=True)

# True draws a bar on standard error. A function is given each `ballast.v1.Job` message.
Progress: TypeAlias = bool | Callable[[Any], None]

# The jobs whose result is a model's file.
MODEL_KINDS = ("train", "tune", "export")
_FINISHED = ("succeeded", "failed", "cancelled")
_BAR_WIDTH = 30
# How a daemon that cannot keep its jobs cancels them, as distinct from a caller doing so.
_SHUT_DOWN = "the daemon shut down"


def _draw(info: _wire.Message) -> None:
    state = _wire.spelling(info, "state")
    done = 1 if state == "succeeded" else info.progress
    bar = ("#" * round(done * _BAR_WIDTH)).ljust(_BAR_WIDTH, ".")
    line = f"\r{info.kind}: {info.phase or state:<9} [{bar}] {done:4.0%}"
    print(line, end="\n" if state in _FINISHED else "", file=sys.stderr, flush=True)


def check_output(spec: _wire.Message, uploaded: Sequence[Path], output: Path | None) -> None:
    """Raises if `output` would replace the table or the model of a job."""
    options = getattr(spec, spec.WhichOneof("kind"))
    sources = [spec.input, *([options.model] if hasattr(options, "model") else [])]
    named = [path for source in sources if (path := local_path(source.uri))]
    if output is not None:
        check_not_overwritten([*uploaded, *named], output)


def submit(connection: Connection, spec: _wire.Message) -> _wire.Message:
    return connection.call("SubmitJob", spec=spec, request_id=uuid.uuid4().hex)


def model_chunks(connection: Connection, job_id: str, name: str = "") -> Iterator[bytes]:
    request = {"job_id": job_id, "name": name}
    return read_bytes(connection, "ReadModel", lambda offset: request | {"offset": offset})


class Job(Generic[T_co]):
    """Refers to a job that a daemon has accepted. The job keeps running without this handle.

    If its daemon is lost, `wait`, `result` and `save` run it again on another, under a new id.
    As a context manager, it deletes the job at the end of the block.
    """

    def __init__(
        self,
        call: FailoverCall,
        start: Callable[[Connection], _wire.Message],
        fetch: Callable[[Connection, _wire.Message], T_co],
        uploaded: Sequence[Path] = (),
        spell: Callable[[str], str] = _fields.spell,
    ) -> None:
        self._spell = spell  # Rewrites the options that a message of the daemon names.
        self._uploaded = uploaded  # The files and folders that it was sent.
        self._call = call
        self._start = start
        self._fetch = fetch
        self._instance: DaemonInstance | None = None  # Where it was last started.
        self._info: _wire.Message = None
        self._retry_timer: RetryTimer | None = None  # Left by a wait that timed out, for the next.
        self._abandoned = False
        self._warned = False
        self._run(lambda connection: None)

    @property
    def id(self) -> str:
        return str(self._info.id)

    @property
    def server(self) -> str:
        """Returns the address of the daemon that has the job."""
        return self._connection.target

    @property
    def info(self) -> _wire.Message:
        """Returns the current `ballast.v1.Job` message, with the phase, progress, device, times and
        warnings.
        """
        if _wire.spelling(self._info, "state") not in _FINISHED:
            self._info = self._connection.call("GetJob", id=self.id)
            self._retry_timer = None
        return self._info

    @property
    def state(self) -> str:
        """Returns the state, which is queued, running, succeeded, failed or cancelled."""
        return _wire.spelling(self.info, "state")

    @property
    def summary(self) -> _wire.Message:
        """Waits, and returns the message that says what the job did, such as `rows_added`."""
        self.wait()
        return getattr(self._info, self._info.kind)

    def wait(self, timeout: float | None = None, progress: Progress = False) -> Self:
        """Waits until the job ends, and then issues its warnings or raises its error.

        After `timeout` seconds it raises DeadlineError, and the job runs on. The time that its
        daemon has been away adds up over such waits.
        """
        self._after(timeout, progress, lambda connection, info: None)
        return self

    def result(self, timeout: float | None = None, progress: Progress = False) -> T_co:
        """Waits, and returns the rows or the model.

        For a job with an `output`, it returns that URI.
        """
        return self._after(timeout, progress, self._fetch)

    def batches(self, begin: int = 0, end: int | None = None) -> Iterator[Any]:
        """Waits, and streams a range of the rows as Arrow record batches."""
        self.wait()
        return read_batches(self._connection, self.id, begin, end)

    def save(
        self, path: str | os.PathLike[str], *, partition_by: str | Sequence[str] | None = None
    ) -> None:
        """Waits, and writes the rows or the model to a local file, whose name gives the format.

        If the path ends in a slash, or if `partition_by` is given, the rows are written as a folder
        of Parquet parts. `partition_by` names the columns of its subfolders, and may be empty.
        """
        check_output(self._info.spec, self._uploaded, Path(path))
        is_folder = os.fspath(path).endswith("/") or partition_by is not None
        if is_folder and self._info.kind in MODEL_KINDS:
            raise InvalidInputError("a model is one file, and cannot be saved as a folder of parts")
        name = Path(path).name + ("/" if is_folder else "")
        columns = [partition_by] if isinstance(partition_by, str) else list(partition_by or [])

        def write(connection: Connection, info: _wire.Message) -> None:
            def request(offset: int) -> dict[str, Any]:
                file = {"name": name, "offset": offset, "partition_by": columns}
                return {"job_id": info.id, "file": file}

            if is_folder:
                write_parts(path, read_bytes(connection, "ReadRows", request))
            elif info.kind in MODEL_KINDS:
                write_whole(path, model_chunks(connection, info.id, name))
            else:
                write_whole(path, read_bytes(connection, "ReadRows", request))

        self._after(None, False, write)

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Waits, and writes the HTML page of a job that was given `report=True`."""
        if not self._info.spec.report:
            raise PreconditionError(f"job {self.id} has no report; submit it with report=True")
        check_output(self._info.spec, self._uploaded, Path(path))
        write_whole(path, [self.wait()._info.report.encode()])

    def cancel(self) -> None:
        """Asks the job to stop. It may still succeed, if it was about to."""
        self._abandoned = True
        self._connection.call("CancelJob", id=self.id)

    def delete(self) -> None:
        """Cancels the job if need be, and frees its result before it expires."""
        self._abandoned = True
        self._connection.discard("DeleteJob", self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.delete()

    def __repr__(self) -> str:
        return f"<{self._info.kind} job {self.id} on {self.server}>"

    @property
    def _connection(self) -> Connection:
        assert self._instance is not None
        return self._instance.connection

    def _restart_if_lost(self) -> bool:
        """Starts the job on another daemon if its own is lost, and returns whether it did."""
        instance = self._instance
        self._run(lambda connection: connection.call("GetJob", id=self.id))
        return self._instance is not instance

    def _run(self, work: Callable[[Connection], T]) -> T:
        def start_and_work(connection: Connection) -> T:
            if self._instance is not self._call.instance:
                if self._abandoned:
                    raise CancelledError(f"job {self.id} was cancelled")
                self._info = self._start(connection)
                self._instance = self._call.instance
            return work(connection)

        try:
            return self._call.run(start_and_work)
        except BallastError as error:
            error.args = (self._spell(str(error)),)
            raise

    def _after(
        self,
        timeout: float | None,
        progress: Progress,
        then: Callable[[Connection, _wire.Message], T],
    ) -> T:
        deadline = math.inf if timeout is None else time.monotonic() + timeout

        def finish(connection: Connection) -> T | None:
            self._watch(connection, deadline, _draw if progress is True else progress or None)
            if self._info.error.message.endswith(_SHUT_DOWN):
                raise ShutDownError(f"ballastd at {self.server} shut down during job {self.id}")
            return None if self._info.HasField("error") else then(connection, self._info)

        # A job's own error is final, whatever its code.
        outcome: Any = self._run(finish)
        if self._info.HasField("error"):
            raise from_code(self._info.error.code, self._spell(self._info.error.message))
        if not self._warned:
            self._warned = True
            for warning in self._info.warnings:
                warnings.warn(self._spell(warning), BallastWarning, stacklevel=3)
        return outcome  # type: ignore[no-any-return]

    def _watch(
        self, connection: Connection, deadline: float, show: Callable[[Any], None] | None
    ) -> None:
        timer, self._retry_timer = self._retry_timer or connection.retry_timer(), None
        request = _wire.new("WatchJobRequest", id=self.id)
        while _wire.spelling(self._info, "state") not in _FINISHED:
            left = None if deadline == math.inf else max(deadline - time.monotonic(), 0)
            call = connection.start("WatchJob", request, left)
            try:
                with timer.attempt(deadline):
                    for self._info in call:
                        timer.advanced()
                        if show is not None:
                            show(self._info)
            except DeadlineError:
                break
            finally:
                call.cancel()
            if time.monotonic() >= deadline:
                break
        if _wire.spelling(self._info, "state") not in _FINISHED:
            answer = connection.try_once("GetJob", self.id, timer)
            self._info = answer or self._info
            if (state := _wire.spelling(self._info, "state")) not in _FINISHED:
                self._retry_timer = timer
                away = "" if answer else f", as last heard: ballastd at {self.server} is away"
                raise DeadlineError(f"job {self.id} is still {state}{away}")
