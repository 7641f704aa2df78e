"""Thinning DataFrames."""

import ballast
import pytest
from ballast.spark import SVC, Oversampled, Undersampled, Undersampler
from faults import metric
from frames import counts, frame_of, vectors_of
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.tuning import CrossValidator
from pyspark.sql import functions as sql
from tables import blobs, customers


@pytest.fixture(scope="module")
def churn(spark):
    return frame_of(spark, customers())


@pytest.mark.parametrize("options", [{"ratio": 0.7}, {"counts": {"stay": 11}}], ids=str)
def test_random_gives_a_jobs_sizes_and_sends_no_row(churn, client, server, options):
    expected = client.undersample(customers(), label="churn", **options).result()
    before = metric(server, "ballast_rows_read_total")
    kept = Undersampler(server=server.address, labelCol="CHURN", **options).transform(churn)
    rows = kept.collect()
    assert metric(server, "ballast_rows_read_total") == before
    assert kept.schema == churn.schema
    assert counts(kept, "churn") == expected.churn.value_counts().to_dict()
    assert len(set(rows) & set(churn.collect())) == len(rows)


def test_equal_rows_are_kept_one_by_one_in_any_partitions(spark, server):
    """The larger class has only four distinct rows. Two of them differ only in where a null is."""
    rows = spark.range(0, 120_000, 1, 2).selectExpr(
        "if(id % 4 = 0, 1, null) as a",
        "if(id % 4 = 1, 1, null) as b",
        "map('odd', id % 4 = 3) as `c.d`",
        "if(id < 2000, id, 0) as n",
        "id < 2000 as label",
    )
    sampler = Undersampler(server=server.address, seed=-5)
    kept = sampler.transform(rows).collect()
    assert sampler.transform(rows.repartition(3)).collect() == kept
    assert sorted(row.n for row in kept if row.label) == list(range(2000))
    kinds = [str(row) for row in kept if not row.label]
    assert len(kinds) == 2000
    # Each is expected 500 times, with a standard deviation below 20.
    assert [400 < kinds.count(kind) < 600 for kind in set(kinds)] == [True] * 4


@pytest.mark.parametrize(
    "cell",
    ["array(timestamp_micros(id))", "parse_json(cast(id as string))"],
    ids=["microseconds", "variant"],
)
def test_rows_that_differ_only_inside_a_cell_are_kept_in_any_order(spark, server, cell):
    if "parse_json" in cell and spark.version.startswith("3."):
        pytest.skip("needs Spark 4")

    def kept(numbers):
        rows = numbers.selectExpr(f"{cell} as cell", "id < 10 as label")
        thinned = Undersampler(server=server.address).transform(rows)
        return thinned.selectExpr("cast(cell as string)").collect()

    ascending = kept(spark.range(100))
    assert len(set(ascending)) == 20
    assert kept(spark.range(99, -1, -1)) == ascending


def test_the_seed_chooses_the_rows(churn, server):
    sampler = Undersampler(server=server.address, labelCol="churn")
    first, second = (set(sampler.setSeed(seed).transform(churn).collect()) for seed in (1, 2))
    assert 30 <= len(first & second) < 45


@pytest.mark.parametrize("options", [{"method": "nearmiss", "ratio": 0.5}, {"method": "enn"}])
def test_the_other_methods_keep_a_jobs_rows(spark, client, server, options):
    table = blobs()
    expected = client.undersample(table, **options).result()
    kept = Undersampler(server=server.address, **options).transform(frame_of(spark, table))
    assert sorted(map(tuple, kept.collect())) == sorted(expected.itertuples(index=False))
    assert len(expected) < len(table)


@pytest.mark.mllib
def test_only_the_training_rows_are_thinned(spark, server):
    table = blobs()
    rows = vectors_of(spark, table.drop(columns="label").to_numpy(), table.label)
    rows = rows.withColumnRenamed("label", "fraud")
    thinned = Undersampled(estimator=LogisticRegression(labelCol="fraud", maxIter=1))
    both = Oversampled(estimator=thinned.setServer(server.address), server=server.address)
    model = both.setRatio(0.25).fit(rows)
    assert counts(model.summary.predictions, "fraud") == {0: 50, 1: 50}
    assert model.transform(rows).count() == 230


def test_faults_are_errors_on_the_driver(churn, server):
    def thin(frame=churn, **params):
        return Undersampler(server=server.address, labelCol="churn", **params).transform(frame)

    for params, reason in [
        ({"counts": {"go": 1}}, "no class is called exactly 'go'"),
        ({"k": 5}, "k is only for the nearmiss and enn methods"),
        ({"method": "tomek", "ratio": 0.5}, "ratio is only for"),
    ]:
        with pytest.raises(ballast.InvalidInputError, match=reason):
            thin(**params)
    with pytest.raises(TypeError, match="no param 'ration'; did you mean ratio"):
        thin(ration=1)
    respelt = churn.replace("stay", "Leave ")
    with pytest.raises(ballast.InvalidInputError, match=r"different spellings.*exactText"):
        thin(respelt)
    with pytest.warns(ballast.BallastWarning, match="has only 30 rows") as issued:
        thin(counts={"leave": 40})
    assert issued.pop(ballast.BallastWarning).filename == __file__
    with pytest.raises(ballast.InvalidInputError, match="null or NaN in 230 rows"):
        thin(churn.withColumn("churn", sql.lit(None).cast("string")))
    for inner, reason in [
        (CrossValidator(), "undersampled rows"),
        (SVC(probability=True), "fit its"),
    ]:
        with pytest.raises(ballast.InvalidInputError, match=reason):
            Undersampled(estimator=inner).fit(churn)
