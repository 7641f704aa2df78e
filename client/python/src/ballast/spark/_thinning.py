"""Undersamples a DataFrame, by carrying out the steps of the daemon's plan."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from typing import Any

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as sql
from pyspark.sql.types import StructType

from ballast import _fields, _wire
from ballast._client import start_job
from ballast._errors import BallastWarning, PreconditionError
from ballast._planning import next_step
from ballast._pool import Pool
from ballast._security import Security
from ballast.spark._balance import Balanced, Request, check_rows_sent, reading_tasks, route_to
from ballast.spark._snapshot import Snapshot
from ballast.spark._survey import ClassRows, column, count_classes, type_of
from ballast.spark._transport import FrameSource, Rows, read_frame

_HASH, _SHARD, _CLASS, _QUOTA, _KEY, _RANK = (
    f"__ballast_{name}" for name in ("hash", "shard", "class", "quota", "key", "rank")
)
# By default, JSON drops a time's microseconds, and depends on the session's time zone.
_TIME = "yyyy-MM-dd HH:mm:ss.SSSSSS"
_EXACT_TIMES = {"timeZone": "UTC", "timestampFormat": _TIME, "timestampNTZFormat": _TIME}


def _hashed_cells(frame: DataFrame) -> Iterator[Column]:
    """Gives cells that suit Spark's hash, which skips nulls, and refuses maps and variants."""
    for field in frame.schema:
        cell = column(field.name)
        is_nested = field.dataType.typeName() in ("array", "map", "struct", "variant")
        yield sql.to_json(cell, _EXACT_TIMES) if is_nested else cell
        yield cell.isNull()


def _row_hash(frame: DataFrame, seed: int) -> Column:
    return sql.xxhash64(sql.lit(seed).cast("long"), *_hashed_cells(frame))


def _kept_rows(
    frame: DataFrame, label: str, step: _wire.Message, values: Mapping[str, Any]
) -> DataFrame:
    """Carries out the step `keep`, lazily. `values` has each label's value, by its text."""
    schema = StructType().add(_CLASS, frame.schema[label].dataType)
    quotas = frame.sparkSession.createDataFrame(
        [(values[one.label], one.shard, one.rows) for one in step.keep.rows],
        schema.add(_SHARD, "long").add(_QUOTA, "long"),
    )
    rows = frame.withColumns({_HASH: _row_hash(frame, step.hash_seed), _CLASS: column(label)})
    rows = rows.withColumn(_SHARD, sql.pmod(sql.col(_HASH), sql.lit(step.keep.shards)))
    rows = rows.join(sql.broadcast(quotas), [_SHARD, _CLASS]).repartition(_SHARD)
    copy = sql.row_number().over(Window.partitionBy(_SHARD, _HASH).orderBy(_HASH))
    rows = rows.withColumn(_KEY, sql.xxhash64(sql.col(_HASH), copy))
    rank = sql.row_number().over(Window.partitionBy(_SHARD, _CLASS).orderBy(_KEY))
    rows = rows.withColumn(_RANK, rank).where(sql.col(_RANK) <= sql.col(_QUOTA))
    return rows.sortWithinPartitions(_SHARD, _KEY).select(*map(column, frame.columns))


def _follow_plan(
    frame: DataFrame, request: Request, pool: Pool
) -> tuple[_wire.Message, list[ClassRows]]:
    """Returns the last step, and the classes as they were last counted."""
    plan = _wire.new(
        "PlanUndersamplingRequest",
        options=request.spec.undersample,
        exact_text=request.spec.input.exact_text,
        columns=[{"name": one.name, "type": type_of(one)} for one in frame.schema],
        features=request.features,
    )
    counts: list[ClassRows] = []
    while (step := next_step(pool, plan, client="spark")).HasField("count_classes"):
        asked = step.count_classes
        shard = sql.lit(0)
        if asked.shards > 1:
            shard = sql.pmod(_row_hash(frame, step.hash_seed), sql.lit(asked.shards))
        counts = count_classes(
            frame, plan.options.label, asked.vectors, shard, asked.shards, asked.max_classes
        )
        plan.outcomes.add(
            classes=[{"label": one.text, "shard": one.shard, "rows": one.rows} for one in counts]
        )
    if step.WhichOneof("step") is None:
        raise PreconditionError("the daemon plans an unknown step: upgrade ballast-client")
    return step, counts


def _warn(texts: Iterable[str]) -> None:
    for text in texts:
        warnings.warn(_fields.spell(text, "undersample", "spark"), BallastWarning, stacklevel=6)


def thin(frame: DataFrame, request: Request, pool: Pool, security: Security | None) -> Balanced:
    """Undersamples a DataFrame. If that fails, or the user interrupts, no job is left running."""
    with ExitStack() as cleanup:
        snapshot = cleanup.enter_context(Snapshot(frame, request.checkpoint))
        frame = snapshot.frame
        step, counts = _follow_plan(frame, request, pool)
        if step.HasField("keep"):
            _warn(step.keep.warnings)
            values = {one.text: one.value for one in counts}
            kept = _kept_rows(frame, request.spec.undersample.label, step, values)
            cleanup.pop_all()
            return Balanced(kept, [], snapshot)

        request.spec.undersample.CopyFrom(step.run)
        source = FrameSource(frame.orderBy(_row_hash(frame, step.hash_seed)), security)
        job = start_job(pool, request.spec, source, client="spark")
        job._warned = True  # They are issued below, for the caller's line.
        cleanup.callback(job.delete)
        rows = job.wait().summary.rows_out
        check_rows_sent(source, sum(one.rows for one in counts))
        _warn(job.info.warnings)
        pieces = [Rows(route_to(job, request, security), job.id, 0, rows)]
        tasks = reading_tasks(request, rows, source)
        kept = read_frame(frame.sparkSession, pieces, frame.schema, tasks)
        cleanup.pop_all()
    snapshot.delete()
    return Balanced(kept, [job], snapshot)
