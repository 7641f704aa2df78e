"""Reads the public data sets in the `--data` folder. docs/reference/performance.md lists them."""

import lzma
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bench.generators import Array

CENSUS = "parquet/census-income.parquet"
CENSUS_HIGH_INCOME = "50000+."


class MissingDataError(Exception):
    """A benchmark needs a public data set that is not in the folder."""


def find(folder: Path, *names: str) -> Path:
    """The first of the named files that is in the folder."""
    for name in names:
        if (folder / name).is_file():
            return folder / name
    raise MissingDataError(
        f"{folder / names[0]} is missing. Give --data the folder of public data sets; "
        "docs/reference/performance.md says where to get them."
    )


def libsvm(folder: Path, name: str) -> tuple[Array, Array]:
    """The dense rows and the labels of a LIBSVM file, which may be compressed with xz."""
    from sklearn.datasets import load_svmlight_file  # The generated tasks run without it.

    path = find(folder, f"libsvm/{name}", f"libsvm/{name}.xz")
    with lzma.open(path) if path.suffix == ".xz" else path.open("rb") as file:
        rows, labels = load_svmlight_file(file, dtype=np.float64)
    return rows.astype(np.float32).toarray(), labels


def census(folder: Path) -> tuple[Array, Array]:
    """Census-Income with every column scaled from 0 to 1, and labels of 1 and -1.

    A category is numbered by its place in sorted order, and a missing one comes first.
    """
    frame = pq.read_table(find(folder, CENSUS)).to_pandas()
    features, income = frame.iloc[:, :-1], frame.iloc[:, -1]
    text = features.select_dtypes(exclude="number")
    numbered = features.assign(**{name: text[name].factorize(sort=True)[0] for name in text})
    x = numbered.to_numpy(np.float32)
    least, greatest = x.min(axis=0), x.max(axis=0)
    return (x - least) / (greatest - least), np.where(income == CENSUS_HIGH_INCOME, 1, -1)
