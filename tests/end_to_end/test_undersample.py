"""`ballast undersample`: which rows it keeps, how it writes them, and what it refuses."""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from harness import Ballast, Daemon
from soak import Caller, csv
from tables import blobs, customers

METHODS = ["random", "nearmiss", "nearmiss --variant 2", "nearmiss --variant 3", "tomek", "enn"]


def kept_rows(ballast, *flags, name="in.csv"):
    ballast.run("undersample", name, "-o", "rows.csv", "--row-numbers-only", *flags)
    return pd.read_csv(ballast.folder / "rows.csv").ballast_row.to_numpy()


def save(ballast, frame):
    frame.to_csv(ballast.folder / "in.csv", index=False)
    return frame


@pytest.mark.parametrize("method", METHODS)
def test_the_output_is_the_kept_lines_byte_for_byte(remote, method):
    header, *lines = customers().to_csv(index=False, sep=";").splitlines()
    lines = [line.replace(";plus;", '; "plus";').replace(";max;", ';"max";') for line in lines]
    lines[7] = lines[7].rpartition(";")[0] + ";"  # This row has no label.
    (remote.folder / "in.csv").write_text("".join(f"{line}\r\n" for line in [header, *lines]))
    flags = ["--method", *method.split()]
    job = remote.json("undersample", "in.csv", "-o", "out.csv", *flags)
    kept = kept_rows(remote, *flags)
    assert 7 in kept
    assert {i for i, line in enumerate(lines) if line.endswith("leave")} <= set(kept)
    assert len(kept) == job["undersample"]["rows_out"] == 230 - job["undersample"]["rows_removed"]
    assert len(kept) < 230
    assert (np.diff(kept) > 0).all()
    expected = "".join(f"{line}\r\n" for line in [header, *(lines[i] for i in kept)])
    assert remote.read("out.csv") == expected.encode()


@pytest.mark.parametrize("method", ["random", "nearmiss"])
@pytest.mark.parametrize(
    ("flags", "sizes"),
    [
        ("", [20, 20, 20]),
        ("--ratio 0.3", [67, 50, 20]),
        ("--ratio 2", [10, 10, 20]),
        ("--ratio 1e-300", [200, 50, 20]),
        ("--count 0=33 --count 2=5", [33, 50, 5]),
        ("--count 1=0 --count 2=999", [200, 0, 20]),
    ],
)
def test_sizes(remote, method, flags, sizes):
    frame = blobs(250, 20).assign(label=np.repeat([0, 1, 2], [200, 50, 20]))
    labels = save(remote, frame.sample(frac=1, random_state=0)).label.to_numpy()
    kept = kept_rows(remote, "--method", method, *flags.split())
    assert np.bincount(labels[kept], minlength=3).tolist() == sizes


def test_the_random_sample_is_uniform_and_follows_the_seed(remote):
    save(remote, pd.DataFrame({"label": np.repeat([0, 1], [100_000, 10_000])}))
    first, again, other = (kept_rows(remote, "--seed", seed)[:10_000] for seed in (1, 1, 2))
    assert (first == again).all()
    # Each of these counts has a mean of 1,000 and a standard deviation below 30.
    for count in [*np.bincount(first // 10_000), *np.bincount(first % 10)]:
        assert abs(count - 1000) < 120
    assert abs(len(np.intersect1d(first, other)) - 1000) < 120


def near_misses(frame, variant, k=3, m=3):
    """NearMiss by brute force, with the scales and the penalty of the smaller class."""
    rare = (frame.churn == "leave").to_numpy()
    numbers = frame[["spend", "calls", "months"]].to_numpy()
    numbers = numbers / numbers[rare].std(axis=0)
    plans = frame.plan.to_numpy(str)
    squares = ((numbers[:, None] - numbers[rare]) ** 2).sum(axis=2) + (
        plans[:, None] != plans[rare]
    )
    rows = np.flatnonzero(~rare)
    if variant == 3:
        rows = rows[np.unique(squares[rows].argsort(axis=0)[:m])]
    distances = np.sort(np.sqrt(squares[rows]), axis=1)
    scores = {1: distances[:, :k], 2: distances[:, -k:], 3: -distances[:, :k]}[variant].sum(axis=1)
    return sorted([*rows[scores.argsort()[: rare.sum()]], *np.flatnonzero(rare)])


@pytest.mark.parametrize("variant", [1, 2, 3])
def test_near_miss_on_numbers_and_categories(remote, device, variant):
    frame = save(remote, customers(600, 40))
    kept = kept_rows(remote, "--method", "nearmiss", "--variant", variant, "--device", device)
    assert kept.tolist() == near_misses(frame, variant)


@pytest.mark.parametrize("variant", [1, 2, 3])
def test_near_miss_looks_only_within_a_group(remote, variant):
    rows = [(0, "a", 1), (1, "a", 1), (100, "b", 1), (101, "b", 1)]
    rows += [(100.5, "a", 0), (0.5, "b", 0), (0.5, "c", 0), (5, "a", 0), (107, "b", 0)]
    save(remote, pd.DataFrame(rows, columns=["x", "site", "label"]))
    flags = ["--method", "nearmiss", "--variant", variant, "--group", "site", "-k", 2]
    flags += ["-m", 1] if variant == 3 else []
    assert kept_rows(remote, *flags, "--count", "0=2").tolist() == [0, 1, 2, 3, 7, 8]


def test_equally_near_rows_are_drawn_from_the_whole_table(remote):
    save(remote, pd.DataFrame({"x": [0.5] * 1000 + [1.5] * 100, "label": [0] * 1000 + [1] * 100}))
    assert 400 < kept_rows(remote, "--method", "nearmiss")[:100].mean() < 600
    first = kept_rows(remote, "--method", "nearmiss", "--ties", "first")
    assert first[:100].tolist() == list(range(100))


def test_cleaning_spares_the_smallest_class_unless_it_is_named(remote):
    labels = save(remote, blobs(distance=0.5)).label.to_numpy()
    usual = kept_rows(remote, "--method", "tomek")
    both = kept_rows(remote, "--method", "tomek", "--class", 0, "--class", 1)
    links = 230 - len(usual)
    assert links > 0
    assert np.bincount(labels[usual]).tolist() == [200 - links, 30]
    assert np.bincount(labels[both]).tolist() == [200 - links, 30 - links]


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    """A daemon with one thread, and so little memory that NearMiss reads several blocks."""
    flags = ["--threads", "1", "--host-memory", "96MiB"]
    with Daemon(tmp_path_factory.mktemp("small"), *flags) as running:
        yield running


@pytest.mark.parametrize("method", METHODS[:4])
def test_the_rows_do_not_depend_on_threads_memory_or_files(remote, small, method):
    frame = blobs(200_000, 50).round(1)
    frame.to_parquet(remote.folder / "in.parquet")
    (remote.folder / "parts").mkdir()
    for first in range(0, len(frame), 70_000):
        frame[first : first + 70_000].to_parquet(remote.folder / f"parts/{first:06}.parquet")
    flags = ["--method", *method.split(), "--device", "cpu"]
    remote.run("undersample", "in.parquet", "-o", "whole.csv", *flags)
    limited = Ballast(remote.folder, remote.scratch, small.address)
    limited.run("undersample", "parts", "-o", "parts.csv", *flags)
    assert remote.read("parts.csv") == remote.read("whole.csv")


def test_a_table_of_several_windows_fits_in_little_memory(private, small):
    rows = 2**24 + 1_000_000
    label = np.zeros(rows, np.int8)
    label[::10_000] = 1
    pq.write_table(pa.table({"label": label}), private.folder / "in.parquet")
    limited = Ballast(private.folder, private.scratch, small.address)
    kept = kept_rows(limited, name="in.parquet")
    assert np.bincount(label[kept]).tolist() == [1778, 1778]
    # On average 100 of the larger class's rows lie in the second window.
    assert 60 < (label[kept[kept >= 2**24]] == 0).sum() < 140
    limited.run("undersample", "in.parquet", "-o", "out.parquet")
    assert (pd.read_parquet(private.folder / "out.parquet").label == label[kept]).all()


def test_cleaning_that_cannot_fit_says_what_it_needs(private, small):
    blobs(600_000, 10).to_parquet(private.folder / "in.parquet")
    limited = Ballast(private.folder, private.scratch, small.address)
    message = limited.refuses("undersample", "in.parquet", "-o", "o.csv", "--method", "enn", code=1)
    assert re.search(r"needs? about \d+ MiB", message)
    assert "--method random" in message


def test_parts_and_row_numbers(ballast, table):
    table = save(ballast, table.assign(serial=np.arange(230) * 7 + 3))
    flags = ["--label", "churn"]
    kept = kept_rows(ballast, *flags)
    assert (kept_rows(ballast, *flags, "--row-number", "serial") == kept * 7 + 3).all()
    ballast.run("undersample", "in.csv", "-o", "out/", "--partition-by", "plan", *flags)
    written = pd.read_parquet(ballast.folder / "out")
    assert sorted(written.customer_id) == table.customer_id[kept].tolist()


def test_a_result_is_rebuilt_after_a_restart(tmp_path):
    with Daemon(tmp_path) as own, Caller(own.address) as caller:
        source = {"dataset_id": caller.upload(csv(blobs()))}
        methods = ("RANDOM", "NEARMISS", "ENN")
        jobs = [caller.submit(input=source, undersample={"method": one}) for one in methods]
        before = [caller.result(job) for job in jobs]
        own.restart()
        assert [caller.result(job) for job in jobs] == before
        assert own.metrics()["ballast_results_rebuilt_total"] == 3


def test_validation_estimates_the_memory(daemon):
    with Caller(daemon.address) as caller:
        sources = [{"dataset_id": caller.upload(csv(blobs(rows)))} for rows in (2000, 20_000)]

        def estimates(method):
            specs = ({"input": one, "undersample": {"method": method}} for one in sources)
            return [
                caller.call("SubmitJob", spec=one, validate_only=True).estimate for one in specs
            ]

        assert all(one.host_bytes < 6000 and one.device_bytes == 0 for one in estimates("RANDOM"))
        small, large = estimates("ENN")
        assert large.host_bytes > 9 * small.host_bytes > 0
        assert large.device_bytes > 9 * small.device_bytes > 0


@pytest.mark.usefixtures("table")
def test_summary_and_report(private):
    flags = ["--method", "nearmiss", "--report", "report.html"]
    result = private.run("undersample", "in.csv", "-o", "out.csv", *flags)
    assert result.stderr == ""
    for line in [
        r"Removed 170 rows from 230",
        r"  stay +200 +170 +30",
        r"  leave +30 +0 +30",
        r"  Label +churn \(the last column.*",
        r"  Identifier +customer_id",
        r"  Method +nearmiss, variant 1, k = 3, seed 0, standardised distances",
    ]:
        assert re.search(f"^{line}$", result.stdout, re.MULTILINE), result.stdout
    page = private.read("report.html").decode()
    assert "170 rows removed from 230 by nearmiss" in page
    assert "230 original rows and 30 kept ones" in page


@pytest.mark.parametrize(
    ("minority", "flags", "warning"),
    [
        (2, "", "class '1' has only 2 rows, so the larger classes shrink to 2"),
        (2, "--method nearmiss --count 0=50", "so k is 2 instead of 3"),
        (30, "--count 1=31", "fewer than the 31 asked for"),
        (30, "--method nearmiss --variant 3 --count 0=150", "so it keeps fewer than 150 rows"),
    ],
)
def test_warnings(remote, minority, flags, warning):
    save(remote, blobs(minority=minority))
    assert warning in remote.run("undersample", "in.csv", "-o", "out.csv", *flags.split()).stderr


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--ratio 0", "above 0"),
        ("--ratio 1 --count stay=5", "not both"),
        ("--count stay=-1", "must be from 0"),
        ("--count gone=5", "no class is called exactly 'gone'"),
        ("--method tomek --ratio 0.5", "--ratio is only for the random and nearmiss methods"),
        ("-k 5", "-k is only for"),
        ("--method enn -k 0", "-k must be from 1"),
        ("--method nearmiss --variant 4", "--variant must be from 1 to 3"),
        ("--method nearmiss -m 5", "--variant 3"),
        ("--class stay", "--class is only for"),
        ("--group plan", "--group is only for"),
        ("--label spend", "looks like a measurement"),
        ("--method enn -k 229", "would remove every row of class 'stay'"),
        ("--method enn --carry spend,calls,months,plan", "no column is a feature"),
        ("--row-numbers-only --row-number plan", "must hold integers"),
    ],
)
def test_refusals(remote, flags, message):
    assert message in remote.refuses("undersample", "in.csv", "-o", "out.csv", *flags.split())


def test_a_missing_cell_is_imputed_unless_that_is_refused(remote):
    frame = blobs()
    row = frame.index[frame.label == 0][5]
    frame.loc[row, "x1"] = None
    save(remote, frame)
    assert len(kept_rows(remote, "--method", "nearmiss")) == 60
    flags = ["--method", "nearmiss", "--missing", "error"]
    assert f"row {row + 1}, column 'x1'" in remote.refuses(
        "undersample", "in.csv", "-o", "o.csv", *flags
    )
