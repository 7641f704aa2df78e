"""SMOTE through Spark, beside a mapInArrow that only passes the input through.

The executors are processes of their own, so that the driver's memory is the driver's alone.
"""

import os
import statistics
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import ballast
import pyarrow as pa
import pyarrow.parquet as pq
from ballast.spark import Oversampler
from pyspark.ml.feature import VectorAssembler
from pyspark.sql import DataFrame, SparkSession

from bench.common import Settings, Table, timed
from bench.generators import SHAPES, Shape, two_classes
from bench.oversample import daemon, peak_gib

DEFAULT_NAMES = ["ECBDL14-05mill"]
# Each workload is also run at this share of its rows, to show what memory depends on.
SMALL_SHARE = 0.1
MOST_EXECUTORS = 8


@contextmanager
def session(settings: Settings, executors: int) -> Iterator[SparkSession]:
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    options = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.driver.memory": "512m",
        "spark.executorEnv.PYTHONPATH": os.environ.get("PYTHONPATH", ""),
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.log.level": "ERROR",
    }
    builder = SparkSession.builder.master(f"local-cluster[{executors},1,1024]")
    with builder.config(map=dict(options)).getOrCreate() as spark:
        yield spark


def write_parts(settings: Settings, shape: str, share: float, parts: int) -> Path:
    """A folder of Parquet files, with that share of the shape's rows."""
    majority, minority, features = SHAPES[shape]
    folder = settings.scratch / f"{shape}-{share:g}-{parts}"
    if not folder.exists():
        x, y = two_classes(Shape(int(majority * share), int(minority * share), features))
        rows = pa.table({f"x{column}": values for column, values in enumerate(x.T)} | {"label": y})
        step = -(-len(y) // parts)
        folder.mkdir()
        for part in range(parts):
            file = folder / f"part-{part}.parquet"
            pq.write_table(rows.slice(part * step, step), file, use_dictionary=False)
    return folder


def load(settings: Settings, spark: SparkSession, name: str, share: float, parts: int) -> DataFrame:
    """The workload as a DataFrame, with plain columns or with one of vectors."""
    shape, _, layout = name.partition(":")
    folder = write_parts(settings, shape, share, parts)
    frame = spark.read.parquet(str(folder))
    if layout != "vector":
        return frame
    assembled = VectorAssembler(inputCols=frame.columns[:-1], outputCol="features").transform(frame)
    assembled.select("features", "label").write.mode("ignore").parquet(f"{folder}-vector")
    return spark.read.parquet(f"{folder}-vector")


def drain(frame: DataFrame) -> None:
    """Computes every cell, and keeps none."""
    frame.write.format("noop").mode("overwrite").save()


def pass_through(frame: DataFrame) -> None:
    drain(frame.mapInArrow(lambda batches: batches, frame.schema))


def newest_job_seconds(client: ballast.Client) -> float:
    (job,) = client.jobs(limit=1)
    return float(sum(job.phase_seconds.values()))


def measure(oversampler: Oversampler, client: ballast.Client, frame: DataFrame) -> list[float]:
    """Seconds: in transform, reading its result, the daemon's, beyond those, passing through."""
    transforming, balanced = timed(partial(oversampler.transform, frame))
    reading = timed(partial(drain, balanced))[0]
    own = newest_job_seconds(client)
    passing = timed(partial(pass_through, frame))[0]
    return [transforming, reading, own, transforming + reading - own, passing]


def live_heap_mib(spark: Any) -> float:
    runtime = spark._jvm.java.lang.Runtime.getRuntime()
    runtime.gc()
    return float(runtime.totalMemory() - runtime.freeMemory()) / 2**20


def run(settings: Settings) -> None:
    executors = min(len(os.sched_getaffinity(0)), MOST_EXECUTORS)
    headings = ["Workload", "Rows in", "Rows out", "transform", "Reading", "Daemon", "Beyond it"]
    headings += ["mapInArrow", "Ratio", "Python growth MiB", "JVM live MiB"]
    table = Table(f"SMOTE on {settings.device} through Spark, {executors} executors", *headings)
    with (
        daemon(settings) as (address, _),
        session(settings, executors) as spark,
        ballast.connect(address) as client,
    ):
        oversampler = Oversampler(server=address, device=settings.device, scaling="none")
        for name in settings.names or DEFAULT_NAMES:
            for share in (SMALL_SHARE, 1):
                frame = load(settings, spark, name, share, executors)
                sizes = oversampler.transform(frame).groupBy("label").count().collect()
                if len({size["count"] for size in sizes}) != 1:
                    raise RuntimeError(f"{name} is not balanced: {sizes}")
                pass_through(frame)

                Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak so far.
                resident = peak_gib(os.getpid())
                runs = [measure(oversampler, client, frame) for _ in range(settings.repeats)]
                medians = [statistics.median(column) for column in zip(*runs, strict=True)]
                memory = (peak_gib(os.getpid()) - resident) * 1024, live_heap_mib(spark)
                rows = f"{frame.count():,}", f"{sum(size['count'] for size in sizes):,}"
                table.add(name, *rows, *medians, medians[-2] / medians[-1], *memory)
