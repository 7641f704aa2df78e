"""Held-out scores of default `tune --probability` on raw tables, beside scikit-learn's models."""

import io
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score, brier_score_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from bench import public_data
from bench.common import Settings, Table, run_json, timed

HELD_OUT_SHARE = 0.3
# The bar: how far Ballast may fall behind logistic regression.
MOST_PRECISION_LOST = 0.02
MOST_BRIER_RATIO = 1.05


@dataclass(frozen=True)
class Task:
    """A table whose last column is the label. Ballast is told nothing but the file's name."""

    file: str
    positive: str
    rows: int | None = None  # Of a sample.
    # What scikit-learn must be told: pandas' options for the text, and the identifiers.
    read: dict[str, Any] = field(default_factory=dict)
    identifiers: tuple[str, ...] = ()


TASKS = {
    "telco": Task(
        "tables/Telco-Customer-Churn.csv", "Yes", None, {"na_values": " "}, ("customerID",)
    ),
    "bank": Task("tables/bank-additional.csv", "yes", None, {"sep": ";"}),
    "mammography": Task("tables/mammography.csv", "1", None, {"header": None, "quotechar": "'"}),
    "census": Task(public_data.CENSUS, public_data.CENSUS_HIGH_INCOME, 10_000),
}


def load(path: Path, task: Task) -> tuple[Any, Callable[[Any, Path], object]]:
    """The table, and a function that writes the rows at some positions as they are in the file."""
    if path.suffix == ".parquet":
        table = pq.read_table(path)
        return table.to_pandas(), lambda rows, to: pq.write_table(table.take(rows), to)
    lines = [line + b"\n" for line in path.read_bytes().split(b"\n") if line.strip()]
    frame = pd.read_csv(io.BytesIO(b"".join(lines)), **task.read).rename(columns=str)
    header, records = lines[: -len(frame)], lines[-len(frame) :]
    return frame, lambda rows, to: to.write_bytes(b"".join(header + [records[i] for i in rows]))


def ballast_probabilities(settings: Settings, task: Task, training: Path, held_out: Path) -> Any:
    model, output = settings.scratch / "model", settings.scratch / "predictions.parquet"
    common = ("--probability", "--json", "--device", settings.device)
    run_json("ballast", "tune", training, "-o", model, *common)
    run_json("ballast", "predict", model, held_out, "-o", output, *common)
    predictions = pd.read_parquet(output).rename(columns=lambda name: name.replace("'", ""))
    return predictions[f"probability_{task.positive}"].to_numpy()


def peers() -> dict[str, Any]:
    numbers = make_column_selector(dtype_include="number")
    others = make_column_selector(dtype_exclude="number")
    standardised = make_pipeline(SimpleImputer(strategy="median"), StandardScaler())
    one_hot = make_column_transformer(
        (standardised, numbers), (OneHotEncoder(handle_unknown="ignore"), others)
    )
    return {
        "logistic regression": make_pipeline(one_hot, LogisticRegression(max_iter=5000)),
        "boosted trees": HistGradientBoostingClassifier(random_state=0),
    }


def peer_probabilities(model: Any, x: Any, y: Any, held_out: Any) -> Any:
    return model.fit(x, y).predict_proba(held_out)[:, 1]


def score_splits(settings: Settings, task: Task, rows: int | None) -> dict[str, Any]:
    """For each model, a row for each split: average precision, Brier score and seconds."""
    path = public_data.find(settings.data, task.file)
    frame, write = load(path, task)
    y = (frame.iloc[:, -1].astype(str) == task.positive).to_numpy()
    x = frame.iloc[:, :-1].drop(columns=list(task.identifiers))
    x = x.astype(dict.fromkeys(x.select_dtypes(exclude="number"), "category"))
    files = [settings.scratch / f"{name}{path.suffix}" for name in ("training", "held_out")]
    scores: dict[str, Any] = {}
    for seed in range(settings.splits):
        chosen = np.arange(len(y))
        if rows is not None and rows < len(y):
            chosen = train_test_split(chosen, train_size=rows, stratify=y, random_state=seed)[0]
        halves = train_test_split(
            chosen, test_size=HELD_OUT_SHARE, stratify=y[chosen], random_state=seed
        )
        training, held_out = (np.sort(half) for half in halves)
        write(training, files[0])
        write(held_out, files[1])
        fits = {"Ballast": partial(ballast_probabilities, settings, task, *files)}
        for name, model in peers().items() if settings.peers else ():
            fits[name] = partial(
                peer_probabilities, model, x.iloc[training], y[training], x.iloc[held_out]
            )
        for name, fit in fits.items():
            seconds, probabilities = timed(fit)
            measures = (average_precision_score, brier_score_loss)
            found = [measure(y[held_out], probabilities) for measure in measures]
            scores.setdefault(name, []).append([*found, seconds])
    return {name: np.array(splits) for name, splits in scores.items()}


def meets_bar(ours: Any, logistic: Any) -> Any:
    """Takes one row of scores from each, or one for each split."""
    return (ours[..., 0] >= logistic[..., 0] - MOST_PRECISION_LOST) & (
        ours[..., 1] <= logistic[..., 1] * MOST_BRIER_RATIO
    )


def run(settings: Settings) -> None:
    table = Table(
        f"Held-out quality, as the mean of {settings.splits} split{'s' * (settings.splits > 1)}",
        *("Table", "Model", "Average precision", "Brier score", "Seconds", "Within the bar"),
    )
    for name in settings.names or TASKS:
        key, _, rows = name.partition(":")
        scores = score_splits(settings, TASKS[key], int(rows) if rows else TASKS[key].rows)
        for model, splits in scores.items():
            precision, brier, seconds = means = splits.mean(axis=0)
            bar = ""
            if model == "Ballast" and settings.peers:
                logistic = scores["logistic regression"]
                bar = "yes" if meets_bar(means, logistic.mean(axis=0)) else "no"
                if len(splits) > 1:
                    bar += f" (in {meets_bar(splits, logistic).sum()} of {len(splits)} splits)"
            table.add(name, model, f"{precision:.3f}", f"{brier:.4f}", float(seconds), bar)
