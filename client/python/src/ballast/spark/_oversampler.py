"""Balancing a DataFrame."""

import re
from collections.abc import Mapping
from typing import Any

from pyspark.sql import DataFrame

from ballast._errors import InvalidInputError
from ballast.spark._balance import Balanced, Request, balance
from ballast.spark._params import (
    INTEGER,
    NUMBER,
    SWITCH,
    TEXT,
    DaemonParams,
    by_label,
    names,
    param,
)
from ballast.spark._persistence import Persistent
from ballast.spark._survey import find_column, find_vectors, is_vector
from ballast.spark._transport import shippable

# The column of random numbers by which Spark's validators cut their folds.
_FOLD_COLUMN = re.compile(r"(CrossValidator|TrainValidationSplit)_[0-9a-f]+_rand")

# The daemon's name for each param that it takes as it is, and for each that names columns.
_PLAIN = {name: name for name in ("method", "k", "m", "seed", "clean", "scaling", "categories")}
_PLAIN |= {name: name for name in ("missing", "values", "ties", "lineage", "shrinkage", "clusters")}
_PLAIN |= {"clusterBalance": "cluster_balance", "densityExponent": "density_exponent"}
_PLAIN |= {"syntheticOnly": "synthetic_only", "allowEmptyClass": "allow_empty_class"}
_PLAIN |= {"exactText": "exact_text"}
_ROLES = {
    "carryCols": "carry",
    "categoricalCols": "categorical",
    "identifierCols": "identifiers",
    "numericCols": "numeric",
}


class OversamplingParams(DaemonParams):
    labelCol = param(TEXT, "the column of classes")
    featuresCol = param(
        TEXT,
        "a column of vectors that alone decides distances, while the others are copied from the "
        "base row; by default 'features', if that holds vectors, and otherwise every column counts",
    )
    method = param(TEXT, "smote, random, borderline1, borderline2, adasyn, svm or kmeans")
    ratio = param(NUMBER, "each smaller class's final size over the largest's; 1 by default")
    counts = param(by_label(INTEGER), "final sizes by label, in place of ratio")
    k = param(INTEGER, "the neighbours that a row may step toward; 5 by default")
    seed = param(INTEGER, "the same rows, params and seed give the same new rows")
    clean = param(TEXT, "tomek or enn: afterwards, removes rows where classes overlap")
    scaling = param(
        TEXT,
        "none, standard or minmax, for distances only; by default standard, but none for vectors",
    )
    carryCols = param(names, "columns to copy from the base row, and keep out of distances")
    categoricalCols = param(names, "columns that are categories, whatever their type")
    identifierCols = param(names, "columns that name their row, and are null in new rows")
    numericCols = param(names, "columns that are features, even if named like an id")
    exactText = param(SWITCH, "keeps labels and categories apart that differ in case or padding")
    groupCol = param(TEXT, "a column whose values neighbours never cross")
    categories = param(TEXT, "parent or vote: where a new row gets its categories")
    missing = param(TEXT, "impute or error: what a missing feature does")
    values = param(TEXT, "possible or any: whether new rows keep flags, whole numbers and codes")
    ties = param(TEXT, "fair or first: whether equally near rows count alike, or the earlier wins")
    allowEmptyClass = param(SWITCH, "lets cleaning remove every row of a class")
    lineage = param(SWITCH, "adds columns that say where each row came from; needs rowNumberCol")
    rowNumberCol = param(TEXT, "a column of integers by which the lineage names rows")
    syntheticOnly = param(SWITCH, "leaves the original rows out")
    shrinkage = param(NUMBER, "random: adds noise of this many times Silverman's bandwidth")
    m = param(INTEGER, "borderline, svm: the neighbours that place a row on the border")
    clusters = param(INTEGER, "kmeans: the number of clusters")
    clusterBalance = param(NUMBER, "kmeans: the share of a cluster that a class needs")
    densityExponent = param(NUMBER, "kmeans: the power of the mean distance in a cluster's weight")
    numPartitions = param(INTEGER, "the tasks that read each daemon's rows; by default by size")

    _defaults: Mapping[str, Any] = {"labelCol": "label", "method": "smote", "seed": 0}
    _format_1_defaults: Mapping[str, Any] = {
        "scaling": "none",
        "values": "any",
        "ties": "first",
        "allowEmptyClass": True,
    }

    def _roles(self, frame: DataFrame, label: str, features: str | None) -> dict[str, Any]:
        """The options that name columns."""
        lists = {
            option: [find_column(frame, one, name) for one in self._value(name) or []]
            for name, option in _ROLES.items()
        }
        singles = {"label": find_column(frame, label, "labelCol")}
        for name, option in {"groupCol": "group", "rowNumberCol": "row_number"}.items():
            if self._value(name):
                singles[option] = find_column(frame, self._value(name), name)

        named = {*singles.values(), *(one for columns in lists.values() for one in columns)}
        others = [one for one in frame.columns if one not in named]
        if (
            features is None
            and "features" in others
            and is_vector(frame.schema["features"].dataType)
        ):
            features = "features"
        if features is None:
            lists["carry"] += [one for one in others if _FOLD_COLUMN.fullmatch(one)]
        else:
            lists["numeric"].append(features := find_vectors(frame, features))
            lists["carry"] += [one for one in others if one != features]
        return lists | singles

    def _balance(
        self, frame: DataFrame, label: str, features: str | None, hurried: bool = False
    ) -> Balanced:
        options = {option: self._value(name) for name, option in _PLAIN.items()}
        options |= self._roles(frame, label, features) | self._job_options()
        options["seed"] %= 2**64
        if options["lineage"] and "row_number" not in options:
            raise InvalidInputError(
                "lineage needs rowNumberCol, as the rows of a DataFrame have no fixed positions"
            )
        partitions = self._value("numPartitions")
        if partitions is not None and partitions < 1:
            raise InvalidInputError(f"numPartitions must be at least 1, not {partitions}")
        ratio, counts = self._value("ratio"), self._value("counts")
        request = Request(options, ratio, counts, partitions, hurried, self._checkpoints())
        pool = self._pool(frame)
        return balance(frame, request, pool, shippable(pool, self._security()))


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
