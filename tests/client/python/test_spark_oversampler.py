"""Balancing DataFrames. The right answer is the daemon's for the whole table."""

import datetime
import decimal

import ballast
import numpy as np
import pytest
from ballast.spark import Oversampler
from faults import metric
from frames import assert_same_rows, counts, frame_of, vectors_of
from harness import free_addresses
from pyspark.ml import Pipeline
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.sql import functions as sql
from tables import blobs, customers


@pytest.fixture(scope="module")
def churn(spark):
    return frame_of(spark, customers())


@pytest.mark.parametrize(
    ("options", "sent", "returned"),
    [
        ({"k": 3, "scaling": "standard"}, 30, 170),
        ({"method": "borderline2", "ratio": 0.5}, 230, 70),
        ({"counts": {"leave": 80}, "clean": "enn"}, 230, None),
    ],
    ids=str,
)
def test_the_rows_are_the_whole_tables_and_few_travel(
    churn, client, server, options, sent, returned
):
    expected = client.oversample(customers(), label="churn", seed=4, **options).result()
    before = metric(server, "ballast_rows_read_total")
    oversampler = Oversampler(server=server.address, labelCol="CHURN", seed=4, **options)
    balanced = oversampler.setNumPartitions(2).transform(churn)
    assert metric(server, "ballast_rows_read_total") - before == sent
    assert balanced.schema == churn.schema
    assert_same_rows(balanced, expected)
    (job,) = client.jobs(limit=1)
    assert job.oversample.rows_out == (returned or len(expected))


@pytest.mark.parametrize(
    ("options", "params"),
    [
        ({"method": "smogn", "label": "claim"}, {"method": "smogn", "labelCol": "claim"}),
        (
            {"method": "smogn", "label": "claim", "keep_common": 0.5, "relevance": {0: 0, 20: 1}},
            {"method": "smogn", "labelCol": "claim", "keepCommon": 0.5, "relevance": {0: 0, 20: 1}},
        ),
        ({"labels": ["rare", "usual"]}, {"labelCols": ["RARE", "usual"]}),
    ],
    ids=["smogn", "smogn that removes rows", "labels"],
)
def test_rare_values_and_several_labels(spark, client, server, options, params):
    table = blobs().rename(columns={"label": "rare"})
    table = table.assign(usual=(table.x1 > -1).astype(int), claim=np.exp(1.5 * table.x0))
    expected = client.oversample(table, **options).result()
    assert len(expected) != len(table)
    found = Oversampler(server=server.address, **params).transform(frame_of(spark, table))
    assert_same_rows(found, expected)


def test_categories_alone_are_measured_against_every_class(churn, client, server):
    columns = ["customer_id", "plan", "months", "churn"]
    expected = client.oversample(customers()[columns], categorical="months").result()
    oversampler = Oversampler(server=server.address, labelCol="churn", categoricalCols=["months"])
    assert_same_rows(oversampler.transform(churn.select(columns)), expected)


def test_lineage_and_empty_partitions(spark, client, server):
    # The first and the last partition have no rows, and the second none of the minority.
    rows = spark.range(0, 100, 1, 4).where("id >= 25 and id < 75")
    rows = rows.select("id", sql.sin("id").alias("x"), (sql.col("id") >= 67).alias("label"))
    oversampler = Oversampler(server=server.address, lineage=True, rowNumberCol="id")
    balanced = oversampler.transform(rows).toPandas()
    expected = client.oversample(rows.toPandas(), lineage=True).result()
    assert balanced.x.equals(expected.x)
    assert balanced.ballast_synthetic.equals(expected.ballast_synthetic)
    assert balanced.ballast_neighbor[50:].tolist() == (expected.ballast_neighbor[50:] + 25).tolist()
    assert balanced.id[50:].isna().all()


@pytest.mark.mllib
def test_vectors_and_every_other_type_keep_their_schema(spark, server):
    others = {
        "a.b`c": sql.lit(7).cast("byte"),
        "price": sql.lit(decimal.Decimal("1.25")),
        "when": sql.lit(datetime.datetime(2020, 1, 2, 3, 4, 5, 6)),
        "day": sql.lit(datetime.date(2020, 1, 2)),
        "tags": sql.create_map(sql.lit("k"), sql.array(sql.lit("v"))),
        "nested": sql.struct(sql.lit(b"\xff").alias("bytes")),
        "nothing": sql.lit(None).cast("string"),
    }
    table = blobs(40, 10)
    x = table.drop(columns="label").clip(0).to_numpy()
    rows = vectors_of(spark, x, table.label).withColumns(others)
    rows = VectorAssembler(inputCols=["features"], outputCol="assembled").transform(rows)
    balanced = Oversampler(server=server.address, featuresCol="features").transform(rows)
    assert balanced.schema == rows.schema
    collected = balanced.collect()
    assert [row.label for row in collected[50:]] == [1] * 30
    assert {str([row[name] for name in others]) for row in collected[50:]} == {
        str([collected[0][name] for name in others])
    }
    new = np.array([row.features.toArray() for row in collected[50:]])
    assert ((new >= x[table.label == 1].min(0)) & (new <= x[table.label == 1].max(0))).all()
    assert {type(row.features).__name__ for row in collected[50:]} == {
        "DenseVector",
        "SparseVector",
    }
    assert any(row.features != row.assembled for row in collected[50:])


def test_a_private_daemon_and_a_target_that_is_met(churn):
    assert counts(Oversampler(labelCol="churn", ratio=0.1).transform(churn), "churn") == {
        "stay": 200,
        "leave": 30,
    }


def test_it_is_no_pipeline_stage(churn):
    with pytest.raises(TypeError, match="pipeline stage"):
        Pipeline(stages=[Oversampler()]).fit(churn)


def test_each_fault_is_one_python_error_on_the_driver(spark, churn, server):
    def refuses(frame, message, error=ballast.InvalidInputError, **params):
        with pytest.raises(error, match=message) as caught:
            Oversampler(**{"server": server.address, "labelCol": "churn"} | params).transform(frame)
        assert len(str(caught.value)) < 500

    (absent,) = free_addresses(1)
    refuses(churn, f"cannot reach ballastd at {absent}", ballast.UnavailableError, server=absent)
    unlabelled = churn.withColumn("churn", sql.when(sql.col("months") != 5, sql.col("churn")))
    refuses(unlabelled, f"null or NaN in {(customers().months == 5).sum()} rows")
    ragged = [(Vectors.dense(1, 2), "a"), (Vectors.dense(2, 1), "b"), (Vectors.sparse(3, {}), "b")]
    refuses(spark.createDataFrame(ragged, ["features", "churn"]), "differ in size, from 2 to 3")
    refuses(churn.limit(0), "no rows")
    refuses(churn.withColumn("spend", sql.lit(float("inf"))), "column 'spend'.*infinite")
    refuses(churn, "no column; the columns are customer_id, spend", labelCol="label")
    refuses(churn, "must hold vectors", featuresCol="spend")
    refuses(churn, "one of smote, random", method="smite")
    refuses(churn.select("churn"), "with numericCols or categoricalCols")
    refuses(churn, "needs rowNumberCol", lineage=True)
    refuses(churn, "number of shares must be from 1 to 256, not 0", numShares=0)
    refuses(churn, "give ratio or counts, not both", ratio=1, counts={"leave": 50})
    refuses(churn, "no param 'neighbours'", TypeError, neighbours=3)
