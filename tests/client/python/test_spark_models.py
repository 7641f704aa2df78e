"""Oversampled, SVC and SVR, in pipelines and validators, and saved."""

import gc

import ballast
import numpy as np
import pytest
from agreement import assert_same_decisions
from ballast.spark import SVC, SVR, Oversampled, SVCModel
from faults import kill, metric
from frames import frame_of, vectors_of
from pyspark.ml import Pipeline, PipelineModel
from pyspark.ml.classification import LogisticRegression
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.ml.linalg import Vectors
from pyspark.ml.tuning import CrossValidator, CrossValidatorModel, ParamGridBuilder
from pyspark.sql import functions as sql
from sklearn import svm
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import scale
from tables import blobs

TABLE = blobs(120, 20, distance=1)
X, Y = TABLE.drop(columns="label").clip(-1).to_numpy() + 1, TABLE.label.to_numpy()


@pytest.fixture(scope="module")
def rows(spark):
    return vectors_of(spark, X, Y)


def matrix(collected, name):
    return np.array([row[name].toArray() for row in collected])


def test_a_classifier_scores_with_no_daemon_and_on_one(rows, start_daemon, server):
    daemon = start_daemon()
    weighted = rows.withColumn("w", 1 + sql.col("label"))
    model = SVC(server=daemon.address, c=2, gamma=0.3, tol=1e-6, weightCol="w").fit(weighted)
    kill(daemon)
    expected = svm.SVC(C=2, gamma=0.3, tol=1e-6).fit(scale(X), Y, 1 + Y)
    margins = np.outer(expected.decision_function(scale(X)), [-1, 1])
    before = metric(server, "ballast_jobs_total", kind="predict")
    for changes in ({}, {model.scoreOn: "daemon", model.server: server.address}):
        scored = model.transform(rows, changes)
        assert scored.columns == ["features", "label", "rawPrediction", "prediction"]
        collected = scored.collect()
        ours = [row.prediction for row in collected], matrix(collected, "rawPrediction")
        assert_same_decisions(ours, (expected.predict(scale(X)), margins), 1e-3)
    assert metric(server, "ballast_jobs_total", kind="predict") - before == 2
    assert model.predict(Vectors.dense(X[0])) == collected[0].prediction
    assert (model.numFeatures, model.numClasses) == (4, 2)


def test_scores_are_indexed_by_label(spark, server):
    labels = np.where(Y == 1, 0, np.where(X[:, 0] > 1, 3, 1))
    rows = vectors_of(spark, X, labels)
    model = SVC(server=server.address, nu=0.2, probability=True).fit(rows)
    collected = model.transform(rows).collect()
    probabilities = matrix(collected, "probability")
    assert model.classes == [0, 1, 2, 3]
    assert [row.prediction for row in collected] == matrix(collected, "rawPrediction").argmax(
        axis=1
    ).tolist()
    assert (probabilities.argmax(axis=1) == labels).mean() > 0.9
    assert (matrix(collected, "rawPrediction").sum(axis=1) == 3).all()


@pytest.mark.filterwarnings("error::ballast.BallastWarning")
@pytest.mark.parametrize("negative", [0, -1])
@pytest.mark.mllib
def test_the_binary_evaluator_reads_the_margins(spark, server, negative):
    rows = vectors_of(spark, X, np.where(Y == 1, 1, negative))
    scored = SVC(server=server.address, tol=1e-6).fit(rows).transform(rows)
    margins = svm.SVC(gamma="auto", tol=1e-6).fit(scale(X), Y).decision_function(scale(X))
    area = BinaryClassificationEvaluator(numBins=0).evaluate(scored)
    # Rows on the margin tie but for rounding, so only our own margins give the area exactly.
    ours = matrix(scored.collect(), "rawPrediction")[:, 1]
    np.testing.assert_allclose(ours, margins, atol=1e-3)
    assert area == pytest.approx(roc_auc_score(Y, ours))


@pytest.mark.mllib
def test_two_labels_with_a_gap_are_three_classes_as_in_mllib_and_warned_of(spark, server):
    rows = vectors_of(spark, X, 2 * Y)
    with pytest.warns(ballast.BallastWarning, match="labels are 0 and 2.*Evaluator") as caught:
        model = SVC(server=server.address).fit(rows)
    assert __file__ in [warning.filename for warning in caught]
    assert model.numClasses == LogisticRegression(maxIter=1).fit(rows).numClasses == 3
    collected = model.transform(rows).collect()
    best = matrix(collected, "rawPrediction").argmax(axis=1)
    assert [row.prediction for row in collected] == best.tolist()
    assert set(best) == {0, 2}


def test_margins_of_a_polynomial_kernel_ignore_how_rows_are_stored(rows, server):
    # Half of the vectors are sparse, and no label is 0.
    shifted = rows.withColumn("label", sql.col("label") + 1)
    with pytest.warns(ballast.BallastWarning, match="labels are 1 and 2"):
        model = SVC(server=server.address, kernel="polynomial", degree=2, tol=1e-6).fit(shifted)
    expected = svm.SVC(kernel="poly", degree=2, gamma="auto", tol=1e-6).fit(scale(X), Y)
    margins = np.outer(expected.decision_function(scale(X)), [0, -1, 1])
    margins[:, 0] = -np.inf
    collected = model.transform(shifted).collect()
    np.testing.assert_allclose(matrix(collected, "rawPrediction"), margins, atol=1e-3)


def test_a_classifier_has_the_daemon_oversample(rows, server):
    options = {"oversample": "smote", "ratio": 0.5, "k": 3}
    model = SVC(server=server.address, **options).fit(rows)
    assert max(model.model.message.support_rows) in range(140, 180)


@pytest.mark.mllib
def test_a_regressor_in_a_saved_pipeline(spark, server, tmp_path):
    table = frame_of(spark, TABLE.drop(columns="label"))
    assembler = VectorAssembler(inputCols=["x0", "x1", "x2"], outputCol="features")
    regressor = SVR(server=server.address, labelCol="x3", epsilon=0.3, scaling="none", tol=1e-6)
    Pipeline(stages=[assembler, regressor]).fit(table).save(str(tmp_path / "model"))
    predicted = PipelineModel.load(str(tmp_path / "model")).transform(table).select("prediction")
    x = TABLE[["x0", "x1", "x2"]]
    defaults = {"C": TABLE.x3.std(ddof=0), "gamma": 1 / x.var(ddof=0).sum()}
    expected = svm.SVR(epsilon=0.3, tol=1e-6, **defaults).fit(x, TABLE.x3).predict(x)
    np.testing.assert_allclose(predicted.toPandas().prediction, expected, atol=1e-3)


@pytest.mark.mllib
def test_oversampled_resamples_only_inside_fit_and_then_frees_the_rows(spark, server, client):
    def kept():
        return {job.id for job in client.jobs()}

    table = frame_of(spark, TABLE.rename(columns={"label": "rare"}))
    assembler = VectorAssembler(inputCols=["x0", "x1"], outputCol="features")
    inner = Pipeline(stages=[assembler, LogisticRegression(labelCol="rare", maxIter=1)])
    estimator = Oversampled(estimator=inner, server=server.address, ratio=0.5)
    before = kept()
    model = estimator.fit(table)
    assert model.stages[1].summary.predictions.count() == 180
    assert model.transform(table).count() == 140
    (job,) = kept() - before
    del model
    gc.collect()
    with pytest.raises(ballast.InvalidInputError):
        estimator.fit(table.drop("rare"))
    assert job not in kept()


@pytest.mark.mllib
def test_a_cross_validator_tunes_both_over_two_daemons_and_is_saved(rows, start_daemon, tmp_path):
    daemons = [start_daemon(), start_daemon()]
    servers = [daemon.address for daemon in daemons]
    classifier = SVC(server=servers)
    estimator = Oversampled(estimator=classifier, server=servers)
    grid = ParamGridBuilder().baseOn({estimator.ratio: 0.5}).addGrid(classifier.gamma, [300, 0.1])
    tuned = CrossValidator(
        estimator=estimator,
        estimatorParamMaps=grid.build(),
        evaluator=BinaryClassificationEvaluator(numBins=0),
        numFolds=2,
        seed=1,
    ).fit(rows)
    assert tuned.avgMetrics[1] > max(0.8, tuned.avgMetrics[0] + 0.05)
    assert min(metric(daemon, "ballast_jobs_total") for daemon in daemons) == 5
    # Each fold twice, and then all rows.
    assert sum(metric(one, "ballast_rows_read_total", kind="oversample") for one in daemons) == 60

    tuned.write().overwrite().save(str(tmp_path / "tuned"))
    loaded = CrossValidatorModel.load(str(tmp_path / "tuned"))
    assert isinstance(loaded.bestModel, SVCModel)
    assert bytes(loaded.bestModel.model) == bytes(tuned.bestModel.model)
    assert loaded.bestModel.getGamma() == 0.1
    best = loaded.getEstimator().copy(loaded.getEstimatorParamMaps()[1])
    assert (best.getRatio(), best.getEstimator().getGamma()) == (0.5, 0.1)
    assert best.getServer() == ",".join(servers)


def test_bad_training_rows_are_one_python_error_on_the_driver(spark, rows, server):
    ragged = spark.createDataFrame([([1.0], 0), ([1.0, 2.0], 1)], ["features", "label"])
    for frame, message in [
        (rows.withColumn("label", sql.expr("nullif(label, 1)")), "null or NaN in 20 rows"),
        (rows.withColumn("label", sql.lit("yes")), "StringIndexer"),
        (ragged, "differ in size, from 1 to 2"),
    ]:
        with pytest.raises(ballast.InvalidInputError, match=message):
            SVC(server=server.address).fit(frame)
