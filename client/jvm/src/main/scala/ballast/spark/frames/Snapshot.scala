package ballast.spark.frames

import org.apache.spark.sql.DataFrame
import org.apache.spark.sql.execution.LogicalRDD

/**
 * Has the executors store a DataFrame's rows, so that `frame` gives the same ones each time.
 *
 * It is a local checkpoint, which the first query of `frame` fills. A cache would not do, as Spark
 * computes a lost partition of one again, perhaps with other rows. Unless `enabled`, `frame` is the
 * DataFrame itself.
 */
private[spark] final class Snapshot(original: DataFrame, enabled: Boolean) {
  val frame: DataFrame = if (enabled) original.localCheckpoint(eager = false) else original

  /** Frees the stored rows now, and not at a later garbage collection. */
  def delete(): Unit = frame.queryExecution.logical match {
    case stored: LogicalRDD if enabled && !stored.rdd.context.isStopped =>
      SparkInternals.unpersist(stored.rdd)
    case _ =>
  }
}
