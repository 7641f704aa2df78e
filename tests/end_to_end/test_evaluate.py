"""`ballast evaluate`, against scikit-learn's measures of what `ballast predict` writes."""

import re

import numpy as np
import pandas as pd
import pytest
from libsvm_tools import random_problem
from sklearn import metrics
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import customers


def predictions(ballast, name):
    ballast.run("predict", "model", name, "-o", "out.parquet", "--decision-values")
    return pd.read_parquet(ballast.folder / "out.parquet")


def class_measures(labels, predicted, **average):
    recalls = metrics.recall_score(labels, predicted, average=None, labels=sorted(set(labels)))
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        labels, predicted, zero_division=0, **average
    )
    return {
        "accuracy": metrics.accuracy_score(labels, predicted),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, predicted),
        "g_mean": recalls.prod() ** (1 / len(recalls)),
        "mcc": metrics.matthews_corrcoef(labels, predicted),
        "precision": precision,
        "recall": recall,
        "f1": f1,
    }


def ranking_measures(positive, scores):
    return {
        "roc_auc": metrics.roc_auc_score(positive, scores),
        "average_precision": metrics.average_precision_score(positive, scores),
    }


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(("flags", "positive"), [([], "leave"), (["--positive", "stay"], "stay")])
def test_two_classes(ballast, flags, positive):
    test = customers(seed=5)
    test = pd.concat([test, test[:40].assign(churn="leave")])  # These tie with their originals.
    test.to_csv(ballast.folder / "test.csv", index=False)
    ballast.run("train", "in.csv", "-o", "model", "--class-weight", "balanced")
    summary = ballast.json("evaluate", "model", "test.csv", *flags)["evaluate"]

    output = predictions(ballast, "test.csv")
    order = [one["label"] for one in summary["classes"]]
    scores = output.decision * (1 if order[0] == positive else -1)
    expected = class_measures(test.churn, output.prediction, average="binary", pos_label=positive)
    expected |= ranking_measures(test.churn == positive, scores)
    hits = (test.churn == positive).to_numpy()
    # Tied rows count in proportion, so each has the mean of its tie.
    ranked = pd.Series(hits).groupby(scores).transform("mean")[np.argsort(-scores).to_numpy()]
    expected["lift"] = expected["precision"] / hits.mean()
    expected["top_decile_lift"] = ranked.iloc[:27].mean() / hits.mean()
    assert summary["positive"] == positive
    assert summary["metrics"] == pytest.approx(expected, rel=1e-12)
    confusion = metrics.confusion_matrix(test.churn, output.prediction, labels=order)
    assert [one["predicted_as"] for one in summary["classes"]] == confusion.tolist()
    thresholds = metrics.roc_curve(test.churn == positive, scores, drop_intermediate=False)[2]
    assert [point["threshold"] for point in summary["curve"]] == thresholds[1:].tolist()

    text = ballast.run("evaluate", "model", "test.csv", *flags).stdout
    assert re.search(rf"Positive class +{positive}\n +ROC AUC +{expected['roc_auc']:.4f}", text)


def split(ballast, kind):
    labels, features = random_problem(2, kind, rows=400)
    frame = pd.DataFrame(features).add_prefix("x").assign(y=labels)
    frame[:200].to_parquet(ballast.folder / "train.parquet", index=False)
    return frame[200:].reset_index(drop=True)


@pytest.mark.filterwarnings("ignore:y_pred contains classes not in y_true")
def test_many_classes_with_one_absent_and_one_unknown(remote):
    test = split(remote, 0)
    test["y"] = test.y.replace(30, 99)
    test.to_parquet(remote.folder / "test.parquet")
    remote.run("train", "train.parquet", "-o", "model", "--tolerance", 1e-9)
    summary = remote.json("evaluate", "model", "test.parquet")["evaluate"]

    output = predictions(remote, "test.parquet")
    training = pd.read_parquet(remote.folder / "train.parquet")
    scale = StandardScaler().fit(training.drop(columns="y")).transform
    machine = SVC(gamma="auto", tol=1e-9).fit(scale(training.drop(columns="y")), training.y)
    scores = pd.DataFrame(
        machine.decision_function(scale(test.drop(columns="y"))), columns=machine.classes_
    )
    each = pd.DataFrame([ranking_measures(test.y == label, scores[label]) for label in (-1, 1, 7)])
    expected = class_measures(test.y, output.prediction, average="macro")
    assert summary["metrics"] == pytest.approx(expected | dict(each.mean()), 1e-12)
    assert (summary["positive"], summary["curve"]) == ("", [])
    assert [summary["classes"][-1][key] for key in ("label", "rows")] == ["", (test.y == 99).sum()]
    assert "(others)" in remote.run("evaluate", "model", "test.parquet").stdout
    assert "two classes" in remote.refuses("evaluate", "model", "test.parquet", "--positive", 1)


def test_regression(remote):
    test = split(remote, 3)
    test.loc[::9, "y"] = np.nan
    test.to_parquet(remote.folder / "test.parquet")
    remote.run("train", "train.parquet", "-o", "model", "--type", "nu-svr")
    job = remote.json("evaluate", "model", "test.parquet")
    known = test.y.dropna(), predictions(remote, "test.parquet").prediction[test.y.notna()]
    names = ["mean_squared_error", "root_mean_squared_error", "mean_absolute_error"]
    expected = {name: getattr(metrics, name)(*known) for name in names}
    assert job["evaluate"]["metrics"] == pytest.approx(expected | {"r2": metrics.r2_score(*known)})
    assert (job["evaluate"]["rows_unlabelled"], job["warnings"]) == (23, [])


def test_what_cannot_be_measured(remote, table):
    remote.run("train", "in.csv", "-o", "model")
    assert "'stay'" in remote.refuses("evaluate", "model", "in.csv", "--positive", "gone")
    table.drop(columns="churn").to_csv(remote.folder / "bare.csv", index=False)
    assert "column 'churn'" in remote.refuses("evaluate", "model", "bare.csv")
    table.assign(churn=(table.churn == "stay") * 1).to_csv(remote.folder / "coded.csv", index=False)
    assert "none of the model's classes" in remote.refuses("evaluate", "model", "coded.csv")
    table[table.churn == "stay"].to_csv(remote.folder / "stay.csv", index=False)
    assert "roc_auc" not in remote.json("evaluate", "model", "stay.csv")["evaluate"]["metrics"]
