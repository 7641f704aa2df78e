"""Null lists pass through Parquet, though its library refuses those that span elements in Arrow."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

pl = pytest.importorskip("polars")

ROWS = 40
IS_NULL = pa.array(np.arange(ROWS) % 7 == 3)


def pairs(values, mask=IS_NULL):
    return pa.FixedSizeListArray.from_arrays(pa.array(values), 2, mask=mask)


NUMBERS = np.arange(2 * ROWS)
COLUMNS = {
    "floats": pairs(NUMBERS.astype(np.float32)),
    "integers": pairs(NUMBERS),
    "text": pairs(NUMBERS.astype(str)),
    "masked list": pa.ListArray.from_arrays(np.arange(ROWS + 1) * 2, NUMBERS, mask=IS_NULL),
    "in a struct": pa.StructArray.from_arrays([pairs(NUMBERS)], ["pair"]),
    "in a null struct": pa.StructArray.from_arrays([pairs(NUMBERS, None)], ["pair"], mask=IS_NULL),
    "in a list of null structs": pa.ListArray.from_arrays(
        np.arange(ROWS + 1), pa.StructArray.from_arrays([pairs(NUMBERS, None)], ["a"], mask=IS_NULL)
    ),
    "in a list": pa.ListArray.from_arrays(np.arange(ROWS + 1), pairs(NUMBERS)),
    "matrices": pairs(pairs(np.arange(4 * ROWS), None)),
    "tensors": pa.ExtensionArray.from_storage(
        pa.fixed_shape_tensor(pa.int64(), [2]), pairs(NUMBERS)
    ),
}


def labelled(column):
    rows = np.arange(len(column))
    return pa.table({"x": rows / 4, "cells": column, "label": (rows % 5 == 0).astype(int)})


def copy(client, source, output):
    """Oversamples by copying, and so begins the output with the source's rows."""
    client.run("oversample", source, "-o", output, "--method", "random", "--carry", "cells")


@pytest.mark.parametrize("output", ["out.parquet", "out/"])
@pytest.mark.parametrize("kind", COLUMNS)
def test_they_are_written_and_read_back(remote, tmp_path, kind, output):
    feather.write_feather(labelled(COLUMNS[kind]), tmp_path / "in.arrow")
    copy(remote, "in.arrow", output)
    copy(remote, output, "back.arrow")
    back = feather.read_table(tmp_path / "back.arrow")["cells"]
    assert back[:ROWS].to_pylist() == COLUMNS[kind].to_pylist()
    if output == "out.parquet":
        assert back.type == COLUMNS[kind].type


@pytest.mark.parametrize(("rows", "width"), [(40, 2), (9000, 128)])
def test_an_array_column_of_polars(remote, tmp_path, rows, width):
    values = pa.array(np.random.default_rng(0).random(rows * width, dtype=np.float32))
    mask = pa.array(np.arange(rows) % 7 == 3)
    frame = pl.from_arrow(labelled(pa.FixedSizeListArray.from_arrays(values, width, mask=mask)))
    frame.write_parquet(tmp_path / "in.parquet")
    copy(remote, "in.parquet", "out.parquet")
    assert pl.read_parquet(tmp_path / "out.parquet").head(rows).equals(frame)


def test_tensors_without_nulls_keep_their_type(remote, tmp_path):
    tensors = pa.FixedShapeTensorArray.from_numpy_ndarray(np.arange(6.0 * ROWS).reshape(-1, 2, 3))
    pq.write_table(labelled(tensors), tmp_path / "in.parquet")
    copy(remote, "in.parquet", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["cells"][:ROWS] == pa.chunked_array([tensors])
