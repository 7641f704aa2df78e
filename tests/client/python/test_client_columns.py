"""The column types that only pandas makes, and the spellings of labels in a DataFrame."""

import ballast
import numpy as np
import pandas as pd
import pytest

ROWS = np.arange(60)
MONTHS = pd.Series(pd.period_range("2020-01", periods=60, freq="M"))
DAYS = pd.Series(pd.date_range("2020-01-01", periods=60))
BANDS = pd.Series(pd.cut(ROWS, 4))

COLUMNS = {
    "cut": (BANDS, "categorical"),
    "cut with gaps": (pd.Series(pd.cut(ROWS, [5, 20, 40, 90, 99], right=False)), "categorical"),
    "qcut": (pd.Series(pd.qcut(ROWS**2, 3)), "categorical"),
    "cut of dates": (pd.cut(DAYS, 3), "categorical"),
    "categories of periods": (MONTHS.dt.asfreq("Y").astype("category"), "categorical"),
    "categories of durations": (
        pd.Series(pd.to_timedelta(ROWS % 3, "D"), dtype="category"),
        "categorical",
    ),
    "mixed categories": (pd.Series([1, "two", (3, 4)] * 20, dtype="category"), "categorical"),
    "categories of booleans": (pd.Series(ROWS % 3 == 0, dtype="category"), "categorical"),
    "strings": (pd.Series(["up", "down", None] * 20, dtype="string"), "categorical"),
    "booleans": (pd.Series([True, False, None] * 20, dtype="boolean"), "categorical"),
    "floats": (pd.Series([0.5, 1.5, None] * 20, dtype="Float64"), "numeric"),
    "intervals": (BANDS.astype("interval"), "carried"),
    "periods": (MONTHS, "carried"),
}


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_has_its_role_and_comes_back_in_its_type(client, kind):
    column, role = COLUMNS[kind]
    frame = pd.DataFrame({"a": np.sin(ROWS), "column": column, "y": ROWS % 4 == 0})
    job = client.oversample(frame)
    balanced = job.result()
    pd.testing.assert_frame_equal(balanced[:60], frame)
    found = job.summary.columns[1]
    assert found.Role.Name(found.role).lower() == role
    if role != "numeric":
        assert set(balanced.column[60:].dropna()) <= set(column[frame.y].dropna())
    assert len(client.predict(client.train(frame).result(), frame).result()) == 60


def test_text_among_floats_is_named_and_the_ways_out_work(client):
    weights = [*np.cos(ROWS[:7]), "12 kg", np.nan, *np.cos(ROWS[9:])]
    frame = pd.DataFrame({"a": np.sin(ROWS), "w": weights, "y": ROWS % 4 == 0}, index=ROWS + 100)
    message = r"row 8 \(index 107\), column 'w': '12 kg'.*None.*categorical=\['w'\] or carry="
    with pytest.raises(ballast.InvalidInputError, match=message):
        client.oversample(frame)
    mended = frame.assign(w=frame.w.where(frame.w != "12 kg", None))
    assert len(client.oversample(mended).result()) == 90
    for way in ("carry", "categorical"):
        job = client.oversample(frame.astype({"w": "string"}), **{way: ["w"]})
        assert len(job.result()) == 90


def test_a_number_among_text_is_named(client):
    frame = pd.DataFrame({"town": ["Bern", np.nan, 7, *["Chur"] * 57], "y": ROWS % 4 == 0})
    with pytest.raises(ballast.InvalidInputError, match=r"row 3 .*'town': 7 is a number"):
        client.oversample(frame)


def test_a_model_learns_from_bands_and_predicts_them(client):
    frame = pd.DataFrame({"band": BANDS, "y": ROWS >= 45})
    model = client.train(frame).result()
    assert client.predict(model, frame[40:]).result().prediction.tolist() == frame.y[40:].tolist()
    features, bands = client.oversample(frame[:50][["y"]], BANDS[:50]).result()
    assert (len(features), bands.dtype) == (60, BANDS.dtype)


def test_exact_text_keeps_labels_apart(client):
    frame = pd.DataFrame({"a": np.sin(ROWS), "y": ["No"] * 50 + ["Yes"] * 9 + ["yes"]})
    assert client.oversample(frame).result().y.value_counts().to_dict() == {
        "No": 50,
        "Yes": 49,
        "yes": 1,
    }
    assert set(client.oversample(frame, exact_text=True).result().y.value_counts()) == {50}
