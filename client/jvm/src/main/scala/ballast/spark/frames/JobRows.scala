package ballast.spark.frames

import scala.collection.JavaConverters._

import ballast.spark.NotFoundException
import ballast.spark.rpc.Connection
import org.apache.spark.TaskContext
import org.apache.spark.rdd.RDD
import org.apache.spark.sql.{Row, SparkSession, SQLContext}
import org.apache.spark.sql.sources.{BaseRelation, TableScan}
import org.apache.spark.sql.types.StructType
import org.apache.spark.sql.vectorized.ColumnarBatch

/** Names consecutive rows of a job's result. */
private[spark] final case class RowRange(
    connection: Connection,
    job: String,
    begin: Long,
    end: Long) {

  def size: Long = end - begin

  /** Reads them, in a task. */
  def read(): Iterator[ColumnarBatch] = {
    val reader = new BatchReader(Tasks.connect(connection), job, begin, end)
    TaskContext.get().addTaskCompletionListener[Unit](_ => reader.close())
    def hasBatch =
      try reader.batches.hasNext
      catch {
        case _: NotFoundException =>
          throw new NotFoundException(
            s"ballastd at ${connection.target} no longer has this DataFrame's new rows (job " +
              s"$job): they have expired, or it has restarted without a state folder. Call " +
              "transform again")
      }
    Iterator.continually(hasBatch).takeWhile(identity).map(_ => reader.batches.next())
  }
}

/** Reads jobs' rows lazily. Each task reads an equal share, and gets the same rows each time. */
private[spark] final class JobRows(
    spark: SparkSession,
    ranges: Seq[RowRange],
    override val schema: StructType,
    override val sizeInBytes: Long,
    tasks: Int)
    extends BaseRelation
    with TableScan {

  override def sqlContext: SQLContext = spark.sqlContext

  // This tells Spark that `buildScan` really gives InternalRows.
  override def needConversion: Boolean = false

  override def buildScan(): RDD[Row] =
    spark.sparkContext
      .parallelize(shares, tasks)
      .mapPartitions(_.flatten.flatMap(_.read()).flatMap(_.rowIterator.asScala))
      .asInstanceOf[RDD[Row]]

  override def toString: String = s"BallastRows(${ranges.map(_.job).distinct.mkString(", ")})"

  private def shares: Seq[Seq[RowRange]] = {
    val starts = ranges.scanLeft(0L)(_ + _.size)
    def bound(task: Int) = (BigInt(starts.last) * task / tasks).toLong
    for (task <- 0 until tasks) yield {
      val (first, last) = (bound(task), bound(task + 1))
      val cut = ranges.zip(starts).map { case (range, start) =>
        val shift = range.begin - start
        range.copy(begin = range.begin.max(first + shift), end = range.end.min(last + shift))
      }
      cut.filter(_.size > 0).toList
    }
  }
}
