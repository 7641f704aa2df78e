"""Each oversampling flag reaches the algorithm, and each method repeats on every device."""

import pandas as pd
import pytest

KMEANS = ["--method", "kmeans"]


@pytest.fixture
def output(remote, table):
    """The bytes that the flags make of tables.customers()."""

    def run(*flags):
        remote.run("oversample", "in.csv", "-o", "out.csv", *flags)
        return remote.read("out.csv")

    return run


def test_each_flag_gives_other_rows(output):
    variants = [
        [],
        ["--label", "plan"],
        ["--ratio", 0.5],
        ["--count", "leave=77"],
        ["-k", 2],
        ["--seed", 2**63 + 1],
        ["--clean", "tomek", "--method", "adasyn"],
        ["--clean", "enn", "--method", "adasyn"],
        ["--scale", "none"],
        ["--scale", "minmax"],
        ["--carry", "spend,calls"],
        ["--categorical", "months"],
        ["--identifiers", "calls"],
        ["--categories", "vote"],
        ["--group", "plan"],
        ["--lineage"],
        ["--synthetic-only"],
        ["--method", "random"],
        ["--method", "random", "--shrinkage", 1],
        ["--method", "random", "--shrinkage", 1, "--values", "any"],
        ["--carry", "spend,calls", "--method", "adasyn"],
        ["--carry", "spend,calls", "--method", "adasyn", "--ties", "first"],
        ["--method", "borderline1"],
        ["--method", "borderline1", "-m", 3],
        ["--method", "borderline2"],
        ["--method", "adasyn"],
        ["--method", "svm"],
        KMEANS,
        [*KMEANS, "--clusters", 3, "--cluster-balance", 0.2],
        [*KMEANS, "--cluster-balance", 0.02, "-k", 1],
        [*KMEANS, "--cluster-balance", 0.02, "-k", 1, "--density-exponent", 9],
        [*KMEANS, "-k", 1],
    ]
    flags_of = {}
    for flags in variants:
        assert flags_of.setdefault(output(*flags), flags) is flags


def test_the_growing_class_alone_gives_the_same_rows_and_lineage(remote, table, tmp_path):
    numbered = table.rename(columns={"spend": "spend_id"}).rename_axis("at").reset_index()
    numbered["spend_id"] = numbered["at"] * 3  # Distinct, and named like an identifier.
    numbered.to_parquet(tmp_path / "whole.parquet")
    numbered[numbered.churn == "leave"].to_parquet(tmp_path / "part.parquet", index=False)
    flags = ["--label", "churn", "--lineage", "--synthetic-only", "--numeric", "spend_id"]
    remote.run("oversample", "whole.parquet", "-o", "whole.csv", *flags, "--identifiers", "at")
    flags += ["--count", f"leave={table.churn.value_counts().max()}", "--row-number", "at"]
    remote.run("oversample", "part.parquet", "-o", "part.csv", *flags)
    assert remote.read("part.csv") == remote.read("whole.csv")
    assert pd.read_csv(tmp_path / "part.csv").spend_id.notna().all()


def test_missing_error_names_the_cell(remote, table, tmp_path):
    row = table.index[table.churn == "leave"][0]
    table.loc[row, "calls"] = None
    table.to_csv(tmp_path / "in.csv", index=False)
    message = remote.refuses("oversample", "in.csv", "-o", "out.csv", "--missing", "error")
    assert f"row {row + 1}, column 'calls'" in message


def test_ordinary_irregularities_are_in_the_summary_and_no_warning(remote, table, tmp_path):
    leavers = table.index[table.churn == "leave"]
    table.loc[leavers[:2], "calls"] = None
    table.loc[leavers[2:9], "months"] = 999
    table.loc[leavers[9], "churn"] = None
    table.to_csv(tmp_path / "in.csv", index=False)
    result = remote.run("oversample", "in.csv", "-o", "out.csv")
    assert result.stderr == ""
    for fact in ["1 row with no label", "calls (2 cells)", "months (999)"]:
        assert fact in result.stdout
    summary = remote.json("oversample", "in.csv", "-o", "out.csv")["oversample"]
    assert summary["missing_cells"] == [{"column": "calls", "cells": 2}]
    assert summary["codes"] == [{"column": "months", "values": [999]}]


def test_cleaning_removes_a_whole_class_only_if_allowed(remote, tmp_path):
    (tmp_path / "in.csv").write_text("x,y\n0,a\n1,b\n5,a\n6,a\n")
    command = ["oversample", "in.csv", "-o", "out.csv", "--ratio", 0.1, "--clean", "tomek"]
    assert "--allow-empty-class" in remote.refuses(*command)
    remote.run(*command, "--allow-empty-class")
    assert remote.read("out.csv") == b"x,y\n5,a\n6,a\n"


def test_the_summary_accounts_for_every_row(remote, table, tmp_path):
    flags = ["--method", "adasyn", "--clean", "enn", "-k", 4]
    summary = remote.json("oversample", "in.csv", "-o", "out.csv", *flags)["oversample"]
    written = pd.read_csv(tmp_path / "out.csv").churn.value_counts()
    assert int(summary["rows_out"]) == written.sum()
    classes = {one["label"]: one for one in summary["classes"]}
    for label, one in classes.items():
        rows = int(one["rows_in"]) + int(one["rows_added"]) - int(one["rows_removed"])
        assert rows == written[label]
    assert (classes["leave"]["method"], classes["leave"]["k"]) == ("ADASYN", 4)


@pytest.mark.parametrize("method", ["smote", "borderline1", "borderline2", "adasyn", "kmeans"])
def test_every_device_writes_the_same_bytes(output, device, method):
    flags = ["--method", method, "--clean", "tomek", "--lineage"]
    assert output(*flags, "--device", device) == output(*flags, "--device", "cpu")
