"""Keeps one evaluation of a DataFrame, for work that reads it several times."""

import uuid
import weakref
from collections import deque
from contextlib import suppress

from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as sql
from typing_extensions import Self

from ballast.spark._versions import is_connect, is_connect_3

# Cached views that no DataFrame refers to. A finalizer can run even within a call, so it only notes
# them.
_unneeded: deque[tuple[SparkSession, str]] = deque()


def _drop_unneeded() -> None:
    with suppress(IndexError):
        while True:
            spark, view = _unneeded.pop()
            if not spark.is_stopped:  # type: ignore[attr-defined]
                spark.catalog.dropTempView(view)


class Snapshot:
    """Has the executors store a DataFrame's rows, so that `frame` gives the same ones each time.

    It is a local checkpoint. A cache is not as good, as Spark computes a lost partition of one
    again, perhaps with other rows, but it is all that Spark Connect 3.5 has. Spark frees the rows
    once no DataFrame refers to them, but only after the driver's next garbage collection, so
    `delete` frees them at once. With `enabled` false, `frame` is the DataFrame itself.
    """

    def __init__(self, frame: DataFrame, enabled: bool) -> None:
        self.frame = frame
        self._stored = enabled
        if enabled and is_connect_3(frame.sparkSession):
            self._cache()
        elif enabled:
            self.frame = frame.localCheckpoint()

    def _cache(self) -> None:
        """The server analyses a DataFrame anew for each action, and may give it other seeds, but it
        analyses a view once. The added column keeps this cache apart from any of the user's.
        """
        _drop_unneeded()
        spark, view = self.frame.sparkSession, f"ballast_{uuid.uuid4().hex}"
        self.frame.withColumn(view, sql.lit(0)).createTempView(view)
        self.frame = spark.table(view).drop(view)
        # Each DataFrame that is derived from this one refers to its plan.
        self._release = weakref.finalize(self.frame._plan, _unneeded.append, (spark, view))
        spark.catalog.cacheTable(view)
        self.frame.count()

    def delete(self) -> None:
        """Frees the stored rows. `frame` must not be read afterwards."""
        stored, self._stored = self._stored, False
        spark = self.frame.sparkSession
        if stored and is_connect_3(spark):
            self._release()
            _drop_unneeded()
        # Spark Connect has no such call. It tells the server when the last reference is gone.
        elif stored and not is_connect(spark):
            rows = self.frame._jdf.queryExecution().logical().rdd()
            if not rows.context().isStopped():
                rows.context().unpersistRDD(rows.id(), False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()
