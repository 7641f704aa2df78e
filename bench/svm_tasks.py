"""The classification tasks that the `train` and `tune` benchmarks time."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench import generators, public_data
from bench.generators import Array, Shape

RUGGED_SEED = 41
OUTLIER = 3000


class Task(NamedTuple):
    """Rows and labels, and the C and gamma of the RBF classifier to train on them."""

    x: Array
    y: Array
    c: float
    gamma: float


def cod_rna(data: Path) -> tuple[Array, Array]:
    """The test part, which is the larger, with standardised columns."""
    x, y = public_data.libsvm(data, "cod-rna.t")
    mean, deviation = x.mean(axis=0, dtype=np.float64), x.std(axis=0, dtype=np.float64)
    return ((x - mean) / deviation).astype(np.float32), y


def physics() -> tuple[Array, Array]:
    x, y = generators.two_classes(Shape(100_000, 100_000, 28))
    return x, np.where(y == 1, 1, -1).astype(np.int8)


# Each takes the folder of public data sets.
TASKS: dict[str, Callable[[Path], Task]] = {
    "adult": lambda data: Task(*public_data.libsvm(data, "a9a"), c=1, gamma=1 / 123),
    "adult-hard": lambda data: Task(*public_data.libsvm(data, "a9a"), c=100, gamma=1 / 2),
    "w8a": lambda data: Task(*public_data.libsvm(data, "w8a"), c=16, gamma=1 / 32),
    "cod-rna": lambda data: Task(*cod_rna(data), c=8, gamma=1 / 2),
    "census": lambda data: Task(*public_data.census(data), c=1, gamma=1 / 41),
    "letter": lambda data: Task(*public_data.libsvm(data, "letter.scale"), c=16, gamma=4),
    "physics": lambda _: Task(*physics(), c=1, gamma=1 / 28),
    "rdg10k10k": lambda _: Task(*generators.decision_list(10_000, 10_000), c=1, gamma=1 / 10_000),
}


def load(data: Path, name: str) -> Task:
    """One of TASKS, or `rugged-ROWS`, or `outlier-ROWS`, which is that with one far cell."""
    kind, _, rows = name.partition("-")
    if kind in ("rugged", "outlier"):
        x, y = generators.rugged(int(rows), seed=RUGGED_SEED)
        if kind == "outlier":
            x[1, 0] = OUTLIER
        return Task(x, y, c=1, gamma=1 / x.shape[1])
    if name not in TASKS:
        raise SystemExit(f"{name} is not a task. Choose rugged-ROWS or one of {', '.join(TASKS)}.")
    return TASKS[name](data)
