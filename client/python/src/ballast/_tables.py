"""Converts data in memory to an Arrow table, and results back to the caller's kind of data."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Number
from typing import Any

import numpy as np
import pyarrow as pa

from ballast import _vectors
from ballast._errors import InvalidInputError

FEATURES = "features"
LABEL = "label"
_PLAIN_CATEGORIES = ("string", "bytes", "integer", "floating", "decimal", "boolean")


def _same(table: Any) -> Any:
    return table


@dataclass(frozen=True)
class Form:
    """Turns a result into the caller's kind of data."""

    rows: Callable[[Any], Any] = _same  # For rows with the input's columns, and maybe lineage.
    predictions: Callable[[Any], Any] = _same
    ranked: Callable[[Any], Any] | None = None  # For some of them, whose numbers are in `row`.


def _is_pandas(data: Any, kind: str) -> bool:
    pandas = sys.modules.get("pandas")
    return pandas is not None and isinstance(data, getattr(pandas, kind))


def _is_polars(data: Any, kind: str) -> bool:
    polars = sys.modules.get("polars")
    return polars is not None and isinstance(data, getattr(polars, kind))


def _spelled_categories(dtype: Any) -> list[str] | None:
    """Returns the text that is sent for categories such as the intervals of `pd.cut`.

    It returns None for categories that are numbers or text.
    """
    categories = getattr(dtype, "categories", None)
    if categories is None or categories.inferred_type in _PLAIN_CATEGORIES:
        return None
    return [str(one) for one in categories]


def _mixed_cells_message(series: Any) -> str | None:
    """Names the first cell of the rarer kind, if the column holds both numbers and text."""
    cells = [(row, cell) for row, cell in enumerate(series) if isinstance(cell, str | Number)]
    texts = [(row, cell) for row, cell in cells if isinstance(cell, str)]
    missing = np.asarray(series.isna())
    numbers = [(row, cell) for row, cell in cells if isinstance(cell, Number) and not missing[row]]
    if not texts or not numbers:
        return None
    if len(texts) > len(numbers):
        row, number = numbers[0]
        fault = f"{number} is a number, in a column of text; convert it with astype('string')"
    else:
        row, text = texts[0]
        fault = (
            f"{str(text)!r} is text, in a column of numbers; mend such cells or make them None, "
            "or, if the column is no quantity, convert it with astype('string') and pass "
            f"categorical=[{str(series.name)!r}] or carry=[{str(series.name)!r}]"
        )
    return f"row {row + 1} (index {series.index[row]}), column {series.name!r}: {fault}"


def with_mixed_cells_as_text(data: Any) -> Any:
    """Turns a pandas frame's columns of both numbers and text into text, which Arrow can hold."""
    if not _is_pandas(data, "DataFrame"):
        return data
    data = data.copy(deep=False)
    for position, (_, series) in enumerate(list(data.items())):
        if series.dtype == object and _mixed_cells_message(series):
            data.isetitem(position, series.astype("string"))
    return data


def _from_series(series: Any) -> Any:
    if spelled := _spelled_categories(series.dtype):
        if len(set(spelled)) < len(spelled):
            raise InvalidInputError(
                f"column {series.name!r} has different categories with the same text; rename them"
            )
        series = series.cat.rename_categories(spelled)
    try:
        return pa.array(series.sparse.to_dense() if hasattr(series, "sparse") else series)
    except pa.ArrowException as error:
        message = f"column {series.name!r} cannot be sent: {error}; give it one type"
        raise InvalidInputError(_mixed_cells_message(series) or message) from None


def _to_series(column: Any, dtype: Any = None) -> Any:
    """Converts a column to a Series.

    Integers and booleans that have gained nulls get pandas' nullable type.
    """
    import pandas as pd

    if spelled := _spelled_categories(dtype):
        codes = pd.Index(spelled).get_indexer(column.cast(pa.string()).to_pandas())
        return pd.Series(pd.Categorical.from_codes(codes, dtype=dtype))
    whole = pa.types.is_integer(column.type)
    if column.null_count and (whole or pa.types.is_boolean(column.type)):
        masked = pd.arrays.IntegerArray if whole else pd.arrays.BooleanArray
        values = np.array(column.fill_null(0 if whole else False))
        series = pd.Series(masked(values, np.array(column.is_null())))
        if isinstance(dtype, np.dtype) and dtype.kind in "iub":
            return series
    else:
        series = column.to_pandas()
    if isinstance(dtype, pd.CategoricalDtype) and isinstance(series.dtype, pd.CategoricalDtype):
        return series.cat.set_categories(dtype.categories, dtype.ordered)
    return series if dtype is None else series.astype(dtype)


def _to_frame(names: Any, dtypes: list[Any], table: Any) -> Any:
    import pandas as pd

    added = table.column_names[len(dtypes) :]
    columns = map(_to_series, table.columns, dtypes + [None] * len(added))
    frame = pd.concat(list(columns), axis=1)
    return frame.set_axis(pd.Index([*names, *added]) if added else names, axis=1)


def _from_frame(frame: Any) -> tuple[Any, Form]:
    columns = [_from_series(series) for _, series in frame.items()]
    index = frame.index
    form = Form(
        partial(_to_frame, frame.columns, list(frame.dtypes)),
        lambda table: _to_frame([], [], table).set_axis(index),
        lambda table: table.to_pandas().set_axis(index[table["row"].to_numpy() - 1]),
    )
    return pa.table(columns, [str(name) for name in frame.columns]), form


def _to_polars_series(name: str, column: Any, dtype: Any = None) -> Any:
    import polars as pl

    series = pl.Series(name, column)
    return series if dtype is None else series.cast(dtype)


def _to_polars(dtypes: list[Any], table: Any) -> Any:
    """Converts a table to Polars.

    `dtypes` are those of the first columns, and any others keep the type that they arrive with.
    """
    import polars as pl

    columns = zip_longest(table.column_names, table.columns, dtypes)
    return pl.DataFrame([_to_polars_series(*column) for column in columns])


def _from_polars(frame: Any) -> tuple[Any, Form]:
    """Converts a Polars frame. A LazyFrame is collected, so its results are DataFrames too."""
    frame = frame.collect() if _is_polars(frame, "LazyFrame") else frame
    return frame.to_arrow(), Form(partial(_to_polars, frame.dtypes), partial(_to_polars, []))


def _to_records(table: Any) -> Any:
    columns = [np.array(column) for column in table.columns]
    return columns[0] if len(columns) == 1 else np.rec.fromarrays(columns, names=table.column_names)


def _from_matrix(matrix: Any) -> tuple[Any, Form]:
    sparse = _vectors.is_sparse(matrix)
    matrix = matrix if sparse else np.asarray(matrix)
    if matrix.ndim != 2 or matrix.dtype.kind not in "iufb":
        raise InvalidInputError(
            f"a matrix must have two dimensions and hold numbers, but this has the shape "
            f"{matrix.shape} and holds {matrix.dtype}; for other data, use a pandas or Arrow table"
        )
    kind, dtype, width = type(matrix), matrix.dtype.newbyteorder("="), matrix.shape[1]

    def restore(table: Any) -> Any:
        rows = _vectors.to_matrix(table[0], width)
        if not sparse:
            return rows.astype(dtype)
        return kind(rows if dtype.kind == "f" else np.rint(rows), dtype=dtype)

    if sparse:
        column = _vectors.from_sparse(matrix)
    else:
        column = _vectors.from_dense(np.asarray(matrix, np.uint8 if dtype.kind == "b" else dtype))
    return pa.table({FEATURES: column}), Form(restore, _to_records)


def _from_labels(y: Any) -> tuple[Any, Callable[[Any], Any]]:
    """Returns the labels as a column, and a function that converts such a column back."""
    if _is_pandas(y, "Series"):
        return _from_series(y), lambda column: _to_series(column, y.dtype).rename(y.name)
    if _is_polars(y, "Series"):
        return y.to_arrow(), partial(_to_polars_series, y.name, dtype=y.dtype)
    y = np.asarray(y)
    return pa.array(y), partial(np.array, dtype=y.dtype)


def _with_labels(table: Any, form: Form, y: Any, label: str) -> tuple[Any, Form]:
    if (shape := np.shape(y)) != (table.num_rows,):
        raise InvalidInputError(f"y has the shape {shape}, but there are {table.num_rows} rows")
    if label in table.column_names:
        raise InvalidInputError(f"the table has a column {label!r}; drop it, or leave y out")
    column, restore_labels = _from_labels(y)

    def restore(result: Any) -> tuple[Any, Any]:
        return form.rows(result.drop_columns(label)), restore_labels(result[label])

    return table.append_column(label, column), Form(restore, form.predictions, form.ranked)


def label_names(y: Any) -> str | list[str]:
    """Returns the name for the column of `y`, or one for each label if `y` has two dimensions."""
    shape = np.shape(y)
    if len(shape) != 2 or shape[1] < 2:
        return LABEL
    if hasattr(y, "columns"):
        return [str(name) for name in getattr(y, "column_names", y.columns)]
    return [f"{LABEL}_{index}" for index in range(shape[1])]


def _with_label_columns(table: Any, form: Form, y: Any, names: Sequence[str]) -> tuple[Any, Form]:
    """Appends a column for each label. Named columns of `y` are matched by name, if all fit."""
    if (shape := np.shape(y)) != (table.num_rows, len(names)):
        raise InvalidInputError(
            f"y has the shape {shape}, but there are {table.num_rows} rows and {len(names)} labels"
        )
    if taken := [name for name in names if name in table.column_names]:
        raise InvalidInputError(f"the table has a column {taken[0]!r}; drop it, or leave y out")
    if is_matrix(y):
        matrix = y.toarray() if _vectors.is_sparse(y) else np.asarray(y)
        labels = pa.table(list(matrix.T), list(names))

        kind = type(y) if _vectors.is_sparse(y) else np.asarray
        labels_form = Form(lambda result: kind(np.column_stack(result.columns), dtype=matrix.dtype))
    else:
        labels, labels_form = to_arrow(y)
        if set(labels.column_names) != set(names):
            labels = labels.rename_columns(list(names))
    for name, column in zip(labels.column_names, labels.columns, strict=True):
        table = table.append_column(name, column)

    def restore(result: Any) -> tuple[Any, Any]:
        return form.rows(result.drop_columns(names)), labels_form.rows(result.select(names))

    return table, Form(restore, form.predictions)


def is_matrix(table_or_matrix: Any) -> bool:
    return not (
        _is_pandas(table_or_matrix, "DataFrame")
        or _is_polars(table_or_matrix, "LazyFrame")
        or hasattr(table_or_matrix, "__arrow_c_stream__")
    )


def to_arrow(data: Any, y: Any = None, label: str | Sequence[str] = LABEL) -> tuple[Any, Form]:
    """Converts data to Arrow.

    A matrix becomes the column "features", and `y` the column `label`. With several names,
    `y` has a column for each.
    """
    if is_matrix(data):
        table, form = _from_matrix(data)
    elif _is_pandas(data, "DataFrame"):
        table, form = _from_frame(data)
    elif _is_polars(data, "DataFrame") or _is_polars(data, "LazyFrame"):
        table, form = _from_polars(data)
    else:
        table, form = pa.table(data), Form()
    if y is None:
        return table, form
    if isinstance(label, str):
        return _with_labels(table, form, y, label)
    return _with_label_columns(table, form, y, label)
