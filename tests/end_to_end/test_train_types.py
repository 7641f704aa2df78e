"""`ballast train` and `predict` beyond plain C-SVC, against scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
from agreement import assert_same_decisions
from harness import wait_until
from libsvm_tools import random_problem
from sklearn.metrics import log_loss, mean_squared_error
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

TIGHT = ["--scale", "none", "-g", 0.2, "--tolerance", 1e-5]
ORACLE = {"gamma": 0.2, "tol": 1e-5}


def save(ballast, name, features, **columns):
    frame = pd.DataFrame(features).add_prefix("x").assign(**columns)
    frame.to_parquet(ballast.folder / name)


def predict(ballast, name, *flags):
    job = ballast.json("predict", "model", name, "-o", "out.parquet", *flags)
    return job["predict"], pd.read_parquet(ballast.folder / "out.parquet")


@pytest.mark.parametrize(
    ("flags", "oracle"),
    [
        ("--type epsilon-svr -c 3 --epsilon 0.2", SVR(C=3, epsilon=0.2, **ORACLE)),
        ("--type nu-svr -c 3 --nu 0.3", NuSVR(C=3, nu=0.3, **ORACLE)),
    ],
)
def test_regression(remote, device, flags, oracle):
    labels, features = random_problem(0, 3)
    labels[[3, 150]] = np.nan
    save(remote, "train.parquet", features[:100], y=labels[:100])
    save(remote, "test.parquet", features[100:], y=labels[100:])
    flags = [*flags.split(), *TIGHT, "--device", device]
    job = remote.json("train", "train.parquet", "-o", "model", *flags)
    assert (job["train"]["rows_unlabelled"], job["warnings"]) == (1, [])
    summary, output = predict(remote, "test.parquet", "--device", device)

    oracle.fit(np.delete(features[:100], 3, axis=0), np.delete(labels[:100], 3))
    np.testing.assert_allclose(output.prediction, oracle.predict(features[100:]), atol=1e-3)
    known = np.delete(labels[100:], 50), np.delete(output.prediction, 50)
    assert summary["labelled_rows"] == 59
    assert summary["mean_squared_error"] == pytest.approx(mean_squared_error(*known), 1e-12)
    assert summary["squared_correlation"] == pytest.approx(np.corrcoef(*known)[0, 1] ** 2, 1e-12)


@pytest.mark.parametrize(
    ("flags", "oracle"),
    [
        ("--type c-svc", SVC(**ORACLE)),
        ("--type nu-svc --nu 0.4", NuSVC(nu=0.4, **ORACLE)),
        ("--type one-class --nu 0.2", OneClassSVM(nu=0.2, **ORACLE)),
        ("--type epsilon-svr -c 1 --epsilon 0.1", SVR(**ORACLE)),
        ("--type nu-svr -c 1", NuSVR(**ORACLE)),
    ],
)
def test_row_weights(remote, flags, oracle):
    labels, features = random_problem(0, 0)
    labels = np.where(labels == labels[0], 1, -1)
    weights = np.random.default_rng(0).choice([0, 0.5, 1, 3], len(labels))
    save(remote, "in.parquet", features, y=labels, w=weights)
    flags += " --positive 1" if "svc" in flags else ""
    remote.run("train", "in.parquet", "-o", "model", "--weight", "w", *flags.split(), *TIGHT)
    kept = weights > 0
    oracle.fit(features[kept], labels[kept], sample_weight=weights[kept])
    expected = getattr(oracle, "decision_function", oracle.predict)(features)
    decisions = predict(remote, "in.parquet", "--decision-values")[1].decision
    np.testing.assert_allclose(decisions, expected, atol=2e-3)


def test_one_class_takes_every_column_as_a_feature(remote):
    features = random_problem(0, 2)[1]
    save(remote, "train.parquet", features[:100])
    save(remote, "test.parquet", features[100:])
    flags = ["--type", "one-class", "--nu", 0.2, *TIGHT]
    summary = remote.json("train", "train.parquet", "-o", "model", *flags)["train"]
    assert (summary["label"], summary["features"]) == ("", features.shape[1])
    oracle = OneClassSVM(nu=0.2, **ORACLE).fit(features[:100])
    theirs = oracle.predict(features[100:]), oracle.decision_function(features[100:])
    ours = predict(remote, "test.parquet", "--decision-values")[1]
    assert_same_decisions((ours.prediction, ours.decision), theirs, 1e-3)
    text = remote.run("predict", "model", "test.parquet", "-o", "out").stdout
    assert re.search(rf"Outliers .* \({(ours.prediction < 0).sum()} of 60\)", text)


def test_a_precomputed_kernel_gives_the_machine_of_its_formula(remote, device):
    labels, features = random_problem(1, 0)
    weights = np.arange(100) % 7  # The rows that are left out still have their columns.
    decisions = []
    for kernel, rows in {
        "rbf": features,
        "precomputed": rbf_kernel(features, features[:100], 0.2),
    }.items():
        save(remote, "train.parquet", rows[:100], y=labels[:100], w=weights)
        save(remote, "test.parquet", rows[100:])
        flags = ["--kernel", kernel, "--weight", "w", "--device", device, *TIGHT]
        remote.run("train", "train.parquet", "-o", "model", *flags)
        decisions.append(
            predict(remote, "test.parquet", "--decision-values", "--device", device)[1]
        )
    pd.testing.assert_frame_equal(*decisions, atol=1e-3)
    save(remote, "train.parquet", features, y=labels)
    message = remote.refuses("train", "train.parquet", "-o", "model", "--kernel", "precomputed")
    assert "160 rows needs as many numbers" in message


def test_probabilities(remote):
    labels, features = random_problem(1, 0, rows=600)
    names = pd.Series(labels).map("c{}".format).to_numpy()
    save(remote, "train.parquet", features[:300], y=names[:300])
    save(remote, "test.parquet", features[300:])
    remote.run("train", "train.parquet", "-o", "model")
    assert "--probability" in remote.refuses(
        "predict", "model", "test.parquet", "-o", "out", "--probability"
    )

    models = []
    for seed in (1, 0, 0):
        remote.run("train", "train.parquet", "-o", "model", "--probability", "--seed", seed)
        models.append(remote.read("model"))
    assert models[0] != models[1] == models[2]
    output = predict(remote, "test.parquet", "--probability", "--decision-values")[1]
    shares = output.iloc[:, 1:4].rename(columns=lambda name: name.removeprefix("probability_"))
    assert list(shares) == sorted(set(names))
    assert output.columns[4:].str.startswith("decision_").tolist() == [True] * 3
    np.testing.assert_allclose(shares.sum(axis=1), 1)
    assert output.prediction.equals(predict(remote, "test.parquet")[1].prediction)
    assert log_loss(names[300:], shares[sorted(shares)]) < 0.6 * np.log(3)


def test_folds(remote):
    labels, features = random_problem(1, 0, rows=45)
    save(remote, "in.parquet", features, y=labels)
    command = ["train", "in.parquet", "-o", "model", *TIGHT, "--folds", 45]
    validation = remote.json(*command)["train"]["validation"]
    right = cross_val_predict(SVC(**ORACLE), features, labels, cv=LeaveOneOut()) == labels
    recalled = {one["label"]: one["correct"] for one in validation["classes"]}
    assert recalled == {str(label): right[labels == label].sum() for label in set(labels)}
    assert f"({right.sum()} of 45), in 45 folds" in remote.run(*command).stdout


@pytest.mark.parametrize("limit", [("--max-iterations", 10), ("--max-seconds", 1e-9)])
def test_a_limit_fails_unless_the_model_is_kept(remote, long_job, limit):
    assert "gap" in remote.refuses(*long_job, "-o", "model", *limit)
    job = remote.json(*long_job, "-o", "model", *limit, "--keep-unconverged")
    assert not job["train"]["converged"]
    assert job["train"]["gap"] > 1e-3
    assert "did not converge" in job["warnings"][0]
    assert predict(remote, long_job[1])[0]["rows"] == 40_000


def test_a_running_job_shows_its_gap(remote, long_job):
    job = remote.run(*long_job, "--detach").stdout.strip()
    try:
        assert wait_until(lambda: remote.json("jobs", "show", job).get("gap"), "a gap") > 1e-3
    finally:
        remote.run("jobs", "delete", job)


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--type epsilon-svr", "regression needs numbers"),
        ("--type nu-svc --nu 0.9", "nu"),
        ("--type nu-svc --class-weight balanced", "only for c-svc"),
        ("--kernel precomputed --scale standard", "cannot be scaled"),
        ("--folds 1", "folds"),
    ],
)
def test_bad_options(remote, flags, message):
    assert message in remote.refuses("train", "in.csv", "-o", "model", *flags.split())


@pytest.mark.parametrize("spellings", [("+1", "-1"), ("1.00", "2.00"), ("1", "2.5")])
def test_predictions_are_spelled_as_the_labels_were(remote, spellings):
    rows = "".join(f"{x},{spellings[x > 2]}\n" for x in (0, 1, 4, 5))
    (remote.folder / "in.csv").write_text("x,y\n" + rows)
    remote.run("train", "in.csv", "-o", "model")
    lines = remote.run("predict", "model", "in.csv", "-o", "-").stdout.split()
    assert lines == ["prediction", *np.repeat(spellings, 2)]
    typed = predict(remote, "in.csv")[1].prediction
    assert typed.tolist() == [float(line) for line in lines[1:]]
