"""Reading text: `ballast inspect` in a warm daemon, which settles the types, decodes every cell and
counts the classes."""

import statistics
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bench.common import Settings, Table, run_json, timed
from bench.generators import Shape, two_classes
from bench.oversample import cpu_seconds, csv_text, daemon

ROWS = 20_000
FILE_BYTES = 200e6  # The rows are repeated up to this.


def numbers() -> tuple[Any, Any]:
    return two_classes(Shape(ROWS * 4 // 5, ROWS // 5, 28))


def csv_of_floats() -> bytes:
    x, y = numbers()
    return bytes(csv_text(pa.table([*x.T, y], names=[str(i) for i in range(29)])))


def csv_of_mixed() -> bytes:
    """Amounts, counts and quoted categories in turn."""
    x, y = numbers()
    words = np.array(["never married", "private", "self-employed", "north, rural"])
    kinds: list[Callable[[Any], Any]] = [
        lambda column: np.round(column.astype(float) * 100, 2),
        lambda column: (abs(column) * 1000).astype(int),
        lambda column: words[(abs(column) * 9).astype(int) % len(words)],
    ]
    columns = [kinds[i % len(kinds)](column) for i, column in enumerate(x.T)]
    return bytes(csv_text(pa.table([*columns, y], names=[str(i) for i in range(29)])))


def libsvm_of_floats() -> bytes:
    lines = (
        f"{label} " + " ".join(f"{i}:{value:g}" for i, value in enumerate(row, 1)) + "\n"
        for row, label in zip(*numbers(), strict=True)
    )
    return "".join(lines).encode()


def libsvm_of_counts() -> bytes:
    """Fifty words a row, out of 60,000."""
    random = np.random.default_rng(0)
    indices = random.integers(1, 2400, (ROWS, 50)).cumsum(axis=1)
    counts = random.geometric(0.4, indices.shape)
    lines = (
        f"{row % 2} " + " ".join(map("{}:{}".format, indices[row], counts[row])) + "\n"
        for row in range(ROWS)
    )
    return "".join(lines).encode()


WORKLOADS = {
    "floats.csv": csv_of_floats,
    "mixed.csv": csv_of_mixed,
    "floats.svm": libsvm_of_floats,
    "counts.svm": libsvm_of_counts,
}


def inspect(address: str, path: Path) -> Any:
    return run_json("ballast", "inspect", path.as_uri(), "--json", "--server", address)["inspect"]


def run(settings: Settings) -> None:
    table = Table("Parsing text", "Workload", "MB", "Seconds", "MB/s", "MB per CPU second")
    for name in settings.names or WORKLOADS:
        rows = WORKLOADS[name]()
        copies = round(FILE_BYTES / len(rows))
        path = settings.scratch / name
        megabytes = path.write_bytes(rows * copies) / 1e6
        with daemon(settings) as (address, pid):
            if (found := inspect(address, path)["rows"]) != ROWS * copies:
                raise RuntimeError(f"{name} has {ROWS * copies} rows, but {found} were read")
            start = cpu_seconds(pid)
            runs = [timed(partial(inspect, address, path))[0] for _ in range(settings.repeats)]
            busy = (cpu_seconds(pid) - start) / settings.repeats
        path.unlink()
        seconds = statistics.median(runs)
        table.add(name, round(megabytes), seconds, *(round(megabytes / t) for t in (seconds, busy)))
