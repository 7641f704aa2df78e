"""Seeded tables for the benchmarks.

The published figures were measured on these rows, so the order in which each function draws its
random numbers must not change. tests/test_bench_generators.py pins them.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]


class Shape(NamedTuple):
    """The size of a table with two classes."""

    majority: int
    minority: int
    columns: int


# The sizes of the tables on which Gutierrez et al. (2017) timed SMOTE-GPU.
SHAPES = {
    "SUSY_IR_16": Shape(2_169_740, 135_610, 18),
    "SUSY_IR_8": Shape(2_169_740, 271_219, 18),
    "SUSY_IR_4": Shape(2_169_740, 542_435, 18),
    "HIGGS_IR_16": Shape(4_663_300, 291_457, 28),
    "HIGGS_IR_8": Shape(4_663_300, 582_913, 28),
    "HIGGS_IR_4": Shape(4_663_300, 1_165_825, 28),
    "HEPMASS_IR_16": Shape(4_200_100, 262_507, 28),
    "HEPMASS_IR_8": Shape(4_200_100, 525_013, 28),
    "HEPMASS_IR_4": Shape(4_200_100, 1_050_029, 28),
    "ECBDL14-05mill": Shape(470_400, 9_600, 90),
    "ECBDL14-10mill": Shape(9_408_000, 192_000, 90),
}

FIRST_UNIX_TIME = 1.7e9
SECONDS_IN_A_MONTH = 30 * 24 * 3600
COPIED_ROWS = 50
RUGGED_WAVES = 64
RUGGED_BLOCKS = 64


def normal(random: np.random.Generator, rows: int, columns: int) -> Array:
    return random.standard_normal((rows, columns), dtype=np.float32)


def as_export(random: np.random.Generator, x: Array) -> Array:
    """Widens to float64, with rising Unix times in column 0 and sums of money in column 1."""
    times = np.sort(random.uniform(0, SECONDS_IN_A_MONTH, len(x)))
    wide = x.astype(np.float64)
    wide[:, 0] = times + FIRST_UNIX_TIME
    wide[:, 1] = np.exp(wide[:, 1] * 1.5 + 3).round(2)
    return wide


def with_ties(random: np.random.Generator, x: Array) -> Array:
    """Rounds to whole numbers, and overwrites a third of the rows with copies of the first few."""
    overwritten = random.choice(len(x), len(x) // 3, replace=False)
    sources = random.integers(COPIED_ROWS, size=len(overwritten))
    whole = x.round()
    whole[overwritten] = whole[sources]
    return whole


FLAVOURS = {"plain": lambda _, x: x, "raw": as_export, "ties": with_ties}


def two_classes(shape: Shape, flavour: str = "plain", seed: int = 0) -> tuple[Array, Array]:
    """Rows of two classes that overlap, in random order, and labels that are 1 for the minority.

    The minority is narrower in four columns and shifted in four more. The columns are then
    correlated, and every fourth is made log-normal.
    """
    if flavour not in FLAVOURS:
        raise ValueError(f"the flavour {flavour!r} is not one of {', '.join(FLAVOURS)}")
    random = np.random.default_rng(seed)
    rows, columns = shape.majority + shape.minority, shape.columns
    minority = random.choice(rows, shape.minority, replace=False)
    leakage = random.standard_normal((columns, columns)) / 2 / math.sqrt(columns)
    independent = normal(random, rows, columns)

    independent[minority, 0:4] *= 0.6
    independent[minority, 4:8] += 0.4
    x = independent @ (leakage + np.identity(columns)).astype(np.float32)
    skewed = x[:, ::4]
    skewed[:] = np.exp(skewed / 2)
    labels = np.zeros(rows, np.int8)
    labels[minority] = 1
    return FLAVOURS[flavour](random, x), labels


def rugged(rows: int, columns: int = 28, seed: int = 0) -> tuple[Array, Array]:
    """Normal rows, labelled 0 or 1 by a noisy sum of cosine waves.

    The boundary is curved enough that an RBF model keeps improving up to ten million rows. Only
    `columns` decides the waves, so two seeds give a training set and a test set.
    """
    waves = np.random.default_rng(columns)
    frequencies = normal(waves, columns, RUGGED_WAVES) * np.float32(1.1 / math.sqrt(columns))
    phases = waves.uniform(0, math.tau, RUGGED_WAVES).astype(np.float32)
    # The expected height of a normal row, which is subtracted to balance the classes.
    mean = np.sum(np.exp(np.square(frequencies).sum(axis=0) / -2) * np.cos(phases))

    random = np.random.default_rng(seed)
    x = normal(random, rows, columns)
    noise = 1.5 * random.logistic(size=rows)
    blocks = np.array_split(x, RUGGED_BLOCKS)
    heights = np.hstack([np.cos(block @ frequencies + phases).sum(axis=1) for block in blocks])
    return x, (heights - mean > -noise).astype(np.int8)


def embeddings(
    rows: int, columns: int, topics: int = 200, spread: float = 0.5, seed: int = 0
) -> Array:
    """Rows of length 1 that cluster around random topics, like the output of a text encoder."""
    random = np.random.default_rng(seed)
    x = normal(random, topics, columns)[random.integers(topics, size=rows)]
    x += normal(random, rows, columns) * spread
    x /= np.linalg.norm(x, axis=1)[:, None]
    return x


def documents(rows: int, words: int = 50_000, length: int = 75, seed: int = 0) -> tuple[Any, Array]:
    """A SciPy CSR matrix of texts, with labels 0 and 1 from a noisy linear rule.

    Each text draws `length` words by Zipf's law, weighs rare words more, and has a length of 1.
    """
    from scipy import sparse  # Only this generator needs SciPy.

    random = np.random.default_rng(seed)
    drawn = np.power(words, random.random(rows * length)).astype(np.int32) - 1
    noise = 0.2 * random.logistic(size=rows)
    rarity = np.log(drawn + 2).astype(np.float32)
    starts = np.arange(0, (rows + 1) * length, length)
    counts = sparse.csr_matrix((rarity, drawn, starts), shape=(rows, words))
    counts.sum_duplicates()
    lengths = np.sqrt(np.ravel(counts.power(2).sum(axis=1)))
    x = sparse.csr_matrix(sparse.diags(1 / lengths) @ counts)
    margins = x @ np.random.default_rng(words).standard_normal(words)
    return x, (margins - np.median(margins) > -noise).astype(np.int8)


def decision_list(rows: int, columns: int, seed: int = 0) -> tuple[Array, Array]:
    """Rows of 0 and 1, labelled 1 or -1 by a list of rules, in the manner of Weka's RDG1.

    Each row that no earlier rule covers starts a rule: to agree with it in 1 to 9 random columns.
    The rules give the two labels in turn.
    """
    random = np.random.default_rng(seed)
    bits = random.integers(2, size=(rows, columns), dtype=np.int8)
    labels = np.empty(rows, np.int8)
    uncovered, label = np.arange(rows), 1
    while len(uncovered) > 0:
        tested = random.choice(columns, random.integers(1, 10), replace=False)
        cells = bits[uncovered[:, None], tested]
        covered = np.all(cells == cells[0], axis=1)
        labels[uncovered[covered]] = label
        uncovered, label = uncovered[~covered], -label
    return bits.astype(np.float32), labels
