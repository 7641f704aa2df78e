"""Moves rows between executors and a daemon.

The driver sees only one receipt for each partition.
"""

import mmap
import os
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql.types import StructType
from typing_extensions import Self

from ballast import _errors
from ballast._connection import Connection
from ballast._dataset import temporary_dataset, upload, write_batches
from ballast._pool import FAILOVER_SECONDS, Pool
from ballast._security import Security
from ballast._transfer import read_batches, upload_part

Task: TypeAlias = Callable[[Iterable[Any]], Iterator[Any]]

_RECEIPT = pa.schema(
    [
        ("part", pa.int32()),
        ("attempt", pa.int64()),
        ("rows", pa.int64()),
        ("bytes", pa.int64()),
        ("error", pa.string()),
        ("message", pa.string()),
    ]
)
_RECEIPT_DDL = "part int, attempt long, rows long, bytes long, error string, message string"
_ON_EXECUTOR = "on an executor: "
# A failed upload, in the stack trace that Spark reports.
_UNAVAILABLE = re.compile(f"{_errors.UnavailableError.__name__}: ({_ON_EXECUTOR}.*)")


@dataclass(frozen=True)
class Route:
    """Says how an executor reaches one daemon.

    It holds no secret, as it travels in a query plan.
    """

    address: str
    target: str
    retry_seconds: float
    security: Security | None  # None for a private daemon.

    @classmethod
    def of(cls, connection: Connection, security: Security | None) -> Self:
        assert security is None or security.token is None
        return cls(connection.address, connection.target, connection.retry_seconds, security)

    def with_failover_timeout(self) -> Self:
        return replace(self, retry_seconds=min(self.retry_seconds, FAILOVER_SECONDS))

    def connect(self) -> Connection:
        """Connects from a task.

        Spark tries each task several times, and only the first try waits long for the daemon.
        """
        context = TaskContext.get()
        assert context is not None
        connection = _connect(self)
        if context.attemptNumber():
            connection.replace(retry_seconds=self.with_failover_timeout().retry_seconds).call(
                "GetServerInfo"
            )
        return connection


@cache
def _connect(route: Route) -> Connection:
    security = route.security.or_environment() if route.security else Security()
    return Connection(route.address, security, route.retry_seconds).replace(route.target)


def executor_security(pool: Pool, security: Security) -> Security | None:
    return None if pool.private else security


def _under_names(task: Task, names: list[str], batches: Iterable[Any]) -> Iterator[Any]:
    return task(pa.RecordBatch.from_arrays(batch.columns, names) for batch in batches)


def map_batches(frame: DataFrame, task: Task, schema: StructType | str) -> DataFrame:
    """Calls mapInArrow, which by itself fails on a column whose name has a dot or is not unique."""
    numbered = frame.toDF(*(f"_{position}" for position in range(len(frame.columns))))
    return numbered.mapInArrow(partial(_under_names, task, frame.columns), schema)


def _spooled(batches: Iterable[Any], schema: Any) -> tuple[Any, int]:
    """Stores the batches as an Arrow stream, and counts their rows, because a task can read its
    partition only once.
    """
    folder = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
    rows = 0
    with tempfile.TemporaryFile(dir=folder if os.path.isdir(folder) else None) as file:
        with pa.ipc.new_stream(file, schema) as writer:
            for batch in batches:
                write_batches(writer, batch)
                rows += batch.num_rows
        file.flush()
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), rows


def _send_partition(route: Route, dataset_id: str, batches: Iterable[Any]) -> Iterator[Any]:
    context = TaskContext.get()
    assert context is not None
    receipt: dict[str, Any] = {"part": context.partitionId(), "rows": 0, "bytes": 0}
    batches = (batch for batch in batches if batch.num_rows)
    if (first := next(batches, None)) is not None:
        stream, rows = _spooled(chain([first], batches), first.schema)
        header = {"dataset_id": dataset_id, "part": receipt["part"]}
        try:
            sent = upload_part(route.connect(), partial(pa.BufferReader, stream), **header)
            receipt |= {"attempt": sent.attempt, "rows": rows, "bytes": len(stream)}
        except _errors.UnavailableError as error:
            # Spark tries other executors, and then ends the stage, so no other partition waits.
            raise _errors.UnavailableError(f"{_ON_EXECUTOR}{error}") from None
        except _errors.BallastError as error:
            # Another attempt would only fill the log with stack traces.
            receipt |= {"error": type(error).__name__, "message": str(error)}
    yield pa.RecordBatch.from_pylist([receipt], _RECEIPT)


class FrameSource:
    """Sends a DataFrame as a job's input. Each partition is a part.

    Spark collects the receipt of one attempt of each task, and only those attempts are sealed into
    the dataset. So a task that is retried, or runs twice at once, adds its rows once.
    """

    def __init__(self, frame: DataFrame, security: Security | None) -> None:
        self._frame = frame
        self._security = security
        # Of the last upload.
        self.partitions = self.rows = self.bytes = 0

    def staged(self, connection: Connection) -> AbstractContextManager[dict[str, Any]]:
        send = partial(self._send, Route.of(connection, self._security))
        return temporary_dataset(connection, upload(connection, "the DataFrame", send))

    def _send(self, route: Route, dataset_id: str) -> list[dict[str, int]]:
        task = partial(_send_partition, route, dataset_id)
        try:
            receipts = map_batches(self._frame, task, _RECEIPT_DDL).collect()
        except Exception as error:
            if (found := _UNAVAILABLE.search(str(error))) is None:
                raise
            advice = "each executor needs a route to it, and the same TLS settings as the driver"
            if route.security is None:
                advice = "a private daemon serves only its own machine and user, so set server"
            raise _errors.UnavailableError(f"{found[1]}; {advice}") from None
        for receipt in receipts:
            if receipt.error:
                raise getattr(_errors, receipt.error)(f"{_ON_EXECUTOR}{receipt.message}")
        self.partitions = len(receipts)
        self.rows = sum(receipt.rows for receipt in receipts)
        self.bytes = sum(receipt.bytes for receipt in receipts)
        return [{"part": one.part, "attempt": one.attempt} for one in receipts if one.rows]


class Rows(NamedTuple):
    """Names consecutive rows of a job's result."""

    route: Route
    job_id: str
    begin: int
    end: int

    def read(self) -> Iterator[Any]:
        try:
            yield from read_batches(self.route.connect(), self.job_id, self.begin, self.end)
        except _errors.NotFoundError:
            raise _errors.NotFoundError(
                f"ballastd at {self.route.target} no longer has this DataFrame's new rows (job "
                f"{self.job_id}): they have expired, or it has restarted without a state folder. "
                "Call transform again"
            ) from None


def _partition_of(pieces: Sequence[Rows], index: int, partitions: int) -> Iterator[Rows]:
    """Cuts all the pieces' rows into equal partitions, and yields the pieces of one."""
    rows = sum(one.end - one.begin for one in pieces)
    begin, end = rows * index // partitions, rows * (index + 1) // partitions
    for piece in pieces:
        size = piece.end - piece.begin
        if (first := max(begin, 0)) < (last := min(end, size)):
            yield piece._replace(begin=piece.begin + first, end=piece.begin + last)
        begin, end = begin - size, end - size


def _read_partitions(
    pieces: Sequence[Rows], partitions: int, batches: Iterable[Any]
) -> Iterator[Any]:
    for batch in batches:
        for index in batch[0].to_pylist():
            for piece in _partition_of(pieces, index, partitions):
                yield from piece.read()


def read_frame(
    spark: SparkSession, pieces: Sequence[Rows], schema: StructType, partitions: int
) -> DataFrame:
    """Reads the pieces lazily, in order. Each task gets the same rows each time."""
    task = partial(_read_partitions, pieces, partitions)
    return spark.range(0, partitions, 1, partitions).mapInArrow(task, schema)
