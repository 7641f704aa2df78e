"""Balances a DataFrame."""

import re
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame

from ballast._errors import InvalidInputError
from ballast._fields import options_of
from ballast._options import make_spec
from ballast.spark._balance import Balanced, Request, balance
from ballast.spark._params import INTEGER, TEXT, DaemonParams, param, with_params
from ballast.spark._persistence import Persistent
from ballast.spark._survey import find_column, find_vectors
from ballast.spark._transport import executor_security

# The column of random numbers by which Spark's validators cut their folds.
_FOLD_COLUMN = re.compile(r"(CrossValidator|TrainValidationSplit)_[0-9a-f]+_rand")

_OPTIONS = [
    *options_of("OversampleOptions", "spark").values(),
    options_of("Input", "spark")["exact_text"],
]
# These name columns, which are looked up in the DataFrame before they are sent.
_COLUMN_OPTIONS = [one for one in _OPTIONS if one.tags.get("value", "").startswith("COL")]


@with_params(_OPTIONS, "oversample")
class OversamplingParams(DaemonParams):
    labelCol = param(TEXT, "the column of classes")
    featuresCol = param(
        TEXT,
        "a column of vectors that alone decides distances, while the others are copied from the "
        "base row; by default 'features', if that holds vectors, and otherwise every column counts",
    )
    numPartitions = param(INTEGER, "the tasks that read the new rows; by default by size")
    numShares = param(
        INTEGER,
        "the jobs that divide the search among them, if the method allows that; by default one "
        "for each daemon, or fewer if the search is small",
    )

    _defaults: Mapping[str, Any] = {"labelCol": "label", "method": "smote", "seed": 0}
    _format_1_defaults: Mapping[str, Any] = {
        "scaling": "none",
        "values": "any",
        "ties": "first",
        "allowEmptyClass": True,
    }

    def _roles(self, frame: DataFrame, label: str) -> dict[str, Any]:
        """Returns the options that name columns."""
        lists = {
            option.keyword: [
                find_column(frame, one, option.param) for one in self._value(option.param) or []
            ]
            for option in _COLUMN_OPTIONS
            if option.is_list
        }
        singles = {"label": find_column(frame, label, "labelCol")}
        for option in _COLUMN_OPTIONS:
            name = self._value(option.param)
            if name and not option.is_list and option.keyword != "label":
                singles[option.keyword] = find_column(frame, name, option.param)

        named = {*singles.values(), *(one for columns in lists.values() for one in columns)}
        others = [one for one in frame.columns if one not in named]
        lists["carry"] += [one for one in others if _FOLD_COLUMN.fullmatch(one)]
        return lists | singles

    def _balance(
        self, frame: DataFrame, label: str, features: str | None, fail_fast: bool = False
    ) -> Balanced:
        options = self._keywords(one for one in _OPTIONS if one not in _COLUMN_OPTIONS)
        options |= self._roles(frame, label) | self._job_options()
        options["seed"] %= 2**64
        partitions = self._value("numPartitions")
        if partitions is not None and partitions < 1:
            raise InvalidInputError(f"numPartitions must be at least 1, not {partitions}")
        request = Request(
            spec=make_spec("oversample", options),
            features=None if features is None else find_vectors(frame, features),
            shares=self._value("numShares"),
            partitions=partitions,
            fail_fast=fail_fast,
            checkpoint=self._checkpoints(),
        )
        pool = self._pool(frame)
        return balance(frame, request, pool, executor_security(pool, self._security()))


class Oversampler(OversamplingParams, Persistent):
    """Adds rows to the smaller classes of a DataFrame.

    It is no Transformer, because in a pipeline it would resample the rows to predict as well. Use
    `Oversampled` there.
    """

    def transform(self, dataset: DataFrame, params: Any = None) -> DataFrame:
        """Computes the DataFrame and runs the job now. The new rows follow the originals."""
        chosen = self.copy(params) if params else self
        return chosen._balance(
            dataset, chosen._value("labelCol"), chosen._value("featuresCol")
        ).frame
