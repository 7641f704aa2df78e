"""Multi-label models, against one machine of scikit-learn's for each label."""

import struct

import numpy as np
import pandas as pd
import pytest
from ballast import Model
from sklearn import metrics
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

NAMES = ["fraud", "late", "new"]
LABELS = ["--labels", ",".join(NAMES)]
EXACT = ["--scale", "none", "--tolerance", 1e-7]
MACHINE = ["-c", 2, "-g", 0.25, *EXACT]


def tagged(rows=300, seed=0):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, 4)).round(3)
    scores = np.column_stack([x[:, 0] - 1.5, x[:, 1] * x[:, 2] - 0.3, x[:, 0] + x[:, 3]])
    return x, (scores + 0.4 * random.normal(size=scores.shape) > 0).astype(int)


def save(ballast, name, x, y, **more):
    frame = pd.DataFrame(x, columns=list("abcd")).assign(**dict(zip(NAMES, y.T, strict=True)))
    frame.assign(**more).to_csv(ballast.folder / name, index=False)


def predict(ballast, name, *flags):
    ballast.run("predict", "model", name, "-o", "out.parquet", "--decision-values", *flags)
    return pd.read_parquet(ballast.folder / "out.parquet")


def reference(**options):
    return OneVsRestClassifier(SVC(C=2, gamma=0.25, tol=1e-7, **options))


def test_each_label_has_the_machine_that_it_would_have_alone(remote, device):
    (x, y), (new, _) = tagged(), tagged(seed=1)
    save(remote, "in.csv", x, y)
    pd.DataFrame(new, columns=list("abcd")).to_csv(remote.folder / "new.csv", index=False)
    job = remote.json("train", "in.csv", "-o", "model", *LABELS, *MACHINE, "--device", device)
    out = predict(remote, "new.csv", "--device", device)
    assert list(out) == [f"{kind}_{name}" for kind in ("prediction", "decision") for name in NAMES]
    expected = reference().fit(x, y)
    np.testing.assert_allclose(out.iloc[:, 3:], expected.decision_function(new), atol=1e-4)
    np.testing.assert_array_equal(out.iloc[:, :3], expected.predict(new))

    stored = Model.load(remote.folder / "model").message
    union = set().union(*(machine.support_ for machine in expected.estimators_))
    assert list(stored.support_rows) == sorted(union)
    assert stored.support_vectors.rows == job["train"]["support_vectors"] == len(union)
    assert [one["rows"] for one in job["train"]["classes"]] == list(y.sum(axis=0))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_weighted_machines_and_their_folds(remote, kernel):
    flags = ["--kernel", kernel, "--class-weight", "balanced"]
    options = {"kernel": kernel, "class_weight": "balanced"}
    x, y = tagged()
    save(remote, "in.csv", x, y, fold=np.arange(300) % 3)
    folds = ["--folds", 3, "--group", "fold"]
    job = remote.json("train", "in.csv", "-o", "model", *LABELS, *MACHINE, *flags, *folds)
    expected = reference(**options).fit(x, y).decision_function(x)
    np.testing.assert_allclose(predict(remote, "in.csv").iloc[:, 3:], expected, atol=1e-3)
    held_out = cross_val_predict(reference(**options), x, y, cv=PredefinedSplit(np.arange(300) % 3))
    validation = job["train"]["validation"]
    assert [one["correct"] for one in validation["classes"]] == list((held_out & y).sum(axis=0))
    assert validation["correct_rows"] == (held_out == y).all(axis=1).sum()


def test_labels_share_a_limit_on_the_vectors(remote):
    x, y = tagged()
    save(remote, "in.csv", x, y)
    job = remote.json("train", "in.csv", "-o", "model", *LABELS, "--max-vectors", 90, "--folds", 2)
    assert job["train"]["support_vectors"] <= 90
    assert metrics.roc_auc_score(y, predict(remote, "in.csv").iloc[:, 3:]) > 0.9


def test_libsvm_lines_and_lists_give_the_model_of_the_columns(remote):
    x, y = tagged()
    expected = reference().fit(x, y).decision_function(x)
    dump_svmlight_file(x, y, str(remote.folder / "in.svm"), multilabel=True, zero_based=False)
    lists = [[name for name, has in zip(NAMES, row, strict=True) if has] for row in y]
    frame = pd.DataFrame(x, columns=list("abcd"))
    frame.assign(tags=lists).to_parquet(remote.folder / "in.parquet")
    frame.assign(tags=[";".join(one) for one in lists]).to_csv(
        remote.folder / "in.csv", index=False
    )
    for name in "in.csv", "in.parquet", "in.svm":
        flags, names = ([], "012") if name == "in.svm" else (["--labels", "tags"], NAMES)
        remote.run("train", name, "-o", "model", *MACHINE, *flags)
        found = predict(remote, name)[[f"decision_{label}" for label in names]]
        np.testing.assert_allclose(found, expected, atol=1e-4)
        measured = remote.json("evaluate", "model", name)["evaluate"]["metrics"]
        assert measured["micro_f1"] == pytest.approx(
            metrics.f1_score(y, expected > 0, average="micro")
        )

    # No line of new rows need have several labels, or any.
    dump_svmlight_file(x, 0 * y, str(remote.folder / "new.svm"), multilabel=True, zero_based=False)
    np.testing.assert_allclose(predict(remote, "new.svm").iloc[:, 3:], expected, atol=1e-4)
    job = remote.json("tune", "in.svm", *MACHINE)["tune"]
    assert {one["remedy"] for one in job["candidates"]} == {"none", "weights", "mlsmote"}


def test_evaluate_gives_each_label_and_the_means_of_scikit_learn(remote):
    x, y = tagged(seed=1)
    save(remote, "in.csv", *tagged())
    save(remote, "new.csv", x, y)
    with (remote.folder / "new.csv").open("a") as file:
        file.write("1,1,1,1,,,\n")
    remote.run("train", "in.csv", "-o", "model", *LABELS, "--probability")
    out = predict(remote, "new.csv", "--probability").to_numpy()[:-1]
    predicted, chances, decisions = np.split(out, 3, axis=1)
    found = remote.json("evaluate", "model", "new.csv", "--report", "page.html")["evaluate"]
    assert (found["rows"], found["rows_unlabelled"]) == (300, 1)
    for name, measure, values in [
        ("precision", metrics.precision_score, predicted),
        ("recall", metrics.recall_score, predicted),
        ("f1", metrics.f1_score, predicted),
        ("roc_auc", metrics.roc_auc_score, decisions),
        ("average_precision", metrics.average_precision_score, decisions),
    ]:
        each = [label["metrics"][name] for label in found["labels"]]
        assert each == pytest.approx(measure(y, values, average=None))
        for mean in "micro", "macro":
            assert found["metrics"][f"{mean}_{name}"] == pytest.approx(
                measure(y, values, average=mean)
            )
    assert found["metrics"]["hamming_loss"] == pytest.approx(metrics.hamming_loss(y, predicted))
    assert found["metrics"]["subset_accuracy"] == pytest.approx(
        metrics.accuracy_score(y, predicted)
    )
    assert found["metrics"]["macro_brier_score"] == pytest.approx(np.mean((chances - y) ** 2))
    assert chances.mean(axis=0) == pytest.approx(y.mean(axis=0), abs=0.04)
    for text in (
        remote.read("page.html").decode(),
        remote.run("evaluate", "model", "new.csv").stdout,
    ):
        assert all(word in text for word in [*NAMES, "Micro mean", "Macro mean"])


def test_tuning_gives_each_label_its_own_threshold(remote):
    x, y = tagged()
    folds = np.arange(300) % 3
    save(remote, "in.csv", x, y, fold=folds)
    flags = [
        "-c",
        "0.01,2",
        "-g",
        0.25,
        *EXACT,
        "--oversample",
        "none",
        "--group",
        "fold",
        "--folds",
        3,
    ]
    job = remote.json(
        "tune", "in.csv", "-o", "model", *LABELS, *flags, "--threshold", "recall=0.9"
    )["tune"]
    assert (job["metric"], job["candidates"][0]["c"]) == ("macro_average_precision", 2)
    scores = cross_val_predict(
        reference(), x, y, cv=PredefinedSplit(folds), method="decision_function"
    )
    precisions = [
        metrics.average_precision_score(y[folds == k], scores[folds == k]) for k in range(3)
    ]
    assert job["candidates"][0]["metrics"][job["metric"]]["mean"] == pytest.approx(
        np.mean(precisions)
    )
    thresholds = np.array(job["label_thresholds"])
    hits = ((scores > thresholds) & (y == 1)).sum(axis=0)
    np.testing.assert_array_equal(hits, np.ceil(0.9 * y.sum(axis=0) - 1e-9))
    expected = reference().fit(x, y).decision_function(x) - thresholds
    np.testing.assert_allclose(predict(remote, "in.csv").iloc[:, 3:], expected, atol=1e-4)


def test_mlsmote_grows_the_rare_labels_and_leaves_probabilities_calibrated(remote):
    x, y = tagged(600)
    save(remote, "in.csv", x, y)
    flags = [*LABELS, "--oversample", "mlsmote", "--probability"]
    job = remote.json("train", "in.csv", "-o", "model", *flags)["train"]
    assert job["classes"][0]["rows_added"] >= 0.5 * y[:, 0].sum()
    chances = predict(remote, "in.csv", "--probability").filter(like="probability")
    assert list(chances.mean()) == pytest.approx(y.mean(axis=0), abs=0.025)
    tuned = remote.json(
        "tune", "in.csv", *flags, *MACHINE, "--metric", "f1", "--report", "page.html"
    )
    assert tuned["tune"]["metric"] == "tuned_macro_f1"

    remote.run("oversample", "in.csv", "-o", "grown.csv", *LABELS, "--ratio", 1)
    assert "--allow-synthetic" in remote.refuses("tune", "grown.csv", *LABELS, *MACHINE)
    assert "--allow-synthetic" in remote.refuses("evaluate", "model", "grown.csv")


def test_only_readers_that_know_several_labels_take_the_model(remote):
    save(remote, "in.csv", *tagged())
    remote.run("train", "in.csv", "-o", "model", *LABELS)
    remote.run("train", "in.csv", "-o", "plain", "--label", "fraud")
    assert [struct.unpack_from("<I", remote.read(name), 8) for name in ("model", "plain")] == [
        (3,),
        (2,),
    ]
    for flags in ["onnx"], ["libsvm"], ["libsvm", "--bare"]:
        error = remote.refuses("export", "model", "-o", "out", "--format", *flags)
        assert "a multi-label model cannot be written" in error
    assert "no named columns" in remote.refuses("predict", "model", "in.csv", "-o", "out.svm")


def test_the_spec_lists_the_remedies_that_were_tried(remote):
    dump_svmlight_file(*tagged(), str(remote.folder / "in.svm"), multilabel=True, zero_based=False)
    job = remote.json("tune", "in.svm", *MACHINE)
    assert job["spec"]["tune"]["remedies"] == ["none", "weights", "mlsmote"]


def test_a_label_of_one_row_is_pointed_out_and_keeps_the_threshold_zero(remote):
    x, y = tagged()
    y[:, 2] = np.arange(300) == 5
    save(remote, "in.csv", x, y)
    job = remote.json("tune", "in.csv", *LABELS, *MACHINE, "--oversample", "none")
    assert [one == 0 for one in job["tune"]["label_thresholds"]] == [False, False, True]
    assert "label 'new' has fewer rows than the 5 folds" in job["warnings"][0]


def test_a_bad_label_keeps_only_its_own_row_out_of_the_scores(remote):
    x, y = tagged()
    save(remote, "in.csv", x, y)
    remote.run("train", "in.csv", "-o", "model", *LABELS, *MACHINE)
    right = (predict(remote, "in.csv").iloc[:, :3].to_numpy() == y).all(axis=1)
    bad = np.isin(np.arange(300), [0, 77, 78, 299])
    save(remote, "new.csv", x, y, late=np.where(bad, "maybe", y[:, 1].astype(str)))
    job = remote.json("predict", "model", "new.csv", "-o", "out.csv", "--bad-rows", "null")
    found = job["predict"]
    assert (found["labelled_rows"], found["correct_rows"]) == (296, right[~bad].sum())
    assert "row 1, column 'late'" in job["warnings"][0]


def test_a_table_without_a_header_may_leave_out_the_labels(remote):
    x, y = tagged()
    np.savetxt(remote.folder / "in.csv", np.hstack([y, x]), "%g", ",")
    np.savetxt(remote.folder / "new.csv", x, "%g", ",")
    remote.run("train", "in.csv", "-o", "model", "--labels", "1,2,3")
    pd.testing.assert_frame_equal(predict(remote, "new.csv"), predict(remote, "in.csv"))
    assert "all of the columns 'column_1'" in remote.refuses("evaluate", "model", "new.csv")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--labels", "fraud,gone"], "there is no label column 'gone'"),
        (["--labels", "fraud,a"], "column 'a'"),
        (["--labels", "fraud,never"], "no row has the label 'never'"),
        ([*LABELS, "--label", "a"], "give --label or --labels"),
        ([*LABELS, "--type", "nu-svc"], "--type c-svc"),
        ([*LABELS, "--positive", "1"], "--positive is not for several labels"),
        ([*LABELS, "--oversample", "smote"], "several labels take mlsmote"),
        ([*LABELS, "--undersample", "random"], "undersampling is not for several labels"),
        (["--label", "fraud", "--oversample", "mlsmote"], "name their columns in --labels"),
    ],
)
def test_bad_labels_are_refused(remote, flags, message):
    save(remote, "in.csv", *tagged(), never=0)
    assert message in remote.refuses("train", "in.csv", "-o", "model", *flags)
