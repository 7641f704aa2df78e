"""`ballast explain`, against Shapley values by brute force and scikit-learn's importances."""

import itertools
import math
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from browser import render
from harness import Ballast, Daemon, wait_until
from sklearn.datasets import dump_svmlight_file
from sklearn.inspection import permutation_importance
from sklearn.svm import SVC, SVR
from tables import blobs, customers

COLUMNS = ["spend", "calls", "months", "plan"]


def contributions(frame):
    return frame.filter(regex="^contribution_").rename(columns=lambda name: name[13:])


def importances(summary):
    return pd.DataFrame(summary["columns"]).set_index("name")


def explain(command, *arguments, source="in.csv"):
    """The summary and the rows of an explanation of the file `model`."""
    job = command.json("explain", "model", source, "-o", "out.parquet", *arguments)
    return job["explain"], pd.read_parquet(command.folder / "out.parquet")


def predict(command, rows):
    rows.to_parquet(command.folder / "mixed.parquet")
    command.run("predict", "model", "mixed.parquet", "-o", "scores.parquet", "--decision-values")
    return pd.read_parquet(command.folder / "scores.parquet")


def brute_force(score, rows, background):
    """Shapley values by their definition, over every set of columns and every background row."""
    columns = list(rows)
    sets = [s for size in range(len(columns) + 1) for s in itertools.combinations(columns, size)]
    own = rows.loc[rows.index.repeat(len(background))].reset_index(drop=True)
    others = pd.concat([background] * len(rows), ignore_index=True)
    mixed = pd.concat([others.assign(**{c: own[c] for c in s}) for s in sets], ignore_index=True)
    scores = np.asarray(score(mixed)).reshape(len(sets), len(rows), -1)
    worth = dict(zip(map(frozenset, sets), scores.mean(axis=2), strict=True))
    n = len(columns)
    values = {
        c: sum(
            (worth[s | {c}] - worth[s]) / (n * math.comb(n - 1, len(s)))
            for s in worth
            if c not in s
        )
        for c in columns
    }
    return pd.DataFrame(values, index=rows.index)


def rms(values):
    return float(np.sqrt(np.mean(np.square(np.asarray(values)))))


@pytest.fixture
def raw(tmp_path):
    """Customers with missing numbers and categories, also saved as in.csv."""
    frame = customers(90, 30)
    frame.loc[::7, "calls"] = np.nan
    frame.loc[::11, "plan"] = None
    frame.to_csv(tmp_path / "in.csv", index=False)
    return frame


@pytest.fixture
def trained(remote, raw):
    remote.run("train", "in.csv", "-o", "model", "--probability")
    return remote


def test_linear_contributions_are_exact(remote, raw):
    remote.run("train", "in.csv", "-o", "model", "--kernel", "linear")
    summary, rows = explain(remote)
    expected = brute_force(lambda x: predict(remote, x).decision, raw[COLUMNS], raw[COLUMNS])
    assert list(contributions(rows)) == COLUMNS
    np.testing.assert_allclose(contributions(rows), expected, atol=1e-5)
    assert (summary["permutations"], summary["standard_error"]) == (0, 0)


def test_sampled_contributions_approach_brute_force_within_their_stated_error(trained, raw, device):
    decisions = predict(trained, raw).decision
    expected = brute_force(lambda x: predict(trained, x).decision, raw[COLUMNS], raw[COLUMNS])
    for permutations, share in [(64, 0.1), (4096, 0.005)]:
        summary, rows = explain(trained, "--permutations", permutations, "--device", device)
        error = rms(contributions(rows) - expected)
        assert error < share * rms(expected)
        assert 0.5 < summary["standard_error"] / error < 2
        np.testing.assert_allclose(rows.score, decisions, atol=1e-4)
        assert summary["mean_score"] == pytest.approx(rows.score.mean(), abs=1e-12)
        np.testing.assert_allclose(
            contributions(rows).sum(axis=1), rows.score - rows.score.mean(), atol=1e-12
        )


def test_pairwise_interactions_need_no_sampling(remote, raw):
    remote.run("train", "in.csv", "-o", "model", "--kernel", "polynomial", "--degree", 2)
    _, rows = explain(remote, "--permutations", 8 * len(raw))
    expected = brute_force(lambda x: predict(remote, x).decision, raw[COLUMNS], raw[COLUMNS])
    np.testing.assert_allclose(contributions(rows), expected, atol=1e-4)


def test_a_sample_of_the_table_stands_for_all_of_it(remote):
    frame = blobs(1500, 500, features=3).sort_values("x0").assign(same=1.5)
    frame.to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model", "--label", "label", "--numeric", "same")
    summary, rows = explain(remote, "--sample-rows", 400, "--top", 5)
    features = frame[["x0", "x1", "x2", "same"]]
    expected = brute_force(
        lambda x: predict(remote, x).decision, features.iloc[rows.row - 1], features
    )
    assert summary["rows_measured"] == 400
    assert rms(contributions(rows).to_numpy() - expected.to_numpy()) < 0.05 * rms(expected)
    assert summary["mean_score"] == pytest.approx(predict(remote, frame).decision.mean(), abs=1e-9)
    np.testing.assert_allclose(contributions(rows).sum(axis=1), rows.score - summary["mean_score"])
    assert not rows.contribution_same.any()
    assert importances(summary).loc["same"].tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_many_classes(remote, kernel):
    frame = blobs(60, 30, features=3)
    frame["label"] = np.where(frame.label == 1, "a", np.where(frame.x0 > 0, "b", "c"))
    frame.to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model", "--kernel", kernel)

    def score(x):
        decisions = predict(remote, x)
        return (decisions.decision_b_vs_c - decisions.decision_a_vs_b) / 2

    features = frame.drop(columns="label")
    expected = brute_force(score, features, features)
    _, of_b = explain(remote, "--target", "b")
    assert rms(contributions(of_b) - expected) < 0.005 * rms(expected)

    summary, own = explain(remote, "--permutations", 64, "--report", "why.html")
    best = own.score.idxmax()
    assert re.search(
        rf"Row {best + 1}: score \S+ for {own.prediction[best]}<", remote.read("why.html").decode()
    )
    is_b = own.prediction == "b"
    assert "mean_score" not in summary
    assert own.mean_score.nunique() == 3
    np.testing.assert_allclose(own.score[is_b], of_b.score[is_b])
    assert rms((contributions(own) - expected)[is_b]) < 0.1 * rms(expected[is_b])
    np.testing.assert_allclose(
        contributions(own).sum(axis=1), own.score - own.mean_score, atol=1e-12
    )
    evaluation = remote.json("evaluate", "model", "in.csv")["evaluate"]
    assert summary["baseline"] == pytest.approx(evaluation["metrics"]["roc_auc"])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_one_of_several_labels(remote, kernel):
    features = blobs(60, 30, features=3).drop(columns="label")
    frame = features.assign(a=(features.x0 > 0.5) * 1, b=(features.x2 < 0) * 1)
    frame.to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model", "--labels", "a,b", "--kernel", kernel)
    assert re.search("--target.*'a'.*'b'", remote.refuses("explain", "model", "in.csv"))
    summary, rows = explain(remote, "--target", "b")
    expected = brute_force(lambda x: predict(remote, x).decision_b, features, features)
    assert rms(contributions(rows) - expected) < 0.005 * rms(expected)
    assert (rows.prediction_b == (rows.score > 0)).all()
    assert (summary["target"], summary["columns"][0]["name"]) == ("b", "x2")
    assert summary["baseline"] > 0.95


def test_one_class_ranks_outliers(remote):
    frame = blobs(80, 0, features=3).drop(columns="label")
    frame.to_csv(remote.folder / "usual.csv", index=False)
    remote.run("train", "usual.csv", "-o", "model", "--type", "one-class", "--nu", 0.1)
    frame.loc[17] = [0, 9, 0]
    frame.to_csv(remote.folder / "in.csv", index=False)
    summary, rows = explain(remote, "--target=-1", "--top", 1)
    assert summary["metric"] == "score_change"
    assert (rows.row[0], rows.prediction[0]) == (18, -1)
    assert rows.reason_1[0].startswith("x1 = 9 (+")


@pytest.mark.parametrize(
    ("metric", "scoring"),
    [
        ("roc_auc", "roc_auc"),
        ("average_precision", "average_precision"),
        ("root_mean_squared_error", "neg_root_mean_squared_error"),
        ("r2", "r2"),
    ],
)
def test_importances_agree_with_scikit_learn(remote, metric, scoring):
    frame = blobs(220, 80, features=3)
    frame["x1"] -= frame.label
    frame["x2"] -= 1.5 * frame.label
    flags, peer = ["-c", 1, "-g", 0.3, "--scale", "none"], SVC(gamma=0.3)
    if metric.startswith(("root", "r2")):
        flags, peer = [*flags, "--type", "epsilon-svr", "--epsilon", 0.1], SVR(gamma=0.3)
    frame.to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model", *flags)
    job = remote.json("explain", "model", "in.csv", "--metric", metric, "--repeats", 400)
    found = importances(job["explain"])

    x, y, repeats = frame[["x0", "x1", "x2"]].to_numpy(), frame.label, 60
    expected = permutation_importance(
        peer.fit(x, y), x, y, scoring=scoring, n_repeats=repeats, random_state=0
    )
    assert list(found.index) == [f"x{i}" for i in np.argsort(-expected.importances_mean)]
    found = found.sort_index()
    allowed = 4 * expected.importances_std / np.sqrt(repeats)
    assert (abs(found.importance - expected.importances_mean) < allowed).all()
    np.testing.assert_allclose(found.importance_sd, expected.importances_std, rtol=0.4)


def test_without_labels_importance_is_the_change_in_the_score(remote, raw):
    remote.run("train", "in.csv", "-o", "model", "--kernel", "linear")
    raw.drop(columns="churn").to_csv(remote.folder / "new.csv", index=False)
    summary, rows = explain(remote, "--repeats", 300, source="new.csv")
    assert summary["metric"] == "score_change"
    assert "baseline" not in summary
    for name, values in contributions(rows).items():
        expected = np.abs(np.subtract.outer(values.to_numpy(), values.to_numpy())).mean()
        assert importances(summary).importance[name] == pytest.approx(expected, rel=0.03)
    assert "using no label" in remote.run("explain", "model", "new.csv").stdout
    assert explain(remote, "--repeats", 300, "--ignore-label")[0] == summary
    assert "no row has a label" in remote.refuses(
        "explain", "model", "new.csv", "--metric", "roc_auc"
    )

    raw.assign(churn="stay").to_csv(remote.folder / "same.csv", index=False)
    assert "labels do not differ" in remote.run("explain", "model", "same.csv").stderr


def test_a_ranked_list_with_reasons(trained, raw):
    _, everyone = explain(trained, "--permutations", 64)
    flags = ["--top", 10, "--keep", "customer_id,spend", "--permutations", 64]
    summary = trained.json("explain", "model", "in.csv", "-o", "list.csv", *flags)["explain"]
    listed = pd.read_csv(trained.folder / "list.csv", float_precision="round_trip")
    assert list(listed)[:10] == [
        *["customer_id", "spend", "prediction", "probability_leave", "probability_stay"],
        *["row", "score", "reason_1", "reason_2", "reason_3"],
    ]
    assert (summary["rows"], summary["rows_explained"], summary["target"]) == (120, 10, "leave")
    best = everyone.nlargest(10, "score")
    assert listed.customer_id.tolist() == raw.customer_id[best.index].tolist()
    assert listed.row.tolist() == (best.index + 1).tolist()
    assert listed.probability_leave.tolist() == best.probability_leave.tolist()
    assert (contributions(listed).to_numpy() == contributions(best).to_numpy()).all()

    for index, row in everyone.iterrows():
        amounts = contributions(everyone).loc[index].nlargest(3)
        for place, (name, amount) in enumerate(amounts.items(), 1):
            cell = raw[name][index]
            text = "is missing" if pd.isna(cell) else f"= {cell}".removesuffix(".0")
            reason = row[f"reason_{place}"]
            assert reason == f"{name} {text} ({amount:+.3g})" if amount > 0 else pd.isna(reason)


def test_the_other_class_has_the_opposite_score(trained):
    _, leave = explain(trained, "--reasons", 0)
    _, stay = explain(trained, "--reasons", 0, "--target", "stay")
    assert "reason_1" not in stay
    assert stay.score.equals(-leave.score)
    np.testing.assert_allclose(contributions(stay), -contributions(leave), atol=0.01)


def test_bad_rows_can_be_left_unexplained(trained, raw):
    bad = raw.astype({"spend": str})
    bad.loc[5, "spend"] = "lots"
    bad.to_csv(trained.folder / "bad.csv", index=False)
    raw.drop(index=5).to_csv(trained.folder / "good.csv", index=False)
    assert "--bad-rows null" in trained.refuses("explain", "model", "bad.csv", "-o", "out.csv")
    _, good = explain(trained, source="good.csv")
    summary, rows = explain(trained, "--bad-rows", "null", source="bad.csv")
    assert (summary["rows"], summary["bad_rows"], summary["rows_explained"]) == (120, 1, 119)
    assert "'lots'" in rows.reason[5]
    assert rows.drop(columns="reason").loc[5].isna().all()
    pd.testing.assert_frame_equal(rows.drop(index=5, columns="reason").reset_index(drop=True), good)
    _, top = explain(trained, "--bad-rows", "null", "--top", 500, source="bad.csv")
    assert top.row.tolist() == (rows.score.dropna().sort_values(ascending=False).index + 1).tolist()


def test_the_result_depends_on_the_seed_and_not_on_memory_or_threads(remote, tmp_path_factory):
    blobs(1000, 200, features=12, distance=2).to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model")
    flags = ["--permutations", 32, "--device", "cpu"]
    summary, rows = explain(remote, *flags)
    with Daemon(
        tmp_path_factory.mktemp("small"), "--host-memory", "64MiB", "--threads", "1"
    ) as small:
        again = explain(Ballast(remote.folder, remote.scratch, small.address), *flags)
    assert again[0] == summary
    assert again[1].equals(rows)
    other, other_rows = explain(remote, *flags, "--seed", 1)
    assert importances(other).importance.tolist() != importances(summary).importance.tolist()
    difference = rms(contributions(other_rows) - contributions(rows))
    assert 0.7 < difference / (np.sqrt(2) * summary["standard_error"]) < 1.4


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_sparse_rows_and_imported_models(remote, kernel):
    frame = blobs(50, 30, features=4)
    features = frame.drop(columns="label").where(lambda x: x > 0.3, 0)
    dump_svmlight_file(features, frame.label, str(remote.folder / "in.svm"), zero_based=False)
    frame.assign(**features).to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.svm", "-o", "own", "--kernel", kernel)
    remote.run("export", "own", "--format", "libsvm", "-o", "model")
    expected = brute_force(lambda x: predict(remote, x).decision, features, features)
    for source, names in [("in.svm", "features_1 features_4"), ("in.csv", "x0 x3")]:
        found = contributions(explain(remote, source=source)[1])
        assert list(found)[::3] == names.split()
        assert rms(found.to_numpy() - expected.to_numpy()) < 0.005 * rms(expected)


def test_vectors_beside_other_columns(remote):
    frame = blobs(50, 30, features=3).assign(plan=["a", "b"] * 40)
    frame.loc[::9, "x2"] = np.nan

    def packed(x):
        return x.drop(columns=["x1", "x2"]).assign(v=list(x[["x1", "x2"]].to_numpy()))

    packed(frame).to_parquet(remote.folder / "in.parquet")
    remote.run("train", "in.parquet", "-o", "model")
    features = frame[["x0", "plan", "x1", "x2"]]
    expected = brute_force(lambda x: predict(remote, packed(x)).decision, features, features)
    found = contributions(explain(remote, source="in.parquet")[1])
    assert list(found) == ["x0", "plan", "v_0", "v_1"]
    assert rms(found.to_numpy() - expected.to_numpy()) < 0.005 * rms(expected)


def test_very_wide_rows(remote):
    def write(name, rows, each):
        lines = (
            f"{i % 2} 5:{i % 2} " + " ".join(f"{10**6 + i * each + j}:0.1" for j in range(each))
            for i in range(rows)
        )
        (remote.folder / name).write_text("\n".join(lines) + "\n")

    write("few.svm", 40, 2)
    write("many.svm", 40, 300)
    remote.run("train", "few.svm", "-o", "model", "-g", 0.5)
    summary, rows = explain(remote, source="few.svm")
    assert (len(summary["columns"]), summary["columns"][0]["name"]) == (81, "features_5")
    assert rows.reason_1[1].startswith("features_5 = 1 (+")
    assert "more than 10,000 columns" in remote.refuses("explain", "model", "many.svm")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--top 5", "name the output with -o"),
        ("-o out.csv --top 0", "--top must be at least 1"),
        ("-o out.csv --keep nobody", "'nobody'"),
        ("-o out.csv --permutations 1", "--permutations must be from 8"),
        ("-o out.csv --reasons=-1", "--reasons must be from 0"),
        ("-o out.svm", "write CSV or Parquet"),
        ("-o model", "would replace"),
        ("--repeats 1", "--repeats must be from 2"),
        ("--metric r2", "roc_auc, average_precision or score_change, not 'r2'"),
        ("--target gone", "'leave'.*'stay'"),
    ],
)
def test_bad_options(trained, flags, message):
    assert re.search(message, trained.refuses("explain", "model", "in.csv", *flags.split()))


def test_what_cannot_be_explained(trained, raw):
    def refusal(frame, *flags):
        frame.to_csv(trained.folder / "other.csv", index=False)
        return trained.refuses("explain", "model", "other.csv", "-o", "out.csv", *flags)

    assert "at least 2 rows" in refusal(raw[:1])
    assert "lacks 1 column" in refusal(raw.drop(columns="spend"))
    assert "--ignore-label" in refusal(raw.assign(churn="unknown"))
    assert "has a column of that name" in refusal(raw.assign(score=1), "--keep", "score")
    raw[:5].to_csv(trained.folder / "five.csv", index=False)
    assert "only 5 rows" in trained.run("explain", "model", "five.csv").stderr

    trained.run("train", "in.csv", "-o", "model", "--label", "spend", "--type", "epsilon-svr")
    assert "regression" in refusal(raw, "--target", "leave")
    (trained.folder / "kernel.svm").write_text("1 0:1 1:1 2:0\n-1 0:2 1:0 2:1\n")
    trained.run("train", "kernel.svm", "-o", "model", "--kernel", "precomputed")
    assert "precomputed kernel" in trained.refuses("explain", "model", "kernel.svm")


def test_a_long_table_streams_and_a_result_that_does_not_fit_is_refused(remote, tmp_path_factory):
    frame = blobs(300_000, 3000, features=40).astype("float32")
    frame.to_parquet(remote.folder / "in.parquet", row_group_size=10_000)
    frame[:2000].to_parquet(remote.folder / "some.parquet")
    remote.run("train", "some.parquet", "-o", "model", "--kernel", "linear")
    flags = ["--host-memory", "96MiB", "--threads", "2"]
    with Daemon(tmp_path_factory.mktemp("small"), *flags) as small:
        command = Ballast(remote.folder, remote.scratch, small.address)
        few = ["--sample-rows", 2000, "--device", "cpu"]
        explain(command, *few, source="some.parquet")
        before = small.memory_mib("VmHWM")
        _, rows = explain(command, *few, "--top", 100, source="in.parquet")
        assert small.memory_mib("VmHWM") - before < 96
        assert frame.label[rows.row - 1].all()
        assert "--top" in command.refuses(
            "explain", "model", "in.parquet", "-o", "all.csv", *few, code=1
        )


def test_a_detached_explanation_can_be_fetched(trained):
    trained.run("explain", "model", "in.csv", "-o", "now.csv", "--top", 5)
    job = trained.run("explain", "model", "in.csv", "-o", "later.csv", "--top", 5, "--detach")
    trained.run("jobs", "fetch", job.stdout.strip(), "-o", "later.csv")
    assert trained.read("later.csv") == trained.read("now.csv")
    job = trained.run("explain", "model", "in.csv", "--detach")
    assert "no rows" in trained.refuses("jobs", "fetch", job.stdout.strip(), "-o", "none.csv")


def test_progress_and_cancelling(remote):
    blobs(1500, 1500, features=20, distance=0).to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model")
    flags = ["-o", "out.csv", "--permutations", 2**16, "--detach"]
    job = remote.run("explain", "model", "in.csv", *flags).stdout.strip()
    wait_until(lambda: remote.json("jobs", "show", job)["phase"] == "predict", "the scores")
    wait_until(lambda: 1e-5 < remote.json("jobs", "show", job)["progress"] < 0.01, "progress")
    assert "is cancelled" in remote.run("jobs", "cancel", job).stdout


def test_the_report(private, raw, tmp_path_factory):
    hostile = "<script>alert(1)</script>"
    raw.rename(columns={"spend": hostile}).replace({"plus": "<b>&"}).to_csv(
        private.folder / "in.csv", index=False
    )
    private.run("train", "in.csv", "-o", "model")
    summary = private.json("explain", "model", "in.csv", "--report", "why.html")["explain"]
    assert summary["rows_explained"] == len(raw)
    page = render(private.folder / "why.html", tmp_path_factory.mktemp("browser"))
    for text in ["Fall in ROC AUC", "Contributions", "The highest scores", hostile, "<b>& ("]:
        assert text in page["text"]
    assert f"{summary['columns'][0]['importance']:.3f}" in page["text"]
    assert "script" not in page["tags"]
    assert page["overflow"] == 0
    assert max(width for width, _ in page["marks"]) > 200


def test_a_model_of_version_1_ranks_the_rare_class_and_keeps_its_threshold(remote):
    folder = Path(__file__).parents[1] / "fixtures" / "model-1"
    shutil.copy(folder / "tuned.model", remote.folder / "model")
    labelled = pd.read_csv(folder / "rows.csv")
    labelled.to_csv(remote.folder / "in.csv", index=False)
    expected = pd.read_csv(folder / "tuned.csv")
    summary, rows = explain(remote)
    assert summary["target"] == "leave"
    np.testing.assert_allclose(rows.score, -expected.decision, atol=1e-4)
    assert rows.prediction.tolist() == expected.prediction.tolist()
    probabilities = pd.read_csv(folder / "tuned.probability.csv").probability_leave
    np.testing.assert_allclose(rows.probability_leave, probabilities, atol=1e-4)
    assert "'leave' was chosen" in remote.run("explain", "model", "in.csv").stderr
    assert "chosen" not in remote.run("explain", "model", "in.csv", "--target", "stay").stderr


@pytest.mark.parametrize("flags", [[], ["--ignore-label"]])
@pytest.mark.parametrize(("common", "rare"), [(0, 1), (4, 2)])
def test_a_libsvm_model_ranks_the_rare_class(remote, common, rare, flags):
    lines = [f"{common} 1:{i / 40}" for i in range(1, 31)] + [f"{rare} 1:{i}" for i in range(3, 9)]
    (remote.folder / "in.svm").write_text("\n".join(lines) + "\n")
    remote.run("svm-train", "-t", 0, "in.svm", "model")
    summary, rows = explain(remote, "--top", 2, *flags, source="in.svm")
    assert summary["target"] == str(rare)
    assert rows.row.tolist() == [36, 35]


def test_rounding_is_no_reason(remote, raw):
    remote.run("train", "in.csv", "-o", "model", "--kernel", "linear")
    same = raw.assign(spend=777.7, calls=np.nan, months=[3, 4, 5] * 40)
    same.to_csv(remote.folder / "in.csv", index=False)
    for target in ["leave", "stay"]:
        _, rows = explain(remote, "--target", target, "--reasons", 4)
        assert not contributions(rows)[["spend", "calls"]].to_numpy().any()
        reasons = rows.filter(like="reason_").stack().dropna()
        assert reasons.str.match("plan |months = [35]").all()


def test_reasons_spell_cells_as_people_write_them(remote):
    frame = pd.DataFrame(
        {
            "note": ["called\r\ntwice", "none yet"] * 15,
            "v": list(np.float32([[0.1, 0], [-0.7, 0]] * 15)),
            "label": [1, 0] * 15,
        }
    )
    frame.to_parquet(remote.folder / "in.parquet")
    remote.run("train", "in.parquet", "-o", "model", "--kernel", "linear")
    _, rows = explain(remote, "--top", 1, source="in.parquet")
    cells = {reason.partition(" (")[0] for reason in [rows.reason_1[0], rows.reason_2[0]]}
    assert cells == {"note = called twice", "v_0 = 0.1"}


def test_the_figures_say_what_they_cover(remote):
    blobs(150, 50, features=9).to_csv(remote.folder / "in.csv", index=False)
    remote.run("train", "in.csv", "-o", "model")

    def shown(*flags):
        flags = ["-o", "out.csv", "--report", "why.html", "--permutations", 8, *flags]
        printed = remote.run("explain", "model", "in.csv", *flags).stdout
        return printed + remote.read("why.html").decode()

    some = shown("--top", 10, "--sample-rows", 150)
    assert "from only the 10 with the highest scores" in some
    assert some.count("not counting that of the sample") == 2
    assert not re.search("from only|not counting|the other 1", shown("--top", 200))


def test_an_importance_that_rounds_to_zero_has_no_sign(remote):
    # The model gives x1 a tiny weight of the wrong sign, so shuffling it helps a little.
    (remote.folder / "model").write_text(
        "svm_type epsilon_svr\nkernel_type linear\nnr_class 2\ntotal_sv 1\nrho 0\nSV\n"
        "1 1:1 2:-0.0001\n"
    )
    x = np.random.default_rng(0).normal(size=(100, 2))
    dump_svmlight_file(x, x.sum(axis=1), str(remote.folder / "in.svm"), zero_based=False)
    assert -0.001 < importances(explain(remote, source="in.svm")[0]).importance.features_2 < 0
    printed = remote.run("explain", "model", "in.svm", "--report", "why.html").stdout
    assert re.search(r"features_2 +0\.0+ ", printed)
    assert re.search(r">0\.0+ ±", remote.read("why.html").decode())
