"""Stored types that text has to spell out, and parts whose columns differ."""

import uuid

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

ROWS = pd.DataFrame({"x": [0.5, 1.5, 2.5, 3.5, 4.5, 6.5], "label": list("aaaabb")})
TIMES = pd.DatetimeIndex(
    ["1969-03-30 23:59:58", "1970-01-01", "2024-02-29 13:14:15", "2024-12-31", None, "1900-07-04"]
)


def convert(ballast, name, output="out.csv"):
    ballast.run("oversample", name, "-o", output, "--label", "label")
    return ballast.folder / output


def test_periods_are_written_as_pandas_prints_them(remote):
    frequencies = ["Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-FRI", "D", "h", "min", "s"]
    periods = pd.DataFrame({f"p {one}": TIMES.to_period(one) for one in frequencies})
    periods.join(ROWS).to_parquet(remote.folder / "in.parquet")
    written = pd.read_csv(convert(remote, "in.parquet"), dtype=str, keep_default_na=False)
    for name, column in periods.items():
        assert list(written[name][:6]) == ["" if pd.isna(one) else str(one) for one in column]
    assert "@attribute 'p M' string" in convert(remote, "in.parquet", "out.arff").read_text()


def test_periods_that_text_cannot_hold_are_refused(remote):
    ROWS.assign(p=TIMES.to_period("ms")).to_parquet(remote.folder / "in.parquet")
    message = remote.refuses("oversample", "in.parquet", "-o", "out.csv", "--label", "label")
    assert "frequency 'ms'" in message


@pytest.mark.parametrize("unit", ["s", "ms", "us", "ns"])
def test_pandas_reads_durations_back(remote, unit):
    waits = pd.Series([0, 86_400, -1, None, 90_061_001, -90_061_001], dtype=f"timedelta64[{unit}]")
    ROWS.assign(wait=waits).to_feather(remote.folder / "in.arrow")
    written = pd.to_timedelta(pd.read_csv(convert(remote, "in.arrow")).wait[:6])
    pd.testing.assert_series_equal(written.dt.as_unit("ns"), waits.dt.as_unit("ns").rename("wait"))


@pytest.mark.parametrize("store_schema", [True, False])
def test_uuids_are_written_as_text(remote, store_schema):
    ids = [uuid.UUID(int=2**128 // n - 1) for n in range(1, 7)]
    column = pa.array([one.bytes for one in ids], pa.uuid())
    table = pa.table(ROWS).append_column("id", column)
    pq.write_table(table, remote.folder / "in.parquet", store_schema=store_schema)
    assert list(pd.read_csv(convert(remote, "in.parquet")).id[:6]) == [str(one) for one in ids]


def test_reordered_parts_keep_their_categories(remote):
    rows = ROWS.assign(c=pd.Categorical(list("uvuwvw")), label=ROWS.label.astype("category"))
    (remote.folder / "in").mkdir()
    rows[["label", "x"]].to_feather(remote.folder / "in/1.arrow")
    rows.to_feather(remote.folder / "in/2.arrow")
    rows[["c", "x", "label"]].to_feather(remote.folder / "in/3.arrow")
    written = pd.read_feather(convert(remote, "in", "out.arrow"))[:18]
    expected = pd.concat([rows.assign(c=rows.c.where(rows.x < 0)), rows, rows], ignore_index=True)
    pd.testing.assert_frame_equal(written, expected)
