"""Trains support vector machines on a DataFrame."""

import warnings
from collections.abc import Mapping
from typing import Any, TypeVar

from pyspark.ml import Estimator
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, NumericType

from ballast._client import start_job
from ballast._errors import BallastWarning, InvalidInputError
from ballast._options import make_spec
from ballast.spark._persistence import Persistent
from ballast.spark._snapshot import Snapshot
from ballast.spark._survey import check_training_rows, column, find_column, find_vectors
from ballast.spark._svm_models import SVCModel, SvmModel, SVRModel
from ballast.spark._svm_params import (
    SHARED_OPTIONS,
    SVC_OPTIONS,
    SVR_OPTIONS,
    SvcParams,
    SvmParams,
    SvrParams,
)
from ballast.spark._transport import FrameSource, executor_security

M = TypeVar("M", bound=SvmModel)

_MOST_DENSE_FEATURES = 2048


def _centrable(rows: DataFrame, features: str, width: int, options: Mapping[str, Any]) -> DataFrame:
    """Makes the vectors dense where it changes the model.

    The daemon does not shift a table that has a sparse row, and Spark stores each row as it likes.
    """
    matters = options["kernel"] in ("polynomial", "sigmoid") and options["scaling"] != "none"
    may_be_sparse = isinstance(rows.schema[features].dataType, VectorUDT)
    if not (matters and may_be_sparse and width <= _MOST_DENSE_FEATURES):
        return rows
    vectors = column(features)
    return rows.withColumn(features, sql.when(vectors.isNotNull(), vector_to_array(vectors)))


class _Trainer(SvmParams, Persistent, Estimator[M]):
    def _numbers(self, frame: DataFrame, param: str) -> str:
        name = find_column(frame, self._value(param), param)
        if not isinstance(kind := frame.schema[name].dataType, NumericType | BooleanType):
            advice = "; use a StringIndexer first" if param == "labelCol" else ""
            message = f"{param} {name!r} must hold numbers, not {kind.simpleString()}{advice}"
            raise InvalidInputError(message)
        return name

    def _train(self, frame: DataFrame, model: M, own: Mapping[str, Any]) -> M:
        options = self._keywords(SHARED_OPTIONS)
        if options["kernel"] == "precomputed":
            raise InvalidInputError(
                "a precomputed kernel needs rows in a fixed order, which a DataFrame lacks"
            )
        features = find_vectors(frame, self._value("featuresCol"))
        numbers = {"label": self._numbers(frame, "labelCol")}
        if self._value("weightCol"):
            numbers["weight"] = self._numbers(frame, "weightCol")
        spec = make_spec("train", {**options, **own, **numbers, **self._job_options()})

        pool = self._pool(frame)
        doubles = [column(name).cast("double").alias(name) for name in numbers.values()]
        rows = frame.select(column(features), *doubles)
        with Snapshot(rows, self._checkpoints()) as snapshot:
            width = check_training_rows(snapshot.frame, numbers["label"], features)
            rows = _centrable(snapshot.frame, features, width, options)
            source = FrameSource(rows, executor_security(pool, self._security()))
            with start_job(pool, spec, source, client="spark") as job:
                model._hold(job.result())
        return self._copyValues(model._resetUid(self.uid))


class SVC(SvcParams, _Trainer[SVCModel]):
    """Classifies one class against one, with C-SVC, or with nu-SVC if `nu` is set."""

    def _fit(self, dataset: DataFrame) -> SVCModel:
        options = self._keywords(SVC_OPTIONS)
        options["type"] = "c-svc" if self._value("nu") is None else "nu-svc"
        options["seed"] %= 2**64
        model = self._train(dataset, SVCModel(), options)
        if len(labels := model._labels()) == 2 < model.numClasses:
            warnings.warn(
                f"the labels are {labels[0]:g} and {labels[1]:g}, so scores are indexed as for "
                f"{model.numClasses} classes; for BinaryClassificationEvaluator, make them 0 and 1",
                BallastWarning,
                stacklevel=3,
            )
        return model


class SVR(SvrParams, _Trainer[SVRModel]):
    """Fits a regression with epsilon-SVR, or with nu-SVR if `nu` is set."""

    def _fit(self, dataset: DataFrame) -> SVRModel:
        kind = "epsilon-svr" if self._value("nu") is None else "nu-svr"
        return self._train(dataset, SVRModel(), self._keywords(SVR_OPTIONS) | {"type": kind})
