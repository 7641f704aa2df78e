"""Seeded, made-up tables."""

import numpy as np
import pandas as pd


def blobs(majority=200, minority=30, features=4, distance=1.5, seed=0):
    """Two overlapping Gaussian classes, 0 and 1, shuffled. Columns x0, x1 .. and label."""
    random = np.random.default_rng(seed)
    label = random.permutation(np.repeat([0, 1], [majority, minority]))
    values = random.normal(size=(len(label), features)) + distance * label[:, None]
    frame = pd.DataFrame(values.round(4), columns=[f"x{i}" for i in range(features)])
    return frame.assign(label=label)


def customers(stay=200, leave=30, seed=0):
    """An identifier, two floats, an integer and a category; the last column, churn, is text."""
    numbers = blobs(stay, leave, features=3, seed=seed)
    random = np.random.default_rng(seed + 1)
    return pd.DataFrame(
        {
            "customer_id": [f"C{i:05}" for i in range(len(numbers))],
            "spend": numbers.x0,
            "calls": numbers.x1,
            "months": (numbers.x2 + 5).round().astype(int),
            "plan": random.choice(["basic", "plus", "max"], len(numbers)),
            "churn": np.where(numbers.label == 1, "leave", "stay"),
        }
    )


TABLE_LOGS = {
    "Iceberg": "metadata/00001-a.metadata.json",
    "Hudi": ".hoodie/hoodie.properties",
    "Spark stream": "_spark_metadata/0",
}
LOGS_OF_ALL_TABLES = TABLE_LOGS | {"Delta": f"_delta_log/{0:020}.json"}


def write_logged_table(folder, kind):
    """The layout of a table of that kind, with blobs() for rows. Gives its data file."""
    part, log = folder / "data" / "day=1" / "part-0.parquet", folder / LOGS_OF_ALL_TABLES[kind]
    for path in (part, log):
        path.parent.mkdir(parents=True)
    blobs().to_parquet(part)
    log.write_text("{}")
    return part


def files_in(folder):
    """The contents of the files below a folder, by their paths within it."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())
