"""Does oversampling help a deep decision tree? The quality experiment of SMOTE-GPU.

Gutierrez et al. (2017) thinned one class of HIGGS, and cross-validated MLlib's decision tree on it
with and without oversampling. This does the same with any sample of HIGGS whose label comes last:

    python examples/higgs_quality.py higgs-sas.csv.xz

It uses the daemon in BALLAST_SERVER, or else a private one.
"""

import argparse
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from ballast.spark import Oversampled
from pyspark.ml.classification import DecisionTreeClassifier
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

TREATMENTS = [("none", None), ("random", 1.0), ("random", 1.5), ("smote", 1.0), ("smote", 1.5)]


def thinned(table: Any, imbalance: int, folds: int, seed: int) -> Any:
    """The larger class as 0, and one row as 1 for each `imbalance` of those, with folds."""
    rare = table.iloc[:, -1] != table.iloc[:, -1].mode()[0]
    rows = table.iloc[:, :-1].assign(label=rare.astype(float)).sample(frac=1, random_state=seed)
    common = rows[rows.label == 0]
    rows = pd.concat([common, rows[rows.label == 1][: len(common) // imbalance]])
    return rows.assign(fold=np.arange(len(rows)) % folds)


def areas(rows: DataFrame, folds: int, method: str, ratio: float | None, seed: int) -> list[float]:
    """The ROC AUC on each fold, of a tree that was fitted to the others."""
    tree = DecisionTreeClassifier(maxDepth=30, seed=seed)
    estimator = (
        tree
        if ratio is None
        else Oversampled(estimator=tree, method=method, ratio=ratio, seed=seed)
    )
    # A tree's raw prediction is a count, which does not rank rows.
    evaluator = BinaryClassificationEvaluator(rawPredictionCol="probability", numBins=0)
    results = []
    for fold in range(folds):
        model = estimator.fit(rows.where(rows.fold != fold))
        results.append(evaluator.evaluate(model.transform(rows.where(rows.fold == fold))))
    return results


def run(spark: SparkSession, table: Any, imbalances: list[int], folds: int, seed: int) -> None:
    names = [method if ratio is None else f"{method} {ratio:g}" for method, ratio in TREATMENTS]
    print("| Imbalance | Minority rows |", " | ".join(names), "|")
    print("|---" * (len(names) + 2) + "|")
    assembler = VectorAssembler(inputCols=list(table.columns[:-1]), outputCol="features")
    for imbalance in imbalances:
        sample = thinned(table, imbalance, folds, seed)
        rows = assembler.transform(spark.createDataFrame(sample)).select(
            "features", "label", "fold"
        )
        rows = rows.coalesce(1).localCheckpoint()
        print(f"| {imbalance} | {sample.label.sum():,.0f} |", end="", flush=True)
        for method, ratio in TREATMENTS:
            results = areas(rows, folds, method, ratio, seed)
            mean, deviation = statistics.mean(results), statistics.stdev(results)
            print(f" {mean:.3f} ± {deviation:.3f} |", end="", flush=True)
        print()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", type=Path, help="a CSV file with a header")
    parser.add_argument("--imbalances", type=int, nargs="+", default=[4, 8, 16])
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    builder = SparkSession.builder.config("spark.ui.enabled", "false")
    builder = builder.config("spark.ui.showConsoleProgress", "false")
    for name in ("spark.driver.host", "spark.driver.bindAddress"):
        builder = builder.config(name, "127.0.0.1")
    with (
        builder.master("local[*]")
        .config("spark.sql.shuffle.partitions", "2")
        .getOrCreate() as spark
    ):
        spark.sparkContext.setLogLevel("ERROR")
        run(
            spark,
            pd.read_csv(arguments.table),
            arguments.imbalances,
            arguments.folds,
            arguments.seed,
        )


if __name__ == "__main__":
    main()
