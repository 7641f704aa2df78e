"""Balances a DataFrame, by carrying out the steps that the daemon's plan gives one at a time."""

import warnings
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from math import ceil
from typing import Any

from pyspark.sql import Column, DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, DoubleType, LongType, StructField, StructType

from ballast import _wire
from ballast._client import start_job
from ballast._errors import BallastWarning, InvalidInputError, PreconditionError
from ballast._job import Job
from ballast._planning import next_step
from ballast._pool import Pool
from ballast._security import Security
from ballast.spark._snapshot import Snapshot
from ballast.spark._survey import column, count_classes, count_values, type_of
from ballast.spark._transport import FrameSource, Route, Rows, read_frame

_LINEAGE = [
    StructField("ballast_synthetic", BooleanType()),
    StructField("ballast_base", LongType()),
    StructField("ballast_neighbor", LongType()),
    StructField("ballast_step", DoubleType()),
]
_NO_LABEL = "__ballast_label"
# A task that reads new rows gets at most about this much, and at least this many rows if it can.
_MOST_TASK_BYTES = 256 << 20
_LEAST_TASK_ROWS = 20_000


@dataclass(frozen=True)
class Request:
    spec: _wire.Message  # The JobSpec that the params ask for.
    features: str | None
    partitions: int | None
    checkpoint: bool
    shares: int | None = None
    # Whether a reader gives a lost daemon up soon, as the caller can start over.
    fail_fast: bool = False


@dataclass(frozen=True)
class Balanced:
    frame: DataFrame
    # What it reads from.
    jobs: list[Job[Any]]
    snapshot: Snapshot

    def delete(self) -> None:
        self.snapshot.delete()
        for job in self.jobs:
            job.delete()


def check_rows_sent(source: FrameSource, counted: int) -> None:
    if source.rows != counted:
        raise PreconditionError(
            f"the DataFrame gave {counted} rows to send when they were counted, and then "
            f"{source.rows}; leave the param checkpoint on"
        )


def reading_tasks(request: Request, rows: int, source: FrameSource) -> int:
    """Returns how many tasks should read that many rows of a job on `source`."""
    by_size = ceil(rows * source.bytes / source.rows / _MOST_TASK_BYTES)
    by_input = min(source.partitions, ceil(rows / _LEAST_TASK_ROWS))
    return request.partitions or max(by_size, by_input, 1)


def route_to(job: Job[Any], request: Request, security: Security | None) -> Route:
    route = Route.of(job._connection, security)
    return route.with_failover_timeout() if request.fail_fast else route


class _Balancer:
    """Has a method for each step, which returns the fields of the step's outcome."""

    def __init__(
        self, frame: DataFrame, request: Request, pool: Pool, security: Security | None
    ) -> None:
        self._frame, self._request, self._pool, self._security = frame, request, pool, security
        self._options = request.spec.oversample
        self._shard: Column = sql.lit(0)
        self._labels: dict[str, Any] = {}  # Each label's value, by its text.
        # These are of the last run.
        self.jobs: list[Job[Any]] = []
        self._sources: list[FrameSource] = []

    def follow_plan(self) -> _wire.Message:
        """Carries out the steps, and returns the last one, which describes the result."""
        request = _wire.new(
            "PlanOversamplingRequest",
            options=self._options,
            exact_text=self._request.spec.input.exact_text,
            columns=[{"name": one.name, "type": type_of(one)} for one in self._frame.schema],
            features=self._request.features,
            daemons=len(self._pool.connections),
            shares=self._request.shares,
        )
        actions = {
            "count_classes": self._count_classes,
            "count_values": self._count_values,
            "sample": self._sample,
            "run": self._run,
        }
        while True:
            step = next_step(self._pool, request, client="spark")
            if (name := step.WhichOneof("step")) == "result":
                return step.result
            if name not in actions:
                raise PreconditionError("the daemon plans an unknown step: upgrade ballast-client")
            request.outcomes.add(**actions[name](getattr(step, name)))

    def delete_jobs(self) -> None:
        while self.jobs:
            self.jobs.pop().delete()

    def _count_classes(self, step: _wire.Message) -> dict[str, Any]:
        if step.shards > 1:
            self._shard = sql.pmod(sql.xxhash64(column(self._options.group)), sql.lit(step.shards))
        frame, label = self._frame, self._options.label
        if step.ignore_label:
            frame, label = frame.withColumn(_NO_LABEL, sql.lit("")), _NO_LABEL
        counts = count_classes(
            frame, label, step.vectors, self._shard, step.shards, step.max_classes
        )
        self._labels = {one.text: one.value for one in counts}
        classes = [{"label": one.text, "shard": one.shard, "rows": one.rows} for one in counts]
        return {"classes": classes}

    def _count_values(self, step: _wire.Message) -> dict[str, Any]:
        counts = count_values(self._frame, step.columns, step.relative_error)
        return {"values": [{"cells": cells, "distinct": distinct} for cells, distinct in counts]}

    def _sample(self, step: _wire.Message) -> dict[str, Any]:
        rows = self._frame.select(*map(column, step.columns), sql.lit(0).alias(step.options.label))
        source = FrameSource(rows.limit(step.max_rows), self._security)
        with self._start(step.options, source) as job:
            return {"summaries": [job.summary]}

    def _run(self, step: _wire.Message) -> dict[str, Any]:
        self.delete_jobs()
        self._sources = [FrameSource(self._rows_of(one), self._security) for one in step.jobs]
        try:
            for planned, source in zip(step.jobs, self._sources, strict=True):
                self.jobs.append(self._start(planned.options, source))
                check_rows_sent(source, planned.rows)
            self._wait_for_jobs()
        except InvalidInputError:
            if not step.tentative:
                raise
            self.delete_jobs()
            return {"refused": True}
        # The wait may have sent the rows again, to another daemon.
        for planned, source in zip(step.jobs, self._sources, strict=True):
            check_rows_sent(source, planned.rows)
        return {"summaries": [job.summary for job in self.jobs]}

    def _rows_of(self, planned: _wire.Message) -> DataFrame:
        rows = self._frame
        if planned.labels:
            labels = [self._labels[text] for text in planned.labels]
            rows = rows.where(column(self._options.label).isin(labels))
        return rows.where(self._shard == planned.shard) if planned.HasField("shard") else rows

    def _start(self, options: _wire.Message, source: FrameSource) -> Job[Any]:
        spec = _wire.new("JobSpec")
        spec.CopyFrom(self._request.spec)
        spec.oversample.CopyFrom(options)
        job = start_job(self._pool, spec, source, client="spark")
        job._warned = True  # Only those of the jobs that are kept are issued.
        return job

    def _wait_for_jobs(self) -> None:
        """A daemon may be lost with a finished job while others work. That job runs again too."""
        while True:
            for job in self.jobs:
                job.wait()
            if not sum(job._restart_if_lost() for job in self.jobs):
                return

    def assemble(self, result: _wire.Message) -> DataFrame:
        for warning in dict.fromkeys(one for job in self.jobs for one in job.info.warnings):
            warnings.warn(self.jobs[0]._spell(warning), BallastWarning, stacklevel=6)
        rows = self._read(result.ranges, set(result.nullable_columns))
        return self._originals().union(rows) if result.originals else rows

    def _originals(self) -> DataFrame:
        if not self._options.lineage:
            return self._frame
        cells = [sql.lit(False), *(sql.lit(None).cast(field.dataType) for field in _LINEAGE[1:])]
        return self._frame.withColumns(dict(zip([f.name for f in _LINEAGE], cells, strict=True)))

    def _read(self, ranges: Sequence[_wire.Message], nullable: set[str]) -> DataFrame:
        fields = [
            StructField(f.name, f.dataType, f.nullable or f.name in nullable, f.metadata)
            for f in self._frame.schema
        ]
        schema = StructType(fields + (_LINEAGE if self._options.lineage else []))
        routes = [route_to(job, self._request, self._security) for job in self.jobs]
        ids = [job.id for job in self.jobs]
        pieces = [Rows(routes[r.job], ids[r.job], r.begin_row, r.end_row) for r in ranges]

        rows = sum(one.end - one.begin for one in pieces)
        partitions = reading_tasks(self._request, rows, self._sources[0])
        return read_frame(self._frame.sparkSession, pieces, schema, partitions)


def balance(frame: DataFrame, request: Request, pool: Pool, security: Security | None) -> Balanced:
    """Balances a DataFrame. If that fails, or the user interrupts, no job is left running.

    The original rows and the parents of the new rows come from one evaluation of `frame`.
    """
    with ExitStack() as cleanup:
        snapshot = cleanup.enter_context(Snapshot(frame, request.checkpoint))
        balancer = _Balancer(snapshot.frame, request, pool, security)
        cleanup.callback(balancer.delete_jobs)
        result = balancer.follow_plan()
        balanced = Balanced(balancer.assemble(result), balancer.jobs, snapshot)
        cleanup.pop_all()
    if not result.originals:
        snapshot.delete()
    return balanced
