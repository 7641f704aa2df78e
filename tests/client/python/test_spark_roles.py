"""Spark sends only the classes that grow, yet its table is read as the whole one is."""

import ballast
import numpy as np
import pytest
from ballast.spark import Oversampler
from frames import assert_same_rows, frame_of
from tables import blobs


def table():
    frame = blobs(200, 20, features=2)
    return frame.assign(label=np.where(frame.label == 1, "Yes", "No"))


def with_keys():
    frame = table()
    row = np.arange(len(frame))
    return frame.assign(
        holder=[f"holder {i} x" for i in row],  # An identifier only in all rows together.
        seq=row,
        campaign_id=np.where(frame.label == "Yes", (frame.label == "Yes").cumsum(), row % 20),
        signup=20240101 + row % 28,
    )


def with_a_rare_category():
    frame = table()
    row = np.arange(len(frame))
    children = np.where((frame.label == "No") & (row % 4 == 0), "3+", (row % 3).astype(str))
    children[frame.index[frame.label == "Yes"][0]] = "3+"
    return frame.assign(children=children)


def with_variants():
    frame = table()
    frame.loc[frame.index[frame.label == "Yes"][0], "label"] = "yes "
    return frame


@pytest.mark.parametrize("make", [with_keys, with_a_rare_category, with_variants])
def test_the_rows_are_those_of_the_whole_table(spark, client, server, make):
    expected = client.oversample(make(), seed=0).result()
    assert len(expected) == 400
    assert_same_rows(
        Oversampler(server=server.address).transform(frame_of(spark, make())), expected
    )


@pytest.mark.filterwarnings("ignore:class 'yes '")
def test_exact_text_keeps_labels_apart(spark, server):
    oversampler = Oversampler(server=server.address, exactText=True)
    assert oversampler.transform(frame_of(spark, with_variants())).count() == 600


def test_a_stray_cell_in_the_large_class_is_named(spark, server):
    frame = table().astype({"x0": str})
    frame.loc[frame.index[frame.label == "No"][0], "x0"] = "12 kg"
    with pytest.raises(ballast.InvalidInputError, match="column 'x0': '12 kg'"):
        Oversampler(server=server.address).transform(frame_of(spark, frame))
