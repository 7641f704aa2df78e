package ballast.spark.frames

import ballast.spark.InvalidInputException
import ballast.spark.frames.Columns.column
import org.apache.spark.sql.{Column, DataFrame, Row}
import org.apache.spark.sql.functions._
import org.apache.spark.sql.types.{ArrayType, DoubleType, FloatType}

/** Counts a DataFrame's rows in groups, and checks its labels and vectors on the way. */
private[spark] object Survey {
  /**
   * @param groups Each holds its keys, and then its number of rows.
   * @param widths The size of the vectors in each column that was asked for.
   */
  final case class Result(groups: Seq[Row], widths: Seq[Int])

  /** Collects no more than `most` groups. `derived` holds further keys that follow from those. */
  def apply(
      frame: DataFrame,
      label: String,
      keys: Seq[Column],
      derived: Seq[Column],
      vectors: Seq[String],
      most: Int): Result = {
    val sizes = vectors.flatMap(name => Seq(min(sizeOf(frame, name)), max(sizeOf(frame, name))))
    val missing = count(when(isMissing(frame, label), 1))
    val cells = keys ++ derived ++ Seq(count(lit(1)), missing) ++ sizes
    val (named, others) =
      cells.zipWithIndex.map { case (cell, index) => cell.as(s"cell_$index") }.splitAt(keys.size)
    val groups = frame.groupBy(named: _*).agg(others.head, others.tail: _*).head(most).toList

    val counted = keys.size + derived.size + 1
    if (groups.forall(_.getLong(counted - 1) == 0)) {
      throw new InvalidInputException("the DataFrame has no rows")
    }
    val widths = vectors.zipWithIndex.map { case (name, index) =>
      val bounds = groups.flatMap(_.toSeq.slice(counted + 1 + 2 * index, counted + 3 + 2 * index))
      val seen = bounds.collect { case size: Int => size }.distinct
      if (seen.size > 1) {
        throw new InvalidInputException(
          s"the vectors in column '$name' differ in size, from ${seen.min} to ${seen.max}")
      }
      seen.headOption.getOrElse(0)
    }
    val unlabelled = groups.map(_.getLong(counted)).sum
    if (unlabelled > 0) {
      throw new InvalidInputException(
        s"the label column '$label' is null or NaN in $unlabelled " +
          s"${if (unlabelled > 1) "rows" else "row"}; fill it in, or drop them")
    }
    Result(groups.map(group => Row.fromSeq(group.toSeq.take(counted))), widths)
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
