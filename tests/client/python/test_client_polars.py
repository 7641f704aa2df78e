"""Polars in gives Polars out."""

import datetime

import numpy as np
import pytest

pl = pytest.importorskip("polars")

ROWS = np.arange(60)


@pytest.fixture
def frame():
    return pl.DataFrame(
        {
            "customer_id": ROWS + 1000,
            "x": pl.Series(np.sin(ROWS), dtype=pl.Float32),
            "count": pl.Series(ROWS * 7 % 23, dtype=pl.UInt8),
            "plan": pl.Series(["a", "b", None] * 20, dtype=pl.Categorical),
            "size": pl.Series(["S", "L"] * 30, dtype=pl.Enum(["S", "M", "L"])),
            "day": [datetime.date(2024, 1, 1) + datetime.timedelta(int(row)) for row in ROWS],
            "y": np.where(ROWS % 4 == 0, "yes", "no"),
        }
    )


@pytest.mark.parametrize("lazy", [False, True])
def test_rows_come_back_in_their_types(client, frame, lazy):
    balanced = client.oversample(frame.lazy() if lazy else frame, lineage=True).result()
    assert balanced[:60, : frame.width].schema == frame.schema
    assert balanced[:60, : frame.width].equals(frame)
    assert balanced.width > frame.width
    assert dict(balanced["y"].value_counts().rows()) == {"yes": 45, "no": 45}


def test_labels_come_back_as_a_series(client, frame):
    labels = frame["y"].cast(pl.Enum(["no", "yes"]))
    rows, grown = client.oversample(frame.drop("y").lazy(), labels).result()
    assert (rows.shape, grown.name, grown.dtype) == ((90, frame.width - 1), "y", labels.dtype)
    assert grown[:60].equals(labels)


def test_predictions_are_those_of_an_arrow_table(client, frame):
    model = client.train(frame.lazy()).result()
    found = client.predict(model, frame.lazy(), decision_values=True).result()
    expected = client.predict(model, frame.to_arrow(), decision_values=True).result()
    assert isinstance(found, pl.DataFrame)
    assert found.to_dict(as_series=False) == expected.to_pydict()
