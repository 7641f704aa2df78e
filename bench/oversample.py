"""Whole oversampling jobs in a warm daemon, file to file, with its CPU time and peak memory."""

import hashlib
import os
import re
import shutil
import statistics
import subprocess
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from bench.common import Settings, Table, prepare, run_json, timed
from bench.generators import SHAPES, Array, embeddings, two_classes

DEFAULT_NAMES = ["ECBDL14-05mill"]
PHASES = ["read", "search", "write"]
CSV_PIECE_ROWS = 100_000
# These shapes give their number of topics and their spread. Every third row is of the minority.
EMBEDDINGS = {"embeddings": (200, 0.5), "lists": (200, 0.5), "clusters": (20, 0.02)}
EMBEDDING_ROWS, EMBEDDING_COLUMNS = 300_000, 768
DISK_PIECE_BYTES = 2**23


@dataclass(frozen=True)
class Case:
    """A name split at its colons. A shape that ends in x10 has ten times the majority.

    The format `parts` writes a folder of Parquet files, which never begins before the search.
    """

    shape: str
    format: str = "parquet"
    method: str = "smote"
    ratio: str = "1"
    scale: str = "none"

    @property
    def file_name(self) -> str:
        return f"{self.shape}.{'parquet' if self.format == 'parts' else self.format}"

    @property
    def command(self) -> str:
        return "oversample"

    @property
    def flags(self) -> list[str]:
        return ["--method", self.method, "--ratio", self.ratio, "--scale", self.scale]


def csv_text(rows: Any, header: bool = False) -> Any:
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(rows, text, pyarrow.csv.WriteOptions(include_header=header))
    return text.getvalue()


def as_columns(x: Array, y: Array) -> Any:
    """A table with a column for each feature, and then the label."""
    return pa.table({f"x{column}": values for column, values in enumerate(x.T)} | {"label": y})


def as_lists(x: Array, y: Array) -> Any:
    """A table with all the features in one column of lists, and then the label."""
    features = pa.FixedSizeListArray.from_arrays(np.ravel(x), x.shape[1])
    return pa.table({"features": features, "label": y})


def generate(shape: str) -> tuple[Array, Array]:
    if shape not in EMBEDDINGS:
        return two_classes(SHAPES[shape])
    x = embeddings(EMBEDDING_ROWS, EMBEDDING_COLUMNS, *EMBEDDINGS[shape])
    return x, (np.arange(len(x)) % 3 == 0).astype(np.int8)


def write_input(settings: Settings, file_name: str) -> None:
    path = settings.scratch / file_name
    if path.exists():
        return
    shape, _, times = path.stem.partition("x")
    rows = (as_lists if shape == "lists" else as_columns)(*generate(shape))
    parts = [rows]
    if times:
        parts += [rows.filter(pc.field("label") == 0)] * (int(times) - 1)
    rows = pa.concat_tables(parts)
    unfinished = path.with_name(f".{file_name}")
    if path.suffix == ".parquet":
        pq.write_table(rows, unfinished, use_dictionary=False)
    else:
        with unfinished.open("wb") as file, ThreadPoolExecutor() as pool:
            file.write(csv_text(rows.slice(0, 0), header=True))
            file.writelines(pool.map(csv_text, rows.to_batches(CSV_PIECE_ROWS)))
    unfinished.rename(path)


@contextmanager
def daemon(settings: Settings, *flags: str) -> Iterator[tuple[str, int]]:
    """A fresh daemon's address and process id."""
    command = ["ballastd", "--listen=127.0.0.1:0", "--http=off"]
    command += [f"--allow-replace={settings.scratch}"]  # An earlier run may have left outputs.
    with subprocess.Popen(
        [*command, *flags], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            assert process.stdout is not None
            yield process.stdout.readline().strip(), process.pid
        finally:
            process.terminate()


def peak_gib(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+) kB", status)[0]) / 2**20


def cpu_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().split()[13:15]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def write_to_disk(path: Path, size: int) -> None:
    """Writes and syncs that many bytes, which shows how long the disk alone takes."""
    piece = os.urandom(DISK_PIECE_BYTES)
    with path.open("wb", buffering=0) as file:
        for first in range(0, size, DISK_PIECE_BYTES):
            file.write(memoryview(piece)[: size - first])
        os.fsync(file.fileno())


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def run_job(settings: Settings, address: str, case: Case, source: Path) -> tuple[float, Any]:
    """The seconds that the command takes, and its job."""
    output = settings.scratch / f"output.{case.format}"
    uri = output.as_uri() + ("/" if case.format == "parts" else "")
    command = ["ballast", case.command, source.as_uri(), "-o", uri, "--json"]
    command += case.flags
    seconds, job = timed(
        partial(run_json, *command, "--server", address, "--device", settings.device)
    )
    summary = job[case.command]
    files = sorted(output.glob("*.parquet")) if case.format == "parts" else [output]
    if case.format != "csv":
        rows = sum(pq.read_metadata(path).num_rows for path in files)
    else:
        with output.open("rb") as file:
            rows = sum(block.count(b"\n") for block in iter(partial(file.read, 2**24), b"")) - 1
    change = int(summary.get("rows_added", 0)) - int(summary["rows_removed"])
    if rows != int(summary["rows_in"]) + change:
        raise RuntimeError(f"{case} wrote {rows} rows, but reports {summary}")
    if settings.check_on:
        job["digest"] = list(map(digest, files))
    size = sum(path.stat().st_size for path in files)
    (shutil.rmtree if output.is_dir() else os.unlink)(output)
    return seconds, job | {"rows": rows, "bytes": size}


def run_cases(settings: Settings, title: str, kind: type[Case]) -> None:
    headings = [
        "Workload",
        "Rows out",
        "Seconds",
        *map(str.title, PHASES),
        "Disk alone",
        "CPU seconds",
        "Peak GiB",
    ]
    table = Table(f"{title} on {settings.device}, file to file", *headings)
    names = settings.names or DEFAULT_NAMES
    cases = [kind(*name.split(":")) for name in names]
    prepare(partial(write_input, settings), sorted({case.file_name for case in cases}))
    os.sync()  # Or the jobs would share the disk with the writing of their inputs.
    warm_up = settings.scratch / "warm-up.csv"
    warm_up.write_text("x,label\n" + "".join(f"{i},{int(i % 5 == 0)}\n" for i in range(100)))

    for name, case in zip(names, cases, strict=True):
        with daemon(settings) as (address, pid):
            run_job(settings, address, case, warm_up)
            source = settings.scratch / case.file_name
            runs = [run_job(settings, address, case, source) for _ in range(settings.repeats)]
            seconds = statistics.median_high(seconds for seconds, _ in runs)
            job = dict(runs)[seconds]
            phases = (float(job["phase_seconds"].get(phase, 0)) for phase in PHASES)
            busy = cpu_seconds(pid) / settings.repeats
            copy = settings.scratch / "copy"
            disk, _ = timed(partial(write_to_disk, copy, job["bytes"]))
            copy.unlink()
            peak = peak_gib(pid)
            if settings.check_on:
                _, other = run_job(
                    replace(settings, device=settings.check_on), address, case, source
                )
                if any(one["digest"] != other["digest"] for _, one in runs):
                    raise RuntimeError(f"{name} wrote other bytes on {settings.check_on}")
            table.add(name, f"{job['rows']:,}", seconds, *phases, disk, busy, peak)


def run(settings: Settings) -> None:
    run_cases(settings, "Oversampling", Case)
