"""Keeps uploads and outputs away from the files of a table whose log says which are live.

The daemon does the same for the paths that it opens, but it never sees the log of such an upload.
A Delta table that is named by its own folder is uploaded with its log, and is not checked here.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from ballast._errors import InvalidInputError

# Iceberg's writers name such a file by its version, a UUID or both.
_ICEBERG_METADATA = r"v?[0-9a-f-]+(\.gz)?\.metadata\.json"
# The folder of each log, how the name of one of its files starts, the kind of table, and what reads
# it if Ballast does not.
_LOGS = [
    ("_delta_log", "", "a Delta table", ""),
    (".hoodie", "", "a Hudi table", 'spark.read.format("hudi")'),
    ("_spark_metadata", "", "the output of a Spark stream", "spark.read"),
    ("metadata", _ICEBERG_METADATA, "an Iceberg table", "Spark or the pyiceberg package"),
]


def _tables_above(files: Iterable[Path]) -> Iterator[tuple[Path, str, str]]:
    """Yields the folder, the kind and the reader of each table that holds one of the files."""
    for folder in sorted({folder for file in files for folder in file.parents}):
        for log, pattern, table, reader in _LOGS:
            with suppress(OSError):  # A folder that cannot be listed shows no log.
                if any(re.match(pattern, name) for name in os.listdir(folder / log)):
                    yield folder, table, reader


def check_no_table_log(files: Iterable[Path]) -> None:
    for folder, table, reader in _tables_above(file.resolve() for file in files):
        advice = (
            f"read its live rows with {reader}, and pass those or save them to a new folder"
            if reader
            else "name that folder itself, and its live rows are read"
        )
        raise InvalidInputError(
            f"{folder} is {table}, whose files may hold rows that are deleted, replaced "
            f"or not committed; {advice}"
        )


def check_outside_tables(output: Path) -> None:
    """Raises if an output lies in such a table, as it is written or with its links resolved."""
    for folder, table, _ in _tables_above([output.resolve(), Path(os.path.abspath(output))]):
        raise InvalidInputError(
            f"cannot write {output}: {folder} is {table}, and a file that its log does not list "
            "may be deleted or may damage it; put the output outside that folder"
        )
