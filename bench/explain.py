"""Importances and Shapley values of whole tables in a warm daemon, with their sampling error."""

import lzma
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq

from bench import public_data
from bench.common import Settings, Table, run_json
from bench.generators import Array
from bench.oversample import daemon
from bench.train import median_job, run_check


@dataclass(frozen=True)
class Case:
    """A public table, the flags to train on all of it, and how many of its rows to explain."""

    file: str
    flags: tuple[str, ...]
    rows: int
    header_lines: int = 0


CASES = {
    "adult": Case("libsvm/a9a.xz", ("--cost=1", "--gamma=0.05"), 10_000),
    "adult-raw": Case("tables/adult.data.xz", (), 10_000),
    "telco": Case("tables/Telco-Customer-Churn.csv", ("--label=Churn",), 7_043, header_lines=1),
}

# Devices add single-precision kernel values in different orders.
SCORE_TOLERANCE = 1e-4


def read_scores(path: Path) -> Array:
    """Returns each row's score, and then its contributions."""
    rows = pq.read_table(path)
    names = ["score", *(name for name in rows.column_names if name.startswith("contribution_"))]
    return np.column_stack([rows[name].to_numpy() for name in names])


def check_agreement(first: Array, second: Array, standard_error: float) -> None:
    """The samples follow the ranks of the scores, so the last bit of a score can change them.

    Two independent samples differ by the square root of 2 times their standard error.
    """
    np.testing.assert_allclose(first[:, 0], second[:, 0], rtol=0, atol=SCORE_TOLERANCE)
    difference = np.sqrt(np.mean(np.square(first - second)[:, 1:]))
    if not difference <= 2 * standard_error:
        raise RuntimeError(f"contributions differ by {difference}, at an error of {standard_error}")


def read_lines(path: Path) -> list[bytes]:
    contents = path.read_bytes()
    return (lzma.decompress(contents) if path.suffix == ".xz" else contents).splitlines(True)


def run_case(settings: Settings, server: str, table: Table, name: str) -> None:
    key, _, rows = name.partition(":")
    if key not in CASES:
        raise SystemExit(f"{key} is not a table. Choose one of {', '.join(CASES)}.")
    case = CASES[key]
    lines = read_lines(public_data.find(settings.data, case.file))
    training, explained = settings.scratch / "training", settings.scratch / "explained"
    training.write_bytes(b"".join(lines))
    explained.write_bytes(b"".join(lines[: case.header_lines + int(rows or case.rows)]))

    model = (settings.scratch / "model").as_uri()
    train = ["train", training.as_uri(), "-o", model, *case.flags, server]
    fit = run_json("ballast", *train, "--json", "--device", settings.device)["train"]
    output = settings.scratch / "contributions.parquet"
    command = ["explain", model, explained.as_uri(), "-o", output.as_uri(), server]
    seconds, whole, job = median_job(settings, "predict", *command)
    found = job["explain"]
    if settings.check_on:
        timed = read_scores(output)
        run_check(settings, *command)
        check_agreement(timed, read_scores(output), found["standard_error"])
    table.add(
        name,
        f"{found['rows']:,} x {len(found['columns'])}",
        f"{fit['support_vectors']:,}",
        found["permutations"],
        seconds,
        whole,
        f"{found['standard_error'] / found['typical_contribution']:.1%}",
    )


def run(settings: Settings) -> None:
    headings = ["Table", "Rows x columns", "Vectors", "Permutations", "Seconds", "Whole command"]
    table = Table("Explanations", *headings, "Relative error")
    with daemon(settings) as (address, _):
        for name in settings.names or ["telco"]:
            run_case(settings, f"--server={address}", table, name)
