"""A grid search as one job, beside the same fits one after another, in a warm daemon."""

import math
import statistics
from collections.abc import Callable
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from bench import svm_tasks
from bench.common import Settings, Table, run_json, timed
from bench.oversample import daemon
from bench.train import write_rows

DEFAULT_NAMES = ["rugged-1000"]
COSTS = [2.0**power for power in range(-5, 8, 2)]
GAMMAS = [2.0**power for power in range(-15, 4, 2)]
FOLDS = 5
MEASURES = ("roc_auc", "average_precision", "balanced_accuracy")

type Scores = dict[tuple[float, float, str], float]


def device_seconds(job: Any) -> float:
    return sum(float(job["phase_seconds"].get(phase, 0)) for phase in ("solve", "predict"))


def deal(labels: Any) -> Any:
    """A stratified fold for each row."""
    order = np.random.default_rng(0).permutation(len(labels))
    folds = np.empty(len(labels), np.int32)
    folds[order[np.argsort(labels[order], kind="stable")]] = np.arange(len(labels)) % FOLDS
    return folds


def as_one_job(ballast: Callable[..., Any], rows: str) -> tuple[float, Scores]:
    """The seconds on the device, those of training the winner included, and the scores."""
    grid = [f"--cost={c!r}" for c in COSTS] + [f"--gamma={gamma!r}" for gamma in GAMMAS]
    job = ballast("tune", rows, "--scale=none", "--oversample=none", "--group=fold", *grid)
    return device_seconds(job), {
        (candidate["c"], candidate["gamma"], name): candidate["metrics"][name]["mean"]
        for candidate, name in product(job["tune"]["candidates"], MEASURES)
    }


def one_by_one(
    ballast: Callable[..., Any], splits: list[tuple[str, str]], model: str
) -> tuple[float, Scores]:
    seconds = 0.0
    scores: Scores = dict.fromkeys(product(COSTS, GAMMAS, MEASURES), 0.0)
    for c, gamma, (training, held_out) in product(COSTS, GAMMAS, splits):
        fit = ballast("train", training, "-o", model, "--scale=none", f"-c{c!r}", f"-g{gamma!r}")
        evaluation = ballast("evaluate", model, held_out)
        seconds += device_seconds(fit) + device_seconds(evaluation)
        for name in MEASURES:
            scores[c, gamma, name] += evaluation["evaluate"]["metrics"][name] / FOLDS
    return seconds, scores


def compare(scores: Scores, expected: Scores) -> None:
    table = Table("Differences", "Measure", "At the best point", "Median", "Largest", "At C, gamma")
    for measure in MEASURES:
        gaps = {key: abs(scores[key] - expected[key]) for key in scores if key[2] == measure}
        best, worst = max(gaps, key=expected.__getitem__), max(gaps, key=gaps.__getitem__)
        sizes = (gaps[best], statistics.median(gaps.values()), gaps[worst])
        point = ", ".join(f"2^{math.log2(value):.0f}" for value in worst[:2])
        table.add(measure, *(f"{size:.1e}" for size in sizes), point)


def run_case(settings: Settings, address: str, name: str) -> None:
    def ballast(*command: object) -> Any:
        return run_json("ballast", *command, "--json", "--device", settings.device, server)

    server = f"--server={address}"
    task, _, limit = name.partition(":")
    loaded = svm_tasks.load(settings.data, task)
    x, y = (values[: int(limit) if limit else None] for values in loaded[:2])
    folds = deal(y)
    rows = write_rows(settings.scratch / "rows.arrow", x, y, fold=folds)
    splits = [
        (
            write_rows(settings.scratch / f"training{fold}.arrow", x[~held], y[~held]),
            write_rows(settings.scratch / f"held{fold}.arrow", x[held], y[held]),
        )
        for fold, held in enumerate(folds == np.arange(FOLDS)[:, None])
    ]
    as_one_job(ballast, rows)
    runs = [timed(partial(as_one_job, ballast, rows)) for _ in range(settings.repeats)]
    whole = statistics.median_high(seconds for seconds, _ in runs)
    on_device = statistics.median_high(seconds for _, (seconds, _) in runs)
    scores = runs[0][1][1]
    table = Table("Tuning", "Task", "Fits", "By", "Seconds on the device", "Whole")
    add = partial(table.add, name, len(COSTS) * len(GAMMAS) * FOLDS)
    add("tune", on_device, whole)

    model = (settings.scratch / "model").as_uri()
    apart_whole, (apart, expected) = timed(partial(one_by_one, ballast, splits, model))
    add("one by one", apart, apart_whole)
    add("ratio", apart / on_device, apart_whole / whole)
    compare(scores, expected)


def run(settings: Settings) -> None:
    with daemon(settings) as (address, _):
        for name in settings.names or DEFAULT_NAMES:
            run_case(settings, address, name)
