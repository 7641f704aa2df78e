"""One short pass through each stage. test_spark_sessions.py repeats it on each kind of session."""

import pytest
from ballast.spark import SVC, Oversampled, Oversampler, SVCModel, Undersampler
from frames import assert_same_rows, frame_of, vectors_of
from tables import blobs, customers


def test_a_table_is_balanced(spark, client, server):
    expected = client.oversample(customers(), label="churn").result()
    oversampler = Oversampler(server=server.address, labelCol="churn", numShares=2)
    assert_same_rows(oversampler.transform(frame_of(spark, customers())), expected)


def test_a_table_is_thinned(spark, server):
    sampler = Undersampler(server=server.address, labelCol="churn", ratio=0.5)
    kept = sampler.transform(frame_of(spark, customers())).collect()
    assert sorted(row.churn for row in kept) == ["leave"] * 30 + ["stay"] * 60


def test_an_estimator_and_its_model_are_saved_and_loaded(spark, server, tmp_path):
    table = blobs(60, 15, distance=4)
    rows = vectors_of(spark, table.drop(columns="label").to_numpy(), table.label)
    path = str(tmp_path / "stage")
    estimator = Oversampled(estimator=SVC(server=server.address, c=3), server=server.address)
    estimator.setRatio(0.5).save(path)
    loaded = Oversampled.load(path)
    assert (loaded.uid, loaded.getRatio(), loaded.getEstimator().getC()) == (estimator.uid, 0.5, 3)

    model = loaded.fit(rows)
    with pytest.raises(Exception, match="already exists"):
        model.save(path)
    model.write().overwrite().save(path)
    scored = SVCModel.load(path).transform(rows).collect()
    assert [row.prediction for row in scored] == table.label.tolist()
    assert [row.rawPrediction.toArray().argmax() for row in scored] == table.label.tolist()
