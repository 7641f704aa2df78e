"""Refuses to upload the files of a table whose log says which of them are live.

The daemon does the same for the paths that it opens, but it never sees the log of an upload.
"""

from collections.abc import Iterable
from pathlib import Path

from ballast._errors import InvalidInputError

# A pattern for the files of each log, the kind of table, and what reads it.
_LOGS = [
    ("_delta_log/*", "a Delta table", 'spark.read.format("delta") or the deltalake package'),
    (".hoodie/*", "a Hudi table", 'spark.read.format("hudi")'),
    ("_spark_metadata/*", "the output of a Spark stream", "spark.read"),
    ("metadata/*.metadata.json*", "an Iceberg table", "Spark or the pyiceberg package"),
]


def check_no_table_log(files: Iterable[Path]) -> None:
    for folder in sorted({folder for file in files for folder in file.resolve().parents}):
        for pattern, table, reader in _LOGS:
            if any(folder.glob(pattern)):
                raise InvalidInputError(
                    f"{folder} is {table}, whose files may hold rows that are deleted, replaced "
                    f"or not committed; read its live rows with {reader}, and pass those or save "
                    "them to a new folder"
                )
