"""Thins the larger classes of a DataFrame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from ballast.spark._balance import Balanced
from ballast.spark._params import INTEGER, TEXT, param, with_params
from ballast.spark._persistence import Persistent
from ballast.spark._sampling import SamplingParams, sampling_options
from ballast.spark._thinning import thin
from ballast.spark._transport import executor_security


@with_params(sampling_options("undersample"), "undersample")
class UndersamplingParams(SamplingParams):
    labelCol = param(TEXT, "the column of classes")
    featuresCol = param(
        TEXT,
        "a column of vectors that alone decides distances; by default 'features', if that holds "
        "vectors, and otherwise every column counts",
    )
    numPartitions = param(
        INTEGER,
        "the tasks that read the kept rows, unless the method is random; by default by size",
    )

    _defaults: Mapping[str, Any] = {"labelCol": "label", "method": "random", "seed": 0}

    def _balance(
        self, frame: DataFrame, label: str, features: str | None, fail_fast: bool = False
    ) -> Balanced:
        request = replace(self._request("undersample", frame, label, features), fail_fast=fail_fast)
        pool = self._pool(frame)
        return thin(frame, request, pool, executor_security(pool, self._security()))


class Undersampler(UndersamplingParams, Persistent):
    """Removes rows from the larger classes of a DataFrame.

    It is no Transformer, because in a pipeline it would remove rows to predict as well. Use
    `Undersampled` there.
    """

    def transform(self, dataset: DataFrame, params: Any = None) -> DataFrame:
        """Computes the DataFrame now, and returns the rows that are kept, shuffled.

        Which those are does not depend on the order of the rows, or on their partitions.
        """
        return self._resample(dataset, params)
