"""Small Spark DataFrames whose rows lie in a known order."""

import pandas as pd
from ballast.spark._snapshot import Snapshot
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as sql


def stored(frame):
    return Snapshot(frame, enabled=True).frame


def frame_of(spark, table, partitions=2):
    """A pandas table, cut into consecutive ranges."""
    rows = spark.createDataFrame(table.assign(_row=range(len(table))))
    return stored(
        rows.repartitionByRange(partitions, "_row").sortWithinPartitions("_row").drop("_row")
    )


def vectors_of(spark, x, y, partitions=2):
    """Columns features and label. Every other vector is sparse."""

    def vector(index, row):
        entries = {at: value for at, value in enumerate(row) if value}
        return Vectors.sparse(len(row), entries) if index % 2 else Vectors.dense(row)

    rows = [
        (vector(index, row), float(label))
        for index, (row, label) in enumerate(zip(x, y, strict=True))
    ]
    return stored(spark.createDataFrame(rows, ["features", "label"]).coalesce(partitions))


def counts(frame, label="label"):
    return dict(frame.groupBy(label).agg(sql.count("*")).collect())


def assert_same_rows(frame, expected):
    pd.testing.assert_frame_equal(frame.toPandas(), expected, check_dtype=False, check_exact=True)
