"""Lists the local files that make up a table, and tells whether they have changed.

The rule for folders is the daemon's, of base/data_files.h. Tests hold the two to the same rows.
"""

import os
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from ballast._errors import PreconditionError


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


def data_files(path: Path) -> list[Path]:
    """Returns the path itself, or a folder's files sorted by the bytes of their paths."""
    return sorted(_below(path), key=os.fsencode) if path.is_dir() else [path]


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
        self.files = {file: _file_version(file) for file in data_files(path)}

    def check_unchanged(self) -> None:
        changed = [file for file, version in self.files.items() if _file_version(file) != version]
        if changed or data_files(self.path) != list(self.files):
            raise PreconditionError(
                f"{changed[0] if changed else self.path} changed while it was being uploaded, or "
                "before it had to be sent again; try again once nothing writes to it"
            )
