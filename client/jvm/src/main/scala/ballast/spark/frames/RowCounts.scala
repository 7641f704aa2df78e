package ballast.spark.frames

import java.util.HashMap

import org.apache.spark.sql.{Column, DataFrame}
import org.apache.spark.sql.catalyst.InternalRow
import org.apache.spark.sql.catalyst.expressions.UnsafeRow
import org.apache.spark.sql.execution.SQLExecution
import org.apache.spark.sql.functions.struct

/**
 * Holds the number of rows with each key, and the range of each of some sizes. Keys are the same if
 * their bytes are. Once there are `most` of them, further ones are left out.
 */
private[frames] final class RowCounts private (sizes: Int, most: Int) extends Serializable {
  val rows = new HashMap[UnsafeRow, Array[Long]]
  val least: Array[Int] = Array.fill(sizes)(Int.MaxValue)
  val greatest: Array[Int] = Array.fill(sizes)(Int.MinValue)

  // Most rows of an imbalanced table have the key of the row before.
  @transient private var lastKey: UnsafeRow = _
  @transient private var lastCounter: Array[Long] = _

  private def add(key: UnsafeRow, count: Long): Unit = {
    if (!key.equals(lastKey)) {
      lastKey = key.copy()
      lastCounter = rows.getOrDefault(lastKey, Array(0L))
      if (lastCounter(0) == 0 && rows.size < most) rows.put(lastKey, lastCounter)
    }
    lastCounter(0) += count
  }

  private def widen(size: Int, low: Int, high: Int): Unit = {
    least(size) = math.min(least(size), low)
    greatest(size) = math.max(greatest(size), high)
  }

  private def addRow(row: InternalRow, keys: Int): RowCounts = {
    add(row.getStruct(sizes, keys).asInstanceOf[UnsafeRow], 1)
    var size = 0
    while (size < sizes) {
      if (!row.isNullAt(size)) widen(size, row.getInt(size), row.getInt(size))
      size += 1
    }
    this
  }

  private def addAll(other: RowCounts): RowCounts = {
    other.rows.forEach((key, count) => add(key, count(0)))
    for (size <- 0 until sizes) widen(size, other.least(size), other.greatest(size))
    this
  }
}

private[frames] object RowCounts {
  // The driver adds up the counts of this many partitions itself, so that no shuffle is needed.
  private val MostDirectPartitions = 256

  /** Takes one stage, where Spark's own aggregation takes two, and is planned twice. */
  def of(frame: DataFrame, keys: Seq[Column], sizes: Seq[Column], most: Int): RowCounts = {
    val (query, width) = (frame.select(sizes :+ struct(keys: _*): _*).queryExecution, keys.size)
    SQLExecution.withSQLConfPropagated(query.sparkSession) {
      val depth = if (query.toRdd.getNumPartitions > MostDirectPartitions) 2 else 1
      val none = new RowCounts(sizes.size, most)
      query.toRdd.treeAggregate(none)(_.addRow(_, width), _.addAll(_), depth)
    }
  }
}
