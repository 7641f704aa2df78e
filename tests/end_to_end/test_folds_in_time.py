"""Folds that follow `--time`, against scikit-learn's TimeSeriesSplit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import TimeSeriesSplit, cross_validate
from sklearn.svm import SVC, SVR
from tables import blobs

MACHINE = ["-c", 1, "-g", 0.25, "--scale", "none", "--tolerance", 1e-7]
REGRESSION = ["--type", "epsilon-svr", "--epsilon", 0.1, "--label", "y", *MACHINE]
ROWS = 121
# These span a new year, days up to 12 and beyond, and both halves of the day.
TIMES = pd.Series(pd.date_range("1999-11-20 01:05", periods=ROWS, freq="31h"))


def drifting():
    """Rows in the order of time, on which any other order of the folds gives another error."""
    frame = blobs(ROWS, 0, features=2).drop(columns="label")
    return frame.assign(y=frame.x0 + np.linspace(0, 5, ROWS))


def expected_error(splits):
    x, y = drifting()[["x0", "x1"]].to_numpy(), drifting().y.to_numpy()
    errors = [
        SVR(gamma=0.25, tol=1e-7).fit(x[early], y[early]).predict(x[late]) - y[late]
        for early, late in splits
    ]
    return np.mean(np.concatenate(errors) ** 2)


def save(ballast, times, name="in.csv"):
    frame = drifting().assign(when=list(times)).sample(frac=1, random_state=0)
    write = frame.to_csv if name.endswith(".csv") else frame.to_parquet
    write(ballast.folder / name, index=False)
    return ["train", name, "-o", "model", *REGRESSION, "--time", "when", "--folds", 3]


MONTHS = pd.period_range("1995-01", periods=ROWS, freq="M")
OFFSETS = [f"{hours:+03}:00" for hours in np.resize([11, -11, 0], ROWS)]
SPELLINGS = {
    "iso": TIMES.dt.strftime("%Y-%m-%d"),
    "iso with a time": TIMES.dt.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
    "offsets": [
        time.tz_localize("UTC").tz_convert(offset).isoformat()
        for time, offset in zip(pd.date_range("2024", periods=ROWS, freq="h"), OFFSETS, strict=True)
    ],
    "day first": TIMES.dt.strftime("%d/%m/%Y"),
    "day first with dots": TIMES.dt.strftime("%d.%m.%Y %H.%M.%S"),
    "month first": TIMES.dt.strftime("%-m/%-d/%y"),
    "twelve hours": pd.date_range("2024-01-12", periods=ROWS, freq="20min").strftime(
        "%m/%d/%Y %I:%M %p"
    ),
    "month names": TIMES.dt.strftime("%a, %d %b %Y %H:%M:%S GMT"),
    "long month names": TIMES.dt.strftime("%B %-d, %Y"),
    "months": MONTHS.strftime("%b-%y"),
    "months in digits": MONTHS.strftime("%m/%Y"),
    "first days, which fit both orders": MONTHS.strftime("01/%m/%Y"),
    "quarters": pd.period_range("1990Q1", periods=ROWS, freq="Q").astype(str),
    "weeks": pd.date_range("2020-06-01", periods=ROWS, freq="7D").strftime("%G-W%V"),
    "compact": TIMES.dt.strftime("%Y%m%d"),
    "compact day first": TIMES.dt.strftime("%d%m%Y"),
    "months with a point": MONTHS.strftime("%m.%Y"),
    "months that are read as fractions": [f"{one.month}.{one.year}" for one in MONTHS],
    "compact months": MONTHS.strftime("%m%Y"),
    "compact months, year first": (MONTHS + 72).strftime("%Y%m"),
    "six digits, day first": TIMES.dt.strftime("%d%m%y"),
    "six digits, month first, as numbers": TIMES.dt.strftime("%m%d%y").astype(int),
    "days of a spreadsheet": 41001 + np.arange(ROWS),
    "a counter of six digits": 100101 + np.arange(ROWS),
    "numbers": np.arange(ROWS) * 7.5 - 100,
}


def test_dates_are_read_as_people_write_them(remote):
    expected = expected_error(TimeSeriesSplit(3).split(TIMES))
    stored = {"timestamps": TIMES, "dates": TIMES.dt.date}
    for kind, times in (SPELLINGS | stored).items():
        job = remote.json(*save(remote, times, "in.parquet" if kind in stored else "in.csv"))
        train = job["train"]
        assert train["validation"]["mean_squared_error"] == pytest.approx(expected, rel=1e-4), kind
        assert (train["validation"]["rows"], train["features"]) == (90, 2)
        assert train["fold_groups"]["time"] == "when"


def test_rows_of_one_instant_stay_together(remote):
    days = np.repeat([1, 2, 3], [50, 1, 70])
    job = remote.json(*save(remote, days))
    splits = [(days < day, days == day) for day in (2, 3)]
    error = job["train"]["validation"]["mean_squared_error"]
    assert error == pytest.approx(expected_error(splits), rel=1e-4)
    assert job["warnings"] == ["the table has only 3 instants, so there are only 2 folds"]


def test_an_ambiguous_order_is_refused_until_it_is_given(remote):
    days = [f"{1 + i % 12}/{1 + i // 12}/2024" for i in range(ROWS)]
    command = save(remote, days)
    error = remote.refuses(*command)
    assert "may have the day first or the month first" in error
    assert "--date-order dmy or --date-order mdy" in error
    found = remote.json(*command, "--date-order", "dmy")["train"]["validation"]
    expected = expected_error(TimeSeriesSplit(3).split(days))
    assert found["mean_squared_error"] == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(
    ("last", "flags", "message"),
    [
        (None, [], "column 'when': the time is missing"),
        ("soon", [], "'soon' is not a date or a number"),
        ("30/02/2000", [], "'30/02/2000' is not a date or a number"),
        ("04/25/2000", [], "write them all in one way"),
        ("25/04/2000", ["--date-order", "mdy"], "in the order that --date-order gives"),
        ("25/04/2000", ["--group", "x0"], "either --time or --group"),
    ],
)
def test_bad_times_are_refused(remote, last, flags, message):
    assert message in remote.refuses(*save(remote, [*SPELLINGS["day first"][:-1], last]), *flags)


def test_numbers_follow_the_stated_order_or_are_refused(remote):
    command = save(remote, [f"{1 + i % 12:02}{1 + i // 12:02}24" for i in range(ROWS)])
    assert "ambiguous" in remote.refuses(*command)
    found = remote.json(*command, "--date-order", "dmy")["train"]["validation"]
    expected = expected_error(TimeSeriesSplit(3).split(TIMES))
    assert found["mean_squared_error"] == pytest.approx(expected, rel=1e-4)
    error = remote.refuses(*save(remote, SPELLINGS["compact day first"]), "--date-order", "mdy")
    assert "in the order that --date-order gives" in error


def test_months_that_would_sort_wrongly_as_numbers_are_refused(remote):
    months = [f"{2011 + i // 12}.{1 + i % 12}" for i in range(ROWS)]
    assert "write them as in 2021-02" in remote.refuses(*save(remote, months))
    quarters = [2011 + i / 4 for i in range(ROWS)]
    found = remote.json(*save(remote, quarters))["train"]["validation"]
    expected = expected_error(TimeSeriesSplit(3).split(quarters))
    assert found["mean_squared_error"] == pytest.approx(expected, rel=1e-4)


def test_one_instant_and_repeats_are_refused(remote):
    assert "only 1 instant" in remote.refuses(*save(remote, ["2024-01-01"] * ROWS))
    assert "leave out --repeats" in remote.refuses(
        "tune", "in.csv", "--time", "when", "--repeats", 2
    )


def test_tuning_scores_the_same_folds_and_calibrates_on_later_rows(remote):
    frame = blobs(160, 80, distance=1).assign(step=np.arange(240))
    frame.sample(frac=1, random_state=0).to_parquet(remote.folder / "in.parquet", index=False)
    flags = [*MACHINE, "--oversample", "none", "--time", "step", "--probability"]
    job = remote.json("tune", "in.parquet", "-o", "model", *flags, "--threshold", "top=0.2")["tune"]
    machine, folds = SVC(gamma=0.25, tol=1e-7), TimeSeriesSplit(5)
    aucs = cross_validate(machine, frame.iloc[:, :4], frame.label, cv=folds, scoring="roc_auc")
    score = job["candidates"][0]["metrics"]["roc_auc"]
    assert (score["mean"], score["folds"]) == (pytest.approx(aucs["test_score"].mean()), 5)
    assert sum(one["predicted_as"][0] for one in job["validation"]["classes"]) == 0.2 * 200
    frame.drop(columns="step").to_parquet(remote.folder / "new.parquet")
    remote.run("predict", "model", "new.parquet", "-o", "out.csv", "--probability")
    assert pd.read_csv(remote.folder / "out.csv").probability_1.mean() == pytest.approx(
        1 / 3, abs=0.05
    )


def test_the_summary_of_shuffled_folds_points_out_a_date_column(remote):
    frame = blobs(91, 30).assign(clock=TIMES.dt.strftime("%H:%M"), seen=SPELLINGS["day first"])
    frame.to_csv(remote.folder / "in.csv", index=False)
    for command in ["train", "-o", "model"], ["tune", *MACHINE, "--oversample", "none"]:
        command = [*command, "in.csv", "--folds", 3]
        assert "pass --time seen" in remote.run(*command).stdout
        assert remote.json(*command)[command[0]]["fold_groups"]["date_columns"] == ["seen"]
        assert "--time" not in remote.run(*command, "--time", "seen").stdout
