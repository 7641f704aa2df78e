"""The params that the SVM estimators share with their models."""

from collections.abc import Mapping
from typing import Any

from ballast.spark._params import INTEGER, NUMBER, SWITCH, TEXT, DaemonParams, by_label, param


class SvmParams(DaemonParams):
    featuresCol = param(TEXT, "the column of vectors, or of arrays of numbers")
    labelCol = param(TEXT, "the column of numbers to predict")
    weightCol = param(TEXT, "a column with each row's factor of C")
    predictionCol = param(TEXT, "the column that a model adds; empty for none")
    kernel = param(TEXT, "rbf, linear, polynomial or sigmoid")
    c = param(NUMBER, "the cost of an error; by default 1, or for SVR the label's deviation")
    nu = param(NUMBER, "if set, the least share of the rows that are support vectors")
    gamma = param(NUMBER, "the kernel's factor; by default 1 over the features' total variance")
    degree = param(INTEGER, "the power of the polynomial kernel")
    coef0 = param(NUMBER, "the constant of the polynomial and sigmoid kernels")
    scaling = param(TEXT, "standard, minmax or none; the model applies it too")
    tol = param(NUMBER, "the violation of optimality below which training stops")
    maxIter = param(INTEGER, "the most steps for each dual problem")
    maxSeconds = param(NUMBER, "the most time for the solver")
    keepUnconverged = param(SWITCH, "at a limit, keeps the model with a warning rather than fail")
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


class SvcParams(SvmParams):
    probability = param(SWITCH, "also fits probabilities, which leave the predictions as they are")
    seed = param(INTEGER, "shuffles the rows into the folds that fit the probabilities")
    allowSynthetic = param(SWITCH, "fits probabilities even if some rows seem to be synthetic")
    balanced = param(SWITCH, "multiplies each class's C by rows / (classes x its rows)")
    classWeights = param(by_label(NUMBER), "further factors of C, by label")
    oversample = param(TEXT, "a method, such as smote, by which the daemon first adds rows")
    ratio = param(NUMBER, "oversample: each smaller class's size over the largest's; 1 by default")
    k = param(INTEGER, "oversample: the neighbours that a row may step toward; 5 by default")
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


class SvrParams(SvmParams):
    epsilon = param(
        NUMBER, "errors up to this cost nothing; by default a tenth of the label's deviation"
    )

    _format_1_defaults: Mapping[str, Any] = {"epsilon": 0.1, "tol": 0.001}
