"""Defines the params that the SVM estimators share with their models."""

from collections.abc import Mapping
from typing import Any

from ballast._fields import options_of
from ballast.spark._params import NUMBER, TEXT, DaemonParams, param, with_params

_OPTIONS = options_of("TrainOptions", "spark").values()
SVC_OPTIONS = [one for one in _OPTIONS if one.tags.get("estimator") == "SVC"]
SVR_OPTIONS = [one for one in _OPTIONS if one.tags.get("estimator") == "SVR"]
SHARED_OPTIONS = [one for one in _OPTIONS if "estimator" not in one.tags]


@with_params(SHARED_OPTIONS, "train")
class SvmParams(DaemonParams):
    featuresCol = param(TEXT, "the column of vectors, or of arrays of numbers")
    labelCol = param(TEXT, "the column of numbers to predict")
    predictionCol = param(TEXT, "the column that a model adds; empty for none")
    kernel = param(TEXT, "rbf, linear, polynomial or sigmoid")
    nu = param(NUMBER, "if set, the least share of the rows that are support vectors")
    scoreOn = param(TEXT, "where a model computes: executors, with no daemon, or daemon")

    _defaults: Mapping[str, Any] = {
        "featuresCol": "features",
        "labelCol": "label",
        "predictionCol": "prediction",
        "kernel": "rbf",
        # Not the daemon's, which follows whether Spark happens to store any row sparsely.
        "scaling": "standard",
        "scoreOn": "executors",
    }


@with_params(SVC_OPTIONS, "train")
class SvcParams(SvmParams):
    rawPredictionCol = param(TEXT, "the column of margins, or of votes; empty for none")
    probabilityCol = param(TEXT, "the column of probabilities, if they were fitted; empty for none")

    _defaults: Mapping[str, Any] = {
        "c": 1.0,
        "probability": False,
        "seed": 0,
        "rawPredictionCol": "rawPrediction",
        "probabilityCol": "probability",
    }
    _format_1_defaults: Mapping[str, Any] = {"allowSynthetic": True}


@with_params(SVR_OPTIONS, "train")
class SvrParams(SvmParams):
    _format_1_defaults: Mapping[str, Any] = {"epsilon": 0.1, "tol": 0.001}
