"""Writes the caller's own files, by the rules that the command line follows."""

import os
import stat
import uuid
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote_to_bytes

from ballast._errors import InvalidInputError, PermissionDeniedError
from ballast._listing import data_files, is_hidden
from ballast._table_logs import check_outside_tables

_ACL = "system.posix_acl_access"


def local_path(uri: str) -> Path | None:
    """Returns the local file that an absolute path or a file:// URI names."""
    if uri.lower().startswith("file:"):
        escaped = uri[len("file:") :].removeprefix("//localhost").removeprefix("//")
        uri = os.fsdecode(unquote_to_bytes(escaped))
    return Path(uri) if uri.startswith("/") else None


def check_not_overwritten(inputs: Iterable[Path], output: Path) -> None:
    """Raises if writing `output` would replace an input, or add a file to one that is a folder."""
    for source in inputs:
        files: list[Path] = []
        with suppress(OSError, InvalidInputError):  # An input need no longer be there.
            files = data_files(source)
        folder = output.resolve() if output.is_dir() else None
        for file in files:
            with suppress(OSError):
                is_within = folder is not None and file.resolve(strict=True).is_relative_to(folder)
                if is_within or (output.is_file() and output.samefile(file)):
                    raise InvalidInputError(
                        f"the output would replace the input {file}; give it a new name"
                    )
        with suppress(OSError):
            below = Path(os.path.relpath(output.resolve(), source.resolve()))
            # ".." is a hidden name too.
            if source.is_dir() and not any(map(is_hidden, below.parts)):
                raise InvalidInputError(
                    f"the output would become a part of the input {source}; put it outside that "
                    "folder"
                )


def _acl_of(path: Path) -> bytes:
    """Returns the file's access control list, which is empty if it or its system has none."""
    with suppress(AttributeError, OSError):
        return os.getxattr(path, _ACL)
    return b""


def check_writable(path: Path) -> None:
    """Raises if the file or folder, which must exist, is read-only."""
    # A rename needs only the right to write the folder, and root may write anything.
    if not path.stat().st_mode & 0o222 or not os.access(path, os.W_OK):
        raise PermissionDeniedError(
            f"cannot write {path}: it is read-only; make it writable, or give the output a new name"
        )


def inherit_access(descriptor: int, path: Path) -> None:
    """Gives a new file or folder the access rights of the one that it will replace, if any."""
    if not path.exists():
        return
    old = path.stat()
    check_writable(path)
    # Only a member can keep a group, and only root can keep another user's ownership.
    with suppress(OSError):
        os.fchown(descriptor, -1, old.st_gid)
        os.fchown(descriptor, old.st_uid, -1)
    acl = _acl_of(path)
    group_matters = acl or old.st_mode & stat.S_IRWXG != (old.st_mode & stat.S_IRWXO) << 3
    if group_matters and os.fstat(descriptor).st_gid != old.st_gid:
        raise PermissionDeniedError(
            f"cannot write {path}: a new file could not keep its group {old.st_gid}; remove it "
            "first, or give the output a new name"
        )
    if acl:
        os.setxattr(descriptor, _ACL, acl)
    else:
        with suppress(AttributeError, OSError):
            os.removexattr(descriptor, _ACL)  # The folder may have handed one down.
    with suppress(OSError):  # Some file systems have no modes.
        os.fchmod(descriptor, old.st_mode & (0o2777 if path.is_dir() else 0o777))


def write_whole(location: str | os.PathLike[str], chunks: Iterable[bytes]) -> None:
    """Writes a file atomically. If that fails, any existing file is left as it was.

    A replaced file keeps its access rights. A pipe or a device is written directly.
    """
    path = Path(location)
    if path.exists() and not path.is_file():
        with path.open("wb") as stream:
            stream.writelines(chunks)
        return
    check_outside_tables(path)
    path = path.resolve()
    unfinished = path.with_name(f".ballast-{uuid.uuid4().hex}")
    mode = 0o600 if path.exists() else 0o666
    try:
        with open(unfinished, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            inherit_access(file.fileno(), path)
            file.writelines(chunks)
            file.flush()
            inherit_access(file.fileno(), path)  # The old file may have changed meanwhile.
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)
