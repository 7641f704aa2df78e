"""The daemon's own costs, over loopback TCP and with a state folder, through the C++ client."""

import gzip
import json
import os
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import grpc
import numpy as np
import pyarrow as pa
import pyarrow.csv

from bench.common import Settings, Table, timed
from bench.oversample import daemon, peak_gib

DEFAULT_NAMES = ["round-trip"]
BAD_INPUT = 2
ROUND_TRIPS = 300
COLUMNS = 64
STREAM_ROWS = 4_000_000  # 1 GB.


@dataclass(frozen=True)
class Bench:
    settings: Settings
    address: str
    pid: int
    table: Table

    def measure(self, what: str, path: Path, spec: str = "", **flags: object) -> list[Any]:
        spec = f"device: '{self.settings.device}' {spec}"
        fixed = {"server": self.address, "measure": what, "input": path, "spec": spec}
        flags = {"repeats": self.settings.repeats, "pid": self.pid} | fixed | flags
        command = ["calls_bench", *(f"--{name}={value}" for name, value in flags.items())]
        return [json.loads(line) for line in subprocess.check_output(command).splitlines()]

    def add_times(self, name: str, seconds: list[float]) -> None:
        self.table.add(name, "ms", statistics.median(seconds) * 1e3, max(seconds) * 1e3)

    def add_rates(self, name: str, runs: list[Any], key: str = "seconds") -> None:
        rates = [run["bytes"] / run[key] / 1e9 for run in runs]
        self.table.add(name, "GB/s", statistics.median(rates), min(rates))

    def add_costs(self, runs: list[Any]) -> None:
        for side in ["client", "daemon"]:
            costs = [run[f"{side}_cpu"] / run["bytes"] * 1e9 for run in runs]
            self.table.add(f"... the {side}'s CPU", "s/GB", statistics.median(costs), max(costs))


def noise(rows: int, columns: int, minority: float) -> Any:
    random = np.random.default_rng(0)
    values = {f"x{i}": random.random(rows, np.float32) for i in range(columns)}
    return pa.table(values | {"label": (random.random(rows) < minority).astype(np.int8)})


def write_arrow(rows: Any, path: Path, batch_rows: int = 16_384, **options: Any) -> Path:
    with pa.ipc.new_stream(path, rows.schema, options=pa.ipc.IpcWriteOptions(**options)) as file:
        file.write_table(rows, batch_rows)
    return path


def large_table(folder: Path) -> Path:
    path = folder / "stream.arrows"
    if not path.exists():
        write_arrow(noise(STREAM_ROWS, COLUMNS, 0.45), path)
        os.sync()  # Or the disk would be busy with it during the timings.
    return path


def write_to_disk(path: Path, contents: bytes) -> dict[str, float]:
    def write() -> None:
        with path.open("wb") as file:
            file.write(contents)
            file.flush()
            os.fsync(file)

    seconds, _ = timed(write)
    path.unlink()
    return {"bytes": len(contents), "seconds": seconds}


def round_trip(bench: Bench) -> None:
    path = bench.settings.scratch / "tiny.csv"
    pyarrow.csv.write_csv(noise(200, 4, 0.2), path)
    runs = bench.measure(
        "round_trip", path, "oversample { scaling: SCALING_NONE }", repeats=ROUND_TRIPS
    )
    bench.add_times("Round trip: SMOTE on 200 rows", [run["seconds"] for run in runs])


def cancel(bench: Bench) -> None:
    folder = bench.settings.scratch
    hard = write_arrow(noise(100_000, 4, 0.5), folder / "noise.arrows")
    for phase, path, spec in [
        ("solve", hard, "train { c: 1e7 gamma: 2 }"),
        ("search", large_table(folder), "oversample { ratio: 2 scaling: SCALING_NONE }"),
    ]:
        runs = bench.measure("cancel", path, spec, phase=phase)
        bench.add_times(f"Cancel in a {phase}: device free", [run["freed"] for run in runs])
        bench.add_times("... job ended", [run["seconds"] for run in runs])


def stream(bench: Bench) -> None:
    path = large_table(bench.settings.scratch)
    runs = bench.measure("upload", path)
    bench.add_rates("Upload, one stream", runs, "sent")
    bench.add_costs(runs)
    bench.add_rates("... until sealed and on disk", runs)
    disk = write_to_disk(path.with_suffix(".copy"), path.read_bytes())
    bench.add_rates("The disk alone: one write and sync of those bytes", [disk])
    runs = bench.measure("download", path, "oversample { method: RANDOM }")
    bench.add_rates("Download, one stream", runs)
    bench.add_costs(runs)


def refuse(bench: Bench) -> None:
    folder = bench.settings.scratch
    good = write_arrow(noise(1000, 4, 0.2), folder / "good.arrows").read_bytes()
    (folder / "malformed.arrows").write_bytes(good[: len(good) // 2])
    zeros = pa.table({"x": np.zeros(1 << 28), "label": np.zeros(1 << 28, np.int8)})
    write_arrow(zeros, folder / "bomb.arrows", len(zeros), compression="zstd")
    (folder / "bomb.csv.gz").write_bytes(gzip.compress(b"0" * (1 << 26)) * 64)

    def submit(name: str, status: int = BAD_INPUT) -> None:
        command = ["ballast", "oversample", name, "-o", "-", "--server", address]
        result = subprocess.run(command, cwd=folder, capture_output=True, check=False)
        if result.returncode != status:
            raise RuntimeError(f"{name} gave status {result.returncode}: {result.stderr!r}")

    def send_oversized() -> None:
        channel = grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])
        with channel, suppress(grpc.RpcError):
            channel.unary_unary("/ballast.v1.Ballast/SubmitJob")(bytes(64 << 20))
            raise RuntimeError("an oversized message was accepted")

    attempts: list[tuple[str, Callable[[], None]]] = [
        ("malformed Arrow", partial(submit, "malformed.arrows")),
        ("Arrow that unpacks to 2 GiB", partial(submit, "bomb.arrows")),
        ("gzip that unpacks to 4 GiB", partial(submit, "bomb.csv.gz")),
        ("a message of 64 MiB", send_oversized),
    ]
    done = threading.Event()

    def keep_working() -> int:
        jobs = 0
        while not done.is_set():
            submit("good.arrows", status=0)
            jobs += 1
        return jobs

    with (
        durable_daemon(bench.settings, "--host-memory=256MiB") as (address, pid),
        ThreadPoolExecutor() as pool,
    ):
        others = pool.submit(keep_working)
        try:
            for name, attempt in attempts:
                seconds = [timed(attempt)[0] for _ in range(bench.settings.repeats)]
                bench.add_times(f"Refusing {name}", seconds)
        finally:
            done.set()
        bench.table.add("Other jobs that finished meanwhile", "jobs", others.result(), "")
        bench.table.add("Peak memory, with --host-memory 256MiB", "GiB", "", peak_gib(pid))


CASES = {"round-trip": round_trip, "cancel": cancel, "stream": stream, "refuse": refuse}


@contextmanager
def durable_daemon(settings: Settings, *flags: str) -> Iterator[tuple[str, int]]:
    with (
        tempfile.TemporaryDirectory(dir=settings.scratch) as state,
        daemon(settings, "--drain=0s", f"--state-dir={state}", *flags) as running,
    ):
        yield running


def run(settings: Settings) -> None:
    table = Table(f"The daemon, {settings.device}", "Case", "Unit", "Median", "Worst")
    with durable_daemon(settings) as (address, pid):
        for name in settings.names or DEFAULT_NAMES:
            CASES[name](Bench(settings, address, pid, table))
