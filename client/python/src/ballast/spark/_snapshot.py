"""Keeps one evaluation of a DataFrame, for work that reads it several times."""

from typing import Self

from pyspark.sql import DataFrame


class Snapshot:
    """Has the executors store a DataFrame's rows, so that `frame` gives the same ones each time.

    It is a local checkpoint. A cache would not do, as Spark computes a lost partition of one again,
    perhaps with other rows. Spark frees the rows once no DataFrame refers to them, but only after
    the driver's next garbage collection, so `delete` frees them at once. With `enabled` false,
    `frame` is the DataFrame itself.
    """

    def __init__(self, frame: DataFrame, enabled: bool) -> None:
        self.frame = frame.localCheckpoint() if enabled else frame
        self._stored = enabled

    def delete(self) -> None:
        """Frees the stored rows. `frame` must not be read afterwards."""
        stored, self._stored = self._stored, False
        # Spark Connect has no such call. It tells the server when the last reference is gone.
        if stored and "_jdf" in vars(self.frame):
            rows = self.frame._jdf.queryExecution().logical().rdd()
            if not rows.context().isStopped():
                rows.context().unpersistRDD(rows.id(), False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.delete()
