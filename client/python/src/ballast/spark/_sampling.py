"""Turns the params of a stage that resamples into a request."""

import re
from collections.abc import Sequence
from typing import Any

from pyspark.sql import DataFrame

from ballast._errors import InvalidInputError
from ballast._fields import Option, kinds, options_of
from ballast._options import make_spec
from ballast.spark._balance import Balanced, Request
from ballast.spark._params import DaemonParams
from ballast.spark._survey import find_column, find_vectors

# The column of random numbers by which Spark's validators cut their folds.
_FOLD_COLUMN = re.compile(r"(CrossValidator|TrainValidationSplit)_[0-9a-f]+_rand")


def sampling_options(kind: str) -> list[Option]:
    """Returns the options of that kind of job that are params."""
    return [
        *options_of(kinds()[kind], "spark").values(),
        options_of("Input", "spark")["exact_text"],
    ]


class SamplingParams(DaemonParams):
    def _balance(
        self, frame: DataFrame, label: str, features: str | None, fail_fast: bool = False
    ) -> Balanced:
        raise NotImplementedError

    def _resample(self, dataset: DataFrame, params: Any) -> DataFrame:
        chosen = self.copy(params) if params else self
        label, features = chosen._value("labelCol"), chosen._value("featuresCol")
        return chosen._balance(dataset, label, features).frame

    def _roles(
        self, frame: DataFrame, options: Sequence[Option], label: str | None
    ) -> dict[str, Any]:
        """Returns the values of options that name columns, as the DataFrame spells them."""
        lists = {
            option.keyword: [
                find_column(frame, one, option.param) for one in self._value(option.param) or []
            ]
            for option in options
            if option.is_list
        }
        singles = {} if label is None else {"label": find_column(frame, label, "labelCol")}
        for option in options:
            name = self._value(option.param)
            if name and not option.is_list and option.keyword != "label":
                singles[option.keyword] = find_column(frame, name, option.param)

        named = {*singles.values(), *(one for columns in lists.values() for one in columns)}
        others = [one for one in frame.columns if one not in named]
        lists["carry"] += [one for one in others if _FOLD_COLUMN.fullmatch(one)]
        return lists | singles

    def _request(
        self, kind: str, frame: DataFrame, label: str | None, features: str | None
    ) -> Request:
        known = sampling_options(kind)
        of_columns = [one for one in known if one.tags.get("value", "").startswith("COL")]
        options = self._keywords(one for one in known if one not in of_columns)
        options |= self._roles(frame, of_columns, label) | self._job_options()
        options["seed"] %= 2**64
        partitions = self._value("numPartitions")
        if partitions is not None and partitions < 1:
            raise InvalidInputError(f"numPartitions must be at least 1, not {partitions}")
        return Request(
            spec=make_spec(kind, options),
            features=None if features is None else find_vectors(frame, features),
            partitions=partitions,
            checkpoint=self._checkpoints(),
        )
