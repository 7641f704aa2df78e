"""Resamples inside `fit`, where it cannot leak into an evaluation."""

import weakref
from collections import deque
from contextlib import suppress
from typing import Any, NoReturn

from pyspark.ml import Estimator, Pipeline
from pyspark.ml.param import Params
from pyspark.ml.tuning import CrossValidator, TrainValidationSplit
from pyspark.sql import DataFrame, SparkSession
from typing_extensions import Self

from ballast._client import addresses
from ballast._errors import InvalidInputError, UnavailableError
from ballast.spark._balance import Balanced
from ballast.spark._oversampler import OversamplingParams
from ballast.spark._params import param
from ballast.spark._persistence import Persistent, load_stage
from ballast.spark._sampling import SamplingParams
from ballast.spark._svm import SVC
from ballast.spark._undersampler import UndersamplingParams

# Rows whose models are gone. A finalizer can run even within a call, so it only notes them.
_unneeded: deque[Balanced] = deque()


def _delete_unneeded() -> None:
    with suppress(IndexError):
        while True:
            _unneeded.pop().delete()


def _estimator(value: Any) -> Estimator[Any]:
    if not isinstance(value, Estimator):
        raise TypeError(f"{value!r} is not an Estimator")
    return value


class _Resampled(SamplingParams, Persistent, Pipeline):  # type: ignore[misc]
    """Fits `estimator` to resampled rows.

    It is a Pipeline of one stage, because a CrossValidator can save a grid over the params of an
    inner estimator only if it is one.
    """

    # For messages: what the rows are, and how else an SVC can get its probabilities.
    _kind_of_rows: str
    _probability_advice: str

    estimator = param(_estimator, "the estimator to fit")
    stages = None  # type: ignore[assignment]

    def getStages(self) -> list[Any]:
        if not self.isDefined("estimator"):
            raise InvalidInputError(f"{type(self).__name__} needs an estimator")
        return [self._value("estimator")]

    def copy(self, extra: Any = None) -> Self:
        copied = Params.copy(self, extra)
        if copied.isDefined("estimator"):
            copied._set(estimator=copied._value("estimator").copy(extra))
        return copied

    @property
    def _to_java(self) -> NoReturn:
        raise AttributeError(f"{type(self).__name__} exists only in Python")

    def _refuse_validation(self, stage: Any) -> None:
        name = type(self).__name__
        if isinstance(stage, CrossValidator | TrainValidationSplit):
            raise InvalidInputError(
                f"a {type(stage).__name__} inside {name} would be scored on {self._kind_of_rows} "
                f"rows; put {name} inside it instead, so that each fold is balanced after it is "
                "split off"
            )
        if isinstance(stage, SVC) and stage.getProbability() and not stage.getAllowSynthetic():
            raise InvalidInputError(
                f"an SVC inside {name} would fit its probabilities to the balanced classes; "
                + self._probability_advice
            )
        for inner in stage.getStages() if isinstance(stage, Pipeline) else []:
            self._refuse_validation(inner)

    def _inherited(self, name: str, dataset: DataFrame) -> Any:
        """Returns the param if it is set, or else the column that the innermost estimator would
        use.
        """
        (inner,) = self.getStages()
        while isinstance(inner, Pipeline) and inner.getStages():
            inner = inner.getStages()[-1]
        if not self.isSet(name) and inner.hasParam(name) and inner.isDefined(name):
            theirs = inner.getOrDefault(name)
            if theirs.lower() in map(str.lower, dataset.columns):
                return theirs
        return self._value(name)

    def _fit(self, dataset: DataFrame) -> Any:
        self._refuse_validation(self)
        _delete_unneeded()
        label, features = (
            self._inherited("labelCol", dataset),
            self._inherited("featuresCol", dataset),
        )
        # At the last address, the daemon may have come back, or have replicas.
        tries_left = max(len(addresses(self._value("server"))), 1)
        while True:
            balanced = self._balance(dataset, label, features, fail_fast=tries_left > 1)
            try:
                model = self._value("estimator").fit(balanced.frame)
            except BaseException as error:
                # The estimator reads the new rows as it goes, so their daemon may have been lost.
                lost = UnavailableError.__name__ in str(error) or any(
                    job._instance is not None and job._instance.has_ended() for job in balanced.jobs
                )
                balanced.delete()
                if not (lost and tries_left > 0 and isinstance(error, Exception)):
                    raise
                tries_left -= 1
            else:
                # A model's training summary may read them again.
                weakref.finalize(model, _unneeded.append, balanced)
                return model

    def _save_contents(self, spark: SparkSession, folder: str) -> None:
        self.getStages()[0].write().save(folder)

    def _load_contents(self, spark: SparkSession, folder: str) -> None:
        self._set(estimator=load_stage(spark, folder))


class Oversampled(OversamplingParams, _Resampled):  # type: ignore[misc]
    """Fits `estimator` to the oversampled rows, and returns that estimator's own model.

    `labelCol` and `featuresCol` default to the estimator's.
    """

    _kind_of_rows = "synthetic"
    _probability_advice = "use SVC(oversample=...) instead, which fits them to real held-out rows"


class Undersampled(UndersamplingParams, _Resampled):  # type: ignore[misc]
    """Fits `estimator` to the undersampled rows, and returns that estimator's own model.

    `labelCol` and `featuresCol` default to the estimator's.
    """

    _kind_of_rows = "undersampled"
    _probability_advice = "use SVC(balanced=True) on all the rows, or set allowSynthetic"
