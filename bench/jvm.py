"""SMOTE through the JVM client, beside a mapPartitions that only passes the input through.

JvmOverhead.scala takes the times, under spark-submit with two executors.
"""

import json
import os
import statistics
import subprocess
from pathlib import Path

import ballast

from bench.common import Settings, Table
from bench.oversample import daemon
from bench.spark import write_parts
from tools.spark_submit import Spark

DEFAULT_NAMES = ["ECBDL14-05mill"]
EXECUTORS = 2
# The JVMs are still compiling during these rounds, which are not counted.
WARM_UPS = 2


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
    for clock, runs in (("wall", wall), ("CPU", cpu)):
        *medians, scan = [statistics.median(column) for column in zip(*runs, strict=True)]
        rows.append([name, *sizes, clock, *medians, medians[-2] / medians[-1], scan])
    return rows


def run(settings: Settings) -> None:
    spark = Spark.of("4")
    program = spark.compile(Path(__file__).with_name("JvmOverhead.scala"), settings.scratch)
    headings = ["Workload", "Rows in", "Rows out", "Clock", "transform", "Reading", "Daemon"]
    headings += ["Beyond it", "mapPartitions", "Ratio", "Bare scan"]
    table = Table(f"SMOTE on {settings.device} through the JVM client", *headings)
    for name in settings.names or DEFAULT_NAMES:
        for row in measure(settings, spark, program, name):
            table.add(*row)
