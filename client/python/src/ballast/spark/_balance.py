"""Decides which rows travel, runs the jobs, and joins their new rows to the DataFrame."""

import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import reduce
from math import ceil
from typing import Any

from pyspark.sql import DataFrame
from pyspark.sql import functions as sql
from pyspark.sql.types import BooleanType, DoubleType, LongType, StructField, StructType

from ballast import _wire
from ballast._client import start_job
from ballast._errors import BallastWarning, InvalidInputError, PreconditionError
from ballast._job import Job
from ballast._options import make_spec
from ballast._pool import Pool
from ballast._security import Security
from ballast.spark._roles import columns_in_doubt, labels_need_all_rows, open_columns, sample_of
from ballast.spark._sizes import rows_to_add, share_out
from ballast.spark._snapshot import Snapshot
from ballast.spark._survey import column, count_classes, is_vector
from ballast.spark._transport import FrameSource, Route, read_frame

_LINEAGE = [
    StructField("ballast_synthetic", BooleanType()),
    StructField("ballast_base", LongType()),
    StructField("ballast_neighbor", LongType()),
    StructField("ballast_step", DoubleType()),
]
_ROLE_OPTIONS = {"identifier": "identifiers", "numeric": "numeric", "categorical": "categorical"}
_ROLE_OPTIONS |= {"carried": "carry"}
# A task that reads new rows gets at most about this much, and at least this many rows if it can.
_MOST_TASK_BYTES = 256 << 20
_LEAST_TASK_ROWS = 20_000


@dataclass(frozen=True)
class Request:
    options: Mapping[str, Any]  # The daemon's, but for the sizes.
    ratio: float | None
    counts: Mapping[str, int] | None
    partitions: int | None
    fail_fast: bool  # Whether a reader gives a lost daemon up soon, as the caller can start over.
    checkpoint: bool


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


@dataclass(frozen=True)
class _Piece:
    """Describes the work of one job."""

    source: FrameSource
    rows: int  # That the survey found in it.
    options: Mapping[str, Any]

    def check_rows_sent(self) -> None:
        if self.source.rows != self.rows:
            raise PreconditionError(
                f"the DataFrame gave {self.rows} rows to send when they were counted, and then "
                f"{self.source.rows}; leave the param checkpoint on"
            )


def _roles(job: Job[Any]) -> dict[str, str]:
    return {one.name: _wire.spelling(one, "role") for one in job.info.oversample.columns}


class _Balancer:
    def __init__(
        self, snapshot: Snapshot, request: Request, pool: Pool, security: Security | None
    ) -> None:
        self._snapshot, frame = snapshot, snapshot.frame
        self._frame, self._request, self._pool, self._security = frame, request, pool, security
        options = self._options = dict(request.options)
        # Cleaning removes originals too, so only then do they come back from the daemon.
        self._joins = not options["clean"]
        self._keeps_originals = not options["synthetic_only"]
        options["synthetic_only"] = self._joins or options["synthetic_only"]
        self._by_class = (
            self._joins and options["method"] in ("smote", "random") and not options["shrinkage"]
        )

        # Neighbours never cross a group, so groups can go to different daemons.
        self._shards = len(pool.connections) if self._by_class and "group" in options else 1
        self._shard = sql.lit(0)
        if self._shards > 1:
            self._shard = sql.pmod(sql.xxhash64(column(options["group"])), sql.lit(self._shards))
        skipped = {*options["carry"], *options["identifiers"]}
        vectors = [f.name for f in frame.schema if is_vector(f.dataType) and f.name not in skipped]
        self._classes = count_classes(frame, options["label"], vectors, self._shard, self._shards)
        # Where it is for the daemon to say what the classes are, it also gives them their sizes.
        self._knows_classes = options["exact_text"] or not labels_need_all_rows(self._classes)
        self._by_class = self._by_class and self._knows_classes
        self._added = (
            rows_to_add(self._classes, request.ratio, request.counts) if self._knows_classes else {}
        )

    def run(self) -> Balanced:
        if self._by_class:
            jobs, pieces, roles = self._run_by_class()
        else:
            jobs = self._finish(pieces := [self._whole_table()])
            roles = _roles(jobs[0])
        if (
            self._by_class
            and self._options["method"] == "smote"
            and "numeric" not in roles.values()
        ):
            # The distance between categories alone depends on every class.
            jobs, pieces = self._redo(jobs, [self._whole_table()])
        elif any(_roles(job) != roles for job in jobs):
            jobs, pieces = self._redo(jobs, [self._with_roles(one, roles) for one in pieces])
        for warning in dict.fromkeys(one for job in jobs for one in job.info.warnings):
            warnings.warn(jobs[0]._spell(warning), BallastWarning, stacklevel=5)
        parts = [self._new_rows(*pair) for pair in zip(pieces, jobs, strict=True)]
        if self._joins and self._keeps_originals:
            parts.insert(0, self._originals())
        else:
            self._snapshot.delete()
        frame = reduce(lambda first, second: first.union(second), parts)
        return Balanced(frame, jobs, self._snapshot)

    def _run_by_class(self) -> tuple[list[Job[Any]], list[_Piece], dict[str, str]]:
        """Runs the jobs class by class, and also returns the roles that the columns have in all
        classes together.
        """
        pieces, names = self._growing_classes(), open_columns(self._frame, self._options)
        try:
            jobs = self._finish(pieces)
        except InvalidInputError:
            # A cell may look stray in a small class alone.
            if not (roles := self._roles_in_all_classes(names)):
                raise
            jobs = self._finish(pieces := [self._with_roles(one, roles) for one in pieces])
            return jobs, pieces, _roles(jobs[0])
        roles = _roles(jobs[0])
        doubtful = columns_in_doubt(self._frame, names, roles)
        with ExitStack() as cleanup:
            for job in jobs:
                cleanup.enter_context(job)
            roles |= self._roles_in_all_classes(doubtful)
            cleanup.pop_all()
        return jobs, pieces, roles

    def _roles_in_all_classes(self, names: list[str]) -> dict[str, str]:
        """Asks the daemon for the roles, by a job on a sample of the columns that adds no row."""
        if not names:
            return {}
        label = self._options["label"]
        options = {"label": label, "counts": {"0": 0}, "exact_text": self._options["exact_text"]}
        spec = make_spec("oversample", options | {"method": "random", "synthetic_only": True})
        source = FrameSource(sample_of(self._frame, names, label), self._security)
        with start_job(self._pool, spec, source, client="spark") as job:
            job._warned = True
            job.wait()
            return _roles(job)

    def _whole_table(self) -> _Piece:
        counts = {one.text: one.size + self._added.get(one.text, 0) for one in self._classes}
        sizes: dict[str, Any] = {"counts": counts}
        if not self._knows_classes:
            sizes = {"ratio": self._request.ratio, "counts": self._request.counts}
        rows = sum(one.size for one in self._classes)
        return _Piece(FrameSource(self._frame, self._security), rows, self._options | sizes)

    def _growing_classes(self) -> list[_Piece]:
        """Returns the pieces of work for the classes that grow, with the largest first."""
        growing = [one for one in self._classes if one.text in self._added]
        # If none grows, the daemon still checks the options and names the columns' roles.
        growing = growing or [min(self._classes, key=lambda one: one.size)]
        shares = {one.text: share_out(self._added.get(one.text, 0), one.rows) for one in growing}
        wanted = self._frame.where(column(self._options["label"]).isin([c.label for c in growing]))
        pieces = []
        for shard in range(self._shards):
            if present := [one for one in growing if shard in one.rows]:
                counts = {one.text: one.rows[shard] + shares[one.text][shard] for one in present}
                seed = (self._options["seed"] + (shard << 48)) % 2**64
                rows = wanted.where(self._shard == shard) if self._shards > 1 else wanted
                options = self._options | {"counts": counts, "seed": seed}
                size = sum(one.rows[shard] for one in present)
                pieces.append(_Piece(FrameSource(rows, self._security), size, options))
        return sorted(pieces, key=lambda piece: -piece.rows)

    @staticmethod
    def _with_roles(piece: _Piece, roles: Mapping[str, str]) -> _Piece:
        stated = {
            option: [*piece.options[option], *(name for name in roles if roles[name] == role)]
            for role, option in _ROLE_OPTIONS.items()
        }
        return _Piece(piece.source, piece.rows, {**piece.options, **stated})

    def _redo(
        self, jobs: list[Job[Any]], pieces: list[_Piece]
    ) -> tuple[list[Job[Any]], list[_Piece]]:
        for job in jobs:
            job.delete()
        return self._finish(pieces), pieces

    def _finish(self, pieces: list[_Piece]) -> list[Job[Any]]:
        """Runs the jobs in parallel. If one fails, or the user interrupts, none is left running."""
        with ExitStack() as cleanup:
            jobs = []
            for piece in pieces:
                spec = make_spec("oversample", piece.options)
                job = start_job(self._pool, spec, piece.source, client="spark")
                jobs.append(cleanup.enter_context(job))
                job._warned = True  # Only those of the jobs that are kept are issued.
            for piece, job in zip(pieces, jobs, strict=True):
                piece.check_rows_sent()
                job.wait()
                piece.check_rows_sent()  # The wait may have sent them again, to another daemon.
            cleanup.pop_all()
        return jobs

    def _originals(self) -> DataFrame:
        if not self._options["lineage"]:
            return self._frame
        cells = [sql.lit(False), *(sql.lit(None).cast(field.dataType) for field in _LINEAGE[1:])]
        return self._frame.withColumns(dict(zip([f.name for f in _LINEAGE], cells, strict=True)))

    def _new_rows(self, piece: _Piece, job: Job[Any]) -> DataFrame:
        roles, rows = _roles(job), job.summary.rows_out
        # The summary lists only the first columns of a very wide table.
        fields = [
            StructField(f.name, f.dataType, f.nullable or blank, f.metadata)
            for f in self._frame.schema
            for blank in [roles.get(f.name, "identifier") == "identifier"]
        ]
        schema = StructType(fields + (_LINEAGE if self._options["lineage"] else []))
        by_size = ceil(rows * piece.source.bytes / piece.source.rows / _MOST_TASK_BYTES)
        by_input = min(piece.source.partitions, ceil(rows / _LEAST_TASK_ROWS))
        partitions = self._request.partitions or max(by_size, by_input, 1)
        route = Route.of(job._connection, self._security)
        route = route.with_failover_timeout() if self._request.fail_fast else route
        return read_frame(self._frame.sparkSession, route, job.id, schema, rows, partitions)


def balance(frame: DataFrame, request: Request, pool: Pool, security: Security | None) -> Balanced:
    """Balances a DataFrame.

    The original rows and the parents of the new rows come from one evaluation of `frame`.
    """
    # Refuses a misspelt choice before Spark does any work.
    make_spec("oversample", request.options)
    with ExitStack() as cleanup:
        snapshot = cleanup.enter_context(Snapshot(frame, request.checkpoint))
        balanced = _Balancer(snapshot, request, pool, security).run()
        cleanup.pop_all()
    return balanced
