"""Uploads and downloads data, checks it against its trailer, and retries a broken transfer."""

import io
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from typing import IO, Any

import google_crc32c
import grpc
import pyarrow as pa

from ballast import _wire
from ballast._connection import Connection, is_stopped_by_proxy
from ballast._errors import InternalError, ResourceError

_CHUNK_BYTES = 1 << 20
# The size of each call once a proxy has stopped a whole part. nginx admits 1 MiB by default.
_SMALL_CALL_BYTES = 512 << 10


class _Checksum:
    """Tracks the size and checksum of a stream's chunks so far."""

    def __init__(self) -> None:
        self._bytes = 0
        self._crc = 0

    def add(self, chunk: bytes) -> bytes:
        self._bytes += len(chunk)
        self._crc = google_crc32c.extend(self._crc, chunk)
        return chunk

    def trailer(self) -> _wire.Message:
        return _wire.new("Trailer", bytes=self._bytes, crc32c=self._crc)


def _upload_call(
    connection: Connection, header: dict[str, Any], chunks: Iterable[bytes]
) -> _wire.Message:
    """Makes one call of UploadPart, and returns its PartAttempt."""
    failures: list[Exception] = []

    def requests() -> Iterator[_wire.Message]:
        checksum = _Checksum()
        yield _wire.new("UploadPartRequest", header=header)
        try:
            for chunk in chunks:
                yield _wire.new("UploadPartRequest", chunk=checksum.add(chunk))
        except Exception as failure:  # gRPC would hide it. With no trailer, the part is dropped.
            failures.append(failure)
            return
        yield _wire.new("UploadPartRequest", trailer=checksum.trailer())

    try:
        return connection.start("UploadPart", requests())
    finally:
        if failures:
            raise failures[0]


def _upload_in_small_calls(
    connection: Connection, header: dict[str, Any], pieces: Iterator[bytes]
) -> _wire.Message:
    """Sends each piece of a part in a call of its own, and returns the last PartAttempt."""
    previous = 0
    for piece in pieces:
        continued = header | {"unfinished": True, "continues_attempt": previous}
        stored = _upload_call(connection, continued, [piece])
        if not stored.unfinished:
            raise ResourceError(
                "a proxy limits the size of uploads, and the daemon is too old to take a file in "
                "pieces; upgrade the daemon, or raise the limit, which nginx calls "
                "client_max_body_size"
            )
        previous = stored.attempt
    return _upload_call(connection, header | {"continues_attempt": previous}, [])


def upload_part(
    connection: Connection, open_part: Callable[[], IO[bytes]], **header: Any
) -> _wire.Message:
    """Sends a file that `open_part` opens afresh for each try, and returns its PartAttempt.

    The file goes in one call or, if a proxy stops that call, in many small ones.
    """

    def chunks(size: int) -> Iterator[bytes]:
        with open_part() as file:
            while chunk := file.read(size):
                yield chunk

    timer = connection.retry_timer()
    uses_small_calls = False
    while True:
        with timer.attempt():
            if not uses_small_calls:
                try:
                    return _upload_call(connection, header, chunks(_CHUNK_BYTES))
                except grpc.RpcError as error:
                    if not is_stopped_by_proxy(error):
                        raise
                    uses_small_calls = True
            return _upload_in_small_calls(connection, header, chunks(_SMALL_CALL_BYTES))


def _chunks(connection: Connection, method: str, **fields: Any) -> Generator[bytes, None, None]:
    """Yields the chunks of one try of a download."""
    checksum = _Checksum()
    call = connection.start(method, _wire.new(f"{method}Request", **fields))
    trailer = None
    try:
        for response in call:
            if response.HasField("trailer"):
                trailer = response.trailer
            else:
                yield checksum.add(response.chunk)
    finally:
        call.cancel()
    if trailer != checksum.trailer():
        raise InternalError(
            f"a download from {connection.target} does not match its trailer; fetch it again"
        )


def read_bytes(
    connection: Connection, method: str, request_from: Callable[[int], dict[str, Any]]
) -> Iterator[bytes]:
    """Yields a file in chunks. `request_from` gives the request's fields for an offset."""
    timer = connection.retry_timer()
    offset = 0
    while True:
        with timer.attempt():
            for chunk in _chunks(connection, method, **request_from(offset)):
                offset += len(chunk)
                timer.advanced()
                yield chunk
            return


class _ChunkFile(io.RawIOBase):
    """Presents chunks as a file whose reads are short only at its end, which Arrow relies on."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks = chunks
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        pieces = []
        while size != 0:
            if not self._rest:
                if (chunk := next(self._chunks, None)) is None:
                    break
                self._rest = memoryview(chunk)
            pieces.append(self._rest if size < 0 else self._rest[:size])
            self._rest = self._rest[len(pieces[-1]) :]
            size -= len(pieces[-1])
        return b"".join(pieces)


def read_batches(
    connection: Connection, job_id: str, begin: int = 0, end: int | None = None
) -> Iterator[Any]:
    """Yields a range of a job's rows.

    An empty range gives one empty batch, which has the schema.
    """
    timer = connection.retry_timer()
    row = begin
    while True:
        rows = {"begin_row": row, "end_row": end}
        stream = _chunks(connection, "ReadRows", job_id=job_id, arrow=rows)
        with timer.attempt(), closing(stream):
            file = _ChunkFile(stream)
            reader = pa.ipc.open_stream(file)
            for batch in reader:
                row += batch.num_rows
                timer.advanced()
                yield batch
            file.read()  # On to the trailer.
            if row == begin:
                yield pa.RecordBatch.from_pylist([], reader.schema)
            return
