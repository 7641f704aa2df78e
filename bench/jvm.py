"""SMOTE through the JVM client, beside two queries that only pass the input through.

One is the mapInArrow of the `spark` suite, and the other a mapPartitions, which stays in the JVM.
JvmOverhead.scala takes all times but the first, under spark-submit with two executors.
"""

import json
import os
import statistics
import subprocess
from contextlib import suppress
from functools import partial
from pathlib import Path

import ballast

from bench.common import Settings, Table, timed
from bench.oversample import cpu_seconds, daemon
from bench.spark import load, pass_through, session, write_parts
from tools.spark_submit import Spark

DEFAULT_NAMES = ["ECBDL14-05mill"]
EXECUTORS = 2
# The JVMs are still compiling during these rounds, which are not counted.
WARM_UPS = 2


def descendants_cpu_seconds() -> float:
    """Returns the CPU time of this process's living descendants, which are Spark's processes."""
    parents = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            parents[int(stat.parent.name)] = int(stat.read_text().rpartition(")")[2].split()[1])
    total, generation = 0.0, {os.getpid()}
    while generation := {pid for pid, parent in parents.items() if parent in generation}:
        total += sum(map(cpu_seconds, generation))
    return total


def map_in_arrow_seconds(settings: Settings, name: str) -> list[float]:
    """Returns the medians by the wall clock, and by CPU time."""
    runs = []
    with session(settings, EXECUTORS) as spark:
        frame = load(settings, spark, name, 1, EXECUTORS)
        for _ in range(WARM_UPS + settings.repeats):
            before = descendants_cpu_seconds()
            seconds = timed(partial(pass_through, frame))[0]
            runs.append([seconds, descendants_cpu_seconds() - before])
    return [statistics.median(column) for column in zip(*runs[WARM_UPS:], strict=True)]


def measure(settings: Settings, spark: Spark, program: Path, name: str) -> list[list[object]]:
    """Returns the table's two rows for a workload: by the wall clock, and by CPU time."""
    shape, _, layout = name.partition(":")
    folder = write_parts(settings, shape, 1, EXECUTORS)
    times = settings.scratch / "jvm-rounds.txt"
    with (
        daemon(settings) as (address, pid),
        ballast.connect(address) as client,
        times.open("w") as output,
    ):
        arguments = [folder, layout, address, pid, settings.device, WARM_UPS + settings.repeats]
        subprocess.run(
            spark.submit_command(program, arguments, {"spark.log.level": "ERROR"}),
            env=os.environ | spark.environment(settings.scratch),
            cwd=settings.scratch,
            stdout=output,
            check=True,
        )
        jobs = reversed(client.jobs(limit=settings.repeats))
    rounds = [json.loads(line) for line in times.read_text().splitlines() if line.startswith("[[")]

    wall, cpu = [], []
    for (_, transform, read, passing, scan), job in zip(rounds[WARM_UPS:], jobs, strict=True):
        own = sum(job.phase_seconds.values())
        wall.append([transform[0], read[0], own, transform[0] + read[0] - own, passing[0], scan[0]])
        # The daemon makes the new rows as they are read, so that time counts as overhead.
        both = transform[1] + transform[2], read[1] + read[2]
        cpu.append([*both, transform[2], transform[1] + both[1], passing[1], scan[1]])

    sizes = [f"{count:,}" for count in rounds[0][0]]
    rows = []
    through_python = map_in_arrow_seconds(settings, name)
    for clock, runs, arrow in zip(("wall", "CPU"), (wall, cpu), through_python, strict=True):
        *medians, beyond, passing, scan = [
            statistics.median(column) for column in zip(*runs, strict=True)
        ]
        ratios = arrow, beyond / arrow, passing, beyond / passing
        rows.append([name, *sizes, clock, *medians, beyond, *ratios, scan])
    return rows


def run(settings: Settings) -> None:
    spark = Spark.of("4")
    program = spark.compile(Path(__file__).with_name("JvmOverhead.scala"), settings.scratch)
    headings = ["Workload", "Rows in", "Rows out", "Clock", "transform", "Reading", "Daemon"]
    headings += ["Beyond it", "mapInArrow", "Ratio", "mapPartitions", "Ratio", "Bare scan"]
    table = Table(f"SMOTE on {settings.device} through the JVM client", *headings)
    for name in settings.names or DEFAULT_NAMES:
        for row in measure(settings, spark, program, name):
            table.add(*row)
