"""SMOTENC and SMOTEN on every kind of column, and every way to name one."""

import numpy as np
import pandas as pd
import pytest
from ballast.sklearn import SMOTEN, SMOTENC
from imblearn import over_sampling

ROWS = 60
Y = np.arange(ROWS) < 15
# Two far clusters in the small class. Each has one value in a column, which votes must then give.
CLUSTER = np.where(Y, np.arange(ROWS) % 2, 2)
SPOT = 100 * CLUSTER + np.random.default_rng(0).random(ROWS)

COLUMNS = {
    "text": pd.Series(["a", None, "b"], dtype="str"),
    "objects": pd.Series(["a", np.nan, 3], dtype=object),
    "nullable text": pd.Series(["a", pd.NA, "b"], dtype="string"),
    "cases": pd.Series(["a", "A", " a"]),
    "category": pd.Series(["b", None, "a"], dtype=pd.CategoricalDtype(["z", "b", "a"], True)),
    "cut": pd.Series(pd.cut([1, np.nan, 9], [0, 5, 10])),
    "booleans": pd.Series([True, False, True]),
    "nullable booleans": pd.Series([True, None, False], dtype="boolean"),
    "nullable integers": pd.Series([2**60 + 1, None, 2**60], dtype="Int64"),
    "floats": pd.Series([0.5, np.nan, 2]),
    "dates": pd.Series(pd.to_datetime(["2024-01-01", None, "2024-03-01"], utc=True)),
}


def frame_of(names, cluster=CLUSTER):
    return pd.DataFrame({name: COLUMNS[name][cluster].reset_index(drop=True) for name in names})


@pytest.mark.parametrize("names", [*([name] for name in COLUMNS), list(COLUMNS)], ids=str)
def test_smotenc_gives_each_new_row_its_clusters_categories(names):
    frame = frame_of(names).assign(spot=SPOT, flag=CLUSTER == 1).set_axis(range(ROWS, 0, -1))
    rows, labels = SMOTENC(names, random_state=0).fit_resample(frame, Y)
    assert labels.tolist() == [*Y, *[True] * 30]
    cluster = (rows.spot // 100).astype(int).to_numpy()
    assert set(cluster[ROWS:]) == {0, 1}
    expected = frame_of(names, cluster).assign(spot=rows.spot, flag=cluster == 1)
    pd.testing.assert_frame_equal(rows, expected, check_exact=True)
    assert rows.spot[:ROWS].tolist() == SPOT.tolist()


@pytest.mark.parametrize("name", COLUMNS)
def test_smoten_votes_for_a_missing_value_as_for_any_other(name):
    cluster = np.where(Y, 1, np.arange(ROWS) % 2 * 2)
    names = list(dict.fromkeys([name, "booleans", "cut"]))
    rows, _ = SMOTEN(random_state=0).fit_resample(frame_of(names, cluster), Y)
    pd.testing.assert_frame_equal(rows, frame_of(names, [*cluster, *[1] * 30]), check_exact=True)


@pytest.mark.parametrize("missing", [None, np.nan, pd.NA])
def test_an_array_may_have_missing_categories(missing):
    data = np.column_stack([np.array(["a", missing, "b"], object)[CLUSTER], SPOT])
    new = SMOTENC([0], random_state=0).fit_resample(data, Y)[0][ROWS:]
    np.testing.assert_array_equal(pd.isna(new[:, 0]), new[:, 1] > 100)
    new = SMOTEN(random_state=0).fit_resample(data[:, :1], Y)[0][ROWS:]
    assert set(pd.isna(new[:, 0])) == {False, True}


def test_nan_among_numeric_codes_is_one_category():
    data = np.column_stack([np.array([7, np.nan, 9])[CLUSTER], SPOT])
    new = SMOTENC([0], random_state=0).fit_resample(data, Y)[0][ROWS:]
    np.testing.assert_array_equal(new[:, 0], np.where(new[:, 1] > 100, np.nan, 7))


@pytest.mark.parametrize(
    "columns",
    [
        np.array([1, 2]),
        np.array([False, True, True]),
        np.array(["p", "q"]),
        pd.Index(["q", "p"]),
        pd.Series([False, True, True], ["x", "p", "q"]),
        (-1, 1),
        range(1, 3),
    ],
    ids=str,
)
def test_every_way_to_name_the_columns(columns):
    frame = pd.DataFrame({"x": SPOT, "p": np.arange(ROWS) % 3 * 10, "q": np.arange(ROWS) % 4 * 10})
    sampler, theirs = SMOTENC(columns, random_state=0), over_sampling.SMOTENC([1, 2])
    rows, labels = sampler.fit_resample(frame, Y)
    assert rows.equals(SMOTENC([1, 2], random_state=0).fit_resample(frame, Y)[0])
    np.testing.assert_array_equal(labels, theirs.fit_resample(frame, Y)[1])
    np.testing.assert_array_equal(sampler.continuous_features_, theirs.continuous_features_)


def test_an_index_of_integers_holds_names():
    frame = pd.DataFrame({1: np.arange(ROWS) % 3, 0: SPOT})
    sampler = SMOTENC(frame.select_dtypes("integer").columns)
    sampler.fit_resample(frame, Y)
    assert sampler.categorical_features_.tolist() == [0]


def test_a_pandas_category_that_is_left_numeric_keeps_to_its_levels():
    frame = frame_of(["text"]).assign(
        size=pd.Categorical(np.arange(ROWS) % 5 * 10, [40, 0, 10, 20, 30])
    )
    rows, _ = SMOTENC(["text"], random_state=0).fit_resample(frame, Y)
    assert rows.dtypes.equals(frame.dtypes)
    assert rows["size"].notna().all()
