"""The folds that `train --folds`, `--probability` and `tune` share, and what they keep together."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from tables import blobs, customers

# A machine that learns its rows by heart.
SHARP = ["-c", 10, "-g", 2]


def save(ballast, frame):
    frame.to_parquet(ballast.folder / "in.parquet", index=False)


def tune(ballast, *flags):
    flags = ["--label", "label", *SHARP, "--oversample", "none", "--repeats", 3, *flags]
    return ballast.json("tune", "in.parquet", *flags)["tune"]


def area(summary):
    return summary["candidates"][0]["metrics"]["roc_auc"]["mean"]


def visits(identifier="customer_id"):
    """Four rows for each customer, nearly the same. The label is noise, but the same in each."""
    people = blobs(90, 60, distance=0).assign(**{identifier: 1000 + 7 * np.arange(150)})
    frame = pd.concat([people] * 4, ignore_index=True)
    features = frame.filter(like="x").columns
    frame[features] += np.random.default_rng(0).normal(0, 0.02, frame[features].shape)
    return frame


@pytest.mark.parametrize("flags", [[], ["--carry", "customer_id"]])
def test_the_rows_of_a_repeating_identifier_stay_together(remote, flags):
    save(remote, visits())
    summary = tune(remote, *flags)
    assert summary["fold_groups"] == {
        "columns": ["customer_id"],
        "copies": 0,
        "time": "",
        "date_columns": [],
    }
    assert area(summary) == pytest.approx(0.5, abs=0.12)


def test_any_column_can_be_the_group(remote):
    save(remote, visits("ward"))
    assert area(tune(remote, "--carry", "ward")) > 0.99
    assert area(tune(remote, "--group", "ward")) == pytest.approx(0.5, abs=0.12)


def test_identifiers_that_link_all_rows_need_a_choice(remote):
    frame = visits()
    save(remote, frame.assign(account_id=5000 + np.random.default_rng(0).integers(200, size=600)))
    message = remote.refuses("tune", "in.parquet", "--label", "label")
    assert "'customer_id', 'account_id'" in message
    assert "--group" in message
    assert area(tune(remote, "--group", "customer_id")) == pytest.approx(0.5, abs=0.12)


def test_a_customer_goes_before_a_thing_that_links_all_rows(remote):
    save(remote, visits().assign(movie_id=np.random.default_rng(0).integers(200, size=600)))
    assert tune(remote)["fold_groups"]["columns"] == ["customer_id"]


def test_a_placeholder_in_an_identifier_joins_nothing(remote):
    save(remote, blobs(300, 100).assign(customer_id=np.maximum(np.arange(400) - 250, 0)))
    assert tune(remote)["candidates"][0]["metrics"]["roc_auc"]["folds"] == 15


@pytest.mark.parametrize("features", [2, 6])
@pytest.mark.parametrize("how", ["random oversampling", "every row twice"])
def test_copies_stay_together(remote, how, features):
    areas = []
    for seed in range(3):
        frame = blobs(400, 100, features=features, distance=0, seed=seed)
        extra = (
            frame
            if how == "every row twice"
            else frame[frame.label == 1].sample(300, replace=True, random_state=0)
        )
        save(remote, pd.concat([frame, extra]))
        summary = tune(remote)
        assert summary["fold_groups"]["copies"] == len(extra)
        areas.append(area(summary))
    assert np.mean(areas) == pytest.approx(0.5, abs=0.1)


def test_synthetic_rows_with_only_one_number_stay_with_their_parents(remote):
    frame = blobs(500, 100, features=1, distance=0)
    categories = np.random.default_rng(0).choice(list("abcde"), (8, len(frame)))
    frame = frame.assign(**{f"kind{i}": column for i, column in enumerate(categories)})
    frame.to_parquet(remote.folder / "raw.parquet")
    remote.run("oversample", "raw.parquet", "-o", "in.parquet")
    assert area(tune(remote)) == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize("levels", [3, 8])
def test_rows_that_are_equal_by_chance_are_no_copies(remote, levels):
    """The label is a random function of two categories, which only equal rows can teach."""
    random = np.random.default_rng(0)
    a, b = random.integers(levels, size=(2, 1500))
    label = random.integers(2, size=(levels, levels))[a, b]
    save(
        remote, pd.DataFrame({"a": [f"a{i}" for i in a], "b": [f"b{i}" for i in b], "label": label})
    )
    summary = tune(remote)
    assert summary["fold_groups"]["copies"] == 0
    assert area(summary) > 0.99


def test_one_very_common_row_is_spread_over_the_folds(remote):
    frame = blobs(600, 100)
    frame.loc[frame.index[frame.label == 0][:200], frame.columns[:-1]] = 0
    save(remote, frame)
    assert tune(remote)["fold_groups"]["copies"] == 0


def test_probabilities_are_not_flattered_by_repeated_customers(remote):
    save(remote, visits())
    remote.run("train", "in.parquet", "-o", "model", "--label", "label", *SHARP, "--probability")
    new = blobs(300, 200, distance=0, seed=5)
    new.to_parquet(remote.folder / "new.parquet")
    remote.run("predict", "model", "new.parquet", "-o", "out.parquet", "--probability")
    chance = pd.read_parquet(remote.folder / "out.parquet").probability_1
    assert metrics.brier_score_loss(new.label, chance) < 1.05 * 0.4 * 0.6


@pytest.mark.parametrize("remedy", ["none", "weights", "smote"])
def test_training_has_the_folds_of_tuning(remote, remedy):
    frame = customers(200, 40).assign(ward=np.arange(240) // 6)
    frame.loc[0, "spend"] = (
        1e6  # Which would flatten the column in every fold, if all rows scaled it.
    )
    save(remote, frame)
    shared = ["--label", "churn", "-c", 2, "-g", 0.3, "--folds", 4, "--group", "ward", "--seed", 3]
    own = {
        "none": [],
        "weights": ["--class-weight", "balanced"],
        "smote": ["--oversample", "smote"],
    }
    trained = remote.json("train", "in.parquet", "-o", "model", *shared, *own[remedy])["train"]
    tuned = remote.json("tune", "in.parquet", *shared, "--oversample", remedy)["tune"]
    validation = trained["validation"]
    assert validation["rows"] == 240
    assert trained["fold_groups"]["columns"] == ["ward"]
    accuracy = tuned["candidates"][0]["metrics"]["accuracy"]["mean"]
    assert validation["correct_rows"] / 240 == pytest.approx(accuracy)


@pytest.mark.parametrize("lineage", [[], ["--lineage"]])
@pytest.mark.parametrize(
    "command",
    [
        "tune leaky.csv -c 1 -g 0.25",
        "train leaky.csv -o other --folds 3",
        "train leaky.csv -o other --probability",
        "evaluate model leaky.csv",
    ],
)
def test_validation_refuses_synthetic_rows(remote, command, lineage):
    save(remote, customers())
    remote.run("oversample", "in.parquet", "-o", "leaky.csv", *lineage)
    remote.run("train", "leaky.csv", "-o", "model")
    message = remote.refuses(*command.split())
    assert "synthetic rows" in message
    assert "--allow-synthetic" in message
    remote.run(*command.split(), "--allow-synthetic")
