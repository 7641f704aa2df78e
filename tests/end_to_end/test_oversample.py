"""`ballast oversample`: its flags, its summary and its JSON."""

import re

import pandas as pd
import pytest
from tables import blobs

METHODS = ["smote", "random", "borderline1", "borderline2", "adasyn", "svm", "kmeans"]


def oversample(ballast, *flags):
    """The job, and the rows that it made of in.csv."""
    job = ballast.json("oversample", "in.csv", "-o", "out.csv", *flags)
    return job, pd.read_csv(ballast.folder / "out.csv")


@pytest.mark.usefixtures("table")
def test_keeps_the_original_bytes_and_balances(ballast):
    _, rows = oversample(ballast)
    assert ballast.read("out.csv").startswith(ballast.read("in.csv"))
    assert rows.churn.value_counts().to_dict() == {"stay": 200, "leave": 200}
    assert rows.customer_id[230:].isna().all()
    assert rows.months.dtype == "int64"


@pytest.mark.parametrize("method", METHODS)
def test_each_method_writes_the_same_bytes_privately_and_on_a_server(private, remote, method):
    blobs().to_csv(private.folder / "in.csv", index=False)
    job, rows = oversample(private, "--method", method, "--device", "cpu")
    assert job["spec"]["oversample"]["method"] == method.upper()
    assert rows.label.value_counts().to_dict() == {0: 200, 1: 200}
    remote.run("oversample", "in.csv", "-o", "remote.csv", "--method", method, "--device", "cpu")
    assert remote.read("remote.csv") == private.read("out.csv")


@pytest.mark.parametrize("flags", [[], ["--lineage"], ["--method", "borderline2"]])
@pytest.mark.parametrize("target", ["csv", "parquet", "arrow", "csv.zst"])
@pytest.mark.parametrize("source", ["csv", "parquet"])
def test_a_file_that_is_begun_before_the_search_has_the_streamed_bytes(
    private, remote, source, target, flags
):
    """A private daemon writes the file itself. The table is several blocks long."""
    frame = blobs(70_000, 300, distance=1)[["x0", "label", "x1"]]
    getattr(frame, f"to_{source}")(private.folder / f"in.{source}", index=False)
    job = ["oversample", f"in.{source}", "--label", "label", *flags, "-o"]
    private.run(*job, f"file.{target}")
    remote.run(*job, f"streamed.{target}")
    assert private.read(f"file.{target}") == remote.read(f"streamed.{target}")


def test_a_failure_after_the_original_rows_leaves_the_old_output(private):
    frame = blobs()
    frame.loc[frame.index[frame.label == 1][-1], "x0"] = float("inf")
    frame.to_parquet(private.folder / "in.parquet")
    (private.folder / "out.parquet").write_text("earlier")
    assert "infinite" in private.refuses("oversample", "in.parquet", "-o", "out.parquet")


@pytest.mark.usefixtures("table")
def test_every_device_writes_the_same_bytes(remote, device):
    remote.run("oversample", "in.csv", "-o", "cpu.csv", "--device", "cpu")
    job, _ = oversample(remote, "--device", device)
    assert job["device"].startswith(device)
    assert remote.read("out.csv") == remote.read("cpu.csv")


@pytest.mark.usefixtures("table")
def test_the_seed_decides_the_rows(remote):
    first, again, other = (oversample(remote, "--seed", seed)[1] for seed in (7, 7, 8))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        (["--ratio", 0.5], {"stay": 200, "leave": 100}),
        (["--ratio", 1.5], {"stay": 200, "leave": 300}),
        (["--ratio", 0.15], {"stay": 200, "leave": 30}),
        (["--count", "leave=45", "--count", "stay=210"], {"stay": 210, "leave": 45}),
        (["--synthetic-only"], {"leave": 170}),
    ],
)
def test_sizes(remote, flags, sizes):
    assert oversample(remote, *flags)[1].churn.value_counts().to_dict() == sizes


@pytest.mark.parametrize("label", ["<=50K", "-1"])
def test_count_takes_any_label(remote, label):
    frame = blobs()
    frame.assign(label=frame.label.map({0: "7", 1: label})).to_csv(
        remote.folder / "in.csv", index=False
    )
    job, _ = oversample(remote, "--count", f"{label}=50")
    assert job["oversample"]["rows_added"] == 20


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-k 3 --seed 18446744073709551615", {"k": 3, "seed": "18446744073709551615"}),
        ("--clean enn --scale minmax", {"clean": "ENN", "scaling": "SCALING_MINMAX"}),
        ("--carry calls,plan --carry months", {"carry": ["calls", "plan", "months"]}),
        (
            "--categorical months --categories vote",
            {"categorical": ["months"], "categories": "VOTE"},
        ),
        ("--group plan --missing error", {"group": "plan", "missing": "ERROR"}),
        ("--method random --shrinkage 0.5", {"shrinkage": 0.5}),
        ("--method borderline1 -m 7 --lineage", {"m": 7, "lineage": True}),
        (
            "--method kmeans --clusters 4 --cluster-balance 0.25 --density-exponent 2",
            {"clusters": 4, "cluster_balance": 0.25, "density_exponent": 2},
        ),
    ],
)
def test_flags_reach_the_job(remote, flags, options):
    effective = oversample(remote, *flags.split())[0]["spec"]["oversample"]
    assert {name: effective[name] for name in options} == options


@pytest.mark.usefixtures("table")
def test_summary(ballast):
    result = ballast.run("oversample", "in.csv", "-o", "out.csv", "--device", "cpu")
    assert result.stderr == ""
    for line in [
        r"Added 170 rows to 230",
        r"  stay +200 +0 +200",
        r"  leave +30 +170 +200",
        r"  Label +churn \(the last column.*",
        r"  Numeric +spend, calls, months",
        r"  Categorical +plan",
        r"  Identifier +customer_id",
        r"  Method +smote, k = 5, seed 0, standardised distances",
        r"  Output +out.csv",
        r"  Device +cpu",
        r"  Time .*read \d.*search \d.*",
    ]:
        assert re.search(f"^{line}$", result.stdout, re.MULTILINE), result.stdout


@pytest.mark.usefixtures("table")
def test_json_has_proto_names_numbers_and_zeros(ballast):
    job, _ = oversample(ballast, "--priority", -3)
    assert job["id"]
    assert job["state"] == "SUCCEEDED"
    assert job["warnings"] == []
    assert job["spec"]["priority"] == -3
    assert {"queue", "read", "search"} <= job["phase_seconds"].keys()
    assert job["oversample"]["rows_added"] == 170
    assert job["oversample"]["rows_removed"] == 0


def test_warnings_go_to_standard_error(ballast):
    blobs(minority=3).to_csv(ballast.folder / "in.csv", index=False)
    result = ballast.run("oversample", "in.csv", "-o", "out.csv")
    assert result.stderr.startswith("ballast: warning: ")
    assert "warning" not in result.stdout


def test_names_from_a_file_cannot_drive_the_terminal(remote):
    frame = blobs().rename(columns={"x0": "\x1b[2Jx0"})
    frame.to_parquet(remote.folder / "in.parquet")
    result = remote.run("oversample", "in.parquet", "-o", "out.parquet")
    assert "\\x1B[2Jx0" in result.stdout
    assert "\x1b" not in result.stdout + result.stderr
