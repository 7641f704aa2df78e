"""Reads and edits the logs of Delta tables, and unpacks the tables that delta-spark wrote."""

import base64
import json
import tarfile
from pathlib import Path

SPARK_TABLES = [
    *("deletion_vectors", "inline_vectors", "compacted", "sidecars_json", "sidecars_parquet"),
    *("mapped_by_name", "mapped_by_id", "partitions", "widened"),
]
_LETTERS = "abcdefghijklmnopqrstuvwxyz"
_TO_Z85 = str.maketrans(
    f"0123456789{_LETTERS.upper()}{_LETTERS}!#$%&()*+-;<=>?@^_`{{|}}~",
    f"0123456789{_LETTERS}{_LETTERS.upper()}.-:+=^!/*?&<>()[]{{}}@%$#",
)


def unpack_spark_tables(folder):
    """Puts each of SPARK_TABLES there, with NAME.parquet for the rows that delta-spark read."""
    with tarfile.open(Path(__file__).parents[1] / "fixtures/delta/tables.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


def z85(data):
    return base64.b85encode(data, pad=True).decode().translate(_TO_Z85)


def stored_vector(file, descriptor):
    """The bytes of a deletion vector, without the size and the checksum around them."""
    start = descriptor["offset"] + 4
    return file.read_bytes()[start : start + descriptor["sizeInBytes"]]


def commits(table):
    return sorted(table.glob(f"_delta_log/{'[0-9]' * 20}.json"))


def actions(table, kind):
    """The bodies of the actions of that kind in the table's commits, oldest first."""
    lines = (line for commit in commits(table) for line in commit.read_text().splitlines())
    return [action[kind] for action in map(json.loads, lines) if kind in action]


def commit(table, *new_actions):
    """Adds a version to the table, and gives its file."""
    file = table / f"_delta_log/{int(commits(table)[-1].stem) + 1:020}.json"
    file.write_text("".join(json.dumps(action) + "\n" for action in new_actions))
    return file
