"""Folders that a real Spark wrote."""

import importlib.util
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import TIMEOUT, environment

NOTES = ['say "hi", twice', "plain", None, "back\\slash"]
LATE = range(15, 60)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    if importlib.util.find_spec("pyspark") is None:
        pytest.skip("needs pyspark")
    root = tmp_path_factory.mktemp("spark")
    variables = environment(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    command = [sys.executable, Path(__file__).with_name("write_spark_folders.py"), root]
    subprocess.run(command, env=variables, cwd=root, timeout=TIMEOUT, check=True)
    assert list(root.glob("parts/_SUCCESS"))
    assert list(root.glob("parts/.*.crc"))
    return root


def balanced(ballast, folder, *flags):
    ballast.run("oversample", folder, "-o", "out.parquet", *flags)
    return pq.read_table(ballast.folder / "out.parquet")


def dense(vector, size=3):
    if vector["type"] == 1:
        return vector["values"]
    stored = dict(zip(vector["indices"], vector["values"], strict=True))
    return [stored.get(index, 0) for index in range(size)]


def features(i):
    return [0, i + 1, 0] if i % 2 else [i + 1, 0.5, 2]


def test_parts_with_vectors_lists_and_decimals(ballast, folders):
    assert pq.read_metadata(min(folders.glob("parts/*.parquet"))).num_rows == 0
    original = pq.read_table(folders / "parts")
    rows = balanced(ballast, folders / "parts", "--values", "any")
    assert rows.slice(0, 45).to_pylist() == original.to_pylist()
    assert rows.schema.field("price").type == pa.decimal128(9, 2)
    key = b"org.apache.spark.sql.parquet.row.metadata"
    assert b"VectorUDT" in pq.read_metadata(ballast.folder / "out.parquet").metadata[key]
    new = rows.slice(45).to_pylist()
    assert [row["label"] for row in new] == [1] * 27
    for row in new:  # One step moves all that is numeric.
        assert float(row["price"]) == pytest.approx(row["list"][0] / 2, abs=0.011)
        assert sum(dense(row["features"])[:2]) == pytest.approx(row["list"][0] * 2 + 1.25, abs=0.26)


def test_partitions_of_which_one_is_the_label(ballast, folders):
    rows = balanced(ballast, folders / "partitioned").to_pylist()
    originals = sorted(rows[:60], key=lambda row: row["n"])
    assert [(row["shop"], row["label"], row["price"]) for row in originals] == [
        (["a/b", "c d", None][i % 3], int(i % 5 == 0), Decimal(i) / 4) for i in range(60)
    ]
    assert [dense(row["features"]) for row in originals] == [features(i) for i in range(60)]
    assert [row["label"] for row in rows[60:]] == [1] * 36


@pytest.mark.parametrize("name", ["csv", "headless", "csv-partitioned"])
def test_delimited_text(remote, folders, name):
    rows = [tuple(row.values()) for row in balanced(remote, folders / name).to_pylist()]
    assert sorted(rows[:45]) == [(i, i / 4, NOTES[i % 4], int(i % 5 == 0)) for i in LATE]
    assert len(rows) == 72


def test_libsvm(remote, folders):
    rows = balanced(remote, folders / "libsvm").to_pylist()
    assert [dense(row["features"], 4)[1:] for row in rows[:45]] == [features(i) for i in LATE]
    assert sum(row["label"] for row in rows) == 36
