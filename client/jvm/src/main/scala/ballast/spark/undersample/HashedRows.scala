package ballast.spark.undersample

import scala.collection.JavaConverters._

import ballast.spark.frames.Columns.column
import ballast.spark.frames.Survey
import io.ballast.v1.UndersamplingStep
import org.apache.spark.sql.{Column, DataFrame, Row}
import org.apache.spark.sql.expressions.Window
import org.apache.spark.sql.functions._
import org.apache.spark.sql.types._

/** Orders and chooses a DataFrame's rows by their hashes, just as the Python client does. */
private[undersample] final class HashedRows(frame: DataFrame, seed: Long) {
  import HashedRows._

  // Spark's hash skips nulls, and refuses maps and variants, so it is given cells that suit it.
  private val rowHash = xxhash64(lit(seed) +: frame.schema.flatMap { field =>
    val cell = column(field.name)
    field.dataType.typeName match {
      case "array" | "map" | "struct" | "variant" => List(to_json(cell, ExactTimes), cell.isNull)
      case _ => List(cell, cell.isNull)
    }
  }: _*)

  def shard(shards: Int): Column = pmod(rowHash, lit(shards))

  def sorted: DataFrame = frame.orderBy(rowHash)

  /** Carries out the step, lazily. `values` has each label's value, by its text. */
  def kept(label: String, step: UndersamplingStep.Keep, values: Map[String, Any]): DataFrame = {
    val rows = frame
      .withColumn(Hash, rowHash)
      .withColumn(Label, Survey.classKey(frame, label))
      .withColumn(Shard, pmod(col(Hash), lit(step.getShards)))
    val quotas = frame.sparkSession.createDataFrame(
      step.getRowsList.asScala
        .map(one => Row(values(one.getLabel), one.getShard.toLong, one.getRows))
        .asJava,
      new StructType().add(rows.schema(Label)).add(Shard, LongType).add(Quota, LongType))
    val copy = row_number().over(Window.partitionBy(Shard, Hash).orderBy(Hash))
    rows
      .join(broadcast(quotas), List(Shard, Label))
      .repartition(col(Shard))
      .withColumn(Key, xxhash64(col(Hash), copy))
      .withColumn(Rank, row_number().over(Window.partitionBy(Shard, Label).orderBy(Key)))
      .where(col(Rank) <= col(Quota))
      .sortWithinPartitions(Shard, Key)
      .select(frame.columns.toList.map(column): _*)
  }
}

private object HashedRows {
  private val Hash = "__ballast_hash"
  private val Shard = "__ballast_shard"
  private val Label = "__ballast_class"
  private val Quota = "__ballast_quota"
  private val Key = "__ballast_key"
  private val Rank = "__ballast_rank"

  // By default, JSON drops a time's microseconds, and depends on the session's time zone.
  private val Time = "yyyy-MM-dd HH:mm:ss.SSSSSS"
  private val ExactTimes =
    Map("timeZone" -> "UTC", "timestampFormat" -> Time, "timestampNTZFormat" -> Time)
}
