"""`ballast train` and `ballast predict`, against scikit-learn's SVC, which is LIBSVM."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC
from tables import blobs, customers


def test_private_and_server_agree_to_the_byte(private, remote, table):
    for name, ballast in {"private": private, "remote": remote}.items():
        ballast.run("train", "in.csv", "-o", f"{name}.model", "--device", "cpu")
        ballast.run("predict", f"{name}.model", "in.csv", "-o", f"{name}.csv", "--device", "cpu")
    assert private.read("private.model") == remote.read("remote.model")
    assert private.read("private.csv") == remote.read("remote.csv")
    predictions = pd.read_csv(private.folder / "private.csv").prediction
    assert (predictions == table.churn).mean() > (table.churn == "stay").mean()


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("", {}),
        ("-c 10 -g 0.5", {"C": 10, "gamma": 0.5}),
        (
            "--type c-svc --kernel linear --class-weight balanced",
            {"kernel": "linear", "class_weight": "balanced"},
        ),
        ("--kernel polynomial --degree 2 --coef0 1", {"kernel": "poly", "degree": 2, "coef0": 1}),
        ("--class-weight 1=4", {"class_weight": {1: 4}}),
    ],
)
def test_decision_values_are_libsvms(remote, device, flags, options):
    train, test = blobs(seed=1), blobs(seed=2)
    train.to_csv(remote.folder / "train.csv", index=False)
    test.to_csv(remote.folder / "test.csv", index=False)
    common = ["--scale", "none", "--tolerance", 1e-5, "--device", device]
    job = remote.json("train", "train.csv", "-o", "model", *common, *flags.split())
    remote.run("predict", "model", "test.csv", "-o", "out.csv", "--decision-values", *common[-2:])
    assert job["device"].startswith(device)

    gamma = 1 / train.drop(columns="label").var(ddof=0).sum()
    oracle = SVC(**{"gamma": gamma, "tol": 1e-5} | options)
    oracle.fit(train.drop(columns="label"), train.label)
    expected = oracle.decision_function(test.drop(columns="label"))
    actual = pd.read_csv(remote.folder / "out.csv")
    np.testing.assert_allclose(actual.decision, expected, atol=1e-3)
    assert (actual.prediction == (actual.decision > 0)).all()


@pytest.mark.usefixtures("table")
def test_train_summary(remote):
    summary = remote.json("train", "in.csv", "-o", "model", "-g", 1 / 6)["train"]
    assert summary["model_bytes"] == len(remote.read("model"))
    text = remote.run("train", "in.csv", "-o", "model", "-g", 1 / 6).stdout
    assert "Trained on 230 rows of 6 features" in text
    assert f"{summary['support_vectors']} support vectors" in text
    assert "rbf, C = 1, gamma = 0.166667" in text
    objective = float(re.search(r"Objective +(\S+),", text)[1])
    assert objective == pytest.approx(summary["objective"], rel=1e-7)


@pytest.mark.usefixtures("table")
def test_predict_reports_recall_only_where_there_are_labels(remote):
    remote.run("train", "in.csv", "-o", "model")
    test = customers(seed=5)
    test.to_csv(remote.folder / "labelled.csv", index=False)
    test.drop(columns="churn").iloc[:, ::-1].to_csv(remote.folder / "bare.csv", index=False)

    text = remote.run("predict", "model", "labelled.csv", "-o", "out.csv").stdout
    right = pd.read_csv(remote.folder / "out.csv").prediction == test.churn
    assert re.search(rf"Accuracy +{right.mean():.1%} \({right.sum()} of 230\)", text)
    assert re.search(rf"leave +30 +\d+ +{right[test.churn == 'leave'].mean():.1%}", text)

    text = remote.run("predict", "model", "bare.csv", "-o", "bare_out.csv").stdout
    assert "Accuracy" not in text
    assert "Recall" not in text
    assert remote.read("bare_out.csv") == remote.read("out.csv")


@pytest.mark.usefixtures("table")
def test_a_model_passes_through_a_pipe(ballast):
    ballast.run("train", "in.csv", "-o", "model")
    model = ballast.run("train", "in.csv", "-o", "-", text=False).stdout
    assert model == ballast.read("model")
    ballast.run("predict", "model", "in.csv", "-o", "out.csv")
    piped = ballast.run("predict", "-", "in.csv", "-o", "-", input=model, text=False)
    assert piped.stdout == ballast.read("out.csv")


@pytest.mark.parametrize(("header", "balanced"), [(True, "b.csv"), (False, "b.parquet")])
def test_lineage_changes_no_prediction(remote, table, header, balanced):
    table.drop(columns="customer_id").to_csv(remote.folder / "in.csv", index=False, header=header)
    outputs = []
    for flags in ([], ["--lineage"]):
        remote.run("oversample", "in.csv", "-o", balanced, *flags)
        assert remote.run("train", balanced, "-o", "model").stderr == ""
        outputs.append(remote.run("predict", "model", "in.csv", "-o", "-", "--decision-values"))
    assert outputs[0].stdout == outputs[1].stdout
    assert remote.json("predict", "model", balanced, "-o", "out")["predict"]["labelled_rows"] == 400


@pytest.mark.usefixtures("table")
def test_lineage_is_a_label_when_asked(remote):
    remote.run("oversample", "in.csv", "-o", "b.csv", "--lineage")
    summary = remote.json("train", "b.csv", "-o", "model", "--label", "ballast_synthetic")["train"]
    assert {one["label"]: one["rows"] for one in summary["classes"]} == {"false": 230, "true": 170}
    left_out = [one["name"] for one in summary["columns"] if one["role"] == "IDENTIFIER"]
    assert left_out == ["customer_id", "ballast_base", "ballast_neighbor", "ballast_step"]


def test_an_identifier_of_any_name_is_no_feature_after_oversampling(remote, table):
    table.rename(columns={"customer_id": "who"}).to_csv(remote.folder / "in.csv", index=False)
    remote.run("oversample", "in.csv", "-o", "b.csv")
    summary = remote.json("train", "b.csv", "-o", "model")["train"]
    assert summary["columns"][0] == {"name": "who", "role": "IDENTIFIER"}


def test_classes_that_are_not_text(remote):
    frame = blobs()
    frame["label"] = [bytes([0xFD + row % 3]) for row in range(len(frame))]
    frame.to_parquet(remote.folder / "in.parquet")
    job = remote.json("train", "in.parquet", "-o", "model", "--class-weight", r"\xFE=2")
    weights = {one["label"]: one["weight"] for one in job["train"]["classes"]}
    assert weights == {r"\xFD": 1, r"\xFE": 2, r"\xFF": 1}
    remote.json("predict", "model", "in.parquet", "-o", "out.parquet", "--decision-values")
    output = pd.read_parquet(remote.folder / "out.parquet")
    assert output.columns[1] == r"decision_\xFD_vs_\xFE"
    assert set(output.prediction) <= set(frame.label)
