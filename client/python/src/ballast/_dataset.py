"""Sends a job's input to a daemon."""

import io
import mmap
import os
import re
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any, Protocol

import pyarrow as pa
from typing_extensions import Self

from ballast import _wire
from ballast._connection import Connection
from ballast._errors import (
    InvalidInputError,
    NotFoundError,
    PermissionDeniedError,
    PreconditionError,
)
from ballast._listing import TableVersion
from ballast._pool import FailoverCall, Pool
from ballast._table_logs import check_no_table_log
from ballast._tables import Form
from ballast._transfer import upload_part

# A request may carry both a table and a model, and nginx admits 1 MiB by default.
_INLINE_BYTES = 384 << 10
_BATCH_BYTES = 4 << 20
# A broken upload loses one part at most.
_PART_BYTES = 32 << 20
_PARALLEL_PARTS = 4
# How often a dataset is sent to a daemon that loses its parts.
_MOST_SENDS = 3


class Source(Protocol):
    """Stands for a table or a model file, which can be sent to any daemon, and more than once."""

    def staged(self, connection: Connection) -> AbstractContextManager[dict[str, Any]]:
        """Gives the fields of an Input or a ModelSource that name this source on the daemon.

        They are valid within the `with` block.
        """


@dataclass(frozen=True)
class Uri:
    uri: str

    def staged(self, connection: Connection) -> AbstractContextManager[dict[str, Any]]:
        return nullcontext({"uri": self.uri})


def upload(connection: Connection, name: str, send: Callable[[str], Sequence[Any]]) -> str:
    """Makes a sealed dataset of the attempts that `send` uploads to it. Returns its id.

    A machine that goes down loses the parts that are not yet sealed, so `send` may be called again.
    """
    for _ in range(_MOST_SENDS):
        dataset_id: str = connection.call("CreateDataset", name=name).id
        with ExitStack() as cleanup:
            cleanup.callback(connection.discard, "DeleteDataset", dataset_id)
            parts = send(dataset_id)
            try:
                connection.call("SealDataset", id=dataset_id, parts=parts)
            except PreconditionError as error:
                cause = str(error)
            else:
                cleanup.pop_all()
                return dataset_id
    raise PreconditionError(
        f"ballastd at {connection.target} lost parts of {name} each of the {_MOST_SENDS} times "
        f"that it was sent ({cause}); check that its machine stays up"
    )


@contextmanager
def temporary_dataset(connection: Connection, dataset_id: str) -> Iterator[dict[str, Any]]:
    """Names a dataset, and then deletes it. Jobs that were submitted with it are unharmed."""
    try:
        yield {"dataset_id": dataset_id}
    finally:
        connection.discard("DeleteDataset", dataset_id)


@dataclass(frozen=True)
class Part:
    open: Callable[[], IO[bytes]]
    name: str = ""
    folder: str = ""


@dataclass(frozen=True)
class Parts:
    name: str
    parts: Sequence[Part]
    inline: bool = False
    path: Path | None = None  # Where they come from, if that is a file or a folder.
    check_unchanged: Callable[[], None] = lambda: None

    def upload(self, connection: Connection) -> str:
        def send(dataset_id: str, number: int) -> _wire.Message:
            part = self.parts[number]
            header = {"dataset_id": dataset_id, "name": part.name, "folder": part.folder}
            return upload_part(connection, part.open, part=number, **header)

        def send_all(dataset_id: str) -> list[_wire.Message]:
            with ThreadPoolExecutor(_PARALLEL_PARTS) as threads:
                attempts = list(threads.map(partial(send, dataset_id), range(len(self.parts))))
            self.check_unchanged()
            return attempts

        return upload(connection, self.name, send_all)

    def staged(self, connection: Connection) -> AbstractContextManager[dict[str, Any]]:
        if not self.inline:
            return temporary_dataset(connection, self.upload(connection))
        with self.parts[0].open() as file:
            return nullcontext({"inline_data": file.read()})


def rows_in(size: int, table: Any) -> int:
    """Returns how many rows of a table or a batch take about `size` bytes."""
    return max(int(size * table.num_rows / max(table.nbytes, 1)), 1)


def write_batches(writer: Any, table: Any) -> None:
    """Writes a table or a batch to an IPC stream, cut by bytes."""
    step = rows_in(_BATCH_BYTES, table)
    for first in range(0, table.num_rows, step):
        writer.write(table.slice(first, step))


def _encoded(table: Any) -> IO[bytes]:
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        write_batches(writer, table)
    file: IO[bytes] = pa.BufferReader(sink.getvalue())
    return file


def table_parts(table: Any) -> Parts:
    step = rows_in(_PART_BYTES, table)
    pieces = [table.slice(first, step) for first in range(0, max(table.num_rows, 1), step)]
    if table.nbytes <= _INLINE_BYTES:
        # Wide schemas and many small batches take more room than their cells.
        with _encoded(table) as file:
            return bytes_parts("the table", file.read())
    return Parts("the table", [Part(partial(_encoded, piece)) for piece in pieces])


def bytes_parts(name: str, contents: bytes) -> Parts:
    return Parts(name, [Part(partial(io.BytesIO, contents))], len(contents) <= _INLINE_BYTES)


def _open_file(path: Path) -> IO[bytes]:
    try:
        return path.open("rb")
    except OSError as error:
        kind = PermissionDeniedError if isinstance(error, PermissionError) else NotFoundError
        raise kind(f"cannot read {path}: {error.strerror}") from None


def is_stream(path: Path) -> bool:
    """Returns whether the input can be read only once, or only by this process."""
    is_ours = str(path.absolute()).startswith(("/dev/fd/", "/dev/stdin", "/proc/self/"))
    return path.exists() and not path.is_dir() and (is_ours or not path.is_file())


def _spooled(version: TableVersion) -> Callable[[], IO[bytes]]:
    """Opens a temporary copy, which has no name and lasts as long as the returned object."""
    with _open_file(version.path) as stream, tempfile.TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        version.check_unchanged()
        contents = mmap.mmap(copy.fileno(), 0, access=mmap.ACCESS_READ) if copy.tell() else b""
    return partial(pa.BufferReader, pa.py_buffer(contents))


def _sendable(name: str, escape: str = "\\x") -> str:
    """Escapes the bytes of a file's name that are not UTF-8, which a message cannot hold."""
    return re.sub("[\udc80-\udcff]", lambda byte: f"{escape}{ord(byte[0]) & 0xFF:02X}", name)


def file_parts(location: str | os.PathLike[str]) -> Parts:
    """Returns the parts to upload for a local file, or for the data files of a folder."""
    path = Path(location).absolute()
    if not path.exists():
        raise NotFoundError(f"there is no file or folder {location}")
    try:
        version = TableVersion(path)
    except OSError as error:
        raise PermissionDeniedError(f"cannot read {error.filename}: {error.strerror}") from None
    name = _sendable(path.name)
    if is_stream(path):
        return Parts(name, [Part(_spooled(version), name)], path=path)
    if not version.files:
        raise InvalidInputError(f"the folder {location} holds no data files")
    if not version.is_delta_table:
        check_no_table_log(version.files)
    parts = [
        Part(
            partial(_open_file, file),
            # The daemon takes the name of a Delta table from the paths of its log.
            _sendable(str(file) if version.is_delta_table else file.name),
            _sendable("/".join(file.relative_to(path).parts[:-1]), "%"),
        )
        for file in version.files
    ]
    return Parts(name, parts, path=path, check_unchanged=version.check_unchanged)


class Dataset:
    """Refers to data that `Client.upload` has sent to one daemon, for any number of jobs.

    Those jobs run on that daemon. If it is lost, they send the data to another.
    """

    def __init__(self, pool: Pool, parts: Parts, form: Form) -> None:
        self._parts = parts
        self._form = form
        call = FailoverCall(pool)
        self.id = call.run(parts.upload)
        self._home = call.instance.connection

    @property
    def server(self) -> str:
        return self._home.target

    def staged(self, connection: Connection) -> AbstractContextManager[dict[str, Any]]:
        if connection.target == self.server:
            try:
                return nullcontext({"dataset_id": connection.call("GetDataset", id=self.id).id})
            except NotFoundError:
                pass  # It has expired, or the daemon has restarted without it.
        return self._parts.staged(connection)

    def delete(self) -> None:
        self._home.discard("DeleteDataset", self.id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.delete()


def local_paths(*sources: Source | None) -> list[Path]:
    """Returns the local files and folders that were uploaded for these inputs."""
    uploads = (source._parts if isinstance(source, Dataset) else source for source in sources)
    return [parts.path for parts in uploads if isinstance(parts, Parts) and parts.path]
