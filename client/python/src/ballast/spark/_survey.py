"""Finds a DataFrame's columns, and the size of each class, for the driver."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pyspark.ml.linalg import VectorUDT
from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import (
    ArrayType,
    DataType,
    DecimalType,
    FractionalType,
    IntegralType,
    NumericType,
    StringType,
    StructField,
)

from ballast._errors import InvalidInputError


def column(name: str) -> Column:
    """Returns the column of exactly this name, even if it has dots."""
    return sql.col("`" + name.replace("`", "``") + "`")


def find_column(frame: DataFrame, name: str, param: str) -> str:
    """Returns the DataFrame's spelling of a name, since Spark ignores case."""
    alike = [one for one in frame.columns if one.lower() == name.lower()]
    found = [one for one in alike if one == name] or alike
    if len(found) != 1:
        problem = "several columns" if found else "no column"
        columns = ", ".join(frame.columns)
        raise InvalidInputError(
            f"{param} is {name!r}, which names {problem}; the columns are {columns}"
        )
    return found[0]


def is_vector(kind: DataType) -> bool:
    if isinstance(kind, ArrayType):
        element = kind.elementType
        return isinstance(element, NumericType) and not isinstance(element, DecimalType)
    return isinstance(kind, VectorUDT)


def type_of(field: StructField) -> str:
    """Returns the column's type as PlanOversampling takes it."""
    names = {IntegralType: "INTEGER", FractionalType: "FRACTIONAL", StringType: "TEXT"}
    other = "VECTOR" if is_vector(field.dataType) else "TYPE_UNSPECIFIED"
    return next((name for kind, name in names.items() if isinstance(field.dataType, kind)), other)


def find_vectors(frame: DataFrame, name: str) -> str:
    found = find_column(frame, name, "featuresCol")
    if not is_vector(kind := frame.schema[found].dataType):
        raise InvalidInputError(
            f"featuresCol {found!r} must hold vectors or numeric arrays, not {kind.simpleString()}"
        )
    return found


def _size(frame: DataFrame, name: str) -> Column:
    if isinstance(frame.schema[name].dataType, ArrayType):
        return sql.array_size(column(name))
    vector = sql.unwrap_udt(column(name))
    return sql.when(vector["type"] == 0, vector["size"]).otherwise(sql.array_size(vector["values"]))


class ClassRows(NamedTuple):
    value: Any  # The label itself.
    text: str  # The label, as the daemon can match it.
    shard: int
    rows: int


def _tally(
    frame: DataFrame, keys: list[Column], derived: list[Column], vectors: Sequence[str], most: int
) -> tuple[list[Any], dict[str, int]]:
    """Gives each group's keys, what is `derived` from them, and its rows.

    It also gives the size of each column's vectors, and checks that there is only one.
    """
    sizes = [bound(_size(frame, name)) for name in vectors for bound in (sql.min, sql.max)]
    cells = [*keys, *derived, sql.count(sql.lit(1)), *sizes]
    named = [cell.alias(f"cell_{index}") for index, cell in enumerate(cells)]
    grouped = frame.groupBy(*named[: len(keys)]).agg(*named[len(keys) :])
    groups = grouped.limit(most + 1).collect()
    counted = len(cells) - len(sizes)
    if not groups:
        raise InvalidInputError("the DataFrame has no rows")
    widths = {}
    for index, name in enumerate(vectors):
        first = counted + 2 * index
        seen = {size for group in groups for size in group[first : first + 2] if size is not None}
        if len(seen) > 1:
            raise InvalidInputError(
                f"the vectors in column {name!r} differ in size, from {min(seen)} to {max(seen)}"
            )
        widths[name] = max(seen, default=0)
    return [group[:counted] for group in groups], widths


def _is_missing(frame: DataFrame, label: str) -> Column:
    missing = column(label).isNull()
    fractional = isinstance(frame.schema[label].dataType, FractionalType)
    return missing | sql.isnan(column(label)) if fractional else missing


def _refuse_missing(label: str, groups: list[Any]) -> None:
    """Raises if a label is missing.

    Each group ends with whether its label is missing, and its number of rows.
    """
    if rows := sum(group[-1] for group in groups if group[-2]):
        raise InvalidInputError(
            f"the label column {label!r} is null or NaN in {rows} row{'s' * (rows > 1)}; fill it "
            "in, or drop them"
        )


def check_training_rows(frame: DataFrame, label: str, features: str) -> int:
    """Checks the rows, and returns the size of their vectors."""
    groups, widths = _tally(frame, [_is_missing(frame, label)], [], [features], 2)
    _refuse_missing(label, groups)
    return widths[features]


def count_classes(
    frame: DataFrame, label: str, vectors: Sequence[str], shard: Column, shards: int, most: int
) -> list[ClassRows]:
    """Counts the rows of each class in each shard, and fails if there are over `most` classes.

    `shard` gives each row a number below `shards`.
    """
    derived = [column(label).cast("string"), _is_missing(frame, label)]
    groups, _ = _tally(frame, [column(label), shard], derived, vectors, most * shards)
    _refuse_missing(label, groups)
    counts = [ClassRows(value, text, part, rows) for value, part, text, _, rows in groups]
    if len({one.text for one in counts}) > most:
        message = f"the label column {label!r} has over {most} values, so holds no classes"
        raise InvalidInputError(message)
    return counts


def count_values(frame: DataFrame, names: Sequence[str], error: float) -> list[tuple[int, int]]:
    """Returns each column's cells that are not null, and an estimate of its distinct values."""
    cells = [sql.count(column(name)) for name in names]
    values = [sql.approx_count_distinct(column(name), error) for name in names]
    (counts,) = frame.agg(*cells, *values).collect()
    return list(zip(counts[: len(names)], counts[len(names) :], strict=True))
