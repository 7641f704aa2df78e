"""Balances a DataFrame."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pyspark.sql import DataFrame

from ballast.spark._balance import Balanced, balance
from ballast.spark._params import INTEGER, TEXT, param, with_params
from ballast.spark._persistence import Persistent
from ballast.spark._sampling import SamplingParams, sampling_options
from ballast.spark._transport import executor_security


@with_params(sampling_options("oversample"), "oversample")
class OversamplingParams(SamplingParams):
    labelCol = param(TEXT, "the column of classes, or of numbers for smogn; unused with labelCols")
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

    def _balance(
        self, frame: DataFrame, label: str, features: str | None, fail_fast: bool = False
    ) -> Balanced:
        has_labels = bool(self._value("labelCols"))
        request = self._request("oversample", frame, None if has_labels else label, features)
        if has_labels and not self.isSet("method"):
            request.spec.oversample.ClearField("method")  # The default is for one label.
        request = replace(request, shares=self._value("numShares"), fail_fast=fail_fast)
        pool = self._pool(frame)
        return balance(frame, request, pool, executor_security(pool, self._security()))


class Oversampler(OversamplingParams, Persistent):
    """Adds rows to the smaller classes of a DataFrame.

    It is no Transformer, because in a pipeline it would resample the rows to predict as well. Use
    `Oversampled` there.
    """

    def transform(self, dataset: DataFrame, params: Any = None) -> DataFrame:
        """Computes the DataFrame and runs the job now. The new rows follow the originals."""
        return self._resample(dataset, params)
