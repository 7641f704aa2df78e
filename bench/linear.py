"""Training with the linear kernel in a warm daemon, beside LIBLINEAR."""

import warnings
from functools import partial
from pathlib import Path
from typing import Any

from sklearn.datasets import dump_svmlight_file
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import LinearSVC

from bench import generators, svm_tasks
from bench.common import Settings, Table, timed
from bench.oversample import daemon
from bench.train import time_training, write_rows

DEFAULT_NAMES = ["rugged-20000"]
LIBLINEAR_TOLERANCE = 0.001


def load(settings: Settings, task: str) -> tuple[Any, Any, str]:
    """Returns the rows, the labels and the URI of a file that holds them."""
    if not task.startswith("documents-"):
        x, y = svm_tasks.load(settings.data, task)[:2]
        return x, y, write_rows(settings.scratch / "rows.arrow", x, y)
    x, y = generators.documents(int(task.removeprefix("documents-")), seed=svm_tasks.RUGGED_SEED)
    path: Path = settings.scratch / "rows.svm"
    dump_svmlight_file(x, y, str(path), zero_based=False)
    return x, y, path.as_uri()


def run_case(settings: Settings, server: str, table: Table, name: str) -> None:
    task, _, cost = name.partition(":")
    c = float(cost or 1)
    x, y, rows = load(settings, task)
    command = ["train", rows, "-o", (settings.scratch / "model").as_uri(), server]
    seconds, whole, fit = time_training(
        settings, *command, "--scale=none", "--kernel=linear", f"--cost={c!r}"
    )
    add = partial(table.add, task, f"{x.shape[0]:,} x {x.shape[1]:,}", f"{c:g}")
    add(f"Ballast, {settings.device}", seconds, whole, f"{fit['objective']:.8g}")
    if not settings.peers:
        return
    peer = LinearSVC(C=c, loss="hinge", tol=LIBLINEAR_TOLERANCE)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        seconds, _ = timed(partial(peer.fit, x, y))
    add("LIBLINEAR", seconds, "", "not converged" if peer.n_iter_ >= peer.max_iter else "")


def run(settings: Settings) -> None:
    headings = ["Task", "Rows x columns", "C", "By", "Seconds", "Whole command", "Objective"]
    table = Table("The linear kernel", *headings)
    with daemon(settings) as (address, _):
        for name in settings.names or DEFAULT_NAMES:
            run_case(settings, f"--server={address}", table, name)
