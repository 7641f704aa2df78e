"""What `train` makes of a raw table with no flags, against scikit-learn given the same features."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from tables import blobs

EXACT = ["--tolerance", 1e-7]


def train(ballast, frame, *flags, command="train"):
    frame.to_parquet(ballast.folder / "in.parquet", index=False)
    return ballast.json(command, "in.parquet", "-o", "model", *flags)


def predict(ballast, frame, *flags):
    frame.to_parquet(ballast.folder / "new.parquet", index=False)
    ballast.run("predict", "model", "new.parquet", "-o", "out.parquet", *flags)
    return pd.read_parquet(ballast.folder / "out.parquet")


def with_surnames(frame, seed):
    names = np.random.default_rng(seed).integers(600, size=len(frame))
    names[:40] = -1
    return frame.assign(surname=[f"name{number}" for number in names])


def test_gamma_follows_the_variance_and_rare_categories_are_pooled(remote):
    frame = with_surnames(blobs(1400, 100, features=2, distance=2.5), 0)
    new = with_surnames(blobs(700, 50, features=2, distance=2.5, seed=1), 1)
    job = train(remote, frame, *EXACT)
    scaler = StandardScaler().fit(frame[["x0", "x1"]])

    def features(rows):
        is_common = rows.surname == "name-1"
        return np.column_stack([is_common, ~is_common, scaler.transform(rows[["x0", "x1"]])])

    gamma = 1 / features(frame).var(axis=0).sum()
    assert job["spec"]["train"]["gamma"] == pytest.approx(gamma)
    assert job["train"]["features"] == 4
    assert job["train"]["cells"] == [{"column": "surname", "missing": 0, "rare": 1460}]
    assert job["warnings"] == []
    expected = SVC(gamma=gamma, tol=1e-7).fit(features(frame), frame.label)
    found = predict(remote, new, "--decision-values")
    np.testing.assert_allclose(found.decision, expected.decision_function(features(new)), atol=1e-4)
    assert metrics.recall_score(new.label, found.prediction) > 0.7


def test_gamma_is_one_over_the_standardised_numbers_that_vary(remote):
    job = train(remote, blobs(features=5).assign(constant=7.5), "--label", "label")
    assert job["spec"]["train"]["gamma"] == 1 / 5


@pytest.mark.parametrize("kind", ["number", "category", "vector"])
def test_a_blank_that_marks_the_class_is_a_feature(remote, kind):
    def table(seed):
        frame = blobs(300, 60, features=2, distance=0, seed=seed)
        score = (frame.x1 > 0).astype(float).where(frame.label == 0)
        cells = {
            "number": score,
            "category": score.map({0: "low", 1: "high"}),
            "vector": list(np.column_stack([frame.x1, score])),
        }
        return frame.assign(x1=cells[kind])

    job = train(remote, table(0))
    assert job["train"]["cells"] == [{"column": "x1", "missing": 60, "rare": 0}]
    assert job["warnings"] == []
    assert metrics.f1_score(table(1).label, predict(remote, table(1)).prediction) > 0.97


@pytest.mark.parametrize("unit", [1e-15, 0.01, 1e4, 1e12])
@pytest.mark.parametrize("kind", ["epsilon-svr", "nu-svr"])
def test_regression_does_not_depend_on_the_unit_of_the_label(remote, unit, kind):
    frame = blobs(200, 0, features=2)
    frame["label"] = 30 + np.sin(frame.x0) + frame.x1
    train(remote, frame, "--type", kind)
    expected = predict(remote, frame).prediction
    train(remote, frame.assign(label=unit * frame.label), "--type", kind)
    np.testing.assert_allclose(predict(remote, frame).prediction / unit, expected, atol=0.01)
    assert metrics.r2_score(frame.label, expected) > 0.95


def test_regression_is_that_of_a_standardised_label(remote):
    frame = blobs(200, 0, features=2)
    frame["label"] = 5000 * (3 + np.sin(frame.x0) + frame.x1)
    options = train(remote, frame, "--type", "epsilon-svr")["spec"]["train"]
    spread = frame.label.std(ddof=0)
    found = [options[name] for name in ("c", "epsilon", "tolerance")]
    assert found == pytest.approx([spread, spread / 10, spread / 1000])
    x = StandardScaler().fit_transform(frame[["x0", "x1"]])
    expected = SVR(gamma=0.5).fit(x, frame.label / spread).predict(x)
    np.testing.assert_allclose(predict(remote, frame).prediction / spread, expected, atol=0.01)


@pytest.mark.parametrize("labels", ["one outlier", "heavy tail", "mostly zero"])
def test_a_few_large_labels_do_not_flatten_a_regressor(remote, labels):
    frame = blobs(600, 0, features=1)
    frame["label"] = {
        "one outlier": (50 + 10 * frame.x0).mask(frame.index == 5, 99_999),
        "heavy tail": np.exp(8 + 2 * frame.x0),
        "mostly zero": 5000 * np.maximum(frame.x0 - 0.5, 0),
    }[labels]
    train(remote, frame, "--type", "epsilon-svr")
    errors = (predict(remote, frame).prediction - frame.label).abs()
    assert errors.median() < 0.25 * (frame.label.quantile(0.8) - frame.label.quantile(0.2))


@pytest.mark.parametrize(
    ("trained", "given"),
    [((None, "a"), ("?", "a")), (("None", "a"), (None, "a")), ((True, False), (1, 0))],
)
def test_a_category_scores_the_same_however_a_reader_holds_it(remote, trained, given):
    frame = blobs(150, 50, features=1, distance=0)
    tables = [
        frame.assign(kind=[marked if label else plain for label in frame.label])
        for marked, plain in (trained, given)
    ]
    train(remote, tables[0])
    outputs = [predict(remote, table, "--decision-values") for table in tables]
    pd.testing.assert_frame_equal(*outputs)
    assert outputs[1].prediction.equals(frame.label)
    predict(remote, frame.assign(kind="b"))
    assert (
        "no value of column 'kind'"
        in remote.run("predict", "model", "new.parquet", "-o", "out").stderr
    )


def test_tuning_a_regressor_of_small_rates(remote):
    frame = blobs(200, 0, features=1)
    frame["label"] = 0.03 + 0.005 * frame.x0
    train(remote, frame, "--type", "epsilon-svr", command="tune")
    assert metrics.r2_score(frame.label, predict(remote, frame).prediction) > 0.97


@pytest.mark.parametrize(
    ("command", "flags"),
    [
        ("train", "--oversample smote"),
        ("train", "--oversample random"),
        ("train", "--oversample adasyn --class-weight balanced"),
        ("tune", "--oversample smote -c 1 -g 0.125"),
    ],
)
def test_probabilities_describe_the_real_rows(remote, command, flags):
    job = train(
        remote, blobs(950, 50, features=2), "--probability", *flags.split(), command=command
    )
    assert job["warnings"] == []
    new = blobs(3800, 200, features=2, seed=1)
    found = predict(remote, new, "--probability", "--decision-values")
    assert found.probability_1.mean() == pytest.approx(0.05, abs=0.012)
    assert metrics.brier_score_loss(new.label, found.probability_1) < 0.9 * 0.05 * 0.95
    assert found.prediction.equals(predict(remote, new).prediction)
    assert found.prediction.equals((found.decision > 0).astype(int))
    assert found.prediction.sum() > (found.probability_1 > 0.5).sum()


@pytest.mark.parametrize("rare_rows", [1, 2, 3])
@pytest.mark.parametrize("others", [1, 2])
def test_probabilities_never_slope_the_wrong_way_on_a_tiny_class(remote, rare_rows, others):
    for seed in range(4):
        frame = blobs(14, rare_rows, features=2, distance=5, seed=seed)
        frame["label"] = np.where(frame.label == 1, -1, np.arange(len(frame)) % others)
        train(remote, frame, "--probability", "-c", 10)
        chance = predict(remote, frame, "--probability")["probability_-1"]
        assert chance[frame.label == -1].mean() > chance[frame.label != -1].mean()


@pytest.mark.parametrize("classes", [2, 3])
def test_predictions_do_not_follow_the_order_of_the_rows(remote, classes):
    frame = blobs(150, 30)
    frame["label"] = np.where(frame.label == 1, "leave", "stay")
    frame.loc[: 40 * (classes - 2) - 1, "label"] = "pause"
    outputs = []
    for ascending in (True, False):
        train(remote, frame.sort_values("label", ascending=ascending), *EXACT)
        outputs.append(predict(remote, frame, "--decision-values"))
    pd.testing.assert_frame_equal(*outputs, atol=1e-4)
    assert outputs[0].iloc[:, -1 if classes == 2 else 2][frame.label == "leave"].mean() > 0


@pytest.mark.parametrize(("flags", "positive"), [([], "1"), (["--positive", 0], "0")])
def test_evaluation_follows_the_positive_class_of_the_model(remote, flags, positive):
    assert train(remote, blobs(150, 30), *flags)["train"]["positive"] == positive
    for sizes in ((20, 90), (90, 20)):
        new = blobs(*sizes, seed=1)
        scores = predict(remote, new, "--decision-values").decision
        summary = remote.json("evaluate", "model", "new.parquet")["evaluate"]
        assert summary["positive"] == positive
        expected = metrics.average_precision_score(new.label == int(positive), scores)
        assert summary["metrics"]["average_precision"] == pytest.approx(expected)
        assert summary["metrics"]["roc_auc"] > 0.9


@pytest.mark.parametrize("digits", [0, 4])
def test_one_class_asks_whether_a_column_called_y_is_a_feature(remote, digits):
    frame = (
        blobs(100, 0, features=2).drop(columns="label").set_axis(["x", "y"], axis=1).round(digits)
    )
    assert (
        train(remote, frame.assign(y=frame.y > 0), "--type", "one-class")["train"]["label"] == "y"
    )
    assert train(remote, frame, "--type", "one-class", "--numeric", "y")["train"]["features"] == 2
    assert train(remote, frame, "--type", "one-class", "--carry", "y")["train"]["features"] == 1
    assert "--numeric" in remote.refuses("train", "in.parquet", "-o", "m", "--type", "one-class")
