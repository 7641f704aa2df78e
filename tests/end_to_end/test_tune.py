"""`ballast tune`, against scikit-learn and against Ballast's other commands on the same folds."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import PredefinedSplit, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR
from tables import blobs, customers

HEADLINE = ["roc_auc", "average_precision", "balanced_accuracy"]
EXACT = ["--tolerance", 1e-7]
ONE_POINT = ["-c", 1, "-g", 0.25]


def save(ballast, frame, folds=None):
    """As in.parquet. With `folds`, the column `fold` fixes them, through --group."""
    if folds:
        frame = frame.assign(fold=np.arange(len(frame)) % folds)
    frame.to_parquet(ballast.folder / "in.parquet")
    return frame


def tune(ballast, *flags):
    return ballast.json("tune", "in.parquet", *flags)


def by_point(job):
    return {(c["remedy"], c.get("c"), c.get("gamma")): c for c in job["tune"]["candidates"]}


def assert_scores(candidate, expected, tolerance=1e-5):
    """`expected` has each measure's value in each fold."""
    for name, values in expected.items():
        score = candidate["metrics"][name]
        assert score["folds"] == len(values)
        spread = (np.mean(values), np.std(values, ddof=1))
        assert (score["mean"], score["sd"]) == pytest.approx(spread, abs=tolerance), name


def pipeline(machine):
    numbers = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    return make_pipeline(make_union(numbers, MissingIndicator()), machine)


def uneven(seed=0):
    """Rows whose medians and scales differ from fold to fold."""
    frame = blobs(150, 33, distance=1, seed=seed)
    frame.loc[::3, "x0"] *= 20
    frame.loc[::3, "x1"] += 5
    frame.loc[::7, "x1"] = np.nan
    return frame


def test_scores_are_those_of_a_pipeline_fitted_in_each_fold(remote, device):
    frame = save(remote, uneven(), folds=3)
    flags = ["-c", "16,2^-2,2", "-g", "0.1,1", "--oversample", "none,weights", "--device", device]
    job = tune(remote, "--label", "label", "--group", "fold", "--folds", 3, *flags, *EXACT)
    assert job["device"].startswith(device)
    found = by_point(job)
    assert len(found) == 12
    for remedy, c, gamma in product(["none", "weights"], [0.25, 2, 16], [0.1, 1]):
        weight = "balanced" if remedy == "weights" else None
        expected = cross_validate(
            pipeline(SVC(C=c, gamma=gamma, class_weight=weight, tol=1e-7)),
            frame.filter(like="x"),
            frame.label,
            cv=PredefinedSplit(frame.fold),
            scoring=HEADLINE,
        )
        assert_scores(
            found[remedy, c, gamma], {name: expected[f"test_{name}"] for name in HEADLINE}
        )
    means = [c["metrics"]["average_precision"]["mean"] for c in job["tune"]["candidates"]]
    assert means == sorted(means, reverse=True)


@pytest.mark.parametrize("method", ["random", "smote", "adasyn"])
def test_oversampling_sees_only_the_training_rows_of_a_fold(remote, method):
    frame = save(remote, customers(), folds=3)
    shared = ["--label", "churn", *ONE_POINT, "--oversample", method, "--ratio", 0.7, *EXACT]
    job = tune(remote, *shared, "--group", "fold", "--folds", 3)
    folds = []
    for fold in range(3):
        frame[frame.fold != fold].to_parquet(remote.folder / "training.parquet")
        frame[frame.fold == fold].to_parquet(remote.folder / "held.parquet")
        remote.run("train", "training.parquet", "-o", "model", *shared, "--carry", "fold")
        folds.append(remote.json("evaluate", "model", "held.parquet")["evaluate"]["metrics"])
    (candidate,) = job["tune"]["candidates"]
    assert_scores(candidate, {name: [fold[name] for fold in folds] for name in folds[0]})


def test_with_no_flags_it_compares_six_remedies_and_repeats_itself(ballast):
    save(ballast, blobs(90, 20))
    job = tune(ballast)
    gammas = [1 / 64, 1 / 16, 1 / 4, 1]
    remedies = {"none", "weights", "random", "smote", "undersample", "smote+undersample"}
    grid = set(product(remedies, [0.25, 1, 4, 16], [*gammas, None]))
    points = set(by_point(job))
    assert points >= grid
    assert all(not 0.25 <= c <= 16 or gamma not in gammas for _, c, gamma in points - grid)
    assert {candidate["rows"] for candidate in job["tune"]["candidates"]} == {110}
    assert job["warnings"] == []
    assert (job["tune"]["metric"], job["tune"]["validation"]["positive"]) == (
        "average_precision",
        "1",
    )
    assert tune(ballast)["tune"] == job["tune"]
    assert tune(ballast, "--seed", 1)["tune"]["candidates"] != job["tune"]["candidates"]

    best = job["tune"]["candidates"][0]
    score = best["metrics"]["average_precision"]
    lines = ballast.run("tune", "in.parquet").stdout.splitlines()
    assert lines[0] == f"Compared {len(points)} candidates on 110 rows, in 5 folds"
    assert lines[3].split()[:2] == ["1", best["remedy"]]
    assert f"{score['mean']:.3f} ± {score['sd']:.3f}" in lines[3]
    assert remedies <= {w for line in lines for w in line.split()}


@pytest.mark.parametrize(
    ("metric", "for_threshold"), [("f1", "f1"), ("roc_auc", "balanced_accuracy")]
)
@pytest.mark.parametrize("first_label", [0, 1])
def test_the_threshold_is_the_best_out_of_fold_and_is_built_into_the_model(
    remote, metric, for_threshold, first_label
):
    frame = blobs(150, 33, distance=1)
    frame.loc[0, "label"] = first_label  # Which must make no difference.
    frame = save(remote, frame, folds=3)
    shared = ["--label", "label", *ONE_POINT, "--probability", *EXACT]
    flags = ["--group", "fold", "--folds", 3, "--oversample", "none", "--metric", metric]
    summary = tune(remote, *shared, *flags, "-o", "tuned")["tune"]
    scores = cross_val_predict(
        pipeline(SVC(gamma=0.25, tol=1e-7)),
        frame.filter(like="x"),
        frame.label,
        cv=PredefinedSplit(frame.fold),
        method="decision_function",
    )
    measure = getattr(metrics, f"{for_threshold}_score")
    best = max(measure(frame.label, scores >= score) for score in scores)
    threshold = summary["threshold"]
    assert summary["threshold_metric"] == for_threshold
    assert measure(frame.label, scores > threshold) == pytest.approx(best)
    assert summary["validation"]["metrics"][for_threshold] == pytest.approx(best)
    assert best > measure(frame.label, scores > 0)

    remote.run("train", "in.parquet", "-o", "plain", *shared, "--group", "fold")

    def predict(model, flag):
        remote.run("predict", model, "in.parquet", "-o", "out.parquet", flag)
        return pd.read_parquet(remote.folder / "out.parquet")

    plain_scores = predict("plain", "--decision-values").decision
    assert (predict("tuned", "--decision-values").prediction == (plain_scores > threshold)).all()
    tuned = predict("tuned", "--probability")
    assert (tuned.prediction == (plain_scores > threshold)).all()
    np.testing.assert_allclose(tuned.probability_1, predict("plain", "--probability").probability_1)


def test_a_metric_that_depends_on_the_threshold_ranks_at_that_of_the_other_folds(remote):
    frame = save(remote, blobs(150, 33, distance=1), folds=3)
    flags = ["--label", "label", "--group", "fold", "--folds", 3, "--metric", "f1"]
    job = tune(remote, *flags, *ONE_POINT, *EXACT)
    scores = cross_val_predict(
        pipeline(SVC(gamma=0.25, tol=1e-7)),
        frame.filter(like="x"),
        frame.label,
        cv=PredefinedSplit(frame.fold),
        method="decision_function",
    )

    def f1(rows, threshold):
        return metrics.f1_score(frame.label[rows], scores[rows] > threshold)

    expected = {"f1": [], "tuned_f1": []}
    for held in (frame.fold == fold for fold in range(3)):
        others = np.sort(scores[~held])
        _, _, best = max((f1(~held, t), -abs(t), t) for t in (others[1:] + others[:-1]) / 2)
        expected["f1"].append(f1(held, 0))
        expected["tuned_f1"].append(f1(held, best))
    assert_scores(by_point(job)["none", 1, 0.25], expected)
    assert job["tune"]["metric"] == "tuned_f1"
    means = [c["metrics"]["tuned_f1"]["mean"] for c in job["tune"]["candidates"]]
    assert means == sorted(means, reverse=True)


def test_with_probabilities_the_best_calibrated_of_the_best_candidates_wins(remote):
    save(remote, blobs(540, 60, distance=0.8))
    flags = ["--probability", "-c", "0.25,1,4", "-g", "2^-8,2^-6", "--oversample", "none,weights"]
    stated = tune(remote, *flags, "--metric", "average_precision")["tune"]["candidates"]
    best = stated[0]["metrics"]["average_precision"]
    job = tune(remote, *flags, "-o", "model")
    least = best["mean"] - best["sd"] / best["folds"] ** 0.5
    close = [
        c for c in job["tune"]["candidates"] if c["metrics"]["average_precision"]["mean"] >= least
    ]
    scores = [c["metrics"]["brier_score"]["mean"] for c in close]
    assert job["tune"]["candidates"][0] == close[0]
    assert scores[0] == min(scores) < max(scores)

    for metric in ([], ["--metric", "average_precision"]):
        printed = remote.run("tune", "in.parquet", *flags, *metric, "--report", "tune.html")
        for text in (printed.stdout + printed.stderr, remote.read("tune.html").decode()):
            assert ("lowest Brier score" in text) == (not metric)

    new = blobs(5400, 600, distance=0.8, seed=1)
    new.to_parquet(remote.folder / "new.parquet")
    remote.run("predict", "model", "new.parquet", "-o", "out.parquet", "--probability")
    chances = pd.read_parquet(remote.folder / "out.parquet").probability_1
    assert metrics.brier_score_loss(new.label, chances) == pytest.approx(scores[0], rel=0.15)


def test_a_class_that_a_fold_lacks_still_counts_in_it(remote):
    frame = pd.concat([blobs(60, 60, distance=9), blobs(2, 0, seed=1).assign(label=2)])
    save(remote, frame)
    job = tune(remote, "-c", 1, "-g", 0.01, "--oversample", "none")["tune"]
    assert job["validation"]["metrics"]["balanced_accuracy"] == pytest.approx(2 / 3)
    expected = {"balanced_accuracy": [2 / 3] * 5, "g_mean": [0] * 5}
    assert_scores(job["candidates"][0], expected)


def test_a_nu_that_only_resampling_makes_feasible(remote):
    save(remote, blobs(90, 10))
    job = tune(remote, "--type", "nu-svc", "-g", 0.25)
    *fit, last = job["tune"]["candidates"]
    assert [candidate["fault"] for candidate in fit] == ["", "", "", ""]
    assert (last["remedy"], last["metrics"]) == ("none", {})
    assert "nu = 0.5 is infeasible" in last["fault"]


def test_scores_that_are_the_solvers_errors_do_not_win(remote):
    save(remote, blobs(90, 20))
    job = tune(remote, "-c", "1e-6,1", "-g", 0.25, "--oversample", "none")
    winner, loser = job["tune"]["candidates"]
    assert (winner["c"], winner["fault"]) == (1, "")
    assert "solver's tolerance" in loser["fault"]


def test_a_winner_that_does_not_converge_is_kept_with_a_warning(remote):
    save(remote, blobs(400, 400, distance=0.3))
    job = tune(remote, "-c", 1e6, "-g", 0.25, "--oversample", "none", "--max-iterations", 100)
    assert job["tune"]["model"]["support_vectors"] > 0
    assert len(job["warnings"]) == 2


def test_three_classes(remote):
    frame = pd.concat([blobs(80, 25), blobs(0, 15, distance=-1.5, seed=1).assign(label=2)])
    frame = save(remote, frame, folds=4)
    flags = ["--label", "label", "--group", "fold", "--folds", 4, "-c", "1,4", "-g", 0.25, *EXACT]
    job = tune(remote, *flags)
    assert job["tune"]["metric"] == "balanced_accuracy"
    assert "threshold" not in job["tune"]
    assert {c["label"]: c["rows"] for c in job["tune"]["validation"]["classes"]} == {
        "0": 80,
        "1": 25,
        "2": 15,
    }
    expected = cross_validate(
        pipeline(SVC(C=4, gamma=0.25, class_weight="balanced", tol=1e-7)),
        frame.filter(like="x"),
        frame.label,
        cv=PredefinedSplit(frame.fold),
        scoring="balanced_accuracy",
    )
    assert_scores(by_point(job)["weights", 4, 0.25], {"balanced_accuracy": expected["test_score"]})


def test_regression(remote):
    frame = blobs(120, 0)
    frame = save(remote, frame.assign(label=50 * np.sin(frame.x0) + frame.x1), folds=3)
    job = tune(remote, "--label", "label", "--type", "epsilon-svr", "--group", "fold", *EXACT)
    assert job["warnings"] == ["the table has only 3 groups, so there are only that many folds"]
    found = by_point(job)
    # The last two come from widening the grid, since these targets have no noise.
    costs = [8, 32, 128, 512, 2048, 8192]
    assert {(remedy, c) for remedy, c, _ in found} == set(product(["none"], costs))
    expected = cross_validate(
        pipeline(SVR(C=128, gamma=0.25, epsilon=frame.label.std(ddof=0) / 10, tol=1e-7)),
        frame.filter(like="x"),
        frame.label,
        cv=PredefinedSplit(frame.fold),
        scoring="r2",
    )
    assert_scores(found["none", 128, 0.25], {"r2": expected["test_score"]})
    errors = [c["metrics"]["mean_squared_error"]["mean"] for c in job["tune"]["candidates"]]
    assert errors == sorted(errors)


@pytest.mark.parametrize(
    ("flags", "points"),
    [
        (["--kernel", "linear", "-c", "1,2"], 12),
        (["--type", "nu-svc", "--nu", 0.1, "-g", "1,2"], 10),
    ],
)
def test_the_grid_has_only_what_the_machine_uses(remote, flags, points):
    save(remote, blobs(90, 20))
    assert len(by_point(tune(remote, *flags))) == points


def test_a_class_with_fewer_rows_than_folds_is_reported_and_the_search_goes_on(remote):
    save(remote, blobs(60, 3))
    job = tune(remote, *ONE_POINT, "-o", "model")
    warnings = "\n".join(job["warnings"])
    assert "class '1' has fewer rows than the 5 folds" in warnings
    assert "the scores leave out 2 of the 5 folds, which have only one class" in warnings
    for candidate in job["tune"]["candidates"]:
        assert {score["folds"] for score in candidate["metrics"].values()} == {3}
    assert job["tune"]["validation"]["rows"] == 63
    remote.run("evaluate", "model", "in.parquet")


def test_a_candidate_that_does_not_converge_is_ranked_last(remote):
    save(remote, blobs(400, 400, distance=0.3))
    flags = ["-c", "0.01,1e6", "-g", 0.25, "--oversample", "none", "--max-iterations", 3000]
    job = tune(remote, *flags)
    winner, loser = job["tune"]["candidates"]
    assert (winner["c"], winner["fault"]) == (0.01, "")
    assert loser["fault"].startswith("did not converge")
    assert job["warnings"][0].startswith("1 of 2 candidates ranked last")
    assert "such as none, C = 1e+06" in job["warnings"][0]


def test_a_candidate_that_overflows_holds_up_no_other(remote):
    save(remote, blobs(60, 20))
    flags = ["--kernel", "polynomial", "--oversample", "none", "-c", "1,2"]
    job = tune(remote, *flags, "-g", "0.1,1e200")
    alone = by_point(tune(remote, *flags, "-g", 0.1))
    for point, candidate in by_point(job).items():
        if point in alone:
            mean = alone[point]["metrics"]["roc_auc"]["mean"]
            assert candidate["metrics"]["roc_auc"]["mean"] == pytest.approx(mean, abs=0.01)
        else:
            assert "overflow" in candidate["fault"]
    assert "no candidate has a score" in remote.refuses("tune", "in.parquet", *flags, "-g", 1e200)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--folds", 1], "at least 2 folds"),
        (["--repeats", 0], "at least 1"),
        (["--repeats", 201], "at most 1000"),
        (["--folds", 100], "no fold has two classes"),
        (["-c", "1,x"], "takes C,.."),
        (["-c", "1,2^0"], "twice"),
        (["-g", "0"], "gamma must be a positive number"),
        (["-c", ",".join(map(str, range(1, 43)))], "1008 candidates"),
        (["--oversample", "smite"], "choose from none, weights, smote"),
        (["--metric", "r2"], "choose from average_precision"),
        (["--positive", 7], "'7'"),
        (["--group", "nobody"], "no group column 'nobody'"),
        (["--group", "label"], "the label cannot be the --group"),
        (["--class-weight", "balanced"], "--oversample weights"),
        (["--class-weight", "9=2"], "'9'"),
        (["--type", "one-class"], "not for one-class"),
        (["--type", "epsilon-svr", "--oversample", "smote"], "oversampling is for c-svc"),
        (["--kernel", "linear", "-g", 1], "has no gamma"),
    ],
)
def test_refusals(remote, flags, message):
    save(remote, blobs(60, 20))
    assert message in remote.refuses("tune", "in.parquet", "-o", "model", *flags)


@pytest.mark.parametrize("command", ["train", "tune"])
def test_a_model_is_not_saved_under_the_name_of_another_format(remote, command):
    save(remote, blobs(60, 20))
    assert "ballast export" in remote.refuses(command, "in.parquet", "-o", "model.onnx")


# By scikit-learn and imbalanced-learn, as the mean of 3 shuffles, which differ by up to 0.03.
PUBLISHED = {
    "keel/yeast4.dat": {
        "none": [0.836, 0.439, 0.503],
        "weights": [0.903, 0.398, 0.791],
        "random": [0.891, 0.402, 0.783],
        "smote": [0.892, 0.387, 0.781],
    },
    "tables/mammography.csv": {
        "none": [0.885, 0.671, 0.730],
        "weights": [0.948, 0.575, 0.905],
        "random": [0.947, 0.552, 0.903],
        "smote": [0.947, 0.580, 0.906],
    },
}


# With yeast4's 51 positive rows, one shuffle's average precision has a deviation of 0.035.
@pytest.mark.parametrize(
    ("name", "features", "repeats"), [("keel/yeast4.dat", 8, 30), ("tables/mammography.csv", 6, 3)]
)
def test_public_data_scores_as_with_imbalanced_learn(remote, public_data, name, features, repeats):
    flags = ["-c", 1, "-g", 1 / features, "--oversample", ",".join(PUBLISHED[name])]
    job = remote.json("tune", public_data(name), *flags, "--repeats", repeats)
    assert len(job["tune"]["candidates"]) == 4
    for candidate in job["tune"]["candidates"]:
        found = [candidate["metrics"][measure]["mean"] for measure in HEADLINE]
        assert found == pytest.approx(PUBLISHED[name][candidate["remedy"]], abs=0.03)


def test_permuted_labels_score_at_chance_unless_oversampled_before_the_split(remote):
    honest, leaky = [], []
    for seed in range(4):
        save(remote, blobs(1400, 50, features=8, distance=0, seed=seed))
        flags = ["-c", 1, "-g", 1 / 8]
        honest.append(by_point(tune(remote, *flags)))
        remote.run("oversample", "in.parquet", "-o", "leaky.parquet")
        flags += ["--oversample", "none", "--allow-synthetic"]
        leaky.append(by_point(remote.json("tune", "leaky.parquet", *flags)))
    for point in honest[0]:
        scores = [run[point]["metrics"]["roc_auc"]["mean"] for run in honest]
        assert np.mean(scores) == pytest.approx(0.5, abs=0.06)
    assert min(run["none", 1, 1 / 8]["metrics"]["roc_auc"]["mean"] for run in leaky) > 0.85
