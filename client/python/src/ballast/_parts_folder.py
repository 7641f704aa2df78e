"""Saves a download as a folder of Parquet parts, which appears whole or not at all.

The rules are the command's, of base/parts_folder.h and base/atomic_folder.h.
"""

import ctypes
import fcntl
import os
import re
import shutil
import stat
import struct
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import google_crc32c

from ballast._errors import InternalError, InvalidInputError, PreconditionError
from ballast._files import check_writable, inherit_access
from ballast._table_logs import check_outside_tables

_MARKER = "_SUCCESS"
_MARKER_TEXT = b"Ballast wrote this folder.\n"
_PART_PATH = re.compile(r"([^/=\0]*=[^/\0]*/)*part-[0-9]+\.parquet")
# A record of the download, as ReadRowsRequest.File in job.proto defines it.
_HEADER = struct.Struct("<cI")
_MAX_RECORD_BYTES = 1 << 20
# Linux's values, for renameat2.
_AT_FDCWD, _RENAME_EXCHANGE = -100, 2


def _not_parts() -> InternalError:
    return InternalError(
        "the daemon did not send a folder of parts; upgrade it, or save the result as one file"
    )


def _records(chunks: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    pending = b""
    for chunk in chunks:
        pending, start = pending + chunk, 0
        while len(pending) - start >= _HEADER.size:
            kind, size = _HEADER.unpack_from(pending, start)
            if size > _MAX_RECORD_BYTES:
                raise _not_parts()
            if (end := start + _HEADER.size + size) > len(pending):
                break
            yield kind, pending[end - size : end]
            start = end
        pending = pending[start:]
    if pending:
        raise _not_parts()


def _unpack(chunks: Iterable[bytes], folder: Path) -> None:
    with ExitStack() as open_part:
        part = None
        for kind, contents in _records(chunks):
            if kind == b"P" and _PART_PATH.fullmatch(name := os.fsdecode(contents)):
                open_part.close()
                for parent in reversed(Path(name).parents[:-1]):
                    (folder / parent).mkdir(exist_ok=True)
                part = open_part.enter_context((folder / name).open("xb"))
            elif kind == b"D" and part is not None:
                part.write(contents)
            else:
                raise _not_parts()
    if part is None:
        raise _not_parts()
    (folder / _MARKER).write_bytes(_MARKER_TEXT)


def _entries(folder: Path) -> Iterator[Path]:
    """Yields all that lies below a folder, and follows no link."""
    for path in folder.iterdir():
        yield path
        if path.is_dir() and not path.is_symlink():
            yield from _entries(path)


def _holds_output(path: Path) -> bool:
    """Returns whether an earlier output is there. Raises if anything else is."""
    if not os.path.lexists(path):
        return False
    if not path.is_dir():
        raise PreconditionError(
            f"cannot write {path}: a file has that name; remove it, or give the output a new name"
        )
    if os.path.ismount(path) or path.samefile("."):
        what = "a mount point" if os.path.ismount(path) else "the current folder"
        raise InvalidInputError(f"cannot write {path}: it is {what}; name a new folder within it")
    is_output = False
    if (path / _MARKER).is_file():
        with (path / _MARKER).open("rb") as marker:
            is_output = marker.read(len(_MARKER_TEXT)) == _MARKER_TEXT
    for entry in _entries(path):
        name, mode = entry.relative_to(path).as_posix(), entry.lstat().st_mode
        is_part = stat.S_ISREG(mode) and (name == _MARKER or _PART_PATH.fullmatch(name))
        if not is_output or not (is_part or stat.S_ISDIR(mode)):
            raise PreconditionError(
                f"cannot write {path}: it holds {name!r}, and only a folder that Ballast wrote is "
                "replaced; remove it first, or give the output a new name"
            )
    check_writable(path)
    return is_output


def _hidden_prefix(path: Path) -> str:
    return f".ballast-{google_crc32c.value(os.fsencode(path.name)):08x}-"


def _hidden_beside(path: Path) -> Path:
    return path.with_name(_hidden_prefix(path) + uuid.uuid4().hex)


def _open(path: Path, cleanup: ExitStack) -> int:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    cleanup.callback(os.close, descriptor)
    return descriptor


def _remove_abandoned(path: Path) -> None:
    """Removes the hidden folders that this user's killed processes left for the path."""
    for folder in path.parent.glob(f"{_hidden_prefix(path)}*"):
        with suppress(OSError), ExitStack() as cleanup:
            descriptor = _open(folder, cleanup)
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(descriptor).st_uid == os.geteuid():
                # A lock may hold on one machine only. A writer on another then cannot publish.
                shutil.rmtree(folder.rename(_hidden_beside(path)))


def _sync(path: Path) -> None:
    with ExitStack() as cleanup:
        if path.is_dir():
            cleanup.enter_context(suppress(OSError))  # Some file systems cannot sync a folder.
        os.fsync(_open(path, cleanup))


def _exchange(hidden: Path, path: Path) -> None:
    """Puts the hidden folder at the path, and the folder that was there in its place."""
    swap = getattr(ctypes.CDLL(None), "renameat2", None)
    names = (_AT_FDCWD, bytes(hidden), _AT_FDCWD, bytes(path))
    if swap is not None and swap(*names, _RENAME_EXCHANGE) == 0:
        return
    # Where the system cannot swap, as on NFS, the path is absent for a moment.
    old = path.rename(_hidden_beside(path))
    try:
        hidden.rename(path)
    except BaseException:
        old.rename(path)
        raise
    old.rename(hidden)


def write_parts(location: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    """Writes the folder atomically. If that fails, whatever is at its path is left as it was."""
    check_outside_tables(Path(location))
    path = Path(location).resolve()
    _holds_output(path)
    _remove_abandoned(path)
    hidden = _hidden_beside(path)
    hidden.mkdir()
    with ExitStack() as cleanup:
        cleanup.callback(shutil.rmtree, hidden, ignore_errors=True)
        descriptor = _open(hidden, cleanup)
        usual_mode = stat.S_IMODE(os.fstat(descriptor).st_mode)
        with suppress(OSError):  # Some file systems have neither locks nor modes.
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with suppress(OSError):
            os.fchmod(descriptor, usual_mode & ~0o077)  # It is private until it is complete.
        _unpack(chunks, hidden)
        for entry in [*_entries(hidden), hidden]:
            _sync(entry)
        replaces = _holds_output(path)
        with suppress(OSError):
            os.fchmod(descriptor, usual_mode)
        inherit_access(descriptor, path)
        if replaces:
            _exchange(hidden, path)
        else:
            hidden.rename(path)  # This replaces an empty folder, and fails for any other.
        _sync(path.parent)
