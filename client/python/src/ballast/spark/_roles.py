"""Keeps a job that gets only the growing classes from misreading the DataFrame.

The daemon decides roles and which labels are one. These functions only tell when it must see more.
"""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import FractionalType, NumericType, StringType

from ballast.spark._survey import Class, column

_MOST_SAMPLE_ROWS = 100_000
# Fewer values are categories in any part of a table.
_FEW_VALUES = 10
# Distinct values for each cell. Between the two, the daemon's bound is within the estimate's error.
_SURELY_DISTINCT, _SURELY_REPEATED = 0.96, 0.85
_COUNT_ERROR = 0.015


def labels_need_all_rows(classes: Sequence[Class]) -> bool:
    """Returns whether some labels may be spellings of one class, or stray text among numbers."""
    texts = [one.label for one in classes if isinstance(one.label, str)]
    forms = [unicodedata.normalize("NFKC", one).casefold() for one in texts]
    folded = {"".join(filter(str.isprintable, one)).strip() for one in forms}
    numbers = sum(one.lstrip("+-").replace(".", "", 1).isdigit() for one in folded)
    return len(folded) < len(texts) or 1 < numbers < len(texts)


def open_columns(frame: DataFrame, options: Mapping[str, Any]) -> list[str]:
    """Returns the columns of numbers and text whose role the options leave to the daemon."""
    stated = {options.get(name) for name in ("label", "group", "row_number")}
    stated.update(*(options[name] for name in ("carry", "categorical", "identifiers", "numeric")))
    kinds = StringType | NumericType
    return [f.name for f in frame.schema if f.name not in stated and isinstance(f.dataType, kinds)]


def columns_in_doubt(frame: DataFrame, names: Sequence[str], roles: Mapping[str, str]) -> list[str]:
    """Returns the columns whose role in all rows may differ from that in the growing classes."""
    fractions = {field.name for field in frame.schema if isinstance(field.dataType, FractionalType)}
    names = [
        name
        for name in names
        if roles.get(name) in ("identifier", "categorical")
        or (roles.get(name) == "numeric" and name not in fractions)
    ]
    if not names:
        return []
    cells = [sql.count(column(name)) for name in names]
    values = [sql.approx_count_distinct(column(name), _COUNT_ERROR) for name in names]
    (counts,) = frame.agg(*cells, *values).collect()

    def in_doubt(name: str, filled: int, distinct: int) -> bool:
        role = roles[name]
        if role == "identifier":
            return distinct < _SURELY_DISTINCT * filled
        if role == "categorical":
            return distinct >= _FEW_VALUES
        is_text = isinstance(frame.schema[name].dataType, StringType)
        return is_text or distinct > _SURELY_REPEATED * filled

    found = zip(names, counts[: len(names)], counts[len(names) :], strict=True)
    return [name for name, filled, distinct in found if in_doubt(name, filled, distinct)]


def sample_of(frame: DataFrame, names: Sequence[str], label: str) -> DataFrame:
    """Returns the first rows of those columns, all labelled as class 0."""
    return frame.select(*map(column, names), sql.lit(0).alias(label)).limit(_MOST_SAMPLE_ROWS)
