"""Training on a table that was oversampled beforehand."""

import numpy as np
import pandas as pd
import pytest
from tables import blobs


def accounts(open_rows=400, closed_rows=40):
    """By their names alone, the common class would be the positive one."""
    frame = blobs(open_rows, closed_rows)
    return frame.assign(label=np.where(frame.label == 1, "closed", "open"))


def oversample(remote, frame, *flags):
    frame.to_parquet(remote.folder / "raw.parquet", index=False)
    remote.run("oversample", "raw.parquet", "-o", "in.parquet", *flags)
    return pd.read_parquet(remote.folder / "in.parquet")


def positive(remote, frame, *flags):
    frame.to_parquet(remote.folder / "in.parquet", index=False)
    return remote.json("train", "in.parquet", "-o", "model", *flags)["train"]["positive"]


@pytest.mark.parametrize(
    "flags", [[], ["--method", "random"], ["--method", "random", "--shrinkage", 1, "--lineage"]]
)
def test_the_oversampled_class_stays_positive_in_any_order(remote, flags):
    balanced = oversample(remote, accounts(), *flags)
    for frame in (balanced, balanced[::-1], balanced.sample(frac=1, random_state=0)):
        assert positive(remote, frame) == "closed"
    summary = remote.json("evaluate", "model", "raw.parquet")["evaluate"]
    assert summary["positive"] == "closed"
    assert summary["metrics"]["roc_auc"] > 0.9
    assert positive(remote, balanced, "--positive", "open") == "open"


def test_names_decide_between_equal_classes_of_real_rows(remote):
    real = accounts(200, 200)
    assert positive(remote, real) == "open"
    assert positive(remote, pd.concat([real] * 3)) == "open"


@pytest.mark.parametrize("command", ["train", "tune"])
def test_probabilities_are_not_fitted_to_a_class_of_copies(remote, command):
    oversample(remote, accounts(), "--method", "random")
    job = [command, "in.parquet", "-o", "model", "-c", 1, "-g", 0.25]
    message = remote.refuses(*job, "--probability")
    assert "360 of the 400 rows of class 'closed' are copies" in message
    assert "--allow-synthetic" in message
    remote.run(*job, "--probability", "--allow-synthetic")
    remote.run(*job, "--folds", 3)


def test_probabilities_are_fitted_where_every_class_has_copies(remote):
    assert positive(remote, pd.concat([accounts()] * 3), "--probability") == "closed"
