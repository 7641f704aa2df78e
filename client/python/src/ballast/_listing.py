"""Lists the local files that make up a table, and tells whether they have changed.

The rule for folders is the daemon's, of base/data_files.h. Tests hold the two to the same rows.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ballast._errors import InvalidInputError, PreconditionError

_DELTA_LOG = "_delta_log"


def is_hidden(name: str) -> bool:
    """Returns whether a file or folder is left out of a table.

    A partition's key may start with an underscore.
    """
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _below(folder: Path) -> Iterator[Path]:
    for path in folder.iterdir():
        if is_hidden(path.name):
            continue
        if path.is_dir() and not path.is_symlink():
            yield from _below(path)
        else:
            yield path


def is_delta_table(path: Path) -> bool:
    return (path / _DELTA_LOG).is_dir()


def _delta_log(table: Path) -> list[Path]:
    """Returns the commits and checkpoints of a Delta table, and then its sidecars."""

    def files_in(folder: Path) -> list[Path]:
        files = (file for file in folder.iterdir() if not file.name.startswith("."))
        return sorted(file for file in files if file.suffix in (".json", ".parquet"))

    if not (log := files_in(table / _DELTA_LOG)):
        raise InvalidInputError(
            f"{table} is a Delta table whose log has no commits; restore its {_DELTA_LOG}"
        )
    sidecars = table / _DELTA_LOG / "_sidecars"
    return log + files_in(sidecars) if sidecars.is_dir() else log


def data_files(path: Path) -> list[Path]:
    """Returns the path itself, or a folder's files sorted by the bytes of their paths.

    The log of a Delta table is listed first, so that the files which it names are there when the
    rest is listed.
    """
    if not path.is_dir():
        return [path]
    log = _delta_log(path) if is_delta_table(path) else []
    return log + sorted(_below(path), key=os.fsencode)


def _file_version(path: Path) -> tuple[int, ...]:
    """Returns facts that change when a file is written to or replaced. A pipe's never change."""
    with suppress(OSError):
        if stat.S_ISREG((status := path.stat()).st_mode):
            return status.st_ino, status.st_size, status.st_mtime_ns
    return ()


class TableVersion:
    """Records the state of a file, or of the files of a folder, at one moment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_delta_table = is_delta_table(path)
        self.files = {file: _file_version(file) for file in data_files(path)}

    def check_unchanged(self) -> None:
        if self.is_delta_table:
            return  # Its files never change, and new ones belong to a later version.
        changed = [file for file, version in self.files.items() if _file_version(file) != version]
        if changed or data_files(self.path) != list(self.files):
            raise PreconditionError(
                f"{changed[0] if changed else self.path} changed while it was being uploaded, or "
                "before it had to be sent again; try again once nothing writes to it"
            )
