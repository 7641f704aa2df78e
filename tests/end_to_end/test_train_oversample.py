"""`ballast train --oversample`, against oversampling and training as two jobs."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from tables import blobs


def decisions(ballast, model, name):
    ballast.run("predict", model, name, "-o", "out.parquet", "--decision-values")
    return pd.read_parquet(ballast.folder / "out.parquet").decision.to_numpy()


@pytest.mark.parametrize(
    "method", ["smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans"]
)
def test_unscaled_it_is_the_two_jobs_in_turn(remote, table, method):
    table.assign(cost=np.arange(len(table)) % 3 + 1).to_csv(remote.folder / "in.csv", index=False)
    growth = ["--label", "churn", "--ratio", 0.5, "--seed", 3]
    training = [
        "--label",
        "churn",
        "--scale",
        "none",
        "-g",
        0.2,
        "--positive",
        "leave",
        "--weight",
        "cost",
    ]
    job = remote.json(
        "train", "in.csv", "-o", "one", "--oversample", method, *growth[2:], *training
    )
    growth += ["--method", method, "--carry", "cost", "--scale", "none"]
    remote.run("oversample", "in.csv", "-o", "all.csv", *growth)
    apart = remote.json("train", "all.csv", "-o", "two", *training, "--carry", "customer_id")
    summary = job["train"]
    assert (summary["rows"], summary["rows_added"]) == (230, 70)
    assert {c["label"]: c["rows_added"] for c in summary["classes"]} == {"stay": 0, "leave": 70}
    assert summary["objective"] == apart["train"]["objective"]
    assert (decisions(remote, "one", "in.csv") == decisions(remote, "two", "in.csv")).all()


def test_the_scaling_is_that_of_the_real_rows(ballast):
    frame = blobs().assign(x0=lambda rows: 1000 * rows.x0)
    frame.to_parquet(ballast.folder / "in.parquet")
    flags = ["--oversample", "smote", "-k", 3, "--class-weight", "balanced", "--tolerance", 1e-7]
    job = ballast.json("train", "in.parquet", "-o", "model", *flags)
    assert [c["weight"] for c in job["train"]["classes"]] == [1, 1]
    ballast.run("oversample", "in.parquet", "-o", "all.parquet", "-k", 3, "--scale", "standard")
    everything = pd.read_parquet(ballast.folder / "all.parquet")
    scale = StandardScaler().fit(frame.filter(like="x")).transform
    machine = SVC(gamma=0.25, tol=1e-7).fit(scale(everything.filter(like="x")), everything.label)
    expected = machine.decision_function(scale(frame.filter(like="x")))
    assert decisions(ballast, "model", "in.parquet") == pytest.approx(expected, abs=1e-4)


def test_sparse_rows(remote):
    frame = blobs(features=30)
    x = frame.filter(like="x").where(lambda values: values > 1, 0)
    dump_svmlight_file(x, frame.label, str(remote.folder / "in.libsvm"), zero_based=False)
    job = remote.json("train", "in.libsvm", "-o", "one", "--oversample", "smote")
    remote.run("oversample", "in.libsvm", "-o", "all.libsvm")
    apart = remote.json("train", "all.libsvm", "-o", "two")
    assert job["train"]["objective"] == pytest.approx(apart["train"]["objective"], rel=1e-6)


def test_columns_whose_names_are_positions(remote):
    blobs().set_axis(["5", "1", "01", "2", "3"], axis=1).to_parquet(remote.folder / "in.parquet")
    job = remote.json("train", "in.parquet", "-o", "model", "--oversample", "smote")
    assert (job["train"]["label"], job["train"]["rows_added"]) == ("3", 170)


@pytest.mark.usefixtures("table")
def test_what_would_mislead_is_refused(remote):
    train = ["train", "in.csv", "-o", "model"]
    smote = [*train, "--oversample", "smote"]
    assert "for c-svc and nu-svc" in remote.refuses(*smote, "--type", "one-class")
    assert "above 0" in remote.refuses(*smote, "--ratio", 0)
    assert "need --oversample" in remote.refuses(*train, "--ratio", 0.5)
