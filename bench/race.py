"""Default `tune`, beside an exhaustive search of the same grid, scored on held-out rows."""

from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bench import public_data
from bench.common import Settings, Table, run_json, timed
from bench.quality import TASKS

DEFAULT_NAMES = ["bank:1000"]
HELD_OUT_SHARE = 0.3
GRID_STEPS = 4


def text_table(name: str, data: Path) -> pd.DataFrame:
    task = TASKS[name]
    return pd.read_csv(public_data.find(data, task.file), **task.read).rename(columns=str)


def libsvm_table(name: str, data: Path) -> pd.DataFrame:
    x, y = public_data.libsvm(data, name)
    return pd.DataFrame(x).add_prefix("x").assign(label=y.astype(int))


TABLES: dict[str, Callable[[Path], pd.DataFrame]] = {
    **{name: partial(text_table, name) for name in ("telco", "bank", "mammography")},
    "census": lambda data: pd.read_parquet(public_data.find(data, public_data.CENSUS)),
    "adult": partial(libsvm_table, "a9a"),
    "w8a": partial(libsvm_table, "w8a"),
    "cod-rna": partial(libsvm_table, "cod-rna.t"),
    "letter": partial(libsvm_table, "letter.scale"),
    "svmguide1": partial(libsvm_table, "svmguide1"),
    "dna": partial(libsvm_table, "dna.scale"),
}


def listed_grid(candidates: list[Any]) -> list[str]:
    """Returns flags that list the default grid, whose values are those that were tried most."""
    flags = []
    for field, flag in (("c", "--cost"), ("gamma", "--gamma")):
        counts = Counter(candidate[field] for candidate in candidates if field in candidate)
        flags += [f"{flag}={value!r}" for value, _ in counts.most_common(GRID_STEPS)]
    return flags


def run_case(settings: Settings, table: Table, name: str) -> None:
    key, _, rows = name.partition(":")
    frame = TABLES[key](settings.data)
    order = np.random.default_rng(0).permutation(len(frame))[: int(rows) if rows else None]
    held_out, training = np.split(order, [int(HELD_OUT_SHARE * len(order))])
    files = [settings.scratch / f"{part}.parquet" for part in ("training", "held_out")]
    for chosen, file in zip((training, held_out), files, strict=True):
        frame.iloc[np.sort(chosen)].to_parquet(file, index=False)
    model = settings.scratch / "model"
    common = ("--json", "--device", settings.device)

    def search(*grid: str) -> tuple[float, Any, float]:
        seconds, job = timed(
            partial(run_json, "ballast", "tune", files[0], "-o", model, *common, *grid)
        )
        scores = run_json("ballast", "evaluate", model, files[1], *common)["evaluate"]["metrics"]
        return seconds, job["tune"], scores[job["tune"]["metric"]]

    seconds, summary, score = search()
    cells: list[object] = [name, f"{len(training):,}", summary["metric"], seconds, f"{score:.4f}"]
    if settings.peers:
        exhaustive_seconds, _, exhaustive = search(*listed_grid(summary["candidates"]))
        cells += [exhaustive_seconds, f"{exhaustive:.4f}", f"{score - exhaustive:+.4f}"]
    table.add(*cells)


def run(settings: Settings) -> None:
    headings = ["Table", "Training rows", "Measure", "Seconds", "Score"]
    headings += ["Exhaustive seconds", "Exhaustive score", "Difference"] if settings.peers else []
    table = Table("Default tuning", *headings)
    for name in settings.names or DEFAULT_NAMES:
        run_case(settings, table, name)
