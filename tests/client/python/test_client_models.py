"""Oversampling inside training, tuning, evaluation, reports and export."""

import ballast
import numpy as np
import pytest
from sklearn import metrics
from tables import blobs, customers

TABLE = blobs()
X, Y = TABLE.drop(columns="label").to_numpy(), TABLE.label.to_numpy()


def test_training_oversamples_first(client):
    job = client.train(X, Y, oversample="smote", ratio=0.5, k=3)
    assert (job.summary.rows, job.summary.rows_added) == (230, 70)
    assert job.info.spec.train.oversample.k == 3
    with pytest.raises(ballast.InvalidInputError, match="name its method"):
        client.train(X, Y, ratio=0.5)
    with pytest.raises(ballast.InvalidInputError, match="oversample cannot be 'smite'"):
        client.train(X, Y, oversample="smite")


def test_tuning_ranks_the_grid_and_gives_the_winner(client, tmp_path):
    grid = {"c": np.array([0.5, 2]), "gamma": 0.25, "remedies": ["none", "random"]}
    job = client.tune(X, Y, **grid, folds=3, repeats=2, metric="roc_auc", ratio=0.5, seed=7)
    candidates = job.summary.candidates
    assert sorted((one.c, one.gamma, one.remedy) for one in candidates) == [
        (c, 0.25, remedy) for c in (0.5, 2) for remedy in ("none", "random")
    ]
    scores = [one.metrics["roc_auc"] for one in candidates]
    assert [score.mean for score in scores] == sorted((one.mean for one in scores), reverse=True)
    assert {score.folds for score in scores} == {6}
    shared = job.info.spec.tune.train
    assert (shared.seed, shared.oversample.ratio) == (7, 0.5)

    job.save(tmp_path / "best.model")
    assert bytes(job.result()) == (tmp_path / "best.model").read_bytes()
    assert client.evaluate(job.result(), X, Y).result().metrics["roc_auc"] > 0.9
    with pytest.raises(TypeError, match="tune has no option 'balanced'"):
        client.tune(X, Y, balanced=True)


def test_evaluation_takes_labels_in_the_table_or_apart(client, tmp_path):
    model = client.train(customers(), label="churn").result()
    model.save(tmp_path / "churn.model")
    rows = customers(seed=5)
    predicted = client.predict(model, rows).result().prediction
    for job, positive in [
        (client.evaluate(tmp_path / "churn.model", rows), "leave"),
        (client.evaluate(model, rows.drop(columns="churn"), rows.churn, positive="stay"), "stay"),
    ]:
        assert job.result().positive == positive
        expected = metrics.f1_score(rows.churn, predicted, pos_label=positive)
        assert job.result().metrics["f1"] == pytest.approx(expected)


@pytest.mark.parametrize("positive", [False, np.False_, 0, 0.0], ids=repr)
def test_the_positive_class_is_given_as_the_labels_hold_it(client, positive):
    labels = Y.astype(type(positive))
    model = client.train(X, labels).result()
    summary = client.evaluate(model, X, labels, positive=positive).result()
    assert [one.rows for one in summary.classes if one.label == summary.positive] == [200]


def test_reports_are_saved(client, tmp_path):
    tuned = client.tune(X, Y, c=1, gamma=0.25, remedies="none", folds=2, report=True)
    others = [
        client.oversample(TABLE, report=True),
        client.evaluate(tuned.result(), X, Y, report=True),
    ]
    for job in (tuned, *others):
        job.save_report(tmp_path / "report.html")
        assert "<svg" in (tmp_path / "report.html").read_text()
        assert (tmp_path / "report.html").read_text() == client.job(job.id).info.report
    with pytest.raises(ballast.PreconditionError, match="report=True"):
        client.oversample(TABLE).save_report(tmp_path / "absent.html")
    with pytest.raises(ballast.InvalidInputError, match="report cannot be"):
        client.oversample(TABLE, report="report.html")


def test_an_exported_model_predicts_alike(client, tmp_path):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = client.train(X, Y).result()
    expected = client.predict(model, X).result()
    graph = onnxruntime.InferenceSession(client.export(model, format="onnx").result())
    np.testing.assert_array_equal(graph.run(None, {"numbers": X.astype("f")})[0], expected)

    with pytest.raises(ballast.PreconditionError, match="scal"):
        client.export(model, format="libsvm").wait()
    with pytest.warns(ballast.BallastWarning, match="scal"):
        client.export(model, format="libsvm", bare=True).save(tmp_path / "bare.txt")
    assert (tmp_path / "bare.txt").read_text().startswith("svm_type c_svc")
