"""`tune --threshold`, and the measures of probabilities and lift, against scikit-learn."""

import re

import numpy as np
import pandas as pd
import pytest
from ballast import Model
from sklearn import metrics
from sklearn.calibration import calibration_curve
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.svm import SVC
from tables import blobs

ONE = ["-c", 1, "-g", 0.25, "--oversample", "none", "--scale", "none", "--tolerance", 1e-7]


@pytest.fixture
def held_out(remote):
    """Saves in.parquet with fixed folds. Gives its labels and scikit-learn's held-out scores."""
    frame = blobs(450, 150, distance=0.9).assign(fold=np.arange(600) % 3)
    frame.to_parquet(remote.folder / "in.parquet")
    machine, folds = SVC(gamma=0.25, tol=1e-7), PredefinedSplit(frame.fold)
    x, y = frame.iloc[:, :4], frame.label.to_numpy()
    return y, cross_val_predict(machine, x, y, cv=folds, method="decision_function")


def tune(ballast, purpose, *flags):
    fixed = ["--group", "fold", "--folds", 3, "--threshold", purpose]
    return ballast.json("tune", "in.parquet", *ONE, *fixed, *flags)


# Each gives the merit of flagging rows, from the counts of hits and alarms. The best has the most.
MERITS = {
    "precision=0.8": lambda hits, alarms: (hits >= 4 * alarms, hits, -alarms),
    "recall=80%": lambda hits, alarms: (hits >= 120, -hits - alarms),
    "recall=1": lambda hits, alarms: (hits == 150, -alarms),
    "top=0.05": lambda hits, alarms: (hits + alarms <= 30, hits + alarms),
    "cost=1:8": lambda hits, alarms: (8 * hits - alarms, -hits),
    "cost=4:1": lambda hits, alarms: (hits - 4 * alarms, -hits),
}


@pytest.mark.parametrize("purpose", MERITS)
def test_the_threshold_is_the_best_for_its_purpose_on_held_out_rows(remote, held_out, purpose):
    y, scores = held_out
    counts = [(y[scores >= cut].sum(), (1 - y[scores >= cut]).sum()) for cut in scores]
    best = max(counts, key=lambda pair: MERITS[purpose](*pair))
    job = tune(remote, purpose)["tune"]
    flagged = scores > job["threshold"]
    assert (y[flagged].sum(), (1 - y[flagged]).sum()) == best
    assert tuple(one["predicted_as"][0] for one in job["validation"]["classes"]) == best
    assert job["threshold_metric"] == purpose


def test_the_model_holds_its_threshold_and_keeps_its_probabilities(remote, held_out):
    found = {}
    for purpose in "precision=0.8", "recall=0.95":
        job = tune(remote, purpose, "-o", "model", "--probability")["tune"]
        (stored,) = Model.load(remote.folder / "model").message.thresholds
        assert (stored.value, stored.purpose) == (job["threshold"], purpose)
        assert 0 < job["validation"]["metrics"]["brier_score"] < 0.25 * 0.75
        flags = ["-o", "out.parquet", "--probability", "--decision-values"]
        remote.run("predict", "model", "in.parquet", *flags)
        out = pd.read_parquet(remote.folder / "out.parquet")
        assert (out.prediction == (out.decision > 0)).all()
        found[purpose] = np.column_stack([out.decision + stored.value, out.probability_1])
    np.testing.assert_allclose(*found.values(), atol=1e-9)


def test_a_precision_beyond_reach_is_an_error_that_gives_the_best(remote):
    blobs(450, 150, distance=0).assign(fold=np.arange(600) % 3).to_parquet(
        remote.folder / "in.parquet"
    )
    flags = [*ONE, "--group", "fold", "--folds", 3, "-o", "model"]
    error = remote.refuses("tune", "in.parquet", *flags, "--threshold", "precision=0.95")
    best = float(re.search(r"--threshold precision=([\d.]+)", error)[1])
    reached = tune(remote, f"precision={best}")["tune"]["validation"]["metrics"]["precision"]
    assert best <= reached < best + 0.001
    assert "the best possible" in remote.refuses(
        "tune", "in.parquet", *flags, "--threshold", "top=1e-4"
    )


@pytest.mark.parametrize(("clean", "best"), [(20, 0.952), (80, None)])
def test_a_few_clean_rows_do_not_show_a_perfect_precision(remote, clean, best):
    rows = np.arange(600)
    label = (rows < clean) | (rows >= 450 + clean)
    # The other positive rows are hidden among negative ones, and one negative row comes next.
    x = np.where(rows < clean, 10 + rows / 100, np.where(rows == 300, 5, 0))
    frame = pd.DataFrame({"x": x, "label": label.astype(int), "fold": rows % 3})
    frame.to_parquet(remote.folder / "in.parquet")
    flags = ["--kernel", "linear", "-c", 1, "--oversample", "none", "--group", "fold", "--folds", 3]
    command = ["tune", "in.parquet", *flags, "--numeric", "x", "--threshold", "precision=1"]
    if best:
        assert f"precision={best}" in remote.refuses(*command)
    else:
        assert remote.json(*command)["tune"]["validation"]["classes"][0]["predicted_as"] == [80, 70]


@pytest.mark.parametrize("remedy", ["none", "weights"])
def test_a_threshold_does_not_part_the_rows_on_the_margin(remote, remedy):
    kinds = np.repeat(["a", "b", "c"], 100)
    label = np.tile(np.arange(100), 3) < np.repeat([80, 25, 0], 100)
    pd.DataFrame({"kind": kinds, "label": label}).to_csv(remote.folder / "in.csv", index=False)
    command = ["tune", "in.csv", "-o", "model", "-c", 1, "-g", 1, "--oversample", remedy]
    # The machine gives all of a the score 1, and all of b and c the score -1.
    cases = {"recall=0.85": 300, "top=0.5": 100, "precision=0.6": 100, "f1": 100}
    for purpose, flagged in cases.items():
        held_out = remote.json(*command, "--threshold", purpose)["tune"]["validation"]
        assert sum(one["predicted_as"][0] for one in held_out["classes"]) == flagged
        remote.run("predict", "model", "in.csv", "-o", "out.csv")
        assert pd.read_csv(remote.folder / "out.csv").prediction.sum() == flagged
    assert "best possible is 0.333334" in remote.refuses(*command, "--threshold", "top=0.1")


def test_a_threshold_that_flags_nothing_is_pointed_out(remote):
    blobs(450, 150, distance=0).assign(fold=np.arange(600) % 3).to_parquet(
        remote.folder / "in.parquet"
    )
    assert "held-out rows, so" in tune(remote, "cost=1000:1")["warnings"][0]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--threshold", "precision=90"], "at most 1"),
        (["--threshold", "top"], "above 0"),
        (["--threshold", "recall=nan"], "above 0"),
        (["--threshold", "cost=5"], "as in cost=1:20"),
        (["--threshold", "cost=-1:2"], "as in cost=1:20"),
        (["--threshold", "0.5"], "choose from precision=P"),
        (["--threshold", "top=0.1", "--type", "epsilon-svr"], "regression has no threshold"),
        (["--threshold", "top=0.1", "--label", "fold"], "the label has 3 classes"),
    ],
)
def test_bad_purposes_are_refused(remote, flags, message):
    blobs().assign(fold=np.arange(230) % 3).to_parquet(remote.folder / "in.parquet")
    assert message in remote.refuses("tune", "in.parquet", *flags)


def scored(ballast, make):
    make(0).to_parquet(ballast.folder / "train.parquet")
    make(1).to_parquet(ballast.folder / "in.parquet")
    ballast.run("train", "train.parquet", "-o", "model", "--probability")
    flags = ["-o", "out.parquet", "--probability", "--decision-values"]
    ballast.run("predict", "model", "in.parquet", *flags)
    return make(1).label.to_numpy(), pd.read_parquet(ballast.folder / "out.parquet")


@pytest.mark.parametrize("positive", [1, 0])
def test_probabilities_and_lift_are_measured_as_scikit_learn_does(remote, positive):
    y, out = scored(remote, lambda seed: blobs(400, 100, distance=0.8, seed=seed))
    flags = ["--positive", positive, "--report", "page.html"]
    found = remote.json("evaluate", "model", "in.parquet", *flags)["evaluate"]
    y, chances = y == positive, out[f"probability_{positive}"]
    ranked = y[np.argsort(out.decision.to_numpy() * (-1 if positive else 1))]
    expected = {
        "brier_score": metrics.brier_score_loss(y, chances),
        "log_loss": metrics.log_loss(y, chances),
        "lift": metrics.precision_score(y, out.prediction == positive) / y.mean(),
        "top_decile_lift": ranked[:50].mean() / y.mean(),
    }
    assert {name: found["metrics"][name] for name in expected} == pytest.approx(expected)
    bins = [(one["positive_share"], one["mean_probability"]) for one in found["reliability"]]
    np.testing.assert_allclose(np.transpose(bins), calibration_curve(y, chances, n_bins=10))
    assert sum(one["rows"] for one in found["reliability"]) == 500
    assert [one["share"] for one in found["lift"]] == [0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5]
    for one in found["lift"]:
        top = ranked[: round(500 * one["share"])]
        assert [one["precision"], one["recall"], one["lift"]] == pytest.approx(
            [top.mean(), top.sum() / y.sum(), top.mean() / y.mean()]
        )
    page = remote.read("page.html").decode()
    assert all(f"<figcaption>{title}<" in page for title in ("Reliability", "Lift"))


def test_probabilities_of_three_classes_are_measured_as_scikit_learn_does(remote):
    def make(seed):
        frame = blobs(200, 60, seed=seed)
        return frame.assign(label=np.where(frame.x0 + frame.x1 < -1, 2, frame.label))

    y, out = scored(remote, make)
    found = remote.json("evaluate", "model", "in.parquet")["evaluate"]["metrics"]
    chances = out.filter(like="probability").to_numpy()
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, chances))
    assert found["brier_score"] == pytest.approx(metrics.brier_score_loss(y, chances))
