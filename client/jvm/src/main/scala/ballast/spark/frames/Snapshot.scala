package ballast.spark.frames

import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{DataFrame, Row, SQLContext}
import org.apache.spark.sql.sources.{BaseRelation, TableScan}
import org.apache.spark.sql.types.StructType

/**
 * Has the executors store a DataFrame's rows, so that `frame` gives the same ones each time.
 *
 * It is a local checkpoint, which the first query of `frame` fills. A cache would not do, as Spark
 * computes a lost partition of one again, perhaps with other rows. Unless `enabled`, `frame` is the
 * DataFrame itself.
 */
private[spark] final class Snapshot(original: DataFrame, enabled: Boolean) {
  private val blocks: Option[RDD[Array[Byte]]] = Some(original).filter(_ => enabled).map { rows =>
    val schema = rows.schema
    rows.queryExecution.toRdd.mapPartitions(RowBlocks.pack(_, schema)).localCheckpoint()
  }

  val frame: DataFrame = blocks.fold(original) { stored =>
    val bytes = original.queryExecution.optimizedPlan.stats.sizeInBytes.min(Long.MaxValue).toLong
    val spark = original.sparkSession
    spark.baseRelationToDataFrame(new StoredRows(spark.sqlContext, stored, original.schema, bytes))
  }

  /** Frees the stored rows now, and not at a later garbage collection. */
  def delete(): Unit = blocks.filterNot(_.context.isStopped).foreach(SparkInternals.unpersist)
}

private final class StoredRows(
    override val sqlContext: SQLContext,
    blocks: RDD[Array[Byte]],
    override val schema: StructType,
    override val sizeInBytes: Long)
    extends BaseRelation
    with TableScan {

  // This tells Spark that `buildScan` really gives InternalRows.
  override def needConversion: Boolean = false

  override def buildScan(): RDD[Row] = {
    val width = schema.size
    blocks.mapPartitions(RowBlocks.unpack(_, width)).asInstanceOf[RDD[Row]]
  }

  override def toString: String = s"BallastSnapshot(${blocks.id})"
}
