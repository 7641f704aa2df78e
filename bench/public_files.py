"""Jobs on public files just as they are downloaded, with no conversion beforehand."""

import shutil
from functools import partial
from typing import Any

import numpy as np

from bench import public_data
from bench.common import Settings, Table, run_json, timed
from bench.oversample import daemon
from bench.train import run_check, time_training

# Two devices may pick different winners among candidates that score alike.
SCORE_TOLERANCE = 0.01


def train_news20(settings: Settings, table: Table) -> None:
    """Trains an RBF classifier on sparse rows, in a warm daemon."""
    rows = settings.scratch / "news20.bz2"
    shutil.copyfile(public_data.find(settings.data, "libsvm/news20.bz2"), rows)
    command = ["train", rows.as_uri(), "-o", (settings.scratch / "model").as_uri()]
    command += ["--scale=none", "--cost=4", "--gamma=0.002"]
    with daemon(settings) as (address, _):
        seconds, whole, fit = time_training(settings, *command, f"--server={address}")
    table.add("news20", seconds, whole, f"{fit['objective']:.8g}")


def winning_score(job: Any) -> float:
    return float(job["tune"]["validation"]["metrics"][job["tune"]["metric"]])


def tune_census(settings: Settings, table: Table) -> None:
    """Runs the default search once, in a private daemon."""
    command = ["tune", public_data.find(settings.data, public_data.CENSUS)]
    command += ["-o", settings.scratch / "model"]
    whole, job = timed(
        partial(run_json, "ballast", *command, "--json", "--device", settings.device)
    )
    score = winning_score(job)
    if settings.check_on:
        expected = winning_score(run_check(settings, *command))
        np.testing.assert_allclose(score, expected, rtol=0, atol=SCORE_TOLERANCE)
    table.add("census", float(job["phase_seconds"]["solve"]), whole, f"{score:.4f}")


JOBS = {"news20": train_news20, "census": tune_census}


def run(settings: Settings) -> None:
    table = Table("Public files", "Job", "Solving", "Whole command", "Objective or score")
    for name in settings.names or ["news20"]:
        if name not in JOBS:
            raise SystemExit(f"{name} is not a job. Choose one of {', '.join(JOBS)}.")
        JOBS[name](settings, table)
