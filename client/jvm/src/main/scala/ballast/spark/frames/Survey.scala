package ballast.spark.frames

import scala.collection.JavaConverters._

import ballast.spark.InvalidInputException
import ballast.spark.frames.Columns.column
import io.ballast.v1.{PlanOutcome, PlanStep}
import org.apache.spark.sql.{Column, DataFrame, Row}
import org.apache.spark.sql.catalyst.CatalystTypeConverters
import org.apache.spark.sql.functions._
import org.apache.spark.sql.types._

/** Counts a DataFrame's rows by class, and checks its labels and vectors on the way. */
private[spark] object Survey {
  /** Gives the rows of one class in one shard. `text` is the label as the daemon can match it. */
  final case class ClassRows(value: Any, text: String, shard: Int, rows: Long) {
    def message: PlanOutcome.ClassRows =
      PlanOutcome.ClassRows.newBuilder.setLabel(text).setShard(shard).setRows(rows).build
  }

  /** Checks the rows, and returns the size of their vectors. */
  def width(frame: DataFrame, label: String, features: String): Int =
    checkedCounts(frame, label, Nil, List(features), most = 2).greatest.head.max(0)

  /** Carries out the step. Without `shard`, every row is in shard 0. */
  def classes(
      frame: DataFrame,
      label: String,
      step: PlanStep.CountClasses,
      shard: Option[Column]): Seq[ClassRows] = {
    val (key, most) = (classKey(frame, label), step.getMaxClasses)
    val kind = frame.select(key).schema.head
    val keys = List(key, shard.fold(lit(0))(_.cast("int")))
    val vectors = step.getVectorsList.asScala.toList
    val counts = checkedCounts(frame, label, keys, vectors, most * step.getShards.max(1) + 2)
    val groups = counts.rows.asScala.toList
    val toScala = CatalystTypeConverters.createToScalaConverter(kind.dataType)
    val values = groups.map { case (cells, _) => toScala(cells.get(1, kind.dataType)) }
    // Spark answers this on the driver, with no job.
    val texts = frame.sparkSession
      .createDataFrame(values.map(Row(_)).asJava, new StructType().add("label", kind.dataType))
      .select(col("label").cast("string"))
      .collect()
      .map(_.getString(0))
    if (texts.distinct.length > most) {
      throw new InvalidInputException(
        s"the label column '$label' has over $most values, so holds no classes")
    }
    for ((((cells, rows), value), text) <- groups.zip(values).zip(texts))
      yield ClassRows(value, text, cells.getInt(2), rows(0))
  }

  /** Returns the label in a form whose bytes decide the class: with one zero, and no collation. */
  def classKey(frame: DataFrame, label: String): Column = frame.schema(label).dataType match {
    case kind @ (DoubleType | FloatType) => column(label) + lit(0).cast(kind)
    case _: StringType => column(label).cast(StringType)
    case _ => column(label)
  }

  /** The first key says whether the label is missing. */
  private def checkedCounts(
      frame: DataFrame,
      label: String,
      keys: Seq[Column],
      vectors: Seq[String],
      most: Int): RowCounts = {
    val sizes = vectors.map(sizeOf(frame, _))
    val counts = RowCounts.of(frame, isMissing(frame, label) +: keys, sizes, most)
    if (counts.rows.isEmpty) throw new InvalidInputException("the DataFrame has no rows")
    for ((name, i) <- vectors.zipWithIndex if counts.least(i) < counts.greatest(i)) {
      throw new InvalidInputException(
        s"the vectors in column '$name' differ in size, from ${counts.least(i)} to " +
          counts.greatest(i))
    }
    val unlabelled = counts.rows.asScala.toList.filter(_._1.getBoolean(0)).map(_._2(0)).sum
    if (unlabelled > 0) {
      throw new InvalidInputException(
        s"the label column '$label' is null or NaN in $unlabelled " +
          s"${if (unlabelled > 1) "rows" else "row"}; fill it in, or drop them")
    }
    counts
  }

  private def sizeOf(frame: DataFrame, name: String): Column = frame.schema(name).dataType match {
    case _: ArrayType => array_size(column(name))
    case _ =>
      val vector = unwrap_udt(column(name))
      when(vector("type") === 0, vector("size")).otherwise(array_size(vector("values")))
  }

  private def isMissing(frame: DataFrame, label: String): Column =
    frame.schema(label).dataType match {
      case DoubleType | FloatType => column(label).isNull || column(label).isNaN
      case _ => column(label).isNull
    }
}
