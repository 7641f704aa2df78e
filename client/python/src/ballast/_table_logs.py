"""Refuses to upload the files of a table whose log says which of them are live.

The daemon does the same for the paths that it opens, but it never sees the log of such an upload.
A Delta table that is named by its own folder is uploaded with its log, and is not checked here.
"""

from collections.abc import Iterable
from pathlib import Path

from ballast._errors import InvalidInputError

# A pattern for the files of each log, the kind of table, and what reads it if Ballast does not.
_LOGS = [
    ("_delta_log/*", "a Delta table", ""),
    (".hoodie/*", "a Hudi table", 'spark.read.format("hudi")'),
    ("_spark_metadata/*", "the output of a Spark stream", "spark.read"),
    ("metadata/*.metadata.json*", "an Iceberg table", "Spark or the pyiceberg package"),
]


def check_no_table_log(files: Iterable[Path]) -> None:
    for folder in sorted({folder for file in files for folder in file.resolve().parents}):
        for pattern, table, reader in _LOGS:
            if any(folder.glob(pattern)):
                advice = (
                    f"read its live rows with {reader}, and pass those or save them to a new folder"
                    if reader
                    else "name that folder itself, and its live rows are read"
                )
                raise InvalidInputError(
                    f"{folder} is {table}, whose files may hold rows that are deleted, replaced "
                    f"or not committed; {advice}"
                )
