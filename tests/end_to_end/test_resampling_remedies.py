"""Undersampling and SMOGN as steps of training and tuning."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from tables import blobs

MACHINE = ["-c", 1, "-g", 0.25, "--scale", "none", "--tolerance", 1e-7]
RELEVANCE = ["--relevance", "200=0", "--relevance", "280=1"]


def decisions(ballast, model, name):
    ballast.run("predict", model, name, "-o", "out.parquet", "--decision-values")
    return pd.read_parquet(ballast.folder / "out.parquet").decision


@pytest.mark.parametrize("method", ["random", "nearmiss", "tomek", "enn"])
def test_each_fold_undersamples_only_its_own_training_rows(remote, method):
    frame = blobs(300, 60, distance=0.8)
    folds = np.arange(360) % 2
    frame.assign(fold=folds).to_parquet(remote.folder / "in.parquet")
    remedy = "undersample" if method == "random" else method
    flags = [*MACHINE, "--oversample", remedy, "--group", "fold", "--folds", 2]
    (candidate,) = remote.json("tune", "in.parquet", *flags)["tune"]["candidates"]
    expected = []
    for fold in range(2):
        frame[folds != fold].to_parquet(remote.folder / "part.parquet", index=False)
        frame[folds == fold].to_parquet(remote.folder / "held.parquet", index=False)
        flags = ["--method", method, "--scale", "none"]
        remote.run("undersample", "part.parquet", "-o", "kept.parquet", *flags)
        remote.run("train", "kept.parquet", "-o", "apart", *MACHINE, "--positive", 1)
        remote.run("train", "part.parquet", "-o", "whole", *MACHINE, "--undersample", method)
        scores = decisions(remote, "apart", "held.parquet")
        np.testing.assert_allclose(decisions(remote, "whole", "held.parquet"), scores, atol=1e-5)
        expected.append(metrics.roc_auc_score(frame.label[folds == fold], scores))
    assert candidate["metrics"]["roc_auc"]["mean"] == pytest.approx(np.mean(expected))


@pytest.mark.parametrize(
    ("flags", "added", "removed"),
    [
        (["--undersample", "random"], 0, 1500),
        (["--undersample", "random", "--undersample-ratio", 0.5], 0, 1400),
        (["--oversample", "smote", "--undersample", "random"], 300, 1200),
        (["--oversample", "smote", "--ratio", 0.5, "--undersample", "random"], 700, 800),
    ],
)
def test_sizes_and_probabilities_after_undersampling(remote, flags, added, removed):
    blobs(1600, 100, distance=1).to_parquet(remote.folder / "in.parquet")
    blobs(3200, 200, distance=1, seed=1).to_parquet(remote.folder / "new.parquet")
    job = remote.json("train", "in.parquet", "-o", "model", "--probability", "--folds", 5, *flags)[
        "train"
    ]
    assert (job["rows"], job["rows_added"], job["rows_removed"]) == (1700, added, removed)
    assert [one["rows_removed"] for one in job["classes"]] == [0, removed]
    assert [one["actual"] for one in job["validation"]["classes"]] == [100, 1600]
    remote.run("predict", "model", "new.parquet", "-o", "out.csv", "--probability")
    assert pd.read_csv(remote.folder / "out.csv").probability_1.mean() == pytest.approx(
        1 / 17, abs=0.015
    )


@pytest.mark.parametrize("method", ["tomek", "enn"])
def test_cleaning_after_smote_is_that_of_oversample(remote, method):
    blobs(300, 60, distance=0.8).to_parquet(remote.folder / "in.parquet")
    flags = ["--oversample", "smote", "--undersample", method]
    trained = remote.json("train", "in.parquet", "-o", "model", "--scale", "none", *flags)["train"]
    remote.run("oversample", "in.parquet", "-o", "out.csv", "--scale", "none", "--clean", method)
    left = pd.read_csv(remote.folder / "out.csv").label.value_counts()
    assert [one["rows_removed"] for one in trained["classes"]] == [300 - left[1], 300 - left[0]]
    assert left[0] < 300


def test_smogn_lifts_the_estimates_of_rare_values(remote):
    def claims(seed):
        frame = blobs(800, 0, seed=seed)
        noise = np.random.default_rng(seed + 9).normal(size=800)
        return frame.assign(label=np.exp(0.7 * frame.x0 + 0.5 * noise))

    claims(0).to_parquet(remote.folder / "in.parquet")
    claims(1).to_parquet(remote.folder / "new.parquet")
    rare = claims(1).label > claims(1).label.quantile(0.95)
    errors = []
    for flags in [], ["--oversample", "smogn"]:
        remote.run("train", "in.parquet", "-o", "model", "--type", "epsilon-svr", *flags)
        errors.append(
            (decisions(remote, "model", "new.parquet") - claims(1).label)[rare].abs().mean()
        )
    assert errors[1] < 0.8 * errors[0]
    flags = [
        "--type",
        "epsilon-svr",
        *MACHINE,
        "--oversample",
        "none,smogn",
        "--report",
        "page.html",
    ]
    job = remote.json("tune", "in.parquet", *flags)["tune"]
    assert {one["remedy"]: one["fault"] for one in job["candidates"]} == {"none": "", "smogn": ""}
    assert job["validation"]["rows"] == 800


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["train", "--undersample-ratio", 0.5], "name its method in --undersample"),
        (
            ["train", "--undersample", "enn", "--undersample-ratio", 0.5],
            "is for random and nearmiss",
        ),
        (["train", "--undersample", "random", "--undersample-ratio", 0], "above 0"),
        (["train", "--undersample", "random", "--type", "nu-svr"], "undersampling is for c-svc"),
        (["train", "--oversample", "smogn"], "smogn is for regression"),
        (["tune", "--oversample", "undersample+smote"], "as in smote+undersample"),
        (["train", "--values", "any"], "--values and --relevance need --oversample"),
        (["tune", "--oversample", "none,weights", "--values", "any"], "is for oversampling"),
        (["tune", "--type", "nu-svr", "--oversample", "none", *RELEVANCE], "is for smogn"),
    ],
)
def test_remedies_that_do_not_apply_are_refused(remote, command, message):
    blobs().to_parquet(remote.folder / "in.parquet")
    assert message in remote.refuses(*command, "in.parquet", "-o", "model")


def test_large_numbers_are_shown_without_an_exponent(remote):
    frame = 13000 * blobs(300, 0).drop(columns="label") + 50000
    frame.assign(claim=np.exp(frame.x0 / 13000) * 1000).to_parquet(remote.folder / "in.parquet")
    flags = ["--type", "epsilon-svr", "-c", 16384, "-g", 0.25, "--oversample", "smogn"]
    shown = remote.run("tune", "in.parquet", *flags, "--report", "page.html").stdout
    page = remote.read("page.html").decode()
    assert "Drift by column" in page
    for text in shown, page:
        assert "16,384" in text
        assert "e+0" not in text


@pytest.mark.parametrize("command", [["train"], ["tune", *MACHINE, "--folds", 2]])
def test_training_takes_the_options_that_smogn_advises(remote, command):
    frame = blobs(300, 0).drop(columns="label")
    job = [*command, "in.parquet", "-o", "model", "--label", "claim", "--type", "epsilon-svr"]
    job += ["--oversample", "smogn"]
    for claims, advice in [
        (np.exp(frame.x0).mask(frame.index % 10 == 0, -999), ["--values", "any"]),
        (frame.x0.rank(), RELEVANCE),
    ]:
        frame.assign(claim=claims).to_parquet(remote.folder / "in.parquet")
        assert advice[0] in remote.refuses(*job)
        remote.run(*job, *advice)


def test_tune_tries_smogn_if_it_is_given_a_relevance(remote):
    frame = blobs(300, 0)
    frame.assign(label=frame.x0.rank()).to_parquet(remote.folder / "in.parquet")
    job = remote.json("tune", "in.parquet", "--type", "epsilon-svr", *MACHINE, *RELEVANCE)["tune"]
    assert {one["remedy"] for one in job["candidates"]} == {"none", "smogn"}
