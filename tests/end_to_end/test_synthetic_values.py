"""Validation of a regression refuses the rows that SMOGN made, and takes real ones."""

import numpy as np
import pandas as pd
import pytest
from tables import blobs

MACHINE = ["-c", 1, "-g", 0.25, "--scale", "none"]
VALIDATE = ["train", "-o", "model", "--label", "claim", "--type", "epsilon-svr", "--folds", 2]


@pytest.mark.parametrize("flags", [[], ["--lineage"]])
@pytest.mark.parametrize("features", [4, 30], ids=["interpolated", "noisy"])
def test_rows_that_smogn_made_are_not_scored(remote, flags, features):
    frame = blobs(300, 0, features=features).drop(columns="label")
    frame.assign(claim=np.exp(frame.x0)).to_parquet(remote.folder / "in.parquet")
    label, regression = ["--label", "claim"], ["--type", "epsilon-svr", *MACHINE]
    remote.run("oversample", "in.parquet", "-o", "more.csv", *label, "--method", "smogn", *flags)
    remote.run("train", "more.csv", "-o", "model", *label, *regression)
    remote.run("evaluate", "model", "in.parquet")
    for command in ["tune", "more.csv", *label, *regression], ["evaluate", "model", "more.csv"]:
        assert "holds synthetic rows" in remote.refuses(*command)
        remote.run(*command, "--allow-synthetic")


@pytest.mark.parametrize("noise", [0, 0.01], ids=["straight", "measured again"])
def test_real_series_are_not_taken_for_smogns_rows(remote, noise):
    random = np.random.default_rng(0)
    loans = pd.DataFrame(
        random.lognormal(8, 0.5, (150, 4)), columns=["sum", "income", "rent", "fee"]
    )
    frame = (
        loans.round().reset_index(names="loan").merge(pd.Series(range(12), name="month"), "cross")
    )
    if noise:
        frame[list(loans)] *= random.normal(1, noise, (len(frame), 4))
        frame = frame.drop(columns="month").assign(loss=frame["sum"] * 0.1)
    else:
        frame["sum"] = (frame["sum"] * (1 - frame.month / 36)).round(2)
        frame["loss"] = (frame["sum"] * random.normal(0.1, 0.03, len(frame))).round(2)
    frame.to_csv(remote.folder / "in.csv", index=False)
    flags = ["--label", "loss", "--type", "epsilon-svr", "--folds", 3, "--group", "loan"]
    assert remote.json("train", "in.csv", "-o", "model", *flags)["train"]["rows"] == 1800


def test_whole_readings_that_cluster_in_one_third_are_not_taken_for_noise(remote):
    random = np.random.default_rng(0)
    states = random.integers(0, 1000, (30, 6)).repeat(20, axis=0) + random.integers(0, 2, (600, 6))
    frame = pd.DataFrame(np.vstack([states, random.integers(0, 1000, (1200, 6))])).add_prefix("x")
    frame["load"] = np.sort(random.normal(size=1800))
    frame.sample(frac=1, random_state=0).to_parquet(remote.folder / "in.parquet")
    job = ["train", "in.parquet", "-o", "model", "--label", "load", "--type", "epsilon-svr"]
    assert remote.json(*job, "--folds", 2)["train"]["rows"] == 1800


def policies(kind):
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.normal(size=(1500, 30))).add_prefix("x")
    if kind == "ratings":
        frame = (3 + frame.iloc[:, :6]).round().clip(1, 5).assign(age=random.integers(18, 90, 1500))
    elif kind == "categories":
        frame = frame.iloc[:, :2].join(frame.iloc[:, 2:14].map(lambda x: "yes" if x > 0 else "no"))
    return frame.assign(claim=random.lognormal(5, 1, 1500))


@pytest.mark.parametrize("ratio", [0.2, 1])
@pytest.mark.parametrize("kind", ["wide", "ratings", "categories"])
def test_smogns_rows_are_found_at_the_end_of_any_table(remote, kind, ratio):
    policies(kind).to_csv(remote.folder / "in.csv", index=False)
    flags = ["--label", "claim", "--method", "smogn", "--ratio", ratio]
    remote.run("oversample", "in.csv", "-o", "more.csv", *flags)
    assert "holds synthetic rows" in remote.refuses(*VALIDATE, "more.csv")


@pytest.mark.parametrize("kind", ["wide", "ratings", "categories"])
def test_real_rows_may_be_sorted_or_appended_by_their_label(remote, kind):
    frame = policies(kind)
    large = frame[frame.claim > frame.claim.quantile(0.8)]
    for rows in (
        frame.sort_values("claim"),
        pd.concat([frame.drop(large.index[100:]), large[100:]]),
        pd.concat([frame, large]),
    ):
        rows.to_csv(remote.folder / "in.csv", index=False)
        assert remote.json(*VALIDATE, "in.csv")["train"]["rows"] == len(rows)


def test_a_panel_may_be_ranked_by_its_label_in_each_year(remote):
    first = policies("wide")
    second = first * np.random.default_rng(1).normal(1, 0.2, first.shape)
    rows = pd.concat([first.sort_values("claim"), second.sort_values("claim")])
    rows.to_csv(remote.folder / "in.csv", index=False)
    assert remote.json(*VALIDATE, "in.csv")["train"]["rows"] == len(rows)
